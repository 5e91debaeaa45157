//! The checker against the answers of Alive2's tests.

use std::path::Path;

use anyhow::{Result, ensure};

use super::{Checked, check, count, percent};
use crate::corpus::{self, name};
use crate::judge::{Scope, expected};
use crate::parallel::check_files;

/// How a file says that it holds a real miscompilation, which Alive2 can't yet find. Such a file is
/// filed under `refines` all the same.
pub(super) const ADMITS_A_BUG: &str = "FIXME: In order to detect this bug";

pub fn judge(_: Scope) -> Result<()> {
    let verdict = |file: &Path| Ok(check(&[file], &[])?.remove(0));
    let refines = corpus::conformance("refinement/refines", "ll")?;
    let right = check_files(&refines, |file| {
        let checked = verdict(file)?;
        if checked.verdict == "differs" {
            ensure!(
                std::fs::read_to_string(file)?.contains(ADMITS_A_BUG),
                "said to differ: {:#}",
                checked.entry
            );
            println!("{} differs, and says itself that it holds a bug", name(file));
        }
        Ok(checked)
    })?;
    let differs = corpus::conformance("refinement/differs", "ll")?;
    let wrong = check_files(&differs, verdict)?;

    const VERDICTS: [&str; 4] = ["differs", "agrees", "identical", "inconclusive"];
    crate::bench::print_table_head(&[&["Folder", "Files"], &VERDICTS[..]].concat());
    let row = |folder: &str, checked: &[Checked]| {
        let cells = VERDICTS.map(|verdict| count(checked, verdict).to_string()).join(" | ");
        println!("| {folder} | {} | {cells} |", checked.len());
    };
    row("refines", &right);
    row("differs", &wrong);
    let caught = percent(count(&wrong, "differs"), wrong.len());
    println!("{caught:.1}% of the wrong transforms are caught");

    let mut outcomes = Vec::new();
    for (files, checked, wanted) in
        [(refines, right, &["agrees", "identical"][..]), (differs, wrong, &["differs"])]
    {
        outcomes.extend(files.iter().zip(checked).map(|(file, Checked { verdict, entry, .. })| {
            let why = match (verdict.as_str(), entry["reason"].as_str()) {
                (verdict, _) if wanted.contains(&verdict) => None,
                ("differs", _) => {
                    Some("differs: the file says itself that it is a miscompilation".into())
                }
                (_, Some(reason)) => Some(format!("{verdict}: {reason}")),
                (_, None) => Some(verdict),
            };
            (corpus::name_in("refinement", file), why)
        }));
    }
    expected::compare("refinement", &outcomes)
}
