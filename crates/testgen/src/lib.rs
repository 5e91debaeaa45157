//! Tests a compiler pass on random programs, and shrinks the first one that it gets wrong.
//!
//! ```
//! # #[cfg(feature = "ir")] {
//! use passwright_core::{Changed, Flags, Remarks};
//! use passwright_ir::{Context, Function};
//! use passwright_testgen::{Property, ssa::Recipe, strategy};
//!
//! fn drop_flags(function: &mut Function, _: &Context, _: &mut Remarks) -> Changed {
//!     for inst in function.all_insts().collect::<Vec<_>>() {
//!         function.edit_inst(inst, |data| data.flags = Flags::empty());
//!     }
//!     Changed::Yes
//! }
//!
//! proptest::proptest!(|(module in strategy(|dice| Recipe::default().generate(dice)))| {
//!     Property::of_pass(drop_flags).test(&module)?;
//! });
//! # }
//! ```
//!
//! A generator makes a [`Program`] from [`Dice`], which come from a seed, a fuzzer's bytes or a
//! [`strategy`]. A [`Property`] transforms, verifies and checks it, and a [`Reducer`] shrinks it.
//! None of these knows a form of code. The feature `ir` adds the SSA form.

mod dice;
mod program;
mod property;
mod reduce;
pub mod snapshot;
#[cfg(feature = "ir")]
pub mod ssa;
mod strategy;

pub use dice::Dice;
pub use passwright_interp::Verdict;
pub use program::{Program, Sites};
pub use property::{Fault, Finding, Property};
pub use reduce::Reducer;
pub use strategy::strategy;

#[cfg(all(doctest, feature = "ir"))]
#[doc = include_str!("../README.md")]
struct Readme;
