//! Reads and prints the PTX of nvcc, Triton and LLVM.

#![allow(dead_code)]

mod analysis;
mod arith;
mod const_prop;
mod edit;
mod function;
mod isa;
mod module;
mod operand;
mod print;
mod read;
mod remat;
#[cfg(feature = "semantics")]
pub mod semantics;
mod specialize;
#[cfg(feature = "testgen")]
pub mod testgen;
pub mod tune;
mod variable;
mod verify;

pub use analysis::{Access, Analysis, LiveValue, Peak, Uniformity};
pub use const_prop::ConstProp;
pub use function::Function;
pub use module::{Context, Module};
pub use read::{is_ptx, read};
pub use remat::Remat;
pub use specialize::Specialize;
