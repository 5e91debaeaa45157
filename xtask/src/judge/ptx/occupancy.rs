//! The occupancy that `tune` prints is the one that the toolkit's `cuda_occupancy.h` computes, for
//! every architecture that `ptxas` lists.
//!
//! A script stands in for `ptxas`, and reports made-up figures for a module of empty kernels.

use std::collections::BTreeSet;
use std::fs::write;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cuda::Cuda;
use crate::judge::Scope;
use crate::process::Run;
use crate::workspace::{passwright, root, scratch};

/// The threads, registers, shared bytes and barriers of each kernel. One resource at a time is
/// scarce, on both sides of the steps in which it is allocated.
fn kernels() -> Vec<[u32; 4]> {
    let mut kernels = Vec::new();
    for threads in [1, 33, 96, 128, 480, 1024] {
        kernels.extend([8, 32, 33, 64, 65, 96, 129, 255].map(|count| [threads, count, 0, 1]));
        let sizes = [1, 2176, 2177, 3072, 6272, 9344, 19_968, 19_969, 32_768, 49_152];
        kernels.extend(sizes.map(|bytes| [threads, 16, bytes, 1]));
        kernels.extend([0, 2, 3, 16].map(|count| [threads, 16, 0, count]));
    }
    kernels
}

/// `cargo xtask judge ptx-occupancy`
pub fn judge(_: Scope) -> Result<()> {
    let (cuda, folder, kernels) = (Cuda::new(Scope::Sample)?, scratch()?, kernels());
    let path = |name| folder.path().join(name);
    let source = root().join("xtask/src/judge/ptx/occupancy.cpp");
    Command::new(cuda.tool("nvcc")).arg(source).arg("-o").arg(path("toolkit")).run()?;

    let mut module = ".version 8.0\n.target sm_75\n.address_size 64\n".to_owned();
    let mut report = String::new();
    for (index, [threads, registers, shared, barriers]) in kernels.iter().enumerate() {
        module += &format!(".entry k{index}() .maxntid {threads} {{ ret; }}\n");
        report += &format!(
            "ptxas info : Compiling entry function 'k{index}' for 'sm_75'
ptxas info : Function properties for k{index}
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info : Used {registers} registers, used {barriers} barriers, {shared} bytes smem\n"
        );
    }
    cuda.assemble(&module, None, &path("all.cubin"))?;
    write(path("report"), report)?;
    write(
        path("ptxas"),
        "#!/bin/sh\nfor last; do :; done\ncp all.cubin \"$last\" && cat report\n",
    )?;
    Command::new("chmod").arg("+x").arg(path("ptxas")).run()?;

    let help = Command::new(cuda.tool("ptxas")).arg("--help").text()?;
    let listed: BTreeSet<_> = help.split('\'').filter(|word| is_architecture(word)).collect();
    ensure!(listed.contains("sm_80"), "ptxas's list of architectures can't be read");
    for architecture in &listed {
        let capability = architecture.trim_matches(|letter: char| !letter.is_ascii_digit());
        let line = |[a, b, c, d]: &[u32; 4]| format!("{capability} {a} {b} {c} {d}\n");
        let asked: String = kernels.iter().map(line).collect();
        let theirs = String::from_utf8(Command::new(path("toolkit")).pipe(asked.as_bytes())?)?;
        let mut tune = passwright()?;
        tune.args(["tune", "all.ptx", "--max-regs=255", "--ptxas=./ptxas", "-o", "out.ptx"]);
        let table = tune.args(["--arch", architecture]).current_dir(folder.path()).text()?;
        let ours: Vec<_> = table.split_whitespace().filter(|word| word.ends_with('%')).collect();
        ensure!(ours.len() == kernels.len() && theirs.lines().count() == kernels.len());
        for ((kernel, ours), theirs) in kernels.iter().zip(ours).zip(theirs.lines()) {
            let (resident, most) = theirs.split_once(' ').context("two numbers are expected")?;
            let theirs =
                format!("{:.0}%", 100.0 * (resident.parse::<f32>()? / most.parse::<f32>()?));
            ensure!(
                ours == theirs,
                "{kernel:?} on {architecture}: we say {ours}, and NVIDIA {theirs}"
            );
        }
    }
    println!("{} kernels have NVIDIA's occupancy on {} architectures", kernels.len(), listed.len());
    Ok(())
}

fn is_architecture(word: &str) -> bool {
    word.starts_with("sm_") && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
