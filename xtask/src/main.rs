//! The workspace's automation. Run `cargo xtask help` for the commands.

use std::process::ExitCode;

use anyhow::{Result, bail};
use xtask::{api, bench, fuzz, judge, lint, package, test};

/// One `cargo xtask` command.
struct Task {
    name: &'static str,
    arguments: &'static str,
    about: &'static str,
    run: fn(&[String]) -> Result<()>,
}

#[rustfmt::skip]
const TASKS: &[Task] = &[
    Task { name: "test", arguments: "[CARGO-TEST-ARG...]", about: "run the tests, which need only Rust", run: test::test },
    Task { name: "snapshot", arguments: "[FILTER]", about: "rewrite the snapshots, and list those that changed", run: test::snapshot },
    Task { name: "proptest", arguments: "[--cases N] [--seed S] [FILTER]", about: "run the property tests longer, from a new seed", run: test::proptest },
    Task { name: "fuzz", arguments: "[TARGET...] [--seconds N] [--list]", about: "run fuzz targets, and reduce what they find", run: fuzz::run },
    Task { name: "judge", arguments: "[NAME...] [--sample] [--list]", about: "check our answers with outside tools", run: judge::run },
    Task { name: "bench", arguments: "[NAME...] [--list]", about: "measure speed and memory beside a peer", run: bench::run },
    Task { name: "lint", arguments: "", about: "the linters, the docs, the API snapshot, and each feature on the oldest Rust", run: lint::run },
    Task { name: "api", arguments: "", about: "rewrite the snapshot of the public API, and show what changed", run: api::run },
    Task { name: "package", arguments: "", about: "package the crates, then build, test and install from the packages", run: package::run },
];

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match dispatch(&args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(args: &[String]) -> Result<()> {
    let name = args.first().map_or("help", String::as_str);
    if let Some(task) = TASKS.iter().find(|task| task.name == name) {
        return (task.run)(&args[1..]);
    }
    if !matches!(name, "help" | "--help" | "-h") {
        bail!("there is no command `{name}`; run `cargo xtask help`");
    }
    for task in TASKS {
        println!("cargo xtask {:44}{}", format!("{} {}", task.name, task.arguments), task.about);
    }
    println!(
        "\nPASSWRIGHT_BIN          a binary to judge or measure, instead of a new release build\n\
         PASSWRIGHT_CORPUS       where the corpora are built (default: target/corpus)\n\
         PASSWRIGHT_CONFORMANCE  other projects' test files (default: ../shared/conformance)\n\
         PASSWRIGHT_JOBS         how many files a judge handles at once (default: one per core)"
    );
    Ok(())
}
