//! Computes start values, steps and bounds before a loop: once each, with constants folded.

use hashbrown::HashMap;
use passwright_core::{Flags, IntOp, IntPredicate, word};
use passwright_ir::{CastOp, Context, Function, InsertPoint, Inst, InstData, Op, Type, Value};

use super::region::{Operands, Region};
use super::sum::Sum;
use crate::facts::is_defined;
use crate::interval::Reading;

pub(super) struct Emitter<'a, 'r> {
    pub function: &'a mut Function,
    pub cx: &'a Context,
    pub region: &'a mut Region<'r>,
    /// The terminator that new code goes before: the anchor, or one that it dominates.
    pub before: Inst,
    known: HashMap<(Inst, Op, Type, Operands), Inst>,
}

impl<'a, 'r> Emitter<'a, 'r> {
    pub fn new(function: &'a mut Function, cx: &'a Context, region: &'a mut Region<'r>) -> Self {
        Self { function, cx, before: region.anchor, region, known: HashMap::new() }
    }

    /// Everything that was emitted.
    pub fn into_insts(self) -> Vec<Inst> {
        let mut insts: Vec<Inst> = self.known.into_values().collect();
        insts.sort_unstable();
        insts
    }

    fn inst(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = self.known.entry((self.before, op, ty, operands.into())).or_insert_with(|| {
            let mut data = InstData::new(op, ty);
            data.position = self.function.inst(self.before).position;
            self.function.insert(InsertPoint::Before(self.before), data, operands)
        });
        (*inst).into()
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.value_type(self.cx, value)
    }

    pub fn constant(&self, ty: Type, value: i64) -> Value {
        self.cx.int(ty, value).into()
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.cx.as_int(value)?.to_u64()
    }

    fn width(&self, value: Value) -> u32 {
        self.cx.int_width(self.type_of(value)).expect("sums are made of integers")
    }

    /// The invariant `value`, available at the anchor and the same at each use, which `undef` isn't.
    pub fn stable(&mut self, value: Value) -> Value {
        let value = self.region.hoist(self.function, value);
        if is_defined(self.function, self.cx, value) {
            return value;
        }
        let here = std::mem::replace(&mut self.before, self.region.anchor);
        let frozen = self.inst(Op::Freeze, self.type_of(value), &[value]);
        self.before = here;
        frozen
    }

    pub fn int(&mut self, op: IntOp, left: Value, right: Value) -> Value {
        let (ty, width) = (self.type_of(left), self.width(left));
        match (op, self.bits(left), self.bits(right)) {
            (_, Some(a), Some(b))
                if let Ok(bits) = word::binary(op, Flags::empty(), width, a, b) =>
            {
                self.constant(ty, bits as i64)
            }
            (IntOp::Add, Some(0), _) | (IntOp::Mul, Some(1), _) | (IntOp::Mul, _, Some(0)) => right,
            (IntOp::Add | IntOp::Sub, _, Some(0)) | (IntOp::Mul | IntOp::UDiv, _, Some(1)) => left,
            (IntOp::Mul | IntOp::UDiv, _, Some(power)) if power.is_power_of_two() => {
                let shift = if op == IntOp::Mul { IntOp::Shl } else { IntOp::LShr };
                self.inst(Op::Int(shift), ty, &[left, self.constant(ty, power.ilog2().into())])
            }
            _ => self.inst(Op::Int(op), ty, &[left, right]),
        }
    }

    /// The number that `value` stands for, in `width` bits.
    pub fn resize(&mut self, value: Value, reading: Reading, width: u32) -> Value {
        let (old_width, ty) = (self.width(value), self.cx.int_type(width));
        let op = match reading {
            _ if old_width == width => return value,
            _ if old_width <= 64
                && let Some(bits) = self.bits(value) =>
            {
                return self.constant(ty, reading.number(old_width, bits) as i64);
            }
            _ if old_width > width => CastOp::Trunc,
            Reading::Signed => CastOp::SExt,
            Reading::Unsigned => CastOp::ZExt,
        };
        self.inst(Op::Cast(op), ty, &[value])
    }

    /// `value` if `left predicate right`, and else 0.
    pub fn zero_unless(
        &mut self,
        predicate: IntPredicate,
        left: Value,
        right: Value,
        value: Value,
    ) -> Value {
        let (ty, width) = (self.type_of(value), self.width(left));
        let zero = self.constant(ty, 0);
        if let Some((a, b)) = self.bits(left).zip(self.bits(right)) {
            return if word::compare(predicate, Flags::empty(), width, a, b) == Ok(true) {
                value
            } else {
                zero
            };
        }
        let holds = self.inst(Op::ICmp(predicate), Type::I1, &[left, right]);
        self.inst(Op::Select, ty, &[holds, value, zero])
    }

    /// The integer or the pointer `from`, plus `amount`.
    pub fn advance(&mut self, from: Value, amount: Value) -> Value {
        match self.type_of(from) {
            ty if self.cx.int_width(ty).is_some() => self.int(IntOp::Add, from, amount),
            _ if self.bits(amount) == Some(0) => from,
            ty => self.inst(Op::GetElementPtr(Type::I8), ty, &[from, amount]),
        }
    }

    /// `sum` in `width` bits. The atoms of `scale` are made stable: `2 * undef` is even, but a variable
    /// that adds `undef` twice need not be.
    pub fn sum(&mut self, sum: &Sum, scale: &Sum, width: u32) -> Value {
        let ty = self.cx.int_type(width);
        let mut total = self.constant(ty, 0);
        // The constant term is first in a sum, and belongs last.
        for (product, coefficient) in sum.wrapped(width).terms().iter().rev() {
            let mut term = self.constant(ty, 1);
            for &atom in product {
                let value = self.region.value_of(atom);
                let is_factor = scale.atoms().any(|factor| factor.index == atom.index);
                let value = if is_factor {
                    self.stable(value)
                } else {
                    self.region.hoist(self.function, value)
                };
                let value = self.resize(value, atom.reading, width);
                term = self.int(IntOp::Mul, term, value);
            }
            let op = if *coefficient < 0 && !product.is_empty() { IntOp::Sub } else { IntOp::Add };
            let factor = if op == IntOp::Sub { coefficient.wrapping_neg() } else { *coefficient };
            term = self.int(IntOp::Mul, term, self.constant(ty, factor));
            total = self.int(op, total, term);
        }
        total
    }
}
