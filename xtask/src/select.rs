//! Picks judges or benchmarks from their table by name, and runs them.

use std::time::Instant;

use anyhow::{Result, bail, ensure};

/// One row of the table of judges or of benchmarks.
pub(crate) struct Entry<Run> {
    pub name: &'static str,
    pub about: &'static str,
    pub run: Run,
}

/// Runs the rows that `names` asks for, or all when it is empty. A failure doesn't stop the rest.
pub(crate) fn run_selected<Run>(
    table: &[Entry<Run>],
    names: &[&str],
    call: impl Fn(&Run) -> Result<()>,
) -> Result<()> {
    if names.contains(&"--list") {
        table.iter().for_each(|entry| println!("{:24}{}", entry.name, entry.about));
        return Ok(());
    }
    if let Some(name) = names.iter().find(|&&name| table.iter().all(|entry| entry.name != name)) {
        let known: Vec<_> = table.iter().map(|entry| entry.name).collect();
        bail!("`{name}` is none of: {}", known.join(", "));
    }
    let mut failed = Vec::new();
    for entry in table.iter().filter(|entry| names.is_empty() || names.contains(&entry.name)) {
        println!("\n## {}: {}\n", entry.name, entry.about);
        let start = Instant::now();
        match call(&entry.run) {
            Ok(()) => println!("\n{}: ok in {:.0?}", entry.name, start.elapsed()),
            Err(error) => {
                println!("\n{}: FAILED: {error:#}", entry.name);
                failed.push(entry.name);
            }
        }
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}
