//! Counts the IR instructions that three loop nests execute, in native code that LLVM compiled.

use anyhow::{Context, Result, ensure};

use super::print_table_head;
use crate::judge::osr::{KERNELS, body_of, is_multiplication, kernels};
use crate::judge::{CLEAN_UP, REDUCE, compile_and_run, optimise};
use crate::process::Run;
use crate::tools::OPT;

/// `cargo xtask bench osr`
pub fn bench() -> Result<()> {
    let source = kernels(&[])?;
    let theirs = ["-S", "-passes=mem2reg,sccp,loop(loop-reduce),adce,simplifycfg"];
    let versions = [
        optimise(&source, CLEAN_UP, &[])?,
        optimise(&source, REDUCE, &[])?,
        OPT.command()?.args(theirs).pipe(&source)?,
    ];
    let mut reports = Vec::new();
    for module in versions {
        reports.push(String::from_utf8(compile_and_run(
            with_counters(&String::from_utf8(module)?).as_bytes(),
        )?)?);
    }
    println!("IR instructions executed, phis included / integer multiplications among them.\n");
    print_table_head(&["Kernel", "Before", "`osr`", "`opt-22`'s `loop-reduce`"]);
    for (index, kernel) in KERNELS.iter().enumerate() {
        let rows =
            reports.iter().map(|report| Some(report.lines().nth(index)?.split(' ').collect()));
        let rows: Vec<Vec<&str>> = rows.collect::<Option<_>>().context("a kernel didn't report")?;
        ensure!(
            rows.iter().all(|row| row[..2] == rows[0][..2]),
            "the checksums of {kernel} differ"
        );
        let cells: Vec<String> = rows.iter().map(|row| row[2..].join(" / ")).collect();
        println!("| {kernel} | {} |", cells.join(" | "));
    }
    Ok(())
}

/// `module` with a call of `count` at the end of each block of the kernels.
fn with_counters(module: &str) -> String {
    let mut counted = module.to_owned();
    for kernel in KERNELS {
        let old: Vec<&str> = body_of(module, kernel).collect();
        let (mut new, mut all, mut products) = (Vec::new(), 0, 0);
        for &line in &old {
            all += usize::from(line.starts_with("  "));
            products += usize::from(is_multiplication(line));
            if line.starts_with("  br ") || line.starts_with("  ret ") {
                new.push(format!("  call void @count(i32 {all}, i32 {products})"));
                (all, products) = (0, 0);
            }
            new.push(line.to_owned());
        }
        counted = counted.replacen(&old.join("\n"), &new.join("\n"), 1);
    }
    counted
}
