//! The whole command line, as a function of a [`Registry`].
//!
//! A `my-opt` is the `passwright` command with more passes. They can be named in `opt -p`, are
//! listed by `passes`, and work with `--check`, `--time-passes`, `fuzz` and `reduce`:
//!
//! ```no_run
//! # use passwright::core::{Changed, Remarks};
//! # use passwright::ir::{Context, Function, Module};
//! # fn halve(_: &mut Function, _: &Context, _: &mut Remarks) -> Changed { Changed::No }
//! use passwright::{PassDefinition, Registry};
//!
//! fn main() -> std::process::ExitCode {
//!     let mut registry = Registry::standard();
//!     registry.add(PassDefinition::<Module>::new("halve", "Shift instead of dividing", halve));
//!     passwright::cli::run(&registry)
//! }
//! ```
//!
//! The `passwright` command also sets mimalloc as its allocator, which matters on several cores.

#![expect(
    clippy::field_reassign_with_default,
    reason = "outside this crate, that is the only way to make a `#[non_exhaustive]` struct"
)]

// A subcommand is one file, one variant of `Command` and one arm in `run`.

/// Calls `function::<R>(arguments)`, where `R` is the reader of `form`.
macro_rules! for_form {
    ($form:expr, $function:ident($($argument:expr),*)) => {
        match $form {
            passwright::Form::Ptx => $function::<passwright::ptx::PtxText>($($argument),*),
            passwright::Form::Mir => $function::<passwright::hexagon::MirText>($($argument),*),
            _ => $function::<passwright::TextOrBitcode>($($argument),*),
        }
    };
}

mod analyze;
mod bitcode;
mod cc;
mod check;
mod completions;
mod demo;
mod diff;
mod foreign;
mod fuzz;
mod input;
mod link;
mod lookup;
mod nvcc;
mod opt;
mod output;
mod passes;
mod progress;
mod reduce;
mod remarks;
mod report;
mod run;
mod scratch;
mod shell;
mod stand_in;
mod target;
mod threads;
mod tune;

use std::any::TypeId;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use passwright::{Pipeline, Registry};

/// Compiler analyses and passes for LLVM IR, PTX and Hexagon MIR, with no LLVM to link.
#[derive(Parser)]
#[command(name = "passwright", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  passwright demo
  passwright passes
  passwright opt in.ll -p mem2reg,sccp,adce,simplifycfg -o out.ll
  passwright analyze in.ll --show loops
  passwright check before.ll after.ll
  passwright run in.ll

Exit status: 0 success, 1 a finding, 2 bad input, bad usage or a limit, 3 an inconclusive check.";

#[derive(Subcommand)]
enum Command {
    /// Optimise a built-in function, and show what changed
    #[command(after_help = "Examples:\n  passwright demo")]
    Demo,
    /// Read a module, run a pipeline of passes on it, verify it and print it
    Opt(opt::Arguments),
    /// Show dominators, loops, regions, aliases or pressure, as text, JSON or a picture
    Analyze(analyze::Arguments),
    /// Look for an input on which a transform changed what a function does
    Check(check::Arguments),
    /// Interpret a program or a GPU kernel, and stop at undefined behaviour or a race
    Run(run::Arguments),
    /// Test passes, or any tool, on generated programs
    Fuzz(fuzz::Arguments),
    /// Shrink a module while it still shows a failure
    Reduce(reduce::Arguments),
    /// Lower the spills of PTX kernels, by trying variants through ptxas
    Tune(tune::Arguments),
    /// Stand in for clang, and run a pipeline between its optimiser and its code generator
    Cc(cc::Arguments),
    /// Stand in for nvcc, and tune the PTX before it is assembled
    Nvcc(nvcc::Arguments),
    /// List the passes and their options
    #[command(after_help = "Examples:\n  passwright passes\n  passwright passes | grep PTX")]
    Passes,
    /// Print a script with which a shell completes these commands
    Completions(completions::Arguments),
}

/// Runs the command that the process's arguments name, with the passes of `registry`, and gives the
/// status to exit with.
///
/// It owns the process: it sets up rayon's global pool, may set a panic hook and signal handlers,
/// and exits at once on a usage error or `--help`.
pub fn run(registry: &Registry) -> ExitCode {
    let _cleanup = scratch::Cleanup;
    if let Some(arguments) = link::Arguments::recognise(std::env::args_os().skip(1).collect()) {
        return link::run(arguments, registry).unwrap_or_else(report::Error::print);
    }
    let matches = interface(registry).get_matches_from(with_long_options(std::env::args_os()));
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let result = match arguments.command {
        Command::Demo => demo::run(),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Analyze(arguments) => analyze::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Fuzz(arguments) => fuzz::run(&arguments),
        Command::Reduce(arguments) => reduce::run(&arguments),
        Command::Tune(arguments) => tune::run(&arguments),
        Command::Cc(arguments) => cc::run(&arguments),
        Command::Nvcc(arguments) => nvcc::run(&arguments),
        Command::Passes => passes::run(registry),
        Command::Completions(arguments) => completions::run(&arguments),
    };
    result.unwrap_or_else(report::Error::print)
}

/// The subcommands and their options, where each pipeline is read against `registry`.
fn interface(registry: &Registry) -> clap::Command {
    let with_registry = |option: clap::Arg| {
        if option.get_value_parser().type_id() != TypeId::of::<Pipeline>() {
            return option;
        }
        let registry = registry.clone();
        option.value_parser(move |text: &str| registry.parse(text))
    };
    Arguments::command().mut_subcommands(|command| command.mut_args(with_registry))
}

/// What the user calls this program.
fn program_name() -> String {
    let path = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    path.file_stem().map_or("passwright".into(), |name| name.to_string_lossy().into_owned())
}

/// Options that LLVM's tools spell with one dash.
const LLVM_OPTIONS: &[&str] = &[
    "passes",
    "mtriple",
    "mcpu",
    "mattr",
    "disable-output",
    "print-after-all",
    "time-passes",
    "verify-each",
];

/// Gives LLVM's options a second dash, so that `-passes=x` isn't read as `-p asses=x`.
fn with_long_options(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut ours = true;
    arguments.map(move |argument| {
        ours &= argument != "--";
        let option = argument.to_str().and_then(|text| text.strip_prefix('-')).unwrap_or_default();
        let name = option.split_once('=').map_or(option, |(name, _)| name);
        if ours && LLVM_OPTIONS.contains(&name) { format!("--{option}").into() } else { argument }
    })
}
