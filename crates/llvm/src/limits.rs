//! What the reader refuses, so that no input exhausts the stack or the memory.

/// The size of an input, in bytes.
pub const INPUT_BYTES: usize = (1 << 31) - 1;
/// How deep types, constants and metadata can be nested in the text.
pub const NESTING: u32 = 256;
/// How deep named types can contain one another.
pub const TYPE_DEPTH: u32 = 512;
/// The width of an integer, which is LLVM's own limit.
pub const INTEGER_BITS: u32 = 1 << 23;
/// The digits of an integer constant.
pub const INTEGER_DIGITS: usize = 100_000;
/// The lanes of a vector.
pub const VECTOR_LANES: u32 = 1 << 20;
/// The number of types that a type alias can stand for, once the aliases in it are expanded.
pub const ALIAS_SIZE: u64 = 1 << 12;
/// The lanes of a shuffle mask whose lanes are all the same, such as `zeroinitializer`.
pub const SPLAT_MASK_LANES: u32 = 16_384;
