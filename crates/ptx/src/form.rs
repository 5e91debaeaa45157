//! PTX, as pipelines see it.

use passwright_core::{Diagnostic, Form, Reader};

use crate::{Context, Function, Module};

impl Form for Module {
    type Function = Function;
    type Shared = Context;

    const NAME: &'static str = "PTX";
    const EXTENSION: &'static str = "ptx";
    const COMMENT: &'static str = "//";

    fn functions(&self) -> &[Function] {
        self.functions()
    }

    fn shared(&self) -> &Context {
        self.context()
    }

    fn functions_mut(&mut self) -> (&mut [Function], &Context) {
        self.functions_mut()
    }

    fn function_name(function: &Function, _: &Context) -> String {
        function.name().into()
    }

    fn function_text(function: &Function, cx: &Context) -> String {
        function.to_text(cx).trim_start().into()
    }

    fn instruction_count(function: &Function) -> usize {
        function.instruction_count()
    }

    fn verify_function(function: &Function, _: &Context) -> Result<(), Diagnostic> {
        function.verify()
    }
}

/// PTX as text.
#[derive(Clone, Copy, Debug)]
pub struct PtxText;

impl Reader for PtxText {
    type Module = Module;

    fn recognises(input: &[u8]) -> bool {
        crate::read::is_ptx(input)
    }

    fn read(input: &[u8]) -> Result<Module, Diagnostic> {
        crate::read(input)
    }
}
