//! Which executions of two accesses a question is about.

/// Which executions of two accesses a question is about, within one call of their function.
///
/// `a[i]` and `a[i + 1]` are disjoint in one iteration, and meet in two. The same goes for
/// `a[tid]` and `a[tid + 1]` in one thread and in two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Query(Varies);

impl Query {
    /// One iteration of one thread: no value that the first address depends on is computed again
    /// before the second access.
    pub const SAME: Self = Self(Varies::NEVER);
    /// Any two iterations, equal or not, of one thread.
    pub const ANY_ITERATIONS: Self = Self(Varies::BY_ITERATION);
    /// Any two threads, equal or not, that are in the same iteration of every loop.
    pub const ANY_THREADS: Self = Self(Varies::BY_THREAD);
    /// Any two iterations of any two threads.
    pub const ANY: Self = Self(Varies::ALWAYS);

    /// Whether the accesses may be in different iterations.
    #[cfg(feature = "ir")]
    pub(crate) fn spans_iterations(self) -> bool {
        self.0.by_iteration
    }

    /// Whether the accesses may be in different threads.
    pub(crate) fn spans_threads(self) -> bool {
        self.0.by_thread
    }

    /// Whether both accesses see the same value of something.
    pub(crate) fn fixes(self, varies: Varies) -> bool {
        !(self.0.by_iteration && varies.by_iteration || self.0.by_thread && varies.by_thread)
    }
}

/// When a value can differ, within one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Varies {
    /// Whether it can differ between iterations of some loop.
    pub(crate) by_iteration: bool,
    /// Whether it can differ between threads.
    pub(crate) by_thread: bool,
}

impl Varies {
    /// Such as a kernel's parameter.
    pub const NEVER: Self = Self { by_iteration: false, by_thread: false };
    /// Such as a counter that all threads keep alike.
    pub const BY_ITERATION: Self = Self { by_iteration: true, by_thread: false };
    /// Such as a thread's id.
    pub const BY_THREAD: Self = Self { by_iteration: false, by_thread: true };
    /// The choice that is always safe.
    pub const ALWAYS: Self = Self { by_iteration: true, by_thread: true };
}
