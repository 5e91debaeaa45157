use std::cell::Cell;
use std::collections::HashSet;

use passwright_alias::{
    Alias, Class, Clobbers, Effect, Location, MemorySsa, ModRef, Object, ObjectKind, Offset,
    Origin, Query, State, Varies,
};
use passwright_flow::Dominators;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::paths::Cfg;

/// Memory SSA of a graph in which each block stores and then loads. An instruction is its block
/// and whether it is the store.
fn store_then_load(cfg: &Cfg, stores: impl Fn(usize) -> bool) -> MemorySsa<usize, (usize, bool)> {
    MemorySsa::new(cfg, &Dominators::new(cfg), |block| {
        let usage = if stores(block) { ModRef::Mod } else { ModRef::None };
        [((block, true), usage), ((block, false), ModRef::Ref)]
    })
}

proptest! {
    #![proptest_config(crate::config())]

    /// A search backwards from the load meets the clobber before any store to the cell.
    #[test]
    fn nothing_writes_between_a_clobber_and_its_load(
        blocks in vec((vec(0..9usize, 0..3), 0..4usize), 1..10),
        budget in 0..30usize,
    ) {
        let edges = |(targets, _): &(Vec<usize>, _)| targets.iter().map(|to| to % blocks.len()).collect();
        let cfg = Cfg(blocks.iter().map(edges).collect());
        let (dominators, ssa) = (Dominators::new(&cfg), store_then_load(&cfg, |it| blocks[it].1 > 0));
        let mut clobbers = Clobbers::with_budget(budget);
        for (&block, cell) in dominators.preorder().iter().flat_map(|it| [(it, 1), (it, 2)]) {
            let from = ssa.state_before((block, false)).unwrap();
            let clobber = clobbers.find(&ssa, from, cell, 0, |(at, _)| blocks[at].1 == cell);
            prop_assert!(clobber <= from && dominators.dominates(ssa.block_of(clobber), block));

            let (mut seen, mut pending) = (HashSet::from([block]), vec![block]);
            while let Some(at) = pending.pop() {
                if ssa.origin(clobber) == Origin::Write((at, true)) {
                    continue;
                }
                prop_assert_ne!(blocks[at].1, cell);
                if ssa.origin(clobber) != Origin::Join(at) {
                    let sources = dominators.preorder().iter().filter(|&&it| cfg.0[it].contains(&at));
                    pending.extend(sources.filter(|&&it| seen.insert(it)));
                }
            }
        }
    }
}

#[test]
fn a_search_goes_round_a_loop_only_with_an_invariant_address() {
    let cfg = Cfg(vec![vec![1], vec![1, 2], vec![]]);
    let ssa = store_then_load(&cfg, |block| block == 1);
    let from = ssa.state_before((1, false)).unwrap();
    let array = Object::new("a", ObjectKind::Global);
    let at = |index| Location::new(array, Offset::variable("i", 0..=9, Varies::ALWAYS) + index, 1);
    let store = |_| [Effect::Access(ModRef::Mod, at(1))];
    let mut clobbers = Clobbers::default();
    assert_eq!(clobbers.of_location(&ssa, from, &at(0), 0, store), State::ENTRY);
    assert_eq!(ssa.origin(clobbers.of_location(&ssa, from, &at(0), 1, store)), Origin::Join(1));
}

#[test]
fn one_query_for_each_load_asks_about_each_store_once() {
    const BLOCKS: usize = 5000;
    let cfg =
        Cfg((1..=BLOCKS).map(|next| Vec::from_iter((next < BLOCKS).then_some(next))).collect());
    let (ssa, asked) = (store_then_load(&cfg, |_| true), Cell::new(0));
    let mut clobbers = Clobbers::default();
    for block in 0..BLOCKS {
        let from = ssa.state_before((block, false)).unwrap();
        let never = |_| asked.replace(asked.get() + 1) == usize::MAX;
        assert_eq!(clobbers.find(&ssa, from, (), 0, never), State::ENTRY);
    }
    assert_eq!(asked.get(), BLOCKS);
}

#[test]
fn classes_are_disjoint_only_from_each_other() {
    let anywhere = Location::new(Object::new((), ObjectKind::Unknown), Offset::unknown(), 8);
    let [heap, table] = [0, 1].map(|number| anywhere.clone().in_class(Class(number)));
    assert_eq!(heap.alias(&table, Query::ANY).alias, Alias::No);
    assert_eq!(heap.alias(&heap, Query::ANY).alias, Alias::May);
    assert_eq!(heap.alias(&anywhere, Query::ANY).alias, Alias::May);
}
