//! Runs the commands of the README and the recipes, and compares what they print with the page.
//!
//! Each `##` section is one bash session, in a new folder that has links to the checkout.
//!
//! | Listing | Meaning |
//! |---|---|
//! | `sh` | Each line is a command that must succeed. |
//! | `console` | A command follows `$ `, and then comes exactly what it prints, where `...` stands for any text. One that prints nothing must succeed. |
//! | Any other, after a line that is only "`NAME`:" | The content of the file `NAME`. |
//!
//! A file that a session makes must equal the one of that name in `docs/examples`, if there is one.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Scope;
use crate::cuda::Cuda;
use crate::opencl;
use crate::process::{Run, excerpt};
use crate::select::part;
use crate::tools::BASH;
use crate::workspace::{passwright, root, scratch};

const PAGES: [&str; 2] = ["README.md", "docs/recipes.md"];

/// Triton is a large download, which only the whole scope makes.
const NOT_IN_THE_SAMPLE: &str = "Triton";

/// What runs instead of a command that would take CI too long. The binary is built already, and is
/// on `PATH` as if it had been installed. CI runs the tests itself, and `cargo xtask package` tries
/// the installation.
const STAND_INS: [(&str, &str); 6] = [
    ("cargo run -- ", "passwright "),
    ("cargo install --path crates/passwright", "test -f crates/passwright/src/main.rs"),
    ("cargo xtask test", "grep -qx 'cargo xtask test' .ci/run"),
    // The driver goes into the session's folder, and PyOpenCL is installed already.
    ("cargo xtask install-opencl", "\"$3\" install-opencl --into driver"),
    ("~/.local/lib/passwright/vendors", "$PWD/driver/vendors XDG_CACHE_HOME=$PWD/cache"),
    ("python3 double.py", "\"$4\" double.py"),
];

/// Follows the output of each step, with its exit status.
const MARK: &str = "@@ status ";

#[derive(Debug, PartialEq)]
struct Step {
    command: String,
    /// What it prints, if that is shown.
    output: Option<String>,
}

#[derive(Debug, Default)]
struct Session<'a> {
    title: &'a str,
    steps: Vec<Step>,
}

/// `cargo xtask judge docs`
pub fn judge(scope: Scope) -> Result<()> {
    let (cuda, library) = (Cuda::new(scope)?, opencl::library()?);
    for page in PAGES {
        let text = fs::read_to_string(root().join(page))?;
        let sessions = sessions(&text);
        ensure!(sessions.len() > 3, "{page} has too few commands");
        for Session { title, steps } in &sessions {
            if *title == NOT_IN_THE_SAMPLE
                && part(&format!("{page}, {title}"), scope.require_whole("a large download"))?
                    .is_none()
            {
                continue;
            }
            run(steps, &cuda, &library).with_context(|| format!("{page}, {title}"))?;
            println!("{page}, {title}: {} steps do what is shown", steps.len());
        }
    }
    Ok(())
}

/// The sections of `page` that have commands.
fn sessions(page: &str) -> Vec<Session<'_>> {
    let mut sessions = vec![Session { title: "the start", steps: Vec::new() }];
    let (mut lines, mut previous) = (page.lines(), "");
    while let Some(line) = lines.next() {
        if let Some(title) = line.strip_prefix("## ") {
            sessions.push(Session { title, steps: Vec::new() });
        } else if let Some(language) = line.strip_prefix("```") {
            let listing = lines.by_ref().take_while(|&line| line != "```");
            let listing: String = listing.flat_map(|line| [line, "\n"]).collect();
            let session = sessions.last_mut().expect("there is a first one");
            session.steps.extend(steps(language, previous, &listing));
        }
        previous = if line.is_empty() { previous } else { line };
    }
    sessions.retain(|session| !session.steps.is_empty());
    sessions
}

fn steps(language: &str, caption: &str, listing: &str) -> Vec<Step> {
    let step = |command: &str, output| Step { command: command.replace('\0', "\\\n"), output };
    let joined = listing.replace("\\\n", "\0");
    match (language, caption.strip_prefix('`').and_then(|rest| rest.strip_suffix("`:"))) {
        ("sh", _) => joined.lines().map(|line| step(line, None)).collect(),
        ("console", _) => {
            let text = format!("\n{joined}");
            let parts = text.split("\n$ ").skip(1).map(|part| {
                let (command, output) = part.split_once('\n').unwrap_or((part, ""));
                step(command, Some(output.trim_end().into()))
            });
            parts.collect()
        }
        (_, Some(file)) => vec![step(&format!("cat >'{file}' <<'END'\n{listing}END"), None)],
        _ => Vec::new(),
    }
}

fn run(steps: &[Step], cuda: &Cuda, library: &Path) -> Result<()> {
    let folder = scratch()?;
    let mut script = "exec 2>&1; set -o pipefail\n".to_owned();
    let mut bash = BASH.command()?;
    bash.args(["-c", "eval \"$(cat)\"", "bash"]).arg(root()).arg(passwright()?.get_program());
    bash.arg(std::env::current_exe()?).arg(opencl::python()?);
    bash.env("PASSWRIGHT_OPENCL_LIB", library);
    script += "ln -s \"$1\"/{.ci,benches,crates,docs,xtask} . && mkdir .bin && ln -s \"$2\" .bin/passwright\n";
    for Step { command, .. } in steps {
        let command = STAND_INS.iter().fold(command.clone(), |it, (old, new)| it.replace(old, new));
        writeln!(script, "{command}\nprintf '\\n{MARK}%s\\n' $?")?;
    }
    let tools = cuda.folder.join("tools");
    let path = std::env::var_os("PATH").unwrap_or_default();
    let ours = [folder.path().join(".bin"), tools.join("bin"), tools.join("venv/bin")];
    bash.current_dir(folder.path())
        .env("PATH", std::env::join_paths(ours.into_iter().chain(std::env::split_paths(&path)))?)
        .env("PYTHONPATH", tools.join("py"))
        .env("TRITON_CACHE_DIR", folder.path().join(".triton"))
        // The recipe's dependency is one of ours, so cargo has it.
        .env("CARGO_NET_OFFLINE", "true")
        .env_remove("CARGO_TARGET_DIR")
        .env_remove("CLICOLOR_FORCE");
    let printed = bash.capture(script.as_bytes(), Duration::from_secs(900))?.stdout;
    let printed = String::from_utf8_lossy(&printed);
    let mut rest = &printed[..];
    for Step { command, output } in steps {
        let (said, status) =
            rest.split_once(MARK).with_context(|| format!("`{command}`: {rest}"))?;
        let (said, (status, after)) =
            (said.trim_end(), status.split_once('\n').unwrap_or_default());
        let shows_outcome = output.as_ref().is_some_and(|it| !it.is_empty() && !it.contains("..."));
        let is_right = output.as_ref().is_none_or(|shown| fits(shown, said));
        // The status of a finding is 1, and the page shows that finding.
        let has_succeeded = status == "0" || status == "1" && shows_outcome;
        ensure!(
            is_right && has_succeeded,
            "`{command}` exits {status}:\n{}",
            excerpt(said.as_bytes())
        );
        rest = after;
    }
    compare_pictures(folder.path())
}

/// Whether `said` is `shown`, with any text for each `...`.
fn fits(shown: &str, said: &str) -> bool {
    let Some((start, rest)) = shown.split_once("...") else { return shown == said };
    let Some(said) = said.strip_prefix(start) else { return false };
    (0..=said.len()).filter_map(|at| said.get(at..)).any(|end| fits(rest, end))
}

fn compare_pictures(folder: &Path) -> Result<()> {
    for entry in root().join("docs/examples").read_dir()? {
        let kept = entry?;
        if let Ok(made) = fs::read(folder.join(kept.file_name())) {
            ensure!(made == fs::read(kept.path())?, "{:?} is out of date", kept.path());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listings_become_steps() {
        let page = "## A\n`a.c`:\n\n```c\nx\n```\n```console\n$ cc \\\n a.c\n$ ./a\n1\n```\n## B\n";
        let step = |command: &str, output: Option<&str>| Step {
            command: command.into(),
            output: output.map(String::from),
        };
        let [session] = &sessions(page)[..] else { panic!("only A has commands") };
        let file = step("cat >'a.c' <<'END'\nx\nEND", None);
        assert_eq!(session.steps, [file, step("cc \\\n a.c", Some("")), step("./a", Some("1"))]);
    }

    #[test]
    fn dots_stand_for_any_text() {
        assert!(fits("a...c", "a\nb c") && fits("a", "a") && fits("...", ""));
        assert!(!fits("a...c", "a c d") && !fits("a", "ab") && !fits("", "a"));
    }
}
