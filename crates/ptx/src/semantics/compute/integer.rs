//! Carries, packed and video arithmetic, the modes of `prmt`, and what atomics do.

use passwright_core::word;

use super::format::{Format, Mode, SINGLE};
use super::real::{extreme, multiply_add};
use crate::isa::{Mnemonic, Modifier, Opcode, Type};

fn number(bits: u64, width: u32, is_signed: bool) -> i128 {
    if is_signed { word::signed(width, bits).into() } else { (bits & word::mask(width)).into() }
}

fn saturate(value: i128, ty: Type) -> i128 {
    let most = i128::from(word::mask(ty.bits() - u32::from(ty.is_signed())));
    value.clamp(if ty.is_signed() { -most - 1 } else { 0 }, most)
}

/// The `.and`, `.or` or `.xor` of two predicates.
pub(super) fn combine(op: &Mnemonic, a: bool, b: bool) -> Option<bool> {
    let results = [(Modifier::And, a & b), (Modifier::Or, a | b), (Modifier::Xor, a ^ b)];
    results.into_iter().find(|row| op.has(row.0)).map(|row| row.1)
}

pub(super) fn evaluate(op: &Mnemonic, sources: &[u64]) -> Option<(u64, bool)> {
    use Opcode::*;
    let ty = op.ty()?;
    let bits = match (op.opcode, sources) {
        (Unknown, _) => video(op, sources)?,
        _ if op.has_unknown_word() => return None,
        (Add | Min | Max, &[a, b]) if matches!(ty, Type::U16x2 | Type::S16x2 | Type::S32) => {
            let (width, is_signed) = (if ty == Type::S32 { 32 } else { 16 }, ty != Type::U16x2);
            let least = if op.has(Modifier::Relu) { 0 } else { i128::MIN };
            let lane = |at: u32| {
                let (a, b) = (number(a >> at, width, is_signed), number(b >> at, width, is_signed));
                let results = [(Add, a + b), (Min, a.min(b)), (Max, a.max(b))];
                let result = results.iter().find(|row| row.0 == op.opcode).map_or(0, |row| row.1);
                (result.max(least) as u64 & word::mask(width)) << at
            };
            (0..32).step_by(width as usize).map(lane).sum()
        }
        (Prmt, &[a, b, c]) => {
            let (mode, c) = (op.modifiers().next()?, c & 3);
            (0..4).try_fold(0, |bits, lane| {
                let byte = match mode {
                    Modifier::F4e => c + lane,
                    Modifier::B4e => (c + 8 - lane) % 8,
                    Modifier::Rc8 => c,
                    Modifier::Ecl => c.max(lane),
                    Modifier::Ecr => c.min(lane),
                    Modifier::Rc16 => 2 * (c & 1) + (lane & 1),
                    _ => return None,
                };
                Some(bits | ((b << 32 | a) >> (8 * byte) & 0xff) << (8 * lane))
            })?
        }
        (Fns, &[mask, base, offset]) => {
            let (offset, is_set) = (word::signed(32, offset), |&at: &u64| mask >> at & 1 != 0);
            let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
            let found = match offset {
                _ if base > 31 => None,
                0 => Some(base).filter(is_set),
                1.. => (base..32).filter(is_set).nth(skipped),
                _ => (0..=base).rev().filter(is_set).nth(skipped),
            };
            found.unwrap_or(u32::MAX.into())
        }
        (Lop3, &[a, b, c, table, other]) => {
            let row = |at: u64| (a >> at & 1) << 2 | (b >> at & 1) << 1 | (c >> at & 1);
            let bits = (0..32).map(|at| (table >> row(at) & 1) << at).sum();
            return Some((bits, combine(op, bits != 0, other != 0)?));
        }
        (Cvt, &[a, b, ref rest @ ..]) if op.has(Modifier::Pack) && op.types[0].bits() <= 16 => {
            let (to, width) = (op.types[0], op.types[0].bits());
            let part = |bits| saturate(number(bits, 32, true), to) as u64 & word::mask(width);
            ((rest.first().unwrap_or(&0) << width | part(a)) << width | part(b)) & word::mask(32)
        }
        _ => return None,
    };
    Some((bits, false))
}

/// The scalar video instructions, on whole words.
fn video(op: &Mnemonic, sources: &[u64]) -> Option<u64> {
    let (&[to, first, second], &[a, b, ref rest @ ..]) = (&op.types[..], sources) else {
        return None;
    };
    [to, first, second].iter().all(|ty| matches!(ty, Type::U32 | Type::S32)).then_some(())?;
    let (a, b) = (number(a, 32, first.is_signed()), number(b, 32, second.is_signed()));
    let count = if op.has(Modifier::Clamp) { b.clamp(0, 32) } else { b & 31 };
    let value = match op.to_string().split('.').next()? {
        "vadd" => a + b,
        "vsub" => a - b,
        "vabsdiff" => (a - b).abs(),
        "vmin" => a.min(b),
        "vmax" => a.max(b),
        "vshl" => a << count,
        "vshr" => a >> count,
        _ => return None,
    };
    let value = if op.has(Modifier::Sat) { saturate(value, to) } else { value };
    let value = match rest.first().map(|&c| number(c, 32, to.is_signed())) {
        None => value,
        Some(c) if op.has(Modifier::Add) => value + c,
        Some(c) if op.has(Modifier::Min) => value.min(c),
        Some(c) if op.has(Modifier::Max) => value.max(c),
        Some(_) => return None,
    };
    Some(value as u64 & word::mask(32))
}

/// The result of extended-precision arithmetic, and the carry out. A subtraction adds the
/// complement, so its flag is set when nothing is borrowed.
pub(in crate::semantics) fn with_carry(
    op: &Mnemonic,
    [a, b, c]: [u64; 3],
    carry: bool,
) -> Option<(u64, bool)> {
    use Opcode::*;
    let ty = op.ty().filter(|ty| ty.is_integer() && ty.bits() <= 64)?;
    let (width, is_signed) = (ty.bits(), ty.is_signed());
    let product = number(a, width, is_signed).wrapping_mul(number(b, width, is_signed));
    let product = (product >> if op.has(Modifier::Hi) { width } else { 0 }) as u64;
    let (a, b, carry) = match op.opcode {
        Add => (a, b, false),
        Addc => (a, b, carry),
        Sub => (a, !b, true),
        Subc => (a, !b, carry),
        Mad => (product, c, false),
        Madc => (product, c, carry),
        _ => return None,
    };
    let sum = number(a, width, false) + number(b, width, false) + i128::from(carry);
    Some((sum as u64, sum >> width != 0))
}

/// What an atomic or a reduction makes of `old`. Global memory `flushes` single-precision sums.
pub(in crate::semantics) fn update(
    op: &Mnemonic,
    old: u64,
    value: u64,
    second: u64,
    flushes: bool,
) -> Option<u64> {
    use Modifier::*;
    let ty = op.ty()?;
    let kinds = [Add, And, Or, Xor, Inc, Dec, Min, Max, Exch, Cas];
    let kind = kinds.into_iter().find(|&kind| op.has(kind))?;
    if let Some((format, lanes)) = Format::of(ty) {
        let flush = |x: f64| match flushes && format == SINGLE && format.is_subnormal(x) {
            true => 0f64.copysign(x),
            false => x,
        };
        let encode = |x| format.encode(x, Mode::NearestEven, false);
        return (0..lanes).map(|lane| lane * format.bits()).try_fold(0, |bits, at| {
            let [a, b] = [old, value].map(|bits| flush(format.decode(bits >> at)));
            let new = match kind {
                Add => multiply_add(a, 1.0, b, format, Mode::NearestEven),
                Min | Max if !op.has(Abs) => extreme(op, kind == Min, a, b),
                _ => return None,
            };
            Some(bits | encode(flush(format.decode(encode(new)))) << at)
        });
    }
    let [a, b] = [old, value].map(|bits| number(bits, ty.bits().min(64), ty.is_signed()));
    Some(match kind {
        Add => a + b,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Inc => {
            if a >= b {
                0
            } else {
                a + 1
            }
        }
        Dec => {
            if a == 0 || a > b {
                b
            } else {
                a - 1
            }
        }
        Min => a.min(b),
        Max => a.max(b),
        Cas => {
            if a == b {
                second.into()
            } else {
                a
            }
        }
        _ => b,
    } as u64)
}
