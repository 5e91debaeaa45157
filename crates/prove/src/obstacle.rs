//! Why there is no proof.

/// What stands in the way of a proof.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Obstacle {
    #[error("proofs don't cover {0}")]
    Uncovered(String),
    #[error("the formula would be too large")]
    TooLarge,
    #[error("the time ran out")]
    OutOfTime,
    #[error("the solver gave up")]
    GaveUp,
    #[error("the solver failed: {0}")]
    SolverFailed(String),
}

pub(crate) type Result<T = ()> = std::result::Result<T, Obstacle>;

pub(crate) fn uncovered<T>(what: impl Into<String>) -> Result<T> {
    Err(Obstacle::Uncovered(what.into()))
}
