//! Bounds what a file can stand for.
//!
//! A type or a constant is written once and may be a part of others many times, so a few records can
//! describe a tree of any size. The verifier and the printer walk that tree. So each type and
//! constant is given its [`Extent`], and the sizes are taken from a budget.

use crate::fault::{Result, require};

/// How large a type or a constant is when it is written out in full.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    /// Roughly its bytes as text.
    pub size: u32,
    /// The levels of its nesting.
    pub depth: u32,
}

impl Extent {
    /// The extent of something without parts that takes about `size` bytes.
    pub fn leaf(size: usize) -> Self {
        Self { size: size.try_into().unwrap_or(u32::MAX), depth: 0 }
    }

    /// This, with `part` inside it.
    #[must_use]
    pub fn holding(self, part: Self) -> Self {
        Self { size: self.size.saturating_add(part.size), depth: self.depth.max(part.depth + 1) }
    }
}

/// The bytes of text that a part of a file may still stand for.
pub(super) struct Budget(u64);

/// How many times its own size a part of a file may stand for, beside a fixed amount.
const EXPANSION: u64 = 256;

impl Budget {
    pub fn of_module(bytes: usize) -> Self {
        Self((1 << 27) + EXPANSION * bytes as u64)
    }

    pub fn of_body(bytes: usize) -> Self {
        Self((1 << 24) + EXPANSION * bytes as u64)
    }

    #[inline]
    pub fn spend(&mut self, size: impl Into<u64>) -> Result<()> {
        let size = size.into();
        require!(
            size <= self.0,
            "written out, the types, constants and names would pass the limit of {EXPANSION} times \
             the size of the file"
        );
        self.0 -= size;
        Ok(())
    }
}
