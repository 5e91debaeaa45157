//! Finds interleaved accesses. Nothing here knows a target, or writes to the function.

mod addresses;
mod joins;
mod lanes;
mod loads;
mod motion;
mod predicated;
mod stores;

use passwright_ir::{CastOp, Context, Function, Inst, Op, Type};

pub(crate) use addresses::{Base, split_address};
pub(crate) use lanes::{Mover, moves_lanes};
pub(crate) use loads::{Replacement, consumers, wide_load};
pub(crate) use motion::{Motion, can_gather};
pub(crate) use predicated::{Fields, Length, Predicated, predicated};
pub(crate) use stores::wide_store;

use crate::group::{Place, Run, Shape};
use crate::refusal::Refusal;

/// The most elements in one access. It keeps the work on each access bounded.
pub(crate) const MAX_ELEMENTS: u32 = 1024;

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
    /// The widest lanes that a field is converted to or from, if their width is another.
    pub converted_bits: Option<u32>,
    /// Whether `llc` could merge the shuffles with others: an operator takes a field of a load with
    /// the same field of another, or the fields of a store are shuffled themselves.
    pub has_neighbours: bool,
    /// How many of the old vectors' lanes make one element.
    pub lanes_per_element: u32,
}

/// The loads and stores whose values pass through instructions that move lanes.
pub(crate) struct Accesses {
    pub loads: Vec<Inst>,
    pub stores: Vec<Inst>,
    /// Those with a mask or of scalable vectors, whatever their values pass through.
    pub predicated: Vec<Inst>,
}

impl Accesses {
    pub fn find(function: &Function, cx: &Context) -> Option<Self> {
        let mut found = Self { loads: Vec::new(), stores: Vec::new(), predicated: Vec::new() };
        let moves_lanes = |inst| lanes::moves_lanes(function, cx, inst);
        for inst in function.all_insts() {
            match function.op(inst) {
                Op::Load(_) | Op::Store(_) | Op::Call(_)
                    if predicated::is_predicated(function, cx, inst) =>
                {
                    found.predicated.push(inst)
                }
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
        for list in [&mut found.loads, &mut found.stores, &mut found.predicated] {
            list.retain(|&inst| function.dominators().is_reachable(function.block_of(inst)));
        }
        (found.loads.len() + found.stores.len() + found.predicated.len() > 0).then_some(found)
    }
}

/// The number of lanes in a fixed vector, or 1 for a scalar, if that is within our limit.
pub(crate) fn lane_count(cx: &Context, ty: Type) -> Option<u32> {
    match cx.as_vector(ty) {
        Some(vector) => (!vector.scalable && vector.lanes <= MAX_ELEMENTS).then_some(vector.lanes),
        None => (!cx.is_aggregate(ty)).then_some(1),
    }
}

fn element_bits(cx: &Context, element: Type) -> u32 {
    let layout = cx.type_layout(element).filter(|layout| layout.bits == 8 * layout.alloc_size);
    layout.and_then(|layout| u32::try_from(layout.bits).ok()).unwrap_or(0)
}

/// The width of the lanes on the other side, if `inst` converts to or from lanes of `bits`.
fn converted_bits(function: &Function, cx: &Context, inst: Inst, bits: u32) -> Option<u32> {
    if !matches!(function.op(inst), Op::Cast(cast) if cast != CastOp::Bitcast) {
        return None;
    }
    let sides = [function.inst(inst).ty, function.value_type(cx, function.operand(inst, 0))];
    sides.into_iter().map(|ty| element_bits(cx, cx.scalar_type(ty))).find(|&other| other != bits)
}

/// The numbers of lanes of `element` that can together be the element of a field.
fn lanes_per_element(cx: &Context, element: Type) -> impl Iterator<Item = u32> + use<> {
    let (bits, is_pointer) = (element_bits(cx, element), cx.address_space(element).is_some());
    let is_plain =
        !is_pointer && bits >= 8 && bits.is_power_of_two() && !cx.data_layout().is_big_endian();
    [1, 2, 4, 8].into_iter().filter(move |&lanes| lanes == 1 || is_plain && lanes * bits <= 64)
}
