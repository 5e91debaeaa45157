//! Each pointer as a base and an affine offset.

use hashbrown::HashMap;
use passwright_core::Flags;
use passwright_ir::{
    Attr, Attribute, CastOp, ConstantKind, GepStep, GlobalKind, Intrinsic, Op, Type, Value,
};
use smallvec::SmallVec;

use super::integers::{Integers, View};
use super::merges::{Merge, follow_merge};
use super::{Body, Name};
use crate::Offset;

/// How many constant expressions and aliases are followed.
const MAX_CONSTANT_STEPS: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Pointer {
    pub base: Value,
    pub offset: Offset<Name>,
    pub in_bounds: bool,
}

impl Pointer {
    pub fn at(base: Value) -> Self {
        Self { base, offset: Offset::constant(0), in_bounds: true }
    }

    /// This pointer, moved as far as `step` is from its own base.
    pub fn moved(self, step: &Self) -> Self {
        Self {
            base: self.base,
            offset: self.offset + step.offset.clone(),
            in_bounds: self.in_bounds && step.in_bounds,
        }
    }
}

/// One thing that a phi or a select may be.
#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub pointer: Pointer,
    /// Whether the base may have been computed again since.
    pub is_earlier: bool,
}

#[derive(Default)]
pub(super) struct Pointers {
    /// The instructions that are not their own base, but for [`short_step`]s.
    derived: HashMap<Value, Pointer>,
    /// The phis and selects that are a base, and whose choices are all known.
    choices: HashMap<Value, Vec<Choice>>,
}

impl Pointers {
    pub fn new(body: &Body<'_>) -> Self {
        let function = body.function;
        let mut pointers = Self::default();
        let mut integers = Integers::new(body);
        let blocks = function.dominators().reverse_postorder().iter();
        for inst in blocks.flat_map(|&block| function.insts(block)) {
            let value = Value::from(inst);
            let may_be_derived = matches!(
                function.op(inst),
                Op::GetElementPtr(_)
                    | Op::Cast(_)
                    | Op::Phi
                    | Op::Select
                    | Op::Call(_)
                    | Op::Invoke(_)
                    | Op::CallBr(_)
            );
            if !may_be_derived || !body.is_pointer(value) || short_step(body, value).is_some() {
                continue;
            }
            let mut pointer = match step(&mut integers, value) {
                Some(step) => pointers.get(body, step.base).moved(&step),
                None => match follow_merge(&pointers, &mut integers, inst) {
                    Some(Merge::One(pointer)) => pointer,
                    Some(Merge::Several(choices)) => {
                        pointers.choices.insert(value, choices);
                        continue;
                    }
                    None => continue,
                },
            };
            if pointer.offset.is_vague() {
                pointer.offset = pointer.offset.named(Name::Distance(value), body.varies(value));
            }
            pointers.derived.insert(value, pointer);
        }
        pointers
    }

    pub fn get(&self, body: &Body<'_>, value: Value) -> Pointer {
        if let Some(step) = short_step(body, value) {
            return self.get(body, step.base).moved(&step);
        }
        if value.as_constant().is_none() {
            return self.derived.get(&value).cloned().unwrap_or_else(|| Pointer::at(value));
        }
        let mut pointer = Pointer::at(value);
        for _ in 0..MAX_CONSTANT_STEPS {
            let Some(step) = step(&mut Integers::new(body), pointer.base) else { break };
            pointer = step.moved(&pointer);
        }
        pointer
    }

    pub fn choices(&self, base: Value) -> &[Choice] {
        self.choices.get(&base).map_or(&[], Vec::as_slice)
    }
}

/// `value` in terms of its operand, if it adds a constant number of bytes to something that is no
/// `getelementptr`. Most addresses do, and are quicker to work out than to look up.
fn short_step(body: &Body<'_>, value: Value) -> Option<Pointer> {
    let Body { function, cx, .. } = *body;
    let inst =
        value.as_inst().filter(|&it| matches!(function.op(it), Op::GetElementPtr(Type::I8)))?;
    let &[base, bytes] = function.operands(inst) else { return None };
    let bytes = cx.as_int(bytes)?.to_i64().filter(|&it| it > 0)?;
    let is_chain = base.as_inst().is_some_and(|it| matches!(function.op(it), Op::GetElementPtr(_)));
    let in_bounds = function.inst(inst).flags.contains(Flags::INBOUNDS);
    (!is_chain && body.is_pointer(base)).then(|| Pointer {
        base,
        offset: Offset::constant(bytes.into()),
        in_bounds,
    })
}

/// `value` in terms of the one pointer that it is directly computed from.
pub(super) fn step(integers: &mut Integers<'_>, value: Value) -> Option<Pointer> {
    let body = integers.body;
    let Body { function, cx, .. } = *body;
    let (op, flags, operands): (_, _, SmallVec<[Value; 4]>) =
        match (value.as_inst(), cx.constant_kind(value)) {
            (Some(inst), _) => match function.op(inst) {
                op @ (Op::GetElementPtr(_) | Op::Cast(_)) => {
                    (op, function.inst(inst).flags, function.operands(inst).into())
                }
                _ => {
                    let call = function.call(cx, inst)?;
                    let is_thread_local = call.intrinsic() == Some(Intrinsic::ThreadLocalAddress);
                    let is_returned = |&index: &usize| {
                        is_thread_local || call.param_attribute(index, Attr::Returned).is_some()
                    };
                    let argument = call.args()[(0..call.args().len()).find(is_returned)?];
                    return body.is_pointer(argument).then(|| Pointer::at(argument));
                }
            },
            (_, Some(ConstantKind::Expr(expr))) => {
                (expr.op, expr.flags, expr.operands.iter().map(|&c| c.into()).collect())
            }
            (_, Some(&ConstantKind::Global(global))) => match cx.global(global).kind {
                GlobalKind::Alias(target) if !cx.global(global).is_interposable() => {
                    return Some(Pointer::at(target.into()));
                }
                _ => return None,
            },
            _ => return None,
        };
    let (&base, indices) = operands.split_first().filter(|&(&base, _)| body.is_pointer(base))?;
    match op {
        Op::Cast(CastOp::Bitcast) => Some(Pointer::at(base)),
        // A null pointer of one space may be a valid address in another.
        Op::Cast(CastOp::AddrSpaceCast) if body.keeps_offsets(base, value) && !cx.is_zero(base) => {
            Some(Pointer::at(base))
        }
        Op::GetElementPtr(ty) => {
            let offset =
                element_offset(integers, ty, flags, indices).unwrap_or_else(Offset::unknown);
            let in_bounds = flags.contains(Flags::INBOUNDS) || offset.range() == (0..=0);
            Some(Pointer { base, offset, in_bounds })
        }
        _ => None,
    }
}

fn element_offset(
    integers: &mut Integers<'_>,
    source: Type,
    flags: Flags,
    indices: &[Value],
) -> Option<Offset<Name>> {
    let mut offset = Offset::constant(0);
    for step in integers.body.cx.gep_steps(source, indices.iter().copied()) {
        offset = match step? {
            GepStep::Field(bytes) => offset + i128::from(bytes),
            GepStep::Elements { index, size } => {
                let bytes = integers.get(index, View::Signed) * size.into();
                let is_forward = flags.contains(Flags::INBOUNDS | Flags::NUW);
                offset + if is_forward { bytes.within(0..=i128::MAX) } else { bytes }
            }
        };
    }
    Some(offset)
}

impl Body<'_> {
    /// The width in which offsets from `pointer` wrap.
    pub fn index_bits(&self, pointer: Value) -> u32 {
        let space = self.cx.address_space(self.function.value_type(self.cx, pointer));
        self.cx.data_layout().index_bits(space.unwrap_or_default())
    }

    /// Whether a cast from one pointer to the other leaves the distances in an object as they are.
    fn keeps_offsets(&self, from: Value, to: Value) -> bool {
        self.index_bits(from) == self.index_bits(to)
    }

    pub fn param_attribute(&self, value: Value, kind: Attr) -> Option<Attribute> {
        let attributes = self.cx.function_attributes(self.function.global());
        self.cx.attribute(attributes.param(value.as_param()?.index()), kind)
    }
}
