//! Adjacent narrow loads or stores that together are one interleaved access.

use std::cell::LazyCell;

use hashbrown::{HashMap, HashSet};
use passwright_alias::ssa::AliasAnalysis;
use passwright_ir::{Context, Function, Inst};

use super::lanes::{Mover, moves_lanes};
use super::loads::{Family, consumers};
use super::motion::{Motion, can_gather};
use super::{Accesses, Attempt, MAX_ELEMENTS, element_bits, lane_count, split_address, stores};
use crate::group::Place;
use crate::refusal::Refusal;

/// A load or store among others with the same base.
#[derive(Clone, Copy)]
struct Piece {
    inst: Inst,
    offset: i64,
    lanes: u32,
    bytes: i64,
}

/// The plain accesses among `insts` that share a block, a base and an element type, sorted by offset.
fn neighbourhoods(function: &Function, cx: &Context, insts: &[Inst]) -> Vec<Vec<Piece>> {
    let (mut index_of, mut sets) = (HashMap::new(), Vec::<Vec<Piece>>::new());
    let describe = |inst: Inst| {
        let access = function.memory_access(cx, inst).filter(|access| access.access.is_simple())?;
        let (element, lanes) = (cx.scalar_type(access.ty), lane_count(cx, access.ty)?);
        let (base, offset) = split_address(function, cx, access.address)
            .filter(|(_, offset)| offset.unsigned_abs() < 1 << 30)?;
        let bytes = i64::from(lanes) * i64::from(element_bits(cx, element) / 8);
        (bytes > 0).then_some((
            (function.block_of(inst), base, element),
            Piece { inst, offset, lanes, bytes },
        ))
    };
    for (key, piece) in
        insts.iter().filter(|&&inst| !function.is_erased(inst)).filter_map(|&inst| describe(inst))
    {
        let index = *index_of.entry(key).or_insert(sets.len());
        sets.resize_with(sets.len().max(index + 1), Vec::new);
        sets[index].push(piece);
    }
    sets.retain(|set| set.len() > 1);
    sets.iter_mut().for_each(|set| set.sort_by_key(|piece| piece.offset));
    sets
}

/// The place of the lowest of `pieces`, from the address of `anchor`.
fn place_from(function: &Function, cx: &Context, pieces: &[Piece], anchor: Piece) -> Option<Place> {
    let (lowest, from) =
        (function.memory_access(cx, pieces[0].inst)?, function.memory_access(cx, anchor.inst)?);
    Some(Place {
        pointer: from.address,
        offset: pieces[0].offset - anchor.offset,
        align: lowest.align,
        element: cx.scalar_type(lowest.ty),
    })
}

/// The first and the last of `pieces` to run.
fn ends(function: &Function, pieces: &[Piece]) -> (Piece, Piece) {
    pieces.iter().fold((pieces[0], pieces[0]), |(first, last), &piece| {
        let is_before = |other: Piece| function.comes_before(piece.inst, other.inst);
        (if is_before(first) { piece } else { first }, if is_before(last) { last } else { piece })
    })
}

/// The instructions of `pieces`, in the order in which they run.
fn in_order(function: &Function, pieces: &[Piece]) -> Vec<Inst> {
    let mut insts: Vec<Inst> = pieces.iter().map(|piece| piece.inst).collect();
    insts.sort_by(|&a, &b| function.comes_before(b, a).cmp(&function.comes_before(a, b)));
    insts
}

impl Accesses {
    /// Each run of adjacent stores that is an interleaving as a whole. The attempts are independent:
    /// no store of one lies within the span of another that it may alias.
    pub fn joined_stores(&self, function: &Function, cx: &Context) -> Vec<Attempt> {
        let alias = LazyCell::new(|| AliasAnalysis::new(function, cx));
        let sets = neighbourhoods(function, cx, &self.stores);
        let runs = sets
            .iter()
            .flat_map(|set| set.chunk_by(|a, b| a.offset + a.bytes == b.offset))
            .filter(|run| run.len() > 1);
        let attempt = |run: &[Piece]| {
            let last = ends(function, run).1;
            let insts: Vec<Inst> = run.iter().map(|piece| piece.inst).collect();
            let matches = stores::readings(
                function,
                cx,
                &insts,
                place_from(function, cx, run, last)?,
                last.inst,
            );
            let gathered =
                || can_gather(function, cx, &alias, &in_order(function, run), Motion::Down);
            (!matches.is_empty())
                .then(|| Attempt { at: last.inst, matches: gathered().map(|()| matches) })
        };
        runs.filter_map(attempt).collect()
    }

    /// Each set of loads that are shuffled together into the fields of adjacent records.
    pub fn joined_loads(&self, function: &Function, cx: &Context) -> Vec<Attempt> {
        let alias = LazyCell::new(|| AliasAnalysis::new(function, cx));
        let sets = neighbourhoods(function, cx, &self.loads);
        let attempt = |pieces: &[Piece]| {
            let (first, size) =
                (ends(function, pieces).0, pieces[0].bytes / i64::from(pieces[0].lanes));
            let index = |piece: &Piece| {
                let distance = piece.offset - pieces[0].offset;
                u32::try_from(distance / size)
                    .ok()
                    .filter(|&index| distance % size == 0 && index < MAX_ELEMENTS)
                    .map(|index| (piece.inst, index))
            };
            let loads: Vec<(Inst, u32)> = pieces.iter().map(index).collect::<Option<_>>()?;
            let (mut elements, mut has_gaps) = (0, false);
            for (piece, &(_, index)) in pieces.iter().zip(&loads) {
                has_gaps |= index > elements;
                elements = elements.max(index + piece.lanes);
            }
            let matches = Family::new(function, cx, &loads)?.matches(
                place_from(function, cx, pieces, first)?,
                elements,
                first.inst,
            )?;
            let legal = || {
                if has_gaps {
                    Err(Refusal::Gaps)
                } else {
                    can_gather(function, cx, &alias, &in_order(function, pieces), Motion::Up)
                }
            };
            Some(Attempt {
                at: first.inst,
                matches: matches.and_then(|matches| legal().map(|()| matches)),
            })
        };
        let mut claimed = HashSet::new();
        let parts = sets.iter().flat_map(|set| groups_of_loads(function, cx, set, &mut claimed));
        parts.filter(|pieces| pieces.len() > 1).filter_map(|pieces| attempt(&pieces)).collect()
    }
}

/// Splits `pieces` into the sets that make the same records: loads whose lanes meet in one value
/// belong together, and so do such sets whose bytes overlap in range, as the fields of one group do.
fn groups_of_loads(
    function: &Function,
    cx: &Context,
    pieces: &[Piece],
    claimed: &mut HashSet<Inst>,
) -> Vec<Vec<Piece>> {
    let piece_of: HashMap<Inst, Piece> = pieces.iter().map(|&piece| (piece.inst, piece)).collect();
    let mut groups: Vec<(i64, Vec<Piece>)> = Vec::new();
    for start in pieces {
        let (mut pending, mut found) = (vec![start.inst], Vec::new());
        while let Some(inst) = pending.pop() {
            if !claimed.insert(inst) {
                continue;
            }
            found.extend(piece_of.get(&inst));
            pending.extend(
                consumers(function, cx, inst).filter(|&user| moves_lanes(function, cx, user)),
            );
            let inputs = Mover::of(function, cx, inst)
                .into_iter()
                .flat_map(|mover| mover.inputs)
                .filter_map(|input| input.as_inst());
            pending.extend(inputs.filter(|&input| {
                piece_of.contains_key(&input) || moves_lanes(function, cx, input)
            }));
        }
        let Some(end) = found.iter().map(|piece: &Piece| piece.offset + piece.bytes).max() else {
            continue;
        };
        match groups.last_mut().filter(|(reach, _)| start.offset < *reach) {
            Some((reach, group)) => {
                *reach = end.max(*reach);
                group.extend(found);
            }
            None => groups.push((end, found)),
        }
    }
    let sorted = |(_, mut group): (i64, Vec<Piece>)| {
        group.sort_by_key(|piece| piece.offset);
        group
    };
    groups.into_iter().map(sorted).collect()
}
