//! How the cost of each pass grows with the size of one extreme function.

use anyhow::Result;

use super::print_table_head;
use crate::corpus::{STRESS_SHAPES, stress};
use crate::process::Run;
use crate::timing::compare;
use crate::workspace::{passwright, scratch};

const SIZES: [usize; 2] = [10_000, 100_000];
const RUNS: usize = 3;

/// Every registered pass on every shape.
pub fn bench() -> Result<()> {
    let listing = passwright()?.arg("passes").text()?;
    let rows = listing.lines().filter(|line| !line.starts_with(' '));
    let mut pipelines = vec!["verify"];
    pipelines.extend(rows.filter_map(|line| line.split_whitespace().next()));
    pipelines.extend(["osr<max-ivs=0>", crate::judge::REDUCE]);
    println!(
        "`passwright opt -j 1` with one pipeline: CPU milliseconds at N = {}, then how many times \
         time and peak memory grew from N = {}. The median of {RUNS} runs.\n",
        SIZES[1], SIZES[0]
    );
    print_table_head(&[&["Shape"], &pipelines[..]].concat());
    let (mut worst_time, mut worst_memory) = (0.0f64, 0.0f64);
    for shape in STRESS_SHAPES {
        let folder = scratch()?;
        let [small, large] = SIZES.map(|size| stress(shape, size, folder.path()));
        let inputs = [small?, large?];
        let limit = std::time::Duration::from_secs(600);
        let plain =
            passwright()?.arg("opt").arg(&inputs[1]).arg("--disable-output").capture(b"", limit)?;
        if *shape == "nested-type" && plain.status.code() == Some(2) {
            println!("| {shape} | refused by a limit |{}", " |".repeat(pipelines.len() - 1));
            continue;
        }
        print!("| {shape} |");
        for pipeline in &pipelines {
            let [small, large] = inputs.each_ref().map(|input| {
                let mut command = passwright()?;
                command.args(["opt", "-j1", "-p", pipeline]).arg(input);
                anyhow::Ok(command)
            });
            let [small, large] = compare([small?, large?], RUNS)?;
            let (time, memory) =
                (large.cpu_ms() / small.cpu_ms(), large.peak_mib() / small.peak_mib());
            print!(" {:.0}, {time:.0}×, {memory:.0}× |", large.cpu_ms());
            (worst_time, worst_memory) = (worst_time.max(time), worst_memory.max(memory));
        }
        println!();
    }
    println!("\nAt worst, time grows {worst_time:.1} times and memory {worst_memory:.1} times.");
    Ok(())
}
