//! Correct transforms of real programs agree: none differs, and few are inconclusive.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::{check, count, percent};
use crate::corpus;
use crate::judge::{CLEAN_UP, Scope};
use crate::process::Run;
use crate::tools::OPT;
use crate::workspace::{passwright, scratch};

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
    crate::bench::print_table_head(&[
        "Transform",
        "Module",
        "Changed",
        "Agrees",
        "Share",
        "Mean coverage",
    ]);
    for transform in TRANSFORMS {
        let (mut changed, mut agreed) = (0, 0);
        for module in modules {
            let (own_changed, own_agreed) = compare(transform, module)?;
            (changed, agreed) = (changed + own_changed, agreed + own_agreed);
        }
        ensure!(
            percent(agreed, changed) >= 85.0,
            "only {agreed} of {changed} changed functions agree"
        );
    }
    Ok(())
}

/// Transforms that look into callees and globals, and move memory accesses, never falsely differ.
pub fn whole_pipelines(scope: Scope) -> Result<()> {
    let cases: &[(&str, &str)] = &[
        ("default<O2>", "zlib-O0"),
        ("inline", "zlib-O2"),
        ("default<O2>", "lua-O0"),
        ("default<O3>", "lua-O2"),
        ("default<O2>", "stl-O0"),
    ];
    crate::bench::print_table_head(&[
        "Transform",
        "Module",
        "Changed",
        "Agrees",
        "Share",
        "Mean coverage",
    ]);
    for &(passes, module) in &cases[..if scope == Scope::Sample { 2 } else { cases.len() }] {
        let (_, agreed) = compare(Transform::Llvm(passes), module)?;
        ensure!(agreed > 0, "nothing agrees");
    }
    Ok(())
}

/// Prints a row, and gives how many functions changed and how many of them agree.
fn compare(transform: Transform, module: &str) -> Result<(usize, usize)> {
    let (before, folder) = (corpus::ir()?.join(module).with_extension("ll"), scratch()?);
    let checked = check(&[&before, &transform.apply(&before, folder.path())?], &[])?;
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
        "| {} | {module} | {changed} | {agreed} | {share:.1}% | {coverage:.0}% |",
        transform.label()
    );
    Ok((changed, agreed))
}
