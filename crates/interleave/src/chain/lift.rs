//! Turns the instructions of a chain into one term for each lane.
//!
//! No term is poison, and the flags that would make one so are ignored: where the IR gives poison,
//! any value refines it.

use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;
use passwright_core::{IntOp, IntPredicate};
use passwright_ir::{CastOp, Constant, ConstantKind, Inst, Intrinsic, Op, Value};

use super::range::Sign::{self, Signed, Unsigned};
use super::scope::Scope;
use super::term::{FloatOperator, Lanes, Node, Operator, Source, Term, Terms};
use crate::matching::{Base, Mover, lane_count, split_address};
use crate::refusal::Refusal;

/// These bound the time for one chain, and the depth of every recursion over a term.
const MAX_TERMS: usize = 50_000;
const MAX_VALUES: usize = 4096;
const MAX_DEPTH: u32 = 48;

/// How far back to look for a load that an invariant one repeats.
const MAX_LOOK_BACK: usize = 128;

pub(super) enum SourceData {
    /// Offsets count from `address`. The chain read each of `extents` whole, and nothing else.
    Memory {
        address: Value,
        extents: Vec<std::ops::Range<i32>>,
    },
    Vector(Value),
}

pub(super) type Sources = PrimaryMap<Source, SourceData>;

pub(super) struct Lifter<'a> {
    scope: Scope<'a>,
    terms: Terms,
    sources: Sources,
    /// The source for each base, and the offset of its address from that base.
    bases: HashMap<Base, (Source, i64)>,
    lanes: HashMap<Value, Lanes>,
}

impl<'a> Lifter<'a> {
    pub fn new(scope: Scope<'a>) -> Self {
        let (terms, sources) = (Terms::default(), Sources::new());
        Self { scope, terms, sources, bases: HashMap::new(), lanes: HashMap::new() }
    }

    pub fn finish(mut self) -> (Terms, Sources) {
        for source in self.sources.values_mut() {
            if let SourceData::Memory { extents, .. } = source {
                extents.sort_by_key(|extent| extent.start);
                extents.dedup_by(|next, last| {
                    let joins = next.start <= last.end;
                    if joins {
                        last.end = last.end.max(next.end);
                    }
                    joins
                });
            }
        }
        (self.terms, self.sources)
    }

    pub fn lift(&mut self, root: Value) -> Result<&Lanes, Refusal> {
        let mut pending = vec![root];
        while let Some(&value) = pending.last() {
            if pending.len() > MAX_VALUES {
                return Err(Refusal::TooLarge);
            }
            let open = value.as_inst().and_then(|inst| Some((inst, self.scope.inputs(inst)?)));
            let inputs = open.iter().flat_map(|(_, inputs)| inputs);
            if let Some(&input) = inputs.into_iter().find(|&input| !self.lanes.contains_key(input))
            {
                pending.push(input);
                continue;
            }
            pending.pop();
            let lanes = match open {
                Some((inst, inputs)) => self.instruction(inst, &inputs),
                None => self.leaf(value),
            };
            let lanes = lanes.ok_or(Refusal::UnknownInput)?;
            if self.terms.count() > MAX_TERMS
                || self.lanes.len() > MAX_VALUES
                || lanes.iter().flatten().any(|&term| self.terms.depth(term) > MAX_DEPTH)
            {
                return Err(Refusal::TooLarge);
            }
            if value.as_inst().is_some() && self.scope.function.only_use(value).is_none() {
                self.terms.shared.extend(lanes.iter().flatten());
            }
            self.lanes.insert(value, lanes);
        }
        Ok(&self.lanes[&root])
    }

    fn leaf(&mut self, value: Value) -> Option<Lanes> {
        let scope = self.scope;
        let (bits, count) = (scope.bits(value)?, lane_count(scope.cx, scope.type_of(value))?);
        if let Some(constant) = value.as_constant() {
            let member = |lane: u32| match scope.is_vector(value) {
                true => self.constant(scope.cx.constant_member(constant, lane.into())?, bits),
                false => self.constant(constant, bits),
            };
            return (0..count).map(member).collect();
        }
        if scope.is_invariant(value) {
            let value = self.earliest_copy(value);
            let invariant = |lane| Some(self.terms.intern(Node::Invariant { value, lane, bits }));
            return Some((0..count).map(invariant).collect());
        }
        let source = self.sources.push(SourceData::Vector(value));
        (scope.is_vector(value) && bits >= 8).then(|| self.inputs(source, 0, bits, count))
    }

    /// The outer `None` is a constant that is no number, and the inner one is poison.
    fn constant(&mut self, constant: Constant, bits: u32) -> Option<Option<Term>> {
        let number = match self.scope.cx.constant_kind(constant)? {
            ConstantKind::Poison => return Some(None),
            ConstantKind::Undef => 0,
            ConstantKind::Int(number) => number.to_u64()?.into(),
            ConstantKind::Float(number) => number.to_bits() as i128,
            _ => return None,
        };
        Some(Some(self.terms.constant(number << (128 - bits) >> (128 - bits))))
    }

    /// The first of the loads that must give what `value` gives. A vectoriser that hoists loads out
    /// of a loop leaves such repeats.
    fn earliest_copy(&self, value: Value) -> Value {
        let Scope { function, cx, .. } = self.scope;
        let read = |inst: Inst| {
            let is_load = self.scope.accessed(inst) == Some(inst.into());
            is_load.then(|| (function.operand(inst, 0), function.inst(inst).ty))
        };
        // Metadata such as `!range` can make one of two equal loads poison.
        let attached = |inst: Inst| {
            [passwright_ir::AttachmentKind::RANGE].map(|kind| function.attachment(cx, inst, kind))
        };
        let Some(load) = value.as_inst().filter(|&load| read(load).is_some()) else { return value };
        let earlier = std::iter::successors(Some(load), |&inst| function.prev_inst(inst))
            .take(MAX_LOOK_BACK)
            .take_while(|&inst| !function.memory_use(cx, inst).writes());
        let copies =
            earlier.filter(|&inst| read(inst) == read(load) && attached(inst) == attached(load));
        copies.last().map_or(value, Value::from)
    }

    fn inputs(&mut self, source: Source, first: i32, bits: u32, count: u32) -> Lanes {
        let offsets = (first..).step_by(bits as usize / 8).take(count as usize);
        offsets
            .map(|offset| Some(self.terms.intern(Node::Input { source, offset, bits })))
            .collect()
    }

    fn load(&mut self, load: Inst, bits: u32, count: u32) -> Option<Lanes> {
        let address = self.scope.function.operand(load, 0);
        let (base, offset) = split_address(self.scope.function, self.scope.cx, address)?;
        let (source, origin) = *self.bases.entry(base).or_insert_with(|| {
            (self.sources.push(SourceData::Memory { address, extents: Vec::new() }), offset)
        });
        let first = offset.checked_sub(origin).filter(|it| it.unsigned_abs() < 1 << 30)? as i32;
        if let SourceData::Memory { extents, .. } = &mut self.sources[source] {
            extents.push(first..first + (count * bits / 8) as i32);
        }
        Some(self.inputs(source, first, bits, count))
    }

    fn instruction(&mut self, inst: Inst, inputs: &[Value]) -> Option<Lanes> {
        let scope @ Scope { function, cx, .. } = self.scope;
        let (bits, count) = (scope.bits(inst)?, lane_count(cx, scope.type_of(inst))?);
        if inputs.is_empty() {
            return self.load(inst, bits, count);
        }
        if let Some(mover) = Mover::of(function, cx, inst) {
            let moved = |(input, lane): (Value, u32)| self.lanes[&input][lane as usize];
            return Some((0..count).map(|lane| mover.source(lane).and_then(moved)).collect());
        }
        let from = scope.bits(inputs[0])?;
        let lane = |lane: usize| {
            let operand = |input: &Value| self.lanes[input].get(lane).copied().flatten();
            let operands: [Option<Term>; 3] =
                std::array::from_fn(|index| inputs.get(index).and_then(operand));
            let operands = match (function.op(inst), operands) {
                // An arm that is poison counts only where it is chosen.
                (Op::Select, [Some(_), None, arm] | [Some(_), arm, None]) => return Some(arm),
                (Op::Call(_), [Some(only), ..])
                    if function.intrinsic(cx, inst) == Some(Intrinsic::Abs) =>
                {
                    [only; 3]
                }
                (_, operands) if operands[..inputs.len()].contains(&None) => return Some(None),
                (_, operands) => {
                    operands.map(|operand| operand.or(operands[0]).expect("none is poison"))
                }
            };
            let term = self.operation(inst, operands, from, bits)?;
            // Wrapping early keeps all ranges far inside an `i128`.
            let is_huge = bits <= 32 && !self.terms.fits(term, Signed, 40);
            Some(Some(if is_huge { self.terms.wrap(term, Unsigned, bits) } else { term }))
        };
        (0..count as usize).map(lane).collect()
    }

    /// One lane of `inst`, whose first operand has `from` bits and whose result has `bits`.
    fn operation(
        &mut self,
        inst: Inst,
        [a, b, c]: [Term; 3],
        from: u32,
        bits: u32,
    ) -> Option<Term> {
        let (Scope { function, cx, .. }, terms) = (self.scope, &mut self.terms);
        let float = |operator| Operator::Float(operator, from);
        let convert = |terms: &mut Terms, sign| {
            let number = terms.wrap(a, sign, from);
            terms.apply(Operator::Float(FloatOperator::FromInt, 32), &[number])
        };
        Some(match function.op(inst) {
            Op::Int(op) => terms.int_op(op, a, b, bits)?,
            Op::ICmp(predicate) => terms.compare(predicate, a, b, from),
            Op::Select => {
                let condition = terms.wrap(a, Signed, 1);
                terms.apply(Operator::Select, &[condition, b, c])
            }
            Op::Cast(CastOp::Trunc | CastOp::Bitcast) => a,
            Op::Cast(CastOp::ZExt) => terms.wrap(a, Unsigned, from),
            Op::Cast(CastOp::SExt) => terms.wrap(a, Signed, from),
            Op::Cast(CastOp::UiToFp) => convert(terms, Unsigned),
            Op::Cast(CastOp::SiToFp) => convert(terms, Signed),
            Op::Cast(CastOp::FpToSi) => terms.apply(float(FloatOperator::ToInt), &[a]),
            Op::Float(op) => terms.apply(float(FloatOperator::Binary(op)), &[a, b]),
            Op::FNeg => terms.apply(float(FloatOperator::Negate), &[a]),
            _ => match function.intrinsic(cx, inst)? {
                Intrinsic::FMulAdd => terms.apply(float(FloatOperator::MulAdd), &[a, b, c]),
                Intrinsic::Fma => terms.apply(float(FloatOperator::Fma), &[a, b, c]),
                intrinsic => terms.int_intrinsic(intrinsic, a, b, bits)?,
            },
        })
    }
}

impl Terms {
    fn int_op(&mut self, op: IntOp, a: Term, b: Term, bits: u32) -> Option<Term> {
        let amount = |terms: &mut Self| {
            let mask = terms.constant((bits - 1).into());
            terms.bitwise(Operator::And, b, mask)
        };
        Some(match op {
            IntOp::Add => self.add(a, b),
            IntOp::Sub => self.subtract(a, b),
            IntOp::Mul => self.multiply(a, b),
            IntOp::And => self.bitwise(Operator::And, a, b),
            IntOp::Or => self.bitwise(Operator::Or, a, b),
            IntOp::Xor => self.bitwise(Operator::Xor, a, b),
            IntOp::Shl => {
                let amount = amount(self);
                self.shift_left(a, amount)
            }
            IntOp::LShr | IntOp::AShr => {
                let sign = if op == IntOp::LShr { Unsigned } else { Signed };
                let (value, amount) = (self.wrap(a, sign, bits), amount(self));
                self.shift_right(value, amount)
            }
            IntOp::UDiv => {
                let [a, b] = self.both(a, b, Unsigned, bits);
                self.divide(a, self.as_constant(b).filter(|&divisor| divisor > 0)?)?
            }
            IntOp::SDiv | IntOp::SRem | IntOp::URem => return None,
        })
    }

    fn both(&mut self, a: Term, b: Term, sign: Sign, bits: u32) -> [Term; 2] {
        [a, b].map(|term| self.wrap(term, sign, bits))
    }

    fn compare(&mut self, predicate: IntPredicate, a: Term, b: Term, bits: u32) -> Term {
        use IntPredicate::*;
        let sign = if matches!(predicate, Slt | Sle | Sgt | Sge) { Signed } else { Unsigned };
        let [a, b] = self.both(a, b, sign, bits);
        let holds = match predicate {
            Eq | Ne => self.apply(Operator::Equal, &[a, b]),
            Slt | Ult | Sge | Uge => self.apply(Operator::Less, &[a, b]),
            Sgt | Ugt | Sle | Ule => self.apply(Operator::Less, &[b, a]),
        };
        let flip = self.constant(-i128::from(matches!(predicate, Ne | Sge | Uge | Sle | Ule)));
        self.bitwise(Operator::Xor, holds, flip)
    }

    fn int_intrinsic(&mut self, intrinsic: Intrinsic, a: Term, b: Term, bits: u32) -> Option<Term> {
        use Intrinsic::*;
        let sign =
            if matches!(intrinsic, UMax | UMin | UAddSat | USubSat) { Unsigned } else { Signed };
        let [a, b] = self.both(a, b, sign, bits);
        let exact = match intrinsic {
            Abs => return Some(self.abs(a)),
            SMax | UMax => return Some(self.extreme(Operator::Max, a, b)),
            SMin | UMin => return Some(self.extreme(Operator::Min, a, b)),
            SAddSat | UAddSat => self.add(a, b),
            SSubSat | USubSat => self.subtract(a, b),
            _ => return None,
        };
        Some(self.clamp(exact, sign.range(bits)))
    }
}
