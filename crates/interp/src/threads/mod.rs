//! Launches of kernels, for every form of code: their shape, their arguments, and what their
//! threads can do wrong together.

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

pub use argument::{Argument, Placed};
pub use fault::{Fault, Hazard, Party};
pub use launch::{Launch, WorkItem};

// For the front ends of other passwright crates.
#[doc(hidden)]
pub use {
    argument::ArgumentKind,
    device::{Bits, Device, Spot, Storage},
    scheduler::Scheduler,
    shadow::{Agent, Touch, TouchKind},
    turn::{Agreement, Barrier, Fences, Pause, Turn},
};
