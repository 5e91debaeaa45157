//! The shape of a function's control flow, before any instruction exists.
//!
//! Blocks are numbered in the order of the text. Every block that runs can be reached by forward
//! edges alone, so its dominators come before it.

use super::recipe::{Feature, Weights};
use crate::Dice;

/// How a block ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Jump,
    Branch,
    Switch,
    Indirect,
    /// To a normal block and a landing pad.
    Invoke,
    /// Back to the first target a bounded number of times, and then on to the second.
    Repeat,
    /// Back to the first target or on to the second, as any condition says.
    RepeatFreely,
    Return,
    Unreachable,
}

#[derive(Clone)]
pub(super) struct Node {
    pub exit: Exit,
    pub targets: Vec<usize>,
    /// The source of each edge into the block.
    pub sources: Vec<usize>,
    /// A bit for each dominator. A block that never runs counts only the entry and itself.
    dominators: u64,
    pub runs: bool,
    pub is_pad: bool,
}

pub(super) struct Skeleton {
    pub nodes: Vec<Node>,
}

impl Skeleton {
    pub fn new(dice: &mut Dice, weights: Weights, count: usize) -> Self {
        let (targets, sources) = (Vec::new(), Vec::new());
        let node = Node {
            exit: Exit::Return,
            targets,
            sources,
            dominators: 0,
            runs: false,
            is_pad: false,
        };
        let mut skeleton = Self { nodes: vec![node; count] };
        skeleton.nodes[0].runs = true;
        for at in 0..count - 1 {
            skeleton.find_dominators(at + 1);
            let (exit, targets) = skeleton.choose_exit(dice, weights, at);
            let runs = skeleton.nodes[at].runs;
            for &target in &targets {
                skeleton.nodes[target].sources.push(at);
                skeleton.nodes[target].runs |= runs;
            }
            (skeleton.nodes[at].exit, skeleton.nodes[at].targets) = (exit, targets);
        }
        skeleton.find_dominators(count);
        skeleton
    }

    pub fn dominates(&self, above: usize, below: usize) -> bool {
        self.nodes[below].dominators >> above & 1 != 0
    }

    /// The nearest dominator of a block other than the entry.
    pub fn parent(&self, at: usize) -> usize {
        (self.nodes[at].dominators & !(1 << at)).ilog2() as usize
    }

    /// Works out the dominators of the first `count` blocks from the edges so far.
    fn find_dominators(&mut self, count: usize) {
        let nodes = &mut self.nodes[..count];
        for (at, node) in nodes.iter_mut().enumerate() {
            node.dominators = if at > 0 && node.runs { u64::MAX } else { 1 | 1 << at };
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for at in 1..count {
                let sources = nodes[at].sources.iter().map(|&source| &nodes[source]);
                let sets = sources.filter(|source| source.runs).map(|source| source.dominators);
                let set = sets.reduce(|all, set| all & set).unwrap_or(1) | 1 << at;
                changed |= std::mem::replace(&mut nodes[at].dominators, set) != set;
            }
        }
    }

    fn choose_exit(&mut self, dice: &mut Dice, weights: Weights, at: usize) -> (Exit, Vec<usize>) {
        let (nodes, last) = (&self.nodes, self.nodes.len() - 1);
        let next = &nodes[at + 1];
        let must_go_on = !next.runs && !next.is_pad && !dice.chance(weights[Feature::DeadBlocks]);
        let ahead: Vec<_> = (at + 1..=last).filter(|&block| !nodes[block].is_pad).collect();
        let free = |&block: &usize| nodes[block].is_pad || nodes[block].sources.is_empty();
        let pads: Vec<_> = (at + 2..last).filter(free).take(3).collect();
        let reenterable = |&block: &usize| block == at || nodes[block].runs;
        let behind: Vec<_> =
            (1..=at).rev().filter(reenterable).filter(|&b| !nodes[b].is_pad).collect();
        let headers: Vec<_> = behind.iter().copied().filter(|&b| self.dominates(b, at)).collect();
        let given =
            |choices: &[usize], feature| if choices.is_empty() { 0 } else { weights[feature] };
        let stop = |weight| if must_go_on { 0 } else { weight };
        let none = &[][..];
        let (exit, special) = dice.weighted(&[
            (30, (Exit::Jump, none)),
            (weights[Feature::Branches], (Exit::Branch, none)),
            (weights[Feature::Switches], (Exit::Switch, none)),
            (weights[Feature::IndirectBranches], (Exit::Indirect, none)),
            (given(&pads, Feature::Exceptions), (Exit::Invoke, &pads)),
            (given(&headers, Feature::Loops), (Exit::Repeat, &headers)),
            (given(&behind, Feature::Irreducible), (Exit::Repeat, &behind)),
            (given(&behind, Feature::EndlessLoops), (Exit::RepeatFreely, &behind)),
            (stop(6), (Exit::Return, none)),
            (stop(weights[Feature::Unreachable]), (Exit::Unreachable, none)),
        ]);
        let special = (!special.is_empty()).then(|| near(dice, special));
        let count = match exit {
            Exit::Return | Exit::Unreachable => 0,
            Exit::Branch => 2,
            Exit::Switch | Exit::Indirect => dice.between(1..=4),
            _ => 1,
        };
        let mut targets = Vec::new();
        for _ in 0..count {
            // A target that repeats is a corner case, so it isn't left to chance.
            let may_repeat = dice.chance(if exit == Exit::Switch { 40 } else { 8 });
            let fits =
                |block: &usize| Some(*block) != special && (may_repeat || !targets.contains(block));
            let choices: Vec<_> = ahead.iter().copied().filter(fits).collect();
            targets.push(match choices[..] {
                [] => last,
                [first, ..] if targets.is_empty() && must_go_on => first,
                // Over the other arm of a diamond.
                [_, second, ..] if exit == Exit::Jump && dice.chance(50) => second,
                _ => near(dice, &choices),
            });
        }
        let turn = dice.below(targets.len());
        targets.rotate_left(turn);
        match (exit, special) {
            (Exit::Invoke, Some(pad)) => {
                self.nodes[pad].is_pad = true;
                targets.push(pad);
            }
            (_, Some(back)) => targets.insert(0, back),
            _ => {}
        }
        (exit, targets)
    }
}

/// One of `blocks`, most often one of the first.
fn near(dice: &mut Dice, blocks: &[usize]) -> usize {
    let reach = dice.weighted(&[(4, 1), (4, 3), (2, blocks.len())]);
    dice.pick(&blocks[..reach.min(blocks.len())])
}
