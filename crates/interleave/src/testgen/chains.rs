//! Whole chains, as a vectoriser writes them: loads, fields, a formula for each field, and stores.

use passwright_core::IntPredicate;
use passwright_ir::{Block, CastOp, Inst, Type, Value};
use passwright_testgen::ssa::Body;

use super::BUFFER_BYTES;
use super::formulas::{self, Operands, resize};
use super::records::{Records, index, shuffle};

const ELEMENTS: &[(u32, (Type, u32))] =
    &[(6, (Type::I8, 1)), (3, (Type::I16, 2)), (1, (Type::I32, 4))];

pub(super) fn chain(body: &mut Body<'_>) {
    let count = body.dice.weighted(&[(8, 16), (2, 8), (3, 32), (1, 4)]);
    let element = body.dice.weighted(&[(5, Type::I32), (3, Type::I16), (1, Type::I8)]);
    let ty = body.cx.vector_type(element, count);
    let invariants = invariants(body, ty, count);
    let counter = body.dice.chance(85).then(|| begin_loop(body));

    let mut operands = Operands { ty, fields: Vec::new(), invariants };
    let depth = body.dice.weighted(&[(5, 1), (3, 2), (1, 0), (1, 3)]);
    let mut formula = formulas::pick(body.dice, depth);
    let usual = body.dice.weighted(ELEMENTS);
    for round in 0..body.dice.weighted(&[(9, 1), (1, 2)]) {
        // A second load may read what the first store wrote.
        for _ in 0..body.dice.weighted(&[(5, 1), (1, 2)]).min(2 - round) {
            let extension = body.dice.pick(&[CastOp::ZExt, CastOp::ZExt, CastOp::SExt]);
            let fields = load(body, usual, count);
            operands
                .fields
                .extend(fields.into_iter().map(|field| resize(body, field, element, extension)));
        }
        let records = pick_records(body, usual, count, &[1, 1, 1, 2, 2, 3, 4]);
        let field = |own: usize| {
            if body.dice.chance(10) {
                formula = formulas::pick(body.dice, depth);
            }
            let value = match own == 3 && body.dice.chance(30) {
                true => body.cx.int(ty, body.dice.pick(&[255, 0, 7])).into(),
                false => formula.build(body, &operands, own),
            };
            resize(body, value, records.element, CastOp::ZExt)
        };
        let fields: Vec<Value> = (0..records.factor as usize).map(field).collect();
        records.disturb(body, records.factor * count, 12);
        store(body, records, &fields);
    }
    if let Some(counter) = counter {
        end_loop(body, counter);
    }
}

/// Splats of narrow scalars. One is loaded twice, and now and then overwritten in between.
fn invariants(body: &mut Body<'_>, ty: Type, count: u32) -> Vec<Value> {
    let (cx, buffer) = (body.cx, body.buffer());
    let (narrow, extension) = (
        body.dice.pick(&[Type::I8, Type::I8, Type::I16]),
        body.dice.pick(&[CastOp::ZExt, CastOp::SExt]),
    );
    let first = body.build().load(narrow, buffer).into();
    if body.dice.chance(30) {
        let other = body.constant(narrow);
        body.build().store(other, buffer);
    }
    let scalars = [first, body.build().load(narrow, buffer).into(), body.value(narrow)];
    let splat = |scalar: Value| {
        let (scalar, lane) = (resize(body, scalar, cx.scalar_type(ty), extension), index(body, 0));
        let vector = body.build().insert_element(cx.poison(ty), scalar, lane);
        body.build().shuffle(vector, cx.poison(ty), &vec![0; count as usize]).into()
    };
    scalars.map(splat).to_vec()
}

/// Starts a loop of one block, and gives its counter.
fn begin_loop(body: &mut Body<'_>) -> (Block, Inst) {
    let (before, zero) = (body.build().block(), index(body, 0));
    let block = body.build().function.add_block();
    body.build().jump(block);
    body.switch_to(block);
    (block, body.build().phi(Type::I32, &[(zero, before)]))
}

fn end_loop(body: &mut Body<'_>, (block, counter): (Block, Inst)) {
    let (one, trips) = (index(body, 1), body.dice.pick(&[1, 1, 2]));
    let (trips, after) = (index(body, trips), body.build().function.add_block());
    let mut build = body.build();
    let next = build.add(counter, one);
    let repeats = build.icmp(IntPredicate::Ult, next, trips);
    build.branch(repeats, block, after);
    build.function.add_phi_input(counter, next, block);
    body.switch_to(after);
}

/// Mostly with the `usual` element and its size, as most idioms keep those.
fn pick_records(body: &mut Body<'_>, usual: (Type, u32), count: u32, factors: &[u32]) -> Records {
    let (element, size) = if body.dice.chance(70) { usual } else { body.dice.weighted(ELEMENTS) };
    let factor = body.dice.pick(factors).min(BUFFER_BYTES / (size * count));
    Records { element, size, factor, count, buffer: body.buffer(), at_end: body.dice.chance(70) }
}

/// The fields of some records.
fn load(body: &mut Body<'_>, usual: (Type, u32), count: u32) -> Vec<Value> {
    let records @ Records { factor, .. } =
        pick_records(body, usual, count, &[4, 4, 4, 4, 3, 3, 2, 2, 1, 6, 8]);
    let used = factor - u32::from(factor > 1 && body.dice.chance(20));
    let total = factor * count - if body.dice.chance(50) { factor - used } else { 0 };
    let strided = |field: u32| (0..count).map(move |record| record * factor + field);
    if body.dice.chance(5) {
        let gather = |field| {
            let empty = body.cx.poison(body.cx.vector_type(records.element, count)).into();
            (0..).zip(strided(field)).fold(empty, |vector: Value, (lane, first)| {
                let (scalar, lane) =
                    (records.access(body, [first, 1, total], None), index(body, lane));
                body.build().insert_element(vector, scalar, lane).into()
            })
        };
        return (0..used).map(gather).collect();
    }
    let mut wide = records.access(body, [0, total, total], None);
    if body.dice.chance(8) {
        // The chain knows nothing of where this comes from.
        let ty = body.cx.vector_type(records.element, total);
        let name = body.cx.intrinsic_name("llvm.bitreverse", &[ty]);
        wide = body.build().intrinsic(&name, ty, &[wide]).into();
    }
    (0..used).map(|field| mostly_exact(body, wide, None, strided(field))).collect()
}

fn store(body: &mut Body<'_>, records @ Records { factor, count, .. }: Records, fields: &[Value]) {
    let whole = factor * count;
    if factor > 1 && body.dice.chance(8) {
        let skipped = body.dice.between(0..=factor);
        for first in (0..whole).filter(|first| first % factor != skipped) {
            let lane = index(body, first / factor);
            let scalar = body.build().extract_element(fields[(first % factor) as usize], lane);
            records.access(body, [first, 1, whole], Some(scalar.into()));
        }
        return;
    }
    let mut join = |pair: &[Value]| {
        body.build()
            .shuffle(pair[0], pair[pair.len() - 1], &(0..2 * count).collect::<Vec<_>>())
            .into()
    };
    let halves: Vec<Value> = fields.chunks(2).map(&mut join).collect();
    let wide = match factor {
        1 => fields[0],
        _ => mostly_exact(
            body,
            halves[0],
            halves.get(1).copied(),
            (0..whole).map(|lane| lane % factor * count + lane / factor),
        ),
    };
    records.access(body, [0, whole, whole], Some(wide));
}

/// One odd lane makes a whole chain slow to plan for, and so it is then left alone.
fn mostly_exact(
    body: &mut Body<'_>,
    left: Value,
    right: Option<Value>,
    mask: impl Iterator<Item = u32>,
) -> Value {
    if body.dice.chance(15) {
        return shuffle(body, left, right, mask);
    }
    body.build().shuffle(left, right.unwrap_or(left), &mask.collect::<Vec<_>>()).into()
}
