//! Cleans up a kernel, and brings it into the form that the later steps expect.

use hashbrown::HashMap;
use passwright_core::{Diagnostic, Flags, Remarks};
use passwright_ir::edit::{edges_by_target, funnel, reopen, split_before, terminator};
use passwright_ir::{
    Align, Alloca, Attr, Attribute, Block, Builder, Constant, Context, Function, InsertPoint, Inst,
    Intrinsic, Op, Type, Value,
};
use passwright_scalar::{
    eliminate_dead_code, number_values, propagate_constants, simplify_cfg, simplify_instructions,
    split_allocas,
};

use super::warps::{self, LocalMemory};
use super::{Group, atomics, freezes, fresh, private, query, unroll};
use crate::Primitive;
use crate::kernel::warp_size;

/// A dead end with more instructions is not copied for each way into it.
const LARGEST_COPY: usize = 32;
/// Unrolling may double a kernel and add this many instructions, in loops nested this deep.
const UNROLLED: usize = 8000;
const UNROLLED_DEPTH: usize = 3;

/// The landmarks of a kernel in normal form.
///
/// Its entry block holds the slots and the uniform queries, and nothing else. One block returns,
/// and none is `unreachable`. Each barrier and each conditional branch has a block to itself.
#[derive(Clone)]
pub(super) struct Form {
    pub exit: Block,
    pub barriers: Vec<Inst>,
    /// The number of work-items along each dimension, and in all.
    pub sizes: [Value; 3],
    pub items: Value,
    pub warp_size: u32,
    /// Whether each warp is to be one vector, wherever its lanes meet or keep step.
    pub has_vector_warps: bool,
}

pub(super) fn prepare(
    group: &mut Group<'_>,
    cx: &Context,
    memory: &LocalMemory<'_>,
    remarks: &mut Remarks,
) -> Result<Form, Diagnostic> {
    let function = &mut group.function;
    let warp_size = warp_size(cx, function.global());
    copy_written_arguments(function, cx);
    for inst in function.all_insts().collect::<Vec<_>>() {
        let size = |axis: usize| group.size.and_then(|size| size.get().get(axis).copied());
        let known = match query(function, cx, inst) {
            Some((Primitive::LocalId, axis)) => size(axis).filter(|&size| size == 1).map(|_| 0),
            Some((Primitive::LocalSize, axis)) => size(axis),
            Some((Primitive::WarpSize, _)) => Some(warp_size),
            _ => None,
        };
        if let Some(known) = known {
            function.replace_inst(inst, cx.int(function.inst(inst).ty, known.into()));
        }
    }
    simplify(function, cx);
    let mut budget = UNROLLED + function.all_insts().count();
    for _ in 0..UNROLLED_DEPTH {
        if unroll::unroll(function, cx, &mut budget) {
            clean(function, cx);
            simplify(function, cx);
        }
    }
    fresh::replace_lifetime_markers(function, cx);
    freezes::remove(function, cx);
    private::expand_fills(function, cx);
    atomics::mark(function, cx, memory);
    warps::schedule(function, cx, group.runtime, memory, remarks);
    // Only now does each place where another work-item may write memory have a call.
    number_values(function, cx, &mut Remarks::default());

    let entry = function.reserve_block();
    let first = function.entry();
    function.place_block(entry, None);
    let start = Builder::new(function, cx, InsertPoint::End(entry)).jump(first);
    gather_in_entry(function, cx, first, start)?;
    let mut build = Builder::new(function, cx, InsertPoint::Before(start));
    let sizes: [Value; 3] = std::array::from_fn(|axis| match group.size {
        Some(size) => cx.int(Type::I64, size.get()[axis].into()).into(),
        None => {
            build.call(group.runtime.local_size, &[cx.int(Type::I32, axis as i64).into()]).into()
        }
    });
    let items = match group.size {
        Some(size) => cx.int(Type::I64, size.items() as i64).into(),
        None => {
            let plane = build.with(Flags::NUW | Flags::NSW).mul(sizes[0], sizes[1]);
            build.with(Flags::NUW | Flags::NSW).mul(plane, sizes[2]).into()
        }
    };

    rejoin_dead_ends(function, cx);
    let exit = unify_exits(function, cx);
    let barriers = isolate_barriers_and_branches(function, cx);
    Ok(Form { exit, barriers, sizes, items, warp_size, has_vector_warps: false })
}

/// Turns slots into values, and cleans up. No access of other memory moves.
pub(super) fn simplify(function: &mut Function, cx: &Context) {
    split_allocas(function, cx, &mut Remarks::default());
    clean(function, cx);
}

pub(super) fn clean(function: &mut Function, cx: &Context) {
    for pass in [propagate_constants, simplify_instructions, eliminate_dead_code, simplify_cfg] {
        pass(function, cx, &mut Remarks::default());
    }
}

/// Gives each work-item its own copy of a struct that is passed by value, unless it only reads it.
fn copy_written_arguments(function: &mut Function, cx: &Context) {
    for (index, param) in function.params().enumerate() {
        let attributes = cx.function_attributes(function.global()).param(index);
        let Some(Attribute::Type(_, ty)) = cx.attribute(attributes, Attr::ByVal) else { continue };
        let stated = match cx.attribute(attributes, Attr::Align) {
            Some(Attribute::Number(_, bytes)) => Align::new(bytes),
            _ => None,
        };
        let Some(layout) = cx.type_layout(ty) else { continue };
        // The host promises no more than the type's own alignment.
        if stated <= Some(layout.align) && is_only_read(function, cx, param.into()) {
            continue;
        }
        let mut build = Builder::new(function, cx, InsertPoint::Start(function.entry()));
        let align = stated.max(Some(layout.align));
        let alloca = Alloca::new(ty, align);
        let slot = build.inst(Op::Alloca(alloca), Type::PTR, &[]);
        build.function.replace_uses(param, slot);
        let size = cx.int(Type::I64, layout.alloc_size as i64);
        let arguments = [slot.into(), param.into(), size.into(), Constant::FALSE.into()];
        build.intrinsic("llvm.memcpy.p0.p0.i64", Type::VOID, &arguments);
    }
}

fn is_only_read(function: &Function, cx: &Context, pointer: Value) -> bool {
    let (mut pending, mut seen) = (vec![pointer], hashbrown::HashSet::new());
    while let Some(pointer) = pending.pop() {
        for used in function.uses(pointer) {
            let copies = function.intrinsic(cx, used.user) == Some(Intrinsic::Memcpy);
            match function.op(used.user) {
                Op::GetElementPtr(_) if seen.insert(used.user) => pending.push(used.user.into()),
                Op::Load(_) => {}
                _ if copies && used.index == 2 => {}
                _ => return false,
            }
        }
    }
    true
}

/// Moves the slots, and one call of each uniform query, to just before `start`.
fn gather_in_entry(
    function: &mut Function,
    cx: &Context,
    old_entry: Block,
    start: Inst,
) -> Result<(), Diagnostic> {
    let mut queries = HashMap::new();
    for inst in function.all_insts().collect::<Vec<_>>() {
        let refuse = |why: &str| Err(Diagnostic::new(function.inst(inst).position, why));
        if let Op::Alloca(alloca) = function.op(inst) {
            let count = function.operands(inst).first().map(|&it| cx.as_int(it)?.to_u64());
            let is_sized = cx.type_layout(alloca.ty).is_some_and(|layout| !layout.scalable);
            if function.block_of(inst) != old_entry || count == Some(None) || !is_sized {
                return refuse("a kernel can't allocate stack space as it runs");
            }
            let ty = count.flatten().map_or(alloca.ty, |count| cx.array_type(alloca.ty, count));
            function.truncate_operands(inst, 0);
            let mut alloca = alloca;
            alloca.ty = ty;
            function.edit_inst(inst, |data| data.op = Op::Alloca(alloca));
            function.move_inst(inst, InsertPoint::Before(start));
        }
        let Some(key @ (primitive, axis)) = query(function, cx, inst) else { continue };
        let is_constant = function.operands(inst)[1..].iter().all(|&it| cx.as_int(it).is_some());
        match primitive {
            _ if primitive.is_barrier() => {}
            Primitive::LocalId if is_constant && axis == 3 => {}
            _ if !is_constant || axis > 2 => {
                let message = "the dimension must be the constant 0, 1 or 2";
                return Err(Diagnostic::new(function.inst(inst).position, message));
            }
            Primitive::LocalId => {}
            _ => match *queries.entry(key).or_insert(inst) {
                first if first == inst => function.move_inst(inst, InsertPoint::Before(start)),
                first => function.replace_inst(inst, first),
            },
        }
    }
    Ok(())
}

fn has_barrier(function: &Function, cx: &Context, block: Block) -> bool {
    function.insts(block).any(|inst| is_barrier(function, cx, inst))
}

pub(super) fn is_barrier(function: &Function, cx: &Context, inst: Inst) -> bool {
    Primitive::called_by(function, cx, inst).is_some_and(Primitive::is_barrier)
}

/// Lets a block that ends in `unreachable` go on with the work-items that passed it by. A failed
/// assertion would otherwise look like an early return, and all after it would be divergent.
fn rejoin_dead_ends(function: &mut Function, cx: &Context) {
    let mut dead_ends = cranelift_entity::EntitySet::new();
    dead_ends.extend(function.blocks().filter(|&block| {
        function.op(terminator(function, block)) == Op::Unreachable
            && !has_barrier(function, cx, block)
            && (function.only_use(block).is_some() || function.insts(block).count() <= LARGEST_COPY)
    }));
    for block in function.blocks().collect::<Vec<_>>() {
        if !function.successors(block).any(|target| dead_ends.contains(target)) {
            continue;
        }
        let (dead, live): (Vec<_>, Vec<_>) = edges_by_target(function, block)
            .into_iter()
            .partition(|&(target, _)| dead_ends.contains(target));
        let Some((target, edges)) = live.first() else { continue };
        let join = funnel(function, cx, edges, *target);
        for (dead_end, edges) in dead {
            let copy = funnel(function, cx, &edges, dead_end);
            let mut copies = HashMap::new();
            for phi in function.phis(dead_end) {
                copies.extend(function.phi_input(phi, copy).map(|input| (phi.into(), input)));
            }
            function.remove_phi_edge(copy, dead_end);
            let jump = reopen(function, cx, copy).jump(join);
            let body = function.insts(dead_end).skip(copies.len());
            for inst in
                body.take_while(|&it| function.op(it) != Op::Unreachable).collect::<Vec<_>>()
            {
                let operands =
                    function.operands(inst).iter().map(|it| *copies.get(it).unwrap_or(it));
                let (data, operands) = (*function.inst(inst), operands.collect::<Vec<Value>>());
                let new = function.insert(InsertPoint::Before(jump), data, &operands);
                copies.insert(Value::from(inst), new.into());
            }
            if !function.is_used(dead_end) {
                function.remove_block(dead_end);
            }
        }
    }
}

fn unify_exits(function: &mut Function, cx: &Context) -> Block {
    let ends: Vec<_> =
        function.blocks().filter(|&it| function.successors(it).next().is_none()).collect();
    let exit = function.add_block();
    Builder::new(function, cx, InsertPoint::End(exit)).ret_void();
    for block in ends {
        reopen(function, cx, block).jump(exit);
    }
    exit
}

pub(super) fn isolate_barriers_and_branches(function: &mut Function, cx: &Context) -> Vec<Inst> {
    let barriers: Vec<_> =
        function.all_insts().filter(|&it| is_barrier(function, cx, it)).collect();
    for block in function.blocks().collect::<Vec<_>>() {
        let end = terminator(function, block);
        if matches!(function.op(end), Op::Branch | Op::Switch) {
            split_before(function, cx, end);
        }
    }
    // From the last to the first, so that no instruction moves twice.
    for &barrier in barriers.iter().rev() {
        split_before(function, cx, function.next_inst(barrier).expect("a call ends no block"));
        split_before(function, cx, barrier);
    }
    barriers
}
