//! Gives each piece its loops over the work-items: as [`lanes`](super::lanes) of vectors where that
//! pays, and else one at a time with x innermost.

use cranelift_entity::EntitySet;
use passwright_core::{Flags, IntPredicate, Position, Remarks};
use passwright_flow::Cycles;
use passwright_ir::edit::{reopen, terminator};
use passwright_ir::{
    AttachmentKind, Block, Builder, Context, Function, InsertPoint, Inst, Intrinsic, Metadata,
    Node, NodeData, Op, Type, Use, Value,
};

use super::Id;
use super::copy::{Variable, place_of_use};
use super::edit::{insert_after, next};
use super::lanes::{Body, Plan, Refusal, Setting, Tile};
use super::pieces::{Piece, Pieces};
use crate::uniformity::may_synchronise;

const NO_WRAP: Flags = Flags::NUW.union(Flags::NSW);

/// Gives the number of lanes of each piece. `shared` are the accesses of memory that work-items use
/// in turn. It is an error if a piece can't have lanes though its warps must be vectors.
pub(super) fn wrap_all(
    function: &mut Function,
    setting: &Setting<'_>,
    pieces: &Pieces,
    shared: &EntitySet<Inst>,
    remarks: &mut Remarks,
) -> Result<Vec<u32>, Refusal> {
    let (cx, mut lanes) = (setting.cx, vec![1; pieces.list.len()]);
    let may_wait = may_synchronise(function, cx, &Cycles::new(function));
    for (number, piece) in pieces.list.iter().enumerate() {
        let insts: Vec<_> = piece.blocks.iter().flat_map(|&block| function.insts(block)).collect();
        let acts =
            |&it: &Inst| !function.op(it).is_terminator() && function.has_side_effects(cx, it);
        // What does the same for each work-item, and nothing else, runs once.
        let Some(first) = insts
            .iter()
            .copied()
            .find(acts)
            .or(insts.iter().copied().find(|&it| Id::of(function, cx, it).is_some()))
        else {
            continue;
        };
        let mut positions =
            [first].into_iter().chain(insts.iter().copied()).map(|it| function.inst(it).position);
        let position = positions.find(|&it| it != Position::UNKNOWN).unwrap_or(Position::UNKNOWN);
        let is_ordered = may_wait || piece.is_continuation();
        if !piece.is_continuation() && setting.lanes != Some(1) {
            pass_results(function, cx, pieces, number, &insts);
            match in_lanes(function, setting, piece) {
                Ok(count) => {
                    remarks.applied(
                        position,
                        format_args!(
                            "ran {count} work-items at a time here, as the lanes of vectors"
                        ),
                    );
                    lanes[number] = count;
                    continue;
                }
                Err(reason) if !piece.barriers.is_empty() => return Err(reason),
                Err(Refusal::Single) => {}
                Err(reason) => {
                    let cause = reason
                        .cause()
                        .map(|it| function.inst(it).position)
                        .filter(|&it| it != Position::UNKNOWN);
                    let how = if is_ordered { "one at a time" } else { "in a parallel loop" };
                    remarks.missed(
                        cause.unwrap_or(position),
                        format_args!("work-items run {how}, as {reason}"),
                    );
                }
            }
        }
        let accesses = insts.iter().copied().filter(|&inst| !is_ordered && !shared.contains(inst));
        let group = mark_parallel(function, cx, accesses);
        in_turn(function, setting, piece, &insts, group);
    }
    let outside = function.all_insts().filter(|&inst| Id::of(function, cx, inst).is_some());
    for call in outside.collect::<Vec<_>>() {
        function.replace_inst(call, cx.int(Type::I64, 0));
    }
    Ok(lanes)
}

/// Makes the uniform values that a piece leaves for later code pass through memory.
fn pass_results(
    function: &mut Function,
    cx: &Context,
    pieces: &Pieces,
    number: usize,
    insts: &[Inst],
) {
    for &inst in insts {
        let is_later = |&used: &Use| {
            pieces.number(function.block_of(place_of_use(function, used))) != Some(number)
        };
        let later: Vec<_> = function.uses(inst).filter(is_later).collect();
        if !later.is_empty() {
            let variable = Variable::new(function, cx, function.inst(inst).ty);
            variable.follow(function, cx, inst);
            let value = variable.get(&mut Builder::new(
                function,
                cx,
                InsertPoint::Start(pieces.list[number].tail),
            ));
            later.into_iter().for_each(|used| function.set_operand(used.user, used.index, value));
        }
    }
}

/// Puts vector code in the place of `piece`, whose own blocks are then unreachable.
fn in_lanes(function: &mut Function, setting: &Setting<'_>, piece: &Piece) -> Result<u32, Refusal> {
    let (cx, body) = (setting.cx, Body::of(function, setting, piece)?);
    let plan = Plan::new(function, setting, piece, &body)?;
    let [first, last] = [(); 2].map(|()| function.add_block());
    function.replace_uses(piece.blocks[0], first);
    reopen(function, cx, piece.exit).unreachable();
    let mut build = Builder::at_end(function, cx, first);
    build.jump(last);
    build.switch_to(last).jump(piece.tail);
    let is_looped = |axis| {
        plan.tiling.axis != Tile::LINEAR
            && plan.tiling.axis != axis
            && plan.tiling.row != Some(axis)
    };
    let [x, y, z] = wrap(function, setting, piece, [first, last], is_looped, None);
    let mut build = reopen(function, cx, first);
    let bounds = piece.bounds(cx, setting.form, plan.tiling.axis);
    plan.emit(&mut build, setting.vectors, [x, y, z, bounds[0]], bounds);
    build.jump(last);
    Ok(plan.lanes())
}

/// Makes the blocks of `piece`, which hold `insts`, run for one work-item after another.
fn in_turn(
    function: &mut Function,
    setting: &Setting<'_>,
    piece: &Piece,
    insts: &[Inst],
    group: Option<Node>,
) {
    let cx = setting.cx;
    let axes = wrap(function, setting, piece, [piece.blocks[0], piece.last], |_| true, group);
    let linear = linear(
        &mut Builder::new(function, cx, InsertPoint::Start(piece.blocks[0])),
        setting.form.sizes,
        axes,
    );
    for &inst in insts {
        let value = match Id::of(function, cx, inst) {
            Some(Id::Axis(axis)) => axes[axis],
            Some(Id::Linear) => linear,
            Some(Id::Lane) => cx.int(Type::I64, 0).into(),
            Some(Id::Lanes) => cx.int(Type::I64, 1).into(),
            None => continue,
        };
        function.replace_inst(inst, value);
    }
}

pub(super) fn linear(build: &mut Builder<'_>, sizes: [Value; 3], [x, y, z]: [Value; 3]) -> Value {
    let mut step = |outer: Value, size, inner: Value| -> Value {
        if build.cx.is_zero(outer) {
            return inner;
        }
        let product = build.with(NO_WRAP).mul(outer, size);
        build.with(NO_WRAP).add(product, inner).into()
    };
    let row = step(z, sizes[1], y);
    step(row, sizes[0], x)
}

/// Puts the plain ones of `insts` that touch memory into a new access group, if there are any. No
/// two work-items of a kernel without races depend on each other through those.
fn mark_parallel(
    function: &mut Function,
    cx: &Context,
    insts: impl Iterator<Item = Inst>,
) -> Option<Node> {
    let mut group = None;
    for inst in insts {
        let is_plain = match function.op(inst) {
            Op::Load(access) | Op::Store(access) => access.is_simple(),
            _ => function.call(cx, inst).is_some_and(|call| {
                matches!(call.intrinsic(), Some(Intrinsic::Memcpy | Intrinsic::Memset))
                    && !call.is_volatile()
            }),
        };
        if is_plain {
            let node = *group
                .get_or_insert_with(|| cx.node(NodeData { distinct: true, ..NodeData::tuple([]) }));
            function.set_attachment(cx, inst, AttachmentKind::ACCESS_GROUP, Some(node));
        }
    }
    group
}

/// Makes loops from `first` to `last` along the axes that are `looped`, and gives each id.
fn wrap(
    function: &mut Function,
    setting: &Setting<'_>,
    piece: &Piece,
    [first, last]: [Block; 2],
    is_looped: impl Fn(usize) -> bool,
    group: Option<Node>,
) -> [Value; 3] {
    let (cx, form) = (setting.cx, setting.form);
    let [zero, one] = [0, 1].map(|number| Value::from(cx.int(Type::I64, number)));
    let mut before = function.only_predecessor(first).expect("a piece has one way in");
    let mut after = next(function, last);
    if let Some(range) = piece.range {
        let inside = insert_after(function, cx, before);
        let mut build = reopen(function, cx, before);
        let is_any = build.icmp(IntPredicate::Ult, range.start, range.end);
        build.branch(is_any, inside, after);
        before = inside;
    }
    let mut ids = [zero; 3];
    for axis in (0..3).rev().filter(|&axis| form.sizes[axis] != one && is_looped(axis)) {
        let [start, end] = piece.bounds(cx, form, axis);
        let header = insert_after(function, cx, before);
        let latch = insert_after(function, cx, last);
        let id = Builder::new(function, cx, InsertPoint::Start(header))
            .phi(Type::I64, &[(start, before)]);
        function.set_name(id, ["x", "y", "z"][axis]);

        let mut build = reopen(function, cx, latch);
        let following = build.with(NO_WRAP).add(id, one);
        let is_more = build.icmp(IntPredicate::Ult, following, end);
        build.branch(is_more, header, after);
        function.add_phi_input(id, following, latch);
        let hints = group.map(|group| parallel_loop(cx, group));
        function.set_attachment(cx, terminator(function, latch), AttachmentKind::LOOP, hints);
        (before, after, ids[axis]) = (header, latch, id.into());
    }
    ids
}

/// The id of a loop whose accesses in `group` don't depend on each other.
fn parallel_loop(cx: &Context, group: Node) -> Node {
    let name = Metadata::String(cx.symbol("llvm.loop.parallel_accesses"));
    let (id, hint) = (cx.reserve_node(), cx.node(NodeData::tuple([name, Metadata::Node(group)])));
    cx.define_node(
        id,
        NodeData { distinct: true, ..NodeData::tuple([id, hint].map(Metadata::Node)) },
    );
    id
}
