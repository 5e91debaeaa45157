//! The integer intrinsics from SSE2 to AVX2, after Intel's *Software Developer's Manual*, volume 2.
//!
//! Most work on each block of 128 bits alone, so one row serves both sizes of register.

use super::target::{CASTAGNOLI, Operands, Row, carryless_product, shifted};

/// An intrinsic's name without its extension and its size.
pub(super) fn operation_name(name: &str) -> Option<&str> {
    let name = name.strip_prefix("x86.")?;
    let extensions = ["sse.", "sse2.", "sse3.", "ssse3.", "sse41.", "sse42.", "avx.", "avx2."];
    let name = extensions.iter().find_map(|it| name.strip_prefix(it)).unwrap_or(name);
    Some(name.trim_end_matches(".128").trim_end_matches(".256"))
}

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    // Arithmetic
    ("", "pavg.b pavg.w", 16, |x, i| (x.get(0, i) + x.get(1, i) + 1) >> 1),
    ("pmulh.w", "pmulhu.w", 16, |x, i| (x.get(0, i) * x.get(1, i)) >> 16),
    ("pmul.hr.sw", "", 16, |x, i| (x.get(0, i) * x.get(1, i) + (1 << 14)) >> 15),
    ("pmadd.wd", "", 16, |x, i| (2 * i..2 * i + 2).map(|j| x.get(0, j) * x.get(1, j)).sum()),
    ("pmadd.ub.sw", "", 8, |x, i| {
        x.saturate((2 * i..2 * i + 2).map(|j| x.unsigned(0, j) * x.signed(1, j)).sum())
    }),
    ("", "psad.bw", 8, |x, i| (8 * i..8 * i + 8).map(|j| (x.get(0, j) - x.get(1, j)).abs()).sum()),
    ("", "mpsadbw", 8, sliding_differences),
    ("psign.b psign.w psign.d", "", 32, |x, i| x.get(0, i) * x.get(1, i).signum()),
    ("phadd.w phadd.d", "", 32, |x, i| horizontal(x, i, 1)),
    ("phsub.w phsub.d", "", 32, |x, i| horizontal(x, i, -1)),
    ("phadd.sw", "", 16, |x, i| x.saturate(horizontal(x, i, 1))),
    ("phsub.sw", "", 16, |x, i| x.saturate(horizontal(x, i, -1))),
    ("", "phminposuw", 16, |x, i| match i {
        0 | 1 => x.all(0).zip(0..).min().map_or(0, |(least, place)| [least, place][i]),
        _ => 0,
    }),
    ("packsswb packssdw", "packuswb packusdw", 32, |x, i| {
        let (operand, lane) = packed_source(x, i);
        x.saturate(x.signed(operand, lane))
    }),

    // Shifts: by the low 64 bits of a vector or by a number, and by each lane's own count
    ("", "psll.w psll.d psll.q pslli.w pslli.d pslli.q", 64, |x, i| shifted(x.get(0, i), count(x))),
    (
        "psra.w psra.d psrai.w psrai.d", "psrl.w psrl.d psrl.q psrli.w psrli.d psrli.q", 64,
        |x, i| shifted(x.get(0, i), -count(x)),
    ),
    ("", "psllv.d psllv.q", 64, |x, i| shifted(x.get(0, i), x.unsigned(1, i))),
    ("psrav.d", "psrlv.d psrlv.q", 64, |x, i| shifted(x.get(0, i), -x.unsigned(1, i))),

    // Shuffles
    ("pshuf.b", "", 8, |x, i| match x.get(1, i) {
        ..0 => 0,
        pick => x.get(0, i & !15 | pick as usize & 15),
    }),
    ("", "permd permps", 32, |x, i| x.get(0, x.get(1, i) as usize & 7)),
    ("", "vpermilvar.ps", 32, |x, i| x.get(0, i & !3 | x.get(1, i) as usize & 3)),
    ("", "vpermilvar.pd", 64, |x, i| x.get(0, i & !1 | x.get(1, i) as usize >> 1 & 1)),
    ("pblendvb blendvps blendvpd blendv.ps blendv.pd", "", 64, |x, i| {
        x.get((x.get(2, i) < 0).into(), i)
    }),

    // Tests
    ("pmovmskb movmsk.ps movmsk.pd", "", 64, |x, _| bit_mask(x.all(0).map(|lane| lane < 0))),
    ("", "ptestz", 64, |x, _| (!has_bits(x, 0)).into()),
    ("", "ptestc", 64, |x, _| (!has_bits(x, -1)).into()),
    ("", "ptestnzc", 64, |x, _| (has_bits(x, 0) & has_bits(x, -1)).into()),

    // Polynomials
    ("", "crc32.32.8 crc32.32.16 crc32.32.32 crc32.64.64", 64, |x, _| {
        x.crc32(x.width_of(1), CASTAGNOLI)
    }),
    ("", "pclmulqdq", 64, |x, i| {
        let half = |operand: usize| i & !1 | x.get(2, 0) as usize >> (4 * operand) & 1;
        carryless_product(x.get(0, half(0)), x.get(1, half(1))) >> (64 * (i % 2))
    }),

    // Strings
    ("", "pcmpistri128 pcmpestri128", 32, |x, _| Strings::compare(x).index()),
    ("", "pcmpistrm128 pcmpestrm128", 32, |x, i| Strings::compare(x).mask_byte(i)),
    ("", "pcmpistric128 pcmpestric128", 32, |x, _| (Strings::compare(x).found != 0).into()),
    ("", "pcmpistrio128 pcmpestrio128", 32, |x, _| Strings::compare(x).found & 1),
    ("", "pcmpistris128 pcmpestris128", 32, |x, _| Strings::compare(x).is_short[0].into()),
    ("", "pcmpistriz128 pcmpestriz128", 32, |x, _| Strings::compare(x).is_short[1].into()),
    ("", "pcmpistria128 pcmpestria128", 32, |x, _| {
        let strings = Strings::compare(x);
        (strings.found == 0 && !strings.is_short[1]).into()
    }),
];

/// The operand and the lane that lane `i` of a pack comes from. Each block of the result takes its
/// low half from the first operand, and its high half from the second.
fn packed_source(x: &Operands<'_>, i: usize) -> (usize, usize) {
    let half = 64 / x.width as usize;
    (i / half % 2, i / (2 * half) * half + i % half)
}

/// One of a pair of neighbours, plus `sign` times the other.
fn horizontal(x: &Operands<'_>, i: usize, sign: i128) -> i128 {
    let (operand, pair) = packed_source(x, i);
    x.get(operand, 2 * pair) + sign * x.get(operand, 2 * pair + 1)
}

/// The low 64 bits of the second operand.
fn count(x: &Operands<'_>) -> i128 {
    let width = x.width_of(1) as usize;
    (0..x.lanes_of(1).min(64 / width)).map(|lane| x.unsigned(1, lane) << (width * lane)).sum()
}

fn sliding_differences(x: &Operands<'_>, i: usize) -> i128 {
    let (block, place) = (i / 8, i % 8);
    let control = x.get(2, 0) as usize >> (3 * (block % 2));
    let (first, second) = (16 * block + (control & 4) + place, 16 * block + 4 * (control & 3));
    (0..4).map(|j| (x.get(0, first + j) - x.get(1, second + j)).abs()).sum()
}

/// Whether the second operand has a bit in common with the first, after that is flipped by `flip`.
fn has_bits(x: &Operands<'_>, flip: i128) -> bool {
    x.all(0).zip(x.all(1)).fold(0, |common, (a, b)| common | (a ^ flip) & b) != 0
}

fn bit_mask(bits: impl Iterator<Item = bool>) -> i128 {
    bits.zip(0..64).map(|(bit, place)| i128::from(bit) << place).sum()
}

/// What `pcmpistr` or `pcmpestr` finds. The first takes two strings that end at a zero, and the
/// second has a length after each. A control byte comes last.
struct Strings {
    control: i128,
    /// The characters in a register.
    room: usize,
    /// One bit for each character of the second string.
    found: i128,
    /// Whether each string ends before its register does.
    is_short: [bool; 2],
}

impl Strings {
    fn compare(x: &Operands<'_>) -> Self {
        let has_lengths = x.count() == 5;
        let control = x.unsigned(if has_lengths { 4 } else { 2 }, 0);
        let (is_wide, is_signed) = (control & 1 != 0, control & 2 != 0);
        let room = if is_wide { 8 } else { 16 };
        let string = |operand: usize| -> Vec<i128> {
            let top = |at| if is_signed { x.signed(operand, at) } else { x.unsigned(operand, at) };
            let character = |at| {
                if is_wide { top(2 * at + 1) << 8 | x.unsigned(operand, 2 * at) } else { top(at) }
            };
            if has_lengths {
                (0..room.min(x.signed(operand + 1, 0).unsigned_abs() as usize))
                    .map(character)
                    .collect()
            } else {
                (0..room).map(character).take_while(|&character| character != 0).collect()
            }
        };
        let (wanted, text) = (string(0), string(1 + usize::from(has_lengths)));
        let matches = |at: usize| match (control >> 2 & 3, text.get(at)) {
            (0, character) => character.is_some_and(|it| wanted.contains(it)),
            (1, character) => character.is_some_and(|it| {
                wanted.chunks_exact(2).any(|range| (range[0]..=range[1]).contains(it))
            }),
            (2, character) => character == wanted.get(at),
            _ => wanted.iter().zip(at..room).all(|(it, at)| text.get(at) == Some(it)),
        };
        let is_negated = |at: usize| control & 16 != 0 && (control & 32 == 0 || at < text.len());
        let found = bit_mask((0..room).map(|at| matches(at) != is_negated(at)));
        Self { control, room, found, is_short: [wanted.len() < room, text.len() < room] }
    }

    fn index(&self) -> i128 {
        match self.found {
            0 => self.room as i128,
            found if self.control & 64 != 0 => found.ilog2().into(),
            found => found.trailing_zeros().into(),
        }
    }

    fn mask_byte(&self, i: usize) -> i128 {
        let i = i % 16;
        if self.control & 64 != 0 {
            -(self.found >> (i * self.room / 16) & 1)
        } else {
            self.found >> (8 * i)
        }
    }
}
