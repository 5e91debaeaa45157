//! The fuzz property: transform, verify, check.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use passwright_core::panic_message;
use passwright_interp::{Counterexample, Verdict};

use crate::{Program, Reducer};

type Transform<'a, P> = dyn Fn(&mut P) -> Result<(), Fault> + 'a;
type Check<'a, P> = dyn Fn(&P, &P) -> Verdict + 'a;

/// What must hold of a transform on every valid program: it doesn't crash, its result verifies and
/// refines the program, and debug information makes no difference to the code.
pub struct Property<'a, P> {
    transform: Box<Transform<'a, P>>,
    pub(crate) check: Box<Check<'a, P>>,
    compares_debug_info: bool,
}

/// How a transform broke the [`Property`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// It panicked or failed, with this message.
    #[error("the transform crashed: {0}")]
    Crashes(String),
    /// Its result doesn't verify, for this reason.
    #[error("the result is not valid: {0}")]
    Invalid(String),
    /// Its result does something that the program can't.
    #[error("the result differs:\n{0}")]
    Differs(Counterexample),
    /// It makes other code when the debug information is gone.
    #[error("debug information changes the code")]
    DependsOnDebugInfo,
}

impl Fault {
    /// Whether the two may have one cause. Of a message only the first words count, because later
    /// ones tend to name values and types, which change as a program shrinks.
    fn is_like(&self, other: &Self) -> bool {
        fn gist(message: &str) -> impl Iterator<Item = &str> {
            message.split_whitespace().filter(|word| word.chars().all(char::is_alphabetic)).take(4)
        }
        match (self, other) {
            (Self::Crashes(one), Self::Crashes(other))
            | (Self::Invalid(one), Self::Invalid(other)) => gist(one).eq(gist(other)),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// A program on which a transform fails. It displays as the program's text, with the rest in
/// comments.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding<P> {
    /// The program.
    pub before: P,
    /// What the transform made of it, if that is valid.
    pub after: Option<P>,
    /// What is wrong.
    pub fault: Fault,
}

impl<P: Program> fmt::Display for Finding<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comment = |f: &mut fmt::Formatter<'_>, text: String| {
            text.lines()
                .try_for_each(|line| writeln!(f, "{}", format!("{} {line}", P::COMMENT).trim_end()))
        };
        comment(f, self.fault.to_string())?;
        write!(f, "\n{}", self.before)?;
        let Some(after) = &self.after else { return Ok(()) };
        writeln!(f)?;
        comment(f, format!("becomes:\n\n{after}"))
    }
}

impl<'a, P: Program> Property<'a, P> {
    /// The property of `transform`, where `check` compares a program with what became of it.
    pub fn new(
        transform: impl Fn(&mut P) -> Result<(), Fault> + 'a,
        check: impl Fn(&P, &P) -> Verdict + 'a,
    ) -> Self {
        Self { transform: Box::new(transform), check: Box::new(check), compares_debug_info: true }
    }

    /// Lets debug information change the code.
    #[must_use]
    pub fn ignoring_debug_info(self) -> Self {
        Self { compares_debug_info: false, ..self }
    }

    /// Tests the transform on `program`, which must verify. The verdict is never
    /// [`Verdict::Differs`], as that is a fault.
    pub fn test(&self, program: &P) -> Result<Verdict, Fault> {
        let after = self.apply(program)?;
        let verdict = match (self.check)(program, &after) {
            Verdict::Differs(counterexample) => return Err(Fault::Differs(counterexample)),
            verdict => verdict,
        };
        if self.compares_debug_info
            && let Some(bare) = program.without_debug_info()
        {
            let code = |program: P| program.without_debug_info().unwrap_or(program).to_string();
            if code(self.apply(&bare)?) != code(after) {
                return Err(Fault::DependsOnDebugInfo);
            }
        }
        Ok(verdict)
    }

    /// Shrinks `program`, which has `fault`, while it fails in the same way. `progress` sees each
    /// smaller program.
    pub fn reduce(&self, program: P, mut fault: Fault, mut progress: impl FnMut(&P)) -> Finding<P> {
        let mut reducer = Reducer::new(program);
        while let Some(candidate) = reducer.propose() {
            let found = self.test(&candidate).err();
            if let Some(found) = found.filter(|found| found.is_like(&fault)) {
                progress(&candidate);
                reducer.accept(candidate);
                fault = found;
            }
        }
        let before = reducer.best().clone();
        Finding { after: self.apply(&before).ok(), before, fault }
    }

    fn apply(&self, program: &P) -> Result<P, Fault> {
        let mut after = program.clone();
        let outcome = catch_unwind(AssertUnwindSafe(|| (self.transform)(&mut after)));
        outcome.map_err(|panic| Fault::Crashes(panic_message(&*panic)))??;
        after.verify().map_err(|fault| Fault::Invalid(fault.message))?;
        Ok(after)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reduce::tests::Word;

    fn finding(program: &str, transform: fn(&mut String)) -> String {
        let transform = |word: &mut Word| {
            transform(&mut word.0);
            Ok(())
        };
        let (property, program) =
            (Property::new(transform, |_, _| Verdict::Agrees), Word(program.into()));
        let fault = property.test(&program).unwrap_err();
        property.reduce(program, fault, |_| {}).to_string()
    }

    #[test]
    fn a_crash_shrinks_without_turning_into_another() {
        let found = finding("axbyc", |text| {
            assert!(!text.contains('y'), "found a y");
            assert!(text.len() > 3, "too short");
        });
        assert_eq!(found, "; the transform crashed: found a y\n\ny");
    }

    #[test]
    fn an_invalid_result_is_a_fault() {
        let found = finding("aaa!b", |text| text.retain(|letter| letter != 'a'));
        assert_eq!(found, "; the result is not valid: a `!`\n\na!");
    }

    #[test]
    fn code_that_depends_on_debug_information_is_a_fault() {
        let found = finding("ab#cd", |text| *text = text.replace("#c", "c#c"));
        assert_eq!(found, "; debug information changes the code\n\n#c\n; becomes:\n;\n; c#c\n");
    }
}
