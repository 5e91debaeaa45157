//! Writes a triple, a CPU and features into a module.

use passwright_core::Target;

use crate::{Attribute, GlobalKind, Module};

impl Module {
    /// Does what `-mtriple`, `-mcpu` and `-mattr` do in LLVM's `opt`, so that passes and later tools
    /// see one target. An empty part of `target` changes nothing.
    ///
    /// The triple replaces the module's. The CPU goes to each function that names none. The features
    /// are added to those of each function, and a bare name among them means `+name`.
    ///
    /// ```
    /// use passwright_core::Target;
    /// use passwright_ir::{Module, Type};
    ///
    /// let mut module = Module::new();
    /// let function = module.add_function("f", Type::VOID, &[]).unwrap().0.global();
    /// let mut target = Target::new("x86_64-linux-gnu");
    /// target.features = "avx2,-fma";
    /// module.apply_target(target);
    /// assert_eq!(module.context().target(function).features, "+avx2,-fma");
    /// ```
    pub fn apply_target(&mut self, target: Target<'_>) {
        let cx = self.context_mut();
        if !target.triple.is_empty() {
            cx.set_triple(target.triple);
        }
        let features = signed(target.features);
        if target.cpu.is_empty() && features.is_empty() {
            return;
        }
        let functions = cx.globals().filter(|&global| cx.global(global).as_function().is_some());
        for function in functions.collect::<Vec<_>>() {
            let old = cx.target(function);
            let mut set = cx.function_attributes(function).function;
            let mut add = |key: &str, value: &str| {
                set = cx.with_attribute(set, Attribute::String(cx.symbol(key), cx.symbol(value)));
            };
            if old.cpu.is_empty() && !target.cpu.is_empty() {
                add("target-cpu", target.cpu);
            }
            if !features.is_empty() {
                let comma = if old.features.is_empty() { "" } else { "," };
                add("target-features", &format!("{}{comma}{features}", old.features));
            }
            cx.edit_global(function, |data| {
                if let GlobalKind::Function(header) = &mut data.kind {
                    header.attributes.function = set;
                }
            });
        }
    }
}

/// `features` as an attribute lists them: in lower case, each with a sign.
fn signed(features: &str) -> String {
    let signed = features.split(',').filter(|name| !name.is_empty()).map(|name| {
        let sign = if name.starts_with(['+', '-']) { "" } else { "+" };
        format!("{sign}{}", name.to_ascii_lowercase())
    });
    signed.collect::<Vec<_>>().join(",")
}
