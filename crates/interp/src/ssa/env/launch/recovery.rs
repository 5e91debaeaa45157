//! Goes on after undefined behaviour, in a launch that [recovers](crate::threads::Launch::recovers),
//! so that one run shows every place that is at fault.

use passwright_ir::Op;

use super::WorkGroup;
use crate::ssa::code::{Action, Code};
use crate::ssa::machine::{Machine, Thread};
use crate::stop::{Step, Stop};
use crate::threads::Fault;
use crate::word::Word;

impl<'a> Machine<'a, WorkGroup<'a>> {
    /// Ends the launch with `stop`, or only warns of it.
    pub(super) fn survive(&mut self, stop: Box<Stop>) -> Step {
        if !self.env.scheduler.launch().recovers || !matches!(*stop, Stop::Undefined(_)) {
            return Err(stop);
        }
        self.warn_or_stop(*stop)?;
        self.env.fault = None;
        Ok(())
    }

    /// The same for a fault, which may recur at every access, and so is put into words only once.
    pub(super) fn survive_fault(&mut self, fault: Box<Fault>) -> Step {
        if !self.env.survived.insert((fault.hazard, fault.participant.place)) {
            return Ok(());
        }
        let stop = self.report_fault(fault);
        self.survive(Box::new(stop))
    }

    /// Gets past the action at `pc`, which has failed in a stack of `depth` frames. A work-item
    /// that has no way on is left without frames.
    pub(super) fn pass_over(&mut self, code: &Code<'a>, pc: usize, depth: usize) {
        self.env.suspects.clear();
        self.env.taints.forget_stores();
        if self.thread.frames.len() == depth && !matches!(code.actions[pc], Action::Refuse(_)) {
            self.frame_mut().pc = pc;
            if self.define_operands(code, pc) {
                return;
            }
            if !code.function.op(code.details[pc].inst).is_terminator() {
                let result = code.result(pc);
                self.write(result, &result.shape.filled(|_| Word::new(0)));
                return self.advance();
            }
        }
        self.release_stack((0, 0));
        self.thread = Thread::default();
    }

    /// Replaces `undef` and poison among the operands at `pc`, and gives whether there was any.
    fn define_operands(&mut self, code: &Code<'a>, pc: usize) -> bool {
        let (base, mut was_any) = (self.frame().base, false);
        for slot in code.operands(pc) {
            let start = base + slot.start as usize;
            for word in &mut self.thread.registers[start..][..slot.shape.words] {
                if !word.is_defined() {
                    (*word, was_any) = (Word::new(word.bits), true);
                }
            }
        }
        was_any
    }

    /// Reports the running instruction if it is a store, and all that it stores is uninitialised.
    pub(super) fn require_initialised_value(&mut self) -> Step {
        let Some(frame) = self.thread.frames.last() else { return Ok(()) };
        let is_store = matches!(frame.code.function.op(frame.site().inst), Op::Store(_));
        let words = || self.words(&frame.code.operands(frame.pc)[0]);
        if !is_store || words().iter().any(|word| word.undef == 0) {
            return Ok(());
        }
        self.warn_or_stop(Stop::Undefined(
            "an uninitialised value is stored in global memory".into(),
        ))
    }
}
