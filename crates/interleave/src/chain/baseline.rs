//! Estimates what `llc` makes of a chain that we leave alone.
//!
//! `llc` merges shuffles with each other and with extensions, and turns clamps into saturating
//! packs. In doubt this assumes that it does well, so that a plan is taken only for a clear gain.
//! `cargo xtask bench pixels` times the outcome.

use hashbrown::HashSet;
use passwright_core::{FloatOp, IntOp};
use passwright_ir::{CastOp, Inst, Intrinsic, Op, Value};

use super::Unit;
use super::code::{BLOCK, Operation};
use super::cost::{CROSSING, Core, FREE, LOAD, MULTIPLY, SHUFFLE, SIMPLE, STORE, Work};
use super::scope::Scope;
use crate::matching::Mover;

/// How many instructions one idiom or one run of shuffles is followed through.
const REACH: usize = 8;

/// The work of `insts`, which are in the order in which they run.
pub(super) fn estimate(scope: Scope<'_>, unit: Unit, core: Core, insts: &[Inst]) -> Work {
    let mut estimate = Estimate { scope, unit, core, folded: HashSet::new() };
    let mut work = FREE;
    for &inst in insts.iter().rev() {
        if !estimate.folded.contains(&inst) {
            work += estimate.instruction(inst);
        }
    }
    work
}

struct Estimate<'a> {
    scope: Scope<'a>,
    unit: Unit,
    core: Core,
    /// Instructions that cost nothing, as a later one does their work too.
    folded: HashSet<Inst>,
}

/// Where one lane of a register comes from, in bytes.
#[derive(Clone, Copy)]
struct Move {
    value: Value,
    from: usize,
    to: usize,
}

impl Estimate<'_> {
    fn bytes(&self, value: impl Into<Value>) -> usize {
        self.scope.cx.store_size(self.scope.type_of(value)).unwrap_or(0) as usize
    }

    fn bits(&self, value: impl Into<Value>) -> u32 {
        self.scope.bits(value).unwrap_or(8)
    }

    fn registers(&self, value: impl Into<Value>) -> u32 {
        self.bytes(value).div_ceil(self.unit.widest_register()).max(1) as u32
    }

    fn operand(&self, inst: Inst, index: usize) -> Value {
        self.scope.function.operand(inst, index)
    }

    fn op(&self, value: Value) -> Option<Op> {
        Some(self.scope.function.op(value.as_inst()?))
    }

    fn instruction(&mut self, inst: Inst) -> Work {
        let (Scope { function, cx, .. }, unit) = (self.scope, self.unit);
        let (registers, bits) = (self.registers(inst), self.bits(inst));
        if let Some((idiom, each)) = self.horizontal_idiom(inst) {
            self.folded.extend(idiom);
            return each * registers;
        }
        let each = match function.op(inst) {
            Op::Load(_) => LOAD,
            Op::Store(_) => return STORE * self.registers(self.operand(inst, 0)),
            Op::InsertElement | Op::ExtractElement => return SHUFFLE,
            _ if Mover::of(function, cx, inst).is_some() => return self.shuffle(inst),
            Op::Cast(CastOp::Bitcast) => FREE,
            Op::Cast(CastOp::ZExt | CastOp::SExt) => return self.extension(inst),
            Op::Cast(CastOp::Trunc) => return self.truncation(inst),
            Op::Cast(CastOp::UiToFp | CastOp::SiToFp)
                if self.bits(self.operand(inst, 0)) < bits =>
            {
                return self.extension(inst) + MULTIPLY * registers;
            }
            Op::Int(IntOp::Mul)
                if bits == 32 && self.is_short(inst, 0) && self.is_short(inst, 1) =>
            {
                MULTIPLY
            }
            Op::Int(IntOp::UDiv) => MULTIPLY * 2,
            Op::Int(IntOp::Add | IntOp::Sub) if !unit.is_x86() && self.accumulates(inst) => FREE,
            // `vpternlog` does two at once.
            Op::Int(IntOp::And) if unit.has_masks() && self.feeds(inst, Op::Int(IntOp::Or)) => FREE,
            Op::Int(op) => unit.work_of(&Operation::Int(op), bits, true),
            Op::Select => unit.work_of(&Operation::Select, bits, true),
            Op::FNeg => FREE,
            _ if unit.is_x86() => MULTIPLY,
            _ => SIMPLE,
        };
        each * registers
    }

    fn feeds(&self, inst: Inst, op: Op) -> bool {
        self.scope.function.users(inst).all(|user| self.scope.function.op(user) == op)
    }

    /// Whether NEON has `inst` as a part of a multiplication or a shift.
    fn accumulates(&self, inst: Inst) -> bool {
        (0..2).any(|index| {
            matches!(
                self.op(self.operand(inst, index)),
                Some(Op::Int(IntOp::Mul | IntOp::LShr | IntOp::AShr))
            )
        })
    }

    /// Whether `llc` may know that an operand of the multiplication `inst` has 16 bits.
    fn is_short(&self, inst: Inst, index: usize) -> bool {
        let operand = self.operand(inst, index);
        self.first_lane(operand).is_none_or(|number| i16::try_from(number).is_ok())
            && !matches!(self.op(operand), Some(Op::Int(IntOp::Mul) | Op::Load(_)))
    }

    /// The first lane of `value`, if that is a constant.
    fn first_lane(&self, value: Value) -> Option<i64> {
        let cx = self.scope.cx;
        cx.as_int(cx.constant_member(value.as_constant()?, 0)?)?.to_i64()
    }

    fn extension(&mut self, inst: Inst) -> Work {
        let (function, input, registers) =
            (self.scope.function, self.operand(inst, 0), self.registers(inst));
        if !self.unit.is_x86() {
            let widens = |user| {
                matches!(
                    function.op(user),
                    Op::Int(IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl)
                )
            };
            let is_folded =
                function.users(inst).all(widens) && self.bits(inst) == 2 * self.bits(input);
            return if is_folded { FREE } else { SIMPLE * registers };
        }
        // A field that goes back to the width of its record needs a mask or a shift.
        if let Some(shuffle) = input.as_inst()
            && let Op::ShuffleVector(_) = function.op(shuffle)
            && self.bytes(self.operand(shuffle, 0)) == self.bytes(inst)
        {
            self.folded.insert(shuffle);
            return (SIMPLE + MULTIPLY * u32::from(function.op(inst) == Op::Cast(CastOp::SExt)))
                * registers;
        }
        // Each part but the first of a register is moved down before it is extended.
        let is_loaded = matches!(self.op(input), Some(Op::Load(_)));
        CROSSING * registers
            + SHUFFLE * if is_loaded { 0 } else { registers - self.registers(input) }
    }

    fn truncation(&mut self, inst: Inst) -> Work {
        let (function, cx) = (self.scope.function, self.scope.cx);
        let (input, registers) = (self.operand(inst, 0), self.registers(inst));
        if let Some(idiom) = self.narrow_idiom(inst) {
            self.folded.extend(idiom);
            return MULTIPLY * registers;
        }
        // A clamp to the range of the result is a part of the packs.
        let limit = (1 << self.bits(inst)) - 1;
        let mut value = input;
        while let Some(clamp) = value.as_inst()
            && let Some(Intrinsic::UMin | Intrinsic::SMin | Intrinsic::SMax) =
                function.intrinsic(cx, clamp)
            && let Some(bound) = self.first_lane(self.operand(clamp, 2))
            && [0, limit, limit / 2, !(limit / 2)].contains(&bound)
        {
            self.folded.insert(clamp);
            value = self.operand(clamp, 1);
        }
        let packs = (self.registers(input) - registers).max(1);
        match self.unit.is_x86() {
            true if value == input && self.op(input) != Some(Op::Int(IntOp::LShr)) => {
                CROSSING * (packs + registers) + SIMPLE * self.registers(input)
            }
            true => CROSSING * (packs + registers),
            false if matches!(self.op(input), Some(Op::Int(IntOp::LShr | IntOp::AShr))) => FREE,
            false => SIMPLE * packs,
        }
    }

    /// The instructions and the work of a sum of even and odd lanes, or of their products, that ends
    /// in `inst`. `llc` makes `phadd` or `pmadd` of those.
    fn horizontal_idiom(&self, inst: Inst) -> Option<(Vec<Inst>, Work)> {
        let function = self.scope.function;
        if !self.unit.is_x86()
            || !matches!(
                function.op(inst),
                Op::Int(IntOp::Add | IntOp::Sub) | Op::Float(FloatOp::Add | FloatOp::Sub)
            )
        {
            return None;
        }
        let (mut pending, mut found) = (function.operands(inst).to_vec(), Vec::new());
        while let Some(value) = pending.pop() {
            let Some(part) = value.as_inst().filter(|_| !self.scope.is_invariant(value)) else {
                continue;
            };
            found.push(part);
            match function.op(part) {
                Op::ShuffleVector(_)
                    if self.bytes(self.operand(part, 0)) == 2 * self.bytes(part) => {}
                Op::Int(IntOp::Mul) | Op::Cast(CastOp::ZExt | CastOp::SExt)
                    if found.len() < 2 * REACH =>
                {
                    pending.extend(function.operands(part))
                }
                _ => return None,
            }
        }
        let count =
            |test: fn(Op) -> bool| found.iter().filter(|&&part| test(function.op(part))).count();
        match (
            count(|op| matches!(op, Op::ShuffleVector(_))),
            count(|op| op == Op::Int(IntOp::Mul)),
            found.len(),
        ) {
            (2, 0, 2) if self.bits(inst) > 8 => Some((found, SHUFFLE * 2 + SIMPLE + CROSSING)),
            (4, 2, 10) => Some((found, MULTIPLY)),
            _ => None,
        }
    }

    /// The instructions of an average, a high product or a distance that ends in the truncation
    /// `inst`: a few operations on two extended values, which `llc` does in narrow lanes.
    fn narrow_idiom(&self, inst: Inst) -> Option<Vec<Inst>> {
        let (function, top) = (self.scope.function, self.operand(inst, 0).as_inst()?);
        let is_shift = matches!(function.op(top), Op::Int(IntOp::LShr | IntOp::AShr));
        if !is_shift && function.intrinsic(self.scope.cx, top) != Some(Intrinsic::Abs) {
            return None;
        }
        let (mut pending, mut found, mut extensions) = (vec![Value::from(top)], Vec::new(), 0);
        while let Some(value) = pending.pop() {
            let Some(part) = value.as_inst().filter(|_| !self.scope.is_invariant(value)) else {
                continue;
            };
            found.push(part);
            let inputs = self.scope.inputs(part).filter(|_| found.len() < REACH)?;
            match function.op(part) {
                Op::Cast(CastOp::ZExt | CastOp::SExt)
                    if self.bits(inputs[0]) == self.bits(inst) =>
                {
                    extensions += 1
                }
                Op::Int(IntOp::Mul) if self.bits(inst) != 16 => return None,
                Op::Int(_) | Op::Call(_) => pending.extend(inputs),
                _ => return None,
            }
        }
        (1..=2).contains(&extensions).then_some(found)
    }

    /// `llc` sees through the shuffles that cut and join vectors, but seldom through others.
    fn shuffle(&self, inst: Inst) -> Work {
        let Scope { function, cx, .. } = self.scope;
        let Some(mover) = Mover::of(function, cx, inst).filter(Mover::reorders) else {
            return FREE;
        };
        let (size, register) = ((self.bits(inst) as usize / 8).max(1), self.unit.widest_register());
        let trace = |lane: u32| {
            let mut place = mover.source(lane)?;
            for _ in 0..REACH {
                let inner = place.0.as_inst().and_then(|inner| Mover::of(function, cx, inner));
                let Some(inner) = inner.filter(|inner| !inner.reorders()) else { break };
                place = inner.source(place.1)?;
            }
            let to = lane as usize * size;
            let from = if self.scope.is_invariant(place.0) || place.0.as_constant().is_some() {
                None
            } else {
                Some(place.1 as usize * size)
            };
            Some(Move { value: place.0, from: from.unwrap_or(to % register), to })
        };
        let moves: Vec<Move> = (0..mover.lanes).filter_map(trace).collect();
        let registers = moves.chunk_by(|a, b| a.to / register == b.to / register);
        registers.fold(FREE, |work, moves| work + self.register(moves, size))
    }

    /// The shuffles for one register, whose lanes have `size` bytes.
    fn register(&self, moves: &[Move], size: usize) -> Work {
        let register = self.unit.widest_register();
        let mut sources: Vec<Vec<Move>> = Vec::new();
        for &one in moves {
            let is_same = |other: &Move| {
                (other.value, other.from / register) == (one.value, one.from / register)
            };
            match sources.iter_mut().find(|source| is_same(&source[0])) {
                Some(source) => source.push(one),
                None => sources.push(vec![one]),
            }
        }
        // Neighbours move apart, as in an interleaving.
        let parts = |source: &[Move], one: &Move| {
            source.iter().any(|next| {
                (one.from..=one.from + size).contains(&next.from) && next.to > one.to + size
            })
        };
        let parted =
            sources.iter().map(|source| source.iter().filter(|one| parts(source, one)).count());
        let spreads = 3 * parted.sum::<usize>() > moves.len();
        let count = sources.len() as u32;
        let rounds = count.next_power_of_two().ilog2().max(1);
        if !self.unit.is_x86() {
            return match count {
                ..=4 if spreads => SIMPLE * rounds,
                ..=4 => SIMPLE,
                _ => SHUFFLE * count.div_ceil(2),
            };
        }
        if moves.iter().all(|one| one.from % register / BLOCK == one.to % register / BLOCK) {
            return SHUFFLE * count.saturating_sub(1).max(1);
        }
        let has_tables = self.unit.narrowest_permute(1).is_some_and(|least| least <= size);
        let table = if size < 4 { CROSSING * 2 + SIMPLE } else { CROSSING };
        let tables = table * count.div_ceil(2) + SIMPLE * (count.div_ceil(2) - 1);
        match count {
            1 if has_tables => CROSSING,
            _ if has_tables && self.core == Core::Zen5 => {
                CROSSING * count.div_ceil(2) + SIMPLE * (count.div_ceil(2) - 1)
            }
            3 if size == 1 => SHUFFLE + CROSSING * 2,
            _ if spreads => SHUFFLE * rounds + CROSSING,
            _ if has_tables && self.unit.has_masks() => tables,
            _ if moves.len() * size <= BLOCK / 2 && size > 1 => SHUFFLE * count + SIMPLE,
            _ if size >= 4 => SHUFFLE * (count - 1) + CROSSING,
            _ => {
                SHUFFLE * count
                    + SIMPLE * (count - 1)
                    + CROSSING * if moves.len() * size < register { count } else { 1 }
            }
        }
    }
}
