//! Gives up the locations of variables that an older release can't compute.

use super::{LlvmVersion, since};
use crate::{Context, Function, Metadata, Node, NodeData, NodeKind, Symbol, Type};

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
