//! The vector units that chains are planned for.

use super::code::BLOCK;
use super::cost::Core;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Avx2,
    /// With 8- and 16-bit lanes. Plans use its registers of 256 bits.
    Avx512 {
        /// Whether it permutes bytes across blocks.
        has_vbmi: bool,
        /// Whether `llc` uses registers of 512 bits for long vectors.
        is_wide: bool,
    },
    /// On AArch64.
    Neon {
        has_dot_product: bool,
    },
}

impl Unit {
    pub(super) fn is_x86(self) -> bool {
        !matches!(self, Self::Neon { .. })
    }

    /// The core that plans are made for.
    pub(super) fn core(self) -> Core {
        if self.is_x86() { Core::IceLake } else { Core::NeoverseV2 }
    }

    /// The blocks in one of a plan's registers.
    pub(super) fn blocks(self) -> usize {
        if self.is_x86() { 2 } else { 1 }
    }

    /// The bytes in one.
    pub(super) fn bytes(self) -> usize {
        self.blocks() * BLOCK
    }

    /// The bytes in one of `llc`'s registers.
    pub(super) fn widest_register(self) -> usize {
        if matches!(self, Self::Avx512 { is_wide: true, .. }) { 64 } else { self.bytes() }
    }

    pub(super) fn has_dot_product(self) -> bool {
        self == Self::Neon { has_dot_product: true }
    }

    pub(super) fn has_masks(self) -> bool {
        matches!(self, Self::Avx512 { .. })
    }

    /// The fewest bits in lanes that can each shift by their own amount.
    pub(super) fn narrowest_variable_shift(self) -> u32 {
        match self {
            Self::Avx2 => 32,
            Self::Avx512 { .. } => 16,
            Self::Neon { .. } => 8,
        }
    }

    /// The fewest bytes in lanes that one micro-operation moves across the blocks of `registers`.
    pub(super) fn narrowest_permute(self, registers: usize) -> Option<usize> {
        match (self, registers) {
            (Self::Avx512 { has_vbmi: true, .. }, 1) => Some(1),
            (Self::Avx2 | Self::Avx512 { .. }, 1) | (Self::Avx512 { .. }, 2) => Some(4),
            _ => None,
        }
    }
}
