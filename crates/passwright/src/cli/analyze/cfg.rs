//! A control-flow graph with names, apart from the form that it came from.

use passwright::flow::{Graph, Node};
use passwright::ir::{Context, Function, LocalNames};
use serde_json::Value;

use crate::cli::report::printable;

/// Blocks are numbered in the order of the text, so the entry is 0.
pub struct Cfg {
    pub name: String,
    pub blocks: Vec<String>,
    successors: Vec<Vec<usize>>,
}

impl Cfg {
    pub fn of_ssa(function: &Function, cx: &Context) -> Self {
        let names = LocalNames::new(function);
        let mut numbers = vec![0; function.block_bound()];
        for (number, block) in function.blocks().enumerate() {
            numbers[block.index()] = number;
        }
        let successors =
            |block| function.successors(block).map(|next| numbers[next.index()]).collect();
        Self {
            name: cx.display_global(function.global()),
            blocks: function.blocks().map(|block| names.get(block)).collect(),
            successors: function.blocks().map(successors).collect(),
        }
    }

    pub fn of_ptx(name: &str, analysis: &passwright::ptx::Analysis<'_>) -> Self {
        let graph = analysis.graph();
        let successors = |block| graph.successors(block).map(Node::index).collect();
        Self {
            name: name.into(),
            blocks: analysis.block_names(),
            successors: graph.nodes().map(successors).collect(),
        }
    }

    pub fn of_mir(function: &passwright::hexagon::Function) -> Self {
        let successors = |block| function.successors(block).map(Node::index).collect();
        Self {
            name: function.name().into(),
            blocks: function
                .nodes()
                .map(|it| format!("bb.{}", function.block_number(it)))
                .collect(),
            successors: function.nodes().map(successors).collect(),
        }
    }

    pub fn diagram(&self) -> super::Diagram {
        super::Diagram::new(self, &self.name, |block| &self.blocks[block])
    }

    /// A block's name for people.
    pub fn label(&self, block: usize) -> String {
        printable(&self.blocks[block])
    }

    pub fn labels(&self, blocks: impl IntoIterator<Item = usize>) -> String {
        let labels: Vec<_> = in_text_order(blocks).map(|block| self.label(block)).collect();
        if labels.is_empty() { "(none)".to_owned() } else { labels.join(", ") }
    }

    /// A block's name, or null.
    pub fn json(&self, block: impl Into<Option<usize>>) -> Value {
        block.into().map(|block| self.blocks[block].as_str()).into()
    }

    pub fn json_list(&self, blocks: impl IntoIterator<Item = usize>) -> Value {
        in_text_order(blocks).map(|block| self.json(block)).collect()
    }
}

fn in_text_order(blocks: impl IntoIterator<Item = usize>) -> impl Iterator<Item = usize> {
    let mut blocks = Vec::from_iter(blocks);
    blocks.sort_unstable();
    blocks.into_iter()
}

impl Graph for Cfg {
    type Node = usize;

    fn node_bound(&self) -> usize {
        self.blocks.len()
    }

    fn entry(&self) -> usize {
        0
    }

    fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.successors[block].iter().copied()
    }
}
