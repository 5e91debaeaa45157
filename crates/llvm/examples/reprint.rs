//! Reads LLVM IR from standard input, verifies it and prints it.

use std::io::{Read, stdin, stdout};

use passwright_core::LineIndex;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut text = Vec::new();
    stdin().read_to_end(&mut text)?;
    let verified = |module| passwright_ir::verify(&module).map(|()| module);
    match passwright_llvm::read(&text).and_then(verified) {
        Ok(module) => Ok(module.write_to(&mut stdout().lock())?),
        Err(error) => {
            let place = LineIndex::new(&text).locate(error.position);
            Err(format!("line {}: {error}", place.map_or(0, |place| place.line)).into())
        }
    }
}
