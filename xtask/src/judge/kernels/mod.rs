//! Judges of the `workgroup` pass and its builtins on real and written kernels.

pub mod builtins;
mod calls;
pub mod compiled_ptx;
pub mod corpus;
pub mod cuda;
pub mod elementary;
pub mod examples;
pub(crate) mod launch;
mod numbers;
pub mod overloads;
mod piglit;
pub mod programs;
