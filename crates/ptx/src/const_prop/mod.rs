//! Propagates constants, and removes what dies.
//!
//! ```text
//! mov.u32 %r1, tile;
//! mov.u32 %r2, 8;
//! add.u32 %r3, %r1, %r2;       =>    st.shared.u32 [tile+12], 8;
//! st.shared.u32 [%r3+4], %r2;
//! ```
//!
//! Only results that every GPU gives alike are folded. A register that nothing has written is no
//! constant. The method is that of Wegman and Zadeck, "Constant Propagation with Conditional
//! Branches" (1991), on the values of [`Flow`].

mod operands;
mod solver;

use std::ops::Range;

use passwright_core::{Changed, Pass, Remarks};
use passwright_machine::{Origin, Value};

use crate::analysis::Flow;
use crate::edit::Edits;
use crate::isa::{Class, Opcode, Space, Type};
use crate::operand::{Local, Operand, Reg};
use crate::{Context, Function};
use operands::Substitutions;
use solver::{Fact, Solver, literal};

/// The pass `const-prop`.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ConstProp;

impl Pass<Function, Context> for ConstProp {
    fn run(&self, function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
        propagate(function, cx, &Assumptions::default(), remarks).changed
    }
}

/// What is promised about every launch of a kernel.
#[derive(Clone, Debug, Default)]
pub(crate) struct Assumptions {
    /// The bytes of some parameters.
    pub params: Vec<(Local, Vec<u8>)>,
    pub block: Option<[u32; 3]>,
}

pub(crate) struct Propagated {
    pub changed: Changed,
    /// The bytes of the fixed parameters on which the result may rest.
    pub folded: Vec<(Local, Range<usize>)>,
}

pub(crate) fn propagate(
    function: &mut Function,
    cx: &Context,
    assumptions: &Assumptions,
    remarks: &mut Remarks,
) -> Propagated {
    let flow = Flow::new(function);
    let solver = Solver::solve(&flow, cx, assumptions);
    let mut plan = Plan {
        solver: &solver,
        edits: Edits::new(function),
        is_kept: vec![false; flow.insts.len()],
        is_needed: vec![false; flow.defs.count()],
        pending: Vec::new(),
        remarks,
    };
    plan.keep_what_is_needed();
    plan.remove_the_rest();
    let folded = (0..flow.insts.len()).filter(|&index| plan.runs(index));
    let folded = folded.filter_map(|index| solver.fixed_bytes_read_by(index)).collect();
    Propagated { changed: plan.edits.apply(function, cx), folded }
}

/// Rewrites each instruction when it turns out to be needed, and so learns what it still reads.
struct Plan<'a> {
    solver: &'a Solver<'a>,
    edits: Edits,
    is_kept: Vec<bool>,
    is_needed: Vec<bool>,
    pending: Vec<Value>,
    remarks: &'a mut Remarks,
}

impl Plan<'_> {
    fn runs(&self, index: usize) -> bool {
        self.solver.runs[self.solver.flow.block(index).index()]
    }

    fn keep_what_is_needed(&mut self) {
        let (solver, flow) = (self.solver, self.solver.flow);
        for (index, inst) in flow.insts.iter().enumerate() {
            if self.runs(index) && !inst.is_removable() && solver.guard(index) != Fact::Bits(0) {
                self.keep(index);
            }
        }
        while let Some(value) = self.pending.pop() {
            match flow.defs.origin(value) {
                Origin::Entry => {}
                Origin::Join(_) => {
                    let inputs =
                        flow.defs.inputs(value).iter().filter(|input| solver.takes(value, input.0));
                    inputs.for_each(|input| self.need(input.1));
                }
                Origin::Write(index) => {
                    let (index, guard) = (index as usize, solver.guard(index as usize));
                    if guard != Fact::Bits(0) {
                        self.keep(index);
                    }
                    if let Some(reg) = flow.register(value).filter(|_| guard != Fact::Bits(1)) {
                        self.need(flow.read(index, reg));
                    }
                }
            }
        }
    }

    fn need(&mut self, value: Value) {
        if !std::mem::replace(&mut self.is_needed[value.index()], true) {
            self.pending.push(value);
        }
    }

    fn keep(&mut self, index: usize) {
        if std::mem::replace(&mut self.is_kept[index], true) {
            return;
        }
        let (solver, flow) = (self.solver, self.solver.flow);
        let (inst, place) = (flow.insts[index], flow.instruction(index));
        match inst.guard {
            Some(_) if solver.guard(index) == Fact::Bits(1) => {
                self.remarks.applied(inst.position, "the guard always holds");
                self.edits.set_guard(place, None);
            }
            Some(guard) => self.need(flow.read(index, guard.predicate)),
            None => {}
        }
        if let Some(&target) = solver.chosen_target(index) {
            return self.edits.replace(place, "bra", &[target]);
        }
        if let Some((to, ty, from)) = self.as_move(index) {
            self.remarks.applied(inst.position, format_args!("`{}` became a move", inst.mnemonic));
            self.edits.replace(place, format_args!("mov.{ty}"), &[Operand::Reg(to), from]);
            return from.register().into_iter().for_each(|reg| self.need(flow.read(index, reg)));
        }
        let substitutions = solver.substitutions(index);
        substitutions.iter().for_each(|&(slot, constant)| self.edits.set_slot(slot, constant));
        if !substitutions.is_empty() {
            self.remarks
                .applied(inst.position, format_args!("`{}` got a constant operand", inst.mnemonic));
        }
        self.need_sources(index, &substitutions);
    }

    fn need_sources(&mut self, index: usize, substitutions: &Substitutions) {
        let (flow, inst) = (self.solver.flow, self.solver.flow.insts[index]);
        if inst.pins_registers() || inst.opcode == Opcode::Ret {
            return flow.defs.reads(index).iter().for_each(|&value| self.need(value));
        }
        let (slots, mut replaced) = (inst.operands.slots(), substitutions.iter().peekable());
        let sources = slots.start + usize::from(flow.function.has_destination(inst));
        flow.function.each_leaf(slots.start..sources, &mut |_, leaf| {
            if let Operand::Element(reg, _) = leaf {
                self.need(flow.read(index, reg));
            }
        });
        flow.function.each_leaf(sources..slots.end, &mut |slot, leaf| {
            if let (None, Some(reg)) = (replaced.next_if(|next| next.0 == slot), leaf.register()) {
                let value = flow.read(index, reg);
                if self.solver.facts[value.index()].bits().is_some() {
                    self.remarks.missed(
                        inst.position,
                        format_args!("this operand of `{}` can't hold its constant", inst.mnemonic),
                    );
                }
                self.need(value);
            }
        });
    }

    /// The destination, type and source of a simpler `mov` that does what the instruction does.
    fn as_move(&self, index: usize) -> Option<(Reg, Type, Operand)> {
        let (solver, flow) = (self.solver, self.solver.flow);
        let inst = flow.insts[index];
        let &[Operand::Reg(to), ref sources @ ..] = flow.operands(index) else { return None };
        if !inst.is_removable()
            || inst.opcode == Opcode::Mov
                && matches!(sources, [Operand::Literal(_) | Operand::Symbol(..)])
        {
            return None;
        }
        let declared = flow.function.declaration(to).ty;
        let ty = match declared {
            _ if solver.width(to)? == 8 => return None,
            Type::F32 | Type::F64 => declared,
            _ if declared.is_integer() => declared,
            _ => Type::untyped(declared.bits())?,
        };
        let may_be_known = inst.guard.is_some()
            || flow.defs.writes(index).any(|value| solver.facts[value.index()] != Fact::Varies);
        match may_be_known.then(|| solver.results(index)).flatten().as_deref() {
            Some(&[Fact::Bits(bits)]) => {
                return Some((to, ty, Operand::Literal(literal(bits, ty)?)));
            }
            Some(&[Fact::Address { symbol, offset, is_generic: false }])
                if ty.is_integer()
                    && flow.function.can_name(symbol)
                    && solver.space(symbol) != Some(Space::Param) =>
            {
                return Some((to, ty, Operand::Symbol(symbol, offset.into())));
            }
            _ => {}
        }
        let (Opcode::Selp, &[a, b, choice]) = (inst.opcode, sources) else { return None };
        let chosen = if solver.fact(index, choice, Type::Pred).bits()? != 0 { a } else { b };
        Some((to, inst.ty()?, chosen))
    }

    fn remove_the_rest(&mut self) {
        let flow = self.solver.flow;
        // The first instruction that stays after the one at hand.
        let mut next = flow.insts.len();
        for (index, inst) in flow.insts.iter().enumerate().rev() {
            let place = flow.instruction(index);
            if self.is_kept[index] && !self.leads_nowhere(index, next) {
                next = index;
            } else if self.runs(index) {
                self.remarks.applied(
                    inst.position,
                    format_args!("removed `{}`, which has no effect", inst.mnemonic),
                );
                self.edits.remove(place);
            } else if (place.stmt as usize) < flow.function.body.len() {
                self.remarks.applied(
                    inst.position,
                    format_args!("removed `{}`, which never runs", inst.mnemonic),
                );
                self.edits.remove_unreachable(place);
            }
        }
    }

    /// Whether an instruction has become a branch over nothing, to `next`.
    fn leads_nowhere(&self, index: usize, next: usize) -> bool {
        let flow = self.solver.flow;
        let (Opcode::Bra, &[Operand::Label(label)]) =
            (flow.insts[index].opcode, flow.operands(index))
        else {
            return false;
        };
        let start = flow.targets[label].map(|block| flow.defs.listing().insts(block).start);
        self.solver.guard(index) == Fact::Bits(1)
            && start.is_some_and(|start| (index + 2..=next).contains(&start))
    }
}

impl crate::function::Inst {
    /// Whether the instruction does nothing but write its destinations.
    pub(crate) fn is_removable(&self) -> bool {
        self.class == Class::Pure || self.class == Class::Load && !self.is_strong()
    }
}
