//! Chooses the blocks at which work-item loops end.
//!
//! A cut is like a barrier: all work-items get there before any goes on, so it must be in a
//! convergent block. The set is closed in two ways. A branch that decides whether a cut is reached
//! is uniform, and is taken once for the group, with cuts at its targets. A block where the code
//! after two cuts would meet is a cut too. Each block then lies between exactly two cuts, so none
//! is copied. Only a divergent block can't be a cut, and [`unshare`] gives each side its own.

use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashSet;
use passwright_core::Remarks;
use passwright_flow::{Cycles, Frontiers};
use passwright_ir::edit::terminator;
use passwright_ir::{Block, Context, Function, Inst, Use};
use passwright_scalar::promote_allocas;

use super::copy::{Copies, Variable, place_of_use};
use super::guards::Guard;
use super::prepare::Form;
use super::warps::is_within_warp;
use crate::Primitive;
use crate::uniformity::{Uniformity, may_synchronise};

#[derive(Default)]
pub(super) struct Cuts {
    /// The cuts are at the start of these.
    pub blocks: EntitySet<Block>,
    /// The blocks among them whose branch is taken once for the group.
    pub outer_branches: EntitySet<Block>,
    pub guards: Vec<Guard>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("a loop has no way out")]
    Endless,
    #[error("not all work-items may reach a warp barrier together")]
    DivergentWarp,
    #[error("divergent code is shared between the two sides of a barrier")]
    Shared,
    #[error("a work-item may hold a lock, or be waited for, where a loop would end")]
    Lock,
}

pub(super) fn choose(
    function: &Function,
    cx: &Context,
    uniformity: &Uniformity,
    form: &Form,
    remarks: &mut Remarks,
) -> Cuts {
    let chooser = Chooser::new(function, uniformity);
    chooser.choose(cx, form, remarks).unwrap_or_else(|reason| {
        report_one_at_a_time(function, cx, &form.barriers, reason, remarks);
        let mut blocks = EntitySet::new();
        blocks.extend([function.entry(), form.exit]);
        Cuts { blocks, ..Cuts::default() }
    })
}

/// Copies the divergent blocks that the code after several cuts would share. Gives whether there are
/// any, unless that would make the kernel over three times as long.
pub(super) fn unshare(
    function: &mut Function,
    cx: &Context,
    uniformity: &Uniformity,
    form: &Form,
) -> bool {
    let chooser = Chooser::new(function, uniformity);
    let Ok((needed, _)) = chooser.around_barriers(cx, form) else { return false };
    let (cuts, true) = chooser.close(&needed) else { return false };
    let (mut owners, mut budget) =
        (SecondaryMap::<Block, Option<Block>>::new(), 2 * function.all_insts().count());
    for cut in function.blocks().filter(|&it| cuts.blocks.contains(it)).collect::<Vec<_>>() {
        let (mut own, mut shared, mut seen, mut pending) =
            (Vec::new(), Vec::new(), HashSet::new(), vec![cut]);
        while let Some(block) = pending.pop() {
            if *owners[block].get_or_insert(cut) == cut { &mut own } else { &mut shared }
                .push(block);
            pending.extend(
                function
                    .successors(block)
                    .filter(|&it| !cuts.blocks.contains(it) && seen.insert(it)),
            );
        }
        let insts: Vec<_> = shared.iter().flat_map(|&block| function.insts(block)).collect();
        let Some(left) = budget.checked_sub(insts.len()) else { break };
        budget = left;
        let copies = Copies::make(function, &shared);
        own.into_iter().for_each(|block| copies.redirect(function, block));
        for inst in insts {
            let is_after =
                |&used: &Use| !copies.has(function.block_of(place_of_use(function, used)));
            let after: Vec<_> = function.uses(inst).filter(is_after).collect();
            if let Some(copy) = copies.of(inst.into()).as_inst().filter(|_| !after.is_empty()) {
                let variable = Variable::new(function, cx, function.inst(inst).ty);
                variable.serve(function, cx, after);
                [inst, copy].into_iter().for_each(|it| variable.follow(function, cx, it));
            }
        }
    }
    promote_allocas(function, cx, &mut Remarks::default());
    true
}

/// Says why work-items don't wait at `barriers` together. One remark stands for all the steps.
fn report_one_at_a_time(
    function: &Function,
    cx: &Context,
    barriers: &[Inst],
    reason: impl std::fmt::Display,
    remarks: &mut Remarks,
) {
    let is_step = |&it: &Inst| Primitive::called_by(function, cx, it) == Some(Primitive::Step);
    let (steps, others): (Vec<_>, Vec<_>) = barriers.iter().copied().partition(is_step);
    for &barrier in others.iter().chain(steps.first()) {
        let position = function.inst(barrier).position;
        remarks.missed(position, format_args!("work-items run one at a time, as {reason}"));
    }
}

struct Chooser<'a> {
    function: &'a Function,
    uniformity: &'a Uniformity,
    joins: Frontiers<Block>,
    controls: Frontiers<Block>,
}

impl<'a> Chooser<'a> {
    fn new(function: &'a Function, uniformity: &'a Uniformity) -> Self {
        let joins = Frontiers::new(function, function.dominators());
        let controls = Frontiers::control_dependence(function, function.post_dominators());
        Self { function, uniformity, joins, controls }
    }

    fn choose(&self, cx: &Context, form: &Form, remarks: &mut Remarks) -> Result<Cuts, Refusal> {
        let function = self.function;
        let (needed, divergent) = self.around_barriers(cx, form)?;
        let (mut cuts, false) = self.close(&needed) else { return Err(Refusal::Shared) };
        if self.may_cut_after_spin(cx, &cuts, form) {
            return Err(Refusal::Lock);
        }
        report_one_at_a_time(
            function,
            cx,
            &divergent,
            "not all may reach this point together",
            remarks,
        );
        // People expect the lines that one work-item prints between two barriers to stay together.
        let prints = |inst| {
            function
                .call(cx, inst)
                .and_then(|call| call.direct_callee())
                .is_some_and(|it| cx.global_name(it) == b"printf")
        };
        if may_synchronise(function, cx, &Cycles::new(function)) || function.all_insts().any(prints)
        {
            return Ok(cuts);
        }

        // The arms of a branch that is a cut already hold barriers.
        let candidates = function.blocks().filter(|&block| !cuts.blocks.contains(block));
        let find = |block| Guard::find(function, cx, form, self.uniformity, &self.joins, block);
        let guards: Vec<Guard> = candidates.filter_map(find).collect();
        let ends = guards.iter().flat_map(|guard| [guard.block, guard.join]);
        if let (more, false) = self.close(&needed.iter().copied().chain(ends).collect::<Vec<_>>()) {
            for guard in &guards {
                let position = function.inst(terminator(function, guard.block)).position;
                remarks.applied(position, "made this test the bounds of a work-item loop");
            }
            cuts = Cuts { guards, ..more };
        }
        Ok(cuts)
    }

    /// The cuts that the barriers need, and the barriers that can't be cuts themselves.
    fn around_barriers(
        &self,
        cx: &Context,
        form: &Form,
    ) -> Result<(Vec<Block>, Vec<Inst>), Refusal> {
        let (function, is_convergent) =
            (self.function, |block| self.uniformity.is_convergent(block));
        if function.post_dominators().exits() != [form.exit] {
            return Err(Refusal::Endless);
        }
        let (above, below) = (function.dominators(), function.post_dominators());
        let nearest = |order: &[Block], parent: &dyn Fn(Block) -> Option<Block>| {
            let mut nearest = SecondaryMap::<Block, Option<Block>>::new();
            for &block in order {
                let inherited = || nearest[parent(block)?];
                nearest[block] = Some(block).filter(|&it| is_convergent(it)).or_else(inherited);
            }
            nearest
        };
        let before = nearest(above.preorder(), &|block| above.immediate_dominator(block));
        let after = nearest(below.preorder(), &|block| below.immediate_post_dominator(block));

        let (mut needed, mut divergent) = (vec![function.entry(), form.exit], Vec::new());
        for &barrier in &form.barriers {
            let block = function.block_of(barrier);
            let kind = Primitive::called_by(function, cx, barrier);
            // The whole piece around a yield must go on, since it is not known who is waited for.
            if kind == Some(Primitive::Yield)
                || form.has_vector_warps && is_within_warp(function, cx, barrier)
            {
                continue;
            }
            if !is_convergent(block) {
                // Its lanes may meet others at a later barrier, so no cut can hold those back.
                if kind == Some(Primitive::WarpBarrier) {
                    return Err(Refusal::DivergentWarp);
                }
                divergent.push(barrier);
            }
            needed.extend([before[block], after[block]].into_iter().flatten());
        }
        Ok((needed, divergent))
    }

    /// The cuts that follow from those that are `wanted`, and whether they share a divergent block.
    fn close(&self, wanted: &[Block]) -> (Cuts, bool) {
        let (mut joins, mut controls) = (self.joins.search(), self.controls.search());
        let (mut cuts, mut pending, mut is_shared) = (Cuts::default(), wanted.to_vec(), false);
        while let Some(block) = pending.pop() {
            pending.extend(joins.add(block));
            if !self.uniformity.is_convergent(block) {
                is_shared = true;
            } else if cuts.blocks.insert(block) {
                for &branch in controls.add(block) {
                    cuts.outer_branches.insert(branch);
                    pending.extend(self.function.successors(branch).chain([branch]));
                }
            }
        }
        (cuts, is_shared)
    }

    /// Whether a cut that is no barrier of the whole group follows a yield. A work-item could stop
    /// there while another waits for it.
    fn may_cut_after_spin(&self, cx: &Context, cuts: &Cuts, form: &Form) -> bool {
        let blocks = |kind| {
            let is_one =
                move |&it: &Inst| Primitive::called_by(self.function, cx, it) == Some(kind);
            form.barriers.iter().copied().filter(is_one).map(|it| self.function.block_of(it))
        };
        let mut pending: Vec<Block> = blocks(Primitive::Yield).collect();
        let mut seen = EntitySet::new();
        seen.extend(blocks(Primitive::Barrier));
        seen.insert(form.exit);
        while let Some(block) = pending.pop() {
            for next in self.function.successors(block).filter(|&next| seen.insert(next)) {
                if cuts.blocks.contains(next) {
                    return true;
                }
                pending.push(next);
            }
        }
        false
    }
}
