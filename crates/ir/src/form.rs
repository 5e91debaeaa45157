//! The SSA form, as pipelines see it.

use std::io;

use passwright_core::{Diagnostic, Form};

use crate::{Attr, Context, Function, Module};

impl Form for Module {
    type Function = Function;
    type Shared = Context;

    const NAME: &'static str = "LLVM IR";
    const EXTENSION: &'static str = "ll";
    const COMMENT: &'static str = ";";

    fn functions(&self) -> &[Function] {
        self.functions()
    }

    fn shared(&self) -> &Context {
        self.context()
    }

    fn functions_mut(&mut self) -> (&mut [Function], &Context) {
        self.functions_mut()
    }

    fn function_name(function: &Function, cx: &Context) -> String {
        cx.display_global(function.global())
    }

    fn function_text(function: &Function, cx: &Context) -> String {
        function.display(cx)
    }

    fn instruction_count(function: &Function) -> usize {
        function.all_insts().count()
    }

    fn verify_function(function: &Function, cx: &Context) -> Result<(), Diagnostic> {
        crate::verify_function(function, cx)
    }

    fn verify_globals(&self) -> Result<(), Diagnostic> {
        crate::verify_globals(self)
    }

    fn is_optnone(function: &Function, cx: &Context) -> bool {
        cx.function_has(function.global(), Attr::OptNone)
    }

    /// The [index](crate::Global::index) of its global.
    fn function_id(function: &Function, _: usize) -> usize {
        function.global().index()
    }

    fn revision(function: &Function) -> Option<u64> {
        Some(function.revision())
    }

    fn print(&self, out: &mut dyn io::Write) -> io::Result<()> {
        self.write_to(out)
    }
}
