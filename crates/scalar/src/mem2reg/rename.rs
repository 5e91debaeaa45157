//! Replaces each load of a promoted slot by the value that reaches it.

use passwright_flow::{Definition, Read, Ssa, SsaBuilder};
use passwright_ir::{Block, Context, Function, InsertPoint, Inst, InstData, Op, Value};

use super::Slot;
use super::debug::Variables;
use crate::facts::{is_defined_constant, starts_lifetime};

/// A store, or else the start of a lifetime, after which the slot is uninitialised.
type Write = Option<Inst>;

/// The reachable loads and stores of the slots, each with the number of its slot, in a preorder of
/// the dominator tree.
struct Accesses {
    loads: Vec<(Inst, usize, Read)>,
    stores: Vec<(Inst, usize)>,
    ssa: Ssa<Block, Write>,
}

impl Accesses {
    fn find(function: &Function, cx: &Context, slots: &[Slot]) -> Self {
        let bound = slots.iter().map(|slot| slot.alloca.index() + 1).max().unwrap_or(0);
        let mut numbers = vec![None; bound];
        (0u32..).zip(slots).for_each(|(number, slot)| numbers[slot.alloca.index()] = Some(number));
        let (mut builder, mut loads, mut stores) = (SsaBuilder::new(), Vec::new(), Vec::new());
        for &block in function.dominators().preorder() {
            for inst in function.insts(block) {
                // The address is the last operand of all three.
                let address = function.operands(inst).last().and_then(|last| last.as_inst());
                let Some(&Some(slot)) = address.and_then(|it| numbers.get(it.index())) else {
                    continue;
                };
                let slot = slot as usize;
                match function.op(inst) {
                    Op::Load(_) => loads.push((inst, slot, builder.read(block, slot))),
                    Op::Store(_) => {
                        builder.write(block, slot, Some(inst));
                        stores.push((inst, slot));
                    }
                    // What the slot held may be poison, and so can't stand for `undef`.
                    _ if starts_lifetime(function, cx, inst) => builder.write(block, slot, None),
                    _ => {}
                }
            }
        }
        Self { loads, stores, ssa: builder.finish(function, function.dominators()) }
    }
}

/// Removes `slots`, with their loads, stores and lifetime markers.
pub(crate) fn promote(function: &mut Function, cx: &Context, slots: &[Slot]) {
    let variables = Variables::take(function, cx, slots);
    let Accesses { loads, stores, ssa } = Accesses::find(function, cx, slots);

    let make_phi = |planned: passwright_flow::Phi<'_, Block, Write>| {
        let Slot { alloca, ty } = slots[planned.variable];
        let mut data = InstData::new(Op::Phi, ty);
        data.position = function.inst(alloca).position;
        (planned.variable, function.insert(InsertPoint::Start(planned.node), data, &[]))
    };
    let phis: Vec<(usize, Inst)> = ssa.phis().map(make_phi).collect();
    let value_of = |function: &Function, slot: usize, definition| match definition {
        Definition::Write(Some(store)) => function.operand(store, 0),
        Definition::Phi(number) => phis[number].1.into(),
        Definition::Write(None) | Definition::Undefined => cx.undef(slots[slot].ty).into(),
    };
    for (load, slot, read) in loads {
        function.replace_inst(load, value_of(function, slot, ssa.definition(read)));
    }
    for (planned, &(slot, phi)) in ssa.phis().zip(&phis) {
        for &(source, definition) in planned.inputs {
            function.add_phi_input(phi, value_of(function, slot, definition), source);
        }
        add_unreachable_inputs(function, cx, phi);
    }
    for (store, slot) in stores {
        variables.describe(function, slot, function.operand(store, 0), store);
        function.erase(store);
    }

    // What is left are markers, and accesses in unreachable code.
    for slot in slots {
        while let Some(user) = { function.users(slot.alloca).next() } {
            if function.is_used(user) {
                function.replace_uses(user, cx.poison(slot.ty));
            }
            function.erase(user);
        }
        function.erase(slot.alloca);
    }
    variables.describe_phis(function, phis.iter().copied());
    finish_phis(function, cx, slots, &phis);
}

/// Gives the new `phi` poison for each edge from unreachable code.
pub(crate) fn add_unreachable_inputs(function: &mut Function, cx: &Context, phi: Inst) {
    let dominators = function.dominators();
    let sources = function.predecessors(function.block_of(phi));
    for source in sources.filter(|&source| !dominators.is_reachable(source)).collect::<Vec<_>>() {
        function.add_phi_input(phi, cx.poison(function.inst(phi).ty), source);
    }
}

/// Removes the phis that choose nothing, and names the others after their slots.
fn finish_phis(function: &mut Function, cx: &Context, slots: &[Slot], phis: &[(usize, Inst)]) {
    let mut counts = vec![0u32; slots.len()];
    // A phi's inputs were needed after it, so this order sees through chains of trivial phis.
    for &(slot, phi) in phis.iter().rev() {
        if let Some(value) = only_input(function, cx, phi) {
            function.replace_inst(phi, value);
        } else if let stem @ [_, ..] = function.name(slots[slot].alloca) {
            let name = [stem, format!(".{}", counts[slot]).as_bytes()].concat();
            counts[slot] += 1;
            function.set_name(phi, name);
        }
    }
}

/// The one value that `phi` can be replaced by, if it has no other.
pub(crate) fn only_input(function: &Function, cx: &Context, phi: Inst) -> Option<Value> {
    let inputs =
        function.phi_inputs(phi).map(|(value, _)| value).filter(|&value| value != phi.into());
    let value = inputs.clone().find(|&value| !cx.is_undef_or_poison(value))?;
    // `undef` may become any value, but not poison, which a computed value may be.
    let stands_for_undef =
        value.as_constant().is_some_and(|constant| is_defined_constant(cx, constant));
    { inputs }
        .all(|other| other == value || stands_for_undef && cx.is_undef_or_poison(other))
        .then_some(value)
}
