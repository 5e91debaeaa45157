//! Computes a value again just before its use, so that it fills no register in between.
//!
//! ```text
//! ld.shared.f32 %f1, [%r1];
//! …                             =>    …
//!                                     ld.volatile.shared.f32 %f9, [%r1];
//! add.f32 %f3, %f2, %f1;              add.f32 %f3, %f2, %f9;
//! ```
//!
//! Legal when the instruction is the only definition that reaches the use, and its sources hold the
//! same values there. For a load from shared memory, no path between the two may have a store that
//! any lane can aim at it, or anything that lets another warp write: see [`memory`].

mod choice;
mod distance;
mod legality;
mod memory;
mod plan;

use passwright_core::{Changed, Pass, Remarks};

use crate::analysis::Flow;
use crate::edit::Edits;
use crate::isa::{Class, Space};
use crate::{Context, Function};
use legality::Refusal;

/// How many instructions may come between two uses of one copy, unless that gains nothing.
const GAP: usize = 16;

/// Where values are computed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scope {
    /// Where that lowers the peak of live registers.
    Peak,
    /// Across any point with more live registers than this.
    Above(u32),
    Everywhere,
}

#[derive(Clone, Copy, Debug)]
struct Strategy {
    shared_loads: bool,
    arithmetic: bool,
    marks_volatile: bool,
    scope: Scope,
    gap: usize,
    /// What one more instruction costs, in registers.
    price: f32,
}

/// The passes `remat-shared` and `remat`. By default, they act only where that lowers the peak of
/// live registers.
#[derive(Clone, Copy, Debug)]
pub struct Remat(Strategy);

impl Remat {
    const NOTHING: Strategy = Strategy {
        shared_loads: false,
        arithmetic: false,
        marks_volatile: false,
        scope: Scope::Peak,
        gap: GAP,
        price: 0.3,
    };

    /// `remat-shared`: repeats loads from shared memory.
    pub const SHARED: Self = Self(Strategy { shared_loads: true, ..Self::NOTHING });
    /// `remat`: repeats loads of parameters and constants, cheap arithmetic, and reads of special
    /// registers that can't change.
    pub const CHEAP: Self = Self(Strategy { arithmetic: true, ..Self::NOTHING });
    /// Both at once, so that a load's address can be computed again with it.
    pub const BOTH: Self = Self(Strategy { shared_loads: true, ..Self::CHEAP.0 });

    /// Repeats wherever it is legal.
    #[must_use]
    pub const fn everywhere(self) -> Self {
        Self(Strategy { scope: Scope::Everywhere, ..self.0 })
    }

    /// Repeats across every point at which more than `registers` are live.
    #[must_use]
    pub const fn above(self, registers: u32) -> Self {
        Self(Strategy { scope: Scope::Above(registers), ..self.0 })
    }

    /// Lets two uses share a copy if at most so many instructions come between. The default is 16.
    #[must_use]
    pub const fn gap(self, instructions: usize) -> Self {
        Self(Strategy { gap: instructions, ..self.0 })
    }

    /// Makes the shared loads that stay volatile too, so that `ptxas` doesn't merge or hoist them.
    #[must_use]
    pub const fn volatile(self) -> Self {
        Self(Strategy { marks_volatile: true, ..self.0 })
    }

    /// Repeats an instruction only if that saves so many hundredths of a register. The default is 30.
    #[must_use]
    pub const fn price(self, percent: u16) -> Self {
        Self(Strategy { price: percent as f32 / 100.0, ..self.0 })
    }

    fn plan(&self, function: &Function, cx: &Context, remarks: &mut Remarks) -> Outcome {
        let flow = Flow::new(function);
        let pressure = flow.pressure();
        let plan = |strategy: Strategy, remarks: &mut Remarks| {
            plan::plan(&flow, cx, &pressure, &strategy, remarks)
        };
        if self.0.scope != Scope::Peak {
            return Outcome::Planned(plan(self.0, remarks));
        }
        let before = pressure.peak().map_or(0, |peak| peak.1);
        // The result of a strategy and its peak, if that is lower.
        let attempt = |strategy: Strategy| {
            let edits =
                plan(Strategy { marks_volatile: false, ..strategy }, &mut Remarks::default());
            let mut trial = (!edits.is_empty()).then(|| function.clone())?;
            edits.apply(&mut trial, cx);
            let peak = Flow::new(&trial).pressure().peak().map_or(0, |peak| peak.1);
            (peak < before).then_some((strategy, trial, peak))
        };
        // Doing all that is possible shows how low the peak can go. Then do only what is above that.
        let utmost = Strategy { gap: 0, ..self.0 };
        if let Some(all @ (.., lowest)) = attempt(utmost) {
            let milder = [self.0, utmost].map(|it| Strategy { scope: Scope::Above(lowest), ..it });
            let (strategy, trial, _) = milder.into_iter().find_map(attempt).unwrap_or(all);
            return match remarks.is_enabled() || strategy.marks_volatile {
                true => Outcome::Planned(plan(strategy, remarks)),
                false => Outcome::Tried(trial),
            };
        }
        if remarks.is_enabled() {
            let mut all = Remarks::enabled();
            plan(utmost, &mut all);
            let missed = all
                .take()
                .into_iter()
                .filter(|remark| remark.kind == passwright_core::RemarkKind::Missed);
            missed.for_each(|remark| remarks.missed(remark.position, remark.message));
            remarks
                .missed(function.position, format_args!("repeated nothing: {}", Refusal::NoGain));
        }
        if self.0.marks_volatile {
            return Outcome::Planned(plan(
                Strategy { marks_volatile: true, ..Self::NOTHING },
                remarks,
            ));
        }
        Outcome::Planned(Edits::new(function))
    }
}

/// What to do with a function.
enum Outcome {
    Planned(Edits),
    /// A trial has already made the result.
    Tried(Function),
}

impl Pass<Function, Context> for Remat {
    fn run(&self, function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
        let mut insts = function.body.iter().filter_map(|stmt| stmt.inst());
        if !self.0.arithmetic
            && !insts.any(|inst| inst.class == Class::Load && inst.space == Some(Space::Shared))
        {
            return Changed::No;
        }
        match self.plan(function, cx, remarks) {
            Outcome::Planned(edits) => edits.apply(function, cx),
            Outcome::Tried(result) => {
                *function = result;
                Changed::Yes
            }
        }
    }
}
