//! The integer functions, and the dot products of `cl_khr_integer_dot_product`.

use crate::builtins::emit::{I8, I32, Ty, U8, U32, Val};
use crate::builtins::rounding::saturate;
use crate::builtins::table::{Row, rows};

pub(super) const ROWS: &[Row] = rows! { code;
    "abs" (x: Int) => x.abs();
    "abs_diff" (x: Int, y: Int) => x.max(y) - x.min(y);
    "add_sat" (x: Int, y: Int) => add_saturating(x, y);
    "sub_sat" (x: Int, y: Int) => x.by_kind(["ssub.sat", "usub.sat", ""], y);
    "hadd" (x: Int, y: Int) => (x & y) + ((x ^ y) >> 1);
    "rhadd" (x: Int, y: Int) => (x | y) - ((x ^ y) >> 1);
    "clz" (x: Int) => x.total("ctlz");
    "ctz" (x: Int) => x.total("cttz");
    "popcount" (x: Int) => x.apply("ctpop", []);
    "rotate" (x: Int, by: Int) => x.apply("fshl", [x, by]);
    "upsample" (high: Int, low: Int) => (high.doubled() << i64::from(high.ty.bits)) | low.doubled();
    "mul_hi" (x: Int, y: Int) => high_product(x, y);
    "mad_hi" (x: Int, y: Int, z: Int) => high_product(x, y) + z;
    "mad_sat" (x: Int, y: Int, z: Int) => saturate(x.doubled() * y.doubled() + z.doubled(), x.ty);
    // Operands of over 24 bits give a result of the implementation's choice.
    "mul24" (x: Int, y: Int) => x * y;
    "mad24" (x: Int, y: Int, z: Int) => x * y + z;

    "dot" (a: Int, b: Int) => dot(a, b);
    "dot_acc_sat" (a: Int, b: Int, sum: Int) => add_saturating(sum, dot(a, b));
    "dot_4x8packed_uu_uint" (a: Int, b: Int) => packed(a, U8, b, U8);
    "dot_4x8packed_ss_int" (a: Int, b: Int) => packed(a, I8, b, I8);
    "dot_4x8packed_us_int" (a: Int, b: Int) => packed(a, U8, b, I8);
    "dot_4x8packed_su_int" (a: Int, b: Int) => packed(a, I8, b, U8);
    "dot_acc_sat_4x8packed_uu_uint" (a: Int, b: Int, sum: Int) => add_saturating(sum.to(U32), packed(a, U8, b, U8));
    "dot_acc_sat_4x8packed_ss_int" (a: Int, b: Int, sum: Int) => add_saturating(sum, packed(a, I8, b, I8));
    "dot_acc_sat_4x8packed_us_int" (a: Int, b: Int, sum: Int) => add_saturating(sum, packed(a, U8, b, I8));
    "dot_acc_sat_4x8packed_su_int" (a: Int, b: Int, sum: Int) => add_saturating(sum, packed(a, I8, b, U8));
};

fn add_saturating<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    x.by_kind(["sadd.sat", "uadd.sat", ""], y)
}

fn high_product<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    ((x.doubled() * y.doubled()) >> i64::from(x.ty.bits)).to(x.ty)
}

fn dot<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    (a.to(I32) * b.to(I32)).fold(|sum, product| sum + product)
}

fn packed<'a>(a: Val<'a>, of_a: Ty, b: Val<'a>, of_b: Ty) -> Val<'a> {
    dot(a.view(of_a.times(4)), b.view(of_b.times(4)))
}
