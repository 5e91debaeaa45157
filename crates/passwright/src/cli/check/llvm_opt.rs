//! Runs LLVM's `opt`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use passwright::ir::Module;

use crate::cli::input::Input;
use crate::cli::report::{Error, Result};
use crate::cli::scratch;

pub struct Opt {
    program: PathBuf,
}

/// What one run of `opt` made.
pub struct Optimised {
    pub module: Module,
    /// The name of each pass that ran and could have been skipped, if there was a limit on them.
    pub passes: Vec<String>,
}

impl Opt {
    /// The program at `path`, or else the first of `opt-22` and `opt` on the `PATH`.
    pub fn find(path: Option<&Path>) -> Result<Self> {
        let found = match path {
            Some(path) => {
                which::which(path).map_err(|_| Error::new(format!("can't run {}", path.display())))
            }
            None => which::which("opt-22").or_else(|_| which::which("opt")).map_err(|_| {
                Error::new("neither `opt-22` nor `opt` is on the PATH")
                    .with_help("install LLVM, or name its `opt` with `--opt-path`")
            }),
        };
        found.map(|program| Self { program })
    }

    /// Runs `pipeline` on a module's `text`, or only its first passes up to `limit`.
    pub fn run(&self, text: &[u8], pipeline: &str, limit: Option<usize>) -> Result<Optimised> {
        let (folder, name) = (scratch::folder()?, self.program.display());
        let (input, mut command) = (folder.path().join("input.ll"), Command::new(&self.program));
        command.arg("-S").arg(format!("-passes={pipeline}"));
        command.args(limit.map(|limit| format!("-opt-bisect-limit={limit}")));
        let ran = std::fs::write(&input, text)
            .and_then(|()| command.arg(&input).stdin(Stdio::null()).output());
        let ran = ran.map_err(|why| Error::new(format!("can't run {name}: {why}")))?;
        let log = String::from_utf8_lossy(&ran.stderr);
        if !ran.status.success() {
            let why = log.lines().find(|line| !line.starts_with("BISECT: ")).unwrap_or_default();
            return Err(Error::new(format!("{name} failed ({}): {why}", ran.status)));
        }
        let pass = |line: &str| {
            let (_, rest) = line.strip_prefix("BISECT: running pass (")?.split_once(") ")?;
            Some(rest.split_once(" on ")?.0.to_owned())
        };
        let module = Input::new(format!("the output of {name}"), ran.stdout).module()?;
        Ok(Optimised { module, passes: log.lines().filter_map(pass).collect() })
    }
}
