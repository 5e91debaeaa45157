//! Which values and branches are the same for all threads of a group.

use std::io::{self, Write};

use passwright::flow::Graph;
use passwright::ir::{Context, Function, LocalNames, Type};
use passwright::workgroup::{self, Variation};
use serde_json::json;

use super::{Cfg, Diagram, Finding, write_joined};
use crate::cli::report::printable;

/// By block.
pub struct Uniformity(Vec<BlockFacts>);

struct BlockFacts {
    is_convergent: bool,
    has_divergent_branch: bool,
    /// The instructions that give a value.
    values: Vec<ValueFacts>,
}

struct ValueFacts {
    name: String,
    text: String,
    /// `uniform`, `varying`, or something between.
    variation: String,
}

impl Uniformity {
    pub fn of_ssa(function: &Function, cx: &Context, analysis: &workgroup::Uniformity) -> Self {
        let (names, mut texts) =
            (LocalNames::new(function), function.display_insts(cx).into_iter());
        let block = |block| {
            let insts = texts.by_ref().take(function.insts(block).count());
            let values = insts.filter(|&(inst, _)| function.inst(inst).ty != Type::VOID).map(
                |(inst, text)| ValueFacts {
                    name: names.get(inst),
                    text: text.lines().next().unwrap_or_default().trim().into(),
                    variation: analysis.variation(inst).to_string(),
                },
            );
            let varies = |branch| analysis.variation(branch) != Variation::Uniform;
            BlockFacts {
                is_convergent: analysis.is_convergent(block),
                has_divergent_branch: function.successors(block).nth(1).is_some()
                    && function.terminator(block).is_some_and(varies),
                values: values.collect(),
            }
        };
        Self(function.blocks().map(block).collect())
    }

    pub fn of_ptx(analysis: &passwright::ptx::Analysis<'_>) -> Self {
        let (graph, uniformity) = (analysis.graph(), analysis.uniformity());
        let value = |inst| {
            let names: Vec<_> = analysis
                .writes(inst)
                .map(|reg| {
                    analysis.function().register_name(reg).trim_start_matches('%').to_owned()
                })
                .collect();
            let variation = if uniformity.varies(inst) { "varying" } else { "uniform" };
            (!names.is_empty()).then(|| ValueFacts {
                name: names.join(","),
                text: analysis.text(inst),
                variation: variation.into(),
            })
        };
        let block = |block| BlockFacts {
            is_convergent: uniformity.is_convergent(block),
            has_divergent_branch: graph.successors(block).nth(1).is_some()
                && graph.insts(block).next_back().is_some_and(|last| uniformity.varies(last)),
            values: graph.insts(block).filter_map(value).collect(),
        };
        Self(graph.nodes().map(block).collect())
    }

    fn blocks(&self, test: impl Fn(&BlockFacts) -> bool) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(move |&block| test(&self.0[block]))
    }
}

impl BlockFacts {
    fn summary(&self) -> String {
        let branch = if self.has_divergent_branch { ", with a divergent branch" } else { "" };
        format!("{}{branch}", if self.is_convergent { "convergent" } else { "divergent" })
    }
}

impl Finding for Uniformity {
    fn write_text(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        for (block, facts) in self.0.iter().enumerate() {
            writeln!(out, "  {}: {}", cfg.label(block), facts.summary())?;
            for ValueFacts { text, variation, .. } in &facts.values {
                writeln!(out, "    {variation:8} {}", printable(text))?;
            }
        }
        Ok(())
    }

    fn write_json(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        let blocks = cfg.json_list(self.blocks(|facts| !facts.is_convergent));
        let branches = cfg.json_list(self.blocks(|facts| facts.has_divergent_branch));
        write!(out, r#""divergent_blocks":{blocks},"divergent_branches":{branches},"values":"#)?;
        let values = self
            .0
            .iter()
            .enumerate()
            .flat_map(|(block, facts)| facts.values.iter().map(move |value| (block, value)));
        write_joined(out, "[]", values, |out, (block, value)| {
            write!(
                out,
                "{}",
                json!({ "name": value.name, "block": cfg.json(block), "variation": value.variation })
            )
        })
    }

    fn diagram(&self, cfg: &Cfg) -> Diagram {
        let mut diagram = cfg.diagram();
        self.0.iter().enumerate().for_each(|(block, facts)| diagram.note(block, &facts.summary()));
        diagram
    }
}
