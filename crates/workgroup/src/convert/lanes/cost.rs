//! Estimates the cycles that one work-item takes, in a lane and in scalar code.
//!
//! The figures are rough reciprocal throughputs of recent x86 cores. They have only to show where
//! gathers, shuffles and calls for each lane outweigh the arithmetic that lanes share. A block takes
//! at least a part of its longest chain of latencies, which is what makes wider vectors pay.

use cranelift_entity::SecondaryMap;
use passwright_core::{FloatOp, IntOp};
use passwright_ir::edit::{terminator, weights};
use passwright_ir::{Block, Context, Function, Inst, Intrinsic, Op, Type, Value};

use super::groups::{Group, Groups};
use super::shapes::{Form, Parting, Shapes};
use super::windows::Windows;
use super::{Setting, Tile, intrinsics};
use crate::Primitive;
use crate::convert::atomics;

/// The turns that a loop is taken to make.
const TURNS: f32 = 12.0;
/// How often a guessed pattern is taken to fail.
const WRONG_GUESSES: f32 = 0.2;
/// For each lane: moving an address out of a vector, the access, and moving a value in or out.
const GATHER: f32 = 2.2;
/// The part of a chain of latencies that no other work-item's code hides.
const EXPOSED: f32 = 0.5;

#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    pub lanes: f32,
    pub scalar: f32,
    /// The machine instructions of one copy of the vector code, if a failed guess is a short loop.
    pub size: usize,
    /// How many more there are if it is a fast gather.
    pub fallbacks: usize,
    /// The instruction of the piece on which lanes lose most, and how much.
    pub worst: Option<(Inst, f32)>,
}

struct Model<'a> {
    shapes: &'a Shapes<'a>,
    groups: &'a Groups,
    setting: &'a Setting<'a>,
    source: &'a Function,
    lanes: f32,
}

pub(super) fn estimate(
    source: &Function,
    setting: &Setting<'_>,
    shapes: &Shapes<'_>,
    groups: &Groups,
) -> Estimate {
    let model = Model { shapes, groups, setting, source, lanes: shapes.tile.lanes() as f32 };
    let (body, mut total) =
        (shapes.body, Estimate { lanes: 2.0, scalar: 0.5, ..Estimate::default() });
    let (mut frequencies, mut ready) =
        (SecondaryMap::<Block, [f32; 2]>::new(), SecondaryMap::<Inst, f32>::new());
    let mut last_source = None;
    for &block in &body.order.blocks {
        let outer = body.order[block].parent.map_or([1.0; 2], |parent| frequencies[parent]);
        let share = model.share(block);
        frequencies[block] = [outer[0] * share[0], outer[1] * share[1]];
        // Wide vectors also fetch more of each cache line and page that a turn of a loop moves to.
        let overhead = if body.order[block].is_header { 4.0 } else { 0.0 };
        let ([in_lanes, in_scalar], mut sums, mut latency) =
            (frequencies[block], [overhead, 0.0], 0f32);
        for inst in body.function.insts(block) {
            let origin = body.sources[inst];
            let is_first = std::mem::replace(&mut last_source, origin) != origin;
            let own = [
                model.in_lanes(inst),
                origin.filter(|_| is_first).map_or(0.0, |it| model.in_scalar(inst, it)),
            ];
            sums = [sums[0] + own[0], sums[1] + own[1]];
            let [size, fallback] = model.size(inst);
            (total.size, total.fallbacks) = (total.size + size, total.fallbacks + fallback);
            let loss = own[0] * in_lanes / model.lanes - own[1] * in_scalar;
            if let Some(origin) = origin.filter(|_| total.worst.is_none_or(|worst| loss > worst.1))
            {
                total.worst = Some((origin, loss));
            }
            let operands = body.function.operands(inst).iter().filter_map(|it| it.as_inst());
            let start = operands
                .filter(|&it| body.function.block_of(it) == block)
                .map(|it| ready[it])
                .fold(0.0, f32::max);
            ready[inst] = start + model.latency(inst);
            latency = latency.max(ready[inst]);
        }
        total.lanes += in_lanes * sums[0].max(latency * EXPOSED);
        total.scalar += in_scalar * sums[1].max(latency * EXPOSED);
    }
    let spilt = 1.0 - setting.vectors.registers as f32 / model.most_live();
    total.lanes *= (1.0 + spilt.max(0.0)) / model.lanes;
    total
}

impl Model<'_> {
    /// How often `block` runs for each run of its parent: for a vector, and for one work-item.
    fn share(&self, block: Block) -> [f32; 2] {
        let (body, arrival) = (self.shapes.body, self.shapes.arrivals[block]);
        let node = &body.order[block];
        if node.is_header {
            let waiting =
                if arrival.apart == Parting::Often { 0.15 * self.lanes.log2() } else { 0.0 };
            return [TURNS * (1.0 + waiting), TURNS];
        }
        let Some(branch) = node.parent.map(|it| terminator(&body.function, it)) else {
            return [1.0; 2];
        };
        let (chance, parting) = match (node.is_direct, body.function.operands(branch)) {
            (true, &[condition, yes, _]) => {
                let stated = body.sources[branch]
                    .and_then(|it| weights::of(self.source, self.setting.cx, it));
                let chance = match stated.as_deref() {
                    Some(&[a, b]) if a + b > 0 => {
                        (if yes == block.into() { a } else { b }) as f32 / (a + b) as f32
                    }
                    _ => 0.6,
                };
                (chance, self.shapes.parting(condition))
            }
            (false, _) if node.may_be_passed => (0.8, arrival.partial),
            _ => return [1.0; 2],
        };
        [if parting == Parting::Often { (chance * self.lanes).min(0.95) } else { chance }, chance]
    }

    /// The vector registers that one value for each lane fills.
    fn registers(&self, ty: Type) -> f32 {
        let bytes = if ty == Type::I1 { 1 } else { self.setting.cx.store_size(ty).unwrap_or(0) };
        (bytes as f32 * self.lanes / self.setting.vectors.bytes as f32).max(1.0)
    }

    /// What `inst` adds to [`Estimate::size`] and to [`Estimate::fallbacks`].
    fn size(&self, inst: Inst) -> [usize; 2] {
        let Some(group) = self.groups.of(inst) else {
            let is_vector = self.shapes[inst].form >= Form::Tracked;
            return [
                if is_vector {
                    self.registers(self.shapes.body.function.inst(inst).ty) as usize
                } else {
                    1
                },
                0,
            ];
        };
        let (registers, gather) =
            (self.registers(group.ty) as usize, 4 * self.lanes as usize / group.members.len());
        let windows = Windows::plan(self.shapes, group, self.setting.vectors, false);
        match windows.zip(self.shapes.pattern(group.members[0].address)) {
            Some((windows, pattern)) => {
                let test = if pattern.is_exact() { 0 } else { 8 + 4 * registers };
                [
                    registers + 2 * windows.starts.len() / group.members.len() + test,
                    if pattern.is_guess { gather } else { 0 },
                ]
            }
            None => [registers + gather, 0],
        }
    }

    fn latency(&self, inst: Inst) -> f32 {
        match (self.shapes[inst].form, self.shapes.body.function.op(inst)) {
            (Form::Deferred | Form::Scalar, _) | (_, Op::Phi) => 0.0,
            (_, Op::Float(_) | Op::Call(_) | Op::Int(IntOp::Mul)) => 4.0,
            _ => 1.0,
        }
    }

    /// The cycles of `origin` in the piece, from which `inst` was made.
    fn in_scalar(&self, inst: Inst, origin: Inst) -> f32 {
        let (source, cx, function) = (self.source, self.setting.cx, &self.shapes.body.function);
        if function.op(inst) == Op::Branch {
            return if self.shapes.parting(function.operand(inst, 0)) == Parting::Often {
                3.0
            } else {
                0.7
            };
        }
        let ty = source.memory_access(cx, origin).map_or(source.inst(origin).ty, |it| it.ty);
        let registers =
            (cx.store_size(ty).unwrap_or(0) as f32 / self.setting.vectors.bytes as f32).max(1.0);
        // What all work-items share is mostly computed before their loop, and what is linear is stepped.
        let is_division = matches!(source.op(origin), Op::Int(op) if op.can_trap());
        scalar_cycles(source, cx, origin)
            * match self.shapes[inst].form {
                Form::Deferred if !is_division => 0.4,
                Form::Scalar => 0.4,
                _ => registers,
            }
    }

    fn in_lanes(&self, inst: Inst) -> f32 {
        let (shapes, cx, function) = (self.shapes, self.setting.cx, &self.shapes.body.function);
        if let Some(group) = self.groups.of(inst) {
            return if group.place() == inst { self.access(group) } else { 0.0 };
        }
        let needs_vector =
            |user: Inst| shapes[user].form >= Form::Tracked && self.groups.of(user).is_none();
        match (function.op(inst), shapes[inst].form) {
            (Op::Jump | Op::Ret, _) => 0.0,
            (Op::Branch, _) => {
                if shapes.is_uniform(function.operand(inst, 0)) {
                    0.7
                } else {
                    2.5
                }
            }
            (_, Form::Deferred) if function.users(inst).any(needs_vector) => {
                self.registers(function.inst(inst).ty)
            }
            (_, Form::Deferred | Form::Scalar) => scalar_cycles(function, cx, inst) * 0.5,
            _ => self.vector_cycles(inst),
        }
    }

    fn vector_cycles(&self, inst: Inst) -> f32 {
        let (cx, function) = (self.setting.cx, &self.shapes.body.function);
        let (data, operands) = (function.inst(inst), function.operands(inst));
        let type_of = |value: &Value| function.value_type(cx, *value);
        let values = operands
            .iter()
            .skip(matches!(data.op, Op::Call(_)).into())
            .filter(|it| it.as_block().is_none());
        let registers =
            values.map(type_of).chain([data.ty]).map(|ty| self.registers(ty)).fold(1.0, f32::max);
        let (bits, is_constant) =
            (cx.int_width(data.ty).unwrap_or(0), function.is_speculatable(cx, inst));
        let each_lane = self.lanes * (scalar_cycles(function, cx, inst) + 2.5);
        match data.op {
            Op::Phi | Op::Freeze => 0.2 * registers,
            Op::Int(op) if op.can_trap() && bits > 32 => each_lane,
            Op::Int(op) if op.can_trap() => {
                if is_constant {
                    5.0 * registers
                } else {
                    2.5 * self.lanes
                }
            }
            Op::Int(IntOp::Mul) if bits > 32 => 2.0 * registers,
            Op::Int(IntOp::Mul) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) => registers,
            Op::Float(FloatOp::Div) => registers * self.setting.vectors.bytes as f32 / 5.0,
            Op::Float(FloatOp::Rem) => each_lane,
            Op::Int(_) | Op::Float(_) | Op::FNeg | Op::Select | Op::GetElementPtr(_) => {
                0.6 * registers
            }
            _ if Primitive::called_by(function, cx, inst).is_some() => registers,
            _ if super::emit::sums_lanes(self.shapes, inst) => {
                scalar_cycles(function, cx, inst) + 8.0
            }
            _ => function
                .intrinsic(cx, inst)
                .and_then(intrinsics::cycles)
                .map_or(each_lane, |it| it * registers),
        }
    }

    fn access(&self, group: &Group) -> f32 {
        let gather =
            self.lanes * GATHER + (group.members.len() - 1) as f32 * self.registers(group.ty) * 3.0;
        let Some(windows) = Windows::plan(self.shapes, group, self.setting.vectors, false) else {
            return gather;
        };
        let pattern =
            self.shapes.pattern(group.members[0].address).expect("windows need a pattern");
        match (pattern.is_exact(), pattern.is_guess) {
            (true, _) => windows.cycles,
            (false, false) => windows.cycles + 0.5,
            // A kernel is written so that x moves through memory.
            _ if self.shapes.tile.extents[0] * self.shapes.tile.extents[Tile::LINEAR] == 1 => {
                gather
            }
            // The more lanes, the likelier one is at an edge.
            (false, true) => {
                windows.cycles + 1.0 + gather * WRONG_GUESSES * (1.0 + self.lanes / 64.0)
            }
        }
    }

    /// The most vector registers that are live at once, as if the blocks were one line.
    fn most_live(&self) -> f32 {
        let (body, mut ends) = (self.shapes.body, SecondaryMap::<Inst, usize>::new());
        let insts: Vec<_> =
            body.order.blocks.iter().flat_map(|&it| body.function.insts(it)).collect();
        let mut places = SecondaryMap::<Inst, usize>::new();
        for (place, &inst) in insts.iter().enumerate() {
            places[inst] = place;
            body.function
                .operands(inst)
                .iter()
                .filter_map(|it| it.as_inst())
                .for_each(|it| ends[it] = place);
        }
        let mut changes = vec![0.0; insts.len() + 1];
        for &inst in insts
            .iter()
            .filter(|&&it| self.shapes[it].form >= Form::Tracked && ends[it] > places[it])
        {
            let registers = self.registers(body.function.inst(inst).ty);
            changes[places[inst]] += registers;
            changes[ends[inst]] -= registers;
        }
        changes
            .into_iter()
            .fold((0.0, 1.0), |(live, most), change| (live + change, f32::max(most, live + change)))
            .1
    }
}

fn scalar_cycles(function: &Function, cx: &Context, inst: Inst) -> f32 {
    match function.op(inst) {
        Op::Phi | Op::Freeze | Op::Jump | Op::Ret => 0.0,
        Op::GetElementPtr(_) | Op::Cast(_) => 0.2,
        Op::Int(op) if op.can_trap() => {
            if function.is_speculatable(cx, inst) {
                1.5
            } else {
                8.0
            }
        }
        Op::Int(_) | Op::ICmp(_) => 0.35,
        Op::Float(FloatOp::Div) => 4.0,
        Op::Float(FloatOp::Rem) => 30.0,
        Op::Store(_) => 0.8,
        Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } => {
            if atomics::is_private(cx, access) { 2.0 } else { 18.0 }
        }
        Op::Call(_) => match function.intrinsic(cx, inst) {
            Some(Intrinsic::Memcpy | Intrinsic::Memset) => 2.0,
            Some(Intrinsic::Sqrt) => 4.0,
            Some(intrinsic) if intrinsics::cycles(intrinsic).is_some() => 0.7,
            _ if Primitive::called_by(function, cx, inst).is_some() => 0.0,
            _ => 30.0,
        },
        _ => 0.55,
    }
}
