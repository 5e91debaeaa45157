//! Tuned PTX reaches the final binary, through `passwright nvcc` and through the Triton hook.

use std::fs::{read, read_to_string};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cuda::Cuda;
use crate::judge::Scope;
use crate::process::Run;
use crate::workspace::{passwright, root, scratch};

/// The most registers and the most stack of a kernel in `binary`.
fn most_used(cuda: &Cuda, binary: &Path) -> Result<[u32; 2]> {
    let usage = cuda.dump("-res-usage", binary)?;
    let most = |key| usage.split(' ').filter_map(|word| word.strip_prefix(key)?.parse().ok()).max();
    Ok([most("REG:").context("there is no kernel")?, most("STACK:").unwrap_or(0)])
}

/// `cargo xtask judge ptx-example`: the test of `own_ptx_pass` that `cargo xtask test` leaves out.
pub fn example(_: Scope) -> Result<()> {
    let mut test = crate::test::cargo_test();
    test.args(["--quiet", "--example", "own_ptx_pass", "--", "--ignored"]);
    let said = test.env("CUDA_HOME", Cuda::new(Scope::Sample)?.folder.join("tools")).text()?;
    ensure!(said.contains(" 1 passed"), "the test didn't run:\n{said}");
    Ok(())
}

/// `cargo xtask judge ptx-nvcc`
pub fn nvcc(_: Scope) -> Result<()> {
    let (cuda, folder) = (Cuda::new(Scope::Sample)?, scratch()?);
    let (source, path) =
        (root().join("xtask/fixtures/ptx/crowded.cu"), |name| folder.path().join(name));
    let nvcc = |is_tuned: bool, source: &Path, flags: &str| {
        let mut command = if is_tuned { passwright()? } else { Command::new(cuda.tool("nvcc")) };
        if is_tuned {
            command.args(["nvcc", "--max-regs", "32", "--nvcc"]).arg(cuda.tool("nvcc")).arg("--");
        }
        command
            .current_dir(folder.path())
            .arg("-arch=sm_80")
            .arg(source)
            .args(flags.split(' '))
            .text()
    };
    nvcc(false, &source, "-c -maxrregcount=32 -MD -MT rule -MF plain.d -o plain.o")?;
    nvcc(true, &source, "-MD -MT rule -MF tuned.d -o tuned")?;
    let ([_, spilled], [registers, stack]) =
        (most_used(&cuda, &path("plain.o"))?, most_used(&cuda, &path("tuned"))?);
    ensure!(
        registers <= 32 && stack < spilled,
        "the program has {registers} registers and {stack} bytes of stack"
    );
    ensure!(
        cuda.dump("-ptx", &path("tuned"))?.contains("ld.volatile.shared"),
        "the embedded PTX is not tuned"
    );
    ensure!(Command::new(path("tuned")).text()? == "the host code runs\n");
    ensure!(
        read_to_string(path("plain.d"))? == read_to_string(path("tuned.d"))?,
        "the Makefile rules differ"
    );

    nvcc(true, &source, "-ptx -o tuned.ptx")?;
    ensure!(read_to_string(path("tuned.ptx"))?.contains(".maxnreg 32"), "-ptx is not tuned");
    let given = read(&cuda.files[0])?;
    nvcc(true, &cuda.files[0], "-cubin -o given.cubin")?;
    ensure!(most_used(&cuda, &path("given.cubin"))?[0] <= 32, "PTX as the input is not tuned");
    ensure!(read(&cuda.files[0])? == given, "the user's PTX was overwritten");
    println!(
        "the linked program has {stack} bytes of stack at 32 registers, and nvcc's has {spilled}"
    );
    Ok(())
}

/// `cargo xtask judge ptx-triton`
pub fn triton(scope: Scope) -> Result<()> {
    scope.require_whole("Triton, a large download")?;
    let (cuda, folder) = (Cuda::new(scope)?, scratch()?);
    let modules = [cuda.folder.join("tools/py"), root().join("crates/passwright/python")];
    let mut python = Command::new(cuda.folder.join("tools/venv/bin/python"));
    python.env("PYTHONPATH", std::env::join_paths(modules)?).env("TRITON_CACHE_DIR", folder.path());
    python
        .arg("-B")
        .arg(root().join("xtask/fixtures/ptx/hooked_triton.py"))
        .arg(passwright()?.get_program())
        .arg(folder.path())
        .run()?;
    let registers = |name| most_used(&cuda, &folder.path().join(name)).map(|most| most[0]);
    let (plain, tuned) = (registers("plain.cubin")?, registers("tuned.cubin")?);
    ensure!(
        plain > 64 && tuned <= 64,
        "the kernel has {plain} registers, and {tuned} with the hook"
    );
    println!("with a warm cache, the hook takes Triton's cubin from {plain} registers to {tuned}");
    Ok(())
}
