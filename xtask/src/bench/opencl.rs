//! The OpenCL driver beside PoCL, and its checks beside Oclgrind.

use std::process::Command;

use anyhow::{Context, Result};

use super::oclgrind::pinned;
use super::print_table_head;
use crate::opencl::{self, Platform, fixture, python};
use crate::process::Run;
use crate::timing::geometric_mean;
use crate::tools::CLANG;
use crate::workspace::scratch;

/// The numbers on the last line that `command` prints.
fn figures<const N: usize>(command: &mut Command) -> Result<[f64; N]> {
    let said = command.text()?;
    let words = said.lines().last().unwrap_or_default().split(' ');
    let numbers: Vec<f64> = words.filter_map(|word| word.parse().ok()).collect();
    numbers.try_into().ok().with_context(|| format!("{command:?} printed {said}"))
}

pub fn programs() -> Result<()> {
    compare([Platform::ours, Platform::pocl], "PoCL", &[])
}

pub fn check() -> Result<()> {
    compare([Platform::checking, Platform::oclgrind], "Oclgrind", &["small"])
}

fn compare(platforms: [fn() -> Result<Platform>; 2], peer: &str, size: &[&str]) -> Result<()> {
    let (jobs, python, mut ratios) = (opencl::jobs()?, python()?, [Vec::new(), Vec::new()]);
    println!(
        "Wall time on one core. The first run starts with empty caches, and builds the kernels.\n"
    );
    let (first, later) = (format!("First run on {peer}, s"), format!("Later runs on {peer}, ms"));
    print_table_head(&["Job", "Ours, s", &first, "Ours, ms", &later]);
    for job in &jobs {
        let [ours, theirs] = platforms.map(|platform| {
            let platform = platform()?;
            let mut command = platform.job(&python, job)?;
            // Two jobs have a real race, which must not fail them here.
            if !size.is_empty() {
                command.env("PASSWRIGHT_OPENCL", "check");
            }
            figures::<2>(&mut pinned(command.args(size).env("POCL_CPU_MAX_CU_COUNT", "1"))?)
        });
        let [first, later] = ours?;
        let Ok([their_first, their_later]) = theirs else {
            println!("| {job} | {first:.2} | fails | {:.2} | fails |", later * 1e3);
            continue;
        };
        let [ms, their_ms] = [later, their_later].map(|seconds| seconds * 1e3);
        println!("| {job} | {first:.2} | {their_first:.2} | {ms:.2} | {their_ms:.2} |");
        ratios[0].push(their_first / first);
        ratios[1].push(their_later / later);
    }
    let [first, later] = ratios.map(|ratios| geometric_mean(&ratios));
    println!("| Our speed-up, as a geometric mean | {first:.2} | | {later:.2} | |");
    Ok(())
}

pub fn launches() -> Result<()> {
    let folder = scratch()?;
    let host = folder.path().join("launches");
    let mut clang = CLANG.command()?;
    clang
        .arg(fixture("launches.c"))
        .args(["-O2", "-pthread", "-lOpenCL", "-o"])
        .arg(&host)
        .run()?;
    print_table_head(&[
        "Platform",
        "Empty launch and wait, µs",
        "Empty launch in a batch, µs",
        "Long kernel, speed-up of all cores over one",
        "Growth over 100,000 rounds, KiB",
    ]);
    for (name, platform) in [("Ours", Platform::ours()?), ("PoCL", Platform::pocl()?)] {
        let run = |what: &str| {
            let mut command = platform.command(&host);
            command.arg(what);
            command
        };
        let [waited, batched] = figures(&mut run("empty"))?;
        let ([alone], [together]) =
            (figures(&mut pinned(&run("long"))?)?, figures(&mut run("long"))?);
        let [growth] = figures(&mut run("rounds"))?;
        println!("| {name} | {waited:.1} | {batched:.1} | {:.2} | {growth} |", alone / together);
    }
    Ok(())
}
