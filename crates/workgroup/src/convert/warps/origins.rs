//! Which objects a pointer may point into.

use cranelift_entity::EntitySet;
use hashbrown::HashSet;
use passwright_ir::{
    Attr, Context, Function, Global, Inst, Intrinsic, MemoryUse, Op, Param, Value, ValueKind,
};
use smallvec::SmallVec;

use crate::convert::reach::{constants, globals_in};
use crate::kernel::LOCAL;

/// A pointer that is made of more values has an unknown origin.
const MOST_VALUES: usize = 256;

/// What a pointer is derived from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::convert) enum Origin {
    Slot(Inst),
    Variable(Global),
    /// A parameter of the kernel, or a pointer that the host put in one.
    Argument(Param),
    Unknown,
}

pub(super) type Origins = SmallVec<[Origin; 2]>;

/// The memory that an access touches, as far as that can be told apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::convert) enum Object {
    /// A slot, or a variable in local memory.
    Own(Origin),
    /// What the host provides.
    Given,
    #[default]
    Unknown,
}

impl Object {
    pub fn is_apart(self, other: Self) -> bool {
        self != other && self != Self::Unknown && other != Self::Unknown
    }
}

/// The origins of all memory that `inst` may touch.
pub(super) fn of_access(function: &Function, cx: &Context, inst: Inst) -> Origins {
    use Intrinsic::{Memcpy, MemcpyInline, Memmove, Memset, MemsetInline};
    let pointers = match (function.memory_access(cx, inst), function.intrinsic(cx, inst)) {
        (Some(access), _) => vec![access.address],
        (_, Some(Memcpy | MemcpyInline | Memmove)) => function.operands(inst)[1..3].to_vec(),
        (_, Some(Memset | MemsetInline)) => vec![function.operand(inst, 1)],
        _ => return Origins::from_slice(&[Origin::Unknown]),
    };
    of_pointers(function, cx, pointers)
}

/// The same for any instruction: one that uses no memory has no origins.
fn touched(function: &Function, cx: &Context, inst: Inst) -> Origins {
    let is_access = function.memory_use(cx, inst) != MemoryUse::None
        && !matches!(function.op(inst), Op::Fence(_));
    if is_access { of_access(function, cx, inst) } else { Origins::new() }
}

fn of_pointers(function: &Function, cx: &Context, mut pending: Vec<Value>) -> Origins {
    let (mut seen, mut origins) = (HashSet::new(), Origins::new());
    while let Some(pointer) = pending.pop() {
        if !seen.insert(pointer) {
            continue;
        }
        match pointer.kind() {
            _ if seen.len() > MOST_VALUES => return Origins::from_slice(&[Origin::Unknown]),
            ValueKind::Param(param) => origins.push(Origin::Argument(param)),
            ValueKind::Constant(constant) => {
                let variables = globals_in(cx, [constant].into_iter());
                let is_nowhere = cx.is_zero(constant) || cx.is_undef_or_poison(constant);
                origins.extend((variables.is_empty() && !is_nowhere).then_some(Origin::Unknown));
                origins.extend(variables.into_iter().map(Origin::Variable));
            }
            ValueKind::Inst(inst) => match function.op(inst) {
                Op::Alloca(_) => origins.push(Origin::Slot(inst)),
                Op::GetElementPtr(_) | Op::Freeze => pending.push(function.operand(inst, 0)),
                Op::Select => pending.extend(&function.operands(inst)[1..]),
                Op::Phi => pending.extend(function.phi_inputs(inst).map(|(value, _)| value)),
                Op::Load(_) => {
                    let holder = struct_argument(function, cx, function.operand(inst, 0));
                    origins.push(holder.map_or(Origin::Unknown, Origin::Argument));
                }
                _ => origins.push(Origin::Unknown),
            },
            ValueKind::Block(_) => {}
        }
    }
    origins
}

/// The struct that is passed by value and holds `address`. By now the kernel only reads those.
fn struct_argument(function: &Function, cx: &Context, mut address: Value) -> Option<Param> {
    while let Some(inst) = address.as_inst() {
        matches!(function.op(inst), Op::GetElementPtr(_)).then_some(())?;
        address = function.operand(inst, 0);
    }
    let ValueKind::Param(param) = address.kind() else { return None };
    let attributes = cx.function_attributes(function.global()).param(param.index());
    cx.has_attribute(attributes, Attr::ByVal).then_some(param)
}

/// The local memory of one kernel, which its pointers' types no longer show.
pub(in crate::convert) struct LocalMemory<'a> {
    variables: &'a EntitySet<Global>,
    parameters: &'a [usize],
    /// The slots of collectives, which have barriers of their own.
    exchange: Global,
}

impl<'a> LocalMemory<'a> {
    pub fn new(
        variables: &'a EntitySet<Global>,
        parameters: &'a [usize],
        exchange: Global,
    ) -> Self {
        Self { variables, parameters, exchange }
    }

    /// The indices of the parameters of `kernel` that point to local memory.
    pub fn parameters(cx: &Context, kernel: Global) -> Vec<usize> {
        let types = cx.signature(kernel).params();
        (0..types.len()).filter(|&index| cx.address_space(types[index]) == Some(LOCAL)).collect()
    }

    /// Whether `function` has any.
    pub(super) fn exists(&self, function: &Function, cx: &Context) -> bool {
        let variables = globals_in(cx, constants(function));
        !self.parameters.is_empty()
            || variables.into_iter().any(|variable| self.may_hold(Origin::Variable(variable)))
    }

    /// Whether `inst` may read or write it.
    pub(super) fn may_be_touched_by(&self, function: &Function, cx: &Context, inst: Inst) -> bool {
        touched(function, cx, inst).into_iter().any(|origin| self.may_hold(origin))
    }

    /// Whether `inst` may read or write global memory, which is neither this nor private.
    pub fn may_touch_global(&self, function: &Function, cx: &Context, inst: Inst) -> bool {
        touched(function, cx, inst).into_iter().any(|origin| match origin {
            Origin::Slot(_) => false,
            Origin::Variable(global) => !self.variables.contains(global),
            Origin::Argument(param) => !self.parameters.contains(&param.index()),
            Origin::Unknown => true,
        })
    }

    /// The memory that the access `inst` touches.
    pub fn object(&self, function: &Function, cx: &Context, inst: Inst) -> Object {
        let is_defined =
            |global| cx.global(global).as_variable().is_some_and(|it| it.initializer.is_some());
        let objects = of_access(function, cx, inst).into_iter().map(|origin| match origin {
            Origin::Slot(_) => Object::Own(origin),
            Origin::Variable(it)
                if self.variables.contains(it) && (is_defined(it) || it == self.exchange) =>
            {
                Object::Own(origin)
            }
            Origin::Variable(_) | Origin::Argument(_) => Object::Given,
            Origin::Unknown => Object::Unknown,
        });
        objects.reduce(|a, b| if a == b { a } else { Object::Unknown }).unwrap_or_default()
    }

    fn may_hold(&self, origin: Origin) -> bool {
        match origin {
            Origin::Slot(_) => false,
            Origin::Variable(global) => self.variables.contains(global) && global != self.exchange,
            Origin::Argument(param) => self.parameters.contains(&param.index()),
            Origin::Unknown => true,
        }
    }
}
