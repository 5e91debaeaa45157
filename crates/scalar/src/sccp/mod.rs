//! `sccp`: sparse conditional constant propagation.
//!
//! ```text
//! entry: %c = icmp ult i32 2, 3                        entry: br label %then
//!        br i1 %c, label %then, label %join            then:  br label %join
//! then:  br label %join                           =>   join:  ret i32 42
//! join:  %x = phi i32 [ 6, %then ], [ %a, %entry ]
//!        %y = mul i32 %x, 7
//!        ret i32 %y
//! ```
//!
//! A value is assumed constant, and a block unreachable, until the code shows otherwise (Wegman and
//! Zadeck, "Constant Propagation with Conditional Branches", 1991). Beside constants, the solver
//! knows intervals of integers and pointers that are not null, which decide many comparisons, and it
//! narrows both by the branches that guard a use.
//!
//! Every rewrite puts a constant in the place of a value that is that constant, `undef` or poison,
//! or removes an edge that only undefined behaviour could take.

mod guards;
mod lattice;
mod solver;
mod transfer;

use hashbrown::HashSet;
use passwright_core::{Changed, Remarks};
use passwright_ir::edit::{keep_only_edge, retain_switch_edges, terminator};
use passwright_ir::{Block, ConstantKind, Context, Function};

use crate::facts::is_tied_to_return;
use crate::loop_ids::{BackEdges, loop_id};
use crate::reach::{Reach, remove_other_blocks};
use solver::{Exits, Solution};

/// Replaces the values that are constant, and removes the edges and blocks that never run.
pub fn propagate_constants(
    function: &mut Function,
    cx: &Context,
    remarks: &mut Remarks,
) -> Changed {
    let revision = function.revision();
    let solution = Solution::find(function, cx);
    for &inst in &solution.once_constant {
        let data = *function.inst(inst);
        let Some(constant) = solution.states[inst].to_constant(cx, data.ty) else { continue };
        let has_effects = function.has_side_effects(cx, inst);
        if has_effects && (!function.is_used(inst) || is_tied_to_return(function, cx, inst)) {
            continue;
        }
        if remarks.is_enabled() {
            use ConstantKind::*;
            // Any other constant could fill pages.
            let value = match cx.constant_data(constant).kind {
                Int(_) | Float(_) | Zero | Undef | Poison | Global(_) => {
                    function.display_value(cx, constant)
                }
                _ => "the same constant".into(),
            };
            remarks.applied(
                data.position,
                format_args!("this `{}` is always {value}", data.op.keyword()),
            );
        }
        function.replace_uses(inst, constant);
        if !has_effects {
            function.erase(inst);
        }
    }
    drop_ids_of_lost_loops(function, cx, &solution);
    for &block in &solution.order {
        remove_dead_edges(function, cx, block, &solution.exits[block], remarks);
    }
    remove_other_blocks(function, &solution.reached);
    Changed::from(function.revision() != revision)
}

/// Takes the loop metadata off each latch that is about to lose the edge that closes its loop.
fn drop_ids_of_lost_loops(function: &mut Function, cx: &Context, solution: &Solution) {
    let mut back_edges = None;
    for &block in &solution.order {
        let exits = &solution.exits[block];
        if matches!(exits, Exits::All)
            || loop_id(function, cx, terminator(function, block)).is_none()
        {
            continue;
        }
        let kept: HashSet<Block> = match exits {
            Exits::Cases(cases) => {
                let edges = function.successors(block).zip(&cases.edges);
                edges.filter_map(|(to, &is_kept)| is_kept.then_some(to)).collect()
            }
            &Exits::One(target) => [target].into(),
            Exits::All | Exits::None => continue,
        };
        back_edges
            .get_or_insert_with(|| BackEdges::new(function, &Reach::new(function)))
            .before_cut(function, cx, block, |to| kept.contains(&to));
    }
}

fn remove_dead_edges(
    function: &mut Function,
    cx: &Context,
    block: Block,
    exits: &Exits,
    remarks: &mut Remarks,
) {
    let branch = terminator(function, block);
    let position = function.inst(branch).position;
    match *exits {
        Exits::All => {}
        Exits::None => {
            remarks.applied(position, "this branch is only reached with undefined behaviour");
            keep_only_edge(function, cx, block, None);
        }
        Exits::One(target) => {
            remarks.applied(position, "this branch always goes the same way");
            keep_only_edge(function, cx, block, Some(target));
        }
        Exits::Cases(ref cases) => {
            remarks.applied(position, "removed the cases that the value can't reach");
            retain_switch_edges(function, cx, branch, &cases.edges);
        }
    }
}
