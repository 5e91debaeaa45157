//! Shapes on which a recursive analysis overflows its stack.

use passwright_flow::{Cycles, Dataflow, Dominators, Frontiers, Loops, PostDominators, Regions};

use crate::cfg::Cfg;
use crate::dataflow::Bits;

const N: usize = 50_000;

#[test]
fn deeply_nested_loops() {
    // Headers are 0..N, and the latch of header `h` is 2N - 1 - h.
    let edges = (0..=2 * N).map(|node| match node {
        _ if node < N => vec![node + 1],
        _ if node < 2 * N => vec![2 * N - 1 - node, node + 1],
        _ => vec![],
    });
    let cfg = Cfg::new(edges.collect());
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    assert_eq!(loops.depth(N), N);
    assert_eq!(loops.iter().flat_map(|l| l.exit_edges()).count(), N);
    let frontiers = Frontiers::new(&cfg, &dominators);
    assert_eq!(frontiers.search().iterated([N]).len(), N);
    let regions = Regions::new(&cfg, &dominators, &PostDominators::new(&cfg));
    assert_eq!(regions.innermost(N).unwrap().depth(), N);
    assert_ne!(*Bits::<false>.solve(&cfg).before(0), 0);
}

#[test]
fn a_ladder_entered_at_both_ends() {
    let edges = (0..=N).map(|node| match node {
        0 => vec![1, N],
        1 => vec![2],
        N => vec![N - 1],
        _ => vec![node - 1, node + 1],
    });
    let cfg = Cfg::new(edges.collect());
    let cycles = Cycles::new(&cfg);
    assert_eq!(cycles.depth(N), N - 1);
    assert!(cycles.iter().all(|c| c.entries().eq([c.header(), N])));
    assert_eq!(Dominators::new(&cfg).children(0).count(), N);
    assert_eq!(PostDominators::new(&cfg).exits(), [N]);
}
