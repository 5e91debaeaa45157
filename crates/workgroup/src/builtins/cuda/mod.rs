//! The builtins of CUDA: NVVM's intrinsics, libdevice, and the inline PTX of its half-precision
//! headers.

mod nvvm;

use super::emit::{Code, Val};

/// Emits the builtin that `symbol` names, if there is one.
pub(super) fn expand<'a>(code: &'a Code<'a>, symbol: &str, args: &[Val<'a>]) -> Option<Val<'a>> {
    if let ("vprintf", &[format, buffer]) = (symbol, args) {
        return Some(super::printf::cuda(code, format, buffer));
    }
    nvvm::expand(code, symbol.strip_prefix("llvm.nvvm.")?, args)
}

pub(super) fn assembly<'a>(_: &'a Code<'a>, _: &str, _: &str, _: &[Val<'a>]) -> Option<Val<'a>> {
    None
}
