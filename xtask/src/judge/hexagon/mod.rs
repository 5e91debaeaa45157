//! `llc` and qemu judge the MIR reader, the printer and `gen-mux`.

mod semantics;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

pub use self::semantics::semantics;
use super::Scope;
use super::interp::check;
use crate::corpus::name;
use crate::parallel::check_files;
use crate::process::{Run, excerpt};
use crate::tools::{BASH, CLANG, CSMITH, LLC, LLD, LLVM_LINK, QEMU_HEXAGON};
use crate::workspace::{cargo, files_under, passwright, path_from_env, root, scratch, target_dir};

/// What `xtask/corpus/hexagon.sh` builds as its sample.
const SAMPLE: &[&str] = &[
    "csmith-2",
    "csmith-6",
    "csmith-7",
    "features",
    "features-g",
    "lua-lcode",
    "lua-lstrlib",
    "zlib",
];
/// Programs that LLVM 22's pass breaks, with their exit status.
const CASES: &[(&str, i32)] =
    &[("predicate-written-through-p3_0", 33), ("source-clobbered-by-inline-asm", 11)];

/// Those of LLVM's passes that still change the corpus.
const LLVM_PASSES: &str = "machine-cp hexagon-rdf-opt branch-folder tailduplication if-converter \
    post-RA-sched block-placement hexagon-gen-mux hexagon-packetizer";

const DEFAULT: &str = "gen-mux";
const LIKE_LLVM: &str = "gen-mux<distance=0>";
const AFTER_THE_PASS: &str = "-start-after=hexagon-gen-mux";
const VERIFY: &str = "-verify-machineinstrs";

fn corpus(scope: Scope) -> Result<Vec<PathBuf>> {
    [CLANG, LLC, LLVM_LINK, CSMITH].iter().try_for_each(|tool| tool.path().map(drop))?;
    let folder = path_from_env("PASSWRIGHT_CORPUS", target_dir().join("corpus"));
    let mut script = BASH.command()?;
    script.arg(root().join("xtask/corpus/hexagon.sh")).arg(&folder);
    script.args((scope == Scope::Sample).then_some("sample")).run()?;
    let mut files = files_under(&folder.join("hexagon"), "mir")?;
    if scope == Scope::Sample {
        files.retain(|file| SAMPLE.contains(&name(file)));
        ensure!(files.len() == SAMPLE.len(), "the corpus lacks a file of the sample");
    }
    Ok(files)
}

/// What `llc` prints for `mir`.
fn llc(mir: &[u8], flags: &[&str]) -> Result<Vec<u8>> {
    let mut llc = LLC.command()?;
    llc.args(["-mtriple=hexagon-unknown-linux-musl", "-mcpu=hexagonv67", "-x=mir", "-o=-"]);
    llc.arg("-hexagon-small-data-threshold=0").args(flags).pipe(mir)
}

/// `file` after `pipeline`. The check must agree on every function that changes.
fn optimised(file: &Path, pipeline: &str) -> Result<Vec<u8>> {
    let mut opt = passwright()?;
    opt.arg("opt").arg(file).args(["-p", pipeline, "--check"]);
    let ran = opt.capture(b"", Duration::from_secs(600))?;
    let said = excerpt(&ran.stderr);
    ensure!(ran.status.success() && said.contains(" 0 differ, 0 inconclusive"), "{said}");
    Ok(ran.stdout)
}

/// `file` with the operand that `llc` leaves off its tail calls, added without our reader.
fn repaired(file: &Path) -> Result<Vec<u8>> {
    let mut text = String::new();
    for line in fs::read_to_string(file)?.lines() {
        let (code, location) = line.split_at(line.find(", debug-location").unwrap_or(line.len()));
        let is_broken = code.trim_start().starts_with("J2_jump") && !code.contains("$pc");
        text.extend([code, if is_broken { ", implicit-def $pc" } else { "" }, location, "\n"]);
    }
    Ok(text.into_bytes())
}

/// The exit status and the output of the program `mir` under qemu. `llc` verifies it on the way.
fn run(mir: &[u8]) -> Result<(i32, Vec<u8>)> {
    [CLANG, LLD, QEMU_HEXAGON].iter().try_for_each(|tool| tool.path().map(drop))?;
    let folder = scratch()?;
    let program = folder.path().join("program.mir");
    fs::write(&program, mir)?;
    let mut script = Command::new(root().join("xtask/fixtures/hexagon/run.sh"));
    script.arg(program).env("HEXAGON_LLC_FLAGS", VERIFY).env("HEXAGON_TIMEOUT", "120");
    let ran = script.capture(b"", Duration::from_secs(600))?;
    let status = ran.status.code().unwrap_or(128);
    ensure!(status < 124, "the program ended with {}\n{}", ran.status, excerpt(&ran.stderr));
    Ok((status, ran.stdout))
}

pub fn round_trip(scope: Scope) -> Result<()> {
    let files = corpus(scope)?;
    check_files(&files, |file| {
        let object = |mir: &[u8]| llc(mir, &[AFTER_THE_PASS, "-filetype=obj"]);
        let reprint = passwright()?.arg("opt").arg(file).pipe(b"")?;
        ensure!(object(&reprint)? == object(&repaired(file)?)?, "the object code differs");
        Ok(())
    })?;
    println!("{} files give the same object code", files.len());
    Ok(())
}

/// LLVM's own passes are right, so the checker must not find that one differs.
pub fn rewrites(scope: Scope) -> Result<()> {
    let mut files = corpus(scope)?;
    files.retain(|file| scope == Scope::Whole || name(file).starts_with("features"));
    for pass in LLVM_PASSES.split_whitespace() {
        let checked = check_files(&files, |file| {
            let (folder, input) = (scratch()?, repaired(file)?);
            let paths = ["before.mir", "after.mir"].map(|name| folder.path().join(name));
            fs::write(&paths[1], llc(&input, &[&format!("-run-pass={pass}")])?)?;
            fs::write(&paths[0], input)?;
            let checked = check(&[&paths[0], &paths[1]], &["--runs", "64"])?;
            if let Some(wrong) = checked.iter().find(|it| it.verdict == "differs") {
                bail!("after {pass}: {:#}", wrong.entry);
            }
            Ok(checked)
        })?;
        let count = |verdict| checked.iter().flatten().filter(|it| it.verdict == verdict).count();
        println!("{pass}: {} agree, {} are inconclusive", count("agrees"), count("inconclusive"));
    }
    Ok(())
}

pub fn gen_mux(scope: Scope) -> Result<()> {
    for &(case, status) in CASES {
        let file = root().join(format!("crates/hexagon/tests/passes/gen-mux/{case}.mir"));
        for pipeline in [DEFAULT, LIKE_LLVM] {
            let (found, _) = run(&optimised(&file, pipeline)?)?;
            ensure!(found == status, "{case} exits with {found} after {pipeline}, not {status}");
        }
    }
    let files = corpus(scope)?;
    let counts = check_files(&files, |file| {
        let input = repaired(file)?;
        let [default, like_llvm] = [optimised(file, DEFAULT)?, optimised(file, LIKE_LLVM)?];
        if name(file) == "zlib" || name(file).starts_with("csmith") {
            let expected = run(&input)?;
            ensure!(expected.0 == 0 && !expected.1.is_empty(), "the input program fails");
            ensure!(run(&default)? == expected, "it prints something else after {DEFAULT}");
            ensure!(run(&like_llvm)? == expected, "it prints something else after {LIKE_LLVM}");
        } else {
            llc(&default, &[AFTER_THE_PASS, VERIFY])?;
            llc(&like_llvm, &[AFTER_THE_PASS, VERIFY])?;
        }
        let theirs = muxes(&llc(&input, &["-run-pass=hexagon-gen-mux"])?);
        let mut ours = muxes(&like_llvm);
        let all = [theirs.len(), ours.len(), muxes(&default).len()];
        for mux in &theirs {
            let found = ours.iter().position(|other| other == mux).map(|at| ours.swap_remove(at));
            ensure!(found.is_some(), "only LLVM forms `{}` in block {} of the file", mux.1, mux.0);
        }
        let before = muxes(&input).len();
        Ok(all.map(|count| count - before))
    })?;
    let [theirs, like_llvm, default] = sums(&counts);
    println!("{} files verify, agree, and print what they did", files.len());
    println!("muxes formed: {theirs} by LLVM, {like_llvm} by {LIKE_LLVM}, {default} by {DEFAULT}");
    ensure!(theirs > 0, "LLVM forms no mux, so nothing was compared");
    Ok(())
}

/// Each mux in `mir`: how many blocks come before it, and its operands without their flags.
fn muxes(mir: &[u8]) -> Vec<(usize, String)> {
    let (mut blocks, mut muxes) = (0, Vec::new());
    for line in String::from_utf8_lossy(mir).lines() {
        blocks += usize::from(line.starts_with("  bb."));
        if line.contains(" C2_mux") {
            let is_flag = |word: &&str| ["killed", "dead", "undef", "renamable"].contains(word);
            let words: Vec<_> = line.split_whitespace().filter(|word| !is_flag(word)).collect();
            muxes
                .push((blocks, words.join(" ").split(", ").take(3).collect::<Vec<_>>().join(", ")));
        }
    }
    muxes
}

fn sums(rows: &[[usize; 3]]) -> [usize; 3] {
    [0, 1, 2].map(|column| rows.iter().map(|row| row[column]).sum())
}

pub fn packets(scope: Scope) -> Result<()> {
    let mut files = corpus(scope)?;
    files.retain(|file| name(file) == "zlib" || name(file).starts_with("lua-"));
    let counts = check_files(&files, |file| {
        let count = |mir: &[u8], start| -> Result<usize> {
            let assembly = String::from_utf8(llc(mir, &[start])?)?;
            Ok(assembly.lines().filter(|line| line.trim() == "{").count())
        };
        let input = repaired(file)?;
        Ok([
            count(&input, "-start-before=hexagon-gen-mux")?,
            count(&input, AFTER_THE_PASS)?,
            count(&optimised(file, DEFAULT)?, AFTER_THE_PASS)?,
        ])
    })?;
    let [theirs, none, ours] = sums(&counts);
    println!("packets: {theirs} with LLVM's pass, {none} with none, {ours} with {DEFAULT}");
    ensure!(ours < theirs && ours < none, "{DEFAULT} does not leave the fewest");
    Ok(())
}

/// The generator's kill flags are as tight as can be, so LLVM's verifier sees any that go stale.
pub fn generated(scope: Scope) -> Result<()> {
    let folder = scratch()?;
    let mut generate = cargo();
    generate.args(["run", "--quiet", "--package", "passwright-hexagon", "--features", "testgen"]);
    generate.args(["--example", "generate-mir"]).arg(folder.path());
    generate.arg(if scope == Scope::Sample { "100" } else { "1000" }).run()?;
    let files = files_under(folder.path(), "mir")?;
    check_files(&files, |file| {
        let verified = llc(&optimised(file, LIKE_LLVM)?, &["-run-pass=none", VERIFY]);
        if verified.is_err() {
            llc(&fs::read(file)?, &["-run-pass=none", VERIFY])
                .map_err(|error| error.context("the generator's own output is refused"))?;
        }
        verified.map(drop)
    })?;
    println!("{} programs verify", files.len());
    Ok(())
}
