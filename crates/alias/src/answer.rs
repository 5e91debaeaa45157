//! Answers, and the reasons for them.

use std::fmt;
use std::ops::{BitAnd, BitOr};

/// How two locations overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alias {
    /// They share no byte. Where the reason is a promise of the program (`noalias`, scopes or
    /// types), two locations that are only read may still overlap.
    No,
    /// Nothing is known.
    May,
    /// They share a byte, and are not known to be the same bytes.
    Partial,
    /// They are the same bytes.
    Must,
}

impl fmt::Display for Alias {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::No => "no",
            Self::May => "may",
            Self::Partial => "partial",
            Self::Must => "must",
        })
    }
}

/// Whether an instruction may read or write a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ModRef {
    /// It does neither.
    None,
    /// It may read.
    Ref,
    /// It may write.
    Mod,
    /// It may do both.
    ModRef,
}

impl ModRef {
    /// From whether it may read, and whether it may write.
    pub(crate) fn new(reads: bool, writes: bool) -> Self {
        [[Self::None, Self::Mod], [Self::Ref, Self::ModRef]][usize::from(reads)]
            [usize::from(writes)]
    }

    /// Whether the location may be read.
    pub fn reads(self) -> bool {
        matches!(self, Self::Ref | Self::ModRef)
    }

    /// Whether the location may be written.
    pub fn writes(self) -> bool {
        matches!(self, Self::Mod | Self::ModRef)
    }
}

impl BitOr for ModRef {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::new(self.reads() || other.reads(), self.writes() || other.writes())
    }
}

impl BitAnd for ModRef {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self::new(self.reads() && other.reads(), self.writes() && other.writes())
    }
}

/// How two locations overlap, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// The verdict.
    pub alias: Alias,
    /// What decided it.
    pub reason: Reason,
}

/// What an instruction may do to a location, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModRefAnswer {
    /// The verdict.
    pub mod_ref: ModRef,
    /// What decided it.
    pub reason: Reason,
}

macro_rules! reasons {
    ($($name:ident $text:literal,)*) => {
        /// What decided an answer. It displays as a clause that can follow "because".
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = concat!("Because ", $text, ".")] $name,)*
        }

        impl fmt::Display for Reason {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$name => $text,)* })
            }
        }
    };
}

reasons! {
    Empty "an access has no bytes",
    Null "nothing is stored at a null pointer",
    AddressSpaces "the address spaces are disjoint",
    DistinctObjects "the objects are distinct",
    NoAliasArgument "one pointer is based on a noalias argument and the other is not",
    YoungerObject "an argument can't point to an object made during the call",
    NoEscape "the address of the object never escapes",
    ObjectBounds "an access would be outside the other's object",
    SameAddress "the addresses are equal",
    ConstantOffsets "the offsets are a constant distance apart",
    Strides "the offsets differ modulo their common stride",
    Ranges "the ranges of the offsets are disjoint",
    EveryChoice "that holds for each pointer that a phi or select may choose",
    Scopes "scoped no-alias metadata separates the accesses",
    Types "type-based metadata separates the accesses",
    UnknownObjects "the pointers may be into the same object",
    VariableOffsets "the offsets depend on values that may make them meet",
    UnknownSize "the size of an access is unknown",
    OtherInstance "the address may be another one in another iteration or thread",
    NoAccess "the instruction touches no memory that the program can see",
    ConstantMemory "the memory is constant",
    ThreadPrivate "no other thread can reach the memory",
    UnknownEffects "the instruction may touch any memory whose address has escaped",
    Synchronisation "other threads may touch the memory at a barrier, a fence or an atomic access",
    Classes "the accesses are in different classes of memory",
}

impl Reason {
    pub(crate) fn so(self, alias: Alias) -> Answer {
        Answer { alias, reason: self }
    }

    pub(crate) fn allows(self, mod_ref: ModRef) -> ModRefAnswer {
        ModRefAnswer { mod_ref, reason: self }
    }
}
