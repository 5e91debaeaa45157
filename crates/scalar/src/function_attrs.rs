//! `function-attrs`: states what a function's body shows about it, for the sake of its callers.
//!
//! ```text
//! define i32 @get(ptr %p) {          define i32 @get(ptr readonly captures(none) %p)
//!   %v = load i32, ptr %p      =>        nounwind nosync nofree willreturn memory(argmem: read)
//!   ret i32 %v
//! }
//! ```
//!
//! Legal when the body is the one that will run. The linker may pick another copy of a
//! `linkonce_odr` function, which may still do what this one was optimised not to.
//!
//! Callees go first. A function's calls of itself are assumed to keep the promise at hand. Functions
//! that call each other only get what holds whatever the others do.

use passwright_core::{Changed, Diagnostic, FunctionOutcome, PassSettings, Remarks};
use passwright_ir::{
    Attr, Attribute, AttributeList, Call, CallGraph, Captures, CastOp, Context, Function, Global,
    GlobalKind, Inst, Intrinsic, Linkage, MemoryEffects, MemoryKind, MemoryUse, Module, Op,
    Ordering, Value,
};
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::facts::attribute;
use crate::marks::Marks;
use crate::place::{is_alloca, object_of};
use crate::reach::Reach;
use crate::waves::Waves;

/// Adds `memory`, `nounwind`, `willreturn`, `nosync`, `nofree` and `noreturn` to functions, and
/// `captures(none)` and `readonly` to their parameters. This is a [`ModulePass`](passwright_core::ModulePass).
pub fn infer_attributes(
    module: &mut Module,
    settings: &PassSettings<'_>,
) -> Result<Vec<FunctionOutcome>, Diagnostic> {
    let mut outcomes = Vec::new();
    for wave in Waves::new(module, &CallGraph::new(module), |_| true).all {
        let look = |&global: &Global| {
            let (body, cx, mut remarks) =
                (module.function(global)?, module.context(), settings.remarks());
            let is_skipped = !settings.ignore_optnone && cx.function_has(global, Attr::OptNone);
            let old = cx.function_attributes(global);
            Some((
                global,
                (!is_skipped).then(|| infer(body, cx, old.clone(), &mut remarks)),
                remarks,
            ))
        };
        for (global, attributes, remarks) in wave.par_iter().filter_map(look).collect::<Vec<_>>() {
            let changed = attributes.map_or(Changed::No, |it| set_attributes(module, global, it));
            outcomes.push(FunctionOutcome { function: global.index(), changed, remarks });
        }
    }
    Ok(outcomes)
}

pub(crate) fn set_attributes(
    module: &mut Module,
    function: Global,
    attributes: AttributeList,
) -> Changed {
    if *module.context().function_attributes(function) == attributes {
        return Changed::No;
    }
    module.context_mut().edit_global(function, |data| {
        if let GlobalKind::Function(header) = &mut data.kind {
            header.attributes = attributes;
        }
    });
    Changed::Yes
}

/// `attributes`, which are those of `body`, with all that it shows.
pub(crate) fn infer(
    body: &Function,
    cx: &Context,
    mut attributes: AttributeList,
    remarks: &mut Remarks,
) -> AttributeList {
    let data = cx.global(body.global());
    let is_exact = matches!(data.linkage, Linkage::External | Linkage::Internal | Linkage::Private)
        && !data.is_interposable();
    let has_hidden_code = || {
        cx.function_has(body.global(), Attr::Naked)
            || data.as_function().is_some_and(|it| it.prologue.is_some() || it.collector.is_some())
            || body.is_unsplit_coroutine(cx)
    };
    if !is_exact || has_hidden_code() {
        remarks.missed(
            data.position,
            "no attributes are added: the code that runs may not be this body",
        );
        return attributes;
    }
    let summary = Summary::of(body, cx);
    let mut added = SmallVec::<[Attribute; 6]>::new();
    let stated = match cx.attribute(attributes.function, Attr::Memory) {
        Some(Attribute::Memory(effects)) => effects,
        _ => MemoryEffects::ANY,
    };
    // `writable` may only stand on a function that may write its arguments.
    let is_writable = attributes.params().iter().any(|&set| cx.has_attribute(set, Attr::Writable));
    let mut effects = summary.effects;
    if is_writable {
        effects = effects | only(MemoryKind::Argument, MemoryUse::Write);
    }
    if stated & effects != stated {
        added.push(Attribute::Memory(stated & effects));
    }
    let promises = [
        (Attr::NoUnwind, !summary.may_unwind),
        (Attr::NoSync, !summary.may_synchronise),
        (Attr::NoFree, !summary.may_free),
        (Attr::NoReturn, !summary.returns),
        (
            Attr::WillReturn,
            summary.returns && !summary.may_not_end && Reach::new(body).back_edges.is_empty(),
        ),
    ];
    let new = promises
        .into_iter()
        .filter(|&(kind, holds)| holds && !cx.has_attribute(attributes.function, kind));
    added.extend(new.map(|(kind, _)| Attribute::Keyword(kind)));
    if !added.is_empty() {
        remarks.applied(data.position, "added what the body shows to the function's attributes");
        attributes.function =
            cx.attribute_set(&[cx.attributes(attributes.function), &added].concat());
    }

    let mut seen = Marks::new(0);
    for param in body.params().filter(|&it| cx.address_space(body.value_type(cx, it)).is_some()) {
        let (mut set, index) = (attributes.param(param.index()), param.index());
        let has = |kind| cx.has_attribute(attributes.param(index), kind);
        let Some(usage) = use_without_capture(body, cx, param.into(), &mut seen) else { continue };
        if [Attr::InAlloca, Attr::Preallocated, Attr::SwiftError, Attr::Returned]
            .into_iter()
            .any(has)
        {
            continue;
        }
        set = cx.with_attribute(set, Attribute::Captures(Captures::NONE));
        let excluded =
            [Attr::ReadNone, Attr::WriteOnly, Attr::Writable, Attr::Initializes, Attr::ByVal];
        if !usage.writes() && !excluded.into_iter().any(has) {
            set = cx.with_attribute(set, Attribute::Keyword(Attr::ReadOnly));
        }
        attributes.set_param(index, set);
    }
    attributes
}

fn only(kind: MemoryKind, usage: MemoryUse) -> MemoryEffects {
    MemoryEffects::NONE.with(kind, usage)
}

struct Summary {
    effects: MemoryEffects,
    may_unwind: bool,
    may_synchronise: bool,
    may_free: bool,
    /// Whether it may stop or go on for ever, other than in a loop.
    may_not_end: bool,
    returns: bool,
}

impl Summary {
    fn of(body: &Function, cx: &Context) -> Self {
        let mut all = Self {
            effects: MemoryEffects::NONE,
            may_unwind: false,
            may_synchronise: false,
            may_free: false,
            may_not_end: false,
            returns: false,
        };
        for inst in body.all_insts() {
            if let Some(call) = body.call(cx, inst) {
                all.add_call(body, cx, inst, call);
            } else if let Some(access) = body.memory_access(cx, inst) {
                all.effects =
                    all.effects | through(body, cx, access.address, body.memory_use(cx, inst));
                // An acquire or a release makes other threads' accesses to anything take effect.
                if access.access.volatile || access.access.ordering > Some(Ordering::Unordered) {
                    (all.effects, all.may_synchronise) = (MemoryEffects::ANY, true);
                    all.may_free = true;
                    all.may_not_end |= access.access.volatile;
                }
            } else {
                match body.op(inst) {
                    Op::Ret => all.returns = true,
                    Op::Resume | Op::CleanupRet | Op::CatchSwitch { .. } => all.may_unwind = true,
                    // An exception that no clause matches goes past the pad.
                    Op::LandingPad { .. } => {
                        all.may_unwind |=
                            !body.operands(inst).iter().any(|&it| catches_all(body, cx, it))
                    }
                    _ => {}
                }
                if body.memory_use(cx, inst) != MemoryUse::None {
                    (all.effects, all.may_synchronise, all.may_free) =
                        (MemoryEffects::ANY, true, true);
                }
            }
        }
        all
    }

    fn add_call(&mut self, body: &Function, cx: &Context, inst: Inst, call: Call<'_>) {
        let is_own = call.direct_callee() == Some(body.global()) && call.info().bundles.is_empty();
        let effects = if is_own {
            only(MemoryKind::Argument, MemoryUse::ReadWrite)
        } else {
            call.memory_effects()
        };
        let has_effects = call.inline_asm().is_some_and(|asm| asm.side_effect)
            || call.is_volatile()
            || call.has(Attr::ReturnsTwice);
        if !is_own {
            self.may_unwind |=
                matches!(body.op(inst), Op::Call(_) | Op::CallBr(_)) && call.may_unwind();
            let is_quiet = call.intrinsic().is_some() && !has_effects;
            self.may_synchronise |= !is_quiet && !call.has(Attr::NoSync);
            self.may_free |= !is_quiet && !call.has(Attr::NoFree) && effects.overall().writes();
        }
        self.may_synchronise |= call.has(Attr::Convergent);
        self.may_not_end |= is_own || has_effects || !call.will_return();
        if has_effects || call.has(Attr::Convergent) && effects != MemoryEffects::NONE {
            self.effects = MemoryEffects::ANY;
        }
        // An argument of ours may have escaped to where the callee finds it.
        let elsewhere = effects.with(MemoryKind::Argument, effects.on(MemoryKind::Other));
        self.effects = self.effects | elsewhere;
        if self.effects == MemoryEffects::ANY {
            return;
        }
        for (index, &argument) in call.args().iter().enumerate() {
            let ty = body.value_type(cx, argument);
            if cx.is_aggregate(ty) || cx.address_space(cx.scalar_type(ty)).is_some() {
                self.effects =
                    self.effects | through(body, cx, argument, argument_use(call, index, effects));
            }
        }
    }
}

/// Whether the `clause` of a landing pad is `catch ptr null`, or a filter that lets nothing through.
fn catches_all(body: &Function, cx: &Context, clause: Value) -> bool {
    cx.is_zero(clause) && cx.member_count(body.value_type(cx, clause)).unwrap_or(0) == 0
}

/// What `call`, which has `effects`, may do through its argument `index` itself.
fn argument_use(call: Call<'_>, index: usize, effects: MemoryEffects) -> MemoryUse {
    use Intrinsic::{Memcpy, MemcpyInline, Memmove};
    let (usage, has) =
        (effects.on(MemoryKind::Argument), |kind| call.param_attribute(index, kind).is_some());
    let is_source = index == 1 && matches!(call.intrinsic(), Some(Memcpy | MemcpyInline | Memmove));
    if has(Attr::ByVal) || usage.reads() && (has(Attr::ReadOnly) || is_source) {
        MemoryUse::Read
    } else {
        usage
    }
}

/// The effects of `usage` of the memory at `pointer`, as a caller sees them.
fn through(body: &Function, cx: &Context, pointer: Value, usage: MemoryUse) -> MemoryEffects {
    let object = object_of(body, pointer);
    let address = object.as_constant().and_then(|it| crate::fold::Address::of(cx, it));
    let is_constant = address
        .is_some_and(|it| cx.global(it.global).as_variable().is_some_and(|it| it.is_constant));
    if is_alloca(body, object) || is_constant && !usage.writes() {
        MemoryEffects::NONE
    } else if object.as_param().is_some() && cx.address_space(body.value_type(cx, object)).is_some()
    {
        let is_copy = attribute(body, cx, object, Attr::ByVal).is_some();
        only(
            MemoryKind::Argument,
            if is_copy && usage != MemoryUse::None { MemoryUse::ReadWrite } else { usage },
        )
    } else {
        let outside = only(MemoryKind::Other, usage) | only(MemoryKind::Errno, usage);
        if address.is_some() { outside } else { outside | only(MemoryKind::Argument, usage) }
    }
}

/// What is done through `param`, unless something keeps or looks at its address.
fn use_without_capture(
    body: &Function,
    cx: &Context,
    param: Value,
    seen: &mut Marks<Inst>,
) -> Option<MemoryUse> {
    let (mut pointers, mut next, mut writes) =
        (SmallVec::<[Value; 8]>::from_elem(param, 1), 0, false);
    let mut follow = || {
        while let Some(&pointer) = pointers.get(next) {
            next += 1;
            for used in body.uses(pointer) {
                let user = used.user;
                match body.op(user) {
                    Op::GetElementPtr(_)
                    | Op::Phi
                    | Op::Select
                    | Op::Cast(CastOp::AddrSpaceCast) => {
                        cx.address_space(body.inst(user).ty)?;
                        pointers.extend(seen.insert(user).then_some(user.into()));
                    }
                    Op::Load(access) if !access.volatile => {}
                    Op::Store(access) if !access.volatile && used.index == 1 => writes = true,
                    _ => {
                        let (call, index) = (body.call(cx, user)?, used.index.checked_sub(1)?);
                        let is_transfer = crate::place::Transfer::of(body, cx, user).is_some();
                        let keeps_nothing = call.captures(index) == Captures::NONE
                            || call.param_attribute(index, Attr::ByVal).is_some();
                        (index < call.args().len()
                            && (is_transfer || keeps_nothing && !call.is_volatile()))
                        .then_some(())?;
                        writes |= argument_use(call, index, call.memory_effects()).writes();
                    }
                }
            }
        }
        Some(if writes { MemoryUse::ReadWrite } else { MemoryUse::Read })
    };
    let usage = follow();
    pointers.iter().filter_map(|it| it.as_inst()).for_each(|inst| _ = seen.remove(inst));
    usage
}
