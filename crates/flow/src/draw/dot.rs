//! Spells a picture in Graphviz's language.

use alloc::string::String;
use alloc::{vec, vec::Vec};
use core::fmt;

use super::Scene;

impl Scene {
    pub(super) fn write_dot(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escape =
            |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let title = escape(&self.title);
        writeln!(
            out,
            "digraph \"{title}\" {{\n  label=\"{title}\" labelloc=t labeljust=l fontname=monospace"
        )?;
        writeln!(out, "  node [shape=box style=filled fillcolor=white fontname=monospace]")?;
        let mut members = vec![Vec::new(); self.groups.len()];
        self.order.iter().for_each(|&block| members[self.group_of[block]].push(block));
        for (index, group) in self.groups.iter().enumerate() {
            if index > 0 {
                let ((fill, outline), title) = (group.colours(), escape(&group.title));
                writeln!(
                    out,
                    "  subgraph cluster{index} {{ label=\"{title}\" bgcolor=\"{fill}\" color=\"{outline}\""
                )?;
            }
            for &block in &members[index] {
                let label: String = match &self.lines[block][..] {
                    [name] => escape(name),
                    lines => lines.iter().map(|line| escape(line) + "\\l").collect(),
                };
                writeln!(out, "  b{block} [label=\"{label}\"]")?;
            }
            let next_depth = self.groups.get(index + 1).map_or(1, |next| next.depth);
            (next_depth..=group.depth).try_for_each(|_| writeln!(out, "  }}"))?;
        }
        self.edges.iter().try_for_each(|(from, to)| writeln!(out, "  b{from} -> b{to}"))?;
        writeln!(out, "}}")
    }
}
