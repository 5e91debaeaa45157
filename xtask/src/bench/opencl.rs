//! The OpenCL driver beside PoCL and Intel's runtime, and its checks beside Oclgrind.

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

/// A platform, by its name in a table.
type Named = (&'static str, fn() -> Result<Platform>);

pub fn programs() -> Result<()> {
    let peers: [Named; 3] =
        [("PoCL", Platform::pocl), ("PoCL `cbs`", Platform::pocl_cbs), ("Intel", Platform::intel)];
    compare(("Ours", Platform::ours), &peers, &[])
}

pub fn check() -> Result<()> {
    compare(("Ours", Platform::checking), &[("Oclgrind", Platform::oclgrind)], &["small"])
}

fn compare(ours: Named, peers: &[Named], size: &[&str]) -> Result<()> {
    let (jobs, python) = (opencl::jobs()?, python()?);
    println!(
        "Wall time on one core: the milliseconds of later runs, and in brackets the seconds of the \
         first, which starts with empty caches and builds the kernels.\n"
    );
    print_table_head(
        &["Job", ours.0].into_iter().chain(peers.iter().map(|it| it.0)).collect::<Vec<_>>(),
    );
    let mut ratios = vec![[Vec::new(), Vec::new()]; peers.len()];
    for job in &jobs {
        let time = |(_, platform): Named| {
            let platform = platform()?;
            let mut command = platform.job(&python, job)?;
            // Two jobs have a real race, which must not fail them here.
            if !size.is_empty() {
                command.env("PASSWRIGHT_OPENCL", "check");
            }
            command.args(size).envs([("POCL_CPU_MAX_CU_COUNT", "1"), ("DPCPP_CPU_NUM_CUS", "1")]);
            figures::<2>(&mut pinned(&command)?)
        };
        let cell = |[first, later]: [f64; 2]| format!("{:.2} ({first:.1})", later * 1e3);
        let own = time(ours)?;
        print!("| {job} | {} |", cell(own));
        for (&peer, ratios) in peers.iter().zip(&mut ratios) {
            let theirs = time(peer).ok();
            print!(" {} |", theirs.map_or("fails".into(), cell));
            for (run, ratios) in ratios.iter_mut().enumerate() {
                ratios.extend(theirs.map(|theirs| theirs[run] / own[run]));
            }
        }
        println!();
    }
    let row = |title: &str, figure: fn(&[f64]) -> f64| {
        let cells = ratios
            .iter()
            .map(|[first, later]| format!(" {:.2} ({:.2}) |", figure(later), figure(first)));
        println!("| {title} | |{}", cells.collect::<String>());
    };
    row("Our speed-up, as a geometric mean", geometric_mean);
    row("The least", |ratios| ratios.iter().copied().fold(f64::INFINITY, f64::min));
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
