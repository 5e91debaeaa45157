//! Walks over terms, and substitutions in them. None of these recurses.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::{Node, Op, Sort, Term, Terms};

/// What one substitution has made of each term so far.
pub(crate) type Memo = HashMap<Term, Term>;

impl Terms {
    /// The terms under `roots`, in order, by way of those that `enters` accepts.
    pub fn reachable(
        &self,
        roots: impl IntoIterator<Item = Term>,
        enters: fn(&Node) -> bool,
    ) -> Vec<Term> {
        let (mut pending, mut seen, mut found) =
            (Vec::from_iter(roots), HashSet::new(), Vec::new());
        while let Some(term) = pending.pop() {
            let node = self.node(term);
            if enters(&node) && seen.insert(term) {
                found.push(term);
                pending.extend(&node.args);
            }
        }
        found.sort_unstable();
        found
    }

    /// The picks under `roots` that no `freeze` has fixed, in order.
    pub fn picks(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut found = self.reachable(roots, |node| node.has_picks);
        found.retain(|&term| self.as_pick(term).is_some());
        found
    }

    /// `root` with what `replace` makes of each symbol and pick, whose own arguments are done first.
    /// Terms that `enters` refuses stay as they are.
    pub fn substitute(
        &self,
        root: Term,
        memo: &mut Memo,
        enters: fn(&Node) -> bool,
        replace: &mut dyn FnMut(Term) -> Term,
    ) -> Term {
        let mut pending = vec![root];
        while let Some(&term) = pending.last() {
            let (node, waiting) = (self.node(term), pending.len());
            if !enters(&node) {
                memo.insert(term, term);
            } else if !memo.contains_key(&term) {
                pending.extend(node.args.iter().filter(|&arg| !memo.contains_key(arg)));
                if pending.len() > waiting {
                    continue;
                }
                let args: SmallVec<[Term; 3]> = node.args.iter().map(|arg| memo[arg]).collect();
                let built = if args == node.args { term } else { self.rebuild(&node, &args) };
                let is_leaf = matches!(node.op, Op::Symbol(_) | Op::Pick(_));
                memo.insert(term, if is_leaf { replace(built) } else { built });
            }
            pending.pop();
        }
        memo[&root]
    }

    /// A term that equals `term` wherever `condition` is false. It only looks near the top, where a
    /// `freeze` leaves its test.
    pub fn unless(&self, condition: Term, term: Term) -> Term {
        self.without_cases(&self.disjuncts(condition), term, 3)
    }

    fn without_cases(&self, cases: &[Term], term: Term, depth: u32) -> Term {
        let (node, inner) =
            (self.node(term), |&it: &Term| self.without_cases(cases, it, depth - 1));
        match (&node.op, &node.args[..]) {
            _ if depth == 0 || cases.is_empty() => term,
            (Op::Ite, [test, _, other])
                if self.disjuncts(*test).iter().all(|it| cases.contains(it)) =>
            {
                inner(other)
            }
            (Op::Concat | Op::Extract(_), args) => {
                self.rebuild(&node, &args.iter().map(inner).collect::<Vec<_>>())
            }
            _ => term,
        }
    }

    /// `root` with what `replace` makes of each pick that no `freeze` has fixed.
    pub fn replace_picks(
        &self,
        root: Term,
        memo: &mut Memo,
        mut replace: impl FnMut(Term) -> Term,
    ) -> Term {
        if !self.has_picks(root) {
            return root;
        }
        let mut replace = |term| if self.as_pick(term).is_some() { replace(term) } else { term };
        self.substitute(root, memo, |node| node.has_picks, &mut replace)
    }

    fn rebuild(&self, node: &Node, args: &[Term]) -> Term {
        match (&node.op, node.sort) {
            (Op::Not, _) => self.not(args[0]),
            (Op::And, _) => self.all(args.iter().copied()),
            (Op::Ite, _) => self.ite(args[0], args[1], args[2]),
            (Op::Eq, _) => self.eq(args[0], args[1]),
            (&Op::Less { signed }, _) => self.less(signed, args[0], args[1]),
            (Op::Sum(numbers), _) => self.sum(
                args.iter().copied().zip(numbers.iter().cloned()),
                numbers[args.len()].clone(),
            ),
            (&Op::Binary(op), _) => self.binary(op, args[0], args[1]),
            (&Op::Extract(low), Sort::Bits(width)) => self.extract(args[0], low, width),
            (Op::Concat, _) => self.concat(args),
            (Op::SignExtend, Sort::Bits(width)) => self.sext(args[0], width),
            (&Op::Fp(op), sort) => self.fp(op, args, sort),
            (op, sort) => self.make(op.clone(), args, sort),
        }
    }

    /// The `ite`s that `root` is made of, and then the other terms that they choose from, in order.
    pub fn branches(&self, root: Term) -> (Vec<Term>, Vec<Term>) {
        let (mut pending, mut seen) = (vec![root], HashSet::new());
        let (mut forks, mut leaves) = (Vec::new(), Vec::new());
        while let Some(term) = pending.pop() {
            match self.as_ite(term) {
                _ if !seen.insert(term) => {}
                Some([_, a, b]) => {
                    forks.push(term);
                    pending.extend([a, b]);
                }
                None => leaves.push(term),
            }
        }
        forks.sort_unstable();
        leaves.sort_unstable();
        (forks, leaves)
    }

    /// `root` with what `map` makes of each term that its `ite`s choose from.
    pub fn map_leaves(&self, root: Term, mut map: impl FnMut(Term) -> Term) -> Term {
        if self.as_ite(root).is_none() {
            return map(root);
        }
        let (forks, leaves) = self.branches(root);
        let mut mapped: Memo = leaves.into_iter().map(|leaf| (leaf, map(leaf))).collect();
        for fork in forks {
            let [condition, a, b] = self.as_ite(fork).expect("a fork is an `ite`");
            mapped.insert(fork, self.ite(condition, mapped[&a], mapped[&b]));
        }
        mapped[&root]
    }
}
