//! The formulas about one pair of functions.

use std::time::Instant;

use hashbrown::{HashMap, HashSet};
use passwright_interp::proof::{Obligation, Side};

use crate::encode::{Encoder, Guarded, Mode, NO_OBJECT, OBJECT_BITS, Object, Shared, Trace};
use crate::obstacle::Result;
use crate::refinement::Comparison;
use crate::smt::{FALSE, Memo, Op, Sort, Symbol, Term, Terms};
use crate::spans::Spans;

/// The most objects whose addresses are said to be apart.
const MOST_KEPT_APART: usize = 16;

pub(crate) struct Query {
    pub terms: Terms,
    /// The original's, and the replacement's.
    pub traces: [Trace; 2],
    pub objects: Vec<(u32, Object)>,
    pub pointer_bits: u32,
    /// Something that the formulas describe more loosely than the interpreter does.
    pub looseness: Option<String>,
    /// Whether the original is defined.
    pub is_defined: Term,
    /// Whether the two part.
    fails: Term,
    /// Whether a loop goes round more often than it was unrolled.
    pub is_beyond: Term,
}

impl Query {
    pub fn new(
        obligation: &Obligation<'_>,
        mode: Mode,
        unroll: u32,
        deadline: Instant,
    ) -> Result<Self> {
        let shared = Shared::new(obligation, mode, unroll, deadline);
        let t = &shared.terms;
        let mut new = Encoder::run(&shared, Side::Replacement)?;
        let mut old = Encoder::run(&shared, Side::Original)?;
        let failures = new.trace.undefined.clone();
        let mut comparison =
            Comparison { shared: &shared, t, old: &mut old, new: &mut new, failures };
        comparison.keep_promises()?;
        comparison.compare_events()?;
        let mut failures = comparison.failures;
        let traces = [old.trace, new.trace];
        let spans = Spans::new(t, &traces[0].accesses);
        let implied = traces[1].accesses.iter().flat_map(|access| spans.shared_faults(access));
        let excuses = Excuses::new(t, traces[0].undefined.iter().copied().chain(implied).collect());
        failures.retain(|failure| !excuses.cover(*failure));
        let any =
            |cases: &[Guarded]| t.any(cases.iter().map(|case| t.and(case.guard, case.condition)));
        let (is_defined, fails) = (t.not(any(&traces[0].undefined)), any(&failures));
        let is_beyond = t.any(traces.iter().flat_map(|trace| trace.beyond.iter().copied()));
        let objects = shared.objects.take().all.into_iter().collect();
        let (pointer_bits, looseness) = (shared.pointer_bits, shared.looseness.take());
        Ok(Self {
            terms: shared.terms,
            traces,
            objects,
            pointer_bits,
            looseness,
            is_defined,
            fails,
            is_beyond,
        })
    }

    /// Holds of an input within the bound on which the two part, and on which `more` holds.
    pub fn counterexample(&self, more: Term) -> Term {
        let t = &self.terms;
        self.complete(t.all([self.fails, t.not(self.is_beyond), more]))
    }

    /// Holds of an input that the absence of a [`counterexample`](Self::counterexample) says nothing of.
    pub fn input_beyond_bound(&self) -> Term {
        // The solver must find one choice that both stays within the bound and matches.
        let seeks_choices = [self.fails, self.is_beyond, self.is_defined]
            .iter()
            .any(|&it| self.terms.node(it).has_chosen);
        self.complete(if seeks_choices {
            self.terms.or(self.fails, self.is_beyond)
        } else {
            self.is_beyond
        })
    }

    /// `condition`, on an input that can exist and on which the original is defined.
    fn complete(&self, condition: Term) -> Term {
        let t = &self.terms;
        let formula = self.limit_choices(t.and(condition, self.is_defined));
        if formula == FALSE { FALSE } else { t.and(formula, self.facts_about_objects(formula)) }
    }

    /// A `freeze` must choose before a use picks from a set, and before memory is probed. The solver
    /// would let it choose afterwards, so where there are any such it gets no choice.
    fn limit_choices(&self, formula: Term) -> Term {
        let t = &self.terms;
        let is_late = |&term: &Term| match t.node(term).op {
            Op::Pick(pick) => {
                pick.freeze.is_none()
                    && !t.as_symbol(t.node(term).args[0]).is_some_and(Symbol::is_chosen)
            }
            Op::Symbol(symbol) => matches!(symbol, Symbol::Probe(_)),
            _ => false,
        };
        if !t.node(formula).has_chosen || !t.reachable([formula], |_| true).iter().any(is_late) {
            return formula;
        }
        t.substitute(formula, &mut Memo::new(), |node| node.has_chosen, &mut |term| match (
            t.as_symbol(term),
            t.sort(term),
        ) {
            (Some(Symbol::Chosen(_)), Sort::Bits(width)) => t.number(width, 0),
            (Some(Symbol::Chosen(_)), _) => FALSE,
            _ => term,
        })
    }

    /// What holds of the objects in `formula` wherever they lie.
    fn facts_about_objects(&self, formula: Term) -> Term {
        let (t, sort) = (&self.terms, Sort::Bits(self.pointer_bits));
        let is_possible = |start, size| {
            t.all([
                t.not(t.is_zero(start)),
                t.not(t.is_negative(size)),
                t.ule(start, t.add(start, size)),
            ])
        };
        let (mut facts, mut named) = (Vec::new(), HashSet::new());
        for term in t.reachable([formula], |_| true) {
            let node = t.node(term);
            match node.op {
                Op::Symbol(Symbol::Size) if !node.has_chosen => {
                    facts.push(is_possible(t.symbol(Symbol::Start, &node.args, sort), term));
                    facts.push(t.implies(
                        t.eq(node.args[0], t.number(OBJECT_BITS, NO_OBJECT.into())),
                        t.is_zero(term),
                    ));
                }
                Op::Symbol(Symbol::Base(object) | Symbol::Extent(object)) => {
                    _ = named.insert(object)
                }
                _ => {}
            }
        }
        let objects = || self.objects.iter().filter(|(number, _)| named.contains(number));
        for (_, object) in objects() {
            facts.extend([
                is_possible(object.base, object.size),
                t.ule(t.number(self.pointer_bits, object.least_size), object.size),
            ]);
        }
        // Two objects that only one version each has may well be in one place.
        for trace in &self.traces {
            let is_apart = |(number, it): &&(u32, Object)| {
                trace.exposed.contains(number) && !it.may_overlap && it.least_size > 0
            };
            let apart: Vec<&Object> =
                objects().filter(is_apart).map(|it| &it.1).take(MOST_KEPT_APART).collect();
            let is_before = |a: &Object, b: &Object| t.ule(t.add(a.base, a.size), b.base);
            for (index, a) in apart.iter().enumerate() {
                facts.extend(apart[..index].iter().map(|b| t.or(is_before(a, b), is_before(b, a))));
            }
        }
        t.all(facts)
    }
}

/// The conditions under which the original is undefined, each with its guards.
struct Excuses<'t> {
    t: &'t Terms,
    guards: HashMap<Term, Vec<Vec<Term>>>,
}

impl<'t> Excuses<'t> {
    fn new(t: &'t Terms, undefined: HashSet<Guarded>) -> Self {
        let mut guards: HashMap<Term, Vec<Vec<Term>>> = HashMap::new();
        for case in undefined {
            guards.entry(case.condition).or_default().push(t.conjuncts(case.guard));
        }
        Self { t, guards }
    }

    /// Whether the original is plainly undefined wherever `failure` holds. Most of the replacement's
    /// undefined behaviour is the original's too, and so never reaches the solver.
    fn cover(&self, failure: Guarded) -> bool {
        let known = self.t.conjuncts(failure.guard);
        let is_implied =
            |guard: &Vec<Term>| guard.iter().all(|term| known.binary_search(term).is_ok());
        let is_excuse =
            |term: Term| self.guards.get(&term).is_some_and(|guards| guards.iter().any(is_implied));
        let is_excused =
            |term: Term| is_excuse(term) || self.t.disjuncts(term).into_iter().all(is_excuse);
        is_excuse(failure.condition)
            || self.t.conjuncts(failure.condition).into_iter().any(is_excused)
    }
}
