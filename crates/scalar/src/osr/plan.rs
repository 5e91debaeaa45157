//! Decides which derived values become new variables.
//!
//! A root is a derived value that other code uses. Roots that differ only by a constant share one new
//! variable. Its gain is what an iteration no longer computes, less its own updates.
//!
//! The first try reduces whole expressions, up to the address. If that takes too many variables, or
//! would leave a multiplication, the second stops at the multiplications, which more roots share.

use hashbrown::{HashMap, HashSet};
use passwright_core::{IntOp, Remarks};
use passwright_ir::{CastOp, Context, Function, GepStep, Inst, Op, Type, Value};

use super::Refusal;
use super::exit_test::{self, ExitTest};
use super::forms::{Derived, Form};
use super::region::Region;
use super::sum::Sum;
use super::variables::{Variable, width_of};
use crate::interval::Reading;

/// Costs, fine enough to be divided among the users of a value.
const ADD: i64 = 1000;
/// More than an addition, so that a shift alone is worth reducing: fewer units can run one.
const SHIFT: i64 = 1250;
const MULTIPLY: i64 = 3000;

/// A new variable: `base + scale * old + offset`, in the type `ty`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    /// The index of the old variable.
    pub variable: usize,
    pub reading: Reading,
    pub ty: Type,
    pub scale: Sum,
    pub offset: Sum,
    pub base: Option<Value>,
}

/// A value that is replaced by the new variable's copy of `member`, plus `displacement`.
pub(super) struct Root {
    pub inst: Inst,
    pub member: Inst,
    pub displacement: i64,
}

/// One new variable.
pub(super) struct Plan {
    pub shape: Shape,
    pub roots: Vec<Root>,
    /// The loop's test, if it moves to this variable.
    pub test: Option<ExitTest>,
    gain: i64,
    has_multiply: bool,
    is_free: bool,
}

/// What computing one derived value costs, with its share of the operands that would die with it.
#[derive(Clone, Copy, Default)]
struct Cost {
    share: i64,
    has_multiply: bool,
}

#[derive(Default)]
struct Choice {
    plans: Vec<Plan>,
    refusals: Vec<(Inst, Refusal)>,
    leaves_multiply: bool,
}

pub(super) fn choose(
    function: &Function,
    cx: &Context,
    region: &mut Region<'_>,
    variables: &[Variable],
    derived: &Derived,
    budget: usize,
    remarks: &mut Remarks,
) -> Vec<Plan> {
    if derived.order.is_empty() {
        return Vec::new();
    }
    let planner = Planner { function, cx, variables, derived };
    let mut choice = planner.choose(region, &derived.order.iter().copied().collect());
    if choice.leaves_multiply || choice.plans.len() > budget {
        let multiplications = planner.choose(region, &planner.up_to_multiplications());
        if !multiplications.plans.is_empty() {
            choice = multiplications;
        }
    }
    if choice.plans.len() > budget {
        choice.plans.sort_by_key(|plan| std::cmp::Reverse(plan.gain));
        let dropped = choice.plans.split_off(budget);
        let stay: HashSet<usize> = dropped.iter().map(|plan| plan.shape.variable).collect();
        choice.refusals.extend(
            dropped
                .iter()
                .flat_map(|plan| &plan.roots)
                .map(|root| (root.inst, Refusal::OverBudget)),
        );
        for plan in choice.plans.iter_mut().filter(|plan| stay.contains(&plan.shape.variable)) {
            choice
                .refusals
                .extend(plan.test.take().map(|test| (test.compare, Refusal::StillNeeded)));
        }
    }
    for (inst, reason) in choice.refusals {
        remarks.missed(function.inst(inst).position, reason);
    }
    choice.plans
}

struct Planner<'a> {
    function: &'a Function,
    cx: &'a Context,
    variables: &'a [Variable],
    derived: &'a Derived,
}

impl Planner<'_> {
    /// The derived multiplications, and the derived values that they are computed from.
    fn up_to_multiplications(&self) -> HashSet<Inst> {
        let mut included = HashSet::new();
        for &inst in self.derived.order.iter().rev() {
            if self.own_cost(inst) >= MULTIPLY
                || self.function.users(inst).any(|user| included.contains(&user))
            {
                included.insert(inst);
            }
        }
        included
    }

    /// The best plans that replace only the derived values in `included`.
    fn choose(&self, region: &mut Region<'_>, included: &HashSet<Inst>) -> Choice {
        let mut choice = Choice::default();
        for (index, mut plans) in
            self.candidates(included).into_iter().enumerate().filter(|(_, plans)| !plans.is_empty())
        {
            let variable = &self.variables[index];
            let is_other = |&user: &Inst| {
                !included.contains(&user) && self.derived.variable_of_member(user) != Some(index)
            };
            let others: Vec<Inst> = variable
                .members()
                .flat_map(|member| self.function.users(member))
                .filter(is_other)
                .collect();
            let compare =
                others.iter().copied().find(|&user| matches!(self.function.op(user), Op::ICmp(_)));

            // Reducing at a loss pays if the old variable then dies.
            let loss: i64 = plans.iter().map(|plan| -plan.gain.min(0)).sum();
            let retires = match (&others[..], compare) {
                _ if loss >= upkeep(variable) => Err(Refusal::StillNeeded),
                ([], _) => Ok(()),
                ([_], Some(compare)) => {
                    let shapes = plans.iter().map(|plan| &plan.shape);
                    let found =
                        exit_test::plan(self.function, self.cx, region, variable, compare, shapes);
                    found.map(|(carrier, test)| plans[carrier].test = Some(test))
                }
                _ => Err(Refusal::StillNeeded),
            };
            let (taken, left): (Vec<Plan>, _) =
                plans.into_iter().partition(|plan| retires.is_ok() || plan.gain > 0);
            if !taken.is_empty() || retires != Err(Refusal::StillNeeded) {
                choice.refusals.extend(compare.zip(retires.err()));
            }
            for plan in left {
                let reason = if plan.is_free { Refusal::Free } else { Refusal::NoGain };
                choice.refusals.extend(plan.roots.iter().map(|root| (root.inst, reason)));
                choice.leaves_multiply |= plan.has_multiply;
            }
            choice.plans.extend(taken);
        }
        choice
    }

    /// For each old variable, a plan for each shape that its roots have.
    fn candidates(&self, included: &HashSet<Inst>) -> Vec<Vec<Plan>> {
        let function = self.function;
        let mut plans: Vec<Vec<Plan>> = self.variables.iter().map(|_| Vec::new()).collect();
        let mut by_shape: HashMap<Shape, (usize, i64)> = HashMap::new();
        let mut costs: HashMap<Inst, Cost> = HashMap::new();
        for &inst in self.derived.order.iter().filter(|&inst| included.contains(inst)) {
            let operands =
                function.operands(inst).iter().filter_map(|operand| costs.get(&operand.as_inst()?));
            let own = self.own_cost(inst);
            let cost = operands.fold(
                Cost { share: own, has_multiply: own >= MULTIPLY },
                |all, operand| Cost {
                    share: all.share + operand.share,
                    has_multiply: all.has_multiply || operand.has_multiply,
                },
            );
            let is_root = function.users(inst).any(|user| !included.contains(&user));
            let share =
                if is_root { 0 } else { cost.share / function.users(inst).count().max(1) as i64 };
            costs.insert(inst, Cost { share, ..cost });
            if !is_root {
                continue;
            }

            let form = self.derived.get(inst).expect("a derived value has a form");
            let (shape, member, constant) = self.shape_of(inst, form);
            let (variable, siblings) =
                (&self.variables[shape.variable], &mut plans[shape.variable]);
            let is_free = !cost.has_multiply && self.is_free_address(inst, &shape);
            let &mut (index, first) = by_shape.entry(shape).or_insert_with_key(|shape| {
                let shape =
                    Shape { offset: shape.offset.plus(&Sum::constant(constant)), ..shape.clone() };
                let gain = -upkeep(variable);
                siblings.push(Plan {
                    shape,
                    roots: Vec::new(),
                    test: None,
                    gain,
                    has_multiply: false,
                    is_free: true,
                });
                (siblings.len() - 1, constant)
            });
            let displacement = constant.wrapping_sub(first);
            let mut saving = if is_free { 0 } else { cost.share };
            if displacement != 0 && self.access_size(inst).is_none() {
                saving -= ADD;
            }
            // A new variable is updated in every iteration, and this root may not run in each.
            let last_update = function.block_of(variable.updates[variable.updates.len() - 1].inst);
            let dominates = |a, b| function.dominators().dominates(a, b);
            let block = function.block_of(inst);
            if !cost.has_multiply
                && !dominates(block, last_update)
                && block != function.block_of(member)
            {
                saving /= 2;
            }
            let plan = &mut siblings[index];
            plan.roots.push(Root { inst, member, displacement });
            plan.gain += saving;
            plan.has_multiply |= cost.has_multiply;
            plan.is_free &= is_free;
        }
        plans
    }

    /// The shape of `inst` without its constant term, its member, and that term.
    fn shape_of(&self, inst: Inst, form: &Form) -> (Shape, Inst, i64) {
        let source = form.source.expect("a derived value has a source");
        let ty = self.function.inst(inst).ty;
        let width = width_of(self.cx, ty).expect("a derived value has a width");
        let is_extended = width_of(self.cx, self.variables[source.variable].ty) < Some(width);
        let reading = if is_extended { source.reading } else { Reading::Signed };
        let (constant, offset) = form.offset.wrapped(width).split_constant();
        let scale = form.scale.wrapped(width);
        (
            Shape { variable: source.variable, reading, ty, scale, offset, base: form.base },
            source.member,
            constant,
        )
    }

    fn own_cost(&self, inst: Inst) -> i64 {
        let (function, cx) = (self.function, self.cx);
        match function.op(inst) {
            Op::Int(IntOp::Mul) => MULTIPLY,
            Op::Int(IntOp::Shl) => SHIFT,
            Op::Cast(CastOp::Trunc) => 0,
            Op::GetElementPtr(source) => {
                let (target, access) = (cx.target(function.global()), self.access_size(inst));
                let steps = cx.gep_steps(source, function.operands(inst)[1..].iter().copied());
                let costs = steps.map(|step| match step {
                    Some(GepStep::Elements { index, size }) if index.as_constant().is_none() => {
                        match access {
                            Some(access) if target.has_indexed_access(size, access) => 0,
                            _ if size == 1 => ADD,
                            _ if size.count_ones() == 1 => ADD + SHIFT,
                            _ => ADD + MULTIPLY,
                        }
                    }
                    _ => 0,
                });
                costs.sum::<i64>().max(if access.is_some() { 0 } else { ADD })
            }
            _ => ADD,
        }
    }

    /// The size of the access, if `inst` is used as nothing but the address of loads and stores.
    fn access_size(&self, inst: Inst) -> Option<u64> {
        let size = |used: passwright_ir::Use| match (self.function.op(used.user), used.index) {
            (Op::Load(_), 0) | (Op::Store(_), 1) => {
                self.cx.store_size(self.function.memory_access(self.cx, used.user)?.ty)
            }
            _ => None,
        };
        self.function.uses(inst).map(size).reduce(|a, b| a.zip(b).map(|(a, b)| a.max(b)))?
    }

    /// Whether one addressing mode computes `inst` from the old variable.
    fn is_free_address(&self, inst: Inst, shape: &Shape) -> bool {
        let target = self.cx.target(self.function.global());
        let Some((access, scale)) = self.access_size(inst).zip(shape.scale.as_constant()) else {
            return false;
        };
        let old_width = width_of(self.cx, self.variables[shape.variable].ty);
        let index_fits = old_width == width_of(self.cx, shape.ty)
            || old_width == Some(32) && target.extends_indices();
        shape.offset.is_zero()
            && (shape.base.is_none() || index_fits && target.has_indexed_access(scale, access))
    }
}

/// What a copy of `variable` costs in an iteration. Not every update runs, and phis may need moves.
fn upkeep(variable: &Variable) -> i64 {
    ADD + ADD / 2 * (variable.updates.len() as i64 - 1)
        + ADD / 20 * (variable.phis.len() as i64 - 1)
}
