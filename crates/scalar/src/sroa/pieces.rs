//! Decides where each slot is cut, and the type of each piece.

use std::collections::BTreeSet;
use std::ops::Range;

use passwright_ir::{Context, Function, Inst, Type};

use super::Refusal;
use super::slots::{Access, At, Slots, leaves};
use crate::bytes::{fills_its_bytes, has_bits, int_of_size, size_of};

/// A piece that no load or store gives a type is an integer, if it has no more bytes than this.
const LARGEST_UNTYPED: u64 = 16;

pub(super) struct Piece {
    pub start: u64,
    pub size: u64,
    /// The first of the pieces that copies link this one with.
    pub class: usize,
    /// The same for a whole class. Without one, the bytes can only stay in memory.
    pub ty: Option<Type>,
}

pub(super) struct Pieces {
    pub all: Vec<Piece>,
    /// By slot: the numbers of its pieces.
    pub of_slot: Vec<Range<usize>>,
    pub accesses: Vec<(Inst, Access)>,
}

impl Pieces {
    /// Refuses the slots that can't be cut. Gives `None` if that is all of them.
    pub fn plan(function: &Function, cx: &Context, slots: &mut Slots) -> Option<Self> {
        // A refusal only takes links and cuts away, so the second try seldom meets another.
        for _ in 0..4 {
            let refused =
                |slots: &Slots| slots.all.iter().filter(|it| it.refusal.is_some()).count();
            let before = refused(slots);
            if before == slots.all.len() {
                break;
            }
            let accesses = slots.accesses(function, cx);
            let cuts = Cuts::find(cx, slots, &accesses);
            if refused(slots) == before {
                let mut pieces = Self::between(&cuts, accesses);
                pieces.link_copies();
                pieces.choose_types(cx, slots);
                if refused(slots) == before {
                    return Some(pieces);
                }
            }
        }
        slots.all.iter_mut().for_each(|slot| _ = slot.refusal.get_or_insert(Refusal::Types));
        None
    }

    fn between(cuts: &[BTreeSet<u64>], accesses: Vec<(Inst, Access)>) -> Self {
        let (mut all, mut of_slot) = (Vec::new(), Vec::new());
        for cuts in cuts {
            let first = all.len();
            for (&start, &end) in cuts.iter().zip(cuts.iter().skip(1)) {
                all.push(Piece { start, size: end - start, class: all.len(), ty: None });
            }
            of_slot.push(first..all.len());
        }
        Self { all, of_slot, accesses }
    }

    /// The numbers of the pieces that make up `size` bytes at `at`.
    pub fn covering(&self, at: At, size: u64) -> Range<usize> {
        let own = self.of_slot[at.slot].clone();
        let before = |offset| self.all[own.clone()].partition_point(|piece| piece.start < offset);
        own.start + before(at.offset)..own.start + before(at.offset + size)
    }

    fn link_copies(&mut self) {
        let root = |all: &mut [Piece], mut piece: usize| {
            while all[piece].class != piece {
                all[piece].class = all[all[piece].class].class;
                piece = all[piece].class;
            }
            piece
        };
        for index in 0..self.accesses.len() {
            if let Access::Copy { to: Some(to), from: Some(from), size } = self.accesses[index].1 {
                for (a, b) in self.covering(to, size).zip(self.covering(from, size)) {
                    let (a, b) = (root(&mut self.all, a), root(&mut self.all, b));
                    self.all[a.max(b)].class = a.min(b);
                }
            }
        }
        for piece in 0..self.all.len() {
            self.all[piece].class = self.all[self.all[piece].class].class;
        }
    }

    fn choose_types(&mut self, cx: &Context, slots: &mut Slots) {
        let mut votes = vec![Votes::default(); self.all.len()];
        for &(_, access) in &self.accesses {
            let mut each = |at, size, vote: &dyn Fn(&mut Votes)| {
                self.covering(at, size).for_each(|piece| vote(&mut votes[self.all[piece].class]))
            };
            match access {
                Access::Load(at, ty) | Access::Store(at, ty) => {
                    for leaf in leaves(cx, ty).into_iter().flatten() {
                        for (at, ty) in self.units(cx, at.plus(leaf.offset), leaf.ty) {
                            let size = size_of(cx, ty);
                            if self.covering(at, size).len() == 1 {
                                each(at, size, &|votes| votes.add(cx, ty));
                            } else {
                                let is_conflict = !has_bits(cx, ty);
                                each(at, size, &|votes| {
                                    (votes.is_part, votes.needs_bits) = (true, true);
                                    votes.is_conflict |= is_conflict;
                                });
                            }
                        }
                    }
                }
                Access::Fill { to, size, is_zero } => each(to, size, &|votes| {
                    votes.needs_bytes = true;
                    votes.needs_bits |= !is_zero;
                }),
                Access::Copy { to: Some(at), from: None, size }
                | Access::Copy { to: None, from: Some(at), size } => {
                    each(at, size, &|votes| votes.needs_bytes = true)
                }
                Access::Copy { .. } | Access::Start(_) | Access::End(_) => {}
            }
        }
        for (slot, pieces) in slots.all.iter_mut().zip(&self.of_slot) {
            for piece in &mut self.all[pieces.clone()] {
                match votes[piece.class].result(cx, piece.size) {
                    Ok(ty) => piece.ty = ty,
                    Err(refusal) => slot.refusal = Some(refusal),
                }
            }
        }
    }

    /// The lanes of the leaf `ty` at `at` if it is a vector that is cut, and else the leaf itself.
    pub fn units(
        &self,
        cx: &Context,
        at: At,
        ty: Type,
    ) -> impl Iterator<Item = (At, Type)> + use<> {
        let is_cut =
            |_: &_| fills_its_bytes(cx, ty) && self.covering(at, size_of(cx, ty)).len() > 1;
        let (count, unit) =
            cx.as_vector(ty).filter(is_cut).map_or((1, ty), |it| (it.lanes, it.element));
        let size = size_of(cx, unit);
        (0..u64::from(count)).map(move |lane| (at.plus(lane * size), unit))
    }
}

/// What the accesses to a class of pieces ask of its type.
#[derive(Clone, Copy, Default)]
struct Votes {
    ty: Option<Type>,
    /// Whether it is a part of a wider number.
    is_part: bool,
    needs_bits: bool,
    /// Whether it is filled, or copied to or from other memory.
    needs_bytes: bool,
    is_conflict: bool,
}

impl Votes {
    fn add(&mut self, cx: &Context, new: Type) {
        let old = *self.ty.get_or_insert(new);
        if old == new {
            return;
        }
        let is_pointer = |ty| cx.address_space(ty).is_some();
        let lanes = |ty| cx.as_vector(ty).map_or(1, |vector| vector.lanes);
        // Lanes are poison one by one, and only a pointer keeps a pointer's provenance.
        let rank = |ty| (lanes(ty), is_pointer(ty), cx.int_width(ty).is_some());
        let (best, other) = if rank(new) > rank(old) { (new, old) } else { (old, new) };
        let keeps_all = lanes(best) % lanes(other) == 0 && !is_pointer(other);
        self.is_conflict |= !(keeps_all && has_bits(cx, old) && has_bits(cx, new));
        self.ty = Some(best);
    }

    fn result(self, cx: &Context, size: u64) -> Result<Option<Type>, Refusal> {
        let suits = |ty| {
            (!self.needs_bits || has_bits(cx, ty)) && (!self.needs_bytes || fills_its_bytes(cx, ty))
        };
        match self.ty {
            _ if self.is_conflict => Err(Refusal::Types),
            Some(ty) if !suits(ty) => Err(Refusal::Types),
            Some(ty) => Ok(Some(ty)),
            None => Ok((self.is_part || size <= LARGEST_UNTYPED).then(|| int_of_size(cx, size))),
        }
    }
}

/// A copy between two slots, as one of them sees it.
#[derive(Clone, Copy)]
struct Link {
    start: u64,
    size: u64,
    other: At,
}

#[derive(Clone, Default)]
struct Cuts {
    offsets: BTreeSet<u64>,
    links: Vec<Link>,
    /// The offset, the size and the size of a lane of each vector that is not yet cut into lanes.
    vectors: BTreeSet<(u64, u64, u64)>,
    accesses: usize,
    /// How many of those cover any number of pieces.
    wide_accesses: usize,
}

impl Cuts {
    /// The offsets at which each slot is cut, with its two ends.
    fn find(cx: &Context, slots: &mut Slots, accesses: &[(Inst, Access)]) -> Vec<BTreeSet<u64>> {
        let mut all = vec![Self::default(); slots.all.len()];
        let mut pending = Vec::new();
        for (slot, data) in slots.all.iter().enumerate().filter(|(_, it)| it.refusal.is_none()) {
            pending.extend([0, data.size].map(|offset| At { slot, offset }));
        }
        for &(_, access) in accesses {
            let mut wide = |at: At, size| {
                all[at.slot].wide_accesses += 1;
                pending.extend([at, at.plus(size)]);
            };
            match access {
                Access::Load(at, ty) | Access::Store(at, ty) => {
                    all[at.slot].accesses += 1;
                    pending.push(at.plus(size_of(cx, ty)));
                    for leaf in leaves(cx, ty).into_iter().flatten() {
                        let (at, size) = (at.plus(leaf.offset), size_of(cx, leaf.ty));
                        pending.extend([at, at.plus(size)]);
                        if let Some(vector) =
                            cx.as_vector(leaf.ty).filter(|_| fills_its_bytes(cx, leaf.ty))
                        {
                            all[at.slot].vectors.insert((
                                at.offset,
                                size,
                                size_of(cx, vector.element),
                            ));
                        }
                    }
                }
                Access::Fill { to, size, .. } => wide(to, size),
                Access::Start(slot) => wide(At { slot, offset: 0 }, 0),
                Access::End(_) => {}
                Access::Copy { to, from, size } => {
                    to.into_iter().chain(from).for_each(|at| wide(at, size));
                    let Some((to, from)) = to.zip(from) else { continue };
                    if to.slot == from.slot && to.offset.abs_diff(from.offset) < size {
                        slots.all[to.slot].refusal = Some(Refusal::Overlap);
                    }
                    all[to.slot].links.push(Link { start: to.offset, size, other: from });
                    all[from.slot].links.push(Link { start: from.offset, size, other: to });
                }
            }
        }
        // Cutting one vector into lanes seldom cuts another, so a few rounds settle all.
        for round in 0.. {
            Self::spread(&mut all, slots, &mut pending);
            for (slot, cuts) in all.iter_mut().enumerate() {
                cuts.vectors.retain(|&(start, size, lane)| {
                    let is_cut = cuts.offsets.range(start + 1..start + size).next().is_some();
                    if is_cut && (round >= 8 || size / lane > 64) {
                        slots.all[slot].refusal = Some(Refusal::TooManyPieces);
                    } else if is_cut {
                        pending.extend(
                            (0..size / lane).map(|it| At { slot, offset: start + it * lane }),
                        );
                    }
                    !is_cut
                });
            }
            if pending.is_empty() {
                break;
            }
        }
        all.into_iter().map(|cuts| cuts.offsets).collect()
    }

    /// Makes the `pending` cuts, and those at the other ends of the copies that they cut.
    fn spread(all: &mut [Self], slots: &mut Slots, pending: &mut Vec<At>) {
        while let Some(At { slot, offset }) = pending.pop() {
            let (cuts, refusal) = (&mut all[slot], &mut slots.all[slot].refusal);
            if refusal.is_some() || !cuts.offsets.insert(offset) {
                continue;
            }
            // This keeps the output in proportion to the input.
            let output = cuts.offsets.len() * cuts.wide_accesses;
            if output > 256 + 32 * (cuts.accesses + cuts.wide_accesses) {
                *refusal = Some(Refusal::TooManyPieces);
            }
            let cut =
                cuts.links.iter().filter(|it| it.start < offset && offset < it.start + it.size);
            pending.extend(cut.map(|link| link.other.plus(offset - link.start)));
        }
    }
}
