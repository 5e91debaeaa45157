//! Patterns, and how integer operations carry them.
//!
//! A pattern says that lane `l` of a value is `base + offsets[l]`, for one scalar base and constant
//! offsets. It is the generalisation of "uniform" and "linear" that also covers `id / 2`, `id ^ 1`
//! and several rows of a group in one vector.
//!
//! Many patterns hold only usually: the extension of an `int` index is linear unless the index wraps
//! around within the vector, and `id % n` is unless the vector straddles a multiple of `n`. Such a
//! pattern has a scalar test. An access through it is fast if the test passes, and else a gather.

use std::rc::Rc;

use passwright_core::{Flags, IntOp, IntPredicate, word};
use passwright_ir::{CastOp, Type};

use super::facts::Facts;
use super::terms::{Term, Terms, wrap};

/// Tests for wrapping leave at least this much room, so that neighbouring indices share one.
const MARGIN: i64 = 1 << 16;

/// One for each lane, as signed numbers of the value's width. Those of a pointer are in bytes.
pub(super) type Offsets = Rc<[i64]>;

#[derive(Clone)]
pub(super) struct Pattern {
    pub base: Term,
    pub offsets: Offsets,
    /// The test that must pass.
    pub holds: Term,
    /// Whether the test may well fail in an ordinary run, and not only when an integer wraps.
    pub is_guess: bool,
}

impl Pattern {
    pub fn exact(base: Term, offsets: Offsets) -> Self {
        Self { base, offsets, holds: Term::TRUE, is_guess: false }
    }

    pub fn is_exact(&self) -> bool {
        self.holds == Term::TRUE
    }

    /// Whether all lanes have one offset.
    pub fn is_flat(&self) -> bool {
        self.offsets.iter().all(|&it| it == self.offsets[0])
    }

    pub fn is_uniform(&self) -> bool {
        self.is_exact() && self.is_flat()
    }

    /// The least and the greatest offset.
    pub fn bounds(&self) -> (i64, i64) {
        let widen = |(min, max): (i64, i64), &it: &i64| (min.min(it), max.max(it));
        self.offsets.iter().fold((i64::MAX, i64::MIN), widen)
    }
}

/// The rules. One that gives `None` has no pattern for the result.
impl Terms<'_> {
    /// `of` with another base and other offsets. A constant base goes into the offsets.
    fn derive(&mut self, of: &Pattern, mut base: Term, offset: impl Fn(usize) -> i64) -> Pattern {
        let (width, constant) = (self[base].width, self.as_constant(base));
        if constant.is_some() {
            base = self.constant(self[base].ty, 0);
        }
        let each = |lane| wrap(width, offset(lane).wrapping_add(constant.unwrap_or(0)));
        Pattern { base, offsets: (0..of.offsets.len()).map(each).collect(), ..of.clone() }
    }

    /// `a`, which holds only where `b` does too.
    fn given(&mut self, a: &Pattern, b: &Pattern) -> Pattern {
        Pattern {
            holds: self.and(a.holds, b.holds),
            is_guess: a.is_guess || b.is_guess,
            ..a.clone()
        }
    }

    fn guess(&mut self, a: &Pattern, test: Term) -> Pattern {
        let is_guess = a.is_guess || test != Term::TRUE;
        Pattern { holds: self.and(a.holds, test), is_guess, ..a.clone() }
    }

    /// The value of lane 0.
    pub fn first(&mut self, a: &Pattern) -> Term {
        self.plus(a.base, a.offsets[0])
    }

    fn plus(&mut self, base: Term, offset: i64) -> Term {
        if self[base].ty != Type::PTR {
            return if offset == 0 { base } else { self.with(IntOp::Add, base, offset) };
        }
        let bytes = self.constant(Type::I64, offset);
        self.offset(base, bytes)
    }

    /// The offsets from lane 0.
    pub fn relative(&self, a: &Pattern) -> Offsets {
        a.offsets.iter().map(|it| wrap(self[a.base].width, it.wrapping_sub(a.offsets[0]))).collect()
    }

    pub fn is_constant(&self, a: &Pattern) -> bool {
        self.as_constant(a.base).is_some()
    }

    /// `a`, if its lanes are the base plus the offsets as signed numbers, and none is below `floor`.
    fn unwrapped(&mut self, a: &Pattern, floor: Option<i64>) -> Option<Pattern> {
        let (width, (min, max)) = (self[a.base].width, a.bounds());
        let whole = Facts::any(width);
        let mut test = |margin: i64| {
            let low = match floor {
                Some(floor) => floor.checked_sub(if min < MARGIN { min.min(0) } else { min })?,
                None => whole.min.checked_sub(min.min(-margin))?,
            };
            let high = whole.max.checked_sub(max.max(margin))?;
            (low <= whole.max).then(|| self.within(a.base, low, high))?
        };
        let test = match test(0)? {
            tight if tight == Term::TRUE || width < 32 => tight,
            _ => test(MARGIN)?,
        };
        Some(Pattern { holds: self.and(a.holds, test), ..a.clone() })
    }

    pub fn convert(&mut self, op: CastOp, a: &Pattern, ty: Type) -> Option<Pattern> {
        let (a, op) = match op {
            CastOp::ZExt if self.is_constant(a) => {
                let (mask, zero) = (word::mask(self[a.base].width) as i64, self.constant(ty, 0));
                return Some(self.derive(a, zero, |lane| a.offsets[lane] & mask));
            }
            CastOp::Trunc => (a.clone(), op),
            CastOp::SExt => (self.unwrapped(a, None)?, op),
            CastOp::ZExt => (self.unwrapped(a, Some(0))?, CastOp::SExt),
            _ => return None,
        };
        let base = self.cast(op, a.base, ty);
        Some(self.derive(&a, base, |lane| a.offsets[lane]))
    }

    /// An operation on two patterns without a base, whose result has the type `ty`.
    pub fn fold(
        &mut self,
        [a, b]: [&Pattern; 2],
        ty: Type,
        each: impl Fn(u32, u64, u64) -> Option<u64>,
    ) -> Option<Pattern> {
        (self.is_constant(a) && self.is_constant(b)).then_some(())?;
        let width = self[a.base].width;
        let bits = |number: &i64| *number as u64 & word::mask(width);
        let pairs = a.offsets.iter().zip(b.offsets.iter());
        let lanes =
            pairs.map(|(a, b)| each(width, bits(a), bits(b))).collect::<Option<Vec<_>>>()?;
        let (both, zero) = (self.given(a, b), self.constant(ty, 0));
        Some(self.derive(&both, zero, |lane| lanes[lane] as i64))
    }

    pub fn arithmetic(&mut self, op: IntOp, a: &Pattern, b: &Pattern) -> Option<Pattern> {
        let (ty, width) = (self[a.base].ty, self[a.base].width);
        if self.is_constant(a) && self.is_constant(b) {
            return self.fold([a, b], ty, |width, a, b| {
                word::binary(op, Flags::empty(), width, a, b).ok()
            });
        }
        let swaps = op.is_commutative() && a.is_flat() && (!b.is_flat() || self.is_constant(a));
        let (a, b) = if swaps { (b, a) } else { (a, b) };
        let a = &self.given(a, b);
        if let IntOp::Add | IntOp::Sub = op {
            let (base, sign) =
                (self.int(op, a.base, b.base), if op == IntOp::Add { 1 } else { -1 });
            let offset =
                |lane: usize| a.offsets[lane].wrapping_add(b.offsets[lane].wrapping_mul(sign));
            return Some(self.derive(a, base, offset));
        }
        // The other rules take one right operand for all lanes.
        let b = (b.is_flat() && width > 1).then(|| (self.first(b), b.is_exact()))?;
        let ((b, is_certain), number) = (b, self.as_constant(b.0));
        let power =
            number.filter(|bits| (0..i64::from(width) - 1).contains(bits)).map(|it| 1 << it);
        match (op, number) {
            (IntOp::Mul, Some(factor)) => Some(self.scale(a, factor)),
            (IntOp::Mul, None) => self.stride(a, b),
            (IntOp::Shl, _) => Some(self.scale(a, power?)),
            (IntOp::LShr | IntOp::AShr, _) => {
                let a = self.unwrapped(a, (op == IntOp::LShr).then_some(0))?;
                Some(self.divide_by_constant(&a, power?)?.0)
            }
            // A divisor that is only guessed might be zero, though no lane's is.
            (IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem, _) if is_certain => {
                let a = self.unwrapped(a, Some(0))?;
                let (quotient, remainder) = match number {
                    Some(by) => self.divide_by_constant(&a, by)?,
                    None => self.divide(&a, b)?,
                };
                Some(if let IntOp::UDiv | IntOp::SDiv = op { quotient } else { remainder })
            }
            (IntOp::Xor, Some(-1)) => {
                let negated = self.scale(a, -1);
                Some(self.derive(a, negated.base, |lane| negated.offsets[lane].wrapping_sub(1)))
            }
            // The width is a multiple of such a divisor, so wrapping around changes no remainder.
            (IntOp::And, Some(mask @ 1..0x4000_0000_0000_0000)) if mask & (mask + 1) == 0 => (mask
                < Facts::any(width).max)
                .then(|| Some(self.divide_by_constant(a, mask + 1)?.1))?,
            (IntOp::And | IntOp::Or | IntOp::Xor, _) => self.bitwise(op, a, b),
            _ => None,
        }
    }

    fn scale(&mut self, a: &Pattern, factor: i64) -> Pattern {
        let base = self.with(IntOp::Mul, a.base, factor);
        self.derive(a, base, |lane| a.offsets[lane].wrapping_mul(factor))
    }

    /// The product with a number that is known only at run time. That is often a stride of 1.
    fn stride(&mut self, a: &Pattern, factor: Term) -> Option<Pattern> {
        if a.is_flat() {
            let first = self.first(a);
            let base = self.int(IntOp::Mul, first, factor);
            return Some(self.derive(a, base, |_| 0));
        }
        // Lanes that share a value are in one row, and the pitch of rows is not 1.
        a.offsets.is_sorted_by(|a, b| a < b).then_some(())?;
        let is_one = self.within(factor, 1, 1)?;
        Some(self.guess(a, is_one))
    }

    /// The quotient, rounded down, and the remainder. Unless `by` is a power of two, no lane of `a`
    /// may be negative.
    fn divide_by_constant(&mut self, a: &Pattern, by: i64) -> Option<(Pattern, Pattern)> {
        let (min, max) = a.bounds();
        let (span, is_power) = (max.checked_sub(min)?, by.count_ones() == 1);
        // Either all lanes lie between two multiples, or the base is a multiple itself.
        let is_near = span < by / 2;
        (by > 0 && (is_near || is_power)).then_some(())?;
        let shift = if !is_near || is_power && (0..=by / 64).contains(&min) { 0 } else { min };
        let base = self.plus(a.base, shift);
        let (quotient, remainder) = if is_power {
            let bits = by.trailing_zeros().into();
            (self.with(IntOp::AShr, base, bits), self.with(IntOp::And, base, by - 1))
        } else {
            (self.with(IntOp::UDiv, base, by), self.with(IntOp::URem, base, by))
        };
        let offset = |lane: usize| a.offsets[lane] - shift;
        let highest = (0..a.offsets.len()).map(|lane| offset(lane).rem_euclid(by)).max()?;
        let carries_nothing = self.within(remainder, 0, by - 1 - highest)?;
        let mut both = self.guess(a, carries_nothing);
        // A mask of 32 bits is how `instcombine` spells an extension.
        both.is_guess = if by > MARGIN { a.is_guess } else { both.is_guess };
        let quotient = self.derive(&both, quotient, |lane| offset(lane).div_euclid(by));
        Some((quotient, self.derive(&both, remainder, |lane| offset(lane).rem_euclid(by))))
    }

    /// The same for a divisor that is known only at run time.
    fn divide(&mut self, a: &Pattern, by: Term) -> Option<(Pattern, Pattern)> {
        let (min, max) = a.bounds();
        let (base, span) = (self.plus(a.base, min), max.checked_sub(min)?);
        let [quotient, remainder] = [IntOp::UDiv, IntOp::URem].map(|op| self.int(op, base, by));
        let highest = self.plus(remainder, span);
        let is_between = self.compare(IntPredicate::Slt, highest, by);
        let both = self.guess(a, is_between);
        let quotient = self.derive(&both, quotient, |_| 0);
        Some((quotient, self.derive(&both, remainder, |lane| a.offsets[lane] - min)))
    }

    /// `and`, `or` or `xor`. If the base is aligned, it has the high bits and the offsets the low.
    fn bitwise(&mut self, op: IntOp, a: &Pattern, b: Term) -> Option<Pattern> {
        let (min, max) = a.bounds();
        let largest = Facts::any(self[a.base].width).max.min(MARGIN);
        let above = |number: i64| {
            (0..largest / 2)
                .contains(&number)
                .then(|| (number as u64 + 1).next_power_of_two() as i64)
        };
        let (number, mut block) = (self.as_constant(b), above(max).filter(|_| min >= 0));
        let each = |a: i64, b: i64| match op {
            IntOp::And => a & b,
            IntOp::Or => a | b,
            _ => a ^ b,
        };
        // A constant that leaves the high bits alone needs only the low bits to be known.
        let changed = number.and_then(|it| above(if op == IntOp::And { !it } else { it }));
        let is_low = changed.is_some_and(|changed| block.is_none_or(|block| changed <= block));
        block = if is_low { changed } else { block };
        let low = block? - 1;
        let misalignment = self.with(IntOp::And, a.base, low);
        let mut test = self.within(misalignment, 0, 0)?;
        let identity = if op == IntOp::And { -1 } else { 0 };
        if number.is_none() {
            let bits = self.with(IntOp::And, b, low);
            let changes_none = self.within(bits, identity & low, identity & low)?;
            test = self.and(test, changes_none);
        }
        let (a, number) = (self.guess(a, test), number.unwrap_or(identity));
        let high = self.with(IntOp::And, b, !low);
        let base = if is_low { a.base } else { self.int(op, a.base, high) };
        Some(self.derive(&a, base, |lane| {
            each(a.offsets[lane], if is_low { number } else { number & low })
        }))
    }

    /// `pointer` plus `index` times `size` bytes.
    pub fn index(&mut self, pointer: &Pattern, index: &Pattern, size: i64) -> Option<Pattern> {
        let index = match self[index.base].width {
            64 => index.clone(),
            _ if index.is_flat() && !self.is_constant(index) => {
                let first = self.first(index);
                let base = self.cast(CastOp::SExt, first, Type::I64);
                self.derive(index, base, |_| 0)
            }
            _ => self.convert(CastOp::SExt, index, Type::I64)?,
        };
        let (bytes, both) = (self.scale(&index, size), self.given(pointer, &index));
        let base = self.offset(pointer.base, bytes.base);
        Some(
            self.derive(&both, base, |lane| {
                pointer.offsets[lane].wrapping_add(bytes.offsets[lane])
            }),
        )
    }

    pub fn choose(&mut self, condition: &Pattern, a: &Pattern, b: &Pattern) -> Option<Pattern> {
        if self.is_constant(condition) && condition.is_flat() {
            return Some(self.given(if condition.offsets[0] != 0 { a } else { b }, condition));
        }
        let both = self.given(a, b);
        let all = self.given(&both, condition);
        if self.is_constant(condition) && a.base == b.base {
            let offset = |lane| if condition.offsets[lane] != 0 { a } else { b }.offsets[lane];
            return Some(self.derive(&all, a.base, offset));
        }
        let offsets = self.relative(a);
        (condition.is_flat() && offsets == self.relative(b)).then_some(())?;
        let [condition, a, b] = [condition, a, b].map(|it| self.first(it));
        let base = self.select(condition, a, b);
        Some(self.derive(&all, base, |lane| offsets[lane]))
    }
}
