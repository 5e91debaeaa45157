//! The dominator forest behind both dominators and post-dominators.
//!
//! The method is Semi-NCA, from Georgiadis, "Linear-Time Algorithms for Dominators and Related
//! Problems" (2005). Its second phase climbs the tree, which is quadratic on some graphs; the jump
//! pointers of Myers, "An Applicative Random-Access Stack" (1983), make each climb logarithmic.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use crate::NONE;
use crate::depth_first::{Step, depth_first};
use crate::graph::Node;

/// A forest whose nodes have positions in preorder, so that each subtree is a range.
#[derive(Clone, Debug)]
pub(crate) struct Tree<N> {
    /// By node index; `NONE` for a node outside the forest.
    positions: Vec<u32>,
    /// By position.
    links: Vec<Links>,
    /// The preorder of the forest, then the reverse postorder of the graph.
    orders: Vec<N>,
}

/// Positions of related nodes, or `NONE` above a root.
#[derive(Clone, Copy, Debug, Default)]
struct Links {
    parent: u32,
    /// An ancestor, chosen so that any other is a logarithmic number of steps away.
    jump: u32,
    /// Just past the subtree.
    end: u32,
    depth: u32,
}

/// What construction keeps for a node. Nodes are named by their depth-first numbers.
#[derive(Clone, Copy, Default)]
struct Vertex {
    index: u32,
    /// The parent in the search, and in the end the immediate dominator.
    parent: u32,
    /// The parent in the compressed forest, and in the end the jump pointer.
    ancestor: u32,
    semi: u32,
    /// The least semidominator from here up to `ancestor`, which is left out.
    least: u32,
    /// The head of the list of edges from higher numbers.
    incoming: u32,
    /// The next node in reverse postorder.
    next: u32,
    depth: u32,
    size: u32,
}

impl<N: Node> Tree<N> {
    /// The dominators of a graph whose virtual entry has an edge to each of `roots`.
    pub fn new<I: Iterator<Item = N>>(
        bound: usize,
        roots: impl IntoIterator<Item = N>,
        successors: impl Fn(N) -> I,
    ) -> Self {
        let mut vertices = Vec::with_capacity(bound + 1);
        vertices.push(Vertex::default());
        let mut edges: Vec<(u32, u32)> = Vec::new();
        let numbers = depth_first(bound, roots, successors, |step| match step {
            Step::Enter { node, parent } => vertices.push(Vertex {
                index: node.index() as u32,
                parent,
                ancestor: parent,
                semi: parent,
                incoming: NONE,
                size: 1,
                ..Vertex::default()
            }),
            Step::Revisit { from, to } => {
                let target = &mut vertices[to as usize];
                if from < to {
                    target.semi = target.semi.min(from);
                } else if from > to {
                    if edges.is_empty() {
                        edges.reserve(bound);
                    }
                    edges.push((from, target.incoming));
                    target.incoming = edges.len() as u32 - 1;
                }
            }
            Step::Leave(number) => {
                vertices[number as usize].next = vertices[0].next;
                vertices[0].next = number;
            }
        });
        find_semidominators(&mut vertices, &edges);
        find_dominators(&mut vertices);
        Self::lay_out(&mut vertices, numbers)
    }

    /// Gives out positions, with siblings in reverse postorder.
    fn lay_out(vertices: &mut [Vertex], mut positions: Vec<u32>) -> Self {
        let count = vertices.len() - 1;
        positions.fill(NONE);
        let mut links = vec![Links::default(); count];
        let mut orders = match vertices.get(1) {
            Some(first) => vec![N::from_index(first.index as usize); 2 * count],
            None => Vec::new(),
        };
        // From here on `semi` is a node's position, and `least` that of its next child.
        (vertices[0].semi, vertices[0].least) = (NONE, 0);
        let mut number = vertices[0].next as usize;
        for rank in 0..count {
            let vertex = vertices[number];
            let position = vertices[vertex.parent as usize].least;
            vertices[vertex.parent as usize].least += vertex.size;
            (vertices[number].semi, vertices[number].least) = (position, position + 1);
            positions[vertex.index as usize] = position;
            links[position as usize] = Links {
                parent: vertices[vertex.parent as usize].semi,
                jump: vertices[vertex.ancestor as usize].semi,
                end: position + vertex.size,
                depth: vertex.depth - 1,
            };
            let node = N::from_index(vertex.index as usize);
            (orders[position as usize], orders[count + rank]) = (node, node);
            number = vertex.next as usize;
        }
        Self { positions, links, orders }
    }

    pub fn preorder(&self) -> &[N] {
        &self.orders[..self.links.len()]
    }

    pub fn reverse_postorder(&self) -> &[N] {
        &self.orders[self.links.len()..]
    }

    pub fn position(&self, node: N) -> Option<usize> {
        let position = *self.positions.get(node.index())?;
        (position != NONE).then_some(position as usize)
    }

    /// The positions of `node` and its descendants; empty for a node outside the forest.
    pub fn span(&self, node: N) -> Range<usize> {
        self.position(node).map_or(0..0, |start| start..self.links[start].end as usize)
    }

    pub fn parent(&self, node: N) -> Option<N> {
        let parent = self.links[self.position(node)?].parent;
        (parent != NONE).then(|| self.orders[parent as usize])
    }

    pub fn depth(&self, node: N) -> Option<usize> {
        Some(self.links[self.position(node)?].depth as usize)
    }

    /// Whether `b` is in the subtree of `a`, or outside the forest.
    pub fn covers(&self, a: N, b: N) -> bool {
        self.position(b).is_none_or(|b| self.span(a).contains(&b))
    }

    pub fn children(&self, node: N) -> impl Iterator<Item = N> {
        let span = self.span(node);
        self.siblings(span.start + 1..span.end)
    }

    pub fn roots(&self) -> impl Iterator<Item = N> {
        self.siblings(0..self.links.len())
    }

    fn siblings(&self, mut span: Range<usize>) -> impl Iterator<Item = N> {
        core::iter::from_fn(move || {
            let position = span.next()?;
            span.start = self.links[position].end as usize;
            Some(self.orders[position])
        })
    }

    pub fn common_ancestor(&self, a: N, b: N) -> Option<N> {
        let (mut at, b) = (self.position(a)? as u32, self.position(b)? as u32);
        let is_above = |at: u32| at == NONE || (at..self.links[at as usize].end).contains(&b);
        while !is_above(at) {
            let Links { parent, jump, .. } = self.links[at as usize];
            at = if is_above(jump) { parent } else { jump };
        }
        (at != NONE).then(|| self.orders[at as usize])
    }
}

fn find_semidominators(vertices: &mut [Vertex], edges: &[(u32, u32)]) {
    for number in (1..vertices.len()).rev() {
        let Vertex { mut semi, mut incoming, .. } = vertices[number];
        while let Some(&(from, next)) = edges.get(incoming as usize) {
            semi = semi.min(least_above(vertices, from, number as u32));
            incoming = next;
        }
        (vertices[number].semi, vertices[number].least) = (semi, semi);
    }
}

/// The least semidominator of `from` and those of its ancestors whose number is above `limit`.
/// Halves the path on the way.
fn least_above(vertices: &mut [Vertex], mut from: u32, limit: u32) -> u32 {
    let mut least = NONE;
    while from > limit {
        let ancestor = vertices[from as usize].ancestor;
        if ancestor > limit {
            let above = vertices[ancestor as usize];
            let vertex = &mut vertices[from as usize];
            vertex.least = vertex.least.min(above.least);
            vertex.ancestor = above.ancestor;
        }
        least = least.min(vertices[from as usize].least);
        from = vertices[from as usize].ancestor;
    }
    least
}

/// A node's dominator is the nearest dominator of its parent that is not below its semidominator.
fn find_dominators(vertices: &mut [Vertex]) {
    for number in 1..vertices.len() {
        let Vertex { mut parent, semi, .. } = vertices[number];
        while parent > semi {
            let above = &vertices[parent as usize];
            parent = if above.ancestor >= semi { above.ancestor } else { above.parent };
        }
        let above = vertices[parent as usize];
        let first = vertices[above.ancestor as usize];
        let second = vertices[first.ancestor as usize];
        let jumps_are_equal = above.depth - first.depth == first.depth - second.depth;
        let vertex = &mut vertices[number];
        vertex.parent = parent;
        vertex.depth = above.depth + 1;
        vertex.ancestor = if jumps_are_equal { first.ancestor } else { parent };
    }
    for number in (1..vertices.len()).rev() {
        let Vertex { parent, size, .. } = vertices[number];
        vertices[parent as usize].size += size;
    }
}
