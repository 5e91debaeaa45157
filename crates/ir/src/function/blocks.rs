//! Blocks: their order, their edges, and splitting, merging and removing them.

use std::iter::successors;

use super::{BlockNode, Function, InsertPoint};
use crate::{Block, Constant, ConstantKind, Context, Inst, Symbol};

impl Function {
    /// The entry block, which is the first.
    ///
    /// # Panics
    /// If there is no block yet.
    #[inline]
    pub fn entry(&self) -> Block {
        self.first_block.expect("a function has an entry block")
    }

    /// The blocks, in the order of the text.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + Clone + use<'_> {
        successors(self.first_block.expand(), |&block| self.next_block(block))
    }

    /// The block after `block` in the text.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].next.expand()
    }

    /// Whether `block` is in the function, and not removed.
    #[inline]
    pub fn has_block(&self, block: Block) -> bool {
        self.blocks[block].placed
    }

    /// The target of each edge out of `block`, in the order of its terminator's operands.
    #[inline]
    pub fn successors(
        &self,
        block: Block,
    ) -> impl DoubleEndedIterator<Item = Block> + Clone + use<'_> {
        let operands = self.terminator(block).map_or(&[][..], |inst| self.operands(inst));
        operands.iter().filter_map(|operand| operand.as_block())
    }

    /// The source of each edge into `block`, in no particular order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        self.users(block).map(|terminator| self.block_of(terminator))
    }

    /// The source of the edge into `block`, if there is exactly one.
    #[inline]
    pub fn only_predecessor(&self, block: Block) -> Option<Block> {
        self.only_use(block).map(|edge| self.block_of(edge.user))
    }

    /// Adds an empty block at the end.
    pub fn add_block(&mut self) -> Block {
        let block = self.reserve_block();
        self.place_block(block, self.last_block.expand());
        block
    }

    /// Adds an empty block after `after`.
    pub fn add_block_after(&mut self, after: Block) -> Block {
        let block = self.reserve_block();
        self.place_block(block, Some(after));
        block
    }

    /// Makes a block that edges can name before [`Function::place_block`] puts it in the function.
    #[inline]
    pub fn reserve_block(&mut self) -> Block {
        self.blocks.push(BlockNode::default())
    }

    /// Puts or moves `block` after `after`, or first, which makes it the entry.
    pub fn place_block(&mut self, block: Block, after: Option<Block>) {
        if after == Some(block) {
            return;
        }
        self.unplace_block(block);
        let before = match after {
            Some(after) => std::mem::replace(&mut self.blocks[after].next, block.into()),
            None => std::mem::replace(&mut self.first_block, block.into()),
        };
        match before.expand() {
            Some(before) => self.blocks[before].prev = block.into(),
            None => self.last_block = block.into(),
        }
        let node = &mut self.blocks[block];
        (node.prev, node.next, node.placed) = (after.into(), before, true);
    }

    fn unplace_block(&mut self, block: Block) {
        self.revision += 1;
        self.analyses.clear();
        let node = &mut self.blocks[block];
        if !std::mem::take(&mut node.placed) {
            return;
        }
        let (prev, next) = (node.prev.take(), node.next.take());
        match prev {
            Some(prev) => self.blocks[prev].next = next.into(),
            None => self.first_block = next.into(),
        }
        match next {
            Some(next) => self.blocks[next].prev = prev.into(),
            None => self.last_block = prev.into(),
        }
    }

    /// Removes `block`, with its instructions, its debug records and the phi inputs that come from
    /// it. Edges into it and uses of its values must be gone before the function is verified.
    pub fn remove_block(&mut self, block: Block) {
        while let Some(input) = { self.phi_uses(block).next() } {
            self.remove_phi_input(input.user, input.index / 2);
        }
        while let Some(inst) = self.first_inst(block) {
            self.erase(inst);
        }
        self.discard_trailing_records(block);
        self.unplace_block(block);
    }

    /// Moves `first` and all that follows it, with their debug records, to a new block after its
    /// own. Phis in the successors then name the new block, and the old one needs a terminator.
    pub fn split_block(&mut self, first: Inst) -> Block {
        let old = self.block_of(first);
        let new = self.add_block_after(old);
        self.move_tail(first, new);
        self.replace_phi_uses(old, new);
        new
    }

    /// Appends `block` to its only predecessor, in place of that one's terminator, and removes it.
    /// Its phis become their inputs. Takes time in proportion to the size of `block`.
    ///
    /// # Panics
    /// If `block` doesn't have exactly one edge into it, from another block.
    pub fn merge_into_predecessor(&mut self, cx: &Context, block: Block) {
        let edge = self.only_use(block).expect("a merged block has one edge into it");
        let predecessor = self.block_of(edge.user);
        assert_ne!(predecessor, block, "a block can't be merged into itself");
        while let Some(phi) = { self.phis(block).next() } {
            // Only in unreachable code can a phi be its own input.
            let input = Some(self.operand(phi, 0)).filter(|&input| input != phi.into());
            self.replace_inst(phi, input.unwrap_or_else(|| cx.poison(self.inst(phi).ty).into()));
        }
        self.erase(edge.user);
        if let Some(first) = self.first_inst(block) {
            self.move_tail(first, predecessor);
        }
        self.replace_phi_uses(block, predecessor);
        self.unplace_block(block);
    }

    fn move_tail(&mut self, first: Inst, to: Block) {
        let mut next = Some(first);
        while let Some(inst) = next {
            next = self.next_inst(inst);
            self.unplace(inst);
            self.place(inst, InsertPoint::End(to));
        }
    }

    /// Whether a `blockaddress` constant names `block`. If such a block is removed, the constant
    /// is printed as an address that is not null and can't be jumped to.
    #[inline]
    pub fn is_address_taken(&self, block: Block) -> bool {
        self.blocks[block].label.is_some()
    }

    /// The `blockaddress` of `block`.
    pub fn block_address(&mut self, cx: &Context, block: Block) -> Constant {
        let label =
            self.blocks[block].label.expand().unwrap_or_else(|| cx.symbol(block.to_string()));
        self.set_label(block, label);
        let ty = cx.pointer_type(cx.global(self.global).address_space);
        cx.constant(ty, ConstantKind::BlockAddress(self.global, label))
    }

    /// Makes `block` the one that `blockaddress` constants name by `label`. A reader needs this when
    /// it meets such a constant before its block.
    pub fn set_label(&mut self, block: Block, label: Symbol) {
        self.blocks[block].label = label.into();
        self.labels.insert(label, block);
    }

    /// The block that a [`ConstantKind::BlockAddress`] names by `label`, unless it was removed.
    pub fn labelled_block(&self, label: Symbol) -> Option<Block> {
        self.labels.get(&label).copied().filter(|&block| self.has_block(block))
    }

    pub(crate) fn labels(&self) -> impl Iterator<Item = (Symbol, Block)> {
        self.labels
            .iter()
            .map(|(&label, &block)| (label, block))
            .filter(|&(_, block)| self.has_block(block))
    }
}
