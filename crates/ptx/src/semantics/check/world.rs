//! Memory that comes into being when it is touched.

use hashbrown::HashMap;
use passwright_core::word;
use passwright_interp::mix;
use passwright_interp::threads::Bits;

use super::plan::Plan;
use crate::semantics::code::Role;
use crate::semantics::layout::{PARAM, window_of};

/// Made-up pointers are multiples of this, above [`FIRST_BUFFER`].
const SPACING: u64 = 1 << 40;
const FIRST_BUFFER: u64 = 1 << 56;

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

    /// A word that nothing has decided is data: each half, and the whole, is a modest float.
    fn word(&self, index: u64) -> u32 {
        let data = || mix(self.plan.seed, index) as u32 & 0x83ff_83ff | 0x3c00_3800;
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

/// One side's view of memory.
pub(in crate::semantics) struct World<'i> {
    pub(super) input: &'i mut Input,
    /// The value and the uninitialised bits of each word that was written.
    pub(super) written: HashMap<u64, [u32; 2]>,
    /// The first race or read of uninitialised shared memory. The run goes on after it.
    pub flaw: Option<String>,
}

/// The word, the shift in it, the shift in the value and the mask of each piece of an access.
fn pieces(address: u64, size: u64) -> impl Iterator<Item = (u64, u64, u64, u64)> {
    (address / 4..=(address + size - 1) / 4).map(move |index| {
        let (start, end) = (address.max(4 * index), (address + size).min(4 * index + 4));
        (index, 8 * (start % 4), 8 * (start - address), word::mask(8 * (end - start) as u32))
    })
}

impl Input {
    /// What a word holds after a run that has `written` these.
    pub fn after(&self, written: &HashMap<u64, [u32; 2]>, index: u64) -> [u32; 2] {
        written.get(&index).copied().unwrap_or_else(|| [self.word(index), 0])
    }
}

impl World<'_> {
    pub fn interleaves(&self) -> bool {
        self.input.plan.interleaves()
    }

    pub fn load(&mut self, address: u64, size: u64, role: Role) -> Bits {
        self.input.supply(address, size, role);
        pieces(address, size).fold(Bits::new(0), |all, (index, from, to, mask)| {
            let [value, undef] = self.input.after(&self.written, index);
            let part = |bits: u32| (u64::from(bits) >> from & mask) << to;
            Bits { value: all.value | part(value), undef: all.undef | part(undef) }
        })
    }

    pub fn store(&mut self, address: u64, size: u64, bits: Bits) {
        // The rest of a word must not be made up differently later.
        self.input.supply(address, size, Role::Data);
        for (index, to, from, mask) in pieces(address, size) {
            let merge = |old: u32, new: u64| {
                (u64::from(old) & !(mask << to) | (new >> from & mask) << to) as u32
            };
            let [value, undef] = self.input.after(&self.written, index);
            self.written.insert(index, [merge(value, bits.value), merge(undef, bits.undef)]);
        }
    }
}
