//! How the loads and stores of a function overlap.

use std::collections::HashMap;
use std::io::{self, Write};

use passwright::alias::ssa::{AliasAnalysis, MemoryLocation};
use passwright::alias::{Alias, Answer, Query};
use passwright::ir::{Context, Function, Inst, Op};

use super::{Cfg, Diagram, Finding, write_joined};
use crate::cli::report::printable;

pub struct Aliases<'a> {
    function: &'a Function,
    cx: &'a Context,
    analysis: AliasAnalysis<'a>,
    query: Query,
    /// In the order of the text.
    accesses: Vec<Access>,
}

struct Access {
    inst: Inst,
    block: usize,
    is_store: bool,
    location: MemoryLocation,
}

impl<'a> Aliases<'a> {
    pub fn new(function: &'a Function, cx: &'a Context, query: Query) -> Self {
        let analysis = AliasAnalysis::new(function, cx);
        let mut accesses = Vec::new();
        for (block, id) in function.blocks().enumerate() {
            for inst in function.insts(id) {
                let is_store = matches!(function.op(inst), Op::Store(_));
                if is_store || matches!(function.op(inst), Op::Load(_)) {
                    accesses.extend(analysis.location(inst).map(|location| Access {
                        inst,
                        block,
                        is_store,
                        location,
                    }));
                }
            }
        }
        Self { function, cx, analysis, query, accesses }
    }

    /// The answers for access `i` and each later one, where at least one is a store.
    fn pairs(&self, i: usize) -> impl Iterator<Item = (usize, Answer)> {
        let first = &self.accesses[i];
        let later = self.accesses.iter().enumerate().skip(i + 1);
        later.filter(|(_, second)| first.is_store || second.is_store).map(|(j, second)| {
            (j, self.analysis.alias(&first.location, &second.location, self.query))
        })
    }

    /// Each access's number and text, without the alignment and the metadata that end it.
    fn lines(&self) -> Vec<String> {
        let texts: HashMap<Inst, String> =
            self.function.display_insts(self.cx).into_iter().collect();
        let line = |(number, access): (usize, &Access)| {
            let text = texts[&access.inst].trim();
            let text = text.rsplit_once(", align ").map_or(text, |(start, _)| start);
            format!("#{number} {}", printable(text))
        };
        self.accesses.iter().enumerate().map(line).collect()
    }
}

impl Finding for Aliases<'_> {
    fn write_text(&self, _: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        if self.accesses.is_empty() {
            writeln!(out, "  no loads or stores")?;
        }
        for (i, line) in self.lines().iter().enumerate() {
            writeln!(out, "  {line}")?;
            let mut groups: Vec<(Answer, String)> = Vec::new();
            for (j, answer) in self.pairs(i) {
                match groups.iter_mut().find(|group| group.0 == answer) {
                    Some((_, numbers)) => *numbers += &format!(" #{j}"),
                    None => groups.push((answer, format!("#{j}"))),
                }
            }
            for (Answer { alias, reason }, numbers) in groups {
                writeln!(out, "    {alias:7} {numbers}: {reason}")?;
            }
        }
        Ok(())
    }

    fn write_json(&self, _: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        write!(out, r#""pairs":"#)?;
        let pairs = (0..self.accesses.len()).flat_map(|i| self.pairs(i).map(move |pair| (i, pair)));
        write_joined(out, "[]", pairs, |out, (i, (j, answer))| {
            write!(out, r#"[{i},{j},"{}"]"#, answer.alias)
        })
    }

    fn diagram(&self, cfg: &Cfg) -> Diagram {
        let mut diagram = Diagram::of_cfg(cfg);
        for (i, line) in self.lines().iter().enumerate() {
            let block = self.accesses[i].block;
            diagram.note(block, line);
            let pairs: Vec<_> = self.pairs(i).collect();
            for alias in [Alias::Must, Alias::Partial, Alias::May] {
                let numbers: Vec<_> = pairs
                    .iter()
                    .filter(|pair| pair.1.alias == alias)
                    .map(|(j, _)| format!("#{j}"))
                    .collect();
                if !numbers.is_empty() {
                    diagram.note(block, &format!("    {alias} {}", numbers.join(" ")));
                }
            }
        }
        diagram
    }
}
