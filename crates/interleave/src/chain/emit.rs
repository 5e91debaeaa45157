//! Turns a plan into instructions.
//!
//! Wider lanes would spread one byte of poison to its neighbours, and so would a multiplication by
//! zero. So every input is frozen, and no instruction here makes poison.

use cranelift_entity::SecondaryMap;
use passwright_core::{Int, IntPredicate};
use passwright_ir::{
    Align, Builder, CastOp, Constant, Context, Function, InsertPoint, Inst, Type, Value,
};

use super::code::{BLOCK, Operation, Reg, Step, Store, Window, ZERO_INDEX};
use super::lift::SourceData;
use super::range::Sign;
use super::term::{FloatOperator, Node, Source, Term};
use super::{Plan, Unit};
use crate::targets::intrinsic;

/// New accesses claim no alignment, which costs nothing on these targets.
const UNALIGNED: Align = Align::ONE;

/// Adds the code of `plan` before its last store.
pub(super) fn emit(function: &mut Function, cx: &Context, plan: &Plan) {
    let build = Builder::new(function, cx, InsertPoint::Before(plan.last_store));
    let mut emitter =
        Emitter { build, plan, values: SecondaryMap::new(), unfrozen: SecondaryMap::new() };
    let (code, live) = (&plan.code, plan.code.live());
    // A store may overwrite what the chain reads, so it waits for the last load.
    let last_load = live.iter().rposition(|&reg| matches!(code.steps[reg], Step::Load(..)));
    let mut waiting = code.stores.iter().copied().peekable();
    for (index, &reg) in live.iter().enumerate() {
        let place = plan.before_loop.filter(|_| code.is_fixed[reg]).unwrap_or(plan.last_store);
        emitter.build.move_to(InsertPoint::Before(place));
        emitter.values[reg] = Some(emitter.step(reg));
        if Some(index) >= last_load {
            emitter.build.move_to(InsertPoint::Before(plan.last_store));
            // In order, as stores that go back and forth between cache lines are slow.
            while let Some(store) = waiting.next_if(|store| emitter.values[store.reg].is_some()) {
                emitter.store(store);
            }
        }
    }
    // A load that only shuffles use has no need of its `freeze`.
    for reg in live.into_iter().filter(|&reg| emitter.unfrozen[reg].is_some()) {
        let function = &mut *emitter.build.function;
        if let Some(freeze) =
            emitter.values[reg].and_then(Value::as_inst).filter(|&it| !function.is_used(it))
        {
            function.erase(freeze);
        }
    }
}

struct Emitter<'a> {
    build: Builder<'a>,
    plan: &'a Plan,
    values: SecondaryMap<Reg, Option<Value>>,
    /// What each load gave, before it was frozen.
    unfrozen: SecondaryMap<Reg, Option<Value>>,
}

impl Emitter<'_> {
    /// The type of a register with lanes of `element`.
    fn register(&self, element: Type, bits: u32) -> Type {
        self.build.cx.vector_type(element, 8 * self.plan.unit.bytes() as u32 / bits)
    }

    fn ints(&self, bits: u32) -> Type {
        self.register(self.build.cx.int_type(bits), bits)
    }

    fn type_of(&self, value: Value) -> Type {
        self.build.function.value_type(self.build.cx, value)
    }

    fn bitcast(&mut self, value: Value, to: Type) -> Value {
        if self.type_of(value) == to {
            value
        } else {
            self.build.cast(CastOp::Bitcast, value, to).into()
        }
    }

    /// `reg` as a value of type `ty`.
    fn operand(&mut self, reg: Reg, ty: Type) -> Value {
        let cx = self.build.cx;
        if let Step::Constant(bytes) = &self.plan.code.steps[reg] {
            let element = cx.scalar_type(ty);
            let lane = |bytes: &[u8]| {
                let number = Int::from_le_bytes(8 * bytes.len() as u32, bytes);
                match (cx.float_format(element), number.to_u128()) {
                    (Some(format), Some(bits)) => {
                        cx.float_constant(passwright_core::Float::from_bits(format, bits))
                    }
                    _ => cx.int_constant(number),
                }
            };
            let size = cx.store_size(element).unwrap_or(1) as usize;
            return cx
                .aggregate(ty, &bytes.chunks(size).map(lane).collect::<Vec<Constant>>())
                .into();
        }
        self.bitcast(self.values[reg].expect("a step comes after its inputs"), ty)
    }

    /// Lane `i` of the result is lane `pick(i)` of `vector`.
    fn pick(&mut self, vector: Value, lanes: usize, pick: impl Fn(usize) -> usize) -> Value {
        let mask: Vec<u32> = (0..lanes).map(|lane| pick(lane) as u32).collect();
        let ty = self.type_of(vector);
        if self.build.cx.member_count(ty) == Some(lanes as u64)
            && mask.iter().copied().eq(0..lanes as u32)
        {
            return vector;
        }
        self.build.shuffle(vector, self.build.cx.poison(ty), &mask).into()
    }

    fn concatenate(&mut self, low: Value, high: Value) -> Value {
        let lanes = self.build.cx.member_count(self.type_of(low)).unwrap_or(0) as u32;
        self.build.shuffle(low, high, &(0..2 * lanes).collect::<Vec<_>>()).into()
    }

    fn address(&mut self, base: Value, offset: i64) -> Value {
        let cx = self.build.cx;
        let index = cx.int(cx.int_type(cx.data_layout().index_bits(Default::default())), offset);
        if offset == 0 { base } else { self.build.gep(Type::I8, base, &[index.into()]).into() }
    }

    fn step(&mut self, reg: Reg) -> Value {
        let plan = self.plan;
        match &plan.code.steps[reg] {
            Step::Constant(_) => self.operand(reg, self.ints(8)),
            Step::Invariant(bits, lanes) => self.invariant(*bits, lanes),
            Step::Load(source, windows) => {
                let loaded = self.load(*source, windows);
                self.unfrozen[reg] = Some(loaded);
                self.build.freeze(loaded).into()
            }
            Step::Slice(source, offset) => self.slice(*source, *offset as usize),
            Step::Shuffle(input, mask) => self.shuffle(*input, mask),
            Step::Apply(operation, bits, inputs) => self.apply(operation, *bits, inputs),
        }
    }

    fn invariant(&mut self, bits: u32, lanes: &[Option<Term>]) -> Value {
        let (cx, ty) = (self.build.cx, self.ints(bits));
        let (mut vector, mut distinct) = (Value::from(cx.poison(ty)), Vec::new());
        for &term in lanes.iter().flatten() {
            if !distinct.contains(&term) {
                let (scalar, index) = (
                    self.scalar(term, cx.int_type(bits)),
                    cx.int(Type::I32, distinct.len() as i64),
                );
                vector = self.build.insert_element(vector, scalar, index).into();
                distinct.push(term);
            }
        }
        self.pick(vector, lanes.len(), |lane| {
            distinct.iter().position(|&it| Some(it) == lanes[lane]).unwrap_or(0)
        })
    }

    fn scalar(&mut self, term: Term, ty: Type) -> Value {
        let cx = self.build.cx;
        let (mut value, lane, bits) = match *self.plan.chain.terms.node(term) {
            Node::Invariant { value, lane, bits } => (value, lane, bits),
            Node::Constant(number) => return cx.int(ty, number as i64).into(),
            _ => unreachable!("other terms are computed in registers"),
        };
        if cx.as_vector(self.type_of(value)).is_some() {
            value = self.build.extract_element(value, cx.int(Type::I32, lane.into())).into();
        }
        let frozen = self.build.freeze(value).into();
        let number = self.bitcast(frozen, cx.int_type(bits));
        match Some(bits).cmp(&cx.int_width(ty)) {
            std::cmp::Ordering::Less => self.build.cast(CastOp::ZExt, number, ty).into(),
            std::cmp::Ordering::Equal => number,
            std::cmp::Ordering::Greater => self.build.cast(CastOp::Trunc, number, ty).into(),
        }
    }

    fn load(&mut self, source: Source, windows: &[Window]) -> Value {
        let SourceData::Memory { address, .. } = self.plan.chain.sources[source] else {
            unreachable!("only memory has windows")
        };
        let repeated = |this: &mut Self, Window { start, length }, bytes: usize| {
            let (address, ty) = (
                this.address(address, start.into()),
                this.build.cx.vector_type(Type::I8, length as u32),
            );
            let loaded = this.build.load_aligned(ty, address, UNALIGNED).into();
            // x86 repeats a short window as it loads it, and NEON would need a shuffle.
            let period = if this.plan.unit.is_x86() { length as usize } else { BLOCK };
            this.pick(loaded, bytes, |index| (index % period).min(length as usize))
        };
        match *windows {
            [a, b] if a.is_followed_by(b) => {
                repeated(self, Window { length: 2 * a.length, ..a }, 2 * BLOCK)
            }
            [a, b] if a != b => {
                let (low, high) = (repeated(self, a, BLOCK), repeated(self, b, BLOCK));
                self.concatenate(low, high)
            }
            _ => repeated(self, windows[0], windows.len() * BLOCK),
        }
    }

    fn slice(&mut self, source: Source, offset: usize) -> Value {
        let SourceData::Vector(vector) = self.plan.chain.sources[source] else {
            unreachable!("only vectors have slices")
        };
        let (cx, ty) = (self.build.cx, self.type_of(vector));
        let size = cx.store_size(cx.scalar_type(ty)).unwrap_or(1) as usize;
        let count = cx.member_count(ty).unwrap_or(0) as usize;
        let part = self
            .pick(vector, self.plan.unit.bytes() / size, |lane| (offset / size + lane).min(count));
        self.build.freeze(part).into()
    }

    fn shuffle(&mut self, input: Reg, mask: &[Option<u8>]) -> Value {
        let (cx, ty) = (self.build.cx, self.ints(8));
        let indices: Vec<Constant> =
            mask.iter().map(|index| cx.int(Type::I8, index.unwrap_or(ZERO_INDEX).into())).collect();
        // `llc` folds a broadcast into a load only if no `freeze` follows, so this freezes the result
        // instead. That won't do if a lane holds a byte twice: the copies of `undef` could differ.
        let repeats = |lane: &[Option<u8>]| {
            (1..lane.len()).any(|at| {
                lane[at].is_some_and(|it| it != ZERO_INDEX) && lane[..at].contains(&lane[at])
            })
        };
        let unfrozen = self.unfrozen[input].filter(|_| !mask.chunks(4).any(repeats));
        let operands = [
            unfrozen.unwrap_or_else(|| self.operand(input, ty)),
            cx.aggregate(ty, &indices).into(),
        ];
        let shuffled = match self.plan.unit {
            Unit::Neon { .. } => {
                intrinsic(&mut self.build, "llvm.aarch64.neon.tbl1", &[ty], ty, &operands)
            }
            _ => self.build.intrinsic("llvm.x86.avx2.pshuf.b", ty, &operands),
        };
        if unfrozen.is_some() { self.build.freeze(shuffled) } else { shuffled }.into()
    }

    fn apply(&mut self, operation: &Operation, bits: u32, inputs: &[Reg]) -> Value {
        if let Operation::Float(operator) = *operation {
            return self.float(operator, bits, inputs).into();
        }
        let (cx, ty) = (self.build.cx, self.ints(bits));
        let is_total = |index| index == 0 && matches!(operation, Operation::Dot(_));
        let types = (0..)
            .map(|index| if is_total(index) { self.ints(32) } else { ty })
            .take(3)
            .collect::<Vec<_>>();
        let operands: Vec<Value> =
            inputs.iter().zip(types).map(|(&reg, ty)| self.operand(reg, ty)).collect();
        let portable = |this: &mut Self, sign: Sign, name: &str| {
            intrinsic(
                &mut this.build,
                &format!("llvm.{}{name}", letter(sign)),
                &[ty],
                ty,
                &operands,
            )
        };
        match *operation {
            Operation::Int(op) => self.build.int_op(op, operands[0], operands[1]),
            Operation::Min(sign) => portable(self, sign, "min"),
            Operation::Max(sign) => portable(self, sign, "max"),
            Operation::SaturatingAdd(sign) => portable(self, sign, "add.sat"),
            Operation::SaturatingSub(sign) => portable(self, sign, "sub.sat"),
            Operation::Abs => intrinsic(
                &mut self.build,
                "llvm.abs",
                &[ty],
                ty,
                &[operands[0], Constant::FALSE.into()],
            ),
            Operation::Compare(predicate) => {
                let holds = self.build.icmp(predicate, operands[0], operands[1]);
                self.build.cast(CastOp::SExt, holds, ty)
            }
            Operation::Select => {
                let holds = self.build.icmp(IntPredicate::Slt, operands[0], cx.zero(ty));
                self.build.select(holds, operands[1], operands[2])
            }
            Operation::Permute(_, ref mask) => self.build.shuffle(operands[0], operands[1], mask),
            _ if self.plan.unit.is_x86() => self.on_x86(operation, bits, &operands),
            _ => return self.on_neon(operation, bits, &operands),
        }
        .into()
    }

    fn on_x86(&mut self, operation: &Operation, bits: u32, operands: &[Value]) -> Inst {
        let (name, result_bits) = match (operation, bits) {
            (Operation::Average, 8) => ("pavg.b", 8),
            (Operation::Average, 16) => ("pavg.w", 16),
            (Operation::MultiplyHigh(Sign::Signed), 16) => ("pmulh.w", 16),
            (Operation::MultiplyHigh(Sign::Unsigned), 16) => ("pmulhu.w", 16),
            (Operation::Pack(Sign::Signed), 16) => ("packsswb", 8),
            (Operation::Pack(Sign::Unsigned), 16) => ("packuswb", 8),
            (Operation::Pack(Sign::Signed), 32) => ("packssdw", 16),
            (Operation::Pack(Sign::Unsigned), 32) => ("packusdw", 16),
            (Operation::HorizontalAdd, 16) => ("phadd.w", 16),
            (Operation::HorizontalAdd, 32) => ("phadd.d", 32),
            (Operation::MultiplyAdd, 8) => ("pmadd.ub.sw", 16),
            (Operation::MultiplyAdd, 16) => ("pmadd.wd", 32),
            _ => unreachable!("x86 has no {operation:?} of {bits} bits"),
        };
        self.build.intrinsic(&format!("llvm.x86.avx2.{name}"), self.ints(result_bits), operands)
    }

    fn on_neon(&mut self, operation: &Operation, bits: u32, operands: &[Value]) -> Value {
        let (cx, ty) = (self.build.cx, self.ints(bits));
        let call = |this: &mut Self, name: &str, overloads: &[Type], operands: &[Value]| -> Value {
            intrinsic(
                &mut this.build,
                &format!("llvm.aarch64.neon.{name}"),
                overloads,
                overloads[0],
                operands,
            )
            .into()
        };
        match *operation {
            Operation::Average => call(self, "urhadd", &[ty], operands),
            Operation::PairwiseAdd(sign) => {
                call(self, &format!("{}addlp", letter(sign)), &[self.ints(2 * bits), ty], operands)
            }
            Operation::Dot(sign) => {
                call(self, &format!("{}dot", letter(sign)), &[self.ints(32), ty], operands)
            }
            Operation::Pack(sign) => {
                let name = if sign == Sign::Signed { "sqxtn" } else { "sqxtun" };
                let half = cx.with_scalar_type(ty, cx.int_type(bits / 2));
                let [low, high] =
                    [0, 1].map(|index| call(self, name, &[half], &operands[index..=index]));
                self.concatenate(low, high)
            }
            _ => unreachable!("NEON has no {operation:?}"),
        }
    }

    fn float(&mut self, operator: FloatOperator, bits: u32, inputs: &[Reg]) -> Inst {
        let (floats, ints) = (
            self.register(if bits == 32 { Type::FLOAT } else { Type::DOUBLE }, bits),
            self.ints(bits),
        );
        let ty = if operator == FloatOperator::FromInt { ints } else { floats };
        let operands: Vec<Value> = inputs.iter().map(|&reg| self.operand(reg, ty)).collect();
        match operator {
            FloatOperator::Binary(op) => self.build.float_op(op, operands[0], operands[1]),
            FloatOperator::Negate => self.build.fneg(operands[0]),
            FloatOperator::MulAdd => {
                intrinsic(&mut self.build, "llvm.fmuladd", &[ty], ty, &operands)
            }
            FloatOperator::Fma => intrinsic(&mut self.build, "llvm.fma", &[ty], ty, &operands),
            FloatOperator::FromInt => self.build.cast(CastOp::SiToFp, operands[0], floats),
            FloatOperator::ToInt => {
                let number = self.build.cast(CastOp::FpToSi, operands[0], ints);
                self.build.freeze(number)
            }
        }
    }

    fn store(&mut self, Store { output, offset, reg, from, length, has_gaps }: Store) {
        let (cx, output) = (self.build.cx, &self.plan.chain.outputs[output]);
        let size = output.bits as usize / 8;
        let whole = self.operand(reg, self.ints(output.bits));
        let value = self.pick(whole, length / size, |lane| from / size + lane);
        let address = self.address(output.address, output.offset + offset as i64);
        if !has_gaps {
            self.build.store_aligned(value, address, UNALIGNED);
            return;
        }
        let (ty, written) =
            (self.type_of(value), &output.is_written[offset / size..][..length / size]);
        let mask: Vec<Constant> = written.iter().map(|&is_written| is_written.into()).collect();
        let mask = cx.aggregate(cx.with_scalar_type(ty, Type::I1), &mask);
        intrinsic(
            &mut self.build,
            "llvm.masked.store",
            &[ty, Type::PTR],
            Type::VOID,
            &[value, address, mask.into()],
        );
    }
}

/// The letter that starts the name of an intrinsic with `sign`.
fn letter(sign: Sign) -> char {
    if sign == Sign::Signed { 's' } else { 'u' }
}
