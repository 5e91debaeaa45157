//! Nothing is lost: LLVM prints the same for our reprint of a module as for the module itself.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::Scope;
use crate::process::{Run, excerpt};
use crate::tools::{CLANG, OPT};
use crate::workspace::{files_under, passwright, root, scratch};
use crate::{corpus, parallel};

const LIMIT: Duration = Duration::from_secs(120);

/// Real modules, our own test files, and what clang prints for many targets and options.
pub fn corpus(scope: Scope) -> Result<()> {
    let folder = scratch()?;
    let (real, dialects) = (corpus::ir_modules(scope)?, dialects(folder.path())?);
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

/// LLVM's own test files: a valid one is kept or refused, and an invalid one is mostly refused.
pub fn conformance(_: Scope) -> Result<()> {
    let valid = parallel::check_files(&corpus::conformance("llvm/valid", "ll")?, |file| {
        let text = std::fs::read(file)?;
        match reprint(&text)? {
            Ok(ours) => same_to_llvm(&text, &ours).map(|()| true),
            Err(diagnostic) => {
                println!(
                    "refused {}: {}",
                    corpus::name(file),
                    diagnostic.lines().next().unwrap_or_default()
                );
                Ok(false)
            }
        }
    })?;
    let invalid = parallel::check_files(&corpus::conformance("llvm/invalid", "ll")?, |file| {
        Ok(reprint(&std::fs::read(file)?)?.is_err())
    })?;
    for (results, what, percent) in
        [(valid, "valid files lose nothing", 97), (invalid, "invalid files are refused", 80)]
    {
        let count = results.iter().filter(|&&held| held).count();
        println!("{count} of {} {what}", results.len());
        ensure!(100 * count >= percent * results.len(), "that is below {percent}%");
    }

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
    let (wanted, found) = (wanted?, found?);
    let lines = |text| <[u8]>::split(text, |&byte| byte == b'\n');
    if let Some((wanted, found)) =
        lines(&wanted).zip(lines(&found)).find(|(wanted, found)| wanted != found)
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

/// Compiles each line of `flags.txt` into `folder`.
fn dialects(folder: &Path) -> Result<Vec<PathBuf>> {
    let sources = root().join("benches/corpus/dialects");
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
    parallel::map(&(1..).zip(flags.lines()).collect::<Vec<_>>(), compile).into_iter().collect()
}
