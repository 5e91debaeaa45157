//! Correct transforms of real programs agree: none differs, and few are inconclusive.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use super::{check, count, percent};
use crate::corpus;
use crate::judge::{CLEAN_UP, Scope};
use crate::process::Run;
use crate::tools::OPT;
use crate::workspace::{files_under, passwright, scratch};

/// A transform that is taken to be correct.
#[derive(Clone, Copy)]
pub enum Transform {
    /// Our own clean-up pipeline.
    Ours,
    /// A pipeline of `opt-22`.
    Llvm(&'static str),
}

pub const TRANSFORMS: [Transform; 2] =
    [Transform::Ours, Transform::Llvm("instcombine<no-verify-fixpoint>")];

impl Transform {
    pub fn label(self) -> String {
        match self {
            Self::Ours => format!("`{CLEAN_UP}`"),
            Self::Llvm(passes) => format!("`opt-22` `{passes}`"),
        }
    }

    /// Writes the transformed `module` into `folder`, and gives its path.
    pub fn apply(self, module: &Path, folder: &Path) -> Result<PathBuf> {
        let (output, mut command) = (
            folder.join("after.ll"),
            if let Self::Ours = self { passwright()? } else { OPT.command()? },
        );
        match self {
            Self::Ours => command.args(["opt", "-p", CLEAN_UP]),
            Self::Llvm(passes) => command.args(["-S", "-passes", passes]),
        };
        command.arg(module).arg("-o").arg(&output).run()?;
        Ok(output)
    }
}

pub fn judge(scope: Scope) -> Result<()> {
    let modules: &[&str] = match scope {
        Scope::Sample => &["zlib-O0", "zlib-O2", "lua-O2"],
        Scope::Whole => &["zlib-O0", "zlib-O2", "lua-O0", "lua-O2", "sqlite-O0", "sqlite-O2"],
    };
    print_head();
    for transform in TRANSFORMS {
        let (mut changed, mut agreed) = (0, 0);
        for module in modules {
            let (own_changed, own_agreed) =
                compare(transform, &corpus::ir()?.join(module).with_extension("ll"))?;
            (changed, agreed) = (changed + own_changed, agreed + own_agreed);
        }
        ensure!(
            percent(agreed, changed) >= 85.0,
            "only {agreed} of {changed} changed functions agree"
        );
    }
    Ok(())
}

/// The passes of LLVM that are checked, and whether each needs loops in SSA form to do anything.
const LLVM_PASSES: [(&str, bool); 9] = [
    ("default<O2>", false),
    ("sroa", false),
    ("gvn", true),
    ("licm", true),
    ("dse", false),
    ("ipsccp", true),
    ("function-attrs", true),
    ("loop-unroll", true),
    ("loop-vectorize", true),
];

const TO_SSA: &str = "sroa,simplifycfg,instcombine<no-verify-fixpoint>,loop-rotate";

/// LLVM's passes look into callers, callees and globals, and add promises. They never falsely differ,
/// and nine in ten of the functions that each changes agree.
pub fn llvm_passes(scope: Scope) -> Result<()> {
    let (modules, passes) = match scope {
        Scope::Sample => (vec![corpus::ir()?.join("zlib-O0.ll")], &LLVM_PASSES[..1]),
        Scope::Whole => (files_under(&corpus::checks()?.join("raw"), "ll")?, &LLVM_PASSES[..]),
    };
    print_head();
    let folder = scratch()?;
    let mut short = Vec::new();
    for raw in &modules {
        let prepared = folder.path().join(raw.file_name().context("a module has a name")?);
        std::fs::rename(Transform::Llvm(TO_SSA).apply(raw, folder.path())?, &prepared)?;
        for &(pass, needs_ssa) in passes {
            let (changed, agreed) =
                compare(Transform::Llvm(pass), if needs_ssa { &prepared } else { raw })?;
            short.extend(
                (percent(agreed, changed) < 90.0)
                    .then(|| format!("{pass} on {}", corpus::name(raw))),
            );
        }
    }
    ensure!(short.is_empty(), "under 90% agree after {}", short.join(", "));
    Ok(())
}

fn print_head() {
    let columns = ["Transform", "Module", "Changed", "Agrees", "Share", "Mean coverage", "Seconds"];
    crate::bench::print_table_head(&columns);
}

/// Prints a row, and gives how many functions changed and how many of them agree.
fn compare(transform: Transform, before: &Path) -> Result<(usize, usize)> {
    let (module, folder) = (corpus::name(before), scratch()?);
    let (after, start) = (transform.apply(before, folder.path())?, Instant::now());
    let checked = check(&[before, &after], &[])?;
    let seconds = start.elapsed().as_secs_f64();
    if let Some(function) = checked.iter().find(|function| function.verdict == "differs") {
        bail!(
            "@{} of {module} differs after {}: {:#}",
            function.name,
            transform.label(),
            function.entry
        );
    }
    let (changed, agreed) =
        (checked.len() - count(&checked, "identical"), count(&checked, "agrees"));
    let covered: f64 = checked
        .iter()
        .filter(|function| function.verdict == "agrees")
        .map(|function| function.coverage)
        .sum();
    let [share, coverage] =
        [percent(agreed, changed.max(1)), 100.0 * covered / agreed.max(1) as f64];
    println!(
        "| {} | {module} | {changed} | {agreed} | {share:.1}% | {coverage:.0}% | {seconds:.1} |",
        transform.label()
    );
    Ok((changed, agreed))
}
