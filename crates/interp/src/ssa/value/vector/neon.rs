//! The integer intrinsics of NEON, after the *Arm Architecture Reference Manual*.
//!
//! A row has AArch64's name first, and then that of 32-bit ARM, which starts with `v`.

use super::target::{CASTAGNOLI, Operands, Row, carryless_product, shifted};

/// An intrinsic's name without its architecture.
pub(super) fn operation_name(name: &str) -> Option<&str> {
    let name = name.strip_prefix("aarch64.").or_else(|| name.strip_prefix("arm."))?;
    let scalar = name.strip_prefix("neon.scalar.");
    scalar.or_else(|| name.strip_prefix("neon.")).or(name.starts_with("crc32").then_some(name))
}

/// The reflected polynomial of zlib's CRC-32.
const IEEE: u32 = 0xedb8_8320;

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    // Sums and differences
    ("abs vabs", "", 64, |x, i| x.get(0, i).abs()),
    ("sqabs vqabs", "", 64, |x, i| x.saturate(x.get(0, i).abs())),
    ("sqneg vqneg", "", 64, |x, i| x.saturate(-x.get(0, i))),
    ("sabd vabds", "uabd vabdu", 64, |x, i| (x.get(0, i) - x.get(1, i)).abs()),
    ("smax vmaxs", "umax vmaxu", 64, |x, i| x.get(0, i).max(x.get(1, i))),
    ("smin vmins", "umin vminu", 64, |x, i| x.get(0, i).min(x.get(1, i))),
    ("shadd vhadds", "uhadd vhaddu", 64, |x, i| (x.get(0, i) + x.get(1, i)) >> 1),
    ("srhadd vrhadds", "urhadd vrhaddu", 64, |x, i| (x.get(0, i) + x.get(1, i) + 1) >> 1),
    ("shsub vhsubs", "uhsub vhsubu", 64, |x, i| (x.get(0, i) - x.get(1, i)) >> 1),
    ("sqadd", "uqadd", 64, |x, i| x.saturate(x.get(0, i) + x.get(1, i))),
    ("sqsub", "uqsub", 64, |x, i| x.saturate(x.get(0, i) - x.get(1, i))),
    ("suqadd", "", 64, |x, i| x.saturate(x.signed(0, i) + x.unsigned(1, i))),
    ("", "usqadd", 64, |x, i| x.saturate(x.unsigned(0, i) + x.signed(1, i))),
    ("", "raddhn vraddhn", 64, |x, i| rounded(x.get(0, i) + x.get(1, i), -i128::from(x.width))),
    ("", "rsubhn vrsubhn", 64, |x, i| rounded(x.get(0, i) - x.get(1, i), -i128::from(x.width))),

    // Pairs of neighbours, and whole vectors
    ("", "addp vpadd", 64, |x, i| pairwise(x, i, |a, b| a + b)),
    ("smaxp vpmaxs", "umaxp vpmaxu", 64, |x, i| pairwise(x, i, i128::max)),
    ("sminp vpmins", "uminp vpminu", 64, |x, i| pairwise(x, i, i128::min)),
    ("saddlp vpaddls", "uaddlp vpaddlu", 64, |x, i| x.get(0, 2 * i) + x.get(0, 2 * i + 1)),
    ("vpadals", "vpadalu", 64, |x, i| x.get(0, i) + x.get(1, 2 * i) + x.get(1, 2 * i + 1)),
    ("saddlv", "uaddlv", 64, |x, _| x.narrow(2 * x.width_of(0), x.all(0).sum())),
    ("saddv", "uaddv", 64, |x, _| x.narrow(x.width_of(0), x.all(0).sum())),
    ("smaxv", "umaxv", 64, |x, _| x.narrow(x.width_of(0), x.all(0).max().unwrap_or(0))),
    ("sminv", "uminv", 64, |x, _| x.narrow(x.width_of(0), x.all(0).min().unwrap_or(0))),

    // Products
    ("smull vmulls", "umull vmullu", 32, |x, i| x.get(0, i) * x.get(1, i)),
    ("sqdmull sqdmulls.scalar vqdmull", "", 32, |x, i| x.saturate(2 * x.get(0, i) * x.get(1, i))),
    ("sqdmulh vqdmulh", "", 32, |x, i| x.saturate((2 * x.get(0, i) * x.get(1, i)) >> x.width)),
    ("sqrdmulh vqrdmulh", "", 32, |x, i| high_half(x, 0, x.get(0, i) * x.get(1, i))),
    ("sqdmulh.lane sqdmulh.laneq", "", 32, |x, i| x.saturate((2 * by_lane(x, i)) >> x.width)),
    ("sqrdmulh.lane sqrdmulh.laneq", "", 32, |x, i| high_half(x, 0, by_lane(x, i))),
    ("sqrdmlah vqrdmlah", "", 32, |x, i| high_half(x, x.get(0, i), x.get(1, i) * x.get(2, i))),
    ("sqrdmlsh vqrdmlsh", "", 32, |x, i| high_half(x, x.get(0, i), -x.get(1, i) * x.get(2, i))),
    ("sdot", "udot", 32, |x, i| dot(x, i, |j| x.get(1, j))),
    ("usdot", "", 32, |x, i| dot(x, i, |j| x.unsigned(1, j))),
    ("", "pmul pmull vmulp vmullp", 8, |x, i| carryless_product(x.get(0, i), x.get(1, i))),
    ("", "pmull64", 64, |x, i| carryless_product(x.get(0, 0), x.get(1, 0)) >> (8 * (i % 16))),
    ("", "crc32b", 32, |x, _| x.crc32(8, IEEE)),
    ("", "crc32h", 32, |x, _| x.crc32(16, IEEE)),
    ("", "crc32w crc32x", 64, |x, _| x.crc32(x.width_of(1), IEEE)),
    ("", "crc32cb", 32, |x, _| x.crc32(8, CASTAGNOLI)),
    ("", "crc32ch", 32, |x, _| x.crc32(16, CASTAGNOLI)),
    ("", "crc32cw crc32cx", 64, |x, _| x.crc32(x.width_of(1), CASTAGNOLI)),

    // Narrowing
    ("sqxtn vqmovns", "uqxtn vqmovnu", 64, |x, i| x.saturate(x.get(0, i))),
    ("sqxtun vqmovnsu", "", 64, |x, i| x.saturate_unsigned(x.get(0, i))),

    // Shifts, of which those that narrow go right
    ("sshl vshifts", "ushl vshiftu", 64, |x, i| shifted(x.get(0, i), amount(x, i))),
    ("srshl vrshifts", "urshl vrshiftu rshrn vrshiftn", 64, |x, i| rounded(x.get(0, i), amount(x, i))),
    (
        "sqshl sqshrn vqshifts vqshiftns", "uqshl uqshrn vqshiftu vqshiftnu", 64,
        |x, i| x.saturate(shifted(x.get(0, i), amount(x, i))),
    ),
    (
        "sqrshl sqrshrn vqrshifts vqrshiftns", "uqrshl uqrshrn vqrshiftu vqrshiftnu", 64,
        |x, i| x.saturate(rounded(x.get(0, i), amount(x, i))),
    ),
    ("sqshlu sqshrun vqshiftsu vqshiftnsu", "", 64, |x, i| {
        x.saturate_unsigned(shifted(x.get(0, i), amount(x, i)))
    }),
    ("sqrshrun vqrshiftnsu", "", 64, |x, i| x.saturate_unsigned(rounded(x.get(0, i), amount(x, i)))),
    ("", "vsli", 64, |x, i| shift_and_insert(x, i, x.get(2, 0))),
    ("", "vsri", 64, |x, i| shift_and_insert(x, i, -x.get(2, 0))),
    ("", "vshiftins", 64, |x, i| shift_and_insert(x, i, x.signed(2, i))),

    // Bits and tables
    ("cls vcls", "", 64, |x, i| {
        let value = x.get(0, i);
        i128::from((value ^ value >> 127).leading_zeros()) - 129 + i128::from(x.width)
    }),
    ("", "vbsl", 64, |x, i| x.get(0, i) & x.get(1, i) | !x.get(0, i) & x.get(2, i)),
    ("", "tbl1 tbl2 tbl3 tbl4 vtbl1 vtbl2 vtbl3 vtbl4", 8, |x, i| look_up(x, 0, i).unwrap_or(0)),
    ("", "tbx1 tbx2 tbx3 tbx4 vtbx1 vtbx2 vtbx3 vtbx4", 8, |x, i| {
        look_up(x, 1, i).unwrap_or_else(|| x.get(0, i))
    }),
];

/// Combines pair `i` of the two operands, one after the other.
fn pairwise(x: &Operands<'_>, i: usize, combine: fn(i128, i128) -> i128) -> i128 {
    let (operand, lane) = (2 * i / x.lanes, 2 * i % x.lanes);
    combine(x.get(operand, lane), x.get(operand, lane + 1))
}

/// The product with the lane of the second operand that the third names.
fn by_lane(x: &Operands<'_>, i: usize) -> i128 {
    x.get(0, i) * x.get(1, x.get(2, 0) as usize)
}

/// `start`, plus the rounded high half of twice `product`.
fn high_half(x: &Operands<'_>, start: i128, product: i128) -> i128 {
    x.saturate(start + rounded(2 * product, -i128::from(x.width)))
}

fn dot(x: &Operands<'_>, i: usize, factor: impl Fn(usize) -> i128) -> i128 {
    x.get(0, i) + (4 * i..4 * i + 4).map(|j| factor(j) * x.get(2, j)).sum::<i128>()
}

/// How far lane `i` is shifted left: by the signed low byte of the same lane of the second operand.
/// Only AArch64's narrowing shifts have one number there, which counts to the right.
fn amount(x: &Operands<'_>, i: usize) -> i128 {
    let is_number = x.width < x.width_of(0) && x.lanes_of(1) == 1;
    if is_number { -x.unsigned(1, 0) } else { (x.unsigned(1, i) as i8).into() }
}

/// As [`shifted`], but a shift to the right rounds half up.
fn rounded(value: i128, amount: i128) -> i128 {
    if amount < 0 { (shifted(value, amount + 1) + 1) >> 1 } else { shifted(value, amount) }
}

/// The second operand shifted, with the bits of the first where that leaves a gap.
fn shift_and_insert(x: &Operands<'_>, i: usize, amount: i128) -> i128 {
    shifted(x.get(1, i), amount) | x.get(0, i) & !shifted((1 << x.width) - 1, amount)
}

/// The byte that lane `i` of the last operand picks from the table that starts at operand `first`.
fn look_up(x: &Operands<'_>, first: usize, i: usize) -> Option<i128> {
    let (last, size) = (x.count().saturating_sub(1), x.lanes_of(first));
    let index = x.get(last, i) as usize;
    (first + index / size < last).then(|| x.get(first + index / size, index % size))
}
