//! The meaning of PTX: an interpreter for kernels, and a checker that compares two versions of one.
//!
//! ```
//! use passwright_interp::Limits;
//! use passwright_interp::threads::{Argument, Launch};
//! use passwright_ptx::semantics::Interpreter;
//!
//! let module = passwright_ptx::read(b".version 8.0 .target sm_80 .address_size 64
//!     .entry count(.param .u64 total) {
//!         .reg .u64 %p;
//!         ld.param.u64 %p, [total];
//!         red.global.add.u32 [%p], 1;
//!     }").unwrap();
//! let mut interpreter = Interpreter::new(&module, &module.functions()[0], Limits::default());
//! let total = interpreter.place(&Argument::buffer(vec![0; 4])).unwrap();
//! interpreter.launch(&Launch::new(&[2], &[64]), &[total.clone()], &mut Vec::new()).unwrap();
//! assert_eq!(interpreter.read(total.buffers[0])[0], Some(128));
//! ```
//!
//! A kernel and all that it reaches are decoded once, into operations on numbered slots. Memory,
//! the scheduler and the race detector are those of `passwright-interp`.

mod access;
mod call;
mod check;
mod code;
mod compute;
mod copies;
mod decode;
mod fast;
mod interpreter;
mod layout;
mod machine;
mod matrix;
mod program;
#[cfg(test)]
mod tests;
mod warp;

pub use check::Checker;
pub use interpreter::{Failure, Interpreter, Site};

use passwright_interp::Stop;

/// What a step of execution gives. The error is boxed to keep the common path small.
type Step<T = ()> = Result<T, Box<Stop>>;

#[cold]
fn undefined<T>(cause: impl Into<String>) -> Step<T> {
    Err(Box::new(Stop::Undefined(cause.into())))
}

#[cold]
fn unsupported<T>(what: impl Into<String>) -> Step<T> {
    Err(Box::new(Stop::Unsupported(what.into())))
}
