//! Clones induction variables as planned, and removes what that makes dead.

use hashbrown::HashMap;
use passwright_core::{IntOp, IntPredicate, Remarks};
use passwright_ir::edit::{erase_if_unused, terminator};
use passwright_ir::{Block, Builder, Context, Function, InsertPoint, Inst, Op, Type, Value};

use super::emit::Emitter;
use super::exit_test::ExitTest;
use super::forms::Derived;
use super::plan::{Plan, Shape};
use super::region::Region;
use super::sum::Sum;
use super::variables::{Variable, width_of};

pub(super) fn reduce(
    function: &mut Function,
    cx: &Context,
    region: &mut Region<'_>,
    variables: &[Variable],
    derived: &Derived,
    plans: &[Plan],
    remarks: &mut Remarks,
) {
    if plans.is_empty() {
        return;
    }
    let mut emitter = Emitter::new(function, cx, region);
    let mut replacements = Vec::new();
    for plan in plans {
        let (shape, variable) = (&plan.shape, &variables[plan.shape.variable]);
        let width = width_of(cx, shape.ty).expect("a new variable has a width");
        let mut cloner = Cloner {
            emitter: &mut emitter,
            derived,
            variable,
            shape,
            width,
            copies: HashMap::new(),
        };
        cloner.copy_members(plan.roots[0].inst);
        let counted_start = plan.test.map(|test| {
            let (start, compare) = cloner.replace_test(test);
            replacements.push((test.compare, compare, "moved the test to the new variable"));
            start
        });
        cloner.connect_phis(counted_start);
        for root in &plan.roots {
            let mut value = cloner.copies[&root.member];
            let displacement = cx.int(cx.int_type(width), root.displacement);
            if !cx.is_zero(displacement) {
                value = cloner.add(InsertPoint::Before(root.inst), value, displacement.into());
            }
            replacements.push((root.inst, value.into(), "reduced to a new induction variable"));
        }
    }

    // Nothing is erased until all is emitted, because plans name instructions.
    let emitted = emitter.into_insts();
    for &(old, new, what) in &replacements {
        remarks.applied(function.inst(old).position, what);
        function.replace_uses(old, new);
    }
    let replaced = replacements.iter().map(|&(old, ..)| old);
    for inst in replaced.chain(derived.order.iter().copied()).chain(emitted) {
        erase_if_unused(function, cx, inst);
    }
    for (index, variable) in variables.iter().enumerate() {
        if variable
            .members()
            .flat_map(|member| function.users(member))
            .all(|user| derived.variable_of_member(user) == Some(index))
        {
            remarks.applied(function.inst(variable.phis[0]).position, "removed the old variable");
            let operands: Vec<Value> =
                variable.members().flat_map(|member| function.operands(member)).copied().collect();
            variable.members().for_each(|member| function.erase(member));
            operands.into_iter().for_each(|operand| erase_if_unused(function, cx, operand));
        }
    }
    region.forget();
}

/// Moves two kinds of invariant out of the loop, where the loop around it may reduce them: the
/// multiplications that are left, and the instructions from `first_new` on, which set up inner loops.
pub(super) fn hoist_invariants(
    function: &mut Function,
    cx: &Context,
    region: &mut Region<'_>,
    first_new: Inst,
    remarks: &mut Remarks,
) {
    let insts = region.cycle.own_nodes().iter().flat_map(|&block| function.insts(block));
    let mut wanted: Vec<Inst> = insts
        .filter(|&inst| inst >= first_new || function.op(inst) == Op::Int(IntOp::Mul))
        .collect();
    wanted.retain(|&inst| region.invariant(function, cx, inst.into()).is_ok());
    for &inst in &wanted {
        if inst < first_new {
            remarks
                .applied(function.inst(inst).position, "moved the multiplication out of the loop");
        }
        let first = region.hoist(function, inst.into());
        function.replace_uses(inst, first);
    }
    wanted.into_iter().for_each(|inst| erase_if_unused(function, cx, inst));
}

/// Makes one new variable.
struct Cloner<'a, 'e, 'r> {
    emitter: &'a mut Emitter<'e, 'r>,
    derived: &'a Derived,
    variable: &'a Variable,
    shape: &'a Shape,
    width: u32,
    /// The new variable's copy of each member.
    copies: HashMap<Inst, Inst>,
}

impl Cloner<'_, '_, '_> {
    /// Copies the phis without their inputs, and the updates. They are named after `root`.
    fn copy_members(&mut self, root: Inst) {
        for &phi in &self.variable.phis {
            let Emitter { function, cx, .. } = self.emitter;
            let at = InsertPoint::Start(function.block_of(phi));
            let copy = Builder::new(function, cx, at).like(phi).phi(self.shape.ty, &[]);
            self.record(phi, copy, root, ".iv");
        }
        for update in &self.variable.updates {
            let step = self.scaled(update.step(self.shape.reading), &Sum::default());
            let copy = self.add(InsertPoint::After(update.inst), self.copies[&update.from], step);
            self.record(update.inst, copy, root, ".next");
        }
    }

    fn record(&mut self, member: Inst, copy: Inst, root: Inst, suffix: &str) {
        self.copies.insert(member, copy);
        if let stem @ [_, ..] = self.emitter.function.name(root) {
            let name = [stem, suffix.as_bytes()].concat();
            self.emitter.function.set_name(copy, name);
        }
    }

    /// An addition in the loop. It has no flags: it also runs for one step past the last use.
    fn add(&mut self, at: InsertPoint, from: Inst, amount: Value) -> Inst {
        let mut build = Builder::new(self.emitter.function, self.emitter.cx, at);
        if build.cx.int_width(self.shape.ty).is_some() {
            build.add(from, amount)
        } else {
            build.gep(Type::I8, from, &[amount])
        }
    }

    /// `scale * amount + offset`
    fn scaled(&mut self, amount: &Sum, offset: &Sum) -> Value {
        let scale = &self.shape.scale;
        self.emitter.sum(&scale.times(amount).plus(offset), scale, self.width)
    }

    /// Gives each new phi its inputs. A counted variable has only one start value, `counted_start`.
    fn connect_phis(&mut self, counted_start: Option<Value>) {
        for phi in &self.variable.phis {
            for (input, source) in self.emitter.function.phi_inputs(*phi).collect::<Vec<_>>() {
                let member = input.as_inst().filter(|&inst| {
                    self.derived.variable_of_member(inst) == Some(self.shape.variable)
                });
                let value = match member {
                    Some(member) => self.copies[&member].into(),
                    None => counted_start.unwrap_or_else(|| self.start_from(input, source)),
                };
                self.emitter.function.add_phi_input(self.copies[phi], value, source);
            }
        }
    }

    /// What the new variable is when the old one is `old`, at the end of `source`.
    fn start_from(&mut self, old: Value, source: Block) -> Value {
        let emitter = &mut *self.emitter;
        if !emitter.function.dominators().is_reachable(source) {
            return emitter.cx.poison(self.shape.ty).into();
        }
        let anchor = emitter.region.anchor;
        let mut old = old;
        if emitter.region.cycle.contains(source) {
            old = emitter.region.hoist(emitter.function, old);
        } else if !emitter.function.dominates(old, anchor) {
            emitter.before = terminator(emitter.function, source);
        }
        let is_pointer = emitter.cx.int_width(self.variable.ty).is_none();
        let (base, amount) = if is_pointer {
            (Some(old), Sum::default())
        } else {
            let base = self.shape.base.map(|base| emitter.region.hoist(emitter.function, base));
            (base, emitter.region.sum(emitter.cx, old, self.shape.reading))
        };
        let offset = self.scaled(&amount, &self.shape.offset);
        let start = base.map_or(offset, |base| self.emitter.advance(base, offset));
        self.emitter.before = anchor;
        start
    }

    /// Emits the new test, and returns the new variable's start value with it. The old test didn't
    /// depend on the base or the offset, so neither may bring `undef` or poison into the new one.
    fn replace_test(&mut self, test: ExitTest) -> (Value, Value) {
        let (shape, update) = (self.shape, &self.variable.updates[0]);
        let old_start = self.emitter.stable(test.start);
        let offset = self.emitter.sum(&shape.offset, &shape.scale, self.width);
        let offset = self.emitter.stable(offset);
        let amount = self.emitter.region.sum(self.emitter.cx, old_start, shape.reading);
        let scaled = self.scaled(&amount, &Sum::default());
        let mut start = self.emitter.int(IntOp::Add, scaled, offset);
        if let Some(base) = shape.base {
            let base = self.emitter.stable(base);
            start = self.emitter.advance(base, start);
        }

        let stride = self.scaled(update.step(shape.reading), &Sum::default());
        let emitter = &mut *self.emitter;
        let passes = test.passes(emitter, old_start, self.width);
        let lead = emitter.constant(emitter.type_of(passes), (test.tested == update.inst).into());
        let steps = emitter.int(IntOp::Add, passes, lead);
        let distance = emitter.int(IntOp::Mul, steps, stride);
        let end = emitter.advance(start, distance);
        let predicate = if test.stays_if_true { IntPredicate::Ne } else { IntPredicate::Eq };
        let mut build =
            Builder::new(emitter.function, emitter.cx, InsertPoint::Before(test.compare));
        (start, build.icmp(predicate, self.copies[&test.tested], end).into())
    }
}
