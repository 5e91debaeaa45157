//! Decides which thread runs, and when those that wait go on.

use std::collections::VecDeque;

use super::detector::Detector;
use super::fault::{Fault, Hazard, Participant};
use super::launch::{Launch, WorkItem};
use super::shadow::SharedAccess;
use super::turn::{Agreement, Barrier, Fences, Pause, Turn};
use crate::stop::Stop;

/// Lanes that converge this often in a row may be waiting for another warp,
const TURNS_OF_A_WARP: u32 = 1 << 8;
/// or, if they leave some behind each time, for those lanes. Those then go first until all meet.
const TURNS_OF_SOME_LANES: u32 = 1 << 14;
/// The same, at a place where lanes have been found to wait for others.
const TURNS_OF_SPINNING_LANES: u32 = 1 << 4;

#[derive(Clone, Copy, Debug, Default)]
struct Warp {
    /// A bit for each lane that exists and hasn't returned,
    live: u64,
    /// that waits for anything,
    waiting: u64,
    /// and that waits for other lanes.
    syncing: u64,
    /// How often its lanes have converged, and how often in a row others that wanted to had to wait.
    turns: u32,
    partial_turns: u32,
}

/// The scheduler and the race detector of one launch.
///
/// Groups run one after another, x fastest. In a group each thread runs until it must wait, the
/// lowest first, so a run is the same every time.
///
/// A front end owns its threads' registers. It asks the [`Scheduler`] whose [`Turn`] it is, runs
/// that thread until it must [`Pause`], and shows the scheduler each access to memory that other
/// threads can reach.
///
/// ```
/// use passwright_interp::threads::*;
///
/// // Each of two threads writes the same word of local memory.
/// let mut scheduler = Scheduler::new(&Launch::new(&[1], &[2])).unwrap();
/// let (kind, agent) = (AccessKind::Write, Agent::Thread);
/// let write = SharedAccess { address: 64, size: 4, kind, is_local: true, agent, place: 0 };
/// let mut found = None;
/// while let Some(turn) = scheduler.next_turn().unwrap() {
///     if let Turn::Run(_) = turn {
///         found = found.or(scheduler.record_access(write).err());
///         scheduler.pause(Pause::Returned);
///     }
/// }
/// assert_eq!(found.unwrap().hazard, Hazard::Race);
/// ```
#[derive(Debug)]
pub struct Scheduler {
    detector: Detector,
    groups_started: u64,
    current: u32,
    ready: VecDeque<u32>,
    meetings: VecDeque<Vec<u32>>,
    /// Why each thread last paused.
    pauses: Vec<Pause>,
    /// How far each thread has come, if its front end says.
    progress: Vec<Vec<u32>>,
    warps: Vec<Warp>,
    live: usize,
    /// Where some lanes were when they had had [`TURNS_OF_SOME_LANES`] turns in a row.
    spin_places: Vec<u32>,
    /// The threads that have arrived at each barrier, and whether they wait.
    arrivals: [Vec<(u32, bool)>; Barrier::COUNT as usize],
    /// A fault that is reported when no thread can run.
    pending: Option<Box<Fault>>,
}

impl Scheduler {
    /// A scheduler for `launch`, if that is valid.
    pub fn new(launch: &Launch) -> Result<Self, Stop> {
        launch.validate()?;
        Ok(Self {
            detector: Detector::new(*launch),
            groups_started: 0,
            current: 0,
            ready: VecDeque::new(),
            meetings: VecDeque::new(),
            pauses: Vec::new(),
            progress: Vec::new(),
            warps: Vec::new(),
            live: 0,
            spin_places: Vec::new(),
            arrivals: Default::default(),
            pending: None,
        })
    }

    /// The launch.
    pub fn launch(&self) -> &Launch {
        &self.detector.launch
    }

    /// Stops looking for races, for a front end that goes on after the first.
    pub fn ignore_races(&mut self) {
        self.detector.launch.finds_races = false;
    }

    /// The ids of a thread of the running group.
    pub fn item(&self, thread: u32) -> WorkItem {
        self.launch().item(self.detector.group(), thread)
    }

    /// The bytes of the host's memory that the race detector holds.
    pub fn memory_used(&self) -> u64 {
        self.detector.memory_used()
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
        if self.groups_started == self.launch().group_count() {
            return false;
        }
        self.detector.start_group(self.groups_started);
        self.groups_started += 1;
        self.live = self.launch().items_per_group() as usize;
        self.ready.extend(0..self.live as u32);
        self.pauses = vec![Pause::Yielded; self.live];
        let (size, count) = (self.launch().warp_size, self.live as u32);
        let warp = |first: u32| Warp {
            live: passwright_core::word::mask(size.min(count - first)),
            ..Warp::default()
        };
        self.warps = (0..count).step_by(size as usize).map(warp).collect();
        self.arrivals.iter_mut().for_each(Vec::clear);
        true
    }

    /// The warp of `thread`, and the bit of its lane.
    fn lane(&self, thread: u32) -> (usize, u64) {
        ((thread / self.launch().warp_size) as usize, 1 << (thread % self.launch().warp_size))
    }

    fn threads_of(&self, warp: usize, mut lanes: u64) -> impl Iterator<Item = u32> + use<> {
        let first = warp as u32 * self.launch().warp_size;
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
                let participant =
                    self.participant(thread, "waits for lanes that don't include its own");
                self.pending.get_or_insert(divergence(thread, participant, None));
            }
            Pause::Warp { .. } | Pause::Converge { .. } => {
                self.warps[warp].waiting |= lane;
                self.warps[warp].syncing |= lane;
            }
        }
        if self.warps[warp].syncing != 0 {
            self.sync_warp(warp, pause);
        }
    }

    /// Says how far the running thread has come, for its next [`Pause::Converge`]. Lists are
    /// compared as words in a dictionary are.
    pub fn set_progress(&mut self, progress: Vec<u32>) {
        self.progress.resize(self.pauses.len(), Vec::new());
        self.progress[self.current as usize] = progress;
    }

    /// Ends the turn of a thread that used uninitialised memory. The others run on first, because
    /// if one of them writes there, the true fault is a race.
    pub fn set_aside(&mut self, fault: Box<Fault>) {
        self.pending.get_or_insert(fault);
    }

    /// Lets every thread go on that hasn't returned, as if all had met at one barrier. This is for
    /// a front end that goes on after [`next_turn`](Self::next_turn) has given a fault.
    pub fn release_all(&mut self) {
        let is_live = |&thread: &u32| self.pauses[thread as usize] != Pause::Returned;
        let threads: Vec<u32> = (0..self.pauses.len() as u32).filter(is_live).collect();
        self.arrivals.iter_mut().for_each(Vec::clear);
        self.detector.pass_barrier(&threads, &threads, Fences::ALL);
        self.resume(threads);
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
        if is_settled(self.warps[index]) {
            self.converge(index);
        }
    }

    /// Lets the lanes that are furthest behind go on, so that they can catch up.
    fn converge(&mut self, index: usize) {
        let position = |thread: u32| match self.pauses[thread as usize] {
            Pause::Converge { place, .. } => Some((self.progress.get(thread as usize), place)),
            _ => None,
        };
        let Warp { syncing, turns, partial_turns, .. } = self.warps[index];
        let positions = || self.threads_of(index, syncing).filter_map(position);
        let Some(last) = positions().min() else { return };
        let (last_place, is_known_spin) = (last.1, self.spin_places.contains(&last.1));
        let limit = if is_known_spin { TURNS_OF_SPINNING_LANES } else { TURNS_OF_SOME_LANES };
        let chosen = if partial_turns >= limit { positions().fold(last, Ord::max) } else { last };
        let threads: Vec<u32> =
            self.threads_of(index, syncing).filter(|&id| position(id) == Some(chosen)).collect();
        let is_partial = threads.len() < positions().count();
        if partial_turns == limit && !is_known_spin {
            self.spin_places.push(last_place);
        }
        self.warps[index].turns = turns.wrapping_add(1);
        self.warps[index].partial_turns =
            if is_partial { partial_turns.saturating_add(1) } else { 0 };
        if let Pause::Converge { fences, .. } = self.pauses[threads[0] as usize] {
            let mask = threads.iter().fold(0, |mask, &id| mask | self.lane(id).1);
            self.detector.pass_warp_barrier(&threads, mask, fences);
        }
        let count = threads.len();
        self.resume(threads);
        if self.warps[index].turns.is_multiple_of(TURNS_OF_A_WARP) {
            self.ready.rotate_left(count);
        }
    }

    fn try_mask(&mut self, index: usize, wanted: u64) {
        let lanes = wanted & self.warps[index].live;
        if lanes == 0 || lanes & !self.warps[index].syncing != 0 {
            return;
        }
        let mut all = Fences::NONE;
        for thread in self.threads_of(index, lanes) {
            match self.pauses[thread as usize] {
                Pause::Warp { mask, fences, .. } if mask == wanted => {
                    all = Fences {
                        global: all.global | fences.global,
                        local: all.local | fences.local,
                    };
                }
                _ => return,
            }
        }
        let threads: Vec<u32> = self.threads_of(index, lanes).collect();
        self.detector.pass_warp_barrier(&threads, wanted, all);
        self.resume(threads);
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
            let all = if self.launch().allows_early_return { self.live } else { self.pauses.len() };
            return arrivals.len() >= all;
        };
        let mut missing: Vec<_> = self.warps.iter().map(|warp| warp.live).collect();
        arrivals.iter().map(|&(id, _)| self.lane(id)).for_each(|(warp, bit)| missing[warp] &= !bit);
        // A warp that has returned counts too.
        missing.iter().filter(|&&lanes| lanes == 0).count() as u32 * self.launch().warp_size
            >= wanted
    }

    fn open_barrier(&mut self, id: usize) {
        let count = self.arrivals[id].len();
        let (mut arrived, mut threads) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for &(thread, waits) in &self.arrivals[id] {
            arrived.push(thread);
            if waits {
                threads.push(thread);
            }
        }
        self.arrivals[id].clear();
        threads.sort_unstable();
        if let Some(pair) = threads.windows(2).find(|pair| self.disagree(pair[0], pair[1])) {
            let fences = |thread| self.barrier_of(thread).map(|barrier| barrier.fences);
            let is_alike = fences(pair[0]) == fences(pair[1]);
            let action = if is_alike { "waits at another" } else { "waits with other flags" };
            let other = self.participant(pair[1], action);
            let fault = divergence(pair[0], self.participant(pair[0], "waits here"), Some(other));
            self.pending.get_or_insert(fault);
            return;
        }
        let first = threads.first().and_then(|&thread| self.barrier_of(thread));
        self.detector.pass_barrier(&arrived, &threads, first.map_or(Fences::ALL, |it| it.fences));
        if !threads.is_empty() {
            self.resume(threads);
        }
    }

    fn disagree(&self, a: u32, b: u32) -> bool {
        let (Some(first), Some(second)) = (self.barrier_of(a), self.barrier_of(b)) else {
            return false;
        };
        (first.place, first.path, first.fences) != (second.place, second.path, second.fences)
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
        let excused = |id: u32| pause(id) == Pause::Returned && self.launch().allows_early_return;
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
            Pause::Returned => self.participant(id, "has returned"),
            _ => self.participant(id, "waits at another"),
        });
        let action = if other.is_some() { "waits here" } else { "waits for too many threads" };
        divergence(thread, self.participant(thread, action), other)
    }

    fn participant(&self, thread: u32, action: &'static str) -> Participant {
        let place = match self.pauses[thread as usize] {
            Pause::Barrier(Barrier { place, .. }) | Pause::Warp { place, .. } => Some(place),
            Pause::Converge { place, .. } => Some(place),
            Pause::Returned | Pause::Yielded => None,
        };
        Participant { item: self.item(thread), place, action }
    }

    /// A fault of `thread`, which does `action` at `place`.
    pub fn fault(
        &self,
        hazard: Hazard,
        thread: u32,
        place: u32,
        action: &'static str,
    ) -> Box<Fault> {
        Fault::new(
            hazard,
            thread,
            Participant { item: self.item(thread), place: Some(place), action },
        )
    }

    /// The fault of the running thread's use, at `place`, of the value that `origin` left undefined.
    pub fn use_of(&self, origin: &Fault, place: u32) -> Box<Fault> {
        let mut fault = self.fault(origin.hazard, self.current, place, "uses the value");
        (fault.other, fault.address) = (Some(origin.participant), origin.address);
        fault
    }

    /// The running thread's next atomic writes release what it has done so far. An atomic write
    /// that releases calls this before its [`record_access`](Self::record_access).
    pub fn fence(&mut self) {
        self.detector.fence(self.current);
    }

    /// Records an access of the running thread, unless it is in a race. Every atomic read acquires.
    ///
    /// A read of uninitialised local memory is recorded, and gives a fault that counts only if the
    /// value is used, since compilers move loads in front of the conditions that guard them.
    #[inline]
    pub fn record_access(&mut self, shared: SharedAccess) -> Result<(), Box<Fault>> {
        self.detector.record_access(self.current, shared)
    }

    /// Notes an access that is made although it is in a race, so that what it writes is initialised.
    pub fn record_racing_access(&mut self, shared: SharedAccess) {
        let finds_races = std::mem::replace(&mut self.detector.launch.finds_races, false);
        let _ = self.record_access(shared);
        self.detector.launch.finds_races = finds_races;
    }

    /// Gives the fault of a read of uninitialised local memory, without recording the read.
    pub fn require_written(&self, read: SharedAccess) -> Result<(), Box<Fault>> {
        self.detector.require_written(self.current, read)
    }

    /// Ends one side of an asynchronous copy that `thread` started. That of a thread now counts as
    /// its own access, and that of a group is ordered before all that the group does from now on.
    pub fn finish_copy(&mut self, thread: u32, shared: SharedAccess) {
        self.detector.finish_copy(thread, shared);
    }
}

fn divergence(thread: u32, participant: Participant, other: Option<Participant>) -> Box<Fault> {
    let mut fault = Fault::new(Hazard::DivergentBarrier, thread, participant);
    fault.other = other;
    fault
}
