//! Which address spaces of a target can hold the same byte.

#[cfg(feature = "ir")]
use passwright_core::{AddressSpace, Arch};

/// The memories that an address space can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Space(u8);

impl Space {
    /// A generic address, or any address on a CPU.
    pub const ANY: Self = Self(u8::MAX);
    /// A GPU's main memory.
    pub const GLOBAL: Self = Self(1);
    /// The memory of a group of threads: CUDA's shared, OpenCL's local.
    pub const SHARED: Self = Self(2);
    /// The memory of one thread: CUDA's local, OpenCL's private.
    pub const PRIVATE: Self = Self(4);
    /// PTX's constant bank. Other targets keep constants in [`GLOBAL`](Self::GLOBAL) memory.
    pub const CONSTANT: Self = Self(8);
    /// AMD's global data share.
    #[cfg(feature = "ir")]
    const REGION: Self = Self(16);

    /// What LLVM's address space `space` means on `arch`. An unknown one may reach anything.
    #[cfg(feature = "ir")]
    pub fn of(arch: Arch, space: AddressSpace) -> Self {
        match (arch, space.0) {
            (Arch::Nvptx, 1) | (Arch::AmdGpu, 1 | 4 | 6..=9) | (Arch::Spir, 1 | 2) => Self::GLOBAL,
            (Arch::Nvptx, 3 | 7) | (Arch::AmdGpu | Arch::Spir, 3) => Self::SHARED,
            (Arch::Nvptx | Arch::AmdGpu, 5) | (Arch::Spir, 0) => Self::PRIVATE,
            (Arch::Nvptx, 4) => Self::CONSTANT,
            (Arch::AmdGpu, 2) => Self::REGION,
            _ => Self::ANY,
        }
    }

    /// Whether some byte has an address in both.
    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// What is known of an address that is in both. It is `self` if none can be.
    pub(crate) fn narrowed(self, other: Self) -> Self {
        if self.overlaps(other) { Self(self.0 & other.0) } else { self }
    }
}
