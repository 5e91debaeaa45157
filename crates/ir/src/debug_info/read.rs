//! Reads the nodes that describe a program. Each reader gives `None` for a node of another kind.

use std::iter::successors;

use crate::{Context, Field, Metadata, Node, NodeData, NodeKind};

/// Chains of scopes and of types are followed this far, since an input may have a cycle of them.
const LONGEST_CHAIN: usize = 1024;

/// Single fields of debug information.
impl Context {
    /// The `field` of `node`, if it is a node.
    pub fn node_field(&self, node: Node, field: Field) -> Option<Node> {
        self.node_data(node).field(field)?.as_node()
    }

    /// The `field` of `node`, if it is a string, or a word such as `DW_TAG_member`.
    pub fn text_field(&self, node: Node, field: Field) -> Option<&[u8]> {
        match self.node_data(node).field(field)? {
            Metadata::String(text) | Metadata::Word(text) => Some(self.text(text)),
            _ => None,
        }
    }

    /// The `field` of `node`, if it is a number that fits `T`.
    pub fn integer_field<T: TryFrom<i128>>(&self, node: Node, field: Field) -> Option<T> {
        self.metadata_integer(self.node_data(node).field(field)?)?.try_into().ok()
    }

    /// `!DIExpression()`, which says that a value or an address is the variable's as it stands.
    pub fn empty_expression(&self) -> Node {
        self.node(NodeData { kind: NodeKind::Expression, ..NodeData::tuple([]) })
    }

    /// The subprogram that `scope` is or is in.
    pub fn subprogram_of(&self, scope: Node) -> Option<Node> {
        let scopes = successors(Some(scope), |&inner| self.node_field(inner, Field::Scope));
        scopes.take(LONGEST_CHAIN).find(|&it| self.node_data(it).kind == NodeKind::Subprogram)
    }
}

/// A `DIFile`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile<'a> {
    /// The path, which may be relative.
    pub name: &'a [u8],
    /// What a relative path starts from.
    pub directory: &'a [u8],
}

impl<'a> SourceFile<'a> {
    /// Reads `node`.
    pub fn of(cx: &'a Context, node: Node) -> Option<Self> {
        let name = cx.text_field(node, Field::Filename)?;
        Some(Self { name, directory: cx.text_field(node, Field::Directory).unwrap_or_default() })
    }
}

/// A `DILocation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLocation {
    /// The line, from 1, or 0 for code that belongs to none.
    pub line: u32,
    /// The column, from 1, or 0.
    pub column: u32,
    /// The subprogram or the block.
    pub scope: Node,
    /// The location of the call, if the code was inlined.
    pub inlined_at: Option<Node>,
}

impl SourceLocation {
    /// Reads `node`.
    pub fn of(cx: &Context, node: Node) -> Option<Self> {
        (cx.node_data(node).kind == NodeKind::Location).then_some(())?;
        Some(Self {
            line: cx.integer_field(node, Field::Line).unwrap_or(0),
            column: cx.integer_field(node, Field::Column).unwrap_or(0),
            scope: cx.node_field(node, Field::Scope)?,
            inlined_at: cx.node_field(node, Field::InlinedAt),
        })
    }

    /// The file that the line is in.
    pub fn file<'a>(&self, cx: &'a Context) -> Option<SourceFile<'a>> {
        SourceFile::of(cx, cx.node_field(self.scope, Field::File)?)
    }

    /// The name of the function that the line is in.
    pub fn function_name<'a>(&self, cx: &'a Context) -> Option<&'a [u8]> {
        cx.text_field(cx.subprogram_of(self.scope)?, Field::Name)
    }
}

/// A `DILocalVariable` or a `DIGlobalVariable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceVariable<'a> {
    /// The name, which may be empty.
    pub name: &'a [u8],
    /// The line that declares it, or 0.
    pub line: u32,
    /// Where it can be seen.
    pub scope: Option<Node>,
    /// Its type.
    pub ty: Option<SourceType<'a>>,
    /// Which parameter it is, from 1.
    pub parameter: Option<u16>,
}

impl<'a> SourceVariable<'a> {
    /// Reads `node`, or the variable of a `DIGlobalVariableExpression`.
    pub fn of(cx: &'a Context, node: Node) -> Option<Self> {
        let node = cx.node_field(node, Field::Var).unwrap_or(node);
        let kind = cx.node_data(node).kind;
        matches!(kind, NodeKind::LocalVariable | NodeKind::GlobalVariable).then(|| Self {
            name: cx.text_field(node, Field::Name).unwrap_or_default(),
            line: cx.integer_field(node, Field::Line).unwrap_or(0),
            scope: cx.node_field(node, Field::Scope),
            ty: cx.node_field(node, Field::Type).and_then(|ty| SourceType::of(cx, ty)),
            parameter: cx.integer_field(node, Field::Arg).filter(|&number| number > 0),
        })
    }
}

/// A type of the source language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceType<'a> {
    /// The name, which may be empty.
    pub name: &'a [u8],
    /// The size, if it is known.
    pub size_in_bits: Option<u64>,
    /// The node of the type, or of what it stands for if it is a typedef or has a qualifier.
    pub underlying: Node,
}

impl<'a> SourceType<'a> {
    /// Reads `node`.
    pub fn of(cx: &'a Context, node: Node) -> Option<Self> {
        cx.node_data(node).kind.is_type().then_some(())?;
        let size = |ty| cx.integer_field::<u64>(ty, Field::Size).filter(|&bits| bits > 0);
        let behind = |&ty: &Node| {
            let is_pointer = || {
                let tag = cx.text_field(ty, Field::Tag).unwrap_or_default();
                tag.ends_with(b"pointer_type") || tag.ends_with(b"reference_type")
            };
            let is_wrapper = cx.node_data(ty).kind == NodeKind::DerivedType
                && size(ty).is_none()
                && !is_pointer();
            cx.node_field(ty, Field::BaseType).filter(|_| is_wrapper)
        };
        let underlying = successors(Some(node), behind).take(LONGEST_CHAIN).last()?;
        let name = cx.text_field(node, Field::Name).unwrap_or_default();
        Some(Self { name, size_in_bits: size(underlying), underlying })
    }

    /// The fields of a struct, a class or a union.
    pub fn fields(&self, cx: &'a Context) -> impl Iterator<Item = SourceField<'a>> + use<'a> {
        let elements = cx.node_field(self.underlying, Field::Elements).into_iter();
        let elements = elements.flat_map(|list| cx.node_data(list).values());
        elements.filter_map(|element| SourceField::of(cx, element.as_node()?))
    }
}

/// A field of a [`SourceType`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceField<'a> {
    /// The name, which may be empty.
    pub name: &'a [u8],
    /// Where it starts.
    pub offset_in_bits: u64,
    /// The size, if it is known.
    pub size_in_bits: Option<u64>,
    /// Its type.
    pub ty: Option<SourceType<'a>>,
}

impl<'a> SourceField<'a> {
    /// Reads `node`.
    pub fn of(cx: &'a Context, node: Node) -> Option<Self> {
        (cx.text_field(node, Field::Tag)? == b"DW_TAG_member").then(|| Self {
            name: cx.text_field(node, Field::Name).unwrap_or_default(),
            offset_in_bits: cx.integer_field(node, Field::Offset).unwrap_or(0),
            size_in_bits: cx.integer_field(node, Field::Size),
            ty: cx.node_field(node, Field::BaseType).and_then(|ty| SourceType::of(cx, ty)),
        })
    }
}

/// The part of a variable that a debug record is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment {
    /// Where it starts in the variable.
    pub offset_in_bits: u64,
    /// Its size.
    pub size_in_bits: u64,
}

impl Fragment {
    const OPERATION: &str = "DW_OP_LLVM_fragment";

    /// The part that the `DIExpression` `node` picks, if it does nothing else.
    pub fn of(cx: &Context, node: Node) -> Option<Self> {
        let [(_, Metadata::Word(operation)), (_, offset), (_, size)] =
            cx.node_data(node).operands[..]
        else {
            return None;
        };
        let number = |operand| cx.metadata_integer(operand)?.try_into().ok();
        (cx.text(operation) == Self::OPERATION.as_bytes()).then_some(())?;
        Some(Self { offset_in_bits: number(offset)?, size_in_bits: number(size)? })
    }

    /// The `DIExpression` that picks this part.
    pub fn expression(self, cx: &Context) -> Node {
        let [offset, size] =
            [self.offset_in_bits, self.size_in_bits].map(|it| cx.metadata_number(it.into()));
        let operands = [Metadata::Word(cx.symbol(Self::OPERATION)), offset, size];
        cx.node(NodeData { kind: NodeKind::Expression, ..NodeData::tuple(operands) })
    }
}
