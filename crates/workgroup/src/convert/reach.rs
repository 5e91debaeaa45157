//! Walks over what code refers to.

use std::hash::Hash;

use hashbrown::{HashMap, HashSet};
use passwright_ir::{Constant, ConstantKind, Context, Function, Global, Module};

/// The constants that the instructions of `function` name.
pub(super) fn constants(function: &Function) -> impl Iterator<Item = Constant> {
    let operands = function.all_insts().flat_map(|inst| function.operands(inst));
    operands.filter_map(|operand| operand.as_constant())
}

/// The globals in `pending`, each once, and those in the constants that `more` adds for each.
fn walk(
    cx: &Context,
    mut pending: Vec<Constant>,
    mut more: impl FnMut(Global, &mut Vec<Constant>),
) -> Vec<Global> {
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    pending.reverse();
    while let Some(constant) = pending.pop() {
        if !seen.insert(constant) {
            continue;
        }
        match cx.constant_data(constant).kind {
            ConstantKind::Global(global) => {
                found.push(global);
                more(global, &mut pending);
            }
            ConstantKind::BlockAddress(global, _)
            | ConstantKind::DsoLocalEquivalent(global)
            | ConstantKind::NoCfi(global) => pending.push(cx.global_address(global)),
            ref kind => pending.extend(kind.operands()),
        }
    }
    found
}

/// The globals that `constants` name, in the order of their first use.
pub(super) fn globals_in(cx: &Context, constants: impl Iterator<Item = Constant>) -> Vec<Global> {
    walk(cx, constants.collect(), |_, _| {})
}

/// `roots`, and the globals that they need at any depth.
pub(crate) fn closure(module: &Module, roots: impl Iterator<Item = Global>) -> Vec<Global> {
    let cx = module.context();
    walk(cx, roots.map(|root| cx.global_address(root)).collect(), |global, pending| {
        pending.extend(cx.global(global).operands());
        pending.extend(module.function(global).into_iter().flat_map(constants));
    })
}

/// What `make` gives for `root`, once it has run on all the `parts` of that at any depth. `done`
/// keeps the results.
pub(super) fn rebuild<K: Copy + Eq + Hash, V: Copy>(
    root: K,
    done: &mut HashMap<K, V>,
    parts: impl Fn(K) -> Vec<K>,
    mut make: impl FnMut(K, &[V]) -> V,
) -> V {
    if let Some(&result) = done.get(&root) {
        return result;
    }
    let mut pending = vec![root];
    while let Some(&item) = pending.last() {
        let (parts, before) = (parts(item), pending.len());
        pending.extend(parts.iter().filter(|&part| !done.contains_key(part)));
        if pending.len() == before {
            pending.pop();
            if !done.contains_key(&item) {
                let parts: Vec<V> = parts.iter().map(|part| done[part]).collect();
                done.insert(item, make(item, &parts));
            }
        }
    }
    done[&root]
}
