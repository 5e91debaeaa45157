//! `passwright run`

mod failure;
mod kernel;
mod launch;
mod ptx;

use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use passwright::Form;
use passwright::interp::{Failure, Limits};

use self::failure::Explanation;
use super::input::Input;
use super::report::{Error, Result};
use super::threads::Threads;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The LLVM IR or PTX to run, or `-` for standard input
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
    /// The length of scalable vectors [default: the least that the module allows]
    #[arg(long, value_name = "N", value_parser = power_of_two)]
    vscale: Option<u32>,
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

fn power_of_two(text: &str) -> std::result::Result<u32, &'static str> {
    text.parse().ok().filter(|number: &u32| number.is_power_of_two()).ok_or("not a power of two")
}

pub fn run(arguments: &Arguments) -> Result {
    let input = Input::open(&arguments.file)?;
    arguments.threads.start(&input)?;
    if input.form() == Form::Ptx {
        return ptx::run(arguments, &input);
    }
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
    let limits = arguments.limits();
    let own = arguments.program_arguments.iter().map(OsString::as_os_str);
    let words: Vec<&[u8]> = [arguments.file.as_os_str()]
        .into_iter()
        .chain(own)
        .map(|word| word.as_encoded_bytes())
        .collect();

    let (mut stdin, mut stdout, mut stderr) = (io::stdin(), stdout(), io::stderr());
    let mut warn = |failure: &Failure| Explanation::of_ir(failure, &module).warn(&input);
    let mut interpreter = passwright::interpreter(&module)
        .limits(limits)
        .input(&mut stdin)
        .output(&mut stdout, &mut stderr);
    if arguments.keep_going {
        interpreter = interpreter.keep_going(&mut warn);
    }
    if let Some(vscale) = arguments.vscale {
        interpreter = interpreter.vscale(vscale);
    }
    let outcome = match kernel {
        Some(kernel) => kernel::run(interpreter, &module, kernel, &arguments.launch)?,
        None => interpreter.main(&words).map(|status| ExitCode::from(status as u8)),
    };
    let flushed = stdout.flush();
    let status = match (outcome, original.zip(kernel)) {
        (Err(failure), _) => Explanation::of_ir(&failure, &module).conclude(&input),
        (Ok(_), Some((original, kernel))) => {
            kernel::check(&original, kernel, &arguments.launch, limits, &input)?
        }
        (Ok(status), None) => status,
    };
    super::output::to_stdout(flushed).map(|()| status)
}

impl Arguments {
    fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        (limits.steps, limits.depth) = (self.max_steps, self.max_depth);
        limits.memory = self.max_memory.saturating_mul(1 << 20);
        limits
    }
}

/// The program's standard output.
struct Stdout(BufWriter<io::Stdout>);

fn stdout() -> Stdout {
    let capacity = if io::stdout().is_terminal() { 0 } else { 1 << 16 };
    Stdout(BufWriter::with_capacity(capacity, io::stdout()))
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        /// What a shell reports for a process that SIGPIPE ended.
        const PIPE_CLOSED: i32 = 141;
        match self.0.write(bytes) {
            // Native code would end here, and a program that prints for ever counts on that.
            Err(why) if why.kind() == io::ErrorKind::BrokenPipe => std::process::exit(PIPE_CLOSED),
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
