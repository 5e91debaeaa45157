//! The `!prof` metadata that says how often each edge of a terminator is taken.

use passwright_ir::{AttachmentKind, Context, Function, Inst, Metadata, NodeData, Type};

/// One weight for each edge of `terminator`, if it has them.
pub(crate) fn of(function: &Function, cx: &Context, terminator: Inst) -> Option<Vec<u64>> {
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
pub(crate) fn set(
    function: &mut Function,
    cx: &Context,
    terminator: Inst,
    weights: Option<Vec<u64>>,
) {
    let node = weights.map(|weights| {
        let divisor = weights.iter().max().map_or(1, |most| most / (1 << 32) + 1);
        let number = |weight| Metadata::Constant(cx.int(Type::I32, (weight / divisor) as i64));
        let name = Metadata::String(cx.symbol("branch_weights"));
        cx.node(NodeData::tuple(std::iter::once(name).chain(weights.into_iter().map(number))))
    });
    function.set_attachment(cx, terminator, AttachmentKind::PROF, node);
}

/// Whether `branch` goes one way at least 99 times in 100, so that a processor predicts it.
pub(crate) fn is_predictable(function: &Function, cx: &Context, branch: Inst) -> bool {
    let lopsided = |weights: Vec<u64>| {
        let total: u64 = weights.iter().sum();
        total > 0 && weights.iter().any(|weight| weight * 100 >= total * 99)
    };
    of(function, cx, branch).is_some_and(lopsided)
        && function.attachment(cx, branch, AttachmentKind::UNPREDICTABLE).is_none()
}

/// The weight of taking the edge `a` of one branch and then the edge `b` of the next, and the weight
/// of every other way, given the weights of both branches.
pub(crate) fn in_series(first: &[u64], a: usize, second: &[u64], b: usize) -> (u64, u64) {
    let total = |weights: &[u64]| u128::from(weights.iter().sum::<u64>());
    let (both, all) = (u128::from(first[a] * second[b]), total(first) * total(second));
    let divisor = all / (1 << 64) + 1;
    ((both / divisor) as u64, ((all - both) / divisor) as u64)
}
