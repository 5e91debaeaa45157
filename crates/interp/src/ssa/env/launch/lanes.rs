//! Shortcuts for what kernels are full of and the inner loop leaves out: short vectors, casts
//! between floats and integers, and the intrinsics that builtins are made of.
//!
//! Like the inner loop's, each gives up without any effect on a lane that isn't a plain number, and
//! on a result that is poison or NaN. The general machine then runs the instruction.

use passwright_core::{Flags, FloatFormat, FloatOp, word};
use passwright_ir::{Attachments, AttributeSet, CastOp, Context, Indices, Intrinsic, Op};

use super::races::RaceMonitor;
use crate::memory::{Intent, Memory};
use crate::ssa::code::{Action, Code, Slot};
use crate::ssa::machine::fast::Monitor;
use crate::ssa::shape::{Class, Scalar};
use crate::word::Word;

/// The most lanes that OpenCL's vectors have.
const MOST_LANES: usize = 16;

/// What an action needs beyond its slots.
#[derive(Clone, Copy, Default)]
pub(super) enum Shortcut {
    #[default]
    Undecided,
    None,
    Instruction(Op, Flags),
    Intrinsic(Intrinsic),
    Access {
        intent: Intent,
        align: u64,
    },
}

impl Shortcut {
    fn of(cx: &Context, code: &Code<'_>, pc: usize) -> Option<Self> {
        let (function, inst) = (code.function, code.details[pc].inst);
        let is_short = |slot: &Slot| {
            let shape = &slot.shape;
            shape.words == 0
                || (!shape.is_aggregate
                    && shape.words == shape.lanes()
                    && shape.words <= MOST_LANES)
        };
        let is_general = matches!(code.actions[pc], Action::General | Action::Call(_));
        (is_general && code.operands(pc).iter().chain([code.result(pc)]).all(is_short))
            .then_some(())?;
        let flags = function.inst(inst).flags;
        Some(match function.op(inst) {
            op @ (Op::Load(access) | Op::Store(access)) if access.is_simple() => {
                let intent = if let Op::Load(_) = op { Intent::Read } else { Intent::Write };
                Self::Access { intent, align: function.memory_access(cx, inst)?.align.bytes() }
            }
            Op::Call(_) if flags.is_empty() => {
                let call = function.call(cx, inst)?;
                let (attributes, which) = (&call.info().attributes, call.intrinsic()?);
                let promises_nothing = attributes.result == AttributeSet::EMPTY
                    && attributes.params().is_empty()
                    && function.inst(inst).attachments == Attachments::NONE;
                promises_nothing.then_some(Self::Intrinsic(which))?
            }
            op @ (Op::Int(_) | Op::ICmp(_) | Op::Cast(CastOp::Trunc)) => {
                Self::Instruction(op, flags)
            }
            op if flags.is_empty() && !op.is_terminator() => Self::Instruction(op, flags),
            _ => return None,
        })
    }
}

/// Takes the action at `pc` if it has a shortcut that applies, and gives the number of its lanes.
pub(super) fn step(
    cx: &Context,
    code: &Code<'_>,
    pc: usize,
    registers: &mut [Word],
    memory: &mut Memory,
    monitor: &mut RaceMonitor<'_, '_>,
) -> Option<usize> {
    let (shortcuts, place) = (&mut monitor.group.shortcuts, code.first_place as usize + pc);
    if shortcuts.len() <= place {
        shortcuts.resize(place + 1, Shortcut::Undecided);
    }
    if let Shortcut::Undecided = shortcuts[place] {
        shortcuts[place] = Shortcut::of(cx, code, pc).unwrap_or(Shortcut::None);
    }
    let shortcut = Some(shortcuts[place]).filter(|it| !matches!(it, Shortcut::None))?;
    let (operands, result) = (code.operands(pc), code.result(pc));
    let mut lanes = [Word::new(0); MOST_LANES];
    let lanes = lanes.get_mut(..result.shape.words)?;
    match shortcut {
        Shortcut::Undecided | Shortcut::None => return None,
        Shortcut::Instruction(op, flags) => {
            Operands { registers, slots: operands }.instruction(cx, op, flags, result, lanes)?;
        }
        // The callee comes first.
        Shortcut::Intrinsic(which) => {
            Operands { registers, slots: &operands[1..] }.intrinsic(which, lanes)?;
        }
        Shortcut::Access { intent, align } => {
            let value = if intent == Intent::Read { result } else { &operands[0] };
            let (pointer, size) = (registers[operands.last()?.start as usize], value.shape.size);
            let lane = value.shape.parts.first()?.lane;
            let is_plain = lane.class != Class::Pointer
                && u64::from(lane.bits) * value.shape.words as u64 == 8 * size
                && pointer.bits & (align - 1) == 0;
            memory.object(pointer.tag).filter(|it| is_plain && it.spans(pointer.bits, size))?;
            let addresses = (0..).map(|index| pointer.offset(index * u64::from(lane.bits / 8)));
            if intent == Intent::Read {
                for (word, at) in lanes.iter_mut().zip(addresses) {
                    *word = load(memory, at, lane.bits)?;
                }
                monitor.allows(memory, pointer, size, intent, pc)?;
            } else {
                let words = &registers[value.start as usize..][..value.shape.words];
                words.iter().try_for_each(|&word| monitor.may_store(word))?;
                monitor.allows(memory, pointer, size, intent, pc)?;
                // If the first lane can be stored, all can.
                words
                    .iter()
                    .zip(addresses)
                    .try_for_each(|(&it, at)| store(memory, at, lane.bits, it))?;
            }
        }
    }
    registers[result.start as usize..][..lanes.len()].copy_from_slice(lanes);
    Some(lanes.len())
}

fn load(memory: &Memory, at: Word, bits: u32) -> Option<Word> {
    match bits {
        8 => memory.try_load::<1>(at, 1),
        16 => memory.try_load::<2>(at, 1),
        32 => memory.try_load::<4>(at, 1),
        64 => memory.try_load::<8>(at, 1),
        _ => None,
    }
}

fn store(memory: &mut Memory, at: Word, bits: u32, value: Word) -> Option<()> {
    match bits {
        8 => memory.try_store::<1>(at, 1, value),
        16 => memory.try_store::<2>(at, 1, value),
        32 => memory.try_store::<4>(at, 1, value),
        64 => memory.try_store::<8>(at, 1, value),
        _ => None,
    }
}

struct Operands<'r> {
    registers: &'r [Word],
    slots: &'r [Slot],
}

impl Operands<'_> {
    fn words(&self, operand: usize) -> &[Word] {
        let slot = &self.slots[operand];
        &self.registers[slot.start as usize..][..slot.shape.words]
    }

    fn plain(&self, operand: usize, lane: usize) -> Option<u64> {
        self.words(operand).get(lane).filter(|word| word.is_plain()).map(|word| word.bits)
    }

    /// Sets each lane to what `compute` makes of that lane of the first `N` operands.
    #[inline]
    fn map<const N: usize>(
        &self,
        lanes: &mut [Word],
        compute: impl Fn([u64; N]) -> Option<u64>,
    ) -> Option<()> {
        for (lane, result) in lanes.iter_mut().enumerate() {
            let mut numbers = [0; N];
            for (operand, number) in numbers.iter_mut().enumerate() {
                *number = self.plain(operand, lane)?;
            }
            *result = Word::new(compute(numbers)?);
        }
        Some(())
    }

    /// The same for floats, where `compute` gives a result that either format holds exactly.
    fn map_floats<const N: usize>(
        &self,
        lanes: &mut [Word],
        compute: impl Fn([f64; N]) -> Option<f64>,
    ) -> Option<()> {
        let ty = self.slots[0].shape.lane();
        self.map(lanes, |bits: [u64; N]| {
            let mut numbers = [0.0; N];
            for (number, bits) in numbers.iter_mut().zip(bits) {
                *number = float(ty, bits)?;
            }
            float_bits(ty, compute(numbers)?)
        })
    }

    fn instruction(
        &self,
        cx: &Context,
        op: Op,
        flags: Flags,
        result: &Slot,
        lanes: &mut [Word],
    ) -> Option<()> {
        let (from, count) = (self.slots.first()?.shape.parts.first()?.lane, self.words(0).len());
        let index = |operand| usize::try_from(self.plain(operand, 0)?).ok();
        match op {
            Op::Int(op) => self.map(lanes, |[a, b]| word::binary(op, flags, from.bits, a, b).ok()),
            Op::ICmp(predicate) => self.map(lanes, |[a, b]| {
                word::compare(predicate, flags, from.bits, a, b).ok().map(u64::from)
            }),
            Op::Float(op) => self.map(lanes, |[a, b]| arithmetic(op, from, a, b)),
            Op::FNeg => self.map_floats(lanes, |[x]| Some(-x)),
            Op::FCmp(predicate) => self.map(lanes, |[a, b]| {
                Some(predicate.holds(float(from, a)?.partial_cmp(&float(from, b)?)).into())
            }),
            Op::Cast(op) if count == lanes.len() => {
                let to = result.shape.lane();
                self.map(lanes, |[bits]| cast(op, flags, from, to, bits))
            }
            Op::Select => lanes.iter_mut().enumerate().try_for_each(|(lane, word)| {
                let picks = self.plain(0, if count == 1 { 0 } else { lane })? != 0;
                *word = self.words(if picks { 1 } else { 2 })[lane];
                Some(())
            }),
            Op::ExtractElement => self.words(0).get(index(1)?).map(|&word| lanes[0] = word),
            Op::InsertElement => {
                lanes.copy_from_slice(self.words(0));
                lanes.get_mut(index(2)?).map(|word| *word = self.words(1)[0])
            }
            Op::ShuffleVector(mask) => {
                let mask = Some(cx.index_list(mask)).filter(|mask| mask.len() == lanes.len())?;
                for (word, &pick) in lanes.iter_mut().zip(mask) {
                    *word = match pick {
                        Indices::POISON_LANE => Word::POISON,
                        _ => self.words(pick as usize / count)[pick as usize % count],
                    };
                }
                Some(())
            }
            _ => None,
        }
    }

    fn intrinsic(&self, which: Intrinsic, lanes: &mut [Word]) -> Option<()> {
        let ty = self.slots.first()?.shape.parts.first()?.lane;
        let signed = |&bits: &u64| word::signed(ty.bits, bits);
        // Of two zeros, either may be the result.
        let ordered = |[a, b]: [f64; 2]| (a != 0.0 || b != 0.0).then(|| [a.min(b), a.max(b)]);
        match which {
            Intrinsic::UMin => self.map(lanes, |[a, b]| Some(a.min(b))),
            Intrinsic::UMax => self.map(lanes, |[a, b]| Some(a.max(b))),
            Intrinsic::SMin => self.map(lanes, |[a, b]| Some(std::cmp::min_by_key(a, b, signed))),
            Intrinsic::SMax => self.map(lanes, |[a, b]| Some(std::cmp::max_by_key(a, b, signed))),
            Intrinsic::MinNum => self.map_floats(lanes, |pair| Some(ordered(pair)?[0])),
            Intrinsic::MaxNum => self.map_floats(lanes, |pair| Some(ordered(pair)?[1])),
            Intrinsic::FAbs => self.map_floats(lanes, |[x]| Some(x.abs())),
            Intrinsic::Floor => self.map_floats(lanes, |[x]| Some(x.floor())),
            Intrinsic::Rint => self.map_floats(lanes, |[x]| Some(x.round_ties_even())),
            Intrinsic::FMulAdd => self.map(lanes, |[a, b, c]| {
                arithmetic(FloatOp::Add, ty, arithmetic(FloatOp::Mul, ty, a, b)?, c)
            }),
            Intrinsic::Fma if ty.bits == 32 => self
                .map_floats(lanes, |[a, b, c]| Some((a as f32).mul_add(b as f32, c as f32).into())),
            Intrinsic::Fma => self.map_floats(lanes, |[a, b, c]| Some(a.mul_add(b, c))),
            _ => None,
        }
    }
}

/// The number with these `bits`, if it is a `float` or a `double`, and not NaN.
fn float(ty: Scalar, bits: u64) -> Option<f64> {
    let number = match ty.class {
        Class::Float(FloatFormat::Single) => f32::from_bits(bits as u32).into(),
        Class::Float(FloatFormat::Double) => f64::from_bits(bits),
        _ => return None,
    };
    (!number.is_nan()).then_some(number)
}

/// The bits of `number`, rounded to nearest.
fn float_bits(ty: Scalar, number: f64) -> Option<u64> {
    match ty.class {
        _ if number.is_nan() => None,
        Class::Float(FloatFormat::Single) => Some((number as f32).to_bits().into()),
        Class::Float(FloatFormat::Double) => Some(number.to_bits()),
        _ => None,
    }
}

fn arithmetic(op: FloatOp, ty: Scalar, a: u64, b: u64) -> Option<u64> {
    let (a, b) = (float(ty, a)?, float(ty, b)?);
    Some(match ty.bits {
        32 => word::binary_f32(op, a as f32, b as f32)?.to_bits().into(),
        _ => word::binary_f64(op, a, b)?.to_bits(),
    })
}

fn cast(op: CastOp, flags: Flags, from: Scalar, to: Scalar, bits: u64) -> Option<u64> {
    // Integers of up to 32 bits are exact as doubles, so a cast of one rounds only once.
    let whole = |range: std::ops::Range<f64>| {
        let number = float(from, bits)?.trunc();
        range.contains(&number).then_some(number as i64 as u64 & word::mask(to.bits))
    };
    match op {
        CastOp::Trunc => word::trunc(flags, from.bits, to.bits, bits).ok(),
        CastOp::ZExt | CastOp::Bitcast if to.class != Class::Pointer => Some(bits),
        CastOp::SExt => Some(word::signed(from.bits, bits) as u64 & word::mask(to.bits)),
        CastOp::FpExt | CastOp::FpTrunc => float_bits(to, float(from, bits)?),
        CastOp::UiToFp if from.bits <= 32 => float_bits(to, bits as f64),
        CastOp::SiToFp if from.bits <= 32 => float_bits(to, word::signed(from.bits, bits) as f64),
        CastOp::FpToUi if to.bits <= 32 => whole(0.0..(1u64 << to.bits) as f64),
        CastOp::FpToSi if to.bits <= 32 => {
            let half = (1u64 << (to.bits - 1)) as f64;
            whole(-half..half)
        }
        _ => None,
    }
}
