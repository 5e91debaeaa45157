//! Runs one block from a made-up state.
//!
//! Transfers, muxes and compares have their real meaning. Any other instruction gives results that
//! are a hash of its opcode and of what it reads, so both sides agree on it exactly when they give
//! it the same inputs.

use passwright_core::{Flags, word};
use passwright_interp::{hash_bytes, mix};
use passwright_machine::{Effects, FixedUnits as Units, Instruction, Memory, Unit, UnitSet};

use crate::function::{Block, Function, Strings};
use crate::inst::{Inst, Operand};
use crate::opcode::{Kind, Meaning, Sense};
use crate::register::PREDICATES;

/// The unknowns of one run: the registers on entry, the symbols, and the unknown instructions.
pub(super) struct World<'a> {
    pub seed: u64,
    /// Values near the block's constants, which make its compares go both ways.
    pub likely: &'a [u32],
}

impl World<'_> {
    /// The value of `unit` that `key` stands for.
    fn value(&self, key: u64, unit: Unit) -> u32 {
        let hash = mix(self.seed, key);
        if is_predicate(unit) {
            u32::from(hash as u8)
        } else if (hash >> 62) < self.seed % 4 {
            self.likely[hash as u32 as usize % self.likely.len()]
        } else {
            hash as u32
        }
    }

    pub fn on_entry(&self, unit: Unit) -> u32 {
        self.value(unit.0.into(), unit)
    }
}

fn is_predicate(unit: Unit) -> bool {
    PREDICATES.overlaps(Units::of(unit))
}

/// A block, with what is the same in every run worked out.
pub(super) struct Code<'a> {
    pub strings: &'a Strings,
    steps: Vec<Step<'a>>,
}

struct Step<'a> {
    inst: &'a Inst,
    effects: Effects<Units>,
    /// A hash of the opcodes and of the operands that are not registers.
    signature: u64,
    /// The units that it reads, in the order of the operands.
    inputs: Vec<Unit>,
    /// The units that it writes: the operands in order, then what else it clobbers.
    outputs: Vec<Unit>,
}

/// An instruction whose order matters, as one run met it.
pub(super) struct Event<'a> {
    pub inst: &'a Inst,
    /// A hash of the instruction, its inputs and all earlier events.
    pub key: u64,
    pub inputs: Vec<(Unit, u32)>,
}

pub(super) struct Outcome<'a> {
    registers: [u32; 128],
    pub events: Vec<Event<'a>>,
}

impl<'a> Code<'a> {
    /// `live_into` gives the units that are live into the block with some number.
    pub fn new(function: &'a Function, block: &'a Block, live_into: impl Fn(u32) -> Units) -> Self {
        let insts = block.insts.iter().filter(|inst| !inst.is_debug());
        let steps = insts.map(|inst| Step::new(inst, &function.strings, &live_into)).collect();
        Self { strings: &function.strings, steps }
    }

    pub fn run(&self, world: &World<'_>) -> Outcome<'a> {
        let registers = std::array::from_fn(|unit| world.on_entry(Unit(unit as u32)));
        let mut state = Outcome { registers, events: Vec::new() };
        for step in &self.steps {
            match step.inst.kind {
                Kind::Known(known) if step.inst.bundled.is_empty() => {
                    state.run_known(known.meaning, &step.inst.operands, self.strings, world);
                }
                _ => state.run_unknown(step, world),
            }
        }
        state
    }
}

impl<'a> Step<'a> {
    fn new(inst: &'a Inst, strings: &Strings, live_into: impl Fn(u32) -> Units) -> Self {
        let (effects, mut signature) = (inst.effects(), 0);
        let (mut inputs, mut outputs, mut named) = (Vec::new(), Vec::new(), Units::NONE);
        for part in inst.working_parts() {
            signature = mix(signature, hash_bytes(strings[part.opcode].as_bytes()));
            for operand in &part.operands {
                match *operand {
                    Operand::Register(def) if def.is_def() => {
                        outputs.extend((def.units() - named).units());
                        named |= def.units();
                    }
                    Operand::Register(read) if read.is_read() => {
                        inputs.extend(read.units().units())
                    }
                    Operand::Block(number, _) if effects.may_leave => {
                        inputs.extend(live_into(number).units())
                    }
                    _ => {}
                }
                signature = constant(operand, strings).map_or(signature, |it| mix(signature, it));
            }
        }
        outputs.extend((effects.writes - named).units());
        Self { inst, effects, signature, inputs, outputs }
    }
}

/// A number that stands for an operand that is no register, unless it is only metadata.
fn constant(operand: &Operand, strings: &Strings) -> Option<u64> {
    match *operand {
        Operand::Register(_) => None,
        Operand::Number(value, _) => Some(value as u64),
        Operand::Block(number, _) => Some(mix(1, number.into())),
        Operand::Other(text) if strings[text].starts_with('!') => None,
        Operand::Mask(_, text) | Operand::Other(text) => Some(hash_bytes(strings[text].as_bytes())),
    }
}

impl<'a> Outcome<'a> {
    pub fn get(&self, unit: Unit) -> u32 {
        self.registers[unit.0 as usize]
    }

    fn run_known(
        &mut self,
        meaning: Meaning,
        operands: &[Operand],
        strings: &Strings,
        world: &World<'_>,
    ) {
        // Only `p3_0` has several units here, of a byte each.
        let input = |index: usize| match operands[index] {
            Operand::Register(read) => {
                let units = read.units();
                units.units().zip(0..).map(|(unit, byte)| self.get(unit) << (8 * byte)).sum()
            }
            Operand::Number(value, _) => value as u32,
            ref symbol => mix(world.seed, constant(symbol, strings).unwrap_or(0)) as u32,
        };
        let holds = |index| input(index) & 1 == 1;
        let result = match meaning {
            Meaning::Copy => input(1),
            Meaning::Transfer(sense) if holds(1) == (sense == Sense::IfTrue) => input(2),
            Meaning::Transfer(_) => return,
            Meaning::Mux => input(if holds(1) { 2 } else { 3 }),
            Meaning::Compare(predicate) => {
                let (left, right) = (input(1).into(), input(2).into());
                let holds = word::compare(predicate, Flags::empty(), 32, left, right);
                if holds == Ok(true) { 0xff } else { 0 }
            }
        };
        for (unit, byte) in operands[0].units().units().zip(0..) {
            self.registers[unit.0 as usize] =
                if is_predicate(unit) { result >> (8 * byte) & 0xff } else { result };
        }
    }

    fn run_unknown(&mut self, step: &Step<'a>, world: &World<'_>) {
        let inputs = step.inputs.iter().map(|&unit| (unit, self.get(unit)));
        let mut key = inputs.clone().fold(step.signature, |key, (_, value)| mix(key, value.into()));
        if step.effects.memory != Memory::Untouched {
            key = mix(key, self.events.last().map_or(0, |event| event.key));
        }
        if step.effects.memory == Memory::Any {
            let inputs = inputs.collect();
            self.events.push(Event { inst: step.inst, key, inputs });
        }
        for (&unit, index) in step.outputs.iter().zip(0..) {
            self.registers[unit.0 as usize] = world.value(mix(key, index), unit);
        }
    }
}
