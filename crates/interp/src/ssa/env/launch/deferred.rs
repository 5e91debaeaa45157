//! Keeps the reads of [speculated](crate::ssa::decode) loads from the race detector until their
//! values are consumed.

use passwright_ir::Inst;

use super::WorkGroup;
use crate::memory::{Byte, Intent};
use crate::ssa::code::{Code, Register};
use crate::ssa::machine::{Machine, Site};
use crate::stop::Step;
use crate::threads::{AccessKind, Agent, Hazard, SharedAccess};
use crate::word::Word;

/// A read that the running thread has made in this turn, and that the detector has not seen.
pub(super) struct DeferredRead {
    load: Site,
    access: SharedAccess,
    /// Whether a select has dropped the value.
    was_dropped: bool,
}

impl<'a> Machine<'a, WorkGroup<'a>> {
    /// Notes the read that the load at `pc` is about to make.
    pub(super) fn defer_read(&mut self, code: &Code<'_>, pc: usize) -> Step {
        let (pointer, size) = (self.words(&code.operands(pc)[0])[0], code.result(pc).shape.size);
        let (load, place) = (self.frame().site(), self.frame().place());
        self.locate(pointer, size)?;
        let object = self.memory.validate(pointer, size, 1, Intent::Read).ok();
        let Some(is_local) = object.and_then(|object| object.kind.sharing()) else { return Ok(()) };
        self.record_deferred_reads(|read| read.load == load && !read.was_dropped)?;
        let (kind, agent, group) = (AccessKind::Read, Agent::Thread, &mut self.env);
        let access = SharedAccess { address: pointer.bits, size, kind, is_local, agent, place };
        group.deferred.retain(|read| read.load != load);
        group.deferred.push(DeferredRead { load, access, was_dropped: false });
        group.is_recorded = true;
        match group.scheduler.require_written(access) {
            Err(fault) if !self.is_updating_a_part() => {
                let tag = self.taint(fault)?;
                self.memory.fill(pointer, size, Byte { tag, ..Byte::ZERO })
            }
            _ => Ok(()),
        }
    }

    pub(super) fn consume(
        &mut self,
        code: &Code<'_>,
        load: Inst,
        condition: Option<(Register, bool)>,
    ) -> Step {
        let load = Site { function: code.function.global(), inst: load };
        let registers = &self.thread.registers[self.frame().base..];
        if condition.is_some_and(|(at, picks)| registers[at as usize] == Word::new((!picks).into()))
        {
            let reads = self.env.deferred.iter_mut();
            reads.filter(|read| read.load == load).for_each(|read| read.was_dropped = true);
            return Ok(());
        }
        self.record_deferred_reads(|read| read.load == load)
    }

    /// The thread is about to synchronise or to let others run, after which it would be too late.
    /// So a value that no select has dropped yet is taken to be used.
    pub(super) fn settle_deferred_reads(&mut self) -> Step {
        self.record_deferred_reads(|read| !read.was_dropped)?;
        self.env.deferred.clear();
        Ok(())
    }

    fn record_deferred_reads(&mut self, is_due: impl Fn(&DeferredRead) -> bool) -> Step {
        while let Some(index) = self.env.deferred.iter().position(&is_due) {
            let group = &mut self.env;
            let outcome = group.scheduler.record_access(group.deferred.remove(index).access);
            self.charge_detector()?;
            // A value from uninitialised memory has its taint already.
            if let Some(race) = outcome.err().filter(|fault| fault.hazard == Hazard::Race) {
                self.survive_fault(race)?;
            }
        }
        Ok(())
    }
}
