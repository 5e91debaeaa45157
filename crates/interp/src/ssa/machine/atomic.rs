//! `cmpxchg` and `atomicrmw`. One thread runs at a time, so orderings matter only to the race detector.

use passwright_core::{Flags, FloatOp, IntOp, IntPredicate};
use passwright_ir::{Intrinsic, Op, RmwOp, Type};

use super::Machine;
use super::environment::Environment;
use crate::memory::Intent;
use crate::ssa::shape::{Typed, Words};
use crate::stop::{Step, unsupported};

impl<'a, E: Environment<'a>> Machine<'a, E> {
    pub fn atomic(&mut self, op: Op, operands: &[Typed], align: u64) -> Step<Words> {
        let (pointer, shape) = (operands[0].words[0], &operands[1].shape);
        self.permit(pointer, shape.size, align, Intent::Write)?;
        let old = Typed { words: self.load(pointer, shape, align, None)?, shape: shape.clone() };
        if let Op::AtomicRmw(op, _) = op {
            let new = self.updated(op, &old, &operands[1])?;
            self.store(pointer, shape, &new.words, align)?;
            return Ok(old.words);
        }
        // A weak exchange may also fail for no reason. This one never does.
        if matches!(op, Op::CmpXchg { weak: true, .. }) {
            self.doubt("a weak `cmpxchg` may fail at any time");
        }
        let equal = self.holds(IntPredicate::Eq, &old, &operands[1])?.words[0];
        if self.demand(equal, "the comparison of a `cmpxchg`")? != 0 {
            self.store(pointer, shape, &operands[2].words, align)?;
        }
        Ok(old.words.into_iter().chain([equal]).collect())
    }

    fn holds(&mut self, predicate: IntPredicate, a: &Typed, b: &Typed) -> Step<Typed> {
        let shape = self.shape(self.image.cx.with_scalar_type(a.shape.ty, Type::I1))?;
        Ok(Typed {
            words: self.compute(
                Op::ICmp(predicate),
                Flags::empty(),
                &[a.clone(), b.clone()],
                &shape,
            )?,
            shape,
        })
    }

    /// An operation whose result has the type of its last operand.
    pub fn apply(&mut self, op: Op, flags: Flags, operands: &[Typed]) -> Step<Typed> {
        let shape = operands[operands.len() - 1].shape.clone();
        Ok(Typed { words: self.compute(op, flags, operands, &shape)?, shape })
    }

    fn updated(&mut self, op: RmwOp, old: &Typed, value: &Typed) -> Step<Typed> {
        let (both, none, cx) = ([old.clone(), value.clone()], Flags::empty(), self.image.cx);
        let number = |machine: &mut Self, number| machine.constant(cx.int(old.shape.ty, number));
        let int = |machine: &mut Self, op, a: &Typed, b: &Typed| {
            machine.apply(Op::Int(op), none, &[a.clone(), b.clone()])
        };
        let intrinsic = match op {
            RmwOp::Xchg => return Ok(value.clone()),
            RmwOp::Add => return int(self, IntOp::Add, old, value),
            RmwOp::Sub => return int(self, IntOp::Sub, old, value),
            RmwOp::And => return int(self, IntOp::And, old, value),
            RmwOp::Or => return int(self, IntOp::Or, old, value),
            RmwOp::Xor => return int(self, IntOp::Xor, old, value),
            RmwOp::FAdd => return self.apply(Op::Float(FloatOp::Add), none, &both),
            RmwOp::FSub => return self.apply(Op::Float(FloatOp::Sub), none, &both),
            RmwOp::Nand => {
                let (common, ones) = (int(self, IntOp::And, old, value)?, number(self, -1)?);
                return int(self, IntOp::Xor, &common, &ones);
            }
            RmwOp::UIncWrap => {
                let (zero, one) = (number(self, 0)?, number(self, 1)?);
                let choice = [
                    self.holds(IntPredicate::Uge, old, value)?,
                    zero,
                    int(self, IntOp::Add, old, &one)?,
                ];
                return self.apply(Op::Select, none, &choice);
            }
            RmwOp::UDecWrap => {
                // Zero wraps to the greatest value, so this also covers it.
                let one = number(self, 1)?;
                let less = int(self, IntOp::Sub, old, &one)?;
                let choice = [self.holds(IntPredicate::Uge, &less, value)?, value.clone(), less];
                return self.apply(Op::Select, none, &choice);
            }
            RmwOp::USubCond => {
                let choice = [
                    self.holds(IntPredicate::Uge, old, value)?,
                    int(self, IntOp::Sub, old, value)?,
                    old.clone(),
                ];
                return self.apply(Op::Select, none, &choice);
            }
            RmwOp::Max => Intrinsic::SMax,
            RmwOp::Min => Intrinsic::SMin,
            RmwOp::UMax => Intrinsic::UMax,
            RmwOp::UMin => Intrinsic::UMin,
            RmwOp::USubSat => Intrinsic::USubSat,
            RmwOp::FMax => Intrinsic::MaxNum,
            RmwOp::FMin => Intrinsic::MinNum,
            RmwOp::FMaximum => Intrinsic::Maximum,
            RmwOp::FMinimum => Intrinsic::Minimum,
            other => return unsupported(format!("`atomicrmw {other}`")),
        };
        Ok(Typed {
            words: self.compute_intrinsic(intrinsic, none, &both, &old.shape)?,
            shape: old.shape.clone(),
        })
    }
}
