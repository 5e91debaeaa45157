//! Hexagon's MIR, as pipelines see it.

use passwright_core::{Diagnostic, Form, Reader};

use crate::{Function, Module};

impl Form for Module {
    type Function = Function;
    type Shared = ();

    const NAME: &'static str = "Hexagon MIR";
    const EXTENSION: &'static str = "mir";
    const COMMENT: &'static str = "#";

    fn functions(&self) -> &[Function] {
        self.functions()
    }

    fn shared(&self) -> &() {
        &()
    }

    fn functions_mut(&mut self) -> (&mut [Function], &()) {
        (self.functions_mut(), &())
    }

    fn function_name(function: &Function, (): &()) -> String {
        function.name().into()
    }

    fn function_text(function: &Function, (): &()) -> String {
        function.to_string()
    }

    fn instruction_count(function: &Function) -> usize {
        function.instruction_count()
    }

    fn verify_function(function: &Function, (): &()) -> Result<(), Diagnostic> {
        function.verify()
    }

    fn is_optnone(function: &Function, (): &()) -> bool {
        function.is_optnone()
    }
}

/// MIR as the YAML that `llc` prints.
#[derive(Clone, Copy, Debug)]
pub struct MirText;

impl Reader for MirText {
    type Module = Module;

    fn recognises(input: &[u8]) -> bool {
        let text = input.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(input);
        let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"#"));
        first.is_some_and(|line| line.starts_with(b"---") || line.starts_with(b"name:"))
    }

    fn read(input: &[u8]) -> Result<Module, Diagnostic> {
        crate::read(input)
    }
}
