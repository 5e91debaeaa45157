//! The builtins of CUDA: NVVM's intrinsics, libdevice, and inline PTX.

mod arithmetic;
mod assembly;
mod libdevice;
mod nvvm;

use passwright_ir::{Context, GlobalKind, Linkage};

pub(super) use self::assembly::Assembly;
use super::emit::{Code, Val};
use super::printf;

/// Defines the empty objects whose addresses unoptimised code passes around, as when it copies
/// `blockDim` to a `dim3`.
pub(super) fn define_variables(cx: &mut Context) {
    for name in ["threadIdx", "blockIdx", "blockDim", "gridDim"] {
        let Some(global) = cx.find_global(name) else { continue };
        let ty = cx.global(global).value_type;
        if cx.global(global).linkage == Linkage::ExternWeak && cx.alloc_size(ty) == Some(1) {
            let zero = cx.zero(ty);
            cx.edit_global(global, |data| {
                if let GlobalKind::Variable(variable) = &mut data.kind {
                    (variable.initializer, variable.is_constant) = (Some(zero), true);
                    data.linkage = Linkage::Internal;
                }
            });
        }
    }
}

/// Emits the builtin that `symbol` names, if there is one.
pub(super) fn expand<'a>(code: &'a Code<'a>, symbol: &str, args: &[Val<'a>]) -> Option<Val<'a>> {
    match (symbol, args) {
        ("vprintf", &[format, buffer]) => Some(printf::cuda(code, format, buffer)),
        ("__assertfail", &[condition, file, line, function, _]) => {
            let format = code.string(b"%s:%u: %s: Assertion `%s` failed.\n");
            code.printf(format, &[file, line, function, condition]);
            Some(code.intrinsic("trap", &[], code.nothing().ty, &[]))
        }
        _ => match symbol.strip_prefix("__nv_") {
            Some(name) => libdevice::expand(code, name, args),
            None => nvvm::expand(code, symbol.strip_prefix("llvm.nvvm.")?, args),
        },
    }
}

#[cfg(test)]
pub(super) fn symbols() -> impl Iterator<Item = String> {
    let intrinsics = nvvm::TABLE.names().map(|name| format!("llvm.nvvm.{name}"));
    intrinsics.chain(libdevice::TABLE.names().map(|name| format!("__nv_{name}")))
}
