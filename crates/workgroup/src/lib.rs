//! Runs GPU kernels on CPUs.
//!
//! An OpenCL or CUDA kernel describes one work-item. [`Workgroup`] turns it into an ordinary
//! function that runs whole groups, with the work-items between each two barriers as the lanes of vectors.
//!
//! ```
//! use passwright_workgroup::Workgroup;
//!
//! let text = r#"
//! target triple = "spir64"
//! declare spir_func i64 @_Z13get_global_idj(i32)
//! define spir_kernel void @count(ptr addrspace(1) %out) {
//!   %id = call spir_func i64 @_Z13get_global_idj(i32 0)
//!   %at = getelementptr i64, ptr addrspace(1) %out, i64 %id
//!   store i64 %id, ptr addrspace(1) %at
//!   ret void
//! }"#;
//! let mut module = passwright_llvm::read(text.as_bytes())?;
//! passwright_ir::verify(&module)?;
//! Workgroup::default().local_size("256".parse()?).target("x86_64-linux-gnu").run(&mut module)?;
//! assert!(module.find_function("count_workgroups").is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`isolate_regions`] and the analysis [`Uniformity`] can be used alone.

mod builtins;
#[cfg(feature = "semantics")]
mod check;
mod convert;
pub mod image;
mod isolate;
mod kernel;
mod primitive;
#[cfg(feature = "semantics")]
mod semantics;
#[cfg(feature = "testgen")]
pub mod testgen;
mod uniformity;

pub use builtins::define_builtins;
#[cfg(feature = "semantics")]
pub use check::{Conversion, LaunchInput};
#[cfg(feature = "semantics")]
use convert::SUFFIX;
pub use convert::{Lanes, LocalSize, Workgroup};
pub use isolate::isolate_regions;
pub(crate) use kernel::LOCAL;
pub use kernel::{Language, kernels, reached_by, stated_numbers, warp_size};
pub(crate) use primitive::{EXCHANGE_BYTES, Primitive};
#[cfg(feature = "semantics")]
pub use semantics::Semantics;
pub use uniformity::{Uniformity, Variation};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
