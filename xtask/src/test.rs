//! The commands that run `cargo test`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::process::Run;
use crate::tools::GIT;
use crate::workspace::{cargo, root, target_dir};

const EVERYTHING: [&str; 4] = ["--workspace", "--all-features", "--exclude", crate::fuzz::PACKAGE];

/// `cargo test` on the whole workspace, with every feature.
pub(crate) fn cargo_test() -> Command {
    let mut command = cargo();
    command.arg("test").args(EVERYTHING);
    command
}

/// The example `name` as the tests build it, which costs nothing once they have run.
pub fn example(name: &str) -> Result<PathBuf> {
    cargo()
        .args(["build", "--quiet", "--profile=test", "--example", name])
        .args(EVERYTHING)
        .run()?;
    Ok(target_dir().join("debug/examples").join(name))
}

/// A copy of the program or the library `file` as the tests build it. Another build would replace
/// the file itself.
pub fn product(file: &str) -> Result<PathBuf> {
    static COPIED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let mut copied = COPIED.lock().unwrap_or_else(PoisonError::into_inner);
    let (folder, copy) = (target_dir().join("sample"), target_dir().join("sample").join(file));
    if !copied.contains(&copy) {
        // With the examples, features are resolved as they are for the tests.
        let build =
            ["build", "--quiet", "--profile=test", "--lib", "--examples", "--bin=passwright"];
        cargo().args(build).args(EVERYTHING).run()?;
        std::fs::create_dir_all(folder)?;
        std::fs::copy(target_dir().join("debug").join(file), &copy)?;
        copied.push(copy.clone());
    }
    Ok(copy)
}

/// What is passed on to `cargo test`.
#[derive(clap::Args)]
pub struct CargoArguments {
    /// Arguments of `cargo test`, such as a filter
    #[arg(value_name = "ARG", allow_hyphen_values = true)]
    for_cargo: Vec<String>,
    /// Arguments of the test programs
    #[arg(value_name = "TEST-ARG", last = true)]
    for_tests: Vec<String>,
}

impl CargoArguments {
    /// The arguments as they were given.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let separator = (!self.for_tests.is_empty()).then_some("--");
        let [before, after] =
            [&self.for_cargo, &self.for_tests].map(|it| it.iter().map(String::as_str));
        before.chain(separator).chain(after)
    }
}

/// `cargo xtask test`
pub fn test(arguments: &CargoArguments) -> Result<()> {
    cargo_test().args(arguments.words()).run()
}

/// `cargo xtask snapshot`
pub fn snapshot(arguments: &CargoArguments) -> Result<()> {
    cargo_test().arg("--tests").args(arguments.words()).env("INSTA_UPDATE", "always").run()?;
    println!("Read these before you commit them:");
    let status = ["status", "--short", "--untracked-files=all", "--", "*.snap"];
    GIT.command()?.current_dir(root()).args(status).run()
}

/// The options of `cargo xtask proptest`.
#[derive(clap::Args)]
pub struct ProptestArguments {
    /// How many cases each property gets
    #[arg(long, value_name = "N", default_value_t = 5_000)]
    cases: u32,
    /// Derive the cases from this seed [default: the time]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Run only the tests whose names contain this
    filter: Option<String>,
}

/// `cargo xtask proptest`
pub fn proptest(ProptestArguments { cases, seed, filter }: &ProptestArguments) -> Result<()> {
    let seed = seed.unwrap_or(SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs());
    println!("To repeat this run: cargo xtask proptest --cases {cases} --seed {seed}");
    let mut command = cargo_test();
    command.env("PROPTEST_CASES", cases.to_string()).env("PROPTEST_RNG_SEED", seed.to_string());
    command.arg("--tests").args(filter).run()
}
