//! Evaluates operations on constants, with the arithmetic that the interpreter uses too.
//!
//! `None` always means "not folded". An operation on `undef` is not folded, and one that is undefined
//! behaviour gives poison, which refines it.

mod address;
mod intrinsics;
mod memory;

use passwright_core::{Flags, Float, FloatFormat, NoValue};
use passwright_ir::edit::{cases, target};
use passwright_ir::{
    Attr, Block, CastOp, Constant, ConstantKind, Context, Function, Indices, Inst, Op, Type, Value,
};
use smallvec::SmallVec;

pub(crate) use address::Address;

/// Longer vectors and aggregates are not rebuilt member by member, because a short constant such as
/// `zeroinitializer` can stand for billions.
const MOST_MEMBERS: u64 = 256;

/// Folds the instructions of one function.
#[derive(Clone, Copy)]
pub(crate) struct Folder<'a> {
    pub function: &'a Function,
    pub cx: &'a Context,
}

impl Folder<'_> {
    /// The result of `inst` for the constant `operands`. For a call, these are its arguments.
    pub fn fold(self, inst: Inst, operands: &[Constant]) -> Option<Constant> {
        let (cx, data) = (self.cx, self.function.inst(inst));
        let (ty, flags) = (data.ty, data.flags);
        match (data.op, operands) {
            (Op::Load(access), &[address]) if !access.is_ordered() => self.load(address, ty),
            (Op::GetElementPtr(source), &[base, ref indices @ ..]) => {
                self.offset_address(source, flags, base, indices)
            }
            (Op::Call(_), _) => {
                self.intrinsic(self.function.intrinsic(cx, inst)?, flags, ty, operands)
            }
            (Op::Cast(CastOp::Bitcast), &[value]) => self.reinterpret(value, 0, ty),
            (Op::ExtractValue(path), &[aggregate]) => cx
                .index_list(path)
                .iter()
                .try_fold(aggregate, |outer, &index| cx.constant_member(outer, index.into())),
            (Op::InsertValue(path), &[aggregate, member]) => {
                self.insert(aggregate, cx.index_list(path), member)
            }
            (Op::ExtractElement, &[vector, index]) => match self.lane_index(vector, index)? {
                Some(index) => cx.constant_member(vector, index.into()),
                None => Some(cx.poison(ty)),
            },
            (Op::InsertElement, &[vector, lane, index]) => match self.lane_index(vector, index)? {
                Some(index) => self.insert(vector, &[index], lane),
                None => Some(cx.poison(ty)),
            },
            (Op::ShuffleVector(mask), &[left, right]) => {
                self.shuffle(ty, left, right, cx.index_list(mask))
            }
            (op, _) => self.lanewise(ty, operands, |ty, lanes| self.scalar(op, flags, ty, lanes)),
        }
    }

    /// The constant that `value` is if the phis of `block` are what `known` says. It follows `depth`
    /// operations at most.
    pub fn evaluate(
        self,
        value: Value,
        block: Block,
        known: &dyn Fn(Inst) -> Option<Constant>,
        depth: u32,
    ) -> Option<Constant> {
        let Some(inst) = value.as_inst() else { return value.as_constant() };
        match self.function.op(inst) {
            Op::Phi => known(inst).filter(|_| self.function.block_of(inst) == block),
            Op::Int(_)
            | Op::ICmp(_)
            | Op::Cast(_)
            | Op::ExtractValue(_)
            | Op::Select
            | Op::GetElementPtr(_) => {
                let operand = |&it: &Value| self.evaluate(it, block, known, depth.checked_sub(1)?);
                let operands: Option<SmallVec<[_; 3]>> =
                    self.function.operands(inst).iter().map(operand).collect();
                self.fold(inst, &operands?)
            }
            _ => None,
        }
    }

    /// `scalar` on each lane of the result type `ty`. An operand that is no vector is in every lane.
    fn lanewise(
        self,
        ty: Type,
        operands: &[Constant],
        scalar: impl Fn(Type, &[Constant]) -> Option<Constant>,
    ) -> Option<Constant> {
        let cx = self.cx;
        let Some(vector) = cx.as_vector(ty) else { return scalar(ty, operands) };
        let lane = |index: u64| {
            let lanes = operands.iter().map(|&operand| {
                let data = cx.constant_data(operand);
                match (cx.as_vector(data.ty), &data.kind) {
                    (None, _) => Some(operand),
                    (_, &ConstantKind::Splat(lane)) => Some(lane),
                    (Some(shape), ConstantKind::Zero) => Some(cx.zero(shape.element)),
                    _ => cx.constant_member(operand, index),
                }
            });
            scalar(vector.element, &lanes.collect::<Option<SmallVec<[_; 3]>>>()?)
        };
        if operands
            .iter()
            .any(|&operand| matches!(cx.constant_data(operand).kind, ConstantKind::Aggregate(_)))
        {
            self.build(ty, lane)
        } else {
            Some(cx.splat(ty, lane(0)?))
        }
    }

    /// The aggregate or vector of type `ty` that has `member` at each index.
    fn build(self, ty: Type, member: impl Fn(u64) -> Option<Constant>) -> Option<Constant> {
        let count = self.cx.member_count(ty).filter(|&count| count <= MOST_MEMBERS)?;
        Some(self.cx.aggregate(ty, &(0..count).map(member).collect::<Option<Vec<_>>>()?))
    }

    fn scalar(self, op: Op, flags: Flags, ty: Type, operands: &[Constant]) -> Option<Constant> {
        let cx = self.cx;
        let int = |index: usize| cx.as_int(operands[index]);
        let float = |index: usize| self.float(operands[index]);
        match op {
            Op::Select if operands[0] == Constant::TRUE => Some(operands[1]),
            Op::Select if operands[0] == Constant::FALSE => Some(operands[2]),
            Op::Select => self.is_poison(operands[0]).then(|| cx.poison(ty)),
            _ if propagates_poison(op)
                && operands.iter().any(|&operand| self.is_poison(operand)) =>
            {
                Some(cx.poison(ty))
            }
            Op::Int(op) => self.or_poison(ty, int(0)?.binary(op, flags, int(1)?), |value| {
                Some(cx.int_constant(value))
            }),
            Op::ICmp(predicate) => match int(0).zip(int(1)) {
                Some((left, right)) => {
                    self.or_poison(ty, left.compare(predicate, flags, right), |truth| {
                        Some(truth.into())
                    })
                }
                None => {
                    self.compare_addresses(predicate, operands[0], operands[1]).map(Constant::from)
                }
            },
            Op::Float(op) => self.float_result(ty, float(0)?.binary(op, flags, float(1)?)),
            Op::FNeg => self.float_result(ty, float(0)?.negate().allowed_by(flags)),
            Op::FCmp(predicate) => {
                self.or_poison(ty, float(0)?.compare(predicate, flags, float(1)?), |truth| {
                    Some(truth.into())
                })
            }
            Op::Cast(op) => self.cast(op, flags, ty, operands[0]),
            _ => None,
        }
    }

    fn cast(self, op: CastOp, flags: Flags, ty: Type, value: Constant) -> Option<Constant> {
        let cx = self.cx;
        let (int, width, format) = (cx.as_int(value), cx.int_width(ty), cx.float_format(ty));
        let result = match op {
            CastOp::Trunc => int?.trunc_with(flags, width?),
            CastOp::ZExt => int?.zext_with(flags, width?),
            CastOp::SExt => Ok(int?.sext(width?)),
            CastOp::FpToSi => self.float(value)?.to_signed(width?),
            CastOp::FpToUi => self.float(value)?.to_unsigned(width?),
            CastOp::SiToFp => return self.float_result(ty, Ok(Float::from_signed(format?, int?))),
            CastOp::UiToFp => {
                return self.float_result(ty, Ok(Float::from_unsigned(format?, int?)));
            }
            CastOp::FpExt | CastOp::FpTrunc => {
                return self
                    .float_result(ty, self.float(value)?.convert(format?).allowed_by(flags));
            }
            // Only in the default address space is the null pointer known to be the number zero.
            CastOp::PtrToInt | CastOp::IntToPtr
                if [ty, cx.constant_data(value).ty].contains(&Type::PTR) =>
            {
                return cx.is_zero(value).then(|| cx.zero(ty));
            }
            _ => return None,
        };
        self.or_poison(ty, result, |value| Some(cx.int_constant(value)))
    }

    fn insert(self, aggregate: Constant, path: &[u32], member: Constant) -> Option<Constant> {
        let mut outer = vec![aggregate];
        for &index in &path[..path.len() - 1] {
            outer.push(self.cx.constant_member(outer[outer.len() - 1], index.into())?);
        }
        outer.into_iter().zip(path).rev().try_fold(member, |member, (outer, &at)| {
            let kept = |index| {
                if index == u64::from(at) {
                    Some(member)
                } else {
                    self.cx.constant_member(outer, index)
                }
            };
            self.build(self.cx.constant_data(outer).ty, kept)
        })
    }

    /// The lane of a fixed `vector` that `index` picks, or `Some(None)` if that is out of range.
    fn lane_index(self, vector: Constant, index: Constant) -> Option<Option<u32>> {
        let count = self.cx.member_count(self.cx.constant_data(vector).ty)?;
        Some(
            self.cx
                .as_int(index)?
                .to_u64()
                .filter(|&index| index < count)
                .map(|index| index as u32),
        )
    }

    fn shuffle(self, ty: Type, left: Constant, right: Constant, mask: &[u32]) -> Option<Constant> {
        let cx = self.cx;
        let count = cx.member_count(cx.constant_data(left).ty)?;
        self.build(ty, |index| match mask[index as usize] {
            Indices::POISON_LANE => Some(cx.poison(cx.scalar_type(ty))),
            lane if u64::from(lane) < count => cx.constant_member(left, lane.into()),
            lane => cx.constant_member(right, u64::from(lane) - count),
        })
    }

    fn is_poison(self, constant: Constant) -> bool {
        matches!(self.cx.constant_data(constant).kind, ConstantKind::Poison)
    }

    fn or_poison<T>(
        self,
        ty: Type,
        result: Result<T, NoValue>,
        make: impl FnOnce(T) -> Option<Constant>,
    ) -> Option<Constant> {
        result.map_or_else(|_| Some(self.cx.poison(ty)), make)
    }

    /// The float that `constant` is, if the function computes with it as IEEE 754 says.
    fn float(self, constant: Constant) -> Option<Float> {
        let ConstantKind::Float(value) = self.cx.constant_data(constant).kind else { return None };
        self.is_exact(value).then_some(value)
    }

    fn float_result(self, ty: Type, result: Result<Float, NoValue>) -> Option<Constant> {
        self.or_poison(ty, result, |value| {
            self.is_exact(value).then(|| self.cx.float_constant(value))
        })
    }

    fn is_exact(self, value: Float) -> bool {
        /// The classes of `llvm.is.fpclass` that a processor may flush to zero.
        const SUBNORMAL: u16 = 0x90;
        let attributes = self.cx.function_attributes(self.function.global()).function;
        let flushes = |key| {
            let mode = self.cx.string_attribute(attributes, key);
            mode.is_some_and(|mode| !matches!(mode, b"ieee" | b"ieee,ieee"))
        };
        value.format() != FloatFormat::DoubleDouble
            && !self.cx.has_attribute(attributes, Attr::StrictFp)
            && (value.class() & SUBNORMAL == 0
                || !flushes("denormal-fp-math") && !flushes("denormal-fp-math-f32"))
    }
}

/// Whether any operand that is wholly poison makes the result of `op` poison.
pub(crate) fn propagates_poison(op: Op) -> bool {
    matches!(
        op,
        Op::Int(_)
            | Op::Float(_)
            | Op::FNeg
            | Op::Cast(_)
            | Op::ICmp(_)
            | Op::FCmp(_)
            | Op::GetElementPtr(_)
    )
}

/// Where `end` goes if it is a branch or a switch, and its condition is the integer `condition`.
pub(crate) fn taken_edge(
    function: &Function,
    cx: &Context,
    end: Inst,
    condition: Constant,
) -> Option<Block> {
    cx.as_int(condition)?;
    let successor = |index| Some(target(function.operand(end, index)));
    match function.op(end) {
        Op::Branch => successor(if condition == Constant::TRUE { 1 } else { 2 }),
        Op::Switch => {
            cases(function, end).find(|it| it.0 == condition).map(|it| it.1).or(successor(1))
        }
        _ => None,
    }
}
