//! The programs that suit a pipeline, and what must hold of it on each.

use std::sync::Once;

use passwright_interp::{Checker, Report};
use passwright_testgen::ssa::{Recipe, weightiest};
use passwright_testgen::{Dice, Fault, Program, Property};

use super::{CheckRequest, Checkable, Pipeline, RunError, RunOptions};

/// A form of code that can be generated, checked and reduced.
pub trait Fuzzable: Checkable + Program {
    /// The inputs to try on each function of a generated program. Such a function is small, and
    /// another program finds more than another input does.
    const FUZZ_RUNS: u32;
    /// The inputs to try during a reduction. With more, fewer edits lose the difference.
    const REDUCE_RUNS: u32;

    /// A program that is aimed at no pass in particular.
    fn generate(dice: &mut Dice) -> Self;

    /// The property of `transform`, where `check` gives a report on each function.
    fn property<'a>(
        transform: impl Fn(&mut Self) -> Result<(), Fault> + 'a,
        check: impl Fn(&Self, &Self) -> Vec<Report> + 'a,
    ) -> Property<'a, Self> {
        Property::new(transform, move |before, after| {
            weightiest(check(before, after).into_iter().map(|report| report.verdict))
        })
    }
}

impl Fuzzable for passwright_ir::Module {
    const FUZZ_RUNS: u32 = Property::RUNS;
    const REDUCE_RUNS: u32 = Checker::DEFAULT_RUNS;

    fn generate(dice: &mut Dice) -> Self {
        Recipe::default().generate(dice)
    }
}

#[cfg(feature = "ptx")]
impl Fuzzable for passwright_ptx::Module {
    const FUZZ_RUNS: u32 = passwright_ptx::testgen::RUNS;
    const REDUCE_RUNS: u32 = 32;

    fn generate(dice: &mut Dice) -> Self {
        passwright_ptx::testgen::specialize(dice)
    }

    fn property<'a>(
        transform: impl Fn(&mut Self) -> Result<(), Fault> + 'a,
        check: impl Fn(&Self, &Self) -> Vec<Report> + 'a,
    ) -> Property<'a, Self> {
        passwright_ptx::testgen::property(transform, check)
    }
}

#[cfg(feature = "hexagon")]
impl Fuzzable for passwright_hexagon::Module {
    const FUZZ_RUNS: u32 = 24;
    const REDUCE_RUNS: u32 = 24;

    fn generate(dice: &mut Dice) -> Self {
        passwright_hexagon::testgen::gen_mux(dice)
    }
}

impl Pipeline {
    /// A program from the generator of one of the passes, or now and then a general one.
    pub fn generate<M: Fuzzable>(&self, dice: &mut Dice) -> M {
        let generators = || self.steps.iter().filter_map(|step| Some(&step.on::<M>()?.generators));
        if let Some(only) = generators().find(|it| it.are_exclusive) {
            return dice.pick(&only.all)(dice);
        }
        let mut choices: Vec<_> = generators().flat_map(|it| &it.all).map(|&it| (9, it)).collect();
        choices.push((1, M::generate));
        dice.weighted(&choices)(dice)
    }

    /// What must hold of this pipeline on every module: see [`Property`]. It runs on `optnone`
    /// functions too, and each changed function is checked on up to `runs` inputs.
    ///
    /// ```
    /// # #[cfg(feature = "scalar")] {
    /// use passwright::ir::Module;
    /// use passwright::testgen::Dice;
    /// use passwright::{Fuzzable, Pipeline};
    ///
    /// let pipeline: Pipeline = "sccp,adce".parse()?;
    /// let property = pipeline.property(Module::FUZZ_RUNS);
    /// for seed in 0..4 {
    ///     let module: Module = pipeline.generate(&mut Dice::seeded(seed));
    ///     if let Err(fault) = property.test(&module) {
    ///         panic!("{}", property.reduce(module, fault, |_| {}));
    ///     }
    /// }
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn property<M: Fuzzable>(&self, runs: u32) -> Property<'_, M> {
        let request = CheckRequest { runs, assuming: Some(self), ..CheckRequest::default() };
        self.property_by(move |before: &M, after| {
            before.check(after, &request).into_iter().map(|(_, report)| report).collect()
        })
    }

    /// The same, where `check` gives a report on each function of a module and of what became of it.
    pub fn property_by<'a, M: Fuzzable>(
        &'a self,
        check: impl Fn(&M, &M) -> Vec<Report> + 'a,
    ) -> Property<'a, M> {
        let options = RunOptions { ignore_optnone: true, ..RunOptions::default() };
        let transform = move |module: &mut M| {
            // A pass may refuse what another's generator made, but not what its own did.
            let before = (self.steps.len() > 1).then(|| module.clone());
            match (self.run(module, options), before) {
                (Err(RunError::Refused(_)), Some(before)) => *module = before,
                (result, _) => _ = result.map_err(fault)?,
            }
            Ok(())
        };
        M::property(transform, check)
    }
}

fn fault(error: RunError) -> Fault {
    match error {
        RunError::InvalidOutput { diagnostic, .. } => Fault::Invalid(diagnostic.message),
        RunError::Crash { pass, message, .. } => Fault::Crashes(format!("`{pass}`: {message}")),
        other => Fault::Crashes(other.to_string()),
    }
}

/// Sets a panic hook that shows only the first panic of the process. A reduction repeats the crash
/// of a pass hundreds of times.
pub fn show_one_panic() {
    static FIRST: Once = Once::new();
    std::panic::set_hook(Box::new(|panic| FIRST.call_once(|| eprintln!("{panic}"))));
}
