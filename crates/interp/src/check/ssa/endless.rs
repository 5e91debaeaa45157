//! Finds loops that never end, because their whole state comes round again.
//!
//! The state is saved after 8, 16, 32… rounds, and later rounds are compared with it. This is
//! Brent's way of finding a cycle (1980).

use passwright_ir::{Attr, Block};

use super::environment::CheckState;
use super::event::{Effects, EventKind};
use super::unmodelled::must_progress;
use crate::ssa::code::Code;
use crate::ssa::machine::{Frame, Machine};
use crate::ssa::value::Role;
use crate::stop::{Step, undefined};
use crate::word::Word;

/// The most registers that are compared with one saved state, over all rounds.
const MOST_COMPARED: usize = 1 << 13;

#[derive(Default)]
pub(super) struct CycleFinder {
    /// The rounds of all loops in this run.
    rounds: u64,
    /// The action, the frame, and the counts of all that reaches the run from outside.
    place: Option<[u64; 5]>,
    registers: Vec<Word>,
    /// A hash of memory, which is only taken once the registers have repeated.
    memory: Option<u64>,
    compared: usize,
}

impl CycleFinder {
    pub fn clear(&mut self) {
        (self.rounds, self.place) = (0, None);
    }
}

impl<'a> Machine<'a, CheckState<'a>> {
    /// Sees the start of another round of a loop, at the action `pc`.
    pub(super) fn watch_for_cycle(&mut self, code: &Code<'a>, pc: usize) -> Step {
        let (frame, world) =
            (self.thread.frames.last().expect("a function is running"), &self.env.world);
        let registers = &self.thread.registers[frame.base..][..code.first_constant as usize];
        let choices = world.nondeterminism.choices.count();
        let place =
            Some([pc as u64, frame.activation, world.event_count(), world.run.atomics, choices]);
        let finder = &mut self.env.cycle;
        finder.rounds += 1;
        if finder.place == place && finder.compared < MOST_COMPARED {
            finder.compared += registers.len().min(MOST_COMPARED / 8);
            if finder.registers == registers {
                let memory = Some(self.memory.digest());
                if std::mem::replace(&mut finder.memory, memory) == memory {
                    return self.hang(code, code.function.block_of(code.details[pc].inst));
                }
            }
        }
        if finder.rounds >= 8 && finder.rounds.is_power_of_two() {
            (finder.place, finder.memory, finder.compared) = (place, None, 0);
            finder.registers.clear();
            finder.registers.extend_from_slice(registers);
        }
        Ok(())
    }

    /// Ends a run that will come back to `header` for ever.
    fn hang(&mut self, code: &Code<'a>, header: Block) -> Step {
        let (cx, function) = (self.image.cx, code.function);
        let promises = |frame: &Frame<'_>| {
            let has = |kind| cx.function_has(frame.code.function.global(), kind);
            has(Attr::MustProgress) || has(Attr::WillReturn)
        };
        // The cycle is in the loop of `header` or in one around it, and we don't know which.
        let around =
            std::iter::successors(function.loops().innermost(header), |inner| inner.parent());
        let promised: Vec<bool> = around
            .map(|it| {
                let latches =
                    function.predecessors(it.header()).filter(|&block| it.contains(block));
                latches
                    .filter_map(|block| function.terminator(block))
                    .any(|branch| must_progress(cx, function, branch))
            })
            .collect();
        let is_sure = self.thread.frames.iter().any(promises) || promised.last() == Some(&true);
        if is_sure || (self.role() == Role::Original && promised.contains(&true)) {
            return undefined("a loop that must make progress never ends");
        }
        let effects = Effects { never_returns: true, ..Effects::default() };
        self.env.world.event(&mut self.memory, EventKind::Hang, &[], effects, None).map(drop)
    }
}
