use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Float, FloatFormat};
use crate::{Flags, FloatOp, Int, NoValue};

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn software_agrees_with_the_host(a in any::<f64>(), b in any::<f64>(), wide in any::<i128>(), shift in 0..128u32) {
        let (x, y) = (Float::from(a), Float::from(b));
        for &op in FloatOp::ALL {
            prop_assert_eq!(x.binary(op, Flags::empty(), y), Ok(x.binary_soft(op, y)));
        }
        prop_assert_eq!(x.to_signed_saturating(64).to_i64(), Some(a as i64));
        prop_assert_eq!(x.to_unsigned_saturating(128).to_u128(), Some(a as u128));
        let wide = wide >> shift;
        let int = Int::from_u128(128, wide as u128);
        prop_assert_eq!(Float::from_signed(FloatFormat::Single, &int), Float::from(wide as f32));
        prop_assert_eq!(Float::from_unsigned(FloatFormat::Double, &int), Float::from(wide as u128 as f64));
        prop_assert_eq!(x.abs().convert(FloatFormat::Quad).sqrt().to_f64(), a.abs().sqrt());
    }
}

#[test]
fn every_half_survives_the_exact_conversions() {
    for format in [FloatFormat::Half, FloatFormat::BFloat] {
        for bits in 0..=0xffff {
            let value = Float::from_bits(format, bits);
            assert_eq!(Float::from_f64_exact(format, value.to_f64_exact().unwrap()), Some(value));
        }
    }
}

#[test]
fn exact_conversions_refuse_to_lose_bits() {
    let single = |bits| Float::from_f64_exact(FloatFormat::Single, f64::from_bits(bits));
    assert_eq!(single(0.1f64.to_bits()), None);
    assert_eq!(single(1e300f64.to_bits()), None);
    assert_eq!(single(0x7ff0_0000_0000_0001), None);
    assert_eq!(single(0xfff0_0000_2000_0000).map(Float::to_bits), Some(0xff80_0001));
    let x87 = Float::from_f64_exact(FloatFormat::X87, -1.5).unwrap();
    assert_eq!(x87.to_bits(), 0xbfff_c000_0000_0000_0000);
    let pair = Float::from_f64_exact(FloatFormat::DoubleDouble, -1.5).unwrap();
    assert_eq!(pair.to_bits(), (-1.5f64).to_bits().into());
}

#[test]
fn flags_and_ranges_give_poison() {
    let (zero, one) = (Float::from(0.0f32), Float::from(1.0f32));
    assert_eq!(one.binary(FloatOp::Div, Flags::NINF, zero), Err(NoValue::Poison));
    assert_eq!(zero.binary(FloatOp::Div, Flags::NNAN, zero), Err(NoValue::Poison));
    assert_eq!(Float::from(128.0f32).to_signed(8), Err(NoValue::Poison));
    assert_eq!(Float::from(-0.9f32).to_unsigned(8), Ok(Int::from_u64(8, 0)));
    assert_eq!(zero.minimum(zero.negate()), zero.negate());
}
