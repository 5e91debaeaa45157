//! Compiler analyses and passes for LLVM IR, PTX and Hexagon MIR, with no LLVM to link.
//!
//! This crate gathers the others, each behind a feature of its name, and adds what needs them all:
//! the registry of `passes`, `Pipeline`s, and the command line.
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
//! | `ir`, `llvm` | the SSA form, and the reader of its text |
//! | `scalar`, `interleave`, `workgroup` | passes on the SSA form |
//! | `ptx`, `hexagon` | that form and its passes, without building the SSA form |
//! | `interp`, `testgen` | the checker and the generators, for the SSA form and the other enabled ones |

// With only some features, the registry has helpers that no row uses, and forms that are alone.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unreachable_patterns))]

#[cfg(feature = "testgen")]
mod fuzzing;
#[cfg(any(feature = "ir", feature = "hexagon", feature = "ptx"))]
mod pipeline;
#[cfg(any(feature = "ir", feature = "hexagon", feature = "ptx"))]
mod registry;
#[cfg(feature = "interp")]
mod semantics;

#[cfg(feature = "alias")]
pub use passwright_alias as alias;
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
#[cfg(feature = "ptx")]
pub use passwright_ptx as ptx;
#[cfg(feature = "scalar")]
pub use passwright_scalar as scalar;
#[cfg(feature = "testgen")]
pub use passwright_testgen as testgen;
#[cfg(feature = "workgroup")]
pub use passwright_workgroup as workgroup;

#[cfg(feature = "testgen")]
#[doc(hidden)]
pub use fuzzing::show_one_panic;
#[doc(hidden)]
pub use passwright_core::closest;
#[cfg(any(feature = "ir", feature = "hexagon", feature = "ptx"))]
pub use pipeline::{
    FunctionReport, ParsePipelineError, PassReport, Pipeline, RunError, RunOptions,
};
#[cfg(any(feature = "ir", feature = "hexagon", feature = "ptx"))]
pub use registry::{Form, PassInfo, PassOption, passes};
#[cfg(feature = "interp")]
#[doc(hidden)]
pub use semantics::check_modules;
#[cfg(feature = "interp")]
pub use semantics::{checker, interpreter};
