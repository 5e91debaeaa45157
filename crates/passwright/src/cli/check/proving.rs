//! The options that put a solver to work, for `check`, `opt --check` and `fuzz`.

use std::sync::OnceLock;
use std::time::Duration;

use passwright::Form;
use passwright::interp::proof;
use passwright::prove::{Prover, Solver};

use crate::cli::report::{Error, Result, warn};
use crate::cli::{scratch, shell};

#[derive(clap::Args)]
#[command(next_help_heading = "Proofs")]
pub struct Proving {
    /// After the runs, ask an SMT solver about all other inputs
    #[arg(long)]
    pub prove: bool,
    /// The solver, which reads SMT-LIB on standard input [default: `bitwuzla`, `z3` or `cvc5`]
    #[arg(long, value_name = "COMMAND", requires = "prove")]
    solver: Option<String>,
    /// Give the solver this long for each function
    #[arg(long, value_name = "N", requires = "prove", default_value_t = Prover::DEFAULT_TIME_LIMIT.as_secs(), value_parser = clap::value_parser!(u64).range(1..))]
    solver_seconds: u64,
    /// Follow each loop for this many rounds
    #[arg(long, value_name = "N", requires = "prove", default_value_t = Prover::DEFAULT_UNROLL)]
    unroll: u32,
    #[arg(skip)]
    prover: OnceLock<Prover>,
}

impl Proving {
    /// Finds the solver, if one is wanted, for code of this `form`.
    pub fn start(&self, form: Form) -> Result<()> {
        if !self.prove {
            return Ok(());
        }
        if form != Form::Llvm {
            return Err(Error::new(format!("`--prove` needs LLVM IR, and this is {form}")));
        }
        let solver = self.solver()?.before_kill(|it| shell::kill(&shell::descendants(it)));
        // The first folder sets up the handler that ends our children on an interrupt.
        scratch::folder()?;
        let limit = Duration::from_secs(self.solver_seconds);
        self.prover.get_or_init(|| Prover::new(solver).time_limit(limit).unroll(self.unroll));
        Ok(())
    }

    fn solver(&self) -> Result<Solver> {
        let Some(command) = &self.solver else {
            return Solver::find().ok_or_else(|| {
                Error::new(
                    "`--prove` needs a solver, and none of `bitwuzla`, `z3` and `cvc5` is on PATH",
                )
                .with_help("install one, as with `apt install z3`, or name one with `--solver`")
            });
        };
        let words = shlex::split(command).unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else {
            return Err(Error::new(
                "`--solver` takes a program with its arguments, such as `z3 -in`",
            ));
        };
        let path = which::which(program)
            .map_err(|_| Error::new(format!("can't find the solver `{program}`")))?;
        Ok(Solver::new(path).args(arguments))
    }

    /// The prover that [`start`](Self::start) made.
    pub fn prover(&self) -> Option<&dyn proof::Prover> {
        self.prover.get().map(|it| it as _)
    }

    /// These options, each after a space, as a shell would take them.
    pub fn options(&self) -> String {
        let solver = self.solver.iter().map(|it| format!(" --solver={}", shell::quoted(it)));
        let Self { solver_seconds, unroll, .. } = self;
        let limits = format!(" --prove --solver-seconds {solver_seconds} --unroll {unroll}");
        if self.prove { limits + &solver.collect::<String>() } else { String::new() }
    }
}

/// Warns that `count` inputs from the solver did not show the difference that it promised.
pub fn warn_of_false_inputs(count: usize) {
    if count > 0 {
        warn(format!(
            "{count} of the solver's inputs showed no difference when they were run; that is a bug in passwright, so please report it"
        ));
    }
}
