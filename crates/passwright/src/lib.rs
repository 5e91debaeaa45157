//! Compiler analyses and passes for LLVM IR, with no LLVM to link.
//!
//! This crate gathers the others, each behind a feature of its name, and adds what needs them all:
//! the [registry](passes) of passes, [`Pipeline`]s, and the command line (the default feature `cli`).
//!
//! ```
//! use passwright::{Pipeline, RunOptions};
//!
//! let mut module = passwright::llvm::read(b"define i32 @f() { %x = add i32 3, 4  ret i32 %x }")?;
//! let pipeline: Pipeline = "sccp,adce".parse()?;
//! pipeline.run(&mut module, RunOptions::default())?;
//! assert!(module.to_string().contains("ret i32 7"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "testgen")]
mod fuzzing;
#[cfg(feature = "ir")]
mod pipeline;
#[cfg(feature = "ir")]
mod registry;
#[cfg(feature = "interp")]
mod semantics;
mod suggest;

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
#[cfg(feature = "ir")]
pub use pipeline::{
    FunctionReport, ParsePipelineError, PassReport, Pipeline, RunError, RunOptions,
};
#[cfg(feature = "ir")]
pub use registry::{Form, PassInfo, PassOption, passes};
#[cfg(feature = "interp")]
pub use semantics::{check_modules, checker, interpreter};
#[doc(hidden)]
pub use suggest::closest;
