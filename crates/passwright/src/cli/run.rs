//! `passwright run`

mod kernel;
mod launch;

use std::ffi::OsString;
use std::fmt::Write as _;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use passwright::core::Position;
use passwright::interp::{Failure, Limit, Limits, Site, Stop};
use passwright::ir::{Context, Field, InstData, Metadata, Module, Node};

use super::input::Input;
use super::report::{BOLD, Error, Result, YELLOW, printable, say};
use super::threads::Threads;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The LLVM IR text to run, or `-` for standard input
    file: PathBuf,
    /// Launch this OpenCL or CUDA kernel, instead of calling `main`
    #[arg(long, value_name = "K", conflicts_with = "program_arguments")]
    kernel: Option<String>,
    /// Then run the kernel's work-group function on the same launch, and compare the results
    #[arg(long, requires = "kernel")]
    check: bool,
    /// Warn of uninitialised bits and misaligned accesses, and go on as hardware would
    #[arg(long)]
    keep_going: bool,
    /// Stop after this many instructions
    #[arg(long, value_name = "N", default_value_t = Limits::default().steps)]
    max_steps: u64,
    /// Use at most this much memory for the program's objects and registers
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory >> 20)]
    max_memory: u64,
    /// Allow this many calls in progress
    #[arg(long, value_name = "N", default_value_t = Limits::default().depth)]
    max_depth: usize,
    #[command(flatten)]
    threads: Threads,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARG")]
    program_arguments: Vec<OsString>,
    #[command(flatten)]
    launch: launch::Options,
}

const EXAMPLES: &str = "\
Examples:
  clang -g -S -emit-llvm -o - prog.c | passwright run - -- first second
  passwright run k.ll --kernel k --grid 4 --block 64 --arg 'f32[256]=iota' --dump 0=out.bin

Exit status: the program's own; 1 for undefined behaviour or a race; 2 for bad input, a limit or
something unsupported; 134 if the program aborts.";

/// What a shell reports for a process that aborted.
const ABORTED: u8 = 134;
/// How many calls are shown at each end of a long stack.
const SHOWN_CALLS: usize = 10;

pub fn run(arguments: &Arguments) -> Result {
    let input = Input::open(&arguments.file)?;
    arguments.threads.start(&input)?;
    let mut module = input.module()?;
    let original = arguments.check.then(|| module.clone());
    let prepare = |name: &String| kernel::prepare(&mut module, name, &input);
    let kernel = arguments.kernel.as_ref().map(prepare).transpose()?;
    if kernel.is_none() && module.find_function("main").is_none() {
        let error = Error::new("the module defines no `main`").at(input.place(Default::default()));
        let has_kernels = !passwright::workgroup::kernels(&module).is_empty();
        return Err(if has_kernels {
            error.with_help("name a kernel with --kernel")
        } else {
            error
        });
    }
    let mut limits = Limits::default();
    (limits.steps, limits.depth) = (arguments.max_steps, arguments.max_depth);
    limits.memory = arguments.max_memory.saturating_mul(1 << 20);
    let own = arguments.program_arguments.iter().map(OsString::as_os_str);
    let words: Vec<&[u8]> = [arguments.file.as_os_str()]
        .into_iter()
        .chain(own)
        .map(|word| word.as_encoded_bytes())
        .collect();

    let capacity = if io::stdout().is_terminal() { 0 } else { 1 << 16 };
    let (mut stdout, mut stderr) = (BufWriter::with_capacity(capacity, io::stdout()), io::stderr());
    let mut warn = |failure: &Failure| {
        let place = input.place(position(&module, failure));
        say(format_args!(
            "{BOLD}{}:{BOLD:#} {YELLOW}warning:{YELLOW:#} {}\n{}",
            place.label, failure.stop, place.excerpt
        ));
        say(trace(failure, &module, &input));
    };
    let interpreter =
        passwright::interpreter(&module).limits(limits).output(&mut stdout, &mut stderr);
    let interpreter =
        if arguments.keep_going { interpreter.keep_going(&mut warn) } else { interpreter };
    let outcome = match kernel {
        Some(kernel) => kernel::run(interpreter, &module, kernel, &arguments.launch)?,
        None => interpreter.main(&words).map(|status| ExitCode::from(status as u8)),
    };
    let flushed = stdout.flush();
    let status = match (outcome, original.zip(kernel)) {
        (Err(failure), _) => explain(&failure, &module, &input),
        (Ok(_), Some((original, kernel))) => {
            kernel::check(&original, kernel, &arguments.launch, limits, &input)?
        }
        (Ok(status), None) => status,
    };
    super::output::to_stdout(flushed).map(|()| status)
}

fn explain(failure: &Failure, module: &Module, input: &Input) -> ExitCode {
    let error = Error::new(&failure.stop).at(input.place(position(module, failure)));
    let status = error.print();
    say(trace(failure, module, input));
    conclude(&failure.stop, failure.is_excusable, status)
}

/// Says what to do about `stop`, and gives the exit status. That is `status` if it is no finding.
fn conclude(stop: &Stop, is_excusable: bool, status: ExitCode) -> ExitCode {
    let help = match stop {
        Stop::Limit(Limit::Steps) => Some("raise it with --max-steps"),
        Stop::Limit(Limit::Memory) => Some("raise it with --max-memory"),
        Stop::Limit(Limit::Depth) => Some("raise it with --max-depth"),
        _ => is_excusable.then_some("--keep-going makes this a warning"),
    };
    help.into_iter().for_each(|help| say(format_args!("{BOLD}help:{BOLD:#} {help}\n")));
    match stop {
        Stop::Undefined(_) => ExitCode::FAILURE,
        Stop::Abort | Stop::Unwind => ExitCode::from(ABORTED),
        _ => status,
    }
}

fn inst(module: &Module, site: Site) -> &InstData {
    module.function(site.function).expect("a site is in a body").inst(site.inst)
}

/// Where a failure is, or the call that led to it if it is in a builtin.
fn position(module: &Module, failure: &Failure) -> Position {
    let mut positions = failure.stack.iter().map(|&site| inst(module, site).position);
    positions.find(|position| position.offset().is_some()).unwrap_or_default()
}

/// The call stack, and where any poison came from.
fn trace(failure: &Failure, module: &Module, input: &Input) -> String {
    let data = |site| inst(module, site);
    let (cx, mut text) = (module.context(), String::new());
    let describe = |site: Site| {
        let source =
            source_line(cx, data(site)).map(|line| format!(" ({line})")).unwrap_or_default();
        printable(&format!(
            "@{} at {}{source}",
            cx.display_global(site.function),
            input.label(data(site).position)
        ))
    };
    let hidden = SHOWN_CALLS..failure.stack.len().saturating_sub(SHOWN_CALLS);
    for (depth, &site) in failure.stack.iter().enumerate() {
        let _ = match depth {
            _ if depth == hidden.start && !hidden.is_empty() => {
                writeln!(text, "  ... {} more calls", hidden.len())
            }
            _ if hidden.contains(&depth) => Ok(()),
            0 => writeln!(text, "  in {}", describe(site)),
            _ => writeln!(text, "  called from {}", describe(site)),
        };
    }
    if let (Some(item), None) = (failure.work_item, &failure.fault) {
        let _ = writeln!(text, "  by {item}");
    }
    let other = failure.fault.as_ref().and_then(|fault| fault.other);
    if let (Some(other), Some(site)) = (other, failure.other_site) {
        let (place, excerpt) = (describe(site), input.place(data(site).position).excerpt);
        let _ = write!(
            text,
            "{BOLD}note:{BOLD:#} {} {} in {place}\n{excerpt}",
            other.item, other.action
        );
    }
    if let Some(site) = failure.poison_source {
        let excerpt = input.place(data(site).position).excerpt;
        let _ = write!(
            text,
            "{BOLD}note:{BOLD:#} the poison was made in {}\n{excerpt}",
            describe(site)
        );
    }
    text
}

/// `FILE:LINE:COLUMN` in the source that an instruction was compiled from.
fn source_line(cx: &Context, inst: &InstData) -> Option<String> {
    let field = |node: Node, field| cx.node_data(node).field(field);
    let location = inst.location()?;
    let number =
        |name| field(location, name).and_then(|value| cx.metadata_integer(value)).unwrap_or(0);
    let file = field(field(location, Field::Scope)?.as_node()?, Field::File)?.as_node()?;
    let Metadata::String(name) = field(file, Field::Filename)? else { return None };
    Some(format!(
        "{}:{}:{}",
        String::from_utf8_lossy(cx.text(name)),
        number(Field::Line),
        number(Field::Column)
    ))
}
