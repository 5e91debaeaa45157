//! Makes the accesses of a group: through its windows if its pattern holds, and else by a gather.

use passwright_ir::{Align, CastOp, Indices, Inst, Intrinsic, Type, Value};

use super::super::groups::Group;
use super::super::intrinsics;
use super::super::split::reinterpret;
use super::super::windows::Windows;
use super::{Emitter, Mask, Odds, Part, Slot};
use crate::convert::warps::Object;

/// A CPU overlaps the accesses of several turns of a loop that has fewer instructions.
const LONG_TURN: usize = 40;
const CACHE_LINE: usize = 64;

impl Emitter<'_, '_> {
    pub(super) fn access(&mut self, group: &Group, mask: Mask) {
        let (shapes, function) = (self.shapes, &self.shapes.body.function);
        let mut stored = Vec::new();
        for member in group.members.iter().filter(|_| group.is_store) {
            let (value, ty) = (self.vector(function.operand(member.inst, 0)), self.wide(group.ty));
            stored.push(reinterpret(self.build, value, ty));
        }
        let patterns = group.patterns(shapes).unwrap_or_default();
        let loaded = match Windows::plan(shapes, group, self.vectors, mask.is_some()) {
            _ if group.is_store && shapes.is_uniform(group.members[0].address) => {
                // Work-items that write one place write one value, or else they race.
                let (address, lane) =
                    (self.scalar(group.members[0].address), self.first_lane(mask));
                let value = self.build.extract_element(stored[0], lane);
                self.build.store_aligned(value, address, group.align);
                Vec::new()
            }
            Some(windows) => {
                let fast = |this: &mut Self| {
                    let base = this.term(patterns[0].base);
                    let start = this.plus(base, windows.origin);
                    this.prefetch(group, &windows, start);
                    this.through_windows(group, &windows, start, &stored, mask)
                };
                let mut tests: Vec<_> =
                    patterns.iter().filter(|it| !it.is_exact()).map(|it| it.holds).collect();
                tests.dedup();
                let tests: Vec<_> = tests.into_iter().map(|test| self.term(test)).collect();
                let odds = if patterns.iter().any(|it| it.is_guess) {
                    Odds::Likely
                } else {
                    Odds::Certain
                };
                match tests.into_iter().reduce(|a, b| self.build.and(a, b).into()) {
                    None => fast(self),
                    Some(holds) => self.choose(holds, odds, |this, holds| {
                        if holds {
                            fast(this)
                        } else {
                            this.scattered(
                                group,
                                &stored,
                                mask,
                                odds == Odds::Certain || !this.allowance.has_fast_fallbacks,
                            )
                        }
                    }),
                }
            }
            None => self.scattered(group, &stored, mask, !self.allowance.has_fast_gathers),
        };
        for (member, vector) in group.members.iter().zip(loaded) {
            let ty = self.wide(function.inst(member.inst).ty);
            let vector = reinterpret(self.build, vector, ty);
            self.define(member.inst, Part::Vector, vector);
        }
    }

    /// Fetches what `group` will touch later, where it moves further than a CPU follows by itself.
    fn prefetch(&mut self, group: &Group, windows: &Windows, start: Value) {
        let (body, place, bytes) = (self.shapes.body, group.place(), windows.len * group.size);
        let is_dense = windows.starts.len() == 1 && windows.len > 1;
        if !is_dense || body.objects[place] != Object::Given || self.prefetches == 0 {
            return;
        }
        let later = match self.shapes.loops_around(body.function.block_of(place)).next() {
            // Two turns on, if a grid-stride loop moves as far again as in the last.
            Some(header) if body.order[header].size >= LONG_TURN => {
                let now = self.build.cast(CastOp::PtrToInt, start, Type::I64);
                let last = self.read(Slot::Address(place), Type::I64);
                self.write(Slot::Address(place), now.into());
                let step = self.build.sub(now, last);
                let step = self.build.freeze(step);
                self.build.gep(Type::I16, start, &[step.into()]).into()
            }
            Some(_) => return,
            // The same place in the next group, whose turn comes after barriers or other rows.
            None => match self.shapes.tile.vectors_in_row() {
                Some(vectors) => {
                    self.plus(start, (i64::from(vectors) * bytes).max(2 * CACHE_LINE as i64))
                }
                None => return,
            },
        };
        self.prefetches -= 1;
        for offset in (0..bytes).step_by(CACHE_LINE) {
            // For reading, into all caches, of data.
            let [read, all, data] = [0, 3, 1].map(|it| self.int(Type::I32, it));
            let address = self.plus(later, offset);
            intrinsics::call(
                self.build,
                Intrinsic::Prefetch,
                &[Type::PTR],
                Type::VOID,
                &[address, read, all, data],
            );
        }
    }

    /// Stores `stored`, or else gives what each member loads. Element 0 is at `start`.
    fn through_windows(
        &mut self,
        group: &Group,
        windows: &Windows,
        start: Value,
        stored: &[Value],
        mask: Mask,
    ) -> Vec<Value> {
        let (cx, lanes, len) = (self.build.cx, self.lanes() as usize, windows.len as usize);
        let places: Vec<_> = windows.elements.iter().map(|&it| windows.place(it) as u32).collect();
        // For each place in the windows, the last lane of the last member that has it.
        let mut owners = vec![Indices::POISON_LANE; windows.starts.len() * len];
        (0..).zip(&places).for_each(|(owner, &place)| owners[place as usize] = owner);
        let values = group.is_store.then(|| self.concatenate(stored.to_vec()));
        let ty = if len == 1 { group.ty } else { cx.vector_type(group.ty, len as u32) };
        let mut loaded = Vec::new();
        for (first, owners) in windows.starts.iter().zip(owners.chunks(len)) {
            let address = self.plus(start, first * group.size);
            let has_gaps = owners.contains(&Indices::POISON_LANE);
            let active = (len > 1 && (mask.is_some() || group.is_store && has_gaps)).then(|| {
                let lane = |&owner: &u32| {
                    if owner == Indices::POISON_LANE { lanes as u32 } else { owner % lanes as u32 }
                };
                let (mask, none) = (self.mask_value(mask), cx.zero(self.wide(Type::I1)));
                Value::from(self.build.shuffle(
                    mask,
                    none,
                    &owners.iter().map(lane).collect::<Vec<_>>(),
                ))
            });
            let value = values.map(|values| self.pick(values, owners));
            loaded.push(self.plain(ty, address, group.align, value, active).into());
        }
        if group.is_store { Vec::new() } else { self.distribute(loaded, &places) }
    }

    /// Stores `value` or loads a `ty`, under `mask` if there is one.
    fn plain(
        &mut self,
        ty: Type,
        address: Value,
        align: Align,
        value: Option<Value>,
        mask: Option<Value>,
    ) -> Inst {
        let (build, types) = (&mut *self.build, [ty, Type::PTR]);
        match (value, mask) {
            (None, None) => build.load_aligned(ty, address, align),
            (Some(value), None) => build.store_aligned(value, address, align),
            (None, Some(mask)) => {
                let args = [address, mask, build.cx.poison(ty).into()];
                intrinsics::call(build, Intrinsic::MaskedLoad, &types, ty, &args)
            }
            (Some(value), Some(mask)) => intrinsics::call(
                build,
                Intrinsic::MaskedStore,
                &types,
                Type::VOID,
                &[value, address, mask],
            ),
        }
    }

    /// The elements of `vector` at `places`, as a scalar if there is one.
    pub(super) fn pick(&mut self, vector: Value, places: &[u32]) -> Value {
        let (cx, ty) = (self.build.cx, self.type_of(vector));
        match *places {
            [place] => self.build.extract_element(vector, cx.int(Type::I32, place.into())).into(),
            _ if places.iter().copied().eq(0..cx.member_count(ty).unwrap_or(0) as u32) => vector,
            _ => self.build.shuffle(vector, cx.poison(ty), places).into(),
        }
    }

    /// One vector of `parts`, which have one type, and then perhaps of poison.
    pub(super) fn concatenate(&mut self, mut parts: Vec<Value>) -> Value {
        while parts.len() > 1 {
            let (cx, ty) = (self.build.cx, self.type_of(parts[0]));
            let both: Vec<_> = (0..2 * cx.member_count(ty).unwrap_or(0) as u32).collect();
            let join = |pair: &[Value]| {
                self.build
                    .shuffle(pair[0], pair.get(1).copied().unwrap_or(cx.poison(ty).into()), &both)
                    .into()
            };
            parts = parts.chunks(2).map(join).collect();
        }
        parts[0]
    }

    /// The vector of each member, from the `places` of its lanes in all that was `loaded`.
    pub(super) fn distribute(&mut self, loaded: Vec<Value>, places: &[u32]) -> Vec<Value> {
        let (cx, ty, members) =
            (self.build.cx, self.type_of(loaded[0]), places.chunks(self.lanes() as usize));
        if cx.as_vector(ty).is_some() {
            let all = self.concatenate(loaded);
            return members.map(|places| self.pick(all, places)).collect();
        }
        let poison = Value::from(cx.poison(self.wide(ty)));
        let mut insert = |vector, (lane, &place): (i64, &u32)| {
            self.build
                .insert_element(vector, loaded[place as usize], cx.int(Type::I32, lane))
                .into()
        };
        members.map(|places| (0..).zip(places).fold(poison, &mut insert)).collect()
    }
}
