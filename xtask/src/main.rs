//! The workspace's automation. Run `cargo xtask help` for the commands.

use std::process::ExitCode;

use clap::Parser;
use xtask::{api, bench, fuzz, judge, lint, opencl, package, test};

const VARIABLES: &str = "\
Environment:
  PASSWRIGHT_BIN          A binary to judge or measure, instead of a new build
  PASSWRIGHT_OPENCL_LIB   The same for the OpenCL driver
  PASSWRIGHT_CORPUS       Where the corpora are built [default: target/corpus]
  PASSWRIGHT_CONFORMANCE  Other projects' test files [default: ../shared/conformance]
  PASSWRIGHT_MUTANTS      The targets or mutants that `judge mutants` tries [default: all]
  PASSWRIGHT_JOBS         How many files a judge handles at once [default: one per core]";

/// The workspace's tests, lints, outside judges and benchmarks
#[derive(Parser)]
#[command(bin_name = "cargo xtask", after_help = VARIABLES)]
enum Task {
    /// Run the tests, which need only Rust
    Test(test::CargoArguments),
    /// Rewrite the snapshots, and list those that changed
    Snapshot(test::CargoArguments),
    /// Run the property tests longer, from a new seed
    Proptest(test::ProptestArguments),
    /// Run fuzz targets, and reduce what they find
    Fuzz(fuzz::Arguments),
    /// Check our answers with outside tools
    Judge(judge::Arguments),
    /// Measure speed and memory beside a peer
    Bench(bench::Arguments),
    /// Run the linters, and check the docs, the API snapshot and each feature on the oldest Rust
    Lint,
    /// Rewrite the snapshot of the public API, and show what changed
    Api,
    /// Package the crates, then build, test and install from the packages
    Package,
    /// Build the OpenCL driver, and install it for this user
    InstallOpencl(opencl::InstallArguments),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test(arguments) => test::test(&arguments),
        Task::Snapshot(arguments) => test::snapshot(&arguments),
        Task::Proptest(arguments) => test::proptest(&arguments),
        Task::Fuzz(arguments) => fuzz::run(&arguments),
        Task::Judge(arguments) => judge::run(&arguments),
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Lint => lint::run(),
        Task::Api => api::run(),
        Task::Package => package::run(),
        Task::InstallOpencl(arguments) => opencl::install(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_of_cargo_test_pass_through() {
        for line in ["", "--test it names", "-- --nocapture", "--lib -- --exact a", "a -- b"] {
            let words: Vec<_> = line.split_whitespace().collect();
            let Task::Test(parsed) = Task::parse_from([&["xtask", "test"], &words[..]].concat())
            else {
                panic!("{line}")
            };
            assert_eq!(parsed.words().collect::<Vec<_>>(), words);
        }
    }
}
