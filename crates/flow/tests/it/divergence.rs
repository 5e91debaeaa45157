//! Divergence against runs of two threads, and against the definition of a join.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use passwright_flow::{Cycles, Divergence, Dominators, Graph, PostDominators, Spread};

use crate::cfg::{Cfg, Set, for_all_graphs};

fn roll(key: impl Hash) -> usize {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish() as usize
}

/// Each cycle around a node, outermost first, with the number of its iteration.
type Iterations = Vec<(usize, u32)>;

#[derive(Default)]
struct Run {
    /// Where the thread came from, at each visit.
    visits: BTreeMap<(usize, Iterations), Option<usize>>,
    /// The iteration in which it left each cycle.
    exits: BTreeMap<(usize, Iterations), u32>,
    ended: bool,
}

fn run(cfg: &Cfg, cycles: &Cycles<usize>, divergent: &Set, seed: u32, thread: u32) -> Run {
    let (mut run, mut now) = (Run::default(), Iterations::new());
    let (mut from, mut node) = (None, cfg.entry());
    for _ in 0..60 {
        while let Some((cycle, last)) =
            now.pop_if(|(cycle, _)| !cycles.get(*cycle).unwrap().contains(node))
        {
            run.exits.insert((cycle, now.clone()), last);
        }
        let around = std::iter::successors(cycles.innermost(node), |cycle| cycle.parent());
        let around: Vec<_> = around.map(|cycle| (cycle.index(), 0)).collect();
        now.extend(around.into_iter().rev().skip(now.len()).collect::<Vec<_>>());
        if cycles.innermost(node).is_some_and(|cycle| cycle.header() == node) {
            now.last_mut().unwrap().1 += 1;
        }
        run.visits.insert((node, now.clone()), from);
        let ways = &cfg.edges[node];
        run.ended = ways.is_empty();
        if run.ended {
            break;
        }
        let choice = roll((seed, node, &now, divergent.contains(&node).then_some(thread)));
        (from, node) = (Some(node), ways[choice % ways.len()]);
    }
    run
}

#[test]
fn threads_differ_only_where_it_says() {
    for_all_graphs(|cfg| {
        let (dominators, post_dominators) = (Dominators::new(cfg), PostDominators::new(cfg));
        let mut divergence = Divergence::new(cfg, &dominators, &post_dominators);
        let divergent: Set = cfg.nodes().filter(|node| roll((node, &cfg.edges)) % 6 == 0).collect();
        let spread: Vec<_> = divergent.iter().flat_map(|&at| divergence.add_branch(at)).collect();
        let always_ends = post_dominators.exits().iter().all(|&exit| cfg.edges[exit].is_empty());
        for seed in 0..6 {
            let [a, b] =
                [0, 1].map(|thread| run(cfg, divergence.cycles(), &divergent, seed, thread));
            for (visit @ (node, _), from) in &a.visits {
                let other = b.visits.get(visit);
                let same_edge = other.is_none_or(|other| other == from);
                assert!(same_edge || spread.contains(&Spread::Join(*node)), "{node} is a join");
                if always_ends && b.ended && divergence.is_convergent(*node) {
                    assert!(other.is_some(), "{node} is not convergent");
                }
            }
            for (exit @ (cycle, _), iteration) in &a.exits {
                let together = b.exits.get(exit).is_none_or(|other| other == iteration);
                assert!(together || spread.contains(&Spread::Cycle(*cycle)));
            }
        }
    });
}

#[test]
fn without_cycles_a_join_is_where_two_disjoint_paths_meet() {
    for_all_graphs(|cfg| {
        let mut cfg = cfg.clone();
        let place = |node| cfg.layout.iter().position(|&other| other == node);
        for (from, ways) in cfg.edges.iter_mut().enumerate() {
            ways.retain(|&to| place(to) > place(from));
        }
        let (dominators, post_dominators) = (Dominators::new(&cfg), PostDominators::new(&cfg));
        for branch in cfg.reachable() {
            let after = cfg.reach(branch, |_| true);
            // By Menger's theorem, no one node may stand on all the paths.
            let is_join = |&node: &usize| {
                let mut between = after.iter().filter(|&&other| other != node && other != branch);
                after.iter().filter(|&&from| cfg.edges[from].contains(&node)).count() > 1
                    && between.all(|&cut| cfg.reach(branch, |other| other != cut).contains(&node))
            };
            let expected: BTreeSet<_> = after.iter().copied().filter(is_join).collect();
            let spread = Divergence::new(&cfg, &dominators, &post_dominators).add_branch(branch);
            assert_eq!(spread.len(), expected.len());
            assert!(expected.iter().all(|&node| spread.contains(&Spread::Join(node))));
        }
    });
}

#[test]
fn a_loop_is_left_together_if_threads_meet_before_its_exit() {
    // 1: do { if (id) { 2 } 3 } while (n); 4
    let cfg = Cfg::new(vec![vec![1], vec![2, 3], vec![3], vec![1, 4], vec![]]);
    let (dominators, post_dominators) = (Dominators::new(&cfg), PostDominators::new(&cfg));
    let mut divergence = Divergence::new(&cfg, &dominators, &post_dominators);
    assert_eq!(divergence.add_branch(1), [Spread::Join(3)]);
    assert!(divergence.is_convergent(1));
    assert_eq!(divergence.add_branch(3), [Spread::Cycle(0)]);
    assert!(!divergence.is_convergent(1) && divergence.is_convergent(4));
}
