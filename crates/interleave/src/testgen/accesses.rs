//! Loads whose fields are observed, and stores of fields, in each spelling.

use passwright_core::IntOp;
use passwright_ir::{AttachmentKind, Indices, NodeData, Packing, Value};
use passwright_testgen::ssa::Body;

use super::records::{Records, index, shuffle};

pub(super) fn load(body: &mut Body<'_>) {
    let records = Records::pick(body);
    let Records { element, factor, count, .. } = records;
    let (cx, whole) = (body.cx, factor * count);
    let field_type = cx.vector_type(element, count);
    let strided = move |field: u32| (0..count).map(move |record| record * factor + field);
    let wanted: Vec<u32> =
        (0..factor).filter(|&field| field == 0 || !body.dice.chance(10)).collect();
    let fields: Vec<Value> = match body.dice.weighted(&[(6, 0), (1, 1), (2, 2), (2, 3), (3, 4)]) {
        4 => load_unusually(body, records),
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

pub(super) fn store(body: &mut Body<'_>) {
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
            let run = body.dice.pick(&[1, 1, 1, 2, 4]);
            // One lane of poison must not spread over a run.
            let (poison, lane) = (cx.poison(element), index(body, 1));
            let left =
                if run > 1 { body.build().insert_element(left, poison, lane).into() } else { left };
            let wide = shuffle(
                body,
                left,
                Some(right),
                (0..whole).map(|lane| {
                    starts[(lane / run % factor) as usize] + lane / run / factor * run + lane % run
                }),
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

/// Fields of several lanes, or several fields from one shuffle.
fn load_unusually(
    body: &mut Body<'_>,
    records @ Records { factor, count, .. }: Records,
) -> Vec<Value> {
    let (cx, whole) = (body.cx, factor * count);
    let wide = records.access(body, [0, whole, whole], None);
    if let Some(load) = wide.as_inst().filter(|_| body.dice.chance(30)) {
        let empty = cx.node(NodeData::tuple([]));
        body.build().function.set_attachment(cx, load, AttachmentKind::NOUNDEF, Some(empty));
    }
    let run = body.dice.pick(&[1, 2, 2, 4]).min(count);
    let lanes = move |field: u32| {
        (0..count).map(move |lane| (lane / run * factor + field) * run + lane % run)
    };
    let part = |_| {
        let (first, fields) =
            (body.dice.between(0..=factor - 1), body.dice.pick(&[1, 1, 2, 3, factor]));
        shuffle(body, wide, None, (first..first + fields).flat_map(|field| lanes(field % factor)))
    };
    (0..2).map(part).collect()
}
