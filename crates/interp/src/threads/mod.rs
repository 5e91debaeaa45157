//! Threads, for every form of code: the shape of a launch, its arguments, the scheduler and the
//! race detector.
//!
//! A front end owns its threads' registers. It asks the [`Scheduler`] whose [`Turn`] it is, runs
//! that thread until it must [`Pause`], and shows the scheduler each access to memory that other
//! threads can reach.
//!
//! ```
//! use passwright_interp::threads::*;
//!
//! // Each of two threads writes the same word of local memory.
//! let mut scheduler = Scheduler::new(&Launch::new(&[1], &[2])).unwrap();
//! let write = Touch { address: 64, size: 4, kind: TouchKind::Write, is_local: true, place: 0 };
//! let mut found = None;
//! while let Some(turn) = scheduler.next_turn().unwrap() {
//!     if let Turn::Run(_) = turn {
//!         found = found.or(scheduler.touch(write).err());
//!         scheduler.pause(Pause::Returned);
//!     }
//! }
//! assert_eq!(found.unwrap().hazard, Hazard::Race);
//! ```

mod argument;
mod clock;
mod device;
mod fault;
mod launch;
mod scheduler;
mod shadow;
#[cfg(test)]
mod tests;

pub use argument::{Argument, ArgumentKind, Placed};
pub use device::{Bits, Device, Spot, Storage};
pub use fault::{Fault, Hazard, Party};
pub use launch::{Launch, WorkItem};
pub use scheduler::{Agreement, Barrier, Pause, Scheduler, Turn};
pub use shadow::{Touch, TouchKind};
