//! Reads LLVM IR from standard input, verifies it and prints it.

use std::io::{Read, stdin, stdout};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut text = Vec::new();
    stdin().read_to_end(&mut text)?;
    let verified = |module| passwright_ir::verify(&module).map(|()| module);
    let module = passwright_llvm::read(&text).and_then(verified);
    let module = module.map_err(|fault| fault.describe("<stdin>", &text))?;
    Ok(module.write_to(&mut stdout().lock())?)
}
