//! Many short lists in two allocations.

use alloc::{vec, vec::Vec};

use crate::graph::{Graph, Node, edges_from};

/// One list of `T` for each key below a bound.
#[derive(Clone, Debug)]
pub(crate) struct Adjacency<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Adjacency<T> {
    /// Groups items by key, keeping their order.
    pub fn new(bound: usize, pairs: &[(u32, T)]) -> Self {
        let mut starts = vec![0; bound + 1];
        for &(key, _) in pairs {
            starts[key as usize] += 1;
        }
        for key in 1..=bound {
            starts[key] += starts[key - 1];
        }
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs.iter().rev() {
            starts[key as usize] -= 1;
            items[starts[key as usize] as usize] = item;
        }
        Self { starts, items }
    }

    /// Where the list of `key` starts in [`items`](Self::items). `key` may equal the bound.
    pub fn start(&self, key: usize) -> usize {
        self.starts[key] as usize
    }

    pub fn get(&self, key: usize) -> &[T] {
        &self.items[self.start(key)..self.start(key + 1)]
    }

    /// All lists, end to end.
    pub fn items(&self) -> &[T] {
        &self.items
    }
}

impl<N: Node> Adjacency<N> {
    /// For each node, its predecessors among `sources`, once for each edge.
    pub fn predecessors(graph: &impl Graph<Node = N>, sources: impl Iterator<Item = N>) -> Self {
        let mut pairs = Vec::with_capacity(2 * graph.node_bound());
        edges_from(graph, sources).for_each(|(from, to)| pairs.push((to.index() as u32, from)));
        Self::new(graph.node_bound(), &pairs)
    }

    pub fn of(&self, node: N) -> impl Iterator<Item = N> {
        self.get(node.index()).iter().copied()
    }
}
