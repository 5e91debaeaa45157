//! Makes calls through pointers direct where the callee may need steps or yields, so that it can be
//! inlined.
//!
//! ```text
//! r = p(x)    =>    r = p == f ? f(x) : p(x)
//! ```

use passwright_core::IntPredicate;
use passwright_ir::edit::{reopen, split_before};
use passwright_ir::{Builder, Context, Function, Global, InsertPoint, Inst, Module, Type};

use super::needs_scheduling;
use crate::convert::reach::{closure, globals_in};

pub(in crate::convert) fn make_calls_direct(module: &mut Module) {
    let mut targets = address_taken(module);
    targets.retain(|&target| {
        let reached = closure(module, [target].into_iter());
        let mut bodies = reached.into_iter().filter_map(|global| module.function(global));
        bodies.any(|body| needs_scheduling(body, module.context()))
    });
    let (functions, cx) = module.functions_mut();
    for target in targets {
        for function in &mut *functions {
            let may_call = |&inst: &Inst| {
                function.call(cx, inst).is_some_and(|call| {
                    call.direct_callee().is_none()
                        && call.info().signature == cx.global(target).value_type
                })
            };
            for call in function.all_insts().filter(may_call).collect::<Vec<_>>() {
                add_direct_call(function, cx, call, target);
            }
        }
    }
}

/// The defined functions that are named other than as a callee.
fn address_taken(module: &Module) -> Vec<Global> {
    let cx = module.context();
    let mut constants: Vec<_> = cx.globals().flat_map(|it| cx.global(it).operands()).collect();
    for function in module.functions() {
        for inst in function.all_insts() {
            let callees = usize::from(function.call(cx, inst).is_some());
            let operands = function.operands(inst)[callees..].iter();
            constants.extend(operands.filter_map(|operand| operand.as_constant()));
        }
    }
    let mut named = globals_in(cx, constants.into_iter());
    named.retain(|&global| module.function(global).is_some());
    named
}

fn add_direct_call(function: &mut Function, cx: &Context, call: Inst, target: Global) {
    let (data, mut operands) = (*function.inst(call), function.operands(call).to_vec());
    let pointer = std::mem::replace(&mut operands[0], cx.global_address(target).into());
    let test = function.block_of(call);
    let join = split_before(function, cx, function.next_inst(call).expect("a call ends no block"));
    let indirect = split_before(function, cx, call);
    let direct = function.add_block_after(test);
    let copy = function.insert(InsertPoint::End(direct), data, &operands);
    Builder::new(function, cx, InsertPoint::End(direct)).like(call).jump(join);
    let mut build = reopen(function, cx, test);
    let is_target = build.icmp(IntPredicate::Eq, pointer, operands[0]);
    build.branch(is_target, direct, indirect);
    if data.ty != Type::VOID {
        let result = build.move_to(InsertPoint::Start(join)).phi(data.ty, &[(copy.into(), direct)]);
        function.replace_uses(call, result);
        function.add_phi_input(result, call, indirect);
    }
}
