//! The commands of `cargo xtask`, and the helpers that judges and benchmarks share.

pub mod api;
pub mod bench;
pub mod builds;
pub mod corpus;
pub mod cuda;
pub mod five_kernels;
pub mod fuzz;
pub mod interleave;
pub mod judge;
pub mod libyuv;
pub mod lint;
pub mod opencl;
pub mod package;
pub mod parallel;
pub mod process;
pub mod rules;
pub mod test;
pub mod timing;
pub mod tools;
pub mod workspace;

mod select;
