//! Which globals each global names.

use hashbrown::HashSet;
use passwright_ir::{
    Attachments, Constant, ConstantKind, Context, Global, Metadata, Module, Node, NodeKind,
};
use rayon::prelude::*;

/// The mentions of globals in a module. Debug information is left out: it must not change the code.
pub(crate) struct References {
    /// By global: those that it names. Each instruction that names one itself lists it again.
    pub of: Vec<Vec<Global>>,
    /// The globals that metadata names.
    pub in_metadata: Vec<Global>,
}

impl References {
    pub fn new(module: &Module) -> Self {
        let cx = module.context();
        let find = |global: Global| {
            let (mut finder, data) = (Finder::new(cx), cx.global(global));
            data.operands().for_each(|constant| finder.constant(constant));
            finder.attached(data.attachments);
            if let Some(body) = module.function(global) {
                for inst in body.all_insts() {
                    body.operands(inst)
                        .iter()
                        .filter_map(|it| it.as_constant())
                        .for_each(|it| finder.constant(it));
                    finder.attached(body.inst(inst).attachments);
                }
            }
            (global, finder.globals, finder.nodes)
        };
        let found: Vec<_> = cx.globals().collect::<Vec<_>>().into_par_iter().map(find).collect();

        let (mut of, mut finder) = (vec![Vec::new(); cx.global_bound()], Finder::new(cx));
        for (global, named, nodes) in found {
            of[global.index()] = named;
            finder.nodes.extend(nodes);
        }
        finder.nodes.extend(module.named_metadata.iter().flat_map(|(_, nodes)| nodes));
        let mut seen = HashSet::new();
        while let Some(node) = finder.nodes.pop() {
            if cx.node_data(node).kind == NodeKind::Tuple && seen.insert(node) {
                cx.node_data(node).values().for_each(|value| finder.metadata(value));
            }
        }
        Self { of, in_metadata: finder.globals }
    }
}

struct Finder<'a> {
    cx: &'a Context,
    globals: Vec<Global>,
    nodes: Vec<Node>,
    last_attachments: Attachments,
    /// The constants with operands that were met. They can be shared many times over.
    seen: HashSet<Constant>,
}

impl<'a> Finder<'a> {
    fn new(cx: &'a Context) -> Self {
        Self {
            cx,
            globals: Vec::new(),
            nodes: Vec::new(),
            last_attachments: Attachments::NONE,
            seen: HashSet::new(),
        }
    }

    fn constant(&mut self, constant: Constant) {
        match &self.cx.constant_data(constant).kind {
            ConstantKind::Int(_) => {}
            &ConstantKind::Metadata(value) => self.metadata(value),
            kind => {
                self.globals.extend(kind.global());
                if !kind.operands().is_empty() && self.seen.insert(constant) {
                    // Recurses on the nesting of constants, which readers limit.
                    kind.operands().iter().for_each(|&operand| self.constant(operand));
                }
            }
        }
    }

    fn metadata(&mut self, value: Metadata) {
        match value {
            Metadata::Node(node) => self.nodes.push(node),
            Metadata::Constant(constant) => self.constant(constant),
            _ => {}
        }
    }

    fn attached(&mut self, attachments: Attachments) {
        if attachments != Attachments::NONE
            && std::mem::replace(&mut self.last_attachments, attachments) != attachments
        {
            self.nodes.extend(self.cx.attachment_list(attachments).iter().map(|&(_, node)| node));
        }
    }
}
