//! The builtins of CUDA: NVVM's intrinsics, libdevice, and the inline PTX of its half-precision
//! headers.

mod arithmetic;
mod assembly;
mod libdevice;
mod nvvm;

pub(super) use self::assembly::expand as assembly;
use super::emit::{Code, Val};
use super::printf;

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
