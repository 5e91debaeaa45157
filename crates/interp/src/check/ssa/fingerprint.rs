//! Hashes of code that mean the same in any context. They leave out names, debug information and
//! hints.

use std::hash::{Hash, Hasher};

use cranelift_entity::SecondaryMap;
use hashbrown::{HashMap, HashSet};
use passwright_ir::{
    Attribute, AttributeList, Block, Constant, ConstantKind, Context, Function, Global, GlobalKind,
    Inst, Metadata, Module, Node, Op, Type, TypeData, UnnamedAddr, Value, ValueKind,
};

use super::unmodelled::{is_hint, is_hint_metadata, loop_promises};
use crate::choices::{hash_bytes, mix};
use crate::ssa::shape::DEEPEST;

/// The hash of something that holds no ids.
pub(super) fn plain(value: impl Hash) -> u64 {
    struct Mixer(u64);
    impl Hasher for Mixer {
        fn write(&mut self, bytes: &[u8]) {
            self.0 = mix(self.0, hash_bytes(bytes));
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }
    let mut mixer = Mixer(0);
    value.hash(&mut mixer);
    mixer.0
}

pub(super) struct Fingerprints<'a> {
    pub cx: &'a Context,
    module: Option<&'a Module>,
    /// The variables whose initialisers lead to one that changed. They hash differently in each version.
    pub reaching_changes: Option<&'a HashSet<Global>>,
    types: HashMap<Type, u64>,
    constants: HashMap<Constant, u64>,
    nodes: HashMap<Node, u64>,
    /// Whether a distinct node hashes as its place among those that were met, and not as its operands.
    numbers_nodes: bool,
    depth: u32,
}

impl<'a> Fingerprints<'a> {
    pub fn new(cx: &'a Context, module: Option<&'a Module>) -> Self {
        Self {
            cx,
            module,
            reaching_changes: None,
            types: HashMap::new(),
            constants: HashMap::new(),
            nodes: HashMap::new(),
            numbers_nodes: true,
            depth: 0,
        }
    }

    /// Hashes the parts of something. What is nested too deeply to run is told apart by `id`.
    fn nested(&mut self, id: impl Hash, parts: impl FnOnce(&mut Self) -> u64) -> u64 {
        if self.depth > 2 * DEEPEST {
            return plain(id);
        }
        self.depth += 1;
        let hash = parts(self);
        self.depth -= 1;
        hash
    }

    fn all<T>(
        &mut self,
        seed: u64,
        items: impl IntoIterator<Item = T>,
        each: fn(&mut Self, T) -> u64,
    ) -> u64 {
        items.into_iter().fold(seed, |hash, item| mix(hash, each(self, item)))
    }

    pub fn ty(&mut self, ty: Type) -> u64 {
        if let Some(&hash) = self.types.get(&ty) {
            return hash;
        }
        let hash = self.nested(ty, |this| match this.cx.type_data(ty) {
            TypeData::Vector(vector) => {
                mix(this.ty(vector.element), plain((vector.lanes, vector.scalable)))
            }
            TypeData::Array(element, len) => mix(this.ty(*element), *len),
            TypeData::Struct(data) => {
                this.all(data.is_packed().into(), data.fields().iter().copied(), Self::ty)
            }
            TypeData::Function(signature) => {
                let result = mix(this.ty(signature.result()), signature.is_variadic().into());
                this.all(result, signature.params().iter().copied(), Self::ty)
            }
            _ => plain(this.cx.display_type(ty)),
        });
        // Two data layouts are as good as one for code whose types they lay out alike.
        let (cx, layout) = (self.cx, self.cx.data_layout());
        let space =
            cx.address_space(ty).map(|it| (layout.index_bits(it), layout.is_non_integral(it)));
        let hash =
            mix(hash, plain((cx.alloc_size(ty), cx.type_layout(ty).map(|it| it.align), space)));
        *self.types.entry(ty).or_insert(hash)
    }

    /// Whether only the contents of `global` matter, and not its name or its address.
    pub fn is_anonymous(&self, global: Global) -> bool {
        let data = self.cx.global(global);
        data.constant_contents().is_some()
            && data.linkage.is_local()
            && data.unnamed_addr == Some(UnnamedAddr::Everywhere)
    }

    /// Whether `global` is anonymous, and its contents name no other.
    pub fn is_anonymous_string(&self, global: Global) -> bool {
        let is_flat = |contents| {
            self.cx.constant_data(contents).kind.operands().is_empty()
                && self.cx.as_global(contents).is_none()
        };
        self.is_anonymous(global) && self.cx.global(global).constant_contents().is_some_and(is_flat)
    }

    pub fn name(&self, global: Global) -> u64 {
        match self.cx.global_name(global) {
            [] => plain(self.cx.display_global(global)),
            name => hash_bytes(name),
        }
    }

    /// Everything about a global that gives it meaning, but its name, its alignment and its body.
    pub fn header(&mut self, global: Global) -> u64 {
        let data = self.cx.global(global);
        let own = match &data.kind {
            GlobalKind::Variable(variable) => {
                self.all(variable.is_constant.into(), variable.initializer, Self::constant)
            }
            GlobalKind::Function(header) => mix(
                plain(header.convention),
                self.attributes(&header.attributes, self.cx.signature(global).params().len()),
            ),
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => self.constant(*target),
            _ => unreachable!("there is no other kind of global"),
        };
        mix(own, self.ty(data.value_type))
    }

    /// A global as an operand. Code changes when a variable or a callee that it names does. Inside an
    /// initialiser only a string is looked into, because other globals may form cycles.
    fn global(&mut self, global: Global, shallow: bool) -> u64 {
        let is_intrinsic = self.cx.intrinsic(global).is_some();
        match self.is_anonymous(global) {
            true if shallow && self.is_anonymous_string(global) => self.header(global),
            _ if shallow || is_intrinsic => self.name(global),
            true => self.definition(global),
            false => mix(self.name(global), self.definition(global)),
        }
    }

    /// The [header](Self::header) of a global, with all that its initialiser leads to.
    pub fn definition(&mut self, global: Global) -> u64 {
        let reaches_change = self.reaching_changes.is_some_and(|set| set.contains(&global));
        mix(self.header(global), reaches_change.into())
    }

    pub fn constant(&mut self, constant: Constant) -> u64 {
        if let Some(&hash) = self.constants.get(&constant) {
            return hash;
        }
        let (cx, data) = (self.cx, self.cx.constant_data(constant));
        let hash = self.nested(constant, |this| {
            let own = match &data.kind {
                ConstantKind::Global(global)
                | ConstantKind::DsoLocalEquivalent(global)
                | ConstantKind::NoCfi(global) => this.global(*global, true),
                ConstantKind::BlockAddress(function, label) => {
                    let body = this.module.and_then(|module| module.function(*function));
                    let place = body.map(|body| {
                        body.blocks().position(|block| Some(block) == body.labelled_block(*label))
                    });
                    mix(
                        this.name(*function),
                        place.map_or_else(|| hash_bytes(cx.text(*label)), plain),
                    )
                }
                ConstantKind::Expr(expr) => {
                    mix(this.op(expr.op, 0), plain((expr.flags, expr.in_range)))
                }
                ConstantKind::InlineAsm(asm) => {
                    let flags = [asm.side_effect, asm.align_stack, asm.intel_dialect, asm.unwind];
                    plain((cx.text(asm.template), cx.text(asm.constraints), flags))
                }
                &ConstantKind::Metadata(value) => this.metadata(value),
                kind @ (ConstantKind::Int(_) | ConstantKind::Float(_) | ConstantKind::Bytes(_)) => {
                    plain(kind)
                }
                kind => plain(std::mem::discriminant(kind)),
            };
            let seed = mix(own, this.ty(data.ty));
            this.all(seed, data.kind.operands().iter().copied(), Self::constant)
        });
        *self.constants.entry(constant).or_insert(hash)
    }

    /// A constant as an operand, with the definitions of the variables that it points into.
    fn operand(&mut self, constant: Constant) -> u64 {
        match &self.cx.constant_data(constant).kind {
            ConstantKind::Global(global) => self.global(*global, false),
            ConstantKind::Expr(expr) => self.nested(constant, |this| {
                let own = mix(
                    this.op(expr.op, 0),
                    mix(
                        this.ty(this.cx.constant_data(constant).ty),
                        plain((expr.flags, expr.in_range)),
                    ),
                );
                this.all(own, expr.operands.iter().copied(), Self::operand)
            }),
            ConstantKind::Aggregate(members) => self.nested(constant, |this| {
                let own = this.constant(constant);
                this.all(own, members.iter().copied(), Self::operand)
            }),
            _ => self.constant(constant),
        }
    }

    fn attributes(&mut self, list: &AttributeList, params: usize) -> u64 {
        let sets = [list.function, list.result]
            .into_iter()
            .chain((0..params).map(|index| list.param(index)));
        self.all(0, sets, |this, set| {
            let meaningful = this.cx.attributes(set).iter().filter(|&&it| !is_hint(this.cx, it));
            // A sum, because their order means nothing.
            meaningful.fold(0, |sum: u64, &attribute| sum.wrapping_add(this.attribute(attribute)))
        })
    }

    pub fn attribute(&mut self, attribute: Attribute) -> u64 {
        match attribute {
            Attribute::Type(kind, ty) => mix(kind as u64, self.ty(ty)),
            Attribute::Text(kind, text) => plain((kind, self.cx.text(text))),
            Attribute::Range(low, end) => self.all(0, [low, end], Self::constant),
            Attribute::Initializes(ranges) => self.constant(ranges),
            Attribute::String(key, value) => plain((self.cx.text(key), self.cx.text(value))),
            other => plain(other),
        }
    }

    /// Metadata by its operands alone, however many nodes were met before it.
    pub fn contents(&self, value: Metadata) -> u64 {
        Self { numbers_nodes: false, ..Self::new(self.cx, self.module) }.metadata(value)
    }

    fn node(&mut self, node: Node) -> u64 {
        if let Some(&hash) = self.nodes.get(&node) {
            return hash;
        }
        // A scope refers to itself, and finds this. Two scopes differ only in being two.
        let data = self.cx.node_data(node);
        let number = if data.distinct && self.numbers_nodes { self.nodes.len() as u64 } else { 0 };
        self.nodes.insert(node, 0);
        let hash = self.nested(node, |this| this.all(number + 1, data.values(), Self::metadata));
        self.nodes.insert(node, hash);
        hash
    }

    fn metadata(&mut self, value: Metadata) -> u64 {
        match value {
            Metadata::Node(node) => self.node(node),
            Metadata::String(text) => hash_bytes(self.cx.text(text)),
            Metadata::Constant(constant) => self.constant(constant),
            _ => 0,
        }
    }

    fn op(&mut self, op: Op, operands: usize) -> u64 {
        let cx = self.cx;
        let access = |access: passwright_ir::Access| {
            plain((
                access.align,
                access.volatile,
                access.ordering,
                access.scope.name().map(|name| cx.text(name)),
            ))
        };
        let detail = match op {
            Op::Alloca(alloca) => {
                mix(self.ty(alloca.ty), plain((alloca.align, alloca.in_alloca, alloca.swift_error)))
            }
            Op::Load(how) | Op::Store(how) | Op::Fence(how) => access(how),
            Op::CmpXchg { access: how, failure, weak } => mix(access(how), plain((failure, weak))),
            Op::AtomicRmw(op, how) => mix(access(how), op as u64),
            Op::GetElementPtr(ty) => self.ty(ty),
            Op::ShuffleVector(list) | Op::ExtractValue(list) | Op::InsertValue(list) => {
                plain(cx.index_list(list))
            }
            Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) => {
                let info = cx.call_info(site);
                let bundles: Vec<_> =
                    info.bundles.iter().map(|&(tag, count)| (cx.text(tag), count)).collect();
                mix(
                    mix(self.ty(info.signature), self.attributes(&info.attributes, operands)),
                    plain((info.convention, info.tail, bundles)),
                )
            }
            other => plain(other),
        };
        mix(hash_bytes(op.keyword().as_bytes()), detail)
    }

    /// An instruction, with `local` for the hash of each operand that is an instruction or a block.
    fn inst(&mut self, function: &Function, inst: Inst, local: impl Fn(Value) -> u64) -> u64 {
        let (data, operands) = (function.inst(inst), function.operands(inst));
        let mut hash =
            mix(mix(self.op(data.op, operands.len()), self.ty(data.ty)), data.flags.bits().into());
        for &(kind, node) in self.cx.attachment_list(data.attachments) {
            if !is_hint_metadata(self.cx, kind) {
                hash = hash.wrapping_add(mix(hash_bytes(self.cx.text(kind.0)), self.node(node)));
            }
        }
        if data.op.is_terminator() {
            hash = loop_promises(self.cx, function, inst)
                .map(hash_bytes)
                .fold(hash, u64::wrapping_add);
        }
        let mut step = |hash, &operand: &Value| match operand.kind() {
            ValueKind::Constant(constant) => mix(hash, self.operand(constant)),
            ValueKind::Param(param) => mix(hash, param.index() as u64),
            _ => mix(hash, local(operand)),
        };
        // The order of a phi's inputs means nothing.
        let group = if data.op == Op::Phi { 2 } else { operands.len().max(1) };
        let groups = operands.chunks(group).map(|group| group.iter().fold(hash, &mut step));
        groups.fold(hash, u64::wrapping_add)
    }

    /// A whole body, unreachable blocks included, with its header.
    pub fn function(&mut self, function: &Function) -> u64 {
        let values =
            function.blocks().map(Value::from).chain(function.all_insts().map(Value::from));
        let numbers: HashMap<Value, u64> = values.zip(1 << 32..).collect();
        let header = self.header(function.global());
        function.all_insts().fold(header, |hash, inst| {
            mix(hash, self.inst(function, inst, |value| numbers.get(&value).copied().unwrap_or(0)))
        })
    }

    /// Two hashes of each reachable block, in reverse postorder: of its own instructions, and also of
    /// all that their operands are computed from, short of loops, and the blocks that it leads to.
    pub fn blocks(&mut self, function: &Function) -> Vec<[u64; 2]> {
        let order = function.dominators().reverse_postorder();
        let (mut values, mut outlines) =
            (SecondaryMap::<Inst, u64>::new(), SecondaryMap::<Block, u64>::new());
        for &block in order {
            outlines[block] = function.insts(block).fold(0, |hash, inst| {
                mix(hash, hash_bytes(function.op(inst).keyword().as_bytes()))
            });
        }
        let of_block = |&block: &Block| {
            function.insts(block).fold([0; 2], |[own, whole], inst| {
                let local = |value: Value| {
                    value.as_inst().map_or_else(
                        || value.as_block().map_or(0, |block| outlines[block]),
                        |inst| values[inst],
                    )
                };
                values[inst] = self.inst(function, inst, local);
                [mix(own, self.inst(function, inst, |_| 0)), mix(whole, values[inst])]
            })
        };
        order.iter().map(of_block).collect()
    }
}
