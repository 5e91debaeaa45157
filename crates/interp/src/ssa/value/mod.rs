//! The instructions and intrinsics that only compute a value.
//!
//! A result depends on the operands and on the run's [`Nondeterminism`], and on nothing else that
//! a run changes. Nothing here knows of frames, steps or environments.

mod float;
mod int;
mod intrinsic;
mod lane;
mod nondeterminism;
mod plain;
pub(crate) mod vector;

use passwright_core::{Flags, Int};
use passwright_ir::{CastOp, Context, Indices, Op};

use self::float::Computed;
pub use self::intrinsic::{arithmetic_of, reduction_step};
pub(crate) use self::lane::Lane;
pub(crate) use self::nondeterminism::{Doubt, Nondeterminism, Role};
use self::vector::Lanewise;
use super::shape::{Scalar, Shape, Shapes, Typed, Words, regroup};
use crate::memory::Memory;
use crate::stop::{Step, undefined, unsupported};
use crate::word::Word;

/// What the arithmetic of one instruction needs.
pub(crate) struct Evaluator<'e> {
    pub cx: &'e Context,
    pub shapes: &'e mut Shapes,
    /// Only for the byte order, and for the bounds of objects whose addresses are compared.
    pub memory: &'e Memory,
    pub nondeterminism: &'e mut Nondeterminism,
    /// Whether casts from float to integer saturate, as on a GPU, and give no poison.
    pub saturates: bool,
    /// Whether the function may treat subnormal numbers as zero.
    pub flushes_denormals: bool,
    /// Set to the operand whose being `undef` or poison was undefined behaviour.
    pub culprit: Option<Word>,
}

/// Reports that `what` is `undef` or poison.
#[cold]
pub(crate) fn undefined_use<T>(word: Word, what: &str) -> Step<T> {
    undefined(format!(
        "{what} is {}",
        if word.is_poison() { "poison" } else { "uninitialised or undef" }
    ))
}

impl Typed {
    pub fn lane(&self, index: usize) -> Lane {
        Lane::of(self.lane_words(index), self.shape.lane().bits)
    }
}

impl Evaluator<'_> {
    fn role(&self) -> Role {
        self.nondeterminism.role
    }

    /// The result of an operation on values. A pointer that is made from an integer has no object yet.
    pub fn compute(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        let cx = self.cx;
        let Some(first) = operands.first() else {
            return unsupported(format!("`{}`", op.keyword()));
        };
        if let Some(words) = plain::compute(op, flags, operands, result) {
            return Ok(words);
        }
        match op {
            Op::Int(op) => self.each_lane(result, |this, lane| {
                this.int_binary(op, flags, first.lane(lane), operands[1].lane(lane))
            }),
            Op::ICmp(predicate) => self.each_lane(result, |this, lane| {
                Ok(this.int_compare(predicate, flags, &first.lane(lane), &operands[1].lane(lane)))
            }),
            Op::Float(op) => self.each_float(flags, operands, result, false, |this, x| {
                let [a, b] = [x[0], x[1]].map(|operand| this.flushed(operand));
                a.binary(op, flags, b).map_or(Computed::Poison, Computed::Number)
            }),
            Op::FNeg => self
                .each_float(flags, operands, result, false, |_, x| Computed::Copied(x[0].negate())),
            Op::FCmp(predicate) => {
                self.each_float(flags - Flags::NSZ, operands, result, false, |this, x| {
                    let [a, b] = [x[0], x[1]].map(|operand| this.flushed(operand));
                    a.compare(predicate, flags, b)
                        .map(|holds| Int::from_u64(1, holds.into()))
                        .into()
                })
            }
            Op::Cast(op) => self.cast(op, flags, first, result),
            Op::Freeze => {
                self.each_scalar(result, &first.words, |this, _, value| Ok(this.freeze(value)))
            }
            Op::Phi => self.with_float_flags(flags, result, first.words.clone()),
            Op::Select => {
                let per_lane = result.words / first.words.len();
                let choose = |(index, (_, width)): (usize, (_, u32))| {
                    let condition = first.words[index / per_lane];
                    let settled =
                        self.role() == Role::Replacement && condition.undef != 0 && per_lane > 1;
                    // All the words of one value follow the same pick.
                    let condition = if settled { Word::new(0) } else { condition };
                    self.select(
                        condition,
                        operands[1].words[index],
                        operands[2].words[index],
                        width,
                    )
                };
                let words = result.word_kinds().enumerate().map(choose).collect();
                self.with_float_flags(flags, result, words)
            }
            Op::ExtractElement => Ok(match self.lane_index(&operands[1], first.shape.lanes()) {
                Some(lane) => first.lane_words(lane).into(),
                None => result.poison(),
            }),
            Op::InsertElement => Ok(match self.lane_index(&operands[2], first.shape.lanes()) {
                Some(lane) => overwritten(first, lane * operands[1].words.len(), &operands[1]),
                None => result.poison(),
            }),
            Op::ShuffleVector(mask) => {
                let (lanes, mut words) = (first.shape.lanes(), Words::with_capacity(result.words));
                // The mask of a scalable vector has one value throughout.
                for &pick in cx.index_list(mask).iter().cycle().take(result.lanes()) {
                    match operands
                        .get(pick as usize / lanes)
                        .filter(|_| pick != Indices::POISON_LANE)
                    {
                        Some(source) => {
                            words.extend_from_slice(source.lane_words(pick as usize % lanes))
                        }
                        None => words.extend(result.lane().widths().map(|_| Word::POISON)),
                    }
                }
                Ok(words)
            }
            Op::ExtractValue(path) | Op::InsertValue(path) => {
                let start = self.shapes.member_start(cx, first.shape.ty, cx.index_list(path))?;
                Ok(operands.get(1).map_or_else(
                    || first.words[start..][..result.words].into(),
                    |member| overwritten(first, start, member),
                ))
            }
            other => unsupported(format!("`{}`", other.keyword())),
        }
    }

    pub fn lanewise(
        &mut self,
        op: Lanewise,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        match op {
            Lanewise::Op(op) => self.compute(op, flags, operands, result),
            Lanewise::Intrinsic(which) => self.pure_intrinsic(which, flags, operands, result),
        }
    }

    fn each_lane(
        &mut self,
        result: &Shape,
        mut compute: impl FnMut(&mut Self, usize) -> Step<Lane>,
    ) -> Step<Words> {
        let mut words = Words::with_capacity(result.words);
        for lane in 0..result.lanes() {
            words.extend(compute(self, lane)?.words());
        }
        Ok(words)
    }

    /// Maps every scalar of a value of any type.
    fn each_scalar(
        &mut self,
        shape: &Shape,
        mut words: &[Word],
        mut map: impl FnMut(&mut Self, Scalar, Lane) -> Step<Lane>,
    ) -> Step<Words> {
        let mut mapped = Words::with_capacity(shape.words);
        for lane in shape.parts.iter().flat_map(|part| std::iter::repeat_n(part.lane, part.lanes)) {
            let own = words.split_off(..lane.words()).expect("a shape counts its words");
            mapped.extend(map(self, lane, Lane::of(own, lane.bits))?.words());
        }
        Ok(mapped)
    }

    /// Applies an operation to each lane of `operands`, which are all floats of one type.
    fn each_float(
        &mut self,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
        may_fail: bool,
        compute: impl Fn(&mut Self, &[passwright_core::Float]) -> Computed,
    ) -> Step<Words> {
        let format = operands[0].shape.lane().format()?;
        self.each_lane(result, |this, lane| {
            let mut lanes: smallvec::SmallVec<[Lane; 3]> =
                operands.iter().map(|operand| operand.lane(lane)).collect();
            Ok(this.float_operation(
                flags,
                format,
                &mut lanes,
                (result.lane().bits, may_fail),
                &compute,
            ))
        })
    }

    /// Applies fast-math flags to a result that was not computed here.
    pub fn with_float_flags(&mut self, flags: Flags, shape: &Shape, words: Words) -> Step<Words> {
        if flags.is_empty() {
            return Ok(words);
        }
        self.each_scalar(shape, &words, |this, lane, value| this.flagged_copy(flags, lane, value))
    }

    /// The lane that `index` names, or `None` if the result is poison.
    fn lane_index(&mut self, index: &Typed, lanes: usize) -> Option<usize> {
        self.nondeterminism.depend_on(index.words[0]);
        let mut index = index.lane(0);
        let known = self.settle(&mut index) && !index.is_poison();
        index.bits.to_u64().filter(|&lane| known && lane < lanes as u64).map(|lane| lane as usize)
    }

    fn cast(&mut self, op: CastOp, flags: Flags, value: &Typed, result: &Shape) -> Step<Words> {
        let (from, to) = (value.shape.lane(), result.lane());
        match op {
            CastOp::Bitcast if from.bits == to.bits => Ok(value.words.clone()),
            CastOp::Bitcast => Ok(regroup(
                &value.words,
                from,
                result.parts[0],
                Word::new(0),
                self.memory.is_big_endian(),
            )),
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt => self.each_lane(result, |this, lane| {
                Ok(this.int_cast(op, flags, value.lane(lane), to.bits))
            }),
            CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr | CastOp::AddrSpaceCast => self
                .each_lane(result, |this, lane| {
                    let source = value.lane(lane);
                    let mut resized =
                        this.int_cast(CastOp::ZExt, Flags::empty(), source.clone(), to.bits);
                    if resized.bits.zext(from.bits) == source.bits
                        && to.bits <= 64
                        && from.bits <= 64
                    {
                        resized.tag = if source.tag.is_object() { source.tag } else { resized.tag };
                    } else if op == CastOp::AddrSpaceCast {
                        return unsupported("a cast to an address space with narrower pointers");
                    }
                    Ok(resized)
                }),
            _ => self.each_lane(result, |this, lane| {
                this.float_cast(op, flags, from, value.lane(lane), to)
            }),
        }
    }
}

/// The words of `whole`, with `part` in place of those from `start` on.
fn overwritten(whole: &Typed, start: usize, part: &Typed) -> Words {
    let mut words = whole.words.clone();
    words[start..][..part.words.len()].copy_from_slice(&part.words);
    words
}
