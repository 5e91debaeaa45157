//! With a legality condition removed from a pass, its fuzz target fails within a minute.
//!
//! `fuzz/mutants/TARGET/NAME.patch` is a line that says what goes wrong, the path of a source file,
//! and then the lines to take out, each after `-`, and those to put in, each after `+`. White space
//! doesn't count in the match, which must be the only one. Patches are applied to a copy of the tree.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use super::Scope;
use crate::corpus::name;
use crate::fuzz::Fuzzer;
use crate::workspace::{cargo, files_under, root, scratch, source_files, target_dir};

const SECONDS: u64 = 60;
/// The sample's targets are not optimised, and run over ten times as slowly.
const SAMPLE_SECONDS: u64 = 300;
/// One for each crate that has some.
const SAMPLE: &[&str] = &[
    "adce/branch-before-phi",
    "const-prop/guarded-write",
    "gen-mux/clobbered-source",
    "interleaved-access/alignment-of-later-part",
    "isolate-regions/one-phi-input",
    "workgroup/whole-last-vector",
];

pub fn judge(scope: Scope) -> Result<()> {
    let files = files_under(&root().join("fuzz/mutants"), "patch")?;
    let mut mutants = files.iter().map(|file| Mutant::load(file)).collect::<Result<Vec<_>>>()?;
    let sample = (scope == Scope::Sample).then(|| SAMPLE.join(","));
    if let Some(chosen) = std::env::var("PASSWRIGHT_MUTANTS").ok().or(sample) {
        let is_named = |mutant: &Mutant, name: &str| name == mutant.name || name == mutant.target;
        for name in chosen.split(',') {
            ensure!(mutants.iter().any(|it| is_named(it, name)), "no mutant is called `{name}`");
        }
        mutants.retain(|mutant| chosen.split(',').any(|name| is_named(mutant, name)));
    }
    let folder = target_dir().join("mutants");
    let tree = folder.join("tree");
    let mut survivors = Vec::new();
    for mutant in &mutants {
        copy_tree(&tree, mutant)?;
        let mut build = cargo();
        // One mutant differs from the next in a line or two.
        build.current_dir(&tree).env("CARGO_INCREMENTAL", "1");
        if scope == Scope::Sample {
            // These fall at once, so building would take all the time.
            build.args(["--config", "profile.fuzz.opt-level=0"]);
        }
        let fuzzer = Fuzzer::build(build, &mutant.target, &folder)?;
        let (corpus, start) = (scratch()?, Instant::now());
        let seconds = if scope == Scope::Sample { SAMPLE_SECONDS } else { SECONDS };
        let campaign = fuzzer.run(corpus.path(), seconds, Some(1))?;
        let finding = campaign.log.lines().find_map(|line| line.strip_prefix("finding: "));
        survivors.extend(finding.is_none().then_some(&mutant.name[..]));
        println!(
            "{:44}{:>6} executions{:>6.1} s  {}",
            mutant.name,
            campaign.executions,
            start.elapsed().as_secs_f64(),
            finding.and_then(|finding| finding.split(':').next()).unwrap_or("SURVIVED"),
        );
    }
    ensure!(survivors.is_empty(), "not caught: {}", survivors.join(", "));
    Ok(())
}

struct Mutant {
    name: String,
    target: String,
    /// The file to change, from the root, and its new text.
    path: String,
    text: String,
}

impl Mutant {
    fn load(file: &Path) -> Result<Self> {
        let target = file.parent().map(name).unwrap_or_default().to_owned();
        let patch = fs::read_to_string(file)?;
        let path = patch.lines().nth(1).with_context(|| format!("{file:?} names no file"))?;
        let lines = |mark| patch.lines().skip(2).filter_map(move |line| line.strip_prefix(mark));
        let (old, new) =
            (lines('-').collect::<String>(), lines('+').collect::<Vec<_>>().join("\n"));
        let source = fs::read_to_string(root().join(path)).map_err(anyhow::Error::from);
        let text = source.and_then(|source| replace_once(&source, &old, &new));
        let text = text.with_context(|| format!("{file:?} no longer applies to {path}"))?;
        Ok(Self { name: format!("{target}/{}", name(file)), target, path: path.into(), text })
    }
}

/// `source` with `new` in place of the one stretch that is `old` but for white space.
fn replace_once(source: &str, old: &str, new: &str) -> Result<String> {
    let solid = |text: &str| -> (Vec<usize>, Vec<u8>) {
        text.bytes().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace()).unzip()
    };
    let ((offsets, source_bytes), (_, old)) = (solid(source), solid(old));
    ensure!(!old.is_empty(), "it takes nothing out");
    let windows = source_bytes.windows(old.len()).enumerate();
    let starts: Vec<_> = windows.filter(|(_, window)| *window == old).map(|(at, _)| at).collect();
    let [start] = starts[..] else { bail!("it matches in {} places", starts.len()) };
    Ok([&source[..offsets[start]], new, &source[offsets[start + old.len() - 1] + 1..]].concat())
}

/// Makes `tree` a copy of the workspace with `mutant` in it. A file that is already right is left
/// alone, so that cargo rebuilds only what the mutant touches.
fn copy_tree(tree: &Path, mutant: &Mutant) -> Result<()> {
    let names = source_files(&["."])?;
    let wanted: Vec<PathBuf> = names.iter().map(|name| tree.join(name)).collect();
    for (name, copy) in names.iter().zip(&wanted) {
        let contents = match fs::read(root().join(name)) {
            _ if *name == mutant.path => mutant.text.clone().into_bytes(),
            Ok(contents) => contents,
            // Git lists a file until its removal is staged.
            Err(_) => continue,
        };
        if fs::read(copy).ok().as_ref() != Some(&contents) {
            fs::create_dir_all(copy.parent().unwrap_or(tree))?;
            fs::write(copy, contents)?;
        }
    }
    let stale = files_under(tree, "rs")?.into_iter().filter(|file| !wanted.contains(file));
    Ok(stale.into_iter().try_for_each(fs::remove_file)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_must_match_once_whatever_the_line_breaks() {
        let source = "if a\n    && b { c } else { c }";
        assert_eq!(replace_once(source, "a && b", "a").unwrap(), "if a { c } else { c }");
        assert_eq!(
            replace_once(source, "c", "").unwrap_err().to_string(),
            "it matches in 2 places"
        );
        assert_eq!(
            replace_once(source, "d", "").unwrap_err().to_string(),
            "it matches in 0 places"
        );
    }

    #[test]
    fn every_mutant_applies() {
        let files = files_under(&root().join("fuzz/mutants"), "patch").unwrap();
        assert!(!files.is_empty());
        files.iter().for_each(|file| drop(Mutant::load(file).unwrap()));
    }
}
