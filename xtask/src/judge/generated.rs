//! LLVM accepts every generated module, and what it prints for one means the same to us.

use anyhow::{Result, ensure};

use super::Scope;
use crate::tools::OPT;
use crate::workspace::passwright;

pub fn judge(scope: Scope) -> Result<()> {
    let programs = if scope == Scope::Sample { "200" } else { "5000" };
    // LLVM only warns of invalid debug information, so any word from it is a failure.
    let verify = format!("'{}' -S -passes=verify 2>&1", OPT.path()?.display());
    let mut fuzz = passwright()?;
    fuzz.args(["fuzz", "--seconds", "3000", "--programs", programs, "--transform", &verify]);
    let output = fuzz.output()?;
    print!("{}", String::from_utf8_lossy(&output.stdout));
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
