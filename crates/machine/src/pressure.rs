//! Liveness of values, and how many registers the live ones fill.
//!
//! Liveness spreads back from the reads of 64 values at a time, so no set is kept for each block.

use std::collections::BinaryHeap;

use passwright_flow::Graph;

use crate::rows::Rows;
use crate::{BlockId, Definitions, Origin, User, Value};

/// How many registers are live after each instruction.
#[derive(Clone, Debug)]
pub struct Pressure {
    after: Vec<u32>,
    /// By value. That of a value which nothing needs is 0.
    weights: Vec<u32>,
}

impl Pressure {
    /// `weight` says how many registers a value fills. The inputs of a join must have no weight
    /// unless the join has one.
    pub fn new(definitions: &Definitions, weight: impl Fn(Value) -> u32) -> Self {
        let listing = definitions.listing();
        let needed = definitions.needed();
        let weights: Vec<_> = definitions
            .values()
            .map(|value| if needed[value.index()] { weight(value) } else { 0 })
            .collect();
        let mut at_start = vec![0_i64; listing.node_bound()];
        let mut steps = vec![0_i64; listing.reads.len()];
        each_range(definitions, &weights, |values, bits, event| {
            let weight = i64::from(weights[values[0].index()]) * i64::from(bits.count_ones());
            match event {
                Event::LiveIn(block) => at_start[block.index()] += weight,
                Event::Starts(inst) => steps[inst] += weight,
                Event::Ends(inst) => steps[inst] -= weight,
            }
        });
        let mut after = vec![0; steps.len()];
        for &block in definitions.dominators().preorder() {
            let mut live = at_start[block.index()];
            for inst in listing.insts(block) {
                live += steps[inst];
                after[inst] = u32::try_from(live).unwrap_or(u32::MAX);
            }
        }
        Self { after, weights }
    }

    /// The registers that are live just after `inst`.
    #[inline]
    pub fn after(&self, inst: usize) -> u32 {
        self.after[inst]
    }

    /// The first instruction after which the most registers are live, and their number.
    pub fn peak(&self) -> Option<(usize, u32)> {
        self.after.iter().copied().enumerate().rev().max_by_key(|&(_, live)| live)
    }

    /// The values that make up [`after`](Self::after), in rising order.
    pub fn live_after(&self, definitions: &Definitions, inst: usize) -> Vec<Value> {
        let block = definitions.listing().block(inst);
        let so_far = definitions.listing().insts(block).start..=inst;
        let mut balance = vec![0; definitions.count()];
        each_range(definitions, &self.weights, |values, bits, event| {
            let step = match event {
                Event::LiveIn(other) if other == block => 1,
                Event::Starts(other) if so_far.contains(&other) => 1,
                Event::Ends(other) if so_far.contains(&other) => -1,
                _ => return,
            };
            for (bit, value) in values.iter().enumerate() {
                balance[value.index()] += step * (bits >> bit & 1) as i32;
            }
        });
        definitions.values().filter(|value| balance[value.index()] > 0).collect()
    }
}

/// An end of the part of a block in which a value is live.
enum Event {
    LiveIn(BlockId),
    Starts(usize),
    Ends(usize),
}

/// For each block, a bit for each value of a batch.
#[derive(Clone, Copy, Default)]
struct Masks {
    defined: u64,
    live_in: u64,
    live_out: u64,
    is_touched: bool,
    is_queued: bool,
}

struct Batch {
    predecessors: Rows<BlockId>,
    /// By block: its place in reverse postorder.
    ranks: Vec<u32>,
    masks: Vec<Masks>,
    touched: Vec<BlockId>,
    queue: BinaryHeap<(u32, BlockId)>,
}

/// Reports where each value with a weight is live. A report is about the values whose bits are set,
/// and they all have one weight.
fn each_range(
    definitions: &Definitions,
    weights: &[u32],
    mut report: impl FnMut(&[Value], u64, Event),
) {
    let listing = definitions.listing();
    let home = |value| match definitions.origin(value) {
        Origin::Entry => listing.entry(),
        Origin::Write(inst) => listing.block(inst as usize),
        Origin::Join(block) => block,
    };
    let mut crossing = Vec::new();
    for value in definitions.values().filter(|value| weights[value.index()] > 0) {
        let block = home(value);
        match definitions.origin(value) {
            Origin::Write(inst) => report(&[value], 1, Event::Starts(inst as usize)),
            _ => report(&[value], 1, Event::LiveIn(block)),
        }
        match definitions.users(value) {
            // In the order of time, the users in the value's own block come first.
            [.., User::Inst(last)] if listing.block(*last as usize) == block => {
                report(&[value], 1, Event::Ends(*last as usize))
            }
            _ => crossing.push(value),
        }
    }
    let mut batch = Batch::new(definitions);
    crossing.sort_by_key(|value| weights[value.index()]);
    let alike = crossing.chunk_by(|a, b| weights[a.index()] == weights[b.index()]);
    for values in alike.flat_map(|values| values.chunks(64)) {
        for (bit, &value) in values.iter().enumerate() {
            batch.touch(home(value)).defined |= 1 << bit;
            for &user in definitions.users(value) {
                match user {
                    User::Inst(inst) => batch.need(listing.block(inst as usize), 1 << bit),
                    User::Join(join, from) if weights[join.index()] > 0 => {
                        batch.need_after(from, 1 << bit)
                    }
                    User::Join(..) => {}
                }
            }
        }
        batch.spread();
        for (bit, &value) in values.iter().enumerate() {
            let mut later = None;
            for &user in definitions.users(value).iter().rev() {
                let User::Inst(inst) = user else { continue };
                let block = listing.block(inst as usize);
                if later.replace(block) != Some(block)
                    && batch.masks[block.index()].live_out >> bit & 1 == 0
                {
                    report(&[value], 1, Event::Ends(inst as usize));
                }
            }
        }
        for block in batch.touched.drain(..) {
            let live_in = std::mem::take(&mut batch.masks[block.index()]).live_in;
            report(values, live_in, Event::LiveIn(block));
        }
    }
}

impl Batch {
    fn new(definitions: &Definitions) -> Self {
        let (listing, order) =
            (definitions.listing(), definitions.dominators().reverse_postorder());
        let edges: Vec<_> = order
            .iter()
            .flat_map(|&from| listing.successors(from).map(move |to| (to.0, from)))
            .collect();
        let mut ranks = vec![0; listing.node_bound()];
        order.iter().zip(0..).for_each(|(block, rank)| ranks[block.index()] = rank);
        Self {
            predecessors: Rows::grouped(ranks.len(), &edges),
            masks: vec![Masks::default(); ranks.len()],
            ranks,
            touched: Vec::new(),
            queue: BinaryHeap::new(),
        }
    }

    fn touch(&mut self, block: BlockId) -> &mut Masks {
        let masks = &mut self.masks[block.index()];
        if !std::mem::replace(&mut masks.is_touched, true) {
            self.touched.push(block);
        }
        masks
    }

    /// Notes that something in `block` needs the values of `bits`.
    fn need(&mut self, block: BlockId, bits: u64) {
        let masks = self.touch(block);
        let new = bits & !masks.defined & !masks.live_in;
        masks.live_in |= new;
        if new != 0 && !std::mem::replace(&mut masks.is_queued, true) {
            self.queue.push((self.ranks[block.index()], block));
        }
    }

    fn need_after(&mut self, block: BlockId, bits: u64) {
        self.touch(block).live_out |= bits;
        self.need(block, bits);
    }

    fn spread(&mut self) {
        while let Some((_, block)) = self.queue.pop() {
            self.masks[block.index()].is_queued = false;
            for edge in self.predecessors.range(block.index()) {
                self.need_after(self.predecessors.items[edge], self.masks[block.index()].live_in);
            }
        }
    }
}
