//! The queries that are put to the solver about one function, in their order.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use passwright_core::IntOp;
use passwright_interp::Proof;
use passwright_interp::check::Outcome;
use passwright_interp::proof::{self, Datum, Obligation};

use crate::encode::{Mode, Trace};
use crate::obstacle::{Obstacle, Result, uncovered};
use crate::query::Query;
use crate::smt::{FALSE, Model, Sort, Symbol, TRUE, Term, Terms};
use crate::solver::{Answer, Solver};

const LOCKSTEP: Mode = Mode { lockstep: true, undef_inputs: true, seeks_choices: false };
pub(crate) const WITHOUT_UNDEF: Mode =
    Mode { lockstep: false, undef_inputs: false, seeks_choices: false };
const WITH_UNDEF: Mode = Mode { undef_inputs: true, ..WITHOUT_UNDEF };
const WITH_CHOICES: Mode = Mode { seeks_choices: true, ..WITH_UNDEF };

/// Proves refinement with a [`Solver`]. Give it to [`Checker::prover`](passwright_interp::Checker::prover).
#[derive(Debug)]
pub struct Prover {
    solver: Solver,
    time_limit: Duration,
    unroll: u32,
    /// Whether the solver has answered two questions whose answers are known.
    health: OnceLock<Result>,
}

impl Prover {
    /// The time for each function, unless [`time_limit`](Self::time_limit) is set.
    pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);
    /// The rounds of each loop that are followed, unless [`unroll`](Self::unroll) is set.
    pub const DEFAULT_UNROLL: u32 = 4;

    /// A prover with the default limits.
    pub fn new(solver: Solver) -> Self {
        Self {
            solver,
            time_limit: Self::DEFAULT_TIME_LIMIT,
            unroll: Self::DEFAULT_UNROLL,
            health: OnceLock::new(),
        }
    }

    /// Sets the time that all queries about one function may take together.
    #[must_use]
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit: time_limit.min(Duration::from_secs(1 << 20)), ..self }
    }

    /// Sets how often a loop is followed back to its start. One that no input can end yet is followed
    /// for up to 256 rounds in any case.
    #[must_use]
    pub fn unroll(self, unroll: u32) -> Self {
        Self { unroll, ..self }
    }

    fn attempt(&self, obligation: &Obligation<'_>) -> Result<Proof> {
        self.health.get_or_init(|| self.test_solver()).clone()?;
        let deadline = Instant::now() + self.time_limit;
        let query = |mode| Query::new(obligation, mode, self.unroll, deadline);
        match query(LOCKSTEP) {
            // A function that only computes its result is the same in lockstep.
            Ok(query) if query.traces.iter().any(Trace::touches_outside) => {
                if let Ok(Some(proof)) = self.settle(&query, deadline - self.time_limit / 2) {
                    return Ok(proof);
                }
            }
            Ok(_) | Err(Obstacle::TooLarge) => {}
            Err(obstacle) => return Err(obstacle),
        }

        // Without `undef` inputs a formula is far smaller, and its models can be run.
        let plain = query(WITHOUT_UNDEF)?;
        let may_choose_better = plain.traces[0].has_guessed;
        let doubt = match self.refute(obligation, &plain, deadline)? {
            None => "it holds for all inputs without `undef`, and may fail for others".to_owned(),
            Some(Proof::Open(why)) if may_choose_better => {
                return Ok(query(WITH_CHOICES)
                    .and_then(|it| self.settle(&it, deadline))
                    .ok()
                    .flatten()
                    .unwrap_or(Proof::Open(why)));
            }
            Some(proof) => return Ok(proof),
        };
        for mode in [WITH_UNDEF, WITH_CHOICES].into_iter().take(1 + usize::from(may_choose_better))
        {
            match query(mode).and_then(|query| self.settle(&query, deadline)) {
                Ok(Some(proof)) => return Ok(proof),
                Ok(None) => {}
                Err(obstacle) => {
                    return Ok(Proof::Open(format!(
                        "it holds for all inputs without `undef`; for the others, {obstacle}"
                    )));
                }
            }
        }
        Ok(Proof::Open(doubt))
    }

    /// The proof that `query` gives, unless it has a model.
    fn settle(&self, query: &Query, deadline: Instant) -> Result<Option<Proof>> {
        let is_possible =
            |formula| Ok(self.solve(&query.terms, formula, false, deadline)?.is_some());
        if is_possible(query.counterexample(TRUE))? {
            return Ok(None);
        }
        let is_bounded: Result<bool> = if query.is_beyond == FALSE {
            Ok(false)
        } else {
            is_possible(query.input_beyond_bound())
        };
        Ok(Some(if is_bounded == Ok(false) {
            Proof::Complete
        } else {
            Proof::Bounded(self.unroll)
        }))
    }

    /// What comes of a model of `query`, if it has one.
    fn refute(
        &self,
        obligation: &Obligation<'_>,
        query: &Query,
        deadline: Instant,
    ) -> Result<Option<Proof>> {
        let (t, can_be_run) = (&query.terms, query.can_be_run());
        if can_be_run != TRUE
            && self.solve(t, query.counterexample(TRUE), false, deadline)?.is_none()
        {
            return Ok(None);
        }
        let Some(mut model) = self.solve(t, query.counterexample(can_be_run), true, deadline)?
        else {
            let why = "it may fail for inputs that can't be run, such as objects that overlap or are freed";
            return Ok((can_be_run != TRUE).then(|| Proof::Open(why.into())));
        };
        let witness = query.witness(obligation, &mut model);
        let did = match obligation.replay(&witness).outcome {
            Outcome::Differs(_) => return Ok(Some(Proof::Refuted)),
            Outcome::Unclear(why) | Outcome::Unjudged(why) => {
                return Ok(Some(Proof::Open(format!("on the solver's input, {why}"))));
            }
            Outcome::Unsupported(what) => return uncovered(what),
            Outcome::Discarded(stop) => format!("the original stops: {stop}"),
            _ => "the two agree".to_owned(),
        };
        // The interpreter lets a number carry the provenance of the pointer that it was loaded from.
        let moves_pointer = witness.memory.values().any(|it| matches!(it, Datum::Pointer(..)))
            && query.traces[1].accesses.iter().any(|access| access.writes);
        let mut puns = query.traces.iter().flat_map(|trace| &trace.puns);
        let reads_address = puns.any(|&pun| model.holds(pun));
        let looseness = query
            .looseness
            .as_deref()
            .or(reads_address.then_some("the address of an object"))
            .or(moves_pointer.then_some("the provenance of copied bytes"));
        Ok(Some(match looseness {
            Some(what) => Proof::Open(format!(
                "the formula is not exact about {what}, and on the solver's input {did}"
            )),
            None => Proof::NotReplayed(did),
        }))
    }

    /// A model of `formula`, if it has one. Unless `wants_values`, all its symbols are left zero.
    fn solve<'t>(
        &self,
        t: &'t Terms,
        formula: Term,
        wants_values: bool,
        deadline: Instant,
    ) -> Result<Option<Model<'t>>> {
        let (script, reply) = match (formula, t.script(formula, wants_values)) {
            (FALSE, _) => return Ok(None),
            (_, None) => {
                return uncovered("a float that is computed from a choice of the original's");
            }
            (TRUE, Some(script)) => (script, String::new()),
            (_, Some(script)) => match self.solver.solve(&script.text, deadline)? {
                Answer::Unsat => return Ok(None),
                Answer::Sat(reply) => (script, reply),
            },
        };
        let model = Model::read(t, &script.asked, &reply);
        model.map(Some).ok_or_else(|| Obstacle::SolverFailed("its model can't be read".into()))
    }

    /// One word from the solver makes a proof, so it must first show that it reads its input.
    fn test_solver(&self) -> Result {
        let (t, deadline) = (Terms::new(), Instant::now() + self.time_limit);
        let x = t.symbol(Symbol::Undef, &[], Sort::Bits(8));
        let is_root_of = |square| {
            t.and(t.eq(t.binary(IntOp::Mul, x, x), t.number(8, square)), t.ult(x, t.number(8, 16)))
        };
        let root =
            self.solve(&t, is_root_of(169), true, deadline)?.map(|mut model| model.number(x));
        if root == Some(13) && self.solve(&t, is_root_of(170), false, deadline)?.is_none() {
            return Ok(());
        }
        Err(Obstacle::SolverFailed("it gives a wrong answer to a simple question".into()))
    }
}

impl proof::Prover for Prover {
    fn prove(&self, obligation: &Obligation<'_>) -> Proof {
        self.attempt(obligation).unwrap_or_else(|obstacle| Proof::Open(obstacle.to_string()))
    }
}
