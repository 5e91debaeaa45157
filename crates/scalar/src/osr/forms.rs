//! Writes the values that are derived from an induction variable as `scale * member + offset`.
//!
//! A value has up to three forms. The wrapping one equals it modulo its width. An exact one equals
//! the signed or the unsigned number that it stands for, unless it is poison, and exists only if
//! every operation on the way has `nsw` or `nuw`. An extension turns an exact form into a wider one.
//! That extends each atom on its own, so it doesn't matter if the narrow expression would overflow in
//! an iteration that doesn't compute it.

use hashbrown::HashMap;
use passwright_core::{Flags, IntOp, Remarks};
use passwright_ir::{CastOp, Context, Function, GepStep, Inst, Op, Type, Value};

use super::Refusal;
use super::region::Region;
use super::sum::Sum;
use super::variables::{Variable, width_of};
use crate::interval::Reading;

/// How many atoms a form may have, so that products of sums stay small.
const MOST_ATOMS: usize = 24;

/// A member of an induction variable, as a number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Source {
    /// An index into the region's variables.
    pub variable: usize,
    pub member: Inst,
    pub reading: Reading,
}

/// `base + scale * source + offset`
#[derive(Clone, Default)]
pub(super) struct Form {
    /// Only an invariant has none.
    pub source: Option<Source>,
    pub scale: Sum,
    pub offset: Sum,
    /// For an address, the invariant pointer. There is none if the source is the pointer.
    pub base: Option<Value>,
}

impl Form {
    fn invariant(offset: Sum) -> Self {
        Self { offset, ..Self::default() }
    }

    fn plus(self, other: &Self) -> Result<Self, Refusal> {
        if self.source.zip(other.source).is_some_and(|(a, b)| a != b) {
            return Err(Refusal::Varies);
        }
        let (scale, offset) = (self.scale.plus(&other.scale), self.offset.plus(&other.offset));
        Ok(Self { source: self.source.or(other.source), scale, offset, base: self.base })
    }

    fn times(self, factor: &Sum) -> Self {
        Self { scale: self.scale.times(factor), offset: self.offset.times(factor), ..self }
    }
}

/// The members of a loop's variables, and the values in the loop that are derived from them.
#[derive(Default)]
pub(super) struct Derived {
    forms: HashMap<Inst, Forms>,
    /// The derived values without the members, each after its operands.
    pub order: Vec<Inst>,
}

struct Forms {
    wrapping: Form,
    /// By [`Reading`].
    exact: [Option<Form>; 2],
    is_member: bool,
}

impl Derived {
    /// The wrapping form of `inst`, if it is derived and not a member.
    pub fn get(&self, inst: Inst) -> Option<&Form> {
        self.forms.get(&inst).filter(|forms| !forms.is_member).map(|forms| &forms.wrapping)
    }

    /// The variable that `inst` is a member of.
    pub fn variable_of_member(&self, inst: Inst) -> Option<usize> {
        Some(self.forms.get(&inst).filter(|forms| forms.is_member)?.wrapping.source?.variable)
    }
}

pub(super) fn derive(
    function: &Function,
    cx: &Context,
    region: &mut Region<'_>,
    variables: &[Variable],
    remarks: &mut Remarks,
) -> Derived {
    let mut deriver = Deriver { function, cx, region, derived: Derived::default() };
    let mut known = Vec::new();
    for (index, variable) in variables.iter().enumerate() {
        let is_exact = Reading::BOTH.map(|reading| {
            variable
                .updates
                .iter()
                .all(|update| function.inst(update.inst).flags.contains(reading.no_wrap()))
        });
        for member in variable.members() {
            let form = |reading| Form {
                source: Some(Source { variable: index, member, reading }),
                scale: Sum::constant(1),
                ..Form::default()
            };
            let exact =
                Reading::BOTH.map(|reading| is_exact[reading as usize].then(|| form(reading)));
            deriver
                .derived
                .forms
                .insert(member, Forms { wrapping: form(Reading::Signed), exact, is_member: true });
            known.push(member);
        }
    }

    // A user is tried again whenever another of its operands becomes known.
    let (mut next, mut refused) = (0, HashMap::new());
    while let Some(&inst) = known.get(next) {
        next += 1;
        for user in function.users(inst) {
            if deriver.derived.forms.contains_key(&user) || !deriver.region.holds(function, user) {
                continue;
            }
            match deriver.forms_of(user) {
                Ok(forms) => {
                    deriver.derived.forms.insert(user, forms);
                    deriver.derived.order.push(user);
                    known.push(user);
                }
                Err(reason) if remarks.is_enabled() => _ = refused.insert(user, reason),
                Err(_) => {}
            }
        }
    }

    let mut refused: Vec<_> =
        refused.into_iter().filter(|(inst, _)| !deriver.derived.forms.contains_key(inst)).collect();
    refused.sort_unstable_by_key(|&(inst, _)| inst);
    for (inst, reason) in refused {
        if reason != Refusal::Varies
            || matches!(function.op(inst), Op::Int(IntOp::Mul | IntOp::Shl))
        {
            remarks.missed(function.inst(inst).position, reason);
        }
    }
    deriver.derived
}

struct Deriver<'a, 'r> {
    function: &'a Function,
    cx: &'a Context,
    region: &'a mut Region<'r>,
    derived: Derived,
}

/// Which form is wanted: the wrapping one, or the exact one in some reading.
type Exactness = Option<Reading>;

impl Deriver<'_, '_> {
    fn forms_of(&mut self, inst: Inst) -> Result<Forms, Refusal> {
        let width = width_of(self.cx, self.function.inst(inst).ty).ok_or(Refusal::Varies)?;
        let mut checked = |exactness| {
            let form = self.form_of(inst, width, exactness)?;
            let is_small = form.scale.atoms().chain(form.offset.atoms()).count() <= MOST_ATOMS;
            if is_small { Ok(form) } else { Err(Refusal::TooLarge) }
        };
        let wrapping = checked(None)?;
        if wrapping.source.is_none() || wrapping.scale.wrapped(width).is_zero() {
            return Err(Refusal::NoGain);
        }
        Ok(Forms {
            wrapping,
            exact: Reading::BOTH.map(|reading| checked(Some(reading)).ok()),
            is_member: false,
        })
    }

    fn form_of(&mut self, inst: Inst, width: u32, exactness: Exactness) -> Result<Form, Refusal> {
        let data = self.function.inst(inst);
        let keeps_exact =
            |flags: Flags| exactness.is_none_or(|reading| flags.contains(reading.no_wrap()));
        match (data.op, self.function.operands(inst)) {
            // Without a carry, `or` is an addition that wraps in neither reading.
            (Op::Int(IntOp::Or), &[left, right]) if data.flags.contains(Flags::DISJOINT) => {
                self.operand(left, exactness)?.plus(&self.operand(right, exactness)?)
            }
            (Op::Int(_) | Op::Cast(CastOp::Trunc), _) if !keeps_exact(data.flags) => {
                Err(Refusal::MayWrap)
            }
            (Op::Int(IntOp::Add), &[left, right]) => {
                self.operand(left, exactness)?.plus(&self.operand(right, exactness)?)
            }
            (Op::Int(IntOp::Sub), &[left, right]) => self
                .operand(left, exactness)?
                .plus(&self.operand(right, exactness)?.times(&Sum::constant(-1))),
            (Op::Int(IntOp::Mul), &[left, right]) => {
                match (self.operand(left, exactness)?, self.operand(right, exactness)?) {
                    (form, Form { source: None, offset: factor, .. })
                    | (Form { source: None, offset: factor, .. }, form) => Ok(form.times(&factor)),
                    _ => Err(Refusal::Varies),
                }
            }
            (Op::Int(IntOp::Shl), &[value, amount]) => {
                let amount = self
                    .cx
                    .as_int(amount)
                    .and_then(|amount| amount.to_u64())
                    .filter(|&amount| amount < width.into());
                Ok(self
                    .operand(value, exactness)?
                    .times(&Sum::constant(1 << amount.ok_or(Refusal::Varies)?)))
            }
            (Op::Cast(CastOp::Trunc), &[value]) => self.operand(value, exactness),
            (Op::Cast(CastOp::SExt), &[value]) if exactness != Some(Reading::Unsigned) => {
                self.operand(value, Some(Reading::Signed))
            }
            (Op::Cast(CastOp::ZExt), &[value]) => {
                match self.operand(value, Some(Reading::Unsigned)) {
                    Err(_) if data.flags.contains(Flags::NNEG) => {
                        self.operand(value, Some(Reading::Signed))
                    }
                    form => form,
                }
            }
            (Op::GetElementPtr(source), &[base, ref indices @ ..]) if exactness.is_none() => {
                self.address(source, base, indices, width)
            }
            _ => Err(Refusal::Varies),
        }
    }

    fn address(
        &mut self,
        source: Type,
        base: Value,
        indices: &[Value],
        width: u32,
    ) -> Result<Form, Refusal> {
        let (function, cx) = (self.function, self.cx);
        let mut form = match base.as_inst().and_then(|base| self.derived.forms.get(&base)) {
            Some(forms) => forms.wrapping.clone(),
            None => {
                Form { base: Some(self.region.invariant(function, cx, base)?), ..Form::default() }
            }
        };
        for step in cx.gep_steps(source, indices.iter().copied()) {
            form = form.plus(&match step.ok_or(Refusal::TooLarge)? {
                GepStep::Field(bytes) => Form::invariant(Sum::constant(bytes)),
                GepStep::Elements { index, size } => {
                    // A narrow index is sign-extended.
                    let is_narrow = cx.int_width(function.value_type(cx, index)) < Some(width);
                    self.operand(index, is_narrow.then_some(Reading::Signed))?
                        .times(&Sum::constant(size))
                }
            })?;
        }
        Ok(form)
    }

    fn operand(&mut self, value: Value, exactness: Exactness) -> Result<Form, Refusal> {
        match (value.as_inst().and_then(|inst| self.derived.forms.get(&inst)), exactness) {
            (Some(forms), None) => Ok(forms.wrapping.clone()),
            (Some(forms), Some(reading)) => {
                forms.exact[reading as usize].clone().ok_or(Refusal::MayWrap)
            }
            (None, _) => {
                let value = self.region.invariant(self.function, self.cx, value)?;
                Ok(Form::invariant(self.region.sum(
                    self.cx,
                    value,
                    exactness.unwrap_or(Reading::Signed),
                )))
            }
        }
    }
}
