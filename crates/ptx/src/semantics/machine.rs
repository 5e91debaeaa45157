//! The state of a launch, and the general meaning of each operation.

use std::io::Write;

use passwright_core::word;
use passwright_interp::threads::{
    Agent, Bits, Device, Fault, Hazard, Launch, Pause, Scheduler, Turn,
};
use passwright_interp::{Limit, Limits, Stop};
use smallvec::SmallVec;

use super::check::World;
use super::code::{Access, Action, Code, Op, Slot};
use super::copies::Copies;
use super::layout::{SHARED, WINDOW, window_of};
use super::program::Program;
use super::{Step, compute, fast, undefined, unsupported};
use crate::isa::{Modifier, Opcode, Special};

/// A thread that makes this many atomic or volatile reads in a row may be waiting for another.
const POLLS_PER_TURN: u32 = 1 << 10;

/// A call in progress.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub code: usize,
    pub pc: usize,
    /// Its first slot.
    pub base: usize,
    /// Its first local address.
    pub local: u64,
}

#[derive(Default)]
pub(super) struct Thread {
    pub id: u32,
    pub slots: Vec<Bits>,
    pub frames: Vec<Frame>,
    /// The first slot of the last frame.
    pub base: usize,
    /// `CC.CF`, once it is set.
    pub carry: Option<bool>,
    /// Counts its barriers and its writes to global memory, which no pass adds or removes.
    pub events: u64,
    pub copies: Copies,
    /// Whether it has let the others run before the store that it is at.
    has_yielded: bool,
    /// What last gave it an undefined value. See [`Machine::suspect`].
    suspicion: Option<Box<Fault>>,
}

impl Thread {
    pub fn frame(&self) -> &Frame {
        self.frames.last().expect("a function is running")
    }

    pub fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a function is running")
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Bits {
        self.slots[self.base + slot as usize]
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, bits: Bits) {
        self.slots[self.base + slot as usize] = bits;
    }
}

/// Is told of a fault that a run goes on after, and of its place.
pub(super) type Warn<'w> = dyn FnMut(&Machine<'_, '_>, Stop) + 'w;

pub(super) struct Machine<'p, 'a> {
    pub program: &'p Program<'a>,
    pub device: &'p mut Device,
    pub scheduler: Scheduler,
    pub thread: Thread,
    /// `steps` counts down.
    pub limits: Limits,
    /// Only a check has this. It stands for all memory but the shared and the local.
    pub world: Option<World<'p>>,
    pub output: &'p mut dyn Write,
    /// Without this, no fault is excused.
    pub warn: Option<&'p mut Warn<'p>>,
    /// The fault that is being reported.
    pub fault: Option<Box<Fault>>,
    pub is_excusable: bool,
    /// Who makes the running operation's accesses.
    pub agent: Agent,
    /// What last gave any thread of the group an undefined value.
    suspicion: Option<Box<Fault>>,
    /// Whether each operation has been reached.
    pub reached: Vec<bool>,
    /// The running thread's atomic and volatile reads in this turn.
    pub polls: u32,
    /// The host's memory that the threads' slots and copies take.
    pub thread_bytes: u64,
}

impl<'p, 'a> Machine<'p, 'a> {
    pub fn new(
        program: &'p Program<'a>,
        device: &'p mut Device,
        launch: &Launch,
        limits: Limits,
        output: &'p mut dyn Write,
    ) -> Step<Self> {
        let mut launch = *launch;
        (launch.allows_early_return, launch.warp_size) = (true, 32);
        Ok(Self {
            program,
            device,
            scheduler: Scheduler::new(&launch)?,
            thread: Thread::default(),
            limits,
            world: None,
            output,
            warn: None,
            fault: None,
            is_excusable: false,
            agent: Agent::Thread,
            suspicion: None,
            reached: vec![false; program.place_count()],
            polls: 0,
            thread_bytes: 0,
        })
    }

    /// Runs every group. After a fault, `thread` is the one that is stopped at it.
    pub fn run(&mut self) -> Step {
        let count = self.scheduler.launch().items_per_group() as usize;
        let mut threads: Vec<Thread> =
            std::iter::repeat_with(Thread::default).take(count).collect();
        // The slots of threads that have returned.
        let mut spare = Vec::new();
        loop {
            match self.scheduler.next_turn() {
                Ok(None) => return Ok(()),
                Ok(Some(Turn::Group)) => {
                    self.suspicion = None;
                    let size = self.device.renew_local_memory();
                    self.spend(size / 256)?;
                }
                Ok(Some(Turn::Meet(met))) => self.meet(&mut threads, &met)?,
                Ok(Some(Turn::Run(id))) => {
                    std::mem::swap(&mut self.thread, &mut threads[id as usize]);
                    if self.thread.frames.is_empty() {
                        let slots = spare.pop().unwrap_or_default();
                        self.thread = Thread { id, slots, ..Thread::default() };
                        self.start()?;
                    }
                    self.take_turn()?;
                    if self.thread.frames.is_empty() {
                        self.abandon_copies();
                        spare.push(std::mem::take(&mut self.thread.slots));
                    }
                    std::mem::swap(&mut self.thread, &mut threads[id as usize]);
                }
                Err(fault) => {
                    self.thread = std::mem::take(&mut threads[fault.thread as usize]);
                    self.is_excusable = fault.hazard == Hazard::UninitialisedRead;
                    return Err(Box::new(self.report_fault(fault)));
                }
            }
        }
    }

    fn take_turn(&mut self) -> Step {
        self.polls = 0;
        let pause = loop {
            let (program, frame) = (self.program, *self.thread.frame());
            let (code, slots) = (&program.codes[frame.code], &mut self.thread.slots[frame.base..]);
            let reached = &mut self.reached[code.first_place as usize..];
            let pc = fast::run(&code.ops, slots, reached, &mut self.limits.steps, frame.pc);
            self.thread.frame_mut().pc = pc;
            // The general machine is several times as slow.
            self.spend(4)?;
            match code.ops.get(pc).map_or(Ok(None), |op| self.act(code, op).map(Some)) {
                Ok(Some(Some(pause))) => break pause,
                Ok(None) => {
                    if let Some(pause) = self.leave()? {
                        break pause;
                    }
                }
                // Passes make loads volatile, which must not change a check's schedule.
                Ok(_) if self.polls > POLLS_PER_TURN && self.world.is_none() => {
                    break Pause::Yielded;
                }
                Ok(_) => {}
                Err(stop) => {
                    let fault = self.fault.take_if(|f| f.hazard == Hazard::UninitialisedRead);
                    return fault.map(|fault| self.scheduler.set_aside(fault)).ok_or(stop);
                }
            }
        };
        self.scheduler.pause(pause);
        self.charge()
    }

    /// Counts what lies outside the device's objects against the limit on memory.
    pub fn charge(&mut self) -> Step {
        Ok(self.device.charge(self.scheduler.memory_used() + self.thread_bytes)?)
    }

    pub fn spend(&mut self, steps: u64) -> Step {
        let left = self.limits.steps.checked_sub(steps);
        self.limits.steps = left.unwrap_or(0);
        left.map(drop).ok_or_else(|| Box::new(Stop::Limit(Limit::Steps)))
    }

    /// The number of the running operation.
    pub fn place(&self) -> u32 {
        let frame = self.thread.frame();
        self.program.codes[frame.code].first_place + frame.pc as u32
    }

    /// The low `width` bits of a slot, which must be initialised.
    #[inline]
    pub fn demand(&mut self, slot: Slot, width: u32, what: &str) -> Step<u64> {
        let (bits, mask) = (self.thread.get(slot), word::mask(width));
        if bits.undef & mask != 0 {
            self.report_suspicion()?;
            self.excuse(Stop::Undefined(format!("{what} is uninitialised")))?;
        }
        Ok(bits.value & mask)
    }

    /// Notes that `fault` has given the running thread uninitialised bits. It may compute with them
    /// and drop them, so the fault only counts when such bits are used or stored in global memory.
    /// A run that goes on after faults warns at once, and takes zeros.
    pub fn suspect(&mut self, fault: Box<Fault>) -> Step {
        if self.warn.is_some() {
            let stop = self.report_fault(fault);
            return self.excuse(stop);
        }
        (self.thread.suspicion, self.suspicion) = (Some(fault.clone()), Some(fault));
        Ok(())
    }

    /// The running operation uses uninitialised bits: reports the fault that most likely made them.
    #[cold]
    pub fn report_suspicion(&mut self) -> Step {
        let Some(origin) = self.thread.suspicion.as_ref().or(self.suspicion.as_ref()) else {
            return Ok(());
        };
        let stop = self.report_fault(self.scheduler.use_of(origin, self.place()));
        self.excuse(stop)
    }

    /// Goes on after undefined behaviour if the user asked to.
    #[cold]
    pub fn excuse(&mut self, stop: Stop) -> Step {
        let Some(warn) = self.warn.take() else {
            self.is_excusable = true;
            return Err(Box::new(stop));
        };
        warn(self, stop);
        (self.warn, self.fault) = (Some(warn), None);
        Ok(())
    }

    /// Makes `fault` the one that a failure shows.
    pub fn report_fault(&mut self, fault: Box<Fault>) -> Stop {
        let stop = Stop::Undefined(fault.describe(&self.device.describe(fault.address, true)));
        self.fault = Some(fault);
        stop
    }

    /// Takes one operation in full, and says if the thread must pause.
    fn act(&mut self, code: &'p Code<'a>, op: &'p Op<'a>) -> Step<Option<Pause>> {
        let is_skipped = (self.demand(op.guard, 1, "a guard")? != 0) == op.skips_on;
        let [a, b, _] = op.from.map(|slot| self.thread.get(slot));
        let whole = |bits: Bits, mask: u64, map: &dyn Fn(u64) -> u64| match bits.undef & mask {
            0 => Bits::new(map(bits.value & mask)),
            _ => Bits::UNDEF,
        };
        match op.action {
            _ if is_skipped => {}
            Action::Load(access) => self.load(code, op, access)?,
            Action::Store(access) if self.takes_turns_at(access, a) => {
                // Every thread gets this far before any stores, and all store before any goes on.
                if self.thread.has_yielded {
                    self.store(code, op, access)?;
                    self.thread.frame_mut().pc += 1;
                }
                self.thread.has_yielded ^= true;
                return Ok(Some(Pause::Yielded));
            }
            Action::Store(access) => self.store(code, op, access)?,
            Action::Atomic(access) => self.atomic(code, op, access)?,
            Action::Transfer => self.start_copy(code, op)?,
            Action::CommitCopies => self.commit_copies()?,
            Action::WaitForCopies => self.wait_for_copies(a.value),
            Action::Short(..) => {
                self.compute(code, op, compute::find(op.inst, op.sources.len()))?
            }
            Action::Compute(compute) => self.compute(code, op, Some(compute))?,
            Action::Regroup(bits) => self.regroup(code, op, bits.into()),
            Action::Carry => self.carry(op),
            Action::Offset => {
                // Bits above the lowest uninitialised one may depend on it.
                let undef = a.undef | a.undef.wrapping_neg();
                self.thread
                    .set(op.to, Bits { value: a.value.wrapping_add(b.value) & !undef, undef });
            }
            Action::Negate => self.thread.set(op.to, whole(a, 1, &|value| value ^ 1)),
            Action::ToGeneric(window) => {
                let mask = if window == 0 { u64::MAX } else { WINDOW - 1 };
                self.thread.set(op.to, whole(a, mask, &|address| window + address));
            }
            Action::FromGeneric(window) => {
                self.thread.set(op.to, whole(a, u64::MAX, &|address| address.wrapping_sub(window)));
            }
            Action::IsIn(window) => {
                let is_in = |address| u64::from(window_of(address) == window);
                self.thread.set(op.to, whole(a, u64::MAX, &is_in));
            }
            Action::Sample(special) => self.thread.set(op.to, Bits::new(self.special(special))),
            Action::Fence => {
                self.note_order(op, 0);
                // `griddepcontrol` only orders this grid against another.
                if op.inst.opcode != Opcode::Griddepcontrol {
                    self.scheduler.fence();
                }
            }
            Action::Barrier => return self.barrier(op).map(Some),
            Action::Exchange(_, has_mask) => {
                return self.wait_for_lanes(code, op, has_mask).map(Some);
            }
            Action::Switch(table) => {
                let index = self.demand(op.from[0], 32, "the index of a branch")?;
                let Some(&target) = code.tables[table as usize].get(index as usize) else {
                    return undefined(format!("a branch has no target number {index}"));
                };
                self.thread.frame_mut().pc = target as usize;
                return Ok(None);
            }
            Action::Call(site) => return self.call(&code.calls[site as usize]).map(|()| None),
            Action::Return => return self.leave(),
            Action::Exit => {
                while !self.thread.frames.is_empty() {
                    self.pop_frame();
                }
                return Ok(Some(Pause::Returned));
            }
            Action::Trap => return Err(Box::new(Stop::Abort)),
            Action::Refuse(index) => return Err(Box::new(code.refusals[index as usize].clone())),
            // Only an uninitialised guard that was excused leads here. It is zero from now on.
            Action::Copy | Action::Select | Action::Jump(_) | Action::Nothing => {
                self.thread.set(op.guard, Bits::new(0));
                return Ok(None);
            }
        }
        self.thread.frame_mut().pc += 1;
        Ok(None)
    }

    /// Whether a check lets the other threads run around a store whose address starts from `base`.
    fn takes_turns_at(&self, access: Access, base: Bits) -> bool {
        self.world.as_ref().is_some_and(World::interleaves)
            && (access.window == SHARED || (access.window == 0 && window_of(base.value) == SHARED))
    }

    fn compute(&mut self, code: &Code<'_>, op: &Op<'_>, with: Option<compute::Compute>) -> Step {
        let sources = code.sources(op).iter().map(|&slot| self.thread.get(slot));
        let Some(results) = with.and_then(|with| compute::apply(with, op.inst, sources)) else {
            return unsupported(format!("`{}`", op.inst.mnemonic));
        };
        code.results(op).iter().zip(results).for_each(|(&slot, bits)| self.thread.set(slot, bits));
        self.spend(4)
    }

    fn regroup(&mut self, code: &Code<'_>, op: &Op<'_>, bits: u32) {
        let (sources, results) = (code.sources(op), code.results(op));
        let values: SmallVec<[Bits; 8]> =
            sources.iter().map(|&slot| self.thread.get(slot)).collect();
        let (from, to) = (bits / sources.len() as u32, bits / results.len() as u32);
        for (start, &slot) in (0..).step_by(to as usize).zip(results) {
            let (mut result, mut done) = (Bits::new(0), 0);
            while done < to {
                let (source, at) =
                    (values[((start + done) / from) as usize], (start + done) % from);
                let width = (from - at).min(to - done);
                result.value |= (source.value >> at & word::mask(width)) << done;
                result.undef |= (source.undef >> at & word::mask(width)) << done;
                done += width;
            }
            self.thread.set(slot, result);
        }
    }

    fn carry(&mut self, op: &Op<'_>) {
        let (sources, width) = (op.from.map(|slot| self.thread.get(slot)), op.inst.types[0].bits());
        let reads_flag = matches!(op.inst.opcode, Opcode::Addc | Opcode::Subc | Opcode::Madc);
        let is_known = sources.iter().all(|bits| bits.undef & word::mask(width.min(64)) == 0);
        let flag = if reads_flag { self.thread.carry } else { Some(false) }.filter(|_| is_known);
        let result = flag
            .and_then(|flag| compute::with_carry(op.inst, sources.map(|bits| bits.value), flag));
        self.thread.set(op.to, result.map_or(Bits::UNDEF, |(sum, _)| Bits::new(sum)));
        if op.inst.has(Modifier::Cc) {
            self.thread.carry = result.map(|(_, flag)| flag);
        }
    }

    /// A special register. Each group is a cluster of its own.
    pub fn special(&self, special: Special) -> u64 {
        use Special::*;
        let (launch, item) = (self.scheduler.launch(), self.scheduler.item(self.thread.id));
        let axis = |first: Special| special as usize - first as usize;
        let (lane, all) = (self.thread.id % 32, u32::MAX);
        // In a check these change as the thread goes on, so that reading one again is noticed.
        let drift = self.world.is_some().then_some(self.thread.events);
        u64::from(match special {
            TidX | TidY | TidZ => item.local[axis(TidX)],
            NtidX | NtidY | NtidZ => launch.group_size[axis(NtidX)],
            CtaidX | CtaidY | CtaidZ => item.group[axis(CtaidX)],
            NctaidX | NctaidY | NctaidZ => launch.groups[axis(NctaidX)],
            ClusteridX | ClusteridY | ClusteridZ => item.group[axis(ClusteridX)],
            NclusteridX | NclusteridY | NclusteridZ => launch.groups[axis(NclusteridX)],
            ClusterNctaidX | ClusterNctaidY | ClusterNctaidZ | ClusterNctarank | Gridid => 1,
            Laneid => lane,
            LanemaskEq => 1 << lane,
            LanemaskLe => all >> (31 - lane),
            LanemaskLt => !(all << lane),
            LanemaskGe => all << lane,
            LanemaskGt => !(all >> (31 - lane)),
            Nwarpid | Nsmid => 64,
            DynamicSmemSize => launch.shared_bytes as u32,
            TotalSmemSize | AggrSmemSize => {
                (launch.shared_bytes + self.program.shared_bytes()) as u32
            }
            Warpid => (self.thread.id / 32 + drift.unwrap_or(0) as u32 % 2) % 64,
            Smid => drift.unwrap_or(0) as u32 % 64,
            Clock | Clock64 | Globaltimer | GlobaltimerLo => {
                return drift.unwrap_or(!self.limits.steps & word::mask(48));
            }
            _ => 0,
        })
    }
}
