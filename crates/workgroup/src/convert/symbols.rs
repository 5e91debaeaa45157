//! Keeps a module's symbols apart from those of the C library, and its variables within the host's
//! reach.
//!
//! On a GPU, `index`, `y1` and `sinf` are names like any other. On a CPU, a variable with such a
//! name would be bound to the C library's symbol, or would take its place: for the host, and for the
//! calls that builtins and LLVM's code generator add to this module.

use std::sync::LazyLock;

use hashbrown::HashSet;
use passwright_core::Diagnostic;
use passwright_ir::{Global, Module};

use super::retarget::name_taken;

/// What the name of a variable gets if the C library has it too.
const SUFFIX: &str = "_variable";

/// The endings that make the other forms of a function of libm.
const FLOAT_TYPES: [&str; 8] = ["", "f", "l", "f32", "f64", "f128", "f32x", "f64x"];

static C_LIBRARY: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let lines = include_str!("libc.txt").lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_whitespace).collect()
});

/// Whether libc or libm may define `name`.
fn is_in_c_library(name: &[u8]) -> bool {
    let Ok(name) = std::str::from_utf8(name) else { return false };
    let mut stems = FLOAT_TYPES.iter().filter_map(|ending| name.strip_suffix(ending));
    C_LIBRARY.contains(name) || stems.any(|stem| C_LIBRARY.contains(&*format!("{stem}*")))
}

/// The symbol that the external variable `name` of a module of kernels has after the conversion.
pub(crate) fn variable_symbol(name: &[u8]) -> Vec<u8> {
    [name, if is_in_c_library(name) { SUFFIX.as_bytes() } else { b"" }].concat()
}

/// Renames each variable and each defined function that `is_due` and has a name of the C library.
pub(super) fn rename_clashes(
    module: &mut Module,
    is_due: impl Fn(Global) -> bool,
) -> Result<(), Diagnostic> {
    let cx = module.context();
    let clashes = |&global: &Global| {
        let is_own = cx.global(global).as_function().is_none() || module.function(global).is_some();
        is_own && is_in_c_library(cx.global_name(global)) && is_due(global)
    };
    for global in cx.globals().filter(clashes).collect::<Vec<_>>() {
        let cx = module.context_mut();
        let (data, name) = (cx.global(global), cx.global_name(global));
        if data.as_function().is_some() || data.linkage.is_local() {
            let name = String::from_utf8_lossy(name).into_owned();
            (1..).find_map(|number| cx.rename_global(global, format!("{name}.{number}")));
        } else {
            let symbol = variable_symbol(name);
            cx.rename_global(global, &symbol)
                .ok_or_else(|| name_taken(cx, &String::from_utf8_lossy(&symbol)))?;
        }
    }
    Ok(())
}
