//! OpenCL's asynchronous copies, which a whole group makes together.
//!
//! The first work-item to reach a copy moves all its bytes, and the others only show that they ask
//! for the same. Until the group waits for the copy's event, the race detector takes both sides to
//! be in use, so nothing can tell that the bytes were moved early.

use smallvec::SmallVec;

use super::WorkGroup;
use crate::ssa::machine::Machine;
use crate::ssa::shape::Scalar;
use crate::stop::Step;
use crate::threads::{Agent, Hazard, SharedAccess};
use crate::word::Word;

/// The host's memory that is charged for each access of a copy in flight.
const ACCESS_COST: u64 = 2 * size_of::<SharedAccess>() as u64;

/// A copy or a wait, as the first work-item made it.
struct Call {
    thread: u32,
    place: u32,
    path: u64,
    arguments: SmallVec<[u64; 7]>,
    /// The event that a copy gives.
    event: u64,
}

struct InFlight {
    event: u64,
    thread: u32,
    place: u32,
    accesses: Vec<SharedAccess>,
}

/// The copies of the running group.
#[derive(Default)]
pub(super) struct Copies {
    /// The calls since the whole group last met, and how many of them each thread has made.
    calls: Vec<Call>,
    made: Vec<usize>,
    in_flight: Vec<InFlight>,
    /// The events that the group is waiting for.
    awaited: Vec<u64>,
    last_event: u64,
}

impl Copies {
    /// Adds an access to the copy that is being started.
    pub fn note_access(&mut self, access: SharedAccess) {
        self.in_flight.last_mut().expect("a copy is being started").accesses.push(access);
    }
}

impl<'a> Machine<'a, WorkGroup<'a>> {
    /// `arguments` are those of [`Primitive::StartCopy`](crate::Primitive::StartCopy).
    pub(super) fn start_copy(&mut self, arguments: [Word; 7]) -> Step<Word> {
        let numbers = arguments.iter().map(|&word| self.demand(word, "an argument of a copy"));
        let numbers = numbers.collect::<Step<SmallVec<[u64; 7]>>>()?;
        let [_, _, to_stride, from_stride, count, size, given] = numbers[..] else {
            unreachable!("there is one for each argument")
        };
        if let Some(event) = self.join_call(numbers)? {
            return Ok(Word::new(event));
        }
        let (place, group) = (self.frame().place(), &mut self.env);
        let copies = &mut group.copies;
        copies.last_event += 1;
        let event = if given == 0 { copies.last_event } else { given };
        copies.calls.last_mut().expect("the call was just added").event = event;
        copies.in_flight.push(InFlight {
            event,
            thread: group.thread,
            place,
            accesses: Vec::new(),
        });
        let is_dense = (to_stride, from_stride) == (1, 1);
        let (pieces, size) = if is_dense { (1, count.saturating_mul(size)) } else { (count, size) };
        group.agent = Agent::GroupCopy;
        let moved = (0..pieces).try_for_each(|index| {
            let at =
                |base: Word, stride| base.offset(index.wrapping_mul(stride).wrapping_mul(size));
            self.spend(4)?;
            self.copy(at(arguments[0], to_stride), at(arguments[1], from_stride), size)
        });
        let group = &mut self.env;
        group.agent = Agent::Thread;
        let accesses = group.copies.in_flight.last().map_or(0, |copy| copy.accesses.len());
        moved
            .and_then(|()| self.memory.charge(accesses as u64 * ACCESS_COST))
            .map(|()| Word::new(event))
    }

    /// Notes which events the group waits for. The copies end when all its work-items have come.
    pub(super) fn wait_for_copies(&mut self, count: Word, list: Word) -> Step {
        let count = self.demand(count, "the number of events")? as i32;
        let mut events = SmallVec::new();
        for index in 0..count.max(0) as u64 {
            self.spend(1)?;
            let event = self.load_scalar(list.offset(8 * index), Scalar::int(64))?;
            events.push(self.demand(event, "an event")?);
        }
        self.env.copies.awaited = events.to_vec();
        self.join_call(events).map(drop)
    }

    /// Makes the running work-item's next call. If another has made that call before, the two must
    /// be alike, and the result is its event.
    fn join_call(&mut self, arguments: SmallVec<[u64; 7]>) -> Step<Option<u64>> {
        let (place, path, group) = (self.frame().place(), self.call_path(), &mut self.env);
        let (thread, copies) = (group.thread, &mut group.copies);
        copies.made.resize(group.scheduler.launch().items_per_group() as usize, 0);
        let number = copies.made[thread as usize];
        copies.made[thread as usize] += 1;
        let Some(first) = copies.calls.get(number) else {
            copies.calls.push(Call { thread, place, path, arguments, event: 0 });
            return self.memory.charge(size_of::<Call>() as u64).map(|()| None);
        };
        let action = match (first.path == path, first.arguments == arguments) {
            (true, true) => return Ok(Some(first.event)),
            (true, false) => "gives it other arguments",
            (false, _) => "makes another",
        };
        let of = |thread, place, action| {
            group.scheduler.fault(Hazard::DivergentCopy, thread, place, action)
        };
        let mut fault = of(thread, place, "makes this call");
        fault.other = Some(of(first.thread, first.place, action).participant);
        Err(Box::new(self.report_fault(fault)))
    }

    /// The whole group has met: requires that all made every call, and ends the awaited copies.
    pub(super) fn settle_copies(&mut self) -> Step {
        let group = &mut self.env;
        let (scheduler, copies) = (&mut group.scheduler, &mut group.copies);
        let calls = std::mem::take(&mut copies.calls);
        let behind =
            (0..).zip(std::mem::take(&mut copies.made)).find(|&(_, made)| made < calls.len());
        if let Some((absent, made)) = behind {
            let of = |thread, action| {
                scheduler.fault(Hazard::DivergentCopy, thread, calls[made].place, action)
            };
            let mut fault = of(calls[made].thread, "makes this call");
            fault.other = Some(of(absent, "doesn't").participant);
            fault.other.iter_mut().for_each(|other| other.place = None);
            return Err(Box::new(self.report_fault(fault)));
        }
        let (awaited, mut freed) =
            (std::mem::take(&mut copies.awaited), size_of_val(&calls[..]) as u64);
        for copy in copies.in_flight.extract_if(.., |copy| awaited.contains(&copy.event)) {
            freed += copy.accesses.len() as u64 * ACCESS_COST;
            copy.accesses.into_iter().for_each(|access| scheduler.finish_copy(copy.thread, access));
        }
        let left = copies.in_flight.len() as u64;
        self.memory.refund(freed);
        self.spend(left)
    }

    /// The whole group has returned, and must have left no copy in flight.
    pub(super) fn end_copies(&mut self) -> Step {
        self.settle_copies()?;
        let group = &mut self.env;
        let Some(copy) = std::mem::take(&mut group.copies.in_flight).into_iter().next() else {
            return Ok(());
        };
        let action = "starts it, and returns";
        let fault = group.scheduler.fault(Hazard::UnawaitedCopy, copy.thread, copy.place, action);
        Err(Box::new(self.report_fault(fault)))
    }
}
