use std::collections::BTreeMap;

use passwright_flow::{Cycles, Dominators, Graph, Loop, Loops};

use crate::cfg::{Cfg, Set, distinct, for_all_graphs};
use crate::dominance::{Relation, search};

/// The nodes of each loop, by header.
type Bodies = BTreeMap<usize, Set>;

fn natural_loops(cfg: &Cfg) -> Bodies {
    let dominance = Relation::dominance(cfg);
    let mut bodies = Bodies::new();
    for (latch, header) in cfg.live_edges() {
        if dominance.holds(header, latch) {
            let reaches = |&node: &usize| cfg.reach(node, |n| n != header).contains(&latch);
            let body = bodies.entry(header).or_insert(Set::from([header]));
            body.extend(cfg.reachable().into_iter().filter(reaches));
        }
    }
    bodies
}

/// Takes nodes in depth-first order: each heads its component among those not yet taken.
fn cycles(cfg: &Cfg) -> Bodies {
    let mut remaining = cfg.reachable();
    let mut bodies = Bodies::new();
    for header in search(cfg).0 {
        let reach = |from| cfg.reach(from, |node| remaining.contains(&node));
        let mut body = reach(header);
        body.retain(|&node| reach(node).contains(&header));
        if body.iter().any(|&node| cfg.edges[node].contains(&header)) {
            bodies.insert(header, body);
        }
        remaining.remove(&header);
    }
    bodies
}

fn check_forest(cfg: &Cfg, forest: &[Loop<'_, usize>], bodies: &Bodies) {
    let headers = distinct(forest.iter().map(|found| found.header()));
    assert!(headers.iter().eq(bodies.keys()));
    let edges = cfg.live_edges();
    for (index, &found) in forest.iter().enumerate() {
        let (header, body) = (found.header(), &bodies[&found.header()]);
        assert_eq!(found.index(), index);
        assert_eq!(&distinct(found.nodes().to_vec()), body);
        assert!(cfg.nodes().all(|n| found.contains(n) == body.contains(&n)));

        let mut around: Vec<_> = bodies.iter().filter(|b| b.1.is_superset(body)).collect();
        around.sort_by_key(|(_, nodes)| nodes.len());
        assert_eq!(found.depth(), around.len());
        assert_eq!(found.parent().map(Loop::header), around.get(1).map(|b| *b.0));
        let children = forest.iter().filter(|inner| inner.parent() == Some(found));
        assert!(found.children().eq(children.copied()));

        let select = |from_inside, to_inside| {
            let sides = move |&(from, to): &_| (body.contains(&from), body.contains(&to));
            (edges.iter().copied()).filter(move |edge| sides(edge) == (from_inside, to_inside))
        };
        let latches = select(true, true).filter(|e| e.1 == header).map(|e| e.0);
        assert_eq!(distinct(found.latches().to_vec()), distinct(latches));
        assert_eq!(distinct(found.exit_edges()), distinct(select(true, false)));
        let exits: Set = select(true, false).map(|(_, to)| to).collect();
        assert_eq!(found.exits(), Vec::from_iter(exits));
        let entries: Set = select(false, true).map(|e| e.1).chain([header]).collect();
        assert_eq!(distinct(found.entries()), entries);
        assert_eq!(found.is_reducible(), entries.len() == 1);
        let preheader = match select(false, true).collect::<Vec<_>>()[..] {
            [(from, _)] if cfg.successors(from).all(|to| to == header) => Some(from),
            _ => None,
        };
        assert_eq!(found.preheader(), preheader);
    }
}

fn innermost_and_depth(bodies: &Bodies, node: usize) -> (Option<usize>, usize) {
    let around = bodies.iter().filter(|(_, body)| body.contains(&node));
    let smallest = around.clone().min_by_key(|(_, body)| body.len());
    (smallest.map(|(&header, _)| header), around.count())
}

#[test]
fn loops_match_their_definition() {
    for_all_graphs(|cfg| {
        let (loops, bodies) = (Loops::new(cfg, &Dominators::new(cfg)), natural_loops(cfg));
        check_forest(cfg, &Vec::from_iter(loops.iter()), &bodies);
        assert!(loops.outermost().eq(loops.iter().filter(|l| l.depth() == 1)));
        for node in cfg.nodes() {
            let found = (loops.innermost(node).map(Loop::header), loops.depth(node));
            assert_eq!(found, innermost_and_depth(&bodies, node));
        }
    });
}

#[test]
fn cycles_match_their_definition() {
    for_all_graphs(|cfg| {
        let (forest, bodies) = (Cycles::new(cfg), cycles(cfg));
        check_forest(cfg, &Vec::from_iter(forest.iter()), &bodies);
        assert_eq!(forest.is_reducible(), bodies == natural_loops(cfg));
        for node in cfg.nodes() {
            let found = (forest.innermost(node).map(Loop::header), forest.depth(node));
            assert_eq!(found, innermost_and_depth(&bodies, node));
        }
    });
}
