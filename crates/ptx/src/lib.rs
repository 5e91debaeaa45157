//! Reads and prints the PTX of nvcc, Triton and LLVM.

#![allow(dead_code)]

mod arith;
mod function;
mod isa;
mod module;
mod operand;
mod print;
mod read;
mod variable;
mod verify;

pub use function::Function;
pub use module::{Context, Module};
pub use read::read;
