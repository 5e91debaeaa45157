//! Finds data races and reads of uninitialised local memory.
//!
//! Each thread has a [`Clock`], which says what it is ordered after, and each byte has its recent
//! accesses in a [`Shadow`]. An access races with an earlier one that it is not ordered after.

use std::rc::Rc;

use hashbrown::HashMap;

use super::clock::{Barriers, Clock, IN_FLIGHT, Stamp, Time, View, WHOLE_GROUP};
use super::fault::{Fault, Hazard, Participant};
use super::launch::Launch;
use super::shadow::{AccessKind, Agent, Class, Shadow, SharedAccess};
use super::turn::Fences;

/// A group's first moment. Its finished copies get this time, which all its threads follow.
const GROUP_START: Time = 1;

/// What a race says if a barrier that left this kind of memory unordered lies between its accesses.
const UNFENCED: [&str; 2] = [
    "no barrier between them fences global memory (CLK_GLOBAL_MEM_FENCE)",
    "no barrier between them fences local memory (CLK_LOCAL_MEM_FENCE)",
];

/// The arrays have an entry for global memory, and one for local memory.
#[derive(Debug)]
pub(super) struct Detector {
    pub launch: Launch,
    now: Time,
    clocks: Vec<Clock>,
    shadows: [Shadow; 2],
    /// The time of the last barrier that did not fence the memory.
    unfenced: [Time; 2],
    /// What an atomic read of each address acquires.
    released: HashMap<u64, Time>,
}

impl Detector {
    pub fn new(launch: Launch) -> Self {
        Self {
            launch,
            now: 0,
            clocks: Vec::new(),
            shadows: Default::default(),
            unfenced: [0; 2],
            released: HashMap::new(),
        }
    }

    /// The linear id of the running group.
    pub fn group(&self) -> u32 {
        (self.now >> 32) as u32
    }

    pub fn memory_used(&self) -> u64 {
        self.shadows[0].bytes + self.shadows[1].bytes + 32 * self.released.len() as u64
    }

    pub fn start_group(&mut self, group: u64) {
        self.now = group << 32 | GROUP_START;
        let barriers = Barriers { group: self.tick(), lanes: None };
        let clock = Clock { barriers: [barriers.clone(), barriers], ..Clock::default() };
        self.clocks = vec![clock; self.launch.items_per_group() as usize];
        self.shadows[1].clear();
    }

    /// Starts a new moment, and gives it.
    fn tick(&mut self) -> Time {
        self.now += u64::from(self.now as u32 != u32::MAX);
        self.now
    }

    /// Orders the threads that `wait` at a barrier after all that have `arrived` at it.
    pub fn pass_barrier(&mut self, arrived: &[u32], wait: &[u32], fences: Fences) {
        let barriers = Barriers { group: self.tick(), lanes: None };
        self.join(arrived, wait, fences, |_, _| barriers.clone());
    }

    /// Orders `threads`, which are the lanes of one warp that `mask` has left, after each other.
    pub fn pass_warp_barrier(&mut self, threads: &[u32], mask: u64, fences: Fences) {
        if fences == Fences::NONE {
            return;
        }
        let (now, lanes) = (self.tick(), 0..self.launch.warp_size);
        let joined = |clocks: &[Clock], memory: usize| {
            let own = |lane| if mask >> lane & 1 == 1 { now } else { 0 };
            let mut times: Vec<Time> = lanes.clone().map(own).collect();
            let (mut group, mut last) = (0, None);
            for known in threads.iter().map(|&id| &clocks[id as usize].barriers[memory]) {
                group = known.group.max(group);
                if let Some(lanes) = &known.lanes
                    && last.replace(lanes).is_none_or(|last| !Rc::ptr_eq(last, lanes))
                {
                    times.iter_mut().zip(&**lanes).for_each(|(own, &time)| *own = time.max(*own));
                }
            }
            Barriers { group, lanes: Some(times.into()) }
        };
        self.join(threads, threads, fences, joined);
    }

    /// Tells the threads that `wait` what those that `arrived` know. `barriers` gives their new
    /// entry for a kind of memory that is fenced.
    fn join(
        &mut self,
        arrived: &[u32],
        wait: &[u32],
        fences: Fences,
        barriers: impl Fn(&[Clock], usize) -> Barriers,
    ) {
        let (mut acquired, mut fenced) = (0, 0);
        for clock in arrived.iter().map(|&id| &self.clocks[id as usize]) {
            (acquired, fenced) = (clock.acquired.max(acquired), clock.fenced.max(fenced));
        }
        let mut joined = [None, None];
        for (memory, is_fenced) in [fences.global, fences.local].into_iter().enumerate() {
            if is_fenced {
                joined[memory] = Some(barriers(&self.clocks, memory));
            } else {
                self.unfenced[memory] = self.now;
            }
        }
        for &id in wait {
            let clock = &mut self.clocks[id as usize];
            (clock.acquired, clock.fenced, clock.is_flushed) = (acquired, fenced, false);
            if let Some(global) = &joined[0] {
                clock.barriers[0] = global.clone();
            }
            if let Some(local) = &joined[1] {
                clock.barriers[1] = local.clone();
            }
        }
    }

    pub fn fence(&mut self, thread: u32) {
        let now = self.tick();
        let clock = &mut self.clocks[thread as usize];
        (clock.fenced, clock.is_flushed) = (now, true);
    }

    #[inline]
    pub fn record_access(&mut self, thread: u32, shared: SharedAccess) -> Result<(), Box<Fault>> {
        let (finds_races, memory) = (self.launch.finds_races, usize::from(shared.is_local));
        if !shared.is_local && !finds_races {
            return Ok(());
        }
        let (class, clock) = (shared.kind.classes().0, &mut self.clocks[thread as usize]);
        if shared.kind.reads() && class != Class::Read {
            clock.acquired = clock.acquired.max(*self.released.get(&shared.address).unwrap_or(&0));
        }
        clock.is_flushed &= class != Class::Write;
        let mut now = Stamp { time: self.now, thread, place: shared.place };
        let mut stamp = now;
        if matches!(shared.agent, Agent::ThreadCopy | Agent::GroupCopy) {
            stamp.time = IN_FLIGHT;
        }
        if shared.agent == Agent::GroupCopy && self.launch.items_per_group() > 1 {
            now.thread = WHOLE_GROUP;
        }
        let (acquired, barriers) = (clock.acquired, &clock.barriers[memory]);
        let view = View { acquired, barriers, now, warp_size: self.launch.warp_size };
        let counts =
            |other| finds_races || (shared.agent == Agent::Lane && view.share_a_warp(other, now));
        let met = self.shadows[memory].record_access(shared, stamp, view, counts);
        if met.race.is_some() || (shared.is_local && shared.kind.reads() && !met.was_written) {
            return Err(self.fault(thread, shared, met.race));
        }
        if class == Class::AtomicWrite && clock.fenced != 0 {
            // Straight after a fence, the write itself is among what a reader is ordered after.
            let time = if clock.is_flushed { self.tick() } else { clock.fenced };
            let released = self.released.entry(shared.address).or_default();
            *released = time.max(*released);
        }
        Ok(())
    }

    pub fn require_written(&self, thread: u32, read: SharedAccess) -> Result<(), Box<Fault>> {
        let is_unwritten = read.is_local && !self.shadows[1].was_written(read);
        if is_unwritten { Err(self.fault(thread, read, None)) } else { Ok(()) }
    }

    pub fn finish_copy(&mut self, thread: u32, shared: SharedAccess) {
        let in_flight = Stamp { time: IN_FLIGHT, thread, place: shared.place };
        let time = match shared.agent {
            Agent::GroupCopy => u64::from(self.group()) << 32 | GROUP_START,
            _ => self.now,
        };
        let finished = Stamp { time, ..in_flight };
        self.shadows[usize::from(shared.is_local)].restamp(shared, in_flight, finished);
    }

    #[cold]
    fn fault(
        &self,
        thread: u32,
        shared: SharedAccess,
        race: Option<(u64, Class, Stamp)>,
    ) -> Box<Fault> {
        let (item, place) = (self.launch.item(self.group(), thread), Some(shared.place));
        let Some((address, other_class, other)) = race else {
            let participant = Participant { item, place, action: "reads" };
            let mut fault = Fault::new(Hazard::UninitialisedRead, thread, participant);
            fault.address = shared.address;
            return fault;
        };
        let (class, memory) = (shared.kind.classes().0, usize::from(shared.is_local));
        let action = match shared.agent {
            Agent::Thread | Agent::Lane => class.action(),
            Agent::ThreadCopy | Agent::GroupCopy => class.copy_action(false),
        };
        let (group, other_action) = match other.time {
            IN_FLIGHT => (self.group(), other_class.copy_action(true)),
            time if time as u32 == GROUP_START as u32 => {
                (other.group(), other_class.copy_action(false))
            }
            _ => (other.group(), other_class.action()),
        };
        let mut fault = Fault::new(Hazard::Race, thread, Participant { item, place, action });
        let item = self.launch.item(group, other.thread);
        fault.other = Some(Participant { item, place: Some(other.place), action: other_action });
        fault.address = address;
        fault.is_between_writes = shared.kind == AccessKind::Write && other_class == Class::Write;
        if group == self.group() && other.time < self.unfenced[memory] {
            fault.remark = Some(UNFENCED[memory]);
        } else if !self.launch.finds_races {
            fault.remark =
                Some("it isn't ignored, since warps don't run in step as this code may need");
        }
        fault
    }
}
