//! Writes blocks and records.
//!
//! Every number is a VBR6, so any value fits any field. An abbreviation only spares a common record
//! its code and its length.

use super::{
    BLOCK_INFO, CONTINUATIONS, DEFINE_ABBREVIATION, END_BLOCK, ENTER_BLOCK, FIRST_ABBREVIATION,
    SET_BLOCK_ID, TOP_WIDTH, UNABBREVIATED, packing,
};

/// The fields of an abbreviated record, by how many numbers come first.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Numbers(usize),
    /// Then an array of bytes.
    Text(usize),
    /// Then aligned bytes.
    Blob(usize),
}

const CODES: usize = 128;
const LENGTHS: usize = 16;

/// How the blocks of one kind are written.
pub(crate) struct BlockStyle {
    id: u64,
    width: u32,
    shapes: &'static [(u64, Shape)],
    /// Whether the block-info block defines the abbreviations, and not each block for itself.
    is_shared: bool,
    /// The id to write for a record of numbers, by its code and its length.
    ids: [[u8; LENGTHS]; CODES],
}

impl BlockStyle {
    /// Blocks with this `id`, ids of `width` bits, and an abbreviation for each code and shape.
    pub const fn new(id: u64, width: u32, shapes: &'static [(u64, Shape)]) -> Self {
        assert!(FIRST_ABBREVIATION as usize + shapes.len() <= 1 << width);
        let (mut ids, mut index) = ([[UNABBREVIATED as u8; LENGTHS]; CODES], 0);
        while index < shapes.len() {
            if let (code, Shape::Numbers(len)) = shapes[index] {
                ids[code as usize][len] = FIRST_ABBREVIATION as u8 + index as u8;
            }
            index += 1;
        }
        Self { id, width, shapes, is_shared: false, ids }
    }

    /// The same, for a style that is given to [`BitWriter::block_info`].
    pub const fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }
}

static TOP_LEVEL: BlockStyle = BlockStyle::new(u64::MAX, TOP_WIDTH, &[]);
static INFO: BlockStyle = BlockStyle::new(BLOCK_INFO, 2, &[]);

/// A block that has been entered.
#[must_use]
pub(crate) struct OpenBlock {
    outer: &'static BlockStyle,
    /// The byte at which its contents start.
    start: usize,
}

pub(crate) struct BitWriter {
    bytes: Vec<u8>,
    /// The bits after `bytes`, of which there are fewer than 64.
    pending: u64,
    pending_bits: u32,
    style: &'static BlockStyle,
}

impl BitWriter {
    pub fn new() -> Self {
        Self::inside(&TOP_LEVEL, 0)
    }

    /// A writer for a piece of a block that another writer has entered, of about `bytes` bytes.
    pub fn inside(style: &'static BlockStyle, bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), pending: 0, pending_bits: 0, style }
    }

    /// `bits`, which has at most `width` of them. That is below 64.
    #[inline(always)]
    pub fn fixed(&mut self, bits: u64, width: u32) {
        debug_assert!(bits >> width == 0);
        self.pending |= bits << self.pending_bits;
        self.pending_bits += width;
        if self.pending_bits >= 64 {
            self.bytes.extend_from_slice(&self.pending.to_le_bytes());
            self.pending_bits -= 64;
            self.pending = bits >> (width - self.pending_bits);
        }
    }

    fn vbr(&mut self, mut number: u64, width: u32) {
        let more = 1 << (width - 1);
        while number >= more {
            self.fixed(number & (more - 1) | more, width);
            number >>= width - 1;
        }
        self.fixed(number, width);
    }

    /// The lengths of numbers follow no pattern, so this has no branch on them.
    #[inline(always)]
    pub fn vbr6(&mut self, number: u64) {
        if number >= 1 << 20 {
            return self.vbr(number, 6);
        }
        let pairs = number & 0x3ff | (number >> 10) << 12;
        let chunks = pairs & 0x01_f01f | (pairs & 0x3e_03e0) << 1;
        let more = u32::from(number >= 1 << 5)
            + u32::from(number >= 1 << 10)
            + u32::from(number >= 1 << 15);
        self.fixed(chunks | CONTINUATIONS & ((1 << (6 * more)) - 1), 6 * more + 6);
    }

    /// Pads to a multiple of 32 bits.
    pub fn align(&mut self) {
        let words = self.pending_bits.div_ceil(32) as usize;
        self.bytes.extend_from_slice(&self.pending.to_le_bytes()[..4 * words]);
        (self.pending, self.pending_bits) = (0, 0);
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.align();
        self.bytes
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        self.bytes.len() + 8
    }

    /// Makes room for `bytes` more.
    pub fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes);
    }

    /// Adds all that `other` holds, which has nothing that is aligned.
    pub fn append(&mut self, other: &Self) {
        let pending = other.pending.to_le_bytes();
        let (whole, rest) = (other.pending_bits as usize / 32 * 4, other.pending_bits % 32);
        for &word in other.bytes.as_chunks().0.iter().chain(pending[..whole].as_chunks().0) {
            self.fixed(u32::from_le_bytes(word).into(), 32);
        }
        self.fixed(other.pending >> (8 * whole), rest);
    }

    pub fn enter(&mut self, style: &'static BlockStyle) -> OpenBlock {
        self.fixed(ENTER_BLOCK, self.style.width);
        self.vbr(style.id, 8);
        self.vbr(style.width.into(), 4);
        self.align();
        self.bytes.extend([0; 4]);
        let outer = std::mem::replace(&mut self.style, style);
        let block = OpenBlock { outer, start: self.bytes.len() };
        if !style.is_shared {
            self.define_abbreviations(style);
        }
        block
    }

    pub fn exit(&mut self, block: OpenBlock) {
        self.end_block();
        self.set_length(block, 0);
    }

    /// Ends the present block, whose length is set apart from this.
    pub fn end_block(&mut self) {
        self.fixed(END_BLOCK, self.style.width);
        self.align();
    }

    /// Leaves `block`, which ends `later` bytes after what this writer holds.
    pub fn set_length(&mut self, block: OpenBlock, later: usize) {
        debug_assert_eq!(self.pending_bits, 0);
        let words = u32::try_from((self.bytes.len() - block.start + later) / 4);
        let words = words.expect("a block is below 16 GiB");
        self.bytes[block.start - 4..block.start].copy_from_slice(&words.to_le_bytes());
        self.style = block.outer;
    }

    /// The block that defines the abbreviations of `styles`.
    pub fn block_info(&mut self, styles: &[&BlockStyle]) {
        let block = self.enter(&INFO);
        for style in styles {
            self.record(SET_BLOCK_ID, &[style.id]);
            self.define_abbreviations(style);
        }
        self.exit(block);
    }

    fn define_abbreviations(&mut self, style: &BlockStyle) {
        for &(code, shape) in style.shapes {
            let (numbers, tail): (_, &[_]) = match shape {
                Shape::Numbers(numbers) => (numbers, &[]),
                Shape::Text(numbers) => {
                    (numbers, &[(packing::ARRAY, None), (packing::FIXED, Some(8))])
                }
                Shape::Blob(numbers) => (numbers, &[(packing::BLOB, None)]),
            };
            self.fixed(DEFINE_ABBREVIATION, self.style.width);
            self.vbr((1 + numbers + tail.len()) as u64, 5);
            self.fixed(1, 1);
            self.vbr(code, 8);
            for &(packing, width) in
                std::iter::repeat_n(&(packing::VBR, Some(6)), numbers).chain(tail)
            {
                self.fixed(packing << 1, 4);
                width.into_iter().for_each(|width| self.vbr(width, 5));
            }
        }
    }

    #[inline(always)]
    pub fn record(&mut self, code: u64, fields: &[u64]) {
        let id = self.style.ids[code as usize].get(fields.len());
        let id = id.map_or(UNABBREVIATED, |&id| id.into());
        self.fixed(id, self.style.width);
        if id == UNABBREVIATED {
            self.vbr6(code);
            self.vbr6(fields.len() as u64);
        }
        fields.iter().for_each(|&field| self.vbr6(field));
    }

    /// A record of `fields` and then `text`.
    pub fn text_record(&mut self, code: u64, fields: &[u64], text: &[u8]) {
        let takes_text = |&(other, shape): &(u64, Shape)| {
            other == code
                && matches!(shape, Shape::Text(len) | Shape::Blob(len) if len == fields.len())
        };
        let Some(index) = self.style.shapes.iter().position(takes_text) else {
            let all: Vec<u64> =
                fields.iter().copied().chain(text.iter().map(|&it| it.into())).collect();
            return self.record(code, &all);
        };
        self.fixed(FIRST_ABBREVIATION + index as u64, self.style.width);
        fields.iter().for_each(|&field| self.vbr6(field));
        self.vbr6(text.len() as u64);
        if let Shape::Blob(_) = self.style.shapes[index].1 {
            self.align();
            self.bytes.extend_from_slice(text);
            self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        } else {
            let (words, rest) = text.as_chunks();
            words.iter().for_each(|&word| self.fixed(u32::from_le_bytes(word).into(), 32));
            rest.iter().for_each(|&byte| self.fixed(byte.into(), 8));
        }
    }
}
