//! `passwright reduce`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use passwright::core::{Form, Reader};
use passwright::testgen::Reducer;
use passwright::{Fuzzable, Pipeline};

use super::input::Input;
use super::progress::Progress;
use super::report::{Error, Result, printable_lines, say};
use super::threads::Threads;
use super::{bitcode, output, scratch, shell};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("interest").required(true))]
pub struct Arguments {
    /// The LLVM IR, PTX or Hexagon MIR to shrink, or `-` for standard input
    file: PathBuf,
    /// A shell command that gets a candidate's path as its last argument, and exits 0 while the
    /// candidate is still interesting
    #[arg(long, value_name = "COMMAND", group = "interest")]
    test: Option<String>,
    /// Shrink while these passes crash, leave invalid code or change the meaning, in the same way
    #[arg(short, long, value_name = "PIPELINE", group = "interest")]
    passes: Option<Pipeline>,
    /// Write to this file, which holds the smallest module so far if you interrupt
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

const EXAMPLES: &str = "\
Examples:
  passwright reduce big.ll -p mem2reg,sccp -o small.ll
  passwright reduce big.ll --test './crashes-llc.sh' -o small.ll
  passwright reduce big.ll --test '! llc -o /dev/null'";

pub fn run(arguments: &Arguments) -> Result {
    let input = Input::open(&arguments.file)?;
    arguments.threads.start(&input)?;
    arguments.passes.iter().try_for_each(|passes| input.require(passes))?;
    for_form!(input.form(), shrink(arguments, &input))
}

/// Shrinks the input while the pipeline fails on it, or without one, while it passes the test.
fn shrink<R: Reader<Module: Fuzzable>>(arguments: &Arguments, input: &Input) -> Result {
    bitcode::require_encoding::<R::Module>(arguments.output.as_deref())?;
    let module = input.read::<R>()?;
    let (before, out) = (size(&module), arguments.output.as_deref());
    let save = |module: &R::Module| bitcode::save(module, out, |fault| input.error(fault));
    let keeps_drafts = out.is_some_and(output::is_replaced);
    let status = Progress::new(format_args!("reducing {before} instructions"));
    let progress = |module: &R::Module| {
        status.show(format_args!("reducing: {} of {before} instructions left", size(module)));
        // The last write reports any error.
        let _ = keeps_drafts.then(|| save(module));
    };
    let (reduced, fault) = match (&arguments.passes, &arguments.test) {
        (Some(pipeline), _) => {
            pipeline.validate(&module).map_err(|fault| input.error(fault))?;
            let property = pipeline.property(R::Module::REDUCE_RUNS);
            passwright::show_one_panic();
            let fault = property.test(&module).err().ok_or_else(|| {
                Error::new(format!("`{pipeline}` does not fail on this module"))
                    .with_help("for a failure in another tool, use `--test COMMAND`")
            })?;
            let finding = property.reduce(module, fault, progress);
            (finding.before, printable_lines(&finding.fault.to_string(), ""))
        }
        (None, test) => {
            let test = test.as_deref().expect("clap requires a pipeline or a test");
            (while_test_passes(module, input, test, progress)?, String::new())
        }
    };
    drop(status);
    save(&reduced)?;
    say(format_args!("{fault}reduced {before} instructions to {}\n", size(&reduced)));
    Ok(ExitCode::SUCCESS)
}

/// The number of instructions in `module`.
pub fn size<M: Form>(module: &M) -> usize {
    module.functions().iter().map(M::instruction_count).sum()
}

fn while_test_passes<P: Fuzzable>(
    module: P,
    input: &Input,
    command: &str,
    progress: impl Fn(&P),
) -> Result<P> {
    // The test is written for the input, so a candidate has the same encoding.
    let extension = if input.is_bitcode() { "bc" } else { P::EXTENSION };
    let encode = |module: &P| match input.is_bitcode() {
        true => bitcode::encode(module).map_err(|fault| input.error(fault)),
        false => Ok(module.to_string().into_bytes()),
    };
    let test = |text: &[u8], limit| {
        let folder = scratch::folder()?;
        let attempt = || {
            let path = folder.path().join(format!("candidate.{extension}"));
            std::fs::File::create(&path)?.write_all(text)?;
            shell::test(command, &path, limit)
        };
        attempt().map_err(|why| Error::new(format!("can't run the test: {why}")))
    };
    let start = Instant::now();
    let first = test(&encode(&module)?, Duration::MAX)?;
    // An edit can make a program run for ever.
    let limit = 10 * start.elapsed() + Duration::from_secs(2);
    if !first.succeeded() {
        let help = match test(input.text(), limit)?.succeeded() {
            true => "it passes on the file, but not on what `passwright opt` prints for it",
            false => "the test must exit 0 on the input, whose path is its last argument",
        };
        let message = format!("the input is not interesting: {}", first.ending());
        return Err(Error::new(message).with_help(help));
    }
    let mut reducer = Reducer::new(module);
    while let Some(candidate) = reducer.propose() {
        if test(&encode(&candidate)?, limit)?.succeeded() {
            progress(&candidate);
            reducer.accept(candidate);
        }
    }
    Ok(reducer.best().clone())
}
