//! `llvm.vp`: operations that end in a mask and a length.
//!
//! A lane is *enabled* if its bit of the mask is set and its number is below the length. The others
//! are not computed, so they can't trap, and their result is poison.

use passwright_core::{Flags, FloatOp, FloatPredicate, IntOp, IntPredicate};
use passwright_ir::{Call, CastOp, ConstantKind, Context, Intrinsic, Metadata, Op};

use super::portable::signed;
use super::{Body, Lanewise, VectorOp, fits, is_among};
use crate::ssa::shape::{Shape, Typed, Words};
use crate::ssa::value::{Evaluator, Lane, undefined_use};
use crate::stop::{Step, undefined};
use crate::word::Word;

/// The names, the [signature](super::signature) and the meaning of those that stand alone.
pub(super) const ROWS: &[(&str, &str, Body)] = &[
    ("vp.select", "VmVVn", |it, flags, x, result| {
        let length = it.length(&x[3], result.lanes())?;
        let mut words = it.compute(Op::Select, flags, &x[..3], result)?;
        it.leave_open(&mut words, length, result);
        Ok(words)
    }),
    ("vp.merge", "VmVVn", |it, flags, x, result| {
        let (pivot, mut operands) = (it.length(&x[3], usize::MAX)?, x[..3].to_vec());
        operands[0].words.iter_mut().skip(pivot).for_each(|word| *word = Word::new(0));
        it.compute(Op::Select, flags, &operands, result)
    }),
    ("experimental.vp.splat", "Vemn", |it, _, x, result| {
        let mask = it.enabled_lanes(&x[1], &x[2])?;
        Ok(under_mask(&mask, result, |_| &x[0].words))
    }),
    ("experimental.vp.reverse", "VVmn", |it, _, x, result| {
        let mask = it.enabled_lanes(&x[1], &x[2])?;
        Ok(under_mask(&mask, result, |lane| x[0].lane_words(mask.len() - 1 - lane)))
    }),
    ("experimental.vp.splice", "VVVnmnn", |it, _, x, result| it.predicated_splice(x, result)),
    ("vp.cttz.elts", "nInmn", |it, _, x, result| {
        let mask = it.enabled_lanes(&x[2], &x[3])?;
        it.trailing_zero_lanes(x, &mask, result)
    }),
];

/// The intrinsics that have a predicated form of the same name, and the signature of that.
const INTRINSICS: &[(&str, &str)] = &[
    ("ctpop bswap bitreverse", "IImn"),
    ("abs ctlz cttz", "IInmn"),
    ("smax smin umax umin sadd.sat uadd.sat ssub.sat usub.sat", "IIImn"),
    ("fshl fshr", "IIIImn"),
    ("fabs sqrt ceil floor rint nearbyint round roundeven", "FFmn"),
    ("copysign minnum maxnum minimum maximum", "FFFmn"),
    ("fma fmuladd", "FFFFmn"),
    ("lrint llrint", "iFmn"),
    ("is.fpclass", "mFnmn"),
];

/// The predicated form of the instruction or the intrinsic called `name`.
pub(super) fn find(cx: &Context, name: &str, call: Call<'_>) -> Option<VectorOp> {
    let (keyword, signature) = (name.as_bytes(), call.signature());
    if let Some(kind) = name.strip_prefix("reduce.") {
        let which = Intrinsic::from_keyword(format!("vector.{name}").as_bytes())?;
        let letters = if kind.starts_with('f') { "eeFmn" } else { "eeImn" };
        return fits(cx, letters, signature).then_some(VectorOp::PredicatedReduction(which));
    }
    let predicate = || match *cx.constant_kind(*call.args().get(2)?)? {
        ConstantKind::Metadata(Metadata::String(text)) => Some(cx.text(text)),
        _ => None,
    };
    let (op, letters) = if let Some(op) = IntOp::from_keyword(keyword) {
        (Lanewise::Op(Op::Int(op)), "IIImn")
    } else if let Some(op) = FloatOp::from_keyword(keyword) {
        (Lanewise::Op(Op::Float(op)), "FFFmn")
    } else if let Some(op) = CastOp::from_keyword(keyword) {
        let is_valid = cx.is_valid_cast(op, *signature.params().first()?, signature.result());
        (is_valid && op != CastOp::Bitcast).then_some((Lanewise::Op(Op::Cast(op)), "V_mn"))?
    } else {
        match name {
            "fneg" => (Lanewise::Op(Op::FNeg), "FFmn"),
            "icmp" => (Lanewise::Op(Op::ICmp(IntPredicate::from_keyword(predicate()?)?)), "mVV_mn"),
            "fcmp" => {
                (Lanewise::Op(Op::FCmp(FloatPredicate::from_keyword(predicate()?)?)), "mFF_mn")
            }
            "roundtozero" => (Lanewise::Intrinsic(Intrinsic::Trunc), "FFmn"),
            _ => {
                let &(_, letters) = INTRINSICS.iter().find(|row| is_among(name, row.0))?;
                (Lanewise::Intrinsic(Intrinsic::from_keyword(keyword)?), letters)
            }
        }
    };
    fits(cx, letters, signature).then_some(VectorOp::Predicated(op))
}

/// A vector with the words that `lane` gives for each enabled lane, and poison elsewhere.
fn under_mask<'w>(
    mask: &[Option<bool>],
    shape: &Shape,
    lane: impl Fn(usize) -> &'w [Word],
) -> Words {
    let mut words = shape.poison();
    for (index, own) in words.chunks_mut(shape.lane().words()).take(mask.len()).enumerate() {
        if mask[index] == Some(true) {
            own.copy_from_slice(lane(index));
        }
    }
    words
}

impl Evaluator<'_> {
    /// An explicit vector length, which must be well defined and at most `lanes`.
    pub(crate) fn length(&mut self, length: &Typed, lanes: usize) -> Step<usize> {
        let word = length.words[0];
        self.nondeterminism.depend_on(word);
        let Some(length) = word.bits() else {
            self.culprit = Some(word);
            return undefined_use(word, "an explicit vector length");
        };
        if length > lanes as u64 {
            return undefined(format!("a vector of {lanes} lanes is given the length {length}"));
        }
        Ok(length as usize)
    }

    /// The value of a bit of a mask, unless it is poison or may be either.
    pub(super) fn is_enabled(&mut self, bit: Word) -> Option<bool> {
        self.nondeterminism.depend_on(bit);
        bit.bits().map(|bits| bits != 0).or_else(|| {
            let mut lane = Lane::of(&[bit], 1);
            (!lane.is_poison() && self.settle(&mut lane)).then(|| !lane.bits.is_zero())
        })
    }

    /// The bits of `mask` that come before `length`.
    fn enabled_lanes(&mut self, mask: &Typed, length: &Typed) -> Step<Vec<Option<bool>>> {
        let length = self.length(length, mask.words.len())?;
        Ok(mask.words[..length].iter().map(|&bit| self.is_enabled(bit)).collect())
    }

    /// The numbers of the set bits among the first `length` of `mask`, if all of those are known.
    pub(super) fn active_lanes(&mut self, mask: &Typed, length: usize) -> Option<Vec<usize>> {
        let bits = mask.words[..length].iter().map(|&bit| self.is_enabled(bit));
        let bits: Vec<bool> = bits.collect::<Option<_>>()?;
        Some((0..length).filter(|&lane| bits[lane]).collect())
    }

    /// Overwrites the lanes from `first` on. LLVM calls them undefined, and so may mean poison.
    fn leave_open(&self, words: &mut [Word], first: usize, shape: &Shape) {
        let open = self.unknown(shape.lane().bits, true).words();
        words.chunks_mut(open.len()).skip(first).for_each(|lane| lane.copy_from_slice(&open));
    }

    pub(super) fn predicated(
        &mut self,
        op: Lanewise,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        let [data @ .., mask, length] = operands else { unreachable!("the signature has them") };
        let mask = self.enabled_lanes(mask, length)?;
        let can_trap = matches!(op, Lanewise::Op(Op::Int(op)) if op.can_trap());
        let mut data: Vec<Typed> = data.iter().filter(|it| it.shape.words > 0).cloned().collect();
        for operand in data.iter_mut().filter(|it| self.cx.as_vector(it.shape.ty).is_some()) {
            for (lane, words) in operand.words.chunks_mut(operand.shape.lane().words()).enumerate()
            {
                match mask.get(lane).unwrap_or(&Some(false)) {
                    Some(true) => {}
                    Some(false) if can_trap => {
                        words.fill(Word::new(0));
                        words[0] = Word::new(1);
                    }
                    _ => words.fill(Word::POISON),
                }
            }
        }
        let words = self.lanewise(op, flags, &data, result)?;
        let size = result.lane().words();
        Ok(under_mask(&mask, result, |lane| &words[lane * size..][..size]))
    }

    pub(super) fn predicated_reduction(
        &mut self,
        which: Intrinsic,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        let length = self.length(&operands[3], operands[2].words.len())?;
        let Some(active) = self.active_lanes(&operands[2], length) else {
            return Ok(result.poison());
        };
        let lanes = active.into_iter().map(|lane| operands[1].lane_words(lane));
        self.reduce(which, flags, std::iter::once(&operands[0].words[..]).chain(lanes), result)
    }

    fn predicated_splice(&mut self, operands: &[Typed], result: &Shape) -> Step<Words> {
        let first = self.length(&operands[4], result.lanes())?;
        let (mask, offset) =
            (self.enabled_lanes(&operands[3], &operands[5])?, signed(&operands[2]));
        if !(-(first as i64)..first as i64).contains(&offset) {
            return undefined("the offset of a splice is outside its first vector");
        }
        let start = offset.rem_euclid(first as i64) as usize;
        let mut words = under_mask(&mask, result, |lane| match (start + lane).checked_sub(first) {
            Some(lane) => operands[1].lane_words(lane),
            None => operands[0].lane_words(start + lane),
        });
        self.leave_open(&mut words, mask.len(), result);
        Ok(words)
    }
}
