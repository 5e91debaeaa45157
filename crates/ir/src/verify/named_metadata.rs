//! Named metadata: module flags, and the debug information that LLVM can't discard.
//!
//! LLVM answers a fault in the debug information of code with a warning, and drops all of it. Such
//! a module is valid, so we keep it as it is. A fault is only an error in a node that would
//! outlive that: one that other named metadata reaches.

use cranelift_entity::EntitySet;
use hashbrown::HashSet;
use passwright_core::Diagnostic;

use super::{Check, debug_info, require};
use crate::{Context, Metadata, Module, Node, Symbol};

pub(super) fn named_metadata(module: &Module) -> Result<(), Diagnostic> {
    let cx = module.context();
    let locate =
        |node, check: Check| check.map_err(|fault| Diagnostic::new(cx.node_position(node), fault));
    let (mut flags, mut seen, mut pending) = (HashSet::new(), EntitySet::new(), Vec::new());
    for (name, nodes) in &module.named_metadata {
        match cx.text(*name) {
            b"llvm.module.flags" => nodes
                .iter()
                .try_for_each(|&node| locate(node, module_flag(cx, node, &mut flags)))?,
            b"llvm.ident" | b"llvm.commandline" => {
                nodes.iter().try_for_each(|&node| locate(node, one_string(cx, node)))?
            }
            name if name.starts_with(b"llvm.dbg.") => {}
            _ => pending.extend(nodes.iter().rev()),
        }
    }
    while let Some(node) = pending.pop() {
        if seen.insert(node) {
            locate(node, debug_info::node(cx, cx.node_data(node)))?;
            pending.extend(cx.node_data(node).values().rev().filter_map(Metadata::as_node));
        }
    }
    Ok(())
}

fn one_string(cx: &Context, node: Node) -> Check {
    require!(
        matches!(cx.node_data(node).operands[..], [(_, Metadata::String(_))]),
        "this node must hold one string"
    );
    Ok(())
}

fn module_flag(cx: &Context, node: Node, seen: &mut HashSet<Symbol>) -> Check {
    const REQUIRE: i128 = 3;
    let [(_, behaviour), (_, Metadata::String(name)), (_, value)] = cx.node_data(node).operands[..]
    else {
        return Err("a module flag is a behaviour, a name and a value".into());
    };
    let behaviour = cx.metadata_integer(behaviour).unwrap_or(0);
    let fits = match behaviour {
        1 | 2 | 4 => true,
        REQUIRE => value.as_node().is_some_and(|pair| {
            matches!(cx.node_data(pair).operands[..], [(_, Metadata::String(_)), _])
        }),
        5 | 6 => value.as_node().is_some(),
        7 | 8 => cx.metadata_integer(value).is_some(),
        _ => return Err("the behaviour of a module flag is a number from 1 to 8".into()),
    };
    let needs_number = matches!(cx.text(name), b"wchar_size" | b"SemanticInterposition");
    require!(
        fits && (!needs_number || cx.metadata_integer(value).is_some()),
        "this module flag has the wrong sort of value"
    );
    require!(behaviour == REQUIRE || seen.insert(name), "this module flag is given twice");
    Ok(())
}
