//! Lets a caller watch a run.

use passwright_ir::{Block, Global, Inst};

/// Is told what a program does as it runs.
///
/// An *activation* numbers one call of one function; no two calls of a run share one.
pub trait Observer {
    /// Control has entered `block`.
    fn enter_block(&mut self, _activation: u64, _function: Global, _block: Block) {}

    /// An instruction is about to access memory.
    fn access(&mut self, _access: ObservedAccess) {}

    /// A call has ended.
    fn leave(&mut self, _activation: u64) {}
}

/// A `load`, `store`, `cmpxchg` or `atomicrmw` that an [`Observer`] is told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObservedAccess {
    /// The call that makes it.
    pub activation: u64,
    /// The function that holds the instruction.
    pub function: Global,
    /// The instruction.
    pub inst: Inst,
    /// Names the object. With 64-bit pointers, no two objects of a run share a name.
    pub object: u64,
    /// The offset of the first byte in the object.
    pub offset: u64,
    /// The number of bytes.
    pub size: u64,
    /// Whether it may write.
    pub writes: bool,
}
