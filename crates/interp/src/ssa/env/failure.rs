//! Why and where a run stopped.

use std::fmt;

use crate::ssa::machine::Site;
use crate::stop::Stop;
use crate::threads::{Fault, WorkItem};

/// Why and where a program stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The reason.
    pub stop: Stop,
    /// Whether [`Interpreter::keep_going`](crate::Interpreter::keep_going) would have gone on.
    pub is_excusable: bool,
    /// The instruction that was running, and then each call that led to it.
    pub stack: Vec<Site>,
    /// The instruction that made the poison that is to blame, if that is known.
    pub poison_source: Option<Site>,
    /// In a launch, the work-item that was running.
    pub work_item: Option<WorkItem>,
    /// What the work-items did wrong, if the fault is one that only a launch can have.
    pub fault: Option<Box<Fault>>,
    /// The other instruction in that fault, such as the earlier access of a race.
    pub other_site: Option<Site>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stop.fmt(f)
    }
}

impl std::error::Error for Failure {}
