//! `passwright cc`, and `passwright` as rustc's linker, in real builds.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Scope;
use crate::interleave::runs_natively;
use crate::libyuv::configure;
use crate::process::Run;
use crate::select::{part, skip};
use crate::tools::{BASH, CLANG, CLANG_16, CLANG_19, CLANG_CXX, Tool};
use crate::workspace::{cargo, files_under, passwright, root, scratch};

fn fixture(name: &str) -> PathBuf {
    root().join("xtask/fixtures/cc").join(name)
}

fn require_avx2() -> Result<()> {
    if runs_natively("avx2") { Ok(()) } else { skip("this CPU has no AVX2") }
}

/// Runs `commands.sh` with each clang.
pub fn commands(scope: Scope) -> Result<()> {
    require_avx2()?;
    let run = |clang: Tool| {
        let (folder, mut bash) = (scratch()?, BASH.command()?);
        bash.arg(fixture("commands.sh")).arg(passwright()?.get_program()).arg(clang.path()?);
        bash.current_dir(folder.path()).run()
    };
    run(CLANG)?;
    let older = || {
        scope.require_whole("clang 16 and 19")?;
        [CLANG_16, CLANG_19].into_iter().try_for_each(run)
    };
    part("older releases", older()).map(drop)
}

pub fn projects(scope: Scope) -> Result<()> {
    scope.require_whole("libyuv and the image crate")?;
    require_avx2()?;
    libyuv(scratch()?.path())?;
    image(scratch()?.path())
}

/// Without passes each object file is clang's own. With them, conversions give the same bytes.
fn libyuv(folder: &Path) -> Result<()> {
    let build = |name: &str, pipeline| -> Result<(Vec<Vec<u8>>, String)> {
        let (place, program) = (folder.join(name), folder.join("convert"));
        configure(&place, pipeline)?.text()?;
        let include =
            Path::new(crate::interleave::pixels("source")?.text()?.trim_end()).join("include");
        let mut link = CLANG_CXX.command()?;
        link.arg(fixture("convert.cpp"))
            .arg(place.join("libyuv.a"))
            .arg("-I")
            .arg(include)
            .arg("-o")
            .arg(&program)
            .run()?;
        let objects =
            files_under(&place, "o")?.into_iter().map(fs::read).collect::<Result<_, _>>()?;
        Ok((objects, Command::new(program).text()?))
    };
    let (plain, wanted) = build("clang", None)?;
    ensure!(
        plain.len() > 20 && build("empty", Some(""))?.0 == plain,
        "an empty pipeline changes an object file"
    );
    let (ours, found) = build("ours", Some("interleaved-access"))?;
    let changed = plain.iter().zip(&ours).filter(|(old, new)| old != new).count();
    ensure!(
        changed > 0 && found == wanted,
        "{changed} files changed, and the conversions give\n{found}"
    );
    println!(
        "libyuv: the pass changes {changed} of {} object files, and no conversion's result",
        plain.len()
    );
    Ok(())
}

/// Cargo builds a program that uses the `image` crate, with and without the pass.
fn image(folder: &Path) -> Result<()> {
    fs::write(folder.join("Cargo.toml"), MANIFEST)?;
    fs::copy(fixture("image.rs"), folder.join("main.rs"))?;
    let build = |link: &[String]| -> Result<(Vec<u8>, String)> {
        let mut cargo = cargo();
        cargo.current_dir(folder).env_remove("CARGO_TARGET_DIR");
        cargo.env("RUSTFLAGS", "-Ctarget-cpu=x86-64-v3 -Clinker-plugin-lto");
        cargo.args(["rustc", "--quiet", "--release", "--"]).args(link).run()?;
        let program = folder.join("target/release/pictures");
        Ok((fs::read(&program).context("cargo made no program")?, Command::new(program).text()?))
    };
    let linker = format!("-Clinker={}", passwright()?.get_program().display());
    let through_us =
        |passes: &str| build(&[linker.clone(), format!("-Clink-arg=--passwright-passes={passes}")]);
    let ((_, wanted), (unchanged, _)) = (build(&[])?, through_us("")?);
    let (program, found) = through_us("interleaved-access")?;
    // The opcodes of `vpshufb` and `vpmaddubsw`, after a VEX prefix for their table.
    let shuffles = |code: &[u8]| {
        code.windows(4)
            .filter(|it| it[0] == 0xc4 && it[1] & 0x1f == 2 && matches!(it[3], 0x00 | 0x04))
            .count()
    };
    ensure!(shuffles(&program) != shuffles(&unchanged), "the pass changed no shuffle");
    ensure!(found == wanted && !found.is_empty(), "the program prints\n{found}");
    println!("a program with the image crate is changed, and prints the same");
    Ok(())
}

const MANIFEST: &str = r#"
[package]
name = "pictures"
edition = "2024"

[[bin]]
name = "pictures"
path = "main.rs"

[dependencies]
image = { version = "=0.25.6", default-features = false }

[profile.release]
lto = "fat"

[workspace]
"#;
