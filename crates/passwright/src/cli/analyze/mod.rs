//! `passwright analyze`
//!
//! A function becomes a [`Cfg`], which is the same for every form of input, and an analysis of it
//! becomes a [`Finding`], which can be written in each format.

mod aliases;
mod cfg;
mod nesting;
mod pressure;
mod trees;
mod uniformity;

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use passwright::alias::Query;
use passwright::flow::draw;
use passwright::ir::{Function, Global, Module};
use passwright::workgroup::Uniformity;
use passwright::{Form, hexagon, ptx};

use super::input::Input;
use super::lookup::{find_function, find_name};
use super::output;
use super::report::{Error, Result, printable};
use super::threads::Threads;
use cfg::Cfg;

type Diagram = draw::Diagram<usize>;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passwright analyze in.ll --show loops
  passwright analyze in.ptx --show pressure
  passwright analyze in.ll --show regions --function main --format svg -o main.svg")]
pub struct Arguments {
    /// The LLVM IR, PTX or Hexagon MIR to read, or `-` for standard input
    file: PathBuf,
    /// The analysis
    #[arg(long, value_enum)]
    show: Analysis,
    /// Only this function, by its name or its demangled name
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// The form of the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// For `alias`: compare accesses in any two of these, not only in the same one
    #[arg(long, value_enum, value_delimiter = ',')]
    across: Vec<Across>,
    /// Write to this file, which is replaced only on success
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Analysis {
    /// The dominator tree
    Dom,
    /// The post-dominator tree
    Postdom,
    /// The dominance frontier of each block, and the branches that it depends on
    Frontiers,
    /// Natural loops
    Loops,
    /// All cycles, irreducible ones too
    Cycles,
    /// Single-entry single-exit regions
    Regions,
    /// How each store overlaps each other load and store
    Alias,
    /// Which values and branches are the same for all threads of a group
    Uniformity,
    /// The peak of live registers in PTX, and the values that cause it
    Pressure,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Dot,
    Svg,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Across {
    Iterations,
    Threads,
}

/// The result of one analysis on one function.
trait Finding {
    /// Writes the lines under the function's name.
    fn write_text(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()>;

    /// Writes the keys and values that follow `"name"`.
    fn write_json(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()>;

    fn diagram(&self, cfg: &Cfg) -> Diagram;
}

pub fn run(arguments: &Arguments) -> Result {
    if arguments.show != Analysis::Alias && !arguments.across.is_empty() {
        return Err(Error::new("`--across` only applies to `--show alias`"));
    }
    let input = Input::open(&arguments.file)?;
    arguments.threads.start(&input)?;
    if input.form() == Form::Ptx || arguments.show == Analysis::Pressure {
        let module = input.ptx()?;
        let functions = arguments.chosen(module.functions(), ptx::Function::name)?;
        return write(
            functions.iter().map(|it| analyze_ptx(it, module.context(), &input, arguments)),
            arguments,
        );
    }
    let needs_instructions = matches!(arguments.show, Analysis::Alias | Analysis::Uniformity);
    if input.form() == Form::Mir && !needs_instructions {
        let module = input.mir()?;
        let functions = arguments.chosen(module.functions(), hexagon::Function::name)?;
        let graphs = functions.iter().map(Cfg::of_mir).filter(|cfg| !cfg.blocks.is_empty());
        let analyze = |cfg| {
            let finding = analyze_graph(&cfg, arguments.show);
            (cfg, finding)
        };
        return write(graphs.map(analyze), arguments);
    }
    let module = input.module()?;
    let functions = match &arguments.function {
        Some(name) => std::slice::from_ref(find_function(&module, name)?),
        None => module.functions(),
    };
    let kernels: HashSet<_> = passwright::workgroup::kernels(&module).into_iter().collect();
    let analyze = |function| analyze(function, &module, &kernels, arguments);
    write(functions.iter().map(analyze), arguments)
}

fn write<'a>(findings: impl Iterator<Item = Analyzed<'a>>, arguments: &Arguments) -> Result {
    let path = arguments.output.as_deref();
    match arguments.format {
        Format::Text => output::write(path, |out| write_text(findings, out)),
        Format::Json => output::write(path, |out| write_json(findings, out)),
        Format::Dot => output::write(path, |out| {
            findings
                .into_iter()
                .try_for_each(|(cfg, finding)| write!(out, "{}", finding.diagram(&cfg).dot()))
        }),
        Format::Svg => {
            let pictures = findings.map(|(cfg, finding)| {
                finding.diagram(&cfg).svg().map_err(|_| {
                    Error::new(format!("`{}` is too large to draw", printable(&cfg.name)))
                        .with_help("choose another with `--function`, or another `--format`")
                })
            });
            let document = pictures.collect::<Result<draw::Svg>>()?;
            output::write(path, |out| write!(out, "{document}"))
        }
    }?;
    Ok(ExitCode::SUCCESS)
}

type Analyzed<'a> = (Cfg, Box<dyn Finding + 'a>);

fn analyze<'a>(
    function: &'a Function,
    module: &'a Module,
    kernels: &HashSet<Global>,
    arguments: &Arguments,
) -> Analyzed<'a> {
    let cx = module.context();
    let cfg = Cfg::of_ssa(function, cx);
    let finding: Box<dyn Finding> = match arguments.show {
        Analysis::Alias => Box::new(aliases::Aliases::of_ssa(function, cx, arguments.query())),
        Analysis::Uniformity => {
            let analysis = if kernels.contains(&function.global()) {
                Uniformity::of_kernel(function, module)
            } else {
                Uniformity::of_function(function, module)
            };
            Box::new(uniformity::Uniformity::of_ssa(function, cx, &analysis))
        }
        other => analyze_graph(&cfg, other),
    };
    (cfg, finding)
}

fn analyze_ptx<'a>(
    function: &'a ptx::Function,
    cx: &'a ptx::Context,
    input: &'a Input,
    arguments: &Arguments,
) -> Analyzed<'a> {
    let analysis = ptx::Analysis::new(function, cx);
    let cfg = Cfg::of_ptx(function.name(), &analysis);
    let finding: Box<dyn Finding> = match arguments.show {
        Analysis::Alias => Box::new(aliases::Aliases::of_ptx(analysis, arguments.query())),
        Analysis::Uniformity => Box::new(uniformity::Uniformity::of_ptx(&analysis)),
        Analysis::Pressure => Box::new(pressure::Pressure::new(analysis, input)),
        other => analyze_graph(&cfg, other),
    };
    (cfg, finding)
}

fn analyze_graph(cfg: &Cfg, analysis: Analysis) -> Box<dyn Finding> {
    match analysis {
        Analysis::Dom => Box::new(trees::Tree::dominators(cfg)),
        Analysis::Postdom => Box::new(trees::Tree::post_dominators(cfg)),
        Analysis::Frontiers => Box::new(trees::BothFrontiers::new(cfg)),
        Analysis::Loops => Box::new(nesting::LoopNest::loops(cfg)),
        Analysis::Cycles => Box::new(nesting::LoopNest::cycles(cfg)),
        Analysis::Regions => Box::new(nesting::regions(cfg)),
        _ => unreachable!("the others need the instructions"),
    }
}

impl Arguments {
    /// The function that `--function` names, or else all.
    fn chosen<'a, F>(&self, all: &'a [F], name: fn(&F) -> &str) -> Result<&'a [F]> {
        let Some(wanted) = &self.function else { return Ok(all) };
        let names: Vec<_> = all.iter().map(|function| name(function).to_owned()).collect();
        Ok(std::slice::from_ref(&all[find_name(&names, wanted)?]))
    }

    fn query(&self) -> Query {
        match [Across::Iterations, Across::Threads].map(|way| self.across.contains(&way)) {
            [false, false] => Query::SAME,
            [true, false] => Query::ANY_ITERATIONS,
            [false, true] => Query::ANY_THREADS,
            [true, true] => Query::ANY,
        }
    }
}

fn write_text<'a>(
    findings: impl Iterator<Item = Analyzed<'a>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    for (index, (cfg, finding)) in findings.enumerate() {
        writeln!(out, "{}function {}", if index > 0 { "\n" } else { "" }, printable(&cfg.name))?;
        finding.write_text(&cfg, out)?;
    }
    Ok(())
}

/// Some results are quadratic, so they are written as they are computed, a function to a line.
fn write_json<'a>(
    findings: impl Iterator<Item = Analyzed<'a>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, r#"{{"version":1,"functions":"#)?;
    write_joined(out, "[]", findings, |out, (cfg, finding)| {
        write!(out, "\n{{\"name\":{},", serde_json::json!(cfg.name))?;
        finding.write_json(&cfg, out)?;
        write!(out, "}}")
    })?;
    writeln!(out, "}}")
}

/// Writes items with commas between them, inside the two `brackets`.
fn write_joined<T>(
    out: &mut dyn Write,
    brackets: &str,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut dyn Write, T) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(&brackets.as_bytes()[..1])?;
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write(out, item)?;
    }
    out.write_all(&brackets.as_bytes()[1..])
}

/// The indentation of a line at `depth`. Past a limit it is a number, which keeps the text linear.
fn indent(depth: usize) -> String {
    const DEEPEST: usize = 24;
    let spaces = "  ".repeat(depth.min(DEEPEST) + 1);
    if depth > DEEPEST { format!("{spaces}[{depth}] ") } else { spaces }
}
