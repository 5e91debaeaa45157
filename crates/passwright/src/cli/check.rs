//! `passwright check`, and the check after each pass of `opt --check`.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use passwright::Pipeline;
use passwright::interp::{Checker, Report, Verdict};
use passwright::ir::{Context, Global, Module};
use serde_json::{Value, json};

use super::input::Input;
use super::lookup::find_function;
use super::output;
use super::report::{Error, GREEN, RED, Result, YELLOW, printable, say, warn};
use super::threads::Threads;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The module before the transform; alone, a module whose `@tgt` should refine its `@src`
    before: PathBuf,
    /// The module after the transform
    after: Option<PathBuf>,
    /// Check only this function
    #[arg(long, value_name = "F", requires = "after")]
    function: Option<String>,
    #[command(flatten)]
    effort: Effort,
    /// How to print the verdicts
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    threads: Threads,
}

/// How hard to look.
#[derive(clap::Args)]
pub struct Effort {
    /// Check each changed function on at most N inputs
    #[arg(long, value_name = "N", default_value_t = Checker::DEFAULT_RUNS, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Derive the inputs of a check from this seed
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

const EXAMPLES: &str = "\
Examples:
  opt -S -passes=instcombine before.ll -o after.ll && passwright check before.ll after.ll
  passwright check pair.ll     # compares @src with @tgt

Exit status: 0 if all agrees, 1 if a function differs, 2 for bad input, 3 if nothing differs but a
changed function could not be exercised.";

const INCONCLUSIVE: u8 = 3;

impl Effort {
    fn checker(&self) -> Checker<'static> {
        passwright::checker().runs(self.runs).seed(self.seed)
    }

    fn options(&self) -> String {
        format!("--runs {} --seed {}", self.runs, self.seed)
    }
}

pub fn run(arguments: &Arguments) -> Result {
    let input = Input::open(&arguments.before)?;
    arguments.threads.start(&input)?;
    let (before, checker) = (input.module()?, arguments.effort.checker());
    let reports = match &arguments.after {
        Some(path) if path == Path::new("-") && arguments.before == *path => {
            return Err(Error::new("only one of the two modules can come from standard input"));
        }
        Some(path) => {
            let after = Input::open(path)?.module()?;
            let only = arguments
                .function
                .as_deref()
                .map(|name| find_function(&before, name))
                .transpose()?;
            checker.modules_where(&before, &after, |function| {
                only.is_none_or(|only| only.global() == function.global())
            })
        }
        None => {
            let (Some(source), Some(target)) =
                (before.find_function("src"), before.find_function("tgt"))
            else {
                let error = Error::new("the module doesn't define both `@src` and `@tgt`")
                    .at(input.place(Default::default()));
                return Err(error.with_help(
                    "to compare two modules, name both: `passwright check BEFORE AFTER`",
                ));
            };
            vec![(source.global(), checker.functions(&before, source, target))]
        }
    };
    let cx = before.context();
    let repeat = |global| {
        let paths = [Some(&arguments.before), arguments.after.as_ref()].into_iter().flatten();
        let paths: Vec<String> = paths.map(|path| quoted(&path.to_string_lossy())).collect();
        let only = if arguments.after.is_some() {
            format!(" --function={}", quoted(&cx.display_global(global)))
        } else {
            String::new()
        };
        format!("passwright check {}{only} {}", paths.join(" "), arguments.effort.options())
    };
    let tally = Tally::of(&reports);
    output::print(match arguments.format {
        Format::Json => {
            let functions: Vec<Value> = reports
                .iter()
                .map(|(global, report)| to_json(cx, *global, report, repeat))
                .collect();
            format!("{:#}\n", json!({"version": 1, "functions": functions}))
        }
        Format::Text => {
            let lines: String = reports
                .iter()
                .map(|(global, report)| to_text(cx, *global, report, repeat))
                .collect();
            if reports.len() == 1 && tally.identical == 0 {
                lines
            } else {
                format!("{lines}{tally}\n")
            }
        }
    })?;
    if tally.identical == reports.len() {
        warn("no function changed, so nothing was checked");
    }
    Ok(ExitCode::from(if tally.differs > 0 {
        1
    } else if tally.inconclusive > 0 {
        INCONCLUSIVE
    } else {
        0
    }))
}

/// Checks what `stage` of `opt` did, says so on standard error, and gives whether it may stand.
pub fn after_pass(stage: &Pipeline, [before, after]: [&Module; 2], effort: &Effort) -> bool {
    let reports = effort.checker().modules(before, after);
    let repeat = |_| {
        let words = std::env::args_os().skip(1).map(|word| quoted(&word.to_string_lossy()));
        format!("passwright {}", words.collect::<Vec<_>>().join(" "))
    };
    for (global, report) in reports.iter().filter(|(_, report)| report.verdict != Verdict::Agrees) {
        say(to_text(before.context(), *global, report, repeat));
    }
    let tally = Tally::of(&reports);
    say(format_args!("check of {stage}: {tally}\n"));
    tally.differs == 0
}

/// `word` as a shell reads it.
fn quoted(word: &str) -> String {
    let plain = !word.is_empty()
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./,=+:@".contains(&byte));
    if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

fn to_text(
    cx: &Context,
    global: Global,
    report: &Report,
    repeat: impl Fn(Global) -> String,
) -> String {
    let name = printable(&cx.display_global(global));
    match &report.verdict {
        Verdict::Identical => String::new(),
        Verdict::Agrees => {
            format!(
                "@{name}: {GREEN}agrees{GREEN:#} in {} runs, which cover {:.0}% of its blocks\n",
                report.runs,
                (100.0 * report.coverage).floor()
            )
        }
        Verdict::Inconclusive(why) => {
            format!("@{name}: {YELLOW}inconclusive{YELLOW:#}: {}\n", printable(why))
        }
        Verdict::Differs(found) => {
            let mut text = format!("@{name}: {RED}differs{RED:#}\n");
            for line in printable(&format!("{found}\nrepeat: {}", repeat(global))).lines() {
                let _ = writeln!(text, "  {line}");
            }
            text
        }
    }
}

fn to_json(
    cx: &Context,
    global: Global,
    report: &Report,
    repeat: impl Fn(Global) -> String,
) -> Value {
    let (name, verdict) = (cx.display_global(global), report.verdict.keyword());
    let mut entry =
        json!({"name": name, "verdict": verdict, "runs": report.runs, "coverage": report.coverage});
    match &report.verdict {
        Verdict::Inconclusive(why) => entry["reason"] = json!(why),
        Verdict::Differs(found) => {
            entry["counterexample"] = json!({"inputs": found.inputs, "before": found.before, "after": found.after, "repeat": repeat(global)});
        }
        Verdict::Identical | Verdict::Agrees => {}
    }
    entry
}

#[derive(Default)]
struct Tally {
    identical: usize,
    agrees: usize,
    differs: usize,
    inconclusive: usize,
}

impl Tally {
    fn of(reports: &[(Global, Report)]) -> Self {
        let mut tally = Self::default();
        for (_, report) in reports {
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
        let Self { identical, agrees, differs, inconclusive } = self;
        write!(
            f,
            "{agrees} agree, {differs} differ, {inconclusive} inconclusive, {identical} identical"
        )
    }
}
