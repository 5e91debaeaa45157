//! The one depth-first search that all analyses share.

use alloc::{vec, vec::Vec};

use crate::graph::Node;

/// A step of the search. Nodes are numbered from 1 in the order of discovery, and 0 is a virtual
/// parent of all roots.
pub(crate) enum Step<N> {
    /// `node` is new, and gets the next number.
    Enter { node: N, parent: u32 },
    /// An edge leads to a node that was entered before.
    Revisit { from: u32, to: u32 },
    /// All edges of this node have been followed.
    Leave(u32),
}

/// Marks an entry of the stack as the number to return to. Any other is the index of a successor.
const RETURN: u32 = 1 << 31;

/// Searches from each root in turn. Returns each node's number, or 0 if it was not reached.
#[inline]
pub(crate) fn depth_first<N: Node, I: Iterator<Item = N>>(
    bound: usize,
    roots: impl IntoIterator<Item = N>,
    successors: impl Fn(N) -> I,
    mut visit: impl FnMut(Step<N>),
) -> Vec<u32> {
    let mut numbers = vec![0; bound];
    let mut stack: Vec<u32> = Vec::with_capacity(bound + 4);
    let mut roots = roots.into_iter().map(|root| root.index() as u32);
    let (mut current, mut count) = (0, 0);
    while let Some(entry) = stack.pop().or_else(|| roots.next()) {
        if entry & RETURN != 0 {
            visit(Step::Leave(current));
            current = entry & !RETURN;
        } else if numbers[entry as usize] != 0 {
            visit(Step::Revisit { from: current, to: numbers[entry as usize] });
        } else {
            let node = N::from_index(entry as usize);
            visit(Step::Enter { node, parent: current });
            stack.push(current | RETURN);
            count += 1;
            (current, numbers[entry as usize]) = (count, count);
            let first = stack.len();
            successors(node).for_each(|next| stack.push(next.index() as u32));
            match &mut stack[first..] {
                [a, b] => core::mem::swap(a, b),
                several => several.reverse(),
            }
        }
    }
    numbers
}

/// The nodes that `roots` reach, each before its successors except along edges that close a cycle.
pub(crate) fn reverse_postorder<N: Node, I: Iterator<Item = N>>(
    bound: usize,
    roots: impl IntoIterator<Item = N>,
    successors: impl Fn(N) -> I,
) -> Vec<N> {
    let mut entered = Vec::with_capacity(bound);
    let mut order = Vec::with_capacity(bound);
    depth_first(bound, roots, successors, |step| match step {
        Step::Enter { node, .. } => entered.push(node),
        Step::Revisit { .. } => {}
        Step::Leave(number) => order.push(entered[number as usize - 1]),
    });
    order.reverse();
    order
}
