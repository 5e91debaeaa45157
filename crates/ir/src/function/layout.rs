//! The order of instructions in a block, and inserting, moving and erasing them.

use std::iter::successors;

use super::{Function, InstData, InstNode};
use crate::{Block, Inst, Op, Value};

/// The gap between the order numbers of instructions that are appended.
const STRIDE: u64 = 1 << 32;

/// Where an instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InsertPoint {
    /// Just before this instruction, and before its debug records.
    Before(Inst),
    /// Just after this instruction.
    After(Inst),
    /// First in this block, where a phi belongs.
    Start(Block),
    /// Last in this block.
    End(Block),
}

impl Function {
    /// The instructions of `block`, in order.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone + use<'_> {
        successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    /// All instructions, in the order of the text.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + Clone + use<'_> {
        self.blocks().flat_map(|block| self.insts(block))
    }

    /// The first instruction of `block`.
    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].first.expand()
    }

    /// The last instruction of `block`.
    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last.expand()
    }

    /// The first instruction of `block` that is not a phi. It may be an exception pad, which
    /// nothing but phis can precede.
    #[inline]
    pub fn first_non_phi(&self, block: Block) -> Option<Inst> {
        self.insts(block).find(|&inst| !matches!(self.op(inst), Op::Phi))
    }

    /// The terminator of `block`, if it has one yet.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        self.last_inst(block).filter(|&inst| self.op(inst).is_terminator())
    }

    /// The instruction after `inst` in its block.
    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].next.expand()
    }

    /// The instruction before `inst` in its block.
    #[inline]
    pub fn prev_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].prev.expand()
    }

    /// The block that holds `inst`.
    ///
    /// # Panics
    /// If `inst` is erased.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.insts[inst].block.expect("an erased instruction has no block")
    }

    /// Whether `inst` has been erased.
    #[inline]
    pub fn is_erased(&self, inst: Inst) -> bool {
        self.insts[inst].block.is_none()
    }

    /// Whether `first` is strictly before `second`, which is in the same block. Takes constant time.
    #[inline]
    pub fn comes_before(&self, first: Inst, second: Inst) -> bool {
        debug_assert_eq!(self.block_of(first), self.block_of(second));
        self.insts[first].order < self.insts[second].order
    }

    /// Whether `first` is strictly before `second`, in the same block.
    #[inline(always)]
    pub(crate) fn is_earlier_in_block(&self, first: Inst, second: Inst) -> bool {
        let (first, second) = (&self.insts[first], &self.insts[second]);
        (first.block == second.block) & (first.order < second.order)
    }

    /// Adds an instruction. A [`Builder`](crate::Builder) works out `data` for most.
    #[inline(always)]
    pub fn insert(&mut self, at: InsertPoint, data: InstData, operands: &[Value]) -> Inst {
        let inst = self.insts.push(InstNode {
            data,
            first_operand: self.operands.len() as u32,
            operand_count: operands.len() as u32,
            first_use: None.into(),
            block: None.into(),
            prev: None.into(),
            next: None.into(),
            name: None.into(),
            order: 0,
        });
        self.attach_operands(inst, operands);
        self.place(inst, at);
        inst
    }

    /// Moves `inst`. Its debug records stay where they are.
    pub fn move_inst(&mut self, inst: Inst, to: InsertPoint) {
        if to != InsertPoint::Before(inst) && to != InsertPoint::After(inst) {
            self.pass_on_records(inst);
            self.unplace(inst);
            self.place(inst, to);
        }
    }

    /// Erases `inst`. Its debug records pass to the next instruction, and records that describe
    /// its value say that the variable is unavailable. Instructions that still use it must be
    /// erased or changed before the function is verified.
    #[inline]
    pub fn erase(&mut self, inst: Inst) {
        self.truncate_operands(inst, 0);
        self.pass_on_records(inst);
        self.unplace(inst);
    }

    /// Makes every use of `inst` a use of `value`, and erases `inst`.
    #[inline]
    pub fn replace_inst(&mut self, inst: Inst, value: impl Into<Value>) {
        self.replace_uses(inst, value);
        self.erase(inst);
    }

    /// The block of `at`, and the instructions on either side of it.
    #[inline]
    pub(crate) fn neighbours(&self, at: InsertPoint) -> (Block, Option<Inst>, Option<Inst>) {
        match at {
            InsertPoint::Before(next) => (self.block_of(next), self.prev_inst(next), Some(next)),
            InsertPoint::After(prev) => (self.block_of(prev), Some(prev), self.next_inst(prev)),
            InsertPoint::Start(block) => (block, None, self.first_inst(block)),
            InsertPoint::End(block) => (block, self.last_inst(block), None),
        }
    }

    #[inline(always)]
    pub(super) fn place(&mut self, inst: Inst, at: InsertPoint) {
        let (block, prev, next) = self.neighbours(at);
        let node = &mut self.insts[inst];
        (node.block, node.prev, node.next) = (block.into(), prev.into(), next.into());
        match prev {
            Some(prev) => self.insts[prev].next = inst.into(),
            None => self.blocks[block].first = inst.into(),
        }
        let below = prev.map_or(0, |prev| self.insts[prev].order);
        match next {
            Some(next) => {
                self.insts[next].prev = inst.into();
                self.order_after(inst, below);
            }
            None => {
                self.blocks[block].last = inst.into();
                self.insts[inst].order = below + STRIDE;
                self.adopt_trailing_records(block, inst);
            }
        }
        self.note_edit_of(inst);
    }

    #[inline]
    pub(super) fn unplace(&mut self, inst: Inst) {
        let node = &mut self.insts[inst];
        let block = node.block.take().expect("an instruction is erased once");
        let (prev, next) = (node.prev.take(), node.next.take());
        match prev {
            Some(prev) => self.insts[prev].next = next.into(),
            None => self.blocks[block].first = next.into(),
        }
        match next {
            Some(next) => self.insts[next].prev = prev.into(),
            None => self.blocks[block].last = prev.into(),
        }
        self.note_edit_of(inst);
    }

    #[inline]
    fn note_edit_of(&mut self, inst: Inst) {
        self.revision += 1;
        if self.op(inst).is_terminator() {
            self.analyses.clear();
        }
    }

    /// Numbers `inst` above `below`, spreading out as few of the following instructions as leaves
    /// them room. This takes amortised logarithmic time: Dietz and Sleator, "Two algorithms for
    /// maintaining order in a list" (STOC 1987).
    fn order_after(&mut self, inst: Inst, below: u64) {
        let mut count = 1;
        let mut limit = self.next_inst(inst);
        while let Some(next) = limit.filter(|&next| self.insts[next].order - below <= count * count)
        {
            count += 1;
            limit = self.next_inst(next);
        }
        let step = limit.map_or(STRIDE, |limit| (self.insts[limit].order - below) / (count + 1));
        let mut current = inst;
        for place in 1..=count {
            self.insts[current].order = below + place * step;
            current = self.next_inst(current).unwrap_or(current);
        }
    }
}
