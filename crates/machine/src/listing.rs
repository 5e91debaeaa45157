//! A function as a table of what each instruction reads and writes.

use std::ops::Range;

use passwright_flow::Graph;

use crate::rows::Rows;
use crate::{BlockId, Unit};

/// The blocks of a function, and the units that each instruction reads and writes. Instructions are
/// numbered from 0 across all blocks. The first block is the entry, and no edge may lead to it.
///
/// A write that may not happen, or that changes only a part of its unit, also reads the unit.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub(crate) reads: Rows<Unit>,
    pub(crate) writes: Rows<Unit>,
    pub(crate) units: usize,
    successors: Rows<BlockId>,
    /// By block: the instruction after its last.
    ends: Vec<u32>,
    /// By instruction.
    blocks: Vec<BlockId>,
}

impl Listing {
    /// An empty listing for the units below `units`.
    pub fn new(units: usize) -> Self {
        Self { units, ..Self::default() }
    }

    /// Makes room for about this many more instructions.
    pub fn reserve(&mut self, insts: usize) {
        self.reads.reserve(insts, 3 * insts);
        self.writes.reserve(insts, 2 * insts);
        self.blocks.reserve(insts);
    }

    /// Adds an instruction to the open block. It reads before it writes.
    #[inline]
    pub fn push(&mut self, reads: &[Unit], writes: &[Unit]) {
        self.reads.push(reads);
        self.writes.push(writes);
        self.blocks.push(BlockId(self.ends.len() as u32));
    }

    /// Ends the open block, and opens the next.
    pub fn end_block(&mut self, successors: &[BlockId]) {
        self.successors.push(successors);
        self.ends.push(self.blocks.len() as u32);
    }

    /// The instructions of `block`.
    #[inline]
    pub fn insts(&self, block: BlockId) -> Range<usize> {
        let start = block.index().checked_sub(1).map_or(0, |before| self.ends[before]);
        start as usize..self.ends[block.index()] as usize
    }

    /// The block of an instruction.
    #[inline]
    pub fn block(&self, inst: usize) -> BlockId {
        self.blocks[inst]
    }
}

impl Graph for Listing {
    type Node = BlockId;

    fn node_bound(&self) -> usize {
        self.ends.len()
    }

    fn entry(&self) -> BlockId {
        BlockId(0)
    }

    fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.successors.row(block.index()).iter().copied()
    }
}
