//! Emits the code that runs a body for one vector of work-items.
//!
//! [`control`] walks the blocks, [`values`] computes each instruction in its [`Form`], and
//! [`memory`] and [`gather`] make the accesses. What crosses an edge goes through a stack slot, and
//! `mem2reg` turns those into phis afterwards.
//!
//! Two invariants hold throughout. A block with any effect runs only if some lane is active, so a
//! uniform load or division may simply be made. And a mask is never poison, though the other lanes
//! of any value may be.

mod control;
mod gather;
mod memory;
mod values;

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use passwright_core::{IntOp, IntPredicate};
use passwright_ir::edit::weights;
use passwright_ir::{Block, Builder, CastOp, Constant, InsertPoint, Inst, Intrinsic, Type, Value};

pub(super) use self::values::sums_lanes;
use super::groups::Groups;
use super::intrinsics;
use super::shapes::Shapes;
use super::terms::Term;
use crate::convert::cpu::Vectors;

/// The lanes that are active. `None` stands for all.
pub(super) type Mask = Option<Value>;

/// What an instruction computes. Its [`Form`](super::shapes::Form) says which it has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Base,
    Holds,
    Vector,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    /// A part of a phi, or of a copy after a loop.
    Value(Inst, Part),
    /// The lanes that have come to a block.
    Mask(Block),
    /// Whether they have come, if all do or none.
    Reached(Block),
    /// Where an access was made the last time.
    Address(Inst),
}

/// What is computed where it is first needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Deferred {
    Term(Term),
    Vector(Value),
}

/// How often a branch is taken, for each time that it is not.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Odds {
    Unknown = 0,
    Likely = 4,
    Certain = 2000,
}

/// Where longer code may be spent on speed.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// How many more instructions of the body may be emitted a second time, without masks.
    pub duplicates: usize,
    /// Whether a gather may have code for each lane, and whether one after a failed guess may.
    pub has_fast_gathers: bool,
    pub has_fast_fallbacks: bool,
}

pub(super) struct Emitter<'a, 'b> {
    build: &'a mut Builder<'b>,
    shapes: &'a Shapes<'a>,
    groups: &'a Groups,
    vectors: Vectors,
    /// The ids of the first lane.
    ids: [Value; 4],
    parts: SecondaryMap<Inst, [Option<Value>; 3]>,
    slots: HashMap<Slot, Inst>,
    /// What has been computed in the blocks that dominate the current one, and in which order.
    cache: HashMap<Deferred, Value>,
    log: Vec<Deferred>,
    /// Where each loop that is being emitted starts again.
    loops: HashMap<Block, control::Restart>,
    allowance: Allowance,
    /// How many more accesses may be prefetched. A loop with many keeps the memory busy by itself.
    prefetches: u32,
}

impl<'a, 'b> Emitter<'a, 'b> {
    pub fn new(
        build: &'a mut Builder<'b>,
        shapes: &'a Shapes<'a>,
        groups: &'a Groups,
        vectors: Vectors,
        ids: [Value; 4],
        allowance: Allowance,
    ) -> Self {
        Self {
            build,
            shapes,
            groups,
            vectors,
            ids,
            parts: SecondaryMap::new(),
            slots: HashMap::new(),
            cache: HashMap::new(),
            log: Vec::new(),
            loops: HashMap::new(),
            allowance,
            prefetches: 8,
        }
    }

    /// Emits the body. If there is an `end`, only the lanes with lower ids along `axis` are active.
    pub fn emit(mut self, axis: usize, end: Option<Value>) {
        let mask = end.map(|end| {
            let left = self.build.sub(end, self.ids[axis]);
            let left = self.build.cast(CastOp::Trunc, left, Type::I32);
            let offsets =
                self.constants(Type::I32, |lane| self.shapes.tile.offset(axis, lane as u32).into());
            let left = self.splat(left.into());
            self.build.icmp(IntPredicate::Ult, offsets, left).into()
        });
        self.region(self.shapes.body.function.entry(), mask);
    }

    fn lanes(&self) -> u32 {
        self.shapes.tile.lanes()
    }

    fn wide(&self, ty: Type) -> Type {
        self.build.cx.vector_type(ty, self.lanes())
    }

    fn type_of(&self, value: Value) -> Type {
        self.build.function.value_type(self.build.cx, value)
    }

    fn int(&self, ty: Type, number: i64) -> Value {
        self.build.cx.int(ty, number).into()
    }

    /// The vector of `ty` that has `number` of each lane.
    fn constants(&self, ty: Type, number: impl Fn(usize) -> i64) -> Value {
        let lanes: Vec<_> =
            (0..self.lanes() as usize).map(|lane| self.build.cx.int(ty, number(lane))).collect();
        self.build.cx.aggregate(self.wide(ty), &lanes).into()
    }

    fn splat(&mut self, scalar: Value) -> Value {
        let (cx, ty) = (self.build.cx, self.wide(self.type_of(scalar)));
        if let Some(constant) = scalar.as_constant().filter(|_| self.type_of(scalar) != Type::PTR) {
            return cx.aggregate(ty, &vec![constant; self.lanes() as usize]).into();
        }
        let first = self.build.insert_element(cx.poison(ty), scalar, cx.int(Type::I32, 0));
        let zeros = vec![0; self.lanes() as usize];
        self.build.shuffle(first, cx.poison(ty), &zeros).into()
    }

    fn mask_value(&mut self, mask: Mask) -> Value {
        mask.unwrap_or_else(|| self.splat(Constant::TRUE.into()))
    }

    /// An integer with a bit for each lane.
    fn bits(&mut self, mask: Mask) -> Value {
        let ty = self.build.cx.int_type(self.lanes());
        match mask {
            Some(mask) => self.build.cast(CastOp::Bitcast, mask, ty).into(),
            None => self.int(ty, -1),
        }
    }

    fn any(&mut self, mask: Value) -> Value {
        let bits = self.bits(Some(mask));
        self.build.icmp(IntPredicate::Ne, bits, self.int(self.type_of(bits), 0)).into()
    }

    fn all(&mut self, mask: Value) -> Value {
        let bits = self.bits(Some(mask));
        self.build.icmp(IntPredicate::Eq, bits, self.int(self.type_of(bits), -1)).into()
    }

    /// The number of the lowest bit of `bits`, which are not zero.
    fn lowest(&mut self, bits: Value) -> Value {
        let ty = self.type_of(bits);
        intrinsics::call(self.build, Intrinsic::Cttz, &[ty], ty, &[bits, Constant::TRUE.into()])
            .into()
    }

    /// The first active lane.
    fn first_lane(&mut self, mask: Mask) -> Value {
        let Some(mask) = mask else { return self.int(Type::I32, 0) };
        let bits = self.bits(Some(mask));
        self.lowest(bits)
    }

    fn slot(&mut self, slot: Slot, ty: Type) -> Inst {
        let build = &mut *self.build;
        *self.slots.entry(slot).or_insert_with(|| {
            let start = InsertPoint::Start(build.function.entry());
            Builder::new(build.function, build.cx, start).alloca(ty)
        })
    }

    fn read(&mut self, slot: Slot, ty: Type) -> Value {
        let slot = self.slot(slot, ty);
        self.build.load(ty, slot).into()
    }

    fn write(&mut self, slot: Slot, value: Value) {
        let slot = self.slot(slot, self.type_of(value));
        self.build.store(value, slot);
    }

    /// Emits code from which what follows can use no value.
    fn scoped<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.log.len();
        let result = emit(self);
        for key in self.log.drain(start..) {
            self.cache.remove(&key);
        }
        result
    }

    /// Emits `arm(true)` and `arm(false)` under `condition`, and gives the phis of their results.
    fn choose(
        &mut self,
        condition: Value,
        odds: Odds,
        mut arm: impl FnMut(&mut Self, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        let [yes, no, join] = [(); 3].map(|()| self.build.function.add_block());
        let branch = self.build.branch(condition, yes, no);
        if odds != Odds::Unknown {
            weights::set(self.build.function, self.build.cx, branch, Some(vec![odds as u64, 1]));
        }
        let [yes, no] = [(yes, true), (no, false)].map(|(block, holds)| {
            self.build.switch_to(block);
            let results = self.scoped(|this| arm(this, holds));
            let end = self.build.block();
            self.build.jump(join);
            results.into_iter().map(move |result| (result, end))
        });
        self.build.switch_to(join);
        yes.zip(no).map(|(a, b)| self.build.phi(self.type_of(a.0), &[a, b]).into()).collect()
    }

    fn when(&mut self, condition: Value, mut emit: impl FnMut(&mut Self)) {
        self.choose(condition, Odds::Unknown, |this, holds| {
            if holds {
                emit(this);
            }
            Vec::new()
        });
    }

    /// A loop that emits `step` for the number of each active lane. Unless `ty` is void, gives the
    /// vector of the results. `step` may ask for no value that is deferred.
    fn each_lane(
        &mut self,
        mask: Mask,
        ty: Type,
        step: impl FnOnce(&mut Self, Value) -> Inst,
    ) -> Option<Value> {
        let (bits, before) = (self.bits(mask), self.build.block());
        let (cx, [turn, after]) =
            (self.build.cx, [(); 2].map(|()| self.build.function.add_block()));
        self.build.jump(turn);
        let (int, wide) = (self.type_of(bits), (ty != Type::VOID).then(|| self.wide(ty)));
        let left = self.build.switch_to(turn).phi(int, &[(bits, before)]);
        let so_far = wide.map(|wide| self.build.phi(wide, &[(cx.poison(wide).into(), before)]));
        let lane = self.lowest(left.into());
        let result = step(self, lane);
        let results = so_far.map(|so_far| {
            let results = self.build.insert_element(so_far, result, lane);
            self.build.function.add_phi_input(so_far, results, turn);
            results.into()
        });
        let below = self.build.int_op(IntOp::Add, left, cx.int(int, -1));
        let rest = self.build.and(left, below);
        self.build.function.add_phi_input(left, rest, turn);
        let is_more = self.build.icmp(IntPredicate::Ne, rest, cx.zero(int));
        self.build.branch(is_more, turn, after);
        self.build.switch_to(after);
        results
    }
}
