//! `isolate-regions`: keeps barriers, and the ends of the function, off the borders of regions.
//!
//! ```text
//!                                          a:         call void @barrier()
//! a: call void @barrier()                             br label %a.r_entry
//!    br i1 %c, label %b, label %d          a.r_entry: br i1 %c, label %b, label %d.r_exit
//! b: br label %d                     =>    b:         br label %d.r_exit
//! d: call void @barrier()                  d.r_exit:  br label %d
//!                                          d:         call void @barrier()
//! ```
//!
//! A single-entry single-exit region can then be replicated as a whole without copying a barrier.
//! Always legal, as it only adds empty blocks. The idea is from Jääskeläinen et al., "pocl: A
//! Performance-Portable OpenCL Implementation" (2015).

use cranelift_entity::EntitySet;
use passwright_core::{Changed, Remarks};
use passwright_flow::Regions;
use passwright_ir::edit::{edges, funnel, split_before, terminator};
use passwright_ir::{AttachmentKind, Block, Context, Function, LocalNames, Op, Use};

use crate::uniformity::is_barrier;

/// Gives each region that starts or ends at a barrier, or at an end of the function, an entry or
/// an exit block of its own. Barriers in callees count only after inlining.
pub fn isolate_regions(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    let regions = Regions::new(function, function.dominators(), function.post_dominators());
    let mut barriers = EntitySet::new();
    let holds_barrier =
        |&block: &Block| function.insts(block).any(|it| is_barrier(function, cx, it));
    barriers.extend(function.blocks().filter(holds_barrier));
    let names =
        names(function, regions.iter().flat_map(|it| it.exit().into_iter().chain([it.entry()])));

    // An edge leaves the innermost region of its source, and perhaps those around that one.
    let mut leaving: Vec<Vec<Use>> = vec![Vec::new(); regions.iter().len()];
    for block in function.blocks() {
        if let Some(region) = regions.innermost(block) {
            let out = edges(function, block).filter(|&(_, target)| Some(target) == region.exit());
            leaving[region.index()].extend(out.map(|(edge, _)| edge));
        }
    }
    let ends: Vec<bool> = regions
        .iter()
        .map(|region| region.exit().is_some_and(|exit| function.successors(exit).next().is_none()))
        .collect();
    let closes_loop: Vec<bool> = regions
        .iter()
        .map(|it| it.exit().is_some_and(|exit| function.dominators().dominates(exit, it.entry())))
        .collect();

    let revision = function.revision();
    for region in regions.iter().rev() {
        let (entry, Some(exit)) = (region.entry(), region.exit()) else { continue };
        let mut edges = std::mem::take(&mut leaving[region.index()]);
        if (barriers.contains(exit) || ends[region.index()]) && !is_isolated(function, &edges) {
            let position = function.inst(terminator(function, exit)).position;
            if let Some(reason) = obstacle(function, &edges, exit) {
                remarks.missed(position, reason);
            } else {
                let block = funnel(function, cx, &edges, exit);
                function.set_name(block, [&names[&exit][..], b".r_exit"].concat());
                if closes_loop[region.index()] {
                    move_loop_id(function, cx, &edges, block);
                }
                edges = vec![Use { user: terminator(function, block), index: 0 }];
                remarks.applied(position, "gave the region before this block its own exit");
            }
        }
        if let Some(parent) = region.parent().filter(|parent| parent.exit() == Some(exit)) {
            let outer = &mut leaving[parent.index()];
            if outer.len() < edges.len() {
                std::mem::swap(outer, &mut edges);
            }
            outer.extend(edges);
        }

        let branch = terminator(function, entry);
        let is_border = barriers.contains(entry) || entry == function.entry();
        if is_border && function.op(branch) != Op::Jump && !is_pad(function, entry) {
            let block = split_before(function, cx, branch);
            function.set_name(block, [&names[&entry][..], b".r_entry"].concat());
            remarks.applied(function.inst(branch).position, "gave the region its own entry");
        }
    }
    Changed::from(function.revision() != revision)
}

/// The name of each of `blocks`, or its number.
fn names(
    function: &Function,
    blocks: impl Iterator<Item = Block>,
) -> hashbrown::HashMap<Block, Vec<u8>> {
    let numbers = LocalNames::new(function);
    let name = |block| match function.name(block) {
        [] => numbers.get(block).into_bytes(),
        name => name.to_vec(),
    };
    blocks.map(|block| (block, name(block))).collect()
}

fn is_pad(function: &Function, block: Block) -> bool {
    function.first_non_phi(block).is_some_and(|first| function.op(first).is_exception_pad())
}

/// Whether the region is left through one block that does nothing else.
fn is_isolated(function: &Function, edges: &[Use]) -> bool {
    match edges {
        [] => true,
        [Use { user, .. }] => {
            function.op(*user) == Op::Jump
                && function.first_non_phi(function.block_of(*user)) == Some(*user)
        }
        _ => false,
    }
}

fn obstacle(function: &Function, edges: &[Use], exit: Block) -> Option<&'static str> {
    if is_pad(function, exit) {
        return Some("the exit of the region is an exception pad");
    }
    let is_fixed = |edge: &Use| matches!(function.op(edge.user), Op::IndirectBr | Op::CallBr(_));
    edges.iter().any(is_fixed).then_some("the region is left by a jump to a computed address")
}

/// The hints of a loop belong on its latch, which `latch` now is. They may be promises, such as
/// `mustprogress`, so they hold for it only if they did for each of the back `edges` that it joins.
fn move_loop_id(function: &mut Function, cx: &Context, edges: &[Use], latch: Block) {
    let id = |edge: &Use| function.attachment(cx, edge.user, AttachmentKind::LOOP);
    let common = edges.iter().map(id).reduce(|a, b| a.filter(|_| a == b)).flatten();
    function.set_attachment(cx, terminator(function, latch), AttachmentKind::LOOP, common);
    // A branch may also be the latch of an inner loop.
    for edge in edges.iter().filter(|edge| function.op(edge.user) == Op::Jump).collect::<Vec<_>>() {
        function.set_attachment(cx, edge.user, AttachmentKind::LOOP, None);
    }
}
