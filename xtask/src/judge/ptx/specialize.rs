//! Fixed arguments and a fixed block size make kernels shorter. They are counted with the test of
//! the arguments that each then starts with, and without it.

use std::fs::read_to_string;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::cuda::{Compiled, Cuda, Kernel, kernels};
use crate::judge::Scope;
use crate::parallel::check_files;

/// The pass that fixes each `.u32` parameter, if the kernel reads one.
fn specialization(kernel: &Kernel<'_>) -> Option<String> {
    let is_read = kernel.words().any(|(_, name)| kernel.body.contains(&format!("[{name}]")));
    is_read.then(|| kernel.specialization())
}

fn stores(kernel: &Compiled) -> bool {
    let is_store = |word: &str| {
        ["STG", "ST.", "RED", "ATOM", "UTMASTG"].iter().any(|start| word.starts_with(start))
    };
    kernel.sass.iter().any(|inst| {
        inst.split(' ')
            .take(2)
            .any(|word| is_store(word) && !word.starts_with("ATOMS") && !word.starts_with("REDUX"))
    })
}

/// `ptx` without the traps of `specialize`, whose comparisons `ptxas` then drops.
fn without_tests(ptx: &str) -> String {
    let is_trap = |line: &&str| line.trim().starts_with("@%re") && line.ends_with(" trap;");
    ptx.lines().filter(|line| !is_trap(line)).flat_map(|line| [line, "\n"]).collect()
}

/// The ratio of instructions after to before, with the test of the arguments and without it, for
/// each kernel of `file` that takes part.
fn ratios(cuda: &Cuda, file: &Path) -> Result<Vec<[f64; 2]>> {
    let input = read_to_string(file)?;
    let passes: Vec<_> = kernels(&input)?
        .iter()
        .filter_map(|kernel| Some((kernel.name, specialization(kernel)?)))
        .collect();
    if passes.is_empty() {
        return Ok(Vec::new());
    }
    let pipeline: Vec<_> = passes.iter().map(|(_, pass)| &pass[..]).collect();
    let fixed = super::optimise(file, &pipeline.join(","))?;
    let bare = without_tests(&fixed);
    ensure!(fixed.lines().count() == bare.lines().count() + passes.len(), "a kernel has no test");
    let [before, whole, bare] =
        [cuda.compile(&input)?, cuda.compile(&fixed)?, cuda.compile(&bare)?];
    let ratio = |&(name, _): &(&str, String)| {
        let ratios =
            [&whole, &bare].map(|it| it[name].sass.len() as f64 / before[name].sass.len() as f64);
        // The values are arbitrary, and may leave a kernel nothing to do. That is no gain.
        let is_idle = ratios[1] < 0.5 || stores(&before[name]) && !stores(&bare[name]);
        if is_idle { [1.0; 2] } else { ratios }
    };
    Ok(passes.iter().map(ratio).collect())
}

/// Prints a row of the table, and gives its percentages.
fn summarise(title: &str, ratios: impl Iterator<Item = f64>) -> [f64; 7] {
    let mut ratios: Vec<_> = ratios.collect();
    ratios.sort_by(f64::total_cmp);
    let at = |percent: usize| ratios[(ratios.len() * percent / 100).min(ratios.len() - 1)];
    let changes = [0, 10, 25, 50, 75, 90, 100].map(|percent| 100.0 * (at(percent) - 1.0));
    let grown = ratios.iter().filter(|&&ratio| ratio > 1.0).count();
    println!("| {title} | {} | {grown} |", changes.map(|it| format!("{it:+.1}%")).join(" | "));
    changes
}

/// `cargo xtask judge ptx-specialize`
pub fn judge(scope: Scope) -> Result<()> {
    let cuda = Cuda::new(scope)?;
    let ratios = check_files(&cuda.files, |file| ratios(&cuda, file))?.concat();
    ensure!(!ratios.is_empty(), "no kernel reads a .u32 parameter");
    let title = format!("Percentile of {} kernels", ratios.len());
    crate::bench::print_table_head(&[&title, "0", "10", "25", "50", "75", "90", "100", "Grow"]);
    let [_, _, _, whole, ..] = summarise("SASS instructions", ratios.iter().map(|pair| pair[0]));
    let [least, _, _, median, ..] =
        summarise("Without the test", ratios.iter().map(|pair| pair[1]));
    ensure!(scope == Scope::Sample || median <= -3.0, "the median kernel must lose 3%");
    ensure!(scope == Scope::Sample || whole <= -2.5, "with its test, it must still lose 2.5%");
    ensure!(least < 0.0, "no kernel is shorter");
    Ok(())
}
