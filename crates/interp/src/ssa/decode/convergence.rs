//! Finds where the lanes of a warp that runs in step must meet.

use hashbrown::HashSet;
use passwright_core::AddressSpace;
use passwright_ir::{Block, Context, Function, Inst, Module};

use crate::ssa::code::Convergence;

/// The address space of a group's own memory, in SPIR, NVPTX and AMDGPU alike.
pub(crate) const LOCAL: AddressSpace = AddressSpace(3);

/// Whether `inst` is a volatile access that may be to local memory.
pub(super) fn keeps_in_step(cx: &Context, function: &Function, inst: Inst) -> bool {
    /// The generic address spaces of NVPTX and of SPIR.
    const GENERIC: [AddressSpace; 2] = [AddressSpace(0), AddressSpace(4)];
    function.memory_access(cx, inst).is_some_and(|access| {
        let space = cx.address_space(function.value_type(cx, access.address));
        access.access.volatile
            && space.is_some_and(|space| space == LOCAL || GENERIC.contains(&space))
    })
}

/// Whether `kernel`, or a function that it names, has such an access.
pub(crate) fn needs_lockstep(module: &Module, kernel: &Function) -> bool {
    let (cx, mut pending, mut seen) = (module.context(), vec![kernel], HashSet::new());
    while let Some(function) = pending.pop() {
        for inst in function.all_insts() {
            if keeps_in_step(cx, function, inst) {
                return true;
            }
            let named = function.operands(inst).iter().filter_map(|&operand| cx.as_global(operand));
            pending
                .extend(named.filter(|&it| seen.insert(it)).filter_map(|it| module.function(it)));
        }
    }
    false
}

/// Why lanes meet at the start of `block`, if they do.
pub(super) fn at_start(function: &Function, block: Block) -> Option<Convergence> {
    if function.loops().innermost(block).is_some_and(|inner| inner.header() == block) {
        return Some(Convergence::Iteration);
    }
    function.predecessors(block).nth(1).map(|_| Convergence::Join)
}
