//! Random graphs, and the reachability that the naive definitions are built on.

use std::collections::BTreeSet;

use passwright_flow::Graph;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub type Set = BTreeSet<usize>;

#[derive(Clone, Debug)]
pub struct Cfg {
    /// The entry is first.
    pub layout: Vec<usize>,
    pub edges: Vec<Vec<usize>>,
}

impl Graph for Cfg {
    type Node = usize;

    fn node_bound(&self) -> usize {
        self.edges.len()
    }

    fn entry(&self) -> usize {
        self.layout[0]
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        assert!(self.edges.len() > 64 || self.layout.contains(&node));
        self.edges[node].iter().copied()
    }

    fn nodes(&self) -> impl Iterator<Item = usize> {
        self.layout.iter().copied()
    }
}

impl Cfg {
    pub fn new(edges: Vec<Vec<usize>>) -> Self {
        let layout = (0..edges.len()).collect();
        Self { layout, edges }
    }

    /// The nodes on paths from `start` that use only `allowed` nodes.
    pub fn reach(&self, start: usize, allowed: impl Fn(usize) -> bool) -> Set {
        let (mut found, mut pending) = (Set::new(), vec![start]);
        while let Some(node) = pending.pop() {
            if allowed(node) && found.insert(node) {
                pending.extend(&self.edges[node]);
            }
        }
        found
    }

    pub fn reachable(&self) -> Set {
        self.reach(self.entry(), |_| true)
    }

    /// The edges whose source is reachable.
    pub fn live_edges(&self) -> BTreeSet<(usize, usize)> {
        let edges = |from: usize| self.edges[from].iter().map(move |&to| (from, to));
        self.reachable().into_iter().flat_map(edges).collect()
    }
}

/// Collects `items`, which must have no repeats.
pub fn distinct<T: Ord + Copy>(items: impl IntoIterator<Item = T>) -> BTreeSet<T> {
    let mut set = BTreeSet::new();
    items.into_iter().for_each(|item| assert!(set.insert(item)));
    set
}

/// Graphs with holes in their indices, repeated edges, unreachable nodes, infinite loops and
/// irreducible cycles. A low `wildness` keeps edges short, which gives deep trees and many regions.
fn graphs() -> impl Strategy<Value = Cfg> {
    let degree = prop_oneof![1 => Just(0), 8 => Just(1), 8 => Just(2), 1 => Just(4)];
    let node = degree.prop_flat_map(|degree| vec((0..100u8, 0..64usize), degree));
    let names = Just((0..28).collect::<Vec<usize>>()).prop_shuffle();
    (vec(node, 1..24), 0..60u8, names).prop_map(|(nodes, wildness, names)| {
        let count = nodes.len();
        let mut edges = vec![Vec::new(); names.len()];
        for (from, choices) in nodes.into_iter().enumerate() {
            for (nth, (roll, pick)) in choices.into_iter().enumerate() {
                let to = match (nth, roll < wildness) {
                    (0, _) if roll >= wildness / 3 => from + 1 + pick / 56,
                    (_, true) => pick % count,
                    (_, false) => (from + pick % 7).saturating_sub(3),
                };
                edges[names[from]].extend((to < count).then(|| names[to]));
            }
        }
        let layout = names[..count].to_vec();
        Cfg { layout, edges }
    })
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give a longer or a different run.
pub fn for_all_graphs(property: impl Fn(&Cfg)) {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    config.cases *= 4;
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let outcome = TestRunner::new(config).run(&graphs(), |cfg| {
        property(&cfg);
        Ok(())
    });
    outcome.unwrap();
}
