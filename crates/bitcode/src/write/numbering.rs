//! Gives each type, constant, node and list of attributes its place in the module's tables.

use cranelift_entity::{EntityRef, SecondaryMap};
use hashbrown::HashMap;
use passwright_ir::syntax::FieldClass;
use passwright_ir::{
    AttributeList, CallSite, Constant, ConstantKind, Context, Global, Metadata, Node, NodeData,
    NodeOperand, Symbol, Type, TypeData,
};

use super::draft::{Item, Tag};
use super::metadata::as_reference;

/// A table in the order of first use.
pub(super) struct Order<E: EntityRef> {
    items: Vec<E>,
    /// One more than the place of each, or 0.
    places: SecondaryMap<E, u32>,
}

impl<E: EntityRef> Order<E> {
    fn new() -> Self {
        Self { items: Vec::new(), places: SecondaryMap::new() }
    }

    #[inline]
    fn has(&self, item: E) -> bool {
        self.places.get(item).is_some_and(|&place| place != 0)
    }

    /// Says whether `item` is new.
    #[inline]
    fn add(&mut self, item: E) -> bool {
        !self.has(item) && self.push(item)
    }

    #[inline]
    fn push(&mut self, item: E) -> bool {
        self.items.push(item);
        self.places[item] = self.items.len() as u32;
        true
    }

    #[inline(always)]
    pub fn id(&self, item: E) -> u64 {
        u64::from(self.places[item] - 1)
    }

    pub fn items(&self) -> &[E] {
        &self.items
    }

    fn len(&self) -> u64 {
        self.items.len() as u64
    }
}

pub(super) struct Numbering<'c> {
    pub cx: &'c Context,
    /// A type comes after its parts.
    pub types: Order<Type>,
    pub kinds: Order<Symbol>,
    pub scopes: Order<Symbol>,
    pub tags: Order<Symbol>,

    /// The lists that have something to write. The first has the id 1.
    pub attribute_lists: Vec<AttributeList>,
    list_ids: HashMap<AttributeList, u32>,
    site_lists: SecondaryMap<CallSite, u32>,

    /// The constants but for the addresses of globals, which have the ids before these.
    pub constants: Order<Constant>,
    value_ids: SecondaryMap<Constant, u32>,
    value_count: u64,

    /// The ids of metadata go to the strings, then to the constants, and then to the nodes.
    pub strings: Order<Symbol>,
    pub wrapped_constants: Order<Constant>,
    pub nodes: Order<Node>,
    /// The nodes whose operands are being numbered, each with how many are done.
    stack: Vec<(Node, &'c NodeData, usize)>,
    /// Distinct nodes that have a place, and whose operands may not.
    postponed: Vec<Node>,
}

impl<'c> Numbering<'c> {
    pub fn new(cx: &'c Context) -> Self {
        let mut scopes = Order::new();
        // LLVM's reader expects these first. The second is the whole system.
        ["singlethread", ""].into_iter().for_each(|name| _ = scopes.add(cx.symbol(name)));
        Self {
            cx,
            types: Order::new(),
            kinds: Order::new(),
            scopes,
            tags: Order::new(),
            attribute_lists: Vec::new(),
            list_ids: HashMap::new(),
            site_lists: SecondaryMap::new(),
            constants: Order::new(),
            value_ids: SecondaryMap::new(),
            value_count: 0,
            strings: Order::new(),
            wrapped_constants: Order::new(),
            nodes: Order::new(),
            stack: Vec::new(),
            postponed: Vec::new(),
        }
    }

    /// Numbers all that `uses` name, and empties it.
    pub fn add_uses(&mut self, uses: &mut Vec<Item>) {
        for item in std::mem::take(uses) {
            match item.tag() {
                Tag::Type => self.add_type(item.entity()),
                Tag::Attributes => {
                    let id = self.add_attributes(&self.cx.call_info(item.entity()).attributes);
                    self.site_lists[item.entity()] = id;
                }
                Tag::AttachmentKind => _ = self.kinds.add(item.entity()),
                Tag::SyncScope => _ = self.scopes.add(item.entity()),
                Tag::Bundle => _ = self.tags.add(item.entity()),
                Tag::Node | Tag::NodePlusOne | Tag::NodeDistance => {
                    self.add_metadata(Metadata::Node(item.entity()))
                }
                _ => self.add_constant(item.entity()),
            }
        }
    }

    /// Recurses on the nesting of types, which readers limit.
    fn add_type(&mut self, ty: Type) {
        if self.types.has(ty) {
            return;
        }
        let (first, rest) = match self.cx.type_data(ty) {
            TypeData::Vector(vector) => (Some(vector.element), &[][..]),
            TypeData::Array(element, _) => (Some(*element), &[][..]),
            TypeData::Struct(data) => (None, data.fields()),
            TypeData::Function(signature) => (Some(signature.result()), signature.params()),
            TypeData::Target(_, types, _) => (None, &types[..]),
            _ => (None, &[][..]),
        };
        first.iter().chain(rest).for_each(|&part| self.add_type(part));
        self.types.push(ty);
    }

    /// The id of `list`, which is 0 if nothing of it is written.
    pub fn add_attributes(&mut self, list: &AttributeList) -> u32 {
        if let Some(&id) = self.list_ids.get(list) {
            return id;
        }
        let mut id = 0;
        if super::attributes::groups(list)
            .any(|(_, set)| !self.cx.spelled_attributes(set).is_empty())
        {
            self.attribute_lists.push(list.clone());
            id = self.attribute_lists.len() as u32;
        }
        self.list_ids.insert(list.clone(), id);
        id
    }

    /// Its operands are numbered when the table of constants is drafted.
    fn add_constant(&mut self, constant: Constant) {
        match self.cx.constant_data(constant).kind {
            ConstantKind::Global(_) => {}
            ConstantKind::Metadata(metadata) => self.add_metadata(metadata),
            _ => _ = self.constants.add(constant),
        }
    }

    /// Numbers what `root` reaches. A reader can only share a node with equal ones once it knows the
    /// operands, so those come first. A distinct node needs no such care, and breaks most cycles.
    fn add_metadata(&mut self, root: Metadata) {
        self.visit(root);
        loop {
            while let Some((node, data, done)) = self.stack.last_mut() {
                let (node, data) = (*node, *data);
                if let Some(&operand) = data.operands.get(*done) {
                    *done += 1;
                    self.visit_operand(data, operand);
                } else {
                    self.stack.pop();
                    if !data.distinct {
                        self.nodes.push(node);
                    }
                }
            }
            let Some(node) = self.postponed.pop() else { return };
            self.stack.push((node, self.cx.node_data(node), 0));
        }
    }

    #[inline(always)]
    fn visit_operand(&mut self, data: &NodeData, (field, value): NodeOperand) {
        match (field, value) {
            (Some(field), Metadata::Number(_) | Metadata::Word(_))
                if field.class() == FieldClass::Metadata =>
            {
                self.visit(as_reference(self.cx, data, field, value));
            }
            _ => self.visit(value),
        }
    }

    #[inline(always)]
    fn visit(&mut self, metadata: Metadata) {
        match metadata {
            Metadata::Node(node) if !self.nodes.has(node) => {
                let data = self.cx.node_data(node);
                if data.distinct {
                    self.nodes.push(node);
                    self.postponed.push(node);
                } else {
                    // This marks it as being on the stack.
                    self.nodes.places[node] = u32::MAX;
                    self.stack.push((node, data, 0));
                }
            }
            Metadata::String(text) => _ = self.strings.add(text),
            Metadata::Constant(constant) if self.wrapped_constants.add(constant) => {
                self.add_type(self.cx.constant_data(constant).ty);
                if self.cx.as_global(constant).is_none() {
                    self.constants.add(constant);
                }
            }
            _ => {}
        }
    }

    /// Gives the values their ids, now that all are known. `globals` are in the order of their records.
    pub fn finish(&mut self, globals: &[Global]) {
        let addresses = globals.iter().map(|&global| self.cx.global_address(global));
        for constant in addresses.chain(self.constants.items.iter().copied()) {
            self.value_ids[constant] = self.value_count as u32;
            self.value_count += 1;
        }
    }

    #[inline(always)]
    pub fn call_attributes(&self, site: CallSite) -> u64 {
        self.site_lists[site].into()
    }

    #[inline(always)]
    pub fn value(&self, constant: Constant) -> u64 {
        self.value_ids[constant].into()
    }

    #[inline(always)]
    pub fn value_count(&self) -> u64 {
        self.value_count
    }

    #[inline(always)]
    pub fn node(&self, node: Node) -> u64 {
        self.strings.len() + self.wrapped_constants.len() + self.nodes.id(node)
    }

    /// One more than the id of `metadata`, or 0 for what has none.
    #[inline(always)]
    pub fn metadata_plus_one(&self, metadata: Metadata) -> u64 {
        match metadata {
            Metadata::Node(node) => 1 + self.node(node),
            Metadata::String(text) => 1 + self.strings.id(text),
            Metadata::Constant(constant) => {
                1 + self.strings.len() + self.wrapped_constants.id(constant)
            }
            _ => 0,
        }
    }

    #[inline(always)]
    pub fn metadata_count(&self) -> u64 {
        self.strings.len() + self.wrapped_constants.len() + self.nodes.len()
    }
}
