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

/// When and where an access was made, and by which thread of the group of that time.
#[derive(Clone, Copy, Debug, Default)]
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
    /// It is ordered after what any thread did before this,
    pub acquired: Time,
    /// what its group did before this,
    pub barrier: Time,
    /// and what each lane of its warp did before these.
    pub lanes: Option<Rc<[Time]>>,
    /// What its next atomic write releases.
    pub fenced: Time,
    /// Whether it has written nothing since its last fence.
    pub is_flushed: bool,
}

/// The running thread's view of the past.
#[derive(Clone, Copy)]
pub(super) struct View<'c> {
    pub clock: &'c Clock,
    pub now: Stamp,
    pub warp_size: u32,
}

impl View<'_> {
    /// Whether `earlier` happens before what this thread does now. So does an empty stamp.
    #[inline]
    pub fn follows(&self, earlier: Stamp) -> bool {
        if earlier.time == 0 || earlier.time < self.clock.acquired {
            return true;
        }
        let by_warp = |lanes: &Rc<[Time]>| {
            self.share_a_warp(earlier, self.now)
                && earlier.time < lanes[(earlier.thread % self.warp_size) as usize]
        };
        earlier.group() == self.now.group()
            && (earlier.time < self.clock.barrier
                || earlier.thread == self.now.thread
                || self.clock.lanes.as_ref().is_some_and(by_warp))
    }

    #[inline]
    pub fn share_a_warp(&self, a: Stamp, b: Stamp) -> bool {
        a.group() == b.group() && a.thread / self.warp_size == b.thread / self.warp_size
    }
}
