//! Shows a kernel's accesses to the race detector, and words what it finds.

use passwright_ir::{Access, Op, Ordering};

use super::fast::Monitor;
use super::hooks::Query;
use super::kernel::Team;
use super::machine::Machine;
use crate::memory::{Byte, Intent, Kind, Memory};
use crate::stop::{Step, Stop, undefined};
use crate::threads::{Fault, Hazard, Touch, TouchKind};
use crate::word::{Tag, Word};

/// Records the accesses of the inner loop. It leaves every fault to the general machine.
pub(super) struct Watcher<'t> {
    pub team: &'t mut Team,
    pub first_place: u32,
    /// How much more memory the detector may take.
    pub allowance: u64,
}

impl Monitor for Watcher<'_> {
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
        let (place, team) = (self.first_place + pc as u32, &mut *self.team);
        let touch = Touch { address: pointer.bits, size, kind: plain(intent), is_local, place };
        let fits = team.scheduler.memory_used() <= team.charged + self.allowance;
        (fits && object.spans(pointer.bits, size)).then(|| team.scheduler.touch(touch).ok())?
    }

    #[inline]
    fn answer(&self, query: Query, axis: u8) -> Option<u64> {
        Some(self.team.answer(query, axis))
    }
}

fn plain(intent: Intent) -> TouchKind {
    if intent == Intent::Read { TouchKind::Read } else { TouchKind::Write }
}

impl Machine<'_> {
    /// Records an access that has been found valid.
    pub(super) fn record(&mut self, pointer: Word, size: u64, intent: Intent) -> Step {
        if self.team().is_recorded { Ok(()) } else { self.touch(pointer, size, plain(intent)) }
    }

    /// Records what an atomic or volatile instruction is about to do.
    pub(super) fn record_special(&mut self, op: Op, access: Access, at: Word, size: u64) -> Step {
        self.team().polls += 1;
        let Some(ordering) = access.ordering else { return Ok(()) };
        let (kind, intent) = match op {
            Op::Load(_) => (TouchKind::AtomicRead, Intent::Read),
            Op::Store(_) => (TouchKind::AtomicWrite, Intent::Write),
            _ => (TouchKind::AtomicUpdate, Intent::Write),
        };
        self.reach(at, size, 1, intent)?;
        if intent == Intent::Write {
            self.fence(ordering);
        }
        self.team().is_recorded = true;
        self.touch(at, size, kind)
    }

    pub(super) fn fence(&mut self, ordering: Ordering) {
        if let Some(team) = &mut self.team
            && matches!(ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
        {
            team.scheduler.fence();
        }
    }

    fn touch(&mut self, pointer: Word, size: u64, kind: TouchKind) -> Step {
        let sharing = self.memory.object(pointer.tag).and_then(|object| object.kind.sharing());
        let (Some(is_local), false) = (sharing, self.thread.frames.is_empty()) else {
            return Ok(());
        };
        self.memory.afford(size.saturating_mul(4))?;
        let touch =
            Touch { address: pointer.bits, size, kind, is_local, place: self.frame().place() };
        let outcome = self.team().scheduler.touch(touch);
        self.charge_detector()?;
        match outcome {
            Ok(()) => Ok(()),
            Err(fault) if fault.is_between_writes => {
                let before = self.bytes_at(pointer, size);
                self.team().suspect.get_or_insert((fault, pointer, before));
                self.touch(pointer, size, TouchKind::Rewrite)
            }
            Err(fault) if fault.hazard == Hazard::Race => Err(Box::new(self.accuse(fault))),
            Err(_) if self.is_updating_a_part() => Ok(()),
            Err(fault) => {
                let stop = self.accuse(fault);
                if self.leniency.is_none() {
                    return Err(Box::new(stop));
                }
                self.excuse(stop)?;
                self.team().fault = None;
                self.memory.fill(pointer, size, Byte::ZERO)
            }
        }
    }

    /// Whether the running instruction only loads a vector or a bit-field to set a part of it.
    fn is_updating_a_part(&self) -> bool {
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

    fn bytes_at(&self, pointer: Word, size: u64) -> Vec<Byte> {
        let object = self.memory.object(pointer.tag).expect("a valid access has an object");
        (0..size).map(|offset| object.get(pointer.bits + offset)).collect()
    }

    /// Reports a race of two writes if the second, made by the action at `pc`, changed anything.
    #[inline]
    pub(super) fn judge_suspect(&mut self, pc: usize) -> Step {
        match self.team().suspect.take() {
            Some((fault, at, before)) if self.bytes_at(at, before.len() as u64) != before => {
                self.frame_mut().pc = pc;
                Err(Box::new(self.accuse(fault)))
            }
            _ => Ok(()),
        }
    }

    /// Makes `fault` the one that a failure shows.
    pub(super) fn accuse(&mut self, fault: Box<Fault>) -> Stop {
        let object = self.memory.find(fault.address).and_then(|tag| self.memory.object(tag));
        let memory = object.map(|object| {
            format!("byte {} of {}", fault.address - object.base, self.name_of(object.tag))
        });
        let stop = Stop::Undefined(fault.describe(&memory.unwrap_or_default()));
        self.team().fault = Some(fault);
        stop
    }

    fn name_of(&self, tag: Tag) -> &str {
        let mut names = self.team.iter().flat_map(|team| &team.names);
        let argument = names.find(|(other, _)| *other == tag).map(|(_, name)| name.as_str());
        let is_private = self.memory.object(tag).is_some_and(|object| object.kind == Kind::Stack);
        let fallback = if is_private { "a private variable" } else { "a buffer" };
        argument.or_else(|| Some(self.outside.symbols.get(tag)?.0)).unwrap_or(fallback)
    }

    /// Reports an access outside its object, by the object's name.
    pub(super) fn keep_in_bounds(&self, pointer: Word, size: u64, intent: Intent) -> Step {
        match self.memory.object(pointer.tag) {
            Some(object) if object.is_live() && !object.spans(pointer.bits, size) => undefined(
                object.out_of_bounds(pointer.bits, size, intent, self.name_of(object.tag)),
            ),
            _ => Ok(()),
        }
    }
}
