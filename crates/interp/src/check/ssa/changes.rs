//! What differs between two versions, as far as their text shows.

use cranelift_entity::SecondaryMap;
use hashbrown::{HashMap, HashSet};
use passwright_ir::{Block, Context, Function, Global, Module, Op};

use super::Version;
use super::fingerprint::Fingerprints;
use super::survey::globals_in;

/// The global of `other` that has the name, or the number, of `global`.
pub(super) fn twin(cx: &Context, global: Global, other: &Context) -> Option<Global> {
    let unnamed = |cx: &Context| {
        cx.globals().filter(|&global| cx.global_name(global).is_empty()).collect::<Vec<_>>()
    };
    match cx.global_name(global) {
        _ if std::ptr::eq(cx, other) => Some(global),
        [] => unnamed(other).get(unnamed(cx).iter().position(|&own| own == global)?).copied(),
        name => other.find_global(name),
    }
}

pub(super) fn is_discardable(cx: &Context, global: Global) -> bool {
    use passwright_ir::Linkage::{AvailableExternally, Internal, LinkOnce, LinkOnceOdr, Private};
    matches!(
        cx.global(global).linkage,
        Private | Internal | LinkOnce | LinkOnceOdr | AvailableExternally
    )
}

/// Whether a signature, an attribute or a variable changed.
pub(super) fn headers_changed(before: &Module, after: &Module) -> bool {
    let cx = before.context();
    let [mut old, mut new] =
        [before, after].map(|module| Fingerprints::new(module.context(), Some(module)));
    cx.globals().any(|global| {
        let (name, data) = (cx.global_name(global), cx.global(global));
        let is_constant = |data: &passwright_ir::GlobalData| data.constant_contents().is_some();
        match after.context().find_global(name) {
            _ if name.is_empty() || name.starts_with(b"llvm.") => false,
            Some(twin) if is_constant(data) && is_constant(after.context().global(twin)) => false,
            Some(twin) => old.header(global) != new.header(twin),
            None => data
                .as_variable()
                .is_some_and(|variable| variable.initializer.is_some() && !variable.is_constant),
        }
    })
}

/// For each side, which blocks have no equal on the other. A block whose own instructions differ
/// goes before one that only uses or leads to something else. If none differs, all count as changed.
pub(super) fn changed_blocks(hashes: [Vec<[u64; 2]>; 2]) -> [Vec<bool>; 2] {
    let mut surplus: HashMap<(usize, u64), i64> = HashMap::new();
    for (blocks, step) in hashes.iter().zip([1, -1]) {
        for key in blocks.iter().flat_map(|block| block.iter().copied().enumerate()) {
            *surplus.entry(key).or_default() += step;
        }
    }
    let rank = |block: &[u64; 2]| {
        (0..2).rev().take_while(|&kind| surplus[&(kind, block[kind])] != 0).count()
    };
    let highest = hashes.iter().flatten().map(rank).max();
    [0, 1].map(|side| hashes[side].iter().map(|block| Some(rank(block)) == highest).collect())
}

/// For each block in reverse postorder, the fewest edges from it to a `changed` one.
pub(super) fn distances(function: &Function, changed: &[bool]) -> Vec<u32> {
    let order = function.dominators().reverse_postorder();
    let mut found: Vec<Block> = order
        .iter()
        .zip(changed)
        .filter_map(|(&block, &changed)| changed.then_some(block))
        .collect();
    let mut distance = SecondaryMap::with_default(u32::MAX);
    found.iter().for_each(|&block| distance[block] = 0);
    let mut next = 0;
    while let Some(&block) = found.get(next) {
        for predecessor in function.predecessors(block) {
            if distance[predecessor] == u32::MAX {
                distance[predecessor] = distance[block] + 1;
                found.push(predecessor);
            }
        }
        next += 1;
    }
    order.iter().map(|&block| distance[block]).collect()
}

/// The direct callees that the two sides call, or use the result of, a different number of times.
pub(super) fn recounted_callees(versions: [Version<'_>; 2]) -> HashSet<String> {
    let mut surplus: HashMap<(String, bool), i64> = HashMap::new();
    for (version, step) in versions.into_iter().zip([1, -1]) {
        callees(version).for_each(|call| *surplus.entry(call).or_default() += step);
    }
    surplus.into_iter().filter(|&(_, count)| count != 0).map(|((name, _), _)| name).collect()
}

/// Adds `more` callees to those that are run, with all that they call and the replacement doesn't:
/// those were probably inlined too.
pub(super) fn follow(
    versions: [Version<'_>; 2],
    followed: &mut HashSet<String>,
    mut more: Vec<String>,
) {
    let kept: HashSet<String> = callees(versions[1]).map(|(name, _)| name).collect();
    while let Some(name) = more.pop() {
        if let Some(body) = body_named(versions, &name).filter(|_| followed.insert(name)) {
            more.extend(callees(body).map(|(name, _)| name).filter(|name| !kept.contains(name)));
        }
    }
}

/// The callee of each direct call, and whether its result is used.
fn callees(Version { cx, function, .. }: Version<'_>) -> impl Iterator<Item = (String, bool)> {
    function.all_insts().filter_map(move |inst| {
        let callee = cx.as_global(function.call(cx, inst)?.callee())?;
        Some((cx.display_global(callee), function.is_used(inst)))
    })
}

/// The body that a call to `name` is sure to run, in the first version that has one.
pub(super) fn body_named<'v>(versions: [Version<'v>; 2], name: &str) -> Option<Version<'v>> {
    versions.into_iter().find_map(|version| {
        let function = version.module?.find_function(name)?;
        (!version.cx.global(function.global()).is_interposable())
            .then_some(Version { function, ..version })
    })
}

/// Whether a function calls itself. Inlining such a one leaves the number of its calls the same.
pub(super) fn is_recursive(cx: &Context, function: &Function) -> bool {
    let mut calls = function.all_insts().filter_map(|inst| function.call(cx, inst));
    calls.any(|call| call.direct_callee() == Some(function.global()))
}

/// The variables of `after` whose initialisers lead, by way of any others, to one that changed.
pub(super) fn reaching_changes(before: &Module, after: &Module) -> HashSet<Global> {
    let cx = after.context();
    let [mut old, mut new] =
        [before, after].map(|module| Fingerprints::new(module.context(), Some(module)));
    let mut referrers: HashMap<Global, Vec<Global>> = HashMap::new();
    for global in cx.globals().filter(|&global| cx.global(global).as_function().is_none()) {
        for target in globals_in(cx, cx.global(global).operands().collect()) {
            referrers.entry(target).or_default().push(global);
        }
    }
    let mut is_changed = |global: Global| {
        // A string counts by its contents wherever it is named.
        cx.global(global).as_function().is_none()
            && !new.is_anonymous_string(global)
            && twin(cx, global, before.context())
                .is_some_and(|twin| old.header(twin) != new.header(global))
    };
    let mut pending: Vec<Global> = referrers.keys().copied().filter(|&it| is_changed(it)).collect();
    let mut reaching = HashSet::new();
    while let Some(global) = pending.pop() {
        let referrers = referrers.get(&global).into_iter().flatten();
        pending.extend(referrers.filter(|&&referrer| reaching.insert(referrer)));
    }
    reaching
}

/// Whether a function shows the marks of a transform that knew all its callers.
pub(super) fn may_rely_on_callers(
    [before, after]: [Version<'_>; 2],
    headers_changed: bool,
) -> bool {
    let returns_nothing = |Version { cx, function, .. }: Version<'_>| {
        let mut results = function
            .all_insts()
            .filter(|&inst| function.op(inst) == Op::Ret)
            .flat_map(|inst| function.operands(inst))
            .peekable();
        results.peek().is_some() && results.all(|&result| cx.is_undef_or_poison(result))
    };
    let lost_parameter = before
        .function
        .params()
        .any(|param| before.function.is_used(param) && !after.function.is_used(param));
    headers_changed || lost_parameter || (returns_nothing(after) && !returns_nothing(before))
}
