//! `loop-rotate`: moves the test of a loop from its top to its bottom.
//!
//! ```text
//! while (test) { body }    =>    if (test) { do { body } while (test) }
//! ```
//!
//! The header is copied into the preheader, and what is left of it becomes the latch. That saves a
//! jump in each iteration, and the body is now certain to run, so `licm` can hoist more out of it.
//! What the header computes only for the body moves there first, as it would otherwise need a phi.
//!
//! Legal when the header may be copied: it has no convergent call, and makes no token.

use passwright_core::{Changed, Remarks};
use passwright_flow::Loop;
use passwright_ir::edit::terminator;
use passwright_ir::{AttachmentKind, Block, Context, Function, InsertPoint, Inst, Op, Use};

use super::simplify_loops;
use crate::duplicate::{Duplicator, is_unique, phi_values, retarget};
use crate::facts::code_may_move;
use crate::loop_ids::loop_id;

/// A header with more instructions than this, beside its phis, is not worth a copy.
const LARGEST_HEADER: usize = 20;

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("it has no preheader or several latches")]
    Shape,
    #[error("its header doesn't end in a test that leaves it")]
    NoTest,
    #[error("its header has more than {LARGEST_HEADER} instructions")]
    TooLarge,
    #[error("the `{0}` in its header can't be copied")]
    Unique(&'static str),
}

/// Rotates each loop that tests at its top and not at its bottom. It runs [`simplify_loops`] first.
pub fn rotate_loops(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    if function.loops().iter().len() == 0 || !code_may_move(function, cx, remarks) {
        return Changed::No;
    }
    let changed = simplify_loops(function, cx, &mut Remarks::default());
    let mut rotations = Vec::new();
    for cycle in function.loops().iter() {
        let position = function.inst(terminator(function, cycle.header())).position;
        match plan(function, cx, cycle) {
            Ok(None) => {}
            Ok(Some(rotation)) => {
                remarks.applied(position, "moved the test to the bottom of the loop");
                rotations.push(rotation);
            }
            Err(reason) => {
                remarks.missed(position, format_args!("the loop is not rotated: {reason}"))
            }
        }
    }
    if rotations.is_empty() {
        return changed;
    }
    let mut duplicator = Duplicator::default();
    let guards: Vec<Block> =
        rotations.iter().map(|it| it.apply(function, cx, &mut duplicator)).collect();
    duplicator.finish(function, cx);
    for (Rotation { header, latch, .. }, guard) in rotations.into_iter().zip(guards) {
        function.place_block(header, Some(latch));
        function.merge_into_predecessor(cx, guard);
    }
    Changed::Yes
}

struct Rotation {
    preheader: Block,
    header: Block,
    latch: Block,
    /// The block of the loop that the header leads to.
    body: Block,
    /// What moves from the header to the body, last first.
    sunk: Vec<Inst>,
}

/// Gives `None` for a loop that tests at its bottom already.
fn plan(
    function: &Function,
    cx: &Context,
    cycle: Loop<'_, Block>,
) -> Result<Option<Rotation>, Refusal> {
    let header = cycle.header();
    let ends_in = |block, op| function.op(terminator(function, block)) == op;
    let (Some(preheader), &[latch]) = (cycle.preheader(), cycle.latches()) else {
        return Err(Refusal::Shape);
    };
    if function.successors(latch).any(|to| !cycle.contains(to)) {
        return Ok(None);
    }
    let is_own = function.loops().innermost(latch).is_some_and(|it| it.index() == cycle.index());
    if !is_own
        || !ends_in(preheader, Op::Jump)
        || function.uses(header).count() != 2
        || function.is_address_taken(header)
    {
        return Err(Refusal::Shape);
    }
    // An edge that closed an outer loop would give that a second latch.
    let is_exit = |to| !cycle.contains(to) && !function.dominators().dominates(to, header);
    if !ends_in(header, Op::Branch) || !function.successors(header).any(is_exit) {
        return Err(Refusal::NoTest);
    }
    let mut size = 0;
    for inst in function.insts(header).filter(|&inst| function.op(inst) != Op::Phi) {
        if is_unique(function, cx, inst) {
            return Err(Refusal::Unique(function.op(inst).keyword()));
        }
        size += 1;
        if size > LARGEST_HEADER {
            return Err(Refusal::TooLarge);
        }
    }
    let body = function.successors(header).find(|&to| cycle.contains(to)).ok_or(Refusal::Shape)?;
    let mut sunk = Vec::new();
    let last = function.only_use(body).map(|edge| edge.user);
    for inst in std::iter::successors(last, |&it| function.prev_inst(it)) {
        let is_in_body = |used: Use| match function.block_of(used.user) {
            block if block == header => {
                function.op(used.user) == Op::Phi || sunk.contains(&used.user)
            }
            block => cycle.contains(block) && (block != body || function.op(used.user) != Op::Phi),
        };
        if function.is_speculatable(cx, inst) && function.uses(inst).all(is_in_body) {
            sunk.push(inst);
        }
    }
    Ok(Some(Rotation { preheader, header, latch, body, sunk }))
}

impl Rotation {
    /// Gives the copy of the header, which the preheader now jumps to.
    fn apply(&self, function: &mut Function, cx: &Context, duplicator: &mut Duplicator) -> Block {
        let Self { preheader, header, latch, body, .. } = *self;
        for &inst in &self.sunk {
            let first = function.first_non_phi(body).expect("a block has a terminator");
            function.move_inst(inst, InsertPoint::Before(first));
        }
        let first = phi_values(function, header, preheader);
        let guard = duplicator.copy(function, cx, &[header], &first, preheader).block(header);
        function.remove_phi_edge(preheader, header);
        retarget(function, preheader, guard);

        let (test, back) = (terminator(function, header), terminator(function, latch));
        function.set_attachment(cx, test, AttachmentKind::LOOP, loop_id(function, cx, back));
        function.set_attachment(cx, back, AttachmentKind::LOOP, None);
        guard
    }
}
