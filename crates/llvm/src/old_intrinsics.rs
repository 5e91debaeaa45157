//! Upgrades `llvm.memcpy`, `llvm.memmove` and `llvm.memset` from before LLVM 7, whose fourth argument
//! is the alignment of their pointers.

use passwright_ir::{
    Align, Attr, Attribute, AttributeList, Context, Function, Global, GlobalKind, Inst, Module, Op,
    Type,
};

/// The place of the alignment among the arguments.
const ALIGNMENT: usize = 3;

/// The declarations that have the alignment as an argument.
pub(crate) fn with_alignment(cx: &Context) -> Vec<Global> {
    let is_old = |&global: &Global| {
        let stems = [&b"llvm.memcpy.p"[..], b"llvm.memmove.p", b"llvm.memset.p"];
        stems.iter().any(|stem| cx.global_name(global).starts_with(stem))
            && cx.global(global).as_function().is_some()
            && matches!(cx.signature(global).params(), [_, _, _, Type::I32, Type::I1])
    };
    cx.globals().filter(is_old).collect()
}

fn drop_alignment(list: &mut AttributeList) {
    list.set_param(ALIGNMENT, list.param(ALIGNMENT + 1));
    list.set_param(ALIGNMENT + 1, Default::default());
}

pub(crate) fn upgrade(module: &mut Module, global: Global) {
    let (functions, cx) = module.functions_mut();
    let mut params = cx.signature(global).params().to_vec();
    params.remove(ALIGNMENT);
    let signature = cx.function_type(cx.signature(global).result(), &params);
    for function in functions {
        let calls_it = |&inst: &Inst| {
            function.call(cx, inst).is_some_and(|call| call.direct_callee() == Some(global))
        };
        for inst in function.all_insts().filter(calls_it).collect::<Vec<_>>() {
            upgrade_call(function, cx, inst, signature);
        }
    }
    module.context_mut().edit_global(global, |data| {
        data.value_type = signature;
        if let GlobalKind::Function(header) = &mut data.kind {
            drop_alignment(&mut header.attributes);
        }
    });
}

/// A call that is not of the old form stays as it is, for the verifier to refuse.
fn upgrade_call(function: &mut Function, cx: &Context, inst: Inst, signature: Type) {
    let (Op::Call(site), &[_, target, source, _, alignment, is_volatile]) =
        (function.op(inst), function.operands(inst))
    else {
        return;
    };
    let mut info = cx.call_info(site).clone();
    info.signature = signature;
    drop_alignment(&mut info.attributes);
    if let Some(align) = cx.as_int(alignment).and_then(|bytes| Align::new(bytes.to_u64()?)) {
        for (index, value) in [target, source].into_iter().enumerate() {
            if cx.address_space(function.value_type(cx, value)).is_some() {
                let aligned = Attribute::Number(Attr::Align, align.bytes());
                info.attributes
                    .set_param(index, cx.with_attribute(info.attributes.param(index), aligned));
            }
        }
    }
    function.edit_inst(inst, |data| data.op = Op::Call(cx.call_site(info)));
    function.set_operand(inst, 1 + ALIGNMENT, is_volatile);
    function.truncate_operands(inst, 2 + ALIGNMENT);
}
