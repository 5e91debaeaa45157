//! Metadata: a graph of nodes, which may have cycles.

mod attachments;
mod schema;

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use passwright_core::Position;
use rayon::prelude::*;

pub use attachments::AttachmentKind;
pub use schema::{DEBUG_FLAGS, Field, FieldClass, NodeKind, SUBPROGRAM_FLAGS};

use crate::{Constant, Context, Node, Symbol};

/// An operand of a metadata node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metadata {
    /// `null`
    Null,
    /// Another node.
    Node(Node),
    /// `!"text"`
    String(Symbol),
    /// A typed constant, such as `i32 4`.
    Constant(Constant),
    /// A small number in debug information.
    Number(u32),
    /// Any other word in debug information: `true`, `DW_TAG_member`, `DIFlagPublic | DIFlagVirtual`,
    /// or a number that is negative or large.
    Word(Symbol),
}

impl Metadata {
    /// The node that this is, if it is one.
    #[inline]
    pub fn as_node(self) -> Option<Node> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }
}

/// An operand of a node, with its label if it has one.
pub type NodeOperand = (Option<Field>, Metadata);

/// What a [`Node`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeData {
    /// A tuple, or a kind of debug information.
    pub kind: NodeKind,
    /// Whether the node differs from every other, however equal their operands are.
    pub distinct: bool,
    /// The operands. Those of a tuple and of a `DIExpression` have no labels.
    pub operands: Box<[NodeOperand]>,
}

impl NodeData {
    /// A tuple that is not distinct.
    pub fn tuple(operands: impl IntoIterator<Item = Metadata>) -> Self {
        let operands = operands.into_iter().map(|operand| (None, operand)).collect();
        Self { kind: NodeKind::Tuple, distinct: false, operands }
    }

    /// The operand at `index`.
    #[inline]
    pub fn operand(&self, index: usize) -> Option<Metadata> {
        self.operands.get(index).map(|&(_, value)| value)
    }

    /// The operands without their labels.
    #[inline]
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Metadata> + ExactSizeIterator + Clone {
        self.operands.iter().map(|&(_, value)| value)
    }

    /// The operand labelled `field`, unless it is missing or null.
    #[inline]
    pub fn field(&self, field: Field) -> Option<Metadata> {
        let &(_, value) = self.operands.iter().find(|&&(label, _)| label == Some(field))?;
        (value != Metadata::Null).then_some(value)
    }

    /// For a location, a number that most others of its function share. Its last node is the call
    /// that it was inlined at or else its scope, and those of one function have ids close together.
    fn neighbourhood(&self) -> Option<usize> {
        let is_location = self.kind == NodeKind::Location;
        let last = self.values().rev().take_while(|_| is_location).find_map(Metadata::as_node)?;
        Some(last.0 as usize / 256)
    }
}

impl Context {
    /// Makes a node. One that isn't distinct is shared with any equal node that this method made.
    /// Numbered nodes of an input keep the identities that their numbers gave them.
    pub fn node(&self, data: NodeData) -> Node {
        let matches = |stored: &OnceLock<NodeData>, data: &NodeData| stored.get() == Some(data);
        let index = match (data.distinct, data.neighbourhood()) {
            (true, _) => self.nodes.push_distinct(data.into()),
            (false, Some(place)) => self.nodes.intern_at(place, data, matches, OnceLock::from),
            (false, None) => self.nodes.intern_with(data, matches, OnceLock::from),
        };
        Node(self.first_made_node + index)
    }

    /// Makes a node whose operands [`Context::define_node`] gives later, so that they can refer to
    /// it.
    #[inline]
    pub fn reserve_node(&self) -> Node {
        Node(self.first_made_node + self.nodes.push_distinct(OnceLock::new()))
    }

    /// Sets aside the first `count` ids for [`Context::define_input_nodes`], so that a reader can
    /// refer to nodes that it has yet to parse.
    ///
    /// # Panics
    /// If the context already has a node.
    pub fn reserve_input_nodes(&mut self, count: u32) {
        assert_eq!(self.node_bound(), 0, "the nodes of the input come first");
        self.first_made_node = count;
    }

    /// Defines each [reserved](Context::reserve_input_nodes) node, with its place in the input.
    ///
    /// # Panics
    /// If `nodes` is not as long as was reserved.
    pub fn define_input_nodes(&mut self, nodes: Vec<(NodeData, Position)>) {
        assert_eq!(nodes.len(), self.first_made_node as usize);
        self.input_nodes = nodes;
    }

    /// A number above the index of every node.
    pub(crate) fn node_bound(&self) -> usize {
        self.first_made_node as usize + self.nodes.len()
    }

    /// Where the input defines `node`.
    pub fn node_position(&self, node: Node) -> Position {
        self.input_nodes.get(node.0 as usize).map_or(Position::UNKNOWN, |&(_, position)| position)
    }

    fn made_node(&self, node: Node) -> &OnceLock<NodeData> {
        self.nodes.get(node.0.checked_sub(self.first_made_node).expect("the input defines this"))
    }

    /// Fills in a reserved node.
    ///
    /// # Panics
    /// If `node` is already defined.
    #[inline]
    pub fn define_node(&self, node: Node, data: NodeData) {
        self.made_node(node).set(data).expect("a node is defined once");
    }

    /// What `node` is.
    ///
    /// # Panics
    /// If `node` is reserved and not yet defined.
    #[inline]
    pub fn node_data(&self, node: Node) -> &NodeData {
        match self.input_nodes.get(node.0 as usize) {
            Some((data, _)) => data,
            None => {
                self.made_node(node).get().expect("a reserved node is defined before it is read")
            }
        }
    }

    /// What `node` is, unless it is reserved and not yet defined.
    pub(crate) fn try_node_data(&self, node: Node) -> Option<&NodeData> {
        match self.input_nodes.get(node.0 as usize) {
            Some((data, _)) => Some(data),
            None => self.nodes.get(node.0.checked_sub(self.first_made_node)?).get(),
        }
    }

    /// What the defined `node` is, for changing it wherever it is used.
    pub(crate) fn node_data_mut(&mut self, node: Node) -> &mut NodeData {
        match node.0.checked_sub(self.first_made_node) {
            Some(index) => self.nodes.get_mut(index).get_mut().expect("the node is defined"),
            None => &mut self.input_nodes[node.0 as usize].0,
        }
    }

    /// The nodes that are not numbered nodes of the input.
    pub(crate) fn made_nodes(&self) -> impl ParallelIterator<Item = Node> + use<> {
        let ids = self.first_made_node..self.node_bound() as u32;
        ids.into_par_iter().with_min_len(4096).map(Node)
    }

    /// Puts `null` in the place of each operand of a node that names a removed global.
    pub(crate) fn forget_removed_globals(&mut self) {
        for node in (0..self.node_bound() as u32).map(Node) {
            let is_gone =
                |value| matches!(value, Metadata::Constant(it) if self.names_removed_global(it));
            if let Some(data) = self.try_node_data(node).filter(|data| data.values().any(is_gone)) {
                let kept =
                    |&(field, value)| (field, if is_gone(value) { Metadata::Null } else { value });
                self.node_data_mut(node).operands = data.operands.iter().map(kept).collect();
            }
        }
    }

    /// The number `value` as an operand of debug information.
    pub fn metadata_number(&self, value: i128) -> Metadata {
        u32::try_from(value)
            .map_or_else(|_| Metadata::Word(self.symbol(value.to_string())), Metadata::Number)
    }

    /// The value of a number in debug information, or the signed value of an integer constant.
    pub fn metadata_integer(&self, metadata: Metadata) -> Option<i128> {
        match metadata {
            Metadata::Number(number) => Some(number.into()),
            Metadata::Word(word) => std::str::from_utf8(self.text(word)).ok()?.parse().ok(),
            Metadata::Constant(constant) => self.as_int(constant)?.to_i64().map(i128::from),
            _ => None,
        }
    }

    /// Copies `root`, and every node that it reaches through nodes that `should_copy` accepts.
    /// Cycles among them become cycles among the copies. `copies` maps each original to its copy,
    /// and can be passed again so that several roots share theirs.
    pub fn clone_nodes(
        &self,
        root: Node,
        copies: &mut HashMap<Node, Node, impl BuildHasher>,
        mut should_copy: impl FnMut(Node) -> bool,
    ) -> Node {
        let mut pending = Vec::new();
        let mut copy_of = |node: Node, pending: &mut Vec<(Node, Node)>| {
            if node != root && !copies.contains_key(&node) && !should_copy(node) {
                return node;
            }
            *copies.entry(node).or_insert_with(|| {
                let copy = self.reserve_node();
                pending.push((node, copy));
                copy
            })
        };
        let result = copy_of(root, &mut pending);
        while let Some((original, copy)) = pending.pop() {
            let mut data = self.node_data(original).clone();
            for (_, operand) in &mut data.operands {
                if let Metadata::Node(node) = operand {
                    *node = copy_of(*node, &mut pending);
                }
            }
            self.define_node(copy, data);
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Module;

    #[test]
    fn a_cloned_loop_id_refers_to_itself_and_shares_its_hints() {
        let module = Module::new();
        let cx = module.context();
        let hint =
            cx.node(NodeData::tuple([Metadata::String(cx.symbol("llvm.loop.mustprogress"))]));
        let id = cx.reserve_node();
        cx.define_node(
            id,
            NodeData { distinct: true, ..NodeData::tuple([id, hint].map(Metadata::Node)) },
        );

        let copy = cx.clone_nodes(id, &mut HashMap::new(), |node| cx.node_data(node).distinct);
        assert_ne!(copy, id);
        assert!(cx.node_data(copy).values().eq([copy, hint].map(Metadata::Node)));
    }
}
