//! Finds the function that a user names.

use cpp_demangle::{DemangleOptions, Symbol};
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
    let spellings = |(index, name): (usize, &String)| {
        [name.clone()].into_iter().chain(demangled(name)).map(move |text| (index, text))
    };
    let all: Vec<_> = names.iter().enumerate().flat_map(spellings).collect();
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
    if let Some(exact) = names.iter().position(|name| name == wanted) {
        return Ok(exact);
    }
    let spellings: Vec<_> = names.iter().map(|name| demangled(name)).collect();
    let squeeze = |text: &str| text.replace(' ', "");
    let is_wanted =
        |&index: &usize| spellings[index].iter().any(|text| squeeze(text) == squeeze(wanted));
    let list = |indices: &[usize]| {
        let more = if indices.len() > MOST_LISTED { ", ..." } else { "" };
        let shown = indices
            .iter()
            .take(MOST_LISTED)
            .map(|&index| format!("`{}`", spellings[index].first().unwrap_or(&names[index])));
        shown.collect::<Vec<_>>().join(", ") + more
    };
    let all: Vec<usize> = (0..names.len()).collect();
    match all.iter().copied().filter(is_wanted).collect::<Vec<_>>()[..] {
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

/// The source spellings of a Rust or C++ symbol, the fullest first.
fn demangled(name: &str) -> Vec<String> {
    if let Ok(symbol) = rustc_demangle::try_demangle(name) {
        return vec![format!("{symbol}"), format!("{symbol:#}")];
    }
    let Some(symbol) = name.starts_with("_Z").then(|| Symbol::new(name).ok()).flatten() else {
        return Vec::new();
    };
    let full = DemangleOptions::new();
    let styles = [full, full.no_return_type(), full.no_return_type().no_params()];
    styles.iter().filter_map(|style| symbol.demangle(style).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_be_demangled_but_not_ambiguous() {
        let names = [
            "main",
            "_Z3addii",
            "_Z3addff",
            "_ZN3geo4areaEd",
            "_ZN4core3fmt5write17h0123456789abcdefE",
        ];
        let find = |wanted| find_name(&names.map(String::from), wanted).ok();
        assert_eq!(find("@main"), Some(0));
        assert_eq!(find("add(float,float)"), Some(2));
        assert_eq!(find("geo::area"), Some(3));
        assert_eq!(find("core::fmt::write"), Some(4));
        assert_eq!((find("add"), find("mian")), (None, None));
    }
}
