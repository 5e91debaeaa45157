use std::collections::BTreeMap;

use passwright_flow::{Dominators, Graph, PostDominators, Regions};

use crate::cfg::{Cfg, Set, distinct, for_all_graphs};
use crate::dominance::Relation;

/// The nodes between each entry and each post-dominator of it, where other nodes lead only to the
/// entry. Lone nodes and sequences are among them.
fn single_entry_single_exit(cfg: &Cfg, exits: &[usize]) -> BTreeMap<(usize, usize), Set> {
    let (after, edges) = (Relation::post_dominance(cfg, exits), cfg.live_edges());
    let mut all = BTreeMap::new();
    for entry in cfg.reachable() {
        for exit in cfg.nodes().filter(|&exit| after.strictly(exit, entry)) {
            let nodes = cfg.reach(entry, |node| node != exit);
            let from_outside = edges.iter().filter(|(from, _)| !nodes.contains(from));
            let mut entered = from_outside.map(|&(_, to)| to).chain([cfg.entry()]);
            if entered.all(|to| to == entry || !nodes.contains(&to)) {
                all.insert((entry, exit), nodes);
            }
        }
    }
    all
}

#[test]
fn regions_match_their_definition() {
    for_all_graphs(|cfg| {
        let post_dominators = PostDominators::new(cfg);
        let regions = Regions::new(cfg, &Dominators::new(cfg), &post_dominators);
        let all = single_entry_single_exit(cfg, post_dominators.exits());
        let mut expected = BTreeMap::from([((cfg.entry(), None), cfg.reachable())]);
        for (&(entry, exit), nodes) in &all {
            let ends_with = |&middle: &usize| middle != entry && all.contains_key(&(middle, exit));
            let after = Relation::post_dominance(cfg, post_dominators.exits());
            let is_sequence = nodes.iter().any(|n| ends_with(n) && after.holds(*n, entry));
            if !is_sequence && cfg.edges[entry] != [exit] {
                expected.insert((entry, Some(exit)), nodes.clone());
            }
        }
        let found = regions.iter().map(|r| (r.entry(), r.exit()));
        assert!(distinct(found).iter().eq(expected.keys()));
        for region in regions.iter() {
            let nodes = &expected[&(region.entry(), region.exit())];
            assert_eq!(&distinct(region.nodes().to_vec()), nodes);
            assert!(cfg.nodes().all(|n| region.contains(n) == nodes.contains(&n)));
            let around = expected.values().filter(|outer| outer.is_superset(nodes));
            assert_eq!(region.depth() + 1, around.count());
            for child in region.children() {
                assert_eq!((child.parent(), child.depth()), (Some(region), region.depth() + 1));
            }
            for &node in region.own_nodes() {
                assert_eq!(regions.innermost(node), Some(region));
            }
        }
    });
}
