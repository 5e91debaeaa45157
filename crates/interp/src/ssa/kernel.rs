//! Runs a function as a kernel: one [`Thread`] for each work-item, on the shared [`Scheduler`].

use std::rc::Rc;

use passwright_core::AddressSpace;
use passwright_ir::{Attr, Attribute, Function};

use super::code::{Action, Code};
use super::copies::Copies;
use super::decode::alloca_align;
use super::deferred::DeferredRead;
use super::fast;
use super::hooks::{Primitive, Query};
use super::lockstep;
use super::machine::{Machine, Thread};
use super::program::Site;
use super::shape::{Words, size_of_type};
use super::sharing::Watcher;
use super::signature::Signature;
use super::taint::Taints;
use crate::check::input::Class;
use crate::choices::mix;
use crate::memory::{Allocation, Byte, Kind};
use crate::stop::{Step, Stop, bad_launch, unsupported};
use crate::threads::{
    Agent, Agreement, ArgumentKind, Barrier, Fault, Fences, Hazard, Launch, Pause, Placed,
    Scheduler, Turn, WorkItem,
};
use crate::word::{Tag, Word};

/// The address space of a group's own memory, in SPIR, NVPTX and AMDGPU alike.
pub(super) const LOCAL: AddressSpace = AddressSpace(3);
/// A thread that makes this many atomic or volatile accesses in a row may be waiting for another.
const PATIENCE: u32 = 1 << 10;

/// The state of a launch.
pub(super) struct Team {
    pub scheduler: Scheduler,
    /// The work-item that runs.
    pub item: WorkItem,
    /// Its linear local id.
    pub thread: u32,
    pub pause: Option<Pause>,
    /// Who makes the running instruction's accesses.
    pub agent: Agent,
    pub copies: Copies,
    pub taints: Taints,
    pub deferred: Vec<DeferredRead>,
    /// Whether the lanes of a warp wait for each other at volatile accesses.
    pub runs_in_step: bool,
    /// The fault that is being reported.
    pub fault: Option<Box<Fault>>,
    /// The running thread's atomic and volatile accesses in this turn.
    pub polls: u32,
    /// Whether the running instruction's access has been recorded as a whole.
    pub is_recorded: bool,
    /// Races of two writes, and what was there. One counts if the running instruction changes that.
    pub suspects: Vec<(Box<Fault>, Word, Vec<Byte>)>,
    /// The bytes of the detector that have been counted against the limit.
    pub charged: u64,
    scratch: Option<Word>,
    /// The objects of the arguments, for reports.
    pub names: Vec<(Tag, String)>,
}

impl Team {
    #[inline]
    pub fn answer(&self, query: Query, axis: u8) -> u64 {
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

/// What each work-item starts with.
struct Entry {
    code: usize,
    words: Words,
    /// The register, the size and the alignment of each argument that is copied.
    copies: Vec<(usize, u64, u64)>,
}

impl<'a> Machine<'a> {
    pub(super) fn team(&mut self) -> &mut Team {
        self.team.as_mut().expect("a kernel is running")
    }

    /// Starts or ends a launch. Code is decoded differently in one.
    pub(super) fn set_team(&mut self, team: Option<Box<Team>>) {
        if let Some(old) = std::mem::replace(&mut self.team, team) {
            self.memory.refund(old.charged);
        }
        self.side.decoded.clear();
    }

    pub(super) fn launch(
        &mut self,
        kernel: &'a Function,
        launch: &Launch,
        arguments: &[Placed],
    ) -> Step {
        let signature = &Signature::of(self.side.cx, kernel);
        let names = arguments.iter().enumerate().flat_map(|(index, argument)| {
            let first = self.memory.try_load::<8>(argument.address, 1);
            let local = first.filter(|_| argument.kind == ArgumentKind::Local);
            let is_one = argument.buffers.len() <= 1;
            argument.buffers.iter().copied().chain(local).enumerate().map(move |(nth, buffer)| {
                (buffer.tag, signature.argument(index, (!is_one).then_some(nth)))
            })
        });
        let team = Team {
            scheduler: Scheduler::new(launch)?,
            item: WorkItem::default(),
            pause: None,
            fault: None,
            polls: 0,
            is_recorded: false,
            suspects: Vec::new(),
            thread: 0,
            agent: Agent::Thread,
            copies: Copies::default(),
            taints: Taints::default(),
            deferred: Vec::new(),
            runs_in_step: self
                .side
                .module
                .is_some_and(|module| lockstep::is_needed(module, kernel)),
            charged: 0,
            scratch: None,
            names: names.collect(),
        };
        self.set_team(Some(Box::new(team)));
        self.place_dynamic_memory(launch.shared_bytes)?;
        let entry = self.entry(kernel, signature, arguments).map_err(|stop| match *stop {
            Stop::BadLaunch(why) => {
                Box::new(Stop::BadLaunch(format!("{why}: the kernel is `{signature}`")))
            }
            _ => stop,
        })?;
        let mut threads: Vec<Option<Thread<'a>>> = Vec::new();
        threads.resize_with(launch.items_per_group() as usize, || None);
        // Threads that have returned, whose registers the next can use.
        let mut spare = Vec::new();
        // The threads of the group that haven't returned.
        let mut running = 0;
        let low_stack = *self.memory.addresses.low_stack();
        loop {
            match self.team().scheduler.next_turn() {
                Ok(None) => return Ok(()),
                Ok(Some(Turn::Group)) => {
                    running = threads.len();
                    *self.memory.addresses.low_stack() = low_stack;
                    let size = self.memory.renew_local_memory();
                    self.spend(size / 256)?;
                }
                Ok(Some(Turn::Meet(met))) => {
                    if met.len() == threads.len() {
                        self.settle_copies()?;
                    }
                    let lanes =
                        met.iter().fold(0, |lanes, id| lanes | 1 << (id % launch.warp_size));
                    for id in met {
                        threads[id as usize].as_mut().expect("it waits").go_on(lanes);
                    }
                }
                Ok(Some(Turn::Run(id))) => {
                    let (team, parked) = (self.team(), threads[id as usize].take());
                    (team.item, team.thread, team.polls) = (team.scheduler.item(id), id, 0);
                    let is_new = parked.is_none();
                    self.thread = parked.or_else(|| spare.pop()).unwrap_or_default();
                    if is_new {
                        self.enter(&entry)?;
                    }
                    self.take_turn()?;
                    let thread = std::mem::take(&mut self.thread);
                    if thread.frames.is_empty() {
                        spare.push(thread);
                        running -= 1;
                        if running == 0 {
                            self.end_copies()?;
                        }
                    } else {
                        threads[id as usize] = Some(thread);
                    }
                }
                Err(fault) => {
                    self.thread = threads[fault.thread as usize].take().unwrap_or_default();
                    self.team().item = fault.party.item;
                    self.excusable = fault.hazard == Hazard::UninitialisedRead;
                    return Err(Box::new(self.accuse(fault)));
                }
            }
        }
    }

    fn place_dynamic_memory(&mut self, size: u64) -> Step {
        let (cx, what) = (self.side.cx, Allocation { kind: Kind::Local, size, fill: Byte::UNDEF });
        let memory = self.memory.allocate_shared(what, 1 << 10)?;
        self.team().names.push((memory.tag, "the dynamic shared memory".to_owned()));
        for global in cx.globals().filter(|&global| cx.global(global).address_space == LOCAL) {
            if cx.global(global).as_variable().is_some_and(|data| data.initializer.is_none()) {
                self.side.addresses.insert(global, memory);
            }
        }
        Ok(())
    }

    /// Matches the arguments with the kernel's parameters.
    fn entry(
        &mut self,
        kernel: &'a Function,
        signature: &Signature,
        arguments: &[Placed],
    ) -> Step<Entry> {
        let (cx, code) = (self.side.cx, self.code_of(kernel)?);
        let params = self.side.codes[code].params.clone();
        if params.len() != arguments.len() {
            let (name, wanted) = (cx.display_global(kernel.global()), params.len());
            return bad_launch(format!(
                "@{name} takes {wanted} arguments, not {}",
                arguments.len()
            ));
        }
        if self.memory.is_big_endian() || self.pointer_bits() != 64 {
            return unsupported("kernels for big-endian or 32-bit targets");
        }
        let mut entry = Entry { code, words: Words::new(), copies: Vec::new() };
        for (index, (param, argument)) in params.iter().zip(arguments).enumerate() {
            let attribute =
                |kind| cx.attribute(cx.function_attributes(kernel.global()).param(index), kind);
            let copied = match attribute(Attr::ByVal).or_else(|| attribute(Attr::ByRef)) {
                Some(Attribute::Type(_, ty)) => Some(ty),
                _ => None,
            };
            let (ty, shape) = (copied.unwrap_or(param.shape.ty), &param.shape);
            let size = size_of_type(cx, ty)?;
            let wanted = match shape.parts.first().map(|part| part.lane.class) {
                _ if copied.is_some() || shape.is_aggregate => None,
                Some(Class::Pointer) if cx.address_space(ty) == Some(LOCAL) => {
                    Some((ArgumentKind::Local, "local memory, such as `local[256]`"))
                }
                Some(Class::Pointer) => {
                    Some((ArgumentKind::Buffer, "a buffer, such as `f32[8]=0`"))
                }
                Some(Class::Float(_)) => Some((ArgumentKind::Float, "floating-point")),
                _ => Some((ArgumentKind::Int, "an integer")),
            };
            // An integer stands for a pointer that isn't used, such as null.
            let suits = |kind| {
                [kind, ArgumentKind::Bytes].contains(&argument.kind)
                    || (kind, argument.kind, argument.size)
                        == (ArgumentKind::Buffer, ArgumentKind::Int, 8)
            };
            let name = signature.argument(index, None);
            if let Some((_, what)) = wanted.filter(|&(kind, _)| !suits(kind)) {
                return bad_launch(format!("{name} must be {what}"));
            }
            if argument.size != size {
                let given = argument.size;
                return bad_launch(format!("{name} must have {size} bytes, not {given}"));
            }
            if copied.is_some() {
                let stated = match attribute(Attr::Align) {
                    Some(Attribute::Number(_, bytes)) => passwright_ir::Align::new(bytes),
                    _ => None,
                };
                entry.copies.push((entry.words.len(), size, alloca_align(cx, ty, stated)));
                entry.words.push(argument.address);
            } else {
                entry.words.extend(self.load(argument.address, shape, 1, None)?);
            }
        }
        Ok(entry)
    }

    fn enter(&mut self, entry: &Entry) -> Step {
        self.push_frame(entry.code, None)?;
        self.thread.registers[..entry.words.len()].copy_from_slice(&entry.words);
        for &(register, size, align) in &entry.copies {
            let copy = self.allocate_stack(size, align, 64)?;
            self.team().is_recorded = true;
            self.copy(copy, entry.words[register], size)?;
            self.thread.registers[register] = copy;
        }
        Ok(())
    }

    /// Runs the thread until it pauses, and tells the scheduler.
    fn take_turn(&mut self) -> Step {
        let pause = loop {
            let code = Rc::clone(&self.frame().code);
            let team = self.team.as_mut().expect("a kernel is running");
            let frame = self.thread.frames.last_mut().expect("a function is running");
            let (registers, first_place) =
                (&mut self.thread.registers[frame.base..], code.first_place);
            team.is_recorded = false;
            let mut watcher = Watcher { team, first_place, allowance: self.memory.left() };
            frame.pc = fast::run(
                &code,
                registers,
                &mut self.memory,
                &mut self.fuel,
                frame.pc,
                &mut watcher,
            );
            let pc = frame.pc;
            match self.act_in_launch(&code, pc) {
                Ok(Some(_)) => break Pause::Returned,
                Ok(None) => {}
                Err(stop) => {
                    let team = self.team();
                    let fault = team.fault.take_if(|f| f.hazard == Hazard::UninitialisedRead);
                    team.deferred.clear();
                    return fault.map(|fault| team.scheduler.set_aside(fault)).ok_or(stop);
                }
            }
            let team = self.team();
            if let Some(pause) = team.pause.take() {
                break pause;
            } else if team.polls > PATIENCE {
                break Pause::Yielded;
            }
        };
        if pause == Pause::Returned {
            self.team().deferred.clear();
        }
        self.settle_deferred_reads()?;
        self.charge_detector()?;
        self.team().scheduler.pause(pause);
        Ok(())
    }

    /// Takes one action in full, and then reports what only its effects could show.
    #[inline]
    fn act_in_launch(&mut self, code: &Code<'a>, pc: usize) -> Step<Option<Words>> {
        let depth = self.thread.frames.len();
        let outcome = self.act(code, pc);
        let team = self.team.as_ref().expect("a kernel is running");
        if team.suspects.is_empty()
            && !team.taints.has_stores()
            && self.outside.used_taint.is_none()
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

    /// Runs a primitive that has no shortcut. At a barrier, the thread stays at the call.
    pub(super) fn primitive(&mut self, code: &Code<'a>, pc: usize, which: Primitive) -> Step {
        let (place, items) =
            (self.frame().place(), self.team().scheduler.launch().items_per_group());
        let arguments: Words =
            code.operands(pc)[1..].iter().map(|slot| self.words(slot)[0]).collect();
        let result = match which {
            Primitive::Query(_) => return unsupported("a dimension that is not 0, 1 or 2"),
            Primitive::Scratch(bytes) => {
                let size = items * u64::from(bytes);
                let what = Allocation { kind: Kind::Stack, size, fill: Byte::ZERO };
                let known = self.team().scratch;
                let scratch = known.map_or_else(|| self.memory.allocate(what, 64, 64), Ok)?;
                self.team().scratch = Some(scratch);
                scratch
            }
            Primitive::RequireLane if self.demand(arguments[0], "the lane of a shuffle")? == 0 => {
                let team = self.team();
                let fault =
                    team.scheduler.fault(Hazard::AbsentLane, team.thread, place, "shuffles");
                Word::tagged(0, self.taint(fault)?)
            }
            Primitive::RequireLane => Word::new(0),
            Primitive::StartCopy => self.start_copy(&arguments)?,
            Primitive::WaitForCopies => {
                self.wait_for_copies(arguments[0], arguments[1])?;
                return self.wait_for_group(Fences::NONE);
            }
            Primitive::Barrier => {
                let fences = self.fences(arguments.first())?;
                return self.wait_for_group(fences);
            }
            Primitive::WarpBarrier => {
                let mask = self.demand(arguments[0], "a mask of lanes")?;
                let fences = self.fences(arguments.get(1))?;
                self.team().pause = Some(Pause::Warp { mask, fences, place });
                return self.spend(1);
            }
        };
        self.write(code.result(pc), &[result]);
        self.frame_mut().pc += 1;
        Ok(())
    }

    /// What a barrier with OpenCL's `flags` orders. One without any orders all memory.
    fn fences(&mut self, flags: Option<&Word>) -> Step<Fences> {
        let Some(&flags) = flags else { return Ok(Fences::ALL) };
        let flags = self.demand(flags, "the flags of a barrier")?;
        Ok(Fences { local: flags & 1 != 0, global: flags & 2 != 0 })
    }

    fn wait_for_group(&mut self, fences: Fences) -> Step {
        let (place, path, agreement) = (self.frame().place(), self.call_path(), Agreement::Group);
        let barrier = Barrier { id: 0, threads: None, waits: true, place, path, agreement, fences };
        self.team().pause = Some(Pause::Barrier(barrier));
        self.spend(self.thread.frames.len() as u64)
    }

    /// A hash of the running instruction and the calls that led to it.
    pub(super) fn call_path(&self) -> u64 {
        self.thread.frames.iter().fold(0, |path, frame| mix(path, frame.place().into()))
    }

    pub(super) fn site_of(&self, place: u32) -> Option<Site> {
        let code = self.side.codes.iter().rev().find(|code| code.first_place <= place)?;
        let inst = code.details.get((place - code.first_place) as usize)?.inst;
        Some(Site { function: code.function.global(), inst })
    }

    pub(super) fn charge_detector(&mut self) -> Step {
        let team = self.team();
        let grown = team.scheduler.memory_used().saturating_sub(team.charged);
        team.charged += grown;
        self.memory.charge(grown)
    }
}

impl Thread<'_> {
    /// Moves on from where the thread waits. A warp's barrier gives the `lanes` that met.
    fn go_on(&mut self, lanes: u64) {
        let frame = self.frames.last_mut().expect("a thread waits in a function");
        if let Action::Primitive(Primitive::WarpBarrier) = frame.code.actions[frame.pc] {
            let result = frame.code.result(frame.pc);
            self.registers[frame.base + result.start as usize] =
                Word::new(lanes).field(0, result.shape.lane().bits);
        }
        frame.pc += 1;
    }
}
