//! What the scheduler and a front end tell each other.

/// What the front end must do next. Threads are named by their linear local id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Turn {
    /// A group starts: its threads and its local memory are new.
    Group,
    /// Run this thread, and then call [`Scheduler::pause`](super::Scheduler::pause).
    Run(u32),
    /// These threads, in order, have met and will go on. Now is the time to exchange values.
    Meet(Vec<u32>),
}

/// Why a thread stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It has ended.
    Returned,
    /// It could go on, but may be waiting for another thread to write something.
    Yielded,
    /// It has reached a barrier of the group.
    Barrier(Barrier),
    /// It waits until each lane of `mask` that exists and hasn't returned waits with that mask.
    Warp {
        /// A bit for each lane.
        mask: u64,
        /// Where the lanes' accesses before are ordered with those after.
        fences: Fences,
        /// The front end's number for the instruction.
        place: u32,
    },
    /// It waits until no lane of its warp can run, and then meets those at the same instruction.
    /// Lanes that are behind go first: by [`Scheduler::set_progress`](super::Scheduler::set_progress),
    /// and then by `place`.
    Converge {
        /// Where the lanes' accesses before are ordered with those after.
        fences: Fences,
        /// The front end's number for the instruction.
        place: u32,
    },
}

/// The kinds of memory in which a barrier orders accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fences {
    /// Memory that all groups reach.
    pub global: bool,
    /// The group's own memory.
    pub local: bool,
}

impl Fences {
    /// Both kinds.
    pub const ALL: Self = Self { global: true, local: true };
    /// Neither.
    pub const NONE: Self = Self { global: false, local: false };
}

/// A barrier of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// Which of the group's [`Barrier::COUNT`] barriers it is.
    pub id: u8,
    /// How many threads take part, unless all do. A warp counts in full.
    pub threads: Option<u32>,
    /// Whether the thread waits, or only counts as having arrived.
    pub waits: bool,
    /// The front end's number for the instruction.
    pub place: u32,
    /// Tells apart the calls that lead to `place`.
    pub path: u64,
    /// Who must be at the same place, by the same path.
    pub agreement: Agreement,
    /// Where the threads' accesses before are ordered with those after.
    pub fences: Fences,
}

impl Barrier {
    /// The number of barriers that a group has.
    pub const COUNT: u8 = 16;
}

/// The threads that must reach a barrier by one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agreement {
    /// Any barrier with the same id will do.
    None,
    /// The lanes of each warp.
    Warp,
    /// The whole group.
    Group,
}
