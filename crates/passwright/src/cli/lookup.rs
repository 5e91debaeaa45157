//! Finds the function that a user names.

use passwright::core::names::{demangle, find, spellings};
use passwright::ir::{Function, Module};

use super::report::{Error, Result};

/// How many functions an error lists.
const MOST_LISTED: usize = 8;

/// The defined function called `wanted`, with or without `@`, mangled or not.
pub fn find_function<'a>(module: &'a Module, wanted: &str) -> Result<&'a Function> {
    let functions = module.functions();
    let names: Vec<_> =
        functions.iter().map(|f| module.context().display_global(f.global())).collect();
    Ok(&functions[find_name(&names, wanted)?])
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

/// The index and the spelling of the name that `wanted` may be a mistake for.
pub fn nearest(names: &[String], wanted: &str) -> Option<(usize, String)> {
    let with_spellings = |(index, name): (usize, &String)| {
        [name.clone()].into_iter().chain(spellings(name)).map(move |text| (index, text))
    };
    let all: Vec<_> = names.iter().enumerate().flat_map(with_spellings).collect();
    let near = passwright::closest(wanted, all.iter().map(|(_, text)| text))?;
    all.iter().find(|(_, text)| text == near).cloned()
}

/// The index of the function `wanted` among `names`.
pub fn find_name(names: &[String], wanted: &str) -> Result<usize> {
    find_among(names, wanted, "function")
}

/// The index of `wanted` among `names`, each of which is a `kind` of thing.
pub fn find_among(names: &[String], wanted: &str, kind: &str) -> Result<usize> {
    let wanted = wanted.strip_prefix('@').unwrap_or(wanted);
    let list = |indices: &[usize]| {
        let more = if indices.len() > MOST_LISTED { ", ..." } else { "" };
        let shown =
            indices.iter().take(MOST_LISTED).map(|&index| format!("`{}`", demangle(&names[index])));
        shown.collect::<Vec<_>>().join(", ") + more
    };
    let all: Vec<usize> = (0..names.len()).collect();
    match find(names, wanted)[..] {
        [only] => Ok(only),
        [] => {
            let error = Error::new(format!("the input defines no {kind} called `{wanted}`"));
            Err(match nearest(names, wanted) {
                Some((_, near)) => error.with_help(format!("did you mean `{near}`?")),
                None if names.is_empty() => error,
                None => error.with_help(format!("it defines {}", list(&all))),
            })
        }
        ref several => Err(Error::new(format!("{} {kind}s are called `{wanted}`", several.len()))
            .with_help(format!("name one of {}", list(several)))),
    }
}
