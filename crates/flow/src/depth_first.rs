//! The one depth-first search that all analyses share.

use alloc::{vec, vec::Vec};

use crate::graph::Node;

/// A step of the search. Nodes are numbered from 1 in the order of discovery, and 0 is a virtual
/// parent of all roots.
pub(crate) enum Step<'a, N, I> {
    /// `node` is new, and gets the next number.
    Enter { node: N, parent: u32 },
    /// An edge leads from the end of `path` to a node that was entered before.
    Revisit { from: u32, to: u32, path: &'a [(u32, I)] },
    /// All edges of this node have been followed.
    Leave(u32),
}

/// Searches from each root in turn. Returns each node's number, or 0 if it was not reached.
#[inline]
pub(crate) fn depth_first<N: Node, I: Iterator<Item = N>>(
    bound: usize,
    roots: impl IntoIterator<Item = N>,
    successors: impl Fn(N) -> I,
    mut visit: impl FnMut(Step<'_, N, I>),
) -> Vec<u32> {
    let mut numbers = vec![0; bound];
    let mut path: Vec<(u32, I)> = Vec::with_capacity(bound.min(64));
    let mut roots = roots.into_iter();
    let mut count = 0;
    loop {
        let (from, next) = match path.last_mut() {
            Some((from, edges)) => (*from, edges.next()),
            None => (0, roots.next()),
        };
        let Some(node) = next else {
            if path.pop().is_none() {
                return numbers;
            }
            visit(Step::Leave(from));
            continue;
        };
        match numbers[node.index()] {
            0 => {
                count += 1;
                numbers[node.index()] = count;
                visit(Step::Enter { node, parent: from });
                path.push((count, successors(node)));
            }
            to => visit(Step::Revisit { from, to, path: &path }),
        }
    }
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
