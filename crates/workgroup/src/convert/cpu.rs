//! The CPUs that can run a work-group function.

use passwright_core::{Arch, Diagnostic, Position, Target};

/// The first word of a triple, and LLVM 22's data layout after the endianness and the mangling. A
/// kernel has 64-bit pointers and is little-endian, and so must the CPU be.
const LAYOUTS: &[(&[&str], &str)] = &[
    (
        &["x86_64", "amd64"],
        "p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    ),
    (
        &["aarch64", "arm64"],
        "p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
    ),
    (&["riscv64"], "p:64:64-i64:64-i128:128-n32:64-S128"),
    (&["powerpc64le", "ppc64le"], "Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512"),
];

/// The x86 CPUs with AVX-512 for all sizes of element, by the start of LLVM's names for them.
const WITH_AVX_512: &str = "x86-64-v4 skylake-avx512 skx cascadelake cooperlake cannonlake icelake rocketlake \
    tigerlake sapphirerapids emeraldrapids graniterapids diamondrapids znver4 znver5";
/// Those without AVX2. Any other is taken to have it.
const WITHOUT_AVX2: &str = "x86-64 x86-64-v2 core2 penryn nehalem corei7 westmere sandybridge ivybridge silvermont \
    goldmont goldmont-plus tremont k8 amdfam10 btver1 btver2 bdver1 bdver2 bdver3";

pub(super) struct Cpu {
    pub triple: String,
    pub layout: String,
    pub vectors: Option<Vectors>,
}

/// The vector instructions that code is shaped for. It is right on any CPU.
#[derive(Clone, Copy)]
pub(super) struct Vectors {
    pub bytes: u32,
    pub registers: u32,
    /// The bytes of the smallest element that loads and stores can mask.
    smallest_masked: u64,
}

impl Vectors {
    const AVX_512: Self = Self { bytes: 64, registers: 32, smallest_masked: 1 };
    const AVX2: Self = Self { bytes: 32, registers: 16, smallest_masked: 4 };
    const SSE: Self = Self { bytes: 16, registers: 16, smallest_masked: u64::MAX };
    pub const NEON: Self = Self { registers: 32, ..Self::SSE };

    /// Those of `target`, or of the host if it names nothing.
    fn of(target: Target<'_>, arch: Arch) -> Option<Self> {
        if arch != Arch::X86_64 {
            return (arch != Arch::RiscV || target.feature("v") == Some(true))
                .then_some(Self::NEON);
        }
        let (mut has_avx2, mut has_avx_512) = (
            !WITHOUT_AVX2.split(' ').any(|name| target.cpu == name),
            WITH_AVX_512.split(' ').any(|name| target.cpu.starts_with(name)),
        );
        #[cfg(target_arch = "x86_64")]
        if target.cpu == "native" || target == Target::default() {
            (has_avx2, has_avx_512) =
                (is_x86_feature_detected!("avx2"), is_x86_feature_detected!("avx512bw"));
        }
        let has_avx_512 = ["avx512bw", "avx512f"]
            .into_iter()
            .find_map(|it| target.feature(it))
            .unwrap_or(has_avx_512);
        Some(match target.feature("avx2") {
            Some(false) => Self::SSE,
            _ if has_avx_512 => Self::AVX_512,
            None if !has_avx2 => Self::SSE,
            _ => Self::AVX2,
        })
    }

    /// The lanes of a vector that is not made wider: a register of `float`s, and at least eight.
    pub fn lanes(self) -> u32 {
        (self.bytes / 4).max(8)
    }

    pub fn has_masks(self, element_bytes: u64) -> bool {
        element_bytes >= self.smallest_masked
    }

    pub fn has_gathers(self, element_bytes: u64) -> bool {
        self.bytes == 64 && element_bytes >= 4
    }

    /// The cycles of a shuffle of two registers.
    pub fn shuffle_cycles(self, element_bytes: u64) -> f32 {
        if self.bytes == 32 || self.bytes == 64 && element_bytes < 4 { 2.0 } else { 1.0 }
    }
}

impl Cpu {
    /// The CPU that `target` names, which is the host if it has no triple.
    pub fn new(target: Target<'_>) -> Result<Self, Diagnostic> {
        let triple = if target.triple.is_empty() { host() } else { target.triple.to_owned() };
        let arch = triple.split('-').next().unwrap_or_default();
        let row = LAYOUTS.iter().find(|(names, _)| names.contains(&arch));
        let Some((_, layout)) =
            row.filter(|_| !triple.ends_with("x32") && !triple.ends_with("ilp32"))
        else {
            let message = format!("`{triple}` is not a CPU that `workgroup` makes code for");
            let help = "choose a 64-bit `--target`: x86_64, aarch64, riscv64 or powerpc64le";
            return Err(Diagnostic::new(Position::UNKNOWN, message).with_help(help));
        };
        // Only ELF prefers to align small integers to words.
        let plain = || layout.replace("i8:8:32-i16:16:32-", "");
        let layout = match () {
            () if triple.contains("apple") || triple.contains("darwin") => {
                format!("e-m:o-{}", plain())
            }
            () if triple.contains("windows") => format!("e-m:w-{}", plain()),
            () => format!("e-m:e-{layout}"),
        };
        Ok(Self { vectors: Vectors::of(target, Target::new(&triple).arch()), triple, layout })
    }
}

fn host() -> String {
    let arch = match std::env::consts::ARCH {
        "powerpc64" if cfg!(target_endian = "little") => "powerpc64le",
        arch => arch,
    };
    match std::env::consts::OS {
        "linux" if cfg!(target_env = "musl") => format!("{arch}-unknown-linux-musl"),
        // As most distributions' clang spells it, which warns of any other spelling.
        "linux" if arch == "x86_64" => "x86_64-pc-linux-gnu".into(),
        "linux" => format!("{arch}-unknown-linux-gnu"),
        "macos" => format!("{arch}-apple-macosx"),
        "windows" => format!("{arch}-pc-windows-msvc"),
        system => format!("{arch}-unknown-{system}"),
    }
}
