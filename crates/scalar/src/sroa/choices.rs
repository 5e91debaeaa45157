//! Loads from each address of a `select` or a phi, and chooses among the values instead. That frees
//! the slots that `std::min` and its like return references to.

use passwright_core::Remarks;
use passwright_ir::edit::terminator;
use passwright_ir::{Access, Builder, Context, Function, InsertPoint, Inst, Op, Value};
use smallvec::SmallVec;

use crate::place::{Readable, readable};

/// A phi with more inputs, or with its load further down its block, stays.
const LIMIT: usize = 16;

pub(super) fn load_before_choosing(
    function: &mut Function,
    cx: &Context,
    choice: Inst,
    remarks: &mut Remarks,
) {
    if function.is_erased(choice)
        || !function.users(choice).all(|user| can_move(function, cx, choice, user))
    {
        return;
    }
    remarks
        .applied(function.inst(choice).position, "chose among values in place of their addresses");
    for load in function.users(choice).collect::<SmallVec<[_; 4]>>() {
        let data = *function.inst(load);
        let operands: SmallVec<[Value; 4]> = function.operands(choice).into();
        let mut build = Builder::new(function, cx, InsertPoint::Before(load));
        let value = if build.function.op(choice) == Op::Select {
            let [yes, no] = [1, 2].map(|arm| build.inst(data.op, data.ty, &[operands[arm]]));
            build.select(operands[0], yes, no)
        } else {
            let mut inputs = Vec::new();
            for (pointer, source) in build.function.phi_inputs(choice).collect::<Vec<_>>() {
                build.move_to(InsertPoint::Before(terminator(build.function, source)));
                inputs.push((build.inst(data.op, data.ty, &[pointer]).into(), source));
            }
            build.move_to(InsertPoint::Before(choice)).phi(data.ty, &inputs)
        };
        function.replace_inst(load, value);
    }
    function.erase(choice);
}

fn can_move(function: &Function, cx: &Context, choice: Inst, load: Inst) -> bool {
    let is_plain = |access: Access| access.is_simple() && !cx.is_aggregate(function.inst(load).ty);
    let Some(access) = function.memory_access(cx, load).filter(|it| is_plain(it.access)) else {
        return false;
    };
    let (Op::Load(_), Some(size)) = (function.op(load), cx.store_size(access.ty)) else {
        return false;
    };
    let is_safe =
        |pointer| readable(function, cx, pointer, size, access.align) == Some(Readable::Always);
    if function.op(choice) == Op::Select {
        return function.operands(choice)[1..].iter().all(|&pointer| is_safe(pointer));
    }
    let mut before = function.insts(function.block_of(choice)).take(LIMIT);
    let has_effect =
        |inst| function.memory_use(cx, inst).writes() || !function.always_continues(cx, inst);
    let can_load_in = |(pointer, source)| match function.op(terminator(function, source)) {
        Op::Jump => true,
        Op::Branch => {
            is_safe(pointer) && { function.successors(source) }
                .any(|to| to != function.block_of(choice))
        }
        _ => false,
    };
    before.find(|&inst| inst == load || has_effect(inst)) == Some(load)
        && function.phi_inputs(choice).len() <= LIMIT
        && function.phi_inputs(choice).all(can_load_in)
}
