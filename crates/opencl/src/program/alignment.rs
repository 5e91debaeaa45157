//! Makes no access outside private memory claim more alignment than a scalar has.
//!
//! A GPU copies the array of `CL_MEM_USE_HOST_PTR` to aligned memory, so programs pass what `malloc`
//! gives as a `float8 *`. Here the kernel runs on that array itself.

use passwright_ir::{Align, Attr, Context, Function, Global, GlobalKind, Module, Op, Type, Value};

pub fn relax(module: &mut Module) {
    let (functions, cx) = module.functions_mut();
    functions.iter_mut().for_each(|function| relax_accesses(function, cx));
    let cx = module.context_mut();
    cx.globals().collect::<Vec<_>>().into_iter().for_each(|global| relax_parameters(cx, global));
}

fn relax_accesses(function: &mut Function, cx: &Context) {
    let scalar = Align::new(8);
    for inst in function.all_insts().collect::<Vec<_>>() {
        let is_shared = |value: Value| is_shared_pointer(cx, function.value_type(cx, value));
        let mut op = function.op(inst);
        match &mut op {
            Op::Load(access) if is_shared(function.operand(inst, 0)) => {
                access.align = access.align.min(scalar);
            }
            Op::Store(access) if is_shared(function.operand(inst, 1)) => {
                access.align = access.align.min(scalar);
            }
            Op::Call(site) => {
                let mut info = cx.call_info(*site).clone();
                for (index, &argument) in function.operands(inst)[1..].iter().enumerate() {
                    if is_shared(argument) {
                        let set = cx.without_attribute(info.attributes.param(index), Attr::Align);
                        info.attributes.set_param(index, set);
                    }
                }
                *site = cx.call_site(info);
            }
            _ => continue,
        }
        function.edit_inst(inst, |data| data.op = op);
    }
}

/// LLVM would raise the alignment of accesses again, to what a pointer parameter promises.
fn relax_parameters(cx: &mut Context, global: Global) {
    let Some(mut header) = cx.global(global).as_function().cloned() else { return };
    for (index, &ty) in cx.signature(global).params().iter().enumerate() {
        if is_shared_pointer(cx, ty) {
            let set = cx.without_attribute(header.attributes.param(index), Attr::Align);
            header.attributes.set_param(index, set);
        }
    }
    cx.edit_global(global, |data| data.kind = GlobalKind::Function(header));
}

/// Whether `ty` points to memory that other work-items can reach.
pub fn is_shared_pointer(cx: &Context, ty: Type) -> bool {
    cx.address_space(ty).is_some_and(|space| space.0 != 0)
}
