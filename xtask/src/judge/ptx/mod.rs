//! `ptxas` judges the PTX that we print.

pub mod builds;
pub mod occupancy;
pub mod specialize;
pub mod spills;

use std::fs::read_to_string;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Scope;
use crate::cuda::Cuda;
use crate::parallel::check_files;
use crate::process::Run;
use crate::workspace::{cargo, files_under, passwright, root, scratch};

const PIPELINES: &[&str] = &[
    "const-prop",
    "remat-shared",
    "remat",
    "remat-shared<all>",
    "const-prop,remat<shared;above=24;volatile>",
];

fn optimise(file: &Path, pipeline: &str) -> Result<String> {
    passwright()?.arg("opt").arg(file).args(["-p", pipeline]).text()
}

/// The SASS of every function, with its encoding, is the same from our reprint.
pub fn round_trip(scope: Scope) -> Result<()> {
    let cuda = Cuda::new(scope)?;
    let checked = check_files(&cuda.files, |file| {
        let folder = scratch()?;
        let cubins =
            ["theirs", "ours"].map(|name| folder.path().join(name).with_extension("cubin"));
        let log = cuda.assemble(&read_to_string(file)?, None, &cubins[0])?;
        cuda.assemble(&optimise(file, "verify")?, None, &cubins[1])?;
        // With line information, a cubin also holds the text that it was made from.
        if std::fs::read(&cubins[0])? != std::fs::read(&cubins[1])? {
            let (theirs, ours) = (cuda.dump("-sass", &cubins[0])?, cuda.dump("-sass", &cubins[1])?);
            ensure!(theirs.contains("EXIT") && theirs == ours, "the SASS differs");
        }
        Ok(log.matches("entry function").count())
    })?;
    println!(
        "{} files with {} kernels give the same SASS",
        checked.len(),
        checked.iter().sum::<usize>()
    );
    Ok(())
}

/// `ptxas` takes what each pass makes of the corpus and of the snapshots' inputs.
pub fn passes(scope: Scope) -> Result<()> {
    let cuda = Cuda::new(scope)?;
    let mut files = files_under(&root().join("crates/ptx/tests/passes"), "ptx")?;
    // One of them calls a function that only a linker could find.
    files.retain(|file| !read_to_string(file).is_ok_and(|text| text.contains(".extern .func")));
    files.extend(cuda.files.iter().cloned());
    let changed = check_files(&files, |file| {
        let (plain, mut changed) = (optimise(file, "verify")?, 0);
        for pipeline in PIPELINES {
            let output = optimise(file, pipeline)?;
            if output != plain {
                cuda.usages(&output).with_context(|| format!("after {pipeline}"))?;
                changed += 1;
            }
        }
        Ok(changed)
    })?;
    let changed: usize = changed.iter().sum();
    ensure!(changed > 0, "no pass changed anything");
    println!("ptxas accepts all {changed} outputs that differ from their {} inputs", files.len());
    Ok(())
}

/// `ptxas` accepts generated kernels, so the fuzzers test real PTX, and what the passes make of them.
pub fn generated(scope: Scope) -> Result<()> {
    const PASSES: &str = "specialize<param.2=-1;param.4=1.5;param.7=0x8001>,remat<all;shared>";
    scope.require_whole("a build of the generator")?;
    let (cuda, folder) = (Cuda::new(Scope::Sample)?, scratch()?);
    let mut generate = cargo();
    generate.args(["run", "--quiet", "--package", "passwright", "--example", "generate_ptx"]);
    generate.arg("400").arg(folder.path()).run()?;
    let files = files_under(folder.path(), "ptx")?;
    check_files(&files, |file| {
        cuda.usages(&read_to_string(file)?).context("the generator's own output is refused")?;
        cuda.usages(&optimise(file, PASSES)?)
    })?;
    println!("ptxas accepts {} generated kernels, before and after the passes", files.len());
    Ok(())
}
