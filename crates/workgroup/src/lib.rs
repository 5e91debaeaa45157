//! Runs GPU kernels on CPUs.

#[doc(hidden)]
pub mod builtins;
mod kernel;
mod primitive;

#[doc(hidden)]
pub use kernel::{LOCAL, warp_size};
pub use kernel::{Language, kernels};
#[doc(hidden)]
pub use primitive::{EXCHANGE_BYTES, Primitive};
