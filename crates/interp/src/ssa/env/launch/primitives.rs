//! Barriers, and the other [`Primitive`]s that the inner loop doesn't answer.

use super::WorkGroup;
use crate::choices::mix;
use crate::memory::{Allocation, Byte, Kind};
use crate::ssa::code::{Code, Slot};
use crate::ssa::machine::Machine;
use crate::ssa::primitive::Primitive;
use crate::stop::{Step, unsupported};
use crate::threads::{Agreement, Barrier, Fences, Hazard, Pause};
use crate::word::Word;

impl<'a> Machine<'a, WorkGroup<'a>> {
    /// Runs a primitive that has no shortcut. At a barrier, the thread stays at the call.
    pub(super) fn run_primitive(&mut self, code: &Code<'a>, pc: usize, which: Primitive) -> Step {
        // The callee comes first.
        let (slots, place) = (&code.operands(pc)[1..], self.frame().place());
        let argument = |machine: &Self, index: usize| machine.words(&slots[index])[0];
        let result = match which {
            Primitive::Query(_) => return unsupported("a dimension that is not 0, 1 or 2"),
            Primitive::Scratch(bytes) => {
                let size = self.env.scheduler.launch().items_per_group() * u64::from(bytes);
                let what = Allocation { kind: Kind::Stack, size, fill: Byte::ZERO };
                let known = self.env.scratch;
                let scratch = known.map_or_else(|| self.memory.allocate(what, 64, 64), Ok)?;
                self.env.scratch = Some(scratch);
                scratch
            }
            Primitive::RequireLane
                if self.demand(argument(self, 0), "the lane of a shuffle")? == 0 =>
            {
                let group = &mut self.env;
                let fault =
                    group.scheduler.fault(Hazard::AbsentLane, group.thread, place, "shuffles");
                Word::tagged(0, self.taint(fault)?)
            }
            Primitive::RequireLane => Word::new(0),
            Primitive::StartCopy => {
                self.start_copy(std::array::from_fn(|index| argument(self, index)))?
            }
            Primitive::WaitForCopies => {
                self.wait_for_copies(argument(self, 0), argument(self, 1))?;
                return self.wait_for_group(Fences::NONE);
            }
            Primitive::Barrier => {
                let fences = self.fences(slots.first())?;
                return self.wait_for_group(fences);
            }
            Primitive::WarpBarrier => {
                let mask = self.demand(argument(self, 0), "a mask of lanes")?;
                let fences = self.fences(slots.get(1))?;
                self.env.pause = Some(Pause::Warp { mask, fences, place });
                return self.spend(1);
            }
        };
        self.write(code.result(pc), &[result]);
        self.advance();
        Ok(())
    }

    /// What a barrier with OpenCL's `flags` orders. One without any orders all memory.
    #[inline]
    fn fences(&mut self, flags: Option<&Slot>) -> Step<Fences> {
        let Some(flags) = flags else { return Ok(Fences::ALL) };
        let flags = self.demand(self.words(flags)[0], "the flags of a barrier")?;
        Ok(Fences { local: flags & 1 != 0, global: flags & 2 != 0 })
    }

    #[inline]
    fn wait_for_group(&mut self, fences: Fences) -> Step {
        let (place, path, agreement) = (self.frame().place(), self.call_path(), Agreement::Group);
        let barrier = Barrier { id: 0, threads: None, waits: true, place, path, agreement, fences };
        self.env.pause = Some(Pause::Barrier(barrier));
        self.spend(self.thread.frames.len() as u64)
    }

    /// A hash of the running instruction and the calls that led to it.
    pub(super) fn call_path(&self) -> u64 {
        match &self.thread.frames[..] {
            [kernel] => kernel.place().into(),
            frames => frames.iter().fold(0, |path, frame| mix(path, frame.place().into())),
        }
    }
}
