//! `passwright nvcc`
//!
//! nvcc does the whole build, so every option means what it means to nvcc. It only finds other
//! tools than usual: scripts that tune the PTX, and then run the real tool.
//!
//! nvcc's profile puts its own folder first on `PATH`, so those scripts would never run. A dry run
//! therefore shows what the profile sets, and the build gets the same variables from the
//! environment, with `--dont-use-profile`.

mod plan;
mod scripts;
mod step;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use self::plan::{Plan, Route};
use self::step::{Step, Trace};
use super::report::{Result, say_exactly, warn};
use super::scratch;
use super::stand_in::{exit_code, status_of, without_pipe};
use super::tune::{Options, require_tool};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passwright nvcc --max-regs 64 -- -arch=sm_80 -O3 -c kernels.cu -o kernels.o
  make NVCC='passwright nvcc --max-regs 64 --'
  cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER='passwright;nvcc;--max-regs;64;--'")]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    /// The compiler [default: the one on PATH, or in CUDA_HOME]
    #[arg(long, value_name = "PATH")]
    nvcc: Option<PathBuf>,
    #[command(flatten)]
    step: Option<Step>,
    /// The arguments of nvcc, which may start with nvcc itself
    #[arg(last = true, required = true, value_name = "NVCC-ARG")]
    rest: Vec<OsString>,
}

impl Arguments {
    /// The compiler, and its arguments.
    fn compiler(&self) -> Result<(PathBuf, &[OsString])> {
        let launched = self.rest.first().filter(|first| is_compiler(Path::new(first)));
        let beside_ptxas = self.options.ptxas.as_ref().map(|ptxas| ptxas.with_file_name("nvcc"));
        let nvcc = self.nvcc.clone().or(launched.map(PathBuf::from));
        let nvcc = nvcc.or(beside_ptxas.filter(|nvcc| nvcc.is_file()));
        let arguments = &self.rest[usize::from(launched.is_some())..];
        Ok((nvcc.map_or_else(|| require_tool("nvcc"), Ok)?, arguments))
    }
}

/// Whether a first argument is the compiler that a launcher is given. An input of nvcc has an
/// extension such as `.cu`, and a program has none, or a version as in `nvcc-13.4`.
fn is_compiler(word: &Path) -> bool {
    let is_version =
        |text: &std::ffi::OsStr| text.as_encoded_bytes().iter().all(u8::is_ascii_digit);
    word.extension().is_none_or(is_version) && which::which(word).is_ok()
}

/// `words`, with a copy under `folder` for each response file that is a pipe.
fn without_pipes(words: &[OsString], folder: &Path) -> Result<Vec<OsString>> {
    const OPTIONS: [&str; 2] = ["--options-file", "-optf"];
    let mut words = words.to_vec();
    for index in 0..words.len() {
        let Some(word) = words[index].to_str() else { continue };
        let (option, path) = match word.split_once('=') {
            Some((option, path)) if OPTIONS.contains(&option) => (&word[..=option.len()], path),
            _ if index > 0 && OPTIONS.iter().any(|option| words[index - 1] == *option) => {
                ("", word)
            }
            _ => continue,
        };
        if let Some(word) = without_pipe(option, path, folder.join(format!("options-{index}")))? {
            words[index] = word;
        }
    }
    Ok(words)
}

pub fn run(arguments: &Arguments) -> Result {
    if let Some(step) = &arguments.step {
        return step.run(&arguments.options, &arguments.rest);
    }
    let ((nvcc, words), folder) = (arguments.compiler()?, scratch::folder()?);
    let words = &without_pipes(words, folder.path())?;
    let has = |names: [&str; 2]| words.iter().any(|word| names.iter().any(|name| word == name));
    let mut build = Command::new(&nvcc);
    let plan = Plan::of(&nvcc, words, folder.path())?;
    let route = if has(["-dryrun", "--dryrun"]) { Route::Nothing } else { plan.route() };
    if let Route::Through(tools) = route {
        build.arg("--dont-use-profile").envs(plan.variables());
        scripts::install(&mut build, tools, &plan, &arguments.options, folder.path())?;
        if has(["-v", "--verbose"]) {
            // Build systems read these lines.
            say_exactly(&plan.profile());
        }
    }
    // nvcc's temporary files then go on an interrupt. The user's own program keeps its own.
    if !plan.runs_result() {
        build.env("TMPDIR", folder.path());
    }
    let status = status_of(build.args(words))?;
    let trace = |kind: Trace| kind.read(folder.path());
    match route {
        _ if !status.success() => {}
        Route::Nothing => {}
        Route::Closed(why) => warn(format_args!("compiled as nvcc would, without tuning: {why}")),
        Route::Through(_) if trace(Trace::Called).is_none() => {
            warn("compiled as nvcc would, without tuning: it didn't take its tools from `PATH`");
        }
        Route::Through(_) => {
            if let (None, Some(why)) = (trace(Trace::KernelFound), trace(Trace::KernelMissing)) {
                warn(format_args!("no kernel was tuned: {why}"));
            }
        }
    }
    Ok(exit_code(status))
}
