//! Chooses the blocks at which work-item loops end.
//!
//! A cut is like a barrier: all work-items get there before any goes on, so it must be in a
//! convergent block. The set is closed in two ways. A branch that decides whether a cut is reached
//! is uniform, and is taken once for the group, with cuts at its targets. A block where the code
//! after two cuts would meet is a cut too. Each block then lies between exactly two cuts, so none
//! is copied.

use cranelift_entity::{EntitySet, SecondaryMap};
use passwright_core::Remarks;
use passwright_flow::{Cycles, Frontiers};
use passwright_ir::{Block, Context, Function};

use super::guards::Guard;
use super::interchange;
use super::prepare::Form;
use crate::Primitive;
use crate::edit::terminator;
use crate::uniformity::{Uniformity, waits};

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
    #[error("a work-item may hold a lock where a loop would end")]
    Lock,
}

pub(super) fn choose(
    function: &Function,
    cx: &Context,
    uniformity: &Uniformity,
    form: &Form,
    remarks: &mut Remarks,
) -> Cuts {
    let chooser = Chooser {
        function,
        uniformity,
        joins: Frontiers::new(function, function.dominators()),
        controls: Frontiers::control_dependence(function, function.post_dominators()),
    };
    chooser.choose(cx, form, remarks).unwrap_or_else(|reason| {
        for &barrier in &form.barriers {
            let position = function.inst(barrier).position;
            remarks.missed(position, format_args!("work-items run one at a time, as {reason}"));
        }
        let mut blocks = EntitySet::new();
        blocks.extend([function.entry(), form.exit]);
        Cuts { blocks, ..Cuts::default() }
    })
}

struct Chooser<'a> {
    function: &'a Function,
    uniformity: &'a Uniformity,
    joins: Frontiers<Block>,
    controls: Frontiers<Block>,
}

impl Chooser<'_> {
    fn choose(&self, cx: &Context, form: &Form, remarks: &mut Remarks) -> Result<Cuts, Refusal> {
        let function = self.function;
        if function.post_dominators().exits() != [form.exit] {
            return Err(Refusal::Endless);
        }
        let (needed, divergent) = self.around_barriers(cx, form)?;
        let mut cuts = self.close(&needed)?;
        let waits: Vec<_> = waits(function, &Cycles::new(function)).collect();
        if !waits.is_empty() && self.may_cut_while_locked(waits.clone(), &cuts, form) {
            return Err(Refusal::Lock);
        }
        for barrier in divergent {
            let position = function.inst(barrier).position;
            let reason = "not all may reach this barrier together";
            remarks.missed(position, format_args!("work-items run one at a time, as {reason}"));
        }
        // People expect the lines that one work-item prints between two barriers to stay together.
        let prints = |inst| {
            function
                .call(cx, inst)
                .and_then(|call| call.direct_callee())
                .is_some_and(|it| cx.global_name(it) == b"printf")
        };
        if !waits.is_empty() || function.all_insts().any(prints) {
            return Ok(cuts);
        }

        let mut notes = Remarks::enabled();
        let loops = interchange::choose(function, cx, self.uniformity, &cuts.blocks, &mut notes);
        // The arms of a branch that is a cut already hold barriers.
        let candidates = function.blocks().filter(|&block| !cuts.blocks.contains(block));
        let find = |block| Guard::find(function, cx, self.uniformity, &self.joins, block);
        let guards: Vec<Guard> = candidates.filter_map(find).collect();
        let ends = guards.iter().flat_map(|guard| [guard.block, guard.join]);
        if let Ok(more) =
            self.close(&needed.iter().copied().chain(loops).chain(ends).collect::<Vec<_>>())
        {
            for note in notes.take() {
                match note.kind {
                    passwright_core::RemarkKind::Applied => {
                        remarks.applied(note.position, note.message)
                    }
                    _ => remarks.missed(note.position, note.message),
                }
            }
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
    ) -> Result<(Vec<Block>, Vec<passwright_ir::Inst>), Refusal> {
        let (function, is_convergent) =
            (self.function, |block| self.uniformity.is_convergent(block));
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
            if !is_convergent(block) {
                // Its lanes may meet others at a later barrier, so no cut can hold those back.
                if Primitive::called_by(function, cx, barrier) == Some(Primitive::WarpBarrier) {
                    return Err(Refusal::DivergentWarp);
                }
                divergent.push(barrier);
            }
            needed.extend([before[block], after[block]].into_iter().flatten());
        }
        Ok((needed, divergent))
    }

    fn close(&self, wanted: &[Block]) -> Result<Cuts, Refusal> {
        let (mut joins, mut controls) = (self.joins.search(), self.controls.search());
        let (mut cuts, mut pending) = (Cuts::default(), wanted.to_vec());
        while let Some(block) = pending.pop() {
            if !self.uniformity.is_convergent(block) {
                return Err(Refusal::Shared);
            }
            if cuts.blocks.insert(block) {
                pending.extend(joins.add(block));
                for &branch in controls.add(block) {
                    cuts.outer_branches.insert(branch);
                    pending.extend(self.function.successors(branch).chain([branch]));
                }
            }
        }
        Ok(cuts)
    }

    /// Whether a cut that the kernel doesn't have follows one of the blocks in `pending`. A
    /// work-item could stop there while another waits for it.
    fn may_cut_while_locked(&self, mut pending: Vec<Block>, cuts: &Cuts, form: &Form) -> bool {
        let mut seen = EntitySet::new();
        seen.extend(form.barriers.iter().map(|&barrier| self.function.block_of(barrier)));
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
