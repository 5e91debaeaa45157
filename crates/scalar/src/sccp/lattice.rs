//! What the solver knows about one value.

use passwright_core::Int;
use passwright_ir::{Constant, ConstantKind, Context, Type};

use crate::facts::is_defined_constant;
use crate::fold::Folder;
use crate::interval::Interval;

/// A claim about a value, which poison always meets. It only ever moves down this list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum State {
    /// Poison, or not computed yet.
    #[default]
    Poison,
    Undef,
    /// A constant that isn't an integer with an interval.
    Constant(Constant),
    /// An integer in an interval that isn't full.
    Interval(Interval),
    NonNull,
    Any,
}

impl State {
    pub fn of_constant(cx: &Context, constant: Constant) -> Self {
        match &cx.constant_data(constant).kind {
            ConstantKind::Int(value) if value.width() <= Interval::MAX_WIDTH => Self::Interval(
                Interval::single(value.width(), value.to_u64().expect("it fits a word")),
            ),
            ConstantKind::Poison => Self::Poison,
            ConstantKind::Undef => Self::Undef,
            _ => Self::Constant(constant),
        }
    }

    pub fn of_interval(interval: Interval) -> Self {
        if interval.is_full() { Self::Any } else { Self::Interval(interval) }
    }

    pub fn of_truth(truth: bool) -> Self {
        Self::Interval(Interval::single(1, truth.into()))
    }

    pub fn is_constant(self) -> bool {
        match self {
            Self::Poison | Self::Undef | Self::Constant(_) => true,
            Self::Interval(interval) => interval.only_value().is_some(),
            Self::NonNull | Self::Any => false,
        }
    }

    /// The constant of type `ty` that can replace a value in this state.
    pub fn to_constant(self, cx: &Context, ty: Type) -> Option<Constant> {
        match self {
            Self::Poison => Some(cx.poison(ty)),
            Self::Undef => Some(cx.undef(ty)),
            Self::Constant(constant) => Some(constant),
            Self::Interval(interval) => {
                Some(cx.int_constant(Int::from_u64(interval.width(), interval.only_value()?)))
            }
            Self::NonNull | Self::Any => None,
        }
    }

    /// The values of an integer of `width` bits in this state.
    pub fn to_interval(self, width: u32) -> Interval {
        if let Self::Interval(interval) = self { interval } else { Interval::full(width) }
    }

    pub fn is_non_null(self, folder: Folder<'_>) -> bool {
        matches!(self, Self::NonNull)
            || matches!(self, Self::Constant(address) if folder.is_non_null(address))
    }

    /// The claim that holds for a value that is in either state.
    pub fn join(self, other: Self, folder: Folder<'_>) -> Self {
        match (self, other) {
            (Self::Any, _) | (_, Self::Any) => Self::Any,
            (Self::Poison, state) | (state, Self::Poison) => state,
            (Self::Interval(a), Self::Interval(b)) => Self::of_interval(a.union(b)),
            _ if self == other => self,
            // `undef` may become any value, but not poison.
            (Self::Undef, Self::Constant(constant)) | (Self::Constant(constant), Self::Undef)
                if !is_defined_constant(folder.cx, constant) =>
            {
                Self::Any
            }
            (Self::Undef, state) | (state, Self::Undef) => state,
            _ if self.is_non_null(folder) && other.is_non_null(folder) => Self::NonNull,
            _ => Self::Any,
        }
    }
}
