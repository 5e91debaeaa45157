//! Loops, cycles and regions.

use std::io::{self, Write};

use passwright::flow::{Cycles, Dominators, Loop, Loops, PostDominators, Region, Regions};
use serde_json::json;

use super::{Cfg, Diagram, Finding, indent, write_joined};

pub enum LoopNest {
    Loops(Loops<usize>),
    Cycles(Cycles<usize>),
}

impl LoopNest {
    pub fn loops(cfg: &Cfg) -> Self {
        Self::Loops(Loops::new(cfg, &Dominators::new(cfg)))
    }

    pub fn cycles(cfg: &Cfg) -> Self {
        Self::Cycles(Cycles::new(cfg))
    }

    fn all(&self) -> (&'static str, Vec<Loop<'_, usize>>) {
        match self {
            Self::Loops(loops) => ("loop", loops.iter().collect()),
            Self::Cycles(cycles) => ("cycle", cycles.iter().collect()),
        }
    }
}

fn loop_title(cfg: &Cfg, noun: &str, found: Loop<'_, usize>) -> String {
    let adjective = if found.is_reducible() { "" } else { "irreducible " };
    format!("{adjective}{noun} {}", cfg.label(found.header()))
}

impl Finding for LoopNest {
    fn write_text(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        let (noun, all) = self.all();
        if all.is_empty() {
            writeln!(out, "  no {noun}s")?;
        }
        for found in all {
            write!(out, "{}{}: ", indent(found.depth() - 1), loop_title(cfg, noun, found))?;
            write!(out, "blocks {}", cfg.labels(found.own_nodes().iter().copied()))?;
            if !found.is_reducible() {
                write!(out, "; entries {}", cfg.labels(found.entries()))?;
            }
            let latches = cfg.labels(found.latches().iter().copied());
            let (exits, preheader) = (cfg.labels(found.exits()), cfg.labels(found.preheader()));
            writeln!(out, "; latches {latches}; exits {exits}; preheader {preheader}")?;
        }
        Ok(())
    }

    fn write_json(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        let (noun, all) = self.all();
        write!(out, r#""{noun}s":"#)?;
        write_joined(out, "[]", all.into_iter(), |out, found| {
            let mut object = json!({
                "header": cfg.json(found.header()),
                "depth": found.depth(),
                "blocks": cfg.json_list(found.nodes().iter().copied()),
                "latches": cfg.json_list(found.latches().iter().copied()),
                "exits": cfg.json_list(found.exits()),
                "preheader": cfg.json(found.preheader()),
            });
            if let Self::Cycles(_) = self {
                object["entries"] = cfg.json_list(found.entries());
            }
            write!(out, "{object}")
        })
    }

    fn diagram(&self, cfg: &Cfg) -> Diagram {
        let mut diagram = cfg.diagram();
        let (noun, all) = self.all();
        for found in all {
            diagram.add_group(&loop_title(cfg, noun, found), found.depth(), found.own_nodes());
        }
        diagram
    }
}

pub fn regions(cfg: &Cfg) -> Regions<usize> {
    Regions::new(cfg, &Dominators::new(cfg), &PostDominators::new(cfg))
}

fn region_title(cfg: &Cfg, region: Region<'_, usize>) -> String {
    let exit = region.exit().map_or_else(|| "(return)".to_owned(), |exit| cfg.label(exit));
    format!("{} => {exit}", cfg.label(region.entry()))
}

impl Finding for Regions<usize> {
    fn write_text(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        for region in self.iter() {
            let blocks = cfg.labels(region.own_nodes().iter().copied());
            writeln!(
                out,
                "{}region {}: blocks {blocks}",
                indent(region.depth()),
                region_title(cfg, region)
            )?;
        }
        Ok(())
    }

    fn write_json(&self, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
        write!(out, r#""regions":"#)?;
        write_joined(out, "[]", self.iter(), |out, region| {
            let (entry, exit) = (cfg.json(region.entry()), cfg.json(region.exit()));
            write!(out, "{}", json!({ "entry": entry, "exit": exit, "depth": region.depth() }))
        })
    }

    fn diagram(&self, cfg: &Cfg) -> Diagram {
        let mut diagram = cfg.diagram();
        for region in self.iter().skip(1) {
            diagram.add_group(&region_title(cfg, region), region.depth(), region.own_nodes());
        }
        diagram
    }
}
