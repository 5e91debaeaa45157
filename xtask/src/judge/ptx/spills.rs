//! `tune` lowers the spills under a register limit, and makes nothing else worse.

use std::fs::read_to_string;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::corpus::name;
use crate::cuda::{Compiled, Cuda, kernels, limit, target};
use crate::judge::Scope;
use crate::parallel::check_files;

/// On sm_80 or sm_90, for kernels with no dynamic shared memory.
fn resident_blocks(kernel: &Compiled, architecture: &str, threads: u32) -> u32 {
    let (warps, shared) = (threads.div_ceil(32), if architecture == "sm_80" { 164 } else { 228 });
    let by_registers = 65536 / (32 * kernel.registers.next_multiple_of(8)) / 4 * 4 / warps;
    let by_shared = (shared << 10) / (kernel.shared_bytes + 1024).next_multiple_of(128);
    (64 / warps).min(32).min(by_registers).min(by_shared)
}

/// The spill bytes before and after, for each kernel of `file` that spills.
fn compare(cuda: &Cuda, file: &Path, registers: u32) -> Result<Vec<[u32; 2]>> {
    let input = read_to_string(file)?;
    let free = cuda.usages(&input)?;
    let limited = limit(&input, registers, |kernel| free[kernel].registers > registers)?;
    let before = match cuda.compile(&limited) {
        // The tensor-core instructions of such a kernel need more registers by themselves.
        Err(refusal)
            if free.len() == 1 && refusal.to_string().contains("Insufficient registers") =>
        {
            return Ok(Vec::new());
        }
        other => other?,
    };
    let tuned = cuda.tune(file, &["--max-regs", &registers.to_string()])?;
    let (after, mut spills) = (cuda.compile(&tuned)?, Vec::new());
    for (old, new) in kernels(&input)?.iter().zip(kernels(&tuned)?) {
        let (kernel, [before, after]) = (old.name, [&before[old.name], &after[old.name]]);
        let threads = old.launch_bound().map_or(128, |sizes| sizes.iter().product());
        let blocks = |kernel| resident_blocks(kernel, target(&input), threads);
        let directives = usize::from(free[kernel].registers > registers);
        ensure!(new.launch_bound() == old.launch_bound(), "{kernel} has another launch bound");
        ensure!(
            new.head.matches(".maxnreg").count() == directives,
            "{kernel} needs {directives} .maxnreg"
        );
        ensure!(after.registers <= registers, "{kernel} is over the budget");
        ensure!(after.spill_bytes <= before.spill_bytes, "{kernel} spills more");
        ensure!(after.stack_bytes <= before.stack_bytes, "{kernel} has more stack");
        ensure!(10 * after.sass.len() <= 11 * before.sass.len(), "{kernel} grew by over 10%");
        ensure!(blocks(after) >= blocks(before), "{kernel} loses resident blocks");
        spills.extend((before.spill_bytes > 0).then_some([before.spill_bytes, after.spill_bytes]));
    }
    Ok(spills)
}

/// Prints a row of the table, and gives the shares of kernels that improve and of bytes that go.
fn summarise(title: &str, spills: &[[u32; 2]]) -> [f64; 2] {
    let lowered = spills.iter().filter(|[before, after]| after < before).count();
    let [before, after] = [0, 1].map(|side| spills.iter().map(|pair| pair[side]).sum::<u32>());
    println!("| {title} | {} | {lowered} | {before} | {after} |", spills.len());
    [lowered as f64 / spills.len() as f64, 1.0 - f64::from(after) / f64::from(before)]
}

/// `cargo xtask judge ptx-spills`
pub fn judge(scope: Scope) -> Result<()> {
    let mut cuda = Cuda::new(scope)?;
    cuda.files.retain(|file| !name(file).contains("debug"));
    let registers = if scope == Scope::Sample { 32 } else { 64 };
    let by_file = check_files(&cuda.files, |file| compare(&cuda, file, registers))?;
    crate::bench::print_table_head(&[
        "File",
        "Kernels that spill",
        "Lowered",
        "Bytes before",
        "After",
    ]);
    for (file, spills) in cuda.files.iter().zip(&by_file).filter(|(_, spills)| !spills.is_empty()) {
        summarise(name(file), spills);
    }
    let [kernels, bytes] = summarise("All", &by_file.concat());
    println!(
        "{:.1}% of the kernels spill less, and the bytes fall by {:.1}%",
        100.0 * kernels,
        100.0 * bytes
    );
    ensure!(kernels >= 0.8 && bytes >= 0.2, "the targets are 80% and 20%");
    Ok(())
}
