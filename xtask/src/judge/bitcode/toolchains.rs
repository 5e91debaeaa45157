//! Real programs go from a compiler through our passes and back to that compiler.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Scope;
use crate::judge::OPTIMISE;
use crate::process::{Run, excerpt};
use crate::select::part;
use crate::tools::{CLANG, CLANG_16, CLANG_19, LLD, RUSTC, Tool};
use crate::workspace::{files_under, passwright, root, scratch};
use crate::{corpus, parallel};

pub fn judge(scope: Scope) -> Result<()> {
    let sources = corpus::build("sources", &[])?;
    let programs: &[_] = if scope == Scope::Sample { &["zlib"] } else { &["zlib", "lua", "stl"] };
    let all = |clang| programs.iter().try_for_each(|it| same_clang(clang, &sources.join(it)));
    all(CLANG)?;
    ["toolchains/words.rs", "optimiser/threads.rs"].into_iter().try_for_each(rust)?;
    let older = || {
        scope.require_whole("clang 16 and 19")?;
        [CLANG_16, CLANG_19].into_iter().try_for_each(all)?;
        older_clang(&sources.join("zlib"))
    };
    part("older releases", older()).map(drop)
}

/// Runs `command`, which must not even warn: LLVM drops faulty debug information with a warning.
fn quietly(command: &mut Command) -> Result<()> {
    let output = command.capture(b"", Duration::from_secs(600))?;
    ensure!(
        output.status.success() && output.stderr.is_empty(),
        "{command:?}: {}",
        excerpt(&output.stderr)
    );
    Ok(())
}

/// Compiles each source of `program` to a module with the `extension`, in `folder`.
fn emit(
    clang: Tool,
    program: &Path,
    flags: &[&str],
    extension: &str,
    folder: &Path,
) -> Result<Vec<PathBuf>> {
    let sources = [files_under(program, "c")?, files_under(program, "cpp")?].concat();
    let compile = |source: &PathBuf| {
        let module = folder.join(corpus::name(source)).with_extension(extension);
        let mut command = clang.command()?;
        command
            .args(["-w", "-g", "-emit-llvm", if extension == "ll" { "-S" } else { "-c" }])
            .args(flags);
        command.args(source.extension().is_some_and(|it| it == "cpp").then_some("-std=c++20"));
        quietly(command.arg(source).arg("-o").arg(&module)).map(|()| module)
    };
    parallel::map(&sources, compile).into_iter().collect()
}

/// Optimises each of `modules` into a file beside it with the `extension`.
fn optimise(modules: &[PathBuf], extension: &str, options: &[&str]) -> Result<Vec<PathBuf>> {
    let optimise = |module: &PathBuf| {
        let output = module.with_extension(format!("ours.{extension}"));
        passwright()?
            .args(["opt", "-p", OPTIMISE])
            .args(options)
            .arg(module)
            .arg("-o")
            .arg(&output)
            .text()?;
        Ok(output)
    };
    parallel::map(modules, optimise).into_iter().collect()
}

/// What the program prints that `clang` makes of `modules`.
fn printed(clang: Tool, modules: &[PathBuf], flags: &[&str]) -> Result<String> {
    let folder = scratch()?;
    let program = folder.path().join("program");
    quietly(
        clang.command()?.args(flags).args(modules).args(["-lm", "-lstdc++", "-o"]).arg(&program),
    )?;
    let text = Command::new(program).text()?;
    ensure!(!text.is_empty(), "the program prints nothing");
    Ok(text)
}

/// The front end's output for `-O1`, which has lifetime markers and alias information.
const FRONT_END: [&str; 3] = ["-O1", "-Xclang", "-disable-llvm-passes"];

/// What is judged is that the linker takes our bitcode, so it spends no time on optimising it.
const NO_LTO_PASSES: &str = "-Wl,--lto-O0,--lto-CGO0";

fn same_clang(clang: Tool, program: &Path) -> Result<()> {
    let name = format!("{} by {}", corpus::name(program), corpus::name(&clang.path()?));
    let (folder, mut wanted) = (scratch()?, None);
    for extension in ["ll", "bc"] {
        let modules = emit(clang, program, &FRONT_END, extension, folder.path())?;
        let wanted = match &wanted {
            Some(known) => known,
            None => wanted.insert(printed(clang, &modules, &[])?),
        };
        let ours = optimise(&modules, extension, &[])?;
        let found =
            printed(clang, &ours, &[]).with_context(|| format!("{name}, as .{extension}"))?;
        ensure!(found == *wanted, "{name}, as .{extension}, prints\n{found}");
        if extension == "bc" && clang.path()? == CLANG.path()? {
            let linker = format!("--ld-path={}", LLD.path()?.display());
            let found = printed(clang, &ours, &["-flto", NO_LTO_PASSES, &linker])?;
            ensure!(found == *wanted, "{name}, linked with -flto, prints\n{found}");
        }
    }
    println!("{name} prints its text, as text and as bitcode");
    Ok(())
}

/// What clang 22 has optimised goes to clang 16, by `--llvm-version`.
fn older_clang(program: &Path) -> Result<()> {
    let folder = scratch()?;
    let modules = emit(CLANG, program, &["-O1"], "bc", folder.path())?;
    let wanted = printed(CLANG, &modules, &[])?;
    for extension in ["ll", "bc"] {
        let ours = optimise(&modules, extension, &["--llvm-version", "16"])?;
        let found = printed(CLANG_16, &ours, &[])?;
        ensure!(
            found == wanted,
            "written for LLVM 16 as .{extension}, the program prints\n{found}"
        );
    }
    println!("{} by clang 22 prints its text when clang 16 compiles it", corpus::name(program));
    Ok(())
}

/// rustc's bitcode goes through our passes, and lld links it with the standard library.
fn rust(fixture: &str) -> Result<()> {
    let folder = scratch()?;
    let [module, theirs, ours] =
        ["module.bc", "theirs", "ours"].map(|name| folder.path().join(name));
    let emit = format!("--emit=link={},llvm-bc={}", theirs.display(), module.display());
    let source = root().join("xtask/fixtures").join(fixture);
    let flags = ["--edition=2024", "-g", "-Cprefer-dynamic", "-Ccodegen-units=1", "-Crpath", &emit];
    RUSTC.command()?.args(flags).arg(source).current_dir(folder.path()).text()?;

    let libraries =
        PathBuf::from(RUSTC.command()?.args(["--print", "target-libdir"]).text()?.trim());
    let mut standard = files_under(&libraries, "so")?;
    standard.retain(|library| corpus::name(library).starts_with("libstd-"));
    let mut link = CLANG.command()?;
    link.args(["-flto", NO_LTO_PASSES, "-Wno-override-module"])
        .arg(format!("--ld-path={}", LLD.path()?.display()));
    let modules = optimise(&[module], "bc", &[])?;
    quietly(link.args(modules).args(standard).arg("-o").arg(&ours))?;
    let [wanted, found] =
        [theirs, ours].map(|it| Command::new(it).env("LD_LIBRARY_PATH", &libraries).text());
    let (wanted, found) = (wanted?, found?);
    ensure!(found == wanted && !found.is_empty(), "{fixture} prints\n{found}");
    println!("{fixture} prints its text, through rustc's bitcode and lld");
    Ok(())
}
