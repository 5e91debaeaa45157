//! Bitcode: LLVM's own tools judge what we read and write, and its compilers what we hand back.

mod toolchains;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

pub use toolchains::judge as toolchains;

use super::round_trip::{dialects, same_text};
use super::{Scope, expected};
use crate::process::Run;
use crate::select::part;
use crate::tools::{LLVM_AS, OPT};
use crate::workspace::{passwright, scratch};
use crate::{corpus, parallel};

/// Text to bitcode and bitcode to text through us give what they give through LLVM.
pub fn round_trip(scope: Scope) -> Result<()> {
    let folder = scratch()?;
    let mut files = corpus::ir_modules(scope)?;
    if scope == Scope::Sample {
        files.retain(|file| matches!(corpus::name(file), "aarch64-O3" | "stl-O2" | "zlib-O0"));
    }
    let real = files.len();
    files.extend(dialects(folder.path(), |lines| scope.thin(lines, 3))?);
    parallel::check_files(&files, both_ways)?;
    println!("{real} corpus modules and {} dialects are the same both ways", files.len() - real);

    const SUITE: &str = "llvm/valid";
    let theirs = || {
        scope.require_whole("a minute")?;
        let files = corpus::conformance(SUITE, "ll")?;
        let outcome = |file: &PathBuf| {
            (corpus::name_in(SUITE, file), both_ways(file).err().map(|why| reason(&why)))
        };
        expected::compare("bitcode", &parallel::map(&files, outcome))
    };
    part("LLVM's tests", theirs()).map(drop)
}

/// The step that failed and why, on one line and without the paths of this machine.
fn reason(error: &anyhow::Error) -> String {
    let cause = error.root_cause().to_string();
    let cause = match cause.lines().collect::<Vec<_>>()[..] {
        [_, wanted, _, found] if cause.starts_with("LLVM prints") => {
            format!("`{}` becomes `{}`", wanted.trim(), found.trim())
        }
        _ if cause.contains("SIGSEGV") => "LLVM crashes on its invalid debug information".into(),
        _ => expected::reason(error),
    };
    format!("{error}, {cause}")
}

fn both_ways(file: &Path) -> Result<()> {
    let text = fs::read(file)?;
    let theirs = LLVM_AS.command()?.pipe(&text)?;
    let wanted = as_llvm_prints(&theirs)?;
    // LLVM's reader of text loses a little, such as the fast-math flags of a phi with metadata. So where
    // the two sides differ, the one that has not been through that reader is sent through it.
    let ours = to_bitcode(&text).and_then(|ours| {
        let found = as_llvm_prints(&ours)?;
        same_text(&wanted, &found).or_else(|_| same_text(&wanted, &as_llvm_prints(&found)?))
    });
    ours.map_err(|why| why.context("from text to bitcode"))?;
    let back = passwright()?.args(["opt", "-"]).pipe(&theirs).and_then(|ours| {
        let found = as_llvm_prints(&ours)?;
        same_text(&wanted, &found).or_else(|_| same_text(&as_llvm_prints(&wanted)?, &found))
    });
    back.map_err(|why| why.context("from bitcode to text"))
}

/// What `opt -S` prints, without the summary and without the comments that list predecessors. Those
/// show the order of use lists, which `llvm-as` keeps and text doesn't.
fn as_llvm_prints(module: &[u8]) -> Result<Vec<u8>> {
    let text = OPT.command()?.arg("-S").pipe(module)?;
    let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"^"));
    let lines = lines.map(|line| match line.windows(10).rposition(|it| it == b" ; preds =") {
        Some(comment) if !line.starts_with(b" ") => line[..comment].trim_ascii_end(),
        _ => line,
    });
    Ok(lines.collect::<Vec<_>>().join(&b'\n').trim_ascii_end().to_vec())
}

/// The bitcode that `passwright opt` makes of `module`.
fn to_bitcode(module: &[u8]) -> Result<Vec<u8>> {
    let folder = scratch()?;
    let output = folder.path().join("out.bc");
    passwright()?.args(["opt", "-", "-o"]).arg(&output).pipe(module)?;
    let bytes = fs::read(output)?;
    if !bytes.starts_with(b"BC\xC0\xDE") {
        bail!("the output is not bitcode");
    }
    Ok(bytes)
}
