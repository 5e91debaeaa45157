//! The tests that need the LLVM reader or the command line. They share one binary, to link once.

mod alias;
mod analyze;
mod bitcode;
mod cli;
mod fuzz;
mod hazards;
mod inline_ptx;
mod inputs;
mod interp;
mod kernels;
mod limits;
mod mir;
mod names;
#[cfg(target_os = "linux")]
mod outputs;
mod pairs;
mod pipelines;
mod proofs;
mod ptx;
mod ptx_runs;
mod reduce;
mod registry;
mod support;
#[cfg(target_os = "linux")]
mod terminal;
mod workgroup;
