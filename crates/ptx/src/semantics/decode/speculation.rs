//! Recognises the loads that a compiler has moved in front of their condition.
//!
//! ```text
//! if (c) v = *p;     =>     ld.shared.u32 %x, [p];
//!                           selp.u32 %v, %x, 7, %c;
//! ```
//!
//! Where `%c` is false the source makes no access, so the load must not take part in a data race.

use crate::semantics::code::{Action, Code, Slot};

/// The most operations that may lie between a load and the last selection that drops its value.
const LONGEST_RUN: usize = 16;

/// Gives each load its [`drop_conditions`](crate::semantics::code::Access::drop_conditions).
pub(super) fn assign(code: &mut Code<'_>) {
    let mut reads = vec![0u32; code.template.len()];
    for op in &code.ops {
        code.sources(op).iter().chain([&op.guard]).for_each(|&slot| reads[slot as usize] += 1);
    }
    for index in 0..code.ops.len() {
        if let Action::Load(mut access) = code.ops[index].action
            && !code.ops[index].inst.is_strong()
            && let Some(conditions) = drop_conditions(code, &reads, index)
        {
            access.drop_conditions = Some(code.drop_conditions.len() as u32);
            code.drop_conditions.push(conditions);
            code.ops[index].action = Action::Load(access);
        }
    }
}

/// Follows the value of the load at `index` through the straight run of arithmetic after it, until
/// all `reads` of the slots that depend on it have been seen.
fn drop_conditions(code: &Code<'_>, reads: &[u32], index: usize) -> Option<Vec<(Slot, bool)>> {
    let count = |slots: &[Slot]| slots.iter().map(|&slot| reads[slot as usize]).sum::<u32>();
    let mut dependent = code.results(&code.ops[index]).to_vec();
    let (mut unseen, mut written, mut conditions) =
        (count(&dependent), dependent.clone(), Vec::new());
    for op in code.ops[index + 1..].iter().take(LONGEST_RUN) {
        let computes = matches!(
            op.action,
            Action::Short(..) | Action::Compute(_) | Action::Copy | Action::Select | Action::Negate
        );
        let seen = code.sources(op).iter().filter(|slot| dependent.contains(slot)).count() as u32;
        if unseen == 0 || !(computes || (seen == 0 && matches!(op.action, Action::Load(_)))) {
            break;
        }
        unseen = unseen.checked_sub(seen)?;
        if matches!(op.action, Action::Select) && seen == 1 && !written.contains(&op.from[2]) {
            conditions.push((op.from[2], dependent.contains(&op.from[1])));
        } else if seen > 0 {
            unseen += count(code.results(op));
            dependent.extend(code.results(op));
        }
        written.extend(code.results(op));
    }
    (unseen == 0 && !conditions.is_empty()).then_some(conditions)
}
