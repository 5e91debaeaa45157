use passwright_flow::{Dataflow, Direction, Graph};

use crate::cfg::{Cfg, for_all_graphs};

/// Each node sets its own bit and clears its neighbours'. Some edges drop the even bits.
pub struct Bits<const FORWARD: bool>;

const BOUNDARY: u64 = 1 << 40;

fn cross(source: usize, target: usize, fact: u64) -> u64 {
    match (2 * source + target) % 5 {
        0 => fact & 0xaaaa_aaaa_aaaa_aaaa,
        _ => fact,
    }
}

impl<const FORWARD: bool> Dataflow<usize> for Bits<FORWARD> {
    type Fact = u64;
    const DIRECTION: Direction = match FORWARD {
        true => Direction::Forward,
        false => Direction::Backward,
    };

    fn bottom(&self) -> u64 {
        0
    }

    fn boundary(&self, _: usize) -> u64 {
        BOUNDARY
    }

    fn join(&self, into: &mut u64, other: &u64) -> bool {
        std::mem::replace(into, *into | other) != *into
    }

    fn transfer(&self, node: usize, fact: &mut u64) {
        *fact = *fact & !(7 << (node % 32)) | 2 << (node % 32);
    }

    fn join_edge(&self, source: usize, target: usize, into: &mut u64, other: &u64) -> bool {
        self.join(into, &cross(source, target, *other))
    }
}

/// The input and output of each node, by recomputing everything until nothing changes.
fn round_robin<const FORWARD: bool>(cfg: &Cfg) -> Vec<(u64, u64)> {
    let nodes = match FORWARD {
        true => cfg.reachable(),
        false => cfg.nodes().collect(),
    };
    let mut facts = vec![(0, 0); cfg.node_bound()];
    loop {
        let old = facts.clone();
        for &node in &nodes {
            let (is_boundary, flows): (bool, Vec<u64>) = if FORWARD {
                let sources = cfg.nodes().filter(|&from| cfg.edges[from].contains(&node));
                let flows = sources.map(|from| cross(from, node, old[from].1));
                (node == cfg.entry(), flows.collect())
            } else {
                let flows = cfg.successors(node).map(|to| cross(node, to, old[to].1));
                (cfg.edges[node].is_empty(), flows.collect())
            };
            let input = (flows.iter()).fold(u64::from(is_boundary) * BOUNDARY, |a, b| a | b);
            facts[node] = (input, input);
            Bits::<FORWARD>.transfer(node, &mut facts[node].1);
        }
        if facts == old {
            return facts;
        }
    }
}

#[test]
fn solutions_are_least_fixed_points() {
    for_all_graphs(|cfg| {
        let (forward, backward) = (Bits::<true>.solve(cfg), Bits::<false>.solve(cfg));
        let (down, up) = (round_robin::<true>(cfg), round_robin::<false>(cfg));
        for node in cfg.nodes() {
            assert_eq!((*forward.before(node), *forward.after(node)), down[node]);
            assert_eq!((*backward.after(node), *backward.before(node)), up[node]);
        }
    });
}
