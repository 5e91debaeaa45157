//! Generates programs with interleaved accesses, and near misses, for every target.

use passwright_core::{Arch, FloatFormat, IntOp};
use passwright_ir::{
    Access, Align, Attribute, Context, GlobalKind, Indices, Module, Op, Packing, Type, Value,
};
use passwright_testgen::Dice;
use passwright_testgen::ssa::{Body, Recipe};

const BUFFER_BYTES: u32 = 1024;

/// A program for fuzzing [`interleaved_access`](crate::interleaved_access).
pub fn interleaved_access(dice: &mut Dice) -> Module {
    let recipe = Recipe::default().size(3, 3).buffer_bytes(BUFFER_BYTES.into()).target(pick_triple);
    let mut module = recipe.statement(300, load).statement(300, store).generate(dice);
    let (cpu, features) = match passwright_core::Target::new(module.context().triple()).arch() {
        Arch::AArch64 => dice.pick(&[("generic", "+neon"), ("neoverse-v2", "")]),
        Arch::Arm => ("cortex-a57", "+neon"),
        Arch::RiscV => dice.pick(&[("", "+v"), ("", "+v,+zvl256b")]),
        _ => dice.pick(&[
            ("znver3", ""),
            ("", "+avx2"),
            ("", "+avx"),
            ("sapphirerapids", ""),
            ("skylake-avx512", ""),
            ("knl", ""),
        ]),
    };
    for global in module.functions().iter().map(|function| function.global()).collect::<Vec<_>>() {
        let cx = module.context_mut();
        let add = |set, (key, value)| {
            cx.with_attribute(set, Attribute::String(cx.symbol(key), cx.symbol(value)))
        };
        let set = [("target-cpu", cpu), ("target-features", features)]
            .into_iter()
            .fold(cx.function_attributes(global).function, add);
        cx.edit_global(global, |data| {
            if let GlobalKind::Function(header) = &mut data.kind {
                header.attributes.function = set;
            }
        });
    }
    module
}

fn pick_triple(cx: &mut Context, dice: &mut Dice) {
    cx.set_triple(dice.pick(&[
        "aarch64-linux-gnu",
        "armv7a-linux-gnueabihf",
        "riscv64-linux-gnu",
        "x86_64-linux-gnu",
        "x86_64-linux-gnu",
    ]));
}

/// Records at one end of a buffer, so that a stray access shows.
#[derive(Clone, Copy)]
struct Records {
    element: Type,
    size: u32,
    factor: u32,
    count: u32,
    buffer: Value,
    at_end: bool,
}

impl Records {
    fn pick(body: &mut Body<'_>) -> Self {
        let half = body.cx.float_type(FloatFormat::Half);
        let element = body.dice.pick(&[
            Type::I8,
            Type::I8,
            Type::I16,
            Type::I32,
            Type::I64,
            Type::FLOAT,
            Type::DOUBLE,
            Type::PTR,
            half,
        ]);
        let size = body.cx.alloc_size(element).unwrap_or(1) as u32;
        let bytes = body.dice.weighted(&[
            (6, 16),
            (3, 8),
            (4, 32),
            (2, 64),
            (1, 24),
            (1, 48),
            (1, 4),
            (1, 12),
        ]);
        Self {
            element,
            size,
            factor: body.dice.between(2..=8),
            count: (bytes / size).max(2),
            buffer: body.buffer(),
            at_end: body.dice.chance(70),
        }
    }

    /// An access of `lanes` elements from `first` on, out of `total`. A store has a `value`.
    fn access(
        self,
        body: &mut Body<'_>,
        [first, lanes, total]: [u32; 3],
        value: Option<Value>,
    ) -> Value {
        let cx = body.cx;
        let offset =
            self.size * first + if self.at_end { BUFFER_BYTES - self.size * total } else { 0 };
        let address = body
            .build()
            .gep(Type::I8, self.buffer, &[cx.int(Type::I32, offset.into()).into()])
            .into();
        let align = Align::new(body.dice.pick(&[self.size, 16, self.size, 1]).into())
            .map(|align| align.at_offset(offset.into()));
        let access = Access::default().with_align(align).with_volatile(body.dice.below(200) == 199);
        let ty = if lanes == 1 { self.element } else { cx.vector_type(self.element, lanes) };
        match value {
            Some(value) => {
                body.build().inst(Op::Store(access), Type::VOID, &[value, address]).into()
            }
            None => body.build().inst(Op::Load(access), ty, &[address]).into(),
        }
    }

    /// Now and then, an access or a call that narrow accesses must not be moved across.
    fn disturb(self, body: &mut Body<'_>, total: u32, odds: u32) {
        if body.dice.between(0..=odds) != odds {
            return;
        }
        let other = Self { buffer: body.buffer(), ..self };
        let (index, value) = (body.dice.between(0..=total - 1), body.constant(self.element).into());
        match body.dice.below(3) {
            0 => _ = other.access(body, [index, 1, total], Some(value)),
            1 => {
                let loaded = other.access(body, [index, 1, total], None);
                body.observe(loaded);
            }
            _ => body.observe(value),
        }
    }
}

/// A shuffle whose mask now and then has undefined lanes, or one wrong lane.
fn shuffle(
    body: &mut Body<'_>,
    left: Value,
    right: Option<Value>,
    mask: impl Iterator<Item = u32>,
) -> Value {
    let cx = body.cx;
    let ty = body.build().function.value_type(cx, left);
    let mut mask: Vec<u32> = mask.collect();
    let limit = 2 * cx.member_count(ty).unwrap_or(1) as u32;
    for _ in 0..body.dice.weighted(&[(12, 0), (2, 1), (1, 4)]) {
        let lane = body.dice.below(mask.len());
        mask[lane] = if body.dice.chance(75) {
            Indices::POISON_LANE
        } else {
            body.dice.between(0..=limit - 1)
        };
    }
    let right = right.unwrap_or_else(|| {
        (if body.dice.chance(20) { cx.undef(ty) } else { cx.poison(ty) }).into()
    });
    let mask: Vec<u32> = mask
        .into_iter()
        .map(|lane| if lane < limit { lane } else { Indices::POISON_LANE })
        .collect();
    body.build().shuffle(left, right, &mask).into()
}

fn index(body: &Body<'_>, lane: u32) -> Value {
    body.cx.int(Type::I32, lane.into()).into()
}

fn load(body: &mut Body<'_>) {
    let records = Records::pick(body);
    let Records { element, factor, count, .. } = records;
    let (cx, whole) = (body.cx, factor * count);
    let field_type = cx.vector_type(element, count);
    let strided = move |field: u32| (0..count).map(move |record| record * factor + field);
    let wanted: Vec<u32> =
        (0..factor).filter(|&field| field == 0 || !body.dice.chance(10)).collect();
    let fields: Vec<Value> = match body.dice.weighted(&[(6, 0), (1, 1), (2, 2), (2, 3)]) {
        0 => {
            let total =
                whole + body.dice.pick(&[0, 0, 0, 1]) - body.dice.pick(&[0, 0, 0, 1, factor - 1]);
            let wide = records.access(body, [0, total, total], None);
            let (operator, extracts) =
                (cx.int_width(element).is_some() && body.dice.chance(35), body.dice.chance(20));
            let mut source = wide;
            if operator {
                let ty = cx.vector_type(element, total);
                // Of many lanes of a divisor, one is nearly always zero.
                let other = if body.dice.chance(60) {
                    cx.int(ty, 3).into()
                } else {
                    body.defined_value(ty)
                };
                let (op, swapped) = (
                    body.dice.pick(&[IntOp::Add, IntOp::Sub, IntOp::UDiv, IntOp::SRem, IntOp::Shl]),
                    body.dice.chance(30),
                );
                source = (if swapped {
                    body.build().int_op(op, other, wide)
                } else {
                    body.build().int_op(op, wide, other)
                })
                .into();
            }
            let fits: Vec<u32> = wanted
                .iter()
                .copied()
                .filter(|&field| whole - factor + field < total || body.dice.chance(5))
                .collect();
            // The shuffle's mask moves to the operator's other operand, undefined lanes and all.
            let hole = (operator && body.dice.chance(40)).then_some(factor);
            let holed = |lane| if Some(lane) == hole { Indices::POISON_LANE } else { lane };
            let mut fields: Vec<Value> = fits
                .into_iter()
                .map(|field| shuffle(body, source, None, strided(field).map(holed)))
                .collect();
            if extracts {
                let lane = body.dice.between(0..=total - 1);
                let lane = index(body, lane);
                fields.push(body.build().extract_element(wide, lane).into());
            }
            fields
        }
        1 => {
            let wide = records.access(body, [0, whole, whole], None);
            let name = cx.intrinsic_name(
                &format!("llvm.vector.deinterleave{factor}"),
                &[cx.vector_type(element, whole)],
            );
            let parts = body.build().intrinsic(
                &name,
                cx.struct_type(&vec![field_type; factor as usize], Packing::Aligned),
                &[wide],
            );
            wanted.iter().map(|&field| body.build().extract_value(parts, &[field]).into()).collect()
        }
        2 => {
            let front = records.access(body, [0, whole / 2, whole], None);
            records.disturb(body, whole, 2);
            let gap = u32::from(body.dice.chance(10));
            let back = Records { at_end: records.at_end && gap == 0, ..records }.access(
                body,
                [whole / 2 + gap, whole / 2, whole],
                None,
            );
            if whole / 2 == 1 {
                vec![front, back]
            } else {
                wanted
                    .iter()
                    .map(|&field| shuffle(body, front, Some(back), strided(field)))
                    .collect()
            }
        }
        _ => {
            let chain = |&field: &u32| {
                (0..).zip(strided(field)).fold(
                    cx.poison(field_type).into(),
                    |vector: Value, (lane, first)| {
                        let (scalar, lane) =
                            (records.access(body, [first, 1, whole], None), index(body, lane));
                        records.disturb(body, whole, 2 * whole);
                        body.build().insert_element(vector, scalar, lane).into()
                    },
                )
            };
            wanted.iter().map(chain).collect()
        }
    };
    for field in fields {
        body.define(field);
        body.observe(field);
    }
}

fn store(body: &mut Body<'_>) {
    let records = Records::pick(body);
    let Records { element, factor, count, .. } = records;
    let (cx, whole) = (body.cx, factor * count);
    let input = |body: &mut Body<'_>, lanes: u32| match body.dice.chance(15) {
        true => body.value(cx.vector_type(element, lanes)),
        false => Records { buffer: body.buffer(), at_end: false, ..records }.access(
            body,
            [0, lanes, lanes],
            None,
        ),
    };
    // Fields from different places, so that a swap shows.
    let field = |body: &mut Body<'_>, number: u32| {
        Records { buffer: body.buffer(), at_end: false, ..records }.access(
            body,
            [number * count, count, whole],
            None,
        )
    };
    match body.dice.weighted(&[(6, 0), (1, 1), (2, 2), (1, 3)]) {
        0 => {
            let lanes = whole.div_ceil(2) + body.dice.pick(&[0, 0, 1, 3]);
            let (left, right, free) =
                (input(body, lanes), input(body, lanes), body.dice.chance(30));
            let starts: Vec<u32> = (0..factor)
                .map(|field| {
                    if free { body.dice.between(0..=2 * lanes - count + 1) } else { field * count }
                })
                .collect();
            let wide = shuffle(
                body,
                left,
                Some(right),
                (0..whole).map(|lane| starts[(lane % factor) as usize] + lane / factor),
            );
            records.access(body, [0, whole, whole], Some(wide));
            if body.dice.chance(5) {
                body.observe(wide);
            }
        }
        1 => {
            let (fields, ty): (Vec<Value>, _) = (
                (0..factor).map(|number| field(body, number)).collect(),
                cx.vector_type(element, whole),
            );
            let wide = body.build().intrinsic(
                &cx.intrinsic_name(&format!("llvm.vector.interleave{factor}"), &[ty]),
                ty,
                &fields,
            );
            records.access(body, [0, whole, whole], Some(wide.into()));
        }
        2 => {
            let (left, right) = (field(body, 0), field(body, 1));
            for half in body.dice.pick(&[[0, 1], [1, 0]]) {
                let zipped = shuffle(
                    body,
                    left,
                    Some(right),
                    (half * count..(half + 1) * count).map(|lane| lane % 2 * count + lane / 2),
                );
                records.access(body, [half * count, count, 2 * count], Some(zipped));
                records.disturb(body, 2 * count, 2);
            }
        }
        _ => {
            let fields: Vec<Value> = (0..factor).map(|number| field(body, number)).collect();
            for first in 0..whole {
                let lane = index(body, first / factor);
                let scalar = body.build().extract_element(fields[(first % factor) as usize], lane);
                records.access(body, [first, 1, whole], Some(scalar.into()));
                records.disturb(body, whole, 2 * whole);
            }
        }
    }
}
