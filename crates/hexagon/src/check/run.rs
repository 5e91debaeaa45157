//! Runs a function from its entry, or one block from any state, and records what can be seen of it.
//!
//! An instruction whose meaning is not known gives a hash of its opcode and of what it reads. So both
//! versions agree on it when they give it the same inputs, and a difference after it proves nothing.

use hashbrown::HashMap;
use passwright_core::word;
use passwright_interp::mix;
use passwright_machine::{FixedUnits as Units, Memory as Touches, Unit, UnitSet};

use super::arithmetic::Operation;
use super::changes::jump_tables;
use super::decode::{Action, Mode, Packet, Source, Step, decode};
use super::state::{
    Byte, Certainty, FP, FRAME, LR, Memory, OBJECTS, SP, Value, World, block_address, table_entry,
};
use crate::function::Function;
use crate::inst::{Flags, Operand};
use crate::opcode::{Kind, Sense};
use crate::register::{CALLEE_SAVED, LOOPS, PC, PREDICATES, reserved};

/// A function, with what is the same in every run worked out.
pub(super) struct Code<'a> {
    pub function: &'a Function,
    pub blocks: Vec<Vec<Packet<'a>>>,
    pub tables: Vec<Vec<u32>>,
    /// The index of the block at each address.
    indices: HashMap<u32, usize>,
}

impl<'a> Code<'a> {
    pub fn new(function: &'a Function) -> Self {
        let addresses = function.blocks.iter().map(|block| block_address(block.label.number));
        let indices = addresses.zip(0..).collect();
        Self { function, blocks: decode(function), tables: jump_tables(function), indices }
    }

    pub fn block_at(&self, address: u32) -> Option<usize> {
        self.indices.get(&address).copied()
    }

    /// The block that control falls into from the one at `index`, if it may.
    pub fn after(&self, index: usize) -> Option<usize> {
        let successors = &self.function.blocks[index].successors;
        successors.iter().any(|it| it.index() == index + 1).then_some(index + 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EventKind {
    Call,
    TailCall,
    Return,
    /// A volatile or atomic access.
    Ordered,
    /// An instruction with unknown effects, by its signature.
    Unknown(u64),
    /// Control has left the one block that was run.
    Exit,
}

/// Why a difference from here on would prove nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    /// The processor would have stopped.
    Misaligned,
    /// Accesses overlap although their memory operands may say that they don't.
    Overlap,
    /// A branch or an address depends on a value that is not known.
    Path,
}

/// A point at which code outside the function can see its state.
pub(super) struct Event<'c, 'a> {
    pub kind: EventKind,
    pub step: Option<&'c Step<'a>>,
    /// The address that it goes to or accesses, and any value that it stores.
    pub operands: Vec<Value>,
    pub registers: Vec<(Unit, Value)>,
    pub memory: Option<Memory>,
    pub doubt: Option<Doubt>,
    /// How many entries [`Run::executed`] had.
    pub executed: usize,
}

/// Where control goes after a packet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Jump(u32),
    Stop,
}

pub(super) struct Run<'c, 'a> {
    code: &'c Code<'a>,
    world: World<'c>,
    registers: [Value; 128],
    /// The registers from before the running bundle.
    earlier: Option<Box<[Value; 128]>>,
    memory: Memory,
    /// Whether a single block is run.
    is_partial: bool,
    has_frame_escaped: bool,
    doubt: Option<Doubt>,
    pub events: Vec<Event<'c, 'a>>,
    /// The block, the packet and the member of each instruction whose guard held. Entering a block
    /// counts as packet `usize::MAX`.
    pub executed: Vec<[usize; 3]>,
    /// A hash of the order of the stores, and of each load's place among them.
    pub order: [u64; 2],
    /// The latest opcode whose meaning was not known.
    pub unknown: Option<&'a str>,
    pub is_cut_short: bool,
}

impl<'c, 'a> Run<'c, 'a> {
    fn new(code: &'c Code<'a>, world: World<'c>, is_partial: bool) -> Self {
        Self {
            code,
            world,
            registers: std::array::from_fn(|unit| world.on_entry(Unit(unit as u32))),
            earlier: None,
            memory: Memory::default(),
            is_partial,
            has_frame_escaped: is_partial,
            doubt: None,
            events: Vec::new(),
            executed: Vec::new(),
            order: [0; 2],
            unknown: None,
            is_cut_short: false,
        }
    }

    /// Runs the function for about `steps` instructions.
    pub fn whole(code: &'c Code<'a>, world: World<'c>, steps: usize) -> Self {
        let (mut run, mut next) = (Self::new(code, world, false), code.blocks.first().map(|_| 0));
        while let Some(index) = next {
            run.is_cut_short = run.executed.len() > steps;
            next = match run.block(index) {
                _ if run.is_cut_short => None,
                Flow::Next => code.after(index),
                Flow::Jump(address) => code.block_at(address),
                Flow::Stop => None,
            };
        }
        run
    }

    /// Runs one block. `live_into` gives the units that matter at an address that it goes on to.
    pub fn part(
        code: &'c Code<'a>,
        world: World<'c>,
        index: usize,
        live_into: impl Fn(u32) -> Units,
    ) -> Self {
        let mut run = Self::new(code, world, true);
        let start = |index: usize| block_address(code.function.blocks[index].label.number);
        let target = match run.block(index) {
            Flow::Next => code.after(index).map_or(0, start),
            Flow::Jump(address) => address,
            Flow::Stop => return run,
        };
        run.event(EventKind::Exit, None, vec![Value::known(target)], live_into(target) - PC);
        run
    }

    fn block(&mut self, index: usize) -> Flow {
        self.executed.push([index, usize::MAX, 0]);
        for (place, packet) in self.code.blocks[index].iter().enumerate() {
            self.earlier = (packet.len() > 1).then(|| Box::new(self.registers));
            // A call or a return takes effect after the rest of its packet.
            let leaves = |step: &Step<'_>| step.effects.may_leave || step.inst.kind == Kind::Call;
            let members = || packet.iter().enumerate();
            for (member, step) in
                members().filter(|it| !leaves(it.1)).chain(members().filter(|it| leaves(it.1)))
            {
                if !step.guard.is_none_or(|guard| self.is_enabled(guard)) {
                    continue;
                }
                self.executed.push([index, place, member]);
                match self.step(index, step) {
                    Flow::Next => {}
                    flow => return flow,
                }
            }
        }
        Flow::Next
    }

    fn is_enabled(&mut self, (predicate, sense): (Source, Sense)) -> bool {
        let predicate = self.read(predicate);
        self.depend_on(predicate);
        (predicate.bits & 1 == 1) == (sense == Sense::IfTrue)
    }

    /// Notes that control or an address depends on `value`.
    fn depend_on(&mut self, value: Value) {
        if value.certainty != Certainty::Known {
            self.doubt.get_or_insert(Doubt::Path);
        }
    }

    fn read(&self, source: Source) -> Value {
        let (units, flags) = match source {
            Source::Constant(bits, certainty) => return Value { bits, certainty },
            Source::Register(units, flags) => (units, flags),
        };
        // LLVM also marks a store that shares a packet with `allocframe`, which uses the old pointer.
        let is_new = flags.contains(Flags::INTERNAL) && units != Units::of(SP);
        let earlier = self.earlier.as_deref().filter(|_| !is_new);
        let (file, width) = (earlier.unwrap_or(&self.registers), width_of(units));
        let parts = || units.units().map(|unit| file[unit.0 as usize]);
        let bits =
            parts().zip(0..).fold(0, |all, (part, index)| all | part.bits << (width * index));
        // A pair is only undefined if both halves are.
        let is_undefined =
            flags.contains(Flags::UNDEF) || parts().all(|it| it.certainty == Certainty::Undefined);
        Value {
            bits: if parts().count() == 2 { bits } else { (bits as i32).into() },
            certainty: match is_undefined {
                true => Certainty::Undefined,
                false => parts().fold(Certainty::Known, |all, part| all.with(part.certainty)),
            },
        }
    }

    fn write(&mut self, units: Units, value: Value) {
        let width = width_of(units);
        for (unit, index) in units.units().zip(0..) {
            let bits = value.bits.unbounded_shr(width * index) & word::mask(width) as i64;
            self.registers[unit.0 as usize] = Value { bits, ..value };
        }
    }

    fn get(&self, unit: Unit) -> Value {
        self.registers[unit.0 as usize]
    }

    fn step(&mut self, block: usize, step: &'c Step<'a>) -> Flow {
        let x: [Value; 4] = std::array::from_fn(|at| {
            step.sources.get(at).map_or(Value::known(0), |&it| self.read(it))
        });
        let to = step.results.first().copied().unwrap_or_default();
        match step.action {
            Action::Nothing => {}
            Action::Undefine => self.write(to, Value::known(0).at_most(Certainty::Undefined)),
            Action::Copy => self.write(to, x[0]),
            Action::Combine => to
                .units()
                .zip([x[1], x[0]])
                .for_each(|(unit, half)| self.write(Units::of(unit), half)),
            Action::Mux => {
                let picked = if x[0].bits & 1 == 1 { x[1] } else { x[2] };
                self.write(to, picked.at_most(x[0].certainty.with(Certainty::Known)));
            }
            Action::Compute(ref operation) => {
                let result = self.compute(operation, x, to.overlaps(PREDICATES));
                self.write(to, result);
            }
            Action::Load { size, is_signed, mode } => {
                let (address, _) = self.address(step, mode, x, 1);
                let mut value = self.load(step, address, size);
                if is_signed {
                    value.bits = word::signed(8 * size, value.bits as u64);
                }
                self.write(to, value);
            }
            Action::Store { size, mode } => {
                let (address, value) = self.address(step, mode, x, 0);
                self.store(step, address, size, value);
            }
            Action::Update { size, with } => {
                let (address, value) = self.address(step, Mode::Offset, x, 0);
                let old = self.load(step, address, size);
                self.store(step, address, size, combined(old, value, with));
            }
            Action::AllocateFrame => {
                let frame = combined(x[0], Value::known(8), i64::wrapping_sub);
                let saved = Source::Register(Units::run(FP, 2), Flags::empty());
                self.store(step, frame, 8, self.read(saved));
                self.write(Units::of(FP), frame);
                self.write(Units::of(SP), combined(frame, x[1], i64::wrapping_sub));
            }
            Action::FreeFrame { returns } => {
                let saved = self.load(step, x[0], 8);
                self.write(Units::run(FP, 2), saved);
                self.write(Units::of(SP), combined(x[0], Value::known(8), i64::wrapping_add));
                if returns {
                    return self.leave(EventKind::Return, step, self.get(LR));
                }
            }
            Action::Jump(ref test) => return self.jump(block, step, test.as_ref(), x),
            Action::StartLoop(number) => {
                LOOPS[number].units().zip(x).for_each(|(unit, it)| self.write(Units::of(unit), it))
            }
            Action::EndLoop(number) => return self.end_loop(number, x[0]),
            Action::Call => self.call(step, x[0]),
            Action::Return => return self.leave(EventKind::Return, step, x[0]),
            Action::Unknown => return self.guess(step),
        }
        Flow::Next
    }

    /// A block alone may be entered in any state, so some of its runs turn tests round at random.
    /// That reaches the code behind a test that is seldom true.
    fn compute(&self, operation: &Operation, x: [Value; 4], is_test: bool) -> Value {
        let key = x.iter().fold(0, |key, it| key ^ u64::from(it.bits as u32));
        let may_turn = is_test && self.is_partial && self.world.seed >> 5 & 3 == 0;
        let turn = if may_turn { (mix(self.world.seed, key) & 1) as i64 * 0xff } else { 0 };
        Value {
            bits: operation(x.map(|it| it.bits)) ^ turn,
            certainty: x.iter().fold(Certainty::Known, |all, it| all.with(it.certainty)),
        }
    }

    /// The address of an access, and the source that follows those of the address. It sets the
    /// result at `updated` if the mode has one.
    fn address(
        &mut self,
        step: &Step<'_>,
        mode: Mode,
        x: [Value; 4],
        updated: usize,
    ) -> (Value, Value) {
        let sum = |a, b| combined(a, b, i64::wrapping_add);
        let scaled = |a, b| combined(a, b, |index, shift| index << (shift & 3));
        let (address, value, update) = match mode {
            Mode::Offset => (sum(x[0], x[1]), x[2], None),
            Mode::Increment => (x[0], x[2], Some(sum(x[0], x[1]))),
            Mode::Indexed => (sum(x[0], scaled(x[1], x[2])), x[3], None),
            Mode::Scaled => (sum(scaled(x[0], x[1]), x[2]), x[3], None),
            Mode::Absolute => (x[0], x[1], None),
            Mode::AbsoluteSet => (x[0], x[1], Some(x[0])),
        };
        if let (Some(update), Some(&register)) = (update, step.results.get(updated)) {
            self.write(register, update);
        }
        (address, value)
    }

    /// Notes what is doubtful about an access, and gives its address.
    fn permit(&mut self, step: &Step<'_>, address: Value, size: u32) -> u32 {
        let (at, promises) = (address.bits as u32, step.promises);
        let hits_slot = self.memory.written.get(&at).is_some_and(|byte| byte.is_slot);
        let is_apart = OBJECTS.contains(&at) || FRAME.contains(&at);
        if address.certainty != Certainty::Known {
            self.doubt.get_or_insert(Doubt::Path);
        } else if !at.is_multiple_of(size) {
            self.doubt = Some(Doubt::Misaligned);
        } else if promises.names_object && (!is_apart || (hits_slot && !promises.is_slot)) {
            self.doubt.get_or_insert(Doubt::Overlap);
        }
        at
    }

    fn load(&mut self, step: &'c Step<'a>, address: Value, size: u32) -> Value {
        if let Some(entry) = table_entry(&self.code.tables, address.bits as u32) {
            return Value::known(entry);
        }
        let at = self.permit(step, address, size);
        self.order[1] = self.order[1].wrapping_add(mix(self.order[0], at.into()));
        if step.promises.is_ordered {
            self.event(
                EventKind::Ordered,
                Some(step),
                vec![address, Value::known(size)],
                Units::NONE,
            );
        }
        let unchanged = Memory::default();
        let memory = if step.promises.is_constant { &unchanged } else { &self.memory };
        let bytes =
            (0..size).rev().map(|offset| memory.get(&self.world, at.wrapping_add(offset)).value);
        let value = bytes.fold(Value::known(0), |all, it| combined(all, it, |a, b| a << 8 | b));
        value.at_most(if step.promises.is_constant { Certainty::Open } else { Certainty::Known })
    }

    fn store(&mut self, step: &'c Step<'a>, address: Value, size: u32, value: Value) {
        let at = self.permit(step, address, size);
        self.order[0] = mix(self.order[0], at.into());
        let is_slot = step.promises.is_slot || matches!(step.action, Action::AllocateFrame);
        self.has_frame_escaped |= !is_slot && FRAME.contains(&(value.bits as u32));
        if step.promises.is_ordered {
            let value = Value { bits: value.bits & word::mask(8 * size) as i64, ..value };
            let operands = vec![address, Value::known(size), value];
            self.event(EventKind::Ordered, Some(step), operands, Units::NONE);
        }
        for offset in 0..size {
            let value = Value { bits: value.bits >> (8 * offset) & 0xff, ..value };
            self.memory.written.insert(at.wrapping_add(offset), Byte { value, is_slot });
        }
    }

    fn jump(
        &mut self,
        block: usize,
        step: &'c Step<'a>,
        test: Option<&(Operation, Sense)>,
        mut x: [Value; 4],
    ) -> Flow {
        let target = std::mem::replace(&mut x[step.sources.len().clamp(1, 4) - 1], Value::known(0));
        if let Some((test, sense)) = test {
            let Value { bits, certainty } = self.compute(test, x, true);
            if !self.is_enabled((Source::Constant(bits, certainty), *sense)) {
                self.executed.pop();
                return Flow::Next;
            }
        }
        let address = target.bits as u32;
        let is_indirect = matches!(step.sources.last(), Some(Source::Register(..)));
        let has_successors = !self.code.function.blocks[block].successors.is_empty();
        if self.code.block_at(address).is_none() && !(is_indirect && has_successors) {
            return self.leave(EventKind::TailCall, step, target);
        }
        self.depend_on(target);
        Flow::Jump(address)
    }

    fn end_loop(&mut self, number: usize, label: Value) -> Flow {
        let mut units = LOOPS[number].units();
        let (Some(start), Some(counter)) = (units.next(), units.next()) else {
            unreachable!("a pair")
        };
        let count = self.get(counter);
        self.depend_on(count);
        if count.bits <= 1 {
            return Flow::Next;
        }
        self.write(Units::of(counter), Value { bits: count.bits - 1, ..count });
        Flow::Jump(if self.is_partial { label } else { self.get(start) }.bits as u32)
    }

    fn event(
        &mut self,
        kind: EventKind,
        step: Option<&'c Step<'a>>,
        operands: Vec<Value>,
        seen: Units,
    ) {
        let registers: Vec<_> = seen.units().map(|unit| (unit, self.get(unit))).collect();
        self.has_frame_escaped |=
            registers.iter().any(|(_, value)| FRAME.contains(&(value.bits as u32)));
        let memory = (kind != EventKind::Ordered).then(|| self.memory.clone());
        let (doubt, executed) = (self.doubt, self.executed.len());
        self.events.push(Event { kind, step, operands, registers, memory, doubt, executed });
    }

    /// The registers that a call or a return hands on.
    fn arguments(step: &Step<'_>) -> Units {
        let unread = Flags::DEF | Flags::UNDEF;
        let implicit = step.inst.registers().filter(|it| it.flags.contains(Flags::IMPLICIT));
        implicit
            .filter(|it| !it.flags.intersects(unread))
            .fold(Units::NONE, |all, it| all | it.units())
            - reserved()
    }

    fn call(&mut self, step: &'c Step<'a>, callee: Value) {
        self.event(EventKind::Call, Some(step), vec![callee], Self::arguments(step));
        self.memory.clobber(true, self.has_frame_escaped);
        self.order[0] = mix(self.order[0], 0);
        let results = step.inst.registers().filter(|it| it.is_def());
        let results = results.fold(Units::NONE, |all, it| all | it.units());
        let kept = reserved() - Units::of(LR) - LOOPS[0] - LOOPS[1];
        for unit in (step.effects.writes - kept).units() {
            let is_result = results.overlaps(Units::of(unit));
            let certainty = if is_result { Certainty::Known } else { Certainty::Undefined };
            self.registers[unit.0 as usize] =
                self.world.result(mix(self.memory.epoch, unit.0.into()), unit).at_most(certainty);
        }
    }

    /// A return or a tail call, after which the caller needs its own registers back.
    fn leave(&mut self, kind: EventKind, step: &'c Step<'a>, target: Value) -> Flow {
        let mut seen = Self::arguments(step) | CALLEE_SAVED | Units::run(SP, 2);
        let mut doubtful = Units::NONE;
        if kind == EventKind::TailCall {
            seen |= Units::of(LR);
        }
        if !self.code.function.tracks_liveness {
            doubtful = Units::run(Unit(0), 2) - seen;
        }
        // Until the prologue is made, these are free for any use.
        if self.code.function.lacks_prologue() {
            doubtful |= CALLEE_SAVED;
        }
        for unit in doubtful.units() {
            self.registers[unit.0 as usize].certainty =
                self.get(unit).certainty.max(Certainty::Open);
        }
        self.event(kind, Some(step), vec![target], seen | doubtful);
        Flow::Stop
    }

    /// An instruction whose meaning is not known.
    fn guess(&mut self, step: &'c Step<'a>) -> Flow {
        self.unknown = Some(step.opcode);
        let read =
            step.inst.registers().filter(|it| !it.is_def() && !it.flags.contains(Flags::UNDEF));
        let read =
            read.flat_map(|it| list(it.units()).into_iter().map(move |unit| (unit, it.flags)));
        let mut operands: Vec<Value> =
            read.map(|(unit, flags)| self.read(Source::Register(Units::of(unit), flags))).collect();
        let mut key = operands.iter().fold(step.signature, |key, it| mix(key, it.bits as u64));
        if step.effects.memory != Touches::Untouched {
            let bytes = self.memory.written.iter();
            key = bytes.fold(mix(key, self.memory.epoch), |key, (&at, byte)| {
                mix(key, u64::from(at) << 8 | byte.value.bits as u64)
            });
        }
        if step.effects.memory == Touches::Any {
            let targets = step.inst.operands.iter().filter_map(|operand| match *operand {
                Operand::Block(number, _) => self.code.block_at(block_address(number)),
                _ => None,
            });
            let live =
                targets.fold(Units::NONE, |all, it| all | self.code.function.blocks[it].live_in);
            self.has_frame_escaped |= operands.iter().any(|it| FRAME.contains(&(it.bits as u32)));
            operands.iter_mut().for_each(|it| *it = it.at_most(Certainty::Open));
            self.event(EventKind::Unknown(step.signature), Some(step), operands, live);
            self.memory.clobber(false, self.has_frame_escaped);
            self.order[0] = mix(self.order[0], 0);
        }
        if step.effects.may_leave {
            self.doubt.get_or_insert(Doubt::Path);
        }
        // A result depends on its place among the operands, and not on its register.
        let named = step.inst.registers().filter(|it| it.is_def()).flat_map(|it| list(it.units()));
        let mut left = step.effects.writes;
        for (unit, place) in named.chain(step.effects.writes.units()).zip(0..) {
            if left.overlaps(Units::of(unit)) {
                left = left - Units::of(unit);
                let value = self.world.result(mix(key, place), unit);
                self.registers[unit.0 as usize] = value.at_most(Certainty::Open);
            }
        }
        if step.inst.kind == Kind::Barrier { Flow::Stop } else { Flow::Next }
    }
}

fn list(units: Units) -> Vec<Unit> {
    units.units().collect()
}

/// The bits of each of `units`.
fn width_of(units: Units) -> u32 {
    if units.overlaps(PREDICATES) { 8 } else { 32 }
}

fn combined(a: Value, b: Value, with: fn(i64, i64) -> i64) -> Value {
    Value { bits: with(a.bits, b.bits), certainty: a.certainty.with(b.certainty) }
}
