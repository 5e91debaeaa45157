//! Stores of values that interleave fields.

use hashbrown::HashSet;
use passwright_ir::{Context, Function, Inst, Op, Value};

use super::lanes::{Lane, Mover, moves_lanes};
use super::{
    Attempt, MAX_ELEMENTS, Match, converted_bits, element_bits, lane_count, lanes_per_element,
};
use crate::group::{Direction, MAX_FACTOR, Place, Run, Shape};
use crate::refusal::Refusal;

/// Looks at one vector store by itself.
pub(crate) fn wide_store(function: &Function, cx: &Context, store: Inst) -> Option<Attempt> {
    let access = function.memory_access(cx, store)?;
    let (vector, value) = (cx.as_vector(access.ty)?, function.operand(store, 0).as_inst()?);
    let refuse = |refusal| Some(Attempt { at: store, matches: Err(refusal) });
    let place =
        Place { pointer: access.address, offset: 0, align: access.align, element: vector.element };
    let mut matches = readings(function, cx, &[store], place, store);
    // A transposition of a load reads either way. The load has the smaller factor, and takes it.
    if matches.iter().all(|it| it.only_permuted && it.shape.factor > it.shape.records)
        && !matches.is_empty()
    {
        return None;
    }
    if matches.is_empty() && function.only_use(value).is_some() {
        let wider = |lanes| {
            Some(stored(
                function,
                cx,
                &[store],
                place,
                store,
                runs_of_shuffle(function, cx, value, lanes)?,
                lanes,
            ))
        };
        matches.extend(lanes_per_element(cx, vector.element).skip(1).filter_map(wider));
    }
    if !matches.is_empty() {
        return if access.access.is_simple() {
            Some(Attempt { at: store, matches: Ok(matches) })
        } else {
            refuse(Refusal::NotSimple)
        };
    }
    // Only a shuffle that makes a wider vector is a near miss.
    let mover = Mover::of(function, cx, value)?;
    if runs_of_shuffle(function, cx, value, 1).is_some() {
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
            || runs_of_shuffle(function, cx, inst, 1).filter(|_| is_first && stores.len() == 1);
        if let Some(fields) = runs_of_lanes(function, cx, &lanes).or_else(of_shuffle) {
            found.retain(|other| other.len() != fields.len());
            found.push(fields);
        }
    }

    found
        .into_iter()
        .rev()
        .map(|fields| stored(function, cx, stores, place, before, fields, 1))
        .collect()
}

/// The match for `stores` of `fields`, whose elements have `lanes_per_element` lanes.
fn stored(
    function: &Function,
    cx: &Context,
    stores: &[Inst],
    mut place: Place,
    before: Inst,
    fields: Vec<Option<Run>>,
    lanes_per_element: u32,
) -> Match {
    let lanes_of =
        |&store: &Inst| lane_count(cx, function.value_type(cx, function.operand(store, 0)));
    let elements = stores.iter().filter_map(lanes_of).sum::<u32>() / lanes_per_element;
    let (factor, bits) = (fields.len() as u32, element_bits(cx, place.element));
    if lanes_per_element > 1 {
        place.element = cx.int_type(bits * lanes_per_element);
    }
    let (records, used, bits) =
        (elements / factor, u8::MAX >> (8 - factor), bits * lanes_per_element);
    let sources = fields.iter().flatten().filter_map(|run| run.left.as_inst());
    Match {
        shape: Shape { direction: Direction::Store, factor, records, bits, elements, used },
        place,
        before,
        accesses: stores.to_vec(),
        replacements: Vec::new(),
        only_permuted: stores.len() == 1
            && comes_from_one_load(function, cx, function.operand(before, 0)),
        converted_bits: sources
            .clone()
            .filter_map(|source| converted_bits(function, cx, source, bits / lanes_per_element))
            .max(),
        has_neighbours: sources
            .clone()
            .any(|it| Mover::of(function, cx, it).is_some_and(|it| it.reorders())),
        lanes_per_element,
        fields,
    }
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
pub(super) fn runs_of_shuffle(
    function: &Function,
    cx: &Context,
    shuffle: Inst,
    lanes_per_element: u32,
) -> Option<Vec<Option<Run>>> {
    let (Op::ShuffleVector(mask), &[left, right]) =
        (function.op(shuffle), function.operands(shuffle))
    else {
        return None;
    };
    let (lanes, length) = (cx.index_list(mask), lane_count(cx, function.value_type(cx, left))?);
    let element = |lanes: &[u32]| {
        let is_whole = lanes
            .iter()
            .map(|&lane| u64::from(lane))
            .eq((lanes[0].into()..).take(lanes_per_element as usize));
        (is_whole && lanes[0].is_multiple_of(lanes_per_element))
            .then_some(lanes[0] / lanes_per_element)
    };
    let mask: Vec<u32> =
        lanes.chunks(lanes_per_element as usize).map(element).collect::<Option<_>>()?;
    let limit = Some(2 * length / lanes_per_element).filter(|_| {
        length.is_multiple_of(lanes_per_element) && lanes.len() <= MAX_ELEMENTS as usize
    })?;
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
