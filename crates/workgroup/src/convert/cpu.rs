//! The CPUs that can run a work-group function.

use passwright_core::{Diagnostic, Position};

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

pub(super) struct Cpu {
    pub triple: String,
    pub layout: String,
}

impl Cpu {
    /// The CPU with `triple`, or else the host.
    pub fn new(triple: Option<&str>) -> Result<Self, Diagnostic> {
        let triple = triple.map_or_else(host, str::to_owned);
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
        Ok(Self { triple, layout })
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
