//! Made-up registers and memory.
//!
//! | Addresses | Hold |
//! |---|---|
//! | Around [`CROWD`] | Objects that overlap on purpose |
//! | [`OBJECTS`] | Symbols and other pointers, which are too far apart to overlap |
//! | [`FRAME`] | The function's frame, and its arguments on the stack |
//! | From [`BLOCKS`] on | Code and jump tables |

use std::collections::BTreeMap;
use std::ops::Range;

use passwright_interp::mix;
use passwright_machine::{FixedUnits as Units, Unit};

use crate::register::PREDICATES;

pub(super) const CROWD: u32 = 0x0800_0000;
pub(super) const OBJECTS: Range<u32> = 0x1000_0000..0x7000_0000;
/// The stack pointer on entry.
pub(super) const STACK: u32 = 0x7eca_8000;
/// Objects of the frame that have no offset yet lie below this.
pub(super) const FRAME_OBJECTS: u32 = STACK - (1 << 20);
pub(super) const FRAME: Range<u32> = STACK - (2 << 20)..STACK + (1 << 10);
const BLOCKS: u32 = 0xb000_0000;
const TABLES: u32 = 0xc000_0000;

pub(super) const SP: Unit = Unit(29);
pub(super) const FP: Unit = Unit(30);
pub(super) const LR: Unit = Unit(31);

pub(super) fn object_address(hash: u64) -> u32 {
    OBJECTS.start + hash as u32 % (OBJECTS.end - OBJECTS.start)
}

pub(super) fn block_address(number: u32) -> u32 {
    BLOCKS.wrapping_add(number.wrapping_mul(4))
}

pub(super) fn table_address(number: u16) -> u32 {
    TABLES + (u32::from(number) % 0x400) * 0x1_0000
}

/// How much a difference in a value would prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    /// The processor would have these bits.
    Known,
    /// They stand for a result that is not modelled. Equal bits still mean equal values.
    Open,
    /// Any bits would do.
    Undefined,
}

impl Certainty {
    /// That of a value which is computed from this one and `other`.
    pub fn with(self, other: Self) -> Self {
        self.max(other).min(Self::Open)
    }
}

/// A register unit, a pair of them or a byte.
#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub bits: i64,
    pub certainty: Certainty,
}

impl Value {
    pub fn known(bits: impl Into<i64>) -> Self {
        Self { bits: bits.into(), certainty: Certainty::Known }
    }

    /// This, but no more certain than `certainty`.
    pub fn at_most(self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.max(certainty), ..self }
    }
}

/// Constants of the code, which make its compares go both ways and its accesses overlap.
pub(super) struct Hints {
    pub compared: Vec<u32>,
    pub crowded: Vec<u32>,
}

/// The unknowns of one run. Each has a key, so that both versions get the same.
#[derive(Clone, Copy)]
pub(super) struct World<'a> {
    pub seed: u64,
    pub hints: &'a Hints,
}

impl World<'_> {
    fn word(&self, key: u64) -> u32 {
        let hash = mix(self.seed, key);
        let pick = |values: &[u32]| values[hash as u32 as usize % values.len()];
        match self.seed % 8 {
            7 if hash >> 62 > 0 => pick(&self.hints.crowded),
            _ if hash >> 62 < self.seed >> 3 & 3 => pick(&self.hints.compared),
            0..3 => hash as u32,
            _ => object_address(hash) & !7,
        }
    }

    /// The value of `unit` that `key` stands for.
    pub fn result(&self, key: u64, unit: Unit) -> Value {
        let is_predicate = PREDICATES.overlaps(Units::of(unit));
        Value::known(if is_predicate { mix(self.seed, key) as u32 & 0xff } else { self.word(key) })
    }

    pub fn on_entry(&self, unit: Unit) -> Value {
        if unit == SP { Value::known(STACK) } else { self.result(unit.0.into(), unit) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Byte {
    pub value: Value,
    /// Whether it was stored to a slot that only this function knows.
    pub is_slot: bool,
}

#[derive(Clone, Default)]
pub(super) struct Memory {
    pub written: BTreeMap<u32, Byte>,
    /// Counts the calls and unknown instructions that may have written anything.
    pub epoch: u64,
    /// Whether one of those was no call, so that what it left is not known.
    is_open: bool,
}

impl Memory {
    pub fn get(&self, world: &World<'_>, address: u32) -> Byte {
        self.written.get(&address).copied().unwrap_or_else(|| {
            let is_own = FRAME.contains(&address);
            // No callee writes the arguments on the stack.
            let epoch = if is_own && address >= STACK { 0 } else { self.epoch };
            let word = world.word(mix(!epoch, (address & !3).into()));
            let is_open = self.is_open || (is_own && address < STACK);
            let certainty = if is_open { Certainty::Open } else { Certainty::Known };
            Byte {
                value: Value::known(word >> (8 * (address % 4)) & 0xff).at_most(certainty),
                is_slot: false,
            }
        })
    }

    /// Lets other code write all that it can reach, which includes the frame if that `has_escaped`.
    pub fn clobber(&mut self, is_call: bool, has_escaped: bool) {
        self.written
            .retain(|address, byte| byte.is_slot || (FRAME.contains(address) && !has_escaped));
        (self.epoch, self.is_open) = (self.epoch + 1, !is_call);
    }
}

/// The entry of a jump table at `address`, if that is in the range of tables.
pub(super) fn table_entry(tables: &[Vec<u32>], address: u32) -> Option<u32> {
    let offset = address.checked_sub(TABLES)? as usize;
    tables.get(offset >> 16)?.get(offset % 0x1_0000 / 4).map(|&number| block_address(number))
}
