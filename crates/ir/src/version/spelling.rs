//! How an older release spells what the IR holds. The readers go one way, and the writers of text
//! and of bitcode go the other.

use std::borrow::Cow;

use passwright_core::{Flags, keywords};

use super::{LlvmVersion, since};
use crate::{
    Attribute, AttributeList, AttributeSet, Captures, Constant, ConstantExpr, Context, Field,
    GepStep, Global, MemoryEffects, MemoryKind, MemoryUse, Metadata, Node, NodeData, NodeKind,
    NodeOperand, Op, RecordKind, Type,
};

keywords! {
    /// An attribute that LLVM has replaced. All but the first are those of a function.
    pub enum RetiredAttr {
        NoCapture = "nocapture",
        ReadNone = "readnone",
        ReadOnly = "readonly",
        WriteOnly = "writeonly",
        ArgMemOnly = "argmemonly",
        InaccessibleMemOnly = "inaccessiblememonly",
        InaccessibleMemOrArgMemOnly = "inaccessiblemem_or_argmemonly",
    }
}

impl RetiredAttr {
    /// What a function with this attribute may do to memory, if the attribute is about that.
    pub fn memory_effects(self) -> Option<MemoryEffects> {
        let only = |kind| MemoryEffects::NONE.with(kind, MemoryUse::ReadWrite);
        Some(match self {
            Self::NoCapture => return None,
            Self::ReadNone => MemoryEffects::NONE,
            Self::ReadOnly => MemoryEffects::everywhere(MemoryUse::Read),
            Self::WriteOnly => MemoryEffects::everywhere(MemoryUse::Write),
            Self::ArgMemOnly => only(MemoryKind::Argument),
            Self::InaccessibleMemOnly => only(MemoryKind::Inaccessible),
            Self::InaccessibleMemOrArgMemOnly => {
                only(MemoryKind::Argument) | only(MemoryKind::Inaccessible)
            }
        })
    }

    /// The attributes that say the most of `effects`: one for the access, and one for the place.
    fn covering(effects: MemoryEffects) -> impl Iterator<Item = Self> {
        use RetiredAttr::*;
        let covers = |old: &Self| old.memory_effects().is_some_and(|all| all & effects == effects);
        let access = [ReadNone, ReadOnly, WriteOnly].into_iter().find(covers);
        let place = [ArgMemOnly, InaccessibleMemOnly, InaccessibleMemOrArgMemOnly];
        let place = place.into_iter().find(covers).filter(|_| access != Some(ReadNone));
        access.into_iter().chain(place)
    }

    /// Whether some of these attributes say just `effects`.
    pub(super) fn can_say(effects: MemoryEffects) -> bool {
        let said = Self::covering(effects).filter_map(Self::memory_effects);
        said.fold(MemoryEffects::ANY, |all, more| all & more) == effects
    }
}

/// The `"frame-pointer"` that is `non-leaf`, and lets a leaf use the register for something else.
pub(super) const FREE_IN_LEAVES: &[u8] = b"non-leaf-no-reserve";

const DEVICE_KERNEL: &str = "DW_CC_LLVM_DeviceKernel";
/// What that was called before LLVM 21.
const OPENCL_KERNEL: &str = "DW_CC_LLVM_OpenCLKernel";

/// What the latest release calls a `word` of debug information.
pub fn present_word(word: &[u8]) -> &[u8] {
    if word == OPENCL_KERNEL.as_bytes() { DEVICE_KERNEL.as_bytes() } else { word }
}

/// An attribute as it is written for some release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpelledAttribute {
    /// One that the latest release has.
    Current(Attribute),
    /// One that LLVM has replaced since.
    Retired(RetiredAttr),
}

/// `effects` in a release that doesn't tell some kinds of memory apart. There, `errno` is other
/// memory and a target's state is inaccessible memory. Neither gets a label of its own.
pub(super) fn coarser_effects(mut effects: MemoryEffects, version: LlvmVersion) -> MemoryEffects {
    let mut merge = |part, whole| {
        let (of_part, other) = (effects.on(part), effects.on(MemoryKind::Other));
        if of_part != other {
            effects = effects | MemoryEffects::NONE.with(whole, of_part);
        }
    };
    let merged = [
        (22, MemoryKind::Target0, MemoryKind::Inaccessible),
        (22, MemoryKind::Target1, MemoryKind::Inaccessible),
        (21, MemoryKind::Errno, MemoryKind::Other),
    ];
    let merged = merged.into_iter().filter(|&(since, ..)| version.0 < since);
    merged.clone().for_each(|(_, part, whole)| merge(part, whole));
    merged.fold(effects, |effects, (_, part, _)| effects.with(part, effects.on(MemoryKind::Other)))
}

impl RecordKind {
    /// The record that a call of the function `name` stands for in older releases.
    pub fn of_intrinsic(name: &[u8]) -> Option<Self> {
        match name.strip_prefix(b"llvm.dbg.")? {
            b"value" | b"addr" => Some(Self::Value),
            b"declare" => Some(Self::Declare),
            b"assign" => Some(Self::Assign),
            b"label" => Some(Self::Label),
            _ => None,
        }
    }
}

impl LlvmVersion {
    /// Whether this release has debug records. Older ones call `llvm.dbg.value` and its kin.
    #[inline]
    pub fn has_debug_records(self) -> bool {
        self.0 >= since::DEBUG_RECORDS
    }

    /// Whether this release reads `splat (...)`.
    pub(crate) fn has_splats(self) -> bool {
        self.0 >= since::SPLATS
    }

    /// Whether `inrange` has byte offsets in this release. In older ones it marks an index.
    pub fn has_inrange_offsets(self) -> bool {
        self.0 >= since::INRANGE_OFFSETS
    }
}

/// What to write for the module's [version](Context::llvm_version).
impl Context {
    /// The attributes of `set`, without the hints that the version lacks.
    pub fn spelled_attributes(&self, set: AttributeSet) -> Vec<SpelledAttribute> {
        use SpelledAttribute::{Current, Retired};
        let (version, mut spelled) = (self.llvm_version, Vec::new());
        for &attribute in self.attributes(set) {
            let since = attribute.kind().map_or(since::ALWAYS, since::attribute);
            match attribute {
                Attribute::Memory(effects) if since.major <= version.0 => {
                    spelled.push(Current(Attribute::Memory(coarser_effects(effects, version))));
                }
                Attribute::Memory(effects) => {
                    let effects = coarser_effects(effects, version);
                    spelled.extend(RetiredAttr::covering(effects).map(Retired));
                }
                Attribute::String(key, value)
                    if version.0 < 22
                        && self.text(value) == FREE_IN_LEAVES
                        && self.text(key) == b"frame-pointer" =>
                {
                    spelled.push(Current(Attribute::String(key, self.symbol("non-leaf"))));
                }
                _ if since.major <= version.0 || !since.is_hint => spelled.push(Current(attribute)),
                Attribute::Captures(Captures::NONE) => {
                    spelled.push(Retired(RetiredAttr::NoCapture))
                }
                _ => {}
            }
        }
        spelled
    }

    /// Those of `flags` that the version has for `op` with a result of type `ty`.
    #[inline]
    pub fn spelled_flags(&self, op: Op, ty: Type, flags: Flags) -> Flags {
        if self.llvm_version == LlvmVersion::LATEST || flags.is_empty() {
            return flags;
        }
        let (new, since) = self.newer_flags(op, ty, flags);
        if self.llvm_version.0 < since { flags - new } else { flags }
    }

    /// Those of `flags` that LLVM 15 lacks, and the first release that has them.
    pub(super) fn newer_flags(&self, op: Op, ty: Type, flags: Flags) -> (Flags, u32) {
        let (new, since) = since::flags(op, || self.as_struct(ty).is_some());
        // `inbounds` has always meant `nusw` too.
        let implied = if flags.contains(Flags::INBOUNDS) { Flags::NUSW } else { Flags::empty() };
        ((flags & new) - implied, since)
    }

    /// What `node` is, without the hints that the version lacks.
    #[inline]
    pub fn spelled_node(&self, node: Node) -> Cow<'_, NodeData> {
        let data = self.node_data(node);
        if self.llvm_version == LlvmVersion::LATEST {
            return Cow::Borrowed(data);
        }
        let spelled = data.operands.iter().enumerate().filter_map(|(index, &operand)| {
            let (_, since) = self.newer_operand(data, index, operand);
            match operand {
                _ if since.is_hint && since.major > self.llvm_version.0 => None,
                (Some(Field::Cc), Metadata::Word(word))
                    if self.llvm_version.0 < 21 && self.text(word) == DEVICE_KERNEL.as_bytes() =>
                {
                    Some((operand.0, Metadata::Word(self.symbol(OPENCL_KERNEL))))
                }
                _ => Some(operand),
            }
        });
        if spelled.clone().eq(data.operands.iter().copied()) {
            return Cow::Borrowed(data);
        }
        Cow::Owned(NodeData { operands: spelled.collect(), ..*data })
    }

    /// The name and the age of the operand `index` of `data`.
    #[inline]
    pub(super) fn newer_operand(
        &self,
        data: &NodeData,
        index: usize,
        operand: NodeOperand,
    ) -> (&'static str, since::Since) {
        let is = |value, text: &str| match value {
            Metadata::String(symbol) | Metadata::Word(symbol) => {
                self.text(symbol) == text.as_bytes()
            }
            _ => false,
        };
        match operand {
            (Some(Field::NameTableKind), value) if is(value, "Apple") => {
                ("nameTableKind: Apple", since::hint(17))
            }
            (Some(field @ (Field::Size | Field::Offset)), Metadata::Node(_)) => {
                (field.keyword(), since::needs(21))
            }
            (Some(field), _) => (field.keyword(), since::field(data.kind, field)),
            // This says that the weights come from `__builtin_expect`.
            (None, value)
                if index == 1
                    && is(value, "expected")
                    && is(data.operands[0].1, "branch_weights") =>
            {
                ("!\"expected\"", since::hint(19))
            }
            _ => ("", since::ALWAYS),
        }
    }

    /// The intrinsic that stands for a record of `kind` in older releases, declared if need be.
    pub fn debug_intrinsic(&self, kind: RecordKind) -> Global {
        let (name, arguments) = match kind {
            RecordKind::Value | RecordKind::DeclareValue => ("llvm.dbg.value", 3),
            RecordKind::Declare => ("llvm.dbg.declare", 3),
            RecordKind::Assign => ("llvm.dbg.assign", 6),
            RecordKind::Label => ("llvm.dbg.label", 1),
        };
        let signature = self.function_type(Type::VOID, &[Type::METADATA; 6][..arguments]);
        self.declare_intrinsic(name, signature, AttributeList::default())
    }

    /// Whether `global` is a debug intrinsic that the version has no use for, and isn't written.
    pub fn is_spare_debug_intrinsic(&self, global: Global) -> bool {
        self.llvm_version.has_debug_records()
            && RecordKind::of_intrinsic(self.global_name(global)).is_some()
            && self.global(global).as_function().is_some()
    }

    /// The expression of the record that stands for `llvm.dbg.addr` with an empty expression.
    pub fn dereference_expression(&self) -> Node {
        let operands = [(None, Metadata::Word(self.symbol("DW_OP_deref")))].into();
        self.node(NodeData { kind: NodeKind::Expression, distinct: false, operands })
    }

    /// The offsets that `inrange` before the index `marked` means, in a `getelementptr` into
    /// `source` with these `indices`: the part that this index selects, from the result.
    pub fn range_of_index(
        &self,
        source: Type,
        indices: &[Constant],
        marked: usize,
    ) -> Option<(i64, i64)> {
        let mut part = source;
        for &index in indices.get(1..=marked)? {
            let field = if self.as_struct(part).is_some() { self.field_index(index)? } else { 0 };
            part = self.member_type(part, field.into())?;
        }
        let mut start = 0i64;
        for step in self.gep_steps(source, indices.iter().map(|&it| it.into())).skip(marked + 1) {
            start = start.checked_sub(match step? {
                GepStep::Field(offset) => offset,
                GepStep::Elements { index, size } => {
                    self.as_int(index)?.to_i64()?.checked_mul(size)?
                }
            })?;
        }
        let end = start.checked_add(self.alloc_size(part)?.try_into().ok()?)?;
        (start < end).then_some((start, end))
    }

    /// The index of `expr` that older releases mark to say its `inrange`, if one does.
    pub fn index_in_range(&self, expr: &ConstantExpr) -> Option<usize> {
        let (Op::GetElementPtr(source), Some(range)) = (expr.op, expr.in_range) else {
            return None;
        };
        let indices = expr.operands.get(1..)?;
        (0..indices.len())
            .rfind(|&index| self.range_of_index(source, indices, index) == Some(range))
    }
}
