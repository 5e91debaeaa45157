//! What the reader refuses, so that no input exhausts the stack or the memory.

pub use passwright_ir::limits::{
    INTEGER_BITS, NESTING, SPLAT_MASK_LANES, TYPE_DEPTH, VECTOR_LANES,
};

/// The size of an input, in bytes.
pub const INPUT_BYTES: usize = (1 << 31) - 1;
/// The digits of an integer constant.
pub const INTEGER_DIGITS: usize = 100_000;
/// The number of types that a type alias can stand for, once the aliases in it are expanded.
pub const ALIAS_SIZE: u64 = 1 << 12;
