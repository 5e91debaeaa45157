//! The commands that run `cargo test`.

use std::path::PathBuf;
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};

use crate::process::Run;
use crate::tools::GIT;
use crate::workspace::{cargo, root, target_dir};

const EVERYTHING: [&str; 4] = ["--workspace", "--all-features", "--exclude", crate::fuzz::PACKAGE];

fn cargo_test() -> Command {
    let mut command = cargo();
    command.arg("test").args(EVERYTHING);
    command
}

/// The example `name` as the tests build it, which costs nothing once they have run.
pub fn example(name: &str) -> Result<PathBuf> {
    cargo().args(["build", "--quiet", "--example", name]).args(EVERYTHING).run()?;
    Ok(target_dir().join("debug/examples").join(name))
}

/// `cargo xtask test`
pub fn test(args: &[String]) -> Result<()> {
    cargo_test().args(args).run()
}

/// `cargo xtask snapshot`
pub fn snapshot(args: &[String]) -> Result<()> {
    cargo_test().arg("--tests").args(args).env("INSTA_UPDATE", "always").run()?;
    println!("Read these before you commit them:");
    let status = ["status", "--short", "--untracked-files=all", "--", "*.snap"];
    GIT.command()?.current_dir(root()).args(status).run()
}

/// `cargo xtask proptest`
pub fn proptest(args: &[String]) -> Result<()> {
    let mut cases = 5_000;
    let mut seed = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
    let mut command = cargo_test();
    command.arg("--tests");
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        let mut number = || {
            args.next().and_then(|word| word.parse().ok()).context(format!("{arg} needs a number"))
        };
        match arg.as_str() {
            "--cases" => cases = number()?,
            "--seed" => seed = number()?,
            _ => _ = command.arg(arg),
        }
    }
    println!("To repeat this run: cargo xtask proptest --cases {cases} --seed {seed}");
    command.env("PROPTEST_CASES", cases.to_string()).env("PROPTEST_RNG_SEED", seed.to_string());
    command.run()
}
