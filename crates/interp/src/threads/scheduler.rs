//! Decides which thread runs, and when those that wait go on.
//!
//! Groups run one after another, x fastest. In a group each thread runs until it must wait, the
//! lowest first, so a run is the same every time.
//!
//! A front end owns its threads' registers. It asks the [`Scheduler`] whose [`Turn`] it is, runs
//! that thread until it must [`Pause`], and shows the scheduler each access to memory that other
//! threads can reach.
//!
//! ```
//! use passwright_interp::threads::*;
//!
//! // Each of two threads writes the same word of local memory.
//! let mut scheduler = Scheduler::new(&Launch::new(&[1], &[2])).unwrap();
//! let write = Touch { address: 64, size: 4, kind: TouchKind::Write, is_local: true, place: 0 };
//! let mut found = None;
//! while let Some(turn) = scheduler.next_turn().unwrap() {
//!     if let Turn::Run(_) = turn {
//!         found = found.or(scheduler.touch(write).err());
//!         scheduler.pause(Pause::Returned);
//!     }
//! }
//! assert_eq!(found.unwrap().hazard, Hazard::Race);
//! ```

use std::collections::VecDeque;
use std::rc::Rc;

use hashbrown::HashMap;

use super::clock::{Clock, Stamp, Time, View};
use super::fault::{Fault, Hazard, Party};
use super::launch::{Launch, WorkItem};
use super::shadow::{Class, Shadow, Touch, TouchKind};
use super::turn::{Agreement, Barrier, Pause, Turn};
use crate::stop::Stop;

#[derive(Clone, Copy, Debug, Default)]
struct Warp {
    /// A bit for each lane that exists and hasn't returned,
    live: u64,
    /// that waits for anything,
    waiting: u64,
    /// and that waits for other lanes.
    syncing: u64,
}

/// The scheduler and the race detector of one launch.
#[derive(Debug)]
pub struct Scheduler {
    launch: Launch,
    groups_started: u64,
    now: Time,
    current: u32,
    ready: VecDeque<u32>,
    meetings: VecDeque<Vec<u32>>,
    /// Why each thread last paused.
    pauses: Vec<Pause>,
    clocks: Vec<Clock>,
    warps: Vec<Warp>,
    live: usize,
    /// The threads that have arrived at each barrier, and whether they wait.
    arrivals: [Vec<(u32, bool)>; Barrier::COUNT as usize],
    /// A fault that is reported when no thread can run.
    pending: Option<Box<Fault>>,
    /// The accesses to global memory, and to local memory.
    shadows: [Shadow; 2],
    /// What an atomic read of each address acquires.
    released: HashMap<u64, Time>,
}

impl Scheduler {
    /// A scheduler for `launch`, if that is valid.
    pub fn new(launch: &Launch) -> Result<Self, Stop> {
        launch.validate()?;
        let (ready, meetings, pauses, clocks, warps, arrivals, shadows, released) =
            Default::default();
        Ok(Self {
            launch: *launch,
            groups_started: 0,
            now: 0,
            current: 0,
            ready,
            meetings,
            pauses,
            clocks,
            warps,
            live: 0,
            arrivals,
            pending: None,
            shadows,
            released,
        })
    }

    /// The launch.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// Stops looking for races, for a front end that goes on after the first.
    pub fn ignore_races(&mut self) {
        self.launch.finds_races = false;
    }

    /// The ids of a thread of the running group.
    pub fn item(&self, thread: u32) -> WorkItem {
        self.launch.item((self.now >> 32) as u32, thread)
    }

    /// The bytes of the host's memory that the race detector holds.
    pub fn memory_used(&self) -> u64 {
        self.shadows[0].bytes + self.shadows[1].bytes + 32 * self.released.len() as u64
    }

    /// What happens next, or nothing when the launch has ended.
    pub fn next_turn(&mut self) -> Result<Option<Turn>, Box<Fault>> {
        loop {
            if let Some(threads) = self.meetings.pop_front() {
                return Ok(Some(Turn::Meet(threads)));
            }
            if let Some(thread) = self.ready.pop_front() {
                self.current = thread;
                return Ok(Some(Turn::Run(thread)));
            }
            if let Some(fault) = self.pending.take() {
                return Err(fault);
            }
            if self.live == 0 {
                return Ok(self.start_group().then_some(Turn::Group));
            }
            match (0..self.arrivals.len()).find(|&id| self.is_complete(id)) {
                Some(id) => self.open_barrier(id),
                None => return Err(self.deadlock()),
            }
        }
    }

    fn start_group(&mut self) -> bool {
        if self.groups_started == self.launch.group_count() {
            return false;
        }
        self.now = self.groups_started << 32 | 1;
        self.groups_started += 1;
        self.live = self.launch.items_per_group() as usize;
        self.ready.extend(0..self.live as u32);
        self.pauses = vec![Pause::Yielded; self.live];
        self.clocks = vec![Clock::default(); self.live];
        let (size, count) = (self.launch.warp_size, self.live as u32);
        let warp = |first: u32| Warp {
            live: passwright_core::word::mask(size.min(count - first)),
            ..Warp::default()
        };
        self.warps = (0..count).step_by(size as usize).map(warp).collect();
        self.arrivals.iter_mut().for_each(Vec::clear);
        self.shadows[1].clear();
        true
    }

    /// The warp of `thread`, and the bit of its lane.
    fn lane(&self, thread: u32) -> (usize, u64) {
        ((thread / self.launch.warp_size) as usize, 1 << (thread % self.launch.warp_size))
    }

    fn threads_of(&self, warp: usize, mut lanes: u64) -> impl Iterator<Item = u32> + use<> {
        let first = warp as u32 * self.launch.warp_size;
        std::iter::from_fn(move || {
            let lane = (lanes != 0).then(|| lanes.trailing_zeros())?;
            lanes &= lanes - 1;
            Some(first + lane)
        })
    }

    /// Ends the turn of the running thread.
    pub fn pause(&mut self, pause: Pause) {
        let (thread, (warp, lane)) = (self.current, self.lane(self.current));
        self.pauses[thread as usize] = pause;
        match pause {
            Pause::Returned => {
                self.live -= 1;
                self.warps[warp].live &= !lane;
            }
            Pause::Yielded => self.ready.push_back(thread),
            Pause::Barrier(barrier) => {
                let id = usize::from(barrier.id % Barrier::COUNT);
                self.arrivals[id].push((thread, barrier.waits));
                if barrier.waits {
                    self.warps[warp].waiting |= lane;
                } else {
                    self.ready.push_back(thread);
                }
                if barrier.threads == Some(self.arrivals[id].len() as u32) {
                    self.open_barrier(id);
                }
            }
            Pause::Warp { mask, .. } if mask & lane == 0 => {
                let party = self.party(thread, "waits for lanes that don't include its own");
                self.pending.get_or_insert(divergence(thread, party, None));
            }
            Pause::Warp { .. } | Pause::Converge(_) => {
                self.warps[warp].waiting |= lane;
                self.warps[warp].syncing |= lane;
            }
        }
        if self.warps[warp].syncing != 0 {
            self.sync_warp(warp, pause);
        }
    }

    /// Ends the turn of a thread that read uninitialised memory. The others run on first, because
    /// if one of them writes there, the true fault is a race.
    pub fn set_aside(&mut self, fault: Box<Fault>) {
        self.pending.get_or_insert(fault);
    }

    /// Lets those lanes go on whose wait has ended now that one more has paused.
    fn sync_warp(&mut self, index: usize, latest: Pause) {
        let is_settled = |warp: Warp| warp.live & !warp.waiting == 0;
        match latest {
            Pause::Warp { mask, .. } => self.try_mask(index, mask),
            Pause::Returned => {
                for thread in self.threads_of(index, self.warps[index].syncing) {
                    if let Pause::Warp { mask, .. } = self.pauses[thread as usize] {
                        self.try_mask(index, mask);
                    }
                }
            }
            _ => {}
        }
        if !is_settled(self.warps[index]) {
            return;
        }
        let syncing = || self.threads_of(index, self.warps[index].syncing);
        let place = |thread: u32| match self.pauses[thread as usize] {
            Pause::Converge(place) => Some(place),
            _ => None,
        };
        // Lanes that are behind go first, so that they can catch up.
        if let Some(first) = syncing().filter_map(place).min() {
            self.resume(syncing().filter(|&thread| place(thread) == Some(first)).collect());
        }
    }

    fn try_mask(&mut self, index: usize, wanted: u64) {
        let lanes = wanted & self.warps[index].live;
        if lanes == 0 || lanes & !self.warps[index].syncing != 0 {
            return;
        }
        let mut orders = false;
        for thread in self.threads_of(index, lanes) {
            match self.pauses[thread as usize] {
                Pause::Warp { mask, orders_memory, .. } if mask == wanted => {
                    orders |= orders_memory
                }
                _ => return,
            }
        }
        let threads: Vec<u32> = self.threads_of(index, lanes).collect();
        if orders {
            let (now, size) = (self.tick(), self.launch.warp_size);
            let mut joined = self.joined_clock(threads.iter().copied());
            let mut times: Vec<Time> =
                (0..size).map(|lane| if wanted >> lane & 1 == 1 { now } else { 0 }).collect();
            let mut last = None;
            for known in threads.iter().filter_map(|&id| self.clocks[id as usize].lanes.as_ref()) {
                if last.replace(known).is_none_or(|last| !Rc::ptr_eq(last, known)) {
                    times.iter_mut().zip(&**known).for_each(|(own, &time)| *own = time.max(*own));
                }
            }
            joined.lanes = Some(times.into());
            threads.iter().for_each(|&thread| self.clocks[thread as usize] = joined.clone());
        }
        self.resume(threads);
    }

    /// All that `threads` know, apart from the times of lanes.
    fn joined_clock(&self, threads: impl Iterator<Item = u32>) -> Clock {
        threads.map(|thread| &self.clocks[thread as usize]).fold(Clock::default(), |all, one| {
            Clock {
                acquired: all.acquired.max(one.acquired),
                barrier: all.barrier.max(one.barrier),
                fenced: all.fenced.max(one.fenced),
                ..all
            }
        })
    }

    fn resume(&mut self, threads: Vec<u32>) {
        for &thread in threads.iter().rev() {
            let (warp, lane) = self.lane(thread);
            self.warps[warp].waiting &= !lane;
            self.warps[warp].syncing &= !lane;
            self.ready.push_front(thread);
        }
        self.meetings.push_back(threads);
    }

    fn barrier_of(&self, thread: u32) -> Option<Barrier> {
        match self.pauses[thread as usize] {
            Pause::Barrier(barrier) => Some(barrier),
            _ => None,
        }
    }

    /// Whether all who still can have arrived at a barrier, now that no thread runs.
    fn is_complete(&self, id: usize) -> bool {
        let arrivals = &self.arrivals[id];
        let waiter = arrivals.iter().find(|&&(_, waits)| waits);
        let Some(barrier) = waiter.and_then(|&(thread, _)| self.barrier_of(thread)) else {
            return false;
        };
        let Some(wanted) = barrier.threads else {
            let all = if self.launch.allows_early_return { self.live } else { self.pauses.len() };
            return arrivals.len() >= all;
        };
        let mut missing: Vec<_> = self.warps.iter().map(|warp| warp.live).collect();
        arrivals.iter().map(|&(id, _)| self.lane(id)).for_each(|(warp, bit)| missing[warp] &= !bit);
        // A warp that has returned counts too.
        missing.iter().filter(|&&lanes| lanes == 0).count() as u32 * self.launch.warp_size >= wanted
    }

    fn open_barrier(&mut self, id: usize) {
        let arrivals = std::mem::take(&mut self.arrivals[id]);
        let mut threads: Vec<u32> =
            arrivals.iter().filter_map(|&(thread, waits)| waits.then_some(thread)).collect();
        threads.sort_unstable();
        if let Some(pair) = threads.windows(2).find(|pair| self.disagree(pair[0], pair[1])) {
            let other = self.party(pair[1], "waits at another");
            let fault = divergence(pair[0], self.party(pair[0], "waits here"), Some(other));
            self.pending.get_or_insert(fault);
            return;
        }
        let barrier = self.tick();
        let joined = Clock { barrier, ..self.joined_clock(arrivals.iter().map(|&(id, _)| id)) };
        threads.iter().for_each(|&thread| self.clocks[thread as usize] = joined.clone());
        if !threads.is_empty() {
            self.resume(threads);
        }
    }

    fn disagree(&self, a: u32, b: u32) -> bool {
        let (Some(first), Some(second)) = (self.barrier_of(a), self.barrier_of(b)) else {
            return false;
        };
        (first.place, first.path) != (second.place, second.path)
            && match first.agreement {
                Agreement::None => false,
                Agreement::Warp => self.lane(a).0 == self.lane(b).0,
                Agreement::Group => true,
            }
    }

    /// Names a thread that waits, and one that it waits for in vain.
    fn deadlock(&self) -> Box<Fault> {
        let pause = |thread: u32| self.pauses[thread as usize];
        let all = || 0..self.pauses.len() as u32;
        let thread = all().find(|&id| pause(id) != Pause::Returned).expect("a thread is live");
        let excused = |id: u32| pause(id) == Pause::Returned && self.launch.allows_early_return;
        let absent = match pause(thread) {
            Pause::Warp { mask: own, .. } => {
                let warp = self.lane(thread).0;
                self.threads_of(warp, own & self.warps[warp].live)
                    .find(|&id| !matches!(pause(id), Pause::Warp { mask, .. } if mask == own))
            }
            _ => {
                let id_of = |thread| self.barrier_of(thread).map(|barrier| barrier.id);
                all().find(|&other| !excused(other) && id_of(other) != id_of(thread))
            }
        };
        let other = absent.map(|id| match pause(id) {
            Pause::Returned => self.party(id, "has returned"),
            _ => self.party(id, "waits at another"),
        });
        let action = if other.is_some() { "waits here" } else { "waits for too many threads" };
        divergence(thread, self.party(thread, action), other)
    }

    fn party(&self, thread: u32, action: &'static str) -> Party {
        let place = match self.pauses[thread as usize] {
            Pause::Barrier(Barrier { place, .. }) | Pause::Warp { place, .. } => Some(place),
            Pause::Converge(place) => Some(place),
            Pause::Returned | Pause::Yielded => None,
        };
        Party { item: self.item(thread), place, action }
    }

    /// Starts a new moment, and gives it.
    fn tick(&mut self) -> Time {
        self.now += u64::from(self.now as u32 != u32::MAX);
        self.now
    }

    /// The running thread's next atomic writes release what it has done so far. An atomic write
    /// that releases calls this before its [`touch`](Self::touch).
    pub fn fence(&mut self) {
        let now = self.tick();
        let clock = &mut self.clocks[self.current as usize];
        (clock.fenced, clock.is_flushed) = (now, true);
    }

    /// Records an access of the running thread, unless it is in a race. Every atomic read acquires.
    #[inline]
    pub fn touch(&mut self, touch: Touch) -> Result<(), Box<Fault>> {
        if !touch.is_local && !self.launch.finds_races {
            return Ok(());
        }
        let (class, clock) = (touch.kind.classes().0, &mut self.clocks[self.current as usize]);
        if touch.kind.reads() && class != Class::Read {
            clock.acquired = clock.acquired.max(*self.released.get(&touch.address).unwrap_or(&0));
        }
        clock.is_flushed &= class != Class::Write;
        let now = Stamp { time: self.now, thread: self.current, place: touch.place };
        let view = View { clock, now, warp_size: self.launch.warp_size };
        let met =
            self.shadows[usize::from(touch.is_local)].touch(touch, view, self.launch.finds_races);
        if met.race.is_some() || (touch.is_local && touch.kind.reads() && !met.was_written) {
            return Err(self.memory_fault(touch, met.race));
        }
        if class == Class::AtomicWrite && clock.fenced != 0 {
            // Straight after a fence, the write itself is among what a reader is ordered after.
            let time = if clock.is_flushed { self.tick() } else { clock.fenced };
            let released = self.released.entry(touch.address).or_default();
            *released = time.max(*released);
        }
        Ok(())
    }

    #[cold]
    fn memory_fault(&self, touch: Touch, race: Option<(u64, Class, Stamp)>) -> Box<Fault> {
        let action = if race.is_some() { touch.kind.classes().0.action() } else { "reads" };
        Box::new(Fault {
            hazard: if race.is_some() { Hazard::Race } else { Hazard::UninitialisedRead },
            thread: self.current,
            party: Party { item: self.item(self.current), place: Some(touch.place), action },
            other: race.map(|(_, class, stamp)| Party {
                item: self.launch.item(stamp.group(), stamp.thread),
                place: Some(stamp.place),
                action: class.action(),
            }),
            address: race.map_or(touch.address, |(address, ..)| address),
            is_between_writes: touch.kind == TouchKind::Write
                && race.is_some_and(|(_, class, _)| class == Class::Write),
        })
    }
}

fn divergence(thread: u32, party: Party, other: Option<Party>) -> Box<Fault> {
    let hazard = Hazard::DivergentBarrier;
    Box::new(Fault { hazard, thread, party, other, address: 0, is_between_writes: false })
}
