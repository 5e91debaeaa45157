//! Dominators, post-dominators and their frontiers.

use std::io::{self, Write};

use passwright::flow::{Dominators, Frontiers, Graph, PostDominators};

use super::{Cfg, Diagram, Finding, indent, write_joined};

/// Each block of a forest with its parent, in preorder.
pub struct Tree(Vec<(usize, Option<usize>)>);

impl Tree {
    pub fn dominators(cfg: &Cfg) -> Self {
        let tree = Dominators::new(cfg);
        Self(
            tree.preorder().iter().map(|&block| (block, tree.immediate_dominator(block))).collect(),
        )
    }

    pub fn post_dominators(cfg: &Cfg) -> Self {
        let tree = PostDominators::new(cfg);
        Self(
            tree.preorder()
                .iter()
                .map(|&block| (block, tree.immediate_post_dominator(block)))
                .collect(),
        )
    }
}

impl Finding for Tree {
    fn write_text(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        let mut depths = vec![0; cfg.blocks.len()];
        for &(block, parent) in &self.0 {
            depths[block] = parent.map_or(0, |parent| depths[parent] + 1);
            writeln!(out, "{}{}", indent(depths[block]), cfg.label(block))?;
        }
        Ok(())
    }

    fn write_json(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        write!(out, r#""idom":"#)?;
        write_joined(out, "{}", self.0.iter(), |out, &(block, parent)| {
            write!(out, "{}:{}", cfg.json(block), cfg.json(parent))
        })
    }

    fn diagram(&self, cfg: &Cfg) -> Diagram {
        let edges = self.0.iter().filter_map(|&(block, parent)| Some((parent?, block)));
        let blocks = self.0.iter().map(|&(block, _)| block);
        Diagram::from_edges(blocks, edges, &cfg.name, |block| &cfg.blocks[block])
    }
}

pub struct BothFrontiers {
    reachable: Vec<usize>,
    dominance: Frontiers<usize>,
    control: Frontiers<usize>,
}

impl BothFrontiers {
    pub fn new(cfg: &Cfg) -> Self {
        let dominators = Dominators::new(cfg);
        Self {
            reachable: cfg.nodes().filter(|&block| dominators.is_reachable(block)).collect(),
            dominance: Frontiers::new(cfg, &dominators),
            control: Frontiers::control_dependence(cfg, &PostDominators::new(cfg)),
        }
    }

    fn describe(&self, cfg: &Cfg, block: usize) -> [String; 2] {
        [
            format!("frontier {}", cfg.labels(self.dominance.of(block))),
            format!("depends on {}", cfg.labels(self.control.of(block))),
        ]
    }
}

impl Finding for BothFrontiers {
    fn write_text(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        for &block in &self.reachable {
            writeln!(out, "  {}: {}", cfg.label(block), self.describe(cfg, block).join("; "))?;
        }
        Ok(())
    }

    fn write_json(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        for (key, frontiers) in
            [(r#""frontiers":"#, &self.dominance), (r#","depends_on":"#, &self.control)]
        {
            write!(out, "{key}")?;
            write_joined(out, "{}", self.reachable.iter(), |out, &block| {
                write!(out, "{}:{}", cfg.json(block), cfg.json_list(frontiers.of(block)))
            })?;
        }
        Ok(())
    }

    fn diagram(&self, cfg: &Cfg) -> Diagram {
        let mut diagram = cfg.diagram();
        for &block in &self.reachable {
            self.describe(cfg, block).iter().for_each(|line| diagram.note(block, line));
        }
        diagram
    }
}
