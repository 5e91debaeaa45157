//! Prints metadata.

use super::numbering::is_inline;
use super::text::{Padded, Text};
use super::{Hole, Printer};
use crate::{AttachmentKind, Attachments, Field, Metadata, Module, Node, NodeData, NodeKind};

/// What comes before the value of each field.
static LABELS: [Padded<32>; Field::ALL.len()] = {
    let (mut table, mut index) = ([Padded::new("", ""); Field::ALL.len()], 0);
    while index < table.len() {
        table[Field::ALL[index] as usize] = Padded::new(Field::ALL[index].keyword(), ": ");
        index += 1;
    }
    table
};

impl Printer<'_> {
    pub(super) fn named_metadata(&mut self, module: &Module) {
        for (index, (name, nodes)) in module.named_metadata.iter().enumerate() {
            self.out.when(index == 0, "\n").metadata_name(self.cx.text(*name)).str(" = !{");
            for (index, &node) in nodes.iter().enumerate() {
                self.out.comma(index);
                self.node(node);
            }
            self.out.str("}\n");
        }
        self.out.when(!self.numbering.nodes().is_empty(), "\n");
    }

    pub(super) fn node_definition(&mut self, node: Node) {
        self.node(node).str(" = ");
        self.node_body(&self.cx.spelled_node(node)).char(b'\n');
    }

    /// Each attachment, after `separator`.
    #[inline(always)]
    pub(super) fn attachments(&mut self, attachments: Attachments, separator: &str) {
        for &(kind, node) in self.cx.attachment_list(attachments) {
            match kind {
                AttachmentKind::TBAA => self.out.str(separator).str("!tbaa "),
                _ => self.out.str(separator).metadata_name(self.cx.text(kind.0)).char(b' '),
            };
            self.node(node);
        }
    }

    /// A reference to `node`.
    #[inline(always)]
    pub(super) fn node(&mut self, node: Node) -> &mut Text {
        if let Some(holes) = &mut self.holes {
            holes.push((self.out.0.len(), Hole::Node(node)));
            return &mut self.out;
        }
        match self.numbering.node(node) {
            Some(number) => self.out.char(b'!').number(number),
            None => self.unnumbered_node(node),
        }
    }

    #[inline(never)]
    fn unnumbered_node(&mut self, node: Node) -> &mut Text {
        match is_inline(self.cx, node) {
            true => self.node_body(self.cx.node_data(node)),
            false => self.out.str("!<elsewhere>"),
        }
    }

    /// Like [`Printer::node`], for a node that most likely needs no number.
    #[inline]
    pub(super) fn expression_node(&mut self, node: Node) -> &mut Text {
        if is_inline(self.cx, node) {
            self.node_body(self.cx.node_data(node))
        } else {
            self.node(node)
        }
    }

    pub(super) fn metadata(&mut self, metadata: Metadata) -> &mut Text {
        match metadata {
            Metadata::Null => self.out.str("null"),
            Metadata::Node(node) => self.node(node),
            Metadata::String(text) => self.out.char(b'!').quoted(self.cx.text(text)),
            Metadata::Constant(constant) => self.typed_constant(constant),
            Metadata::Number(number) => self.out.number(number),
            Metadata::Word(word) => self.out.bytes(self.cx.text(word)),
        }
    }

    fn node_body(&mut self, data: &NodeData) -> &mut Text {
        self.out.when(data.distinct, "distinct ").char(b'!');
        if data.kind == NodeKind::Tuple {
            self.out.char(b'{');
            return self.node_operands(data).char(b'}');
        }
        self.out.str(data.kind.keyword()).char(b'(');
        self.node_operands(data).char(b')')
    }

    fn node_operands(&mut self, data: &NodeData) -> &mut Text {
        for (index, &(field, value)) in data.operands.iter().enumerate() {
            self.out.comma(index);
            if let Some(field) = field {
                self.out.padded(&LABELS[field as usize]);
            }
            match (field, value) {
                (Some(Field::Operands), Metadata::Node(list)) => {
                    self.out.char(b'{');
                    self.node_operands(self.cx.node_data(list)).char(b'}')
                }
                (Some(field), Metadata::String(text)) if field.holds_string(data.kind) => {
                    self.out.quoted(self.cx.text(text))
                }
                (_, Metadata::Node(node)) => self.node(node),
                (_, Metadata::Number(number)) => self.out.number(number),
                _ => self.metadata(value),
            };
        }
        &mut self.out
    }
}
