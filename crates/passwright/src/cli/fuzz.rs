//! `passwright fuzz`

use std::cell::RefCell;
use std::fmt;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use passwright::core::Reader;
use passwright::interp::{Proof, Report};
use passwright::ir::Module;
use passwright::testgen::{Dice, Fault, Property, Verdict};
use passwright::{CheckRequest, Encoding, Form, Fuzzable, Pipeline, TextOrBitcode};

use super::check::proving::{Proving, warn_of_false_inputs};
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
    #[command(flatten)]
    proving: Proving,
}

const EXAMPLES: &str = "\
Examples:
  passwright fuzz -p mem2reg,sccp --seconds 60
  passwright fuzz -p instsimplify --prove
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
    let property =
        |check| Module::property(|module| pipe(command, module), check).ignoring_debug_info();
    search(arguments, &Pipeline::default(), 4 * Module::FUZZ_RUNS, &RefCell::default(), property)
}

fn fuzz_passes<R: Reader<Module: Fuzzable>>(arguments: &Arguments, pipeline: &Pipeline) -> Result {
    pipeline.require(Form::of::<R::Module>()).map_err(Error::new)?;
    let sample: R::Module = pipeline.generate(&mut Dice::seeded(0));
    pipeline.validate(&sample).map_err(|fault| match pipeline.form() {
        Form::Ptx => Error::new(fault).with_help(GENERATED_KERNEL),
        _ => Error::new(fault),
    })?;
    search::<R::Module>(arguments, pipeline, 0, &RefCell::default(), |check| {
        pipeline.property_by(check)
    })
}

/// Gives a report on each function of a module and of what became of it.
type Check<'a, M> = Box<dyn Fn(&M, &M) -> Vec<Report> + 'a>;

/// Tests the programs of `pipeline`, each function on `least_runs` inputs or more, until one fails or
/// the time is up. `latest` keeps the reports of the last check.
fn search<'a, M: Fuzzable + 'a>(
    arguments: &'a Arguments,
    pipeline: &'a Pipeline,
    least_runs: u32,
    latest: &'a RefCell<Vec<Report>>,
    property_by: impl Fn(Check<'a, M>) -> Property<'a, M>,
) -> Result {
    let out = arguments.output.as_deref();
    bitcode::require_encoding::<M>(out)?;
    arguments.proving.start(Form::of::<M>())?;
    let property_on = |runs: u32, prover| {
        let mut request = CheckRequest::default();
        (request.runs, request.assuming, request.prover) =
            (runs.max(least_runs), Some(pipeline), prover);
        property_by(Box::new(move |before, after| {
            latest.replace(before.check(after, &request).into_iter().map(|(_, it)| it).collect());
            latest.borrow().clone()
        }))
    };
    let property = property_on(M::FUZZ_RUNS, arguments.proving.prover());
    let (start, status, mut seed) = (Instant::now(), Progress::new("fuzzing"), arguments.seed);
    let mut tally = Tally { proved: arguments.proving.prove.then_some(0), ..Tally::default() };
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
        let (verdict, reports) = (property.test(&module), latest.take());
        let proofs = || {
            reports.iter().filter(|it| it.verdict != Verdict::Identical).map(|it| it.proof.as_ref())
        };
        tally.not_replayed +=
            proofs().filter(|it| matches!(it, Some(Proof::NotReplayed(_)))).count();
        match verdict {
            Ok(Verdict::Identical) => {}
            Ok(_) if proofs().all(|it| it == Some(&Proof::Complete)) => {
                *tally.proved.get_or_insert(0) += 1
            }
            Ok(Verdict::Agrees) => tally.agree += 1,
            Ok(_) => tally.inconclusive += 1,
            Err(fault) => {
                status.show("reducing");
                // The solver is too slow to ask at each step, unless only it can see the difference.
                let prover = arguments
                    .proving
                    .prover()
                    .filter(|_| proofs().any(|it| it == Some(&Proof::Refuted)));
                let finding = property_on(M::REDUCE_RUNS, prover).reduce(module, fault, |module| {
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
    warn_of_false_inputs(tally.not_replayed);
    let checked = tally.agree + tally.proved.unwrap_or(0);
    if checked + tally.inconclusive == 0 {
        warn("the transform changed no program, so nothing was checked");
    } else if checked == 0 {
        warn("no changed program could be checked");
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(Default)]
struct Tally {
    programs: u64,
    agree: u64,
    inconclusive: u64,
    /// Nothing, unless a solver is asked.
    proved: Option<u64>,
    not_replayed: usize,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { programs, agree, inconclusive, proved, .. } = self;
        let unchanged = programs - agree - inconclusive - proved.unwrap_or(0);
        let proved = proved.map(|count| format!("{count} proved, ")).unwrap_or_default();
        write!(
            f,
            "{programs} programs: {proved}{agree} agree, {inconclusive} inconclusive, {unchanged} unchanged"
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
