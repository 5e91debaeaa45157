//! Constants, with a liking for small ones and those at the edge of their range.

use passwright_core::{Float, Int};
use passwright_ir::{Constant, Context, Type, TypeData};

use crate::Dice;

/// A constant of `ty`. It and each of its members is `undef` or `poison` `undef` times in 100.
pub(super) fn constant(cx: &Context, dice: &mut Dice, ty: Type, undef: u32) -> Constant {
    if dice.chance(undef) {
        return if dice.chance(50) { cx.poison(ty) } else { cx.undef(ty) };
    }
    match *cx.type_data(ty) {
        TypeData::Int(width) => cx.int_constant(integer(dice, width)),
        TypeData::Float(format) if dice.chance(10) => {
            cx.float_constant(Float::from_bits(format, dice.bits(format.bits()).into()))
        }
        TypeData::Float(format) => {
            let (infinity, nan) = (f64::INFINITY, f64::NAN);
            let values =
                [0.0, 1.0, -0.0, -1.0, 2.0, 0.5, 0.1, 255.5, 3e9, infinity, -infinity, nan];
            cx.float_constant(Float::from_f64(format, dice.pick(&values)))
        }
        TypeData::Vector(vector) if dice.chance(30) => {
            cx.splat(ty, constant(cx, dice, vector.element, 0))
        }
        TypeData::Vector(_) | TypeData::Array(..) | TypeData::Struct(_) => {
            let types =
                (0..cx.member_count(ty).unwrap_or(0)).filter_map(|at| cx.member_type(ty, at));
            let members: Vec<_> = types.map(|member| constant(cx, dice, member, undef)).collect();
            cx.aggregate(ty, &members)
        }
        _ => cx.zero(ty),
    }
}

fn integer(dice: &mut Dice, width: u32) -> Int {
    match dice.below(16) {
        0..=7 => Int::from_i64(width, dice.pick(&[0, 1, 0, 1, 2, 3, 4, 7])),
        8..=10 => Int::from_i64(width, dice.pick(&[-1, -1, -1, -2, -8])),
        11 => Int::signed_min(width),
        12 => Int::signed_max(width),
        13 => Int::from_u128(width, 1 << dice.below(width.min(128) as usize)),
        _ => Int::from_i64(width, dice.bits(width) as i64),
    }
}
