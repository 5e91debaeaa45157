//! Gives each instruction its meaning, and has that of the ones that only move bits.

use passwright_core::{Flags, IntPredicate};
use passwright_ir::{CastOp, Indices, Inst, Op, Type, Value};

use super::{Encoder, Lane, Scalar};
use crate::obstacle::{Result, uncovered};
use crate::smt::Term;

/// The lanes of an operand, and its type.
#[derive(Clone, Debug)]
pub(super) struct Operand {
    pub lanes: Vec<Lane>,
    pub ty: Type,
}

impl Operand {
    /// A lane of a vector. A scalar stands for every lane.
    pub fn lane(&self, index: usize) -> Lane {
        self.lanes[if self.lanes.len() == 1 { 0 } else { index }]
    }
}

impl Encoder<'_> {
    pub(super) fn operands(&mut self, values: &[Value]) -> Result<Vec<Operand>> {
        values
            .iter()
            .map(|&value| Ok(Operand { lanes: self.value(value)?, ty: self.type_of(value) }))
            .collect()
    }

    /// Any instruction but a phi or a terminator.
    pub(super) fn instruction(&mut self, inst: Inst) -> Result<Vec<Lane>> {
        let data = self.function.inst(inst);
        match data.op {
            Op::Alloca(alloca) => Ok(vec![self.allocate(inst, alloca)?]),
            Op::Load(_) | Op::Store(_) => self.load_or_store(inst),
            Op::Call(_) => self.call(inst),
            Op::Select => {
                let lanes =
                    self.compute(data.op, Flags::empty(), self.function.operands(inst), data.ty)?;
                self.with_float_flags(inst, lanes)
            }
            op => self.compute(op, data.flags, self.function.operands(inst), data.ty),
        }
    }

    /// An operation on values, in an instruction or in a constant.
    pub(super) fn compute(
        &mut self,
        op: Op,
        flags: Flags,
        values: &[Value],
        ty: Type,
    ) -> Result<Vec<Lane>> {
        let (t, x, count) = (self.t, self.operands(values)?, self.members(ty)?.len());
        match op {
            Op::Int(_) | Op::ICmp(_) | Op::Float(_) | Op::FCmp(_) | Op::FNeg => {
                let scalar = self.scalar(x[0].ty)?;
                self.each_lane(&x, count, |this, lanes| this.arithmetic(op, flags, scalar, lanes))
            }
            Op::Cast(CastOp::Bitcast) => self.regroup(&x[0].lanes, self.scalar(ty)?.bits()),
            Op::Cast(cast) => {
                let scalars = [self.scalar(x[0].ty)?, self.scalar(ty)?];
                self.each_lane(&x, count, |this, lanes| this.cast(cast, flags, scalars, lanes[0]))
            }
            Op::GetElementPtr(source) => {
                let steps = self
                    .cx
                    .gep_steps(source, values[1..].iter().copied())
                    .collect::<Option<Vec<_>>>();
                let Some(steps) = steps else {
                    return uncovered("steps that are no fixed number of bytes");
                };
                self.each_lane(&x, count, |this, lanes| {
                    Ok(this.element_pointer(flags, &steps, lanes))
                })
            }
            Op::Freeze => self.each_lane(&x, count, |this, lanes| Ok(this.freeze(lanes[0]))),
            Op::Select => (0..count)
                .map(|lane| self.select(x[0].lane(lane), [x[1].lanes[lane], x[2].lanes[lane]]))
                .collect(),
            Op::ExtractElement => {
                let (mut lanes, mut index) = (x[0].lanes.clone(), [x[1].lanes[0]]);
                self.separate(vec![&mut lanes, &mut index])?;
                let mut result = Lane::poison(t, self.scalar(ty)?.bits());
                for (place, lane) in lanes.into_iter().enumerate().rev() {
                    result = Lane::choose(
                        t,
                        self.index_is(IntPredicate::Eq, index[0], place),
                        lane,
                        result,
                    );
                }
                Ok(vec![result.poisoned_if(t, index[0].poison)])
            }
            Op::InsertElement => (0..count)
                .map(|place| {
                    let is_here = self.index_is(IntPredicate::Eq, x[2].lanes[0], place);
                    let is_outside = self.index_is(IntPredicate::Uge, x[2].lanes[0], count);
                    let condition =
                        Lane::new(t, t.bit(is_here), t.or(x[2].lanes[0].poison, is_outside));
                    self.select(condition, [x[1].lanes[0], x[0].lanes[place]])
                })
                .collect(),
            Op::ShuffleVector(mask) => {
                let (both, width) =
                    ([&x[0].lanes[..], &x[1].lanes[..]].concat(), self.scalar(ty)?.bits());
                let lane = |&pick: &u32| {
                    both.get(pick as usize).copied().filter(|_| pick != Indices::POISON_LANE)
                };
                Ok(self
                    .cx
                    .index_list(mask)
                    .iter()
                    .map(|pick| lane(pick).unwrap_or(Lane::poison(t, width)))
                    .collect())
            }
            Op::ExtractValue(path) => {
                let start = self.first_lane(x[0].ty, self.cx.index_list(path))?;
                Ok(x[0].lanes[start..][..count].to_vec())
            }
            Op::InsertValue(path) => {
                let (start, mut lanes) =
                    (self.first_lane(x[0].ty, self.cx.index_list(path))?, x[0].lanes.clone());
                lanes[start..][..x[1].lanes.len()].copy_from_slice(&x[1].lanes);
                Ok(lanes)
            }
            other => uncovered(format!("`{}`", other.keyword())),
        }
    }

    /// Applies `compute` to each of the `count` lanes of `operands`.
    pub(super) fn each_lane<T>(
        &mut self,
        operands: &[Operand],
        count: usize,
        mut compute: impl FnMut(&mut Self, &[Lane]) -> Result<T>,
    ) -> Result<Vec<T>> {
        let one = |index| {
            self.shared.spend()?;
            let mut lanes: Vec<Lane> = operands.iter().map(|operand| operand.lane(index)).collect();
            self.make_independent(&mut lanes)?;
            compute(self, &lanes)
        };
        (0..count).map(one).collect()
    }

    /// One lane of arithmetic or of a comparison, on operands that are each a `scalar`.
    pub(super) fn arithmetic(
        &mut self,
        op: Op,
        flags: Flags,
        scalar: Scalar,
        x: &[Lane],
    ) -> Result<Lane> {
        match op {
            Op::Int(op) => Ok(self.int_binary(op, flags, x[0], x[1])),
            Op::ICmp(predicate) => {
                if scalar.is_pointer() {
                    self.compare_addresses(x[0], x[1]);
                }
                Ok(self.int_compare(predicate, flags, x[0], x[1]))
            }
            _ => self.float_arithmetic(op, flags, scalar, x),
        }
    }

    fn cast(&mut self, op: CastOp, flags: Flags, [from, to]: [Scalar; 2], x: Lane) -> Result<Lane> {
        let t = self.t;
        match op {
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt => {
                Ok(self.int_cast(op, flags, x, to.bits()))
            }
            CastOp::PtrToInt | CastOp::PtrToAddr => {
                self.expose(x);
                Ok(Lane::new(t, t.zext(x.bits, to.bits()), x.poison))
            }
            CastOp::IntToPtr => {
                Ok(self.pointer_from_integer(Lane::new(t, t.zext(x.bits, to.bits()), x.poison)))
            }
            _ => self.float_cast(op, flags, [from, to], x),
        }
    }

    fn select(&mut self, condition: Lane, mut arms: [Lane; 2]) -> Result<Lane> {
        let (t, mut condition) = (self.t, [condition]);
        self.separate(vec![&mut arms, &mut condition])?;
        Ok(Lane::choose(t, t.is_set(condition[0].bits), arms[0], arms[1])
            .poisoned_if(t, condition[0].poison))
    }

    /// Compares the `index` of a lane with `place`, which may not fit its type.
    fn index_is(&self, predicate: IntPredicate, index: Lane, place: usize) -> Term {
        let t = self.t;
        let wide = t.zext(index.bits, t.width(index.bits).max(16));
        t.compare(predicate, wide, t.number(t.width(wide), place as u64))
    }

    /// The bits of `lanes` as lanes of `width` bits, as `bitcast` and memory arrange them.
    pub(super) fn regroup(&mut self, lanes: &[Lane], width: u32) -> Result<Vec<Lane>> {
        let (t, from) = (self.t, self.t.width(lanes[0].bits));
        if from == width {
            return Ok(lanes.to_vec());
        }
        let (mut lanes, mut result) = (lanes.to_vec(), Vec::new());
        if self.shared.is_big_endian {
            lanes.reverse();
        }
        for start in (0..from * lanes.len() as u32).step_by(width as usize) {
            let piece = |index: u32| {
                let (low, high) =
                    (start.max(index * from), (start + width).min((index + 1) * from));
                let lane = lanes[index as usize];
                Lane::new(t, t.extract(lane.bits, low - index * from, high - low), lane.poison)
            };
            let mut pieces: Vec<Lane> =
                (start / from..(start + width).div_ceil(from)).rev().map(piece).collect();
            self.make_independent(&mut pieces)?;
            let bits: Vec<_> = pieces.iter().map(|piece| piece.bits).collect();
            result.push(Lane::new(
                t,
                t.concat(&bits),
                t.any(pieces.iter().map(|piece| piece.poison)),
            ));
        }
        if self.shared.is_big_endian {
            result.reverse();
        }
        Ok(result)
    }
}
