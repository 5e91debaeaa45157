//! The interpreter prints what native code printed, for every C program of the corpus and for
//! programs that use the libraries of C, C++ and Rust.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::LIMIT;
use crate::corpus::{self, name};
use crate::judge::Scope;
use crate::parallel::check_files;
use crate::process::{Run, excerpt};
use crate::tools::{CLANG, RUSTC};
use crate::workspace::{passwright, root, scratch};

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
    // The C++ program needs locales, for its regular expressions.
    modules.retain(|module| {
        module.with_extension("expected").exists() && !name(module).starts_with("stl")
    });
    let excused =
        check_files(&modules, prints_its_text)?.into_iter().filter(|&excused| excused).count();
    println!(
        "{} programs print their text, {excused} of them after real undefined behaviour",
        modules.len()
    );
    let fixtures = root().join("xtask/fixtures/programs");
    let input = std::fs::read(fixtures.join("input.txt"))?;
    let mut sources: Vec<_> = std::fs::read_dir(&fixtures)?.flatten().map(|it| it.path()).collect();
    sources.retain(|source| !source.ends_with("input.txt"));
    sources.sort();
    let builds = check_files(&sources, |source| behaves_as_native(source, scope, &input))?;
    println!(
        "{} builds of {} programs in C, C++ and Rust print and return what native code does",
        builds.iter().sum::<usize>(),
        sources.len()
    );
    Ok(())
}

/// Gives the number of builds that were compared.
fn behaves_as_native(source: &Path, scope: Scope, input: &[u8]) -> Result<usize> {
    let folder = scratch()?;
    let (module, program) = (folder.path().join("program.ll"), folder.path().join("program"));
    let is_rust = source.extension().is_some_and(|it| it == "rs");
    let builds: &[&str] = match (is_rust, scope) {
        (true, Scope::Sample) if source.ends_with("collections.rs") => &[],
        (true, _) => &["-O"],
        (false, Scope::Sample) => &["-O2"],
        (false, _) => &["-O0", "-O1", "-O2"],
    };
    for build in builds {
        if is_rust {
            let options = "--edition=2024 -Ccodegen-units=1 --crate-name=program";
            let lto = if source.ends_with("unlinked.rs") { "-Clto=no" } else { "-Clto=fat" };
            let mut rustc = RUSTC.command()?;
            rustc.args(options.split(' ')).args([build, lto, "--emit=llvm-ir,link", "--out-dir"]);
            rustc.arg(folder.path()).arg(source).pipe(b"")?;
        } else {
            let emit = [build, "-w", "-S", "-emit-llvm", "-o"];
            CLANG.command()?.args(emit).arg(&module).arg(source).pipe(b"")?;
            let link = ["-w", "-lm", "-lstdc++", "-o"];
            CLANG.command()?.arg(&module).args(link).arg(&program).pipe(b"")?;
        }
        let native = Command::new(&program).arg("word").capture(input, LIMIT)?;
        let ours =
            passwright()?.arg("run").arg(&module).args(["--", "word"]).capture(input, LIMIT)?;
        let (ended, said) = (ours.status, excerpt(&ours.stderr));
        ensure!(ended == native.status, "at {build} it ends with {ended}: {said}");
        let [ours, native] = [&ours.stdout, &native.stdout].map(|it| String::from_utf8_lossy(it));
        let first = ours.lines().zip(native.lines()).find(|(ours, native)| ours != native);
        ensure!(ours == native, "at {build} it prints something else: {first:?}");
    }
    Ok(builds.len())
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
