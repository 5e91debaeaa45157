//! Integers as affine expressions.
//!
//! Each expression equals its value exactly. An operation that may wrap gets one more term, an
//! unknown multiple of 2ⁿ, so `zext(i + 1)` is still known to differ from `zext(i)`.

use std::ops::RangeInclusive;

use hashbrown::HashMap;
use passwright_core::{Flags, Int, IntOp};
use passwright_ir::{AttachmentKind, Attr, Attribute, CastOp, Constant, Inst, Metadata, Op, Value};

use super::{Body, Name};
use crate::Offset;

/// How many operations deep an index is followed.
const MAX_DEPTH: u32 = 10;

/// How the bits of an integer are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum View {
    Signed,
    Unsigned,
}

impl View {
    fn range(self, width: u32) -> RangeInclusive<i128> {
        match self {
            Self::Signed => -(1 << (width - 1))..=(1 << (width - 1)) - 1,
            Self::Unsigned => 0..=(1 << width) - 1,
        }
    }

    fn read(self, number: &Int) -> Option<i128> {
        match self {
            Self::Signed => number.to_i64().map(i128::from),
            Self::Unsigned => number.to_u64().map(i128::from),
        }
    }

    /// The flag that says that an operation doesn't wrap in this view.
    fn flag(self) -> Flags {
        if self == Self::Signed { Flags::NSW } else { Flags::NUW }
    }

    /// A view in which an operation with `flags` doesn't wrap, this one if possible.
    fn exact_for(self, flags: Flags) -> Option<Self> {
        [self, Self::Signed, Self::Unsigned].into_iter().find(|view| flags.contains(view.flag()))
    }
}

pub(super) struct Integers<'a> {
    pub body: &'a Body<'a>,
    /// Each value is expanded once, so that two uses agree however deep they are.
    known: HashMap<(Value, View), Offset<Name>>,
    depth: u32,
}

impl<'a> Integers<'a> {
    pub fn new(body: &'a Body<'a>) -> Self {
        Self { body, known: HashMap::new(), depth: 0 }
    }

    pub fn get(&mut self, value: Value, view: View) -> Offset<Name> {
        let Body { function, cx, .. } = *self.body;
        if value.as_constant().is_some() {
            return self.constant(value, view).map_or_else(Offset::unknown, Offset::constant);
        }
        if let Some(known) = self.known.get(&(value, view)) {
            return known.clone();
        }
        let Some(width @ 1..=64) = cx.int_width(function.value_type(cx, value)) else {
            return Offset::variable(
                Name::Integer(value, view),
                i128::MIN..=i128::MAX,
                self.body.varies(value),
            );
        };
        let mut result = self.opaque(value, view, width);
        if let Some(inst) = value.as_inst().filter(|_| self.depth < MAX_DEPTH) {
            // A cycle of phis finds this entry.
            self.known.insert((value, view), result.clone());
            self.depth += 1;
            let expanded = self.expand(inst, view, width);
            self.depth -= 1;
            result = expanded.map_or(result, |sum| self.fit(sum, value, view, width));
        }
        self.known.insert((value, view), result.clone());
        result
    }

    fn constant(&self, value: Value, view: View) -> Option<i128> {
        view.read(self.body.cx.as_int(value)?)
    }

    fn opaque(&self, value: Value, view: View, width: u32) -> Offset<Name> {
        let stated = |view: View| {
            let (first, end) = self.stated_range(value)?;
            let (first, end) =
                (self.constant(first.into(), view)?, self.constant(end.into(), view)?);
            let end =
                if end == *view.range(width).start() { view.range(width).end() + 1 } else { end };
            (first < end).then(|| first..=end - 1)
        };
        // Both views of a number that is not negative share one name.
        let view = if stated(View::Signed).is_some_and(|range| *range.start() >= 0) {
            View::Signed
        } else {
            view
        };
        let range = stated(view).unwrap_or(view.range(width));
        Offset::variable(Name::Integer(value, view), range, self.body.varies(value))
    }

    /// The first value and the one after the last, from an attribute or from `!range`.
    fn stated_range(&self, value: Value) -> Option<(Constant, Constant)> {
        let Body { function, cx, .. } = *self.body;
        let of_call = || function.call(cx, value.as_inst()?)?.result_attribute(Attr::Range);
        if let Some(Attribute::Range(first, end)) =
            self.body.param_attribute(value, Attr::Range).or_else(of_call)
        {
            return Some((first, end));
        }
        match *cx
            .node_data(function.attachment(cx, value.as_inst()?, AttachmentKind::RANGE)?)
            .operands
        {
            [(_, Metadata::Constant(first)), (_, Metadata::Constant(end))] => Some((first, end)),
            _ => None,
        }
    }

    /// A sum that equals the result of `inst` modulo 2^`width`.
    fn expand(&mut self, inst: Inst, view: View, width: u32) -> Option<Offset<Name>> {
        let function = self.body.function;
        let flags = function.inst(inst).flags;
        match (function.op(inst), function.operands(inst)) {
            (Op::Cast(CastOp::SExt), &[narrow]) => Some(self.get(narrow, View::Signed)),
            (Op::Cast(CastOp::ZExt), &[narrow]) if flags.contains(Flags::NNEG) => {
                Some(self.get(narrow, View::Signed).within(0..=i128::MAX))
            }
            (Op::Cast(CastOp::ZExt), &[narrow]) => Some(self.get(narrow, View::Unsigned)),
            (Op::Cast(CastOp::Trunc), &[wide]) => {
                let exact = view.exact_for(flags)?;
                Some(self.get(wide, exact).within(exact.range(width)))
            }
            (Op::Int(op), &[left, right]) => {
                let flags =
                    if flags.contains(Flags::DISJOINT) { Flags::NSW | Flags::NUW } else { flags };
                let exact = view.exact_for(flags);
                let sum = self.arithmetic(
                    op,
                    exact.is_some(),
                    [left, right],
                    exact.unwrap_or(view),
                    width,
                )?;
                Some(match exact {
                    Some(exact) => sum.within(exact.range(width)),
                    None => sum,
                })
            }
            (Op::Select, &[_, a, b]) => Some(self.get(a, view).or(&self.get(b, view))),
            (Op::Phi, &[a, _, b, _]) => Some(
                (self.induction(inst, a, b, view, width))
                    .or_else(|| self.induction(inst, b, a, view, width))
                    .or_else(|| {
                        Some(
                            Offset::constant(self.constant(a, view)?)
                                .or(&Offset::constant(self.constant(b, view)?)),
                        )
                    })?,
            ),
            _ => None,
        }
    }

    fn arithmetic(
        &mut self,
        op: IntOp,
        is_exact: bool,
        operands: [Value; 2],
        view: View,
        width: u32,
    ) -> Option<Offset<Name>> {
        let [left, right] = operands;
        let unsigned = self.constant(right, View::Unsigned);
        let shift = unsigned.filter(|&shift| shift < width.into());
        let up_to = |max| Offset::unknown().within(0..=max);
        Some(match op {
            IntOp::Add => self.get(left, view) + self.get(right, view),
            IntOp::Or if is_exact => self.get(left, view) + self.get(right, view),
            IntOp::Sub => self.get(left, view) - self.get(right, view),
            IntOp::Mul => {
                let factor = self.constant(right, view)?;
                self.get(left, view) * factor
            }
            IntOp::Shl => {
                let factor = 1 << shift?;
                self.get(left, view) * factor
            }
            IntOp::And => {
                let (mask, zeros) = (unsigned?, unsigned?.trailing_zeros().min(width));
                up_to(mask >> zeros) * (1 << zeros)
            }
            IntOp::LShr => up_to(((1 << width) - 1) >> shift?),
            IntOp::URem => up_to(unsigned.filter(|&divisor| divisor > 0)? - 1),
            _ => return None,
        })
    }

    /// The values of `phi`, if its input `next` adds a constant to it.
    fn induction(
        &mut self,
        phi: Inst,
        start: Value,
        next: Value,
        view: View,
        width: u32,
    ) -> Option<Offset<Name>> {
        let function = self.body.function;
        let next = next.as_inst().filter(|&next| function.op(next) == Op::Int(IntOp::Add))?;
        if function.operand(next, 0) != phi.into() {
            return None;
        }
        let exact = view.exact_for(function.inst(next).flags);
        let step = self.constant(function.operand(next, 1), exact.unwrap_or(view))?;
        let values =
            self.get(start, exact.unwrap_or(view)).unnamed() + Offset::constant(step).repeated();
        Some(match exact {
            Some(exact) => values.within(exact.range(width)),
            None => values,
        })
    }

    /// Makes `sum` equal to `value`, which it is so far only congruent to.
    fn fit(&self, sum: Offset<Name>, value: Value, view: View, width: u32) -> Offset<Name> {
        let (range, modulus, varies) = (view.range(width), 1i128 << width, self.body.varies(value));
        let (min, max) = sum.range().into_inner();
        let fewest = -max.saturating_sub(*range.start()).div_euclid(modulus);
        let most = range.end().saturating_sub(min).div_euclid(modulus);
        let is_bounded = min > i128::MIN && max < i128::MAX;
        let wraps = match is_bounded {
            true if fewest == most => Offset::constant(most),
            true => Offset::variable(Name::Wraps(value, view), fewest..=most, varies),
            false => Offset::unknown(),
        };
        let fitted = (sum + wraps * modulus).within(range);
        if !fitted.is_vague() {
            return fitted;
        }
        fitted.named(Name::Steps(value, view), varies)
    }
}
