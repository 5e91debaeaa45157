//! Keeps the lanes of a warp in step where they share volatile memory.
//!
//! A step waits until no lane of the warp can run, and then the lanes at the step with the lowest
//! rank go on. See [`ranks`]. A step goes before each volatile access to the memory that lanes
//! share, and before every other access to it from there to the next barrier. One more ends each
//! turn of a loop around those, so that a lane which skips the rest of a turn doesn't start the next
//! early.

use cranelift_entity::EntitySet;
use passwright_flow::Cycles;
use passwright_ir::edit::terminator;
use passwright_ir::{
    Align, Alloca, Block, Builder, Context, Function, Global, InsertPoint, Inst, Intrinsic, Op,
    Type,
};

use super::origins::LocalMemory;
use super::{is_volatile, ranks};
use crate::Primitive;
use crate::convert::edit::funnel_back_edges;

/// The alignment of a copy's temporary, which is that of the widest type in OpenCL.
const WIDEST: u64 = 128;

/// The memory through which the lanes of one kernel may exchange values in step.
pub(super) struct Sharing<'a> {
    local: &'a LocalMemory<'a>,
    /// Whether global memory counts, beside local memory.
    has_global: bool,
    /// The volatile accesses to it.
    pub volatile: Vec<Inst>,
}

impl<'a> Sharing<'a> {
    /// Ignores the accesses in `exempt`.
    pub fn find(
        function: &Function,
        cx: &Context,
        local: &'a LocalMemory<'a>,
        exempt: &EntitySet<Inst>,
    ) -> Self {
        let counts = |&inst: &Inst| is_volatile(function, cx, inst) && !exempt.contains(inst);
        let mut volatile: Vec<Inst> = function.all_insts().filter(counts).collect();
        // Volatile reads of global memory alone, or writes alone, are common and exchange nothing
        // among lanes: they bypass a cache, or talk to another group.
        let global = volatile.iter().filter(|&&inst| local.may_touch_global(function, cx, inst));
        let mut ops = global.map(|&inst| function.op(inst));
        let has_global = ops.clone().any(|op| !matches!(op, Op::Load(_)))
            && ops.any(|op| !matches!(op, Op::Store(_)));
        let sharing = Self { local, has_global, volatile: Vec::new() };
        volatile.retain(|&inst| sharing.may_be_touched_by(function, cx, inst));
        if !volatile.is_empty() && !has_global && !local.exists(function, cx) {
            volatile.clear();
        }
        Self { volatile, ..sharing }
    }

    fn may_be_touched_by(&self, function: &Function, cx: &Context, inst: Inst) -> bool {
        self.local.may_be_touched_by(function, cx, inst)
            || self.has_global && self.local.may_touch_global(function, cx, inst)
    }
}

/// Adds the calls of `step`. The loops with the headers `spins` get one too, since their lanes must
/// wait for those that are behind before they can count as stuck.
pub(super) fn add_steps(
    function: &mut Function,
    cx: &Context,
    step: Global,
    sharing: &Sharing<'_>,
    spins: &[Block],
) {
    for &access in &sharing.volatile {
        split_copy(function, cx, access);
    }
    let mut places = before_accesses(function, cx, sharing);

    let (cycles, mut headers) = (Cycles::new(function), EntitySet::new());
    for block in places.iter().map(|inst| function.block_of(inst)).chain(spins.iter().copied()) {
        let mut cycle = cycles.innermost(block);
        while let Some(new) = cycle.filter(|it| headers.insert(it.header())) {
            cycle = new.parent();
        }
    }
    for cycle in cycles.iter().filter(|cycle| headers.contains(cycle.header())) {
        let latch = funnel_back_edges(function, cx, cycle);
        places.insert(terminator(function, latch));
    }

    for (rank, group) in (0..).zip(ranks::assign(function, cx, &places)) {
        for place in group {
            Builder::new(function, cx, InsertPoint::Before(place))
                .like(place)
                .call(step, &[cx.int(Type::I64, rank).into()]);
        }
    }
}

/// Makes a copy of a struct go through a temporary, so that all lanes can read before any writes.
fn split_copy(function: &mut Function, cx: &Context, read: Inst) {
    use Intrinsic::{Memcpy, MemcpyInline, Memmove};
    let Some(Memcpy | MemcpyInline | Memmove) = function.intrinsic(cx, read) else { return };
    let (data, mut operands) = (*function.inst(read), function.operands(read).to_vec());
    let Some(bytes) = cx.as_int(operands[3]).and_then(|it| it.to_u64()) else { return };
    let alloca = Alloca::new(cx.array_type(Type::I8, bytes), Align::new(WIDEST));
    let start = InsertPoint::Start(function.entry());
    let temporary = Builder::new(function, cx, start).inst(Op::Alloca(alloca), Type::PTR, &[]);
    function.set_operand(read, 1, temporary);
    operands[2] = temporary.into();
    function.insert(InsertPoint::After(read), data, &operands);
}

/// The accesses that need a step before them.
fn before_accesses(function: &Function, cx: &Context, sharing: &Sharing<'_>) -> EntitySet<Inst> {
    let (mut reached, mut pending) = (EntitySet::new(), sharing.volatile.clone());
    while let Some(inst) = pending.pop() {
        if Primitive::called_by(function, cx, inst) == Some(Primitive::Barrier)
            || !reached.insert(inst)
        {
            continue;
        }
        match function.next_inst(inst) {
            Some(next) => pending.push(next),
            None => {
                let successors = function.successors(function.block_of(inst));
                pending.extend(successors.filter_map(|block| function.first_inst(block)));
            }
        }
    }

    let mut places = EntitySet::new();
    for block in function.blocks() {
        // Loads that follow each other can share a step.
        let mut follows_load = false;
        for inst in function.insts(block) {
            if !reached.contains(inst) || Primitive::called_by(function, cx, inst).is_some() {
                follows_load = false;
            } else if sharing.may_be_touched_by(function, cx, inst) {
                let is_load = matches!(function.op(inst), Op::Load(_));
                places.extend((!(is_load && follows_load)).then_some(inst));
                follows_load = is_load;
            }
        }
    }
    places
}
