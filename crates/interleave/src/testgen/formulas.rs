//! The arithmetic of a chain: the idioms of pixel code, with numbers at and just past the limits of
//! the instructions that can do them.

use passwright_core::{FloatOp, IntOp, IntPredicate};
use passwright_ir::{CastOp, Type, Value};
use passwright_testgen::Dice;
use passwright_testgen::ssa::Body;

const WEIGHTS: &[i64] = &[
    1, 1, 1, 1, -1, 2, 3, 25, 64, 65, 127, 128, 129, 200, 255, 256, 257, -74, -128, -129, 19595,
    32767, 32768, 40000, -32768,
];
const SIGNED_BYTES: &[i64] = &[1, 25, 64, 65, 100, 127, -74, -128];
const UNSIGNED_BYTES: &[i64] = &[25, 66, 128, 129, 200, 255];
const BOUNDS: &[(i64, i64)] = &[
    (0, 255),
    (0, 255),
    (-128, 127),
    (0, 65535),
    (-32768, 32767),
    (0, 1023),
    (0, 256),
    (1, 255),
    (-1, 254),
];
const OFFSETS: &[i64] = &[0, 0, 1, 1, 2, 128, -128, 4224, 32768];
const SHIFTS: &[i64] = &[1, 1, 2, 6, 7, 8, 8, 8, 9, 15, 16, 16, 17, 24];
const MASKS: &[i64] = &[7, 255, 254, 0xff00, -8, 128, -128, 65535, 0x7fff, 0x01ff];

/// What one field of a result is made from. Each field of a record may use the same formula.
pub(super) enum Formula {
    /// The field this many after the result's own.
    Field(usize),
    /// One of these numbers, by the result's field.
    Constant([i64; 2]),
    /// The same, of the scalars from before the loop.
    Invariant(usize),
    Int(IntOp, Box<[Formula; 2]>),
    Float(FloatOp, Box<[Formula; 2]>),
    Intrinsic(&'static str, Box<[Formula; 2]>),
    Abs(Box<Formula>),
    Select(IntPredicate, Box<[Formula; 4]>),
    /// Cuts it to a byte, and extends that.
    Byte(CastOp, Box<Formula>),
}

use Formula::*;

fn constant(dice: &mut Dice, numbers: &[i64]) -> Formula {
    let first = dice.pick(numbers);
    Constant([first, if dice.chance(25) { dice.pick(numbers) } else { first }])
}

fn int(op: IntOp, a: Formula, b: Formula) -> Formula {
    Int(op, Box::new([a, b]))
}

fn call(name: &'static str, a: Formula, b: Formula) -> Formula {
    Intrinsic(name, Box::new([a, b]))
}

/// A formula that nests `depth` idioms.
pub(super) fn pick(dice: &mut Dice, depth: u32) -> Formula {
    if depth == 0 {
        return if dice.chance(5) { Invariant(dice.below(3)) } else { Field(dice.below(8)) };
    }
    let inner = |dice: &mut Dice| {
        let depth = dice.between(0..=depth - 1);
        pick(dice, depth)
    };
    let shift = |dice: &mut Dice| dice.pick(&[IntOp::LShr, IntOp::LShr, IntOp::AShr]);
    match dice.below(20) {
        0..=2 => weighted_sum(dice, depth),
        3 | 4 => int(shift(dice), weighted_sum(dice, depth), constant(dice, SHIFTS)),
        5 | 6 | 16 => {
            let ((min, max), value) = (dice.pick(BOUNDS), pick(dice, depth - 1));
            let value = int(
                dice.pick(&[IntOp::Add, IntOp::Sub, IntOp::Add, IntOp::Sub, IntOp::Mul]),
                value,
                inner(dice),
            );
            let raised =
                if dice.chance(80) { call("smax", value, Constant([min; 2])) } else { value };
            call(dice.pick(&["smin", "smin", "umin"]), raised, Constant([max; 2]))
        }
        7 | 17 | 18 => {
            let sum = int(
                IntOp::Add,
                int(IntOp::Add, inner(dice), constant(dice, &[1, 1, 1, 1, 0, 2])),
                inner(dice),
            );
            int(dice.pick(&[IntOp::AShr, IntOp::AShr, IntOp::LShr]), sum, Constant([1; 2]))
        }
        8 => {
            let factor = if dice.chance(50) { inner(dice) } else { constant(dice, WEIGHTS) };
            int(
                shift(dice),
                int(IntOp::Mul, inner(dice), factor),
                constant(dice, &[16, 16, 17, 15]),
            )
        }
        9 => Abs(Box::new(int(IntOp::Sub, inner(dice), inner(dice)))),
        10 => {
            let op = dice.pick(&[IntOp::And, IntOp::Or, IntOp::Xor]);
            let masked = int(op, inner(dice), constant(dice, MASKS));
            if dice.chance(50) {
                Byte(dice.pick(&[CastOp::SExt, CastOp::ZExt]), Box::new(masked))
            } else {
                masked
            }
        }
        11 => {
            let amount = if dice.chance(50) {
                int(IntOp::And, inner(dice), constant(dice, &[7, 15, 31]))
            } else {
                constant(dice, SHIFTS)
            };
            let op = dice.pick(&[IntOp::Shl, IntOp::Shl, IntOp::LShr, IntOp::AShr]);
            let (next, back) = (dice.pick(&[IntOp::Or, IntOp::Add, IntOp::AShr]), dice.chance(50));
            int(
                next,
                int(op, inner(dice), amount),
                if back { constant(dice, SHIFTS) } else { inner(dice) },
            )
        }
        12 => {
            let names =
                ["smax", "smin", "umax", "umin", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"];
            call(dice.pick(&names), inner(dice), inner(dice))
        }
        13 => Select(
            dice.pick(IntPredicate::ALL),
            Box::new([inner(dice), inner(dice), inner(dice), constant(dice, MASKS)]),
        ),
        14 => int(IntOp::UDiv, inner(dice), constant(dice, &[3, 7, 9, 255, 100, 641, 10_000])),
        _ => {
            // The larger factors take some lanes out of the range of an integer.
            let scaled = int(IntOp::Mul, inner(dice), constant(dice, &[1, 1 << 17, 1 << 23]));
            let op = dice.pick(&[FloatOp::Add, FloatOp::Sub, FloatOp::Mul, FloatOp::Mul]);
            Float(op, Box::new([inner(dice), scaled]))
        }
    }
}

/// Mostly of neighbouring fields.
fn weighted_sum(dice: &mut Dice, depth: u32) -> Formula {
    let (first, is_plain, is_nested) =
        (dice.below(8), dice.chance(25), depth > 1 && dice.chance(30));
    let (mut sum, weights) =
        (constant(dice, OFFSETS), dice.pick(&[WEIGHTS, SIGNED_BYTES, UNSIGNED_BYTES]));
    // In the order of memory, so that each lane of a result starts at the same field.
    let first = if dice.chance(70) { 0 } else { first };
    let is_signed = weights != UNSIGNED_BYTES;
    for index in 0..dice.weighted(&[(3, 2), (3, 3), (3, 4), (1, 1), (1, 6)]) {
        let value = if is_nested { pick(dice, depth - 1) } else { Field(first + index) };
        let weight = match dice.below(16) {
            _ if is_plain => Constant([1; 2]),
            14 => Invariant(index),
            15 => Field(first + index + 4),
            _ => constant(dice, weights),
        };
        sum = int(
            if is_signed && dice.chance(15) { IntOp::Sub } else { IntOp::Add },
            sum,
            int(IntOp::Mul, value, weight),
        );
    }
    sum
}

/// What the formulas of one chain work on. All values have the type `ty`.
pub(super) struct Operands {
    pub ty: Type,
    pub fields: Vec<Value>,
    pub invariants: Vec<Value>,
}

impl Formula {
    /// The field `own` of the result.
    pub fn build(&self, body: &mut Body<'_>, operands: &Operands, own: usize) -> Value {
        let (cx, ty) = (body.cx, operands.ty);
        let bits = cx.int_width(cx.scalar_type(ty)).unwrap_or(32);
        let mut each = |formulas: &[Formula]| -> Vec<Value> {
            formulas.iter().map(|formula| formula.build(body, operands, own)).collect()
        };
        let named = |name: &str| cx.intrinsic_name(&format!("llvm.{name}"), &[ty]);
        match self {
            Field(number) => return operands.fields[(own + number) % operands.fields.len()],
            Constant(numbers) => return cx.int(ty, numbers[own % 2]).into(),
            Invariant(number) => {
                return operands.invariants[(own + number) % operands.invariants.len()];
            }
            Int(op, inner) => {
                let mut values = each(&inner[..]);
                // Such a shift would make all of the result poison.
                if let (IntOp::Shl | IntOp::LShr | IntOp::AShr, Constant(amounts)) = (op, &inner[1])
                {
                    values[1] = cx.int(ty, amounts[own % 2].rem_euclid(bits.into())).into();
                }
                body.build().int_op(*op, values[0], values[1])
            }
            Float(op, inner) => {
                let (values, floats) = (each(&inner[..]), cx.with_scalar_type(ty, Type::FLOAT));
                let casts =
                    body.dice.pick(&[[CastOp::SiToFp; 2], [CastOp::UiToFp, CastOp::SiToFp]]);
                let [a, b] =
                    [0, 1].map(|index| body.build().cast(casts[index], values[index], floats));
                let result = body.build().float_op(*op, a, b);
                body.build().cast(CastOp::FpToSi, result, ty)
            }
            Intrinsic(name, inner) => {
                let values = each(&inner[..]);
                body.build().intrinsic(&named(name), ty, &values)
            }
            Abs(inner) => {
                let args =
                    [inner.build(body, operands, own), passwright_ir::Constant::FALSE.into()];
                body.build().intrinsic(&named("abs"), ty, &args)
            }
            Select(predicate, inner) => {
                let values = each(&inner[..]);
                let holds = body.build().icmp(*predicate, values[0], values[1]);
                body.build().select(holds, values[2], values[3])
            }
            Byte(extension, inner) => {
                let value = inner.build(body, operands, own);
                let byte = resize(body, value, Type::I8, *extension);
                return resize(body, byte, cx.scalar_type(ty), *extension);
            }
        }
        .into()
    }
}

/// `value` with lanes of the integer type `element`.
pub(super) fn resize(body: &mut Body<'_>, value: Value, element: Type, extension: CastOp) -> Value {
    let (cx, mut build) = (body.cx, body.build());
    let from = build.function.value_type(cx, value);
    let to = cx.with_scalar_type(from, element);
    match cx.int_width(cx.scalar_type(from)).cmp(&cx.int_width(element)) {
        std::cmp::Ordering::Less => build.cast(extension, value, to).into(),
        std::cmp::Ordering::Equal => value,
        std::cmp::Ordering::Greater => build.cast(CastOp::Trunc, value, to).into(),
    }
}
