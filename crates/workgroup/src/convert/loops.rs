//! Wraps each piece in loops over the work-items, with x innermost.

use cranelift_entity::EntitySet;
use passwright_core::{Flags, IntPredicate};
use passwright_flow::Cycles;
use passwright_ir::edit::{reopen, terminator};
use passwright_ir::{
    AttachmentKind, Builder, Context, Function, InsertPoint, Inst, Intrinsic, Metadata, Node,
    NodeData, Op, Type, Value,
};

use super::Id;
use super::edit::{insert_after, next};
use super::pieces::{Piece, Pieces};
use super::prepare::Form;
use crate::uniformity::may_synchronise;

const NO_WRAP: Flags = Flags::NUW.union(Flags::NSW);

/// LLVM would unroll such a loop whole before it vectorises, and then can't prove that accesses
/// with `int` indices are adjacent. A shorter one it doesn't vectorise with checks at all.
const UNROLLED_TOO_EARLY: std::ops::RangeInclusive<u64> = 16..=64;

/// `shared` are the accesses of memory that work-items use in turn.
pub(super) fn wrap_all(
    function: &mut Function,
    cx: &Context,
    form: &Form,
    pieces: &Pieces,
    shared: &EntitySet<Inst>,
) {
    let may_wait = may_synchronise(function, cx, &Cycles::new(function));
    for piece in &pieces.list {
        let insts: Vec<_> = piece.blocks.iter().flat_map(|&block| function.insts(block)).collect();
        let acts = |inst| !function.op(inst).is_terminator() && function.has_side_effects(cx, inst);
        let ids: Vec<_> =
            insts.iter().filter_map(|&it| Some((it, Id::of(function, cx, it)?))).collect();
        // What does the same for each work-item, and nothing else, runs once.
        if ids.is_empty() && !insts.iter().copied().any(acts) {
            continue;
        }
        let is_ordered = may_wait || !piece.barriers.is_empty();
        let accesses = insts.into_iter().filter(|&inst| !is_ordered && !shared.contains(inst));
        let group = mark_parallel(function, cx, accesses);
        let axes = wrap(function, cx, form, piece, group);
        let mut build = Builder::new(function, cx, InsertPoint::Start(piece.blocks[0]));
        let uses_linear = ids.iter().any(|&(_, id)| id == Id::Linear);
        let linear = uses_linear.then(|| linear(&mut build, form, axes));
        for (call, id) in ids {
            let value = if let Id::Axis(axis) = id { Some(axes[axis]) } else { linear };
            function.replace_inst(call, value.expect("the linear id was made for this use"));
        }
    }
    let outside = function.all_insts().filter(|&inst| Id::of(function, cx, inst).is_some());
    for call in outside.collect::<Vec<_>>() {
        function.replace_inst(call, cx.int(Type::I64, 0));
    }
}

fn linear(build: &mut Builder<'_>, form: &Form, [x, y, z]: [Value; 3]) -> Value {
    let mut step = |outer: Value, size, inner: Value| -> Value {
        if build.cx.is_zero(outer) {
            return inner;
        }
        let product = build.with(NO_WRAP).mul(outer, size);
        build.with(NO_WRAP).add(product, inner).into()
    };
    let row = step(z, form.sizes[1], y);
    step(row, form.sizes[0], x)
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

/// Makes the loops, and gives the id in each dimension.
fn wrap(
    function: &mut Function,
    cx: &Context,
    form: &Form,
    piece: &Piece,
    group: Option<Node>,
) -> [Value; 3] {
    let [zero, one] = [0, 1].map(|number| Value::from(cx.int(Type::I64, number)));
    let mut before = function.only_predecessor(piece.blocks[0]).expect("a piece has one way in");
    let mut after = next(function, piece.last);
    if let Some(range) = piece.range {
        let inside = insert_after(function, cx, before);
        let mut build = reopen(function, cx, before);
        let is_any = build.icmp(IntPredicate::Ult, range.start, range.end);
        build.branch(is_any, inside, after);
        before = inside;
    }
    let mut ids = [zero; 3];
    for axis in (0..3).rev().filter(|&axis| form.sizes[axis] != one) {
        let range = piece.range.filter(|range| range.axis == axis);
        let (start, end) = range.map_or((zero, form.sizes[axis]), |range| (range.start, range.end));
        let header = insert_after(function, cx, before);
        let latch = insert_after(function, cx, piece.last);
        let id = Builder::new(function, cx, InsertPoint::Start(header))
            .phi(Type::I64, &[(start, before)]);
        function.set_name(id, ["x", "y", "z"][axis]);

        let mut build = reopen(function, cx, latch);
        let following = build.with(NO_WRAP).add(id, one);
        let is_more = build.icmp(IntPredicate::Ult, following, end);
        build.branch(is_more, header, after);
        function.add_phi_input(id, following, latch);
        let count = cx.as_int(end).and_then(|end| end.to_u64()).filter(|_| axis == 0);
        let hints = group.map(|group| parallel_loop(cx, group, count));
        function.set_attachment(cx, terminator(function, latch), AttachmentKind::LOOP, hints);
        (before, after, ids[axis]) = (header, latch, id.into());
    }
    ids
}

/// The id of a parallel loop. `count` is the number of work-items along x, if it is that loop.
fn parallel_loop(cx: &Context, group: Node, count: Option<u64>) -> Node {
    let name = |name| Metadata::String(cx.symbol(name));
    let id = cx.reserve_node();
    let mut parts = vec![
        id,
        cx.node(NodeData::tuple([name("llvm.loop.parallel_accesses"), Metadata::Node(group)])),
    ];
    if count.is_some_and(|count| UNROLLED_TOO_EARLY.contains(&count)) {
        parts.push(cx.node(NodeData::tuple([name("llvm.loop.unroll.disable")])));
    }
    cx.define_node(
        id,
        NodeData { distinct: true, ..NodeData::tuple(parts.into_iter().map(Metadata::Node)) },
    );
    id
}
