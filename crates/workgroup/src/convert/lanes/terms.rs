//! Scalar expressions that all lanes share: the bases of patterns, and the tests of whether a
//! pattern holds. Equal expressions are one [`Term`], and only those that are needed become code.

use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::HashMap;
use passwright_core::{IntOp, IntPredicate, word};
use passwright_ir::{CastOp, Context, Inst, Type, Value};

use super::facts::Facts;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Term(u32);
entity_impl!(Term);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Constant(i64),
    /// A value of the body that is uniform.
    Value(Value),
    /// The base that is computed where this instruction stands, and the test of its pattern.
    Base(Inst),
    Holds(Inst),
    /// The first lane's id along this axis.
    Id(usize),
    /// Arithmetic that wraps around.
    Int(IntOp, Term, Term),
    Cast(CastOp, Term),
    /// A comparison that is never poison.
    Compare(IntPredicate, Term, Term),
    Select(Term, Term, Term),
    /// A pointer plus a number of bytes.
    Offset(Term, Term),
}

#[derive(Clone, Copy)]
pub(super) struct Data {
    pub node: Node,
    pub ty: Type,
    /// The bits of an integer, and 64 for anything else.
    pub width: u32,
    pub facts: Facts,
}

pub(super) struct Terms<'a> {
    cx: &'a Context,
    data: PrimaryMap<Term, Data>,
    numbers: HashMap<(Node, Type), Term>,
}

impl std::ops::Index<Term> for Terms<'_> {
    type Output = Data;

    fn index(&self, term: Term) -> &Data {
        &self.data[term]
    }
}

impl Term {
    pub const TRUE: Self = Self(0);
}

impl<'a> Terms<'a> {
    pub fn new(cx: &'a Context) -> Self {
        let mut terms = Self { cx, data: PrimaryMap::new(), numbers: HashMap::new() };
        terms.constant(Type::I1, -1);
        terms
    }

    fn width(&self, ty: Type) -> u32 {
        self.cx.int_width(ty).map_or(64, |width| width.min(64))
    }

    /// The term for `node`, or a constant if `facts` leave no choice.
    pub fn add(&mut self, node: Node, ty: Type, facts: impl FnOnce(u32) -> Facts) -> Term {
        if let Some(&term) = self.numbers.get(&(node, ty)) {
            return term;
        }
        let width = self.width(ty);
        let facts = facts(width);
        let term = match facts.constant() {
            Some(number) if node != Node::Constant(number) => self.constant(ty, number),
            _ => self.data.push(Data { node, ty, width, facts }),
        };
        self.numbers.insert((node, ty), term);
        term
    }

    pub fn constant(&mut self, ty: Type, number: i64) -> Term {
        let number = wrap(self.width(ty), number);
        self.add(Node::Constant(number), ty, |_| Facts::exactly(number))
    }

    pub fn as_constant(&self, term: Term) -> Option<i64> {
        self[term].facts.constant()
    }

    pub fn int(&mut self, op: IntOp, a: Term, b: Term) -> Term {
        use IntOp::{AShr, Add, And, LShr, Mul, Or, Sub, UDiv, URem, Xor};
        let Data { ty, facts, .. } = self[a];
        let is_below = |limit| facts.min >= 0 && facts.max < limit;
        match (op, self.as_constant(a), self.as_constant(b)) {
            (Add | Sub | Or | Xor | LShr | AShr, _, Some(0)) | (Mul | UDiv, _, Some(1)) => a,
            (Add, Some(0), _) => b,
            (URem, _, Some(by)) if is_below(by) => a,
            (And, _, Some(mask))
                if mask & mask.wrapping_add(1) == 0 && is_below(mask.wrapping_add(1)) =>
            {
                a
            }
            _ => {
                let other = self[b].facts;
                self.add(Node::Int(op, a, b), ty, |width| Facts::binary(op, width, facts, other))
            }
        }
    }

    /// `op` of `a` and a constant.
    pub fn with(&mut self, op: IntOp, a: Term, number: i64) -> Term {
        let b = self.constant(self[a].ty, number);
        self.int(op, a, b)
    }

    pub fn cast(&mut self, op: CastOp, a: Term, ty: Type) -> Term {
        let Data { width, facts, .. } = self[a];
        self.add(Node::Cast(op, a), ty, |to| facts.cast(op, width, to))
    }

    pub fn offset(&mut self, pointer: Term, bytes: Term) -> Term {
        if self.as_constant(bytes) == Some(0) {
            return pointer;
        }
        self.add(Node::Offset(pointer, bytes), self[pointer].ty, Facts::any)
    }

    pub fn select(&mut self, condition: Term, a: Term, b: Term) -> Term {
        if a == b { a } else { self.add(Node::Select(condition, a, b), self[a].ty, Facts::any) }
    }

    pub fn compare(&mut self, predicate: IntPredicate, a: Term, b: Term) -> Term {
        self.add(Node::Compare(predicate, a, b), Type::I1, Facts::any)
    }

    /// Whether `term` is from `min` to `max`, as a signed number. `None` if it never is.
    pub fn within(&mut self, term: Term, min: i64, max: i64) -> Option<Term> {
        let Data { ty, facts, .. } = self[term];
        if min > max || facts.max < min || facts.min > max {
            return None;
        }
        if min <= facts.min && facts.max <= max {
            return Some(Term::TRUE);
        }
        let (distance, room) = (self.with(IntOp::Sub, term, min), max.wrapping_sub(min));
        let room = self.constant(ty, room);
        Some(self.compare(IntPredicate::Ule, distance, room))
    }

    /// Whether both tests hold.
    pub fn and(&mut self, a: Term, b: Term) -> Term {
        let implies = |whole: Term, part: Term| {
            part == Term::TRUE
                || part == whole
                || matches!(self[whole].node, Node::Int(IntOp::And, x, y) if part == x || part == y)
        };
        match () {
            () if implies(a, b) => a,
            () if implies(b, a) => b,
            () => self.add(Node::Int(IntOp::And, a, b), Type::I1, Facts::any),
        }
    }
}

/// The lowest `width` bits of `number`, as a signed number.
pub(super) fn wrap(width: u32, number: i64) -> i64 {
    word::signed(width, number as u64 & word::mask(width))
}
