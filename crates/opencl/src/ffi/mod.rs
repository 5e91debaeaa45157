//! The boundary with C, and all of the driver's `unsafe`.
//!
//! The entry points only translate: they turn pointers into slices and handles into objects, call
//! the safe core, and write its answer back. Each is `unsafe` for one reason, which is not repeated:
//! the application must pass pointers that are null or valid as the OpenCL specification describes.
//!
//! [`Bytes`], [`WorkgroupFunction`] and [`system`] are the safe wrappers that the core stands on.

mod absent;
mod arguments;
mod bytes;
mod commands;
mod dispatch;
mod library;
mod memory;
mod objects;
mod programs;
pub mod system;
#[cfg(test)]
mod tests;

pub use self::bytes::{Bytes, HostPointer};
pub use self::dispatch::DISPATCH;
pub use self::library::WorkgroupFunction;

/// Entry points that return a status. Each body gives a `Result`, and no panic leaves it.
macro_rules! calls {
    ($(fn $name:ident($($param:ident: $ty:ty),* $(,)?) $body:block)*) => {$(
        #[allow(non_snake_case, unused_unsafe)]
        pub(super) unsafe extern "C" fn $name($($param: $ty),*) -> cl_int {
            $crate::ffi::arguments::guard::<()>(|| unsafe { $body }).err().unwrap_or(CL_SUCCESS)
        }
    )*};
}
use calls;

/// Entry points that return an address, and have a last parameter for their status.
macro_rules! constructors {
    ($(fn $name:ident($($param:ident: $ty:ty),* $(,)?) $body:block)*) => {$(
        #[allow(non_snake_case, unused_unsafe)]
        pub(super) unsafe extern "C" fn $name(
            $($param: $ty,)*
            status: *mut cl_int,
        ) -> *mut std::ffi::c_void {
            let outcome = $crate::ffi::arguments::guard(|| unsafe { $body });
            unsafe { $crate::ffi::arguments::put(status, outcome.err().unwrap_or(CL_SUCCESS)) };
            std::ptr::with_exposed_provenance_mut(outcome.unwrap_or(0))
        }
    )*};
}
use constructors;
