//! Float operations, with the freedom that LLVM gives them.

use passwright_core::{Flags, Float, FloatFormat, Int, NoValue};
use passwright_ir::CastOp;
use smallvec::SmallVec;

use super::Evaluator;
use super::lane::Lane;
use super::nondeterminism::{Doubt, Role};
use crate::ssa::shape::{Class, Scalar};
use crate::stop::Step;
use crate::word::Tag;

/// The flags that allow a different value, and not just poison or another zero.
const REWRITES: Flags = Flags::REASSOC.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::AFN);

/// What a float operation computed.
pub(super) enum Computed {
    /// A number, or a NaN whose bits are open.
    Number(Float),
    /// Bits of the first operand, moved but not computed with.
    Copied(Float),
    /// One of several values that the operation may give.
    Approximate(Float),
    Int(Int),
    Poison,
}

impl From<Result<Int, NoValue>> for Computed {
    fn from(result: Result<Int, NoValue>) -> Self {
        result.map_or(Self::Poison, Self::Int)
    }
}

impl Evaluator<'_> {
    /// Applies `compute` to float `operands` of `format`, for a result of `width` bits. It
    /// `may_fail` if some operands give poison even without flags.
    pub(super) fn float_operation(
        &mut self,
        flags: Flags,
        format: FloatFormat,
        operands: &mut [Lane],
        (width, may_fail): (u32, bool),
        compute: impl FnOnce(&mut Self, &[Float]) -> Computed,
    ) -> Lane {
        let may_fail = may_fail || flags.intersects(Flags::NNAN | Flags::NINF);
        let (mut values, mut tag, first_tag) =
            (SmallVec::<[Float; 3]>::new(), Tag::NONE, operands.first().map(|lane| lane.tag));
        if operands.iter().any(Lane::is_poison) {
            return Lane::poison(width);
        }
        for operand in operands {
            if !self.settle(operand) {
                return self.unknown(width, may_fail);
            }
            let Ok(value) = operand.float(format).allowed_by(flags) else {
                return Lane::poison(width);
            };
            // Which NaN an operand is makes no difference to arithmetic.
            tag =
                if operand.tag == Tag::NAN && value.is_nan() { tag } else { tag.mix(operand.tag) };
            self.doubt_flushing(value);
            values.push(self.either_zero(value, flags));
        }
        if (may_fail && tag == Tag::CHOSEN) || self.has_loose_floats(flags) {
            tag = Tag::VAGUE;
        }
        let (value, own) = match compute(self, &values) {
            Computed::Poison => return Lane::poison(width),
            Computed::Int(value) => return Lane::known(value).tagged(self.role().result_tag(tag)),
            Computed::Number(value) | Computed::Approximate(value) if value.is_nan() => {
                (value, Tag::NAN)
            }
            Computed::Copied(value) if first_tag == Some(Tag::NAN) => (value, Tag::NAN),
            Computed::Number(value) | Computed::Copied(value) => (value, Tag::NONE),
            Computed::Approximate(value) => {
                (value, if may_fail { Tag::VAGUE } else { Tag::CHOSEN })
            }
        };
        self.doubt_flushing(value);
        let Ok(value) = value.allowed_by(flags) else { return Lane::poison(width) };
        let tag = if tag == Tag::NONE { own } else { tag.mix(own) };
        Lane::of_float(self.either_zero(value, flags)).tagged(self.role().result_tag(tag))
    }

    /// With `nsz`, a zero may have either sign.
    fn either_zero(&mut self, value: Float, flags: Flags) -> Float {
        let open = flags.contains(Flags::NSZ) && !flags.intersects(REWRITES) && value.is_zero();
        if open && self.nondeterminism.choices.one_of(2) == 1 { value.negate() } else { value }
    }

    /// Whether the original may compute something other than IEEE's result.
    fn has_loose_floats(&self, flags: Flags) -> bool {
        self.role() == Role::Original && flags.intersects(REWRITES)
    }

    /// Whether a check runs a function that may take `value` for zero.
    fn may_flush(&self, value: Float) -> bool {
        const SUBNORMAL: u16 = 0x90;
        self.flushes_denormals && self.role() != Role::Program && value.class() & SUBNORMAL != 0
    }

    fn doubt_flushing(&mut self, value: Float) {
        if self.may_flush(value) {
            let why = "the results differ where the function may take a subnormal number for zero";
            self.nondeterminism.doubt.get_or_insert(Doubt::Unmodelled(why));
        }
    }

    /// An operand of arithmetic or of a comparison, as a function that flushes subnormals sees it.
    pub(super) fn flushed(&self, value: Float) -> Float {
        if self.may_flush(value) {
            Float::from_bits(value.format(), 0).copy_sign(value)
        } else {
            value
        }
    }

    /// The flags of a `select` or a `phi`, which only judge the result.
    pub(super) fn flagged_copy(&mut self, flags: Flags, lane: Scalar, value: Lane) -> Step<Lane> {
        let flags = flags & (Flags::NNAN | Flags::NINF | Flags::NSZ);
        if flags.is_empty() || !matches!(lane.class, Class::Float(_)) {
            return Ok(value);
        }
        Ok(self.float_operation(flags, lane.format()?, &mut [value], (lane.bits, false), |_, x| {
            Computed::Copied(x[0])
        }))
    }

    /// The casts to or from a float.
    pub(super) fn float_cast(
        &mut self,
        op: CastOp,
        flags: Flags,
        from: Scalar,
        mut value: Lane,
        to: Scalar,
    ) -> Step<Lane> {
        if matches!(op, CastOp::SiToFp | CastOp::UiToFp) {
            let (format, non_negative) = (to.format()?, flags.contains(Flags::NNEG));
            let tag = self.derived_tag(&[&value], non_negative);
            return Ok(match self.settle(&mut value) {
                _ if value.is_poison() || (non_negative && value.bits.is_negative()) => {
                    Lane::poison(to.bits)
                }
                false => match bits_reached(format, from.bits) {
                    Some(mask) if tag == Tag::NONE && !non_negative => {
                        Lane::partly(&mask, mask.clone())
                    }
                    _ => self.unknown(to.bits, non_negative),
                },
                true if op == CastOp::SiToFp => {
                    Lane::of_float(Float::from_signed(format, &value.bits)).tagged(tag)
                }
                true => Lane::of_float(Float::from_unsigned(format, &value.bits)).tagged(tag),
            });
        }
        let format = matches!(to.class, Class::Float(_)).then(|| to.format()).transpose()?;
        Ok(self.float_operation(
            flags,
            from.format()?,
            &mut [value],
            (to.bits, format.is_none()),
            |this, x| match format {
                Some(format) => Computed::Number(x[0].convert(format)),
                // A GPU's conversions saturate.
                None if this.saturates => Computed::Int(match op {
                    CastOp::FpToSi => x[0].to_signed_saturating(to.bits),
                    _ => x[0].to_unsigned_saturating(to.bits),
                }),
                None if op == CastOp::FpToSi => x[0].to_signed(to.bits).into(),
                None => x[0].to_unsigned(to.bits).into(),
            },
        ))
    }
}

/// The bits that an integer of `width` bits can set in a float, if it leaves the low ones clear.
fn bits_reached(format: FloatFormat, width: u32) -> Option<Int> {
    let longest = Int::from_i64(width, -1);
    let float = Float::from_unsigned(format, &longest);
    let clear = Lane::of_float(float).bits.trailing_zeros();
    let is_exact = width > 1 && clear > 0 && float.to_unsigned(width) == Ok(longest);
    is_exact.then(|| Int::from_i64(clear, -1).zext(format.bits()).complement())
}
