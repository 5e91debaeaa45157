//! Runs GPU kernels on CPUs.

#[doc(hidden)]
pub mod builtins;
mod kernel;
mod primitive;
#[cfg(feature = "semantics")]
mod semantics;

#[doc(hidden)]
pub use kernel::{LOCAL, warp_size};
pub use kernel::{Language, kernels};
#[doc(hidden)]
pub use primitive::{EXCHANGE_BYTES, Primitive};
#[cfg(feature = "semantics")]
pub use semantics::Semantics;
