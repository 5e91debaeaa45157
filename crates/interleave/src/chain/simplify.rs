//! Makes terms in their simplest form. Each function gives exactly the integer that it names.

use super::range::{Range, Sign};
use super::term::{Node, Operator, Product, Sum, Term, Terms};

/// A longer sum is not merged into another.
const MAX_PRODUCTS: usize = 32;

impl Terms {
    pub fn apply(&mut self, operator: Operator, operands: &[Term]) -> Term {
        self.intern(Node::Apply(operator, operands.into()))
    }

    /// The two in an order that is the same for all terms of their shapes, with a constant last.
    fn ordered(&self, a: Term, b: Term) -> [Term; 2] {
        let key = |term| (self.shape(term), self.as_constant(term).is_some(), self.origin(term));
        if key(b) < key(a) { [b, a] } else { [a, b] }
    }

    /// A term with the same low `bits`, less the masks and extensions that only change the others.
    pub fn low_bits(&self, mut term: Term, bits: u32) -> Term {
        let all = Sign::Unsigned.range(bits).max;
        loop {
            term = match (self.node(term), self.with_constant(term, Operator::And)) {
                (_, Some((inner, mask))) if mask & all == all => inner,
                (Node::Apply(Operator::SignExtend(width), inner), _) if *width >= bits => inner[0],
                _ => return term,
            }
        }
    }

    /// The low `bits` of `term`, read with `sign`.
    pub fn wrap(&mut self, term: Term, sign: Sign, bits: u32) -> Term {
        let Some(term) =
            [term, self.low_bits(term, bits)].into_iter().find(|&term| self.fits(term, sign, bits))
        else {
            return self.force_into(self.low_bits(term, bits), sign, bits);
        };
        term
    }

    fn force_into(&mut self, term: Term, sign: Sign, bits: u32) -> Term {
        let all = Sign::Unsigned.range(bits).max;
        match (sign, self.with_constant(term, Operator::Xor)) {
            (Sign::Unsigned, _) => {
                let mask = self.constant(all);
                self.bitwise(Operator::And, term, mask)
            }
            (Sign::Signed, Some((inner, flip))) if flip & all == 1 << (bits - 1) => {
                self.centred(inner, bits)
            }
            (Sign::Signed, _) => self.apply(Operator::SignExtend(bits), &[term]),
        }
    }

    /// The low `bits` of `term` less half their range, which is what flipping the sign bit gives.
    fn centred(&mut self, term: Term, bits: u32) -> Term {
        let (unsigned, half) =
            (self.wrap(term, Sign::Unsigned, bits), self.constant(-1 << (bits - 1)));
        self.add(unsigned, half)
    }

    /// `And`, `Or` or `Xor`.
    pub fn bitwise(&mut self, operator: Operator, a: Term, b: Term) -> Term {
        let [a, b] = self.ordered(a, b);
        match (operator, self.as_constant(b), self.node(a)) {
            (Operator::Or | Operator::Xor, Some(0), _) => a,
            (Operator::And, Some(mask), _) => {
                let set = self.range(a).all_bits();
                let possible = if set.min < 0 { -1 } else { set.max };
                if possible & !mask == 0 {
                    return a;
                }
                let (a, inner_mask) = self.with_constant(a, Operator::And).unwrap_or((a, -1));
                let mask = self.constant(mask & inner_mask);
                self.apply(operator, &[a, mask])
            }
            (Operator::Xor, Some(flip), &Node::Apply(Operator::SignExtend(bits), ref inner))
                if flip == -1 << (bits - 1) =>
            {
                self.centred(inner[0], bits)
            }
            _ => self.apply(operator, &[a, b]),
        }
    }

    /// `Min` or `Max`.
    pub fn extreme(&mut self, operator: Operator, a: Term, b: Term) -> Term {
        let [a, b] = self.ordered(a, b);
        for (less, greater) in [(a, b), (b, a)] {
            if self.range(less).max <= self.range(greater).min {
                return if operator == Operator::Min { less } else { greater };
            }
        }
        self.apply(operator, &[a, b])
    }

    /// The nearest value to `term` in `range`.
    pub fn clamp(&mut self, term: Term, range: Range) -> Term {
        let (min, max) = (self.constant(range.min), self.constant(range.max));
        let raised = self.extreme(Operator::Max, term, min);
        self.extreme(Operator::Min, raised, max)
    }

    /// A term whose [`clamp`](Self::clamp) to `range` is `term`, with as little of it as can be.
    pub fn unclamp(&self, term: Term, range: Range) -> Option<Term> {
        let peel = |term: Term| {
            let bounds = [(Operator::Min, range.max), (Operator::Max, range.min)];
            bounds.into_iter().find_map(|(operator, bound)| {
                self.with_constant(term, operator).filter(|&(_, found)| found == bound)
            })
        };
        let layers = std::iter::successors(Some(term), |&term| Some(peel(term)?.0));
        layers.last().filter(|_| self.range(term).is_within(range))
    }

    pub fn abs(&mut self, term: Term) -> Term {
        if self.range(term).min >= 0 { term } else { self.apply(Operator::Abs, &[term]) }
    }

    /// `amount` is from 0 to 31.
    pub fn shift_left(&mut self, term: Term, amount: Term) -> Term {
        match self.as_constant(amount) {
            Some(amount) => self.scale(term, 1 << amount),
            None => self.apply(Operator::ShiftLeft, &[term, amount]),
        }
    }

    /// `amount` is from 0 to 31.
    pub fn shift_right(&mut self, term: Term, amount: Term) -> Term {
        match (self.as_constant(amount), self.node(term)) {
            (Some(0), _) => return term,
            // A shift to the left and back extends a sign.
            (Some(count), &Node::Apply(Operator::SignExtend(bits), ref inner)) => {
                if let Some(Product { weight, value }) = self.as_product(inner[0])
                    && self.as_constant(weight) == Some(1 << count)
                    && count < bits.into()
                {
                    return self.wrap(value, Sign::Signed, bits - count as u32);
                }
            }
            _ => {}
        }
        self.apply(Operator::ShiftRight, &[term, amount])
    }

    /// The quotient of a `term` of 16 unsigned bits, if a multiplier of as many gives it. See
    /// Granlund and Montgomery, "Division by invariant integers using multiplication" (PLDI 1994).
    pub fn divide(&mut self, term: Term, divisor: i128) -> Option<Term> {
        let largest = self.range(term).max;
        let (shift, multiplier) = (16..32)
            .map(|shift| (shift, ((1 << shift) + divisor - 1) / divisor))
            .take_while(|&(_, multiplier)| multiplier < 1 << 16 && largest < 1 << 16)
            .find(|&(shift, multiplier)| {
                (multiplier * divisor - (1 << shift)) * largest < 1 << shift
            })?;
        let (weight, shift) = (self.constant(multiplier), self.constant(shift));
        let product = self.product(weight, term);
        Some(self.shift_right(product, shift))
    }

    /// `term` as one product and nothing else.
    pub fn as_product(&self, term: Term) -> Option<Product> {
        let sum = self.as_sum(term).filter(|sum| sum.constant == 0 && sum.products.len() == 1)?;
        Some(sum.products[0])
    }

    pub fn product(&mut self, weight: Term, value: Term) -> Term {
        self.sum(Sum { products: [Product { weight, value }][..].into(), constant: 0 })
    }

    /// The term for `sum`, whose products stay as they are.
    pub fn sum(&mut self, mut sum: Sum) -> Term {
        sum.products.retain(|it| self.as_constant(it.weight) != Some(0));
        sum.products
            .sort_by_key(|it| (self.shape(it.value), self.shape(it.weight), self.origin(it.value)));
        match sum.products[..] {
            [only] if sum.constant == 0 && self.as_constant(only.weight) == Some(1) => only.value,
            _ => self.intern(Node::Sum(sum)),
        }
    }

    /// `term` as the only product of a sum.
    fn whole(&mut self, term: Term) -> Sum {
        Sum {
            products: [Product { weight: self.constant(1), value: term }][..].into(),
            constant: 0,
        }
    }

    /// `term` as a sum that another can absorb.
    fn opened(&mut self, term: Term) -> Sum {
        match self.node(term) {
            &Node::Constant(constant) => Sum { constant, ..Sum::default() },
            Node::Sum(sum) if sum.products.len() < MAX_PRODUCTS && !self.shared.contains(&term) => {
                sum.clone()
            }
            _ => self.whole(term),
        }
    }

    pub fn add(&mut self, a: Term, b: Term) -> Term {
        let (mut sum, other) = (self.opened(a), self.opened(b));
        sum.products.extend(other.products);
        sum.constant += other.constant;
        self.sum(sum)
    }

    pub fn subtract(&mut self, a: Term, b: Term) -> Term {
        let negated = self.scale(b, -1);
        self.add(a, negated)
    }

    pub fn multiply(&mut self, a: Term, b: Term) -> Term {
        let [value, weight] = self.ordered(a, b);
        match self.as_constant(weight) {
            Some(factor) => self.scale(value, factor),
            None => self.product(weight, value),
        }
    }

    /// Multiplies out only where that adds no multiplication to the loop.
    pub fn scale(&mut self, term: Term, factor: i128) -> Term {
        let mut sum = self.opened(term);
        let has_fixed_weights = sum.products.iter().all(|it| self.is_fixed(it.weight));
        if !has_fixed_weights || sum.products.len() > 1 && factor != -1 {
            sum = self.whole(term);
        }
        for product in &mut sum.products {
            let factor = self.constant(factor);
            product.weight = self.product(factor, product.weight);
        }
        sum.constant *= factor;
        self.sum(sum)
    }
}
