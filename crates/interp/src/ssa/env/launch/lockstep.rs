//! Runs the lanes of a warp in step, for code that shares volatile local memory without barriers.
//!
//! A lane stops before and after each such access, where branches join, and at the start of each
//! iteration of a loop.
//! When no lane of the warp can run, those that are furthest behind go on together. That is how
//! GPUs without a reconvergence stack schedule lanes (Collange, "Stack-less SIMT reconvergence at
//! low cost", 2011), and on structured code it gives what a stack gives.

use super::WorkGroup;
use crate::ssa::code::Convergence;
use crate::ssa::machine::Machine;
use crate::stop::Step;
use crate::threads::{Fences, Pause};

impl<'a> Machine<'a, WorkGroup<'a>> {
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
        let (place, group) = (self.frame().place(), &mut self.env);
        let orders = why == Convergence::Access && group.scheduler.launch().warps_in_step;
        let fences = Fences { local: orders, global: false };
        group.scheduler.set_progress(progress);
        group.pause = Some(Pause::Converge { fences, place });
        Ok(())
    }
}
