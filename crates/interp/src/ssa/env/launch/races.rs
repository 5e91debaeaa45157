//! Shows a kernel's accesses to the race detector, and words what it finds.

use passwright_ir::{Access, Op, Ordering};

use super::WorkGroup;
use crate::memory::{Byte, Intent, Kind, Memory, Object};
use crate::ssa::machine::fast::Monitor;
use crate::ssa::machine::{Environment, Machine};
use crate::ssa::primitive::Query;
use crate::ssa::shape::Typed;
use crate::stop::{Step, Stop, undefined};
use crate::threads::{AccessKind, Agent, Fault, Hazard, SharedAccess};
use crate::word::{Tag, Word};

/// Records the accesses of the inner loop. It leaves every fault to the general machine.
pub(super) struct RaceMonitor<'g, 'a> {
    pub group: &'g mut WorkGroup<'a>,
    pub first_place: u32,
    /// How much more memory the detector may take.
    pub allowance: u64,
}

impl Monitor for RaceMonitor<'_, '_> {
    #[inline]
    fn allows(
        &mut self,
        memory: &Memory,
        pointer: Word,
        size: u64,
        intent: Intent,
        pc: usize,
    ) -> Option<()> {
        let object = memory.object(pointer.tag)?;
        let Some(is_local) = object.kind.sharing() else { return Some(()) };
        let (place, group) = (self.first_place + pc as u32, &mut *self.group);
        let (kind, agent) = (plain(intent), Agent::Thread);
        let shared = SharedAccess { address: pointer.bits, size, kind, is_local, agent, place };
        let fits = group.scheduler.memory_used() <= group.charged + self.allowance;
        (fits && object.spans(pointer.bits, size))
            .then(|| group.scheduler.record_access(shared).ok())?
    }

    #[inline]
    fn may_store(&self, value: Word) -> Option<()> {
        let is_checked = self.group.scheduler.launch().finds_uninitialised_stores;
        (!value.tag.is_taint() && (value.undef == 0 || !is_checked)).then_some(())
    }

    #[inline]
    fn answer(&self, query: Query, axis: u8) -> Option<u64> {
        Some(self.group.answer(query, axis))
    }
}

fn plain(intent: Intent) -> AccessKind {
    if intent == Intent::Read { AccessKind::Read } else { AccessKind::Write }
}

impl<'a> Machine<'a, WorkGroup<'a>> {
    /// Records an access that has been found valid.
    pub(super) fn record_plain(&mut self, pointer: Word, size: u64, intent: Intent) -> Step {
        let is_global = |object: &Object| object.kind.sharing() == Some(false);
        if intent == Intent::Write && self.memory.object(pointer.tag).is_some_and(is_global) {
            self.env.taints.note_store(pointer, size);
            if self.env.scheduler.launch().finds_uninitialised_stores {
                self.require_initialised_value()?;
            }
        }
        if self.env.is_recorded { Ok(()) } else { self.record_access(pointer, size, plain(intent)) }
    }

    /// Records what an atomic or volatile instruction is about to do.
    pub(super) fn record_special(
        &mut self,
        op: Op,
        access: Access,
        operands: &[Typed],
        at: Word,
        size: u64,
    ) -> Step {
        self.env.polls += 1;
        let Some(ordering) = access.ordering else { return Ok(()) };
        self.reach(
            at,
            size,
            1,
            if matches!(op, Op::Load(_)) { Intent::Read } else { Intent::Write },
        )?;
        let kind = match op {
            Op::Load(_) => AccessKind::AtomicRead,
            Op::Store(_) => AccessKind::AtomicWrite,
            Op::CmpXchg { .. } if !self.holds_value(at, &operands[1]) => AccessKind::AtomicRead,
            _ => AccessKind::AtomicUpdate,
        };
        if kind != AccessKind::AtomicRead {
            self.fence(ordering)?;
        }
        self.env.is_recorded = true;
        self.record_access(at, size, kind)
    }

    /// Whether a compare-and-swap finds the value that it expects, and so writes.
    fn holds_value(&self, at: Word, expected: &Typed) -> bool {
        let wanted = self.encode(expected.shape.parts[0], &expected.words, Word::new(0));
        let found = self.bytes_at(at, wanted.len() as u64);
        found.iter().map(|byte| byte.bits).eq(wanted.iter().map(|byte| byte.bits))
    }

    pub(super) fn fence(&mut self, ordering: Ordering) -> Step {
        let releases = matches!(ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst);
        if releases {
            self.settle_deferred_reads()?;
            self.env.scheduler.fence();
        }
        Ok(())
    }

    fn record_access(&mut self, pointer: Word, size: u64, kind: AccessKind) -> Step {
        let sharing = self.memory.object(pointer.tag).and_then(|object| object.kind.sharing());
        let (Some(is_local), false) = (sharing, self.thread.frames.is_empty()) else {
            return Ok(());
        };
        self.memory.afford(size.saturating_mul(4))?;
        let (agent, place) = (self.env.agent, self.frame().place());
        let shared = SharedAccess { address: pointer.bits, size, kind, is_local, agent, place };
        if agent == Agent::GroupCopy && kind != AccessKind::Rewrite {
            self.env.copies.note_access(shared);
        }
        let outcome = self.env.scheduler.record_access(shared);
        self.charge_detector()?;
        match outcome {
            Ok(()) => Ok(()),
            Err(fault) if fault.is_between_writes => {
                let before = self.bytes_at(pointer, size);
                self.env.suspects.push((fault, pointer, before));
                self.record_access(pointer, size, AccessKind::Rewrite)
            }
            Err(fault) if fault.hazard == Hazard::Race => {
                self.survive_fault(fault)?;
                self.env.scheduler.record_racing_access(shared);
                Ok(())
            }
            Err(_) if self.is_updating_a_part() => Ok(()),
            Err(fault) => {
                let tag = self.taint(fault)?;
                self.memory.fill(pointer, size, Byte { tag, ..Byte::ZERO })
            }
        }
    }

    /// Whether the running instruction only loads a vector or a bit-field to set a part of it.
    pub(super) fn is_updating_a_part(&self) -> bool {
        let (function, inst) = (self.frame().code.function, self.frame().site().inst);
        let keeps_the_rest = |user| match function.op(user) {
            Op::InsertElement | Op::ShuffleVector(_) => true,
            Op::Int(passwright_core::IntOp::And) => {
                let is_or = |next| function.op(next) == Op::Int(passwright_core::IntOp::Or);
                function.users(user).all(is_or)
            }
            _ => false,
        };
        matches!(function.op(inst), Op::Load(_))
            && function.users(inst).next().is_some()
            && function.users(inst).all(keeps_the_rest)
    }

    /// Whether a store to the address of the running load follows it in its block.
    fn is_stored_back(&self) -> bool {
        let (function, load) = (self.frame().code.function, self.frame().site().inst);
        function.uses(function.operand(load, 0)).any(|used| {
            matches!(function.op(used.user), Op::Store(_))
                && used.index == 1
                && function.block_of(used.user) == function.block_of(load)
                && function.comes_before(load, used.user)
        })
    }

    pub(super) fn bytes_at(&self, pointer: Word, size: u64) -> Vec<Byte> {
        let object = self.memory.object(pointer.tag).expect("a valid access has an object");
        (0..size).map(|offset| object.get(pointer.bits + offset)).collect()
    }

    /// Reports a race of two writes if the second, which was just made, changed anything.
    pub(super) fn judge_suspects(&mut self) -> Step {
        for (fault, at, before) in std::mem::take(&mut self.env.suspects) {
            if self.bytes_at(at, before.len() as u64) != before {
                self.survive_fault(fault)?;
            }
        }
        Ok(())
    }

    /// Makes `fault` the one that a failure shows.
    pub(super) fn report_fault(&mut self, fault: Box<Fault>) -> Stop {
        let object = self.memory.find(fault.address).and_then(|tag| self.memory.object(tag));
        let memory = object.map(|object| {
            format!("byte {} of {}", fault.address - object.base, self.name_of(object.tag))
        });
        let stop = Stop::Undefined(fault.describe(&memory.unwrap_or_default()));
        self.env.fault = Some(fault);
        stop
    }

    fn name_of(&self, tag: Tag) -> &str {
        let mut names = self.env.names.iter();
        let argument = names.find(|(other, _)| *other == tag).map(|(_, name)| name.as_str());
        let is_private = self.memory.object(tag).is_some_and(|object| object.kind == Kind::Stack);
        let fallback = if is_private { "a private variable" } else { "a buffer" };
        argument.or_else(|| Some(self.env.symbols().get(tag)?.0)).unwrap_or(fallback)
    }

    /// Reports an access outside its object, by the object's name.
    pub(super) fn keep_in_bounds(&self, pointer: Word, size: u64, intent: Intent) -> Step {
        match self.memory.object(pointer.tag) {
            Some(object) if object.is_live() && !object.spans(pointer.bits, size) => {
                let is_update = !self.thread.frames.is_empty() && self.is_updating_a_part();
                let intent =
                    if is_update && self.is_stored_back() { Intent::Write } else { intent };
                undefined(object.out_of_bounds(
                    pointer.bits,
                    size,
                    intent,
                    self.name_of(object.tag),
                ))
            }
            _ => Ok(()),
        }
    }
}
