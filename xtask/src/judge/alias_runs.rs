//! Alias answers hold when programs run. The example `audit_aliases` does the comparing.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Scope;
use crate::process::{Run, excerpt};
use crate::{corpus, parallel, workspace};

pub fn judge(scope: Scope) -> Result<()> {
    let auditor = &if scope == Scope::Sample {
        crate::test::example("audit_aliases")?
    } else {
        let build = [
            "build",
            "--quiet",
            "--profile=quick",
            "--package=passwright",
            "--example=audit_aliases",
        ];
        workspace::cargo().args(build).run()?;
        workspace::target_dir().join("quick/examples/audit_aliases")
    };
    let mut programs = corpus::ir_modules(scope)?;
    programs.retain(|module| module.with_extension("expected").exists());
    // Lua's interpreter loop has thousands of accesses, and takes a minute by itself.
    programs.retain(|module| scope == Scope::Whole || corpus::name(module) != "lua-O0");
    let programs = scope.thin(programs, 3);
    let generated = if scope == Scope::Sample { "500" } else { "20000" };
    report(
        &format!("{generated} generated"),
        &[audit(auditor, "generated", ["--generated", generated])?],
    )?;
    let counts = parallel::check_files(&programs, |program| {
        audit(auditor, corpus::name(program), [program])
    })?;
    report(&format!("{} corpus", programs.len()), &counts)
}

fn report(programs: &str, counts: &[[u64; 3]]) -> Result<()> {
    let [no, must, punned] =
        [0, 1, 2].map(|column| counts.iter().map(|row| row[column]).sum::<u64>());
    println!(
        "in {programs} programs, {no} comparisons tested a \"no\" and {must} a \"must\" or \"partial\""
    );
    println!(
        "no answer was wrong; {punned} pairs of instructions overlap against their own TBAA tags"
    );
    ensure!(no > 0 && must > 0, "nothing was tested");
    Ok(())
}

/// The two counts of comparisons, and the number of pairs that break TBAA.
fn audit(
    auditor: &Path,
    name: &str,
    arguments: impl IntoIterator<Item: AsRef<OsStr>>,
) -> Result<[u64; 3]> {
    let mut auditor = Command::new(auditor);
    let output = auditor.args(arguments).capture(b"", Duration::from_secs(1200))?;
    let report = String::from_utf8_lossy(&output.stdout);
    let lines = |start| report.lines().filter(move |line| line.starts_with(start));
    let wrong: Vec<_> = lines("wrong: ").take(5).collect();
    ensure!(
        output.status.success() && wrong.is_empty(),
        "{}\n{}",
        wrong.join("\n"),
        excerpt(&output.stderr)
    );
    if let Some(stop) = lines("stopped early: ").next() {
        // What the interpreter lacks, such as the C++ library, is no fault of the analysis.
        ensure!(stop.contains("does not support"), "{stop}");
        println!("{name} {stop}");
    }
    let punned = lines("breaks TBAA: ").count();
    if let Some(first) = lines("breaks TBAA: ").next() {
        println!("{name}, first of {punned}, {first}");
    }
    let totals = lines("tested: ").next().context("no totals")?;
    let mut numbers = totals.split(' ').filter_map(|word| word.parse().ok());
    Ok([numbers.next().context("no count")?, numbers.next().context("no count")?, punned as u64])
}
