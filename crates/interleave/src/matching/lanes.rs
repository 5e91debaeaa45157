//! The instructions that only move lanes, and where each lane of their result comes from.

use passwright_ir::{ConstantKind, Context, Function, Indices, Inst, Intrinsic, Op, Value};
use smallvec::SmallVec;

use super::lane_count;

/// A lane of a vector, or a scalar as its own lane 0. `None` is poison.
pub(crate) type Lane = Option<(Value, u32)>;

pub(crate) struct Mover<'a> {
    kind: Kind<'a>,
    /// The operands whose lanes it takes. For a field of a `deinterleave`, that call's operand.
    pub inputs: SmallVec<[Value; 2]>,
    /// The lanes in its result.
    pub lanes: u32,
    input_lanes: u32,
    cx: &'a Context,
}

enum Kind<'a> {
    Shuffle(&'a [u32]),
    Extract(u32),
    Insert(u32),
    Interleave,
    Deinterleave { factor: u32, field: u32 },
}

/// The factor of a call of `llvm.vector.deinterleaveN`.
pub(super) fn deinterleave_factor(function: &Function, cx: &Context, inst: Inst) -> Option<u32> {
    factor_from(function.intrinsic(cx, inst)?, Intrinsic::VectorDeinterleave2)
}

/// The factor of a call of `llvm.vector.interleaveN`, if it is [plain](is_plain_call).
pub(super) fn interleave_factor(function: &Function, cx: &Context, inst: Inst) -> Option<u32> {
    let factor = factor_from(function.intrinsic(cx, inst)?, Intrinsic::VectorInterleave2);
    factor.filter(|_| is_plain_call(function, cx, inst))
}

/// Flags and bundles on a call can make poison or undefined behaviour of their own.
pub(super) fn is_plain_call(function: &Function, cx: &Context, inst: Inst) -> bool {
    function.inst(inst).flags.is_empty()
        && matches!(function.op(inst), Op::Call(site) if cx.call_info(site).bundles.is_empty())
}

fn factor_from(intrinsic: Intrinsic, of_two: Intrinsic) -> Option<u32> {
    (intrinsic as u32).checked_sub(of_two as u32).filter(|&step| step < 7).map(|step| step + 2)
}

/// Whether `inst` is of a kind that moves lanes, whatever its types and indices.
pub(crate) fn moves_lanes(function: &Function, cx: &Context, inst: Inst) -> bool {
    match function.op(inst) {
        Op::ShuffleVector(_) | Op::ExtractElement | Op::InsertElement => true,
        Op::ExtractValue(_) => function
            .operand(inst, 0)
            .as_inst()
            .is_some_and(|call| deinterleave_factor(function, cx, call).is_some()),
        Op::Call(_) => function.intrinsic(cx, inst).is_some_and(|intrinsic| {
            [Intrinsic::VectorInterleave2, Intrinsic::VectorDeinterleave2]
                .iter()
                .any(|&of_two| factor_from(intrinsic, of_two).is_some())
        }),
        _ => false,
    }
}

impl<'a> Mover<'a> {
    /// `inst`, if it moves lanes of fixed vectors by constant indices.
    pub fn of(function: &Function, cx: &'a Context, inst: Inst) -> Option<Self> {
        let operands = function.operands(inst);
        let index = |value| u32::try_from(cx.as_int(value)?.to_u64()?).ok();
        let (kind, inputs) = match function.op(inst) {
            Op::ShuffleVector(mask) => (Kind::Shuffle(cx.index_list(mask)), operands),
            Op::ExtractElement => (Kind::Extract(index(operands[1])?), &operands[..1]),
            Op::InsertElement => (Kind::Insert(index(operands[2])?), &operands[..2]),
            Op::ExtractValue(path) => {
                let call =
                    operands[0].as_inst().filter(|&call| is_plain_call(function, cx, call))?;
                let factor = deinterleave_factor(function, cx, call)?;
                (
                    Kind::Deinterleave { factor, field: cx.index_list(path)[0] },
                    &function.operands(call)[1..],
                )
            }
            Op::Call(_) => {
                interleave_factor(function, cx, inst)?;
                (Kind::Interleave, &operands[1..])
            }
            _ => return None,
        };
        let (lanes, input_lanes) = (
            lane_count(cx, function.inst(inst).ty)?,
            lane_count(cx, function.value_type(cx, inputs[0]))?,
        );
        let out_of_range =
            matches!(kind, Kind::Extract(index) | Kind::Insert(index) if index >= input_lanes);
        (!out_of_range).then(|| Self { kind, inputs: inputs.into(), lanes, input_lanes, cx })
    }

    /// Whether it does more than to cut, join or broadcast vectors.
    pub fn reorders(&self) -> bool {
        let Kind::Shuffle(mask) = self.kind else { return true };
        let steps = || {
            let pairs = mask.windows(2).filter(|pair| !pair.contains(&Indices::POISON_LANE));
            pairs.map(|pair| pair[1].wrapping_sub(pair[0]))
        };
        !steps().all(|step| step == 0) && !steps().all(|step| step == 1)
    }

    /// Where `lane` of the result comes from.
    pub fn source(&self, lane: u32) -> Lane {
        let (input, lane) = match self.kind {
            Kind::Shuffle(mask) if mask[lane as usize] == Indices::POISON_LANE => return None,
            Kind::Shuffle(mask) => {
                (mask[lane as usize] / self.input_lanes, mask[lane as usize] % self.input_lanes)
            }
            Kind::Extract(index) => (0, index),
            Kind::Insert(index) if index == lane => (1, 0),
            Kind::Insert(_) => (0, lane),
            Kind::Interleave => (lane % self.inputs.len() as u32, lane / self.inputs.len() as u32),
            Kind::Deinterleave { factor, field } => (0, lane * factor + field),
        };
        // `undef` is a source like any other: a lane that may be poison can't take its place.
        let input = self.inputs[input as usize];
        (self.cx.constant_kind(input) != Some(&ConstantKind::Poison)).then_some((input, lane))
    }
}
