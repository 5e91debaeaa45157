//! Comparisons. All are made of `=` and `<`, with a constant on the right.

use passwright_core::{Int, IntOp, IntPredicate};

use super::bits::wrapping;
use super::{FALSE, Op, Sort, TRUE, Term, Terms};

impl Terms {
    pub fn compare(&self, predicate: IntPredicate, a: Term, b: Term) -> Term {
        use IntPredicate::*;
        match predicate {
            Eq => self.eq(a, b),
            Ult => self.ult(a, b),
            Slt => self.slt(a, b),
            Ugt | Sgt => self.compare(predicate.swapped(), b, a),
            Ne | Uge | Ule | Sge | Sle => self.not(self.compare(predicate.inverse(), a, b)),
        }
    }

    pub fn ne(&self, a: Term, b: Term) -> Term {
        self.not(self.eq(a, b))
    }

    pub fn ult(&self, a: Term, b: Term) -> Term {
        self.less(false, a, b)
    }

    pub fn ule(&self, a: Term, b: Term) -> Term {
        self.not(self.ult(b, a))
    }

    pub fn slt(&self, a: Term, b: Term) -> Term {
        self.less(true, a, b)
    }

    pub fn is_zero(&self, term: Term) -> Term {
        self.eq(term, self.number(self.width(term), 0))
    }

    pub fn is_negative(&self, term: Term) -> Term {
        self.slt(term, self.number(self.width(term), 0))
    }

    pub fn eq(&self, a: Term, b: Term) -> Term {
        debug_assert_eq!(self.sort(a), self.sort(b));
        let (a, b) = (a.min(b), a.max(b));
        match a {
            _ if a == b => return TRUE,
            TRUE => return b,
            FALSE => return self.not(b),
            _ => {}
        }
        let simpler = match (self.value(a), self.value(b)) {
            (Some(_), Some(_)) => return FALSE,
            (Some(number), None) => self.deeper(|| self.eq_number(b, &number)),
            (None, Some(number)) => self.deeper(|| self.eq_number(a, &number)),
            (None, None) => self.deeper(|| self.eq_alike(a, b)),
        };
        simpler.unwrap_or_else(|| self.make(Op::Eq, &[a, b], Sort::Bool))
    }

    fn eq_number(&self, term: Term, number: &Int) -> Option<Term> {
        let (node, constant) = (self.node(term), self.int(number.clone()));
        match (&node.op, &node.args[..]) {
            (Op::Ite, &[condition, a, b]) if self.value(a).or(self.value(b)).is_some() => {
                Some(self.ite(condition, self.eq(a, constant), self.eq(b, constant)))
            }
            (Op::Concat, parts) => Some(self.eq_parts(parts, constant)),
            (Op::SignExtend, &[inner]) => {
                let narrow = number.trunc(self.width(inner));
                let fits = narrow.sext(number.width()) == *number;
                Some(if fits { self.eq(inner, self.int(narrow)) } else { FALSE })
            }
            (Op::Binary(IntOp::Xor), &[a, mask]) if self.value(mask).is_some() => {
                Some(self.eq(a, self.binary(IntOp::Xor, constant, mask)))
            }
            (Op::Sum(_), _) => Some(self.eq_sums(term, constant)),
            _ if number.width() == 1 && number.is_zero() => Some(self.not(self.is_set(term))),
            _ => None,
        }
    }

    fn eq_alike(&self, a: Term, b: Term) -> Option<Term> {
        let (left, right) = (self.node(a), self.node(b));
        let widths = |parts: &[Term]| parts.iter().map(|&it| self.width(it)).collect::<Vec<_>>();
        match (&left.op, &right.op) {
            (Op::Sum(_), _) | (_, Op::Sum(_)) => Some(self.eq_sums(a, b)),
            (Op::Concat, Op::Concat) | (Op::SignExtend, Op::SignExtend)
                if widths(&left.args) == widths(&right.args) =>
            {
                Some(self.all(left.args.iter().zip(&right.args).map(|(&a, &b)| self.eq(a, b))))
            }
            _ => None,
        }
    }

    /// Whether the concatenation of `parts` is `whole`.
    fn eq_parts(&self, parts: &[Term], whole: Term) -> Term {
        let mut low = self.width(whole);
        self.all(parts.iter().map(|&part| {
            low -= self.width(part);
            self.eq(part, self.extract(whole, low, self.width(part)))
        }))
    }

    /// Cancels what two sums have in common, and gives each side the terms with positive factors.
    fn eq_sums(&self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let (mut summands, mut constant) = self.summands(self.sub(a, b));
        let negate = |value: &Int| wrapping(IntOp::Sub, &Int::from_u64(width, 0), value);
        if summands.first().is_some_and(|(_, factor)| factor.is_negative()) {
            summands.iter_mut().for_each(|(_, factor)| *factor = negate(factor));
            constant = negate(&constant);
        }
        let (right, left): (Vec<_>, Vec<_>) =
            summands.into_iter().partition(|it| it.1.is_negative());
        let right = right.into_iter().map(|(term, factor)| (term, negate(&factor)));
        let (left, right) =
            (self.sum(left, Int::from_u64(width, 0)), self.sum(right, negate(&constant)));
        if [left, right].iter().any(|&side| matches!(self.node(side).op, Op::Sum(_))) {
            self.make(Op::Eq, &[left.min(right), left.max(right)], Sort::Bool)
        } else {
            self.eq(left, right)
        }
    }

    pub fn less(&self, signed: bool, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let (least, greatest) = extremes(signed, width);
        let next = |value: &Int| wrapping(IntOp::Add, value, &Int::from_u64(width, 1));
        let simpler = match (self.value(a), self.value(b)) {
            _ if a == b => return FALSE,
            (Some(a), Some(b)) if signed => return self.truth(a.cmp_signed(&b).is_lt()),
            (Some(a), Some(b)) => return self.truth(a.cmp_unsigned(&b).is_lt()),
            (Some(a), None) if a == greatest => return FALSE,
            (Some(a), None) => return self.not(self.less(signed, b, self.int(next(&a)))),
            (None, Some(b)) if b == least => return FALSE,
            (None, Some(b)) if b == next(&least) => return self.eq(a, self.int(least)),
            (None, Some(number)) if number == greatest => return self.ne(a, b),
            (None, Some(number)) => self
                .lift(a, |arm| self.less(signed, arm, b))
                .or_else(|| self.deeper(|| self.less_narrow(signed, a, &number))),
            (None, None) => self.deeper(|| {
                let [(a, is_signed), (b, other)] = [self.unextended(a)?, self.unextended(b)?];
                let is_alike = is_signed == other && self.width(a) == self.width(b);
                is_alike.then(|| self.less(signed && is_signed, a, b))
            }),
        };
        simpler.unwrap_or_else(|| self.make(Op::Less { signed }, &[a, b], Sort::Bool))
    }

    /// Compares an extended `term` with `bound` in the width that it had before.
    fn less_narrow(&self, signed: bool, term: Term, bound: &Int) -> Option<Term> {
        let (inner, is_signed) = self.unextended(term).filter(|it| signed || !it.1)?;
        let narrow = bound.trunc(self.width(inner));
        let again = if is_signed { narrow.sext(bound.width()) } else { narrow.zext(bound.width()) };
        Some(match again == *bound {
            true => self.less(is_signed, inner, self.int(narrow)),
            false => self.truth(!(signed && bound.is_negative())),
        })
    }

    /// What `term` is an extension of, and whether that is a signed one.
    pub(super) fn unextended(&self, term: Term) -> Option<(Term, bool)> {
        let node = self.node(term);
        match (&node.op, &node.args[..]) {
            (Op::SignExtend, &[inner]) => Some((inner, true)),
            (Op::Concat, [top, rest @ ..]) if self.small_value(*top) == Some(0) => {
                Some((self.concat(rest), false))
            }
            _ => None,
        }
    }
}

/// The least and the greatest number of a width.
pub(crate) fn extremes(signed: bool, width: u32) -> (Int, Int) {
    match signed {
        true => (Int::signed_min(width), Int::signed_max(width)),
        false => (Int::from_u64(width, 0), Int::from_i64(width, -1)),
    }
}
