//! Nested sets of nodes: the shape that loops, cycles and regions share.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use crate::NONE;
use crate::adjacency::Adjacency;
use crate::graph::Node;

/// Sets of which any two are disjoint or nested, numbered in preorder.
#[derive(Clone, Debug)]
pub(crate) struct Nest<N> {
    sets: Vec<Set>,
    /// By node index.
    innermost: Vec<u32>,
    /// By set: the nodes that are in none of its children.
    members: Adjacency<N>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Set {
    parent: u32,
    /// Just past the last descendant.
    end: u32,
    /// The number of sets around this one.
    depth: u32,
}

impl<N: Node> Nest<N> {
    /// `parents` gives each set's parent, which comes before it, or `NONE`. `members` pairs nodes
    /// with their innermost sets. Also returns the number that each set has in the result.
    pub fn new(bound: usize, parents: &[u32], mut members: Vec<(u32, N)>) -> (Self, Vec<u32>) {
        let mut sizes = vec![1; parents.len()];
        for (set, &parent) in parents.iter().enumerate().rev() {
            if parent != NONE {
                sizes[parent as usize] += sizes[set];
            }
        }
        let mut sets = vec![Set::default(); parents.len()];
        let mut numbers: Vec<u32> = Vec::with_capacity(parents.len());
        let mut next_root = 0;
        for (&parent, size) in parents.iter().zip(sizes) {
            let parent = numbers.get(parent as usize).copied().unwrap_or(NONE);
            // A set's `end` grows as its children are placed.
            let (next, depth) = match sets.get_mut(parent as usize) {
                Some(parent) => (&mut parent.end, parent.depth + 1),
                None => (&mut next_root, 0),
            };
            let number = core::mem::replace(next, *next + size);
            let end = number + 1;
            sets[number as usize] = Set { parent, end, depth };
            numbers.push(number);
        }
        let mut innermost = vec![NONE; if sets.is_empty() { 0 } else { bound }];
        for (set, node) in &mut members {
            *set = numbers[*set as usize];
            innermost[node.index()] = *set;
        }
        let members = Adjacency::new(sets.len(), &members);
        let nest = Self { sets, innermost, members };
        (nest, numbers)
    }

    pub fn len(&self) -> usize {
        self.sets.len()
    }

    pub fn innermost(&self, node: N) -> Option<usize> {
        let set = *self.innermost.get(node.index())?;
        (set != NONE).then_some(set as usize)
    }

    pub fn parent(&self, set: usize) -> Option<usize> {
        let parent = self.sets[set].parent;
        (parent != NONE).then_some(parent as usize)
    }

    pub fn depth(&self, set: usize) -> usize {
        self.sets[set].depth as usize
    }

    /// `set` and all sets inside it.
    pub fn descendants(&self, set: usize) -> Range<usize> {
        set..self.sets[set].end as usize
    }

    pub fn children(&self, set: usize) -> impl Iterator<Item = usize> {
        self.outermost(set + 1..self.descendants(set).end)
    }

    /// The sets of `range` that are in no other set of it.
    pub fn outermost(&self, mut range: Range<usize>) -> impl Iterator<Item = usize> {
        core::iter::from_fn(move || {
            let set = range.next()?;
            range.start = self.descendants(set).end;
            Some(set)
        })
    }

    pub fn contains(&self, set: usize, node: N) -> bool {
        self.innermost(node).is_some_and(|inner| self.descendants(set).contains(&inner))
    }

    pub fn own_nodes(&self, set: usize) -> &[N] {
        self.members.get(set)
    }

    /// The set's own nodes, then those of the sets inside it.
    pub fn nodes(&self, set: usize) -> &[N] {
        let end = self.descendants(set).end;
        &self.members.items()[self.members.start(set)..self.members.start(end)]
    }
}
