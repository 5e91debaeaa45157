//! Operands, and the use lists that mirror them.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, entity_impl};

use super::Function;
use crate::{Block, Constant, Inst, Op, Value, ValueKind};

/// An index into a function's operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot(u32);
entity_impl!(Slot);

#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The instruction that owns the slot, whether or not it fills it.
    user: Inst,
    prev: PackedOption<Slot>,
    next: PackedOption<Slot>,
}

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The instruction.
    pub user: Inst,
    /// Which of its operands.
    pub index: usize,
}

impl Function {
    /// The operands of `inst`, in the order that its [`Op`] describes.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        let node = &self.insts[inst];
        &self.operands[node.first_operand as usize..][..node.operand_count as usize]
    }

    /// The operand `index` of `inst`.
    #[inline]
    pub fn operand(&self, inst: Inst, index: usize) -> Value {
        self.operands(inst)[index]
    }

    /// The uses of an instruction or parameter, or the edges into a block, in no particular order.
    /// Debug records are not uses, and constants keep no list.
    #[inline]
    pub fn uses(&self, value: impl Into<Value>) -> impl Iterator<Item = Use> + Clone {
        self.use_list(self.first_use(value.into()))
    }

    /// The instruction of each of [`Function::uses`].
    #[inline]
    pub fn users(&self, value: impl Into<Value>) -> impl Iterator<Item = Inst> + Clone {
        self.slots(self.first_use(value.into())).map(|slot| self.links[slot.index()].user)
    }

    /// Whether `value` has any of [`Function::uses`].
    #[inline]
    pub fn is_used(&self, value: impl Into<Value>) -> bool {
        self.first_use(value.into()).is_some()
    }

    /// The use of `value`, if it has exactly one.
    #[inline]
    pub fn only_use(&self, value: impl Into<Value>) -> Option<Use> {
        let mut uses = self.uses(value);
        uses.next().filter(|_| uses.next().is_none())
    }

    /// The phi operands that name `block` as where an input comes from.
    pub fn phi_uses(&self, block: Block) -> impl Iterator<Item = Use> + Clone {
        self.use_list(self.blocks[block].first_phi_use)
    }

    /// Replaces the operand `index` of `inst`.
    #[inline]
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: impl Into<Value>) {
        let node = &self.insts[inst];
        assert!(index < node.operand_count as usize, "the instruction has no operand {index}");
        self.refill(Slot(node.first_operand + index as u32), value.into());
    }

    /// Adds an operand to the end of `inst`, in amortised constant time.
    pub fn push_operand(&mut self, inst: Inst, value: impl Into<Value>) {
        let node = &self.insts[inst];
        let (first, count) = (node.first_operand as usize, node.operand_count as usize);
        if self.links.get(first + count).is_none_or(|link| link.user != inst) {
            let moved = self.allocate_slots(inst, (2 * count).max(4));
            for index in 0..count {
                self.unlink(Slot::new(first + index));
                self.fill(Slot::new(moved + index), self.operands[first + index]);
            }
            self.insts[inst].first_operand = moved as u32;
        }
        self.insts[inst].operand_count += 1;
        self.fill(Slot(self.insts[inst].first_operand + count as u32), value.into());
    }

    /// Drops the operands of `inst` from `len` on.
    #[inline]
    pub fn truncate_operands(&mut self, inst: Inst, len: usize) {
        let node = &mut self.insts[inst];
        let (first, count) = (node.first_operand as usize, node.operand_count as usize);
        node.operand_count = count.min(len) as u32;
        for index in len..count {
            self.unlink(Slot::new(first + index));
        }
        self.revision += 1;
    }

    /// Makes every use of `old` a use of `new`, in debug records too. For a block these are the
    /// edges into it; phis are left alone.
    pub fn replace_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) {
        let (old, new) = (old.into(), new.into());
        if old == new {
            return;
        }
        while let Some(slot) = self.first_use(old).expand() {
            self.refill(slot, new);
        }
        self.replace_debug_uses(old, new);
    }

    /// Adds a last parameter. The signature and the calls are the caller's to mend.
    pub fn add_param(&mut self, ty: crate::Type) -> crate::Param {
        self.revision += 1;
        self.params.push(super::ParamNode { ty, first_use: None.into(), name: None.into() })
    }

    /// Changes the type of `param`. The signature and the uses are the caller's to mend.
    pub fn set_param_type(&mut self, param: crate::Param, ty: crate::Type) {
        self.revision += 1;
        self.params[param].ty = ty;
    }

    /// Removes `param`, whose uses become poison, and renumbers the later parameters. The signature
    /// and the calls are the caller's to mend.
    pub fn remove_param(&mut self, cx: &crate::Context, param: crate::Param) {
        self.replace_uses(param, cx.poison(self.params[param].ty));
        for (to, from) in self.params().zip(self.params().skip(1)).filter(|&(to, _)| to >= param) {
            self.replace_uses(from, to);
            (self.params[to].ty, self.params[to].name) =
                (self.params[from].ty, self.params[from].name);
        }
        self.params = self.params.values().take(self.params.len() - 1).cloned().collect();
        self.revision += 1;
    }

    /// Makes every phi that names `old` as where an input comes from name `new`.
    pub fn replace_phi_uses(&mut self, old: Block, new: Block) {
        while let Some(slot) = self.blocks[old].first_phi_use.expand().filter(|_| old != new) {
            self.refill(slot, new.into());
        }
    }

    /// Gives the new instruction `inst`, whose operands start at the end of the pool, its operands.
    #[inline(always)]
    pub(super) fn attach_operands(&mut self, inst: Inst, operands: &[Value]) {
        for &value in operands {
            let slot = Slot::new(self.operands.len());
            let head = self.head_for_edit(inst, value);
            let next = head.map_or(None.into(), |head| std::mem::replace(head, slot.into()));
            self.operands.push(value);
            self.links.push(Link { user: inst, prev: None.into(), next });
            if let Some(next) = next.expand() {
                self.links[next.index()].prev = slot.into();
            }
        }
    }

    fn allocate_slots(&mut self, user: Inst, count: usize) -> usize {
        let first = self.operands.len();
        self.operands.resize(first + count, Constant::FALSE.into());
        self.links.resize(first + count, Link { user, prev: None.into(), next: None.into() });
        first
    }

    #[inline]
    fn first_use(&self, value: Value) -> PackedOption<Slot> {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst].first_use,
            ValueKind::Param(param) => self.params[param].first_use,
            ValueKind::Block(block) => self.blocks[block].first_edge,
            ValueKind::Constant(_) => None.into(),
        }
    }

    #[inline]
    fn slots(&self, first: PackedOption<Slot>) -> impl Iterator<Item = Slot> + Clone + use<'_> {
        std::iter::successors(first.expand(), |slot| self.links[slot.index()].next.expand())
    }

    #[inline]
    fn use_list(&self, first: PackedOption<Slot>) -> impl Iterator<Item = Use> + Clone + use<'_> {
        self.slots(first).map(|slot| {
            let user = self.links[slot.index()].user;
            Use { user, index: (slot.0 - self.insts[user].first_operand) as usize }
        })
    }

    /// The head of the list that a use of `value` by `user` belongs in, for changing that list.
    #[inline(always)]
    fn head_for_edit(&mut self, user: Inst, value: Value) -> Option<&mut PackedOption<Slot>> {
        self.revision += 1;
        Some(match value.kind() {
            ValueKind::Inst(inst) => &mut self.insts[inst].first_use,
            ValueKind::Param(param) => &mut self.params[param].first_use,
            ValueKind::Constant(_) => return None,
            ValueKind::Block(block) => {
                if matches!(self.op(user), Op::Phi) {
                    &mut self.blocks[block].first_phi_use
                } else {
                    // Every change to an edge comes through here.
                    self.analyses.clear();
                    &mut self.blocks[block].first_edge
                }
            }
        })
    }

    #[inline]
    fn refill(&mut self, slot: Slot, value: Value) {
        self.unlink(slot);
        self.fill(slot, value);
    }

    #[inline]
    fn fill(&mut self, slot: Slot, value: Value) {
        self.operands[slot.index()] = value;
        let Some(head) = self.head_for_edit(self.links[slot.index()].user, value) else { return };
        let next = std::mem::replace(head, slot.into());
        let link = &mut self.links[slot.index()];
        (link.prev, link.next) = (None.into(), next);
        if let Some(next) = next.expand() {
            self.links[next.index()].prev = slot.into();
        }
    }

    #[inline]
    fn unlink(&mut self, slot: Slot) {
        let Link { user, prev, next } = self.links[slot.index()];
        let Some(head) = self.head_for_edit(user, self.operands[slot.index()]) else { return };
        match prev.expand() {
            None => *head = next,
            Some(prev) => self.links[prev.index()].next = next,
        }
        if let Some(next) = next.expand() {
            self.links[next.index()].prev = prev;
        }
    }
}
