//! What the readers refuse, so that no input exhausts the stack or the memory.

/// How deep types, constants and metadata can be nested.
pub const NESTING: u32 = 256;
/// How deep named types can contain one another.
pub const TYPE_DEPTH: u32 = 512;
/// The width of an integer, which is LLVM's own limit.
pub const INTEGER_BITS: u32 = 1 << 23;
/// The lanes of a vector.
pub const VECTOR_LANES: u32 = 1 << 20;
/// The lanes of a shuffle mask whose lanes are all the same, such as `zeroinitializer`.
pub const SPLAT_MASK_LANES: u32 = 16_384;
