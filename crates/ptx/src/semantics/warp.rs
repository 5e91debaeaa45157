//! Barriers, and what threads exchange when they meet.

use passwright_interp::threads::{Agreement, Barrier, Bits, Fences, Hazard, Pause};
use smallvec::{SmallVec, smallvec};

use super::code::{Action, Code, Exchange, Op};
use super::machine::{Machine, Thread};
use super::{Step, compute, matrix, undefined};
use crate::arith::truncate;
use crate::isa::{Mnemonic, Modifier, Opcode, Type};

/// The sources or the results of one lane.
pub(super) type Values = SmallVec<[Bits; 4]>;

impl<'p, 'a> Machine<'p, 'a> {
    pub fn barrier(&mut self, op: &Op<'_>) -> Step<Pause> {
        let id = self.demand(op.from[0], 32, "the number of a barrier")?;
        let count = self.demand(op.from[1], 32, "the thread count of a barrier")? as u32;
        if id >= Barrier::COUNT.into() || !count.is_multiple_of(32) {
            return undefined(format!("barrier {id} for {count} threads does not exist"));
        }
        let is_aligned = op.inst.opcode == Opcode::Bar || op.inst.has(Modifier::Aligned);
        let barrier = Barrier {
            id: id as u8,
            threads: (count > 0).then_some(count),
            waits: !op.inst.has(Modifier::Arrive),
            place: self.place(),
            path: 0,
            agreement: if is_aligned { Agreement::Warp } else { Agreement::None },
            fences: Fences::ALL,
        };
        self.thread.events += 1;
        self.thread.frame_mut().pc += usize::from(!barrier.waits);
        Ok(Pause::Barrier(barrier))
    }

    pub fn wait_for_lanes(&mut self, code: &Code<'_>, op: &Op<'_>, has_mask: bool) -> Step<Pause> {
        let (Some(&mask), place) = (code.sources(op).last().filter(|_| has_mask), self.place())
        else {
            return Ok(Pause::Converge { fences: Fences::NONE, place: self.place() });
        };
        let mask = self.demand(mask, 32, "a mask of lanes")?;
        let orders_memory = matches!(op.action, Action::Exchange(Exchange::Sync, _));
        Ok(Pause::Warp {
            mask,
            fences: if orders_memory { Fences::ALL } else { Fences::NONE },
            place,
        })
    }

    /// The operation that a thread waits at.
    fn waits_at(&self, thread: &Thread) -> (&'p Code<'a>, &'p Op<'a>) {
        let code = &self.program.codes[thread.frame().code];
        (code, &code.ops[thread.frame().pc])
    }

    /// Gives the threads that have met their results, and moves them on.
    pub fn meet(&mut self, threads: &mut [Thread], met: &[u32]) -> Step {
        let first = self.waits_at(&threads[met[0] as usize]).1;
        let Action::Exchange(kind, _) = first.action else {
            self.leave_barrier(threads, met);
            return Ok(());
        };
        let (mut lanes, mut present): ([Values; 32], u32) = (Default::default(), 0);
        for &id in met {
            let thread = &threads[id as usize];
            let (code, op) = self.waits_at(thread);
            let is_alike = std::ptr::eq(op, first)
                || (op.inst.mnemonic == first.inst.mnemonic
                    && op.sources.len() == first.sources.len());
            if !is_alike {
                let (one, other) = (&first.inst.mnemonic, &op.inst.mnemonic);
                self.thread = std::mem::take(&mut threads[id as usize]);
                return undefined(format!("lanes at `{one}` and at `{other}` wait for each other"));
            }
            lanes[id as usize % 32] =
                code.sources(op).iter().map(|&slot| thread.get(slot)).collect();
            present |= 1 << (id % 32);
        }
        let mut absent = (0..32).filter(|lane| present >> lane & 1 == 0);
        absent.try_for_each(|lane| {
            lanes[lane] = smallvec![Bits::UNDEF; first.sources.len()];
            self.spend(1)
        })?;
        let warp = Warp { op: first.inst, lanes: &lanes, present };
        let (product, common) = match kind {
            Exchange::Multiply(product) => (Some(product.multiply(first.inst, &lanes)), None),
            _ => (None, warp.common(kind)),
        };
        self.spend(if product.is_some() { 1 << 10 } else { 2 * met.len() as u64 })?;
        for &id in met {
            let (thread, lane) = (&mut threads[id as usize], id as usize % 32);
            let (code, op) = self.waits_at(thread);
            let own = product.as_ref().map(|all| &all[lane]).or(common.as_ref()).cloned();
            let mut values = own.or_else(|| warp.own(kind, lane)).unwrap_or_default();
            let reads_absent_lane = matches!(kind, Exchange::Shuffle)
                && warp.shuffle_source(lane).is_some_and(|(source, _)| present >> source & 1 == 0);
            if reads_absent_lane && self.world.is_none() {
                std::mem::swap(&mut self.thread, thread);
                self.suspect(self.scheduler.fault(
                    Hazard::AbsentLane,
                    id,
                    self.place(),
                    "shuffles",
                ))?;
                std::mem::swap(&mut self.thread, thread);
                values[0] = if self.warn.is_some() { Bits::new(0) } else { Bits::UNDEF };
            }
            for (index, &slot) in code.results(op).iter().enumerate() {
                thread.set(slot, *values.get(index).unwrap_or(&Bits::UNDEF));
            }
            thread.frame_mut().pc += 1;
        }
        Ok(())
    }

    fn leave_barrier(&self, threads: &mut [Thread], met: &[u32]) {
        let vote = |&id: &u32| {
            let thread = &threads[id as usize];
            defined(thread.get(self.waits_at(thread).1.from[2]), Type::Pred)
        };
        let count: Option<u64> = met.iter().map(vote).sum();
        for &id in met {
            let thread = &mut threads[id as usize];
            let op = self.waits_at(thread).1;
            let result = count.map(|count| match () {
                () if op.inst.has(Modifier::And) => (count == met.len() as u64).into(),
                () if op.inst.has(Modifier::Or) => (count > 0).into(),
                () => count,
            });
            thread.set(op.to, result.map_or(Bits::UNDEF, Bits::new));
            thread.frame_mut().pc += 1;
        }
    }
}

fn defined(bits: Bits, ty: Type) -> Option<u64> {
    (truncate(bits.undef, ty) == 0).then(|| truncate(bits.value, ty))
}

/// The sources of each lane at an exchange. Results are `None` if they are uninitialised.
struct Warp<'w> {
    op: &'w Mnemonic,
    lanes: &'w [Values; 32],
    present: u32,
}

impl Warp<'_> {
    /// Each lane that takes part, with its first source.
    fn firsts(&self, ty: Type) -> impl Iterator<Item = Option<(usize, u64)>> {
        let lanes = (0..32).filter(|lane| self.present >> lane & 1 != 0);
        lanes.map(move |lane| Some((lane, defined(self.lanes[lane][0], ty)?)))
    }

    /// The mask of the lanes whose first source is `wanted`.
    fn lanes_with(&self, wanted: u64, ty: Type) -> Option<u64> {
        self.firsts(ty).map(|found| found.map(|(lane, own)| u64::from(own == wanted) << lane)).sum()
    }

    /// The results, where every lane gets the same.
    fn common(&self, kind: Exchange) -> Option<Values> {
        let (op, present) = (self.op, u64::from(self.present));
        let value = match kind {
            Exchange::ActiveMask => present,
            Exchange::Vote => match self.lanes_with(1, Type::Pred)? {
                votes if op.has(Modifier::Ballot) => votes,
                votes if op.has(Modifier::All) => (votes == present).into(),
                votes if op.has(Modifier::Any) => (votes != 0).into(),
                votes => (votes == 0 || votes == present).into(),
            },
            Exchange::Reduce => {
                let values = self.firsts(op.ty()?).map(|found| found.map(|(_, value)| value));
                values.reduce(|all, one| compute::update(op, all?, one?, 0, false))??
            }
            _ => return None,
        };
        Some(smallvec![Bits::new(value)])
    }

    /// The lane that a shuffle reads for `lane`, and whether the one that it asks for is in range.
    fn shuffle_source(&self, lane: usize) -> Option<(usize, bool)> {
        let (op, own) = (self.op, &self.lanes[lane]);
        let (b, c) = (defined(own[1], Type::B32)? as i64 & 31, defined(own[2], Type::B32)? as i64);
        let (lane, segment) = (lane as i64, c >> 8 & 31);
        let bound = lane & segment | c & 31 & !segment;
        let source = match () {
            () if op.has(Modifier::Up) => lane - b,
            () if op.has(Modifier::Down) => lane + b,
            () if op.has(Modifier::Bfly) => lane ^ b,
            () => lane & segment | b & !segment,
        };
        let is_valid = if op.has(Modifier::Up) { source >= bound } else { source <= bound };
        Some((if is_valid { source } else { lane } as usize, is_valid))
    }

    fn own(&self, kind: Exchange, lane: usize) -> Option<Values> {
        let (op, lanes, own) = (self.op, self.lanes, &self.lanes[lane]);
        let pair = |value, holds: bool| smallvec![value, Bits::new(holds.into())];
        let (is_transposed, position) = (op.has(Modifier::Trans), (lane / 4, lane % 4));
        Some(match kind {
            Exchange::Shuffle => {
                let (source, is_valid) = self.shuffle_source(lane)?;
                pair(lanes[source][0], is_valid)
            }
            Exchange::Match => {
                let alike = self.lanes_with(defined(own[0], op.ty()?)?, op.ty()?)?;
                let is_all = alike == self.present.into();
                pair(Bits::new(if op.has(Modifier::Any) || is_all { alike } else { 0 }), is_all)
            }
            Exchange::Elect => {
                let leader = self.present.trailing_zeros();
                pair(Bits::new(leader.into()), leader as usize == lane)
            }
            Exchange::Scatter => {
                let tile = |nth: usize| move |row: usize, index: usize| lanes[8 * nth + row][index];
                (0..4).map(|nth| matrix::register(tile(nth), position, is_transposed)).collect()
            }
            Exchange::Gather => {
                let nth = (lane / 8).min(own.len() - 1);
                let tile = |row: usize, index: usize| lanes[4 * row + index][nth];
                (0..4)
                    .map(|index| matrix::register(tile, (lane % 8, index), is_transposed))
                    .collect()
            }
            Exchange::Transpose => {
                smallvec![matrix::register(|row, index| lanes[4 * row + index][0], position, true)]
            }
            _ => return None,
        })
    }
}
