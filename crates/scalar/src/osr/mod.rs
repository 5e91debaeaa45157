//! `osr`: operator strength reduction, with replacement of the loop's test.
//!
//! ```text
//! loop: %i = phi i32 [ 0, %entry ], [ %next, %loop ]       loop: %p = phi ptr [ %a, %entry ], [ %q, %loop ]
//!       %k = mul nsw i32 %i, 3                                   store i32 0, ptr %p
//!       %x = sext i32 %k to i64                        =>        %q = getelementptr i8, ptr %p, i64 12
//!       %p = getelementptr i32, ptr %a, i64 %x                   %more = icmp ne ptr %q, %end
//!       store i32 0, ptr %p                                      br i1 %more, label %loop, label %exit
//!       %next = add nsw i32 %i, 1
//!       %more = icmp slt i32 %next, %n
//!       br i1 %more, label %loop, label %exit
//! ```
//!
//! After Cooper, Simpson and Vick, "Operator Strength Reduction" (TOPLAS 2001). An induction variable
//! is a strongly connected component of the SSA graph ([`variables`]), and a reduction clones it. The
//! paper clones at every operation and leaves the clones in between to dead-code elimination. Here a
//! whole expression is first written as `scale * variable + offset` ([`forms`]), so that its cost is
//! known before anything changes ([`plan`]). Inner loops go first: the start values that they leave
//! before themselves are reduced with the loop around them.
//!
//! New code wraps around and carries no flags, so it is never poison unless its inputs are. It
//! equals the old code wherever that was not poison: in one width by the laws of a ring, and across an
//! extension because `nsw` or `nuw` made each narrow operation exact.

mod apply;
mod emit;
mod exit_test;
mod forms;
mod plan;
mod region;
mod sum;
#[cfg(feature = "testgen")]
pub(crate) mod testgen;
mod variables;

use cranelift_entity::{EntityRef, SecondaryMap};
use passwright_core::{Arch, Changed, Pass, Remarks};
use passwright_flow::Cycles;
use passwright_ir::{Context, Function, Inst};

use region::{Landings, Region};

/// Replaces expressions of induction variables by new induction variables, with the default options
/// of [`StrengthReduction`].
pub fn reduce_strength(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    StrengthReduction::default().run(function, cx, remarks)
}

/// The pass `osr` with its options. [`Pass::run`] runs it.
#[derive(Clone, Copy, Debug, Default)]
pub struct StrengthReduction {
    max_variables: Option<usize>,
}

impl StrengthReduction {
    /// Makes at most `most` new variables in each loop, or any number for 0. The default suits the
    /// number of registers that the target has.
    #[must_use]
    pub fn max_variables(self, most: usize) -> Self {
        Self { max_variables: Some(if most == 0 { usize::MAX } else { most }) }
    }

    /// About half of the general registers, because a new variable often needs one for its step too.
    fn budget(self, arch: Arch) -> usize {
        self.max_variables.unwrap_or(match arch {
            Arch::X86 => 3,
            Arch::Arm => 6,
            Arch::AArch64 | Arch::RiscV | Arch::Hexagon => 14,
            _ => 7,
        })
    }
}

impl Pass<Function, Context> for StrengthReduction {
    fn run(&self, function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
        let mut cycles = Cycles::new(function);
        if cycles.iter().len() == 0 {
            return Changed::No;
        }
        if let Err(reason) = may_move_code(function, cx) {
            for first in cycles.outermost().filter_map(|it| function.first_inst(it.header())) {
                remarks.missed(function.inst(first).position, reason);
            }
            return Changed::No;
        }
        let landings = Landings::add(function, cx, &cycles);
        if !landings.is_empty() {
            cycles = Cycles::new(function);
        }
        let budget = self.budget(cx.target(function.global()).arch());
        let components = variables::components(function, cx, &cycles);
        let mut times_hoisted = SecondaryMap::new();
        let (revision, first_new) = (function.revision(), Inst::new(function.inst_bound()));
        for cycle in cycles.iter().rev() {
            let components = &components[cycle.index()];
            match Region::new(function, &cycles, cycle, &mut times_hoisted) {
                Ok(mut region) => {
                    let variables =
                        variables::recognise(function, cx, &mut region, components, remarks);
                    let derived = forms::derive(function, cx, &mut region, &variables, remarks);
                    let plans = plan::choose(
                        function,
                        cx,
                        &mut region,
                        &variables,
                        &derived,
                        budget,
                        remarks,
                    );
                    apply::reduce(function, cx, &mut region, &variables, &derived, &plans, remarks);
                    apply::hoist_invariants(function, cx, &mut region, first_new, remarks);
                }
                Err(reason) => {
                    for members in components {
                        remarks.missed(function.inst(members[0]).position, reason);
                    }
                }
            }
        }
        let changed = Changed::from(function.revision() != revision);
        landings.remove_unused(function);
        changed
    }
}

/// Whether new values may live across the calls of `function`.
fn may_move_code(function: &Function, cx: &Context) -> Result<(), Refusal> {
    let header = cx.global(function.global()).as_function();
    if header.is_some_and(|header| header.collector.is_some()) {
        Err(Refusal::Collector)
    } else if function.is_unsplit_coroutine(cx) {
        Err(Refusal::Coroutine)
    } else {
        Ok(())
    }
}

/// Why an expression was not reduced, or a test not replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Refusal {
    #[error("not reduced: a garbage collector may move an object under a new pointer")]
    Collector,
    #[error("not reduced: code must not move across a suspension point of a coroutine")]
    Coroutine,
    #[error("not reduced: no block just before the loop can take new code")]
    NoAnchor,
    #[error("not reduced: an operand changes in the loop")]
    Varies,
    #[error("not reduced: an operand needs a division that could trap before the loop")]
    MayTrap,
    #[error("not reduced: the expression is too large")]
    TooLarge,
    #[error("not an induction variable: a step or a start value changes in the loop")]
    NotInduction,
    #[error("not reduced: no flag proves that the narrow value doesn't wrap around")]
    MayWrap,
    #[error("not reduced: the target's addressing modes do this for free")]
    Free,
    #[error("not reduced: a new variable would cost as much as it saves")]
    NoGain,
    #[error("not reduced: the loop has all the new variables that `max-ivs` allows")]
    OverBudget,
    #[error("the test stays: other code still needs the old variable")]
    StillNeeded,
    #[error("the test stays: it doesn't count every iteration towards a fixed bound")]
    NotCounted,
    #[error("the test stays: the old variable could wrap around past its bound")]
    CounterMayWrap,
    #[error("the test stays: the factor could be zero")]
    FactorMayBeZero,
    #[error("the test stays: the scaled bound could overflow")]
    BoundMayOverflow,
}
