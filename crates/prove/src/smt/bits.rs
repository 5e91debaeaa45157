//! Arithmetic on bit vectors.
//!
//! Sums, differences, and products and left shifts by constants have one linear form, so the distance
//! between two addresses with one base is a number.

use std::collections::BTreeMap;

use passwright_core::{Flags, Int, IntOp};

use super::{Op, Sort, Term, Terms};

/// A sum of more terms than this stays whole inside another.
const LONGEST_MERGED: usize = 12;

/// `a op b` as SMT-LIB defines it, which LLVM does only for some operands.
pub(crate) fn wrapping(op: IntOp, a: &Int, b: &Int) -> Int {
    let number = |value| Int::from_i64(a.width(), value);
    a.binary(op, Flags::empty(), b).unwrap_or_else(|_| match op {
        IntOp::AShr if a.is_negative() => number(-1),
        IntOp::UDiv => number(-1),
        IntOp::SDiv if b.is_zero() => number(if a.is_negative() { 1 } else { -1 }),
        IntOp::SDiv => a.clone(),
        IntOp::URem | IntOp::SRem if b.is_zero() => a.clone(),
        _ => number(0),
    })
}

fn power_of_two(width: u32, exponent: u32) -> Int {
    wrapping(IntOp::Shl, &Int::from_u64(width, 1), &Int::from_u64(width, exponent.into()))
}

impl Terms {
    /// The terms of `term` as a sum, with their factors, and its constant.
    pub(super) fn summands(&self, term: Term) -> (Vec<(Term, Int)>, Int) {
        let (node, width) = (self.node(term), self.width(term));
        match &node.op {
            Op::Number(value) => (Vec::new(), value.clone()),
            Op::Sum(numbers) if node.args.len() <= LONGEST_MERGED => {
                let summands = node.args.iter().copied().zip(numbers.iter().cloned());
                (summands.collect(), numbers[node.args.len()].clone())
            }
            _ => (vec![(term, Int::from_u64(width, 1))], Int::from_u64(width, 0)),
        }
    }

    /// `term` without the constant that is added in it.
    pub fn base_of(&self, term: Term) -> Term {
        self.sum(self.summands(term).0, Int::from_u64(self.width(term), 0))
    }

    pub fn sum(&self, summands: impl IntoIterator<Item = (Term, Int)>, mut constant: Int) -> Term {
        let (width, mut factors) = (constant.width(), BTreeMap::new());
        let add_product = |total: &mut Int, a: &Int, b: &Int| {
            *total = wrapping(IntOp::Add, total, &wrapping(IntOp::Mul, a, b));
        };
        for (term, factor) in summands {
            debug_assert_eq!(self.width(term), width);
            let (inner, offset) = self.summands(term);
            add_product(&mut constant, &offset, &factor);
            for (term, own) in inner {
                add_product(factors.entry(term).or_insert(Int::from_u64(width, 0)), &own, &factor);
            }
        }
        let (args, mut numbers): (Vec<Term>, Vec<Int>) =
            factors.into_iter().filter(|(_, factor)| !factor.is_zero()).unzip();
        let simpler = match (&args[..], &numbers[..]) {
            ([], _) => return self.int(constant),
            (&[term], [factor]) if factor.to_u64() == Some(1) && constant.is_zero() => return term,
            (&[term], [factor]) => {
                self.lift(term, |arm| self.sum([(arm, factor.clone())], constant.clone()))
            }
            _ => None,
        };
        numbers.push(constant);
        simpler.unwrap_or_else(|| self.make(Op::Sum(numbers.into()), &args, Sort::Bits(width)))
    }

    fn combine(&self, a: Term, b: Term, factor: i64) -> Term {
        let number = |value| Int::from_i64(self.width(a), value);
        self.sum([(a, number(1)), (b, number(factor))], number(0))
    }

    pub fn add(&self, a: Term, b: Term) -> Term {
        self.combine(a, b, 1)
    }

    pub fn sub(&self, a: Term, b: Term) -> Term {
        self.combine(a, b, -1)
    }

    pub fn offset(&self, term: Term, bytes: u64) -> Term {
        if bytes == 0 { term } else { self.add(term, self.number(self.width(term), bytes)) }
    }

    pub fn binary(&self, op: IntOp, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let order = |term: Term| (self.value(term).is_some(), term);
        let (a, b) = if op.is_commutative() && order(a) > order(b) { (b, a) } else { (a, b) };
        let simpler = match (op, self.value(a), self.value(b)) {
            (_, Some(a), Some(b)) => return self.int(wrapping(op, &a, &b)),
            (IntOp::Add | IntOp::Sub | IntOp::Xor, ..) if width == 1 => {
                return self.bit(self.ne(self.is_set(a), self.is_set(b)));
            }
            (IntOp::And | IntOp::Mul, ..) if width == 1 => {
                return self.bit(self.and(self.is_set(a), self.is_set(b)));
            }
            (IntOp::Or, ..) if width == 1 => {
                return self.bit(self.or(self.is_set(a), self.is_set(b)));
            }
            (IntOp::Add, ..) => return self.add(a, b),
            (IntOp::Sub, ..) => return self.sub(a, b),
            (IntOp::And | IntOp::Or, ..) if a == b => return a,
            (IntOp::Xor, ..) if a == b => return self.number(width, 0),
            (_, None, Some(number)) => self
                .lift(a, |arm| self.binary(op, arm, b))
                .or_else(|| self.with_number(op, a, &number)),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.make(Op::Binary(op), &[a, b], Sort::Bits(width)))
    }

    fn with_number(&self, op: IntOp, term: Term, number: &Int) -> Option<Term> {
        let width = number.width();
        let times = |factor: Int| self.sum([(term, factor)], Int::from_u64(width, 0));
        let high = |low: u32| self.extract(term, low, width - low);
        let low = |count: u32| self.zext(self.extract(term, 0, count), width);
        let amount = number.to_u64().filter(|&amount| amount < width.into()).map(|it| it as u32);
        let exponent = (number.count_ones() == 1).then(|| number.trailing_zeros());
        let is_low_mask = number.count_ones() + number.leading_zeros() == width;
        Some(match op {
            IntOp::Mul => times(number.clone()),
            IntOp::Shl => times(power_of_two(width, amount?)),
            IntOp::LShr => self.zext(high(amount?), width),
            IntOp::AShr => self.sext(high(amount?), width),
            IntOp::UDiv => self.zext(high(exponent?), width),
            IntOp::URem if exponent == Some(0) => self.number(width, 0),
            IntOp::URem => low(exponent?),
            IntOp::And if number.is_zero() => self.number(width, 0),
            IntOp::And if is_low_mask => low(number.count_ones()),
            IntOp::Or if number.is_all_ones() => self.ones(width),
            IntOp::Or | IntOp::Xor if number.is_zero() => term,
            IntOp::And | IntOp::Or | IntOp::Xor => {
                let node = Some(self.node(term)).filter(|node| node.op == Op::Binary(op))?;
                let both = self.int(wrapping(op, &self.value(node.args[1])?, number));
                self.deeper(|| Some(self.binary(op, node.args[0], both)))?
            }
            _ => return None,
        })
    }

    /// The `width` bits of `term` from bit `low` up.
    pub fn extract(&self, term: Term, low: u32, width: u32) -> Term {
        let whole = self.width(term);
        debug_assert!(width > 0 && low + width <= whole);
        if width == whole {
            return term;
        }
        if let Some(value) = self.value(term) {
            return self.int(
                wrapping(IntOp::LShr, &value, &Int::from_u64(whole, low.into())).trunc(width),
            );
        }
        self.lift(term, |arm| self.extract(arm, low, width))
            .or_else(|| self.deeper(|| self.extract_within(term, low, width)))
            .unwrap_or_else(|| self.make(Op::Extract(low), &[term], Sort::Bits(width)))
    }

    fn extract_within(&self, term: Term, low: u32, width: u32) -> Option<Term> {
        let (node, part) = (self.node(term), |term| self.extract(term, low, width));
        Some(match (&node.op, &node.args[..]) {
            (Op::Extract(start), &[inner]) => self.extract(inner, start + low, width),
            (Op::Concat, parts) => {
                let (mut end, mut kept) = (self.width(term), Vec::new());
                for &part in parts {
                    let start = end - self.width(part);
                    let (from, to) = (start.max(low), end.min(low + width));
                    kept.extend((from < to).then(|| self.extract(part, from - start, to - from)));
                    end = start;
                }
                self.concat(&kept)
            }
            (Op::SignExtend, &[inner]) => {
                let from = low.min(self.width(inner) - 1);
                self.sext(self.extract(inner, from, width.min(self.width(inner) - from)), width)
            }
            (&Op::Binary(op @ (IntOp::And | IntOp::Or | IntOp::Xor)), &[a, b])
                if self.value(b).is_some() =>
            {
                self.binary(op, part(a), part(b))
            }
            (Op::Sum(numbers), args) if low == 0 && args.len() <= 3 => {
                let summands =
                    args.iter().zip(numbers).map(|(&it, factor)| (part(it), factor.trunc(width)));
                self.sum(summands, numbers[args.len()].trunc(width))
            }
            (Op::Sum(numbers), &[inner])
                if numbers[0].count_ones() == 1 && numbers[1].is_zero() =>
            {
                let shift = numbers[0].trailing_zeros();
                let kept = self.extract(inner, 0, self.width(term) - shift);
                part(self.concat(&[kept, self.number(shift, 0)]))
            }
            _ => return None,
        })
    }

    /// The concatenation of `parts`, of which the first is the most significant.
    pub fn concat(&self, parts: &[Term]) -> Term {
        let mut merged: Vec<Term> = Vec::new();
        for &part in parts {
            let node = self.node(part);
            for &part in
                if node.op == Op::Concat { &node.args[..] } else { std::slice::from_ref(&part) }
            {
                match merged.last().and_then(|&high| self.adjoin(high, part)) {
                    Some(both) => *merged.last_mut().expect("there is a higher part") = both,
                    None => merged.push(part),
                }
            }
        }
        let simpler = match merged[..] {
            [only] => return only,
            [high, low] if self.value(high).is_some() => {
                self.lift(low, |arm| self.concat(&[high, arm]))
            }
            _ => None,
        };
        let width = merged.iter().map(|&part| self.width(part)).sum();
        simpler.unwrap_or_else(|| self.make(Op::Concat, &merged, Sort::Bits(width)))
    }

    /// Two neighbours of a concatenation as one, if they are numbers or adjacent bits of one term.
    fn adjoin(&self, high: Term, low: Term) -> Option<Term> {
        let (upper, lower, shift) = (self.node(high), self.node(low), self.width(low));
        let width = self.width(high) + shift;
        match (&upper.op, &lower.op) {
            (Op::Number(high), Op::Number(low)) => {
                let moved = wrapping(IntOp::Mul, &high.zext(width), &power_of_two(width, shift));
                Some(self.int(wrapping(IntOp::Or, &moved, &low.zext(width))))
            }
            (&Op::Extract(end), &Op::Extract(start))
                if upper.args == lower.args && start + shift == end =>
            {
                Some(self.extract(lower.args[0], start, width))
            }
            _ => None,
        }
    }

    /// `term` extended with zeros, or cut, to `width` bits.
    pub fn zext(&self, term: Term, width: u32) -> Term {
        match width.checked_sub(self.width(term)) {
            None | Some(0) => self.extract(term, 0, width),
            Some(more) => self.concat(&[self.number(more, 0), term]),
        }
    }

    /// `term` extended with its sign, or cut, to `width` bits.
    pub fn sext(&self, term: Term, width: u32) -> Term {
        if width <= self.width(term) {
            return self.extract(term, 0, width);
        }
        match (self.value(term), self.unextended(term)) {
            (Some(value), _) => self.int(value.sext(width)),
            (_, Some((inner, false))) => self.zext(inner, width),
            (_, Some((inner, true))) => self.make(Op::SignExtend, &[inner], Sort::Bits(width)),
            _ => self
                .lift(term, |arm| self.sext(arm, width))
                .unwrap_or_else(|| self.make(Op::SignExtend, &[term], Sort::Bits(width))),
        }
    }

    pub fn extend(&self, signed: bool, term: Term, width: u32) -> Term {
        if signed { self.sext(term, width) } else { self.zext(term, width) }
    }
}
