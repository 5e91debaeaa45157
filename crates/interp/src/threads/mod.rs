//! Launches of kernels, for every form of code: their shape, their arguments, and what their
//! threads can do wrong together.
//!
//! To launch a kernel, a caller needs a [`Launch`] and its [`Argument`]s. To write an interpreter for
//! another form of code, start at the [`Scheduler`], and keep its memory in a [`Device`].

mod argument;
mod clock;
mod detector;
mod device;
mod fault;
mod launch;
mod scheduler;
mod shadow;
#[cfg(test)]
mod tests;
mod turn;

pub use argument::{Argument, ArgumentKind, Placed};
pub use device::{Bits, Device, Location, Storage};
pub use fault::{Fault, Hazard, Participant};
pub use launch::{Launch, WorkItem};
pub use scheduler::Scheduler;
pub use shadow::{AccessKind, Agent, SharedAccess};
pub use turn::{Agreement, Barrier, Fences, Pause, Turn};
