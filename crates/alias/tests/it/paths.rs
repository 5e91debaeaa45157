use std::collections::HashSet;

use passwright_alias::{
    Effect, Location, ModRef, Object, ObjectKind, Offset, Paths, Point, Varies,
};
use passwright_flow::Graph;
use proptest::collection::vec;
use proptest::prelude::*;

const LENGTH: usize = 3;

pub struct Cfg(pub Vec<Vec<usize>>);

impl Graph for Cfg {
    type Node = usize;

    fn node_bound(&self) -> usize {
        self.0.len()
    }

    fn entry(&self) -> usize {
        0
    }

    fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.0[block].iter().copied()
    }
}

fn point(number: usize) -> Point<usize> {
    Point { block: number / LENGTH, index: number % LENGTH }
}

impl Cfg {
    /// What can run after `start`, up to and including the next run of `stop`.
    fn after(&self, start: Point<usize>, stop: Point<usize>) -> HashSet<Point<usize>> {
        let (mut found, mut pending) = (HashSet::new(), vec![start]);
        while let Some(Point { block, index }) = pending.pop() {
            let next = match index + 1 {
                LENGTH => self.successors(block).map(|block| Point { block, index: 0 }).collect(),
                index => vec![Point { block, index }],
            };
            pending.extend(next.into_iter().filter(|&at| found.insert(at) && at != stop));
        }
        found
    }
}

proptest! {
    #![proptest_config(crate::config())]

    #[test]
    fn between_matches_its_definition(edges in vec(vec(0..6usize, 0..3), 6), from in 0..18usize, to in 0..18usize) {
        let (cfg, from, to) = (Cfg(edges), point(from), point(to));
        let between = Paths::new(&cfg, |_| LENGTH).between(from, to);
        let mut expected = cfg.after(from, from);
        expected.retain(|&at| at != from && cfg.after(at, from).contains(&to));
        prop_assert_eq!(between.points().count(), expected.len());
        prop_assert_eq!(between.points().collect::<HashSet<_>>(), expected);
        let bypassed = to == point(0) || from != point(0) && cfg.after(point(0), from).contains(&to);
        prop_assert_eq!(between.start_dominates_end(), !bypassed);
    }
}

#[test]
fn a_path_around_the_loop_sees_the_next_index() {
    let cfg = Cfg(vec![vec![1], vec![1]]);
    let element = |plus| {
        let index = Offset::variable("i", 0..=99, Varies::BY_ITERATION);
        Location::new(Object::new("a", ObjectKind::Global), (index + plus) * 4, 4)
    };
    let paths = Paths::new(&cfg, |_| LENGTH);
    let store = |at| (at == point(4)).then(|| Effect::Access(ModRef::Mod, element(-1)));
    assert_eq!(paths.clobber(point(3), point(5), &element(0), store), None);
    assert_eq!(paths.clobber(point(5), point(5), &element(0), store).unwrap().at, point(4));
}
