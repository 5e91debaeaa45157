//! `default<O1>` beside `opt-22 -O1`: the code that each makes, and what making it costs.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::print_table_head;
use crate::corpus;
use crate::judge::OPTIMISE;
use crate::process::Run;
use crate::timing::{compare, geometric_mean};
use crate::tools::{CLANG, CSMITH, LLC, LLVM_LINK, LLVM_SIZE, OPT, VALGRIND};
use crate::workspace::{passwright, scratch};

const PROGRAMS: [&str; 4] = ["lua", "zlib", "stl", "sqlite"];
const RUNS: usize = 3;

fn programs() -> Result<Vec<PathBuf>> {
    let folder = corpus::build("optimiser", &[CLANG, LLVM_LINK, CSMITH])?;
    Ok(PROGRAMS.iter().map(|name| folder.join(name).with_extension("ll")).collect())
}

/// LLVM's command and ours, each of which optimises `input` into `output`.
fn commands(input: &Path, output: &Path) -> Result<[Command; 2]> {
    let [mut theirs, mut ours] = [OPT.command()?, passwright()?];
    theirs.args(["-S", "-O1"]).arg(input).arg("-o").arg(output);
    ours.args(["opt", "-p", OPTIMISE]).arg(input).arg("-o").arg(output);
    Ok([theirs, ours])
}

/// From file to file.
pub fn speed() -> Result<()> {
    let folder = scratch()?;
    let cores = std::thread::available_parallelism()?;
    println!("Wall time and peak memory, the median of {RUNS} runs, on {cores} cores.\n");
    print_table_head(&[
        "Module",
        "`opt-22` ms",
        "Ours ms",
        "Speed-up",
        "`opt-22` MiB",
        "Ours MiB",
        "Share",
    ]);
    let mut speed_ups = Vec::new();
    for input in programs()?.into_iter().chain([corpus::ir()?.join("regex-syntax-debug.ll")]) {
        let [llvm, us] = compare(commands(&input, &folder.path().join("out.ll"))?, RUNS)?;
        let (name, speed_up, share) =
            (corpus::name(&input), llvm.wall_ms() / us.wall_ms(), us.peak_mib() / llvm.peak_mib());
        let times = format!("{:.0} | {:.0} | {speed_up:.1}", llvm.wall_ms(), us.wall_ms());
        println!(
            "| {name} | {times} | {:.0} | {:.0} | {share:.2} |",
            llvm.peak_mib(),
            us.peak_mib()
        );
        speed_ups.push(speed_up);
    }
    println!("| Geometric mean | | | {:.1} | | | |", geometric_mean(&speed_ups));
    Ok(())
}

/// What a program does and what it takes.
struct Measured {
    printed: String,
    instructions: f64,
    code_bytes: f64,
}

fn measure(module: &Path) -> Result<Measured> {
    let [object, program, profile] = ["o", "exe", "callgrind"].map(|it| module.with_extension(it));
    LLC.command()?
        .args(["-O2", "-relocation-model=pic", "-filetype=obj"])
        .arg(module)
        .arg("-o")
        .arg(&object)
        .text()?;
    CLANG
        .command()?
        .arg(&object)
        .args(["-Wl,--as-needed", "-lm", "-lstdc++", "-o"])
        .arg(&program)
        .text()?;
    let to_file = format!("--callgrind-out-file={}", profile.display());
    let printed =
        VALGRIND.command()?.args(["--quiet", "--tool=callgrind", &to_file]).arg(&program).text()?;
    let profile = std::fs::read_to_string(profile)?;
    let total = profile
        .lines()
        .find_map(|line| line.strip_prefix("summary: "))
        .context("callgrind gave no total")?;
    let sections = LLVM_SIZE.command()?.arg("-A").arg(&object).text()?;
    let code = sections.lines().filter(|line| line.starts_with(".text"));
    let code_bytes =
        code.filter_map(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok()).sum();
    Ok(Measured { printed, instructions: total.parse()?, code_bytes })
}

/// Through `llc -O2`, and under callgrind.
pub fn code() -> Result<()> {
    let folder = scratch()?;
    let module = folder.path().join("module.ll");
    println!("Millions of instructions that run, and KiB of machine code.\n");
    print_table_head(&[
        "Program",
        "`opt-22` runs",
        "Ours",
        "Ratio",
        "`opt-22` KiB",
        "Ours",
        "Ratio",
    ]);
    let (mut runs, mut sizes) = (Vec::new(), Vec::new());
    for input in programs()? {
        let [llvm, us] = commands(&input, &module)?
            .map(|mut command| command.text().and_then(|_| measure(&module)));
        let (name, llvm, us) = (corpus::name(&input), llvm?, us?);
        ensure!(us.printed == llvm.printed, "{name} prints\n{}", us.printed);
        let (run, size) = (us.instructions / llvm.instructions, us.code_bytes / llvm.code_bytes);
        let counts =
            format!("{:.1} | {:.1} | {run:.3}", llvm.instructions / 1e6, us.instructions / 1e6);
        println!(
            "| {name} | {counts} | {:.0} | {:.0} | {size:.3} |",
            llvm.code_bytes / 1024.0,
            us.code_bytes / 1024.0
        );
        runs.push(run);
        sizes.push(size);
    }
    println!(
        "| Geometric mean | | | {:.3} | | | {:.3} |",
        geometric_mean(&runs),
        geometric_mean(&sizes)
    );
    Ok(())
}
