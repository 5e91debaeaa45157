//! An interleaved access, apart from the instructions that spell it and from any target.

use passwright_ir::{Align, Type, Value};

/// The most fields that a record can have.
pub(crate) const MAX_FACTOR: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Load,
    Store,
}

/// `records` records of `factor` fields each, one after another in memory. Element
/// `record * factor + field` is lane `record` of that field's vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub direction: Direction,
    pub factor: u32,
    pub records: u32,
    /// The width of an element.
    pub bits: u32,
    /// The elements that may be touched. A load may lack unused fields of its last record.
    pub elements: u32,
    /// One bit for each field that is used.
    pub used: u8,
}

impl Shape {
    pub fn uses(&self, field: u32) -> bool {
        self.used >> field & 1 != 0
    }

    /// The size of one field's vector.
    pub fn field_bits(&self) -> u32 {
        self.records * self.bits
    }

    /// How many elements the last record lacks.
    pub fn missing(&self) -> u32 {
        self.factor * self.records - self.elements
    }
}

/// Where the first record is: `offset` bytes after `pointer`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub pointer: Value,
    pub offset: i64,
    pub align: Align,
    pub element: Type,
}

/// A field of a store: the lanes from `start` on, of `left` and then `right`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub left: Value,
    pub right: Option<Value>,
    pub start: u32,
}
