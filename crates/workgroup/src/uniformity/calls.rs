//! What a call says about work-items, before and after its builtin is defined.

use passwright_ir::{Call, Context, Function, Inst, MemoryUse, Module};

use crate::kernel::Language;
use crate::primitive::Primitive;

/// What decides the result of a call.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// Its arguments and the launch.
    Arguments,
    /// It is the id in this dimension, plus something uniform.
    Id(usize),
    Unknown,
}

/// The name of a builtin of OpenCL C without its types, or of another function.
fn plain_name<'a>(cx: &'a Context, call: Call<'_>) -> &'a str {
    let name = call.direct_callee().map_or(&[][..], |callee| cx.global_name(callee));
    let name = std::str::from_utf8(name).unwrap_or_default();
    let unmangled = || {
        let rest = name.strip_prefix("_Z")?;
        let (length, rest) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    };
    unmangled().unwrap_or(name)
}

/// Whether work-items wait for each other at `inst`.
pub(crate) fn is_barrier(function: &Function, cx: &Context, inst: Inst) -> bool {
    let Some(call) = function.call(cx, inst) else { return false };
    let name = plain_name(cx, call);
    ["barrier", "work_group_barrier", "sub_group_barrier"].contains(&name)
        || ["llvm.nvvm.barrier", "llvm.nvvm.bar."].iter().any(|prefix| name.starts_with(prefix))
        || Primitive::called_by(function, cx, inst).is_some_and(Primitive::is_barrier)
}

pub(super) fn source(module: &Module, call: Call<'_>) -> Source {
    let cx = module.context();
    let Some(callee) = call.direct_callee().filter(|&it| module.function(it).is_none()) else {
        return Source::Unknown;
    };
    let id = || match call.args().first().and_then(|&argument| cx.as_int(argument)?.to_u64()) {
        Some(dimension @ 0..3) => Source::Id(dimension as usize),
        _ => Source::Unknown,
    };
    match Primitive::of(cx, callee) {
        Some(Primitive::LocalId) => return id(),
        Some(Primitive::WarpBarrier) => return Source::Unknown,
        Some(_) => return Source::Arguments,
        None => {}
    }
    let name = plain_name(cx, call);
    if let Some(register) = name.strip_prefix("llvm.nvvm.read.ptx.sreg.") {
        return match register.split_once('.').unwrap_or((register, "")) {
            ("tid", axis @ ("x" | "y" | "z")) => Source::Id((axis.as_bytes()[0] - b'x').into()),
            ("ntid" | "ctaid" | "nctaid" | "warpsize", _) => Source::Arguments,
            _ => Source::Unknown,
        };
    }
    let is_opencl =
        Language::of(cx) == Some(Language::OpenCl) && cx.global_name(callee).starts_with(b"_Z");
    let is_pure = call.memory_effects().overall() == MemoryUse::None;
    match name {
        _ if call.intrinsic().is_some() && is_pure => Source::Arguments,
        _ if !is_opencl => Source::Unknown,
        "get_local_id" | "get_global_id" => id(),
        "get_work_dim"
        | "get_global_size"
        | "get_global_offset"
        | "get_num_groups"
        | "get_group_id"
        | "get_local_size"
        | "get_enqueued_local_size" => Source::Arguments,
        _ if name.starts_with("get_") || name.contains("_group") || !is_pure => Source::Unknown,
        _ => Source::Arguments,
    }
}
