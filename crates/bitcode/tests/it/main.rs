//! Tests of the reader and the writer. `cargo xtask judge bitcode` shows their work to LLVM.

mod damage;
mod files;

use passwright_core::Diagnostic;
use passwright_ir::{Module, verify};

/// By the release of clang that made each from `sample.cpp`.
const SAMPLES: [(u32, &[u8]); 3] = [
    (14, include_bytes!("../files/clang-14.bc")),
    (16, include_bytes!("../files/clang-16.bc")),
    (19, include_bytes!("../files/clang-19.bc")),
];

const MODERN: &str = include_str!("../files/modern.ll");

fn load(bytes: &[u8]) -> Result<Module, Diagnostic> {
    let module = passwright_bitcode::read(bytes)?;
    verify(&module).map(|()| module)
}

fn bitcode_of(text: &str) -> Vec<u8> {
    passwright_bitcode::write(&passwright_llvm::read(text.as_bytes()).unwrap()).unwrap()
}
