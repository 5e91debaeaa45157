//! Keeps a variable that lives in memory in a register while a loop runs.
//!
//! ```text
//! do { *p += a[i] } while (...)    =>    t = *p;  do { t += a[i] } while (...);  *p = t
//! ```
//!
//! Legal when the address is invariant, nothing else in the loop may touch the bytes, and control
//! only leaves the loop by its exits. One of the stores must come before each exit: a new store could
//! race with another thread. The load before the loop must be as safe as a hoisted one.

use hashbrown::HashMap;
use passwright_alias::ModRef;
use passwright_core::Remarks;
use passwright_flow::Loop;
use passwright_ir::edit::terminator;
use passwright_ir::{Align, Block, Builder, Context, Function, InsertPoint, Inst, Op, Type, Value};

use super::{MOST_LEVELS, Planner, preheader};
use crate::marks::Marks;
use crate::mem2reg::{Slot, promote};
use crate::memory::Span;
use crate::place::{Place, Readable, readable};

/// A loop with more accesses to memory than this, with those of inner loops, is left alone.
const MOST_ACCESSES: usize = 128;

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("a `{0}` in the loop may touch the same bytes")]
    Touched(&'static str),
    #[error("the loop may be left without storing")]
    Conditional,
    #[error("a load before the loop may trap")]
    MayTrap,
    #[error("control may leave the loop by a call, or by an edge that can't take a store")]
    Exits,
}

pub(super) struct Promotion {
    accesses: Vec<Inst>,
    /// One of the stores that comes before each exit. Its address is computed before the loop.
    store: Inst,
    pointer: Value,
    ty: Type,
    /// The alignment of the load before the loop, if one is needed.
    first_load: Option<Align>,
    preheader: Block,
    exits: Vec<Block>,
}

impl Planner<'_> {
    /// Outer loops go first, so that a variable stays in a register for as long as it can.
    pub(super) fn plan_promotions(&self, remarks: &mut Remarks) -> Vec<Promotion> {
        let (function, loops) = (self.function, self.function.loops());
        // By loop: how many accesses and how many levels it has.
        let mut sizes = vec![(0, 0); loops.iter().len()];
        for cycle in loops.iter().rev() {
            let own: usize =
                cycle.own_nodes().iter().map(|&it| self.memory.ssa.accesses(it).len()).sum();
            let inner = cycle.children().map(|it| sizes[it.index()]);
            sizes[cycle.index()] =
                inner.fold((own, 1), |all, it| (all.0 + it.0, all.1.max(it.1 + 1)));
        }
        let (mut promotions, mut taken) = (Vec::new(), Marks::new(function.inst_bound()));
        for cycle in loops.iter() {
            let (accesses, levels) = sizes[cycle.index()];
            if accesses <= MOST_ACCESSES
                && levels <= MOST_LEVELS
                && let Some(preheader) = preheader(function, cycle)
            {
                self.plan_in_loop(cycle, preheader, &mut taken, &mut promotions, remarks);
            }
        }
        promotions
    }

    fn plan_in_loop(
        &self,
        cycle: Loop<'_, Block>,
        preheader: Block,
        taken: &mut Marks<Inst>,
        promotions: &mut Vec<Promotion>,
        remarks: &mut Remarks,
    ) {
        let Self { function, cx, .. } = *self;
        let all = cycle.nodes().iter().flat_map(|&block| self.memory.ssa.accesses(block));
        let all: Vec<Inst> = all.map(|access| access.inst).collect();
        let (mut numbers, mut groups) = (HashMap::new(), Vec::<Vec<Inst>>::new());
        for &inst in all.iter().filter(|&&inst| !taken.contains(inst)) {
            if let Some(access) = function.memory_access(cx, inst)
                && !cycle.contains(self.home(access.address))
                && let Some(span) = Span::of(function, cx, inst, |it| Place::of(function, cx, it))
                && !cx.is_aggregate(access.ty)
            {
                let number = *numbers.entry((span.place, access.ty)).or_insert(groups.len());
                groups.resize_with(groups.len().max(number + 1), Vec::new);
                groups[number].push(inst);
            }
        }
        let mut exits = None;
        for group in groups {
            let Some(&first) = group.iter().find(|&&it| matches!(function.op(it), Op::Store(_)))
            else {
                continue;
            };
            let exits = exits.get_or_insert_with(|| exits_of(function, cx, cycle)).clone();
            match exits.and_then(|exits| self.plan_promotion(group, &all, preheader, exits)) {
                Ok(promotion) => {
                    promotion.accesses.iter().for_each(|&inst| _ = taken.insert(inst));
                    promotions.push(promotion);
                }
                Err(reason) => remarks.missed(
                    function.inst(first).position,
                    format_args!("the store stays in the loop: {reason}"),
                ),
            }
        }
    }

    fn plan_promotion(
        &self,
        accesses: Vec<Inst>,
        all: &[Inst],
        preheader: Block,
        exits: Vec<Block>,
    ) -> Result<Promotion, Refusal> {
        let Self { function, cx, .. } = *self;
        let is_store = |inst| matches!(function.op(inst), Op::Store(_));
        let precedes_exits = |inst| {
            exits.iter().all(|&exit| function.dominators().dominates(function.block_of(inst), exit))
        };
        let store = *accesses
            .iter()
            .find(|&&it| is_store(it) && precedes_exits(it))
            .ok_or(Refusal::Conditional)?;
        let access = function.memory_access(cx, store).expect("a store touches memory");
        let place_of = |pointer| Place::of(function, cx, pointer);
        let mut span = Span::of(function, cx, store, place_of).expect("the store is plain");
        if accesses
            .iter()
            .any(|&it| function.inst(it).attachments != function.inst(store).attachments)
        {
            span = span.without_metadata();
        }
        let touches = |&&inst: &&Inst| {
            !accesses.contains(&inst)
                && self.memory.aliases.mod_ref(inst, &span, place_of) != ModRef::None
        };
        if let Some(&other) = all.iter().find(touches) {
            return Err(Refusal::Touched(function.op(other).keyword()));
        }

        // Only an access of this very loop shows that the store's own address is valid before it.
        let is_certain = |inst| {
            let own = function.loops().innermost(function.block_of(inst));
            own.is_some_and(|it| it.preheader() == Some(preheader))
                && self.certain.runs(function, inst)
        };
        let is_safe = is_certain(store)
            || readable(function, cx, access.address, span.size, access.align)
                == Some(Readable::Always);
        let first_load = match accesses.iter().all(|&inst| is_store(inst)) {
            true => None,
            false if is_safe => Some(access.align),
            false => return Err(Refusal::MayTrap),
        };
        Ok(Promotion {
            accesses,
            store,
            pointer: access.address,
            ty: access.ty,
            first_load,
            preheader,
            exits,
        })
    }
}

/// The exits of `cycle`, if each can take a store and there is no other way out.
fn exits_of(
    function: &Function,
    cx: &Context,
    cycle: Loop<'_, Block>,
) -> Result<Vec<Block>, Refusal> {
    let goes_on = |inst| {
        function.always_continues(cx, inst)
            || matches!(function.op(inst), Op::Jump | Op::Branch | Op::Switch)
    };
    let is_dedicated =
        |&exit: &Block| function.predecessors(exit).all(|source| cycle.contains(source));
    let exits = cycle.exits();
    let is_plain = cycle.nodes().iter().all(|&block| function.insts(block).all(goes_on));
    (is_plain && !exits.is_empty() && exits.iter().all(is_dedicated))
        .then_some(exits)
        .ok_or(Refusal::Exits)
}

/// Moves each variable to a new slot, which `mem2reg` then promotes.
pub(super) fn apply(
    function: &mut Function,
    cx: &Context,
    promotions: &[Promotion],
    remarks: &mut Remarks,
) {
    let mut slots = Vec::with_capacity(promotions.len());
    for Promotion { accesses, store, pointer, ty, first_load, preheader, exits } in promotions {
        let data = *function.inst(*store);
        remarks.applied(data.position, "kept the variable in a register during the loop");
        let mut build = Builder::new(function, cx, InsertPoint::Start(function.entry()));
        let alloca = build.alloca(*ty);
        build.move_to(InsertPoint::Before(terminator(build.function, *preheader)));
        let first = first_load.map_or(cx.poison(*ty).into(), |align| {
            Value::from(build.load_aligned(*ty, *pointer, align))
        });
        build.store(first, alloca);
        for &exit in exits {
            let first = build.function.first_non_phi(exit).expect("a block has a terminator");
            let value = build.move_to(InsertPoint::Before(first)).load(*ty, alloca);
            build.inst(data.op, Type::VOID, &[value.into(), *pointer]);
        }
        for &inst in accesses {
            function.set_operand(inst, function.operands(inst).len() - 1, alloca);
        }
        slots.push(Slot { alloca, ty: *ty });
    }
    if !slots.is_empty() {
        promote(function, cx, &slots);
    }
}
