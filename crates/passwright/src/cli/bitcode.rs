//! What the commands do differently for bitcode: it has no lines to point at, and is no text to print.

use std::any::Any;
use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use passwright::core::{Diagnostic, Form, Position};
use passwright::{Encoding, ir};

use super::output;
use super::report::{Error, Result, printable};

/// The most characters of an instruction that a diagnostic shows.
const LONGEST: usize = 200;

/// The module of a bitcode file as it was read, for showing what is at a position.
pub struct Listing {
    module: ir::Module,
    /// The index of the function, and the instruction.
    insts: HashMap<Position, (usize, ir::Inst)>,
}

impl Listing {
    /// There is none unless the module verifies. The verifier's own errors show their instruction.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let module = passwright::bitcode::read(bytes).ok()?;
        ir::verify(&module).ok()?;
        let insts = module.functions().iter().enumerate().flat_map(|(index, function)| {
            function.all_insts().map(move |inst| (function.inst(inst).position, (index, inst)))
        });
        Some(Self { insts: insts.collect(), module })
    }

    /// A line with the function and the instruction at `position`, if one is there.
    pub fn excerpt(&self, position: Position) -> Option<String> {
        let (&(index, inst), cx) = (self.insts.get(&position)?, self.module.context());
        let function = &self.module.functions()[index];
        let text = function.display_inst(cx, inst);
        let text: String =
            text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(LONGEST).collect();
        Some(printable(&format!("  in @{}: {text}", cx.display_global(function.global()))) + "\n")
    }
}

/// The encoding that the name of the output asks for.
pub fn encoding_of(path: Option<&Path>) -> Encoding {
    path.map_or(Encoding::Text, Encoding::of_path)
}

/// An error if `path` asks for bitcode, which modules of the type `M` don't have.
pub fn require_encoding<M: Form>(path: Option<&Path>) -> Result<()> {
    if encoding_of(path) == Encoding::Text || passwright::Form::of::<M>() == passwright::Form::Llvm
    {
        return Ok(());
    }
    let error = Error::new(format!("{} can't be written as bitcode", M::NAME));
    Err(error.with_help(format!("name the output `.{}`", M::EXTENSION)))
}

/// The bitcode of `module`, which is LLVM IR.
pub fn encode(module: &impl Form) -> std::result::Result<Vec<u8>, Diagnostic> {
    let module = (module as &dyn Any).downcast_ref();
    passwright::bitcode::write(module.expect("the form was checked before the work began"))
}

/// Writes `module` to `path`, in the encoding that this asks for.
pub fn save(
    module: &impl Form,
    path: Option<&Path>,
    explain: impl Fn(Diagnostic) -> Error,
) -> Result<()> {
    if encoding_of(path) == Encoding::Text {
        return output::write(path, |out| module.print(out));
    }
    let bytes = encode(module).map_err(explain)?;
    output::write(path, |out| out.write_all(&bytes))
}
