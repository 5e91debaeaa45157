//! Shrinks a program while it stays interesting.
//!
//! Each simplification is tried on all its sites at once, then on halves, quarters and so on, as in
//! Zeller and Hildebrandt, "Simplifying and isolating failure-inducing input" (TSE 2002). The rounds
//! repeat until none makes progress.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{Program, Sites};

/// Proposes ever simpler valid programs, and is told which of them to go on from.
///
/// ```
/// # #[cfg(feature = "ir")] {
/// use passwright_testgen::{Dice, Reducer, ssa::Recipe};
///
/// let mut reducer = Reducer::new(Recipe::default().generate(&mut Dice::seeded(3)));
/// while let Some(candidate) = reducer.propose() {
///     if candidate.to_string().contains("define") {
///         reducer.accept(candidate);
///     }
/// }
/// let [function] = reducer.best().functions() else { panic!("one function is enough") };
/// assert_eq!(function.all_insts().count(), 1);
/// assert_eq!(reducer.best().context().globals().count(), 1);
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Reducer<P> {
    best: P,
    /// The hash of each text so far, so that none is proposed twice.
    tried: HashSet<u64>,
    simplification: usize,
    /// The sites that were last tried. `None` before a simplification has counted its sites.
    chunk: Option<Chunk>,
    progress: bool,
}

#[derive(Clone, Copy, Debug)]
struct Chunk {
    start: usize,
    size: usize,
    sites: usize,
    accepted: bool,
}

fn text_hash(program: &impl Program) -> u64 {
    let mut hasher = DefaultHasher::new();
    program.to_string().hash(&mut hasher);
    hasher.finish()
}

impl<P: Program> Reducer<P> {
    /// Starts from `program`, which is taken to be interesting.
    pub fn new(program: P) -> Self {
        let tried = HashSet::from([text_hash(&program)]);
        Self { best: program, tried, simplification: 0, chunk: None, progress: false }
    }

    /// The program that was last accepted.
    pub fn best(&self) -> &P {
        &self.best
    }

    /// Goes on from `candidate`, which was the last to be proposed.
    pub fn accept(&mut self, candidate: P) {
        (self.best, self.progress) = (candidate, true);
        self.chunk.iter_mut().for_each(|chunk| chunk.accepted = true);
    }

    /// The next program to test, or `None` when no single edit is left to try.
    pub fn propose(&mut self) -> Option<P> {
        loop {
            let Some(simplify) = P::SIMPLIFICATIONS.get(self.simplification) else {
                std::mem::take(&mut self.progress).then_some(())?;
                self.simplification = 0;
                continue;
            };
            let (start, size) = match self.chunk {
                None => (0, usize::MAX),
                // The sites that were edited are gone, and later ones have taken their numbers.
                Some(Chunk { start, size, accepted: true, .. }) => (start, size),
                Some(Chunk { start, size, sites, .. }) if start + size < sites => {
                    (start + size, size)
                }
                Some(Chunk { size: size @ 2.., .. }) => (0, size.div_ceil(2)),
                Some(_) => {
                    (self.simplification, self.chunk) = (self.simplification + 1, None);
                    continue;
                }
            };
            // An edit can hide other sites, so they are counted in a walk that edits nothing.
            let mut candidate = self.best.clone();
            let mut dry = Sites { seen: 0, chosen: 0..0 };
            match self.chunk {
                Some(Chunk { sites, accepted: false, .. }) => dry.seen = sites,
                _ => simplify(&mut candidate, &mut dry),
            }
            let mut sites = Sites { seen: 0, chosen: start..start + size };
            simplify(&mut candidate, &mut sites);
            let sites = sites.seen.max(dry.seen);
            let size = size.min(sites);
            self.chunk = Some(Chunk { start, size, sites, accepted: false });
            if start < sites
                && candidate.verify().is_ok()
                && self.tried.insert(text_hash(&candidate))
            {
                return Some(candidate);
            }
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use passwright_core::{Diagnostic, Position};

    use super::*;

    /// A form of code whose programs are words that don't start with `!`.
    #[derive(Clone, Debug)]
    pub struct Word(pub String);

    impl std::fmt::Display for Word {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str(&self.0)
        }
    }

    impl Program for Word {
        const SIMPLIFICATIONS: &'static [fn(&mut Self, &mut Sites)] =
            &[|word, sites| word.0.retain(|_| !sites.take())];

        fn verify(&self) -> Result<(), Diagnostic> {
            let fault = self.0.starts_with('!').then(|| Diagnostic::new(Position::at(0), "a `!`"));
            fault.map_or(Ok(()), Err)
        }

        fn without_debug_info(&self) -> Option<Self> {
            self.0.contains('#').then(|| Self(self.0.replace('#', "")))
        }
    }

    #[test]
    fn a_long_program_shrinks_to_a_valid_minimum_in_few_tests() {
        let text = format!("{}x{}!{}", "a".repeat(3000), "b".repeat(5000), "c".repeat(700));
        let (mut reducer, mut tests) = (Reducer::new(Word(text)), 0);
        while let Some(candidate) = reducer.propose() {
            tests += 1;
            if candidate.0.contains('!') {
                reducer.accept(candidate);
            }
        }
        assert_eq!(reducer.best().0.len(), 2, "{}", reducer.best());
        assert!(tests < 60, "{tests}");
    }
}
