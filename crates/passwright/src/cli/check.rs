//! `passwright check`, and the check after each pass of `opt --check`.

mod culprit;
mod llvm_opt;
pub mod proving;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use passwright::core::{Form as _, Reader};
use passwright::interp::{Checker, Proof, Report, Verdict};
use passwright::{CheckRequest, Checkable, Form, Pipeline};
use serde_json::{Value, json};

use self::culprit::{Culprit, Inquiry};
use self::llvm_opt::Opt;
use self::proving::{Proving, warn_of_false_inputs};
use super::input::Input;
use super::lookup::{find_name, function_names};
use super::output;
use super::progress::Progress;
use super::report::{Error, GREEN, RED, Result, YELLOW, printable, printable_lines, say, warn};
use super::shell::quoted;
use super::threads::Threads;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("second"))]
pub struct Arguments {
    /// The module before the transform; alone, a module whose `@tgt` should refine its `@src`
    before: PathBuf,
    /// The module after the transform
    #[arg(group = "second")]
    after: Option<PathBuf>,
    /// Run this pipeline of LLVM's `opt` on the module, and name the first pass at fault
    #[arg(long, value_name = "PIPELINE", group = "second")]
    opt: Option<String>,
    /// The `opt` to run [default: `opt-22`, or else `opt`]
    #[arg(long, value_name = "PATH", requires = "opt", conflicts_with = "after")]
    opt_path: Option<PathBuf>,
    /// Check only this function, by its name or its demangled name
    #[arg(long, value_name = "F", requires = "second")]
    function: Option<String>,
    /// For PTX: try only the arguments that this fixes, such as `specialize<param.2=128>`
    #[arg(long, value_name = "SPECIALIZE")]
    assume: Option<Pipeline>,
    /// How to print the verdicts
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    effort: Effort,
}

/// How hard to look.
#[derive(clap::Args)]
pub struct Effort {
    /// Check each changed function on N inputs, or on fewer if its runs are long
    #[arg(long, value_name = "N", default_value_t = Checker::DEFAULT_RUNS)]
    runs: u32,
    /// Derive the inputs of a check from this seed
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    pub proving: Proving,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

const EXAMPLES: &str = "\
Examples:
  opt -S -passes=instcombine before.ll -o after.ll && passwright check before.ll after.ll
  passwright check in.ll --opt 'default<O2>'
  passwright check pair.ll     # compares @src with @tgt
  passwright check before.ll after.ll --prove
  passwright check in.ptx out.ptx --function scan --format json

Exit status: 0 if all agrees, 1 if a function differs, 2 for bad input, 3 if nothing differs but a
changed function could not be exercised.";

const DIFFERS: u8 = 1;
const INCONCLUSIVE: u8 = 3;

impl Effort {
    /// Starts the threads and finds the solver that the check of `input` needs.
    pub fn start(&self, threads: &Threads, input: &Input) -> Result<()> {
        if self.runs == 0 && !self.proving.prove {
            return Err(Error::new("`--runs 0` would check nothing")
                .with_help("add `--prove` to ask only the solver"));
        }
        self.proving.start(input.form())?;
        if self.proving.prove { threads.start_all() } else { threads.start(input) }
    }

    fn request<'a>(&'a self, assuming: &'a Pipeline) -> CheckRequest<'a> {
        let mut request = CheckRequest::default();
        (request.runs, request.seed, request.assuming) = (self.runs, self.seed, Some(assuming));
        request.prover = self.proving.prover();
        request
    }

    fn options(&self) -> String {
        format!("--runs {} --seed {}{}", self.runs, self.seed, self.proving.options())
    }
}

/// The name of each function, with its report.
pub type Reports = Vec<(String, Report)>;

pub fn run(arguments: &Arguments) -> Result {
    if arguments.before == Path::new("-") && arguments.after.as_ref() == Some(&arguments.before) {
        return Err(Error::new("only one of the two modules can come from standard input"));
    }
    let input = Input::open(&arguments.before)?;
    arguments.effort.start(&arguments.threads, &input)?;
    let after = arguments.after.as_deref().map(Input::open).transpose()?;
    if let Some(after) = after.as_ref().filter(|after| after.form() != input.form()) {
        let clash = Error::new(format!("{} can't be compared with {}", input.form(), after.form()));
        return Err(input.unreadable().or_else(|| after.unreadable()).unwrap_or(clash));
    }
    if arguments.assume.is_some() && input.form() != Form::Ptx {
        return Err(Error::new("`--assume` is only for PTX"));
    }
    let (reports, culprit) = match &arguments.opt {
        Some(pipeline) => check_llvm(arguments, &input, pipeline)?,
        None => (for_form!(input.form(), reports(arguments, &input, after.as_ref()))?, None),
    };
    let repeat = |name: &str| {
        let paths = [Some(&arguments.before), arguments.after.as_ref()].into_iter().flatten();
        let mut paths: Vec<String> = paths.map(|path| quoted(&without_dash(path))).collect();
        paths.extend(arguments.opt.iter().map(|pipeline| format!("--opt={}", quoted(pipeline))));
        paths.extend(
            arguments
                .opt_path
                .iter()
                .map(|it| format!("--opt-path={}", quoted(&it.to_string_lossy()))),
        );
        let only =
            if paths.len() > 1 { format!(" --function={}", quoted(name)) } else { String::new() };
        let assumed = arguments.assume.iter().map(|passes| quoted(&passes.to_string()));
        let only = assumed.fold(only, |all, passes| format!("{all} --assume {passes}"));
        let (program, effort) = (super::program_name(), arguments.effort.options());
        format!("{program} check {}{only} {effort}", paths.join(" "))
    };
    let tally = Tally::of(&reports);
    match arguments.format {
        Format::Json => {
            let functions: Vec<Value> =
                reports.iter().map(|(name, report)| to_json(name, report, repeat)).collect();
            let mut document = json!({"version": 1, "functions": functions});
            if let Some((function, Culprit { pass, before, after })) = &culprit {
                let [before, after] = [before, after].map(ToString::to_string);
                document["culprit"] =
                    json!({"function": function, "pass": pass, "before": before, "after": after});
            }
            output::write(None, |out| writeln!(out, "{document:#}"))?;
        }
        Format::Text => {
            let lines: String =
                reports.iter().map(|(name, report)| to_text(name, report, repeat)).collect();
            let is_lone = reports.len() == 1 && tally.identical == 0;
            output::print(if is_lone { lines } else { format!("{lines}{tally}\n") })?;
            if let Some((function, Culprit { pass, before, after })) = &culprit {
                let (function, pass) = (printable(function), printable(pass));
                let [before, after] =
                    [before, after].map(|it| printable_lines(&it.to_string(), "  "));
                output::print(format_args!(
                    "\nThe first pass at fault for @{function} is {RED}{pass}{RED:#}.\n\nBefore it, reduced:\n{before}\nAfter it:\n{after}"
                ))?;
            }
        }
    }
    if tally.identical == reports.len() {
        warn("no function changed, so nothing was checked");
    }
    warn_of_false_inputs(tally.not_replayed);
    Ok(ExitCode::from(tally.status()))
}

/// `path`, spelled so that it is not taken for an option.
fn without_dash(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') && text != "-" { format!("./{text}") } else { text.into() }
}

fn reports<R: Reader<Module: Checkable>>(
    arguments: &Arguments,
    input: &Input,
    after: Option<&Input>,
) -> Result<Reports> {
    let (before, assumed) = (input.read::<R>()?, arguments.assume.clone().unwrap_or_default());
    if assumed.passes().any(|pass| !pass.has_precondition || pass.form != input.form()) {
        return Err(Error::new("`--assume` takes only `specialize`"));
    }
    assumed.validate(&before).map_err(|fault| input.error(fault))?;
    let names = function_names(&before);
    let Some(after) = after.map(Input::read::<R>).transpose()? else {
        let find = |name| Some(&before.functions()[names.iter().position(|it| it == name)?]);
        let (source, target) = find("src").zip(find("tgt")).ok_or_else(|| lacks_pair(input))?;
        let _progress = Progress::new("checking");
        let report = before.check_pair(source, target, &arguments.effort.request(&assumed));
        return Ok(vec![("src".into(), report)]);
    };
    let only = arguments.function.as_deref().map(|name| find_name(&names, name)).transpose()?;
    Ok(compare(&before, &after, only, &assumed, &arguments.effort))
}

/// The reports on what LLVM's `pipeline` makes of `input`, and the first function that differs with
/// the pass at fault.
fn check_llvm(
    arguments: &Arguments,
    input: &Input,
    pipeline: &str,
) -> Result<(Reports, Option<(String, Culprit)>)> {
    if input.form() != Form::Llvm {
        return Err(Error::new(format!("`--opt` needs LLVM IR, and this is {}", input.form())));
    }
    let (before, opt) = (input.module()?, Opt::find(arguments.opt_path.as_deref())?);
    let only = arguments
        .function
        .as_deref()
        .map(|name| find_name(&function_names(&before), name))
        .transpose()?;
    let after = opt.run(before.to_string().as_bytes(), pipeline, None)?.module;
    let reports = compare(&before, &after, only, &Pipeline::default(), &arguments.effort);
    let Some((function, report)) =
        reports.iter().find(|(_, report)| matches!(report.verdict, Verdict::Differs(_)))
    else {
        return Ok((reports, None));
    };
    let checker = passwright::checker()
        .runs(arguments.effort.runs)
        .seed(arguments.effort.seed)
        .whole_budgets();
    // The solver is too slow to ask at each step, unless only it can see the difference.
    let prover = arguments.effort.proving.prover().filter(|_| report.proof == Some(Proof::Refuted));
    let checker = prover.into_iter().fold(checker, Checker::prover);
    let culprit =
        (function.clone(), Inquiry { opt: &opt, checker, function }.find(&before, pipeline)?);
    Ok((reports, Some(culprit)))
}

/// A report for each function of `before`, or for `only` the one at that place, on the arguments
/// that `passes` are right for.
pub fn compare<M: Checkable>(
    before: &M,
    after: &M,
    only: Option<usize>,
    passes: &Pipeline,
    effort: &Effort,
) -> Reports {
    let (progress, begun) = (Progress::new("checking"), AtomicUsize::new(0));
    let all = if only.is_some() { 1 } else { before.functions().len() };
    let count = || {
        let number = all.min(begun.fetch_add(1, Ordering::Relaxed) + 1);
        progress.show(format_args!("checking function {number} of {all}"));
    };
    let mut request = effort.request(passes);
    (request.only, request.progress) = (only, &count);
    before.check(after, &request)
}

fn lacks_pair(input: &Input) -> Error {
    Error::new("the module doesn't define both `@src` and `@tgt`")
        .at(input.place(Default::default()))
        .with_help("to compare two modules, name both: `passwright check BEFORE AFTER`")
}

/// Says what the check of `stage` found, and gives whether nothing differs.
pub fn approve(stage: &Pipeline, reports: &Reports) -> bool {
    announce(stage, reports) != DIFFERS
}

/// Says what the check of `stage` found, and gives the exit status of `check` for that.
pub fn announce(stage: &impl std::fmt::Display, reports: &[(String, Report)]) -> u8 {
    let repeat = |_: &str| {
        let words = std::env::args_os().skip(1).map(|word| quoted(&word.to_string_lossy()));
        format!("{} {}", super::program_name(), words.collect::<Vec<_>>().join(" "))
    };
    let is_quiet = |it: &Report| {
        it.verdict == Verdict::Agrees && matches!(it.proof, None | Some(Proof::Complete))
    };
    for (name, report) in reports.iter().filter(|(_, report)| !is_quiet(report)) {
        say(to_text(name, report, repeat));
    }
    let tally = Tally::of(reports);
    say(format_args!("check of {stage}: {tally}\n"));
    warn_of_false_inputs(tally.not_replayed);
    tally.status()
}

fn to_text(symbol: &str, report: &Report, repeat: impl Fn(&str) -> String) -> String {
    let name = printable(symbol);
    let proof = match &report.proof {
        Some(Proof::Complete) => return format!("@{name}: {GREEN}proved{GREEN:#}\n"),
        Some(Proof::Bounded(rounds)) => {
            format!("no input differs on which each loop goes round at most {rounds} times")
        }
        Some(Proof::Refuted) => "the solver found this input".into(),
        Some(Proof::NotReplayed(did)) => {
            format!("not proved: the solver gave an input that should differ, but {did}")
        }
        Some(Proof::Open(why)) => format!("not proved: {why}"),
        _ => String::new(),
    };
    let verdict = match &report.verdict {
        Verdict::Identical => String::new(),
        Verdict::Agrees => {
            let [before, after] =
                [report.coverage, report.coverage_after].map(|share| (100.0 * share).floor());
            let missed = match report.changed_blocks_not_run {
                0 => String::new(),
                1 => format!("; {YELLOW}1 changed block never ran{YELLOW:#}"),
                count => format!("; {YELLOW}{count} changed blocks never ran{YELLOW:#}"),
            };
            format!(
                "@{name}: {GREEN}agrees{GREEN:#} in {} runs, which cover {before:.0}% of its blocks \
                 before and {after:.0}% after{missed}\n",
                report.runs,
            )
        }
        Verdict::Inconclusive(why) => {
            format!("@{name}: {YELLOW}inconclusive{YELLOW:#}: {}\n", printable(why))
        }
        Verdict::Differs(found) => {
            let details = printable_lines(&format!("{found}\nrepeat: {}", repeat(symbol)), "  ");
            format!("@{name}: {RED}differs{RED:#}\n{details}")
        }
    };
    if proof.is_empty() { verdict } else { format!("{verdict}  {}\n", printable(&proof)) }
}

fn to_json(symbol: &str, report: &Report, repeat: impl Fn(&str) -> String) -> Value {
    let (name, verdict) = (symbol, report.keyword());
    let mut entry = json!({
        "name": name,
        "verdict": verdict,
        "runs": report.runs,
        "coverage": report.coverage,
        "coverage_after": report.coverage_after,
        "changed_blocks_not_run": report.changed_blocks_not_run,
    });
    match &report.verdict {
        Verdict::Inconclusive(why) => entry["reason"] = json!(why),
        Verdict::Differs(found) => {
            entry["counterexample"] = json!({"inputs": found.inputs, "before": found.before, "after": found.after, "repeat": repeat(symbol)});
        }
        Verdict::Identical | Verdict::Agrees => {}
    }
    entry["proof"] = match &report.proof {
        Some(Proof::Complete) => json!({"result": "complete"}),
        Some(Proof::Bounded(rounds)) => json!({"result": "bounded", "bound": rounds}),
        Some(Proof::Refuted) => json!({"result": "refuted"}),
        Some(Proof::NotReplayed(did)) => json!({"result": "not-replayed", "reason": did}),
        Some(Proof::Open(why)) => json!({"result": "open", "reason": why}),
        _ => return entry,
    };
    entry
}

#[derive(Default)]
struct Tally {
    identical: usize,
    agrees: usize,
    differs: usize,
    inconclusive: usize,
    /// Nothing, unless a solver was asked.
    proved: Option<usize>,
    not_replayed: usize,
}

impl Tally {
    fn status(&self) -> u8 {
        match self {
            Self { differs: 1.., .. } => DIFFERS,
            Self { inconclusive: 1.., .. } => INCONCLUSIVE,
            _ => 0,
        }
    }

    fn of(reports: &[(String, Report)]) -> Self {
        let mut tally = Self::default();
        for (_, report) in reports {
            if let Some(proof) = &report.proof {
                *tally.proved.get_or_insert(0) += usize::from(*proof == Proof::Complete);
                tally.not_replayed += usize::from(matches!(proof, Proof::NotReplayed(_)));
            }
            *match report.verdict {
                Verdict::Identical => &mut tally.identical,
                Verdict::Agrees => &mut tally.agrees,
                Verdict::Differs(_) => &mut tally.differs,
                Verdict::Inconclusive(_) => &mut tally.inconclusive,
            } += 1;
        }
        tally
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { identical, agrees, differs, inconclusive, proved, .. } = self;
        if let Some(proved) = proved {
            write!(f, "{proved} proved, ")?;
        }
        let agrees = agrees - proved.unwrap_or(0);
        write!(
            f,
            "{agrees} agree, {differs} differ, {inconclusive} inconclusive, {identical} identical"
        )
    }
}
