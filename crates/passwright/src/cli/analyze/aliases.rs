//! How the loads and stores of a function overlap.

use std::collections::HashMap;
use std::io::{self, Write};

use passwright::alias::ssa::AliasAnalysis;
use passwright::alias::{Alias, Answer, Query};
use passwright::ir::{Context, Function, Inst, Op};

use super::{Cfg, Diagram, Finding, write_joined};
use crate::cli::report::printable;

pub struct Aliases<'a> {
    /// In the order of the text.
    accesses: Vec<Access>,
    /// The text of each access.
    texts: Box<dyn Fn() -> Vec<String> + 'a>,
    answer: Box<dyn Fn(usize, usize) -> Answer + 'a>,
}

struct Access {
    block: usize,
    is_store: bool,
}

impl<'a> Aliases<'a> {
    pub fn of_ssa(function: &'a Function, cx: &'a Context, query: Query) -> Self {
        let analysis = AliasAnalysis::new(function, cx);
        let (mut accesses, mut insts, mut locations) = (Vec::new(), Vec::new(), Vec::new());
        for (block, id) in function.blocks().enumerate() {
            for inst in function.insts(id) {
                let is_store = matches!(function.op(inst), Op::Store(_));
                if (is_store || matches!(function.op(inst), Op::Load(_)))
                    && let Some(location) = analysis.location(inst)
                {
                    accesses.push(Access { block, is_store });
                    insts.push(inst);
                    locations.push(location);
                }
            }
        }
        // Each without the alignment and the metadata that end it.
        let texts = move || {
            let texts: HashMap<Inst, String> = function.display_insts(cx).into_iter().collect();
            let short = |text: &str| {
                text.rsplit_once(", align ").map_or(text, |(start, _)| start).to_owned()
            };
            insts.iter().map(|inst| short(texts[inst].trim())).collect()
        };
        let answer = move |i: usize, j: usize| analysis.alias(&locations[i], &locations[j], query);
        Self { accesses, texts: Box::new(texts), answer: Box::new(answer) }
    }

    pub fn of_ptx(analysis: passwright::ptx::Analysis<'a>, query: Query) -> Self {
        let found = analysis.accesses();
        let insts: Vec<_> = found.iter().map(|access| access.inst()).collect();
        let block = |inst| analysis.graph().block(inst).index();
        Self {
            accesses: found
                .iter()
                .map(|access| Access { block: block(access.inst()), is_store: access.is_store() })
                .collect(),
            texts: Box::new(move || insts.iter().map(|&inst| analysis.text(inst)).collect()),
            answer: Box::new(move |i, j| found[i].alias(&found[j], query)),
        }
    }

    /// The answers for access `i` and each later one, where at least one is a store.
    fn pairs(&self, i: usize) -> impl Iterator<Item = (usize, Answer)> {
        let later = i + 1..self.accesses.len();
        later
            .filter(move |&j| self.accesses[i].is_store || self.accesses[j].is_store)
            .map(move |j| (j, (self.answer)(i, j)))
    }

    /// Each access's number and text.
    fn lines(&self) -> Vec<String> {
        (self.texts)()
            .iter()
            .enumerate()
            .map(|(number, text)| format!("#{number} {}", printable(text)))
            .collect()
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
            for (Answer { alias, reason, .. }, numbers) in groups {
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
        let mut diagram = cfg.diagram();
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
