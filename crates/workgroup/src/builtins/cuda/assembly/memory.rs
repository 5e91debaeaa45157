//! The instructions of inline PTX that access or order memory.

use passwright_core::AddressSpace;
use passwright_ir::Ordering;

use super::Reading;
use super::registers::{Fit, Registers, word};
use super::syntax::{Instruction, elements};
use crate::builtins::cuda::arithmetic::{Format, Modifiers};
use crate::builtins::emit::{BOOL, Ty, Val};
use crate::builtins::opencl::atomic;

const GLOBAL: AddressSpace = AddressSpace(1);

/// The widest scope serves for all.
const SCOPES: &str = "cta cluster gpu sys";
/// Hints for a GPU's caches, in groups.
const CACHE_HINTS: [&str; 3] = [
    "ca cg cs lu cv wb wt",
    "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate",
    "L2::64B L2::128B L2::256B",
];

/// Takes out a modifier among `allowed` that names an ordering, and the scope.
fn take_ordering(inst: &mut Instruction<'_>, allowed: &str) -> Option<Ordering> {
    let ordering = match inst.take(allowed)? {
        "relaxed" => Ordering::Monotonic,
        "acquire" => Ordering::Acquire,
        "release" => Ordering::Release,
        "acq_rel" => Ordering::AcqRel,
        _ => Ordering::SeqCst,
    };
    inst.take(SCOPES);
    Some(ordering)
}

/// The address of an access to global memory, or a generic one.
fn address<'a>(
    registers: &Registers<'a, '_>,
    inst: &mut Instruction<'_>,
    operand: &str,
) -> Reading<Val<'a>> {
    let is_global = inst.take("global").is_some();
    let pointer = registers.address(operand)?;
    Ok(if is_global { pointer.in_space(GLOBAL) } else { pointer })
}

/// `ld` and `st`. A compiler must keep each access of `asm volatile`, since code waits on them.
pub(super) fn transfer(
    registers: &mut Registers<'_, '_>,
    inst: &mut Instruction<'_>,
    is_asm_volatile: bool,
) -> Reading {
    let (is_load, &[format]) = (inst.opcode == "ld", &inst.types[..]) else {
        return inst.unsupported();
    };
    let (place, data) = match inst.operands[..] {
        [data, place] if is_load => (place, data),
        [place, data] => (place, data),
        _ => return inst.unsupported(),
    };
    let names = match (inst.take("v2 v4"), elements(data)) {
        (None, None) => vec![data],
        (None, Some(names)) if names.len() == 1 => names,
        (Some("v2"), Some(names)) if names.len() == 2 => names,
        (Some("v4"), Some(names)) if names.len() == 4 => names,
        _ => return inst.unsupported(),
    };
    if format.ty == BOOL {
        return inst.unsupported();
    }
    let ordering = take_ordering(inst, if is_load { "relaxed acquire" } else { "relaxed release" });
    let is_constant = is_load && inst.take("nc").is_some();
    let is_volatile = inst.take("volatile weak") == Some("volatile")
        || (is_asm_volatile && !is_constant && ordering.is_none());
    for group in CACHE_HINTS {
        inst.take(group);
    }
    let (first, ty) = (address(registers, inst, place)?, scalar(format));
    // PTX makes a vector access as one access for each element.
    for (index, name) in (0..).zip(names) {
        let at = if index == 0 {
            first
        } else {
            first.offset(first.code.int(word(ty), index), ty.bytes())
        };
        let access = at.access(ty, ordering).with_volatile(is_volatile);
        if is_load {
            registers.write(name, at.load_with(access, ty), Fit::OrWider)?;
        } else {
            at.store_with(access, registers.read(name, ty, Fit::OrWider)?);
        }
    }
    Ok(())
}

/// The type in which memory holds a `format`.
fn scalar(format: Format) -> Ty {
    if format.ty.lanes == 1 { format.ty } else { word(format.ty) }
}

/// `atom`, and `red`, which has no result.
pub(super) fn update(registers: &mut Registers<'_, '_>, inst: &mut Instruction<'_>) -> Reading {
    let operands = inst.operands.clone();
    let (target, place, sources) = match (inst.opcode, &operands[..]) {
        ("atom", [target, place, sources @ ..]) => (*target, *place, sources),
        ("red", [place, sources @ ..]) => ("_", *place, sources),
        _ => return inst.unsupported(),
    };
    let (&[format], Some(name)) =
        (&inst.types.clone()[..], inst.take("add min max and or xor exch cas"))
    else {
        return inst.unsupported();
    };
    let ordering = take_ordering(inst, "relaxed acquire release acq_rel").unwrap_or_else(|| {
        inst.take(SCOPES);
        Ordering::Monotonic
    });
    let at = address(registers, inst, place)?;
    let values = sources.iter().map(|source| registers.read(source, format.ty, Fit::Exact));
    let is_integer = !format.is_float() && format.ty.bits >= 16;
    let old = match (name, &values.collect::<Reading<Vec<_>>>()?[..]) {
        ("add", &[value])
            if format.is_float() && format.ty.bits == 16 && inst.take("noftz").is_some() =>
        {
            add_halves(at, value, format, ordering)
        }
        ("cas", &[expected, new]) if is_integer => at.exchange_if(expected, new, ordering).0,
        (_, &[value]) if is_integer && let Some(op) = atomic::operation(name, format.ty) => {
            at.update(op, value, ordering)
        }
        _ => return inst.unsupported(),
    };
    registers.write(target, old, Fit::Exact)
}

/// Adds one or two 16-bit floats to memory, and gives what was there.
fn add_halves<'a>(at: Val<'a>, value: Val<'a>, format: Format, ordering: Ordering) -> Val<'a> {
    let code = at.code;
    let first = [at.load_ordered(word(format.ty), Some(Ordering::Monotonic)), code.int(BOOL, 0)];
    let attempt = |[old, _]: [Val<'a>; 2]| {
        let sum = Modifiers::default().compute("add", format, &[old.view(format.ty), value]);
        at.exchange_if(old, sum.expect("halves can be added").view(old.ty), ordering).into()
    };
    code.repeat(first, |[_, done]| !done, attempt)[0]
}

/// `fence` and `membar`.
pub(super) fn fence(registers: &Registers<'_, '_>, inst: &mut Instruction<'_>) -> Reading {
    let ordering = match inst.opcode {
        "membar" => inst.take("cta gl sys").map(|_| Ordering::SeqCst),
        _ => take_ordering(inst, "sc acq_rel")
            .or_else(|| inst.take(SCOPES).map(|_| Ordering::AcqRel)),
    };
    match ordering.filter(|_| inst.operands.is_empty() && inst.types.is_empty()) {
        Some(ordering) => _ = registers.code.fence(ordering),
        None => return inst.unsupported(),
    }
    Ok(())
}
