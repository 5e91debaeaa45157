//! Integer and bit instructions.

use passwright_core::{Flags, IntOp, IntPredicate, word};

use super::Outcome;
use crate::isa::{Mnemonic, Modifier, Opcode, Type};

/// The number that `bits` stand for in `ty`.
pub(super) fn number(bits: u64, ty: Type) -> i128 {
    if ty.is_signed() { word::signed(ty.bits(), bits).into() } else { bits.into() }
}

/// The nearest number that `ty` holds.
fn saturate(value: i128, ty: Type) -> u64 {
    let most = i128::from(word::mask(ty.bits() - u32::from(ty.is_signed())));
    value.clamp(if ty.is_signed() { -most - 1 } else { 0 }, most) as u64
}

pub(super) fn compare(op: &Mnemonic, ty: Type, a: u64, b: u64) -> Option<bool> {
    use IntPredicate::*;
    let pick = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
    let predicate = op.modifiers().find_map(|modifier| {
        Some(match modifier {
            Modifier::Eq => Eq,
            Modifier::Ne => Ne,
            Modifier::Lt => pick(Slt, Ult),
            Modifier::Le => pick(Sle, Ule),
            Modifier::Gt => pick(Sgt, Ugt),
            Modifier::Ge => pick(Sge, Uge),
            Modifier::Lo => Ult,
            Modifier::Ls => Ule,
            Modifier::Hi => Ugt,
            Modifier::Hs => Uge,
            _ => return None,
        })
    })?;
    word::compare(predicate, Flags::empty(), ty.bits(), a, b).ok()
}

/// The result may have bits above its type.
pub(super) fn evaluate(op: &Mnemonic, sources: &[u64]) -> Option<Outcome> {
    use Modifier::{Clamp, Hi, Left, Lo, Right, Sat, Shiftamt, Wide, Wrap};
    use Opcode::*;
    let ty = op.ty()?;
    let (width, result) = (ty.bits(), super::result_type(op)?);
    let allowed: &[Modifier] = match op.opcode {
        Add | Sub | Cvt => &[Sat],
        Mul | Mad | Mul24 | Mad24 | Dp2a => &[Lo, Hi, Wide, Sat],
        Shf | Bmsk | Szext => &[Left, Right, Clamp, Wrap],
        Bfind => &[Shiftamt],
        _ => &[],
    };
    if !op.has_only(allowed) {
        return None;
    }
    let n = |bits| number(bits, ty);
    let fit = |value: i128| if op.has(Sat) { saturate(value, result) } else { value as u64 };
    let pick = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
    let binary = |op, a, b| word::binary(op, Flags::empty(), width, a, b).ok();
    let product = |a, b| match op.opcode {
        Mul24 | Mad24 => {
            let low = |bits| {
                if ty.is_signed() { word::signed(24, bits).into() } else { n(bits & 0xff_ffff) }
            };
            (low(a) * low(b)) >> if op.has(Hi) { 16 } else { 0 }
        }
        _ => n(a).wrapping_mul(n(b)) >> if op.has(Hi) { width } else { 0 },
    };
    let amount = |count: u64| if op.has(Clamp) { count.min(32) } else { count & 31 };
    Some(Outcome::exact(match (op.opcode, sources) {
        (Add, &[a, b]) => fit(n(a) + n(b)),
        (Sub, &[a, b]) => fit(n(a) - n(b)),
        (Mul | Mul24, &[a, b]) => product(a, b) as u64,
        (Mad | Mad24, &[a, b, c]) => fit(product(a, b).wrapping_add(number(c, result))),
        (Div | Rem, &[a, b]) => {
            let kind = if op.opcode == Div {
                pick(IntOp::SDiv, IntOp::UDiv)
            } else {
                pick(IntOp::SRem, IntOp::URem)
            };
            let value = binary(kind, a, b);
            return Some(Outcome::exact(value.unwrap_or(u64::MAX)).exact_if(value.is_some()));
        }
        (Shl | Shr, &[a, count]) => {
            let kind = if op.opcode == Shl { IntOp::Shl } else { pick(IntOp::AShr, IntOp::LShr) };
            let beyond = if op.opcode == Shr && n(a) < 0 { u64::MAX } else { 0 };
            // Against the ISA, `ptxas` reads only 16 bits of the count of a 16-bit shift.
            let outcome = Outcome::exact(binary(kind, a, count).unwrap_or(beyond));
            return Some(outcome.exact_if(width > 16 || count <= 0xffff));
        }
        (Abs, &[a]) => n(a).unsigned_abs() as u64,
        (Neg, &[a]) => a.wrapping_neg(),
        (Min, &[a, b]) => n(a).min(n(b)) as u64,
        (Max, &[a, b]) => n(a).max(n(b)) as u64,
        (Sad, &[a, b, c]) => c.wrapping_add(n(a).abs_diff(n(b)) as u64),
        (And, &[a, b]) => binary(IntOp::And, a, b)?,
        (Or, &[a, b]) => binary(IntOp::Or, a, b)?,
        (Xor, &[a, b]) => binary(IntOp::Xor, a, b)?,
        (Not, &[a]) => !a,
        (Cnot, &[a]) => (a == 0).into(),
        (Lop3, &[a, b, c, table]) => {
            let term =
                |row: u64, bit: u32, value: u64| if row >> bit & 1 != 0 { value } else { !value };
            let rows = (0..8).filter(|row| table >> row & 1 != 0);
            rows.fold(0, |sum, row| sum | term(row, 2, a) & term(row, 1, b) & term(row, 0, c))
        }
        (Popc, &[a]) => a.count_ones().into(),
        (Clz, &[a]) => (a.leading_zeros() - (64 - width)).into(),
        (Brev, &[a]) => a.reverse_bits() >> (64 - width),
        (Bfind, &[a]) => match (n(a) ^ n(a) >> 127).checked_ilog2() {
            Some(top) if op.has(Shiftamt) => (width - 1 - top).into(),
            top => top.map_or(u64::MAX, u64::from),
        },
        (Bfe, &[a, start, length]) => {
            let field = (n(a) >> (start & 0xff).min(64)) as u64;
            let bits = match (length & 0xff).min(64) as u32 {
                0 => 0,
                length if ty.is_signed() => word::signed(length, field) as u64,
                length => field & word::mask(length),
            };
            // The ISA both masks the two counts and restricts them to a byte.
            return Some(Outcome::exact(bits).exact_if(start | length <= 0xff));
        }
        (Bfi, &[a, b, start, length]) => {
            let shifted = |bits: u128| (bits << (start & 0xff).min(64)) as u64;
            let field = shifted((1 << (length & 0xff).min(64)) - 1);
            return Some(
                Outcome::exact(b & !field | shifted(a.into()) & field)
                    .exact_if(start | length <= 0xff),
            );
        }
        (Bmsk, &[start, length]) => ((1 << amount(length)) - 1) << amount(start),
        (Szext, &[a, length]) => match amount(length) as u32 {
            0 => 0,
            length if ty.is_signed() => word::signed(length, a) as u64,
            length => a & word::mask(length),
        },
        (Shf, &[low, high, count]) if op.has(Left) => (high << 32 | low) << amount(count) >> 32,
        (Shf, &[low, high, count]) => (high << 32 | low) >> amount(count),
        (Prmt, &[a, b, selectors]) => (0..4).fold(0, |sum, lane| {
            let selector = selectors >> (4 * lane);
            let byte = (b << 32 | a) >> (8 * (selector & 7)) & 0xff;
            sum | if selector & 8 != 0 { (byte >> 7) * 0xff } else { byte } << (8 * lane)
        }),
        (Dp4a | Dp2a, &[a, b, c]) => {
            let part = |bits: u64, ty: Type, size: u32, lane: u32| {
                let part = bits >> (size * lane) & word::mask(size);
                if ty.is_signed() { word::signed(size, part) } else { part as i64 }
            };
            let (size, first) =
                if op.opcode == Dp4a { (8, 0) } else { (16, 2 * u32::from(op.has(Hi))) };
            let products = (0..32 / size)
                .map(|lane| part(a, result, size, lane) * part(b, ty, 8, first + lane));
            c.wrapping_add(products.sum::<i64>() as u64)
        }
        (Slct, &[a, b, c]) => {
            if n(c) >= 0 {
                a
            } else {
                b
            }
        }
        (Cvt, &[a]) => fit(n(a)),
        _ => return None,
    }))
}
