//! Picks judges or benchmarks from their table by name, runs them, and says how each ended.

use std::fmt;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Result, bail, ensure};

/// One row of the table of judges or of benchmarks.
pub(crate) struct Entry<Run> {
    pub name: &'static str,
    pub about: &'static str,
    pub run: Run,
}

/// Which rows of a table to run.
#[derive(clap::Args)]
pub struct Selection {
    /// Run only these [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// List the names, and run nothing
    #[arg(long)]
    list: bool,
}

/// The error with which a row says why it can't run here. It is not a failure.
#[derive(Debug)]
pub(crate) struct Skipped(pub String);

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Skipped {}

/// Ends a row, or a [`part`] of one, as skipped.
pub(crate) fn skip<T>(why: impl Into<String>) -> Result<T> {
    Err(Skipped(why.into()).into())
}

/// What the running row has left out.
static SKIPPED_PARTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// The `outcome` of the part `what` of a row, or `None` if that was skipped and the rest can go on.
pub(crate) fn part<T>(what: &str, outcome: Result<T>) -> Result<Option<T>> {
    outcome.map(Some).or_else(|error| {
        let why: Skipped = error.downcast()?;
        SKIPPED_PARTS.lock().expect("pushing doesn't panic").push(format!("{what} ({why})"));
        Ok(None)
    })
}

#[derive(Debug, PartialEq, Eq)]
enum Ending {
    Ok,
    Skipped(String),
    Failed(String),
}

fn ending(outcome: Result<()>) -> Ending {
    let parts = std::mem::take(&mut *SKIPPED_PARTS.lock().expect("pushing doesn't panic"));
    match outcome {
        Ok(()) if parts.is_empty() => Ending::Ok,
        Ok(()) => Ending::Skipped(format!("skipped {}; the rest passed", parts.join(" and "))),
        Err(error) if error.is::<Skipped>() => Ending::Skipped(format!("skipped: {error}")),
        Err(error) => Ending::Failed(format!("{error:#}")),
    }
}

impl Selection {
    /// Runs the chosen rows of `table`. A failure doesn't stop the rest.
    pub(crate) fn run<Run>(
        &self,
        table: &[Entry<Run>],
        call: impl Fn(&Run) -> Result<()>,
    ) -> Result<()> {
        if self.list {
            table.iter().for_each(|entry| println!("{:24}{}", entry.name, entry.about));
            return Ok(());
        }
        let known: Vec<_> = table.iter().map(|entry| entry.name).collect();
        if let Some(name) = self.names.iter().find(|name| !known.contains(&name.as_str())) {
            bail!("`{name}` is none of: {}", known.join(", "));
        }
        let is_chosen = |name| self.names.is_empty() || self.names.iter().any(|it| it == name);
        let (mut failed, mut skipped) = (Vec::new(), Vec::new());
        for Entry { name, about, run } in table.iter().filter(|entry| is_chosen(entry.name)) {
            println!("\n## {name}: {about}\n");
            let start = Instant::now();
            match ending(call(run)) {
                Ending::Ok => println!("\n{name}: ok in {:.0?}", start.elapsed()),
                Ending::Skipped(what) => {
                    println!("\n{name}: {what}");
                    skipped.push(format!("{name}: {what}"));
                }
                Ending::Failed(why) => {
                    println!("\n{name}: FAILED: {why}");
                    failed.push(*name);
                }
            }
        }
        if !skipped.is_empty() {
            println!("\n## Skipped\n\n{}", skipped.join("\n"));
        }
        ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn what_did_not_run_is_never_ok() {
        assert_eq!(ending(skip("no GPU")), Ending::Skipped("skipped: no GPU".into()));
        let in_part = part("the timing", skip::<()>("no GPU")).map(drop);
        let said = "skipped the timing (no GPU); the rest passed";
        assert_eq!(ending(in_part), Ending::Skipped(said.into()));
        assert_eq!(ending(part("the timing", Ok(())).map(drop)), Ending::Ok);
        let broken = part::<()>("the timing", Err(anyhow!("wrong bytes"))).map(drop);
        assert_eq!(ending(broken), Ending::Failed("wrong bytes".into()));
    }
}
