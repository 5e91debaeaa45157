//! `run --kernel` beside Oclgrind, both looking for data races.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::print_table_head;
use crate::five_kernels::{Bench, KERNELS, source};
use crate::process::Run;
use crate::timing::{geometric_mean, measure};
use crate::tools::TASKSET;

const RUNS: usize = 3;

/// `command` on the first core that we may use.
pub(super) fn pinned(command: &Command) -> Result<Command> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let cores = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let first = cores.and_then(|list| list.trim().split([',', '-']).next()).unwrap_or("0");
    let mut pinned = TASKSET.command()?;
    pinned.args(["-c", first]).arg(command.get_program()).args(command.get_args());
    command.get_current_dir().into_iter().for_each(|folder| _ = pinned.current_dir(folder));
    pinned.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ok(pinned)
}

pub fn bench() -> Result<()> {
    let (bench, mut ratios) = (Bench::new()?, Vec::new());
    println!(
        "CPU time on one core, the best of {RUNS}: Oclgrind's launch, and our whole command.\n"
    );
    print_table_head(&[
        "Kernel",
        "n",
        "`oclgrind --data-races` ms",
        "`run --kernel` ms",
        "Speed-up",
    ]);
    for (name, n) in KERNELS {
        let (mut theirs, mut ours) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..RUNS {
            let said = pinned(&bench.oclgrind(name, n, &source(name))?)?.text()?;
            ensure!(said.contains("Oclgrind"), "the host ran on another platform: {said}");
            let seconds: f64 = said.lines().last().context("the host printed nothing")?.parse()?;
            theirs = theirs.min(seconds * 1e3);
            let mut command = pinned(&bench.ours(name, n, &source(name), "-O2")?)?;
            ours = ours.min(measure(&mut command)?.cpu_ms());
            ensure!(bench.results_match()?, "{name}: the results differ");
        }
        println!("| {name} | {n} | {theirs:.0} | {ours:.0} | {:.1} |", theirs / ours);
        ratios.push(theirs / ours);
    }
    println!("| Geometric mean | | | | {:.1} |", geometric_mean(&ratios));
    Ok(())
}
