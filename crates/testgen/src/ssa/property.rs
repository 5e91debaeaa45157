//! The property of a transform of the SSA form.

use passwright_core::Pass;
use passwright_interp::{Checker, Verdict};
use passwright_ir::{Context, Function, Module};

use crate::{Fault, Property};

impl<'a> Property<'a, Module> {
    /// The inputs that are tried on each function, unless a checker is given. A generated function
    /// is small, and another program finds more than another input does.
    pub const RUNS: u32 = 48;

    /// The property of a function pass.
    pub fn of_pass(pass: impl Pass<Function, Context> + 'a) -> Self {
        Self::of_transform(move |module| {
            module.run(&pass);
            Ok(())
        })
    }

    /// The property of a transform of whole modules.
    pub fn of_transform(transform: impl Fn(&mut Module) -> Result<(), Fault> + 'a) -> Self {
        Self::new(transform, |before, after| check(&Checker::new().runs(Self::RUNS), before, after))
    }

    /// Checks with `checker`, which may know more intrinsics or try more inputs.
    #[must_use]
    pub fn with_checker(mut self, checker: Checker<'a>) -> Self {
        self.check = Box::new(move |before, after| check(&checker, before, after));
        self
    }
}

fn check(checker: &Checker<'_>, before: &Module, after: &Module) -> Verdict {
    weightiest(checker.modules(before, after).into_iter().map(|(_, report)| report.verdict))
}

/// Of the verdicts on its functions, the one that says most about a module.
pub fn weightiest(verdicts: impl Iterator<Item = Verdict>) -> Verdict {
    let weight = |verdict: &Verdict| match verdict {
        Verdict::Identical => 0,
        Verdict::Inconclusive(_) => 1,
        Verdict::Agrees => 2,
        Verdict::Differs(_) => 3,
    };
    verdicts.max_by_key(weight).unwrap_or(Verdict::Identical)
}
