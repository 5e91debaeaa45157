//! Disjoint sets, for collapsing an inner loop into its header.

use alloc::vec::Vec;

/// Sets of indices. The caller chooses each set's representative.
pub(crate) struct UnionFind(Vec<u32>);

impl UnionFind {
    pub fn new(bound: usize) -> Self {
        Self((0..bound as u32).collect())
    }

    pub fn find(&mut self, mut item: usize) -> usize {
        while self.0[item] as usize != item {
            self.0[item] = self.0[self.0[item] as usize];
            item = self.0[item] as usize;
        }
        item
    }

    /// Puts the set that `member` represents into that of `representative`.
    pub fn merge_into(&mut self, member: usize, representative: usize) {
        self.0[member] = representative as u32;
    }
}
