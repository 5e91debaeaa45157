//! The cases that a judge is known to fail, so that no other can start to fail unnoticed.
//!
//! `xtask/expected/NAME.txt` has a line `CASE: WHY` for each. Only `CASE` is compared.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};

use crate::workspace::root;

/// Whether [`compare`] rewrites the lists.
pub(super) static IS_UPDATING: AtomicBool = AtomicBool::new(false);

/// The name of each case, and why it fails if it does.
pub(super) type Outcomes = Vec<(String, Option<String>)>;

/// Fails unless the cases that fail are those of the list `name`. `outcomes` has all cases.
pub(super) fn compare(name: &str, outcomes: &Outcomes) -> Result<()> {
    let file = format!("xtask/expected/{name}.txt");
    ensure!(!outcomes.is_empty(), "there is no case to compare with {file}");
    let failures: BTreeMap<&str, &str> = outcomes
        .iter()
        .filter_map(|(case, why)| Some((case.as_str(), why.as_ref()?.lines().next().unwrap_or(""))))
        .collect();
    println!("{name}: {} of {} cases pass", outcomes.len() - failures.len(), outcomes.len());
    if IS_UPDATING.load(Ordering::Relaxed) {
        let lines: String = failures.iter().map(|(case, why)| format!("{case}: {why}\n")).collect();
        return fs::write(root().join(&file), lines).with_context(|| format!("can't write {file}"));
    }
    let list =
        fs::read_to_string(root().join(&file)).with_context(|| format!("can't read {file}"))?;
    let surprises = surprises(&list, &failures);
    ensure!(
        surprises.is_empty(),
        "these differ from {file}; if that is intended, run with `--update-expected`\n{}",
        surprises.join("\n")
    );
    Ok(())
}

/// The end of the first error that a tool printed, which leaves out the paths of this machine.
pub(super) fn reason(error: &anyhow::Error) -> String {
    let said = format!("{error:#}");
    let line = said.lines().find(|line| line.contains("error: ")).unwrap_or(&said);
    line.rsplit(": ").next().unwrap_or_default().to_owned()
}

fn surprises(list: &str, failures: &BTreeMap<&str, &str>) -> Vec<String> {
    let listed: Vec<&str> = list.lines().filter_map(|line| line.split(": ").next()).collect();
    let new = failures.iter().filter(|(case, _)| !listed.contains(case));
    let gone = listed.iter().filter(|&case| !failures.contains_key(case));
    new.map(|(case, why)| format!("{case} fails: {why}"))
        .chain(gone.map(|case| format!("{case} no longer fails")))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_failure_and_a_mended_one_are_both_surprises() {
        let failures = BTreeMap::from([("a", "for a new reason"), ("c", "it crashes")]);
        assert_eq!(
            surprises("a: an old: reason\nb: another\n", &failures),
            ["c fails: it crashes", "b no longer fails"]
        );
    }
}
