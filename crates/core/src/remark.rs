//! What a pass did, or why it didn't.

use std::fmt::Display;

use crate::Position;

crate::keywords! {
    /// Whether a remark reports a rewrite or a refusal.
    #[non_exhaustive]
    pub enum RemarkKind {
        Applied = "applied",
        Missed = "missed",
    }
}

/// One rewrite or refusal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// Whether the code was rewritten.
    pub kind: RemarkKind,
    /// The instruction that the remark is about.
    pub position: Position,
    /// What was done, or the reason that it wasn't.
    pub message: String,
}

/// Collects remarks. The default one is disabled and never formats a message.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    collected: Option<Vec<Remark>>,
}

impl Remarks {
    /// A collector that keeps what it is told.
    pub fn enabled() -> Self {
        Self { collected: Some(Vec::new()) }
    }

    /// Whether anyone listens. A pass may skip work that only serves a remark.
    pub fn is_enabled(&self) -> bool {
        self.collected.is_some()
    }

    /// Reports a rewrite.
    pub fn applied(&mut self, position: Position, what: impl Display) {
        self.add(RemarkKind::Applied, position, &what);
    }

    /// Reports a refusal.
    pub fn missed(&mut self, position: Position, reason: impl Display) {
        self.add(RemarkKind::Missed, position, &reason);
    }

    /// Removes and returns the remarks so far.
    pub fn take(&mut self) -> Vec<Remark> {
        self.collected.as_mut().map(std::mem::take).unwrap_or_default()
    }

    #[inline]
    fn add(&mut self, kind: RemarkKind, position: Position, message: &dyn Display) {
        if let Some(collected) = &mut self.collected {
            collected.push(Remark { kind, position, message: message.to_string() });
        }
    }
}
