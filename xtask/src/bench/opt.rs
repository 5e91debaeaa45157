//! `passwright opt` beside `opt-22`, with the same four passes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::print_table_head;
use crate::corpus;
use crate::judge::CLEAN_UP;
use crate::process::{Run, excerpt};
use crate::timing::{compare, geometric_mean, median};
use crate::tools::{LLVM_AS, OPT};
use crate::workspace::{passwright, scratch};

const MODULES: [&str; 4] = ["sqlite-O0", "sqlite-O2", "sqlite-O2-g", "regex-syntax-debug"];
const RUNS: usize = 5;

/// Our passes, and what LLVM's report calls the same ones.
const PASSES: [(&str, &str); 4] = [
    ("mem2reg", "PromotePass"),
    ("sccp", "SCCPPass"),
    ("adce", "ADCEPass"),
    ("simplifycfg", "SimplifyCFGPass"),
];

const TEN_LINES: &str = "\
define i32 @f(i32 %x, i1 %c) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  br i1 %c, label %then, label %done
then:
  store i32 7, ptr %slot
  br label %done
done:
  %v = load i32, ptr %slot
  ret i32 %v }
";

/// A file in `folder` that is text or bitcode, as `input` is.
fn output_for(input: &Path, folder: &Path, name: &str) -> PathBuf {
    folder.join(name).with_extension(input.extension().unwrap_or_default())
}

fn theirs(input: &Path, folder: &Path) -> Result<Command> {
    let mut command = OPT.command()?;
    command.args(input.extension().is_some_and(|it| it == "ll").then_some("-S"));
    command
        .args(["-passes", CLEAN_UP])
        .arg(input)
        .arg("-o")
        .arg(output_for(input, folder, "theirs"));
    Ok(command)
}

fn ours(input: &Path, folder: &Path, options: &[&str]) -> Result<Command> {
    let mut command = passwright()?;
    command.args(["opt", "-p", CLEAN_UP]).args(options);
    command.arg(input).arg("-o").arg(output_for(input, folder, "ours"));
    Ok(command)
}

/// Read, verify, transform, verify and print, from file to file.
pub fn end_to_end() -> Result<()> {
    file_to_file(|text, _| Ok(text.to_owned()))
}

/// The same from bitcode to bitcode.
pub fn bitcode() -> Result<()> {
    file_to_file(|text, folder| {
        let bitcode = folder.join("input.bc");
        LLVM_AS.command()?.arg(text).arg("-o").arg(&bitcode).text()?;
        Ok(bitcode)
    })
}

/// `encode` makes the input from a file of text, and is given a folder to put it in.
fn file_to_file(encode: fn(&Path, &Path) -> Result<PathBuf>) -> Result<()> {
    let (corpus, folder) = (corpus::ir()?, scratch()?);
    let folder = folder.path();
    let threads = std::thread::available_parallelism()?;
    println!("Wall time and peak memory, the median of {RUNS} runs, on {threads} cores.\n");
    #[rustfmt::skip]
    print_table_head(&[
        "Module", "`opt-22` ms", "Ours ms", "Speed-up", "`-j 1` ms", "Speed-up",
        "`opt-22` MiB", "Ours MiB", "Share",
    ]);
    let (mut parallel, mut serial) = (Vec::new(), Vec::new());
    for name in MODULES {
        let input = &encode(&corpus.join(name).with_extension("ll"), folder)?;
        let commands =
            [theirs(input, folder)?, ours(input, folder, &[])?, ours(input, folder, &["-j1"])?];
        let [llvm, all, one] = compare(commands, RUNS)?;
        let [fast, slow] = [all, one].map(|cost| llvm.wall_ms() / cost.wall_ms());
        println!(
            "| {name} | {:.0} | {:.0} | {fast:.1} | {:.0} | {slow:.1} | {:.0} | {:.0} | {:.2} |",
            llvm.wall_ms(),
            all.wall_ms(),
            one.wall_ms(),
            llvm.peak_mib(),
            all.peak_mib(),
            all.peak_mib() / llvm.peak_mib(),
        );
        parallel.push(fast);
        serial.push(slow);
    }
    let [fast, slow] = [parallel, serial].map(|ratios| geometric_mean(&ratios));
    println!("| Geometric mean | | | {fast:.1} | | {slow:.1} | | | |");

    let text = folder.join("ten-lines.ll");
    std::fs::write(&text, TEN_LINES)?;
    let input = &encode(&text, folder)?;
    let [llvm, us] = compare([theirs(input, folder)?, ours(input, folder, &[])?], 10 * RUNS)?;
    let [llvm, us] = [llvm, us].map(|cost| cost.wall_ms());
    println!("| Ten lines | {llvm:.1} | {us:.1} | {:.1} | | | | | |", llvm / us);
    Ok(())
}

/// Each pass alone on one thread, as both tools report it.
pub fn passes() -> Result<()> {
    let (corpus, folder) = (corpus::ir()?, scratch()?);
    println!(
        "Milliseconds from `-time-passes` on one thread, `opt-22` / ours, the median of {RUNS} runs. \
         Ours include the analyses that a pass asks for, and LLVM's don't.\n"
    );
    print_table_head(
        &[&["Module"], &PASSES.map(|(name, _)| name)[..], &["All", "Speed-up"]].concat(),
    );
    for name in MODULES {
        let input = &corpus.join(name).with_extension("ll");
        let llvm = pass_times(theirs(input, folder.path())?, PASSES.map(|(_, name)| name))?;
        let us = pass_times(ours(input, folder.path(), &["-j1"])?, PASSES.map(|(name, _)| name))?;
        let cells = llvm.iter().zip(&us).map(|(llvm, us)| format!("{llvm:.0} / {us:.1}"));
        let [llvm_all, our_all] = [llvm, us].map(|times| times.iter().sum::<f64>());
        let cells = cells.collect::<Vec<_>>().join(" | ");
        println!("| {name} | {cells} | {llvm_all:.0} / {our_all:.1} | {:.1} |", llvm_all / our_all);
    }
    Ok(())
}

/// The median milliseconds that `command` reports for each of `names`.
fn pass_times(mut command: Command, names: [&str; 4]) -> Result<[f64; 4]> {
    command.arg("-time-passes");
    let mut samples = names.map(|_| Vec::new());
    for _ in 0..RUNS {
        let output = command.capture(b"", Duration::from_secs(600))?;
        ensure!(output.status.success(), "{command:?} failed: {}", excerpt(&output.stderr));
        let report = String::from_utf8_lossy(&output.stderr);
        for (name, samples) in names.iter().zip(&mut samples) {
            samples.push(wall_time(&report, name).with_context(|| format!("no time for {name}"))?);
        }
    }
    Ok(samples.map(|samples| median(samples).as_secs_f64() * 1e3))
}

/// In both reports a row ends with the wall time in seconds, a percentage and the name.
fn wall_time(report: &str, name: &str) -> Option<Duration> {
    let row = report.lines().find(|line| line.split_whitespace().next_back() == Some(name))?;
    let seconds = row.rsplit_once('(')?.0.split_whitespace().next_back()?;
    Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
}
