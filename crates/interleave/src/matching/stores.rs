//! Stores of values that interleave fields.

use hashbrown::HashSet;
use passwright_ir::{Context, Function, Inst, Op, Value};

use super::lanes::{Lane, Mover, moves_lanes};
use super::{Attempt, MAX_ELEMENTS, Match, element_bits, lane_count};
use crate::group::{Direction, MAX_FACTOR, Place, Run, Shape};
use crate::refusal::Refusal;

/// Looks at one vector store by itself.
pub(crate) fn wide_store(function: &Function, cx: &Context, store: Inst) -> Option<Attempt> {
    let access = function.memory_access(cx, store)?;
    let (vector, value) = (cx.as_vector(access.ty)?, function.operand(store, 0).as_inst()?);
    let refuse = |refusal| Some(Attempt { at: store, matches: Err(refusal) });
    if vector.scalable {
        return refuse(Refusal::Scalable).filter(|_| matches!(function.op(value), Op::Call(_)));
    }
    let place =
        Place { pointer: access.address, offset: 0, align: access.align, element: vector.element };
    let matches = readings(function, cx, &[store], place, store);
    if !matches.is_empty() {
        return if access.access.is_simple() {
            Some(Attempt { at: store, matches: Ok(matches) })
        } else {
            refuse(Refusal::NotSimple)
        };
    }
    // Only a shuffle that makes a wider vector is a near miss.
    let mover = Mover::of(function, cx, value)?;
    if runs_of_shuffle(function, cx, value).is_some() {
        return refuse(Refusal::SharedValue);
    }
    let widens = lane_count(cx, function.value_type(cx, mover.inputs[0]))? < mover.lanes;
    refuse(Refusal::NotInterleaved).filter(|_| widens)
}

/// The readings of `stores`, which are adjacent and in the order of their addresses. Those that
/// see through the most instructions come first.
pub(super) fn readings(
    function: &Function,
    cx: &Context,
    stores: &[Inst],
    place: Place,
    before: Inst,
) -> Vec<Match> {
    let mut lanes: Vec<Lane> = Vec::new();
    for &store in stores {
        let value = function.operand(store, 0);
        let Some(count) = lane_count(cx, function.value_type(cx, value)) else { return Vec::new() };
        lanes.extend((0..count).map(|lane| Some((value, lane))));
    }
    if lanes.len() > MAX_ELEMENTS as usize {
        return Vec::new();
    }

    // See through one instruction after another, for as long as the rewrite would leave it unused.
    let mut gone: HashSet<Inst> = stores.iter().copied().collect();
    let mut pending: Vec<Value> = stores.iter().map(|&store| function.operand(store, 0)).collect();
    let mut found: Vec<Vec<Option<Run>>> = Vec::new();
    while let Some(value) = pending.pop() {
        let dies = |&inst: &Inst| {
            !gone.contains(&inst) && function.users(inst).all(|user| gone.contains(&user))
        };
        let Some(inst) =
            value.as_inst().filter(dies).filter(|_| gone.len() < 4 * MAX_ELEMENTS as usize)
        else {
            continue;
        };
        let Some(mover) = Mover::of(function, cx, inst) else { continue };
        let is_first = gone.len() == stores.len();
        gone.insert(inst);
        pending.extend(mover.inputs.iter().rev());
        for lane in &mut lanes {
            if let Some((_, index)) = lane.filter(|&(source, _)| source == value) {
                *lane = mover.source(index);
            }
        }
        let of_shuffle =
            || runs_of_shuffle(function, cx, inst).filter(|_| is_first && stores.len() == 1);
        if let Some(fields) = runs_of_lanes(function, cx, &lanes).or_else(of_shuffle) {
            found.retain(|other| other.len() != fields.len());
            found.push(fields);
        }
    }

    let elements = lanes.len() as u32;
    let reading = |fields: Vec<Option<Run>>| {
        let factor = fields.len() as u32;
        let (records, used) = (elements / factor, u8::MAX >> (8 - factor));
        let shape = Shape {
            direction: Direction::Store,
            factor,
            records,
            bits: element_bits(cx, place.element),
            elements,
            used,
        };
        let only_permuted =
            comes_from_one_load(function, cx, function.operand(before, 0)) && stores.len() == 1;
        Match {
            shape,
            place,
            before,
            accesses: stores.to_vec(),
            replacements: Vec::new(),
            fields,
            only_permuted,
        }
    };
    found.into_iter().rev().map(reading).collect()
}

/// The fields of the least factor for which `run` finds one in each of `count` lanes' columns.
fn least_factor(
    count: u32,
    run: impl Fn(u32, u32, u32) -> Option<Option<Run>>,
) -> Option<Vec<Option<Run>>> {
    let mut factors =
        (2..=MAX_FACTOR).filter(|&factor| count.is_multiple_of(factor) && count / factor > 1);
    factors.find_map(|factor| {
        let fields: Vec<_> =
            (0..factor).map(|field| run(field, factor, count / factor)).collect::<Option<_>>()?;
        fields.iter().any(Option::is_some).then_some(fields)
    })
}

/// The start that the defined `lanes` agree on, if all `records` lanes from there are below `limit`.
/// `Some(None)` means that no lane is defined.
fn start_of(
    lanes: impl Iterator<Item = Option<u32>>,
    records: u32,
    limit: u32,
) -> Option<Option<u32>> {
    let mut starts = (0..).zip(lanes).filter_map(|(record, lane)| Some(lane?.checked_sub(record)));
    let Some(start) = starts.next() else { return Some(None) };
    let start = start.filter(|&start| start + records <= limit)?;
    starts.all(|other| other == Some(start)).then_some(Some(start))
}

/// Fields that each run along one vector.
fn runs_of_lanes(function: &Function, cx: &Context, lanes: &[Lane]) -> Option<Vec<Option<Run>>> {
    least_factor(lanes.len() as u32, |field, factor, records| {
        let column = || lanes[field as usize..].iter().step_by(factor as usize);
        let Some(&(left, _)) = column().flatten().next() else { return Some(None) };
        if column().flatten().any(|&(source, _)| source != left) {
            return None;
        }
        let limit = lane_count(cx, function.value_type(cx, left))?;
        let start = start_of(column().map(|lane| lane.map(|(_, index)| index)), records, limit)?;
        Some(start.map(|start| Run { left, right: None, start }))
    })
}

/// Fields that run along the two operands of a shuffle, and may cross from one to the other.
fn runs_of_shuffle(function: &Function, cx: &Context, shuffle: Inst) -> Option<Vec<Option<Run>>> {
    let (Op::ShuffleVector(mask), &[left, right]) =
        (function.op(shuffle), function.operands(shuffle))
    else {
        return None;
    };
    let (mask, limit) = (cx.index_list(mask), 2 * lane_count(cx, function.value_type(cx, left))?);
    least_factor(mask.len() as u32, |field, factor, records| {
        let column = mask[field as usize..]
            .iter()
            .step_by(factor as usize)
            .map(|&lane| (lane < limit).then_some(lane));
        Some(start_of(column, records, limit)?.map(|start| Run { left, right: Some(right), start }))
    })
}

/// Whether `value` is made by shuffling one load and nothing else.
fn comes_from_one_load(function: &Function, cx: &Context, value: Value) -> bool {
    let (mut pending, mut seen, mut loads) = (vec![value], HashSet::new(), 0);
    while let Some(value) = pending.pop() {
        match value.as_inst() {
            _ if value.as_constant().is_some() || !seen.insert(value) => {}
            Some(inst) if matches!(function.op(inst), Op::Load(_)) => loads += 1,
            Some(inst) if moves_lanes(function, cx, inst) && seen.len() < 64 => {
                pending.extend(function.operands(inst))
            }
            _ => return false,
        }
    }
    loads == 1
}
