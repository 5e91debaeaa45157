//! Takes the arm of a `select` where a branch on the same condition has decided it.
//!
//! ```text
//! %next = select i1 %more, i64 %sum, i64 %i
//! br i1 %more, label %body, label %exit      =>    %body uses %sum, and %exit uses %i
//! ```
//!
//! An inlined iterator leaves such code. A branch on `undef` or poison is undefined behaviour, so the
//! two see the same condition.

use passwright_core::Changed;
use passwright_ir::edit::target;
use passwright_ir::{Function, Inst, Op, Use};

/// How many users of a condition are searched for a branch.
const MOST_USERS: usize = 16;

/// A `select` that has no use left stays, for a later pass to remove.
pub(crate) fn take_decided_arms(function: &mut Function) -> Changed {
    let revision = function.revision();
    for select in
        function.all_insts().filter(|&it| function.op(it) == Op::Select).collect::<Vec<_>>()
    {
        let is_branch = |&user: &Inst| function.op(user) == Op::Branch;
        let condition = Some(function.operand(select, 0)).filter(|it| it.as_constant().is_none());
        let branch = condition.and_then(|it| function.users(it).take(MOST_USERS).find(is_branch));
        let Some(branch) = branch else { continue };
        let arm_for = |used: Use| {
            // Both have their condition first, and then what holds if it does.
            let arm = [1, 2]
                .into_iter()
                .find(|&index| leads_to(function, Use { user: branch, index }, used))?;
            Some((used, function.operand(select, arm)))
        };
        for (used, arm) in function.uses(select).filter_map(arm_for).collect::<Vec<_>>() {
            function.set_operand(used.user, used.index, arm);
        }
    }
    Changed::from(function.revision() != revision)
}

/// Whether `edge` of a branch is on every way to `used`.
fn leads_to(function: &Function, edge: Use, used: Use) -> bool {
    let [to, other] =
        [edge.index, 3 - edge.index].map(|it| target(function.operand(edge.user, it)));
    let mut block = function.block_of(used.user);
    if function.op(used.user) == Op::Phi {
        let source = target(function.operand(used.user, used.index + 1));
        if (source, block) == (function.block_of(edge.user), to) {
            return to != other;
        }
        block = source;
    }
    function.only_use(to).is_some() && function.dominators().dominates(to, block)
}
