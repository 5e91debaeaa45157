//! `loop-simplify`: gives each natural loop the shape that other loop passes expect.
//!
//! - One *preheader*: the only block that enters the loop, which leads nowhere else.
//! - One *latch*: the only block with an edge back to the header.
//! - *Dedicated exits*: a block that the loop leaves to is entered from nowhere else.
//!
//! Each is a new block that only jumps, and has the phis that its edges need. An edge out of an
//! `indirectbr` or a `callbr`, or into an exception pad, can't take such a block.

use passwright_core::{Changed, Remarks};
use passwright_flow::Loop;
use passwright_ir::edit::{funnel, terminator};
use passwright_ir::{AttachmentKind, Block, Context, Function, Inst, Node, Op, Use};
use smallvec::SmallVec;

use crate::loop_ids::loop_id;

/// Adds the preheaders, latches and exits that natural loops lack.
pub fn simplify_loops(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    if function.loops().iter().len() == 0 {
        return Changed::No;
    }
    // An edge can leave one loop and enter or close another, so the exits come first.
    let mut changed = Changed::No;
    for plan in [plan_exits, plan_headers] {
        for (funnel, ids) in plan(function)
            .into_iter()
            .filter_map(|it| it.accept(function, cx, remarks))
            .collect::<Vec<_>>()
        {
            remarks.applied(
                function.inst(funnel.edges[0].user).position,
                format_args!("added {}", funnel.role),
            );
            funnel.apply(function, cx, ids);
            changed = Changed::Yes;
        }
    }
    changed
}

/// Edges that are to reach their target through one new block.
struct Funnel {
    edges: SmallVec<[Use; 2]>,
    target: Block,
    role: &'static str,
}

/// What a funnel does to `!llvm.loop` metadata.
#[derive(Default)]
struct Ids {
    /// That of the new jump.
    moved: Option<Node>,
    /// The terminators that stop being latches of the loop that their id describes.
    dropped: Vec<Inst>,
}

/// The edges into `block`, in the order of their sources in the dominator tree.
fn edges_into(function: &Function, block: Block) -> SmallVec<[Use; 2]> {
    let mut edges: SmallVec<[Use; 2]> = function.uses(block).collect();
    let place = |edge: &Use| function.dominators().preorder_index(function.block_of(edge.user));
    edges.sort_by_key(|edge| (place(edge), edge.user, edge.index));
    edges
}

fn plan_exits(function: &Function) -> Vec<Funnel> {
    let (loops, mut funnels) = (function.loops(), Vec::new());
    for target in function.blocks().filter(|&block| function.only_use(block).is_none()) {
        let left = |edge: &Use| {
            let innermost = loops.innermost(function.block_of(edge.user));
            innermost.filter(|it| !it.contains(target)).map(Loop::index)
        };
        if function.uses(target).any(|edge| left(&edge).is_some()) {
            let mut edges = edges_into(function, target);
            edges.sort_by_key(left);
            let groups = edges.chunk_by(|a, b| left(a) == left(b));
            let exits =
                groups.filter(|group| left(&group[0]).is_some() && group.len() < edges.len());
            funnels.extend(exits.map(|edges| Funnel {
                edges: edges.into(),
                target,
                role: "a dedicated exit",
            }));
        }
    }
    funnels
}

fn plan_headers(function: &Function) -> Vec<Funnel> {
    let mut funnels = Vec::new();
    for cycle in function.loops().iter() {
        let target = cycle.header();
        let is_inside = |edge: &Use| cycle.contains(function.block_of(edge.user));
        let (back, entries): (SmallVec<[Use; 2]>, SmallVec<[Use; 2]>) =
            edges_into(function, target).into_iter().partition(is_inside);
        if !matches!(entries[..], [only] if function.op(only.user) == Op::Jump) {
            funnels.push(Funnel { edges: entries, target, role: "a preheader" });
        }
        if back.len() > 1 {
            funnels.push(Funnel { edges: back, target, role: "a single latch" });
        }
    }
    funnels
}

impl Funnel {
    fn accept(
        self,
        function: &Function,
        cx: &Context,
        remarks: &mut Remarks,
    ) -> Option<(Self, Ids)> {
        let is_pad = function
            .first_non_phi(self.target)
            .is_some_and(|it| function.op(it).is_exception_pad());
        let is_fixed = |edge: &&Use| {
            is_pad
                || !matches!(
                    function.op(edge.user),
                    Op::Jump | Op::Branch | Op::Switch | Op::Invoke(_)
                )
        };
        if let Some(edge) = self.edges.iter().find(is_fixed) {
            let data = function.inst(edge.user);
            let (role, keyword) = (self.role, data.op.keyword());
            remarks.missed(
                data.position,
                format_args!("no room for {role}: this edge of `{keyword}` can't be split"),
            );
            return None;
        }
        let ids = self.ids(function, cx);
        Some((self, ids))
    }

    /// The id goes to the new jump if every edge closed this loop alone, and all had that id.
    fn ids(&self, function: &Function, cx: &Context) -> Ids {
        let closes =
            |end: Inst, header| function.dominators().dominates(header, function.block_of(end));
        let mut latches: Vec<Inst> =
            self.edges.iter().map(|it| it.user).filter(|&it| closes(it, self.target)).collect();
        let are_all_latches = latches.len() == self.edges.len();
        latches.dedup();
        let own_id = |end: Inst| {
            let is_other_loop = |to| to != self.target && closes(end, to);
            loop_id(function, cx, end)
                .filter(|_| !function.successors(function.block_of(end)).any(is_other_loop))
        };
        let first = latches.first().and_then(|&end| own_id(end));
        let moved =
            first.filter(|_| are_all_latches && latches.iter().all(|&end| own_id(end) == first));
        latches.retain(|&end| loop_id(function, cx, end).is_some());
        Ids { moved, dropped: latches }
    }

    fn apply(self, function: &mut Function, cx: &Context, ids: Ids) {
        let block = funnel(function, cx, &self.edges, self.target);
        for end in ids.dropped {
            function.set_attachment(cx, end, AttachmentKind::LOOP, None);
        }
        if ids.moved.is_some() {
            function.set_attachment(
                cx,
                terminator(function, block),
                AttachmentKind::LOOP,
                ids.moved,
            );
        }
    }
}
