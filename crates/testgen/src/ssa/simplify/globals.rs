//! Simplifications of what lies outside function bodies.

use passwright_ir::{
    AttachmentKind, Attachments, Attribute, AttributeList, AttributeSet, Context, DataLayout,
    Global, GlobalData, GlobalKind, Linkage, Module,
};

use crate::Sites;
use crate::ssa::unused_globals;

const DEBUG_LISTS: &[u8] = b"llvm.dbg.";

pub(super) fn has_debug_info(module: &Module) -> bool {
    let cx = module.context();
    module.named_metadata.iter().any(|&(name, _)| cx.text(name).starts_with(DEBUG_LISTS))
}

pub(super) fn strip_debug_info(module: &mut Module) {
    let is_code = |kind, _| ![AttachmentKind::DBG, AttachmentKind::ASSIGN_ID].contains(&kind);
    let (functions, cx) = module.functions_mut();
    for function in functions {
        for inst in function.all_insts().collect::<Vec<_>>() {
            while let Some(record) = { function.records_before(inst).next() } {
                function.remove_record(record);
            }
            function.edit_inst(inst, |data| {
                data.set_location(None);
                data.attachments = cx.filter_attachments(data.attachments, is_code);
            });
        }
    }
    let mut lists = std::mem::take(&mut module.named_metadata);
    let cx = module.context_mut();
    lists.retain(|&(name, _)| !cx.text(name).starts_with(DEBUG_LISTS));
    edit_each(cx, |cx, _, data| {
        data.attachments = cx.filter_attachments(data.attachments, is_code)
    });
    module.named_metadata = lists;
}

fn edit_each(cx: &mut Context, mut edit: impl FnMut(&Context, Global, &mut GlobalData)) {
    for global in cx.globals().collect::<Vec<_>>() {
        let mut edited = cx.global(global).clone();
        edit(cx, global, &mut edited);
        cx.edit_global(global, |data| *data = edited);
    }
}

pub(super) fn drop_debug_info(module: &mut Module, sites: &mut Sites) {
    if has_debug_info(module) && sites.take() {
        strip_debug_info(module);
    }
}

fn make_declaration(data: &mut GlobalData) {
    (data.linkage, data.comdat, data.attachments) = (Linkage::External, None, Attachments::NONE);
    match &mut data.kind {
        GlobalKind::Function(header) => {
            (header.personality, header.prefix, header.prologue) = (None, None, None);
        }
        GlobalKind::Variable(variable) => variable.initializer = None,
        _ => {}
    }
}

pub(super) fn drop_bodies(module: &mut Module, sites: &mut Sites) {
    let mut dropped = Vec::new();
    module.retain_bodies(|function| {
        let drop = sites.take();
        dropped.extend(drop.then(|| function.global()));
        !drop
    });
    for global in dropped {
        module.context_mut().edit_global(global, make_declaration);
    }
}

pub(super) fn drop_initializers(module: &mut Module, sites: &mut Sites) {
    edit_each(module.context_mut(), |_, _, data| {
        if data.as_variable().is_some_and(|variable| variable.initializer.is_some()) && sites.take()
        {
            make_declaration(data);
        }
    });
}

pub(super) fn drop_unused(module: &mut Module, sites: &mut Sites) {
    let mut unused = unused_globals(module);
    unused.retain(|_| sites.take());
    module.remove_globals(&unused);
}

pub(super) fn drop_module_items(module: &mut Module, sites: &mut Sites) {
    module.named_metadata.retain(|_| !sites.take());
    module.assembly.retain(|_| !sites.take());
    module.source_filename.take_if(|_| sites.take());
    let cx = module.context();
    let used: hashbrown::HashSet<_> =
        cx.globals().filter_map(|global| cx.global(global).comdat).collect();
    module.comdats.retain(|(name, _)| used.contains(name) || !sites.take());
    let cx = module.context_mut();
    if !cx.triple().is_empty() && sites.take() {
        cx.set_triple("");
    }
    if *cx.data_layout() != DataLayout::default() && sites.take() {
        cx.set_data_layout("").expect("the empty layout is the default");
    }
}

pub(super) fn drop_attributes(
    cx: &Context,
    list: &mut AttributeList,
    params: usize,
    sites: &mut Sites,
) {
    let mut thin = |set: AttributeSet| {
        let kept: Vec<Attribute> =
            cx.attributes(set).iter().copied().filter(|_| !sites.take()).collect();
        cx.attribute_set(&kept)
    };
    (list.function, list.result) = (thin(list.function), thin(list.result));
    (0..params).for_each(|index| list.set_param(index, thin(list.param(index))));
}

pub(super) fn drop_qualifiers(module: &mut Module, sites: &mut Sites) {
    edit_each(module.context_mut(), |cx, global, data| {
        data.attachments = cx.filter_attachments(data.attachments, |_, _| !sites.take());
        data.comdat.take_if(|_| sites.take());
        data.section.take_if(|_| sites.take());
        data.align.take_if(|_| sites.take());
        data.unnamed_addr.take_if(|_| sites.take());
        if (data.linkage != Linkage::External || data.dso_local) && sites.take() {
            (data.linkage, data.dso_local) = (Linkage::External, false);
        }
        if let GlobalKind::Function(header) = &mut data.kind {
            header.personality.take_if(|_| sites.take());
            drop_attributes(cx, &mut header.attributes, cx.signature(global).params().len(), sites);
        }
    });
}
