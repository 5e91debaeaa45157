//! Finds interleaved accesses. Nothing here knows a target, or writes to the function.

mod addresses;
mod joins;
mod lanes;
mod loads;
mod stores;

use passwright_ir::{Context, Function, Inst, Op, Type};

pub(crate) use lanes::moves_lanes;
pub(crate) use loads::{Replacement, wide_load};
pub(crate) use stores::wide_store;

use crate::group::{Place, Run, Shape};
use crate::refusal::Refusal;

/// The most elements in one access. It keeps the work on each access bounded.
const MAX_ELEMENTS: u32 = 1024;

/// What came of looking at one access, or one set of adjacent ones, that resembles an interleaved
/// access.
pub(crate) struct Attempt {
    /// What a remark points at.
    pub at: Inst,
    /// The ways to read it, best first.
    pub matches: Result<Vec<Match>, Refusal>,
}

/// One way to read an access.
pub(crate) struct Match {
    pub shape: Shape,
    pub place: Place,
    /// The new code goes before this.
    pub before: Inst,
    /// The loads or stores that the new code stands for.
    pub accesses: Vec<Inst>,
    /// For a load, what becomes of its users.
    pub replacements: Vec<Replacement>,
    /// For a store, its fields. A field whose lanes are all poison has no run.
    pub fields: Vec<Option<Run>>,
    /// Whether the fields pass only through shuffles between a load and a store.
    pub only_permuted: bool,
}

/// The loads and stores whose values pass through instructions that move lanes.
pub(crate) struct Accesses {
    pub loads: Vec<Inst>,
    pub stores: Vec<Inst>,
}

impl Accesses {
    pub fn find(function: &Function, cx: &Context) -> Option<Self> {
        let mut found = Self { loads: Vec::new(), stores: Vec::new() };
        let moves_lanes = |inst| lanes::moves_lanes(function, cx, inst);
        for inst in function.all_insts() {
            match function.op(inst) {
                Op::Load(_)
                    if cx.as_vector(function.inst(inst).ty).is_some()
                        || function.users(inst).any(moves_lanes) =>
                {
                    found.loads.push(inst)
                }
                Op::Store(_) if function.operand(inst, 0).as_inst().is_some_and(moves_lanes) => {
                    found.stores.push(inst)
                }
                _ => continue,
            }
        }
        // In unreachable code an instruction can be its own operand.
        for list in [&mut found.loads, &mut found.stores] {
            list.retain(|&inst| function.dominators().is_reachable(function.block_of(inst)));
        }
        (!found.loads.is_empty() || !found.stores.is_empty()).then_some(found)
    }
}

/// The number of lanes in a fixed vector, or 1 for a scalar, if that is within our limit.
fn lane_count(cx: &Context, ty: Type) -> Option<u32> {
    match cx.as_vector(ty) {
        Some(vector) => (!vector.scalable && vector.lanes <= MAX_ELEMENTS).then_some(vector.lanes),
        None => (!cx.is_aggregate(ty)).then_some(1),
    }
}

fn element_bits(cx: &Context, element: Type) -> u32 {
    let layout = cx.type_layout(element).filter(|layout| layout.bits == 8 * layout.alloc_size);
    layout.and_then(|layout| u32::try_from(layout.bits).ok()).unwrap_or(0)
}
