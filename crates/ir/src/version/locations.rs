//! Gives the locations of variables in forms that an older release has, or else gives them up.

use hashbrown::HashSet;

use super::{LlvmVersion, since};
use crate::{
    AttachmentKind, Context, Function, Metadata, Node, NodeData, NodeKind, RecordKind, Symbol, Type,
};

impl Context {
    /// The newest operation that `version` lacks in `node`, if that is a `DIExpression`, and the
    /// release that brought it.
    #[inline]
    pub(super) fn newer_operation(
        &self,
        node: Node,
        version: LlvmVersion,
    ) -> Option<(Symbol, u32)> {
        let data = self.node_data(node);
        if data.kind != NodeKind::Expression {
            return None;
        }
        let ages = data.operands.iter().filter_map(|&(_, operand)| match operand {
            Metadata::Word(word) => Some((word, since::dwarf_operation(self.text(word)))),
            _ => None,
        });
        ages.filter(|&(_, major)| major > version.0).max_by_key(|&(_, major)| major)
    }

    /// The expression that only says which part of its variable `expression` is about.
    fn fragment_of(&self, expression: Node) -> Node {
        let fragment = Metadata::Word(self.symbol("DW_OP_LLVM_fragment"));
        let operands = self.node_data(expression).operands.iter().copied();
        let operands = operands.skip_while(|&(_, operand)| operand != fragment).collect();
        self.node(NodeData { kind: NodeKind::Expression, distinct: false, operands })
    }
}

impl Function {
    /// Turns each `dbg_assign` into a `dbg_value`, for a release without assignment tracking. If the
    /// instruction that the record is linked to is still there, the variable is in memory from then
    /// on. Otherwise memory is out of date, and the variable has the record's value.
    pub(super) fn stop_tracking_assignments(&mut self, cx: &Context) {
        if since::record(RecordKind::Assign).major <= cx.llvm_version.0 {
            return;
        }
        let (mut linked, mut records) = (HashSet::new(), Vec::new());
        for inst in self.all_insts().collect::<Vec<_>>() {
            if let Some(id) = self.attachment(cx, inst, AttachmentKind::ASSIGN_ID) {
                linked.insert(id);
                self.set_attachment(cx, inst, AttachmentKind::ASSIGN_ID, None);
            }
            records.extend(self.records_before(inst));
        }
        for record in records {
            let mut data = self.record(record).clone();
            let (Some(assignment), Some(expression)) = (data.assignment.take(), data.expression)
            else {
                continue;
            };
            let exists = |&address: &crate::Value| {
                !cx.is_undef_or_poison(address)
                    && address.as_inst().is_none_or(|it| !self.is_erased(it))
            };
            if let Some(address) =
                assignment.address.filter(|it| exists(it) && linked.contains(&assignment.id))
            {
                let parts = [
                    assignment.address_expression,
                    cx.dereference_expression(),
                    cx.fragment_of(expression),
                ];
                let operands =
                    parts.iter().flat_map(|&part| &cx.node_data(part).operands).copied().collect();
                data = data.with_values(&[address]);
                data.expression = Some(cx.node(NodeData {
                    kind: NodeKind::Expression,
                    distinct: false,
                    operands,
                }));
                data.is_list = false;
            }
            data.kind = RecordKind::Value;
            self.set_record(record, data);
        }
    }

    /// Makes each record whose expression is too new say that its variable is optimised out.
    /// Deleting the record would make a debugger show the value before it.
    pub(super) fn give_up_newer_locations(&mut self, cx: &Context) {
        let records = self.all_insts().flat_map(|inst| self.records_before(inst));
        let newer: Vec<_> = records
            .filter_map(|record| Some((record, self.record(record).expression?)))
            .filter(|&(_, expression)| cx.newer_operation(expression, cx.llvm_version).is_some())
            .collect();
        for (record, expression) in newer {
            let mut data = self.record(record).clone().with_values(&[cx.poison(Type::PTR).into()]);
            (data.expression, data.is_list) = (Some(cx.fragment_of(expression)), false);
            self.set_record(record, data);
        }
    }
}
