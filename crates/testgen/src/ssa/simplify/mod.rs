//! The edits by which the reducer shrinks a module.

mod blocks;
mod globals;
mod insts;
mod signatures;

use passwright_core::Diagnostic;
use passwright_ir::{Context, Function, Module, Type, TypeData, Value};

use crate::{Program, Sites};

/// A simplification of a module from one of a function.
macro_rules! each_function {
    ($simplify:expr) => {
        |module, sites| {
            let (functions, cx) = module.functions_mut();
            let simplify: fn(&mut Function, &Context, &mut Sites) = $simplify;
            functions.iter_mut().for_each(|function| simplify(function, cx, sites));
        }
    };
}

impl Program for Module {
    const SIMPLIFICATIONS: &'static [fn(&mut Self, &mut Sites)] = &[
        globals::drop_debug_info,
        globals::drop_bodies,
        globals::drop_module_items,
        globals::drop_unused,
        globals::drop_initializers,
        globals::drop_unused,
        each_function!(blocks::return_early),
        each_function!(|function, cx, sites| blocks::keep_one_edge(function, cx, sites, 0)),
        each_function!(|function, cx, sites| blocks::keep_one_edge(function, cx, sites, 1)),
        each_function!(blocks::drop_cases),
        each_function!(blocks::drop_unreachable),
        each_function!(blocks::drop_orphans),
        each_function!(insts::drop_variadic_arguments),
        each_function!(insts::drop_unused),
        each_function!(|function, cx, sites| insts::replace(function, cx, sites, insts::by_zero)),
        each_function!(|function, cx, sites| insts::replace(function, cx, sites, insts::by_first)),
        each_function!(|function, cx, sites| insts::replace(function, cx, sites, insts::by_last)),
        each_function!(|function, cx, sites| insts::replace(function, cx, sites, insts::by_param)),
        each_function!(|function, cx, sites| insts::replace(function, cx, sites, insts::by_one)),
        each_function!(blocks::merge),
        each_function!(blocks::bypass),
        each_function!(insts::zero_operands),
        each_function!(insts::drop_qualifiers),
        signatures::make_params,
        signatures::return_argument,
        signatures::drop_result,
        signatures::drop_params,
        globals::drop_qualifiers,
        each_function!(insts::drop_quoted_names),
    ];

    fn verify(&self) -> Result<(), Diagnostic> {
        passwright_ir::verify(self)
    }

    fn without_debug_info(&self) -> Option<Self> {
        globals::has_debug_info(self).then(|| {
            let mut module = self.clone();
            globals::strip_debug_info(&mut module);
            module
        })
    }
}

/// The zero of `ty`, if it has one.
fn zero(cx: &Context, ty: Type) -> Option<Value> {
    use TypeData::*;
    matches!(cx.type_data(ty), Int(_) | Float(_) | Pointer(_) | Vector(_) | Array(..) | Struct(_))
        .then(|| cx.zero(ty).into())
}
