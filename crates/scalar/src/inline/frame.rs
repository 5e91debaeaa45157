//! Whether a body means the same without a frame of its own.

use passwright_ir::{Attr, Call, Context, Function, Inst, Intrinsic, Op, TailCall, Type};

use super::attributes;
use super::plan::Exceptions;

/// Whether the intrinsics that start with each name, after `llvm.`, mean the same in any frame. The
/// first row that fits counts. One that neither this table nor [`Intrinsic`] knows keeps its frame.
#[rustfmt::skip]
const INTRINSICS: &[(bool, &[&str])] = &[
    (false, &[
        "x86.seh.", "aarch64.irg.sp", "aarch64.tagp", "amdgcn.init.", "amdgcn.cs.chain", "amdgcn.call.",
        "amdgcn.kernarg.", "wasm.landingpad.", "wasm.lsda",
    ]),
    (true, &[
        // Instructions of targets.
        "aarch64.", "amdgcn.", "arm.", "bpf.", "hexagon.", "loongarch.", "mips.", "nvvm.", "ppc.",
        "riscv.", "s390.", "spv.", "wasm.", "x86.",
        // Arithmetic.
        "arithmetic.fence", "clmul", "convert.", "experimental.constrained.", "experimental.cttz.elts",
        "experimental.get.vector.length", "experimental.vector.", "experimental.vp.", "fptrunc.round",
        "matrix.", "sdiv.fix", "sincos", "smul.fix", "udiv.fix", "umul.fix", "vector.", "vp.",
        // Memory.
        "clear_cache", "experimental.memset.pattern", "loop.dependence.", "masked.", "memcpy.",
        "memmove.", "memset.", "ptrauth.", "strip.invariant.group",
        // The state of the processor.
        "get.fpenv", "get.fpmode", "get.rounding", "readcyclecounter", "readsteadycounter",
        "reset.fpenv", "reset.fpmode", "set.fpenv", "set.fpmode", "set.rounding", "thread.pointer",
        // Notes for other passes.
        "allow.", "annotation", "fake.use", "instrprof.", "ptr.annotation", "public.type.test",
        "type.checked.load", "type.test", "var.annotation",
        // The number of a type in the exception tables of whichever function holds the call.
        "eh.typeid.for",
        // These act on another function's coroutine.
        "coro.destroy", "coro.done", "coro.noop", "coro.promise", "coro.resume",
    ]),
];

/// Why `body` needs its own frame, as words that follow "it".
pub(super) fn needed(
    body: &Function,
    cx: &Context,
    exceptions: Exceptions,
) -> Option<&'static str> {
    let header = cx.global(body.global()).as_function()?;
    let has = |kind| cx.function_has(body.global(), kind);
    let in_frame = [Attr::InAlloca, Attr::Preallocated, Attr::SwiftAsync, Attr::SwiftError];
    let is_in_frame =
        |index| in_frame.iter().any(|&kind| cx.has_attribute(header.attributes.param(index), kind));
    let has_prologue = attributes::has_own_prologue(cx, header.attributes.function);
    let whole = [
        (cx.signature(body.global()).is_variadic(), "is variadic"),
        (header.personality.is_some() && exceptions == Exceptions::Refused, "handles exceptions"),
        (header.collector.is_some(), "has a garbage collector"),
        (header.prologue.is_some() || has_prologue, "has its own prologue"),
        (body.is_unsplit_coroutine(cx), "is a coroutine"),
        (has(Attr::ReturnsTwice), "returns twice"),
        (has(Attr::NoDuplicate), "can't be copied"),
        ((0..body.params().len()).any(is_in_frame), "has an argument that lives in the frame"),
        (body.blocks().any(|block| body.is_address_taken(block)), "takes the address of a block"),
    ];
    let found = whole.iter().find(|(holds, _)| *holds).map(|&(_, why)| why);
    found.or_else(|| body.all_insts().find_map(|inst| needed_at(body, cx, inst)))
}

fn needed_at(body: &Function, cx: &Context, inst: Inst) -> Option<&'static str> {
    if let Op::Alloca(slot) = body.op(inst) {
        // Such a slot can have no lifetime marker.
        if slot.swift_error {
            return Some("has a `swifterror` slot");
        }
        let is_fixed = body.operands(inst).iter().all(|&count| cx.as_int(count).is_some());
        let is_static = is_fixed && body.block_of(inst) == body.entry() && !slot.in_alloca;
        return (!is_static).then_some("allocates stack space as it runs");
    }
    if matches!(body.op(inst), Op::CatchSwitch { .. } | Op::CleanupPad) {
        return Some("handles exceptions in funclets");
    }
    let call = body.call(cx, inst)?;
    // A `deopt` bundle, for one, describes the frame that makes the call.
    let is_plain = |(tag, _): (&[u8], _)| matches!(tag, b"kcfi" | b"ptrauth");
    if call.has(Attr::ReturnsTwice) {
        Some("calls a function that returns twice")
    } else if call.info().tail == Some(TailCall::Must) {
        Some("makes a `musttail` call")
    } else if call.has(Attr::NoDuplicate) || body.inst(inst).ty == Type::TOKEN {
        Some("makes a call that can't be copied")
    } else if may_see_frame(cx, call) {
        Some("calls an intrinsic that may look at its frame")
    } else if call.intrinsic() != Some(Intrinsic::Assume) && !call.bundles().all(is_plain) {
        Some("makes a call with an operand bundle")
    } else {
        None
    }
}

fn may_see_frame(cx: &Context, call: Call<'_>) -> bool {
    if let Some(known) = call.intrinsic() {
        return matches!(
            known,
            Intrinsic::StackSave | Intrinsic::StackRestore | Intrinsic::VaStart
        );
    }
    let name = cx.as_global(call.callee()).map_or(&[][..], |callee| cx.global_name(callee));
    name.strip_prefix(b"llvm.").is_some_and(|name| {
        let fits = |start: &&str| name.starts_with(start.as_bytes());
        let row = INTRINSICS.iter().find(|(_, starts)| starts.iter().any(fits));
        !row.is_some_and(|&(is_portable, _)| is_portable)
    })
}
