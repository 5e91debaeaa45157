//! The marks on instructions and loops that give a transform more freedom, and that no run enforces.
//!
//! Instructions of two versions can't be paired, so the marks are counted. A mark is new if the
//! original has none like it, or if it has spread: more instructions of a kind have it, and fewer
//! lack it. Copying or deleting code changes only one of those counts.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use passwright_core::Flags;
use passwright_ir::{
    AttachmentKind, Attr, Call, Context, Function, Global, Inst, Intrinsic, MemoryEffects,
    Metadata, Op, Ordering,
};

use crate::check::ssa::Version;
use crate::check::ssa::contract::Contract;
use crate::check::ssa::fingerprint::Fingerprints;
use crate::check::ssa::survey::Survey;

/// The kinds of metadata on an instruction that have no meaning.
const HINTS: &str = "dbg prof DIAssignID annotation unpredictable nontemporal heapallocsite srcloc \
    irr_loop nosanitize memprof callsite";

/// The kinds that the runs enforce.
const ENFORCED: &str = "range nonnull noundef align dereferenceable dereferenceable_or_null \
    nofpclass tbaa alias.scope noalias invariant.load callees";

/// The starts of the properties of a loop that have no meaning, after `llvm.loop.`.
const LOOP_HINTS: &str = "unroll vectorize interleave isvectorized distribute licm unswitch peeled \
    pipeline estimated_trip_count disable_nonforced align";

const MUST_PROGRESS: &str = "llvm.loop.mustprogress";

fn is_listed(list: &str, name: &[u8]) -> bool {
    list.split(' ').any(|listed| listed.as_bytes() == name)
}

/// Whether metadata of this kind has no meaning, apart from the [promises of a loop](loop_promises).
pub(in crate::check::ssa) fn is_hint_metadata(cx: &Context, kind: AttachmentKind) -> bool {
    kind == AttachmentKind::DBG || kind == AttachmentKind::LOOP || is_listed(HINTS, cx.text(kind.0))
}

/// The names of the properties with a meaning that a branch gives its loop.
pub(in crate::check::ssa) fn loop_promises<'c>(
    cx: &'c Context,
    function: &Function,
    branch: Inst,
) -> impl Iterator<Item = &'c [u8]> + use<'c> {
    let properties = function.attachment(cx, branch, AttachmentKind::LOOP);
    let name = move |property: Metadata| match cx.node_data(property.as_node()?).operands.first()? {
        (None, Metadata::String(name)) => Some(cx.text(*name)),
        _ => None,
    };
    let is_hint = |name: &[u8]| {
        let rest = name.strip_prefix(b"llvm.loop.").unwrap_or_default();
        LOOP_HINTS.split(' ').any(|start| rest.starts_with(start.as_bytes()))
    };
    let names = properties.into_iter().flat_map(|list| cx.node_data(list).values());
    names.filter_map(name).filter(move |name| !is_hint(name))
}

/// Whether a branch says that its loop must end or have effects.
pub(in crate::check::ssa) fn must_progress(
    cx: &Context,
    function: &Function,
    branch: Inst,
) -> bool {
    loop_promises(cx, function, branch).any(|name| name == MUST_PROGRESS.as_bytes())
}

#[derive(Default)]
struct Census {
    /// How many there are of each kind of thing.
    totals: HashMap<&'static str, u32>,
    /// How many have each mark: its name, the kind of thing, and a hash of its contents.
    marked: BTreeMap<(String, &'static str, u64), u32>,
}

impl Census {
    fn add(&mut self, kind: &'static str, marks: impl IntoIterator<Item = (String, u64)>) {
        *self.totals.entry(kind).or_default() += 1;
        for (name, contents) in marks {
            *self.marked.entry((name, kind, contents)).or_default() += 1;
        }
    }

    fn add_body(&mut self, prints: &mut Fingerprints<'_>, function: &Function) {
        let cx = prints.cx;
        for inst in function.all_insts() {
            let (data, mut marks) = (function.inst(inst), Vec::new());
            for &(kind, node) in cx.attachment_list(data.attachments) {
                let name = cx.text(kind.0);
                if !is_hint_metadata(cx, kind) && !is_listed(ENFORCED, name) {
                    // A pass that splits a copy splits the list of its fields too.
                    let contents = if kind == AttachmentKind::TBAA_STRUCT {
                        0
                    } else {
                        prints.contents(Metadata::Node(node))
                    };
                    marks.push((format!("`!{}`", String::from_utf8_lossy(name)), contents));
                }
            }
            let kind = match (data.op, function.call(cx, inst)) {
                (_, Some(call)) => {
                    marks.extend(call_marks(call));
                    "call"
                }
                (Op::Load(_), _) => "load",
                (Op::Store(_), _) => "store",
                _ => "instruction",
            };
            self.add(kind, marks);
            self.add_float_flags(cx, function, inst);
        }
        self.add_loops(cx, function);
    }

    fn add_float_flags(&mut self, cx: &Context, function: &Function, inst: Inst) {
        let data = function.inst(inst);
        let computes = matches!(data.op, Op::Float(_) | Op::Call(_));
        if computes && cx.float_format(cx.scalar_type(data.ty)).is_some() {
            let names = [
                (Flags::REASSOC, "`reassoc`"),
                (Flags::ARCP, "`arcp`"),
                (Flags::CONTRACT, "`contract`"),
                (Flags::AFN, "`afn`"),
            ];
            let set = names.iter().filter(|&&(flag, _)| data.flags.contains(flag));
            self.add("float operation", set.map(|&(_, name)| (name.to_owned(), 0)));
        }
    }

    /// Counts each edge that goes back in reverse postorder as a loop.
    fn add_loops(&mut self, cx: &Context, function: &Function) {
        let has = |kind| cx.function_has(function.global(), kind);
        let mut passed = HashSet::new();
        for &block in function.dominators().reverse_postorder() {
            passed.insert(block);
            if function.successors(block).any(|next| passed.contains(&next)) {
                let branch = function.terminator(block).expect("a verified block has a terminator");
                let mut names: HashSet<&[u8]> = loop_promises(cx, function, branch).collect();
                names.extend(has(Attr::MustProgress).then_some(MUST_PROGRESS.as_bytes()));
                // A loop that must progress and has no effects also ends.
                if has(Attr::WillReturn) {
                    names.insert(MUST_PROGRESS.as_bytes());
                    let writes = memory_effects(cx, function).overall().writes();
                    names.extend(writes.then_some(b"willreturn".as_slice()));
                }
                let mark = |name| (format!("`{}`", String::from_utf8_lossy(name)), 0);
                self.add("loop", names.into_iter().map(mark));
            }
        }
    }

    fn total(&self, kind: &str) -> u32 {
        self.totals.get(kind).copied().unwrap_or(0)
    }
}

fn memory_effects(cx: &Context, function: &Function) -> MemoryEffects {
    Contract::of(cx, cx.function_attributes(function.global()), 0).memory
}

/// What a call promises, that the runs don't enforce.
fn call_marks(call: Call<'_>) -> Vec<(String, u64)> {
    match call.intrinsic() {
        Some(Intrinsic::InvariantStart) => vec![("`llvm.invariant.start`".into(), 0)],
        Some(Intrinsic::Assume) => {
            let tags = call.bundles().map(|(tag, _)| tag);
            let tags =
                tags.filter(|tag| !is_listed("nonnull noundef align dereferenceable ignore", tag));
            tags.map(|tag| (format!("the assumption {:?}", String::from_utf8_lossy(tag)), 0))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Names a mark that is new in the replacement, or something else in it that can't be judged.
pub(super) fn difference<'a>(
    versions: [Version<'a>; 2],
    prints: &mut [Fingerprints<'a>; 2],
    inlined: &[Version<'a>],
) -> Option<String> {
    let (mut old, mut new) = (Census::default(), Census::default());
    let sources = || std::iter::once(&versions[0]).chain(inlined);
    sources().for_each(|source| old.add_body(&mut prints[0], source.function));
    new.add_body(&mut prints[1], versions[1].function);
    for (key @ (name, kind, _), &count) in &new.marked {
        let before = old.marked.get(key).copied().unwrap_or(0);
        let lacking = |census: &Census, marked: u32| census.total(kind).saturating_sub(marked);
        if before == 0 || (count > before && lacking(&new, count) < lacking(&old, before)) {
            return Some(format!("{name} was added"));
        }
    }
    let count = |version: Version<'_>, is_wanted: &dyn Fn(Version<'_>, Inst) -> bool| {
        version.function.all_insts().filter(|&inst| is_wanted(version, inst)).count()
    };
    // Passes may forward and remove `unordered` accesses, but not make them plain.
    let with_ordering = |side: usize, ordering| {
        count(versions[side], &|version, inst| match version.function.op(inst) {
            Op::Load(access) | Op::Store(access) => access.ordering == ordering,
            _ => false,
        })
    };
    let unordered = Some(Ordering::Unordered);
    if with_ordering(1, unordered) < with_ordering(0, unordered)
        && with_ordering(1, None) > with_ordering(0, None)
    {
        return Some("`unordered` was removed".into());
    }
    let is_constrained = |Version { cx, function, .. }: Version<'_>, inst| {
        let callee = function.call(cx, inst).and_then(|call| call.direct_callee());
        callee.is_some_and(|it| cx.global_name(it).starts_with(b"llvm.experimental.constrained."))
    };
    let is_strict = versions.iter().any(|&version| count(version, &is_constrained) > 0);
    is_strict.then(|| "code that depends on the floating-point environment changed".into())
}

/// Whether the instructions of a function show that it may gain or lose `attribute`.
pub(super) fn justifies(version: Version<'_>, attribute: Attr, survey: Option<&Survey>) -> bool {
    let Version { cx, function, .. } = version;
    let mut calls = function.all_insts().filter_map(|inst| function.call(cx, inst));
    match attribute {
        Attr::Convergent => calls.all(|call| {
            !call.has(Attr::Convergent) || call.direct_callee() == Some(function.global())
        }),
        Attr::NoSync => {
            let synchronises = |inst| match function.op(inst) {
                Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) => {
                    access.volatile || access.ordering > Some(Ordering::Monotonic)
                }
                Op::CmpXchg { access, failure, .. } => {
                    access.volatile
                        || access.ordering.max(Some(failure)) > Some(Ordering::Monotonic)
                }
                op => matches!(op, Op::Fence(_)),
            };
            let is_quiet = |call: Call<'_>| match call.intrinsic() {
                Some(_) => !call.is_volatile(),
                None => {
                    call.has(Attr::NoSync)
                        || (call.memory_effects() == MemoryEffects::NONE
                            && !call.has(Attr::Convergent))
                }
            };
            let is_pure = memory_effects(cx, function) == MemoryEffects::NONE
                && !cx.function_has(function.global(), Attr::Convergent);
            is_pure || (!function.all_insts().any(synchronises) && calls.all(is_quiet))
        }
        Attr::NoRecurse => {
            cannot_call_back(version)
                || survey.is_some_and(|it| has_no_recursive_caller(version, it))
        }
        _ => false,
    }
}

/// Whether no chain of calls leads from a function back to it.
fn cannot_call_back(Version { cx, module, function }: Version<'_>) -> bool {
    let (mut pending, mut seen) = (vec![function], HashSet::<Global>::new());
    while let Some(body) = pending.pop() {
        // What a callee says of itself covers the calls that can't be followed from it.
        let is_vouched_for =
            !std::ptr::eq(body, function) && cx.function_has(body.global(), Attr::NoRecurse);
        for call in body.all_insts().filter_map(|inst| body.call(cx, inst)) {
            let callee = call.direct_callee();
            let is_leaf = call.intrinsic().is_some()
                || call.has(Attr::NoCallback)
                || call.has(Attr::NoRecurse);
            match callee.and_then(|callee| module?.function(callee)) {
                _ if callee == Some(function.global()) => return false,
                Some(next) => pending.extend(seen.insert(next.global()).then_some(next)),
                None if is_leaf || is_vouched_for => {}
                None => return false,
            }
        }
    }
    true
}

/// Whether all calls of a function are known, and are in other functions that don't recurse.
fn has_no_recursive_caller(Version { cx, function, .. }: Version<'_>, survey: &Survey) -> bool {
    let own = function.global();
    let is_safe = |&caller: &Global| caller != own && cx.function_has(caller, Attr::NoRecurse);
    survey.is_confined(cx, own) && survey.callers(own).iter().all(is_safe)
}
