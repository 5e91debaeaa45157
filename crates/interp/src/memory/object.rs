//! One allocation and its bytes.

use std::collections::BTreeMap;

use super::Intent;
use crate::word::{Tag, Word};

/// Where an object came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A slot that holds no object yet.
    #[default]
    Vacant,
    Stack,
    Heap,
    Global,
    /// Memory that each group of a launch has for itself.
    Local,
    /// A global that is never written.
    Constant,
    /// A function or a label: it has an address, but no bytes.
    Code,
    /// Memory that the checker made up for a pointer.
    MadeUp,
}

impl Kind {
    /// If several threads can write such an object, whether those are only one group's.
    #[inline]
    pub fn sharing(self) -> Option<bool> {
        matches!(self, Self::Local | Self::Global | Self::Heap).then_some(self == Self::Local)
    }
}

/// A [`Word`] of eight bits, packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Byte {
    pub bits: u8,
    pub undef: u8,
    pub tag: Tag,
}

impl Byte {
    pub const ZERO: Self = Self { bits: 0, undef: 0, tag: Tag::NONE };
    pub const UNDEF: Self = Self { undef: 0xff, ..Self::ZERO };
    pub const LAZY: Self = Self { tag: Tag::LAZY, ..Self::ZERO };

    /// Byte `index` of `word`, counted from the least significant.
    pub fn of(word: Word, index: u64) -> Self {
        let shift = 8 * index;
        Self { bits: (word.bits >> shift) as u8, undef: (word.undef >> shift) as u8, tag: word.tag }
    }

    pub fn word(self) -> Word {
        Word { bits: self.bits.into(), undef: self.undef.into(), tag: self.tag }
    }
}

pub(super) const PAGE: u64 = 16;
/// The host's bytes for one page, with its share of the map.
pub(super) const PAGE_COST: u64 = PAGE * size_of::<Byte>() as u64 + 64;
/// The host's bytes for one byte of a dense object.
pub(super) const BYTE_COST: u64 = 6;
/// From this size on, arrays are made anew, because `vec![0; n]` costs nothing until it is touched.
const WORTH_FRESH_PAGES: usize = 1 << 20;

/// An allocation. A small one is dense, with an array for each part of a [`Byte`], so that a word
/// is read with a few wide loads. A large one holds only the pages that were written.
#[derive(Debug, Default)]
pub(crate) struct Object {
    pub tag: Tag,
    pub base: u64,
    pub size: u64,
    /// How many bytes the fast paths may read, and write: all or none.
    pub(super) readable: u64,
    pub(super) writable: u64,
    pub kind: Kind,
    pub(super) live: bool,
    pub(super) bits: Vec<u8>,
    pub(super) undef: Vec<u8>,
    /// Plain numbers, because only those get pages of zeros from the system.
    pub(super) tags: Vec<u32>,
    /// Keyed by address, so that a made-up object can grow downwards.
    pub(super) pages: BTreeMap<u64, Box<[Byte; PAGE as usize]>>,
    /// What every byte was last set to at once, and so the value of the missing pages.
    pub(super) fill: Byte,
}

impl Object {
    pub fn is_live(&self) -> bool {
        self.live
    }

    /// Whether the `size` bytes at `address` are inside. The end counts, for no bytes.
    #[inline(always)]
    pub fn spans(&self, address: u64, size: u64) -> bool {
        let offset = address.wrapping_sub(self.base);
        offset <= self.size && size <= self.size - offset
    }

    /// Words an access that this object, which is called `name`, doesn't span.
    pub fn out_of_bounds(&self, address: u64, size: u64, intent: Intent, name: &str) -> String {
        let (offset, own) = (address.wrapping_sub(self.base) as i64, self.size);
        format!(
            "an out-of-bounds {intent} of {size} bytes at offset {offset} of {name}, which has {own}"
        )
    }

    pub(super) fn is_dense(&self) -> bool {
        !self.bits.is_empty()
    }

    /// The host's memory that the bytes take.
    pub(super) fn cost(&self) -> u64 {
        self.bits.len() as u64 * BYTE_COST + self.pages.len() as u64 * PAGE_COST
    }

    #[inline]
    pub fn get(&self, address: u64) -> Byte {
        if self.is_dense() {
            let at = (address - self.base) as usize;
            return Byte { bits: self.bits[at], undef: self.undef[at], tag: Tag(self.tags[at]) };
        }
        self.pages.get(&(address / PAGE)).map_or(self.fill, |page| page[(address % PAGE) as usize])
    }

    pub(super) fn set(&mut self, address: u64, byte: Byte) {
        if self.is_dense() {
            let at = (address - self.base) as usize;
            (self.bits[at], self.undef[at], self.tags[at]) = (byte.bits, byte.undef, byte.tag.0);
        } else {
            let blank = || Box::new([self.fill; PAGE as usize]);
            self.pages.entry(address / PAGE).or_insert_with(blank)[(address % PAGE) as usize] =
                byte;
        }
    }

    /// Sets every byte, and keeps `dense` of them in the arrays.
    #[inline]
    pub(super) fn reset(&mut self, dense: usize, fill: Byte) {
        fn refill<T: Copy>(array: &mut Vec<T>, len: usize, value: T) {
            array.clear();
            array.resize(len, value);
        }
        if dense >= WORTH_FRESH_PAGES {
            (self.bits, self.undef, self.tags) = Default::default();
            (self.bits, self.undef) = (vec![fill.bits; dense], vec![fill.undef; dense]);
            self.tags = vec![fill.tag.0; dense];
        } else {
            refill(&mut self.bits, dense, fill.bits);
            refill(&mut self.undef, dense, fill.undef);
            refill(&mut self.tags, dense, fill.tag.0);
        }
        if !self.pages.is_empty() {
            self.pages.clear();
        }
        self.fill = fill;
    }

    /// Whether bytes that were never written come from the outside world.
    pub fn is_lazy(&self) -> bool {
        self.fill.tag == Tag::LAZY
    }

    /// Whether bytes that were never written are zero.
    pub fn is_zeroed(&self) -> bool {
        self.fill == Byte::ZERO
    }

    /// The bytes that differ from the last fill, in order of address.
    pub fn written(&self) -> Vec<(u64, Byte)> {
        self.differing_from(Some(self.fill))
    }

    /// The stored bytes that are not `fill`, in order of address.
    pub fn differing_from(&self, fill: Option<Byte>) -> Vec<(u64, Byte)> {
        let mut found = Vec::new();
        for (start, undef) in (0..).step_by(16).zip(self.undef.chunks(16)) {
            if fill != Some(Byte::UNDEF) || undef != [0xff; 16] {
                let addresses = (self.base + start..).take(undef.len());
                found.extend(
                    addresses.map(|at| (at, self.get(at))).filter(|&(_, byte)| Some(byte) != fill),
                );
            }
        }
        for (page, bytes) in &self.pages {
            for (at, &byte) in (page * PAGE..).zip(bytes.iter()) {
                if Some(byte) != fill && self.spans(at, 1) {
                    found.push((at, byte));
                }
            }
        }
        found
    }
}
