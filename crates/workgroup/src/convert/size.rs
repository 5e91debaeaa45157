//! The size of a work-group, and of a vector of its work-items.

use std::fmt;
use std::str::FromStr;

use passwright_core::{Diagnostic, Position};
use passwright_ir::{Context, Global};

use super::lanes::MOST_LANES;
use crate::kernel::stated_numbers;

/// The number of work-items along x, y and z. It is written `256`, `16x16` or `8x8x4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalSize([u32; 3]);

impl LocalSize {
    /// The most work-items in a group.
    pub(crate) const MOST_ITEMS: u64 = 1 << 20;

    /// The size, unless it has no work-items or more than 2^20.
    pub fn new(size: [u32; 3]) -> Option<Self> {
        let items: u128 = size.iter().map(|&it| u128::from(it)).product();
        (1..=Self::MOST_ITEMS.into()).contains(&items).then_some(Self(size))
    }

    /// The number of work-items along each dimension.
    pub fn get(self) -> [u32; 3] {
        self.0
    }

    pub(super) fn items(self) -> u64 {
        self.0.iter().map(|&it| u64::from(it)).product()
    }

    fn from_numbers(numbers: &[u64]) -> Option<Self> {
        let mut size = [1; 3];
        for (axis, &number) in numbers.iter().enumerate() {
            *size.get_mut(axis)? = number.try_into().ok()?;
        }
        Self::new(size)
    }

    /// The size that `kernel` requires, which must agree with the one that is `asked` for.
    pub(super) fn of_kernel(
        cx: &Context,
        kernel: Global,
        asked: Option<Self>,
    ) -> Result<Option<Self>, Diagnostic> {
        let Some(numbers) = stated_numbers(cx, kernel, "reqd_work_group_size") else {
            return Ok(asked);
        };
        let wrong = match (Self::from_numbers(&numbers), asked) {
            (Some(own), Some(asked)) if own != asked => format!("groups of {own}, not {asked}"),
            (Some(own), _) => return Ok(Some(own)),
            (None, _) => {
                format!("groups outside the limit of 1 to {} work-items", Self::MOST_ITEMS)
            }
        };
        let message = format!("the kernel `{}` requires {wrong}", cx.display_global(kernel));
        Err(Diagnostic::new(cx.global(kernel).position, message))
    }
}

impl FromStr for LocalSize {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let refusal = |why: &str| Diagnostic::new(Position::UNKNOWN, why);
        let numbers: Result<Vec<u64>, _> = text.split('x').map(str::parse).collect();
        let numbers = numbers.ok().filter(|numbers| numbers.len() <= 3);
        let numbers =
            numbers.ok_or_else(|| refusal("expected a size such as `256`, `16x16` or `8x8x4`"))?;
        Self::from_numbers(&numbers).ok_or_else(|| {
            refusal(&format!("the limit of a group is 1 to {} work-items", Self::MOST_ITEMS))
        })
    }
}

impl fmt::Display for LocalSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.0[0], self.0[1], self.0[2])
    }
}

/// The number of work-items in a vector: a power of two up to 64. With 1, there are no vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes(u32);

impl Lanes {
    /// `count` lanes, if there can be that many.
    pub fn new(count: u32) -> Option<Self> {
        (count.is_power_of_two() && count <= MOST_LANES).then_some(Self(count))
    }

    /// The number of lanes.
    pub fn get(self) -> u32 {
        self.0
    }
}

impl FromStr for Lanes {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let lanes = text.parse().ok().and_then(Self::new);
        lanes.ok_or_else(|| {
            Diagnostic::new(
                Position::UNKNOWN,
                format!("expected a power of two from 1 to {MOST_LANES}"),
            )
        })
    }
}
