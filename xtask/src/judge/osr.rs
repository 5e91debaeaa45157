//! Strength reduction on plain C loops, with LLVM's view of which loops are innermost.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{REDUCE, Scope, compile_and_run, optimise};
use crate::corpus::stress;
use crate::process::Run;
use crate::tools::{CLANG, OPT};
use crate::workspace::{root, scratch};

/// The functions of `benches/osr/loops.c` that are judged and measured.
pub const KERNELS: [&str; 3] = ["matmul", "stencil", "strided_copy"];

/// The kernels at `-O0` without `optnone`, with names on their blocks.
pub fn kernels(options: &[&str]) -> Result<Vec<u8>> {
    let plain =
        ["-S", "-emit-llvm", "-O0", "-Xclang", "-disable-O0-optnone", "-fno-discard-value-names"];
    CLANG
        .command()?
        .args(plain)
        .args(options)
        .arg(root().join("benches/osr/loops.c"))
        .args(["-o", "-"])
        .pipe(b"")
}

/// Whether `line` is an integer multiplication.
pub fn is_multiplication(line: &str) -> bool {
    line.contains(" = mul ")
}

/// `cargo xtask judge osr`
pub fn judge(_: Scope) -> Result<()> {
    for target in ["x86_64-linux-gnu", "aarch64-linux-gnu", "armv7a-linux-gnueabihf"] {
        let before = kernels(&["-target", target])?;
        let after = optimise(&before, REDUCE, &[])?;
        for kernel in KERNELS {
            let [before, after] =
                [&before, &after].map(|module| innermost_multiplications(module, kernel));
            let (before, after) = (before?, after?);
            println!(
                "{target}, {kernel}: {before} multiplications in the innermost loop, then {after}"
            );
            ensure!(before > 0 && after == 0, "expected some and then none");
        }
    }
    let before = kernels(&[])?;
    ensure!(
        compile_and_run(&optimise(&before, REDUCE, &[])?)? == compile_and_run(&before)?,
        "the checksums differ"
    );

    let folder = scratch()?;
    let before = std::fs::read(stress("addresses", 10_000, folder.path())?)?;
    let left = innermost_multiplications(&optimise(&before, "osr<max-ivs=0>", &[])?, "f")?;
    println!(
        "addresses: {} multiplications, then {left}",
        innermost_multiplications(&before, "f")?
    );
    ensure!(left == 0, "expected none");
    Ok(())
}

/// The lines of the body of `function` in the text `module`.
pub fn body_of<'a>(module: &'a str, function: &str) -> impl Iterator<Item = &'a str> {
    let header = format!("@{function}(");
    let lines = module
        .lines()
        .skip_while(move |line| !(line.starts_with("define") && line.contains(&header)));
    lines.skip(1).take_while(|&line| line != "}")
}

/// The multiplications in the deepest loop of `function`, which is one nest.
fn innermost_multiplications(module: &[u8], function: &str) -> Result<usize> {
    let arguments = ["-disable-output", "-passes=print<loops>"];
    let said = OPT.command()?.args(arguments).capture(module, Duration::from_secs(60))?.stderr;
    let said = String::from_utf8(said)?;
    let (_, report) =
        said.split_once(&format!("function '{function}':\n")).context("no report of loops")?;
    let deepest = report
        .lines()
        .map_while(|line| line.split_once(" containing: "))
        .last()
        .context("no loop")?;
    let blocks: Vec<&str> =
        deepest.1.split(',').filter_map(|block| block[1..].split('<').next()).collect();

    let mut inside = false;
    let counted = body_of(std::str::from_utf8(module)?, function).filter(|line| {
        if let Some((label, _)) = line.split_once(':').filter(|_| !line.starts_with(' ')) {
            inside = blocks.contains(&label);
        }
        inside && is_multiplication(line)
    });
    Ok(counted.count())
}
