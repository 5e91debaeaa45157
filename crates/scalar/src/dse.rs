//! `dse`: removes stores whose bytes nothing reads.
//!
//! ```text
//! store i32 1, ptr %p
//! store i32 2, ptr %p    =>    store i32 2, ptr %p
//! ```
//!
//! Legal when every path from the store comes to a write of all its bytes, or to the end of their
//! life, before anything may read them. Unless the bytes are in this frame, whoever comes next may
//! read them: so the path must not return, unwind, stop or go round a loop first.
//!
//! A search follows the paths through the accesses that memory SSA lists for each block. It gives
//! up after a fixed number of steps. A slot that nothing reads needs no search.

use hashbrown::{HashMap, HashSet};
use passwright_core::{Changed, Remarks};
use passwright_ir::edit::{erase_if_unused, terminator};
use passwright_ir::{Attr, Block, Context, Function, Inst, Op, Value};
use smallvec::SmallVec;

use crate::facts::{attribute, code_may_move};
use crate::marks::Marks;
use crate::mem2reg::is_lifetime_marker;
use crate::memory::{Memory, Precision, Span, home_of};
use crate::place::{Place, Source, Transfer, is_alloca, object_of};

/// How many accesses and edges one search may look at.
const MOST_STEPS: usize = 128;

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("a `{0}` may read its bytes")]
    Read(&'static str),
    #[error("control may leave the function before its bytes are overwritten")]
    Leaves,
    #[error("control may go round a loop before its bytes are overwritten")]
    Loop,
    #[error("too many accesses follow it")]
    TooFar,
}

/// Removes stores, copies and fills whose bytes are overwritten or die before they are read.
pub fn eliminate_dead_stores(
    function: &mut Function,
    cx: &Context,
    remarks: &mut Remarks,
) -> Changed {
    if !code_may_move(function, cx, remarks) {
        return Changed::No;
    }
    let revision = function.revision();
    for slot in function
        .insts(function.entry())
        .filter(|&it| is_alloca(function, it.into()))
        .collect::<Vec<_>>()
    {
        if let Some(writes) = writes_of_unread_slot(function, cx, slot) {
            erase_all(function, cx, writes, remarks);
        }
    }
    let dead = find_dead_writes(function, cx, remarks);
    erase_all(function, cx, dead, remarks);
    Changed::from(function.revision() != revision)
}

fn erase_all(function: &mut Function, cx: &Context, writes: Vec<Inst>, remarks: &mut Remarks) {
    for write in writes {
        remarks.applied(function.inst(write).position, "nothing reads what this writes");
        let operands: SmallVec<[Value; 4]> = function.operands(write).into();
        function.erase(write);
        operands.into_iter().for_each(|operand| erase_if_unused(function, cx, operand));
    }
}

/// The writes and the lifetime markers of `slot`, if it has no other uses.
fn writes_of_unread_slot(function: &Function, cx: &Context, slot: Inst) -> Option<Vec<Inst>> {
    let (mut writes, mut pending) = (Vec::new(), SmallVec::<[Inst; 8]>::from_elem(slot, 1));
    while let Some(pointer) = pending.pop() {
        for used in function.uses(pointer) {
            match function.op(used.user) {
                Op::GetElementPtr(_) => pending.push(used.user),
                Op::Store(access) if access.is_simple() && used.index == 1 => {
                    writes.push(used.user)
                }
                _ if is_lifetime_marker(function, cx, used.user) => writes.push(used.user),
                _ if used.index == 1 && Transfer::of(function, cx, used.user).is_some() => {
                    writes.push(used.user)
                }
                _ => return None,
            }
        }
    }
    Some(writes)
}

/// The bytes that `inst` writes, if it is a plain store, or a copy or a fill of a constant size.
fn written(function: &Function, cx: &Context, inst: Inst) -> Option<Span> {
    let place_of = |pointer| Place::of(function, cx, pointer);
    match function.op(inst) {
        Op::Store(_) => Span::of(function, cx, inst, place_of),
        _ => Transfer::of(function, cx, inst)
            .and_then(|it| Some(Span::new(it.to, place_of(it.to), it.size?))),
    }
}

fn find_dead_writes(function: &Function, cx: &Context, remarks: &mut Remarks) -> Vec<Inst> {
    let insts = function.dominators().preorder().iter().flat_map(|&block| function.insts(block));
    let writes: Vec<(Inst, Span)> =
        insts.filter_map(|inst| Some((inst, written(function, cx, inst)?))).collect();
    // What lives on after the call can only die by another write to the same place, or a wide one.
    let (mut counts, mut wide) =
        (HashMap::<Place, u32>::with_capacity(writes.len()), HashSet::new());
    for (inst, span) in &writes {
        *counts.entry(span.place).or_default() += 1;
        if matches!(function.op(*inst), Op::Call(_)) {
            wide.insert(span.place.base);
        }
    }
    let (mut searcher, mut dead) = (None, Vec::new());
    for (inst, span) in &writes {
        let object = object_of(function, span.pointer);
        let is_copy =
            object.as_param().is_some() && attribute(function, cx, object, Attr::ByVal).is_some();
        let local = (is_copy || is_alloca(function, object)).then_some(object);
        if local.is_some() || counts[&span.place] > 1 || wide.contains(&span.place.base) {
            match searcher
                .get_or_insert_with(|| Searcher::new(function, cx))
                .search(*inst, span, local)
            {
                Ok(()) => dead.push(*inst),
                Err(reason) => remarks.missed(
                    function.inst(*inst).position,
                    format_args!("the write stays: {reason}"),
                ),
            }
        }
    }
    dead
}

struct Searcher<'a> {
    function: &'a Function,
    cx: &'a Context,
    memory: Memory<'a>,
    /// The blocks with a call that touches no memory, and yet may not return.
    may_stop: Marks<Block>,
    /// By block: the write whose search last entered it.
    entered: Vec<Option<Inst>>,
}

impl<'a> Searcher<'a> {
    fn new(function: &'a Function, cx: &'a Context) -> Self {
        let (memory, mut may_stop) =
            (Memory::new(function, cx, Precision::Full), Marks::new(function.block_bound()));
        for inst in function.all_insts().filter(|&inst| matches!(function.op(inst), Op::Call(_))) {
            if memory.ssa.state_before(inst).is_none() && !function.always_continues(cx, inst) {
                may_stop.insert(function.block_of(inst));
            }
        }
        Self { function, cx, memory, may_stop, entered: vec![None; function.block_bound()] }
    }

    /// `local` is the slot that holds `span`, if that dies with the frame.
    fn search(&mut self, write: Inst, span: &Span, local: Option<Value>) -> Result<(), Refusal> {
        let (function, cx) = (self.function, self.cx);
        let (dominators, start) = (function.dominators(), function.block_of(write));
        let computed_in = home_of(function, span.place.base);
        let accesses = self.memory.ssa.accesses(start);
        let first = accesses.partition_point(|it| !function.comes_before(write, it.inst));
        let (mut pending, mut steps) = (SmallVec::<[_; 8]>::from_elem((start, first), 1), 0);
        let mut step = || {
            steps += 1;
            if steps > MOST_STEPS { Err(Refusal::TooFar) } else { Ok(()) }
        };
        'paths: while let Some((block, first)) = pending.pop() {
            if local.is_none() && self.may_stop.contains(block) {
                return Err(Refusal::Leaves);
            }
            for access in &self.memory.ssa.accesses(block)[first..] {
                step()?;
                let inst = access.inst;
                if is_lifetime_marker(function, cx, inst) {
                    if function.operands(inst).last().copied() == local {
                        continue 'paths;
                    }
                    continue;
                }
                if local.is_none() && !function.always_continues(cx, inst) {
                    return Err(Refusal::Leaves);
                }
                let is_fill = || {
                    matches!(
                        Transfer::of(function, cx, inst),
                        Some(Transfer { source: Source::Byte(_), .. })
                    )
                };
                if access.usage.reads()
                    && !is_fill()
                    && self
                        .memory
                        .aliases
                        .mod_ref(inst, span, |it| Place::of(function, cx, it))
                        .reads()
                {
                    return Err(Refusal::Read(function.op(inst).keyword()));
                }
                if inst != write
                    && written(function, cx, inst)
                        .is_some_and(|later| span.within(&later).is_some())
                {
                    continue 'paths;
                }
            }
            let only_steers = matches!(
                function.op(terminator(function, block)),
                Op::Jump | Op::Branch | Op::Switch
            );
            if local.is_none() && !only_steers {
                return Err(Refusal::Leaves);
            }
            for next in function.successors(block) {
                step()?;
                // Past the block that computes it, the address may be another.
                let goes_back = dominators.preorder_index(next) <= dominators.preorder_index(block);
                if dominators.dominates(next, computed_in) || local.is_none() && goes_back {
                    return Err(Refusal::Loop);
                }
                if self.entered[next.index()].replace(write) != Some(write) {
                    pending.push((next, 0));
                }
            }
        }
        Ok(())
    }
}
