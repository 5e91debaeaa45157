//! The peak of live registers in a PTX function, and the values that cause it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use passwright::ptx::{Analysis, Peak};
use serde_json::json;

use super::{Cfg, Diagram, Finding};
use crate::cli::input::Input;
use crate::cli::report::printable;

pub struct Pressure<'a> {
    analysis: Analysis<'a>,
    input: &'a Input,
    peak: Peak,
}

impl<'a> Pressure<'a> {
    pub fn new(analysis: Analysis<'a>, input: &'a Input) -> Self {
        Self { peak: analysis.peak(), analysis, input }
    }

    /// The line of the source program that `inst` is from, or else its line in the PTX.
    fn place(&self, inst: usize) -> String {
        match self.analysis.source(inst) {
            Some((path, line)) => format!("{}:{line}", printable(path)),
            None => self.line(inst).map_or("the end".into(), |line| format!("line {line}")),
        }
    }

    fn line(&self, inst: usize) -> Option<usize> {
        Some(self.input.locate(self.analysis.position(inst))?.line)
    }

    fn source_json(&self, inst: Option<usize>) -> serde_json::Value {
        inst.and_then(|inst| self.analysis.source(inst))
            .map(|(file, line)| json!({ "file": file, "line": line }))
            .into()
    }
}

impl Finding for Pressure<'_> {
    fn write_text(&self, _: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        let Peak { inst, registers, values, .. } = &self.peak;
        writeln!(
            out,
            "  peak of {registers} registers at {}, after `{}`",
            self.place(*inst),
            self.analysis.text(*inst)
        )?;
        let mut groups = BTreeMap::<String, (u32, usize, Vec<&str>)>::new();
        for (order, value) in values.iter().enumerate() {
            let place = value.writer.map_or("parameters".into(), |writer| self.place(writer));
            let group = groups.entry(place).or_insert((0, order, Vec::new()));
            group.0 += value.registers;
            group.2.push(&value.name);
        }
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|(_, (registers, order, _))| (std::cmp::Reverse(*registers), *order));
        groups.iter().try_for_each(|(place, (registers, _, names))| {
            writeln!(out, "  {registers:5}  {place}: {}", names.join(" "))
        })
    }

    fn write_json(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        let Peak { inst, registers, values, .. } = &self.peak;
        let values = values.iter().map(|value| {
            json!({
                "name": value.name.trim_start_matches('%'),
                "registers": value.registers,
                "line": value.writer.and_then(|writer| self.line(writer)),
                "source": self.source_json(value.writer),
            })
        });
        let block = cfg.json(self.analysis.graph().block(*inst).index());
        write!(out, r#""peak":{registers},"block":{block},"line":{},"#, json!(self.line(*inst)))?;
        write!(
            out,
            r#""source":{},"values":{}"#,
            self.source_json(Some(*inst)),
            serde_json::Value::from_iter(values)
        )
    }

    fn diagram(&self, cfg: &Cfg) -> Diagram {
        let mut diagram = cfg.diagram();
        for (block, registers) in self.analysis.block_pressures().into_iter().enumerate() {
            let mark = if registers == self.peak.registers { " (peak)" } else { "" };
            diagram.note(block, &format!("{registers} registers{mark}"));
        }
        diagram
    }
}
