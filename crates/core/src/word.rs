//! Arithmetic on machine words, for interpreters' inner loops.
//!
//! An integer of 1 to 64 bits is held zero-extended. [`Int`](crate::Int) and
//! [`Float`](crate::Float) call these functions, so the two forms can't disagree.
//!
//! ```
//! use passwright_core::{Flags, IntOp, NoValue, word};
//!
//! assert_eq!(word::binary(IntOp::Add, Flags::empty(), 8, 200, 100), Ok(44));
//! assert_eq!(word::binary(IntOp::Add, Flags::NUW, 8, 200, 100), Err(NoValue::Poison));
//! ```

use crate::{Flags, FloatOp, IntOp, IntPredicate, NoValue};

/// The word whose low `width` bits are set.
#[inline(always)]
pub const fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

/// The signed value of the low `width` bits.
#[inline(always)]
pub const fn signed(width: u32, bits: u64) -> i64 {
    ((bits << (64 - width)) as i64) >> (64 - width)
}

/// The result of `a op b`.
#[inline(always)]
pub fn binary(op: IntOp, flags: Flags, width: u32, a: u64, b: u64) -> Result<u64, NoValue> {
    let mask = mask(width);
    let (sa, sb) = (signed(width, a), signed(width, b));
    let has = |flag| flags.contains(flag);
    // `unsigned` and `exact` are the results before truncation, each with its 64-bit overflow.
    let wrapping = |unsigned: (u64, bool), exact: (i64, bool)| {
        let nuw = has(Flags::NUW) && (unsigned.1 || unsigned.0 > mask);
        let nsw = has(Flags::NSW) && (exact.1 || signed(width, exact.0 as u64) != exact.0);
        (unsigned.0 & mask, nuw || nsw)
    };
    let (result, poison) = match op {
        IntOp::Add => wrapping(a.overflowing_add(b), sa.overflowing_add(sb)),
        IntOp::Sub => wrapping(a.overflowing_sub(b), sa.overflowing_sub(sb)),
        IntOp::Mul => wrapping(a.overflowing_mul(b), sa.overflowing_mul(sb)),
        IntOp::UDiv | IntOp::URem | IntOp::SDiv | IntOp::SRem if b == 0 => {
            return Err(NoValue::Undefined);
        }
        IntOp::SDiv | IntOp::SRem if b == mask && a == 1 << (width - 1) => {
            return Err(NoValue::Undefined);
        }
        IntOp::UDiv => (a / b, has(Flags::EXACT) && !a.is_multiple_of(b)),
        IntOp::URem => (a % b, false),
        IntOp::SDiv => ((sa / sb) as u64 & mask, has(Flags::EXACT) && sa % sb != 0),
        IntOp::SRem => ((sa % sb) as u64 & mask, false),
        IntOp::Shl | IntOp::LShr | IntOp::AShr if b >= u64::from(width) => (0, true),
        IntOp::Shl => {
            let result = (a << b) & mask;
            let nuw = has(Flags::NUW) && result >> b != a;
            (result, nuw || (has(Flags::NSW) && signed(width, result) >> b != sa))
        }
        IntOp::LShr => (a >> b, has(Flags::EXACT) && (a >> b) << b != a),
        IntOp::AShr => ((sa >> b) as u64 & mask, has(Flags::EXACT) && (a >> b) << b != a),
        IntOp::And => (a & b, false),
        IntOp::Or => (a | b, has(Flags::DISJOINT) && a & b != 0),
        IntOp::Xor => (a ^ b, false),
    };
    if poison { Err(NoValue::Poison) } else { Ok(result) }
}

/// Whether `a predicate b` holds.
#[inline(always)]
pub fn compare(
    predicate: IntPredicate,
    flags: Flags,
    width: u32,
    a: u64,
    b: u64,
) -> Result<bool, NoValue> {
    let (sa, sb) = (signed(width, a), signed(width, b));
    if flags.contains(Flags::SAMESIGN) && (sa < 0) != (sb < 0) {
        return Err(NoValue::Poison);
    }
    Ok(predicate.holds(a.cmp(&b), sa.cmp(&sb)))
}

/// `trunc`, with the flags `nuw` and `nsw`.
#[inline(always)]
pub fn trunc(flags: Flags, from: u32, to: u32, bits: u64) -> Result<u64, NoValue> {
    let result = bits & mask(to);
    let nuw = flags.contains(Flags::NUW) && result != bits;
    let nsw = flags.contains(Flags::NSW) && signed(to, result) != signed(from, bits);
    if nuw || nsw { Err(NoValue::Poison) } else { Ok(result) }
}

macro_rules! host_float {
    ($(#[$doc:meta])* $name:ident, $float:ty) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(op: FloatOp, a: $float, b: $float) -> Option<$float> {
            let result = match op {
                FloatOp::Add => a + b,
                FloatOp::Sub => a - b,
                FloatOp::Mul => a * b,
                FloatOp::Div => a / b,
                FloatOp::Rem => a % b,
            };
            (!result.is_nan()).then_some(result)
        }
    };
}

host_float! {
    /// `a op b` in single precision, unless it is a NaN, whose bits would depend on the host.
    binary_f32, f32
}
host_float! {
    /// `a op b` in double precision, unless it is a NaN, whose bits would depend on the host.
    binary_f64, f64
}
