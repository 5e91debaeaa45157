//! What to draw: blocks, edges and nested boxes. DOT is a direct spelling of it.

use std::io::{self, Write};

use passwright::flow::{Dominators, Graph};

use super::Cfg;
use crate::cli::report::printable;

/// Longer lines are cut in the middle, where mangled names are most alike.
const LONGEST_LINE: usize = 60;

/// The fill and the outline of a box, by depth.
const GROUP_COLOURS: [(&str, &str); 4] = [
    ("#e8f1fb", "#4a7fb5"),
    ("#e9f6e7", "#55934b"),
    ("#fdf3df", "#b98a24"),
    ("#f4eaf7", "#9261a3"),
];

pub struct Diagram {
    pub title: String,
    /// By block: its name, then any notes.
    pub lines: Vec<Vec<String>>,
    /// The blocks to draw. An edge to an earlier one goes up.
    pub order: Vec<usize>,
    pub edges: Vec<(usize, usize)>,
    /// In preorder. The first is the whole picture, and has no box.
    pub groups: Vec<Group>,
    /// By block: the innermost group.
    pub group_of: Vec<usize>,
}

#[derive(Default)]
pub struct Group {
    pub title: String,
    pub depth: usize,
    pub parent: usize,
}

impl Group {
    pub fn colours(&self) -> (&'static str, &'static str) {
        GROUP_COLOURS[(self.depth - 1) % GROUP_COLOURS.len()]
    }
}

impl Diagram {
    pub fn new(cfg: &Cfg, order: Vec<usize>, mut edges: Vec<(usize, usize)>) -> Self {
        edges.sort_unstable();
        edges.dedup();
        Self {
            title: shorten(&printable(&cfg.name)),
            lines: cfg.nodes().map(|block| vec![shorten(&cfg.label(block))]).collect(),
            order,
            edges,
            groups: vec![Group::default()],
            group_of: vec![0; cfg.blocks.len()],
        }
    }

    pub fn of_cfg(cfg: &Cfg) -> Self {
        let dominators = Dominators::new(cfg);
        let mut order: Vec<_> =
            cfg.nodes().filter(|&block| !dominators.is_reachable(block)).collect();
        order.extend(dominators.reverse_postorder());
        let edges = cfg.nodes().flat_map(|from| cfg.successors(from).map(move |to| (from, to)));
        Self::new(cfg, order, edges.collect())
    }

    pub fn note(&mut self, block: usize, line: &str) {
        self.lines[block].push(shorten(line));
    }

    /// Adds the next box in preorder, around `blocks` and the boxes that will be inside it. The
    /// outermost have depth 1.
    pub fn add_group(&mut self, title: &str, depth: usize, blocks: &[usize]) {
        let mut parent = self.groups.len() - 1;
        while self.groups[parent].depth >= depth {
            parent = self.groups[parent].parent;
        }
        blocks.iter().for_each(|&block| self.group_of[block] = self.groups.len());
        self.groups.push(Group { title: shorten(title), depth, parent });
    }

    pub fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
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

fn shorten(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    if chars.len() <= LONGEST_LINE {
        return text.to_owned();
    }
    let end = LONGEST_LINE / 3;
    chars[..LONGEST_LINE - end - 1]
        .iter()
        .chain(&['…'])
        .chain(&chars[chars.len() - end..])
        .collect()
}
