//! Finds the globals that nothing refers to.

use hashbrown::HashSet;
use passwright_ir::{Constant, ConstantKind, Global, Metadata, Module, Node};

/// The globals that no instruction, debug record, metadata or other global names.
pub(super) fn unused_globals(module: &Module) -> Vec<Global> {
    let cx = module.context();
    let attached = |attachments| cx.attachment_list(attachments).iter().map(|&(_, node)| node);
    let mut constants: Vec<Constant> = Vec::new();
    let mut nodes: Vec<Node> =
        module.named_metadata.iter().flat_map(|(_, nodes)| nodes).copied().collect();
    for data in cx.globals().map(|global| cx.global(global)) {
        constants.extend(data.operands());
        nodes.extend(attached(data.attachments));
    }
    for function in module.functions() {
        for inst in function.all_insts() {
            let records = function.records_before(inst).map(|record| function.record(record));
            let described = records.flat_map(|record| record.values());
            let operands = function.operands(inst).iter().chain(described);
            constants.extend(operands.filter_map(|operand| operand.as_constant()));
            nodes.extend(attached(function.inst(inst).attachments));
        }
    }

    let mut pending: Vec<_> = constants.into_iter().map(Metadata::Constant).collect();
    pending.extend(nodes.into_iter().map(Metadata::Node));
    let (mut seen, mut used) = (HashSet::new(), HashSet::new());
    while let Some(item) = pending.pop() {
        match item {
            _ if !seen.insert(item) => {}
            Metadata::Node(node) => pending.extend(cx.node_data(node).values()),
            Metadata::Constant(constant) => match &cx.constant_data(constant).kind {
                ConstantKind::Global(global)
                | ConstantKind::BlockAddress(global, _)
                | ConstantKind::DsoLocalEquivalent(global)
                | ConstantKind::NoCfi(global) => _ = used.insert(*global),
                ConstantKind::Metadata(metadata) => pending.push(*metadata),
                kind => pending.extend(kind.operands().iter().copied().map(Metadata::Constant)),
            },
            _ => {}
        }
    }
    cx.globals().filter(|global| !used.contains(global)).collect()
}
