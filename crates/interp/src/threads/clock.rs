//! Which earlier accesses a thread is ordered after.
//!
//! One thread runs at a time, so a single count orders everything that happens. It holds the
//! group's number above the number of synchronisations in that group so far.
//!
//! Barriers of a whole group and of a warp are tracked exactly. Acquiring from a release orders a
//! thread after *all* that ran before the release, and a barrier for part of a group after all that
//! the group ran before it. That takes constant space, and can hide a race but never invent one.

use std::rc::Rc;

/// A moment of a launch. Zero is before it.
pub(super) type Time = u64;

/// The time of the accesses of an asynchronous copy that nobody has waited for. Nothing follows it.
pub(super) const IN_FLIGHT: Time = Time::MAX;
/// The thread of the accesses of a copy that a whole group has made.
pub(super) const WHOLE_GROUP: u32 = u32::MAX;

/// When and where an access was made, and by which thread of the group of that time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Stamp {
    pub time: Time,
    pub thread: u32,
    pub place: u32,
}

impl Stamp {
    pub fn group(self) -> u32 {
        (self.time >> 32) as u32
    }
}

/// What one thread knows.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock {
    /// It is ordered after what any thread did before this.
    pub acquired: Time,
    /// The barriers that it has passed, for global memory and for local memory.
    pub barriers: [Barriers; 2],
    /// What its next atomic write releases.
    pub fenced: Time,
    /// Whether it has written nothing since its last fence.
    pub is_flushed: bool,
}

/// What barriers have ordered a thread after, in one kind of memory.
#[derive(Clone, Debug, Default)]
pub(super) struct Barriers {
    /// What its group did before this,
    pub group: Time,
    /// and what each lane of its warp did before these.
    pub lanes: Option<Rc<[Time]>>,
}

/// The running thread's view of the past.
#[derive(Clone, Copy)]
pub(super) struct View<'c> {
    pub acquired: Time,
    pub barriers: &'c Barriers,
    pub now: Stamp,
    pub warp_size: u32,
}

impl View<'_> {
    /// Whether `earlier` happens before what this thread does now. So does an empty stamp.
    #[inline(always)]
    pub fn follows(&self, earlier: Stamp) -> bool {
        if earlier.time == 0 || earlier.time < self.acquired {
            return true;
        }
        if earlier.group() != self.now.group() {
            return false;
        }
        if earlier.time < self.barriers.group || earlier.thread == self.now.thread {
            return true;
        }
        match &self.barriers.lanes {
            Some(lanes) if self.share_a_warp(earlier, self.now) => {
                earlier.time < lanes[(earlier.thread % self.warp_size) as usize]
            }
            _ => false,
        }
    }

    #[inline]
    pub fn share_a_warp(&self, a: Stamp, b: Stamp) -> bool {
        a.group() == b.group() && a.thread / self.warp_size == b.thread / self.warp_size
    }
}
