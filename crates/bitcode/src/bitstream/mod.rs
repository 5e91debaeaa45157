//! The container: nested blocks of records, each a code and a list of numbers, packed into bits.
//!
//! Every entry of a block starts with an id of the block's own width. The first four ids are those
//! below. A higher one names an abbreviation, which says how the fields of a record are packed.
//! Without one, each field is a VBR6: chunks of six bits, of which the top one says that more follow.

mod abbreviation;
mod cursor;
mod reader;
mod writer;

pub(crate) use cursor::Cursor;
pub(crate) use reader::{BlockReader, Entry, Fields, Record, Span, Stream};
pub(crate) use writer::{BitWriter, BlockStyle, Shape};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

/// How the definition of an abbreviation names the packing of a field.
mod packing {
    pub const FIXED: u64 = 1;
    pub const VBR: u64 = 2;
    pub const ARRAY: u64 = 3;
    pub const CHAR6: u64 = 4;
    pub const BLOB: u64 = 5;
}

/// The block that defines abbreviations for all later blocks of some kinds.
pub(crate) const BLOCK_INFO: u64 = 0;
/// Its record that says which kind the next abbreviations are for.
const SET_BLOCK_ID: u64 = 1;

/// The width of ids outside any block.
const TOP_WIDTH: u32 = 2;

/// The top bit of each of the first eight chunks of a VBR6.
const CONTINUATIONS: u64 = 0x8208_2082_0820;

/// A signed number has its sign in its lowest bit, so that small ones are short.
#[inline]
pub(crate) fn from_signed(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}

/// The inverse of [`from_signed`].
#[inline]
pub(crate) fn to_signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 1 => -((field >> 1) as i64),
        _ => (field >> 1) as i64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_survive_at_every_offset() {
        static STYLE: BlockStyle = BlockStyle::new(9, 3, &[(7, Shape::Numbers(2))]);
        let numbers: Vec<u64> = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).collect();
        let records = || numbers.windows(2).chain(numbers.windows(11)).chain([&[u64::MAX][..]]);
        let mut out = BitWriter::new();
        let block = out.enter(&STYLE);
        records().for_each(|fields| out.record(7, fields));
        out.exit(block);

        let bytes = out.into_bytes();
        let (stream, mut record) = (Stream::new(&bytes), Record::default());
        let span = stream.top_level_block(0).unwrap();
        let [mut block, mut skipped] = [(); 2].map(|()| stream.open(span));
        for fields in records() {
            assert!(matches!(block.next(&mut record), Ok(Entry::Record)));
            assert_eq!((record.code, &record.fields[..]), (7, fields));
            let start = record.start;
            assert!(matches!(skipped.next_if(&mut record, |_| false), Ok(Entry::Record)));
            assert_eq!(record.start, start);
        }
        assert!(matches!(block.next(&mut record), Ok(Entry::End)));
    }

    #[test]
    fn signs_survive() {
        for number in [0, 1, -1, i64::MAX, i64::MIN, i64::MIN + 1] {
            assert_eq!(to_signed(from_signed(number)), number);
        }
    }
}
