//! What branch weights say about a rewrite.

use passwright_ir::edit::weights::of;
use passwright_ir::{AttachmentKind, Context, Function, Inst};

/// Whether `branch` goes one way at least 99 times in 100, so that a processor predicts it.
pub(super) fn is_predictable(function: &Function, cx: &Context, branch: Inst) -> bool {
    let lopsided = |weights: Vec<u64>| {
        let total: u64 = weights.iter().sum();
        total > 0 && weights.iter().any(|weight| weight * 100 >= total * 99)
    };
    of(function, cx, branch).is_some_and(lopsided)
        && function.attachment(cx, branch, AttachmentKind::UNPREDICTABLE).is_none()
}

/// The weight of taking the edge `a` of one branch and then the edge `b` of the next, and the weight
/// of every other way, given the weights of both branches.
pub(super) fn in_series(first: &[u64], a: usize, second: &[u64], b: usize) -> (u64, u64) {
    let total = |weights: &[u64]| u128::from(weights.iter().sum::<u64>());
    let (both, all) = (u128::from(first[a] * second[b]), total(first) * total(second));
    let divisor = all / (1 << 64) + 1;
    ((both / divisor) as u64, ((all - both) / divisor) as u64)
}
