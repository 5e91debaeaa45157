//! Finds the function that a user names.

use passwright::core::Form;
use passwright::core::names::{find, list, unknown};
use passwright::ir::Module;

use super::report::{Error, Result};

/// The name of each function that `module` defines.
pub fn function_names<M: Form>(module: &M) -> Vec<String> {
    module.functions().iter().map(|function| M::function_name(function, module.shared())).collect()
}

/// The defined function called `wanted`, with or without `@`, mangled or not.
pub fn find_function<'a, M: Form>(module: &'a M, wanted: &str) -> Result<&'a M::Function> {
    Ok(&module.functions()[find_name(&function_names(module), wanted)?])
}

/// The symbols of the kernels of `module`.
pub fn kernels(module: &Module) -> Vec<String> {
    let kernels = passwright::workgroup::kernels(module).into_iter();
    kernels.map(|kernel| module.context().display_global(kernel)).collect()
}

/// The same for PTX.
pub fn ptx_kernels(module: &passwright::ptx::Module) -> Vec<String> {
    let kernels = module.functions().iter().filter(|function| function.is_kernel());
    kernels.map(|kernel| kernel.name().to_owned()).collect()
}

/// The index of the function `wanted` among `names`.
pub fn find_name(names: &[String], wanted: &str) -> Result<usize> {
    find_among(names, wanted, "function")
}

/// The index of `wanted` among `names`, each of which is a `kind` of thing.
pub fn find_among(names: &[String], wanted: &str, kind: &str) -> Result<usize> {
    match find(names, wanted)[..] {
        [only] => Ok(only),
        [] => {
            let fault = unknown(names, wanted, kind);
            Err(fault.help.into_iter().fold(Error::new(fault.message), Error::with_help))
        }
        ref several => {
            let choices = list(several.iter().map(|&index| names[index].as_str()));
            Err(Error::new(format!("{} {kind}s are called `{wanted}`", several.len()))
                .with_help(format!("name one of {choices}")))
        }
    }
}
