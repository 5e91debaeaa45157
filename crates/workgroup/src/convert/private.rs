//! Decides which stack slots need a copy for each work-item.

use cranelift_entity::EntitySet;
use passwright_flow::Cycles;
use passwright_ir::{Context, Function, Inst, Intrinsic, Op};

use super::Group;
use super::frame::{Area, Copies};
use super::pieces::Pieces;

/// Where the slots went.
pub(super) struct Slots {
    /// Each area, and the piece that has it if work-items use it in turn.
    pub areas: Vec<(Area, Option<usize>)>,
    /// The accesses of those, which therefore can't run in parallel.
    pub shared: EntitySet<Inst>,
}

/// Makes an area of each slot.
pub(super) fn place_slots(group: &mut Group<'_>, cx: &Context, pieces: &Pieces) -> Slots {
    let function = &group.function;
    let (cycles, mut shared, mut areas) = (Cycles::new(function), EntitySet::new(), Vec::new());
    for slot in function.insts(function.entry()) {
        let Op::Alloca(alloca) = function.op(slot) else { continue };
        // Nothing in it outlives a work-item's turn if one piece has it, and that runs once.
        let users = users(function, cx, slot).filter(|users| {
            let mut homes = users.iter().map(|&user| pieces.number(function.block_of(user)));
            let Some(home) = homes.next() else { return true };
            let piece = home.map(|number| &pieces.list[number]);
            piece.is_some_and(|it| it.barriers.is_empty() && cycles.depth(it.head) == 0)
                && homes.all(|other| other == home)
        });
        let copies = if users.is_some() { Copies::One } else { Copies::PerItem };
        let home = users.iter().flatten().find_map(|&user| pieces.number(function.block_of(user)));
        shared.extend(users.into_iter().flatten());
        areas.push((Area::new(cx, slot, alloca.ty, alloca.align, copies), home));
    }
    group.areas.extend(areas.iter().map(|&(area, _)| area));
    Slots { areas, shared }
}

/// The instructions that use the address of `slot`, unless it goes where they can't be followed.
fn users(function: &Function, cx: &Context, slot: Inst) -> Option<Vec<Inst>> {
    let (mut pending, mut seen, mut users) = (vec![slot], hashbrown::HashSet::new(), Vec::new());
    while let Some(pointer) = pending.pop() {
        for used in function.uses(pointer) {
            match function.op(used.user) {
                Op::GetElementPtr(_) | Op::Phi | Op::Select => {
                    pending.extend(seen.insert(used.user).then_some(used.user));
                }
                Op::Load(_) | Op::ICmp(_) => {}
                Op::Store(_) if used.index == 1 => {}
                _ => match function.intrinsic(cx, used.user)? {
                    Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset => {}
                    _ => return None,
                },
            }
            users.push(used.user);
        }
    }
    Some(users)
}
