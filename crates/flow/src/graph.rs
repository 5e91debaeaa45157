//! The two traits through which the analyses see a graph.

/// A name for a node, such as a block id, that converts to and from a small index.
pub trait Node: Copy + Eq {
    /// The node's index, below [`Graph::node_bound`].
    fn index(self) -> usize;

    /// The inverse of [`index`](Self::index).
    fn from_index(index: usize) -> Self;
}

impl Node for usize {
    #[inline]
    fn index(self) -> usize {
        self
    }

    #[inline]
    fn from_index(index: usize) -> Self {
        index
    }
}

impl Node for u32 {
    #[inline]
    fn index(self) -> usize {
        self as usize
    }

    #[inline]
    fn from_index(index: usize) -> Self {
        index as u32
    }
}

/// A directed graph with one entry, and with fewer than 2³¹ nodes and edges.
///
/// Any shape is allowed: repeated edges, edges to the entry, unreachable nodes, several exits or
/// none. An exit is a node without successors.
pub trait Graph {
    /// The name of a node.
    type Node: Node;

    /// A number above every node's index. Tables have this many rows, so keep it tight.
    fn node_bound(&self) -> usize;

    /// Where execution starts.
    fn entry(&self) -> Self::Node;

    /// The targets of the edges that leave `node`, in the same order on each call.
    fn successors(&self, node: Self::Node) -> impl Iterator<Item = Self::Node>;

    /// Every node once, in layout order. Override this if some indices are unused.
    fn nodes(&self) -> impl Iterator<Item = Self::Node> {
        (0..self.node_bound()).map(Self::Node::from_index)
    }
}

/// The edges that leave `sources`, as pairs of source and target.
pub(crate) fn edges_from<G: Graph>(
    graph: &G,
    sources: impl Iterator<Item = G::Node>,
) -> impl Iterator<Item = (G::Node, G::Node)> {
    sources.flat_map(|from| graph.successors(from).map(move |to| (from, to)))
}
