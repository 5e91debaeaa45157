//! The meaning of the instructions that compute one scalar from others. Constant folding and the
//! interpreter both use it.
//!
//! A value is its bits, zero-extended to 64. A predicate is 0 or 1.

mod float;
mod int;

pub(crate) use float::format as float_format;

use passwright_core::{Float, FloatFormat, word};

use crate::isa::{Kind, Mnemonic, Modifier, Opcode, Type};
use crate::operand::Literal;

/// What an instruction computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    /// Of the [result's type](result_type).
    pub bits: u64,
    /// `q` of `setp p|q`.
    pub second: bool,
    /// Whether every GPU gives these bits. An approximation, a NaN or a quotient by zero is only
    /// one of the possible results, and must not be folded.
    pub is_exact: bool,
}

impl Outcome {
    fn exact(bits: u64) -> Self {
        Self { bits, second: false, is_exact: true }
    }

    fn exact_if(self, condition: bool) -> Self {
        Self { is_exact: self.is_exact && condition, ..self }
    }
}

/// The type of the result of a scalar instruction.
pub(crate) fn result_type(op: &Mnemonic) -> Option<Type> {
    use Opcode::*;
    let first = *op.types.first()?;
    match op.opcode {
        Setp | Testp => Some(Type::Pred),
        Mul | Mad if op.has(Modifier::Wide) => first.doubled(),
        Popc | Clz | Bfind => Some(Type::U32),
        _ => Some(first),
    }
}

/// The type of a source of a scalar instruction, counted from 0.
pub(crate) fn source_type(op: &Mnemonic, source: usize) -> Option<Type> {
    use Opcode::*;
    match (op.opcode, source) {
        (Shl | Shr | Bfe | Szext, 1..) | (Bfi | Shf, 2..) => Some(Type::U32),
        (Selp | Set | Setp, 2) | (Lop3, 4) => Some(Type::Pred),
        (Mad, 2) | (Slct, 0 | 1) | (Dp2a | Dp4a, 0) => result_type(op),
        (Cvt, _) => op.types.get(if source < 2 { 1 } else { 2 }).copied(),
        _ => op.ty(),
    }
}

/// The bits that `literal` stands for as an operand of type `ty`. There are none where `ptxas`
/// refuses the pair, or does other than the ISA says, as with `0f` in an `.f64` instruction.
pub(crate) fn literal_bits(literal: Literal, ty: Type) -> Option<u64> {
    match (literal, ty) {
        (Literal::Int(value), Type::Pred) => Some((value != 0).into()),
        (Literal::Int(value), _) if ty.is_integer() => Some(truncate(value as u64, ty)),
        (Literal::F32(bits), Type::F32 | Type::B32) => Some(bits.into()),
        (Literal::F64(bits), Type::F64 | Type::B64) => Some(bits),
        (Literal::F64(bits), Type::F32) => {
            let single = Float::from(f64::from_bits(bits)).convert(FloatFormat::Single);
            (!single.is_nan()).then_some(single.to_bits() as u64)
        }
        _ => None,
    }
}

/// The low bits of a register that an operand of type `ty` reads.
pub(crate) fn truncate(bits: u64, ty: Type) -> u64 {
    bits & word::mask(ty.bits().min(64))
}

/// A value of type `ty` as `ld` and `cvt` write it into a register of `width` bits.
pub(crate) fn extend(bits: u64, ty: Type, width: u32) -> u64 {
    let wide =
        if ty.is_signed() { word::signed(ty.bits(), bits) as u64 } else { truncate(bits, ty) };
    wide & word::mask(width.min(64))
}

/// What `op` computes from `sources`, or nothing if its meaning is not defined here. Bits above a
/// source's type are ignored.
pub(crate) fn evaluate(op: &Mnemonic, sources: &[u64]) -> Option<Outcome> {
    let is_scalar = op.lanes == 1 && op.types.iter().all(|ty| ty.bits() <= 64);
    if !is_scalar || op.has_unknown_word() {
        return None;
    }
    let mut values = [0; 5];
    let values = values.get_mut(..sources.len())?;
    for (index, (value, &bits)) in values.iter_mut().zip(sources).enumerate() {
        *value = truncate(bits, source_type(op, index)?);
    }
    let is_real = |ty: &Type| matches!(ty.kind(), Kind::Float | Kind::Packed);
    let outcome = match (op.opcode, &*values) {
        (Opcode::Mov, &[a]) => Outcome::exact(a),
        (Opcode::Selp, &[a, b, choice]) => Outcome::exact(if choice != 0 { a } else { b }),
        (Opcode::Setp | Opcode::Set, &[a, b, ref rest @ ..]) => compare(op, a, b, rest)?,
        _ if op.types.iter().any(is_real) => float::evaluate(op, values)?,
        _ => int::evaluate(op, values)?,
    };
    Some(Outcome { bits: truncate(outcome.bits, result_type(op)?), ..outcome })
}

fn compare(op: &Mnemonic, a: u64, b: u64, rest: &[u64]) -> Option<Outcome> {
    let ty = op.ty()?;
    let holds =
        if ty.is_integer() { int::compare(op, ty, a, b)? } else { float::compare(op, ty, a, b)? };
    let combine = |holds: bool| match *rest {
        [] => Some(holds),
        [other] if op.has(Modifier::And) => Some(holds && other != 0),
        [other] if op.has(Modifier::Or) => Some(holds || other != 0),
        [other] if op.has(Modifier::Xor) => Some(holds != (other != 0)),
        _ => None,
    };
    let truth = match result_type(op)? {
        ty if ty.kind() == Kind::Float => Float::from_f64(float::format(ty)?, 1.0).to_bits() as u64,
        ty if ty.kind() == Kind::Packed => return None,
        _ => u64::MAX,
    };
    let bits = if combine(holds)? { truth } else { 0 };
    Some(Outcome { second: combine(!holds)?, ..Outcome::exact(bits) })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each expected value is worked out from the PTX ISA's description of the instruction.
    #[test]
    fn corner_cases_follow_the_isa() {
        let minus = |value: u64| value.wrapping_neg() & 0xffff_ffff;
        let (one, nan) = (0x3f80_0000, 0x7fc0_0000);
        let cases: &[(&str, &[u64], Option<u64>)] = &[
            ("add.sat.s32", &[0x7fff_ffff, 1], Some(0x7fff_ffff)),
            ("mul.wide.s32", &[minus(2), 3], Some(-6_i64 as u64)),
            ("mul.hi.u64", &[u64::MAX, u64::MAX], Some(u64::MAX - 1)),
            ("mad.wide.u16", &[0xffff, 2, 0x10000], Some(0x2fffe)),
            ("mul24.hi.s32", &[0xff_ffff, 1], Some(minus(1))),
            ("div.s32", &[minus(7), 2], Some(minus(3))),
            ("div.u32", &[1, 0], None),
            ("div.s32", &[1 << 31, minus(1)], None),
            ("shl.b32", &[1, 32], Some(0)),
            ("shr.s16", &[0x8000, 99], Some(0xffff)),
            ("shr.s16", &[0x8000, 0x10000], None),
            ("bfe.s32", &[0xf0, 4, 4], Some(minus(1))),
            ("bfe.s32", &[1 << 31, 40, 4], Some(minus(1))),
            ("bfe.s32", &[minus(1), 4, 0], Some(0)),
            ("bfi.b32", &[0xff, 0, 28, 8], Some(0xf000_0000)),
            ("bfind.s32", &[minus(1)], Some(minus(1))),
            ("bfind.shiftamt.u32", &[1], Some(31)),
            ("clz.b64", &[0], Some(64)),
            ("prmt.b32", &[0x80, 0x11, 0x4180], Some(0x1100_ff80)),
            ("shf.l.wrap.b32", &[1 << 31, 1, 33], Some(3)),
            ("shf.r.clamp.b32", &[1, 2, 99], Some(2)),
            ("lop3.b32", &[0xf0, 0xcc, 0xaa, 0x96], Some(0x96)),
            ("dp4a.s32.u32", &[0xff, 0xff, 5], Some(minus(250))),
            ("cvt.sat.u8.s32", &[minus(1)], Some(0)),
            ("cvt.s64.s8", &[0x180], Some(-128_i64 as u64)),
            ("cvt.rzi.s32.f32", &[0xc020_0000], Some(minus(2))),
            ("cvt.rmi.u32.f32", &[0xc020_0000], Some(0)),
            ("cvt.rn.f16.f32", &[one], Some(0x3c00)),
            ("setp.lo.u32", &[1, minus(1)], Some(1)),
            ("setp.ne.f32", &[nan, one], Some(0)),
            ("setp.eq.ftz.f32", &[1, 0], Some(1)),
            ("set.lt.and.f32.s32", &[minus(1), 0, 1], Some(one)),
            ("add.ftz.f32", &[1, 1], Some(0)),
            ("add.f32", &[nan, one], None),
            ("max.f32", &[nan, one], Some(one)),
            ("div.approx.f32", &[one, 0x4040_0000], None),
        ];
        for &(text, sources, expected) in cases {
            let outcome =
                evaluate(&Mnemonic::new(text), sources).filter(|outcome| outcome.is_exact);
            assert_eq!(outcome.map(|outcome| outcome.bits), expected, "{text} {sources:x?}");
        }
    }
}
