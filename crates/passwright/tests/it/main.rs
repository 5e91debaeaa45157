//! The tests that need the LLVM reader or the command line. They share one binary, to link once.

mod alias;
mod analyze;
mod cli;
mod fuzz;
mod interp;
mod kernels;
mod mir;
mod passes;
mod pipelines;
mod ptx;
mod ptx_runs;
mod reduce;
mod support;
mod workgroup;
