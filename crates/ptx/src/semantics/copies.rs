//! `cp.async`.
//!
//! A copy moves its bytes at once. Until its thread waits for it, the race detector takes both sides
//! to be in use, so nothing can tell that they were moved early.

use std::collections::VecDeque;

use passwright_interp::threads::{AccessKind, Agent, Bits, SharedAccess};

use super::access::never;
use super::code::{Code, Op, Role};
use super::machine::Machine;
use super::{Step, undefined};

/// The host's memory for one access of a copy in flight, or for the end of a group.
const ENTRY_COST: u64 = 2 * size_of::<Option<SharedAccess>>() as u64;

/// The copies that a thread has not waited for.
#[derive(Default)]
pub(super) struct Copies {
    /// Their accesses, the oldest first, with `None` after each group.
    accesses: VecDeque<Option<SharedAccess>>,
    groups: u64,
    /// The entries that have been counted against the limit on memory.
    charged: usize,
}

impl Copies {
    pub fn note_access(&mut self, access: SharedAccess) {
        self.accesses.push_back(Some(access));
    }
}

impl Machine<'_, '_> {
    pub fn start_copy(&mut self, code: &Code<'_>, op: &Op<'_>) -> Step {
        let size = self.demand(op.from[2], 32, "the size of a copy")?;
        let copied = self.demand(code.sources(op)[3], 32, "the size of a copy")?;
        if ![4, 8, 16].contains(&size) || copied > size {
            return undefined(format!("a copy of {copied} bytes into {size}"));
        }
        self.agent = Agent::ThreadCopy;
        let mut words = [Bits::new(0); 4];
        if copied > 0 {
            let from = self.demand(op.from[1], 64, "an address")?;
            let from = self.reach(from, copied, false)?;
            self.record_access(from, AccessKind::Read, never)?;
            for (offset, word) in (0..copied).step_by(4).zip(&mut words) {
                *word = self.get(from, offset, (copied - offset).min(4), Role::Data);
            }
        }
        let to = self.demand(op.from[0], 64, "an address")?;
        let to = self.reach(to, size, true)?;
        self.write_all(to, AccessKind::Write, 4, &words[..size as usize / 4])?;
        self.charge_copies()
    }

    pub fn commit_copies(&mut self) -> Step {
        self.thread.copies.accesses.push_back(None);
        self.thread.copies.groups += 1;
        self.charge_copies()
    }

    /// Ends the copies of all groups but the latest `pending`.
    pub fn wait_for_copies(&mut self, pending: u64) {
        let copies = &mut self.thread.copies;
        while copies.groups > pending {
            match copies.accesses.pop_front().expect("each group has an end") {
                Some(access) => self.scheduler.finish_copy(self.thread.id, access),
                None => copies.groups -= 1,
            }
        }
    }

    /// A thread may end with copies in flight, as one that prefetches does. They stop reading, but
    /// what they write can never be relied on.
    pub fn abandon_copies(&mut self) {
        let copies = std::mem::take(&mut self.thread.copies);
        for access in copies.accesses.into_iter().flatten().filter(|access| !access.is_local) {
            self.scheduler.finish_copy(self.thread.id, access);
        }
        self.thread_bytes -= copies.charged as u64 * ENTRY_COST;
    }

    fn charge_copies(&mut self) -> Step {
        let copies = &mut self.thread.copies;
        let grown = copies.accesses.len().saturating_sub(copies.charged);
        copies.charged += grown;
        self.thread_bytes += grown as u64 * ENTRY_COST;
        self.charge()
    }
}
