//! An instruction as a rule sees it, with the words that rules are written in.

use passwright_core::word::mask;
use passwright_core::{Flags, IntOp, IntPredicate};
use passwright_ir::{CastOp, Constant, ConstantKind, Context, Function, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::Term;
use super::known_bits::KnownBits;
use crate::facts::is_tied_to_return;
use crate::fold::Folder;

pub(super) struct Site<'a> {
    pub function: &'a Function,
    pub cx: &'a Context,
    pub inst: Inst,
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub operands: &'a [Value],
    /// By block, its place in reverse postorder.
    pub order: &'a [u32],
    /// The second operand of an integer operation or a comparison, if it is a [`Site::number`].
    pub right: Option<u64>,
}

/// An integer operation with a constant on its right.
pub(super) struct WithNumber {
    pub left: Value,
    pub right: u64,
    pub flags: Flags,
}

impl<'a> Site<'a> {
    pub fn new(function: &'a Function, cx: &'a Context, inst: Inst, order: &'a [u32]) -> Self {
        let (data, operands) = (function.inst(inst), function.operands(inst));
        let (op, ty, flags) = (data.op, data.ty, data.flags);
        let right = if let Op::Int(_) | Op::ICmp(_) = op { number(cx, operands[1]) } else { None };
        Self { function, cx, inst, op, ty, flags, operands, order, right }
    }

    /// The result, if the operands are constants that decide it.
    pub fn fold(&self) -> Option<Constant> {
        let Self { function, cx, inst, .. } = *self;
        let operands = match self.op {
            Op::Phi | Op::Store(_) | Op::Alloca(_) => return None,
            Op::Call(_) if self.ty == Type::VOID => return None,
            Op::Call(_) => &self.operands[1..],
            _ => self.operands,
        };
        operands.first()?.as_constant()?;
        let constants: Option<SmallVec<[_; 4]>> =
            operands.iter().map(|it| it.as_constant()).collect();
        let folded = Folder { function, cx }.fold(inst, &constants?)?;
        (!function.has_side_effects(cx, inst) && !is_tied_to_return(function, cx, inst))
            .then_some(folded)
    }

    pub fn left(&self) -> Value {
        self.operands[0]
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.value_type(self.cx, value)
    }

    /// The bits of `value` or of each of its lanes, if it is an integer.
    pub fn width_of(&self, value: Value) -> u32 {
        self.cx.int_width(self.cx.scalar_type(self.type_of(value))).unwrap_or(0)
    }

    /// The bits of the first operand.
    pub fn width(&self) -> u32 {
        self.width_of(self.left())
    }

    /// All bits of the first operand, which must have 64 at most.
    pub fn ones(&self) -> u64 {
        mask(self.width())
    }

    pub fn number(&self, value: Value) -> Option<u64> {
        number(self.cx, value)
    }

    pub fn known(&self, value: Value) -> KnownBits {
        KnownBits::of(self.function, self.cx, value)
    }

    /// The operation and the operands of `value`, if it is an instruction.
    pub fn definition(&self, value: Value) -> Option<(Op, &'a [Value])> {
        value.as_inst().map(|inst| (self.function.op(inst), self.function.operands(inst)))
    }

    pub fn flags_of(&self, value: Value) -> Flags {
        value.as_inst().map_or(Flags::empty(), |inst| self.function.inst(inst).flags)
    }

    /// `value`, if nothing else uses it.
    pub fn used_once(&self, value: Value) -> Option<Value> {
        self.function.only_use(value).map(|_| value)
    }

    pub fn binary(&self, op: IntOp, value: Value) -> Option<[Value; 2]> {
        match self.definition(value)? {
            (Op::Int(found), &[left, right]) if found == op => Some([left, right]),
            _ => None,
        }
    }

    pub fn with_number(&self, op: IntOp, value: Value) -> Option<WithNumber> {
        let [left, right] = self.binary(op, value)?;
        Some(WithNumber { left, right: self.number(right)?, flags: self.flags_of(value) })
    }

    /// `x`, if `value` is `~x`.
    pub fn complemented(&self, value: Value) -> Option<Value> {
        self.with_number(IntOp::Xor, value)
            .filter(|it| it.right == mask(self.width_of(value)))
            .map(|it| it.left)
    }

    pub fn cast_of(&self, op: CastOp, value: Value) -> Option<Value> {
        self.definition(value).filter(|it| it.0 == Op::Cast(op)).map(|it| it.1[0])
    }

    /// How `value` is extended, and from what.
    pub fn extension(&self, value: Value) -> Option<(CastOp, Value)> {
        match self.definition(value)? {
            (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), &[narrow]) => Some((op, narrow)),
            _ => None,
        }
    }

    /// `bits` with the type of the result.
    pub fn constant(&self, bits: u64) -> Term {
        self.cx.int(self.ty, bits as i64).into()
    }

    /// `bits` with the type of `value`.
    pub fn constant_like(&self, value: Value, bits: u64) -> Term {
        self.cx.int(self.type_of(value), bits as i64).into()
    }

    /// An instruction with the type of the result.
    pub fn make<const N: usize>(&self, op: Op, flags: Flags, operands: [Term; N]) -> Option<Term> {
        Some(Term::Inst(op, flags, self.ty, operands.into()))
    }

    pub fn int(&self, op: IntOp, left: impl Into<Term>, right: impl Into<Term>) -> Option<Term> {
        self.make(Op::Int(op), Flags::empty(), [left.into(), right.into()])
    }

    pub fn cast(&self, op: CastOp, value: impl Into<Term>) -> Option<Term> {
        self.make(Op::Cast(op), Flags::empty(), [value.into()])
    }

    pub fn compare(
        &self,
        predicate: IntPredicate,
        left: impl Into<Term>,
        right: impl Into<Term>,
    ) -> Option<Term> {
        self.make(Op::ICmp(predicate), Flags::empty(), [left.into(), right.into()])
    }

    pub fn not(&self, value: Value) -> Option<Term> {
        self.int(IntOp::Xor, value, self.constant(u64::MAX))
    }

    /// `rule` on the two operands, in either order.
    pub fn either_way(&self, rule: impl Fn(Value, Value) -> Option<Term>) -> Option<Term> {
        rule(self.operands[0], self.operands[1])
            .or_else(|| rule(self.operands[1], self.operands[0]))
    }
}

/// The bits of `value`, if it is an integer constant of up to 64 bits, or has that in every lane.
pub(super) fn number(cx: &Context, value: Value) -> Option<u64> {
    let data = cx.constant_data(value.as_constant()?);
    match &data.kind {
        ConstantKind::Int(number) if number.width() <= 64 => number.to_u64(),
        &ConstantKind::Splat(lane) => number(cx, lane.into()),
        ConstantKind::Zero => {
            cx.int_width(cx.scalar_type(data.ty)).filter(|&width| width <= 64).map(|_| 0)
        }
        _ => None,
    }
}
