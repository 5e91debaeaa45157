//! `passwright fuzz`

use std::fmt;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use passwright::core::Reader;
use passwright::ir::Module;
use passwright::testgen::{Dice, Fault, Property, Verdict};
use passwright::{Encoding, Form, Fuzzable, Pipeline, TextOrBitcode};

use super::progress::Progress;
use super::reduce::size;
use super::report::{Error, Result, printable_lines, say, warn};
use super::{bitcode, output, shell};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Arguments {
    /// The passes to test, such as `mem2reg,sccp`
    #[arg(short, long, value_name = "PIPELINE", group = "subject")]
    passes: Option<Pipeline>,
    /// A shell command to test, which reads LLVM IR on standard input and prints LLVM IR
    #[arg(long, value_name = "COMMAND", group = "subject")]
    transform: Option<String>,
    /// Start no new program after this time
    #[arg(long, value_name = "N", default_value_t = 10)]
    seconds: u64,
    /// Stop after this many programs
    #[arg(long, value_name = "N")]
    programs: Option<u64>,
    /// The seed of the first program, from which the others follow
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Write a finding to this file
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write each generated program into this folder, as a file named by its number
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  passwright fuzz -p mem2reg,sccp --seconds 60
  passwright fuzz --transform 'opt -S -load-pass-plugin ./mine.so -passes=mine'

A finding is printed as a reduced module, with what went wrong in comments.";

const GENERATED_KERNEL: &str = "a generated kernel is called `k`, and takes two pointers, two \
    `.u32`, an `.f32`, a `.u64`, 16 bytes and a `.u16`";

/// How long a command may take on one small module.
const PATIENCE: Duration = Duration::from_secs(20);

pub fn run(arguments: &Arguments) -> Result {
    // The modules are too small to share out. If a pool exists already, it serves as well.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
    passwright::show_one_panic();
    let Some(command) = &arguments.transform else {
        let pipeline = arguments.passes.as_ref().expect("clap requires a pipeline or a command");
        return for_form!(pipeline.form(), fuzz_passes(arguments, pipeline));
    };
    try_out(command)?;
    let property = |runs: u32| {
        let checker = passwright::checker().runs(runs.max(4 * Module::FUZZ_RUNS));
        let property = Property::of_transform(|module| pipe(command, module));
        property.with_checker(checker).ignoring_debug_info()
    };
    search(arguments, &Pipeline::default(), property)
}

fn fuzz_passes<R: Reader<Module: Fuzzable>>(arguments: &Arguments, pipeline: &Pipeline) -> Result {
    pipeline.require(Form::of::<R::Module>()).map_err(Error::new)?;
    let sample: R::Module = pipeline.generate(&mut Dice::seeded(0));
    pipeline.validate(&sample).map_err(|fault| match pipeline.form() {
        Form::Ptx => Error::new(fault).with_help(GENERATED_KERNEL),
        _ => Error::new(fault),
    })?;
    search(arguments, pipeline, |runs| pipeline.property::<R::Module>(runs))
}

/// Tests the programs of `pipeline` until one fails or the time is up. `property_on` gives the
/// property for a number of runs.
fn search<'a, M: Fuzzable>(
    arguments: &Arguments,
    pipeline: &Pipeline,
    property_on: impl Fn(u32) -> Property<'a, M>,
) -> Result {
    let out = arguments.output.as_deref();
    bitcode::require_encoding::<M>(out)?;
    let property = property_on(M::FUZZ_RUNS);
    let (start, status, mut tally, mut seed) =
        (Instant::now(), Progress::new("fuzzing"), Tally::default(), arguments.seed);
    loop {
        let mut dice = Dice::seeded(seed);
        let module: M = pipeline.generate(&mut dice);
        tally.programs += 1;
        if let Some(folder) = &arguments.keep {
            // If this fails, the write says why.
            let _ = std::fs::create_dir_all(folder);
            output::write(Some(&folder.join(tally.programs.to_string())), |out| {
                write!(out, "{module}")
            })?;
        }
        match property.test(&module) {
            Ok(Verdict::Identical) => {}
            Ok(Verdict::Agrees) => tally.agree += 1,
            Ok(_) => tally.inconclusive += 1,
            Err(fault) => {
                status.show("reducing");
                let finding = property_on(M::REDUCE_RUNS).reduce(module, fault, |module| {
                    status.show(format_args!("reducing: {} instructions left", size(module)));
                });
                drop(status);
                if bitcode::encoding_of(out) == Encoding::Text {
                    output::write(out, |out| write!(out, "{finding}"))?;
                } else {
                    // Bitcode has no comments for what went wrong.
                    bitcode::save(&finding.before, out, Error::bug)?;
                    say(printable_lines(&finding.fault.to_string(), ""));
                }
                say(format_args!(
                    "program {} fails; `--seed {seed}` starts with it\n",
                    tally.programs
                ));
                return Ok(ExitCode::from(1));
            }
        }
        let enough = arguments.programs.is_some_and(|most| tally.programs >= most);
        if enough || start.elapsed().as_secs() >= arguments.seconds {
            break;
        }
        status.show(&tally);
        seed = dice.bits(64);
    }
    drop(status);
    output::print(format_args!("no finding in {tally}\n"))?;
    if tally.agree + tally.inconclusive == 0 {
        warn("the transform changed no program, so nothing was checked");
    } else if tally.agree == 0 {
        warn("no changed program could be checked");
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(Default)]
struct Tally {
    programs: u64,
    agree: u64,
    inconclusive: u64,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { programs, agree, inconclusive } = self;
        let unchanged = programs - agree - inconclusive;
        write!(
            f,
            "{programs} programs: {agree} agree, {inconclusive} inconclusive, {unchanged} unchanged"
        )
    }
}

/// Replaces `module` by what `command` makes of it.
fn pipe(command: &str, module: &mut Module) -> std::result::Result<(), Fault> {
    let ran = shell::filter(command, module.to_string().as_bytes(), PATIENCE);
    let ran = ran.map_err(|why| Fault::Crashes(format!("can't run the shell: {why}")))?;
    if !ran.succeeded() {
        return Err(Fault::Crashes(ran.ending()));
    }
    *module = TextOrBitcode::read(&ran.stdout).map_err(|fault| Fault::Invalid(fault.message))?;
    Ok(())
}

/// Tells a mistake in `command` from a bug in the tool that it runs.
fn try_out(command: &str) -> Result<()> {
    let text = b"define i32 @f(i32 %x) { ret i32 %x }";
    let mut module = passwright::llvm::read(text).expect("this text is valid");
    let why = match pipe(command, &mut module) {
        Ok(()) if !module.functions().is_empty() => return Ok(()),
        Ok(()) => "it prints no function".to_owned(),
        Err(Fault::Crashes(why)) => why,
        Err(fault) => fault.to_string(),
    };
    Err(Error::new(format!("the transform fails on a function that only returns: {why}"))
        .with_help("it must read LLVM IR on standard input and print it as text, like `opt -S`"))
}
