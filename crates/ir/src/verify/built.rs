//! What a reader can't produce but a program can build: constants that don't fit their types, and
//! metadata that LLVM can't parse or would throw away.

use cranelift_entity::EntitySet;
use passwright_core::{Diagnostic, Position};
use rayon::prelude::*;

use super::{Check, Verifier, debug_info, require};
use crate::debug_info::SourceLocation;
use crate::metadata::FieldClass;
use crate::{
    AttachmentKind, ConstantData, ConstantKind, Context, Field, Inst, Metadata, Module, Node,
    NodeData, NodeKind, RecordKind, Type, TypeData,
};

/// Checks one level of a constant.
pub(super) fn constant_fits(cx: &Context, data: &ConstantData) -> Check {
    let (ty, type_of) = (data.ty, |constant| cx.constant_data(constant).ty);
    let fits = match (&data.kind, cx.type_data(ty)) {
        (ConstantKind::Int(value), found) => *found == TypeData::Int(value.width()),
        (ConstantKind::Float(value), found) => *found == TypeData::Float(value.format()),
        (ConstantKind::Zero, TypeData::Int(_) | TypeData::Float(_)) => false,
        (ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison, _) => {
            cx.is_value_type(ty)
        }
        (ConstantKind::Bytes(bytes), found) => {
            *found == TypeData::Array(Type::I8, bytes.len() as u64)
        }
        (&ConstantKind::Splat(lane), _) => {
            cx.as_vector(ty).is_some_and(|it| it.element == type_of(lane))
        }
        (ConstantKind::Aggregate(members), _) => {
            cx.member_count(ty) == Some(members.len() as u64)
                && (0..).zip(members).all(|(at, &it)| cx.member_type(ty, at) == Some(type_of(it)))
        }
        (ConstantKind::Global(_) | ConstantKind::BlockAddress(..), _) => {
            cx.address_space(ty).is_some()
        }
        _ => true,
    };
    require!(fits, "a constant doesn't fit its type `{}`", cx.display_type(ty));
    Ok(())
}

/// Checks the nodes that are not numbered nodes of the input.
pub(super) fn nodes(module: &Module) -> Result<(), Diagnostic> {
    let cx = module.context();
    let check = |node| match cx.try_node_data(node) {
        Some(data) => made_node(cx, data),
        None => Err("a reserved metadata node was never defined".into()),
    };
    if cx.made_nodes().all(|node| check(node).is_ok()) {
        return Ok(());
    }
    // A faulty node does no harm unless it is printed.
    let (mut pending, mut seen) = (roots(module), EntitySet::new());
    while let Some((node, mut position)) = pending.pop() {
        if seen.insert(node) {
            if node.as_u32() < cx.first_made_node {
                position = cx.node_position(node);
            } else {
                check(node).map_err(|fault| Diagnostic::new(position, fault))?;
            }
            let operands = cx.node_data(node).values().filter_map(Metadata::as_node);
            pending.extend(operands.map(|operand| (operand, position)));
        }
    }
    Ok(())
}

/// The nodes that `module` names outside other nodes, each with where it does.
fn roots(module: &Module) -> Vec<(Node, Position)> {
    let cx = module.context();
    let attached = |attachments| cx.attachment_list(attachments).iter().map(|&(_, node)| node);
    let named = module.named_metadata.iter().flat_map(|(_, nodes)| nodes);
    let mut roots: Vec<_> = named.map(|&node| (node, Position::UNKNOWN)).collect();
    for data in cx.globals().map(|global| cx.global(global)) {
        roots.extend(attached(data.attachments).map(|node| (node, data.position)));
    }
    for function in module.functions() {
        for inst in function.all_insts() {
            let data = function.inst(inst);
            let in_records =
                function.records_before(inst).flat_map(|it| function.record(it).nodes());
            let nodes = attached(data.attachments).chain(data.location()).chain(in_records);
            roots.extend(nodes.map(|node| (node, data.position)));
        }
    }
    roots
}

fn made_node(cx: &Context, data: &NodeData) -> Check {
    let kind = data.kind;
    for (place, &(field, value)) in data.operands.iter().enumerate() {
        if let Metadata::Constant(constant) = value {
            constant_fits(cx, cx.constant_data(constant))?;
        }
        let is_word = matches!(value, Metadata::Number(_) | Metadata::Word(_));
        match (kind, field) {
            (NodeKind::Tuple, None) => {
                require!(!is_word, "a tuple can't hold a bare number or word")
            }
            (NodeKind::Expression, None) => {
                require!(is_word, "an expression holds numbers and words")
            }
            (_, None) => return Err(format!("each operand of a `{kind}` needs a label").into()),
            (_, Some(field)) => {
                require!(kind.allows_field(field), "a `{kind}` has no `{field}`");
                let is_repeat = data.operands[..place].iter().any(|it| it.0 == Some(field));
                require!(!is_repeat, "a `{kind}` has `{field}` twice");
                require!(
                    suits(cx, kind, field, value),
                    "the `{field}` of a `{kind}` has the wrong sort of value"
                );
            }
        }
    }
    for &field in kind.required_fields() {
        require!(data.operands.iter().any(|it| it.0 == Some(field)), "a `{kind}` needs `{field}`");
    }
    let is_definition = || {
        let Some(Metadata::Word(flags)) = data.field(Field::SpFlags) else { return false };
        cx.text(flags)
            .split(|&byte| byte == b'|')
            .any(|it| it.trim_ascii() == b"DISPFlagDefinition")
    };
    let is_defined_function = kind == NodeKind::Subprogram && is_definition();
    let must_be_distinct =
        is_defined_function || matches!(kind, NodeKind::CompileUnit | NodeKind::AssignId);
    require!(data.distinct || !must_be_distinct, "this `{kind}` must be distinct");

    // LLVM only warns of the rest, so we keep an input as it is, and what passes make from it.
    if cx.input_nodes.is_empty() && kind != NodeKind::Tuple {
        let has = |field| data.field(field).is_some();
        require!(
            !is_defined_function || has(Field::Unit),
            "the definition of a `{kind}` needs `unit`"
        );
        let has_language = has(Field::Language) || has(Field::SourceLanguageName);
        require!(kind != NodeKind::CompileUnit || has_language, "a `{kind}` needs `language`");
        // An operand that was never defined is reported by itself.
        if data.values().filter_map(Metadata::as_node).all(|it| cx.try_node_data(it).is_some()) {
            debug_info::node(cx, data)?;
        }
    }
    Ok(())
}

/// Whether text can spell `value` as the `field` of a `kind`.
fn suits(cx: &Context, kind: NodeKind, field: Field, value: Metadata) -> bool {
    use Field::*;
    let is_word = matches!(value, Metadata::Number(_) | Metadata::Word(_));
    let is_below =
        |end: i128| is_word && cx.metadata_integer(value).is_some_and(|it| (0..end).contains(&it));
    match (field.class(), field) {
        _ if field.holds_string(kind) => matches!(value, Metadata::String(_)),
        (FieldClass::Boolean, _) => {
            matches!(value, Metadata::Word(it) if matches!(cx.text(it), b"true" | b"false"))
        }
        (FieldClass::U16, _) => is_below(1 << 16),
        (FieldClass::U32, _) => is_below(1 << 32),
        (FieldClass::Integer, _) => is_word && cx.metadata_integer(value).is_some(),
        (FieldClass::Word | FieldClass::Flags, _) => is_word,
        (_, Scope) if debug_info::has_local_scope(kind) => value.as_node().is_some(),
        (_, Size | Offset | Count | LowerBound | UpperBound | Stride | Bias | Rank) => true,
        (_, Value | Discriminator) => true,
        (_, Type) if matches!(kind, NodeKind::Macro | NodeKind::MacroFile) => is_word,
        _ => !is_word,
    }
}

impl Verifier<'_> {
    /// Checks how `inst` and its records use debug information, in a module that read none.
    pub(super) fn built_debug_info(&self, inst: Inst) -> Check {
        let (function, cx) = (self.function, self.cx);
        let subprogram = |global| cx.attachment(cx.global(global).attachments, AttachmentKind::DBG);
        let own = subprogram(function.global());
        let is = |node, kind| cx.try_node_data(node).is_some_and(|data| data.kind == kind);
        let check_location = |node| -> Check {
            require!(is(node, NodeKind::Location), "a source location must be a `DILocation`");
            let scope = SourceLocation::of(cx, node)
                .filter(|it| it.inlined_at.is_none())
                .map(|it| it.scope);
            let found = scope
                .filter(|&it| cx.try_node_data(it).is_some())
                .and_then(|it| cx.subprogram_of(it));
            require!(
                own.is_none() || found.is_none() || found == own,
                "the source location is in another function's scope"
            );
            Ok(())
        };
        match function.inst(inst).location() {
            Some(location) => check_location(location)?,
            None if own.is_some() => {
                let callee = function.call(cx, inst).and_then(|call| call.direct_callee());
                let is_defined = |it| cx.try_node_data(it).is_some_and(|data| data.distinct);
                require!(
                    !callee.and_then(subprogram).is_some_and(is_defined),
                    "a call of a function with debug information needs a source location"
                );
            }
            None => {}
        }
        for record in function.records_before(inst).map(|record| function.record(record)) {
            check_location(record.location)?;
            let kind = if record.kind == RecordKind::Label {
                NodeKind::Label
            } else {
                NodeKind::LocalVariable
            };
            require!(is(record.subject, kind), "a `#{}` is about a `{kind}`", record.kind);
            require!(
                kind == NodeKind::Label
                    || record.expression.is_some_and(|it| is(it, NodeKind::Expression)),
                "a `#{}` needs a `DIExpression`",
                record.kind
            );
        }
        Ok(())
    }
}
