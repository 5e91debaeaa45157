//! What the judges and the benchmarks of `interleaved-access` share: the matrix of
//! `xtask/corpus/interleave.py`, and the programs in `benches/interleave`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::Run;
use crate::tools::{CLANG, LLC, PYTHON};
use crate::workspace::{passwright, root};

/// The targets of the matrix, with the bytes in a register.
pub const TARGETS: [(&str, u32); 5] =
    [("aarch64", 16), ("arm", 16), ("riscv64", 32), ("avx2", 32), ("avx512", 64)];

/// How much of a register one field fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fields {
    /// All of it, as in the published matrix.
    Whole,
    /// Half of it.
    Half,
}

/// The matrix for `target`, as LLVM text.
pub fn matrix(target: &str, fields: Fields) -> Result<String> {
    let script = root().join("xtask/corpus/interleave.py");
    PYTHON
        .command()?
        .arg(script)
        .arg(target)
        .args((fields == Fields::Half).then_some("--half"))
        .text()
}

/// A command that runs `xtask/corpus/pixels.py` with `action`.
pub fn pixels(action: &str) -> Result<Command> {
    let mut command = PYTHON.command()?;
    command.arg(root().join("xtask/corpus/pixels.py")).arg(action);
    command.arg(crate::corpus::folder().join("pixels")).arg(passwright()?.get_program());
    Ok(command)
}

/// The text in quotes that follows `key` in `module`.
pub fn quoted<'a>(module: &'a str, key: &str) -> Result<&'a str> {
    let (_, rest) = module.split_once(key).with_context(|| format!("the module has no {key}"))?;
    rest.split('"').nth(1).context("no quotes follow")
}

/// `module` after our pass.
pub fn lowered(module: &str, flags: &[&str]) -> Result<String> {
    let text = passwright()?
        .args(["opt", "-", "-p", "interleaved-access"])
        .args(flags)
        .pipe(module.as_bytes())?;
    Ok(String::from_utf8(text)?)
}

/// Compiles `module` to the object file `path`, with no optimisation of the IR.
pub fn object(module: &str, path: PathBuf) -> Result<PathBuf> {
    LLC.command()?
        .args(["-O2", "-relocation-model=pic", "-filetype=obj", "-o"])
        .arg(&path)
        .pipe(module.as_bytes())?;
    Ok(path)
}

/// A C file of `benches/interleave`.
pub fn source(name: &str) -> PathBuf {
    root().join("benches/interleave").join(name)
}

/// Builds `driver` for this machine, with the functions of `module` as they are, and again after
/// our pass with `our_` before their names.
pub fn both_versions(driver: &str, module: &str, folder: &Path) -> Result<PathBuf> {
    let rename = |line: &str| {
        if line.starts_with("define") { line.replacen('@', "@our_", 1) } else { line.to_owned() }
    };
    let ours: Vec<String> = lowered(module, &[])?.lines().map(rename).collect();
    // Where a loop starts within a cache line can matter more than the change under test.
    let aligned = |text: &str| text.replace(" #0 {", " #0 align 4096 {");
    let objects = [
        object(&aligned(module), folder.join("before.o"))?,
        object(&aligned(&ours.join("\n")), folder.join("after.o"))?,
    ];
    let program = folder.join(driver).with_extension("");
    CLANG.command()?.arg("-O2").arg(source(driver)).args(objects).arg("-o").arg(&program).run()?;
    Ok(program)
}

/// `loops.c` as `clang -O3` prints it for AVX2.
pub fn loops() -> Result<String> {
    CLANG
        .command()?
        .args(["-O3", "-march=x86-64-v3", "-S", "-emit-llvm", "-o", "-"])
        .arg(source("loops.c"))
        .text()
}

/// Whether this machine runs the code of an x86 target of the matrix.
pub fn runs_natively(target: &str) -> bool {
    let flag = match target {
        "avx2" => "avx2",
        "avx512" => "avx512vbmi",
        _ => return false,
    };
    std::fs::read_to_string("/proc/cpuinfo")
        .is_ok_and(|info| info.split_whitespace().any(|word| word == flag))
}
