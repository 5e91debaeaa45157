//! Computes each instruction as a scalar, as a vector, or for one lane after another.

use passwright_core::{Flags, FloatFormat, FloatOp, IntOp, IntPredicate};
use passwright_ir::{CastOp, Inst, Intrinsic, Op, RmwOp, Type, Value, ValueKind};

use super::super::intrinsics;
use super::super::patterns::Pattern;
use super::super::shapes::{Form, Parting, Shapes};
use super::super::terms::{Node, Term};
use super::{Deferred, Emitter, Mask, Odds, Part, Slot};
use crate::Primitive;

/// Whether `inst` adds to one counter, so that one atomic can add the sum of the lanes.
pub(in super::super) fn sums_lanes(shapes: &Shapes<'_>, inst: Inst) -> bool {
    let function = &shapes.body.function;
    matches!(function.op(inst), Op::AtomicRmw(RmwOp::Add, _))
        && !function.is_used(inst)
        && shapes.is_uniform(function.operand(inst, 0))
}

impl Emitter<'_, '_> {
    pub(super) fn instruction(&mut self, inst: Inst, mask: Mask) {
        let (shapes, body) = (self.shapes, self.shapes.body);
        if let Some(source) = body.sources[inst] {
            self.build.like(source);
        }
        match (body.function.op(inst), shapes[inst].form, &shapes[inst].from) {
            (op, ..) if op.is_terminator() => return,
            (op, ..) if op == Op::Phi || body.copies.contains_key(&inst) => {
                for (part, ty) in self.passed_parts(inst) {
                    let value = self.read(Slot::Value(inst, part), ty);
                    self.define(inst, part, value);
                }
            }
            // LLVM can't move a division out of a later loop, as it might trap.
            (Op::Int(op), Form::Deferred, _) if op.can_trap() => {
                self.term(shapes[inst].pattern.as_ref().expect("only patterns are deferred").base);
            }
            (_, Form::Deferred, _) => {}
            (op, form, Some(from)) => {
                let (base, holds) = (self.first(from), self.term(from.holds));
                let base = if op == Op::Freeze { self.build.freeze(base).into() } else { base };
                self.define(inst, Part::Base, base);
                self.define(inst, Part::Holds, holds);
                if form == Form::Tracked {
                    let vector = self.widen(inst, mask).expect("it has a result");
                    self.define(inst, Part::Vector, vector);
                }
            }
            (_, Form::Scalar, _) => {
                if let Some(value) = self.once(inst, mask) {
                    self.define(inst, Part::Base, value);
                }
            }
            _ => match self.groups.of(inst) {
                Some(group) if group.place() == inst => self.access(group, mask),
                Some(_) => {}
                None => {
                    if let Some(vector) = self.widen(inst, mask) {
                        self.define(inst, Part::Vector, vector);
                    }
                }
            },
        }
        if shapes[inst].form == Form::Tested {
            self.test_pattern(inst);
        }
        for copy in body.function.users(inst).filter(|user| body.copies.contains_key(user)) {
            self.pass(
                inst.into(),
                copy,
                mask.filter(|_| shapes.left_apart(copy) != Parting::Never),
            );
        }
    }

    pub(super) fn define(&mut self, inst: Inst, part: Part, value: Value) {
        self.parts[inst][part as usize] = Some(value);
    }

    fn part(&self, inst: Inst, part: Part) -> Value {
        self.parts[inst][part as usize].expect("a definition is emitted before its uses")
    }

    /// Finds the base of the vector of `inst`, and whether that has the pattern which is hoped for.
    fn test_pattern(&mut self, inst: Inst) {
        let (ty, pattern) =
            (self.shapes.body.function.inst(inst).ty, self.shapes[inst].pattern.as_ref());
        let vector = self.build.freeze(self.part(inst, Part::Vector)).into();
        let base = self.build.extract_element(vector, self.int(Type::I32, 0)).into();
        let hoped = self.spread(base, ty, &pattern.expect("it is tested for one").offsets);
        let are_equal = self.build.icmp(IntPredicate::Eq, vector, hoped);
        let holds = self.all(are_equal.into());
        self.parts[inst] = [base, holds, vector].map(Some);
    }

    fn cached(&mut self, key: Deferred, compute: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(&value) = self.cache.get(&key) {
            return value;
        }
        let value = compute(self);
        self.cache.insert(key, value);
        self.log.push(key);
        value
    }

    pub(super) fn term(&mut self, term: Term) -> Value {
        let (node, ty) = (self.shapes.terms[term].node, self.shapes.terms[term].ty);
        let compute = |this: &mut Self, op: Op, operands: &[Term]| {
            this.cached(Deferred::Term(term), |this| {
                let operands: Vec<_> = operands.iter().map(|&it| this.term(it)).collect();
                let result = this.build.inst(op, ty, &operands);
                if let Op::ICmp(_) = op { this.build.freeze(result) } else { result }.into()
            })
        };
        match node {
            Node::Constant(number) => self.int(ty, number),
            Node::Value(value) => match value.kind() {
                ValueKind::Inst(inst) => self.part(inst, Part::Base),
                ValueKind::Param(param) => self.shapes.body.inputs[param.index()].0,
                _ => value,
            },
            Node::Base(inst) => self.part(inst, Part::Base),
            Node::Holds(inst) => self.part(inst, Part::Holds),
            Node::Id(axis) => self.ids[axis],
            Node::Int(op, a, b) => compute(self, Op::Int(op), &[a, b]),
            Node::Cast(op, a) => compute(self, Op::Cast(op), &[a]),
            Node::Compare(predicate, a, b) => compute(self, Op::ICmp(predicate), &[a, b]),
            Node::Select(condition, a, b) => compute(self, Op::Select, &[condition, a, b]),
            Node::Offset(a, b) => compute(self, Op::GetElementPtr(Type::I8), &[a, b]),
        }
    }

    /// `base`, an integer or a pointer, plus `offset`.
    pub(super) fn plus(&mut self, base: Value, offset: i64) -> Value {
        match self.type_of(base) {
            _ if offset == 0 => base,
            Type::PTR => self.build.gep(Type::I8, base, &[self.int(Type::I64, offset)]).into(),
            ty if self.build.cx.is_zero(base) => self.int(ty, offset),
            ty => self.build.add(base, self.int(ty, offset)).into(),
        }
    }

    /// What `pattern` gives for lane 0.
    pub(super) fn first(&mut self, pattern: &Pattern) -> Value {
        let base = self.term(pattern.base);
        self.plus(base, pattern.offsets[0])
    }

    /// The one value that all lanes have.
    pub(super) fn scalar(&mut self, value: Value) -> Value {
        debug_assert!(self.shapes.is_uniform(value));
        self.first(self.shapes.pattern(value).expect("the value is uniform"))
    }

    fn spread(&mut self, base: Value, ty: Type, offsets: &[i64]) -> Value {
        if offsets.iter().all(|&it| it == offsets[0]) {
            let scalar = self.plus(base, offsets[0]);
            return self.splat(scalar);
        }
        let offsets =
            self.constants(if ty == Type::PTR { Type::I64 } else { ty }, |lane| offsets[lane]);
        match ty {
            Type::PTR => self.build.gep(Type::I8, base, &[offsets]).into(),
            _ if self.build.cx.is_zero(base) => offsets,
            _ => {
                let bases = self.splat(base);
                self.build.add(bases, offsets).into()
            }
        }
    }

    /// The value of each lane, whether or not its pattern holds.
    pub(super) fn vector(&mut self, value: Value) -> Value {
        let (shapes, function) = (self.shapes, &self.shapes.body.function);
        if let Some(inst) = value.as_inst().filter(|&it| shapes[it].form >= Form::Tracked) {
            return self.part(inst, Part::Vector);
        }
        let (pattern, ty) = (
            shapes.pattern(value).expect("it has no vector"),
            function.value_type(shapes.cx, value),
        );
        let by_pattern = |this: &mut Self| {
            let base = this.term(pattern.base);
            this.spread(base, ty, &pattern.offsets)
        };
        self.cached(Deferred::Vector(value), |this| {
            let Some(inst) = value.as_inst().filter(|_| !pattern.is_exact()) else {
                return by_pattern(this);
            };
            let by_operands = |this: &mut Self| this.widen(inst, None).expect("it has a result");
            if !matches!(function.op(inst), Op::Int(op) if op.can_trap())
                || function.is_speculatable(shapes.cx, inst)
            {
                return by_operands(this);
            }
            let holds = this.term(pattern.holds);
            this.choose(holds, Odds::Likely, |this, holds| {
                vec![if holds { by_pattern(this) } else { by_operands(this) }]
            })[0]
        })
    }

    /// Emits `inst`, whose operands are uniform, for all lanes at once.
    fn once(&mut self, inst: Inst, mask: Mask) -> Option<Value> {
        let (function, cx) = (&self.shapes.body.function, self.build.cx);
        let (data, operands) = (function.inst(inst), function.operands(inst));
        let operands: Vec<_> = operands.iter().map(|&it| self.scalar(it)).collect();
        Some(match Primitive::called_by(function, cx, inst) {
            Some(Primitive::Step) => return None,
            Some(Primitive::WarpBarrier) => {
                let present = self.present(mask);
                self.build.and(operands[1], present).into()
            }
            _ => self.build.with(data.flags).inst(data.op, data.ty, &operands).into(),
        })
    }

    /// The lanes that meet at a barrier of their warp, which this vector is.
    fn present(&mut self, mask: Mask) -> Value {
        let bits = self.bits(mask);
        if self.lanes() == 64 {
            bits
        } else {
            self.build.cast(CastOp::ZExt, bits, Type::I64).into()
        }
    }

    /// Emits `inst` from the vectors of its operands, and gives its own if it has a result.
    fn widen(&mut self, inst: Inst, mask: Mask) -> Option<Value> {
        let (shapes, cx, function) = (self.shapes, self.build.cx, &self.shapes.body.function);
        let (data, operands) = (function.inst(inst), function.operands(inst));
        // A deferred value must be the same wherever it is computed, and so never poison by a flag.
        let flags = if shapes[inst].form < Form::Tested { Flags::empty() } else { data.flags };
        let callee = function.intrinsic(cx, inst).filter(|&it| intrinsics::cycles(it).is_some());
        let result = match (data.op, callee) {
            (Op::Int(op), _) if op.can_trap() && !function.is_speculatable(cx, inst) => {
                let operands = [0, 1].map(|index| self.vector(operands[index]));
                return Some(self.divide(op, operands));
            }
            (Op::Float(FloatOp::Rem), _) => return self.one_by_one(inst, mask),
            (Op::Int(_) | Op::Float(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_), _)
            | (Op::Cast(_) | Op::Freeze | Op::Select | Op::GetElementPtr(_), _) => {
                let is_any_wide = operands.iter().any(|&it| !shapes.is_uniform(it));
                let stays_scalar = |index, value| match data.op {
                    Op::GetElementPtr(_) => shapes.is_uniform(value) && is_any_wide,
                    Op::Select => shapes.is_uniform(value) && index == 0,
                    _ => false,
                };
                let each = |(index, &it): (usize, &Value)| {
                    if stays_scalar(index, it) { self.scalar(it) } else { self.vector(it) }
                };
                let (operands, ty) =
                    (operands.iter().enumerate().map(each).collect::<Vec<_>>(), self.wide(data.ty));
                self.build.with(flags).inst(data.op, ty, &operands)
            }
            (_, Some(callee)) => {
                let each = |(index, &it): (usize, &Value)| {
                    if intrinsics::is_flag(callee, index) { it } else { self.vector(it) }
                };
                let (args, ty) = (
                    operands[1..].iter().enumerate().map(each).collect::<Vec<_>>(),
                    self.wide(data.ty),
                );
                intrinsics::call(self.build.with(flags), callee, &[ty], ty, &args)
            }
            _ if Primitive::called_by(function, cx, inst) == Some(Primitive::WarpBarrier) => {
                let (named, present) = (self.vector(operands[1]), self.present(mask));
                let present = self.splat(present);
                self.build.and(named, present)
            }
            _ if sums_lanes(shapes, inst) => {
                let (address, mut terms) = (self.scalar(operands[0]), self.vector(operands[1]));
                let ty = self.wide(data.ty);
                if let Some(mask) = mask {
                    terms = self.build.select(mask, terms, cx.zero(ty)).into();
                }
                let sum = intrinsics::call(
                    self.build,
                    Intrinsic::VectorReduceAdd,
                    &[ty],
                    data.ty,
                    &[terms],
                );
                self.build.inst(data.op, data.ty, &[address, sum.into()]);
                return None;
            }
            _ => return self.one_by_one(inst, mask),
        };
        Some(result.into())
    }

    /// A division that traps in no lane, whatever those that are not active hold.
    fn divide(&mut self, op: IntOp, [dividend, divisor]: [Value; 2]) -> Value {
        let (cx, ty) = (self.build.cx, self.type_of(dividend));
        let is_signed = matches!(op, IntOp::SDiv | IntOp::SRem);
        let bits = cx.int_width(cx.scalar_type(ty)).expect("the operands are integers");
        if bits > 32 {
            let [dividend, divisor] =
                [dividend, divisor].map(|it| Value::from(self.build.freeze(it)));
            let mut traps = self.build.icmp(IntPredicate::Eq, divisor, cx.zero(ty));
            if is_signed {
                let least =
                    self.splat(cx.int_constant(passwright_core::Int::signed_min(bits)).into());
                let is_least = self.build.icmp(IntPredicate::Eq, dividend, least);
                let negates = self.build.icmp(IntPredicate::Eq, divisor, cx.int(ty, -1));
                let overflows = self.build.and(is_least, negates);
                traps = self.build.or(traps, overflows);
            }
            let divisor = self.build.select(traps, cx.int(ty, 1), divisor);
            return self.build.int_op(op, dividend, divisor).into();
        }
        // No CPU of ours divides vectors of integers. A quotient of doubles is never rounded up to
        // an integer, as it is at least one part in 2^32 from it.
        let double = self.wide(cx.float_type(FloatFormat::Double));
        let [there, back] = if is_signed {
            [CastOp::SiToFp, CastOp::FpToSi]
        } else {
            [CastOp::UiToFp, CastOp::FpToUi]
        };
        let [a, b] = [dividend, divisor].map(|it| self.build.cast(there, it, double));
        let quotient = self.build.fdiv(a, b);
        let quotient = self.build.cast(back, quotient, ty);
        if let IntOp::SDiv | IntOp::UDiv = op {
            return quotient.into();
        }
        let multiple = self.build.mul(quotient, divisor);
        self.build.sub(dividend, multiple).into()
    }

    /// Emits the scalar `inst` for each active lane.
    fn one_by_one(&mut self, inst: Inst, mask: Mask) -> Option<Value> {
        let (shapes, function) = (self.shapes, &self.shapes.body.function);
        let (data, operands) = (function.inst(inst), function.operands(inst));
        let each = |&it: &Value| {
            if shapes.is_uniform(it) { (self.scalar(it), false) } else { (self.vector(it), true) }
        };
        let operands: Vec<_> = operands.iter().map(each).collect();
        let ty = if function.is_used(inst) { data.ty } else { Type::VOID };
        self.each_lane(mask, ty, |this, lane| {
            let own = |&(it, is_wide): &(Value, bool)| {
                if is_wide { this.build.extract_element(it, lane).into() } else { it }
            };
            let operands: Vec<_> = operands.iter().map(own).collect();
            this.build.with(data.flags).inst(data.op, data.ty, &operands)
        })
    }
}
