//! What `!tbaa`, `!alias.scope` and `!noalias` promise.
//!
//! The rules are those of the LLVM Language Reference, under "'tbaa' Metadata" and "'noalias' and
//! 'alias.scope' Metadata". Metadata that is malformed, or in the newer TBAA format, promises
//! nothing.

use hashbrown::{HashMap, HashSet};
use passwright_ir::{
    AttachmentKind, Attachments, ConstantKind, Context, Intrinsic, Metadata, Node,
};

use super::Body;
use crate::{Query, Reason};

/// How deeply types may nest.
const MAX_DEPTH: usize = 100;

#[derive(Default)]
pub(super) struct Promises {
    tags: HashMap<Attachments, Tags>,
    /// The scopes that are declared once in a call, and so hold across iterations.
    lasting_scopes: HashSet<Node>,
}

/// All nodes here are canonical.
struct Tags {
    access: Option<AccessTag>,
    scopes: Vec<Scope>,
    excluded: Vec<Scope>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Scope {
    id: Node,
    domain: Node,
}

struct AccessTag {
    /// From the base type through its fields to the root: each type, and the offset in it.
    path: Vec<(Node, i128)>,
    /// From the type of the access up to the root.
    ancestors: Vec<Node>,
}

impl Promises {
    pub fn new(body: &Body<'_>) -> Self {
        let Body { function, cx, .. } = *body;
        let mut reader = Reader { cx, canonical: HashMap::new(), by_content: HashMap::new() };
        let mut promises = Self::default();
        let mut declared_again = Vec::new();
        for inst in function.all_insts() {
            let attachments = function.inst(inst).attachments;
            if attachments != Attachments::NONE {
                promises.tags.entry(attachments).or_insert_with(|| reader.tags(attachments));
            }
            if function.intrinsic(cx, inst) == Some(Intrinsic::NoAliasScopeDecl)
                && let Some(&ConstantKind::Metadata(Metadata::Node(list))) =
                    cx.constant_kind(function.operand(inst, 1))
            {
                for scope in reader.scopes(list).unwrap_or_default() {
                    if !promises.lasting_scopes.insert(scope.id) || body.is_in_cycle(inst) {
                        declared_again.push(scope.id);
                    }
                }
            }
        }
        for scope in &declared_again {
            promises.lasting_scopes.remove(scope);
        }
        promises
    }

    /// Why accesses with these attachments can't overlap.
    pub fn separate(&self, a: Attachments, b: Attachments, query: Query) -> Option<Reason> {
        let (a, b) = (self.tags.get(&a)?, self.tags.get(&b)?);
        if self.excludes(a, b, query) || self.excludes(b, a, query) {
            return Some(Reason::Scopes);
        }
        a.access.as_ref()?.is_disjoint_from(b.access.as_ref()?).then_some(Reason::Types)
    }

    /// Whether, in some domain, `a` excludes all the scopes of `b`.
    fn excludes(&self, a: &Tags, b: &Tags, query: Query) -> bool {
        // A scope stands for one run of an inlined call or of a loop, in one thread.
        let holds = |scope: &Scope| {
            a.excluded.contains(scope)
                && (!query.spans_iterations() || self.lasting_scopes.contains(&scope.id))
        };
        let covers = |domain| b.scopes.iter().filter(|scope| scope.domain == domain).all(holds);
        !query.spans_threads() && b.scopes.iter().any(|scope| covers(scope.domain))
    }
}

impl AccessTag {
    fn is_disjoint_from(&self, other: &Self) -> bool {
        // Types under different roots belong to different languages, which say nothing of each other.
        let Some(&common) = self.ancestors.iter().find(|ty| other.ancestors.contains(ty)) else {
            return false;
        };
        !self.may_hold(other, common).or_else(|| other.may_hold(self, common)).unwrap_or(false)
    }

    /// If the base type of `inner` is a part of this access's, whether the accesses can meet.
    fn may_hold(&self, inner: &Self, common: Node) -> Option<bool> {
        let is_whole = |tag: &Self| tag.path[0].0 == tag.ancestors[0];
        if is_whole(self) && self.ancestors[0] == common {
            return Some(true);
        }
        let (inner_base, inner_offset) = inner.path[0];
        let &(ty, offset) = self.path.iter().find(|&&(ty, _)| ty == inner_base)?;
        Some(offset == inner_offset || ty == self.ancestors[0] || is_whole(inner))
    }
}

/// Reads metadata as LLVM would hold it, where equal nodes that are not `distinct` are one node.
struct Reader<'a> {
    cx: &'a Context,
    /// `None` for a node that is too deep or in a cycle.
    canonical: HashMap<Node, Option<Node>>,
    by_content: HashMap<Vec<Metadata>, Node>,
}

impl Reader<'_> {
    fn tags(&mut self, attachments: Attachments) -> Tags {
        let cx = self.cx;
        let attached = |kind| cx.attachment(attachments, kind);
        let mut scopes =
            |kind| attached(kind).and_then(|list| self.scopes(list)).unwrap_or_default();
        Tags {
            scopes: scopes(AttachmentKind::ALIAS_SCOPE),
            excluded: scopes(AttachmentKind::NOALIAS),
            access: attached(AttachmentKind::TBAA).and_then(|tag| self.access_tag(tag)),
        }
    }

    fn canonical(&mut self, node: Node, depth: usize) -> Option<Node> {
        let data = self.cx.node_data(node);
        if data.distinct || data.operand(0) == Some(Metadata::Node(node)) {
            return Some(node);
        }
        if let Some(&known) = self.canonical.get(&node) {
            return known;
        }
        self.canonical.insert(node, None);
        let operand = |operand| match operand {
            Metadata::Node(inner) => {
                self.canonical(inner, depth.checked_sub(1)?).map(Metadata::Node)
            }
            _ => Some(operand),
        };
        let content = data.values().map(operand).collect::<Option<_>>()?;
        let first = *self.by_content.entry(content).or_insert(node);
        self.canonical.insert(node, Some(first));
        Some(first)
    }

    fn node(&mut self, operand: Option<Metadata>) -> Option<Node> {
        self.canonical(operand?.as_node()?, MAX_DEPTH)
    }

    fn scopes(&mut self, list: Node) -> Option<Vec<Scope>> {
        let cx = self.cx;
        let scope = |operand| {
            let id = self.node(Some(operand))?;
            Some(Scope { id, domain: self.node(cx.node_data(id).operand(1))? })
        };
        cx.node_data(list).values().map(scope).collect()
    }

    fn access_tag(&mut self, tag: Node) -> Option<AccessTag> {
        let data = self.cx.node_data(tag);
        let (base, access, offset) = match data.operand(0)? {
            Metadata::Node(_) => {
                let offset = self.cx.metadata_integer(data.operand(2)?)?;
                (self.node(data.operand(0))?, self.node(data.operand(1))?, offset)
            }
            // The oldest format attaches the type itself.
            _ => self.canonical(tag, MAX_DEPTH).map(|ty| (ty, ty, 0))?,
        };
        let ancestors = self.descend(access, 0)?.into_iter().map(|(ty, _)| ty).collect();
        Some(AccessTag { path: self.descend(base, offset)?, ancestors })
    }

    /// Follows the field at `offset` to the root. A scalar's parent counts as its only field.
    fn descend(&mut self, mut ty: Node, mut offset: i128) -> Option<Vec<(Node, i128)>> {
        let mut path = Vec::new();
        while path.len() < MAX_DEPTH {
            path.push((ty, offset));
            let operands = &self.cx.node_data(ty).operands;
            let fields = match &operands[..] {
                [] | [_] => return Some(path),
                [(_, Metadata::String(_)), fields @ ..] => fields,
                _ => return None,
            };
            let start = |field: &[(_, Metadata)]| {
                field.get(1).map_or(Some(0), |&(_, at)| self.cx.metadata_integer(at))
            };
            let field = fields
                .chunks(2)
                .rfind(|field| start(field).is_some_and(|start| start <= offset))?;
            offset -= start(field)?;
            ty = self.node(Some(field[0].1))?;
        }
        None
    }
}
