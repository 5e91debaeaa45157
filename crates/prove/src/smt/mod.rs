//! Terms of SMT-LIB's theories of bit vectors, floats and uninterpreted functions.
//!
//! Equal terms have equal ids, and each constructor folds constants and puts its result in a normal
//! form. So what two versions of a function compute alike is one term, and the solver only has to
//! think about the rest.

mod bits;
mod compare;
mod float;
mod logic;
mod model;
mod print;
mod rewrite;
mod symbol;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hashbrown::HashMap;
use passwright_core::{FloatFormat, Int, IntOp};
use smallvec::SmallVec;

pub(crate) use self::bits::wrapping;
pub(crate) use self::compare::extremes;
pub(crate) use self::float::{FpOp, fields};
pub(crate) use self::model::{Application, Model};
pub(crate) use self::rewrite::Memo;
pub(crate) use self::symbol::{Part, Pick, Source, Symbol};

/// How many rules may be at work inside one another.
const DEEPEST_RULE: u32 = 6;

/// A term. Its arguments have lower ids than it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(u32);

pub(crate) const FALSE: Term = Term(0);
pub(crate) const TRUE: Term = Term(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sort {
    Bool,
    Bits(u32),
    Float(FloatFormat),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Bool(bool),
    Number(Int),
    /// A variable, or an uninterpreted function of the arguments.
    Symbol(Symbol),
    /// Another member of the set of values that the one argument, a symbol, is a member of.
    Pick(Pick),
    Not,
    And,
    Ite,
    Eq,
    Less {
        signed: bool,
    },
    /// A factor for each argument, and then a constant.
    Sum(Box<[Int]>),
    /// An operation as SMT-LIB defines it, which gives a result for all operands.
    Binary(IntOp),
    /// The bits from this one up.
    Extract(u32),
    /// The most significant argument comes first.
    Concat,
    SignExtend,
    Fp(FpOp),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub op: Op,
    pub args: SmallVec<[Term; 3]>,
    pub sort: Sort,
    /// Whether it holds a [`Pick`] that no `freeze` has fixed.
    pub has_picks: bool,
    /// Whether it holds a symbol whose value the original may [choose](Symbol::is_chosen).
    pub has_chosen: bool,
}

/// All the terms of one query.
pub(crate) struct Terms {
    nodes: RefCell<Vec<Rc<Node>>>,
    ids: RefCell<HashMap<Rc<Node>, Term>>,
    depth: Cell<u32>,
}

impl Terms {
    pub fn new() -> Self {
        let terms =
            Self { nodes: RefCell::default(), ids: RefCell::default(), depth: Cell::new(0) };
        let truths = [false, true].map(|truth| terms.make(Op::Bool(truth), &[], Sort::Bool));
        debug_assert_eq!(truths, [FALSE, TRUE]);
        terms
    }

    pub fn count(&self) -> usize {
        self.nodes.borrow().len()
    }

    pub fn node(&self, term: Term) -> Rc<Node> {
        Rc::clone(&self.nodes.borrow()[term.0 as usize])
    }

    /// The term as it is, without any rule.
    fn make(&self, op: Op, args: &[Term], sort: Sort) -> Term {
        let mut nodes = self.nodes.borrow_mut();
        let mut has_picks = matches!(op, Op::Pick(Pick { freeze: None, .. }));
        let mut has_chosen = matches!(op, Op::Symbol(symbol) if symbol.is_chosen());
        for arg in args {
            has_picks |= nodes[arg.0 as usize].has_picks;
            has_chosen |= nodes[arg.0 as usize].has_chosen;
        }
        let node = Node { op, args: SmallVec::from_slice(args), sort, has_picks, has_chosen };
        let mut ids = self.ids.borrow_mut();
        if let Some(&term) = ids.get(&node) {
            return term;
        }
        let (term, node) = (Term(nodes.len() as u32), Rc::new(node));
        nodes.push(Rc::clone(&node));
        ids.insert(node, term);
        term
    }

    /// Applies a rule that builds terms from the arguments of arguments, unless too many such rules
    /// are at work already. That bounds both the stack and the time of one constructor.
    fn deeper(&self, rule: impl FnOnce() -> Option<Term>) -> Option<Term> {
        let depth = self.depth.get();
        if depth == DEEPEST_RULE {
            return None;
        }
        self.depth.set(depth + 1);
        let result = rule();
        self.depth.set(depth);
        result
    }

    pub fn symbol(&self, symbol: Symbol, args: &[Term], sort: Sort) -> Term {
        self.make(Op::Symbol(symbol), args, sort)
    }

    pub fn pick(&self, pick: Pick, symbol: Term) -> Term {
        self.make(Op::Pick(pick), &[symbol], self.sort(symbol))
    }

    /// How `term` picks, and from which symbol, if it is a pick.
    pub fn as_pick(&self, term: Term) -> Option<(Pick, Term)> {
        let node = self.node(term);
        if let Op::Pick(pick) = node.op { Some((pick, node.args[0])) } else { None }
    }

    pub fn as_symbol(&self, term: Term) -> Option<Symbol> {
        if let Op::Symbol(symbol) = self.node(term).op { Some(symbol) } else { None }
    }

    pub fn truth(&self, truth: bool) -> Term {
        if truth { TRUE } else { FALSE }
    }

    pub fn int(&self, value: Int) -> Term {
        let sort = Sort::Bits(value.width());
        self.make(Op::Number(value), &[], sort)
    }

    pub fn number(&self, width: u32, value: u64) -> Term {
        self.int(Int::from_u64(width, value))
    }

    pub fn ones(&self, width: u32) -> Term {
        self.int(Int::from_i64(width, -1))
    }

    /// The number that `term` is, if it is one.
    pub fn value(&self, term: Term) -> Option<Int> {
        match &self.nodes.borrow()[term.0 as usize].op {
            Op::Number(value) => Some(value.clone()),
            _ => None,
        }
    }

    pub fn small_value(&self, term: Term) -> Option<u64> {
        self.value(term)?.to_u64()
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.nodes.borrow()[term.0 as usize].sort
    }

    pub fn width(&self, term: Term) -> u32 {
        match self.sort(term) {
            Sort::Bits(width) => width,
            other => panic!("{other:?} has no width"),
        }
    }

    pub fn has_picks(&self, term: Term) -> bool {
        self.nodes.borrow()[term.0 as usize].has_picks
    }
}
