//! The ways in which execution ends early, and the bounds on it.

use std::fmt;

/// Why a program stopped before its entry function returned.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// Undefined behaviour, and its cause.
    Undefined(String),
    /// Something whose meaning the interpreter doesn't know.
    Unsupported(String),
    /// A launch or its arguments don't suit the kernel, for this reason.
    BadLaunch(String),
    /// One of the [`Limits`] was reached.
    Limit(Limit),
    /// The program called `exit` with this status.
    Exit(i32),
    /// The program called `abort`, failed an assertion, or trapped.
    Abort,
    /// An exception left the entry function.
    Unwind,
}

/// What a step of execution gives. The error is boxed to keep the common path small.
pub(crate) type Step<T = ()> = Result<T, Box<Stop>>;

#[cold]
pub(crate) fn undefined<T>(cause: impl Into<String>) -> Step<T> {
    Err(Box::new(Stop::Undefined(cause.into())))
}

#[cold]
pub(crate) fn unsupported<T>(what: impl Into<String>) -> Step<T> {
    Err(Box::new(Stop::Unsupported(what.into())))
}

#[cold]
pub(crate) fn bad_launch<T>(why: impl Into<String>) -> Step<T> {
    Err(Box::new(Stop::BadLaunch(why.into())))
}

#[cold]
pub(crate) fn exceeded<T>(limit: Limit) -> Step<T> {
    Err(Box::new(Stop::Limit(limit)))
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined(cause) => write!(f, "undefined behaviour: {cause}"),
            Self::Unsupported(what) => write!(f, "the interpreter does not support {what}"),
            Self::BadLaunch(why) => f.write_str(why),
            Self::Limit(Limit::Steps) => f.write_str("the limit on steps was reached"),
            Self::Limit(Limit::Memory) => f.write_str("the limit on memory was reached"),
            Self::Limit(Limit::Depth) => f.write_str("the limit on call depth was reached"),
            Self::Exit(status) => write!(f, "the program exited with status {status}"),
            Self::Abort => f.write_str("the program aborted"),
            Self::Unwind => f.write_str("an exception was not caught"),
        }
    }
}

impl std::error::Error for Stop {}

/// Names one of the [`Limits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// [`Limits::steps`].
    Steps,
    /// [`Limits::memory`].
    Memory,
    /// [`Limits::depth`].
    Depth,
}

/// Bounds on one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Instructions executed. One that handles many bytes or lanes counts as several.
    pub steps: u64,
    /// Bytes of the host's memory for objects and registers. A byte of an object takes six.
    pub memory: u64,
    /// Calls in progress.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 10_000_000_000, memory: 1 << 30, depth: 100_000 }
    }
}
