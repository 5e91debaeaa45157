//! The differences outside the bodies of functions.

use passwright_ir::{AttachmentKind, Attr, Global, GlobalKind, Metadata, Module, UnnamedAddr};

use super::attributes::{Facts, Holder};
use crate::check::ssa::fingerprint::{Fingerprints, plain};

/// Names a change to the module itself, which may bear on every function.
pub(in crate::check::ssa) fn module_difference(modules: [&Module; 2]) -> Option<String> {
    let [old, new] = modules.map(Module::context);
    if old.triple() != new.triple() {
        return Some("the target triple changed".into());
    }
    // The arrays that the original has get verdicts of their own.
    let is_new_array = |&global: &Global| {
        let name = new.global_name(global);
        matches!(name, b"llvm.global_ctors" | b"llvm.global_dtors")
            && old.find_global(name).is_none()
    };
    if let Some(array) = new.globals().find(is_new_array) {
        return Some(format!("@{} was added", new.display_global(array)));
    }
    let [before, after] = modules.map(module_facts);
    before.difference(&after)
}

fn module_facts(module: &Module) -> Facts {
    let (cx, mut facts) = (module.context(), Facts::default());
    let prints = Fingerprints::new(cx, Some(module));
    let assembly: Vec<&[u8]> = module.assembly.iter().map(|&line| cx.text(line)).collect();
    facts.add_exact("the module's assembly", plain(assembly));
    for (name, nodes) in &module.named_metadata {
        let name = String::from_utf8_lossy(cx.text(*name));
        for &node in nodes {
            match (&*name, cx.node_data(node).operand(1)) {
                ("llvm.dbg.cu" | "llvm.ident" | "llvm.commandline", _) => {}
                ("llvm.module.flags", Some(Metadata::String(key))) => {
                    let key = String::from_utf8_lossy(cx.text(key));
                    let is_hint = ["Debug Info", "Dwarf", "debug-info", "CodeView", "CG Profile"]
                        .iter()
                        .any(|start| key.starts_with(start));
                    if !is_hint {
                        // Tools upgrade the first operand, which says how to merge two of them.
                        let value =
                            cx.node_data(node).operand(2).map(|value| prints.contents(value));
                        facts.add_exact(format!("the module flag {key:?}"), plain(value));
                    }
                }
                _ => facts.add_exact(format!("`!{name}`"), prints.contents(Metadata::Node(node))),
            }
        }
    }
    facts
}

/// Names a change to the header of a global that the runs don't exercise. If it `is_confined`, all
/// its callers are checked too. An attribute may change if it `is_justified`.
pub(in crate::check::ssa) fn header_difference(
    prints: &mut [Fingerprints<'_>; 2],
    globals: [Global; 2],
    is_confined: bool,
    is_justified: impl Fn(Attr) -> bool,
) -> Option<String> {
    let headers = [0, 1].map(|side| prints[side].cx.global(globals[side]));
    let personalities = [0, 1].map(|side| {
        let personality = headers[side].as_function()?.personality?;
        Some(prints[side].constant(personality))
    });
    // An inliner brings in a personality, and one that no pad needs may go.
    if matches!(personalities, [Some(old), Some(new)] if old != new) {
        return Some("the personality changed".into());
    }
    let is_local = headers[0].linkage.is_local();
    if !is_local && headers[1].align.is_some() && headers[1].align < headers[0].align {
        return Some("the alignment was lowered".into());
    }
    // Two functions of one module are not linked in each other's place.
    let is_linked = !std::ptr::eq(prints[0].cx, prints[1].cx);
    let [old, new] = [0, 1].map(|side| {
        let mut facts = header_facts(&mut prints[side], globals[side]);
        if is_linked {
            add_linking(&mut facts, &mut prints[side], globals[side], is_local);
        }
        if is_confined {
            facts.forget_conventions();
        }
        facts
    });
    // Most headers are the same, and then nothing has to be justified.
    old.difference(&new)?;
    let [old, new] = [old, new].map(|mut facts| {
        facts.forget_attributes(&is_justified);
        facts
    });
    old.difference(&new)
}

fn header_facts(prints: &mut Fingerprints<'_>, global: Global) -> Facts {
    let (cx, data, mut facts) = (prints.cx, prints.cx.global(global), Facts::default());
    if let GlobalKind::Function(header) = &data.kind {
        let count = cx.signature(global).params().len();
        facts.add_attributes(prints, (&header.attributes, count), Holder::Subject);
        facts.add_convention(header.convention);
        facts.add_exact("the garbage collector", plain(header.collector.map(|name| cx.text(name))));
        for (name, constant) in [("the prefix", header.prefix), ("the prologue", header.prologue)] {
            facts.add_exact(name, plain(constant.map(|constant| prints.constant(constant))));
        }
        if data.is_interposable() {
            // Another body may take its place, so this one justifies no promise.
            facts.add_exact(
                "an attribute of a function that can be replaced",
                prints.header(global),
            );
        }
    }
    facts
}

/// Adds what the linker and the loader see of `global`.
fn add_linking(facts: &mut Facts, prints: &mut Fingerprints<'_>, global: Global, was_local: bool) {
    let (cx, data) = (prints.cx, prints.cx.global(global));
    let text = |symbol: Option<_>| plain(symbol.map(|symbol| cx.text(symbol)));
    facts.add_exact("the section", plain((text(data.section), text(data.partition))));
    facts.add_exact("the address space", plain(data.address_space));
    facts.add_exact("the thread-local storage", plain(data.thread_local));
    let linkage = (!data.linkage.is_local()).then_some(data.linkage);
    facts.add_exact("the linkage", plain(linkage));
    if was_local {
        return;
    }
    facts.add_exact("the visibility", plain((data.visibility, data.dll_storage)));
    facts.add_exact("the comdat", text(data.comdat));
    if data.dso_local {
        facts.add_promise("`dso_local`", 0);
    }
    if data.unnamed_addr == Some(UnnamedAddr::Everywhere) {
        facts.add_promise("`unnamed_addr`", 0);
    }
    if let Some(variable) = data.as_variable() {
        let flags = (variable.externally_initialized, &variable.sanitizer_flags);
        facts.add_exact("a property of the variable", plain((flags, text(variable.code_model))));
    }
    for &(kind, node) in cx.attachment_list(data.attachments) {
        let name = String::from_utf8_lossy(cx.text(kind.0));
        if ![AttachmentKind::DBG, AttachmentKind::PROF].contains(&kind) && name != "section_prefix"
        {
            facts.add_exact(format!("`!{name}`"), prints.contents(Metadata::Node(node)));
        }
    }
}
