//! Tests of the reader, and of the verifier and the printer through it.

mod editing;
mod inverse;
mod refusals;
mod texts;
mod versions;

use passwright_core::Diagnostic;
use passwright_ir::Module;

fn load(text: impl AsRef<[u8]>) -> Result<Module, Diagnostic> {
    let module = passwright_llvm::read(text.as_ref())?;
    passwright_ir::verify(&module).map(|()| module)
}

fn reprint(text: impl AsRef<[u8]>) -> String {
    load(text).unwrap_or_else(|error| panic!("{error:?}")).to_string()
}
