//! The `!prof` metadata that says how often each edge of a terminator is taken.

use crate::{AttachmentKind, Context, Function, Inst, Metadata, NodeData, Type};

/// One weight for each edge of `terminator`, if it has them.
pub fn of(function: &Function, cx: &Context, terminator: Inst) -> Option<Vec<u64>> {
    let node = cx.node_data(function.attachment(cx, terminator, AttachmentKind::PROF)?);
    let weight = |value| {
        if let Metadata::Constant(weight) = value { cx.as_int(weight)?.to_u64() } else { None }
    };
    let weights: Vec<u64> = node.values().filter_map(weight).collect();
    let edges = function.successors(function.block_of(terminator)).count();
    let named = matches!(node.operand(0), Some(Metadata::String(name)) if cx.text(name) == b"branch_weights");
    (named && weights.len() == edges && weights.iter().all(|&weight| weight <= u32::MAX.into()))
        .then_some(weights)
}

/// Gives `terminator` weights in these proportions, or none.
pub fn set(function: &mut Function, cx: &Context, terminator: Inst, weights: Option<Vec<u64>>) {
    let node = weights.map(|weights| {
        let divisor = weights.iter().max().map_or(1, |most| most / (1 << 32) + 1);
        let number = |weight| Metadata::Constant(cx.int(Type::I32, (weight / divisor) as i64));
        let name = Metadata::String(cx.symbol("branch_weights"));
        cx.node(NodeData::tuple(std::iter::once(name).chain(weights.into_iter().map(number))))
    });
    function.set_attachment(cx, terminator, AttachmentKind::PROF, node);
}
