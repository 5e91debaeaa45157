//! Finds the first pass of an LLVM pipeline after which a function differs, and a small example.

use passwright::interp::{Checker, Verdict};
use passwright::ir::Module;
use passwright::testgen::Reducer;

use super::llvm_opt::Opt;
use crate::cli::progress::Progress;
use crate::cli::reduce::size;
use crate::cli::report::Result;

/// The most smaller modules that `opt` is run on.
const MOST_CANDIDATES: usize = 2000;
/// A limit on passes that no pipeline reaches.
const ALL_PASSES: usize = i32::MAX as usize - 1;

/// A pass, with a module and what the pass wrongly makes of it.
pub struct Culprit {
    pub pass: String,
    pub before: Module,
    pub after: Module,
}

pub struct Inquiry<'a> {
    pub opt: &'a Opt,
    pub checker: Checker<'a>,
    /// The function that differs.
    pub function: &'a str,
}

impl Inquiry<'_> {
    /// The culprit in `pipeline`, after which the function of `module` is known to differ.
    pub fn find(&self, module: &Module, pipeline: &str) -> Result<Culprit> {
        let status = Progress::new("looking for the pass at fault");
        let (found, prefix) = self.first_wrong_pass(module, pipeline)?;
        // A pass may need the options or the analyses that it has in the pipeline.
        if self.fails(&found.before, &found.pass) {
            let before = self.reduce(found.before, &found.pass, &status);
            let after = self.opt.run(before.to_string().as_bytes(), &found.pass, None)?.module;
            return Ok(Culprit { pass: found.pass, before, after });
        }
        let reduced = self.reduce(module.clone(), prefix, &status);
        Ok(self.first_wrong_pass(&reduced, prefix)?.0)
    }

    /// Also gives the shortest start of `pipeline` that holds the pass.
    fn first_wrong_pass<'p>(
        &self,
        module: &Module,
        pipeline: &'p str,
    ) -> Result<(Culprit, &'p str)> {
        let (text, mut before, mut start) = (module.to_string().into_bytes(), module.clone(), 0);
        for end in item_ends(pipeline) {
            let (earlier, prefix) = (&pipeline[..start], &pipeline[..end]);
            let after = self.opt.run(&text, prefix, None)?.module;
            if end < pipeline.len() && !self.differs(module, &after) {
                (before, start) = (after, end);
                continue;
            }
            let item = Culprit {
                pass: pipeline[start..end].trim_start_matches(',').to_owned(),
                before,
                after,
            };
            return Ok((self.bisect(module, [earlier, prefix], item)?, prefix));
        }
        unreachable!("the last item ends the pipeline")
    }

    /// Narrows `item`, the last of `prefix`, to one of the passes in it, if it holds several.
    fn bisect(
        &self,
        module: &Module,
        [earlier, prefix]: [&str; 2],
        item: Culprit,
    ) -> Result<Culprit> {
        let text = module.to_string().into_bytes();
        let run = |pipeline, limit| self.opt.run(&text, pipeline, Some(limit));
        let passes = run(prefix, ALL_PASSES)?.passes;
        let (mut good, mut bad) = (
            if earlier.is_empty() { 0 } else { run(earlier, ALL_PASSES)?.passes.len() },
            passes.len(),
        );
        let is_one_pass = !item.pass.contains('(')
            && passes.iter().skip(good).all(|it| Some(it) == passes.last());
        if is_one_pass || good >= bad {
            return Ok(item);
        }
        let mut before = run(prefix, good)?.module;
        // A pass that can't be skipped is not in the list.
        if self.differs(module, &before) {
            return Ok(item);
        }
        let mut after = item.after;
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            match run(prefix, middle)?.module {
                made if self.differs(module, &made) => (bad, after) = (middle, made),
                made => (good, before) = (middle, made),
            }
        }
        Ok(Culprit { pass: passes[bad - 1].clone(), before, after })
    }

    fn differs(&self, before: &Module, after: &Module) -> bool {
        let cx = before.context();
        let reports = self
            .checker
            .modules_where(before, after, |it| cx.display_global(it.global()) == self.function);
        reports.iter().any(|(_, report)| matches!(report.verdict, Verdict::Differs(_)))
    }

    /// Whether `pipeline` runs on `module`, and makes the function differ.
    fn fails(&self, module: &Module, pipeline: &str) -> bool {
        let made = || self.opt.run(module.to_string().as_bytes(), pipeline, None);
        module.find_function(self.function).is_some()
            && made().is_ok_and(|made| self.differs(module, &made.module))
    }

    fn reduce(&self, module: Module, pipeline: &str, status: &Progress) -> Module {
        let mut reducer = Reducer::new(module);
        for _ in 0..MOST_CANDIDATES {
            let Some(candidate) = reducer.propose() else { break };
            if self.fails(&candidate, pipeline) {
                status.show(format_args!("reducing: {} instructions left", size(&candidate)));
                reducer.accept(candidate);
            }
        }
        reducer.best().clone()
    }
}

/// Where each item of a pipeline ends: at a comma outside all brackets, or at the end.
fn item_ends(pipeline: &str) -> Vec<usize> {
    let (mut depth, mut ends) = (0, Vec::new());
    for (at, letter) in pipeline.char_indices() {
        match letter {
            '(' | '<' => depth += 1,
            ')' | '>' => depth -= 1,
            ',' if depth == 0 => ends.push(at),
            _ => {}
        }
    }
    ends.push(pipeline.len());
    ends
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_outermost_commas_part_a_pipeline() {
        assert_eq!(super::item_ends("sroa,loop(a,b),c<d,e>"), [4, 14, 21]);
    }
}
