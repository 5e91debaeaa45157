//! Nothing is lost: LLVM prints the same for our reprint of a module as for the module itself.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{Scope, expected};
use crate::process::{Run, excerpt};
use crate::select::part;
use crate::tools::{CLANG, OPT};
use crate::workspace::{files_under, passwright, root, scratch};
use crate::{corpus, parallel};

const LIMIT: Duration = Duration::from_secs(120);

/// Real modules, our own test files, and what clang prints for many targets and options.
pub fn corpus(scope: Scope) -> Result<()> {
    let folder = scratch()?;
    let (real, dialects) = (corpus::ir_modules(scope)?, dialects(folder.path(), |lines| lines)?);
    let files =
        [&real[..], &dialects, &files_under(&root().join("crates/llvm/tests/texts"), "ll")?]
            .concat();
    parallel::check_files(&files, |file| {
        let text = std::fs::read(file)?;
        same_to_llvm(&text, &reprint(&text)?.map_err(anyhow::Error::msg)?)
    })?;
    println!("{} corpus modules and {} dialects lose nothing", real.len(), dialects.len());
    Ok(())
}

/// LLVM's own test files: a valid one is kept and an invalid one refused, but for those listed. What
/// our own tests refuse, LLVM refuses too.
pub fn conformance(_: Scope) -> Result<()> {
    let valid = suite("valid", |text| match reprint(text)? {
        Ok(ours) => same_to_llvm(text, &ours).map(|()| None),
        Err(diagnostic) => Ok(Some(diagnostic.replace("<stdin>:", ""))),
    });
    let invalid = suite("invalid", |text| Ok(reprint(text)?.ok().map(|_| "accepted".into())));
    part("LLVM's tests", valid.and(invalid))?;

    for line in std::fs::read_to_string(root().join("crates/llvm/tests/it/refusals.txt"))?.lines() {
        let (marked, _) = line.rsplit_once(" => ").context("a refusal has no message")?;
        let output = OPT
            .command()?
            .arg("-disable-output")
            .capture(marked.replace('»', "").as_bytes(), LIMIT)?;
        ensure!(!output.status.success(), "LLVM accepts what our tests refuse: {marked}");
    }
    Ok(())
}

/// Compares the list of one suite with the files for which `shortfall` gives a reason.
fn suite(kind: &str, shortfall: impl Fn(&[u8]) -> Result<Option<String>> + Sync) -> Result<()> {
    let suite = format!("llvm/{kind}");
    let outcomes = parallel::check_files(&corpus::conformance(&suite, "ll")?, |file| {
        Ok((corpus::name_in(&suite, file), shortfall(&std::fs::read(file)?)?))
    })?;
    expected::compare(&format!("conformance-{kind}"), &outcomes)
}

/// Our text, or our diagnostic. A crash, or a diagnostic without a place, is an error.
fn reprint(text: &[u8]) -> Result<Result<Vec<u8>, String>> {
    let output = passwright()?.args(["opt", "-"]).capture(text, LIMIT)?;
    let said = excerpt(&output.stderr);
    let has_place = said.split(':').collect::<Vec<_>>().windows(2).any(|pair| {
        pair[0].parse::<u32>().is_ok() && pair[1].starts_with(|first: char| first.is_ascii_digit())
    });
    match output.status.code() {
        Some(0) => Ok(Ok(output.stdout)),
        Some(2) if has_place => Ok(Err(said)),
        _ => bail!("passwright ended with {}\n{said}", output.status),
    }
}

fn same_to_llvm(input: &[u8], ours: &[u8]) -> Result<()> {
    let [wanted, found] = [input, ours].map(|text| OPT.command()?.arg("-S").pipe(text));
    same_text(&wanted?, &found?)
}

/// Fails with the first line in which what LLVM prints for our output differs.
pub(super) fn same_text(wanted: &[u8], found: &[u8]) -> Result<()> {
    let lines = |text| <[u8]>::split(text, |&byte| byte == b'\n');
    if let Some((wanted, found)) =
        lines(wanted).zip(lines(found)).find(|(wanted, found)| wanted != found)
    {
        bail!(
            "LLVM prints\n  {}\nfor the input, and for our text\n  {}",
            excerpt(wanted),
            excerpt(found)
        );
    }
    ensure!(wanted == found, "LLVM's text for one is longer");
    Ok(())
}

/// Compiles the numbered lines of `flags.txt` that `choose` keeps into `folder`.
pub(super) fn dialects(
    folder: &Path,
    choose: impl FnOnce(Vec<(usize, &str)>) -> Vec<(usize, &str)>,
) -> Result<Vec<PathBuf>> {
    let sources = root().join("xtask/fixtures/dialects");
    let flags = std::fs::read_to_string(sources.join("flags.txt"))?;
    let compile = |&(number, flags): &(usize, &str)| {
        let module = folder.join(format!("line-{number}.ll"));
        CLANG
            .command()?
            .current_dir(&sources)
            .args(flags.split(' '))
            .args(["-w", "-S", "-emit-llvm", "-o"])
            .arg(&module)
            .run()?;
        Ok(module)
    };
    parallel::map(&choose((1..).zip(flags.lines()).collect()), compile).into_iter().collect()
}
