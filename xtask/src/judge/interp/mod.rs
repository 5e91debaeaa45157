//! Judges of the interpreter and the checker.

pub mod agreement;
pub mod arithmetic;
pub mod mutations;
pub mod programs;
pub mod proofs;
pub mod ptx;
pub mod refinement;
mod vector_cases;
pub mod vectors;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::process::{Run, excerpt};
use crate::workspace::passwright;

const LIMIT: Duration = Duration::from_secs(1800);

/// What `passwright check` says of one function.
pub struct Checked {
    pub name: String,
    pub verdict: String,
    pub coverage: f64,
    /// The whole entry, with its reason or its counterexample.
    pub entry: Value,
}

/// Runs `passwright check` on one or two `files`.
pub fn check(files: &[&Path], options: &[&str]) -> Result<Vec<Checked>> {
    let mut command = passwright()?;
    let output = command
        .arg("check")
        .args(files)
        .args(options)
        .args(["--format", "json"])
        .capture(b"", LIMIT)?;
    ensure!(
        matches!(output.status.code(), Some(0 | 1 | 3)),
        "{command:?} failed: {}",
        excerpt(&output.stderr)
    );
    let document: Value = serde_json::from_slice(&output.stdout)?;
    let read = |entry: &Value| {
        let text = |key| entry[key].as_str().map(str::to_owned);
        Some(Checked {
            name: text("name")?,
            verdict: text("verdict")?,
            coverage: entry["coverage"].as_f64()?,
            entry: entry.clone(),
        })
    };
    let entries = document["functions"].as_array().context("the report lists no functions")?;
    entries.iter().map(|entry| read(entry).context("an entry lacks a key")).collect()
}

/// How many of `checked` have `verdict`.
fn count(checked: &[Checked], verdict: &str) -> usize {
    checked.iter().filter(|function| function.verdict == verdict).count()
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole as f64
}

/// Marsaglia's xorshift, so that a judge tries the same cases everywhere.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[(self.next() >> 16) as usize % items.len()]
    }
}
