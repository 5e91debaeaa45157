//! Formatters, linters and type checkers, for Rust and for the scripts, and the checks of what we
//! promise to users.

use anyhow::Result;

use crate::process::Run;
use crate::tools::{CARGO_DENY, MYPY, RUFF, SHELLCHECK};
use crate::workspace::{cargo, root, source_files};
use crate::{api, builds, fuzz, rules};

/// `cargo xtask lint`
pub fn run() -> Result<()> {
    cargo().args(["fmt", "--all", "--check"]).run()?;
    let clippy = ["clippy", "--workspace", "--all-targets", "--all-features"];
    let deny = ["--", "-D", "warnings"];
    cargo().args(clippy).args(["--exclude", fuzz::PACKAGE]).args(deny).run()?;
    cargo().args(["clippy", "--no-default-features", "-p", fuzz::PACKAGE]).args(deny).run()?;
    rules::check()?;
    api::check()?;
    builds::check()?;
    for (tool, args, files) in [
        (CARGO_DENY, &["check", "bans", "licenses", "sources"][..], Vec::new()),
        (SHELLCHECK, &[], source_files(&["*.sh", ".ci/run"])?),
        (RUFF, &["check"], source_files(&["*.py"])?),
        (MYPY, &["--strict"], source_files(&["*.py"])?),
    ] {
        tool.command()?.current_dir(root()).args(args).args(files).run()?;
    }
    Ok(())
}
