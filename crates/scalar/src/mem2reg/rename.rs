//! Plans the phis of promoted slots, and replaces each load by the value that reaches it.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use passwright_flow::Frontiers;
use passwright_ir::{Block, Context, Function, InsertPoint, Inst, InstData, Op, Value};
use smallvec::SmallVec;

use super::Slot;
use super::debug::Variables;
use crate::facts::{is_defined_constant, starts_lifetime};

/// An index into the promoted slots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SlotId(u32);
entity_impl!(SlotId);

#[derive(Clone, Copy, PartialEq, Eq)]
struct JoinId(u32);
entity_impl!(JoinId);

/// What a slot holds at some point.
#[derive(Clone, Copy)]
enum Contents {
    Uninitialised,
    Value(Value),
    Join(JoinId),
}

/// A place where different stores to a slot meet.
struct Join {
    slot: SlotId,
    block: Block,
    /// The next join of the same block.
    next: PackedOption<JoinId>,
    inputs: SmallVec<[(Contents, Block); 2]>,
    /// Made when something needs it.
    phi: PackedOption<Inst>,
}

struct Renamer<'a> {
    function: &'a mut Function,
    cx: &'a Context,
    slots: &'a [Slot],
    variables: Variables,
    slot_of: SecondaryMap<Inst, PackedOption<SlotId>>,
    joins: PrimaryMap<JoinId, Join>,
    first_join: SecondaryMap<Block, PackedOption<JoinId>>,
    /// The joins that have a phi, in the order in which they got it.
    needed: Vec<JoinId>,
    contents: Vec<Contents>,
    /// What each write to `contents` replaced, for leaving a subtree of the dominator tree.
    undo: Vec<(SlotId, Contents)>,
}

/// Removes `slots`, with their loads, stores and lifetime markers.
pub(super) fn promote(function: &mut Function, cx: &Context, slots: &[Slot]) {
    let mut renamer = Renamer {
        variables: Variables::take(function, cx, slots),
        function,
        cx,
        slots,
        slot_of: SecondaryMap::new(),
        joins: PrimaryMap::new(),
        first_join: SecondaryMap::new(),
        needed: Vec::new(),
        contents: vec![Contents::Uninitialised; slots.len()],
        undo: Vec::new(),
    };
    for (index, slot) in slots.iter().enumerate() {
        renamer.slot_of[slot.alloca] = SlotId::new(index).into();
    }
    renamer.plan_joins();
    renamer.walk();
    renamer.remove_slots();
    renamer.complete_phis();
}

impl Renamer<'_> {
    fn plan_joins(&mut self) {
        let (function, cx) = (&*self.function, self.cx);
        // The start of a lifetime counts as a store of nothing.
        // A store in the entry block has an empty frontier, and most slots have no other.
        let stores = |slot: &Slot| {
            let stores = function.users(slot.alloca).filter(|&user| {
                matches!(function.op(user), Op::Store(_)) || starts_lifetime(function, cx, user)
            });
            stores.map(|store| function.block_of(store)).filter(|&block| block != function.entry())
        };
        let slots = self.slots.iter().enumerate();
        let mut slots = slots
            .filter(|(_, slot)| slot.crosses_blocks && stores(slot).next().is_some())
            .peekable();
        if slots.peek().is_none() {
            return;
        }
        let frontiers = Frontiers::new(function, function.dominators());
        let mut search = frontiers.search();
        for (index, slot) in slots {
            let scope = scope_of(function, slot);
            let is_inside = |block| {
                scope.is_none_or(|top| function.dominators().strictly_dominates(top, block))
            };
            for &block in search.iterated_where(stores(slot), is_inside) {
                let (slot, next) = (SlotId::new(index), self.first_join[block]);
                let join = Join { slot, block, next, inputs: SmallVec::new(), phi: None.into() };
                self.first_join[block] = self.joins.push(join).into();
            }
        }
    }

    fn walk(&mut self) {
        let entry = self.function.entry();
        if self.function.next_block(entry).is_none() {
            return self.rename_block(entry);
        }
        let dominators = self.function.dominators();
        let with_depth = |&block| (block, dominators.depth(block).unwrap_or_default());
        let order: Vec<(Block, usize)> = dominators.preorder().iter().map(with_depth).collect();
        // For each block on the path from the entry, how long `undo` was before it.
        let mut marks: Vec<usize> = Vec::new();
        for (block, depth) in order {
            let mark = marks.get(depth).copied().unwrap_or(self.undo.len());
            for (slot, old) in self.undo.drain(mark..).rev() {
                self.contents[slot.index()] = old;
            }
            marks.truncate(depth);
            marks.push(mark);
            self.rename_block(block);
        }
    }

    fn rename_block(&mut self, block: Block) {
        let mut next = self.first_join[block];
        while let Some(join) = next.expand() {
            self.assign(self.joins[join].slot, Contents::Join(join));
            next = self.joins[join].next;
        }

        let mut next = self.function.first_inst(block);
        while let Some(inst) = next {
            next = self.function.next_inst(inst);
            let slot_at =
                |index| self.slot_of[self.function.operand(inst, index).as_inst()?].expand();
            match self.function.op(inst) {
                Op::Load(_) if let Some(slot) = slot_at(0) => {
                    let value = self.value_of(slot, self.contents[slot.index()]);
                    self.function.replace_inst(inst, value);
                }
                Op::Store(_) if let Some(slot) = slot_at(1) => {
                    let value = self.function.operand(inst, 0);
                    self.assign(slot, Contents::Value(value));
                    self.variables.describe(self.function, slot, value, inst);
                    self.function.erase(inst);
                }
                // What the slot held may be poison, and so can't stand for `undef`.
                Op::Call(_)
                    if starts_lifetime(self.function, self.cx, inst)
                        // Before LLVM 22, a size came first.
                        && let Some(slot) = slot_at(self.function.operands(inst).len() - 1) =>
                {
                    self.assign(slot, Contents::Uninitialised)
                }
                _ => {}
            }
        }

        for successor in self.function.successors(block) {
            let mut next = self.first_join[successor];
            while let Some(join) = next.expand() {
                let join = &mut self.joins[join];
                join.inputs.push((self.contents[join.slot.index()], block));
                next = join.next;
            }
        }
    }

    fn assign(&mut self, slot: SlotId, contents: Contents) {
        self.undo.push((slot, std::mem::replace(&mut self.contents[slot.index()], contents)));
    }

    fn value_of(&mut self, slot: SlotId, contents: Contents) -> Value {
        let Slot { alloca, ty, .. } = self.slots[slot.index()];
        match contents {
            Contents::Uninitialised => self.cx.undef(ty).into(),
            Contents::Value(value) => value,
            Contents::Join(join) if let Some(phi) = self.joins[join].phi.expand() => phi.into(),
            Contents::Join(join) => {
                let mut data = InstData::new(Op::Phi, ty);
                data.position = self.function.inst(alloca).position;
                let phi =
                    self.function.insert(InsertPoint::Start(self.joins[join].block), data, &[]);
                self.joins[join].phi = phi.into();
                self.needed.push(join);
                phi.into()
            }
        }
    }

    /// Erases the slots with the uses that the walk left: markers, and accesses in unreachable code.
    fn remove_slots(&mut self) {
        for slot in self.slots {
            while let Some(user) = { self.function.users(slot.alloca).next() } {
                if self.function.is_used(user) {
                    self.function.replace_uses(user, self.cx.poison(slot.ty));
                }
                self.function.erase(user);
            }
            self.function.erase(slot.alloca);
        }
    }

    fn complete_phis(&mut self) {
        let mut done = 0;
        while let Some(&join) = self.needed.get(done) {
            done += 1;
            let Join { slot, block, phi, .. } = self.joins[join];
            let phi = phi.expect("a needed join has a phi");
            for (contents, source) in std::mem::take(&mut self.joins[join].inputs) {
                let value = self.value_of(slot, contents);
                self.function.add_phi_input(phi, value, source);
            }
            let dominators = self.function.dominators();
            let unreachable = self
                .function
                .predecessors(block)
                .filter(|&source| !dominators.is_reachable(source));
            for source in unreachable.collect::<Vec<_>>() {
                self.function.add_phi_input(
                    phi,
                    self.cx.poison(self.slots[slot.index()].ty),
                    source,
                );
            }
        }

        let phis = || {
            self.needed.iter().map(|&join| (self.joins[join].slot, self.joins[join].phi.unwrap()))
        };
        self.variables.describe_phis(self.function, phis());
        let mut counts = vec![0u32; self.slots.len()];
        // A phi's inputs were needed after it, so this order sees through chains of trivial phis.
        for (slot, phi) in phis().rev() {
            if let Some(value) = only_input(self.function, self.cx, phi) {
                self.function.replace_inst(phi, value);
            } else if let stem @ [_, ..] = self.function.name(self.slots[slot.index()].alloca) {
                let name = [stem, format!(".{}", counts[slot.index()]).as_bytes()].concat();
                counts[slot.index()] += 1;
                self.function.set_name(phi, name);
            }
        }
    }
}

/// The block of a store to `slot` that comes before all its other accesses, on every path. No value
/// outlives a pass through that block, so a variable of an inner loop needs no joins in outer ones.
fn scope_of(function: &Function, slot: &Slot) -> Option<Block> {
    let is_access = |&user: &Inst| matches!(function.op(user), Op::Load(_) | Op::Store(_));
    let accesses = function.users(slot.alloca).filter(is_access);
    let first = accesses.clone().reduce(|a, b| if function.dominates(b, a) { b } else { a })?;
    let precedes_all = matches!(function.op(first), Op::Store(_)) && { accesses }
        .all(|other| other == first || function.dominates(first, other));
    precedes_all.then(|| function.block_of(first))
}

/// The one value that `phi` can be replaced by, if it has no other.
fn only_input(function: &Function, cx: &Context, phi: Inst) -> Option<Value> {
    let inputs =
        function.phi_inputs(phi).map(|(value, _)| value).filter(|&value| value != phi.into());
    let value = inputs.clone().find(|&value| !cx.is_undef_or_poison(value))?;
    // `undef` may become any value, but not poison, which a computed value may be.
    let stands_for_undef =
        value.as_constant().is_some_and(|constant| is_defined_constant(cx, constant));
    { inputs }
        .all(|other| other == value || stands_for_undef && cx.is_undef_or_poison(other))
        .then_some(value)
}
