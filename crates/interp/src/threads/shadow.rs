//! The recent accesses to each byte.
//!
//! As in FastTrack (Flanagan and Freund, 2009), an access replaces one that it is ordered after.
//! Of accesses that are not ordered, two are kept, from different warps if there are such: no later
//! access is ordered after both without a barrier that covers the rest too.

use hashbrown::HashMap;

use super::clock::{IN_FLIGHT, Stamp, View};

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// A plain or volatile read.
    Read,
    /// A plain or volatile write.
    Write,
    /// A plain write of what is there already. It doesn't race with another write.
    Rewrite,
    /// An atomic load.
    AtomicRead,
    /// An atomic store.
    AtomicWrite,
    /// An atomic read and write.
    AtomicUpdate,
}

/// Who makes an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    /// The running thread.
    Thread,
    /// The running thread, in code that may count on its warp to run in step, for a front end that
    /// doesn't run it so. A race with another lane is found even where races are ignored.
    Lane,
    /// An asynchronous copy that the running thread starts. It races with all that touches the same
    /// bytes until [`Scheduler::finish_copy`](super::Scheduler::finish_copy).
    ThreadCopy,
    /// The same for a copy that the whole group makes, so that only a barrier orders the running
    /// thread's own accesses before it.
    GroupCopy,
}

/// An access to memory that other threads can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedAccess {
    /// The first byte. Different objects must have different addresses.
    pub address: u64,
    /// The number of bytes.
    pub size: u64,
    /// What it does.
    pub kind: AccessKind,
    /// Whether the memory is the group's own, and so starts uninitialised in each group.
    pub is_local: bool,
    /// Who makes it.
    pub agent: Agent,
    /// The front end's number for the instruction.
    pub place: u32,
}

/// The kinds of access that have a history each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Write,
    Read,
    AtomicWrite,
    AtomicRead,
}

impl Class {
    pub fn action(self) -> &'static str {
        match self {
            Self::Write => "writes",
            Self::Read => "reads",
            Self::AtomicWrite => "atomically writes",
            Self::AtomicRead => "atomically reads",
        }
    }

    /// What the thread that started a copy did.
    pub fn copy_action(self, is_in_flight: bool) -> &'static str {
        match (self, is_in_flight) {
            (Self::Read, true) => "has not waited for its asynchronous copy from there",
            (_, true) => "has not waited for its asynchronous copy to there",
            (Self::Read, false) => "asynchronously copies from there",
            (_, false) => "asynchronously copies to there",
        }
    }
}

impl AccessKind {
    /// Its class, and the classes that it races with.
    #[inline]
    pub(super) fn classes(self) -> (Class, &'static [Class]) {
        use Class::*;
        match self {
            Self::Read => (Read, &[Write, AtomicWrite]),
            Self::Write => (Write, &[Read, AtomicWrite, AtomicRead, Write]),
            Self::Rewrite => (Write, &[Read, AtomicWrite, AtomicRead]),
            Self::AtomicRead => (AtomicRead, &[Write]),
            Self::AtomicWrite | Self::AtomicUpdate => (AtomicWrite, &[Write, Read]),
        }
    }

    #[inline]
    pub(super) fn reads(self) -> bool {
        matches!(self, Self::Read | Self::AtomicRead | Self::AtomicUpdate)
    }
}

/// The bytes of the program's memory that one [`Page`] covers.
const PAGE: u64 = 128;

type History = [Stamp; 2];

#[derive(Debug, Default)]
struct Page {
    /// Whether a cell is a byte. It is four until an access splits one.
    is_split: bool,
    /// For each class, nothing or an entry for each cell.
    cells: [Vec<History>; 4],
}

/// What an access met.
#[derive(Default)]
pub(super) struct Met {
    /// An address, and an access to it that isn't ordered with this one.
    pub race: Option<(u64, Class, Stamp)>,
    /// Whether any of the bytes had been written.
    pub was_written: bool,
}

#[derive(Debug, Default)]
pub(super) struct Shadow {
    pages: HashMap<u64, Page>,
    /// The host's memory that the pages take.
    pub bytes: u64,
}

impl Shadow {
    pub fn clear(&mut self) {
        self.pages.clear();
        self.bytes = 0;
    }

    /// Records an access as `stamp`, up to its first race with an access that `counts`.
    #[inline]
    pub fn record_access(
        &mut self,
        shared: SharedAccess,
        stamp: Stamp,
        view: View<'_>,
        counts: impl Fn(Stamp) -> bool,
    ) -> Met {
        let (own, rivals) = shared.kind.classes();
        let (mut address, end) = (shared.address, shared.address.saturating_add(shared.size));
        let mut met = Met::default();
        while address < end {
            let (start, stop) = (address % PAGE, (address % PAGE + end - address).min(PAGE));
            let page = self.pages.entry(address / PAGE).or_default();
            if page.cells[own as usize].is_empty() || (!page.is_split && (start | stop) % 4 != 0) {
                self.bytes += page.prepare(own, (start | stop) % 4 != 0);
            }
            let shift = if page.is_split { 0 } else { 2 };
            for cell in (start >> shift) as usize..(stop >> shift) as usize {
                for &class in rivals {
                    let Some(history) = page.cells[class as usize].get(cell) else { continue };
                    if history[0].time == 0 {
                        // The first entry is always the first to be filled.
                        continue;
                    }
                    met.was_written |= class != Class::Read;
                    for &other in history {
                        if !view.follows(other) && counts(other) {
                            let address = address - start + ((cell as u64) << shift);
                            met.race = Some((address, class, other));
                            return met;
                        }
                    }
                }
                if matches!(own, Class::AtomicRead | Class::AtomicWrite) {
                    let atomic = page.cells[Class::AtomicWrite as usize].get(cell);
                    met.was_written |= atomic.is_some_and(|history| history[0].time != 0);
                }
                let [first, second] = &mut page.cells[own as usize][cell];
                if view.follows(*first) {
                    *first = stamp;
                } else if view.follows(*second)
                    || view.share_a_warp(*first, *second)
                    || stamp.time == IN_FLIGHT
                {
                    *second = stamp;
                }
            }
            address += stop - start;
        }
        met
    }

    /// Whether any of the bytes of `read` has been written.
    pub fn was_written(&self, read: SharedAccess) -> bool {
        (read.address..read.address.saturating_add(read.size)).any(|address| {
            let Some(page) = self.pages.get(&(address / PAGE)) else { return false };
            let cell = (address % PAGE) as usize >> if page.is_split { 0 } else { 2 };
            let history = |class: Class| page.cells[class as usize].get(cell);
            [Class::Write, Class::AtomicWrite]
                .into_iter()
                .filter_map(history)
                .any(|it| it[0].time != 0)
        })
    }

    /// Replaces the stamp `old` of an access that has been recorded.
    pub fn restamp(&mut self, shared: SharedAccess, old: Stamp, new: Stamp) {
        let (mut address, end) = (shared.address, shared.address.saturating_add(shared.size));
        while address < end {
            let (start, stop) = (address % PAGE, (address % PAGE + end - address).min(PAGE));
            if let Some(page) = self.pages.get_mut(&(address / PAGE)) {
                let shift = if page.is_split { 0 } else { 2 };
                let cells = &mut page.cells[shared.kind.classes().0 as usize];
                let own = cells.get_mut((start >> shift) as usize..(stop >> shift) as usize);
                let stamps = own.into_iter().flatten().flatten();
                stamps.filter(|stamp| **stamp == old).for_each(|stamp| *stamp = new);
            }
            address += stop - start;
        }
    }
}

impl Page {
    /// Makes room for an access of `class`, and gives the bytes that this took.
    #[cold]
    fn prepare(&mut self, class: Class, splits: bool) -> u64 {
        let cost = |page: &Self| match page.cells.iter().map(Vec::len).sum::<usize>() {
            0 => 0,
            entries => (entries * size_of::<History>() + 2 * size_of::<Self>()) as u64,
        };
        let before = cost(self);
        if splits && !self.is_split {
            self.is_split = true;
            for cells in &mut self.cells {
                *cells = cells.iter().flat_map(|&history| [history; 4]).collect();
            }
        }
        let count = if self.is_split { PAGE } else { PAGE / 4 };
        self.cells[class as usize].resize(count as usize, History::default());
        cost(self) - before
    }
}
