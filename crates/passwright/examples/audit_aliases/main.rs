//! Runs a program in the interpreter, and checks alias answers against the addresses that it uses.
//!
//! ```text
//! cargo run --release --example audit_aliases -- program.ll
//! cargo run --release --example audit_aliases -- --generated 1000
//! ```
//!
//! An access is compared with the latest run of every other one in the same call, if either
//! writes. The two are in one iteration unless control has since entered a block that dominates
//! the earlier one; otherwise the answer for any two iterations is checked.

mod generate;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::error::Error;
use std::process::ExitCode;

use passwright::alias::ssa::AliasAnalysis;
use passwright::alias::{Alias, Answer, Query, Reason};
use passwright::interp::{Interpreter, Limits, ObservedAccess, Observer, Stop};
use passwright::ir::{Block, Function, Global, Inst, Module};

/// An instruction is checked on this many of its first runs, and then once in this many.
const SAMPLING: u64 = 257;

struct Audit<'a> {
    module: &'a Module,
    functions: HashMap<Global, Subject<'a>>,
    /// The calls in progress, innermost last.
    calls: Vec<Call>,
    findings: &'a mut Findings,
}

struct Subject<'a> {
    function: &'a Function,
    analysis: AliasAnalysis<'a>,
    runs: HashMap<Inst, u64>,
    answers: HashMap<(Inst, Inst, Query), Answer>,
    reported: HashSet<(Inst, Inst)>,
}

#[derive(Default)]
struct Call {
    activation: u64,
    latest: HashMap<Inst, ObservedAccess>,
    /// The accesses of the current iteration, with their blocks.
    current: Vec<(Inst, Block)>,
}

impl Observer for Audit<'_> {
    fn enter_block(&mut self, activation: u64, function: Global, block: Block) {
        if let Some(call) = self.calls.last_mut().filter(|call| call.activation == activation) {
            let dominators = self.functions[&function].function.dominators();
            call.current.retain(|&(_, home)| !dominators.dominates(block, home));
        }
    }

    fn access(&mut self, access: ObservedAccess) {
        if self.calls.last().is_none_or(|call| call.activation != access.activation) {
            self.calls.push(Call { activation: access.activation, ..Call::default() });
        }
        let subject = self.functions.get_mut(&access.function).expect("the function is defined");
        let block = subject.function.block_of(access.inst);
        let runs = subject.runs.entry(access.inst).or_default();
        *runs += 1;
        if *runs < SAMPLING || runs.is_multiple_of(SAMPLING) {
            self.compare_with_earlier(access);
        }
        let call = self.calls.last_mut().expect("a call was pushed");
        call.latest.insert(access.inst, access);
        call.current.push((access.inst, block));
    }

    fn leave(&mut self, activation: u64) {
        while self.calls.pop_if(|call| call.activation >= activation).is_some() {}
    }
}

impl Audit<'_> {
    fn compare_with_earlier(&mut self, now: ObservedAccess) {
        let call = self.calls.last().expect("a call was pushed");
        let subject = self.functions.get_mut(&now.function).expect("the function is defined");
        let current = call.current.iter().map(|(inst, _)| (&call.latest[inst], Query::SAME));
        let any = call.latest.values().map(|earlier| (earlier, Query::ANY_ITERATIONS));
        for (earlier, query) in
            current.chain(any).filter(|(earlier, _)| earlier.writes || now.writes)
        {
            let Subject { analysis, answers, .. } = subject;
            let answer = *answers.entry((earlier.inst, now.inst, query)).or_insert_with(|| {
                let [a, b] = [earlier.inst, now.inst]
                    .map(|inst| analysis.location(inst).expect("an access"));
                analysis.alias(&a, &b, query)
            });
            let overlap = earlier.object == now.object
                && earlier.offset.max(now.offset)
                    < (earlier.offset + earlier.size).min(now.offset + now.size);
            let holds = match answer.alias {
                Alias::May => continue,
                Alias::No => !overlap,
                Alias::Partial => overlap,
                Alias::Must => overlap && (earlier.offset, earlier.size) == (now.offset, now.size),
            };
            self.findings.tested[usize::from(answer.alias != Alias::No)] += 1;
            if !holds && subject.reported.insert((earlier.inst, now.inst)) {
                let cx = self.module.context();
                let [a, b] =
                    [earlier.inst, now.inst].map(|inst| subject.function.display_inst(cx, inst));
                let list = if answer.reason == Reason::Types {
                    &mut self.findings.type_punning
                } else {
                    &mut self.findings.wrong
                };
                let name = cx.display_global(now.function);
                list.insert(format!(
                    "{name}: `{}` and `{}`: {} because {}",
                    a.trim(),
                    b.trim(),
                    answer.alias,
                    answer.reason
                ));
            }
        }
    }
}

/// What the runs so far have shown.
#[derive(Default)]
struct Findings {
    /// How many comparisons tested a "no", and how many a "must" or a "partial".
    tested: [u64; 2],
    wrong: BTreeSet<String>,
    type_punning: BTreeSet<String>,
}

/// Runs `text` to its end, and says why if that was not a normal one.
fn audit(
    text: &[u8],
    limits: Limits,
    findings: &mut Findings,
) -> Result<Option<Stop>, Box<dyn Error>> {
    let module = passwright::llvm::read(text)?;
    passwright::ir::verify(&module)?;
    let subject = |function| Subject {
        function,
        analysis: AliasAnalysis::new(function, module.context()),
        runs: HashMap::new(),
        answers: HashMap::new(),
        reported: HashSet::new(),
    };
    let functions =
        module.functions().iter().map(|function| (function.global(), subject(function))).collect();
    let mut audit = Audit { module: &module, functions, calls: Vec::new(), findings };
    let mut ignore = |_: &_| {};
    let interpreter = Interpreter::new(&module).limits(limits).keep_going(&mut ignore);
    Ok(interpreter.observer(&mut audit).main(&["program"]).err().map(|failure| failure.stop))
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut findings = Findings::default();
    let mut limits = Limits::default();
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [flag, count] if flag == "--generated" => {
            limits.steps = 20_000;
            for seed in 0..count.parse()? {
                let program = generate::program(seed);
                audit(program.as_bytes(), limits, &mut findings)?;
                if !findings.wrong.is_empty() {
                    println!("; seed {seed}\n{program}");
                    break;
                }
            }
        }
        [path] => {
            if let Some(stop) = audit(&std::fs::read(path)?, limits, &mut findings)? {
                println!("stopped early: {stop}");
            }
        }
        _ => return Err("name a `.ll` file that has a `main`, or say `--generated COUNT`".into()),
    }
    findings.type_punning.iter().for_each(|pair| println!("breaks TBAA: {pair}"));
    findings.wrong.iter().for_each(|pair| println!("wrong: {pair}"));
    println!("tested: {} no, {} must or partial", findings.tested[0], findings.tested[1]);
    Ok(if findings.wrong.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
