//! Plans a chain in several ways, and keeps the cheapest.

use super::Unit;
use super::code::{BLOCK, Code};
use super::cost::Cycles;
use super::find::Chain;
use super::gather::Windows;
use super::layout::Order;
use super::select::Selector;
use super::sums::SumStyle;
use crate::refusal::Refusal;

/// The choices that hold for a whole plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Strategy {
    pub order: Order,
    /// Each output is cut into this many pieces, which are dealt to the blocks of the registers in
    /// turn. Data then crosses blocks only as it is loaded and stored, and at best not even then.
    pub pieces: usize,
    pub sums: SumStyle,
    pub windows: Windows,
}

struct Search<'a> {
    chain: &'a mut Chain,
    unit: Unit,
    is_in_loop: bool,
    best: Result<(Cycles, Code, Strategy), Refusal>,
}

/// Tries each order with each style of sum. With the best of those it tries the other choices.
pub(super) fn cheapest(
    chain: &mut Chain,
    unit: Unit,
    is_in_loop: bool,
) -> Result<(Cycles, Code), Refusal> {
    let counts = piece_counts(chain, unit);
    let styles = [SumStyle::Apart, SumStyle::Pairs, SumStyle::Fours];
    let styles = &styles[..if chain.terms.has_long_sums() { 3 } else { 1 }];
    let mut search = Search { chain, unit, is_in_loop, best: Err(Refusal::OddLength) };
    let (likely, others) = counts.split_at(counts.len().min(2));
    for order in [Order::InPlace, Order::ByShape, Order::ByField] {
        // In place the likeliest is the order of memory, and otherwise one piece to a block.
        let likely = likely.iter().skip(usize::from(order == Order::InPlace && likely.len() > 1));
        for (&pieces, &sums) in
            likely.flat_map(|pieces| styles.iter().map(move |sums| (pieces, sums)))
        {
            search.consider(Strategy { order, pieces, sums, windows: Windows::Fewest });
        }
    }
    if let Ok((.., best)) = search.best {
        let untried =
            others.iter().chain(likely.iter().filter(|_| best.order == Order::InPlace).take(1));
        untried.for_each(|&pieces| search.consider(Strategy { pieces, ..best }));
        likely.iter().for_each(|&pieces| {
            search.consider(Strategy { pieces, windows: Windows::Aligned, ..best })
        });
    }
    search.best.map(|(cycles, code, _)| (cycles, code))
}

/// The numbers of pieces to try. With as many as it has blocks, an output is in the order of memory.
fn piece_counts(chain: &Chain, unit: Unit) -> Vec<usize> {
    let first = &chain.outputs[0];
    let mut counts = vec![unit.blocks()];
    for count in [(first.lanes.len() * first.bits as usize / 8 / BLOCK).max(2), 4, 8, 16] {
        if unit.blocks() > 1 && count.is_multiple_of(unit.blocks()) && !counts.contains(&count) {
            counts.push(count);
        }
    }
    counts.retain(|&count| chain.outputs.iter().all(|it| it.lanes.len().is_multiple_of(count)));
    counts
}

impl Search<'_> {
    fn consider(&mut self, strategy: Strategy) {
        let Chain { terms, sources, outputs, records } = &mut *self.chain;
        let mut selector = Selector::new(terms, sources, self.unit, strategy);
        let outcome = selector.lay_out(outputs, *records).map(|()| {
            let cycles =
                self.unit.work_of_code(&selector.code, self.is_in_loop).cycles(self.unit.core());
            (cycles, selector.code, strategy)
        });
        match (&outcome, &self.best) {
            (Ok((new, ..)), Ok((old, ..))) if new >= old => {}
            (Err(_), Ok(_)) => {}
            _ => self.best = outcome,
        }
    }
}
