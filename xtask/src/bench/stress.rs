//! How the cost of each pass grows with the size of one extreme function.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::print_table_head;
use crate::corpus::{STRESS_SHAPES, stress};
use crate::process::Run;
use crate::timing::compare;
use crate::workspace::{passwright, scratch};

const SIZES: [usize; 2] = [10_000, 100_000];
const RUNS: usize = 3;
const LIMIT: Duration = Duration::from_secs(600);

/// Writes the function of `module` as a kernel, whose first argument becomes the local id.
fn as_kernel(module: &Path) -> Result<PathBuf> {
    let (path, mut lines) =
        (module.with_extension("kernel.ll"), BufReader::new(File::open(module)?).lines());
    let mut out = BufWriter::new(File::create(&path)?);
    writeln!(out, "target triple = \"spir64\"\ndeclare spir_func i64 @_Z12get_local_idj(i32)")?;
    writeln!(
        out,
        "define spir_kernel void @f(ptr %p) {{\nentry:\n%x = call spir_func i64 @_Z12get_local_idj(i32 0)"
    )?;
    lines.find(|line| line.as_ref().is_ok_and(|line| line == "entry:"));
    for line in lines {
        let line = line?;
        match line.strip_prefix("  ret ") {
            Some(result) => writeln!(out, "store {result}, ptr %p\nret void")?,
            None => writeln!(out, "{line}")?,
        }
    }
    out.flush()?;
    Ok(path)
}

/// Every registered pass of LLVM IR on every shape.
pub fn bench() -> Result<()> {
    let listing = passwright()?.arg("passes").text()?;
    let rows = listing.lines().filter(|line| !line.starts_with(' '));
    let mut pipelines = vec!["verify"];
    for name in rows.filter_map(|line| line.split_whitespace().next()) {
        let tried = passwright()?.args(["opt", "-", "-p", name]).capture(b"", LIMIT)?;
        let is_for_other_form = String::from_utf8_lossy(&tried.stderr).contains("not on LLVM IR");
        pipelines.extend((!is_for_other_form).then_some(name));
    }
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

        let plain =
            passwright()?.arg("opt").arg(&inputs[1]).arg("--disable-output").capture(b"", LIMIT)?;
        if *shape == "nested-type" && plain.status.code() == Some(2) {
            println!("| {shape} | refused by a limit |{}", " |".repeat(pipelines.len() - 1));
            continue;
        }
        print!("| {shape} |");
        for pipeline in &pipelines {
            let [small, large] = inputs.each_ref().map(|input| {
                let input =
                    if *pipeline == "workgroup" { as_kernel(input)? } else { input.clone() };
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
