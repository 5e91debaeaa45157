//! Which instructions a chain in one block can be made of.

use passwright_core::{Flags, FloatOp, IntOp};
use passwright_ir::{
    AttachmentKind, Block, CastOp, Context, Function, Inst, Intrinsic, Op, Type, Value,
};
use smallvec::SmallVec;

use crate::matching::{Mover, lane_count};

/// What a load or store may lose without harm to its meaning or its speed.
const HINTS: &[AttachmentKind] = &[
    AttachmentKind::TBAA,
    AttachmentKind::ALIAS_SCOPE,
    AttachmentKind::NOALIAS,
    AttachmentKind::ACCESS_GROUP,
    AttachmentKind::RANGE,
    AttachmentKind::NOUNDEF,
    AttachmentKind::INVARIANT_LOAD,
    AttachmentKind::ASSIGN_ID,
];

#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub function: &'a Function,
    pub cx: &'a Context,
    pub block: Block,
    /// If the block is in a loop, the branch before that loop, where invariants are computed.
    pub before_loop: Option<Inst>,
}

impl<'a> Scope<'a> {
    pub fn new(function: &'a Function, cx: &'a Context, block: Block) -> Self {
        let before_loop = function
            .loops()
            .innermost(block)
            .and_then(|found| function.dominators().immediate_dominator(found.header()))
            .and_then(|entry| function.terminator(entry))
            .filter(|&branch| matches!(function.op(branch), Op::Jump | Op::Branch));
        Self { function, cx, block, before_loop }
    }

    pub fn type_of(&self, value: impl Into<Value>) -> Type {
        self.function.value_type(self.cx, value)
    }

    pub fn is_vector(&self, value: impl Into<Value>) -> bool {
        self.cx.as_vector(self.type_of(value)).is_some()
    }

    /// The width of a lane of `value`, if it is a number that a term can hold. Pointers are not:
    /// as bytes they would lose their provenance.
    pub fn bits(&self, value: impl Into<Value>) -> Option<u32> {
        let (cx, ty) = (self.cx, self.type_of(value));
        let element = lane_count(cx, ty).map(|_| cx.scalar_type(ty))?;
        let bits = cx.int_width(element).or_else(|| Some(cx.float_format(element)?.bits()))?;
        matches!(bits, 1 | 8 | 16 | 32 | 64).then_some(bits)
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.before_loop.is_some_and(|branch| self.function.dominates(value, branch))
    }

    /// The value that `inst` loads or stores, if the access is one that we can replace.
    pub fn accessed(&self, inst: Inst) -> Option<Value> {
        let (function, cx) = (self.function, self.cx);
        let value = match function.op(inst) {
            Op::Load(access) if access.is_simple() => inst.into(),
            Op::Store(access) if access.is_simple() => function.operand(inst, 0),
            _ => return None,
        };
        let attached = cx.attachment_list(function.inst(inst).attachments);
        let is_plain = attached.iter().all(|(kind, _)| HINTS.contains(kind))
            && self.type_of(function.memory_access(cx, inst)?.address) == Type::PTR;
        (is_plain && self.bits(value)? >= 8).then_some(value)
    }

    /// The values that `inst` is computed from, if a chain can compute it.
    pub fn inputs(&self, inst: Inst) -> Option<SmallVec<[Value; 3]>> {
        let (function, cx) = (self.function, self.cx);
        let (op, is_local) = (function.op(inst), function.block_of(inst) == self.block);
        if self.bits(inst).is_none() || !is_local && !self.is_invariant(inst.into()) {
            return None;
        }
        if let Op::Load(_) = op {
            return self.accessed(inst).filter(|_| is_local).map(|_| SmallVec::new());
        }
        if let Some(mover) = Mover::of(function, cx, inst) {
            let is_open = op != Op::InsertElement || !is_local || self.inserts_a_lane(inst);
            return is_open.then(|| mover.inputs[..].into());
        }
        // Of scalar code, only what narrows the range of an invariant is of use.
        let bounds = matches!(op, Op::Cast(CastOp::ZExt | CastOp::SExt) | Op::Int(IntOp::And));
        let skipped = usize::from(matches!(op, Op::Call(_)));
        let inputs = &function.operands(inst)[skipped..];
        let is_known = (self.is_vector(inst) || bounds && !is_local) && self.computes(inst, inputs);
        is_known.then(|| inputs.into())
    }

    /// Whether the `insertelement` moves a lane, and doesn't bring in a scalar of the loop's.
    fn inserts_a_lane(&self, insert: Inst) -> bool {
        let (function, scalar) = (self.function, self.function.operand(insert, 1));
        let is_splat = |user| match function.op(user) {
            Op::ShuffleVector(mask) => self.cx.index_list(mask).iter().all(|&lane| lane == 0),
            _ => false,
        };
        let is_moved = |inst| {
            matches!(function.op(inst), Op::Load(_) | Op::ExtractElement)
                && self.inputs(inst).is_some()
                && !function.users(insert).any(is_splat)
        };
        scalar.as_constant().is_some()
            || self.is_invariant(scalar)
            || scalar.as_inst().is_some_and(is_moved)
    }

    /// Whether there is a term for the operation of `inst`.
    fn computes(&self, inst: Inst, inputs: &[Value]) -> bool {
        let (function, cx) = (self.function, self.cx);
        let element = |value: Value| cx.scalar_type(self.type_of(value));
        let is_narrow = |value: Value| self.bits(value).is_some_and(|bits| bits <= 32);
        let is_int = |value: Value| is_narrow(value) && cx.int_width(element(value)).is_some();
        let (result, flags) = (Value::from(inst), function.inst(inst).flags);
        let are_ints = || is_int(result) && inputs.iter().all(|&input| is_int(input));
        // Fast-math flags let `llc` round in ways that depend on the code around an operation.
        let are_floats = flags.is_empty() && matches!(element(result), Type::FLOAT | Type::DOUBLE);
        let is_converted = || is_int(inputs[0]) && element(result) == Type::FLOAT;
        match function.op(inst) {
            Op::Int(IntOp::UDiv) => are_ints() && inputs[1].as_constant().is_some(),
            Op::Int(op) => !op.can_trap() && are_ints(),
            Op::ICmp(_) | Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt) => are_ints(),
            Op::Select => {
                let is_compared =
                    |it| matches!(function.op(it), Op::ICmp(_)) && self.inputs(it).is_some();
                is_narrow(result)
                    && self.is_vector(inputs[0])
                    && inputs[0].as_inst().is_some_and(is_compared)
            }
            Op::Cast(CastOp::Bitcast) => self.bits(inputs[0]) == self.bits(result),
            Op::Cast(CastOp::SiToFp) => is_converted(),
            Op::Cast(CastOp::UiToFp) => {
                is_converted() && (self.bits(inputs[0]) < Some(32) || flags.contains(Flags::NNEG))
            }
            Op::Cast(CastOp::FpToSi) => {
                element(inputs[0]) == Type::FLOAT && element(result) == Type::I32
            }
            Op::Float(FloatOp::Add | FloatOp::Sub | FloatOp::Mul) | Op::FNeg => are_floats,
            Op::Call(site) if cx.call_info(site).bundles.is_empty() => {
                use Intrinsic::*;
                match function.intrinsic(cx, inst) {
                    Some(Abs | SMax | SMin | UMax | UMin) => are_ints(),
                    Some(SAddSat | UAddSat | SSubSat | USubSat) => are_ints(),
                    Some(Fma | FMulAdd) => are_floats,
                    _ => false,
                }
            }
            _ => false,
        }
    }
}
