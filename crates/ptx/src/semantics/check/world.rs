//! Memory that comes into being when it is touched.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use passwright_core::word;
use passwright_interp::mix;
use passwright_interp::threads::Bits;

use super::order::{Order, ThreadKey};
use super::plan::Plan;
use crate::semantics::code::Role;
use crate::semantics::layout::{PARAM, window_of};

/// Made-up pointers are multiples of this, above [`FIRST_BUFFER`].
const SPACING: u64 = 1 << 40;
const FIRST_BUFFER: u64 = 1 << 56;

/// Zeros, ones, the extreme integers, infinities, a NaN and subnormal numbers.
#[rustfmt::skip]
const EDGES: [u32; 12] = [
    0, 0, 1, 2, u32::MAX, 1 << 31, 0x7fff_ffff, 0x3f80_0000, 0x7f80_0000, 0xff80_0000, 0x007f_ffff,
    0x8040_0000,
];

/// What memory holds before a launch, as far as it has been read. Both sides share it, so a word
/// keeps the value that suited its first reader.
pub(super) struct Input {
    pub plan: Plan,
    /// By the address divided by four.
    words: HashMap<u64, u32>,
    /// The address, the size and the value of each parameter that was read, and what it is for.
    pub params: Vec<(u64, u64, u64, Role)>,
    buffers: u64,
}

/// Names an address in a made-up buffer.
pub(super) fn buffer_name(address: u64) -> Option<String> {
    let index = address.wrapping_sub(FIRST_BUFFER - SPACING / 2) / SPACING;
    let offset =
        address.wrapping_sub(FIRST_BUFFER.wrapping_add(index.wrapping_mul(SPACING))) as i64;
    let offset = if offset == 0 { String::new() } else { format!("{offset:+}") };
    (index < 1 << 16).then(|| format!("buffer{index}{offset}"))
}

impl Input {
    pub fn new(plan: Plan) -> Self {
        Self { plan, words: HashMap::new(), params: Vec::new(), buffers: 0 }
    }

    /// Decides `size` bytes, up to eight.
    pub fn set(&mut self, address: u64, size: u64, value: u64) {
        for (at, byte) in (address..address + size).zip(value.to_le_bytes()) {
            let mut bytes = self.word(at / 4).to_le_bytes();
            bytes[at as usize % 4] = byte;
            self.words.insert(at / 4, u32::from_le_bytes(bytes));
        }
    }

    /// A word that nothing has decided is data. In most runs each half, and the whole, is a modest
    /// float.
    fn word(&self, index: u64) -> u32 {
        let data = || {
            let hash = mix(self.plan.seed, index);
            match self.plan.has_edge_data {
                true => EDGES.get((hash >> 60) as usize).copied().unwrap_or(hash as u32),
                false => hash as u32 & 0x83ff_83ff | 0x3c00_3800,
            }
        };
        self.words.get(&index).copied().unwrap_or_else(data)
    }

    /// Makes up a value for a first read.
    fn supply(&mut self, address: u64, size: u64, role: Role) {
        let is_param = window_of(address) == PARAM;
        let own = address / 4..=(address + size - 1) / 4;
        let known = own.clone().filter(|index| self.words.contains_key(index)).count();
        if known > 0 {
            // What has been seen must stay, even where it was only the default.
            for index in own.clone().filter(|_| known < own.clone().count()) {
                self.words.insert(index, self.word(index));
            }
            return;
        }
        let value = match role {
            Role::Pointer if is_param && self.plan.is_null(address) => 0,
            Role::Pointer => {
                self.buffers += 1;
                FIRST_BUFFER + (self.buffers - 1) % (1 << 16) * SPACING
            }
            Role::Count if size < 4 => {
                mix(self.plan.seed, address) & if is_param { 0x0101_0101 } else { 0x0303_0303 }
            }
            Role::Count if is_param => self.plan.parameter(address),
            Role::Count => self.plan.element(address),
            Role::Data => {
                own.clone().rev().fold(0, |all, index| all << 32 | u64::from(self.word(index)))
            }
        };
        for (index, shift) in own.zip([0, 32, 0]) {
            self.words.insert(index, (value >> shift) as u32);
        }
        if is_param {
            let value = value >> (8 * (address % 4)) & word::mask(8 * size as u32);
            self.params.push((address, size, value, role));
        }
    }
}

/// The words of a side's variables that start with values of their own, by address divided by four.
pub(super) type OwnWords = HashMap<u64, u32>;

/// What one side has done.
#[derive(Default)]
pub(in crate::semantics) struct Record {
    /// The value and the uninitialised bits of each word that was written.
    pub(super) written: HashMap<u64, [u32; 2]>,
    /// The size of the float that the last store to each word wrote, if it wrote one.
    pub(super) floats: HashMap<u64, u64>,
    /// Those of its [`OwnWords`] that it has read.
    pub(super) own_reads: HashSet<u64>,
    /// What each thread has printed.
    pub printed: BTreeMap<ThreadKey, Vec<u8>>,
    pub order: Order,
    /// The first race or read of uninitialised shared memory. The run goes on after it.
    pub flaw: Option<String>,
}

/// One side's view of memory.
pub(in crate::semantics) struct World<'i> {
    pub(super) input: &'i mut Input,
    pub(super) own: &'i OwnWords,
    pub record: Record,
}

/// The word, the shift in it, the shift in the value and the mask of each piece of an access.
fn pieces(address: u64, size: u64) -> impl Iterator<Item = (u64, u64, u64, u64)> {
    (address / 4..=(address + size - 1) / 4).map(move |index| {
        let (start, end) = (address.max(4 * index), (address + size).min(4 * index + 4));
        (index, 8 * (start % 4), 8 * (start - address), word::mask(8 * (end - start) as u32))
    })
}

impl Input {
    /// What a word holds after a run that started with its `own` words and has `written` these.
    pub fn after(&self, own: &OwnWords, written: &HashMap<u64, [u32; 2]>, index: u64) -> [u32; 2] {
        let initial = || [own.get(&index).copied().unwrap_or_else(|| self.word(index)), 0];
        written.get(&index).copied().unwrap_or_else(initial)
    }
}

impl World<'_> {
    pub fn interleaves(&self) -> bool {
        self.input.plan.interleaves()
    }

    pub fn load(&mut self, address: u64, size: u64, role: Role) -> Bits {
        self.input.supply(address, size, role);
        pieces(address, size).fold(Bits::new(0), |all, (index, from, to, mask)| {
            let [value, undef] = self.input.after(self.own, &self.record.written, index);
            if self.own.contains_key(&index) && !self.record.written.contains_key(&index) {
                self.record.own_reads.insert(index);
            }
            let part = |bits: u32| (u64::from(bits) >> from & mask) << to;
            Bits { value: all.value | part(value), undef: all.undef | part(undef) }
        })
    }

    /// Notes the type of a store of `size` bytes: lanes of `float_size` each, or else no floats.
    /// Only edge data make NaNs whose payloads differ.
    pub fn note_type(&mut self, address: u64, size: u64, float_size: Option<u64>) {
        if !self.input.plan.has_edge_data || window_of(address) != 0 {
            return;
        }
        for (index, ..) in pieces(address, size) {
            match float_size {
                Some(size) => self.record.floats.insert(index, size),
                None => self.record.floats.remove(&index),
            };
        }
    }

    pub fn store(&mut self, address: u64, size: u64, bits: Bits) {
        // The rest of a word must not be made up differently later.
        self.input.supply(address, size, Role::Data);
        for (index, to, from, mask) in pieces(address, size) {
            let merge = |old: u32, new: u64| {
                (u64::from(old) & !(mask << to) | (new >> from & mask) << to) as u32
            };
            let [value, undef] = self.input.after(self.own, &self.record.written, index);
            self.record.written.insert(index, [merge(value, bits.value), merge(undef, bits.undef)]);
        }
    }
}
