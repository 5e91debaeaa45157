//! Single nodes of debug information.

use super::{Check, require};
use crate::{Context, Field, Metadata, NodeData, NodeKind};

fn is_scope(kind: NodeKind) -> bool {
    use NodeKind::*;
    kind.is_type()
        || is_local_scope(kind)
        || matches!(kind, File | CompileUnit | Namespace | Module | CommonBlock)
}

fn is_local_scope(kind: NodeKind) -> bool {
    matches!(kind, NodeKind::Subprogram | NodeKind::LexicalBlock | NodeKind::LexicalBlockFile)
}

/// Whether a node of `kind` is always inside a function.
pub(super) fn has_local_scope(kind: NodeKind) -> bool {
    use NodeKind::*;
    matches!(kind, Location | LocalVariable | Label | LexicalBlock | LexicalBlockFile)
}

/// Whether the `field` of an `owner` can be a node of `kind`.
fn can_hold(owner: NodeKind, field: Field, kind: NodeKind) -> bool {
    use NodeKind as Kind;
    match field {
        Field::Scope if has_local_scope(owner) => is_local_scope(kind),
        Field::Scope => is_scope(kind),
        Field::File => kind == Kind::File,
        Field::InlinedAt => kind == Kind::Location,
        Field::Unit => kind == Kind::CompileUnit,
        Field::Type if owner == Kind::Subprogram => kind == Kind::SubroutineType,
        Field::Type | Field::BaseType | Field::ContainingType | Field::VtableHolder => {
            kind.is_type()
        }
        Field::Elements
        | Field::Types
        | Field::TemplateParams
        | Field::RetainedNodes
        | Field::ThrownTypes => kind == Kind::Tuple,
        Field::Enums
        | Field::RetainedTypes
        | Field::Globals
        | Field::Imports
        | Field::Macros
        | Field::Nodes => kind == Kind::Tuple,
        Field::Count | Field::LowerBound | Field::UpperBound | Field::Stride => {
            matches!(
                kind,
                Kind::Expression | Kind::LocalVariable | Kind::GlobalVariable | Kind::DerivedType
            )
        }
        Field::Var => kind == Kind::GlobalVariable,
        Field::Expr => kind == Kind::Expression,
        _ => true,
    }
}

pub(super) fn node(cx: &Context, data: &NodeData) -> Check {
    let owner = data.kind;
    for &(field, value) in &data.operands {
        if let (Some(field), Metadata::Node(node)) = (field, value) {
            let kind = cx.node_data(node).kind;
            require!(
                can_hold(owner, field, kind),
                "the `{field}` of a `{owner}` can't be a `!{kind}`"
            );
        }
    }
    let has = |field| data.field(field).is_some();
    let word = |field| {
        if let Some(Metadata::Word(word)) = data.field(field) { cx.text(word) } else { &[] }
    };
    match owner {
        NodeKind::Subrange | NodeKind::GenericSubrange => {
            require!(
                !(has(Field::Count) && has(Field::UpperBound)),
                "a subrange has a count or an upper bound, not both"
            );
            require!(
                owner == NodeKind::Subrange || has(Field::LowerBound) && has(Field::Stride),
                "a generic subrange needs a lower bound and a stride"
            );
        }
        NodeKind::CompositeType if word(Field::Tag) != b"DW_TAG_array_type" => {
            for field in [Field::DataLocation, Field::Associated, Field::Allocated, Field::Rank] {
                require!(!has(field), "only an array has `{field}`");
            }
            require!(
                !has(Field::Discriminator) || word(Field::Tag) == b"DW_TAG_variant_part",
                "only a variant part has a discriminator"
            );
        }
        NodeKind::DerivedType if has(Field::DwarfAddressSpace) => {
            require!(
                word(Field::Tag).ends_with(b"pointer_type")
                    || word(Field::Tag).ends_with(b"reference_type"),
                "only a pointer or reference has an address space"
            );
        }
        NodeKind::GlobalVariable => require!(
            has(Field::Type) || word(Field::IsDefinition) == b"false",
            "a global variable needs a type"
        ),
        NodeKind::Expression => expression(cx, data)?,
        _ => {}
    }
    Ok(())
}

/// The number of operands that follow an operation, unless LLVM doesn't allow the operation.
fn arity(operation: &[u8]) -> Option<usize> {
    Some(match operation.strip_prefix(b"DW_OP_")? {
        b"entry_value" | b"piece" | b"bit_piece" | b"addr" => return None,
        b"LLVM_fragment"
        | b"LLVM_convert"
        | b"LLVM_extract_bits_sext"
        | b"LLVM_extract_bits_zext"
        | b"bregx" => 2,
        b"constu" | b"consts" | b"plus_uconst" | b"deref_size" | b"xderef_size" | b"regx" => 1,
        b"LLVM_tag_offset" | b"LLVM_entry_value" | b"LLVM_arg" => 1,
        register if register.starts_with(b"breg") => 1,
        _ => 0,
    })
}

fn expression(cx: &Context, data: &NodeData) -> Check {
    let mut rest = &data.operands[..];
    // An operation that is written as a number ends the check.
    while let [(_, Metadata::Word(operation)), after @ ..] = rest {
        let operation = cx.text(*operation);
        let name = operation.escape_ascii();
        let is_first = rest.len() == data.operands.len();
        rest = arity(operation)
            .and_then(|count| after.get(count..))
            .ok_or_else(|| format!("`{name}` is not allowed, or lacks operands"))?;
        let only_fragment_follows = rest
            .first()
            .is_none_or(|&(_, next)| next == Metadata::Word(cx.symbol("DW_OP_LLVM_fragment")));
        let in_place = match operation {
            b"DW_OP_LLVM_fragment" => rest.is_empty(),
            b"DW_OP_stack_value" => only_fragment_follows,
            b"DW_OP_swap" => data.operands.len() > 1,
            b"DW_OP_LLVM_entry_value" => {
                (is_first || data.operands.len() - after.len() == 3)
                    && after[0].1 == Metadata::Number(1)
            }
            _ => true,
        };
        require!(in_place, "`{name}` can't stand here");
    }
    Ok(())
}
