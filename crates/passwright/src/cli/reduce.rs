//! `passwright reduce`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use passwright::ir::Module;
use passwright::testgen::{Program, Property, Reducer};
use passwright::{Form, Pipeline, hexagon, ptx};

use super::input::Input;
use super::progress::Progress;
use super::report::{Error, Result, printable_lines, say};
use super::threads::Threads;
use super::{output, scratch, shell};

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
    #[arg(short, long, value_name = "OUT", value_parser = output::text_file())]
    output: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

const EXAMPLES: &str = "\
Examples:
  passwright reduce big.ll -p mem2reg,sccp -o small.ll
  passwright reduce big.ll --test './crashes-llc.sh' -o small.ll
  passwright reduce big.ll --test '! llc -o /dev/null'";

/// The launches of a kernel for each candidate.
const PTX_RUNS: u32 = 32;

pub fn run(arguments: &Arguments) -> Result {
    let input = Input::open(&arguments.file)?;
    arguments.threads.start(&input)?;
    arguments.passes.iter().try_for_each(|passes| input.require(passes))?;
    if input.form() == Form::Mir {
        let size = |module: &hexagon::Module| {
            module.functions().iter().map(hexagon::Function::instruction_count).sum()
        };
        let property = arguments.passes.as_ref().map(Pipeline::mir_property);
        return shrink(arguments, &input, input.mir()?, property, size);
    }
    if input.form() == Form::Ptx {
        let size = |module: &ptx::Module| {
            module.functions().iter().map(ptx::Function::instruction_count).sum()
        };
        let (module, passes) = (input.ptx()?, arguments.passes.as_ref());
        let mut fixes = passes.into_iter().flat_map(Pipeline::specializations);
        fixes.try_for_each(|pass| pass.validate(&module)).map_err(|fault| input.error(fault))?;
        let property = passes.map(|passes| passes.ptx_property(Some(PTX_RUNS)));
        return shrink(arguments, &input, module, property, size);
    }
    let property =
        |passes| Pipeline::property_on(passes, passwright::interp::Checker::DEFAULT_RUNS);
    shrink(arguments, &input, input.module()?, arguments.passes.as_ref().map(property), size)
}

/// Shrinks `module` while it fails `property`, or without one, while it passes the test.
fn shrink<P: Program>(
    arguments: &Arguments,
    input: &Input,
    module: P,
    property: Option<Property<'_, P>>,
    size: fn(&P) -> usize,
) -> Result {
    let (before, out) = (size(&module), arguments.output.as_deref());
    let save = |module: &P| output::write(out, |out| write!(out, "{module}"));
    let keeps_drafts = out.is_some_and(output::is_replaced);
    let status = Progress::new(format_args!("reducing {before} instructions"));
    let progress = |module: &P| {
        status.show(format_args!("reducing: {} of {before} instructions left", size(module)));
        // The last write reports any error.
        let _ = keeps_drafts.then(|| save(module));
    };
    let (reduced, fault) = match (arguments.passes.as_ref().zip(property), &arguments.test) {
        (Some((pipeline, property)), _) => {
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

pub fn size(module: &Module) -> usize {
    module.functions().iter().map(|function| function.all_insts().count()).sum()
}

fn while_test_passes<P: Program>(
    module: P,
    input: &Input,
    command: &str,
    progress: impl Fn(&P),
) -> Result<P> {
    let test = |text: &[u8], limit| {
        let folder = scratch::folder()?;
        let attempt = || {
            let path = folder.path().join(match input.form() {
                Form::Ptx => "candidate.ptx",
                Form::Mir => "candidate.mir",
                _ => "candidate.ll",
            });
            std::fs::File::create(&path)?.write_all(text)?;
            shell::test(command, &path, limit)
        };
        attempt().map_err(|why| Error::new(format!("can't run the test: {why}")))
    };
    let start = Instant::now();
    let first = test(module.to_string().as_bytes(), Duration::MAX)?;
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
        if test(candidate.to_string().as_bytes(), limit)?.succeeded() {
            progress(&candidate);
            reducer.accept(candidate);
        }
    }
    Ok(reducer.best().clone())
}
