//! Runs the lanes of a warp in step, for code that shares volatile local memory without barriers.
//!
//! A lane stops before and after each such access, and at the start of each iteration of a loop.
//! When no lane of the warp can run, those that are furthest behind go on together. That is how
//! GPUs without a reconvergence stack schedule lanes (Collange, "Stack-less SIMT reconvergence at
//! low cost", 2011), and on structured code it gives what a stack gives.

use hashbrown::HashSet;
use passwright_core::AddressSpace;
use passwright_ir::{Block, Context, Function, Inst, Module};

use super::code::Convergence;
use super::kernel::LOCAL;
use super::machine::Machine;
use crate::stop::Step;
use crate::threads::{Fences, Pause};

/// Whether `inst` is a volatile access that may be to local memory.
pub(super) fn keeps_in_step(cx: &Context, function: &Function, inst: Inst) -> bool {
    /// The generic address spaces of NVPTX and of SPIR.
    const GENERIC: [AddressSpace; 2] = [AddressSpace(0), AddressSpace(4)];
    function.memory_access(cx, inst).is_some_and(|access| {
        let space = cx.address_space(function.value_type(cx, access.address));
        access.access.volatile
            && space.is_some_and(|space| space == LOCAL || GENERIC.contains(&space))
    })
}

/// Whether `kernel`, or a function that it names, has such an access.
pub(super) fn is_needed(module: &Module, kernel: &Function) -> bool {
    let (cx, mut pending, mut seen) = (module.context(), vec![kernel], HashSet::new());
    while let Some(function) = pending.pop() {
        for inst in function.all_insts() {
            if keeps_in_step(cx, function, inst) {
                return true;
            }
            let named = function.operands(inst).iter().filter_map(|&operand| cx.as_global(operand));
            pending
                .extend(named.filter(|&it| seen.insert(it)).filter_map(|it| module.function(it)));
        }
    }
    false
}

pub(super) fn is_loop_header(function: &Function, block: Block) -> bool {
    function.loops().innermost(block).is_some_and(|inner| inner.header() == block)
}

impl Machine<'_> {
    pub(super) fn converge(&mut self, why: Convergence) -> Step {
        // Actions are in reverse postorder. With the headers of the loops around it in front, an
        // action in a loop also comes before those after the loop.
        let mut progress = Vec::new();
        for frame in &self.thread.frames {
            let (function, outer) = (frame.code.function, progress.len());
            let innermost = function.loops().innermost(function.block_of(frame.site().inst));
            let loops = std::iter::successors(innermost, |inner| inner.parent());
            progress.extend(loops.map(|around| frame.code.block_starts[around.header()]));
            progress[outer..].reverse();
            progress.push(frame.pc as u32);
        }
        if why == Convergence::Iteration {
            // The next iteration comes after all of this one.
            progress.pop();
            progress.push(u32::MAX);
        }
        self.spend(progress.len() as u64)?;
        let (place, team) = (self.frame().place(), self.team());
        let orders = why == Convergence::Access && team.scheduler.launch().warps_in_step;
        let fences = Fences { local: orders, global: false };
        team.scheduler.set_progress(progress);
        team.pause = Some(Pause::Converge { fences, place });
        Ok(())
    }
}
