//! The body of a function: its storage and the queries on it.

mod analyses;
mod blocks;
mod compact;
mod debug;
mod layout;
mod phis;
mod uses;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use hashbrown::HashMap;
use passwright_core::{Flags, Position};

pub use debug::{Assignment, RecordData, RecordKind};
pub use layout::InsertPoint;
pub use uses::Use;

use crate::{
    AttachmentKind, Attachments, Block, Context, Global, Inst, Node, Op, Param, Symbol, Type,
    Value, ValueKind,
};
use uses::{Link, Slot};

/// The body of one function. Its name, signature and attributes are in the [`Context`].
///
/// Until [`Function::compact`], ids are never reused: an erased instruction or a removed block keeps its id, and can still be
/// asked about. Every edit keeps the use lists right, and an edit of the control-flow graph drops
/// the cached analyses.
#[derive(Clone)]
pub struct Function {
    global: Global,
    params: PrimaryMap<Param, ParamNode>,
    insts: PrimaryMap<Inst, InstNode>,
    blocks: PrimaryMap<Block, BlockNode>,
    first_block: PackedOption<Block>,
    last_block: PackedOption<Block>,
    /// The operands of all instructions, each instruction's in one run.
    operands: Vec<Value>,
    /// For each of `operands`, its place in a use list.
    links: Vec<Link>,
    names: Names,
    labels: HashMap<Symbol, Block>,
    debug: debug::Records,
    analyses: analyses::Analyses,
    revision: u64,
}

/// An instruction apart from its operands and its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InstData {
    /// What it does.
    pub op: Op,
    /// The type of its result, or `void`.
    pub ty: Type,
    /// Its flags.
    pub flags: Flags,
    /// Its metadata, except `!dbg`.
    pub attachments: Attachments,
    /// Where it is in the input. A new instruction takes the position of the one that it replaces.
    pub position: Position,
    location: PackedOption<Node>,
}

impl InstData {
    /// An instruction with no flags, metadata or position.
    #[inline]
    pub fn new(op: Op, ty: Type) -> Self {
        let (attachments, position) = (Attachments::NONE, Position::UNKNOWN);
        Self { op, ty, flags: Flags::empty(), attachments, position, location: None.into() }
    }

    /// Its `!dbg` location.
    #[inline]
    pub fn location(&self) -> Option<Node> {
        self.location.expand()
    }

    /// Sets its `!dbg` location.
    #[inline]
    pub fn set_location(&mut self, location: Option<Node>) {
        self.location = location.into();
    }
}

#[derive(Clone)]
struct InstNode {
    data: InstData,
    first_operand: u32,
    operand_count: u32,
    first_use: PackedOption<Slot>,
    /// None once the instruction is erased.
    block: PackedOption<Block>,
    prev: PackedOption<Inst>,
    next: PackedOption<Inst>,
    name: PackedOption<Name>,
    /// Grows along the block, with gaps.
    order: u64,
}

#[derive(Clone)]
struct ParamNode {
    ty: Type,
    first_use: PackedOption<Slot>,
    name: PackedOption<Name>,
}

#[derive(Clone, Default)]
struct BlockNode {
    first: PackedOption<Inst>,
    last: PackedOption<Inst>,
    prev: PackedOption<Block>,
    next: PackedOption<Block>,
    /// Uses by terminators, which are the edges into the block.
    first_edge: PackedOption<Slot>,
    first_phi_use: PackedOption<Slot>,
    name: PackedOption<Name>,
    label: PackedOption<Symbol>,
    placed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Name(u32);
cranelift_entity::entity_impl!(Name);

#[derive(Clone, Default)]
struct Names {
    bytes: Vec<u8>,
    /// Where each name ends in `bytes`.
    ends: Vec<u32>,
    may_clash: bool,
}

impl Function {
    /// An empty body for the function `global`.
    ///
    /// # Panics
    /// If `global` is not a function.
    pub fn new(cx: &Context, global: Global) -> Self {
        Self::with_params(global, cx.signature(global).params())
    }

    /// An empty body for `global`, whose header the context need not have yet.
    pub fn with_params(global: Global, params: &[Type]) -> Self {
        let param = |&ty| ParamNode { ty, first_use: None.into(), name: None.into() };
        Self {
            global,
            params: params.iter().map(param).collect(),
            insts: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            first_block: None.into(),
            last_block: None.into(),
            operands: Vec::new(),
            links: Vec::new(),
            names: Names::default(),
            labels: HashMap::new(),
            debug: debug::Records::default(),
            analyses: analyses::Analyses::default(),
            revision: 0,
        }
    }

    /// Makes room for about this many more instructions.
    pub fn reserve(&mut self, insts: usize) {
        // Without some room to spare, the first phi that a pass adds would double the tables.
        let insts = insts + insts / 8 + 2;
        self.insts.reserve_exact(insts);
        self.operands.reserve_exact(2 * insts);
        self.links.reserve_exact(2 * insts);
    }

    /// The global that this is the body of.
    #[inline]
    pub fn global(&self) -> Global {
        self.global
    }

    /// Makes this a body for `global`. The parameters, and any `blockaddress`, are the caller's to
    /// mend.
    pub fn set_global(&mut self, global: Global) {
        self.global = global;
        self.revision += 1;
    }

    /// A number that grows with every edit.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The parameters.
    pub fn params(&self) -> impl DoubleEndedIterator<Item = Param> + ExactSizeIterator + use<> {
        self.params.keys()
    }

    /// The parameter `index`, counted from 0.
    ///
    /// # Panics
    /// If there is no such parameter.
    pub fn param(&self, index: usize) -> Value {
        assert!(index < self.params.len(), "the function has no parameter {index}");
        Param::new(index).into()
    }

    /// A number above the index of every instruction, for sizing side tables.
    #[inline]
    pub fn inst_bound(&self) -> usize {
        self.insts.len()
    }

    /// A number above the index of every block, for sizing side tables.
    #[inline]
    pub fn block_bound(&self) -> usize {
        self.blocks.len()
    }

    /// Everything about `inst` but its operands and its place.
    #[inline]
    pub fn inst(&self, inst: Inst) -> &InstData {
        &self.insts[inst].data
    }

    /// Changes the operation, type, flags or metadata of `inst`.
    ///
    /// # Panics
    /// If the edit makes a phi or a terminator of another instruction, or the reverse.
    #[inline]
    pub fn edit_inst(&mut self, inst: Inst, edit: impl FnOnce(&mut InstData)) {
        let role = |data: &InstData| (data.op == Op::Phi, data.op.is_terminator());
        let data = &mut self.insts[inst].data;
        let before = role(data);
        edit(data);
        assert_eq!(
            before,
            role(data),
            "an edit can't change whether this is a phi or a terminator"
        );
        self.revision += 1;
    }

    /// What `inst` does.
    #[inline]
    pub fn op(&self, inst: Inst) -> Op {
        self.insts[inst].data.op
    }

    /// The node of `kind` that is attached to `inst`.
    #[inline]
    pub fn attachment(&self, cx: &Context, inst: Inst, kind: AttachmentKind) -> Option<Node> {
        let data = self.inst(inst);
        if kind == AttachmentKind::DBG {
            data.location()
        } else {
            cx.attachment(data.attachments, kind)
        }
    }

    /// Attaches `node` to `inst` as its metadata of `kind`, or removes that metadata.
    pub fn set_attachment(
        &mut self,
        cx: &Context,
        inst: Inst,
        kind: AttachmentKind,
        node: Option<Node>,
    ) {
        self.edit_inst(inst, |data| match kind {
            AttachmentKind::DBG => data.set_location(node),
            _ => data.attachments = cx.with_attachment(data.attachments, kind, node),
        });
    }

    /// The type of `value`.
    #[inline]
    pub fn value_type(&self, cx: &Context, value: impl Into<Value>) -> Type {
        match value.into().kind() {
            ValueKind::Inst(inst) => self.insts[inst].data.ty,
            ValueKind::Param(param) => self.params[param].ty,
            ValueKind::Constant(constant) => cx.constant_data(constant).ty,
            ValueKind::Block(_) => Type::LABEL,
        }
    }

    /// The name of an instruction, parameter or block. It is empty if the value only has a number.
    #[inline]
    pub fn name(&self, value: impl Into<Value>) -> &[u8] {
        let name = match value.into().kind() {
            ValueKind::Inst(inst) => self.insts[inst].name,
            ValueKind::Param(param) => self.params[param].name,
            ValueKind::Block(block) => self.blocks[block].name,
            ValueKind::Constant(_) => None.into(),
        };
        let Some(Name(index)) = name.expand() else { return &[] };
        let start = index.checked_sub(1).map_or(0, |before| self.names.ends[before as usize]);
        &self.names.bytes[start as usize..self.names.ends[index as usize] as usize]
    }

    /// Names an instruction, parameter or block, and ignores a constant. The printer adds a suffix
    /// to a name that is taken.
    pub fn set_name(&mut self, value: impl Into<Value>, name: impl AsRef<[u8]>) {
        self.names.may_clash |= !name.as_ref().is_empty();
        self.set_unique_name(value.into(), name.as_ref());
    }

    /// Like [`Function::set_name`], for a reader that knows that no other value has the name.
    #[inline]
    pub fn set_unique_name(&mut self, value: Value, name: &[u8]) {
        let slot = match value.kind() {
            ValueKind::Inst(inst) => &mut self.insts[inst].name,
            ValueKind::Param(param) => &mut self.params[param].name,
            ValueKind::Block(block) => &mut self.blocks[block].name,
            ValueKind::Constant(_) => return,
        };
        *slot = (!name.is_empty()).then(|| Name::new(self.names.ends.len())).into();
        if slot.is_some() {
            self.names.bytes.extend_from_slice(name);
            self.names.ends.push(self.names.bytes.len() as u32);
        }
    }

    /// Whether any value has ever had a name.
    pub fn has_names(&self) -> bool {
        !self.names.ends.is_empty()
    }

    pub(crate) fn names_may_clash(&self) -> bool {
        self.names.may_clash
    }
}
