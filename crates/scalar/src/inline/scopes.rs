//! The metadata of one copy of a callee.

use std::collections::HashMap;

use hashbrown::DefaultHashBuilder;
use passwright_ir::{
    AttachmentKind, Attachments, Context, Field, Function, Inst, Metadata, Node, NodeData, NodeKind,
};

/// Gives one copy its own loop ids, and says where its source locations were inlined.
pub(super) struct Scopes<'a> {
    cx: &'a Context,
    /// The location of the call. Without one, the copy has no debug information.
    call: Option<Node>,
    copies: HashMap<Node, Node, DefaultHashBuilder>,
}

impl<'a> Scopes<'a> {
    pub fn new(caller: &Function, cx: &'a Context, call: Inst) -> Self {
        // Distinct, so that two calls on one line stay two inlined instances.
        let call = caller.inst(call).location().map(|location| {
            let mut data = cx.node_data(location).clone();
            data.distinct = true;
            cx.node(data)
        });
        Self { cx, call, copies: HashMap::default() }
    }

    /// `location`, as seen from the caller.
    pub fn location(&mut self, location: Node) -> Option<Node> {
        let cx = self.cx;
        let outer = |&node: &Node| cx.node_data(node).field(Field::InlinedAt)?.as_node();
        let (mut at, mut chain) = (self.call?, Vec::new());
        for node in std::iter::successors(Some(location), outer) {
            // The reader's metadata may have a cycle here.
            match self.copies.insert(node, at) {
                Some(copy) => {
                    self.copies.insert(node, copy);
                    at = copy;
                    break;
                }
                None => chain.push(node),
            }
        }
        for node in chain.into_iter().rev() {
            let data = cx.node_data(node);
            let mut operands =
                Vec::with_capacity(data.operands.len() + usize::from(outer(&node).is_none()));
            operands
                .extend(data.operands.iter().filter(|(field, _)| *field != Some(Field::InlinedAt)));
            operands.push((Some(Field::InlinedAt), Metadata::Node(at)));
            // Only this copy has its call's location, so there is no equal node to look for.
            at = cx.reserve_node();
            cx.define_node(at, NodeData { operands: operands.into(), ..*data });
            self.copies.insert(node, at);
        }
        Some(at)
    }

    /// The metadata of the copy of an instruction.
    pub fn attachments(&mut self, attachments: Attachments) -> Attachments {
        if attachments == Attachments::NONE {
            return attachments;
        }
        // These speak of one run of the callee, and would now speak of all its runs.
        let per_run = [AttachmentKind::ALIAS_SCOPE, AttachmentKind::NOALIAS];
        let list = self.cx.attachment_list(attachments).iter().copied();
        let list = list.filter(|(kind, _)| !per_run.contains(kind));
        let list: Vec<_> = list
            .filter_map(|(kind, node)| match kind {
                AttachmentKind::LOOP => Some((kind, self.loop_id(node))),
                AttachmentKind::ASSIGN_ID => self.call.map(|_| (kind, self.assignment(node))),
                _ => Some((kind, node)),
            })
            .collect();
        self.cx.attachments(&list)
    }

    /// This copy's own `DIAssignID`.
    pub fn assignment(&mut self, id: Node) -> Node {
        self.cx.clone_nodes(id, &mut self.copies, |_| false)
    }

    fn loop_id(&mut self, id: Node) -> Node {
        if let Some(&copy) = self.copies.get(&id) {
            return copy;
        }
        let (cx, copy) = (self.cx, self.cx.reserve_node());
        let mut data = cx.node_data(id).clone();
        let operands = data.values().filter_map(|value| match value.as_node() {
            Some(node) if node == id => Some(Metadata::Node(copy)),
            Some(node) if cx.node_data(node).kind == NodeKind::Location => {
                self.location(node).map(Metadata::Node)
            }
            _ => Some(value),
        });
        data.operands = operands.map(|value| (None, value)).collect();
        cx.define_node(copy, data);
        self.copies.insert(id, copy);
        copy
    }
}
