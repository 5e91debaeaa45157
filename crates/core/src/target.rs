//! The machine that code is meant for.

/// A numbered address space. What a number means depends on the [`Arch`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AddressSpace(pub u32);

/// The families of processors that some pass treats specially.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arch {
    /// 32-bit x86.
    X86,
    /// 64-bit x86.
    X86_64,
    /// 64-bit Arm.
    AArch64,
    /// 32-bit Arm, and Thumb.
    Arm,
    /// RISC-V of either width.
    RiscV,
    /// Qualcomm Hexagon.
    Hexagon,
    /// NVIDIA PTX.
    Nvptx,
    /// AMD GPUs.
    AmdGpu,
    /// SPIR and SPIR-V.
    Spir,
    /// Anything else, or no triple at all.
    Other,
}

/// A triple, a CPU and a list of features, as LLVM spells them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target<'a> {
    /// Such as `aarch64-unknown-linux-gnu`. May be empty.
    pub triple: &'a str,
    /// Such as `neoverse-v2`. May be empty.
    pub cpu: &'a str,
    /// Such as `+neon,-sve`. May be empty.
    pub features: &'a str,
}

impl<'a> Target<'a> {
    /// The target with this triple, and no CPU or features.
    pub fn new(triple: &'a str) -> Self {
        Self { triple, ..Self::default() }
    }

    /// The family that the triple names.
    pub fn arch(&self) -> Arch {
        let name = self.triple.split('-').next().unwrap_or_default();
        let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        match name {
            "i386" | "i486" | "i586" | "i686" => Arch::X86,
            "hexagon" => Arch::Hexagon,
            "amdgcn" | "r600" => Arch::AmdGpu,
            _ if is(&["x86_64", "amd64"]) => Arch::X86_64,
            _ if is(&["aarch64", "arm64"]) => Arch::AArch64,
            _ if is(&["arm", "thumb"]) => Arch::Arm,
            _ if is(&["riscv"]) => Arch::RiscV,
            _ if is(&["nvptx"]) => Arch::Nvptx,
            _ if is(&["spir"]) => Arch::Spir,
            _ => Arch::Other,
        }
    }

    /// Whether a load or store of `size` bytes can add a register times `scale` to its base address.
    pub fn has_indexed_access(&self, scale: i64, size: u64) -> bool {
        match self.arch() {
            Arch::X86 | Arch::X86_64 | Arch::Hexagon => matches!(scale, 1 | 2 | 4 | 8),
            // These shifts are the ones that Thumb has too.
            Arch::Arm => size <= 4 && matches!(scale, 1 | 2 | 4 | 8),
            Arch::AArch64 => {
                scale == 1 || size <= 16 && size.is_power_of_two() && scale == size as i64
            }
            _ => false,
        }
    }

    /// Whether an [indexed access](Self::has_indexed_access) can also extend a 32-bit register to the width of an address.
    pub fn extends_indices(&self) -> bool {
        self.arch() == Arch::AArch64
    }

    /// Whether the list turns the feature `name` on or off, if it says. The last mention wins.
    pub fn feature(&self, name: &str) -> Option<bool> {
        self.features.rsplit(',').find_map(|entry| match entry.split_at_checked(1)? {
            ("+", rest) if rest == name => Some(true),
            ("-", rest) if rest == name => Some(false),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triples_name_families() {
        let arch = |triple| Target::new(triple).arch();
        assert_eq!(arch("arm64-apple-macosx14.0.0"), Arch::AArch64);
        assert_eq!(arch("armv7a-linux-gnueabihf"), Arch::Arm);
        assert_eq!(arch(""), Arch::Other);
    }

    #[test]
    fn the_last_mention_of_a_feature_wins() {
        let target = Target { features: "+sve,+neon,,-sve", ..Target::default() };
        assert_eq!(target.feature("sve"), Some(false));
        assert_eq!(target.feature("neon"), Some(true));
        assert_eq!(target.feature("sve2"), None);
    }
}
