//! `passwright cc`
//!
//! Clang's driver says which commands it would run, so every option means what it means to clang.
//! We run those commands. Each compiler among them is cut in two: the first half optimises and
//! writes bitcode, the pipeline rewrites that, and the second half only generates code.

mod jobs;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};

use passwright::{Pipeline, RunOptions};

use self::jobs::{Job, Plan};
use super::report::{Error, Result, say_exactly, warn};
use super::stand_in::{Rewrite, exit_code, require_plain_ir, status_of, unrunnable, without_pipe};
use super::{scratch, threads};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passwright cc -p interleaved-access -- clang -O3 -march=x86-64-v3 -c pixels.c
  make CC='passwright cc -p interleaved-access -- clang'
  cmake -B build -DCMAKE_C_COMPILER_LAUNCHER='passwright;cc;-p;interleaved-access;--'")]
pub struct Arguments {
    /// The passes to run after clang's optimiser; see `passwright passes`
    #[arg(short, long, value_name = "PIPELINE")]
    passes: Option<Pipeline>,
    /// Optimise functions that are marked `optnone` too
    #[arg(long)]
    ignore_optnone: bool,
    /// Say on standard error what each pass did, and what it left and why
    #[arg(long)]
    remarks: bool,
    /// Clang 16 or later, and its arguments
    #[arg(last = true, required = true, value_name = "COMPILER-AND-ARGS")]
    rest: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> Result {
    let pipeline = arguments.passes.clone().unwrap_or_default();
    require_plain_ir(&pipeline)?;
    let folder = scratch::folder()?;
    let mut words = arguments.rest.clone();
    for (index, word) in words.iter_mut().enumerate() {
        if let Some(path) = word.to_str().and_then(|word| word.strip_prefix('@'))
            && let Some(copied) =
                without_pipe("@", path, folder.path().join(format!("options-{index}")))?
        {
            *word = copied;
        }
    }
    let Some(plan) = plan(&words, folder.path())? else {
        return status_of(Command::new(&words[0]).args(&words[1..])).map(exit_code);
    };

    // The driver itself writes these entries of a compilation database, and not in a dry run.
    let is_database = |word: &OsString| {
        ["-MJ", "-gen-cdb-"].iter().any(|it| word.to_string_lossy().starts_with(it))
    };
    if words.iter().any(is_database) {
        status_of(with_option(&words, "-fdriver-only").stderr(Stdio::null()))?;
    }
    let is_verbose = plan.jobs.iter().any(|job| job.makes_code() && job.has("-v"));
    let messages: Vec<_> = plan.messages("warning").chain(plan.messages("note")).collect();
    plan.lines
        .iter()
        .filter(|line| is_verbose || messages.contains(line))
        .for_each(|line| say_exactly(line));

    // A build runs one compiler on each core already.
    threads::start(None, 1)?;
    let mut options = RunOptions::default();
    (options.remarks, options.ignore_optnone) = (arguments.remarks, arguments.ignore_optnone);
    let build = Build {
        rewrite: Rewrite { pipeline: &pipeline, options },
        bitcode: folder.path().join("module.bc"),
        is_verbose,
    };
    build.run_all(&plan.jobs)
}

/// The compiler's command with `option` as the first of its options. A launcher such as `ccache`
/// may come before the compiler's name.
fn with_option(words: &[OsString], option: &str) -> Command {
    let is_option = |word: &OsString| matches!(word.as_encoded_bytes().first(), Some(b'-' | b'@'));
    let (before, after) =
        words[1..].split_at(words[1..].iter().take_while(|it| !is_option(it)).count());
    let mut command = Command::new(&words[0]);
    command.args(before).arg(option).args(after).stdin(Stdio::null());
    command
}

/// What the compiler would do, unless it can just as well do that itself. It names its temporary
/// files in `folder`.
fn plan(words: &[OsString], folder: &Path) -> Result<Option<Plan>> {
    if words.iter().any(|word| word == "-###" || word == "-fdriver-only") {
        return Ok(None);
    }
    let compiler = Path::new(&words[0]);
    let dry_run = with_option(words, "-###").env("TMPDIR", folder).output();
    let dry_run = dry_run.map_err(|why| unrunnable(compiler, &why))?;
    let plan = Plan::read(&dry_run.stderr);
    // Before clang 18, a dry run succeeds in spite of errors.
    if !dry_run.status.success() || plan.messages("error").next().is_some() {
        return Ok(None);
    }
    let obstacle = match plan.is_from_clang() {
        false if dry_run.stdout.is_empty() => Some("the compiler is not clang"),
        _ => plan.jobs.iter().find_map(Job::obstacle),
    };
    if let Some(why) = obstacle {
        warn(format_args!("ran `{}` without the pipeline: {why}", compiler.display()));
        return Ok(None);
    }
    Ok(plan.jobs.iter().any(Job::makes_code).then_some(plan))
}

struct Build<'a> {
    rewrite: Rewrite<'a>,
    /// Where the first half of a compiler leaves its result.
    bitcode: PathBuf,
    is_verbose: bool,
}

impl Build<'_> {
    /// As clang does, this goes on after a failure with the jobs that don't need what is missing.
    fn run_all(&self, jobs: &[Job]) -> Result {
        let (mut failure, mut missing) = (None, Vec::<&Path>::new());
        for job in jobs {
            if missing.iter().any(|file| job.has(file)) {
                missing.extend(job.output());
                continue;
            }
            let outcome = if job.makes_code() { self.compile(job) } else { self.run(job) };
            if !outcome.as_ref().is_ok_and(ExitStatus::success) {
                // An older result must not pass for a new one.
                missing.extend(job.output());
                job.output()
                    .filter(|it| it.is_file() && *it != Path::new("-"))
                    .map(std::fs::remove_file);
                failure.get_or_insert(exit_code(outcome?));
            }
        }
        Ok(failure.unwrap_or(ExitCode::SUCCESS))
    }

    fn run(&self, job: &Job) -> Result<ExitStatus> {
        let child = self.start(job, Stdio::inherit())?;
        finish(job, child)
    }

    fn start(&self, job: &Job, input: Stdio) -> Result<Child> {
        if self.is_verbose {
            say_exactly(&format!("{job}\n"));
        }
        job.command().stdin(input).spawn().map_err(|why| unrunnable(job.program(), &why))
    }

    fn compile(&self, job: &Job) -> Result<ExitStatus> {
        // Clang takes as long to start as to compile a small file, so the two halves start together.
        let second_half = job.second_half();
        let mut generator = self.start(&second_half, Stdio::piped())?;
        match self.optimise(job) {
            Ok(Ok(bitcode)) => {
                // If it has stopped reading, its status says why.
                let _ = generator.stdin.take().map(|mut pipe| pipe.write_all(&bitcode));
                finish(&second_half, generator)
            }
            failure => {
                let _ = generator.kill().and_then(|()| generator.wait());
                failure.map(|outcome| outcome.err().unwrap_or_default())
            }
        }
    }

    /// The bitcode after the first half of `job` and the pipeline, or how that half failed.
    fn optimise(&self, job: &Job) -> Result<std::result::Result<Vec<u8>, ExitStatus>> {
        let status = self.run(&job.first_half(&self.bitcode))?;
        if !status.success() {
            return Ok(Err(status));
        }
        let bitcode = std::fs::read(&self.bitcode)
            .map_err(|why| Error::new(format!("can't read clang's bitcode: {why}")))?;
        let name = job.source().unwrap_or(&self.bitcode).to_string_lossy();
        Ok(Ok(self.rewrite.run(&name, &bitcode)?.unwrap_or(bitcode)))
    }
}

/// Waits for the `child` that runs `job`.
fn finish(job: &Job, mut child: Child) -> Result<ExitStatus> {
    let status = child.wait().map_err(|why| unrunnable(job.program(), &why))?;
    if status.code().is_none() {
        warn(format_args!("`{}` was stopped: {status}", job.program().display()));
    }
    Ok(status)
}
