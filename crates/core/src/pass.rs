//! The pass trait.

use std::ops::{BitOr, BitOrAssign};

use crate::Remarks;

/// Whether a pass edited its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Changed {
    /// The code is as it was.
    #[default]
    No,
    /// The code was edited.
    Yes,
}

impl From<bool> for Changed {
    fn from(changed: bool) -> Self {
        if changed { Self::Yes } else { Self::No }
    }
}

impl BitOr for Changed {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::from(self == Self::Yes || other == Self::Yes)
    }
}

impl BitOrAssign for Changed {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// A rewrite of one `Unit` of code, such as a function, that only reads the `Shared` tables around
/// it. Units can therefore be rewritten in parallel.
///
/// Functions and closures with the signature of [`Pass::run`] are passes.
pub trait Pass<Unit, Shared>: Send + Sync {
    /// Rewrites `unit` into a refinement of itself, and says in `remarks` what it left and why.
    fn run(&self, unit: &mut Unit, shared: &Shared, remarks: &mut Remarks) -> Changed;
}

impl<Unit, Shared, F> Pass<Unit, Shared> for F
where
    F: Fn(&mut Unit, &Shared, &mut Remarks) -> Changed + Send + Sync,
{
    fn run(&self, unit: &mut Unit, shared: &Shared, remarks: &mut Remarks) -> Changed {
        self(unit, shared, remarks)
    }
}
