//! A reference interpreter that knows poison, `undef` and provenance, and a checker that uses it
//! to find a counterexample for a wrong transform.
//!
//! ```
//! # #[cfg(feature = "ir")] {
//! use passwright_core::Flags;
//! use passwright_interp::{Checker, Verdict};
//! use passwright_ir::{Builder, Module, Type};
//!
//! let mut module = Module::new();
//! let (function, cx) = module.add_function("next", Type::I32, &[Type::I32]).unwrap();
//! let x = function.param(0);
//! let mut build = Builder::in_new_block(function, cx);
//! let sum = build.add(x, cx.int(Type::I32, 1));
//! build.ret(sum);
//!
//! // Claiming that the sum can't overflow is wrong for one input in four thousand million.
//! let before = function.clone();
//! function.edit_inst(sum, |add| add.flags = Flags::NSW);
//! let Verdict::Differs(found) = Checker::new().bodies(cx, &before, function).verdict else { panic!() };
//! assert_eq!(found.inputs, ["%0 = i32 2147483647"]);
//! assert_eq!(found.after, "returns i32 poison");
//! # }
//! ```
//!
//! The memory model, the [`threads`] and the checker know no form of code. The feature `ir` adds the SSA form.

// Without a front end, nothing calls the core.
#![cfg_attr(not(feature = "ir"), allow(dead_code))]

mod check;
mod choices;
#[doc(hidden)]
pub mod format;
mod memory;
#[cfg(feature = "ir")]
mod ssa;
mod stop;
mod symbols;
pub mod threads;
mod word;

pub use check::{Counterexample, Report, Verdict};
#[doc(hidden)]
pub use choices::{hash_bytes, mix};
#[cfg(feature = "ir")]
pub use ssa::{
    Checker, Failure, Interpreter, IntrinsicCall, Intrinsics, ObservedAccess, Observer, Session,
    Site,
};
#[cfg(feature = "ir")]
#[doc(hidden)]
pub use ssa::{Primitive, Query};
pub use stop::{Limit, Limits, Stop};
pub use word::Word;

#[cfg(all(doctest, feature = "ir"))]
#[doc = include_str!("../README.md")]
struct Readme;
