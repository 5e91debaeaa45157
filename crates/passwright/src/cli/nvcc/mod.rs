//! `passwright nvcc`
//!
//! nvcc calls the `ptxas` beside it, so a wrapper on `PATH` is never run. This asks nvcc for its
//! steps with `-dryrun`, runs them, and tunes each PTX file before the first step that reads it.

mod dependencies;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use super::input::Input;
use super::output;
use super::report::{Error, Result, say, warn};
use super::tune::{self, Options, Ptxas, find_tool};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passwright nvcc --max-regs 64 -- -arch=sm_80 -O3 -c kernels.cu -o kernels.o
  make NVCC='passwright nvcc --max-regs 64 --'")]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    /// The compiler [default: the one on PATH, or in CUDA_HOME]
    #[arg(long, value_name = "PATH")]
    nvcc: Option<PathBuf>,
    /// The arguments of nvcc
    #[arg(last = true, required = true, value_name = "NVCC-ARG")]
    rest: Vec<OsString>,
}

/// One command that nvcc would run.
struct Step {
    line: String,
    words: Vec<String>,
}

impl Step {
    fn runs(&self, program: &str) -> bool {
        self.words
            .first()
            .is_some_and(|first| Path::new(first).file_name() == Some(program.as_ref()))
    }

    fn output(&self) -> Option<&str> {
        self.words.iter().skip_while(|word| *word != "-o").nth(1).map(String::as_str)
    }

    /// The PTX files that `ptxas` or `fatbinary` reads.
    fn ptx_inputs(&self) -> Vec<String> {
        let files = self.words.iter().skip(1).filter_map(|word| match word.split_once(",file=") {
            Some((image, file)) => {
                (image.contains("kind=ptx") || file.ends_with(".ptx")).then_some(file)
            }
            None => (self.runs("ptxas") && word.ends_with(".ptx") && !word.starts_with('-'))
                .then_some(word),
        });
        files.filter(|_| self.runs("ptxas") || self.runs("fatbinary")).map(String::from).collect()
    }

    fn ptx_output(&self) -> Option<&str> {
        let writes_other =
            self.words.iter().any(|word| matches!(&word[..], "--emit-optix-ir" | "-lto"));
        self.output().filter(|_| self.runs("cicc") && !writes_other)
    }
}

struct Replay<'a> {
    arguments: &'a Arguments,
    environment: Vec<(String, String)>,
    steps: Vec<Step>,
    scratch: &'a Path,
    /// The PTX files that steps have written, and that are not yet tuned.
    written: Vec<String>,
    tuned: Vec<String>,
    has_found_kernel: bool,
    /// Why the last file that lacked the kernel of `--kernel` was left.
    lookup_error: Option<Error>,
}

fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}

pub fn run(arguments: &Arguments) -> Result {
    let beside_ptxas = arguments
        .options
        .ptxas
        .as_ref()
        .map(|ptxas| ptxas.with_file_name("nvcc"))
        .filter(|nvcc| nvcc.is_file());
    let nvcc = arguments
        .nvcc
        .clone()
        .or(beside_ptxas)
        .map_or_else(|| find_tool("nvcc", std::env::var_os("PATH")), Ok)?;
    let unrunnable = |why| Error::new(format!("can't run `{}`: {why}", nvcc.display()));
    let scratch = tempfile::tempdir()
        .map_err(|why| Error::new(format!("can't make a folder for nvcc: {why}")))?;
    let plan = Command::new(&nvcc)
        .arg("-dryrun")
        .args(&arguments.rest)
        .env("TMPDIR", scratch.path())
        .output()
        .map_err(unrunnable)?;
    let mut replay = Replay {
        arguments,
        environment: Vec::new(),
        steps: Vec::new(),
        scratch: scratch.path(),
        written: Vec::new(),
        tuned: Vec::new(),
        has_found_kernel: false,
        lookup_error: None,
    };
    let messages = replay.read_plan(&String::from_utf8_lossy(&plan.stderr));
    let is_dry =
        arguments.rest.iter().any(|argument| argument == "-dryrun" || argument == "--dryrun");
    let has_ptx = replay
        .steps
        .iter()
        .any(|step| step.ptx_output().is_some() || !step.ptx_inputs().is_empty());
    if !plan.status.success() || is_dry || !has_ptx {
        return Command::new(&nvcc)
            .args(&arguments.rest)
            .status()
            .map(exit_code)
            .map_err(unrunnable);
    }
    if !cfg!(unix) || str::from_utf8(&plan.stderr).is_err() {
        return Err(Error::new("nvcc's steps can only be replayed on Unix, with paths in UTF-8"));
    }
    say(messages);
    arguments.options.start_threads()?;
    replay.run()
}

impl Replay<'_> {
    /// Takes the variables and the steps from the output of `-dryrun`, and gives the other lines.
    fn read_plan(&mut self, plan: &str) -> String {
        let mut messages = String::new();
        let is_variable =
            |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        for line in plan.lines() {
            match line.strip_prefix("#$ ").map(|line| (line, line.split_once('='))) {
                Some((_, Some((name, value)))) if is_variable(name) => {
                    self.environment.push((name.into(), value.into()))
                }
                Some((line, _)) => self.steps.push(Step {
                    line: line.into(),
                    words: shlex::split(line).unwrap_or_default(),
                }),
                None => messages += &format!("{line}\n"),
            }
        }
        messages
    }

    fn run(&mut self) -> Result {
        let mut preprocessed = Vec::new();
        for index in 0..self.steps.len() {
            for file in self.steps[index].ptx_inputs() {
                self.tune(&file, index)?;
            }
            let step = &self.steps[index];
            if let Some(rule) = step.line.strip_prefix("-- Filter Dependencies -- > ") {
                let arguments: Vec<_> = self
                    .arguments
                    .rest
                    .iter()
                    .map(|word| word.to_string_lossy().into_owned())
                    .collect();
                let sources = std::mem::take(&mut preprocessed);
                output::write(Some(Path::new(rule.trim().trim_matches('"'))), |out| {
                    out.write_all(dependencies::rule(&sources, &arguments)?.as_bytes())
                })?;
                continue;
            }
            // nvcc removes files that may not be there, and doesn't mind.
            if let Some(file) = step.line.strip_prefix("rm ") {
                let _ = std::fs::remove_file(file.trim().trim_matches('"'));
                continue;
            }
            let mut shell = Command::new("sh");
            shell.arg("-c").arg(&step.line).envs(self.environment.iter().cloned());
            let status = shell
                .status()
                .map_err(|why| Error::new(format!("can't run a step of nvcc: {why}")))?;
            if !status.success() {
                return Ok(exit_code(status));
            }
            preprocessed.extend(
                step.output()
                    .filter(|_| step.words.iter().any(|word| word == "-E"))
                    .map(PathBuf::from),
            );
            self.written.extend(step.ptx_output().map(String::from));
        }
        // With `-ptx`, no step reads the result.
        for file in self.written.clone().iter().filter(|file| Path::new(file).is_file()) {
            self.tune(file, self.steps.len())?;
        }
        if !self.has_found_kernel && !self.tuned.is_empty() {
            self.lookup_error.take().into_iter().for_each(Error::warn);
            warn("no kernel was tuned");
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Tunes `file`, which the steps from `first` on read, unless that has been done.
    fn tune(&mut self, file: &str, first: usize) -> Result<()> {
        if self.tuned.iter().any(|done| done == file) {
            return Ok(());
        }
        let (options, input) = (&self.arguments.options, Input::open(Path::new(file))?);
        if !passwright::ptx::is_ptx(input.text()) {
            return Ok(());
        }
        let mut module = input.ptx()?;
        if !module.functions().iter().any(|function| function.is_kernel()) {
            return Ok(());
        }
        // One source of a build is expected to have the kernel that `--kernel` names.
        let Ok(kernel) = options.chosen_kernel(&module).map_err(|it| self.lookup_error = Some(it))
        else {
            self.tuned.push(file.to_owned());
            return Ok(());
        };
        let ptxas = self.assembler(file, first, tune::architecture_of(&module))?;
        let reports = options.tune(&mut module, kernel, &ptxas)?;
        self.has_found_kernel = true;
        let mut result = file.to_owned();
        if reports.iter().any(|report| !report.changes.is_empty()) {
            say(tune::table(&reports));
            if !self.written.iter().any(|written| written == file) {
                // The user's own file stays as it is.
                result = self
                    .scratch
                    .join(format!("tuned-{}.ptx", self.tuned.len()))
                    .to_string_lossy()
                    .into_owned();
                for step in self.steps[first..]
                    .iter_mut()
                    .filter(|step| step.ptx_inputs().iter().any(|input| input == file))
                {
                    step.line = step
                        .line
                        .replace(&format!("\"{file}\""), &format!("\"{result}\""))
                        .replace(&format!("file={file}"), &format!("file={result}"));
                    step.words = shlex::split(&step.line).unwrap_or_default();
                }
            }
            output::write(Some(Path::new(&result)), |out| write!(out, "{module}"))?;
        }
        self.tuned.push(result);
        Ok(())
    }

    /// `ptxas` as the first step that compiles `file` runs it.
    fn assembler(&self, file: &str, first: usize, architecture: String) -> Result<Ptxas> {
        let path = self
            .environment
            .iter()
            .rfind(|variable| variable.0 == "PATH")
            .map(|variable| variable.1.clone().into());
        let program =
            self.arguments.options.ptxas.clone().map_or_else(|| find_tool("ptxas", path), Ok)?;
        let mut ptxas = Ptxas { program, architecture, options: Vec::new() };
        let step = self.steps[first..]
            .iter()
            .find(|step| step.runs("ptxas") && step.words.iter().any(|word| word == file));
        let mut words = step.into_iter().flat_map(|step| &step.words[1..]);
        while let Some(word) = words.next() {
            match word
                .split_once('=')
                .map_or((&word[..], None), |(name, value)| (name, Some(value)))
            {
                ("-arch", Some(architecture)) => {
                    ptxas.architecture = architecture.replace("compute_", "sm_")
                }
                ("-o", None) => _ = words.next(),
                // A variant that spills is to be measured, not refused.
                ("-v" | "--verbose" | "-Werror" | "--warning-as-error", None) => {}
                _ if word == file => {}
                _ => ptxas.options.push(word.clone()),
            }
        }
        Ok(ptxas)
    }
}
