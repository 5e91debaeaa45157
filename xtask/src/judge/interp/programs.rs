//! The interpreter prints what native code printed, for every C program of the corpus.

use std::path::Path;

use anyhow::{Result, ensure};

use super::LIMIT;
use crate::corpus::{self, name};
use crate::judge::Scope;
use crate::judge::pipeline::compile_and_run;
use crate::parallel::check_files;
use crate::process::{Run, excerpt};
use crate::tools::CLANG;
use crate::workspace::{passwright, root};

/// The programs that really have undefined behaviour, and what it is. `docs/interpreter.md` shows
/// each. They must stop there, and print their text with `--keep-going`.
const UNDEFINED: &[(&str, &str)] = &[
    ("zlib-O0", "the condition of a branch is uninitialised"),
    ("47-O0", "not aligned to 8"),
    ("47-O2", "not aligned to 8"),
    ("49-O0", "not aligned to 4"),
];

pub fn judge(scope: Scope) -> Result<()> {
    let mut modules = corpus::ir_modules(scope)?;
    // The C++ program needs its standard library.
    modules.retain(|module| {
        module.with_extension("expected").exists() && !name(module).starts_with("stl")
    });
    let excused =
        check_files(&modules, prints_its_text)?.into_iter().filter(|&excused| excused).count();
    println!(
        "{} programs print their text, {excused} of them after real undefined behaviour",
        modules.len()
    );
    let source = root().join("xtask/src/judge/interp/library.c");
    for level in ["-O0", "-O2"] {
        let module = CLANG
            .command()?
            .args([level, "-w", "-S", "-emit-llvm", "-o", "-"])
            .arg(&source)
            .pipe(b"")?;
        let (ours, native) =
            (passwright()?.args(["run", "-"]).pipe(&module)?, compile_and_run(&module)?);
        let lines =
            |text| String::from_utf8_lossy(text).lines().map(str::to_owned).collect::<Vec<_>>();
        let first = lines(&ours)
            .into_iter()
            .zip(lines(&native))
            .enumerate()
            .find(|(_, (ours, native))| ours != native);
        ensure!(ours == native, "library.c at {level} prints something else: {first:?}");
        println!(
            "library.c at {level} prints the {} lines that native code does",
            lines(&ours).len()
        );
    }
    Ok(())
}

fn prints_its_text(module: &Path) -> Result<bool> {
    let run =
        |options: &[&str]| passwright()?.arg("run").arg(module).args(options).capture(b"", LIMIT);
    let mut ran = run(&[])?;
    let fault = UNDEFINED.iter().find(|(program, _)| *program == name(module));
    if let Some((_, cause)) = fault {
        let stopped =
            ran.status.code() == Some(1) && String::from_utf8_lossy(&ran.stderr).contains(cause);
        ensure!(stopped, "the undefined behaviour was missed: {}", excerpt(&ran.stderr));
        ran = run(&["--keep-going"])?;
    }
    ensure!(ran.status.success(), "{}", excerpt(&ran.stderr));
    ensure!(
        ran.stdout == std::fs::read(module.with_extension("expected"))?,
        "it prints\n{}",
        excerpt(&ran.stdout)
    );
    Ok(fault.is_some())
}
