//! Numbers metadata nodes, attribute groups and unnamed globals by their first use in the text.

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::names::LocalNames;
use super::text::Text;
use crate::{
    AttributeSet, ConstantKind, Context, Field, Function, Global, Metadata, Module, Node, NodeKind,
    Symbol,
};

const UNNUMBERED: u32 = u32::MAX;

#[derive(Clone, Default)]
pub(super) struct Numbering {
    nodes: Vec<Node>,
    /// By node. Text that is only one function uses `sparse_numbers`, to stay in proportion to it.
    node_numbers: Vec<u32>,
    sparse_numbers: HashMap<Node, u32>,
    groups: Vec<AttributeSet>,
    group_numbers: HashMap<AttributeSet, u32>,
    global_numbers: HashMap<Global, u32>,
    /// How each block that a `blockaddress` names is written.
    labels: HashMap<(Global, Symbol), Vec<u8>>,
    covers_module: bool,
}

pub(super) fn unnamed_globals(cx: &Context) -> impl Iterator<Item = Global> {
    let mut unnamed: Vec<Global> =
        cx.globals().filter(|&global| cx.global_name(global).is_empty()).collect();
    unnamed.sort_by_key(|&global| super::section_of(cx, global));
    unnamed.into_iter()
}

impl Numbering {
    /// The numbers of unnamed globals and the names of labels, with no node or group yet.
    pub fn of_module(module: &Module) -> Self {
        Self {
            global_numbers: unnamed_globals(module.context()).zip(0..).collect(),
            labels: module.functions().iter().flat_map(labels).collect(),
            covers_module: true,
            ..Self::default()
        }
    }

    pub fn of_function(function: &Function, cx: &Context) -> Self {
        let mut numbering =
            Self { labels: labels(function).into_iter().collect(), ..Self::default() };
        let data = cx.global(function.global());
        let attached = |attachments| cx.attachment_list(attachments).iter().map(|&(_, node)| node);
        let mut nodes: Vec<Node> = attached(data.attachments).collect();
        data.as_function()
            .into_iter()
            .for_each(|header| numbering.add_group(header.attributes.function));
        for inst in function.all_insts() {
            nodes.extend(
                function.records_before(inst).flat_map(|record| function.record(record).nodes()),
            );
            let data = function.inst(inst);
            if let Some(site) = data.op.call_site() {
                numbering.add_group(cx.call_info(site).attributes.function);
            }
            for &operand in function.operands(inst) {
                if let Some(&ConstantKind::Metadata(Metadata::Node(node))) =
                    cx.constant_kind(operand)
                {
                    nodes.push(node);
                }
            }
            nodes.extend(data.location().into_iter().chain(attached(data.attachments)));
        }
        for node in nodes.into_iter().filter(|&node| !is_inline(cx, node)) {
            let next = numbering.sparse_numbers.len() as u32;
            numbering.sparse_numbers.entry(node).or_insert(next);
        }
        numbering
    }

    /// Numbers what `root` reaches, in preorder.
    #[inline]
    pub fn add_node(&mut self, cx: &Context, root: Node) {
        if !self.has_node(root) {
            self.add_new_node(cx, root);
        }
    }

    #[inline]
    fn has_node(&self, node: Node) -> bool {
        self.node_numbers.get(node.0 as usize).is_some_and(|&number| number != UNNUMBERED)
    }

    fn add_new_node(&mut self, cx: &Context, root: Node) {
        let mut stack: SmallVec<[Node; 32]> = smallvec![root];
        while let Some(node) = stack.pop() {
            let index = node.0 as usize;
            if index >= self.node_numbers.len() {
                self.node_numbers.resize(cx.node_bound().max(index + 1), UNNUMBERED);
            }
            if self.node_numbers[index] != UNNUMBERED || is_inline(cx, node) {
                continue;
            }
            self.node_numbers[index] = self.nodes.len() as u32;
            self.nodes.push(node);
            for &(field, value) in cx.node_data(node).operands.iter().rev() {
                match (field, value) {
                    (Some(Field::Operands), Metadata::Node(list)) => {
                        stack.extend(
                            cx.node_data(list).values().rev().filter_map(Metadata::as_node),
                        );
                    }
                    (_, Metadata::Node(operand)) if !self.has_node(operand) => stack.push(operand),
                    _ => {}
                }
            }
        }
    }

    #[inline]
    pub fn add_group(&mut self, set: AttributeSet) {
        if set != AttributeSet::EMPTY {
            self.group_numbers.entry(set).or_insert_with(|| {
                self.groups.push(set);
                self.groups.len() as u32 - 1
            });
        }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The number of `node`, unless it is printed in place.
    #[inline(always)]
    pub fn node(&self, node: Node) -> Option<u32> {
        let number = self.node_numbers.get(node.0 as usize).or_else(|| self.sparse_number(node));
        number.copied().filter(|&number| number != UNNUMBERED)
    }

    #[cold]
    fn sparse_number(&self, node: Node) -> Option<&u32> {
        self.sparse_numbers.get(&node)
    }

    pub fn groups(&self) -> &[AttributeSet] {
        &self.groups
    }

    pub fn group(&self, set: AttributeSet) -> Option<u32> {
        self.group_numbers.get(&set).copied()
    }

    pub fn global(&self, global: Global) -> Option<u32> {
        self.global_numbers.get(&global).copied()
    }

    pub fn label(&self, function: Global, label: Symbol) -> Option<&[u8]> {
        self.labels.get(&(function, label)).map(Vec::as_slice)
    }

    /// Whether every function's labels are known, so that a missing one means a removed block.
    pub fn covers_module(&self) -> bool {
        self.covers_module
    }
}

/// LLVM writes an expression wherever it is used.
#[inline]
pub(super) fn is_inline(cx: &Context, node: Node) -> bool {
    let data = cx.node_data(node);
    data.kind == NodeKind::Expression && !data.distinct
}

/// How each block of `function` that a `blockaddress` names is written.
fn labels(function: &Function) -> Vec<((Global, Symbol), Vec<u8>)> {
    let mut names = None;
    let spell = |(label, block): (Symbol, crate::Block)| {
        let mut text = Text::default();
        names.get_or_insert_with(|| LocalNames::new(function)).write(&mut text, block.into());
        ((function.global(), label), text.0)
    };
    function.labels().map(spell).collect()
}
