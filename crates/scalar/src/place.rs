//! Addresses as a base and a constant offset, which settles most questions about memory without an
//! alias analysis.

use passwright_core::Flags;
use passwright_ir::{
    Align, Attr, Attribute, Builder, Call, ConstantKind, Context, Function, GepStep, Inst,
    Intrinsic, Linkage, Op, Type, Value,
};

use crate::facts::attribute;
use crate::fold::Address;

/// Longer chains of `getelementptr` are not followed.
const MOST_STEPS: usize = 8;

/// An address. The offset is small enough that no access from it wraps around to another place
/// with the same base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub base: Value,
    pub offset: i64,
}

impl Place {
    pub fn of(function: &Function, cx: &Context, pointer: Value) -> Self {
        Self::through(function, cx, pointer, |value| value)
    }

    /// The same, where each value on the way is replaced by the one that `equal` gives.
    pub fn through(
        function: &Function,
        cx: &Context,
        pointer: Value,
        equal: impl Fn(Value) -> Value,
    ) -> Self {
        let mut place = Self { base: equal(pointer), offset: 0 };
        for _ in 0..MOST_STEPS {
            let step = match (place.base.as_inst(), place.base.as_constant()) {
                (Some(inst), _) => constant_offset(function, cx, inst)
                    .map(|offset| (equal(function.operand(inst, 0)), offset)),
                (_, Some(constant)) if cx.as_global(constant).is_none() => {
                    Address::of(cx, constant)
                        .map(|address| (cx.global_address(address.global).into(), address.offset))
                }
                _ => None,
            };
            let Some((base, step)) = step else { break };
            let offset = place.offset.saturating_add(step);
            if !is_small_offset(function, cx, base, offset) {
                break;
            }
            place = Self { base, offset };
        }
        place
    }

    /// How far into `size` bytes here the `inner_size` bytes at `inner` are, if they are among them.
    pub fn holds(self, size: u64, inner: Self, inner_size: u64) -> Option<u64> {
        let start = u64::try_from(inner.offset - self.offset).ok()?;
        (self.base == inner.base && start.checked_add(inner_size)? <= size).then_some(start)
    }

    /// Whether `size` bytes here meet `other_size` bytes at `other`, which has the same base.
    pub fn meets(self, size: u64, other: Self, other_size: u64) -> bool {
        let gap = self.offset.abs_diff(other.offset);
        gap < if self.offset <= other.offset { size } else { other_size }
    }
}

fn is_small_offset(function: &Function, cx: &Context, pointer: Value, offset: i64) -> bool {
    let space = cx.address_space(function.value_type(cx, pointer)).unwrap_or_default();
    offset.unsigned_abs() < 1 << cx.data_layout().index_bits(space).clamp(2, 48) >> 2
}

/// The bytes that `inst` adds to one pointer, if it is a `getelementptr` with constant indices.
pub(crate) fn constant_offset(function: &Function, cx: &Context, inst: Inst) -> Option<i64> {
    let Op::GetElementPtr(source) = function.op(inst) else { return None };
    let [base, indices @ ..] = function.operands(inst) else { return None };
    let offset = match indices {
        _ if indices.iter().any(|index| index.as_constant().is_none()) => return None,
        &[bytes] if source == Type::I8 => cx.as_int(bytes)?.to_i64()?,
        _ => cx.gep_steps(source, indices.iter().copied()).try_fold(0i64, |sum, step| {
            sum.checked_add(match step? {
                GepStep::Field(bytes) => bytes,
                GepStep::Elements { index, size } => {
                    cx.as_int(index)?.to_i64()?.checked_mul(size)?
                }
            })
        })?,
    };
    cx.address_space(function.inst(inst).ty)?;
    is_small_offset(function, cx, *base, offset).then_some(offset)
}

/// The pointer that `pointer` is computed from by `getelementptr`.
pub(crate) fn object_of(function: &Function, mut pointer: Value) -> Value {
    for _ in 0..MOST_STEPS {
        match pointer.as_inst() {
            Some(inst) if matches!(function.op(inst), Op::GetElementPtr(_)) => {
                pointer = function.operand(inst, 0)
            }
            _ => break,
        }
    }
    pointer
}

pub(crate) fn is_alloca(function: &Function, value: Value) -> bool {
    value.as_inst().is_some_and(|inst| matches!(function.op(inst), Op::Alloca(_)))
}

/// The size and the alignment of the slot that `inst` makes, if it is an `alloca` of a fixed size.
pub(crate) fn slot_extent(function: &Function, cx: &Context, inst: Inst) -> Option<(u64, Align)> {
    let Op::Alloca(slot) = function.op(inst) else { return None };
    let count = function.operands(inst).first().map_or(Some(1), |&it| cx.as_int(it)?.to_u64())?;
    let align = slot.align.or(cx.type_layout(slot.ty).map(|layout| layout.align))?;
    Some((cx.alloc_size(slot.ty)?.checked_mul(count)?, align))
}

/// For how long some bytes can be read without undefined behaviour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Readable {
    Always,
    /// Until something frees them, which counts as a write.
    OnEntry,
}

/// Whether a load of `size` bytes from `pointer` that states `align` may run where it didn't.
pub(crate) fn readable(
    function: &Function,
    cx: &Context,
    pointer: Value,
    size: u64,
    align: Align,
) -> Option<Readable> {
    use passwright_ir::MemoryKind::{Argument, Other};
    let own = function.global();
    let sanitizers = [
        Attr::SanitizeAddress,
        Attr::SanitizeHwAddress,
        Attr::SanitizeMemTag,
        Attr::SanitizeThread,
    ];
    if sanitizers.into_iter().any(|kind| cx.function_has(own, kind)) {
        return None;
    }
    let may_read = |kind| match cx.attribute(cx.function_attributes(own).function, Attr::Memory) {
        Some(Attribute::Memory(effects)) => effects.on(kind).reads(),
        _ => true,
    };
    let Place { base, offset } = Place::of(function, cx, pointer);
    only_steps_forward(function, cx, pointer, base).then_some(())?;
    let stated = |kind| match attribute(function, cx, base, kind)? {
        Attribute::Number(_, bytes) => Some(bytes),
        _ => None,
    };
    let ((room, base_align), readable) = if let Some(inst) = base.as_inst() {
        (
            slot_extent(function, cx, inst)
                .filter(|_| function.block_of(inst) == function.entry())?,
            Readable::Always,
        )
    } else if let Some(global) = cx.as_global(base) {
        let data = cx.global(global);
        let variable = data.as_variable().filter(|_| data.linkage != Linkage::ExternWeak)?;
        (data.thread_local.is_none() && (variable.is_constant || may_read(Other))).then_some(())?;
        let natural = cx.type_layout(data.value_type)?.align;
        ((cx.alloc_size(data.value_type)?, data.align.unwrap_or(natural)), Readable::Always)
    } else {
        let forbids = |kind| attribute(function, cx, base, kind).is_some();
        (may_read(Argument) && !forbids(Attr::WriteOnly) && !forbids(Attr::ReadNone))
            .then_some(())?;
        let align = stated(Attr::Align).and_then(Align::new).unwrap_or(Align::ONE);
        ((stated(Attr::Dereferenceable)?, align), Readable::OnEntry)
    };
    let offset = u64::try_from(offset).ok()?;
    (offset.checked_add(size)? <= room && base_align.at_offset(offset) >= align).then_some(readable)
}

/// Whether no index on the way from `base` to `pointer` is negative. If the end is inside the object,
/// no step then leaves it, and no flag makes poison.
fn only_steps_forward(function: &Function, cx: &Context, mut pointer: Value, base: Value) -> bool {
    let is_forward = |index: Value| cx.as_int(index).is_some_and(|it| !it.is_negative());
    while pointer != base {
        pointer = match (
            pointer.as_inst().map(|inst| function.operands(inst)),
            cx.constant_kind(pointer),
        ) {
            (Some([inner, indices @ ..]), _) if indices.iter().all(|&it| is_forward(it)) => *inner,
            (_, Some(ConstantKind::Expr(step)))
                if step.in_range.is_none()
                    && step.operands[1..].iter().all(|&it| is_forward(it.into())) =>
            {
                step.operands[0].into()
            }
            _ => return false,
        };
    }
    true
}

/// `pointer` moved by `offset` bytes, where something is accessed.
pub(crate) fn offset_pointer(build: &mut Builder<'_>, pointer: Value, offset: u64) -> Value {
    if offset == 0 {
        return pointer;
    }
    let cx = build.cx;
    let bytes = cx.int(index_type(cx, build.function.value_type(cx, pointer)), offset as i64);
    build.with(Flags::INBOUNDS).gep(Type::I8, pointer, &[bytes.into()]).into()
}

/// The type of the offsets from a pointer of the type `pointer`.
pub(crate) fn index_type(cx: &Context, pointer: Type) -> Type {
    cx.int_type(cx.data_layout().index_bits(cx.address_space(pointer).unwrap_or_default()))
}

/// A `memcpy`, `memmove` or `memset` that is not volatile.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub to: Value,
    pub source: Source,
    /// The number of bytes, if it is a constant.
    pub size: Option<u64>,
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// The bytes at this pointer.
    Memory(Value),
    /// This byte, again and again.
    Byte(Value),
}

impl Transfer {
    pub fn of(function: &Function, cx: &Context, inst: Inst) -> Option<Self> {
        use Intrinsic::*;
        let Op::Call(_) = function.op(inst) else { return None };
        let call = function.call(cx, inst)?;
        let source = match call.intrinsic()? {
            Memcpy | MemcpyInline | Memmove => Source::Memory(call.args()[1]),
            Memset | MemsetInline => Source::Byte(call.args()[1]),
            _ => return None,
        };
        let size = cx.as_int(call.args()[2]).and_then(|size| size.to_u64());
        let is_plain = !call.is_volatile() && call.info().bundles.is_empty();
        is_plain.then_some(Self { to: call.args()[0], source, size })
    }
}

/// The alignment that `call` states for its argument `index`.
pub(crate) fn argument_align(call: Call<'_>, index: usize) -> Align {
    match call.param_attribute(index, Attr::Align) {
        Some(Attribute::Number(_, bytes)) => Align::new(bytes).unwrap_or(Align::ONE),
        _ => Align::ONE,
    }
}

/// Makes `align` all that the call `inst` says of its argument `index`.
pub(crate) fn set_argument_align(
    function: &mut Function,
    cx: &Context,
    inst: Inst,
    index: usize,
    align: Align,
) {
    let Op::Call(site) = function.op(inst) else { unreachable!("a transfer is a call") };
    let mut info = cx.call_info(site).clone();
    info.attributes
        .set_param(index, cx.attribute_set(&[Attribute::Number(Attr::Align, align.bytes())]));
    // The argument may now be a slot of this frame.
    info.tail = None;
    function.edit_inst(inst, |data| data.op = Op::Call(cx.call_site(info)));
}
