//! An order of a module's functions in which callees come first, and many can be done at once.

use passwright_ir::{CallGraph, Function, Global, Module};

/// Each function is in a later wave than the functions that it waits for. The waves depend on the
/// module alone, and so does the result of a pass that looks only at earlier waves.
pub(crate) struct Waves {
    pub all: Vec<Vec<Global>>,
    /// By global: whether it may call itself, directly or through others.
    pub is_recursive: Vec<bool>,
}

impl Waves {
    /// A function waits for all that it calls outside its own cycle of calls. Inside, it waits only
    /// for those that are `worth_waiting_for`, and not where that would close the cycle.
    pub fn new(
        module: &Module,
        graph: &CallGraph,
        worth_waiting_for: impl Fn(Global) -> bool,
    ) -> Self {
        let bound = module.context().global_bound();
        let mut waves = Self { all: Vec::new(), is_recursive: vec![false; bound] };
        let (mut wave_of, mut is_member) = (vec![None::<usize>; bound], vec![false; bound]);
        let mut entered = vec![false; bound];
        for mut members in graph.components() {
            members.iter().for_each(|it| is_member[it.index()] = true);
            // A cycle is cut at the edge back to where the search began, so that should be large.
            if members.len() > 1 {
                let size = |&global: &Global| {
                    module.function(global).map_or(0, |it: &Function| it.all_insts().count())
                };
                members
                    .sort_by_cached_key(|it| (worth_waiting_for(*it), std::cmp::Reverse(size(it))));
            }
            for &root in &members {
                let mut path = Vec::new();
                if !std::mem::replace(&mut entered[root.index()], true) {
                    path.push((root, graph.calls_in(root).iter()));
                }
                while let Some((caller, calls)) = path.last_mut() {
                    let is_wanted =
                        |callee: Global| !is_member[callee.index()] || worth_waiting_for(callee);
                    if let Some(callee) = calls.next().map(|call| call.callee) {
                        waves.is_recursive[caller.index()] |= is_member[callee.index()];
                        if is_member[callee.index()]
                            && is_wanted(callee)
                            && !std::mem::replace(&mut entered[callee.index()], true)
                        {
                            path.push((callee, graph.calls_in(callee).iter()));
                        }
                        continue;
                    }
                    let awaited =
                        graph.calls_in(*caller).iter().filter(|call| is_wanted(call.callee));
                    let wave = awaited
                        .filter_map(|call| wave_of[call.callee.index()])
                        .max()
                        .map_or(0, |last| last + 1);
                    wave_of[caller.index()] = Some(wave);
                    waves.all.resize_with(waves.all.len().max(wave + 1), Vec::new);
                    waves.all[wave].push(*caller);
                    path.pop();
                }
            }
            members.iter().for_each(|it| is_member[it.index()] = false);
        }
        waves
    }
}
