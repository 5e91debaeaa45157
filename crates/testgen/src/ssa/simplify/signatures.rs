//! Simplifications that change the signature of a function that nothing calls.

use passwright_ir::{
    AttributeList, AttributeSet, Context, Function, GlobalKind, Inst, Module, Op, Type,
};

use super::insts::removable;
use super::zero;
use crate::Sites;
use crate::ssa::unused_globals;

/// The parts of a header that a body doesn't hold.
struct Header {
    result: (Type, AttributeSet),
    params: Vec<AttributeSet>,
}

/// Runs `edit` on each function that nothing calls, and makes its signature fit again.
fn edit_uncalled(module: &mut Module, mut edit: impl FnMut(&mut Function, &Context, &mut Header)) {
    for global in unused_globals(module) {
        let Some((function, cx)) = module.function_mut(global) else { continue };
        let (signature, old) = (cx.signature(global), cx.function_attributes(global));
        let params = (0..signature.params().len()).map(|index| old.param(index)).collect();
        let mut header = Header { result: (signature.result(), old.result), params };
        edit(function, cx, &mut header);

        let mut attributes = AttributeList::default();
        (attributes.function, attributes.result) = (old.function, header.result.1);
        (0..).zip(header.params).for_each(|(index, set)| attributes.set_param(index, set));
        let params: Vec<_> =
            function.params().map(|param| function.value_type(cx, param)).collect();
        let ty = match signature.is_variadic() {
            true => cx.variadic_function_type(header.result.0, &params),
            false => cx.function_type(header.result.0, &params),
        };
        module.context_mut().edit_global(global, |data| {
            data.value_type = ty;
            if let GlobalKind::Function(header) = &mut data.kind {
                header.attributes = attributes;
            }
        });
    }
}

pub(super) fn drop_params(module: &mut Module, sites: &mut Sites) {
    edit_uncalled(module, |function, cx, header| {
        for (index, param) in function.params().enumerate().rev() {
            if !function.is_used(param) && sites.take() {
                function.remove_param(cx, param);
                header.params.remove(index);
            }
        }
    });
}

/// Replaces an instruction by a new parameter.
pub(super) fn make_params(module: &mut Module, sites: &mut Sites) {
    edit_uncalled(module, |function, cx, header| {
        for inst in removable(function) {
            let ty = function.inst(inst).ty;
            if zero(cx, ty).is_some() && function.is_used(inst) && sites.take() {
                let param = function.add_param(ty);
                function.replace_inst(inst, param);
                header.params.push(AttributeSet::EMPTY);
            }
        }
    });
}

fn returns(function: &Function) -> Vec<Inst> {
    function.all_insts().filter(|&inst| function.op(inst) == Op::Ret).collect()
}

/// Makes the function return a zero of `ty` everywhere.
fn set_result(function: &mut Function, cx: &Context, header: &mut Header, ty: Type) {
    header.result = (ty, AttributeSet::EMPTY);
    for ret in returns(function) {
        function.truncate_operands(ret, 0);
        zero(cx, ty).into_iter().for_each(|zero| function.push_operand(ret, zero));
    }
}

pub(super) fn drop_result(module: &mut Module, sites: &mut Sites) {
    edit_uncalled(module, |function, cx, header| {
        if header.result.0 != Type::VOID && sites.take() {
            set_result(function, cx, header, Type::VOID);
        }
    });
}

/// Returns the value that is passed or stored just before a `ret`, in place of the call or store.
pub(super) fn return_argument(module: &mut Module, sites: &mut Sites) {
    edit_uncalled(module, |function, cx, header| {
        for ret in returns(function) {
            let Some(last) = function.prev_inst(ret) else { continue };
            let value = match function.op(last) {
                Op::Store(_) => Some(function.operand(last, 0)),
                _ => function.call(cx, last).and_then(|call| call.args().last().copied()),
            };
            if let Some(value) = value.filter(|_| !function.is_used(last))
                && let ty = function.value_type(cx, value)
                && zero(cx, ty).is_some()
                && sites.take()
            {
                set_result(function, cx, header, ty);
                function.set_operand(ret, 0, value);
                function.erase(last);
            }
        }
    });
}
