//! Small programs on which a pass, a kernel or a tuned build must give one known answer.
//!
//! A case is one file under `xtask/fixtures/faults`. Its `RUN:` lines are one bash script, which runs
//! in an empty folder with the functions of `steps.sh`, and must end with status 0. `%s` is the
//! case's path, `$CASES` the folder of all cases and `$INCLUDE` that of our headers.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Scope;
use crate::cuda::Cuda;
use crate::parallel::check_files;
use crate::process::{Run, excerpt};
use crate::tools::{BASH, Z3};
use crate::workspace::{passwright, root, scratch, source_files};

const FOLDER: &str = "xtask/fixtures/faults";
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// `cargo xtask judge faults-passes`
pub fn passes(_: Scope) -> Result<()> {
    judge("passes", None)
}

/// `cargo xtask judge faults-check`
pub fn check(_: Scope) -> Result<()> {
    judge("check", None)
}

/// `cargo xtask judge faults-proofs`
pub fn proofs(_: Scope) -> Result<()> {
    judge("proofs", Z3.path()?.parent())
}

/// `cargo xtask judge faults-kernels`
pub fn kernels(_: Scope) -> Result<()> {
    judge("kernels", None)
}

/// `cargo xtask judge faults-ptx`
pub fn ptx(_: Scope) -> Result<()> {
    judge("ptx", Cuda::new(Scope::Sample)?.tool("nvcc").parent())
}

/// Runs the cases of `group`, with the command and the folder `tools` first on the path.
fn judge(group: &str, tools: Option<&Path>) -> Result<()> {
    let mut cases = Vec::new();
    for name in source_files(&[&format!("{FOLDER}/{group}")])? {
        let case = root().join(name);
        // A file without a script is part of another case.
        if !script(&case)?.is_empty() {
            cases.push(case);
        }
    }
    ensure!(!cases.is_empty(), "{FOLDER}/{group} holds no case");
    let binary = PathBuf::from(passwright()?.get_program());
    let first = binary.parent().into_iter().chain(tools).map(Path::to_owned);
    let old_path = std::env::var_os("PATH").context("PATH is not set")?;
    let path = std::env::join_paths(first.chain(std::env::split_paths(&old_path)))?;
    check_files(&cases, |case| {
        let folder = scratch()?;
        let mut bash = BASH.command()?;
        bash.args(["-e", "-o", "pipefail", "-c"]);
        bash.arg(format!(". \"$CASES/steps.sh\"\n{}", script(case)?.replace("%s", "\"$CASE\"")));
        bash.current_dir(&folder).env("PATH", &path).env("CASE", case);
        bash.env("CASES", root().join(FOLDER));
        bash.env("INCLUDE", root().join("crates/workgroup/include"));
        let ran = bash.capture(b"", TIME_LIMIT)?;
        ensure!(ran.status.success(), "{}\n{}", ran.status, excerpt(&ran.stderr));
        Ok(())
    })?;
    println!("{} cases hold", cases.len());
    Ok(())
}

fn script(case: &Path) -> Result<String> {
    let text = std::fs::read_to_string(case).with_context(|| format!("can't read {case:?}"))?;
    let command = |line| str::strip_prefix(line, "// RUN: ").or(line.strip_prefix("; RUN: "));
    Ok(text.lines().filter_map(command).collect::<Vec<_>>().join("\n"))
}
