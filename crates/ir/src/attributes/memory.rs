//! What the `memory` and `captures` attributes say.

use std::ops::{BitAnd, BitOr};

use passwright_core::keywords;

keywords! {
    /// Whether memory may be read, written, or both.
    pub enum MemoryUse {
        None = "none",
        Read = "read",
        Write = "write",
        ReadWrite = "readwrite",
    }
}

impl MemoryUse {
    /// Whether memory may be read.
    #[inline]
    pub fn reads(self) -> bool {
        self as u8 & 1 != 0
    }

    /// Whether memory may be written.
    #[inline]
    pub fn writes(self) -> bool {
        self as u8 & 2 != 0
    }
}

keywords! {
    /// A part of memory that the `memory` attribute can speak of.
    #[non_exhaustive]
    pub enum MemoryKind {
        /// What pointer arguments point into.
        Argument = "argmem",
        /// What the module can't reach.
        Inaccessible = "inaccessiblemem",
        Errno = "errnomem",
        Target0 = "target_mem0",
        Target1 = "target_mem1",
        /// Everything else. In text this is the entry without a label.
        Other = "other",
    }
}

/// What a call may do to each [`MemoryKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects(u16);

impl MemoryEffects {
    /// Touches nothing.
    pub const NONE: Self = Self(0);
    /// May read and write everything.
    pub const ANY: Self = Self::everywhere(MemoryUse::ReadWrite);

    /// The same use of every kind of memory.
    pub const fn everywhere(usage: MemoryUse) -> Self {
        Self(usage as u16 * 0x555)
    }

    /// These effects, with the use of `kind` replaced.
    #[must_use]
    pub const fn with(self, kind: MemoryKind, usage: MemoryUse) -> Self {
        let shift = 2 * kind as u16;
        Self(self.0 & !(3 << shift) | (usage as u16) << shift)
    }

    /// The use of `kind`.
    #[inline]
    pub fn on(self, kind: MemoryKind) -> MemoryUse {
        MemoryUse::ALL[usize::from(self.0 >> (2 * kind as u16) & 3)]
    }

    /// The use of all memory together.
    #[inline]
    pub fn overall(self) -> MemoryUse {
        MemoryUse::ALL[usize::from(self.0 & 0x555 != 0) | usize::from(self.0 & 0xaaa != 0) << 1]
    }
}

impl BitAnd for MemoryEffects {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for MemoryEffects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

bitflags::bitflags! {
    /// What a callee may learn or keep of a pointer.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Captured: u8 {
        /// Whether it is null.
        const ADDRESS_IS_NULL = 1;
        /// Its integer value.
        const ADDRESS = 3;
        /// The right to read through it after the call.
        const READ_PROVENANCE = 4;
        /// The right to read and write through it after the call.
        const PROVENANCE = 12;
    }
}

/// How `captures` spells its components, wider ones first.
pub const CAPTURE_KEYWORDS: &[(&str, Captured)] = &[
    ("address", Captured::ADDRESS),
    ("address_is_null", Captured::ADDRESS_IS_NULL),
    ("provenance", Captured::PROVENANCE),
    ("read_provenance", Captured::READ_PROVENANCE),
];

/// The `captures` attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Captures {
    /// What may escape through the result.
    pub result: Captured,
    /// What may escape in any other way.
    pub other: Captured,
}

impl Captures {
    /// `captures(none)`
    pub const NONE: Self = Self { result: Captured::empty(), other: Captured::empty() };
    /// What holds without the attribute.
    pub const ALL: Self = Self { result: Captured::all(), other: Captured::all() };
}
