//! Compiler analyses and passes for LLVM IR, PTX and Hexagon MIR, with no LLVM to link.
//!
//! This crate gathers the others, each behind a feature of its name, and adds what needs them all:
//! a `Registry` of passes that you can add to, `Pipeline`s that run, check and fuzz them on any form
//! of code, and the command line as a function.
//!
//! ```
//! # #[cfg(all(feature = "llvm", feature = "scalar"))] {
//! use passwright::{Pipeline, RunOptions};
//!
//! let mut module = passwright::llvm::read(b"define i32 @f() { %x = add i32 3, 4  ret i32 %x }")?;
//! let pipeline: Pipeline = "sccp,adce".parse()?;
//! pipeline.run(&mut module, RunOptions::default())?;
//! assert!(module.to_string().contains("ret i32 7"));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The default feature, `cli`, turns on all the others. A library says `default-features = false`
//! and names those that it needs:
//!
//! | Features | Give |
//! |---|---|
//! | `flow`, `alias`, `machine` | analyses for an IR of your own |
//! | `ir`, `llvm`, `bitcode` | the SSA form, the reader of its text, and the reader and writer of its bitcode |
//! | `scalar`, `interleave`, `workgroup` | passes on the SSA form |
//! | `ptx`, `hexagon` | that form and its passes, without building the SSA form |
//! | `tune` | `ptx`, with the tuner and its driver of `ptxas` |
//! | `interp`, `testgen` | the checker and the generators, for the SSA form and the other enabled ones |
//! | `prove` | `interp`, with proofs by an SMT solver for the SSA form |

// The command line names this crate as any other user does, and uses only its public items.
#[cfg(feature = "cli")]
extern crate self as passwright;

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(any(feature = "ir", feature = "hexagon", feature = "ptx"))]
mod pipeline;
#[cfg(any(feature = "ir", feature = "hexagon", feature = "ptx"))]
mod registry;
#[cfg(feature = "interp")]
mod semantics;

#[cfg(feature = "alias")]
pub use passwright_alias as alias;
#[cfg(feature = "bitcode")]
pub use passwright_bitcode as bitcode;
pub use passwright_core as core;
#[cfg(feature = "flow")]
pub use passwright_flow as flow;
#[cfg(feature = "hexagon")]
pub use passwright_hexagon as hexagon;
#[cfg(feature = "interleave")]
pub use passwright_interleave as interleave;
#[cfg(feature = "interp")]
pub use passwright_interp as interp;
#[cfg(feature = "ir")]
pub use passwright_ir as ir;
#[cfg(feature = "llvm")]
pub use passwright_llvm as llvm;
#[cfg(feature = "machine")]
pub use passwright_machine as machine;
#[cfg(feature = "prove")]
pub use passwright_prove as prove;
#[cfg(feature = "ptx")]
pub use passwright_ptx as ptx;
#[cfg(feature = "scalar")]
pub use passwright_scalar as scalar;
#[cfg(feature = "testgen")]
pub use passwright_testgen as testgen;
#[cfg(feature = "workgroup")]
pub use passwright_workgroup as workgroup;

#[cfg(feature = "bitcode")]
pub use pipeline::TextOrBitcode;
#[cfg(feature = "interp")]
pub use pipeline::{CheckRequest, Checkable};
#[cfg(feature = "llvm")]
pub use pipeline::{Encoding, OutputOptions, Streamed};
#[cfg(any(feature = "ir", feature = "hexagon", feature = "ptx"))]
pub use pipeline::{
    Form, FunctionReport, ParsePipelineError, PassArguments, PassDefinition, PassInfo, PassOption,
    PassReport, Pipeline, Precondition, Registry, RunError, RunOptions,
};
#[cfg(feature = "testgen")]
pub use pipeline::{Fuzzable, show_one_panic};
#[cfg(any(feature = "ir", feature = "hexagon", feature = "ptx"))]
pub use registry::passes;
#[cfg(feature = "interp")]
pub use semantics::{checker, interpreter};

#[cfg(all(doctest, feature = "llvm", feature = "scalar"))]
#[doc = include_str!("../README.md")]
struct Readme;
