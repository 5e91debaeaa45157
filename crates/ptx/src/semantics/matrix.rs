//! The instructions by which a warp moves and multiplies matrices.
//!
//! A matrix is spread over a warp in tiles of 8 rows. Each lane holds one register of a tile: four
//! lanes in turn make a row.

use passwright_core::word;
use passwright_interp::threads::Bits;

use super::compute::{Format, Mode};
use super::warp::Values;
use crate::isa::{Mnemonic, Modifier, Type};

/// Element `column` of a row of 16-bit elements, whose four registers `row` gives.
fn element(row: impl Fn(usize) -> Bits, column: usize) -> Bits {
    let (bits, shift) = (row(column / 2), 16 * (column % 2));
    Bits { value: bits.value >> shift & 0xffff, undef: bits.undef >> shift & 0xffff }
}

/// Register `index` of row `at` of a tile, or of its transpose. `tile` gives a row's registers.
pub(super) fn register(
    tile: impl Fn(usize, usize) -> Bits,
    (at, index): (usize, usize),
    is_transposed: bool,
) -> Bits {
    if !is_transposed {
        return tile(at, index);
    }
    let [low, high] = [0, 1].map(|half| element(|part| tile(2 * index + half, part), at));
    Bits { value: low.value | high.value << 16, undef: low.undef | high.undef << 16 }
}

/// The shape of an `mma`, whose result has 8 columns.
#[derive(Clone, Copy, Debug)]
pub(super) struct Product {
    /// The tiles of A from top to bottom, and from left to right.
    tall: u8,
    wide: u8,
}

/// How many elements of `ty` a register holds.
fn density(ty: Type) -> usize {
    (32 / ty.bits()).max(1) as usize
}

impl Product {
    /// The shape of `op`, if it is a dense product and its operands have the right `counts` of
    /// registers.
    pub fn of(op: &Mnemonic, counts: [usize; 4]) -> Option<Self> {
        let &[d, a, b, c] = &op.types[..] else { return None };
        let (tall, wide) = (counts[1].checked_div(counts[2])?, counts[2]);
        let shape = format!("mma.sync.aligned.m{}n8k{}.row.col.", 8 * tall, 4 * density(a) * wide);
        let is_known =
            op.to_string().starts_with(&shape) && op.to_string().split('.').count() <= 11;
        let is_number = |ty: &Type| {
            matches!(ty.bits(), 8 | 16 | 32 | 64)
                && Format::of(*ty).is_none_or(|(_, lanes)| lanes == 1)
        };
        let fits = counts == [2 * tall / density(d), tall * wide, wide, 2 * tall / density(c)];
        let is_small = (1..=2).contains(&tall) && wide <= 2 && d.bits().min(c.bits()) >= 16;
        (is_known && fits && is_small && a.bits() == b.bits() && op.types.iter().all(is_number))
            .then_some(Self { tall: tall as u8, wide: wide as u8 })
    }

    /// The registers of D for each lane. Sums are kept in double precision and rounded once.
    pub fn multiply(self, op: &Mnemonic, lanes: &[Values; 32]) -> [Values; 32] {
        let (tall, wide) = (usize::from(self.tall), usize::from(self.wide));
        let [d, a, b, c] = [0, 1, 2, 3].map(|index| op.types[index]);
        let number = |lane: usize, register: usize, index: usize, ty: Type| {
            let (bits, shift) = (lanes[lane][register], index as u32 * ty.bits());
            let (value, mask) = (bits.value >> shift, word::mask(ty.bits()));
            (bits.undef >> shift & mask == 0).then(|| match Format::of(ty) {
                Some((format, _)) => format.decode(value),
                None if ty.is_signed() => word::signed(ty.bits(), value) as f64,
                None => (value & mask) as f64,
            })
        };
        // Row `at` of the tiles whose registers start at `first`, and are `step` apart.
        let line = |at: usize, first: usize, step: usize, ty: Type| -> Option<Vec<f64>> {
            let each = density(ty);
            let element =
                |k| number(4 * at + k / each % 4, first + k / each / 4 * step, k % each, ty);
            (0..4 * each * wide).map(element).collect()
        };
        let rows: Vec<_> = (0..8 * tall).map(|row| line(row % 8, row / 8, tall, a)).collect();
        let columns: Vec<_> = (0..8).map(|column| line(column, tall * wide, 1, b)).collect();
        let sum = |lane: usize, index: usize| {
            let start =
                number(lane, (tall + 1) * wide + index / density(c), index % density(c), c)?;
            let row = rows[lane / 4 + 8 * (index / 2)].as_ref()?;
            let column = columns[2 * (lane % 4) + index % 2].as_ref()?;
            let sum = row.iter().zip(column).fold(start, |sum, (a, b)| sum + a * b);
            Some(match Format::of(d) {
                Some((format, _)) => format.encode(sum, Mode::NearestEven, false),
                None if op.has(Modifier::Satfinite) => (sum as i32 as u32).into(),
                None => (sum as i64 as u32).into(),
            })
        };
        std::array::from_fn(|lane| {
            let mut registers = Values::from_elem(Bits::new(0), 2 * tall / density(d));
            for index in 0..2 * tall {
                let (register, shift) =
                    (index / density(d), (index % density(d)) as u32 * d.bits());
                match sum(lane, index) {
                    Some(bits) => registers[register].value |= bits << shift,
                    None => registers[register].undef |= word::mask(d.bits()) << shift,
                }
            }
            registers
        })
    }
}
