//! The ways in which a kernel is rewritten for a trial.

use std::fmt;

use passwright_core::{Pass, Remarks};

use crate::{ConstProp, Context, Function, Remat};

/// What is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Repeats {
    Cheap,
    Shared,
    Both,
}

/// `const-prop`, and then one of the passes that repeat instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Variant {
    pub repeats: Repeats,
    pub above: u32,
    pub gap: u32,
    pub price: u16,
    pub is_volatile: bool,
}

const fn variant(repeats: Repeats, gap: u32, price: u16, is_volatile: bool) -> Variant {
    Variant { repeats, above: 24, gap, price, is_volatile }
}

/// Each round is tried only if the earlier ones leave something to gain. No strength is best for
/// most kernels, because `ptxas` undoes some of each.
pub(super) const ROUNDS: [&[Variant]; 2] = {
    use Repeats::*;
    [
        &[
            variant(Cheap, 16, 30, false),
            variant(Cheap, 128, 30, false),
            variant(Both, 64, 30, true),
        ],
        &[
            variant(Cheap, 16, 10, false),
            variant(Cheap, 16, 20, false),
            variant(Cheap, 16, 45, false),
            variant(Cheap, 16, 70, false),
            variant(Cheap, 64, 15, false),
            variant(Cheap, 300, 30, false),
            variant(Both, 4, 30, true),
            variant(Both, 16, 15, false),
            variant(Both, 200, 30, true),
            variant(Shared, 16, 30, false),
            variant(Shared, 64, 30, true),
        ],
    ]
};

impl Variant {
    pub fn apply(self, function: &mut Function, cx: &Context) {
        let pass = match self.repeats {
            Repeats::Cheap => Remat::CHEAP,
            Repeats::Shared => Remat::SHARED,
            Repeats::Both => Remat::BOTH,
        };
        let pass = pass.above(self.above).gap(self.gap as usize).price(self.price);
        ConstProp.run(function, cx, &mut Remarks::default());
        if self.is_volatile { pass.volatile() } else { pass }.run(
            function,
            cx,
            &mut Remarks::default(),
        );
    }
}

/// The pipeline that does the same.
impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pass = match self.repeats {
            Repeats::Cheap => "remat<",
            Repeats::Shared => "remat-shared<",
            Repeats::Both => "remat<shared;",
        };
        let (Self { above, gap, price, .. }, volatile) =
            (self, if self.is_volatile { ";volatile" } else { "" });
        write!(f, "const-prop,{pass}above={above};gap={gap};price={price}{volatile}>")
    }
}
