//! The search for the best variant of one kernel.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, OnceLock};

use hashbrown::HashMap;
use rayon::prelude::*;

use super::job::Goal;
use super::kernel::Surroundings;
use super::variant::{ROUNDS, Variant};
use super::{Assembler, Error, Usage};
use crate::analysis::Flow;
use crate::{Context, Function};

/// How often an interval of strengths is halved.
const HALVINGS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Trial {
    pub variant: Option<Variant>,
    pub spills_to_shared: bool,
    pub usage: Usage,
}

pub(super) struct Search<'a, A> {
    pub kernel: &'a Function,
    pub cx: &'a Context,
    pub surroundings: &'a Surroundings,
    pub assembler: &'a A,
    pub goal: Goal,
    pub may_spill_to_shared: bool,
    /// Different variants often give the same text.
    pub compiled: Mutex<HashMap<String, Arc<OnceLock<Option<Usage>>>>>,
    /// The first failure of the assembler that is no refusal. It ends the search.
    pub error: OnceLock<Error>,
}

impl Trial {
    pub fn apply(&self, function: &mut Function, cx: &Context) {
        self.variant.into_iter().for_each(|variant| variant.apply(function, cx));
        if self.spills_to_shared {
            function.enable_smem_spilling();
        }
    }
}

impl<A: Assembler> Search<'_, A> {
    /// The best trial, if one gains anything.
    pub fn run(self) -> Result<Option<Trial>, Error> {
        let best = self.explore();
        self.error.into_inner().map_or(Ok(best), Err)
    }

    fn explore(&self) -> Option<Trial> {
        let mut trials =
            vec![Trial { variant: None, spills_to_shared: false, usage: self.goal.baseline }];
        for round in ROUNDS {
            if self.best(&trials).is_some_and(|best| {
                best.usage.spill_bytes == 0 && self.goal.baseline.spill_bytes > 0
            }) {
                return self.best(&trials);
            }
            let round = round.par_iter().with_max_len(1);
            trials.par_extend(round.filter_map(|&variant| self.trial(Some(variant), false)));
        }
        self.weaken_what_grew(&mut trials);
        if self.may_spill_to_shared && self.best(&trials).unwrap_or(trials[0]).usage.spill_bytes > 0
        {
            let mut fitting: Vec<_> =
                trials.iter().filter(|trial| !self.goal.is_too_long(trial.usage)).collect();
            fitting.sort_by_key(|trial| trial.usage.spill_bytes);
            fitting.dedup_by_key(|trial| trial.usage);
            let variants: Vec<_> =
                fitting.iter().take(2).map(|trial| trial.variant).chain([None]).collect();
            trials.par_extend(
                variants.into_par_iter().filter_map(|variant| self.trial(variant, true)),
            );
        }
        self.best(&trials)
    }

    /// A variant that saves the most but is too long may have a weaker form that fits.
    fn weaken_what_grew(&self, trials: &mut Vec<Trial>) {
        let least = self.best(trials).unwrap_or(trials[0]).usage.spill_bytes;
        let grown = trials
            .iter()
            .filter(|trial| self.goal.is_too_long(trial.usage) && trial.usage.spill_bytes < least);
        let Some(strong) =
            grown.min_by_key(|trial| trial.usage.instructions).and_then(|trial| trial.variant)
        else {
            return;
        };
        let peak = Flow::new(self.kernel).pressure().peak().map_or(0, |peak| peak.1);
        let (by_budget, by_gap) = rayon::join(
            || {
                self.bisect(strong.above, peak.max(strong.above), |above| Variant {
                    above,
                    ..strong
                })
            },
            || self.bisect(strong.gap, 4 * strong.gap.max(32), |gap| Variant { gap, ..strong }),
        );
        trials.extend(by_budget.into_iter().chain(by_gap));
    }

    fn bisect(
        &self,
        mut strong: u32,
        mut weak: u32,
        variant: impl Fn(u32) -> Variant,
    ) -> Vec<Trial> {
        let halve = |_| {
            let middle = strong.midpoint(weak);
            let trial = self.trial(Some(variant(middle)), false)?;
            *if self.goal.is_too_long(trial.usage) { &mut strong } else { &mut weak } = middle;
            Some(trial)
        };
        (0..HALVINGS).map_while(halve).collect()
    }

    /// There is none if `ptxas` refuses the variant.
    fn trial(&self, variant: Option<Variant>, spills_to_shared: bool) -> Option<Trial> {
        if self.error.get().is_some() {
            return None;
        }
        let (trial, mut kernel) =
            (Trial { variant, spills_to_shared, usage: Usage::default() }, self.kernel.clone());
        trial.apply(&mut kernel, self.cx);
        kernel.verify().ok()?;
        let text = kernel.to_text(self.cx);
        let cell = self.compiled.lock().ok()?.entry_ref(&text).or_default().clone();
        let usage = cell.get_or_init(|| {
            match self.surroundings.measure(self.assembler, &text, kernel.name()) {
                Ok(usage) => return Some(usage),
                Err(Error::Refused(_)) => {}
                Err(error) => _ = self.error.set(error),
            }
            None
        });
        Some(Trial { usage: (*usage)?, ..trial })
    }

    fn best(&self, trials: &[Trial]) -> Option<Trial> {
        let rank = |&&Trial { usage, .. }: &&Trial| {
            (
                usage.spill_bytes,
                Reverse(self.goal.blocks(usage)),
                usage.shared_bytes,
                usage.instructions,
            )
        };
        trials.iter().filter(|trial| self.goal.is_gain(trial.usage)).min_by_key(rank).copied()
    }
}
