//! The values that a branch or a switch makes constant in the blocks that one of its edges guards.
//!
//! A branch on poison or on an open choice of `undef` is undefined behaviour, so what it shows holds
//! for whatever its operands stand for. Equal pointers may differ in provenance, and equal floats in
//! sign, so only integers are replaced.

use hashbrown::HashMap;
use passwright_core::{IntOp, IntPredicate};
use passwright_ir::{Block, Constant, Context, Function, Inst, Op, Value};
use smallvec::SmallVec;

use super::Leaders;
use crate::marks::Marks;

/// How many parts of one condition are looked at.
const MOST_PARTS: usize = 8;

pub(super) struct Guards {
    /// For each leader, the latest block that knows it, and its value there.
    known: HashMap<Value, (Block, Constant)>,
    /// The instructions in `known`, to spare most operands a look there.
    insts: Marks<Inst>,
}

impl Guards {
    pub fn new(function: &Function) -> Self {
        Self { known: HashMap::new(), insts: Marks::new(function.inst_bound()) }
    }

    pub fn constant(&self, function: &Function, value: Value, block: Block) -> Option<Constant> {
        if !value.as_inst().map_or(value.as_param().is_some(), |inst| self.insts.contains(inst)) {
            return None;
        }
        let &(guarded, constant) = self.known.get(&value)?;
        function.dominators().dominates(guarded, block).then_some(constant)
    }

    /// Learns what the edge into `block` shows. Blocks come in a preorder of the dominator tree.
    pub fn enter(&mut self, function: &Function, cx: &Context, leaders: &Leaders, block: Block) {
        let Some(edge) = function.only_use(block) else { return };
        let operands = function.operands(edge.user);
        let constant = match function.op(edge.user) {
            Op::Branch => Some(Constant::from(edge.index == 1)),
            Op::Switch if edge.index > 1 => operands[edge.index - 1].as_constant(),
            _ => None,
        };
        let mut pending: SmallVec<[(Value, Constant); 4]> =
            constant.map(|it| (operands[0], it)).into_iter().collect();
        for _ in 0..MOST_PARTS {
            let Some((value, constant)) = pending.pop() else { break };
            let leader = leaders.of(value);
            if leader.as_constant().is_some() || self.constant(function, leader, block).is_some() {
                continue;
            }
            self.known.insert(leader, (block, constant));
            let Some(inst) = leader.as_inst() else { continue };
            self.insts.insert(inst);
            let (yes, no) = (Value::from(Constant::TRUE), Value::from(Constant::FALSE));
            match (function.op(inst), function.operands(inst), constant) {
                (Op::Int(IntOp::And), &[a, b], Constant::TRUE)
                | (Op::Int(IntOp::Or), &[a, b], Constant::FALSE) => {
                    pending.extend([(a, constant), (b, constant)])
                }
                (Op::Select, &[a, b, other], Constant::TRUE) if other == no => {
                    pending.extend([(a, constant), (b, constant)])
                }
                (Op::Select, &[a, other, b], Constant::FALSE) if other == yes => {
                    pending.extend([(a, constant), (b, constant)])
                }
                (Op::ICmp(IntPredicate::Eq), &[a, b], Constant::TRUE)
                | (Op::ICmp(IntPredicate::Ne), &[a, b], Constant::FALSE) => pending.extend(
                    b.as_constant().filter(|&it| cx.as_int(it).is_some()).map(|it| (a, it)),
                ),
                _ => {}
            }
        }
    }
}
