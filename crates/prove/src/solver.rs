//! Runs a solver on one script.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use crate::obstacle::{Obstacle, Result};

/// The most bytes that a solver may print.
const MOST_OUTPUT: u64 = 64 << 20;

/// A program that reads SMT-LIB on its standard input, and answers on its standard output.
#[derive(Clone, Debug)]
pub struct Solver {
    program: PathBuf,
    arguments: Vec<OsString>,
    before_kill: fn(u32),
}

/// What a solver says of a formula.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Unsat,
    /// With all that it printed afterwards.
    Sat(String),
}

impl Solver {
    /// The solvers that [`find`](Self::find) looks for, in order.
    pub const KNOWN: [&str; 3] = ["bitwuzla", "z3", "cvc5"];

    /// The first of the [known](Self::KNOWN) solvers that is on `PATH`.
    pub fn find() -> Option<Self> {
        Self::KNOWN.iter().find_map(|name| which::which(name).ok()).map(Self::new)
    }

    /// The solver `program`. A [known](Self::KNOWN) one is given the options that it needs.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), arguments: Vec::new(), before_kill: |_| {} }
    }

    /// Adds arguments.
    #[must_use]
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Calls `hook` with the id of a solver's process before that is killed, so that the processes
    /// under it can be ended too.
    #[must_use]
    pub fn before_kill(self, hook: fn(u32)) -> Self {
        Self { before_kill: hook, ..self }
    }

    fn command(&self, limit: Duration) -> Command {
        let mut command = Command::new(&self.program);
        // With a limit of its own, a solver ends even if we are killed first.
        let seconds = limit.as_secs().min(1 << 20) + 2;
        let options = match self.program.file_stem().and_then(|name| name.to_str()) {
            Some("z3") => format!("-smt2 -in -T:{seconds}"),
            Some("cvc5") => format!("--lang=smt2 --tlimit={seconds}000"),
            Some("bitwuzla") => format!("--time-limit={seconds}000"),
            _ => String::new(),
        };
        let name = |option: &str| option.split(['=', ':']).next().map(str::to_owned);
        let is_given = |option: &str| {
            self.arguments.iter().any(|it| name(&it.to_string_lossy()) == name(option))
        };
        command
            .args(options.split_whitespace().filter(|option| !is_given(option)))
            .args(&self.arguments);
        command
    }

    /// Gives `script` to a new process, which has until `deadline`.
    pub(crate) fn solve(&self, script: &str, deadline: Instant) -> Result<Answer> {
        let failed = Obstacle::SolverFailed;
        let ran = self
            .run(script, deadline)
            .map_err(|why| failed(format!("can't run {}: {why}", self.program.display())))?;
        let (status, output, errors) = ran.ok_or(Obstacle::OutOfTime)?;
        let (first, rest) = output.trim_start().split_once('\n').unwrap_or((output.trim(), ""));
        // After `unsat`, a request for values is an error, and some solvers then exit with 1.
        let is_clean = match script.contains("(get-value") {
            true => {
                status.code().is_some_and(|code| code <= 1)
                    && (rest.trim().is_empty() || rest.starts_with("(error"))
            }
            false => status.success() && rest.trim().is_empty(),
        };
        match first.trim() {
            "unsat" if is_clean => Ok(Answer::Unsat),
            "sat" if status.success() => Ok(Answer::Sat(rest.into())),
            "unknown" => Err(Obstacle::GaveUp),
            "timeout" => Err(Obstacle::OutOfTime),
            _ => {
                let said =
                    output.lines().chain(errors.lines()).find(|line| !line.trim().is_empty());
                let said: String = said.unwrap_or_default().chars().take(200).collect();
                Err(failed(format!("it printed {said:?}, and ended with {status}")))
            }
        }
    }

    /// How the solver ended, with its output and its errors, unless it ran out of time.
    fn run(
        &self,
        script: &str,
        deadline: Instant,
    ) -> io::Result<Option<(ExitStatus, String, String)>> {
        let start = Instant::now();
        if start >= deadline {
            return Ok(None);
        }
        // Files never fill up, so a solver that doesn't read, or never stops writing, can't block us.
        let [mut input, output, errors] =
            [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
        input.write_all(script.as_bytes())?;
        input.rewind()?;
        let mut command = self.command(deadline - start);
        let mut child =
            command.stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?).spawn()?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            let floods = [&output, &errors]
                .iter()
                .any(|file| file.metadata().is_ok_and(|it| it.len() > MOST_OUTPUT));
            if floods || Instant::now() >= deadline {
                (self.before_kill)(child.id());
                child.kill()?;
                let status = child.wait()?;
                if floods {
                    break status;
                }
                return Ok(None);
            }
            std::thread::sleep(
                (start.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(20)),
            );
        };
        Ok(Some((status, text_of(output)?, text_of(errors)?)))
    }
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MOST_OUTPUT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
