//! Generators as `proptest` strategies.

use std::cell::Cell;
use std::fmt;

use proptest::prelude::{Strategy, any};
use proptest::strategy::{NewTree, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::{Dice, Program, Property, Reducer, Verdict};

/// The number of cases that `proptest` runs unless it is told otherwise.
const USUAL_CASES: u32 = 256;

/// The programs of `generator`. A failing one is shrunk by the [`Reducer`].
pub fn strategy<P: Program + fmt::Debug>(
    generator: impl Fn(&mut Dice) -> P,
) -> impl Strategy<Value = P> {
    Programs(generator)
}

impl<P: Program + fmt::Debug> Property<'_, P> {
    /// Tests the property on 256 programs of `generator`, the same ones each time. `PROPTEST_CASES`
    /// and `PROPTEST_RNG_SEED` choose others.
    ///
    /// # Panics
    /// With a reduced program, if one breaks the property. Also if fewer than a quarter are changed
    /// and then found to agree, as the test would say little.
    pub fn assert_holds(&self, generator: impl Fn(&mut Dice) -> P) {
        self.assert_holds_on(USUAL_CASES, generator);
    }

    /// The same on so many `programs`, a number that `PROPTEST_CASES` changes in proportion.
    ///
    /// # Panics
    /// As [`assert_holds`](Self::assert_holds) does.
    pub fn assert_holds_on(&self, programs: u32, generator: impl Fn(&mut Dice) -> P) {
        let mut config = Config { failure_persistence: None, ..Config::default() };
        config.cases = config.cases.saturating_mul(programs).div_ceil(USUAL_CASES);
        if config.rng_seed == RngSeed::Random {
            config.rng_seed = RngSeed::Fixed(1);
        }
        let (agreed, cases) = (Cell::new(0), config.cases);
        let result = TestRunner::new(config).run(&strategy(generator), |program| {
            program.verify().expect("generated programs are valid");
            agreed.set(agreed.get() + u32::from(self.test(&program)? == Verdict::Agrees));
            Ok(())
        });
        result.unwrap_or_else(|failure| panic!("{failure}"));
        let agreed = agreed.get();
        assert!(4 * agreed >= cases, "only {agreed} of {cases} programs were changed and checked");
    }
}

struct Programs<G>(G);

impl<G> fmt::Debug for Programs<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("generated programs")
    }
}

impl<P: Program + fmt::Debug, G: Fn(&mut Dice) -> P> Strategy for Programs<G> {
    type Tree = Shrinking<P>;
    type Value = P;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let seed = any::<u64>().new_tree(runner)?.current();
        Ok(Shrinking { reducer: Reducer::new(self.0(&mut Dice::seeded(seed))), candidate: None })
    }
}

struct Shrinking<P> {
    reducer: Reducer<P>,
    candidate: Option<P>,
}

impl<P: Program + fmt::Debug> ValueTree for Shrinking<P> {
    type Value = P;

    fn current(&self) -> P {
        self.candidate.as_ref().unwrap_or(self.reducer.best()).clone()
    }

    /// The current program fails the test.
    fn simplify(&mut self) -> bool {
        if let Some(candidate) = self.candidate.take() {
            self.reducer.accept(candidate);
        }
        self.complicate()
    }

    /// The current program passes the test.
    fn complicate(&mut self) -> bool {
        self.candidate = self.reducer.propose();
        self.candidate.is_some()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prop_assert;
    use proptest::test_runner::TestError;

    use super::*;
    use crate::reduce::tests::Word;

    #[test]
    fn proptest_reports_the_reduced_program() {
        let words = strategy(|dice| Word((0..200).map(|_| dice.pick(&['a', 'b', 'c'])).collect()));
        let result = TestRunner::deterministic().run(&words, |word| {
            prop_assert!(!word.0.contains("cab"));
            Ok(())
        });
        let Err(TestError::Fail(_, word)) = result else { panic!("{result:?}") };
        assert_eq!(word.0, "cab");
    }
}
