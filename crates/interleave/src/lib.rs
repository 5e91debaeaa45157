//! Lowers interleaved vector loads and stores, such as those of pixels, complex numbers and audio
//! frames, for AArch64, ARM, RISC-V and x86.
//!
//! ```
//! use passwright_ir::{Builder, Module, Type};
//!
//! let mut module = Module::new();
//! module.context_mut().set_triple("aarch64-unknown-linux-gnu");
//! let [wide, field] = [8, 4].map(|lanes| module.context().vector_type(Type::FLOAT, lanes));
//! let (function, cx) = module.add_function("imaginary_parts", field, &[Type::PTR]).unwrap();
//! let address = function.param(0);
//! let mut build = Builder::in_new_block(function, cx);
//! let numbers = build.load(wide, address);
//! let parts = build.shuffle(numbers, cx.poison(wide), &[1, 3, 5, 7]);
//! build.ret(parts);
//!
//! module.run(&passwright_interleave::interleaved_access);
//! assert!(module.to_string().contains("@llvm.aarch64.neon.ld2.v4f32.p0(ptr %0)"));
//! ```

mod chain;
mod emit;
mod group;
mod matching;
mod network;
mod pass;
mod refusal;
#[cfg(feature = "semantics")]
mod semantics;
mod targets;
#[cfg(feature = "testgen")]
pub mod testgen;

pub use pass::interleaved_access;
#[cfg(feature = "semantics")]
pub use semantics::Semantics;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
