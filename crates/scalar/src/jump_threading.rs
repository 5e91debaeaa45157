//! `jump-threading`: gives the edges that decide a block's branch their own copy of the block, which
//! goes straight to where the branch would.
//!
//! ```text
//! fail: br label %join                                     fail: br label %error
//! join: %code = phi i32 [ 7, %fail ], [ %x, %call ]   =>   join: %ok = icmp eq i32 %x, 0
//!       %ok = icmp eq i32 %code, 0                               br i1 %ok, label %next, label %error
//!       br i1 %ok, label %next, label %error
//! ```
//!
//! Legal when the block may be copied. The header of a loop stays, as an edge past it would be a
//! second entry. So does all of a function with a convergent call: its threads may have to meet at
//! the block.

use passwright_core::{Changed, Remarks};
use passwright_ir::edit::{funnel, keep_only_edge, terminator};
use passwright_ir::{Attr, Block, Context, Function, Op, Use};
use smallvec::SmallVec;

use crate::duplicate::{Duplicator, is_unique, phi_values, retarget};
use crate::facts::code_may_move;
use crate::fold::{Folder, taken_edge};
use crate::loop_ids::loop_id;
use crate::marks::Marks;
use crate::reach::Reach;

/// A block with more instructions than this, beside its phis and its branch, is not worth a copy.
const LARGEST_BLOCK: usize = 6;
/// Nor is a block with more phis and cases than this, or more edges into it.
const WIDEST_BLOCK: usize = 64;

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("its block is too large")]
    TooLarge,
    #[error("its block can't be copied")]
    Unique,
    #[error("its block is the header of a loop")]
    Header,
    #[error("threads may have to meet here for a convergent call")]
    Convergent,
}

/// The edges into `block` that decide its branch, by where it then goes.
struct Plan {
    block: Block,
    groups: Vec<(Block, Vec<Use>)>,
}

/// Threads each edge through one block. Run `simplifycfg` afterwards.
pub fn thread_jumps(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    let plans: Vec<Plan> =
        function.blocks().filter_map(|block| Plan::find(function, cx, block)).collect();
    if plans.is_empty() || !code_may_move(function, cx, remarks) {
        return Changed::No;
    }
    let (reach, mut headers) = (Reach::new(function), Marks::new(function.block_bound()));
    reach.back_edges.iter().for_each(|&(_, header)| _ = headers.insert(header));
    let is_convergent = function
        .all_insts()
        .any(|it| function.call(cx, it).is_some_and(|it| it.has(Attr::Convergent)));
    let (mut duplicator, mut touched, mut changed) =
        (Duplicator::default(), Marks::new(function.block_bound()), Changed::No);
    for plan in plans.into_iter().filter(|plan| reach.blocks.contains(plan.block)) {
        let (block, end) = (plan.block, terminator(function, plan.block));
        let refusal = match () {
            _ if is_convergent => Some(Refusal::Convergent),
            _ if headers.contains(block) => Some(Refusal::Header),
            _ if function.insts(block).any(|inst| is_unique(function, cx, inst)) => {
                Some(Refusal::Unique)
            }
            _ => None,
        };
        let size = function.insts(block).filter(|&inst| function.op(inst) != Op::Phi).count();
        if let Some(reason) = refusal.or((size > LARGEST_BLOCK + 1).then_some(Refusal::TooLarge)) {
            remarks.missed(
                function.inst(end).position,
                format_args!("an edge decides this branch, but {reason}"),
            );
        } else if !touched.contains(block) {
            // The plan of a neighbour may name edges or inputs that this one changes.
            let neighbours = function.successors(block).chain(function.predecessors(block));
            neighbours.for_each(|it| _ = touched.insert(it));
            remarks.applied(
                function.inst(end).position,
                "edges that decide this branch now go straight to its target",
            );
            plan.apply(function, cx, &mut duplicator);
            changed = Changed::Yes;
        }
    }
    if changed == Changed::Yes {
        duplicator.finish(function, cx);
    }
    changed
}

impl Plan {
    fn find(function: &Function, cx: &Context, block: Block) -> Option<Self> {
        let end = terminator(function, block);
        if function.op(function.first_inst(block)?) != Op::Phi
            || !matches!(function.op(end), Op::Branch | Op::Switch)
        {
            return None;
        }
        let condition = function.operand(end, 0);
        condition.as_inst().filter(|&it| function.block_of(it) == block)?;
        let width = function.phis(block).count() + function.operands(end).len() / 2;
        if width > WIDEST_BLOCK
            || function.uses(block).nth(WIDEST_BLOCK).is_some()
            || function.only_use(block).is_some()
        {
            return None;
        }
        let mut edges: SmallVec<[Use; 4]> = function.uses(block).collect();
        edges.sort_by_key(|edge| (edge.user, edge.index));
        let mut groups: Vec<(Block, Vec<Use>)> = Vec::new();
        for edge in edges {
            let input = |phi| function.phi_input(phi, function.block_of(edge.user))?.as_constant();
            let known = Folder { function, cx }.evaluate(condition, block, &input, 3);
            let is_movable = matches!(function.op(edge.user), Op::Jump | Op::Branch | Op::Switch);
            let Some(to) =
                known.filter(|_| is_movable).and_then(|it| taken_edge(function, cx, end, it))
            else {
                continue;
            };
            match groups.iter_mut().find(|group| group.0 == to) {
                Some(group) => group.1.push(edge),
                None => groups.push((to, vec![edge])),
            }
        }
        // The copy of a latch would lack its loop's metadata.
        (!groups.is_empty() && loop_id(function, cx, end).is_none())
            .then_some(Self { block, groups })
    }

    fn apply(self, function: &mut Function, cx: &Context, duplicator: &mut Duplicator) {
        for (to, edges) in self.groups {
            let source = funnel(function, cx, &edges, self.block);
            let inputs = phi_values(function, self.block, source);
            let copy =
                duplicator.copy(function, cx, &[self.block], &inputs, source).block(self.block);
            function.remove_phi_edge(source, self.block);
            retarget(function, source, copy);
            keep_only_edge(function, cx, copy, Some(to));
        }
    }
}
