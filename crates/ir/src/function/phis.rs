//! Phis and their inputs.

use super::Function;
use crate::{Block, Inst, Op, Value};

impl Function {
    /// The phis at the start of `block`.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone + use<'_> {
        self.insts(block).take_while(|&inst| matches!(self.op(inst), Op::Phi))
    }

    /// Each input of `phi`, with the block that it comes from.
    #[inline]
    pub fn phi_inputs(
        &self,
        phi: Inst,
    ) -> impl ExactSizeIterator<Item = (Value, Block)> + Clone + use<'_> {
        let pairs = self.operands(phi).as_chunks().0.iter();
        pairs.map(|&[value, block]| {
            (value, block.as_block().expect("a phi pairs values with blocks"))
        })
    }

    /// The number of an input of `phi` that comes from `block`. The search runs from both ends of
    /// the edge, so it is quick unless both `phi` and the phis after `block` have many inputs.
    pub fn find_phi_input(&self, phi: Inst, block: Block) -> Option<usize> {
        let from_both_ends = self.phi_inputs(phi).enumerate().zip(self.phi_uses(block));
        for ((number, (_, source)), named) in from_both_ends {
            if source == block {
                return Some(number);
            }
            if named.user == phi {
                return Some(named.index / 2);
            }
        }
        None
    }

    /// The value of `phi` when control comes from `block`.
    pub fn phi_input(&self, phi: Inst, block: Block) -> Option<Value> {
        self.find_phi_input(phi, block).map(|number| self.operand(phi, 2 * number))
    }

    /// Adds an input to `phi`.
    pub fn add_phi_input(&mut self, phi: Inst, value: impl Into<Value>, block: Block) {
        self.push_operand(phi, value);
        self.push_operand(phi, block);
    }

    /// Removes the input `number` of `phi`. The last input takes its place.
    pub fn remove_phi_input(&mut self, phi: Inst, number: usize) {
        let last = self.operands(phi).len() - 2;
        for half in (0..2).filter(|_| 2 * number != last) {
            self.set_operand(phi, 2 * number + half, self.operand(phi, last + half));
        }
        self.truncate_operands(phi, last);
    }

    /// Removes from each phi of `to` one input that comes from `from`, for an edge that is gone.
    pub fn remove_phi_edge(&mut self, from: Block, to: Block) {
        let mut next = self.first_inst(to);
        while let Some(phi) = next.filter(|&inst| matches!(self.op(inst), Op::Phi)) {
            if let Some(number) = self.find_phi_input(phi, from) {
                self.remove_phi_input(phi, number);
            }
            next = self.next_inst(phi);
        }
    }
}
