//! Removes phis that choose nothing, and phis that repeat another.

use passwright_ir::{Block, Function, Inst, Op, Value};
use smallvec::SmallVec;

use super::Simplifier;

/// How many earlier phis of its block a phi is compared with.
const WINDOW: usize = 32;

impl Simplifier<'_> {
    pub(super) fn simplify_phis(&mut self, block: Block) {
        let mut kept: SmallVec<[Inst; 8]> = SmallVec::new();
        let mut next = self.function.first_inst(block);
        while let Some(phi) = next.filter(|&inst| matches!(self.function.op(inst), Op::Phi)) {
            next = self.function.next_inst(phi);
            let twin = || {
                kept.iter().rev().take(WINDOW).find(|&&other| are_twins(self.function, phi, other))
            };
            let Some(value) =
                only_input(self.function, phi).or_else(|| twin().map(|&twin| twin.into()))
            else {
                kept.push(phi);
                continue;
            };
            let steered = self.function.users(phi).filter(|&user| {
                matches!(self.function.op(user), Op::Phi | Op::Branch | Op::Switch)
            });
            for user in steered.collect::<SmallVec<[_; 8]>>() {
                self.enqueue(self.function.block_of(user));
            }
            self.function.replace_inst(phi, value);
            self.enqueue_around(block);
        }
    }
}

fn only_input(function: &Function, phi: Inst) -> Option<Value> {
    let mut inputs =
        function.phi_inputs(phi).map(|(value, _)| value).filter(|&value| value != phi.into());
    let first = inputs.next()?;
    inputs.all(|other| other == first).then_some(first)
}

fn are_twins(function: &Function, a: Inst, b: Inst) -> bool {
    let (a_data, b_data) = (function.inst(a), function.inst(b));
    (a_data.ty, a_data.flags) == (b_data.ty, b_data.flags)
        && function.operands(a) == function.operands(b)
}
