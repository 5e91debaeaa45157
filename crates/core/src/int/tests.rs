use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Int;
use crate::{Flags, IntOp, IntPredicate, word};

fn bits() -> impl Strategy<Value = u64> {
    prop_oneof![
        any::<u64>(),
        0..70u64,
        (0..64u32, -2..2i64).prop_map(|(n, d)| (1u64 << n).wrapping_add_signed(d))
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn words_agree_with_big_numbers(width in 1..=64u32, a in bits(), b in bits(), flags in 0..64u16) {
        let (a, b) = (a & word::mask(width), b & word::mask(width));
        let (x, y) = (Int::from_u64(width, a), Int::from_u64(width, b));
        let flags = Flags::from_bits_retain(flags);
        for &op in IntOp::ALL {
            prop_assert_eq!(x.binary(op, flags, &y), x.binary_big(op, flags, &y), "{}", op);
        }
        for &predicate in IntPredicate::ALL {
            prop_assert_eq!(x.compare(predicate, flags, &y), word::compare(predicate, flags, width, a, b));
        }
        let to = width.div_ceil(2);
        prop_assert_eq!(x.trunc_with(flags, to).map(|r| r.to_u64().unwrap()), word::trunc(flags, width, to, a));
    }

    #[test]
    fn wide_integers_agree_with_the_host(parts in [bits(), bits(), bits(), bits()]) {
        let join = |high: u64, low: u64| u128::from(high) << 64 | u128::from(low);
        let (a, b) = (join(parts[0], parts[1]), join(parts[2], parts[3]));
        let int = |value| Int::from_u128(128, value);
        let (x, y) = (int(a), int(b));
        prop_assert_eq!(x.to_u128(), Some(a));
        prop_assert_eq!(x.to_string(), (a as i128).to_string());
        prop_assert_eq!(x.binary(IntOp::Mul, Flags::NUW, &y).ok(), a.checked_mul(b).map(int));
        prop_assert_eq!(x.saturating(IntOp::Sub, Flags::NSW, &y), Ok(int((a as i128).saturating_sub(b as i128) as u128)));
        prop_assert_eq!(x.saturating(IntOp::Add, Flags::NUW, &y), Ok(int(a.saturating_add(b))));
        prop_assert_eq!(x.cmp_unsigned(&y), a.cmp(&b));
        prop_assert_eq!([x.count_ones(), x.leading_zeros(), x.trailing_zeros()], [a.count_ones(), a.leading_zeros(), a.trailing_zeros()]);
        prop_assert_eq!([x.swap_bytes(), x.reverse_bits()], [a.swap_bytes(), a.reverse_bits()].map(int));
        prop_assert_eq!(x.funnel_left(&x, &y), int(a.rotate_left(b as u32)));
        prop_assert_eq!(x.funnel_right(&x, &y), int(a.rotate_right(b as u32)));
    }
}

#[test]
fn digits_are_truncated_to_the_width() {
    assert_eq!(Int::from_digits(8, false, b"257", 10), Int::from_u64(8, 1));
    assert_eq!(Int::from_digits(100, true, b"fF", 16), Int::from_i64(100, -255));
    let long = "1234567890".repeat(300);
    assert_eq!(Int::from_digits(20_000, false, long.as_bytes(), 10).to_string(), long);
}

#[test]
fn a_negative_wide_value_is_not_a_small_unsigned_one() {
    assert!(size_of::<Int>() <= 24);
    let minus_one = Int::from_i64(Int::MAX_WIDTH, -1);
    assert_eq!((minus_one.to_u64(), minus_one.to_i64()), (None, Some(-1)));
    assert_eq!(Int::from_i64(64, -1).zext(65).to_u64(), Some(u64::MAX));
}
