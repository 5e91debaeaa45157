//! Analyses of the control-flow graph, which are computed on demand and can't go stale: they are
//! only lent out, and every edit of an edge or a block drops them.

use std::sync::OnceLock;

use passwright_flow::{Dominators, Graph, Loops, PostDominators};

use super::{Function, Use};
use crate::{Block, Inst, Op, Value};

#[derive(Clone, Default)]
pub(super) struct Analyses(OnceLock<Box<Cached>>);

#[derive(Clone, Default)]
struct Cached {
    dominators: OnceLock<Dominators<Block>>,
    post_dominators: OnceLock<PostDominators<Block>>,
    loops: OnceLock<Loops<Block>>,
}

impl Analyses {
    #[inline(always)]
    pub fn clear(&mut self) {
        if self.0.get_mut().is_some() {
            self.drop_all();
        }
    }

    #[inline(never)]
    fn drop_all(&mut self) {
        self.0.take();
    }

    #[inline]
    fn cached(&self) -> &Cached {
        self.0.get_or_init(Box::default)
    }
}

impl Graph for Function {
    type Node = Block;

    fn node_bound(&self) -> usize {
        self.block_bound()
    }

    fn entry(&self) -> Block {
        self.entry()
    }

    #[inline]
    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.successors(block)
    }

    fn nodes(&self) -> impl Iterator<Item = Block> {
        self.blocks()
    }
}

impl Function {
    /// The dominator tree. Asking again costs nothing until the graph changes.
    #[inline]
    pub fn dominators(&self) -> &Dominators<Block> {
        self.analyses.cached().dominators.get_or_init(|| Dominators::new(self))
    }

    /// The post-dominator tree.
    pub fn post_dominators(&self) -> &PostDominators<Block> {
        self.analyses.cached().post_dominators.get_or_init(|| PostDominators::new(self))
    }

    /// The natural loops.
    pub fn loops(&self) -> &Loops<Block> {
        self.analyses.cached().loops.get_or_init(|| Loops::new(self, self.dominators()))
    }

    /// Whether `value` is always computed before control reaches `inst`. Everything dominates
    /// unreachable code.
    #[inline]
    pub fn dominates(&self, value: impl Into<Value>, inst: Inst) -> bool {
        let Some(definition) = value.into().as_inst() else { return true };
        let block = self.block_of(inst);
        if self.block_of(definition) == block {
            self.comes_before(definition, inst) || !self.dominators().is_reachable(block)
        } else {
            self.dominates_block(definition, block)
        }
    }

    /// Whether `value` can be the operand `at`. A phi reads an input at the end of the block that
    /// it comes from.
    #[inline]
    pub fn dominates_use(&self, value: impl Into<Value>, at: Use) -> bool {
        let Some(definition) = value.into().as_inst() else { return true };
        if !matches!(self.op(at.user), Op::Phi) {
            return self.dominates(definition, at.user);
        }
        let Some(source) = self.operand(at.user, at.index | 1).as_block() else { return false };
        if self.block_of(definition) != source {
            return self.dominates_block(definition, source);
        }
        self.result_block(definition).is_none_or(|normal| normal == self.block_of(at.user))
            || self.dominates_block(definition, source)
    }

    /// Where an `invoke` goes when it has a result.
    #[inline]
    fn result_block(&self, inst: Inst) -> Option<Block> {
        let Op::Invoke(_) = self.op(inst) else { return None };
        self.operands(inst).iter().rev().nth(1)?.as_block()
    }

    #[inline]
    fn dominates_block(&self, definition: Inst, block: Block) -> bool {
        let dominators = self.dominators();
        let home = self.block_of(definition);
        let Some(normal) = self.result_block(definition) else {
            return dominators.dominates(home, block);
        };
        // The edge to the normal block dominates what that block does, if no other way leads in.
        let only_way_in = |source| source == home || dominators.dominates(normal, source);
        !dominators.is_reachable(block)
            || dominators.dominates(normal, block) && self.predecessors(normal).all(only_way_in)
    }
}
