//! When a call can be inlined.

use passwright_ir::{Attr, Context, Function, Global, Inst, Intrinsic, Op, TailCall, Type};

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the callee was not asked for")]
    NotPicked,
    #[error("the call is marked `noinline`")]
    NoInline,
    #[error("the caller is marked `optnone`")]
    OptNone,
    #[error("the linker may replace the callee")]
    Interposable,
    #[error("the call is recursive")]
    Recursive,
    #[error("the caller would grow past {0} instructions")]
    TooLarge(usize),
    #[error("the module would grow past the limit of {0} new instructions")]
    Growth(usize),
    #[error("the call is an `invoke`, a `callbr` or a `musttail` call, or has operand bundles")]
    SpecialCall,
    #[error("the caller and the callee differ in `{0}`")]
    Mismatch(&'static str),
    #[error("the callee needs a frame of its own, as it {0}")]
    OwnFrame(&'static str),
}

/// What decides about all calls of one function.
#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub size: usize,
    pub obstacle: Option<Refusal>,
}

impl Callee {
    pub fn of(body: &Function, cx: &Context) -> Self {
        let obstacle = frame_use(body, cx).map(Refusal::OwnFrame);
        Self { size: body.all_insts().count(), obstacle }
    }
}

fn frame_use(body: &Function, cx: &Context) -> Option<&'static str> {
    let header = cx.global(body.global()).as_function()?;
    let has = |kind| cx.function_has(body.global(), kind);
    let in_frame = [Attr::InAlloca, Attr::Preallocated, Attr::SwiftError];
    let is_in_frame =
        |index| in_frame.iter().any(|&kind| cx.has_attribute(header.attributes.param(index), kind));
    let whole = [
        (cx.signature(body.global()).is_variadic(), "is variadic"),
        (header.personality.is_some(), "handles exceptions"),
        (header.collector.is_some(), "has a garbage collector"),
        (header.prologue.is_some() || has(Attr::Naked), "has its own prologue"),
        (has(Attr::PresplitCoroutine), "is a coroutine"),
        (has(Attr::ReturnsTwice), "returns twice"),
        ((0..body.params().len()).any(is_in_frame), "has an argument that lives in the frame"),
        (body.blocks().any(|block| body.is_address_taken(block)), "takes the address of a block"),
    ];
    let found = whole.iter().find(|(holds, _)| *holds).map(|&(_, why)| why);
    found.or_else(|| body.all_insts().find_map(|inst| frame_use_at(body, cx, inst)))
}

fn frame_use_at(body: &Function, cx: &Context, inst: Inst) -> Option<&'static str> {
    if let Op::Alloca(slot) = body.op(inst) {
        // Such a slot can have no lifetime marker.
        if slot.swift_error {
            return Some("has a `swifterror` slot");
        }
        let is_fixed = body.operands(inst).iter().all(|&count| cx.as_int(count).is_some());
        let is_static = is_fixed && body.block_of(inst) == body.entry();
        return (!is_static).then_some("allocates stack space as it runs");
    }
    let call = body.call(cx, inst)?;
    let name = call.direct_callee().map_or(&[][..], |callee| cx.global_name(callee));
    let frame_intrinsics =
        ["returnaddress", "addressofreturnaddress", "frameaddress", "localescape", "sponentry"];
    let names_frame = name.strip_prefix(b"llvm.").is_some_and(|name| {
        frame_intrinsics.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
    });
    if names_frame || matches!(call.intrinsic(), Some(Intrinsic::StackSave | Intrinsic::VaStart)) {
        Some("looks at its frame")
    } else if call.has(Attr::ReturnsTwice) {
        Some("calls a function that returns twice")
    } else if call.info().tail == Some(TailCall::Must) {
        Some("makes a `musttail` call")
    } else if call.has(Attr::NoDuplicate) || body.inst(inst).ty == Type::TOKEN {
        Some("makes a call that can't be copied")
    } else {
        None
    }
}

/// Whether the program's own attributes let `call` be inlined.
pub(super) fn is_allowed(
    caller: &Function,
    cx: &Context,
    call: Inst,
    ignores_optnone: bool,
) -> Result<(), Refusal> {
    let Some((call, callee)) = caller.call(cx, call).and_then(|it| Some((it, it.direct_callee()?)))
    else {
        return Err(Refusal::NotPicked);
    };
    let is_optnone = |function| cx.function_has(function, Attr::OptNone);
    if is_optnone(caller.global()) && !ignores_optnone {
        return Err(Refusal::OptNone);
    }
    if call.has(Attr::NoInline) && !(ignores_optnone && is_optnone(callee)) {
        return Err(Refusal::NoInline);
    }
    if cx.global(callee).linkage.is_interposable() {
        return Err(Refusal::Interposable);
    }
    // The code generator reads these for a whole function.
    let [here, there] = [caller.global(), callee].map(|it| cx.function_attributes(it).function);
    let keys = ["target-cpu", "target-features", "denormal-fp-math", "denormal-fp-math-f32"];
    let differs = |key: &&str| cx.string_attribute(here, key) != cx.string_attribute(there, key);
    keys.into_iter().find(differs).map_or(Ok(()), |key| Err(Refusal::Mismatch(key)))
}

/// Whether the body of `callee` means the same in the place of `call`.
pub(super) fn fits(
    caller: &Function,
    cx: &Context,
    call: Inst,
    callee: Global,
) -> Result<(), Refusal> {
    let Op::Call(site) = caller.op(call) else { return Err(Refusal::SpecialCall) };
    let info = cx.call_info(site);
    if info.tail == Some(TailCall::Must) || !info.bundles.is_empty() {
        return Err(Refusal::SpecialCall);
    }
    let modes = [Attr::StrictFp, Attr::NullPointerIsValid];
    let differs =
        |&kind: &Attr| cx.function_has(caller.global(), kind) != cx.function_has(callee, kind);
    modes.into_iter().find(differs).map_or(Ok(()), |kind| Err(Refusal::Mismatch(kind.keyword())))
}
