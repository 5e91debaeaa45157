//! Chooses instructions for weighted sums.
//!
//! Products of neighbouring fields need no de-interleaving: `pmaddubsw`, `pmaddwd`, `uaddlp` and
//! `udot` add up neighbouring lanes. Ranges must show that the operands fit and nothing saturates.

use passwright_core::IntOp;

use super::code::{Operation, Reg};
use super::range::Range;
use super::range::Sign::{self, Signed, Unsigned};
use super::select::{Selected, Selector, map};
use super::term::{Lanes, Product, Sum, Term};

/// How many neighbouring products to add up across lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SumStyle {
    /// Each product has a register of its own.
    Apart,
    Pairs,
    Fours,
}

/// One product of each lane's sum. A lane that has no more has weight zero and no value.
#[derive(Clone)]
struct Column {
    weights: Lanes,
    values: Lanes,
}

/// An instruction that adds up a group of columns, and what it needs of their values.
#[derive(Clone)]
struct Method {
    operation: Operation,
    /// The weights are the first operand.
    is_swapped: bool,
    /// What to subtract from each value, so that an unsigned one becomes a signed one.
    bias: i128,
}

impl Selector<'_> {
    pub fn sum(&mut self, lanes: &[Option<Term>]) -> Selected {
        let bits = self.bits(lanes);
        let (mut columns, mut rest) = self.columns(lanes);
        let is_cheap = |column: &Column| {
            self.uniform(&column.weights).is_some_and(|it| it.unsigned_abs().is_power_of_two())
        };
        let wants_fours = self.strategy.sums == SumStyle::Fours && self.neighbours(&columns, 4) > 2;
        let needs_wider_lanes = match self.unit.is_x86() {
            true => bits == 8 && !columns.iter().all(is_cheap),
            false => bits < 32 && wants_fours && self.method(&columns[..3], 32, 8).is_some(),
        };
        if needs_wider_lanes {
            return self.narrow(lanes);
        }

        // Each part is added or subtracted.
        let mut parts: Vec<(IntOp, Reg)> = Vec::new();
        if wants_fours && let Some(total) = self.horizontal(&columns, &mut rest) {
            parts.push((IntOp::Add, total?));
            columns.clear();
        }
        let mut columns = &mut columns[..];
        while !columns.is_empty() {
            let sizes = [(SumStyle::Fours, 4), (SumStyle::Pairs, 2)];
            let group =
                sizes.into_iter().filter(|it| it.0 <= self.strategy.sums).find_map(|(_, size)| {
                    let count =
                        Some(self.neighbours(columns, size)).filter(|&count| count > size / 2)?;
                    Some((size, count, self.method(&columns[..count], bits, bits / size as u32)?))
                });
            let (front, back) = columns.split_at_mut(group.as_ref().map_or(1, |group| group.1));
            parts.push(match group {
                Some((size, _, method)) => {
                    (IntOp::Add, self.add_up(front, size, method, &mut rest)?)
                }
                None => self.multiply(&front[0])?,
            });
            columns = back;
        }
        if self.uniform(&rest) != Some(0) || parts.iter().all(|part| part.0 == IntOp::Sub) {
            parts.push((IntOp::Add, self.select(&rest)?));
        }
        parts.sort_by_key(|part| part.0 == IntOp::Sub);
        let combine = |total, &(op, reg): &(IntOp, Reg)| {
            self.code.apply(Operation::Int(op), bits, &[total, reg])
        };
        Ok(parts[1..].iter().fold(parts[0].1, combine))
    }

    /// The products that the loop must compute, and the rest of each sum.
    fn columns(&mut self, lanes: &[Option<Term>]) -> (Vec<Column>, Lanes) {
        let is_hoisted = lanes.iter().flatten().all(|&term| self.terms.is_fixed(term));
        let zero = self.terms.constant(0);
        let empty = Column { weights: map(lanes, |_| zero), values: vec![None; lanes.len()] };
        let (mut columns, mut rest) = (Vec::new(), vec![None; lanes.len()]);
        for (index, lane) in lanes.iter().enumerate() {
            let Some(sum) = lane.and_then(|term| self.terms.as_sum(term)) else { continue };
            let (fixed, varying): (Vec<Product>, Vec<Product>) =
                sum.products.iter().partition(|it| {
                    !is_hoisted && self.terms.is_fixed(it.value) && self.terms.is_fixed(it.weight)
                });
            columns.resize(columns.len().max(varying.len()), empty.clone());
            for (column, product) in columns.iter_mut().zip(varying) {
                (column.weights[index], column.values[index]) =
                    (Some(product.weight), Some(product.value));
            }
            rest[index] =
                Some(self.terms.sum(Sum { products: fixed.into(), constant: sum.constant }));
        }
        (columns, rest)
    }

    /// How many of the first `most` columns are alike, as neighbouring fields are.
    fn neighbours(&self, columns: &[Column], most: usize) -> usize {
        let alike = |(a, b): (&Option<Term>, &Option<Term>)| {
            a.zip(*b).is_none_or(|(a, b)| self.terms.shape(a) == self.terms.shape(b))
        };
        let is_like_first = |column: &&Column| {
            let first = &columns[0];
            first
                .values
                .iter()
                .zip(&column.values)
                .chain(first.weights.iter().zip(&column.weights))
                .all(alike)
        };
        columns.iter().take(most).take_while(is_like_first).count()
    }

    /// How to add up `group` into lanes of `bits`, from operands of `narrow` bits.
    fn method(&self, group: &[Column], bits: u32, narrow: u32) -> Option<Method> {
        let biases = [0, 1 << narrow.checked_sub(1)?];
        biases.into_iter().find_map(|bias| self.method_with(group, bits, narrow, bias))
    }

    fn method_with(&self, group: &[Column], bits: u32, narrow: u32, bias: i128) -> Option<Method> {
        let biased = |value: Term| self.terms.range(value).plus(Range::only(-bias));
        let values_are = |sign: Sign| {
            let mut values = group.iter().flat_map(|column| column.values.iter().flatten());
            values.all(|&value| biased(value).is_within(sign.range(narrow)))
        };
        let weights_are = |sign| group.iter().all(|column| self.fit(&column.weights, sign, narrow));
        let never_saturates = || {
            let product = |column: &Column, lane: usize| {
                Some(self.terms.range(column.weights[lane]?).times(biased(column.values[lane]?)))
            };
            (0..group[0].values.len()).all(|lane| {
                let products = group.iter().filter_map(|column| product(column, lane));
                products.fold(Range::only(0), Range::plus).is_within(Signed.range(bits))
            })
        };
        let both_are = |&sign: &Sign| values_are(sign) && weights_are(sign);
        let mut is_swapped = false;
        let operation = match (self.unit.is_x86(), bits, narrow) {
            (true, 16, 8) => {
                is_swapped = !(values_are(Unsigned) && weights_are(Signed));
                let fits = !is_swapped || values_are(Signed) && weights_are(Unsigned);
                (fits && never_saturates()).then_some(Operation::MultiplyAdd)?
            }
            (true, 32, 16) => both_are(&Signed).then_some(Operation::MultiplyAdd)?,
            (false, 32, 8) if self.unit.has_dot_product() => {
                Operation::Dot(Sign::BOTH.into_iter().find(both_are)?)
            }
            (false, 16, 8) | (false, 32, 16) if bias == 0 => {
                let is_plain = group.iter().all(|column| self.uniform(&column.weights) == Some(1));
                Operation::PairwiseAdd(
                    Sign::BOTH.into_iter().find(|&it| is_plain && values_are(it))?,
                )
            }
            _ => return None,
        };
        Some(Method { operation, is_swapped, bias })
    }

    /// Subtracts `bias` from the values of `columns`, and makes up for that in `rest`.
    fn subtract_bias(&mut self, columns: &mut [Column], bias: i128, rest: &mut Lanes) {
        let one = self.terms.constant(1);
        for column in columns.iter_mut().filter(|_| bias != 0) {
            for ((value, &weight), rest) in
                column.values.iter_mut().zip(&column.weights).zip(&mut *rest)
            {
                let (Some(value), Some(weight), Some(rest)) = (value, weight, rest) else {
                    continue;
                };
                let products = [Product { weight: one, value: *value }][..].into();
                *value = self.terms.sum(Sum { products, constant: -bias });
                let lost = self.terms.scale(weight, bias);
                *rest = self.terms.add(*rest, lost);
            }
        }
    }

    /// Puts the columns of `group` into `size` neighbouring lanes, and adds those up.
    fn add_up(
        &mut self,
        group: &mut [Column],
        size: usize,
        method: Method,
        rest: &mut Lanes,
    ) -> Selected {
        self.subtract_bias(group, method.bias, rest);
        let (group, zero) = (&*group, self.terms.constant(0));
        let slots = || {
            (0..rest.len()).flat_map(|lane| (0..size).map(move |index| (lane, group.get(index))))
        };
        let values: Lanes = slots().map(|(lane, column)| column?.values[lane]).collect();
        let weights = slots()
            .map(|(lane, column)| column.map_or(Some(zero), |it| it.weights[lane]))
            .collect();
        match method.operation {
            Operation::PairwiseAdd(_) => self.apply(method.operation, &[values]),
            Operation::Dot(_) => {
                self.apply(method.operation, &[vec![Some(zero); values.len()], values, weights])
            }
            _ if method.is_swapped => self.apply(method.operation, &[weights, values]),
            _ => self.apply(method.operation, &[values, weights]),
        }
    }

    /// On x86, sums every other pair of columns in one lane and the others in the next, and then
    /// adds those two lanes.
    fn horizontal(&mut self, columns: &[Column], rest: &mut Lanes) -> Option<Selected> {
        let bits = self.bits(rest);
        for inner in [16, 32]
            .into_iter()
            .filter(|&inner| self.unit.is_x86() && inner <= bits)
            .collect::<Vec<_>>()
        {
            let suits = |&bias: &i128| {
                columns
                    .chunks(2)
                    .all(|pair| self.method_with(pair, inner, inner / 2, bias).is_some())
            };
            let Some(bias) = [0, 1 << (inner / 2 - 1)].into_iter().find(suits) else { continue };
            let (mut columns, mut new_rest) = (columns.to_vec(), rest.clone());
            self.subtract_bias(&mut columns, bias, &mut new_rest);
            let mut part = |lane: usize, which: usize| {
                let product = |it: &Column| {
                    Some(Product { weight: it.weights[lane]?, value: it.values[lane]? })
                };
                let products =
                    columns.chunks(2).skip(which).step_by(2).flatten().filter_map(product);
                rest[lane]
                    .map(|_| self.terms.sum(Sum { products: products.collect(), constant: 0 }))
            };
            let pairs: Vec<[Option<Term>; 2]> =
                (0..rest.len()).map(|lane| [part(lane, 0), part(lane, 1)]).collect();
            if inner < bits && !self.fit(pairs.as_flattened(), Signed, inner) {
                continue;
            }
            *rest = new_rest;
            return Some(if inner < bits {
                let ones = vec![Some(self.terms.constant(1)); 2 * pairs.len()];
                self.apply(Operation::MultiplyAdd, &[pairs.concat(), ones])
            } else {
                self.join(Operation::HorizontalAdd, &self.halves(&pairs).map(|half| half.concat()))
            });
        }
        None
    }

    /// The products of `column`, or their negations, and whether to add or subtract them.
    fn multiply(
        &mut self,
        Column { weights, values }: &Column,
    ) -> Result<(IntOp, Reg), crate::refusal::Refusal> {
        let bits = self.bits(values);
        if let Some(weight) = self.uniform(weights)
            && let Some(shift) = (0..bits).find(|shift| weight.abs() == 1 << shift)
        {
            let operands = [self.select(values)?, self.splat(shift.into(), bits)];
            let shifted = match shift {
                0 => operands[0],
                _ => self.code.apply(Operation::Int(IntOp::Shl), bits, &operands),
            };
            return Ok((if weight < 0 { IntOp::Sub } else { IntOp::Add }, shifted));
        }
        let are_short = self.fit(weights, Signed, 16) && self.fit(values, Signed, 16);
        if !(self.unit.is_x86() && bits == 32 && are_short) {
            return Ok((
                IntOp::Add,
                self.apply(Operation::Int(IntOp::Mul), &[values.clone(), weights.clone()])?,
            ));
        }
        // `pmaddwd` is twice as fast as `pmulld`. The high half of one operand must be zero.
        let (clean, other) = if self.fit(values, Unsigned, 16) && !values.contains(&None) {
            (values, weights)
        } else {
            (weights, values)
        };
        let clean = map(clean, |term| self.terms.wrap(term, Unsigned, 16));
        let other = map(other, |term| self.terms.low_bits(term, 16));
        let operands = [self.select(&clean)?, self.select(&other)?];
        Ok((IntOp::Add, self.code.apply(Operation::MultiplyAdd, 16, &operands)))
    }
}
