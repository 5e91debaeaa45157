//! The analyses and the other stages, measured in the library.

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use super::print_table_head;
use crate::process::Run;
use crate::{corpus, workspace};

/// A command that runs one target of `benches/`.
fn cargo_bench(target: &str) -> Command {
    let mut cargo = workspace::cargo();
    cargo.args([
        "bench",
        "--quiet",
        "--profile=quick",
        "--package=passwright-benches",
        "--bench",
        target,
        "--",
    ]);
    cargo
}

/// Each reader, printer, analysis and pass alone, by criterion.
pub fn stages() -> Result<()> {
    corpus::ir()?;
    for name in ["hexagon", "kernels", "ptx"] {
        corpus::build(name, &[])?;
    }
    cargo_bench("stages").run()
}

/// Our dominators beside `petgraph`'s, by criterion.
pub fn dominators() -> Result<()> {
    let (ir, results) = (corpus::ir()?, workspace::scratch()?);
    let mut criterion = cargo_bench("flow");
    criterion.env("PASSWRIGHT_CORPUS", ir.join("..")).env("CRITERION_HOME", results.path());
    criterion.arg("^peers-").stdout(std::io::stderr()).run()?;
    print_table_head(&["All functions of", "passwright (ms)", "petgraph (ms)", "Times as fast"]);
    for module in ["sqlite-O0", "sqlite-O2"] {
        let median_ms = |side: &str| -> Result<f64> {
            let path = results.path().join(format!("peers-{module}/{side}/new/estimates.json"));
            let estimates: Value = serde_json::from_slice(&std::fs::read(path)?)?;
            Ok(estimates["median"]["point_estimate"]
                .as_f64()
                .context("criterion gave no median")?
                / 1e6)
        };
        let (ours, theirs) = (median_ms("passwright")?, median_ms("petgraph")?);
        println!("| `{module}` | {ours:.2} | {theirs:.2} | {:.1} |", theirs / ours);
    }
    Ok(())
}

/// Each analysis on each stress shape, at N = 100,000 over N = 10,000.
pub fn scaling() -> Result<()> {
    let folder = workspace::scratch()?;
    let mut bench = cargo_bench("flow_scaling");
    // The reader refuses a type that is nested this deeply, and that function is one block.
    for shape in corpus::STRESS_SHAPES.iter().filter(|&&shape| shape != "nested-type") {
        bench.arg(shape);
        for size in [10_000, 100_000] {
            bench.arg(corpus::stress(shape, size, folder.path())?);
        }
    }
    bench.run()
}
