//! Basic blocks.

use crate::Instruction;

/// A block's place in the list of its function's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub u32);

impl BlockId {
    /// The index in that list.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl passwright_flow::Node for BlockId {
    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    fn from_index(index: usize) -> Self {
        Self(index as u32)
    }
}

/// Instructions that run in order. `Label` is whatever else the instruction set keeps of a block.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Block<I: Instruction, Label> {
    /// The block's name and attributes.
    pub label: Label,
    /// The instructions.
    pub insts: Vec<I>,
    /// Where control may go from here.
    pub successors: Vec<BlockId>,
    /// The units that are declared to hold a value on entry.
    pub live_in: I::Units,
}

impl<I: Instruction, Label> Block<I, Label> {
    /// A block with no instruction, successor or live unit.
    pub fn new(label: Label) -> Self {
        Self { label, insts: Vec::new(), successors: Vec::new(), live_in: I::Units::default() }
    }
}
