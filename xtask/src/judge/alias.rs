//! Our alias answers are as precise as `opt`'s, and never contradict them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Scope;
use crate::process::Run;
use crate::{corpus, parallel, tools, workspace};

const SAMPLE: &[&str] = &["aarch64-O3"];
const WHOLE: &[&str] = &["aarch64-O3", "zlib-O2", "lua-O2"];
/// The least share of `opt`'s count of disjoint pairs that ours must reach.
const LEAST_SHARE: f64 = 0.98;

pub fn judge(scope: Scope) -> Result<()> {
    let folder = corpus::ir()?;
    let names = if scope == Scope::Sample { SAMPLE } else { WHOLE };
    let modules: Vec<_> = names.iter().map(|name| folder.join(format!("{name}.ll"))).collect();
    parallel::check_files(&modules, check).map(drop)
}

fn check(module: &Path) -> Result<()> {
    let verdicts = their_verdicts(module)?;
    let mut verdicts = verdicts.lines();
    let json = workspace::passwright()?
        .args(["analyze", "--show=alias", "--format=json"])
        .arg(module)
        .pipe(b"")?;
    let json: Value = serde_json::from_slice(&json)?;
    let functions = json["functions"].as_array().context("no list of functions")?;
    let (mut total, mut we_prove, mut they_prove, mut only_they) = (0, 0, 0, 0);
    for (function, accesses) in functions.iter().zip(loads_and_stores(&fs::read_to_string(module)?))
    {
        let pairs: Vec<(usize, usize, String)> = serde_json::from_value(function["pairs"].clone())?;
        let mut ours: HashMap<_, _> =
            pairs.into_iter().map(|(i, j, answer)| ((i, j), answer)).collect();
        for (i, j) in pairs_in_their_order(&accesses) {
            let ours = ours.remove(&(i.min(j), i.max(j))).context("we left out a pair")?;
            let theirs = verdicts.next().context("opt printed too few pairs")?;
            let overlaps = |answer: &str| matches!(answer, "must" | "partial");
            ensure!(
                !(ours == "no" && overlaps(theirs) || theirs == "no" && overlaps(&ours)),
                "accesses {i} and {j} of {}: we say {ours}, and opt says {theirs}",
                function["name"]
            );
            total += 1;
            we_prove += usize::from(ours == "no");
            they_prove += usize::from(theirs == "no");
            only_they += usize::from(theirs == "no" && ours != "no");
        }
        ensure!(ours.is_empty(), "we have more pairs than opt in {}", function["name"]);
    }
    ensure!(verdicts.next().is_none(), "opt printed more pairs");
    let share = we_prove as f64 / they_prove as f64;
    println!(
        "{}: of {total} pairs we prove {we_prove} disjoint and opt {they_prove} ({:.1}%); only opt proves {only_they}",
        corpus::name(module),
        100.0 * share,
    );
    ensure!(share >= LEAST_SHARE, "we prove too few");
    Ok(())
}

/// For each function, the numbers of its loads and those of its stores.
fn loads_and_stores(text: &str) -> Vec<[Vec<usize>; 2]> {
    let mut functions: Vec<[Vec<usize>; 2]> = Vec::new();
    for line in text.lines() {
        let is_store = line.starts_with("  store ");
        if line.starts_with("define ") {
            functions.push(Default::default());
        } else if let Some(lists) = functions
            .last_mut()
            .filter(|_| is_store || line.starts_with("  %") && line.contains(" = load "))
        {
            let number = lists[0].len() + lists[1].len();
            lists[usize::from(is_store)].push(number);
        }
    }
    functions
}

/// Each load with each store, then each store with each earlier one.
fn pairs_in_their_order([loads, stores]: &[Vec<usize>; 2]) -> impl Iterator<Item = (usize, usize)> {
    let mixed = loads.iter().flat_map(|&load| stores.iter().map(move |&store| (load, store)));
    mixed.chain(
        (0..stores.len())
            .flat_map(move |i| stores[..i].iter().map(move |&earlier| (stores[i], earlier))),
    )
}

/// A line for each pair. `opt` takes minutes to print them, so they are kept beside the module.
fn their_verdicts(module: &Path) -> Result<String> {
    let cache = module.with_extension("aa-eval");
    let modified = |path: &Path| path.metadata().and_then(|data| data.modified()).ok();
    if modified(&cache) > modified(module) {
        return Ok(fs::read_to_string(cache)?);
    }
    let mut opt = tools::OPT.command()?;
    opt.args([
        "-aa-pipeline=basic-aa,scoped-noalias-aa,tbaa",
        "-passes=aa-eval",
        "-evaluate-aa-metadata",
    ]);
    opt.args(["-print-all-alias-modref-info", "-disable-output"]).stdin(File::open(module)?);
    let mut child = opt.stderr(Stdio::piped()).spawn()?;
    let mut verdicts = String::new();
    for line in BufReader::new(child.stderr.take().context("no pipe")?).lines() {
        let line = line?;
        let word = line.split_whitespace().next().unwrap_or_default().trim_end_matches(':');
        if let Some(verdict) = word.strip_suffix("Alias").filter(|_| line.contains(" <-> ")) {
            verdicts.extend([&verdict.to_lowercase(), "\n"]);
        }
    }
    ensure!(child.wait()?.success(), "{opt:?} failed");
    let partial = cache.with_extension("aa-eval-partial");
    fs::write(&partial, &verdicts)?;
    fs::rename(partial, cache)?;
    Ok(verdicts)
}
