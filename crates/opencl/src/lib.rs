//! An OpenCL 3.0 installable client driver with one CPU device.
//!
//! The library is loaded by the ICD loader, and has no Rust API. It compiles OpenCL C with the
//! user's `clang` and `passwright-workgroup`. With `PASSWRIGHT_OPENCL=check` it runs each launch in
//! `passwright-interp` instead, and reports what the kernel does wrong.
//!
//! | Module | Job |
//! |---|---|
//! | `ffi` | All `unsafe`: the entry points, raw memory, loaded code and the C library |
//! | `handle` | Which object a handle names, and the application's references to it |
//! | `platform`, `device`, `context`, `memory`, `sampler`, `kernel` | OpenCL's objects and their rules |
//! | `queue` | Commands, events, and the threads that run them |
//! | `program` | From source to binaries, and from those to native code |
//! | `launch` | Runs a kernel, natively or under the checks |
//!
//! The rules and the error codes are those of the Khronos OpenCL 3.0 API specification.

#![cfg(target_os = "linux")]

mod context;
mod device;
#[allow(unsafe_code, reason = "this is the boundary with C")]
mod ffi;
mod handle;
mod host;
mod info;
mod kernel;
mod launch;
mod memory;
mod platform;
mod program;
mod queue;
mod sampler;
mod settings;
mod status;
mod sync;
