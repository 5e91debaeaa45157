//! The environment of a launch: one [`Thread`] for each work-item, on the shared [`Scheduler`].

mod copies;
mod deferred;
mod entry;
mod environment;
mod lanes;
mod lockstep;
mod primitives;
mod races;
mod recovery;
mod signature;
mod taint;

use std::rc::Rc;

use hashbrown::HashSet;
use passwright_ir::Function;

use self::copies::Copies;
use self::deferred::DeferredRead;
use self::lanes::Shortcut;
use self::races::RaceMonitor;
use self::taint::Taints;
use super::program::Program;
use crate::memory::Byte;
use crate::ssa::code::{Action, Code, Hook};
use crate::ssa::decode::needs_lockstep;
use crate::ssa::machine::{Machine, Site, Thread, fast};
use crate::ssa::primitive::{Primitive, Query};
use crate::ssa::shape::Words;
use crate::stop::Step;
use crate::threads::{Agent, Fault, Hazard, Pause, Placed, Scheduler, Turn, WorkItem};
use crate::word::{Tag, Word};

/// A thread that makes this many atomic or volatile accesses in a row may be waiting for another.
const POLLS_PER_TURN: u32 = 1 << 10;

/// A program's environment, and the state of the group that is running.
pub(super) struct WorkGroup<'a> {
    program: Program<'a>,
    scheduler: Scheduler,
    /// The work-item that runs.
    item: WorkItem,
    /// Its linear local id.
    thread: u32,
    pause: Option<Pause>,
    /// Who makes the running instruction's accesses.
    agent: Agent,
    copies: Copies,
    taints: Taints,
    deferred: Vec<DeferredRead>,
    /// Whether the lanes of a warp wait for each other at volatile accesses.
    runs_in_step: bool,
    /// The fault that is being reported.
    fault: Option<Box<Fault>>,
    /// The faults that have been reported, each with its place.
    survived: HashSet<(Hazard, Option<u32>)>,
    /// The running thread's atomic and volatile accesses in this turn.
    polls: u32,
    /// Whether the running instruction's access has been recorded as a whole.
    is_recorded: bool,
    /// Races of two writes, and what was there. One counts if the running instruction changes that.
    suspects: Vec<(Box<Fault>, Word, Vec<Byte>)>,
    /// The bytes of the detector that have been counted against the limit.
    charged: u64,
    scratch: Option<Word>,
    /// One for each place that the inner loop has left out.
    shortcuts: Vec<Shortcut>,
    /// The objects of the arguments, for reports.
    names: Vec<(Tag, String)>,
}

impl<'a> WorkGroup<'a> {
    pub fn new(program: Program<'a>, scheduler: Scheduler) -> Self {
        Self {
            program,
            scheduler,
            item: WorkItem::default(),
            thread: 0,
            pause: None,
            agent: Agent::Thread,
            copies: Copies::default(),
            taints: Taints::default(),
            deferred: Vec::new(),
            runs_in_step: false,
            fault: None,
            survived: HashSet::new(),
            polls: 0,
            is_recorded: false,
            suspects: Vec::new(),
            charged: 0,
            scratch: None,
            shortcuts: Vec::new(),
            names: Vec::new(),
        }
    }

    #[inline]
    fn answer(&self, query: Query, axis: u8) -> u64 {
        let (launch, axis) = (self.scheduler.launch(), usize::from(axis));
        match query {
            Query::LocalId => self.item.local[axis].into(),
            Query::GroupId => self.item.group[axis].into(),
            Query::GroupSize => launch.group_size[axis].into(),
            Query::GroupCount => launch.groups[axis].into(),
            Query::Offset => launch.offset[axis],
            Query::Dimensions => launch.dimensions.into(),
            Query::WarpSize => launch.warp_size.into(),
        }
    }
}

impl<'a> Machine<'a, WorkGroup<'a>> {
    pub(super) fn launch(&mut self, kernel: &'a Function, arguments: &[Placed]) -> Step {
        let launch = *self.env.scheduler.launch();
        self.env.runs_in_step =
            self.image.module.is_some_and(|module| needs_lockstep(module, kernel));
        let entry = self.prepare_entry(kernel, arguments)?;
        let mut threads: Vec<Thread<'a>> = Vec::new();
        threads.resize_with(launch.items_per_group() as usize, Thread::default);
        // Threads that have returned, whose registers the next can use.
        let mut spare = Vec::new();
        // The threads of the group that haven't returned.
        let mut running = 0;
        let low_stack = *self.memory.addresses.low_stack();
        loop {
            match self.env.scheduler.next_turn() {
                Ok(None) => return Ok(()),
                Ok(Some(Turn::Group)) => {
                    running = threads.len();
                    *self.memory.addresses.low_stack() = low_stack;
                    let size = self.memory.renew_local_memory();
                    self.spend(size / 256)?;
                }
                Ok(Some(Turn::Meet(met))) => {
                    if met.len() == threads.len() {
                        self.settle_copies().or_else(|stop| self.survive(stop))?;
                    }
                    let lanes =
                        met.iter().fold(0, |lanes, id| lanes | 1 << (id % launch.warp_size));
                    for id in met {
                        threads[id as usize].go_on(lanes);
                    }
                }
                Ok(Some(Turn::Run(id))) => {
                    let (group, parked) = (&mut self.env, &mut threads[id as usize]);
                    (group.item, group.thread, group.polls) = (group.scheduler.item(id), id, 0);
                    std::mem::swap(&mut self.thread, parked);
                    if self.thread.frames.is_empty() {
                        self.thread = spare.pop().unwrap_or_default();
                        self.enter(&entry)?;
                    }
                    self.take_turn()?;
                    if !self.thread.frames.is_empty() {
                        std::mem::swap(&mut self.thread, parked);
                        continue;
                    }
                    spare.push(std::mem::take(&mut self.thread));
                    running -= 1;
                    if running == 0 {
                        self.end_copies().or_else(|stop| self.survive(stop))?;
                    }
                }
                Err(fault) => {
                    let parked = &mut threads[fault.thread as usize];
                    self.thread = std::mem::take(parked);
                    self.env.item = fault.participant.item;
                    self.env.program.is_excusable = fault.hazard == Hazard::UninitialisedRead;
                    self.survive_fault(fault)?;
                    *parked = std::mem::take(&mut self.thread);
                    self.env.scheduler.release_all();
                }
            }
        }
    }

    /// Gives the machine back to the program's environment.
    pub(super) fn end_launch(mut self) -> Machine<'a, Program<'a>> {
        self.memory.refund(self.env.charged);
        self.with_environment(|group| group.program)
    }

    /// Runs the thread until it pauses, and tells the scheduler.
    fn take_turn(&mut self) -> Step {
        let pause = loop {
            let code = Rc::clone(&self.frame().code);
            let group = &mut self.env;
            let frame = self.thread.frames.last_mut().expect("a function is running");
            let (registers, first_place) =
                (&mut self.thread.registers[frame.base..], code.first_place);
            group.is_recorded = false;
            let mut monitor = RaceMonitor { group, first_place, allowance: self.memory.left() };
            let (cx, memory, fuel) = (self.image.cx, &mut self.memory, &mut self.fuel);
            loop {
                frame.pc = fast::run(&code, registers, memory, fuel, frame.pc, &mut monitor);
                let Some(lanes) = lanes::step(cx, &code, frame.pc, registers, memory, &mut monitor)
                else {
                    break;
                };
                (frame.pc, *fuel) = (frame.pc + 1, fuel.saturating_sub(lanes as u64 / 4));
            }
            let (pc, depth) = (frame.pc, self.thread.frames.len());
            match self.act_in_launch(&code, pc) {
                Ok(Some(_)) => break Pause::Returned,
                Ok(None) => {}
                Err(stop) if self.env.scheduler.launch().recovers => {
                    self.survive(stop)?;
                    self.pass_over(&code, pc, depth);
                    if self.thread.frames.is_empty() {
                        break Pause::Returned;
                    }
                }
                Err(stop) => {
                    let group = &mut self.env;
                    let fault = group.fault.take_if(|f| f.hazard == Hazard::UninitialisedRead);
                    group.deferred.clear();
                    return fault.map(|fault| group.scheduler.set_aside(fault)).ok_or(stop);
                }
            }
            let group = &mut self.env;
            if let Some(pause) = group.pause.take() {
                break pause;
            } else if group.polls > POLLS_PER_TURN {
                break Pause::Yielded;
            }
        };
        if !self.env.deferred.is_empty() {
            if pause == Pause::Returned {
                self.env.deferred.clear();
            }
            self.settle_deferred_reads()?;
        }
        self.charge_detector()?;
        self.env.scheduler.pause(pause);
        Ok(())
    }

    /// Takes one action in full, and then reports what only its effects could show.
    #[inline]
    fn act_in_launch(&mut self, code: &Code<'a>, pc: usize) -> Step<Option<Words>> {
        let depth = self.thread.frames.len();
        let outcome = self.act(code, pc);
        let group = &self.env;
        if group.suspects.is_empty()
            && !group.taints.has_stores()
            && group.program.nondeterminism.used_taint.is_none()
        {
            return outcome;
        }
        // A report shows the action itself, and not the one after it.
        let next =
            self.thread.frames.get_mut(depth - 1).map(|frame| std::mem::replace(&mut frame.pc, pc));
        self.judge_taints()?;
        let outcome = outcome?;
        self.judge_suspects()?;
        if let Some(next) = next {
            self.thread.frames[depth - 1].pc = next;
        }
        Ok(outcome)
    }

    fn site_of(&self, place: u32) -> Option<Site> {
        let code = self.image.codes.iter().rev().find(|code| code.first_place <= place)?;
        let inst = code.details.get((place - code.first_place) as usize)?.inst;
        Some(Site { function: code.function.global(), inst })
    }

    fn charge_detector(&mut self) -> Step {
        let group = &mut self.env;
        let grown = group.scheduler.memory_used().saturating_sub(group.charged);
        group.charged += grown;
        self.memory.charge(grown)
    }
}

impl Thread<'_> {
    /// Moves on from where the thread waits. A warp's barrier gives the `lanes` that met.
    fn go_on(&mut self, lanes: u64) {
        let frame = self.frames.last_mut().expect("a thread waits in a function");
        if let Action::Hook(Hook::Primitive(Primitive::WarpBarrier)) = frame.code.actions[frame.pc]
        {
            let result = frame.code.result(frame.pc);
            self.registers[frame.base + result.start as usize] =
                Word::new(lanes).field(0, result.shape.lane().bits);
        }
        frame.pc += 1;
    }
}
