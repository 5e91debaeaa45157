//! Chooses instructions for a register, given the term that each of its lanes must hold.
//!
//! This works from the stores towards the loads. An operation asks for its operands in whatever
//! order of lanes suits it, so a pack's permutation is never undone: it ends up in the loads.

use hashbrown::HashMap;
use passwright_core::{IntOp, IntPredicate};

use super::Unit;
use super::code::{BLOCK, Byte, Code, Operation, Reg, Step};
use super::lift::Sources;
use super::range::Sign::{self, Signed, Unsigned};
use super::search::Strategy;
use super::term::{Kind, Lanes, Node, Operator, Term, Terms};
use crate::refusal::Refusal;

/// The most registers that one plan can ask for.
const MAX_REQUESTS: usize = 2048;

pub(super) type Selected = Result<Reg, Refusal>;

pub(super) struct Selector<'a> {
    pub terms: &'a mut Terms,
    pub sources: &'a Sources,
    pub unit: Unit,
    pub strategy: Strategy,
    pub code: Code,
    done: HashMap<Lanes, Reg>,
}

/// `change` of each lane that matters.
pub(super) fn map(lanes: &[Option<Term>], mut change: impl FnMut(Term) -> Term) -> Lanes {
    lanes.iter().map(|lane| lane.map(&mut change)).collect()
}

/// The same, if `change` gives something for each.
fn try_map<T>(
    lanes: &[Option<Term>],
    mut change: impl FnMut(Term) -> Option<T>,
) -> Option<Vec<Option<T>>> {
    lanes.iter().map(|lane| lane.map_or(Some(None), |term| change(term).map(Some))).collect()
}

/// Pairs as two vectors.
fn unzip(pairs: &[Option<[Term; 2]>]) -> [Lanes; 2] {
    [0, 1].map(|index| pairs.iter().map(|pair| pair.map(|pair| pair[index])).collect())
}

impl<'a> Selector<'a> {
    pub fn new(terms: &'a mut Terms, sources: &'a Sources, unit: Unit, strategy: Strategy) -> Self {
        Self { terms, sources, unit, strategy, code: Code::default(), done: HashMap::new() }
    }

    /// The width of each of `lanes`, which fill a register.
    pub fn bits(&self, lanes: &[Option<Term>]) -> u32 {
        (8 * self.unit.bytes() / lanes.len()) as u32
    }

    pub fn fit(&self, lanes: &[Option<Term>], sign: Sign, bits: u32) -> bool {
        lanes.iter().flatten().all(|&term| self.terms.fits(term, sign, bits))
    }

    /// A sign with which the lanes of all `operands` hold their terms exactly.
    fn sign_of(&self, operands: &[Lanes]) -> Option<Sign> {
        let fit = |&sign: &Sign| operands.iter().all(|it| self.fit(it, sign, self.bits(it)));
        Sign::BOTH.into_iter().find(fit)
    }

    /// The constant that all of `lanes` are.
    pub fn uniform(&self, lanes: &[Option<Term>]) -> Option<i128> {
        let first = *lanes.iter().flatten().next()?;
        self.terms.as_constant(first).filter(|_| lanes.iter().flatten().all(|&it| it == first))
    }

    pub fn splat(&mut self, value: i128, bits: u32) -> Reg {
        let lane = &value.to_le_bytes()[..bits as usize / 8];
        self.code.add(Step::Constant(lane.repeat(self.unit.bytes() / lane.len())))
    }

    /// Selects `operands`, and applies `operation` to them.
    pub fn apply(&mut self, operation: Operation, operands: &[Lanes]) -> Selected {
        let regs: Vec<Reg> = operands.iter().map(|it| self.select(it)).collect::<Result<_, _>>()?;
        Ok(self.code.apply(operation, self.bits(&operands[0]), &regs))
    }

    /// A register whose lanes hold the low bits of `lanes`.
    pub fn select(&mut self, lanes: &[Option<Term>]) -> Selected {
        let lanes = map(lanes, |term| self.terms.low_bits(term, self.bits(lanes)));
        if let Some(&reg) = self.done.get(&lanes) {
            return Ok(reg);
        }
        if self.done.len() > MAX_REQUESTS {
            return Err(Refusal::TooLarge);
        }
        let mut kinds: Vec<Kind> = Vec::new();
        for &term in lanes.iter().flatten().filter(|&&term| self.terms.bytes(term).is_none()) {
            let kind = self.terms.node(term).kind();
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        let reg = self.mix(&lanes, &kinds)?;
        self.done.insert(lanes, reg);
        Ok(reg)
    }

    /// Computes the lanes of each of `kinds` apart, and gathers them and those that are only moved.
    fn mix(&mut self, lanes: &[Option<Term>], kinds: &[Kind]) -> Selected {
        let size = self.bits(lanes) as usize / 8;
        let mut bytes = vec![Byte::Any; self.unit.bytes()];
        for (lane, slot) in lanes.iter().zip(bytes.chunks_mut(size)) {
            if let Some(moved) = lane.and_then(|term| self.terms.bytes(term)) {
                slot.copy_from_slice(&moved[..size]);
            }
        }
        for &kind in kinds {
            let belongs = |&term: &Term| {
                let found = self.terms.node(term).kind();
                found == kind || (kind, found) == (Kind::Invariant, Kind::Constant)
            };
            let part: Lanes = lanes.iter().map(|lane| lane.filter(belongs)).collect();
            let reg = match kind {
                _ if part != lanes => self.select(&part)?,
                Kind::Apply(operator) => self.operator(operator, lanes)?,
                Kind::Sum => self.sum(lanes)?,
                _ => self.code.add(Step::Invariant(self.bits(lanes), part.clone())),
            };
            for (index, byte) in bytes.iter_mut().enumerate() {
                if part[index / size].is_some() {
                    *byte = Byte::Register(reg, index as u8);
                }
            }
        }
        self.gather(&bytes)
    }

    fn operator(&mut self, operator: Operator, lanes: &[Option<Term>]) -> Selected {
        let bits = self.bits(lanes);
        let operand = |index: usize| {
            try_map(lanes, |term| match self.terms.node(term) {
                Node::Apply(_, operands) => operands.get(index).copied(),
                _ => None,
            })
        };
        let operands: Vec<Lanes> = (0..3).map_while(operand).collect();
        let operation = match (operator, self.sign_of(&operands)) {
            (Operator::And, _) => Operation::Int(IntOp::And),
            (Operator::Or, _) => Operation::Int(IntOp::Or),
            (Operator::Xor, _) => Operation::Int(IntOp::Xor),
            (Operator::Select, _) => Operation::Select,
            (Operator::Float(operator, width), _) if width == bits => Operation::Float(operator),
            (Operator::SignExtend(width), _) => return self.sign_extend(&operands[0], width),
            (Operator::ShiftLeft, _) if self.can_shift_by(&operands[1]) => {
                Operation::Int(IntOp::Shl)
            }
            (Operator::ShiftRight, _) => return self.shift_right(lanes, &operands),
            (Operator::Abs, _) => return self.abs(lanes, &operands),
            (Operator::Min, Some(sign)) => Operation::Min(sign),
            (Operator::Max, Some(sign)) => Operation::Max(sign),
            (Operator::Min | Operator::Max, None) => {
                return self.saturate(operator, lanes, &operands);
            }
            (Operator::Equal, Some(_)) => Operation::Compare(IntPredicate::Eq),
            (Operator::Less, Some(_)) => {
                // x86 compares with a sign only.
                let is_signed = operands.iter().all(|it| self.fit(it, Signed, bits));
                Operation::Compare(if is_signed { IntPredicate::Slt } else { IntPredicate::Ult })
            }
            _ => return self.narrow(lanes),
        };
        self.apply(operation, &operands)
    }

    fn sign_extend(&mut self, lanes: &[Option<Term>], width: u32) -> Selected {
        let bits = self.bits(lanes);
        let weight = self.terms.constant(1 << (bits - width));
        let raised = map(lanes, |term| self.terms.product(weight, term));
        let operands = [self.select(&raised)?, self.splat((bits - width).into(), bits)];
        Ok(self.code.apply(Operation::Int(IntOp::AShr), bits, &operands))
    }

    /// Whether `amounts` are less than the width of their lanes, and the target shifts by such.
    fn can_shift_by(&self, amounts: &[Option<Term>]) -> bool {
        let bits = self.bits(amounts);
        self.fit(amounts, Unsigned, bits.ilog2())
            && (self.uniform(amounts).is_some() || bits >= self.unit.narrowest_variable_shift())
    }

    fn shift_right(&mut self, lanes: &[Option<Term>], operands: &[Lanes]) -> Selected {
        let (bits, values, amount) = (self.bits(lanes), &operands[0], self.uniform(&operands[1]));
        if amount == Some(1)
            && bits <= 16
            && let Some(pair) = self.pair(values, 1, 1)
            && self.sign_of(&pair) == Some(Unsigned)
        {
            return self.apply(Operation::Average, &pair);
        }
        let factors = |term| self.terms.as_product(term).map(|it| [it.value, it.weight]);
        if let Some(amount @ 16..) = amount.filter(|_| bits == 16 && self.unit.is_x86())
            && let Some(pair) = try_map(values, factors).as_deref().map(unzip)
            && let Some(sign) = self.sign_of(&pair)
        {
            let high = self.apply(Operation::MultiplyHigh(sign), &pair)?;
            let operands = [high, self.splat(amount - 16, bits)];
            return Ok(if amount == 16 {
                high
            } else {
                self.code.apply(right_shift(sign), bits, &operands)
            });
        }
        match self.sign_of(&operands[..1]).filter(|_| self.can_shift_by(&operands[1])) {
            Some(sign) => self.apply(right_shift(sign), operands),
            None => self.narrow(lanes),
        }
    }

    /// `a` and `b`, if each of `lanes` is `a + weight * b + constant`. A constant may stand for `b`.
    fn pair(&mut self, lanes: &[Option<Term>], weight: i128, constant: i128) -> Option<[Lanes; 2]> {
        let split = |term| {
            let sum = self.terms.as_sum(term)?;
            let rest = sum.constant - constant;
            let weights: Vec<_> =
                sum.products.iter().map(|it| self.terms.as_constant(it.weight)).collect();
            let value = |index: usize| sum.products[index].value;
            match (&weights[..], rest) {
                (&[Some(1), second], 0) if second == Some(weight) => Some([value(0), value(1)]),
                (&[first, Some(1)], 0) if first == Some(weight) => Some([value(1), value(0)]),
                ([Some(1)], _) => Some([value(0), self.terms.constant(rest * weight)]),
                _ => None,
            }
        };
        try_map(lanes, split).as_deref().map(unzip)
    }

    fn abs(&mut self, lanes: &[Option<Term>], operands: &[Lanes]) -> Selected {
        let bits = self.bits(lanes);
        if self.fit(&operands[0], Signed, bits) {
            return self.apply(Operation::Abs, operands);
        }
        if let Some(pair) = self.pair(&operands[0], -1, 0)
            && let Some(sign) = self.sign_of(&pair)
        {
            let ends = [
                self.apply(Operation::Max(sign), &pair)?,
                self.apply(Operation::Min(sign), &pair)?,
            ];
            return Ok(self.code.apply(Operation::Int(IntOp::Sub), bits, &ends));
        }
        self.narrow(lanes)
    }

    /// A minimum or maximum whose operands are too large for its lanes.
    fn saturate(
        &mut self,
        operator: Operator,
        lanes: &[Option<Term>],
        operands: &[Lanes],
    ) -> Selected {
        let bits = self.bits(lanes);
        for sign in Sign::BOTH {
            let range = sign.range(bits);
            let Some(exact) = try_map(lanes, |term| self.terms.unclamp(term, range)) else {
                continue;
            };
            for (weight, operation) in
                [(1, Operation::SaturatingAdd(sign)), (-1, Operation::SaturatingSub(sign))]
            {
                if let Some(pair) = self.pair(&exact, weight, 0)
                    && pair.iter().all(|it| self.fit(it, sign, bits))
                {
                    return self.apply(operation, &pair);
                }
            }
            let is_clamped =
                |(old, new): (&Option<Term>, &Option<Term>)| old.is_none() || old != new;
            if bits < 32 && lanes.iter().zip(&exact).all(is_clamped) {
                return self.pack(&exact, sign);
            }
            // The result is in range, so it is the same for saturated operands.
            if bits < 32 && lanes == exact && self.fit(&operands[1], sign, bits) {
                let saturated = map(&operands[0], |term| self.terms.clamp(term, range));
                let operation =
                    if operator == Operator::Min { Operation::Min } else { Operation::Max };
                return self.apply(operation(sign), &[saturated, operands[1].clone()]);
            }
        }
        self.narrow(lanes)
    }

    /// The two registers of wider lanes that a pack or a horizontal addition makes `lanes` from.
    pub fn halves<T: Copy>(&self, lanes: &[T]) -> [Vec<T>; 2] {
        let half = lanes.len() / self.unit.blocks() / 2;
        [0, 1].map(|which| lanes.chunks(half).skip(which).step_by(2).flatten().copied().collect())
    }

    /// Applies `operation` to two registers. One that nobody needs becomes a copy of the other.
    pub fn join(&mut self, operation: Operation, [low, high]: &[Lanes; 2]) -> Selected {
        let is_needed = |lanes: &Lanes| lanes.iter().any(Option::is_some);
        let operands = [(low, high), (high, low)]
            .map(|(own, other)| if is_needed(own) { own } else { other }.clone());
        self.apply(operation, &operands)
    }

    /// `lanes`, each saturated to the range that `sign` gives it.
    fn pack(&mut self, lanes: &[Option<Term>], sign: Sign) -> Selected {
        let wide = Signed.range(2 * self.bits(lanes));
        let lanes = map(lanes, |term| self.terms.clamp(term, wide));
        self.join(Operation::Pack(sign), &self.halves(&lanes))
    }

    /// Computes `lanes` at twice their width, and keeps the low halves.
    pub fn narrow(&mut self, lanes: &[Option<Term>]) -> Selected {
        let bits = self.bits(lanes);
        if bits >= 32 {
            return Err(Refusal::TooWide);
        }
        // A short shift to the right needs no more than the wider lane holds.
        let lanes = map(lanes, |term| match self.terms.with_constant(term, Operator::ShiftRight) {
            Some((value, amount))
                if amount <= bits.into() && !self.terms.fits(value, Signed, 2 * bits) =>
            {
                let (value, amount) =
                    (self.terms.wrap(value, Unsigned, 2 * bits), self.terms.constant(amount));
                self.terms.shift_right(value, amount)
            }
            _ => term,
        });
        let per_block = lanes.len() / self.unit.blocks();
        let is_sparse =
            lanes.chunks(per_block).all(|it| it.iter().flatten().count() <= per_block / 2);
        if is_sparse || !self.unit.is_x86() {
            return self.pick_from_wider(&lanes, is_sparse);
        }
        match self.sign_of(std::slice::from_ref(&lanes)) {
            Some(sign) => self.pack(&lanes, sign),
            None => {
                let masked = map(&lanes, |term| self.terms.wrap(term, Unsigned, bits));
                self.pack(&masked, Unsigned)
            }
        }
    }

    /// Narrows with a shuffle, which can take the high half of a lane just as well as the low one.
    fn pick_from_wider(&mut self, lanes: &[Option<Term>], is_sparse: bool) -> Selected {
        let (bits, per_block) = (self.bits(lanes), lanes.len() / self.unit.blocks());
        let size = bits as usize / 8;
        let unshifted = try_map(lanes, |term| {
            let (value, amount) = self.terms.with_constant(term, Operator::ShiftRight)?;
            (amount == bits.into()).then_some(value)
        });
        let (lanes, skip) = unshifted.map_or((lanes.to_vec(), 0), |lanes| (lanes, size));
        let mut wide = [(); 2].map(|()| vec![None; lanes.len() / 2]);
        let mut places = Vec::new();
        for (block, lanes) in lanes.chunks(per_block).enumerate() {
            let needed = lanes.iter().enumerate().filter(|(_, lane)| lane.is_some());
            for (rank, (index, &lane)) in needed.enumerate() {
                let slot = if is_sparse { rank } else { index };
                let (which, slot) =
                    (slot / (per_block / 2), block * per_block / 2 + slot % (per_block / 2));
                wide[which][slot] = lane;
                places.push((block * BLOCK + index * size, which, 2 * size * slot + skip));
            }
        }
        let regs = [self.select(&wide[0])?, self.select(&wide[1])?];
        let mut bytes = vec![Byte::Any; self.unit.bytes()];
        for (to, which, from) in places {
            (0..size).for_each(|byte| {
                bytes[to + byte] = Byte::Register(regs[which], (from + byte) as u8)
            });
        }
        self.gather(&bytes)
    }
}

fn right_shift(sign: Sign) -> Operation {
    Operation::Int(if sign == Unsigned { IntOp::LShr } else { IntOp::AShr })
}
