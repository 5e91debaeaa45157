//! Dominators, post-dominators, loops and regions equal those that `opt` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Scope;
use crate::process::{Run, excerpt};
use crate::{corpus, parallel, tools, workspace};

/// What is known of one function, a line for each block, loop or region.
type Facts = BTreeSet<String>;

struct Analysis {
    ours: &'static str,
    printer: &'static str,
    /// How `opt` starts its text for each function.
    heading: &'static str,
    read_ours: fn(&Value) -> Option<Facts>,
    read_theirs: fn(&str) -> Facts,
}

#[rustfmt::skip]
const ANALYSES: [Analysis; 4] = [
    Analysis { ours: "dom", printer: "print<domtree>", heading: "DominatorTree for", read_ours: our_tree, read_theirs: their_tree },
    Analysis { ours: "postdom", printer: "print<postdomtree>", heading: "PostDominatorTree for", read_ours: our_tree, read_theirs: their_tree },
    Analysis { ours: "loops", printer: "print<loops>", heading: "Loop info for", read_ours: our_loops, read_theirs: their_loops },
    Analysis { ours: "regions", printer: "print<regions>", heading: "Region Tree for", read_ours: our_regions, read_theirs: their_regions },
];

pub fn judge(scope: Scope) -> Result<()> {
    let modules = corpus::ir_modules(scope)?;
    let counts = parallel::check_files(&modules, check)?;
    let functions: usize = counts.iter().sum();
    println!("all four analyses agree on {functions} functions of {} modules", modules.len());
    Ok(())
}

fn check(module: &Path) -> Result<usize> {
    // Plain names need no unquoting, and `opt` takes far longer to print a block that has none.
    let rename = ["-S", "-passes=strip,function(instnamer)"];
    let named = tools::OPT.command()?.args(rename).arg(module).pipe(b"")?;
    let passes = format!("-passes={}", ANALYSES.map(|analysis| analysis.printer).join(","));
    let printed = tools::OPT
        .command()?
        .args(["-disable-output", &passes])
        .capture(&named, Duration::from_secs(600))?;
    ensure!(printed.status.success(), "opt failed: {}", excerpt(&printed.stderr));
    let mut sections: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let mut current = "";
    for line in String::from_utf8_lossy(&printed.stderr).lines() {
        if let Some(analysis) = ANALYSES.iter().find(|analysis| line.starts_with(analysis.heading))
        {
            current = analysis.ours;
            sections.entry(current).or_default().push(String::new());
        } else if let Some(section) = sections.get_mut(current).and_then(|all| all.last_mut()) {
            section.extend([&line.replace('%', ""), "\n"]);
        }
    }
    let mut count = 0;
    for Analysis { ours, read_ours, read_theirs, .. } in ANALYSES {
        let json = workspace::passwright()?
            .args(["analyze", "-", "--format=json", "--show", ours])
            .pipe(&named)?;
        let json: Value = serde_json::from_slice(&json)?;
        let functions = json["functions"].as_array().context("no list of functions")?;
        let theirs = sections.remove(ours).unwrap_or_default();
        ensure!(
            functions.len() == theirs.len(),
            "{ours}: {} functions, but opt has {}",
            functions.len(),
            theirs.len()
        );
        for (function, text) in functions.iter().zip(&theirs) {
            let (found, expected) =
                (read_ours(function).context("a key is missing")?, read_theirs(text));
            let (extra, missing) =
                (found.difference(&expected).next(), expected.difference(&found).next());
            ensure!(
                found == expected,
                "{ours} of {}: we have {extra:?}, and opt has {missing:?}",
                function["name"]
            );
        }
        count = functions.len();
    }
    Ok(count)
}

fn our_tree(function: &Value) -> Option<Facts> {
    let fact = |(block, parent): (_, &Value)| format!("{block} under {:?}", parent.as_str());
    Some(function["idom"].as_object()?.iter().map(fact).collect())
}

/// The lines of the form `[DEPTH] REST`.
fn levels(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.lines().filter_map(|line| {
        let (depth, rest) = line.trim_start().strip_prefix('[')?.split_once(']')?;
        Some((depth.parse().ok()?, rest.trim()))
    })
}

fn their_tree(text: &str) -> Facts {
    let (mut path, mut facts) = (vec![None], Facts::new());
    for (depth, rest) in levels(text) {
        let block = rest.split(' ').next().filter(|&word| word != "<<exit");
        path.truncate(depth);
        facts.extend(block.map(|block| format!("{block} under {:?}", path[depth - 1])));
        path.push(block);
    }
    facts
}

fn loop_fact(depth: &str, [header, latches, blocks]: [BTreeSet<&str>; 3]) -> String {
    format!("loop {header:?} at depth {depth} with latches {latches:?} and blocks {blocks:?}")
}

fn our_loops(function: &Value) -> Option<Facts> {
    let fact = |found: &Value| {
        let set = |key| found[key].as_array()?.iter().map(Value::as_str).collect::<Option<_>>();
        Some(loop_fact(
            &found["depth"].to_string(),
            [[found["header"].as_str()?].into(), set("latches")?, set("blocks")?],
        ))
    };
    function["loops"].as_array()?.iter().map(fact).collect()
}

fn their_loops(text: &str) -> Facts {
    let fact = |line: &str| {
        let (depth, blocks) = line.split_once("Loop at depth ")?.1.split_once(" containing: ")?;
        let marked = |mark| {
            blocks
                .split(',')
                .filter(|block| block.contains(mark))
                .filter_map(|block| block.split('<').next())
                .collect()
        };
        Some(loop_fact(depth, ["<header>", "<latch>", ""].map(marked)))
    };
    text.lines().filter_map(fact).collect()
}

fn our_regions(function: &Value) -> Option<Facts> {
    let fact = |region: &Value| {
        let exit = region["exit"].as_str().unwrap_or("<Function Return>");
        Some(format!("{} {} => {exit}", region["depth"], region["entry"].as_str()?))
    };
    function["regions"].as_array()?.iter().map(fact).collect()
}

fn their_regions(text: &str) -> Facts {
    levels(text).map(|(depth, ends)| format!("{depth} {ends}")).collect()
}
