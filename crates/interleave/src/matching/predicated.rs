//! Groups under a mask or a vector length, and groups of scalable vectors.
//!
//! ```text
//! %m2   = llvm.vector.interleave2(%m, %m)
//! %wide = llvm.masked.load(%p, %m2, poison)
//! %pair = llvm.vector.deinterleave2(%wide)
//! ```
//!
//! The mask and the length must be the same for all fields of a record.

use passwright_core::{Flags, IntOp};
use passwright_ir::{
    Align, Attr, Attribute, ConstantKind, Context, Function, Indices, Inst, Intrinsic, Op, Type,
    Value, VectorType,
};

use super::lanes::{deinterleave_factor, interleave_factor, is_plain_call};
use super::stores::runs_of_shuffle;
use crate::group::{MAX_FACTOR, Run};
use crate::refusal::Refusal;

/// An access to whole records, of which a mask and a length may choose some.
pub(crate) struct Predicated {
    pub access: Inst,
    pub address: Value,
    pub align: Align,
    pub factor: u32,
    /// The type of a field.
    pub ty: Type,
    /// With one lane for each record.
    pub mask: Option<Value>,
    pub length: Option<Length>,
    /// What a load gives for the records that it skips.
    pub filler: Option<Value>,
    pub fields: Fields,
}

/// How many records are accessed.
#[derive(Clone, Copy)]
pub(crate) enum Length {
    Known(u32),
    /// An `i32`.
    Variable(Value),
}

pub(crate) enum Fields {
    /// Each instruction that gives a field of a load, with its number.
    Loaded(Vec<(Inst, u32)>),
    Stored(Vec<Value>),
    /// Of a store of fixed length.
    Runs(Vec<Option<Run>>),
}

/// The operands of an access, whichever way it is spelled.
struct Operands {
    stored: Option<Value>,
    address: usize,
    mask: Option<Value>,
    length: Option<Value>,
    filler: Option<Value>,
}

fn operands_of(function: &Function, cx: &Context, inst: Inst) -> Option<Operands> {
    let plain = Operands { stored: None, address: 0, mask: None, length: None, filler: None };
    let name = || function.call(cx, inst)?.direct_callee().map(|callee| cx.global_name(callee));
    let is_named = |prefix: &[u8]| name().is_some_and(|name| name.starts_with(prefix));
    Some(match (function.op(inst), function.intrinsic(cx, inst), function.operands(inst)) {
        (Op::Load(_), ..) => plain,
        (Op::Store(_), _, &[stored, _]) => Operands { stored: Some(stored), address: 1, ..plain },
        (Op::Call(_), Some(Intrinsic::MaskedLoad), &[_, _, mask, filler]) => {
            Operands { address: 1, mask: Some(mask), filler: Some(filler), ..plain }
        }
        (Op::Call(_), Some(Intrinsic::MaskedStore), &[_, stored, _, mask]) => {
            Operands { stored: Some(stored), address: 2, mask: Some(mask), ..plain }
        }
        (Op::Call(_), _, &[_, _, mask, length]) if is_named(b"llvm.vp.load.") => {
            Operands { address: 1, mask: Some(mask), length: Some(length), ..plain }
        }
        (Op::Call(_), _, &[_, stored, _, mask, length]) if is_named(b"llvm.vp.store.") => {
            Operands {
                stored: Some(stored),
                address: 2,
                mask: Some(mask),
                length: Some(length),
                ..plain
            }
        }
        _ => return None,
    })
}

/// Whether `inst` is a vector access that has a mask or is scalable.
pub(super) fn is_predicated(function: &Function, cx: &Context, inst: Inst) -> bool {
    operands_of(function, cx, inst).is_some_and(|operands| {
        let ty = function.value_type(cx, operands.stored.unwrap_or(inst.into()));
        cx.as_vector(ty).is_some_and(|vector| vector.scalable || operands.mask.is_some())
    })
}

/// Looks at an access that [`is_predicated`]. Gives nothing if it is not interleaved.
pub(crate) fn predicated(
    function: &Function,
    cx: &Context,
    access: Inst,
) -> Option<Result<Predicated, Refusal>> {
    let operands = operands_of(function, cx, access)?;
    let found = match operands.stored {
        Some(value) => stored_fields(function, cx, value.as_inst()?)?,
        None => loaded_fields(function, cx, access)?,
    };
    Some(found.and_then(|(factor, ty, fields)| {
        let align = match (function.memory_access(cx, access), function.op(access)) {
            (Some(plain), _) if plain.access.is_simple() => plain.align,
            (None, Op::Call(site)) if is_plain_call(function, cx, access) => {
                let attributes = cx.call_info(site).attributes.param(operands.address - 1);
                match cx.attribute(attributes, Attr::Align) {
                    Some(Attribute::Number(_, bytes)) => Align::new(bytes).unwrap_or(Align::ONE),
                    _ => Align::ONE,
                }
            }
            _ => return Err(Refusal::NotSimple),
        };
        let mask = operands.mask.map(|mask| record_mask(function, cx, mask, factor, ty));
        let length = operands.length.map(|length| record_count(function, cx, length, factor));
        Ok(Predicated {
            access,
            address: function.operand(access, operands.address),
            align,
            factor,
            ty,
            mask: mask.map(|mask| mask.ok_or(Refusal::MaskSplitsRecords)).transpose()?,
            length: length.map(|length| length.ok_or(Refusal::LengthSplitsRecords)).transpose()?,
            filler: operands
                .filler
                .filter(|&it| cx.constant_kind(it) != Some(&ConstantKind::Poison)),
            fields,
        })
    }))
}

/// The factor, the type of a field, and the fields.
type Found = Option<Result<(u32, Type, Fields), Refusal>>;

fn loaded_fields(function: &Function, cx: &Context, load: Inst) -> Found {
    let VectorType { lanes, scalable, .. } = cx.as_vector(function.inst(load).ty)?;
    let field_of_shuffle = |user: Inst| {
        let Op::ShuffleVector(mask) = function.op(user) else { return None };
        let mask = cx.index_list(mask);
        let factor = lanes / mask.len() as u32;
        let is_field = |&field: &u32| {
            let wanted = (field..).step_by(factor as usize);
            mask.iter()
                .zip(wanted)
                .all(|(&lane, wanted)| lane == wanted || lane == Indices::POISON_LANE)
        };
        // A shuffle of scalable vectors is always a splat.
        let fits =
            !scalable && (2..=MAX_FACTOR).contains(&factor) && factor * mask.len() as u32 == lanes;
        let field = (0..factor)
            .take_while(|_| fits && function.operand(user, 0) == load.into())
            .find(is_field)?;
        Some((factor, vec![Some((user, field))]))
    };
    let fields_of_call = |user: Inst| {
        let factor = deinterleave_factor(function, cx, user)?;
        let member = |member: Inst| match function.op(member) {
            Op::ExtractValue(path) if is_plain_call(function, cx, user) => {
                Some((member, cx.index_list(path)[0]))
            }
            _ => None,
        };
        Some((factor, function.users(user).map(member).collect()))
    };
    let users: Vec<_> = function
        .users(load)
        .map(|user| field_of_shuffle(user).or_else(|| fields_of_call(user)))
        .collect();
    let factor = users.iter().flatten().next()?.0;
    let same_factor = |user: Option<(u32, Vec<_>)>| {
        user.filter(|it| it.0 == factor).map_or(vec![None], |it| it.1)
    };
    let fields: Option<Vec<(Inst, u32)>> = users.into_iter().flat_map(same_factor).collect();
    let found = fields.and_then(|fields| {
        Some((factor, function.inst(fields.first()?.0).ty, Fields::Loaded(fields)))
    });
    Some(found.ok_or(Refusal::OtherUser))
}

fn stored_fields(function: &Function, cx: &Context, value: Inst) -> Found {
    let wide = cx.as_vector(function.inst(value).ty)?;
    let found = match interleave_factor(function, cx, value) {
        Some(factor) => {
            let fields = &function.operands(value)[1..];
            (factor, function.value_type(cx, fields[0]), Fields::Stored(fields.to_vec()))
        }
        None => {
            let runs = runs_of_shuffle(function, cx, value, 1).filter(|_| !wide.scalable)?;
            let factor = runs.len() as u32;
            (factor, cx.vector_type(wide.element, wide.lanes / factor), Fields::Runs(runs))
        }
    };
    Some(function.only_use(value).map(|_| found).ok_or(Refusal::SharedValue))
}

/// The mask whose lanes `mask` has `factor` times each, for fields of type `ty`.
fn record_mask(
    function: &Function,
    cx: &Context,
    mask: Value,
    factor: u32,
    ty: Type,
) -> Option<Value> {
    let VectorType { lanes: records, scalable, .. } = cx.as_vector(ty)?;
    let ty = cx.with_scalar_type(ty, Type::I1);
    if let Some(constant) = mask.as_constant() {
        if let Some(&ConstantKind::Splat(lane)) = cx.constant_kind(constant) {
            return Some(cx.splat(ty, lane).into());
        }
        let member = |index: u32| cx.constant_member(constant, index.into());
        let record = |record: u32| {
            let first = member(record * factor);
            first.filter(|_| (1..factor).all(|field| member(record * factor + field) == first))
        };
        return Some(
            cx.aggregate(ty, &(0..records).map(record).collect::<Option<Vec<_>>>()?).into(),
        );
    }
    let inst = mask.as_inst()?;
    let (operands, is_spread) = match function.op(inst) {
        Op::ShuffleVector(lanes) if !scalable => {
            let is_spread =
                (0..).zip(cx.index_list(lanes)).all(|(index, &lane)| lane == index / factor);
            (&function.operands(inst)[..1], is_spread)
        }
        _ => (
            function.operands(inst).get(1..)?,
            interleave_factor(function, cx, inst) == Some(factor),
        ),
    };
    let first = *operands.first().filter(|_| is_spread)?;
    (function.value_type(cx, first) == ty && operands.iter().all(|&it| it == first))
        .then_some(first)
}

/// `length` divided by `factor`, if that is sure to leave nothing over.
fn record_count(function: &Function, cx: &Context, length: Value, factor: u32) -> Option<Length> {
    let number = |value| u32::try_from(cx.as_int(value)?.to_u64()?).ok();
    if let Some(length) = number(length) {
        return length.is_multiple_of(factor).then_some(Length::Known(length / factor));
    }
    let inst = length.as_inst().filter(|&inst| function.inst(inst).flags.contains(Flags::NUW))?;
    let multiplier = match function.op(inst) {
        Op::Int(IntOp::Mul) => number(function.operand(inst, 1))?,
        Op::Int(IntOp::Shl) => 1u32.checked_shl(number(function.operand(inst, 1))?)?,
        _ => return None,
    };
    (multiplier == factor).then_some(Length::Variable(function.operand(inst, 0)))
}
