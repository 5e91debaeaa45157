//! Runs the work-items of a piece as the lanes of vectors.
//!
//! ```text
//!                                  for (id = 0; id + 16 <= size; id += 16) {
//! i = first + id                     m = first + id + <0, 1, ..., 15> < n
//! if (i < n)                 =>      if (all(m))      out[first + id ..] = 2 * in[first + id ..]
//!   out[i] = 2 * in[i]               else if (any(m)) the same, with the mask m
//!                                  }
//!                                  the same for the ids that are left, with a mask
//! ```
//!
//! The method is that of Karrenberg and Hack, "Whole-Function Vectorization" (2011), and uniform
//! branches are kept as in Moll and Hack, "Partial Control-Flow Linearization" (2018).
//!
//! It is legal because lanes that run in step are one of the orders in which work-items may run
//! between two barriers, provided that none waits for another. A lane that is not active must have
//! no effect: it accesses no memory, makes no call and divides by no zero.
//!
//! The steps: [`body`] copies the piece into a normal form, with vector types [`split`] into scalars,
//! and [`order`] lines up its blocks. For each way to lay lanes over the group ([`tiles`]),
//! [`shapes`] finds the [`patterns`] of values and where lanes part, [`groups`] and [`windows`] plan
//! the accesses, and [`cost`] estimates the time. [`emit`] writes the cheapest, unless scalar code is.

mod body;
mod cost;
mod emit;
mod facts;
mod groups;
mod intrinsics;
mod order;
mod patterns;
mod shapes;
mod split;
mod terms;
mod tiles;
mod windows;

use passwright_core::{Flags, IntPredicate};
use passwright_ir::{Builder, Context, Function, InsertPoint, Inst, Type, Value};

pub(super) use self::body::Body;
use self::cost::Estimate;
use self::emit::{Allowance, Emitter};
use self::groups::Groups;
use self::shapes::Shapes;
use self::tiles::Space;
pub(super) use self::tiles::{MOST_LANES, Tile, Tiling};
use super::Runtime;
use super::cpu::Vectors;
use super::pieces::Piece;
use super::prepare::Form;
use super::warps::LocalMemory;

/// Another tiling, or twice the lanes, must take less than this part of the time.
const CLEAR_GAIN: f32 = 0.92;
/// So must lanes beside scalar code, which LLVM improves more, and compiles sooner.
const WORTH_LANES: f32 = 0.8;
/// These bound LLVM's time. They are the most machine instructions in vector code of any kind, in
/// code that is wider than the CPU's registers or has fast gathers where a guess fails, and in code
/// whose last, partial vector has fast gathers.
const LARGEST: usize = 10_000;
const LARGEST_LAVISH: usize = 4000;
const LARGEST_WITH_FAST_TAIL: usize = 1500;

/// What all pieces of a kernel share.
pub(super) struct Setting<'a> {
    pub cx: &'a Context,
    pub form: &'a Form,
    pub runtime: &'a Runtime,
    pub memory: &'a LocalMemory<'a>,
    pub vectors: Vectors,
    /// The number of lanes that the user asks for, whatever they cost.
    pub lanes: Option<u32>,
}

/// Why a piece is not run in lanes.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("only one work-item runs this")]
    Single,
    #[error("work-items print one after another")]
    Prints(Inst),
    #[error("a loop has several ways in")]
    Irreducible,
    #[error("a loop has no way out")]
    Endless,
    #[error("conditions or loops are nested too deeply")]
    TooDeep,
    #[error("vector code would take LLVM too long to compile")]
    TooLarge,
    #[error("a switch has too many cases")]
    LargeSwitch,
    #[error("this takes or gives a struct or a vector that can't be taken apart")]
    Type(Option<Inst>),
    #[error("this would make lanes slower")]
    Slower(Option<Inst>),
}

impl Refusal {
    /// The instruction at fault.
    pub fn cause(self) -> Option<Inst> {
        match self {
            Self::Type(inst) | Self::Slower(inst) => inst,
            Self::Prints(inst) => Some(inst),
            _ => None,
        }
    }
}

/// The code for vectors of one width.
struct Version<'a> {
    shapes: Shapes<'a>,
    groups: Groups,
    estimate: Estimate,
}

impl Version<'_> {
    fn full_size(&self) -> usize {
        self.estimate.size + self.estimate.fallbacks
    }

    /// How much code it may have, for vectors that are whole or for the last one.
    fn allowance(&self, is_whole: bool) -> Allowance {
        let body = self.shapes.body.order[self.shapes.body.function.entry()].size;
        let has_fast_gathers = is_whole || self.full_size() <= LARGEST_WITH_FAST_TAIL;
        Allowance {
            duplicates: body * LARGEST_LAVISH.min(2 * self.full_size()) / self.full_size().max(1),
            has_fast_gathers,
            has_fast_fallbacks: has_fast_gathers && self.full_size() <= LARGEST_LAVISH,
        }
    }
}

pub(super) struct Plan<'a> {
    pub tiling: Tiling,
    /// The ids along its axis, if that is known.
    count: Option<u32>,
    /// Vectors of several registers, which take as many work-items as they can.
    wide: Option<Version<'a>>,
    narrow: Version<'a>,
}

impl<'a> Plan<'a> {
    /// Chooses how to run `piece` of `function`, of which `body` is the copy.
    pub fn new(
        function: &Function,
        setting: &Setting<'a>,
        piece: &Piece,
        body: &'a Body,
    ) -> Result<Self, Refusal> {
        let space = Space::of(setting, piece);
        let version = |tiling, lanes| {
            let shapes = Shapes::new(body, setting.cx, space.tile(tiling, lanes))?;
            let groups = Groups::find(&shapes);
            let mut estimate = cost::estimate(function, setting, &shapes, &groups);
            if let Some(count) = space.count(tiling.axis) {
                let extent = shapes.tile.extents[tiling.axis];
                estimate.lanes *= count.next_multiple_of(extent) as f32 / count as f32;
            }
            Ok(Version { shapes, groups, estimate })
        };
        let plan = |tiling: Tiling, narrow| Self {
            tiling,
            count: space.count(tiling.axis),
            wide: None,
            narrow,
        };
        if !piece.barriers.is_empty() {
            let warps = Tiling { axis: Tile::LINEAR, row: None };
            return plan(warps, version(warps, setting.form.warp_size)?).within_limit();
        }

        let (lanes, mut best) = (setting.lanes.unwrap_or(setting.vectors.lanes()), None::<Self>);
        for tiling in space.tilings(lanes) {
            let candidate = plan(tiling, version(tiling, lanes)?);
            if best.as_ref().is_none_or(|best| candidate.cycles() < best.cycles() * CLEAR_GAIN) {
                best = Some(candidate);
            }
        }
        let mut best = best.ok_or(Refusal::Single)?;
        if setting.lanes.is_some() {
            return best.within_limit();
        }
        for factor in [2, 4].into_iter().filter(|&it| lanes * it <= MOST_LANES) {
            let tile = space.tile(best.tiling, lanes * factor);
            if tile.lanes() < lanes * factor
                || space.most(best.tiling.axis) < tile.extents[best.tiling.axis]
            {
                break;
            }
            let wide = version(best.tiling, lanes * factor)?;
            if wide.full_size() <= LARGEST_LAVISH
                && wide.estimate.lanes < best.cycles() * CLEAR_GAIN
            {
                best.wide = Some(wide);
            }
        }
        let Estimate { scalar, worst, .. } = best.narrow.estimate;
        if best.cycles() < scalar * WORTH_LANES {
            best.within_limit()
        } else {
            Err(Refusal::Slower(worst.map(|it| it.0)))
        }
    }

    fn within_limit(self) -> Result<Self, Refusal> {
        if self.narrow.estimate.size <= LARGEST { Ok(self) } else { Err(Refusal::TooLarge) }
    }

    fn widest(&self) -> &Version<'a> {
        self.wide.as_ref().unwrap_or(&self.narrow)
    }

    fn cycles(&self) -> f32 {
        self.widest().estimate.lanes
    }

    pub fn lanes(&self) -> u32 {
        self.widest().shapes.tile.lanes()
    }

    /// Emits the loops that take the ids from `start` to `end` along the tiling's axis. `ids` are
    /// those along the other axes.
    pub fn emit(
        &self,
        build: &mut Builder<'_>,
        vectors: Vectors,
        mut ids: [Value; 4],
        [start, end]: [Value; 2],
    ) {
        let (cx, axis, mut left) = (build.cx, self.tiling.axis, self.count);
        let entry = InsertPoint::Start(build.function.entry());
        let next = Builder::new(build.function, cx, entry).alloca(Type::I64);
        build.store(start, next);
        let whole = self.wide.iter().chain([&self.narrow]).map(|version| (version, true));
        for (version, is_whole) in whole.chain([(&self.narrow, false)]) {
            let extent = version.shapes.tile.extents[axis];
            if left.is_some_and(|left| left < if is_whole { extent } else { 1 }) {
                continue;
            }
            left = left.map(|left| left % extent);
            let [test, turn, after] = [(); 3].map(|()| build.function.add_block());
            build.jump(test);
            ids[axis] = build.switch_to(test).load(Type::I64, next).into();
            let following = build
                .with(Flags::NUW | Flags::NSW)
                .add(ids[axis], cx.int(Type::I64, extent.into()));
            let is_more = match is_whole {
                true => build.icmp(IntPredicate::Ule, following, end),
                false => build.icmp(IntPredicate::Ult, ids[axis], end),
            };
            build.branch(is_more, turn, after);
            build.switch_to(turn).store(following, next);
            Emitter::new(
                build,
                &version.shapes,
                &version.groups,
                vectors,
                ids,
                version.allowance(is_whole),
            )
            .emit(axis, (!is_whole).then_some(end));
            build.jump(if is_whole { test } else { after });
            build.switch_to(after);
        }
    }
}
