//! Cuts a kernel into the pieces that each get a work-item loop.

use cranelift_entity::{EntitySet, SecondaryMap};
use passwright_core::{IntOp, IntPredicate};
use passwright_ir::edit::{edges, edges_by_target, funnel, split_before, terminator};
use passwright_ir::{
    AttachmentKind, Block, Builder, Context, Function, InsertPoint, Inst, Type, Value,
};

use super::cuts::Cuts;
use super::edit::insert_after;
use super::guards::Guard;
use super::prepare::{Form, is_barrier};
use super::{Id, Runtime};

/// The code on one edge of the group's own control flow. It has one way in and one way out.
pub(super) struct Piece {
    /// The blocks before and after it, which run once for the group.
    pub head: Block,
    pub tail: Block,
    /// Its blocks, the one that a work-item starts in first.
    pub blocks: Vec<Block>,
    /// The block that each work-item runs when it is done with the piece.
    pub exit: Block,
    /// The block after which the next work-item starts. It is `exit`, but in a continuation.
    pub last: Block,
    pub barriers: Vec<Inst>,
    /// The ids that it runs for, if not all.
    pub range: Option<Range>,
}

/// The ids from `start` up to `end` in one dimension.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub axis: usize,
    pub start: Value,
    pub end: Value,
    /// Whether that is one id at most.
    pub is_point: bool,
}

impl Piece {
    /// The first id along `axis` that it runs for, and the end. Axis 3 has the linear ids.
    pub fn bounds(&self, cx: &Context, form: &Form, axis: usize) -> [Value; 2] {
        match self.range.filter(|range| range.axis == axis) {
            Some(range) => [range.start, range.end],
            None => {
                [cx.zero(Type::I64).into(), form.sizes.get(axis).copied().unwrap_or(form.items)]
            }
        }
    }

    pub fn is_continuation(&self) -> bool {
        self.last != self.exit
    }
}

pub(super) struct Pieces {
    pub list: Vec<Piece>,
    pub guards: Vec<Guard>,
    /// The piece of each block, and of each head and tail.
    inside: SecondaryMap<Block, Option<u32>>,
    around: SecondaryMap<Block, Option<u32>>,
}

impl Pieces {
    /// The number of the piece that holds `block`, unless that runs once for the group.
    pub fn number(&self, block: Block) -> Option<usize> {
        self.inside[block].map(|number| number as usize)
    }

    pub fn holding(&self, block: Block) -> Option<&Piece> {
        self.number(block).map(|number| &self.list[number])
    }

    /// The number of the piece whose head or tail `block` is.
    pub fn beside(&self, block: Block) -> usize {
        self.around[block].expect("each edge between cuts has a piece") as usize
    }

    /// Takes note of the blocks that the pieces have now.
    pub fn index(&mut self) {
        for (number, piece) in (0..).zip(&self.list) {
            piece.blocks.iter().for_each(|&block| self.inside[block] = Some(number));
            (self.around[piece.head], self.around[piece.tail]) = (Some(number), Some(number));
        }
    }
}

pub(super) fn cut(
    function: &mut Function,
    cx: &Context,
    runtime: &Runtime,
    form: &Form,
    cuts: Cuts,
) -> Pieces {
    let is_cut = |&it: &Inst| cuts.blocks.contains(function.block_of(it));
    for barrier in form.barriers.iter().copied().filter(is_cut).collect::<Vec<_>>() {
        remove_barrier(function, cx, runtime, form, barrier);
    }
    // What stays of a cut block is its phis, or a branch that the group takes.
    let mut whole = cuts.outer_branches.clone();
    whole.extend(cuts.guards.iter().map(|guard| guard.block).chain([function.entry(), form.exit]));
    let keys: Vec<Block> = function.blocks().filter(|&block| cuts.blocks.contains(block)).collect();
    for &key in &keys {
        if !whole.contains(key) {
            split_before(function, cx, function.first_non_phi(key).expect("a block has an end"));
        }
    }

    let (mut list, mut seen) = (Vec::new(), EntitySet::new());
    for key in keys {
        for (target, edges) in edges_by_target(function, key) {
            let head = funnel(function, cx, &edges, target);
            list.push(gather(function, cx, head, &cuts.blocks, form.exit, &mut seen));
        }
        // Hints such as `unroll` were meant for a loop of one work-item.
        function.set_attachment(cx, terminator(function, key), AttachmentKind::LOOP, None);
    }
    let (inside, around) = (SecondaryMap::new(), SecondaryMap::new());
    let mut pieces = Pieces { list, guards: cuts.guards, inside, around };
    pieces.index();
    pieces
}

/// The piece after `head`, which is given a first and a last block of its own.
fn gather(
    function: &mut Function,
    cx: &Context,
    head: Block,
    keys: &EntitySet<Block>,
    mut target: Block,
    seen: &mut EntitySet<Block>,
) -> Piece {
    let (mut blocks, mut leaving) = (vec![insert_after(function, cx, head)], Vec::new());
    let mut done = 0;
    while let Some(&block) = blocks.get(done) {
        for (edge, next) in edges(function, block) {
            if keys.contains(next) {
                debug_assert!(leaving.is_empty() || next == target, "a piece has one way out");
                leaving.push(edge);
                target = next;
            } else if seen.insert(next) {
                blocks.push(next);
            }
        }
        done += 1;
    }
    for edge in &leaving {
        if function.op(edge.user) == passwright_ir::Op::Jump {
            function.set_attachment(cx, edge.user, AttachmentKind::LOOP, None);
        }
    }
    let exit = funnel(function, cx, &leaving, target);
    let tail = insert_after(function, cx, exit);
    blocks.push(exit);
    let insts = blocks.iter().flat_map(|&block| function.insts(block));
    let barriers = insts.filter(|&inst| is_barrier(function, cx, inst)).collect();
    Piece { head, tail, blocks, exit, last: exit, barriers, range: None }
}

/// Removes a barrier that all work-items reach, where a warp finds each lane of its mask that exists.
fn remove_barrier(
    function: &mut Function,
    cx: &Context,
    runtime: &Runtime,
    form: &Form,
    barrier: Inst,
) {
    if !function.is_used(barrier) {
        return function.erase(barrier);
    }
    let (mask, int) = (function.operand(barrier, 1), |number| cx.int(Type::I64, number));
    let warp = i64::from(form.warp_size);
    let mut build = Builder::new(function, cx, InsertPoint::Before(barrier));
    let items = cx.as_int(form.items).and_then(|items| items.to_i64());
    let absent: Value = if items.is_some_and(|items| items % warp == 0) {
        int(64 - warp).into()
    } else {
        let id = Id::Linear.get(&mut build, runtime);
        let lane = build.int_op(IntOp::URem, id, int(warp));
        let first = build.sub(id, lane);
        let left = build.sub(form.items, first);
        let is_short = build.icmp(IntPredicate::Ult, left, int(warp));
        let lanes = build.select(is_short, left, int(warp));
        build.sub(int(64), lanes).into()
    };
    let present = build.lshr(int(-1), absent);
    let result = build.and(mask, present);
    function.replace_inst(barrier, result);
}
