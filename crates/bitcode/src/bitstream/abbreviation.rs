//! The abbreviations that a stream defines, and reading a record through one.

use smallvec::SmallVec;

use super::{Cursor, Record, packing};
use crate::fault::{Result, fault, require, unknown};

/// The most fields of one abbreviation that take no bits. Without a limit, a few bits could stand
/// for a record as long as the file.
const MOST_LITERALS: usize = 16;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// How one number is packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scalar {
    Literal(u64),
    Fixed(u32),
    Vbr6,
    Vbr(u32),
    Char6,
}

/// What follows the single numbers.
#[derive(Clone, Copy, Debug)]
enum Tail {
    None,
    Array(Scalar),
    Blob,
}

#[derive(Clone, Debug)]
pub(super) struct Abbreviation {
    code: Scalar,
    scalars: SmallVec<[Scalar; 8]>,
    tail: Tail,
}

impl Scalar {
    #[inline(always)]
    fn read(self, cursor: &mut Cursor<'_>) -> u64 {
        match self {
            Self::Literal(number) => number,
            Self::Fixed(width) => cursor.fixed(width),
            Self::Vbr6 => cursor.vbr6(),
            Self::Vbr(width) => cursor.vbr(width),
            Self::Char6 => CHAR6[cursor.fixed(6) as usize].into(),
        }
    }

    /// One operand of a definition, or the packing if that is not a scalar's.
    fn define(cursor: &mut Cursor<'_>) -> Result<std::result::Result<Self, u64>> {
        if cursor.fixed(1) == 1 {
            return Ok(Ok(Self::Literal(cursor.vbr(8))));
        }
        Ok(Ok(match cursor.fixed(3) {
            kind @ (packing::FIXED | packing::VBR) => match (kind, cursor.vbr(5)) {
                (_, 0) => Self::Literal(0),
                (packing::FIXED, width @ ..=32) => Self::Fixed(width as u32),
                (packing::VBR, 6) => Self::Vbr6,
                (packing::VBR, width @ 2..=32) => Self::Vbr(width as u32),
                (_, width) => return Err(fault(format!("a field can't be {width} bits wide"))),
            },
            packing::CHAR6 => Self::Char6,
            kind @ (packing::ARRAY | packing::BLOB) => return Ok(Err(kind)),
            kind => return Err(unknown("the packing", kind)),
        }))
    }
}

impl Abbreviation {
    /// The definition at `cursor`, in a block that ends at the bit `end`.
    pub fn define(cursor: &mut Cursor<'_>, end: u64) -> Result<Self> {
        let (mut left, mut scalars, mut tail) =
            (cursor.vbr(5), SmallVec::<[_; 8]>::new(), Tail::None);
        while left > 0 {
            require!(cursor.at < end, "an abbreviation runs past the end of its block");
            left -= 1;
            match Scalar::define(cursor)? {
                Ok(scalar) => scalars.push(scalar),
                Err(packing::BLOB) if left == 0 => tail = Tail::Blob,
                Err(packing::ARRAY) if left == 1 => match Scalar::define(cursor)? {
                    Ok(Scalar::Literal(_)) | Err(_) => {
                        return Err(fault("the elements of an array must take some bits"));
                    }
                    Ok(element) => (tail, left) = (Tail::Array(element), 0),
                },
                Err(_) => return Err(fault("an array or a blob must end its abbreviation")),
            }
        }
        require!(!scalars.is_empty(), "an abbreviation has no record code");
        let literals = scalars.iter().filter(|it| matches!(it, Scalar::Literal(_))).count();
        require!(
            literals <= MOST_LITERALS,
            "an abbreviation has more literal fields than the limit of {MOST_LITERALS}"
        );
        Ok(Self { code: scalars.remove(0), scalars, tail })
    }

    /// Reads a record, whose id has been read, in a block that ends at the bit `end`.
    #[inline(always)]
    pub fn read<'a>(
        &self,
        cursor: &mut Cursor<'a>,
        end: u64,
        record: &mut Record<'a>,
    ) -> Result<()> {
        record.code = self.code.read(cursor);
        record.fields.extend(self.scalars.iter().map(|scalar| scalar.read(cursor)));
        match self.tail {
            Tail::None => {}
            Tail::Array(element) => {
                let count = cursor.vbr6();
                require!(
                    count <= end.saturating_sub(cursor.at),
                    "an array is longer than its block"
                );
                record.fields.extend((0..count).map(|_| element.read(cursor)));
            }
            Tail::Blob => {
                let len = cursor.vbr6();
                cursor.align();
                let fits = cursor.at <= end && len <= (end - cursor.at) / 8;
                require!(fits, "a blob is longer than its block");
                record.blob = &cursor.bytes[(cursor.at / 8) as usize..][..len as usize];
                cursor.at += 8 * len;
                cursor.align();
            }
        }
        Ok(())
    }
}
