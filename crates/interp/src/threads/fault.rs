//! What threads can do wrong together.

use super::launch::WorkItem;

/// A kind of fault that only a launch can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hazard {
    /// Two accesses to one byte that nothing orders, of which one writes and one isn't atomic.
    Race,
    /// A barrier that not all the work-items that it waits for can reach.
    DivergentBarrier,
    /// A read of local memory that the group has not written.
    UninitialisedRead,
}

/// One work-item's share in a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Party {
    /// The work-item.
    pub item: WorkItem,
    /// The front end's number for the instruction, unless the work-item has returned.
    #[doc(hidden)]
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
    #[doc(hidden)]
    pub thread: u32,
    /// That work-item.
    pub party: Party,
    /// The earlier access of a race, or a work-item that misses a barrier.
    pub other: Option<Party>,
    /// The first byte of a race or a read.
    #[doc(hidden)]
    pub address: u64,
    /// Whether this is a race of two plain writes, which is harmless if they write the same.
    #[doc(hidden)]
    pub is_between_writes: bool,
}

impl Fault {
    /// The fault in words. `memory` names what is at [`address`](Self::address).
    #[doc(hidden)]
    pub fn describe(&self, memory: &str) -> String {
        let own = format!("{} {}", self.party.item, self.party.action);
        let other = self.other.map(|other| format!(", and {} {}", other.item, other.action));
        let other = other.unwrap_or_default();
        match self.hazard {
            Hazard::Race => format!("a data race on {memory}: {own}{other}"),
            Hazard::DivergentBarrier => format!("a divergent barrier: {own}{other}"),
            Hazard::UninitialisedRead => {
                format!("a read of uninitialised local memory: {own} {memory}")
            }
        }
    }
}
