//! The relational functions, and those that pick bits or lanes.

use passwright_core::FloatPredicate::{Ord, Uno};
use passwright_ir::Op;

use crate::builtins::emit::{I32, Val};
use crate::builtins::table::{Row, rows};

pub(super) const ROWS: &[Row] = rows! { code;
    "isequal" (x: Float, y: Float) => truth(x.eq(y));
    "isnotequal" (x: Float, y: Float) => truth(x.ne(y));
    "isgreater" (x: Float, y: Float) => truth(x.gt(y));
    "isgreaterequal" (x: Float, y: Float) => truth(x.ge(y));
    "isless" (x: Float, y: Float) => truth(x.lt(y));
    "islessequal" (x: Float, y: Float) => truth(x.le(y));
    "islessgreater" (x: Float, y: Float) => truth(x.lt(y) | x.gt(y));
    "isordered" (x: Float, y: Float) => truth(x.compare(y, Op::FCmp(Ord)));
    "isunordered" (x: Float, y: Float) => truth(x.compare(y, Op::FCmp(Uno)));
    "isfinite" (x: Float) => truth(x.is_finite());
    "isinf" (x: Float) => truth(x.is_infinite());
    "isnan" (x: Float) => truth(x.is_nan());
    "isnormal" (x: Float) => truth(x.is_finite() & (x.abs().bits() >> x.ty.fraction_bits()).ne(0));
    "signbit" (x: Float) => truth(x.sign_bit());

    "any" (x: Int) => x.fold(|any, lane| any | lane).sign_bit().to(I32);
    "all" (x: Int) => x.fold(|all, lane| all & lane).sign_bit().to(I32);
    "select" (a: Number, b: Number, c: Int) => if c.ty.lanes == 1 { c.ne(0) } else { c.sign_bit() }.pick(b, a);
    "bitselect" (a: Number, b: Number, c: Number) => ((a.bits() & !c.bits()) | (b.bits() & c.bits())).view(a.ty);

    "shuffle" (x: Number, mask: Int) => mask.per_lane(|lane| chosen(x, mask.lane(lane)));
    "shuffle2" (x: Number, y: Number, mask: Int) => mask.per_lane(|lane| {
        let index = mask.lane(lane);
        (index & i64::from(x.ty.lanes)).eq(0).pick(chosen(x, index), chosen(y, index))
    });
};

/// A truth as OpenCL returns it: 1 in a scalar, and all bits in a lane of a vector.
fn truth(holds: Val<'_>) -> Val<'_> {
    if holds.ty.lanes == 1 { holds } else { holds.signed() }.to(holds.code.result)
}

/// The lane that the low bits of `index` name.
fn chosen<'a>(vector: Val<'a>, index: Val<'a>) -> Val<'a> {
    vector.lane_at(index & i64::from(vector.ty.lanes - 1))
}
