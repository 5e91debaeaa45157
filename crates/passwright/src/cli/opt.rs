//! `passwright opt`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use passwright::core::{Diagnostic, Reader};
use passwright::ir::LlvmVersion;
use passwright::{
    Checkable, Form, FunctionReport, OutputOptions, PassReport, Pipeline, RunOptions,
    TextOrBitcode, ir,
};

use super::input::Input;
use super::remarks::{self, RemarkFormat};
use super::report::{Error, Result, say, say_exactly, warn};
use super::target::TargetOptions;
use super::threads::Threads;
use super::{bitcode, check, diff, output};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Arguments {
    /// The LLVM IR (text or bitcode), PTX or Hexagon MIR to read, or `-` for standard input
    file: PathBuf,
    /// The passes to run, such as `mem2reg,sccp`; see `passwright passes`
    #[arg(short, long, value_name = "PIPELINE")]
    passes: Option<Pipeline>,
    /// Write to this file, which is replaced only on success; `.bc` makes it bitcode
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write for this release of LLVM, from 15 to 22 [default: the one that wrote the input]
    #[arg(long, value_name = "N")]
    llvm_version: Option<LlvmVersion>,
    /// Don't print the module
    #[arg(long, conflicts_with = "output")]
    disable_output: bool,
    /// Accepted as in LLVM; the name of the output decides whether it is text
    #[arg(short = 'S')]
    _text: bool,
    /// Optimise functions that are marked `optnone` too
    #[arg(long)]
    ignore_optnone: bool,
    #[command(flatten)]
    threads: Threads,
    /// Say on standard error what each pass did, and what it left and why
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    remarks: Option<RemarkFormat>,
    /// Print how the functions changed, instead of the module
    #[arg(long)]
    diff: bool,
    /// Print the functions on standard error after each pass
    #[arg(long)]
    print_after_all: bool,
    /// After each pass, look for an input on which it changed what a function does
    #[arg(long)]
    check: bool,
    /// Verify after each pass, not only after the last
    #[arg(long)]
    verify_each: bool,
    /// Say on standard error how long each pass took
    #[arg(long)]
    time_passes: bool,
    #[command(flatten)]
    effort: check::Effort,
    #[command(flatten)]
    target: TargetOptions,
}

const EXAMPLES: &str = "\
Examples:
  passwright opt in.ll -p mem2reg,sccp,adce,simplifycfg -o out.ll
  passwright opt in.bc -p mem2reg --llvm-version 19 -o out.bc
  passwright opt in.ll -p sccp --diff --remarks
  passwright opt in.ptx -p const-prop,remat-shared -o out.ptx
  passwright opt in.mir -p gen-mux --check -o out.mir
  clang -S -emit-llvm -o - f.c | passwright opt - -p mem2reg --ignore-optnone | llc";

impl Arguments {
    fn run_options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.remarks = self.remarks.is_some();
        options.time_passes = self.time_passes;
        options.ignore_optnone = self.ignore_optnone;
        options
    }

    fn prints_module(&self) -> bool {
        self.output.is_some() || !(self.diff || self.disable_output)
    }
}

pub fn run(arguments: &Arguments) -> Result {
    let start = Instant::now();
    if arguments.effort.proving.prove && !arguments.check {
        return Err(Error::new("`--prove` needs `--check`"));
    }
    let input = Input::open(&arguments.file)?;
    arguments.effort.start(&arguments.threads, &input)?;
    if input.form() != Form::Llvm {
        return for_form!(input.form(), optimise_for_own_target(input, arguments, start));
    }
    if stream(arguments, &input)? {
        return Ok(ExitCode::SUCCESS);
    }
    // A diff or a check uses the module as it was, which is only possible if that is valid.
    let is_verified = arguments.diff || arguments.check;
    let mut module =
        if is_verified { input.module()? } else { input.read_unverified::<TextOrBitcode>()? };
    if let Some(version) = arguments.llvm_version {
        module.context_mut().set_llvm_version(version);
    }
    let retarget = |module: &mut ir::Module| arguments.target.with(|it| module.apply_target(it));
    if !arguments.passes.as_ref().is_some_and(Pipeline::changes_target) {
        retarget(&mut module);
    }
    optimise(module, input, arguments, start, retarget, |module| fit(module, arguments))
}

/// Prepares `module` for the release that it is written for. Gives a warning if the user chose one
/// that lacks some of its hints.
fn fit(module: &mut ir::Module, arguments: &Arguments) -> Fitted {
    let hints = module.fit_to_version().map_err(|fault| {
        let help = fault.help.clone().unwrap_or_default();
        fault.with_help(format!("{help}, with --llvm-version"))
    })?;
    let version = arguments.llvm_version.filter(|_| !hints.is_empty());
    Ok(version.map(|version| {
        format!("left out hints that LLVM {version} lacks: `{}`", hints.join("`, `"))
    }))
}

/// A warning about the last step before writing, or why the module can't be written.
type Fitted = std::result::Result<Option<String>, Diagnostic>;

/// `opt` on a form whose target is not ours to change.
fn optimise_for_own_target<R: Reader<Module: Checkable>>(
    input: Input,
    arguments: &Arguments,
    start: Instant,
) -> Result {
    if arguments.target.is_given() {
        let tools = if input.form() == Form::Ptx { "`nvcc` or `ptxas`" } else { "`llc`" };
        return Err(Error::new(format!("the target of {} can't be changed", input.form()))
            .with_help(format!("give it to {tools}")));
    }
    if arguments.llvm_version.is_some() {
        return Err(Error::new(format!(
            "--llvm-version is for LLVM IR, and this is {}",
            input.form()
        )));
    }
    bitcode::require_encoding::<R::Module>(arguments.output.as_deref())?;
    arguments.passes.iter().try_for_each(|passes| input.require(passes))?;
    optimise(input.read::<R>()?, input, arguments, start, |_| {}, |_| Ok(None))
}

/// Everything after reading, which began at `start`. `retarget` follows each change of target, and
/// `fit` comes before writing.
fn optimise<M: Checkable>(
    mut module: M,
    mut input: Input,
    arguments: &Arguments,
    start: Instant,
    retarget: impl Fn(&mut M),
    fit: impl FnOnce(&mut M) -> Fitted,
) -> Result {
    input.release();
    let read = start.elapsed();
    let before = arguments.diff.then(|| diff::Texts::of(&module));
    let mut warnings =
        arguments.passes.iter().flat_map(|it| it.warnings(&module)).collect::<Vec<_>>();
    let Some(reports) = transform(&mut module, &input, arguments, retarget)? else {
        return Ok(ExitCode::FAILURE);
    };
    let transformed = start.elapsed();
    let skipped = reports.iter().filter(|report| report.skipped).count();
    warnings.extend(optnone_warning(skipped, reports.len()));
    if arguments.prints_module() {
        warnings.extend(fit(&mut module).map_err(|fault| input.error(fault))?);
    }
    explain(&module, &reports, &input, arguments.remarks, &warnings);

    if arguments.prints_module() {
        bitcode::save(&module, arguments.output.as_deref(), |fault| input.error(fault))?;
    }
    if let Some(before) = before {
        output::print(before.diff(&module))?;
    }
    if arguments.time_passes {
        let passes = reports.iter().flat_map(|function| &function.passes);
        say_times(passes, [read, transformed - read, start.elapsed() - transformed]);
    }
    // The process is about to end, which frees all this faster than the allocator can.
    std::mem::forget((module, input, reports));
    Ok(ExitCode::SUCCESS)
}

/// Does it all one function at a time, if no option needs the whole module and nothing is wrong.
/// Gives whether it did.
fn stream(arguments: &Arguments, input: &Input) -> Result<bool> {
    let Arguments { diff, check, print_after_all, verify_each, time_passes, .. } = *arguments;
    let needs_whole = diff
        || check
        || print_after_all
        || verify_each
        || time_passes
        || arguments.remarks.is_some();
    // An empty file is a module as text, but not as bitcode.
    if needs_whole || !arguments.prints_module() || input.is_bitcode() && input.text().is_empty() {
        return Ok(false);
    }
    let (pipeline, options) =
        (arguments.passes.clone().unwrap_or_default(), arguments.run_options());
    let mut output = OutputOptions::default();
    output.encoding = bitcode::encoding_of(arguments.output.as_deref());
    output.llvm_version = arguments.llvm_version;
    let streamed = output::write_or_give_up(arguments.output.as_deref(), |out| {
        arguments
            .target
            .with(|target| pipeline.stream_as(input.text(), target, options, output, out))
    })?;
    let Some(streamed) = streamed else { return Ok(false) };
    optnone_warning(streamed.skipped, streamed.functions).into_iter().for_each(warn);
    // The process is about to end, which frees this faster than the allocator can.
    std::mem::forget(streamed);
    Ok(true)
}

fn optnone_warning(skipped: usize, all: usize) -> Option<String> {
    (skipped > 0).then(|| {
        format!(
            "skipped {skipped} of {all} functions because they are marked `optnone`, as `clang -O0` \
             does; pass --ignore-optnone to optimise them"
        )
    })
}

/// Runs the pipeline: in one stage, or in one for each pass if an option looks between the passes.
/// It gives nothing if a check finds that a pass is wrong.
fn transform<M: Checkable>(
    module: &mut M,
    input: &Input,
    arguments: &Arguments,
    retarget: impl Fn(&mut M),
) -> Result<Option<Vec<FunctionReport>>> {
    let pipeline = arguments.target.aim(arguments.passes.clone().unwrap_or_default());
    let mut options = arguments.run_options();
    options.trust_input = input.form() != Form::Llvm;
    let looks_between = arguments.print_after_all || arguments.verify_each || arguments.check;
    if !(looks_between || pipeline.changes_target()) || pipeline.passes().len() == 0 {
        return pipeline.run(module, options).map(Some).map_err(|fault| input.run_error(fault));
    }
    let mut all: Vec<FunctionReport> = Vec::new();
    for stage in pipeline.split() {
        let before = arguments.check.then(|| module.clone());
        let reports = stage.run(module, options).map_err(|fault| input.run_error(fault))?;
        if stage.changes_target() {
            retarget(module);
        }
        if arguments.print_after_all {
            print_after(&stage, module, &reports);
        }
        let compare = |before| check::compare(&before, module, None, &stage, &arguments.effort);
        if before.is_some_and(|before| !check::approve(&stage, &compare(before))) {
            return Ok(None);
        }
        all = FunctionReport::join(all, reports);
    }
    Ok(Some(all))
}

fn print_after<M: Checkable>(stage: &Pipeline, module: &M, reports: &[FunctionReport]) {
    for ((name, text), report) in diff::Texts::of(module).0.iter().zip(reports) {
        if !report.skipped || !report.passes.is_empty() {
            say(format_args!("{} After {stage} on {name:?}\n{text}\n", M::COMMENT));
        }
    }
}

/// Prints the remarks and the warnings.
fn explain(
    module: &impl Checkable,
    reports: &[FunctionReport],
    input: &Input,
    format: Option<RemarkFormat>,
    warnings: &[String],
) {
    let named = || remarks::named(reports, module);
    match format {
        // The warnings are part of the document, so that standard error holds nothing but JSON.
        Some(RemarkFormat::Json) => return say_exactly(&remarks::json(named(), input, warnings)),
        Some(RemarkFormat::Text) => say(remarks::text(named(), input)),
        None => {}
    }
    warnings.iter().for_each(warn);
}

/// Prints the time of each pass, summed over threads, then the wall time of each phase.
fn say_times<'a>(reports: impl Iterator<Item = &'a PassReport>, phases: [Duration; 3]) {
    let mut passes: Vec<(&str, Duration)> = Vec::new();
    for report in reports {
        match passes.iter_mut().find(|(name, _)| *name == report.pass) {
            Some((_, time)) => *time += report.time,
            None => passes.push((report.pass, report.time)),
        }
    }
    let phases = ["read", "verify and transform", "print"].into_iter().zip(phases).collect();
    for (title, rows) in
        [("Passes, in seconds summed over threads", passes), ("Phases, in wall seconds", phases)]
    {
        say(format_args!("{title}:\n"));
        let total: Duration = rows.iter().map(|&(_, time)| time).sum();
        for (name, time) in rows {
            let share = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
            say(format_args!("{:12.6} ({share:5.1}%)  {name}\n", time.as_secs_f64()));
        }
    }
}
