//! Gives back the memory of erased instructions and removed blocks.

use cranelift_entity::EntityRef;

use super::{Function, InsertPoint};
use crate::{Block, Context, Inst, Value, ValueKind};

impl Function {
    /// Numbers the instructions and the blocks afresh, in the order of the text, and forgets those
    /// that are gone. Every [`Inst`], [`Block`] and [`Record`](crate::Record) from before loses
    /// its meaning. Later passes then have smaller tables, and walk through memory in order.
    ///
    /// # Panics
    /// If an instruction uses one that is erased, or a block that is removed.
    pub fn compact(&mut self, cx: &Context) {
        let types: Vec<_> = self.params.values().map(|param| param.ty).collect();
        let mut new = Self::with_params(self.global, &types);
        let mut blocks = vec![None; self.block_bound()];
        let mut insts = vec![None; self.inst_bound()];
        let (mut order, mut operands) = (Vec::with_capacity(self.inst_bound()), 0);
        for inst in self.all_insts() {
            insts[inst.index()] = Some(Inst::new(order.len()));
            operands += self.operands(inst).len();
            order.push(inst);
        }
        new.insts.reserve_exact(order.len());
        new.operands.reserve_exact(operands);
        new.links.reserve_exact(operands);
        new.blocks.reserve_exact(self.blocks().count());

        for block in self.blocks() {
            let copy: Block = new.add_block();
            blocks[block.index()] = Some(copy);
            if let Some(label) = self.blocks[block].label.expand() {
                new.set_label(copy, label);
            }
            for inst in self.insts(block) {
                new.insert(InsertPoint::End(copy), *self.inst(inst), &[]);
            }
        }
        let renamed = |value: Value| match value.kind() {
            ValueKind::Inst(inst) => insts[inst.index()].map(Value::from),
            ValueKind::Block(block) => blocks[block.index()].map(Value::from),
            ValueKind::Param(_) | ValueKind::Constant(_) => Some(value),
        };
        let kept = |value| renamed(value).expect("an operand is in the function");
        let mut values = Vec::new();
        for (index, &inst) in order.iter().enumerate() {
            let copy = Inst::new(index);
            values.clear();
            values.extend(self.operands(inst).iter().copied().map(kept));
            let node = &mut new.insts[copy];
            (node.first_operand, node.operand_count) =
                (new.operands.len() as u32, values.len() as u32);
            new.attach_operands(copy, &values);
            for record in self.records_before(inst) {
                let mut data = self.record(record).clone();
                data.map_operands(|value| {
                    renamed(value).unwrap_or_else(|| cx.poison(self.value_type(cx, value)).into())
                });
                new.insert_record(InsertPoint::Before(copy), data);
            }
        }
        if self.has_names() {
            let params = self.params().map(Value::from);
            for value in params
                .chain(self.blocks().map(Value::from))
                .chain(order.into_iter().map(Value::from))
            {
                new.set_unique_name(kept(value), self.name(value));
            }
        }
        (new.names.may_clash, new.revision) = (self.names.may_clash, self.revision + 1);
        *self = new;
    }
}
