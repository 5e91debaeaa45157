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
//! # Layers
//!
//! Each imports only from those below it, which a test enforces.
//!
//! | Folder | Job |
//! |---|---|
//! | `check/ssa` | An environment of made-up inputs and callees |
//! | [`check`] | Budgets, evidence and verdicts, for every form of code |
//! | `ssa/env` | The environments of a program, with the C library, and of a launch |
//! | `ssa/machine` | Runs decoded code, and asks an environment for all else |
//! | The rest of `ssa` | Decoding and arithmetic, which are pure |
//! | [`threads`] | The scheduler and the race detector, for every form of code |
//! | `memory` | Objects, provenance and uninitialised bits |
//!
//! The feature `ir` adds the `ssa` folders. The interpreter and the checker of another form of code
//! need only [`threads`], [`check`] and [`mod@format`].

// Only the SSA form has provenance and poison, so without it a part of the memory model is unused.
#![cfg_attr(not(feature = "ir"), allow(dead_code))]

pub mod check;
mod choices;
pub mod format;
mod memory;
#[cfg(feature = "ir")]
mod ssa;
mod stop;
pub mod threads;
mod word;

#[cfg(feature = "ir")]
pub use check::ssa::Checker;
pub use check::{Counterexample, Proof, Report, Verdict};
pub use choices::{hash_bytes, mix};
#[cfg(feature = "ir")]
pub use ssa::{
    env::{Failure, Interpreter, ObservedAccess, Observer, Session},
    machine::{IntrinsicCall, Intrinsics, Site},
    primitive::{Primitive, Query},
};
pub use stop::{Limit, Limits, Stop};
pub use word::Word;

/// What a [`Prover`](proof::Prover) needs of the checker, and the tables of meanings that the two share.
#[cfg(feature = "ir")]
pub mod proof {
    pub use crate::check::ssa::contract::{Contract, ParamContract};
    pub use crate::check::ssa::obligation::{Obligation, Prover, Replay, Side};
    pub use crate::check::ssa::witness::{Datum, Extent, Home, Witness};
    pub use crate::ssa::rule::Rule;
    pub use crate::ssa::value::vector::Lanewise;
    pub use crate::ssa::value::{arithmetic_of, reduction_step};
}

#[cfg(all(doctest, feature = "ir"))]
#[doc = include_str!("../README.md")]
struct Readme;
