//! The analyses of a listing against searches that follow their definitions.

use std::collections::BTreeSet;

use passwright_flow::Graph;
use passwright_machine::{BlockId, Definitions, Listing, Origin, Pressure, Unit, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const UNITS: u32 = 5;

/// For each block, its successors and what each instruction reads and writes.
type Code = Vec<(Vec<usize>, Vec<(Vec<u32>, u32)>)>;

fn listing(code: &Code) -> Listing {
    let mut listing = Listing::new(UNITS as usize);
    listing.end_block(&[BlockId(1)]);
    for (successors, insts) in code {
        for (reads, write) in insts {
            listing.push(&reads.iter().copied().map(Unit).collect::<Vec<_>>(), &[Unit(*write)]);
        }
        listing.end_block(
            &successors
                .iter()
                .map(|next| BlockId(1 + (next % code.len()) as u32))
                .collect::<Vec<_>>(),
        );
    }
    listing
}

/// The instructions that `inst` leads to, up to and with the next write of `unit` on each path.
fn reach(listing: &Listing, writes: &[u32], inst: usize, unit: u32) -> BTreeSet<usize> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![inst]);
    while let Some(at) = pending.pop() {
        let block = listing.block(at);
        let mut next: Vec<_> =
            listing.successors(block).map(|next| listing.insts(next).start).collect();
        if at + 1 < listing.insts(block).end {
            next = vec![at + 1];
        }
        pending.extend(next.into_iter().filter(|&next| seen.insert(next) && writes[next] != unit));
    }
    seen
}

fn writers(definitions: &Definitions, value: Value) -> BTreeSet<usize> {
    let (mut seen, mut pending) = (BTreeSet::from([value]), vec![value]);
    while let Some(value) = pending.pop() {
        pending.extend(
            definitions
                .inputs(value)
                .iter()
                .map(|input| input.1)
                .filter(|&input| seen.insert(input)),
        );
    }
    let writer = |value| {
        if let Origin::Write(inst) = definitions.origin(value) { Some(inst as usize) } else { None }
    };
    seen.into_iter().filter_map(writer).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn definitions_and_pressure_agree_with_searches(
        code in vec((vec(0..8_usize, 0..3), vec((vec(0..UNITS, 0..3), 0..UNITS), 1..4)), 1..8),
    ) {
        let (reads, writes): (Vec<_>, Vec<_>) = code.iter().flat_map(|block| block.1.clone()).unzip();
        let definitions = Definitions::new(listing(&code));
        let listing = definitions.listing();
        let reachable: Vec<_> = (0..writes.len()).filter(|&inst| definitions.dominators().is_reachable(listing.block(inst))).collect();
        let pressure = Pressure::new(&definitions, |value| 1 << definitions.unit(value).0);
        for &inst in &reachable {
            let mut live = 0;
            for unit in 0..UNITS {
                let reaches = |&&from: &&usize| writes[from] == unit && reach(listing, &writes, from, unit).contains(&inst);
                let value = definitions.before(inst, Unit(unit));
                if let Some(value) = value {
                    prop_assert_eq!(writers(&definitions, value), reachable.iter().filter(reaches).copied().collect());
                }
                if let Some(index) = reads[inst].iter().position(|&read| read == unit) {
                    prop_assert_eq!(value, Some(definitions.reads(inst)[index]));
                }
                live |= u32::from(reach(listing, &writes, inst, unit).iter().any(|&later| reads[later].contains(&unit))) << unit;
            }
            prop_assert_eq!(pressure.after(inst), live);
            let listed = pressure.live_after(&definitions, inst);
            prop_assert_eq!(listed.iter().map(|&value| 1 << definitions.unit(value).0).sum::<u32>(), live);
        }
    }
}

/// A search that met the edges to every outer loop for each counter would take minutes here.
#[test]
fn the_counters_of_deeply_nested_loops_have_one_join_each() {
    const DEPTH: u32 = 20_000;
    let mut listing = Listing::new(DEPTH as usize);
    for counter in 0..DEPTH {
        listing.push(&[], &[Unit(counter)]);
        listing.end_block(&[BlockId(counter + 1)]);
    }
    listing.end_block(&[BlockId(DEPTH + 1)]);
    for (counter, next) in (0..DEPTH).rev().zip(DEPTH + 2..) {
        listing.push(&[Unit(counter)], &[Unit(counter)]);
        listing.end_block(&[BlockId(counter + 1), BlockId(next)]);
    }
    listing.end_block(&[]);

    let definitions = Definitions::new(listing);
    for counter in 0..DEPTH {
        let joined =
            definitions.joins(BlockId(counter + 1)).iter().map(|&join| definitions.unit(join));
        assert!(joined.eq([Unit(counter)]));
    }
}
