//! The inner loop: copies, jumps, and shortcuts for the commonest arithmetic on ordinary values.

use passwright_core::{Flags, IntPredicate, word};
use passwright_interp::threads::Bits;

use super::code::{Action, Op, Shortcut};
use super::compute::HALF;
use crate::isa::{Mnemonic, Modifier, Opcode, Type};

/// The shortcut for an instruction with `count` sources.
pub(super) fn shortcut(op: &Mnemonic, count: usize) -> Option<Action> {
    use Modifier::{Ftz, Lo, Rn, Wide};
    use Opcode::*;
    let (ty, is_plain) = (op.ty()?, op.has_only(&[]));
    let (is_int, is_signed) = (ty.is_integer() || ty == Type::Pred, ty.is_signed());
    let is_single = op.types[..] == [Type::F32] && op.has_only(&[Rn, Ftz]);
    let shortcut = match (op.opcode, &op.types[..]) {
        (Add, _) if is_single => Shortcut::FloatAdd,
        (Sub, _) if is_single => Shortcut::FloatSub,
        (Mul, _) if is_single => Shortcut::FloatMul,
        (Fma, _) if is_single => Shortcut::FloatMulAdd,
        (Cvt, [Type::F32, Type::F16]) if is_plain && count == 1 => Shortcut::FromHalf,
        _ if !is_int || ty.bits() > 64 => return None,
        (Mul, _) if op.has_only(&[Lo]) => Shortcut::Mul,
        (Mad, _) if op.has_only(&[Lo]) => Shortcut::MulAdd,
        (Mul, _) if op.has_only(&[Wide]) => Shortcut::MulWide(is_signed),
        (Setp, _) if count == 2 => Shortcut::Compare(predicate(op, is_signed)?),
        _ if !is_plain => return None,
        (Add, _) => Shortcut::Add,
        (Sub, _) => Shortcut::Sub,
        (And, _) => Shortcut::And,
        (Or, _) => Shortcut::Or,
        (Xor, _) => Shortcut::Xor,
        (Shl, _) => Shortcut::Shl,
        (Shr, _) => Shortcut::Shr(is_signed),
        (Dp4a, [Type::S32, Type::S32]) => Shortcut::SignedDot,
        (Cvt, &[to, _]) if to.is_integer() && count == 1 => {
            let from = if to.bits() <= ty.bits() { to } else { ty };
            // A signed number must not be extended beyond an unsigned result.
            let fits = to.bits() == 64 || to.is_signed() || !from.is_signed();
            let action = Action::Short(Shortcut::Extend(from.is_signed()), from.bits() as u8);
            return fits.then_some(action);
        }
        _ => return None,
    };
    Some(Action::Short(shortcut, ty.bits() as u8))
}

fn predicate(op: &Mnemonic, is_signed: bool) -> Option<IntPredicate> {
    use IntPredicate::*;
    let [signed, unsigned] = match op.modifiers().next()? {
        Modifier::Eq => [Eq, Eq],
        Modifier::Ne => [Ne, Ne],
        Modifier::Lt => [Slt, Ult],
        Modifier::Le => [Sle, Ule],
        Modifier::Gt => [Sgt, Ugt],
        Modifier::Ge => [Sge, Uge],
        _ => return None,
    };
    Some(if is_signed { signed } else { unsigned })
}

/// What a shortcut gives, unless its operands need the general meaning.
#[inline(always)]
fn take(shortcut: Shortcut, width: u32, [a, b, c]: [Bits; 3]) -> Option<u64> {
    let mask = word::mask(width);
    if (a.undef | b.undef | c.undef) & mask != 0 {
        return None;
    }
    let extend = |bits: Bits, is_signed| {
        if is_signed { word::signed(width, bits.value) as u64 } else { bits.value & mask }
    };
    let count = || (b.undef as u32 == 0 && (b.value as u32) < width).then_some(b.value as u32);
    // Flushing makes no difference to these.
    let ordinary = |x: f32| (x.is_normal() || x == 0.0).then_some(x);
    let single = |bits: Bits| ordinary(f32::from_bits(bits.value as u32));
    let done = |x: f32| ordinary(x).map(|x| u64::from(x.to_bits()));
    Some(match shortcut {
        Shortcut::Add => a.value.wrapping_add(b.value),
        Shortcut::Sub => a.value.wrapping_sub(b.value),
        Shortcut::Mul => a.value.wrapping_mul(b.value),
        Shortcut::MulAdd => a.value.wrapping_mul(b.value).wrapping_add(c.value),
        Shortcut::MulWide(signed) => extend(a, signed).wrapping_mul(extend(b, signed)),
        Shortcut::And => a.value & b.value,
        Shortcut::Or => a.value | b.value,
        Shortcut::Xor => a.value ^ b.value,
        Shortcut::Shl => a.value << count()?,
        Shortcut::Shr(true) => (extend(a, true) as i64 >> count()?) as u64,
        Shortcut::Shr(false) => extend(a, false) >> count()?,
        Shortcut::Compare(predicate) => {
            let (a, b) = (a.value & mask, b.value & mask);
            word::compare(predicate, Flags::empty(), width, a, b).ok()?.into()
        }
        Shortcut::Extend(signed) => extend(a, signed),
        Shortcut::SignedDot => {
            let byte = |bits: Bits, lane: u32| i64::from((bits.value >> (8 * lane)) as i8);
            c.value.wrapping_add_signed((0..4).map(|lane| byte(a, lane) * byte(b, lane)).sum())
        }
        Shortcut::FloatAdd => done(single(a)? + single(b)?)?,
        Shortcut::FloatSub => done(single(a)? - single(b)?)?,
        Shortcut::FloatMul => done(single(a)? * single(b)?)?,
        Shortcut::FloatMulAdd => done(single(a)?.mul_add(single(b)?, single(c)?))?,
        Shortcut::FromHalf => done(HALF.decode(a.value) as f32)?,
    })
}

/// Runs from `pc` on, and gives the first operation that needs the general machine. That operation
/// has had no effect yet, and its guard doesn't say to skip it.
pub(super) fn run(
    ops: &[Op<'_>],
    slots: &mut [Bits],
    reached: &mut [bool],
    fuel: &mut u64,
    mut pc: usize,
) -> usize {
    let mut left = *fuel;
    while let Some(op) = ops.get(pc).filter(|_| left > 0) {
        reached[pc] = true;
        let (guard, source) =
            (slots[op.guard as usize], |index: usize| slots[op.from[index] as usize]);
        if guard.undef & 1 != 0 {
            break;
        }
        let mut next = pc + 1;
        if (guard.value & 1 != 0) != op.skips_on {
            match op.action {
                Action::Short(shortcut, width) => {
                    match take(shortcut, width.into(), [source(0), source(1), source(2)]) {
                        Some(value) => slots[op.to as usize] = Bits::new(value),
                        None => break,
                    }
                }
                Action::Copy | Action::ToGeneric(0) | Action::FromGeneric(0) => {
                    slots[op.to as usize] = source(0);
                }
                Action::Select => {
                    slots[op.to as usize] = match source(2) {
                        choice if choice.undef & 1 != 0 => Bits::UNDEF,
                        choice => source(1 - (choice.value & 1) as usize),
                    };
                }
                Action::Jump(target) => next = target as usize,
                Action::Nothing => {}
                _ => break,
            }
        }
        (pc, left) = (next, left - 1);
    }
    *fuel = left;
    pc
}

#[cfg(test)]
mod tests {
    use passwright_interp::mix;

    use super::*;
    use crate::arith::{evaluate, extend, result_type, truncate};

    #[test]
    fn shortcuts_agree_with_the_general_meaning() {
        let mut texts: Vec<String> = "add.f32 sub.ftz.f32 mul.rn.f32 mul.ftz.f32 fma.rn.ftz.f32 \
            cvt.f32.f16 dp4a.s32.s32 and.pred xor.b16 or.b64 shl.b16 shl.b64"
            .split(' ')
            .map(String::from)
            .collect();
        let types = ["u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"];
        for ty in types {
            let ops = ["add", "sub", "mul.lo", "mad.lo", "mul.wide", "shr", "setp.lt", "setp.ge"];
            texts.extend(ops.map(|op| format!("{op}.{ty}")));
            texts.extend(types.map(|to| format!("cvt.{to}.{ty}")));
        }
        let mut compared = 0;
        for op in texts.iter().map(|text| Mnemonic::new(text)) {
            let count = op.opcode.operand_counts().start() - 1;
            let Some(Action::Short(shortcut, width)) = shortcut(&op, count) else { continue };
            for round in 0..400 {
                let value = |index| mix(round, index) >> (mix(index, round) % 3 * 29);
                let values =
                    [0, 1, 2].map(|index| if index < count { value(index as u64) } else { 0 });
                let short = take(shortcut, width.into(), values.map(Bits::new));
                let (Some(short), Some(general)) = (short, evaluate(&op, &values[..count])) else {
                    continue;
                };
                let ty = result_type(&op).unwrap();
                let (short, general) = match op.opcode {
                    Opcode::Cvt => (short, extend(general.bits, ty, 64)),
                    _ => (truncate(short, ty), general.bits),
                };
                assert_eq!(short, general, "{op} {values:x?}");
                compared += 1;
            }
        }
        assert!(compared > 40_000, "{compared}");
    }
}
