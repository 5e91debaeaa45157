//! When a call can be inlined.

use passwright_ir::{
    Attr, Attribute, AttributeSet, Constant, Context, Function, Global, Inst, Op, TailCall, Type,
    TypeData,
};

use super::{attributes, frame};

#[derive(Clone, Debug, thiserror::Error)]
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
    #[error("the callee costs more than the {0} that this call may add")]
    Costly(usize),
    #[error("the caller is recursive, and the callee would add much to each of its frames")]
    RecursiveFrame,
    #[error("the caller would grow past {0} instructions")]
    TooLarge(usize),
    #[error("the module would grow past the limit of {0} new instructions")]
    Growth(usize),
    #[error("the call is an `invoke`, a `callbr` or a `musttail` call, or has operand bundles")]
    SpecialCall,
    #[error("the caller and the callee differ in `{0}`")]
    Mismatch(String),
    #[error("the attribute `{0}` of the call would be lost")]
    LostAttribute(String),
    #[error("another `min-legal-vector-width` would change how a vector is passed")]
    VectorPassing,
    #[error("the callee must stay in its own section")]
    Section,
    #[error("the caller is a coroutine, whose frame may be freed under the callee's slots")]
    IntoCoroutine,
    #[error("the callee needs a frame of its own, as it {0}")]
    OwnFrame(&'static str),
}

/// Whether an `invoke` can be inlined, and a callee that has landing pads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exceptions {
    Refused,
    Allowed,
}

/// What decides about all calls of one function, or in it.
#[derive(Clone)]
pub(super) struct Summary {
    pub size: usize,
    pub attributes: AttributeSet,
    /// The bits of the widest vector that a call in it passes or gets back.
    widest_passed: u64,
}

impl Summary {
    pub fn of(body: &Function, cx: &Context) -> Self {
        let is_intrinsic = |callee| cx.global_name(callee).starts_with(b"llvm.");
        let passed = |inst| {
            let call =
                body.call(cx, inst).filter(|it| !it.direct_callee().is_some_and(is_intrinsic))?;
            let values = call.args().iter().copied().chain([inst.into()]);
            Some(widest_vector(cx, values.map(|value| body.value_type(cx, value))))
        };
        Self {
            size: body.all_insts().count(),
            attributes: cx.function_attributes(body.global()).function,
            widest_passed: body.all_insts().filter_map(passed).max().unwrap_or(0),
        }
    }

    /// Accounts for the body of `callee` in this function.
    pub fn absorb(&mut self, cx: &Context, callee: &Self) {
        self.size += callee.size;
        self.attributes = attributes::merge(cx, self.attributes, callee.attributes);
        self.widest_passed = self.widest_passed.max(callee.widest_passed);
    }

    /// Whether `caller`, of which this is the summary, and `callee` pass their vectors as they did
    /// once they share the larger of their vector widths.
    pub fn keeps_vector_passing(
        &self,
        cx: &Context,
        caller: Global,
        callee: &Self,
    ) -> Result<(), Refusal> {
        let [here, there] =
            [self, callee].map(|it| attributes::agreed_vector_bits(cx, it.attributes));
        let signature = cx.signature(caller);
        let own =
            || widest_vector(cx, signature.params().iter().copied().chain([signature.result()]));
        let changes = here < there && self.widest_passed.max(own()) > here
            || there < here && callee.widest_passed > there;
        if changes { Err(Refusal::VectorPassing) } else { Ok(()) }
    }
}

/// The bits of the widest vector in `types` and in their members.
fn widest_vector(cx: &Context, types: impl Iterator<Item = Type>) -> u64 {
    let may_hold = |&ty: &Type| cx.is_aggregate(ty) || cx.as_vector(ty).is_some();
    let (mut pending, mut seen) =
        (Vec::from_iter(types.filter(may_hold)), hashbrown::HashSet::new());
    let mut widest = 0;
    while let Some(ty) = pending.pop() {
        match cx.type_data(ty) {
            TypeData::Vector(_) => widest = widest.max(cx.type_layout(ty).map_or(0, |it| it.bits)),
            &TypeData::Array(element, _) => pending.push(element),
            TypeData::Struct(data) if seen.insert(ty) => pending.extend(data.fields()),
            _ => {}
        }
    }
    widest
}

/// A function whose own calls are done.
#[derive(Clone)]
pub(super) struct Callee {
    pub summary: Summary,
    pub obstacle: Option<Refusal>,
    pub calls_itself: bool,
    /// The personality that a caller must have for its sake.
    pub personality: Option<Constant>,
}

impl Callee {
    pub fn of(body: &Function, cx: &Context, exceptions: Exceptions) -> Self {
        let obstacle = frame::needed(body, cx, exceptions).map(Refusal::OwnFrame);
        let own = Some(cx.global_address(body.global()).into());
        let calls_itself = body.all_insts().any(|it| {
            body.op(it).call_site().is_some() && body.operands(it).first().copied() == own
        });
        Self { summary: Summary::of(body, cx), obstacle, calls_itself, personality: None }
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
    let [here, there] = [caller.global(), callee].map(|it| cx.global(it));
    if there.is_interposable() {
        return Err(Refusal::Interposable);
    }
    if there.section.is_some() && there.section != here.section {
        return Err(Refusal::Section);
    }
    // The collector would stop at the callee's calls, and take its pointers for its own.
    let collector = |data: &passwright_ir::GlobalData| data.as_function()?.collector;
    if collector(here).is_some() && collector(there).is_none() {
        return Err(Refusal::Mismatch("gc".into()));
    }
    let lists = [caller.global(), callee].map(|it| cx.function_attributes(it));
    let sets = lists.map(|list| list.function);
    if let Some(attribute) = attributes::conflict(cx, sets[0], sets[1]) {
        return Err(Refusal::Mismatch(attributes::name(cx, attribute)));
    }
    // Each keyword on a value is a promise, is about how it is passed, or needs a frame.
    let own = &call.info().attributes;
    let on_values = [own, lists[1]].into_iter().flat_map(|list| {
        (0..call.args().len()).map(|index| list.param(index)).chain([list.result])
    });
    let is_unknown = |it: &Attribute| it.kind().is_none();
    let unknown = { on_values }.find_map(|set| cx.attributes(set).iter().copied().find(is_unknown));
    match attributes::lost_with_call(cx, own.function, sets).or(unknown) {
        Some(attribute) => Err(Refusal::LostAttribute(attributes::name(cx, attribute))),
        None => Ok(()),
    }
}

/// Whether the body of `callee` means the same in the place of `call`, on any target.
pub(super) fn fits(
    caller: &Function,
    cx: &Context,
    call: Inst,
    callee: Global,
    exceptions: Exceptions,
) -> Result<(), Refusal> {
    let unwinds_to_landing_pad = || {
        let pad = caller.operands(call).last().and_then(|it| caller.first_non_phi(it.as_block()?));
        pad.is_some_and(|pad| matches!(caller.op(pad), Op::LandingPad { .. }))
    };
    let site = match caller.op(call) {
        Op::Call(site) => site,
        Op::Invoke(site) if exceptions == Exceptions::Allowed && unwinds_to_landing_pad() => site,
        _ => return Err(Refusal::SpecialCall),
    };
    let info = cx.call_info(site);
    if info.tail == Some(TailCall::Must) || !info.bundles.is_empty() {
        return Err(Refusal::SpecialCall);
    }
    let modes = [Attr::StrictFp, Attr::NullPointerIsValid];
    let differs =
        |&kind: &Attr| cx.function_has(caller.global(), kind) != cx.function_has(callee, kind);
    let found = modes.into_iter().find(differs);
    found.map_or(Ok(()), |kind| Err(Refusal::Mismatch(kind.keyword().into())))
}
