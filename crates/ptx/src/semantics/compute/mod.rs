//! What instructions compute. The meaning in `arith`, which constants are folded by, comes first.
//! The rest is here: what is never folded, such as approximations, and what rarely could be.

mod format;
mod integer;
mod real;

use passwright_core::word;
use passwright_interp::threads::Bits;

pub(super) use self::format::{Format, HALF, Mode};
pub(super) use self::integer::{update, with_carry};
use crate::arith::{self, source_type};
use crate::isa::{Mnemonic, Modifier, Opcode};

/// Gives the result and the second predicate of an instruction, or nothing if it doesn't know it.
pub(super) type Compute = fn(&Mnemonic, &[u64]) -> Option<(u64, bool)>;

const MOST_SOURCES: usize = 5;

fn foldable(op: &Mnemonic, sources: &[u64]) -> Option<(u64, bool)> {
    let outcome = arith::evaluate(op, sources)?;
    let extends = op.opcode == Opcode::Cvt;
    let bits = if extends { arith::extend(outcome.bits, op.types[0], 64) } else { outcome.bits };
    Some((bits, outcome.second))
}

/// What knows the meaning of an instruction with `count` sources.
pub(super) fn find(op: &Mnemonic, count: usize) -> Option<Compute> {
    let zeros = [0; MOST_SOURCES].get(..count).filter(|_| op.lanes == 1)?;
    let all: [Compute; 3] = [foldable, real::evaluate, integer::evaluate];
    all.into_iter().find(|compute| compute(op, zeros).is_some())
}

/// Applies `compute` to values whose bits may be uninitialised.
pub(super) fn apply(
    compute: Compute,
    op: &Mnemonic,
    sources: impl Iterator<Item = Bits>,
) -> Option<[Bits; 2]> {
    use Opcode::*;
    let (mut values, mut undefs, mut count) = ([0; MOST_SOURCES], [0; MOST_SOURCES], 0);
    for bits in sources {
        let mask = word::mask(source_type(op, count)?.bits().min(64));
        (values[count], undefs[count]) = (bits.value & mask, bits.undef & mask);
        count += 1;
    }
    let (low, second) = compute(op, &values[..count])?;
    if undefs == [0; MOST_SOURCES] {
        return Some([Bits::new(low), Bits::new(second.into())]);
    }
    // Each bit of these results follows one bit of each of the first sources.
    let is_integer = op.types.iter().all(|ty| ty.is_integer()) && !op.has(Modifier::Sat);
    let moved = match op.opcode {
        And | Or | Prmt | Shf | Bfi => 2,
        Not | Shl | Shr | Bfe => 1,
        Cvt if is_integer => 1,
        _ => 0,
    };
    let undef = if op.opcode == Xor {
        undefs[0] | undefs[1]
    } else if undefs[moved..].iter().all(|&undef| undef == 0) {
        let raised: [u64; MOST_SOURCES] =
            std::array::from_fn(|index| values[index] | undefs[index]);
        compute(op, &raised[..count])?.0 ^ low
    } else {
        u64::MAX
    };
    Some([Bits { value: low & !undef, undef }, Bits::UNDEF])
}

#[cfg(test)]
mod tests {
    use passwright_interp::mix;

    use super::*;

    #[test]
    fn rounding_to_nearest_here_equals_the_folders() {
        let ops = ["add.rn", "sub.ftz", "mul.sat", "fma.rn", "div.rn", "sqrt.rn", "min", "max.NaN"];
        let casts = ["rn.f16.f32", "rn.bf16.f64", "rn.f32.s64", "f32.bf16", "rni.f16.f16"];
        let texts = ["f16", "bf16", "f32", "f64"].into_iter().flat_map(|ty| {
            ops.into_iter()
                .filter(move |op| ty != "bf16" || !op.ends_with("ftz"))
                .map(move |op| format!("{op}.{ty}"))
        });
        for text in texts.chain(casts.map(|cast| format!("cvt.{cast}"))) {
            let op = Mnemonic::new(&text);
            for round in 0..2000 {
                let value = |index| arith::truncate(mix(round, index), op.ty().unwrap());
                let values = &[0, 1, 2].map(value)[..op.opcode.operand_counts().start() - 1];
                let folded = arith::evaluate(&op, values).unwrap();
                if folded.is_exact && !(text.contains("ftz") && text.ends_with("64")) {
                    assert_eq!(
                        real::evaluate(&op, values),
                        Some((folded.bits, false)),
                        "{op} {values:x?}"
                    );
                }
            }
        }
    }

    /// Each expected value is worked out from the PTX ISA's description of the instruction.
    #[test]
    fn corner_cases_follow_the_isa() {
        let (one, tiny, minus) = (0x3f80_0000, 0x3000_0000, 1 << 31);
        let double = |x: f64| x.to_bits();
        let cases: &[(&str, &[u64], u64)] = &[
            ("add.rp.f32", &[one, 1], one + 1),
            ("sub.rz.f32", &[one, tiny], one - 1),
            ("add.rm.f32", &[one, one | minus], minus),
            ("mul.rz.f32", &[0x7f00_0000, 0x7f00_0000], 0x7f7f_ffff),
            ("fma.rm.f32", &[tiny, tiny | minus, one], one - 1),
            ("div.rp.f64", &[double(1.0), double(3.0)], double(1.0 / 3.0) + 1),
            ("sqrt.rz.f64", &[double(2.0)], double(2f64.sqrt()) - 1),
            ("cvt.rp.f32.u32", &[(1 << 24) + 1], 0x4b80_0001),
            ("cvt.rz.f64.u64", &[u64::MAX], double(u64::MAX as f64) - 1),
            ("cvt.rna.tf32.f32", &[one + 0x1000], one + 0x2000),
            ("cvt.rn.satfinite.e4m3x2.f32", &[0x7f80_0000, one], 0x7e38),
            ("cvt.rn.f16x2.e5m2x2", &[0x3cc0], 0x3c00_c000),
            ("cvt.rn.relu.f16x2.f32", &[one | minus, one], 0x3c00),
            ("cvt.pack.sat.u8.s32.b32", &[300, 0xffff_ffff, 0x1234], 0x1234_ff00),
            ("mul.f16x2", &[0x4000_3c00, 0x4200_c000], 0x4600_c000),
            ("set.lt.f16x2.f16x2", &[0x3c00_4000, 0x4000_3c00], 0x3c00_0000),
            ("ex2.approx.ftz.f32", &[0x4120_0000], 0x4480_0000),
            ("testp.normal.f32", &[0], 1),
            ("max.relu.s16x2", &[0xffff_0002, 0xfffe_0001], 2),
            ("prmt.b32.b4e", &[0x0302_0100, 0x0706_0504, 1], 0x0607_0001),
            ("fns.b32", &[0xaaaa_aaaa, 3, 0xffff_ffff], 3),
            ("vshr.u32.u32.u32.clamp.add", &[64, 2, 1], 17),
        ];
        for &(text, sources, expected) in cases {
            let op = Mnemonic::new(text);
            let compute = find(&op, sources.len()).expect(text);
            assert_eq!(compute(&op, sources).unwrap().0, expected, "{text}");
        }
    }

    #[test]
    fn masking_and_moving_keep_initialised_bits_apart() {
        let half_set = Bits { value: 0x12, undef: !0xff };
        let undef = |text, b| {
            let op = Mnemonic::new(text);
            apply(find(&op, 2).unwrap(), &op, [half_set, Bits::new(b)].into_iter()).unwrap()[0]
                .undef
        };
        assert_eq!((undef("and.b32", 0x1ff), undef("shl.b32", 24)), (0x100, 0));
        assert_eq!(undef("add.u32", 0), u64::MAX);
    }
}
