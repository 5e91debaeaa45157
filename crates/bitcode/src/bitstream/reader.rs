//! Reads blocks and records.
//!
//! A block states its length, so reading passes over an inner block and gives its [`Span`]. The
//! caller opens that when it likes, on any thread, and nothing recurses.

use hashbrown::HashMap;
use passwright_core::DiagnosticKind;

use super::abbreviation::Abbreviation;
use super::{
    Cursor, DEFINE_ABBREVIATION, END_BLOCK, ENTER_BLOCK, FIRST_ABBREVIATION, SET_BLOCK_ID,
    TOP_WIDTH, UNABBREVIATED,
};
use crate::fault::{Fault, Locate, Result, fault, require, unknown};

/// A whole file, with the abbreviations that it defines for each kind of block.
pub(crate) struct Stream<'a> {
    bytes: &'a [u8],
    shared: HashMap<u64, Vec<Abbreviation>>,
}

/// Where the contents of a block are, in bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub id: u64,
    width: u32,
    start: u64,
    end: u64,
}

impl Span {
    /// The byte at which the contents start.
    pub fn offset(self) -> usize {
        (self.start / 8) as usize
    }

    /// The size of the contents in bytes.
    pub fn len(self) -> usize {
        ((self.end - self.start) / 8) as usize
    }
}

/// A buffer that one record after another is read into.
#[derive(Clone, Default)]
pub(crate) struct Record<'a> {
    pub code: u64,
    pub fields: Vec<u64>,
    pub blob: &'a [u8],
    /// The bit at which it starts.
    pub start: u64,
}

impl Record<'_> {
    /// The byte at which it starts.
    #[inline]
    pub fn offset(&self) -> usize {
        (self.start / 8) as usize
    }
}

pub(crate) enum Entry {
    /// It is in the buffer.
    Record,
    Block(Span),
    End,
}

pub(crate) struct BlockReader<'s, 'a> {
    cursor: Cursor<'a>,
    span: Span,
    shared: &'s [Abbreviation],
    own: Vec<Abbreviation>,
}

/// The header of a block, whose id has been read, inside something that ends at the bit `limit`.
fn block_header(cursor: &mut Cursor<'_>, limit: u64) -> Result<Span> {
    let (id, width) = (cursor.vbr(8), cursor.vbr(4));
    cursor.align();
    let words = cursor.fixed(32);
    let (start, end) = (cursor.at, cursor.at + 32 * words);
    if end > limit && limit == 8 * cursor.bytes.len() as u64 {
        return Err(cut_short(format!("the file ends inside block {id}, which starts here")));
    }
    require!(end <= limit, "block {id} is longer than the block that holds it");
    require!((2..=32).contains(&width), "the ids of block {id} can't be {width} bits wide");
    cursor.at = end;
    Ok(Span { id, width: width as u32, start, end })
}

#[cold]
fn cut_short(message: String) -> Fault {
    let fault = fault(message).with_kind(DiagnosticKind::Truncated);
    Box::new(fault.with_help("if the file was cut short, make it again"))
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, shared: HashMap::new() }
    }

    /// The block at the byte `offset`, outside any other.
    pub fn top_level_block(&self, offset: usize) -> Result<Span> {
        let mut cursor = Cursor { bytes: self.bytes, at: 8 * offset as u64 };
        if offset >= self.bytes.len() {
            return Err(cut_short("the file ends before its module does".into())).at(offset);
        }
        if cursor.fixed(TOP_WIDTH) != ENTER_BLOCK {
            return Err(fault("no block starts here")).at(offset);
        }
        block_header(&mut cursor, 8 * self.bytes.len() as u64).at(offset)
    }

    #[inline]
    pub fn open(&self, span: Span) -> BlockReader<'_, 'a> {
        let shared = self.shared.get(&span.id).map_or(&[][..], Vec::as_slice);
        let cursor = Cursor { bytes: self.bytes, at: span.start };
        BlockReader { cursor, span, shared, own: Vec::new() }
    }

    /// Calls `visit` with each record of a block that holds nothing else.
    #[inline]
    pub fn records(
        &self,
        span: Span,
        mut visit: impl FnMut(&Record<'a>) -> Result<()>,
    ) -> Result<()> {
        let (mut block, mut record) = (self.open(span), Record::default());
        while block.next_record(&mut record, |_| true)? {
            visit(&record).at(record.offset())?;
        }
        Ok(())
    }

    /// Learns the abbreviations of the block-info block `span`.
    pub fn read_block_info(&mut self, span: Span) -> Result<()> {
        let cursor = Cursor { bytes: self.bytes, at: span.start };
        let mut block = BlockReader { cursor, span, shared: &[], own: Vec::new() };
        let (mut record, mut target) = (Record::default(), None);
        loop {
            let has_more = block.next_record(&mut record, |_| true)?;
            if !block.own.is_empty() {
                let no_target = || fault("an abbreviation is for no kind of block");
                let target = target.ok_or_else(no_target).at(span.offset())?;
                self.shared.entry(target).or_default().append(&mut block.own);
            }
            match (has_more, record.code, &record.fields[..]) {
                (false, ..) => return Ok(()),
                (_, SET_BLOCK_ID, &[id]) => target = Some(id),
                // These give names to blocks and records, for tools that list them.
                (_, 2 | 3, _) => {}
                (_, code, _) => {
                    return Err(unknown("the block-info record", code)).at(record.offset());
                }
            }
        }
    }
}

impl<'a> BlockReader<'_, 'a> {
    /// The next entry. Definitions of abbreviations are dealt with on the way.
    #[inline(always)]
    pub fn next(&mut self, record: &mut Record<'a>) -> Result<Entry> {
        self.next_if(record, |_| true)
    }

    /// Like [`Self::next`], but a record whose code isn't `wanted` may be left without its fields.
    #[inline(always)]
    pub fn next_if(
        &mut self,
        record: &mut Record<'a>,
        wanted: impl Fn(u64) -> bool,
    ) -> Result<Entry> {
        loop {
            let mut cursor = self.cursor;
            record.start = cursor.at;
            let id = cursor.fixed(self.span.width);
            if id >= UNABBREVIATED {
                self.record(id, &mut cursor, record, wanted).at(record.offset())?;
                self.cursor.at = cursor.at;
                return Ok(Entry::Record);
            }
            self.cursor.at = cursor.at;
            if let Some(entry) = self.other_entry(id).at(record.offset())? {
                return Ok(entry);
            }
        }
    }

    /// Like [`Self::next_if`], in a block that holds only records. Says whether there was one.
    #[inline(always)]
    pub fn next_record(
        &mut self,
        record: &mut Record<'a>,
        wanted: impl Fn(u64) -> bool,
    ) -> Result<bool> {
        match self.next_if(record, wanted)? {
            Entry::Record => Ok(true),
            Entry::End => Ok(false),
            Entry::Block(inner) => Err(unknown("the inner block", inner.id)).at(record.offset()),
        }
    }

    /// Reads again the record that starts at the bit `start`.
    #[inline]
    pub fn record_at(&self, start: u64, record: &mut Record<'a>) -> Result<()> {
        let mut cursor = Cursor { at: start, ..self.cursor };
        record.start = start;
        let id = cursor.fixed(self.span.width);
        self.record(id, &mut cursor, record, |_| true)
    }

    #[inline(always)]
    fn record(
        &self,
        id: u64,
        cursor: &mut Cursor<'a>,
        record: &mut Record<'a>,
        wanted: impl Fn(u64) -> bool,
    ) -> Result<()> {
        let end = self.span.end;
        record.fields.clear();
        record.blob = &[];
        if id == UNABBREVIATED {
            record.code = cursor.vbr6();
            let count = cursor.vbr6();
            require!(
                count <= end.saturating_sub(cursor.at) / 6,
                "a record is longer than its block"
            );
            if wanted(record.code) {
                record.fields.extend((0..count).map(|_| cursor.vbr6()));
            } else {
                cursor.skip_vbr6(count);
            }
        } else {
            let index = (id - FIRST_ABBREVIATION) as usize;
            let found = self.shared.get(index).or_else(|| self.own.get(index - self.shared.len()));
            found.ok_or_else(|| unknown("the abbreviation", id))?.read(cursor, end, record)?;
        }
        if cursor.at > end {
            return Err(fault(match cursor.has_overflowed() {
                true => "a number has more than 64 bits",
                false => "a record runs past the end of its block",
            }));
        }
        Ok(())
    }

    /// An entry that is no record, or nothing for a definition.
    fn other_entry(&mut self, id: u64) -> Result<Option<Entry>> {
        let Span { end, id: block, .. } = self.span;
        match id {
            END_BLOCK => {
                self.cursor.align();
                require!(self.cursor.at == end, "block {block} doesn't end where its length says");
                Ok(Some(Entry::End))
            }
            DEFINE_ABBREVIATION => {
                self.own.push(Abbreviation::define(&mut self.cursor, end)?);
                require!(self.cursor.at <= end, "an abbreviation runs past the end of its block");
                Ok(None)
            }
            _ => Ok(Some(Entry::Block(block_header(&mut self.cursor, end)?))),
        }
    }
}

/// The fields of a record that are still to be read.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'r>(pub &'r [u64]);

impl<'r> Fields<'r> {
    #[inline(always)]
    pub fn next(&mut self) -> Result<u64> {
        self.optional().ok_or_else(|| fault("a record lacks a field"))
    }

    #[inline(always)]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    /// A field that older or shorter records lack.
    #[inline(always)]
    pub fn or_zero(&mut self) -> u64 {
        self.optional().unwrap_or(0)
    }

    /// A field that must fit a `T`.
    #[inline(always)]
    pub fn narrow<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let field = self.next()?;
        T::try_from(field).map_err(|_| fault(format!("{field} is too large for its field")))
    }

    /// A field that is 0 or 1. A missing one is 0.
    #[inline(always)]
    pub fn flag(&mut self) -> Result<bool> {
        let field = self.or_zero();
        require!(field < 2, "{field} is neither true nor false");
        Ok(field == 1)
    }

    /// The next `count` fields.
    pub fn take(&mut self, count: u64) -> Result<&'r [u64]> {
        let taken = usize::try_from(count).ok().and_then(|count| self.0.split_off(..count));
        taken.ok_or_else(|| fault("a record lacks a field"))
    }

    /// All that are left.
    #[inline]
    pub fn rest(&mut self) -> &'r [u64] {
        std::mem::take(&mut self.0)
    }

    /// All that are left, each a byte.
    pub fn text(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.text_into(&mut bytes).map(|()| bytes)
    }

    /// [`Fields::text`], into a buffer.
    #[inline]
    pub fn text_into(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        require!(
            self.0.iter().fold(0, |all, field| all | field) < 256,
            "a character is not a byte"
        );
        bytes.clear();
        bytes.extend(self.rest().iter().map(|&field| field as u8));
        Ok(())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Fails if the `record` with this `code` has fields that nobody has read.
    #[inline(always)]
    pub fn finish(self, record: &str, code: u64) -> Result<()> {
        require!(
            self.0.is_empty(),
            "{record} {code} has {} unknown fields at its end",
            self.0.len()
        );
        Ok(())
    }
}
