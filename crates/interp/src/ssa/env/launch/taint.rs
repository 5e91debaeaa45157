//! Values that a kernel may compute with and drop, but must not use.
//!
//! Compilers move a load in front of the condition that guards it, and reductions shuffle in every
//! lane although only some keep the result. So reading uninitialised local memory, or a lane outside
//! a shuffle's mask, is no fault yet. It gives a zero whose tag is a *taint*, which names the
//! instruction, and every value that is computed from it inherits that tag. The fault is reported
//! when such a value decides a branch or an address, reaches a library function, or is stored in
//! global memory.

use hashbrown::HashMap;

use super::WorkGroup;
use crate::ssa::machine::Machine;
use crate::stop::Step;
use crate::threads::{Fault, Hazard};
use crate::word::{Tag, Word};

#[derive(Default)]
pub(super) struct Taints {
    /// The taint of each instruction that has made one.
    by_place: HashMap<u32, Tag>,
    /// The latest fault behind each taint: that of each thread, and under `None` that of any.
    origins: HashMap<(Tag, Option<u32>), Box<Fault>>,
    /// The global memory that the running instruction writes.
    stores: Vec<(Word, u64)>,
}

impl Taints {
    pub fn note_store(&mut self, pointer: Word, size: u64) {
        if !self.origins.is_empty() {
            self.stores.push((pointer, size));
        }
    }

    pub fn forget_stores(&mut self) {
        self.stores.clear();
    }

    #[inline]
    pub fn has_stores(&self) -> bool {
        !self.stores.is_empty()
    }
}

impl<'a> Machine<'a, WorkGroup<'a>> {
    /// The taint for the value that `fault`, of the running instruction, has left undefined.
    pub(super) fn taint(&mut self, fault: Box<Fault>) -> Step<Tag> {
        let place = self.frame().place();
        let taints = &mut self.env.taints;
        let count = taints.by_place.len();
        if count == Tag::TAINTS && !taints.by_place.contains_key(&place) {
            return self.report_undefined_value(fault).map(|()| Tag::NONE);
        }
        let tag = *taints.by_place.entry(place).or_insert_with(|| Tag::taint(count));
        taints.origins.insert((tag, Some(fault.thread)), fault.clone());
        taints.origins.insert((tag, None), fault);
        Ok(tag)
    }

    /// Reports a tainted value that the instruction which has just run used or stored.
    pub(super) fn judge_taints(&mut self) -> Step {
        let stores = std::mem::take(&mut self.env.taints.stores);
        let stored = stores.into_iter().flat_map(|(pointer, size)| self.bytes_at(pointer, size));
        let stored = stored.map(|byte| byte.tag).find(|tag| tag.is_taint());
        let Some(tag) = self.env.program.nondeterminism.used_taint.take().or(stored) else {
            return Ok(());
        };
        let (place, group) = (self.frame().place(), &mut self.env);
        let origins = &group.taints.origins;
        // An earlier launch may have left the taint in memory.
        let Some(origin) = origins.get(&(tag, Some(group.thread))).or(origins.get(&(tag, None)))
        else {
            return Ok(());
        };
        let fault = group.scheduler.use_of(origin, place);
        self.report_undefined_value(fault)
    }

    fn report_undefined_value(&mut self, fault: Box<Fault>) -> Step {
        debug_assert!(matches!(fault.hazard, Hazard::UninitialisedRead | Hazard::AbsentLane));
        let stop = self.report_fault(fault);
        self.warn_or_stop(stop)?;
        self.env.fault = None;
        Ok(())
    }
}
