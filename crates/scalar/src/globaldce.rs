//! `globaldce`: removes the functions, variables and declarations that nothing can reach.
//!
//! A global is live if another module may need this definition of it, if metadata other than debug
//! information names it, if a live global names it, or if it shares a comdat with a live global.

use hashbrown::{HashMap, HashSet};
use passwright_core::{Changed, Diagnostic, FunctionOutcome, PassSettings};
use passwright_ir::{Global, GlobalKind, Linkage, Module, Symbol};

use crate::references::References;

/// Removes unused globals. This is a [`ModulePass`](passwright_core::ModulePass).
pub fn remove_dead_globals(
    module: &mut Module,
    settings: &PassSettings<'_>,
) -> Result<Vec<FunctionOutcome>, Diagnostic> {
    let is_named = sweep(module);
    let outcome = |global: Global| {
        let mut remarks = settings.remarks();
        if !is_named[global.index()] {
            let reason = match is_exported(module, global) {
                true => "another module may use it",
                false => "its comdat or some metadata needs it",
            };
            let position = module.context().global(global).position;
            remarks.missed(position, format_args!("nothing here uses the function, but {reason}"));
        }
        FunctionOutcome { function: global.index(), changed: Changed::No, remarks }
    };
    Ok(module.functions().iter().map(|body| outcome(body.global())).collect())
}

/// Removes the dead globals. Gives, by global, whether a live one names it.
pub(crate) fn sweep(module: &mut Module) -> Vec<bool> {
    let (cx, references) = (module.context(), References::new(module));
    let globals: Vec<Global> = cx.globals().collect();
    let mut members = HashMap::<Symbol, Vec<Global>>::new();
    for &global in &globals {
        if let Some(comdat) = cx.global(global).comdat {
            members.entry(comdat).or_default().push(global);
        }
    }
    let mut pending: Vec<Global> =
        globals.iter().copied().filter(|&it| is_exported(module, it)).collect();
    pending.extend(references.in_metadata);
    let (mut is_live, mut live_comdats) = (vec![false; cx.global_bound()], HashSet::new());
    let mut is_named = is_live.clone();
    while let Some(global) = pending.pop() {
        if !std::mem::replace(&mut is_live[global.index()], true) {
            let named = &references.of[global.index()];
            named.iter().for_each(|it| is_named[it.index()] = true);
            pending.extend(named);
            let comdat = cx.global(global).comdat.filter(|&it| live_comdats.insert(it));
            pending.extend(comdat.into_iter().flat_map(|it| &members[&it]));
        }
    }
    let dead: Vec<Global> = globals.into_iter().filter(|it| !is_live[it.index()]).collect();
    if !dead.is_empty() {
        module
            .comdats
            .retain(|(name, _)| live_comdats.contains(name) || !members.contains_key(name));
        module.remove_globals(&dead);
    }
    is_named
}

/// Whether `global` is a definition that must be emitted even if nothing here uses it.
fn is_exported(module: &Module, global: Global) -> bool {
    use Linkage::*;
    let data = module.context().global(global);
    let is_defined = match &data.kind {
        GlobalKind::Function(_) => module.function(global).is_some(),
        GlobalKind::Variable(variable) => variable.initializer.is_some(),
        _ => true,
    };
    is_defined
        && !matches!(
            data.linkage,
            Private | Internal | AvailableExternally | LinkOnce | LinkOnceOdr
        )
}
