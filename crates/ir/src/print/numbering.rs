//! Numbers metadata nodes, attribute groups and unnamed globals by their first use in the text.

use hashbrown::HashMap;
use rayon::prelude::*;

use super::names::LocalNames;
use super::text::Text;
use crate::{
    AttributeSet, ConstantKind, Context, Field, Function, Global, GlobalKind, Metadata, Module,
    Node, NodeKind, Symbol,
};

const UNNUMBERED: u32 = u32::MAX;

#[derive(Default)]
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

/// What one global names, in the order of its text.
#[derive(Default)]
struct Mentions {
    nodes: Vec<Node>,
    groups: Vec<AttributeSet>,
    labels: Vec<((Global, Symbol), Vec<u8>)>,
}

pub(super) fn unnamed_globals(cx: &Context) -> impl Iterator<Item = Global> {
    let mut unnamed: Vec<Global> =
        cx.globals().filter(|&global| cx.global_name(global).is_empty()).collect();
    unnamed.sort_by_key(|&global| super::section_of(cx, global));
    unnamed.into_iter()
}

impl Numbering {
    pub fn of_module(module: &Module, globals: &[Global]) -> Self {
        let cx = module.context();
        let mentions: Vec<Mentions> = globals
            .par_iter()
            .with_min_len(16)
            .map(|&global| Mentions::new(cx, global, module.function(global)))
            .collect();
        let mut numbering = Self {
            node_numbers: vec![UNNUMBERED; cx.nodes.len()],
            global_numbers: unnamed_globals(cx).zip(0..).collect(),
            covers_module: true,
            ..Self::default()
        };
        let mut stack = Vec::new();
        let named = module.named_metadata.iter().flat_map(|(_, nodes)| nodes);
        for &root in named.chain(mentions.iter().flat_map(|mentions| &mentions.nodes)) {
            numbering.number_from(cx, root, &mut stack);
        }
        mentions.into_iter().for_each(|mentions| numbering.add_groups_and_labels(mentions));
        numbering
    }

    pub fn of_function(function: &Function, cx: &Context) -> Self {
        let mentions = Mentions::new(cx, function.global(), Some(function));
        let mut numbering = Self::default();
        for &node in mentions.nodes.iter().filter(|&&node| !is_inline(cx, node)) {
            let next = numbering.sparse_numbers.len() as u32;
            numbering.sparse_numbers.entry(node).or_insert(next);
        }
        numbering.add_groups_and_labels(mentions);
        numbering
    }

    /// Numbers what `root` reaches, in preorder.
    #[inline]
    fn number_from(&mut self, cx: &Context, root: Node, stack: &mut Vec<Node>) {
        stack.push(root);
        while let Some(node) = stack.pop() {
            if self.node_numbers[node.0 as usize] != UNNUMBERED || is_inline(cx, node) {
                continue;
            }
            self.node_numbers[node.0 as usize] = self.nodes.len() as u32;
            self.nodes.push(node);
            for &(field, value) in cx.node_data(node).operands.iter().rev() {
                match (field, value) {
                    (Some(Field::Operands), Metadata::Node(list)) => {
                        stack.extend(
                            cx.node_data(list).values().rev().filter_map(Metadata::as_node),
                        );
                    }
                    (_, Metadata::Node(operand)) => stack.push(operand),
                    _ => {}
                }
            }
        }
    }

    fn add_groups_and_labels(&mut self, mentions: Mentions) {
        for set in mentions.groups {
            self.group_numbers.entry(set).or_insert_with(|| {
                self.groups.push(set);
                self.groups.len() as u32 - 1
            });
        }
        self.labels.extend(mentions.labels);
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The number of `node`, unless it is printed in place.
    #[inline]
    pub fn node(&self, node: Node) -> Option<u32> {
        let number =
            self.node_numbers.get(node.0 as usize).or_else(|| self.sparse_numbers.get(&node));
        number.copied().filter(|&number| number != UNNUMBERED)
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

impl Mentions {
    fn new(cx: &Context, global: Global, body: Option<&Function>) -> Self {
        let data = cx.global(global);
        let mut mentions = Self::default();
        mentions.nodes.extend(cx.attachment_list(data.attachments).iter().map(|&(_, node)| node));
        match &data.kind {
            GlobalKind::Variable(variable) => mentions.group(variable.attributes),
            GlobalKind::Function(header) => mentions.group(header.attributes.function),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
        }
        if let Some(function) = body {
            mentions.body(cx, function);
        }
        mentions
    }

    fn body(&mut self, cx: &Context, function: &Function) {
        for inst in function.all_insts() {
            for record in function.records_before(inst) {
                function.record(record).nodes().for_each(|node| self.node(node));
            }
            let data = function.inst(inst);
            if let Some(site) = data.op.call_site() {
                self.group(cx.call_info(site).attributes.function);
            }
            if data.op.call_site().is_some() || data.op.is_exception_pad() {
                for &operand in function.operands(inst).iter().skip(1) {
                    if let Some(&ConstantKind::Metadata(Metadata::Node(node))) =
                        cx.constant_kind(operand)
                    {
                        self.node(node);
                    }
                }
            }
            data.location().into_iter().for_each(|node| self.node(node));
            cx.attachment_list(data.attachments).iter().for_each(|&(_, node)| self.node(node));
        }
        if function.labels().next().is_some() {
            let names = LocalNames::new(function);
            for (label, block) in function.labels() {
                let mut text = Text::default();
                names.write(&mut text, block.into());
                self.labels.push(((function.global(), label), text.0));
            }
        }
    }

    #[inline]
    fn node(&mut self, node: Node) {
        if self.nodes.last() != Some(&node) {
            self.nodes.push(node);
        }
    }

    #[inline]
    fn group(&mut self, set: AttributeSet) {
        if set != AttributeSet::EMPTY && self.groups.last() != Some(&set) {
            self.groups.push(set);
        }
    }
}
