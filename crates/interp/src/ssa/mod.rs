//! The SSA front end.
//!
//! A function is [`decode`]d once into [`code`] that names registers. Every instruction has one
//! general meaning, in [`value`], [`access`] and [`call`]. The inner loop in [`fast`] only takes
//! shortcuts for well-defined scalars, and hands anything else to the general [`machine`].

mod access;
mod address;
mod atomic;
mod call;
mod check;
mod code;
mod copies;
mod decode;
mod deferred;
mod fast;
mod globals;
mod hooks;
mod intrinsic;
mod kernel;
mod library;
mod lockstep;
mod machine;
mod program;
mod rule;
mod session;
mod shape;
mod sharing;
mod signature;
mod speculation;
mod taint;
mod value;
mod varargs;

pub use check::Checker;
pub use hooks::{IntrinsicCall, Intrinsics, ObservedAccess, Observer, Primitive, Query};
pub use program::{Failure, Interpreter, Site};
pub use session::Session;
