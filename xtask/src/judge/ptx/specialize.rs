//! Fixed arguments and a fixed block size make kernels shorter.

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

/// The ratio of instructions after to before, for each kernel of `file` that takes part.
fn ratios(cuda: &Cuda, file: &Path) -> Result<Vec<f64>> {
    let input = read_to_string(file)?;
    let passes: Vec<_> = kernels(&input)?
        .iter()
        .filter_map(|kernel| Some((kernel.name, specialization(kernel)?)))
        .collect();
    if passes.is_empty() {
        return Ok(Vec::new());
    }
    let pipeline: Vec<_> = passes.iter().map(|(_, pass)| &pass[..]).collect();
    let (before, after) =
        (cuda.compile(&input)?, cuda.compile(&super::optimise(file, &pipeline.join(","))?)?);
    let ratio = |&(name, _): &(&str, String)| {
        let ratio = after[name].sass.len() as f64 / before[name].sass.len() as f64;
        // The values are arbitrary, and may leave a kernel nothing to do. That is no gain.
        if ratio < 0.5 || stores(&before[name]) && !stores(&after[name]) { 1.0 } else { ratio }
    };
    Ok(passes.iter().map(ratio).collect())
}

/// `cargo xtask judge ptx-specialize`
pub fn judge(scope: Scope) -> Result<()> {
    let cuda = Cuda::new(scope)?;
    let mut ratios = check_files(&cuda.files, |file| ratios(&cuda, file))?.concat();
    ensure!(!ratios.is_empty(), "no kernel reads a .u32 parameter");
    ratios.sort_by(f64::total_cmp);
    let at = |percent: usize| {
        100.0 * (ratios[(ratios.len() * percent / 100).min(ratios.len() - 1)] - 1.0)
    };
    let spread =
        [0, 10, 25, 50, 75, 90, 100].map(|percent| format!("{percent}%: {:+.1}%", at(percent)));
    let grown = ratios.iter().filter(|&&ratio| ratio > 1.0).count();
    println!(
        "SASS instructions of {} kernels, of which {grown} grow, by percentile:\n{}",
        ratios.len(),
        spread.join(", ")
    );
    ensure!(scope == Scope::Sample || at(50) <= -3.0, "the median kernel must lose 3%");
    ensure!(at(0) < 0.0, "no kernel is shorter");
    Ok(())
}
