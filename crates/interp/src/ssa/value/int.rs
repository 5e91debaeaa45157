//! Integer operations on values that may be `undef`, poison, addresses or choices.
//!
//! An operation on `undef` bits has a set of results. Where a mask of bits describes that set
//! exactly, every role keeps the mask. Elsewhere a replacement picks one member, and the other
//! roles take the smallest mask that is easy to find and covers the set.

use passwright_core::{Flags, Int, IntOp, IntPredicate, NoValue};
use passwright_ir::CastOp;

use super::lane::{Lane, and, or, wrapping, xor};
use super::nondeterminism::Role;
use super::{Evaluator, undefined_use};
use crate::stop::{Step, undefined};
use crate::word::{Tag, Word};

impl Evaluator<'_> {
    /// The tag of a result that is computed from `operands`. If other operands could make it poison,
    /// it `may_fail`.
    pub(super) fn derived_tag(&self, operands: &[&Lane], may_fail: bool) -> Tag {
        let tag = operands.iter().fold(Tag::NONE, |tag, operand| tag.mix(operand.tag));
        self.role().result_tag(if may_fail && tag == Tag::CHOSEN { Tag::VAGUE } else { tag })
    }

    /// In a replacement, picks values for the `undef` bits. Gives whether none are left.
    pub(crate) fn settle(&mut self, lane: &mut Lane) -> bool {
        if !lane.undef.is_zero() && self.role() == Role::Replacement {
            let any = Int::from_i64(lane.width(), self.nondeterminism.choices.any() as i64);
            *lane = Lane::known(or(&lane.bits, &and(&any, &lane.undef)));
        }
        lane.undef.is_zero()
    }

    /// The result of an operation on `undef` about which nothing more is known.
    pub(super) fn unknown(&self, width: u32, may_fail: bool) -> Lane {
        if may_fail && self.role() == Role::Original {
            Lane::poison(width)
        } else {
            Lane::undef(width).tagged(self.role().result_tag(Tag::CHOSEN))
        }
    }

    /// Whether `a` and `b` are the one value that a `freeze` gave.
    fn is_same_freeze(&self, a: &Lane, b: &Lane) -> bool {
        a.tag == b.tag && self.nondeterminism.is_whole_freeze(a.tag, a.width()) && a.bits == b.bits
    }

    pub(super) fn int_binary(
        &mut self,
        op: IntOp,
        flags: Flags,
        mut a: Lane,
        mut b: Lane,
    ) -> Step<Lane> {
        let width = a.width();
        if op.can_trap() {
            self.check_division(op, &a, &b)?;
        }
        if a.is_poison() || b.is_poison() {
            return Ok(Lane::poison(width));
        }
        let is_shift = matches!(op, IntOp::Shl | IntOp::LShr | IntOp::AShr);
        let tag = self
            .address_tag(op, &a, &b)
            .unwrap_or_else(|| self.derived_tag(&[&a, &b], is_shift || !flags.is_empty()));
        let tag = match op {
            _ if tag.is_taint() && (absorbs(op, &a) || absorbs(op, &b)) => Tag::NONE,
            IntOp::Sub | IntOp::Xor if self.is_same_freeze(&a, &b) => Tag::NONE,
            _ => tag,
        };
        let bitwise = matches!(op, IntOp::And | IntOp::Or | IntOp::Xor);
        let exact =
            flags.is_empty() && (bitwise || (is_shift && op != IntOp::AShr && b.undef.is_zero()));
        if !exact {
            self.settle(&mut a);
            self.settle(&mut b);
        }
        if a.undef.is_zero() && b.undef.is_zero() {
            return Ok(Lane::or_poison(a.bits.binary(op, flags, &b.bits), width).tagged(tag));
        }
        let fails = |x: &Int| b.extremes().iter().any(|y| x.binary(op, flags, y).is_err());
        let inexact_quotient = flags.contains(Flags::EXACT) && op.can_trap();
        if a.extremes().iter().any(fails) || inexact_quotient {
            return Ok(Lane::poison(width));
        }
        // Only some of the values that fit the mask can come out of the other operations.
        let result = spread_undef(op, &a, &b);
        let fills_mask =
            exact || bitwise || matches!(op, IntOp::Add | IntOp::Sub) || result.undef.is_zero();
        Ok(result.tagged(if fills_mask {
            tag
        } else {
            self.role().result_tag(tag.mix(Tag::CHOSEN))
        }))
    }

    fn check_division(&mut self, op: IntOp, a: &Lane, b: &Lane) -> Step {
        self.nondeterminism.depend_on(Word::tagged(0, b.tag));
        if b.bits.is_zero() {
            return match b.words().into_iter().find(|word| !word.is_defined()) {
                Some(word) => {
                    self.culprit = Some(word);
                    undefined_use(word, "a divisor")
                }
                None => undefined("division by zero"),
            };
        }
        if matches!(op, IntOp::SDiv | IntOp::SRem) && b.greatest().is_all_ones() {
            self.nondeterminism.depend_on(Word::tagged(0, a.tag));
            if a.is_poison() || a.extremes()[2].is_signed_min() {
                return undefined("signed division of the least integer by -1");
            }
        }
        Ok(())
    }

    /// The tag of arithmetic on an address that is held as an integer, where it stays in its object
    /// or gives a distance.
    fn address_tag(&self, op: IntOp, a: &Lane, b: &Lane) -> Option<Tag> {
        let (address, other) =
            if b.tag.is_object() && op.is_commutative() { (b.tag, a.tag) } else { (a.tag, b.tag) };
        match op {
            _ if !address.is_object() => None,
            IntOp::Sub if address == other => Some(Tag::NONE),
            IntOp::Add | IntOp::Sub if other == Tag::NONE => Some(address),
            // Here the tag is only a hint for `inttoptr`, and must not hide a choice of address.
            IntOp::And | IntOp::Or if other == Tag::NONE && self.role() == Role::Program => {
                Some(address)
            }
            _ => None,
        }
    }

    pub(super) fn int_compare(
        &mut self,
        predicate: IntPredicate,
        flags: Flags,
        a: &Lane,
        b: &Lane,
    ) -> Lane {
        if a.is_poison() || b.is_poison() {
            return Lane::poison(1);
        }
        let tag = if self.comparison_is_settled(predicate, a, b) {
            Tag::NONE
        } else {
            self.derived_tag(&[a, b], !flags.is_empty())
        };
        if a.undef.is_zero() && b.undef.is_zero() {
            return a
                .bits
                .compare(predicate, flags, &b.bits)
                .map_or_else(|_| Lane::poison(1), Lane::truth)
                .tagged(tag);
        }
        // An order is monotonic, so the extremes show all its results.
        let results: Vec<Result<bool, NoValue>> = a
            .extremes()
            .iter()
            .flat_map(|x| b.extremes().map(|y| x.compare(predicate, flags, &y)))
            .collect();
        let known_to_differ =
            !and(&xor(&a.bits, &b.bits), &or(&a.undef, &b.undef).complement()).is_zero();
        let lane = match predicate {
            _ if results.iter().any(Result::is_err) => Lane::poison(1),
            IntPredicate::Eq | IntPredicate::Ne if known_to_differ => {
                Lane::truth(predicate == IntPredicate::Ne)
            }
            IntPredicate::Eq | IntPredicate::Ne => Lane::undef(1),
            _ if results.iter().all(|result| *result == results[0]) => {
                Lane::truth(results[0] == Ok(true))
            }
            _ => Lane::undef(1),
        };
        lane.tagged(tag)
    }

    /// Whether a comparison has one result although an operand is a choice.
    fn comparison_is_settled(&self, predicate: IntPredicate, a: &Lane, b: &Lane) -> bool {
        use IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt};
        let number = b.bits.to_i64().filter(|_| b.tag == Tag::NONE && b.undef.is_zero());
        match (a.tag, predicate, number) {
            _ if self.role() != Role::Original => !a.tag.is_taint() && !b.tag.is_taint(),
            (Tag::SIGN, _, Some(0))
            | (Tag::SIGN, Slt | Sge, Some(1))
            | (Tag::SIGN, Sgt | Sle, Some(-1)) => true,
            (Tag::NONZERO, Eq | Ne, Some(0)) => true,
            (tag, ..) if tag.is_object() && tag == b.tag => true,
            _ if self.is_same_freeze(a, b) => true,
            (_, Eq | Ne, _) => self.equality_is_settled(a.words()[0], b.words()[0]),
            _ => false,
        }
    }

    /// Whether comparing two addresses for equality gives the same wherever the locals are put.
    fn equality_is_settled(&self, a: Word, b: Word) -> bool {
        let inside = |word: Word, other: Word| match self.memory.object(word.tag) {
            _ if !word.tag.is_local() => !word.tag.is_choice(),
            Some(object) if other == Word::new(0) => object.spans(word.bits, 0),
            Some(object) => {
                object.spans(word.bits, 1) && (object.is_live() || !other.tag.is_local())
            }
            None => false,
        };
        inside(a, b) && inside(b, a)
    }

    /// `trunc`, `zext` or `sext`, to any width.
    pub(super) fn int_cast(
        &mut self,
        op: CastOp,
        flags: Flags,
        mut value: Lane,
        width: u32,
    ) -> Lane {
        if value.is_poison() {
            return Lane::poison(width);
        }
        let tag = self.derived_tag(&[&value], !flags.is_empty());
        if op == CastOp::SExt || !flags.is_empty() {
            self.settle(&mut value);
        }
        let cast = |bits: &Int, flags| match op {
            CastOp::SExt => Ok(bits.sext(width)),
            CastOp::Trunc => bits.trunc_with(flags, width),
            _ => bits.zext_with(flags, width),
        };
        let fails = !value.undef.is_zero()
            && value.extremes().iter().any(|bits| cast(bits, flags).is_err());
        match (cast(&value.bits, flags), cast(&value.undef, Flags::empty())) {
            (Ok(bits), Ok(undef)) if !fails => Lane { bits, undef, tag },
            _ => Lane::poison(width),
        }
    }

    pub(super) fn freeze(&mut self, value: Lane) -> Lane {
        let width = value.width();
        let free = if value.is_poison() { Lane::undef(width) } else { value };
        let count = free.undef.count_ones();
        if count == 0 {
            let tag = if free.tag == Tag::VAGUE { Tag::CHOSEN } else { free.tag };
            return free.tagged(tag);
        }
        if count <= if self.nondeterminism.enumerates_bytes { 8 } else { 4 } {
            // So few values can all be tried.
            let (choice, mut bits, mut left) = (
                self.nondeterminism.choices.one_of(1 << count),
                free.bits.clone(),
                free.undef.clone(),
            );
            for index in 0..count {
                let lowest = and(&left, &wrapping(IntOp::Sub, &Int::from_u64(width, 0), &left));
                left = xor(&left, &lowest);
                bits = if choice >> index & 1 != 0 { or(&bits, &lowest) } else { bits };
            }
            return Lane::known(bits).tagged(self.derived_tag(&[&free], false));
        }
        let any = Int::from_i64(width, self.nondeterminism.choices.any() as i64);
        let mut tag = Tag::CHOSEN;
        if count == width && free.tag == Tag::NONE && self.role() == Role::Original {
            tag = Tag::frozen(self.nondeterminism.frozen.len());
            self.nondeterminism.frozen.push(width);
        }
        Lane::known(or(&free.bits, &and(&any, &free.undef))).tagged(self.role().result_tag(tag))
    }

    /// `select`, on one word of each operand.
    pub(super) fn select(&mut self, condition: Word, a: Word, b: Word, width: u32) -> Word {
        if condition.tag.is_taint() && condition.is_defined() {
            let picked = if condition.bits != 0 { a } else { b };
            // A pointer has no room for a taint beside its object.
            if !picked.tag.is_object() {
                return Word { tag: picked.tag.mix(condition.tag), ..picked };
            }
        }
        self.nondeterminism.depend_on(condition);
        match condition.bits() {
            Some(bits) => {
                if bits != 0 {
                    a
                } else {
                    b
                }
            }
            None if condition.is_poison() => Word::POISON,
            None if a == b => a,
            None if self.role() == Role::Replacement => {
                if self.nondeterminism.choices.any() & 1 != 0 { a } else { b }
            }
            None if a.is_poison() || b.is_poison() => Word::POISON,
            None if a.tag.is_choice() || b.tag.is_choice() => {
                Word { tag: self.role().result_tag(Tag::VAGUE), ..Word::undef(width) }
            }
            None => {
                let undef = a.undef | b.undef | (a.bits ^ b.bits);
                Word { bits: a.bits & !undef, undef, tag: Tag::NONE }
            }
        }
    }
}

/// Whether `operand` alone decides the result of `op`.
fn absorbs(op: IntOp, operand: &Lane) -> bool {
    let is_plain = operand.tag == Tag::NONE && operand.undef.is_zero();
    match op {
        IntOp::And | IntOp::Mul => is_plain && operand.bits.is_zero(),
        IntOp::Or => is_plain && operand.bits.is_all_ones(),
        _ => false,
    }
}

/// The bits of `a op b` that `undef` bits can reach, for operands that can't make it poison.
fn spread_undef(op: IntOp, a: &Lane, b: &Lane) -> Lane {
    let (width, either) = (a.width(), or(&a.undef, &b.undef));
    let (least, greatest) =
        (wrapping(op, &a.bits, &b.bits), wrapping(op, &a.greatest(), &b.greatest()));
    let undef = match op {
        IntOp::And | IntOp::Or => xor(&least, &greatest),
        IntOp::Xor => either,
        // A carry is unknown exactly where the least and the greatest sums disagree.
        IntOp::Add => or(&either, &xor(&least, &greatest)),
        IntOp::Sub => or(
            &either,
            &xor(&wrapping(op, &a.bits, &b.greatest()), &wrapping(op, &a.greatest(), &b.bits)),
        ),
        IntOp::Shl | IntOp::LShr | IntOp::AShr if b.undef.is_zero() => {
            wrapping(op, &a.undef, &b.bits)
        }
        IntOp::Mul => {
            let reach =
                |x: &Lane, y: &Lane| x.undef.trailing_zeros() + y.greatest().trailing_zeros();
            let lowest = Int::from_u64(width, reach(a, b).min(reach(b, a)).min(width).into());
            Int::from_i64(width, -1)
                .binary(IntOp::Shl, Flags::empty(), &lowest)
                .unwrap_or_else(|_| Int::from_u64(width, 0))
        }
        _ => Int::from_i64(width, -1),
    };
    Lane::partly(&least, undef)
}
