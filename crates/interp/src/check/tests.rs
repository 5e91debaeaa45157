use super::*;
use crate::stop::{Limit, Stop};

/// Gives these outcomes, each for one unit of work, in a function of four blocks that now has five.
struct Script(std::vec::IntoIter<Outcome>);

impl Trials for Script {
    fn blocks(&self) -> Blocks {
        Blocks::new([4, 5], [2, 3, 4])
    }

    fn next_trial(&mut self, _: &Evidence) -> Option<Trial> {
        self.0.next().map(|outcome| Trial { outcome, work: 1 })
    }
}

fn matched(count: usize, block: usize, ran_changes: bool) -> Vec<Outcome> {
    vec![Outcome::Matched { blocks: [vec![0, block], vec![0, block + 1]], ran_changes }; count]
}

fn report(budget: Budget, outcomes: &[Vec<Outcome>]) -> Report {
    run(&mut Script(outcomes.concat().into_iter()), budget)
}

/// The keyword, or the reason if it is inconclusive.
fn verdict(outcomes: &[Vec<Outcome>]) -> String {
    match report(Budget::inputs(100), outcomes).verdict {
        Verdict::Inconclusive(why) => why,
        other => other.keyword().into(),
    }
}

#[test]
fn agreement_needs_a_run_through_changed_code() {
    let too_long = vec![Outcome::Discarded(Stop::Limit(Limit::Steps))];
    assert_eq!(verdict(&[too_long.clone(), matched(1, 1, true)]), "agrees");
    assert!(
        verdict(&[too_long.clone(), matched(9, 1, false)]).ends_with("reached the changed code")
    );
    assert!(verdict(&[too_long]).ends_with("the limit on steps was reached"));
    assert!(verdict(&[vec![Outcome::Vacuous]]).starts_with("no run did anything"));
}

#[test]
fn only_a_rare_unclear_outcome_is_tolerated() {
    let unclear = vec![Outcome::Unclear("a choice".into())];
    assert_eq!(verdict(&[unclear.clone(), matched(32, 1, true)]), "agrees");
    assert_eq!(verdict(&[unclear, matched(31, 1, true)]), "a choice");
    assert_eq!(
        verdict(&[vec![Outcome::Unjudged("a race".into())], matched(99, 1, true)]),
        "a race"
    );
    let unknown = vec![Outcome::of_original(Stop::Unsupported("`brkpt`".into()))];
    assert_eq!(verdict(&[unknown, matched(99, 1, true)]), "the checker can't model `brkpt`");
}

#[test]
fn a_counterexample_ends_the_search_and_outweighs_all_else() {
    let found = Counterexample::new(Vec::new(), "1".into(), "2".into());
    let others = vec![Outcome::Unjudged("a race".into()), Outcome::Differs(found.clone())];
    let report = report(Budget::inputs(100), &[matched(2, 1, true), others, matched(5, 2, true)]);
    assert_eq!((report.verdict, report.runs, report.coverage), (Verdict::Differs(found), 2, 0.5));
}

#[test]
fn a_budget_is_extended_until_changed_code_has_run() {
    let runs = |budget| report(budget, &[matched(6, 1, false), matched(50, 2, true)]).runs;
    assert_eq!(runs(Budget::inputs(3)), 3);
    assert_eq!(runs(Budget::inputs(30).work(9)), 10);
    assert_eq!(runs(Budget::inputs(3).extended_until(2, 40, u64::MAX)), 8);
    assert_eq!(runs(Budget::inputs(3).extended_until(2, 40, 4)), 5);
}

#[test]
fn both_versions_have_their_coverage() {
    let report = report(Budget::inputs(9), &[matched(1, 1, true), matched(1, 2, true)]);
    assert_eq!((report.coverage, report.coverage_after), (0.75, 0.6));
    assert_eq!(report.changed_blocks_not_run, 1);
}
