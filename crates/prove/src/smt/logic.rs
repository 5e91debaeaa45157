//! Truth values and `ite`. A disjunction is the negation of a conjunction.

use super::{FALSE, Op, Sort, TRUE, Term, Terms};

/// A conjunction of more terms than this stays whole inside another.
const LONGEST_MERGED: usize = 256;

impl Terms {
    pub fn not(&self, term: Term) -> Term {
        let node = self.node(term);
        match node.op {
            Op::Bool(truth) => self.truth(!truth),
            Op::Not => node.args[0],
            _ => self.make(Op::Not, &[term], Sort::Bool),
        }
    }

    /// The term that `term` negates, if it is a negation.
    fn negated(&self, term: Term) -> Option<Term> {
        let node = self.node(term);
        (node.op == Op::Not).then(|| node.args[0])
    }

    /// The terms that `term` is the conjunction of, in order.
    pub fn conjuncts(&self, term: Term) -> Vec<Term> {
        let node = self.node(term);
        match node.op {
            Op::Bool(true) => Vec::new(),
            Op::And => node.args.to_vec(),
            _ => vec![term],
        }
    }

    /// The terms that `term` is the disjunction of.
    pub fn disjuncts(&self, term: Term) -> Vec<Term> {
        match self.negated(term) {
            Some(inner) => self.conjuncts(inner).into_iter().map(|it| self.not(it)).collect(),
            None if term == FALSE => Vec::new(),
            None => vec![term],
        }
    }

    pub fn all(&self, terms: impl IntoIterator<Item = Term>) -> Term {
        let mut set = Vec::new();
        for term in terms.into_iter().filter(|&term| term != TRUE) {
            let node = self.node(term);
            match node.op {
                Op::Bool(_) => return FALSE,
                Op::And if node.args.len() <= LONGEST_MERGED => set.extend(&node.args),
                _ => set.push(term),
            }
        }
        set.sort_unstable();
        set.dedup();
        match set[..] {
            [] => TRUE,
            [only] => only,
            _ => self
                .deeper(|| self.propagate(&set))
                .unwrap_or_else(|| self.make(Op::And, &set, Sort::Bool)),
        }
    }

    /// The conjunction of the sorted `set`, if some members decide a part of another.
    fn propagate(&self, set: &[Term]) -> Option<Term> {
        let holds = |term: &Term| set.binary_search(term).is_ok();
        let mut denied: Vec<Term> = set.iter().filter_map(|&term| self.negated(term)).collect();
        if denied.iter().any(holds) {
            return Some(FALSE);
        }
        denied.sort_unstable();
        let fails = |term: &Term| {
            denied.binary_search(term).is_ok() || self.negated(*term).is_some_and(|it| holds(&it))
        };
        let simplify = |&term: &Term| {
            let Some(inner) = self.negated(term).map(|inner| self.node(inner)) else { return term };
            match inner.op {
                Op::And if inner.args.iter().any(fails) => TRUE,
                Op::And if inner.args.iter().any(holds) => {
                    self.not(self.all(inner.args.iter().copied().filter(|it| !holds(it))))
                }
                _ => term,
            }
        };
        let simpler: Vec<Term> = set.iter().map(simplify).collect();
        (simpler != set).then(|| self.all(simpler))
    }

    pub fn any(&self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.not(self.all(terms.into_iter().map(|term| self.not(term))))
    }

    pub fn and(&self, a: Term, b: Term) -> Term {
        self.all([a, b])
    }

    pub fn or(&self, a: Term, b: Term) -> Term {
        self.any([a, b])
    }

    pub fn implies(&self, a: Term, b: Term) -> Term {
        self.or(self.not(a), b)
    }

    pub fn ite(&self, condition: Term, a: Term, b: Term) -> Term {
        match (condition, a, b) {
            (TRUE, ..) => return a,
            (FALSE, ..) => return b,
            _ if a == b => return a,
            (_, TRUE, _) => return self.or(condition, b),
            (_, FALSE, _) => return self.and(self.not(condition), b),
            (_, _, TRUE) => return self.implies(condition, a),
            (_, _, FALSE) => return self.and(condition, a),
            _ => {}
        }
        if let Some(positive) = self.negated(condition) {
            return self.ite(positive, b, a);
        }
        let arm = |term: Term, index: usize| {
            self.as_ite(term)
                .filter(|inner| inner[0] == condition)
                .map_or(term, |inner| inner[index])
        };
        match (arm(a, 1), arm(b, 2)) {
            (a, b) if a == b => a,
            (a, b) => self.make(Op::Ite, &[condition, a, b], self.sort(a)),
        }
    }

    /// The condition and the two arms of `term`, if it is an `ite`.
    pub fn as_ite(&self, term: Term) -> Option<[Term; 3]> {
        let node = self.node(term);
        (node.op == Op::Ite).then(|| [node.args[0], node.args[1], node.args[2]])
    }

    /// `operation` of `term`, applied to each arm if that is an `ite` of two numbers.
    pub(super) fn lift(&self, term: Term, operation: impl Fn(Term) -> Term) -> Option<Term> {
        let [condition, a, b] = self.as_ite(term)?;
        self.value(a).and(self.value(b))?;
        Some(self.ite(condition, operation(a), operation(b)))
    }

    /// One bit that is set if `truth` holds.
    pub fn bit(&self, truth: Term) -> Term {
        self.ite(truth, self.number(1, 1), self.number(1, 0))
    }

    /// Whether the one bit of `term` is set.
    pub fn is_set(&self, term: Term) -> Term {
        self.eq(term, self.number(1, 1))
    }
}
