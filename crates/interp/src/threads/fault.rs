//! What threads can do wrong together.

use super::launch::WorkItem;

/// A kind of fault that only a launch can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Hazard {
    /// Two accesses to one byte that nothing orders, of which one writes and one isn't atomic.
    Race,
    /// A barrier that not all the work-items that it waits for can reach.
    DivergentBarrier,
    /// The use of a value that was read from local memory that the group had not written.
    UninitialisedRead,
    /// The use of a value that a shuffle took from a lane that had no part in it.
    AbsentLane,
    /// An asynchronous copy of a group, or a wait for one, that its work-items don't all make alike.
    DivergentCopy,
    /// An asynchronous copy of a group that ends without waiting for it.
    UnawaitedCopy,
}

/// One work-item's share in a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Participant {
    /// The work-item.
    pub item: WorkItem,
    /// The front end's number for the instruction, unless the work-item has returned.
    pub place: Option<u32>,
    /// What it does there, such as `writes`.
    pub action: &'static str,
}

/// A [`Hazard`], and who is involved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The kind.
    pub hazard: Hazard,
    /// The linear local id of the work-item that is stopped at the fault.
    pub thread: u32,
    /// That work-item.
    pub participant: Participant,
    /// The earlier access of a race, a work-item that misses a barrier or a copy, or the one that
    /// got the undefined value.
    pub other: Option<Participant>,
    /// The first byte of a race or a read.
    pub address: u64,
    /// Whether this is a race of two plain writes, which is harmless if they write the same.
    pub is_between_writes: bool,
    /// What else the report should say.
    pub(super) remark: Option<&'static str>,
}

impl Fault {
    /// A fault of `participant` alone, whose linear local id is `thread`.
    pub(super) fn new(hazard: Hazard, thread: u32, participant: Participant) -> Box<Self> {
        let (other, remark) = (None, None);
        Box::new(Self {
            hazard,
            thread,
            participant,
            other,
            address: 0,
            is_between_writes: false,
            remark,
        })
    }

    /// The fault in words. `memory` names what is at [`address`](Self::address).
    pub fn describe(&self, memory: &str) -> String {
        let own = format!("{} {}", self.participant.item, self.participant.action);
        let other = self.other.map(|other| format!(", and {} {}", other.item, other.action));
        let other = other.unwrap_or_default();
        match self.hazard {
            Hazard::Race => {
                let remark = self.remark.map(|remark| format!("; {remark}")).unwrap_or_default();
                format!("a data race on {memory}: {own}{other}{remark}")
            }
            Hazard::DivergentBarrier => format!("a divergent barrier: {own}{other}"),
            Hazard::DivergentCopy => format!("a divergent asynchronous copy: {own}{other}"),
            Hazard::UnawaitedCopy => format!("an asynchronous copy that is not waited for: {own}"),
            Hazard::UninitialisedRead => {
                format!("a read of uninitialised local memory: {}", self.origin_and_use(memory))
            }
            Hazard::AbsentLane => {
                let lane = "from a lane that is outside the mask or doesn't exist";
                format!("an undefined shuffle: {}", self.origin_and_use(lane))
            }
        }
    }

    /// Who got an undefined value, from `source`, and who used it.
    fn origin_and_use(&self, source: &str) -> String {
        let origin = self.other.unwrap_or(self.participant);
        let got = format!("{} {} {source}", origin.item, origin.action);
        match self.other {
            None => got,
            Some(other) if other.item == self.participant.item => {
                format!("{got}, and {}", self.participant.action)
            }
            Some(_) => format!("{got}, and {} {}", self.participant.item, self.participant.action),
        }
    }
}
