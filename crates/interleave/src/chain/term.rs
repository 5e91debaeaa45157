//! What one lane holds, as an expression over unbounded integers.
//!
//! A term stands for an IR value of `n` bits if the two are equal modulo 2ⁿ. So `trunc` is nothing,
//! and a sum has no width until one is chosen for it. Where the IR does depend on a width, as in
//! `zext` or `lshr`, the term has a mask or a sign extension, unless its range shows that it needs
//! none. A float is its bits, and true is -1.

use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::{HashMap, HashSet};
use passwright_core::FloatOp;
use passwright_ir::Value;
use smallvec::SmallVec;

use super::code::Byte;
use super::range::{Range, Sign};

/// Equal terms have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term(u32);
entity_impl!(Term);

/// Memory around one address, or a vector that the chain doesn't compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Source(u32);
entity_impl!(Source);

/// A term without its offsets, constants and invariants. Terms of one shape can share a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Shape(u32);

impl Shape {
    /// That of every term that is the same in all iterations of the loop.
    const FIXED: Self = Self(u32::MAX);
}

/// The lanes of a vector. Any value will do for `None`.
pub(super) type Lanes = Vec<Option<Term>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Constant(i128),
    /// An unsigned element, `offset` bytes into `source`.
    Input {
        source: Source,
        offset: i32,
        bits: u32,
    },
    /// An unsigned lane of a value from before the loop.
    Invariant {
        value: Value,
        lane: u32,
        bits: u32,
    },
    Sum(Sum),
    Apply(Operator, SmallVec<[Term; 3]>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Sum {
    pub products: SmallVec<[Product; 4]>,
    pub constant: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Product {
    /// If only one of the two is fixed, it is this one.
    pub weight: Term,
    pub value: Term,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operator {
    And,
    Or,
    Xor,
    Min,
    Max,
    Abs,
    /// By an amount that is no constant.
    ShiftLeft,
    /// Rounds down.
    ShiftRight,
    /// Reads this many low bits as a signed number.
    SignExtend(u32),
    Less,
    Equal,
    Select,
    /// On floats of this many bits.
    Float(FloatOperator, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum FloatOperator {
    Binary(FloatOp),
    Negate,
    MulAdd,
    Fma,
    /// From a signed integer of 32 bits.
    FromInt,
    /// To such an integer. Out of range it gives any.
    ToInt,
}

/// What a term does last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Constant,
    Input(Source),
    Invariant,
    Sum,
    Apply(Operator),
}

/// The bytes of a term that only moves bytes, from the lowest.
pub(super) type Bytes = [Byte; 8];

const ZERO: Byte = Byte::Constant(0);

struct Facts {
    node: Node,
    range: Range,
    shape: Shape,
    /// The offset of its first input, which orders terms of one shape as memory does.
    origin: i32,
    depth: u32,
    bytes: Option<Box<Bytes>>,
}

#[derive(Default)]
pub(super) struct Terms {
    facts: PrimaryMap<Term, Facts>,
    ids: HashMap<Node, Term>,
    shapes: HashMap<(Kind, SmallVec<[Shape; 4]>), Shape>,
    /// Sums with several users. Merging one into a larger sum would compute it twice.
    pub shared: HashSet<Term>,
}

impl Node {
    pub fn kind(&self) -> Kind {
        match *self {
            Self::Constant(_) => Kind::Constant,
            Self::Input { source, .. } => Kind::Input(source),
            Self::Invariant { .. } => Kind::Invariant,
            Self::Sum(_) => Kind::Sum,
            Self::Apply(operator, _) => Kind::Apply(operator),
        }
    }

    fn operands(&self) -> SmallVec<[Term; 8]> {
        match self {
            Self::Sum(sum) => sum.products.iter().flat_map(|it| [it.value, it.weight]).collect(),
            Self::Apply(_, operands) => operands[..].into(),
            _ => SmallVec::new(),
        }
    }
}

impl Terms {
    /// The term for `node`, or a constant if it can have only one value.
    pub fn intern(&mut self, node: Node) -> Term {
        if let Some(&term) = self.ids.get(&node) {
            return term;
        }
        let range = self.range_of(&node);
        if range.min == range.max && !matches!(node, Node::Constant(_)) {
            return self.constant(range.min);
        }
        let operands = node.operands();
        let shapes: SmallVec<[Shape; 4]> = operands.iter().map(|&it| self.shape(it)).collect();
        let first_varying = operands.iter().find(|&&operand| !self.is_fixed(operand));
        let origin = match node {
            Node::Input { offset, .. } => Some(offset),
            _ => first_varying.map(|&operand| self.origin(operand)),
        };
        let next = Shape(self.shapes.len() as u32);
        let facts = Facts {
            range,
            shape: origin.map_or(Shape::FIXED, |_| {
                *self.shapes.entry((node.kind(), shapes)).or_insert(next)
            }),
            origin: origin.unwrap_or(0),
            depth: operands.iter().map(|&it| self.depth(it) + 1).max().unwrap_or(0),
            bytes: self.bytes_of(&node).map(Box::new),
            node: node.clone(),
        };
        let term = self.facts.push(facts);
        self.ids.insert(node, term);
        term
    }

    pub fn constant(&mut self, value: i128) -> Term {
        self.intern(Node::Constant(value))
    }

    pub fn count(&self) -> usize {
        self.facts.len()
    }

    /// Whether any sum has two products or more.
    pub fn has_long_sums(&self) -> bool {
        self.facts.keys().any(|term| self.as_sum(term).is_some_and(|sum| sum.products.len() > 1))
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.facts[term].node
    }

    pub fn range(&self, term: Term) -> Range {
        self.facts[term].range
    }

    pub fn shape(&self, term: Term) -> Shape {
        self.facts[term].shape
    }

    pub fn origin(&self, term: Term) -> i32 {
        self.facts[term].origin
    }

    pub fn depth(&self, term: Term) -> u32 {
        self.facts[term].depth
    }

    /// The bytes of `term`, if each is a constant or a byte of an input.
    pub fn bytes(&self, term: Term) -> Option<&Bytes> {
        self.facts[term].bytes.as_deref()
    }

    pub fn is_fixed(&self, term: Term) -> bool {
        self.shape(term) == Shape::FIXED
    }

    pub fn fits(&self, term: Term, sign: Sign, bits: u32) -> bool {
        self.range(term).is_within(sign.range(bits))
    }

    pub fn as_constant(&self, term: Term) -> Option<i128> {
        match *self.node(term) {
            Node::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_sum(&self, term: Term) -> Option<&Sum> {
        match self.node(term) {
            Node::Sum(sum) => Some(sum),
            _ => None,
        }
    }

    /// The operands of `term`, if it applies `operator` to a term and a constant.
    pub fn with_constant(&self, term: Term, operator: Operator) -> Option<(Term, i128)> {
        match self.node(term) {
            Node::Apply(found, operands) if *found == operator => {
                Some((operands[0], self.as_constant(operands[1])?))
            }
            _ => None,
        }
    }

    fn range_of(&self, node: &Node) -> Range {
        let (operator, operands) = match node {
            &Node::Constant(value) => return Range::only(value),
            &Node::Input { bits, .. } | &Node::Invariant { bits, .. } => {
                return Sign::Unsigned.range(bits);
            }
            Node::Sum(sum) => {
                let product = |it: &Product| self.range(it.weight).times(self.range(it.value));
                return sum
                    .products
                    .iter()
                    .map(product)
                    .fold(Range::only(sum.constant), Range::plus);
            }
            Node::Apply(operator, operands) => (*operator, operands),
        };
        let (a, b) = (self.range(operands[0]), self.range(operands[operands.len() - 1]));
        let are_constants = a.min == a.max && b.min == b.max;
        match operator {
            Operator::And if are_constants => Range::only(a.min & b.min),
            Operator::Or if are_constants => Range::only(a.min | b.min),
            Operator::Xor if are_constants => Range::only(a.min ^ b.min),
            Operator::And if a.min >= 0 || b.min >= 0 => {
                let bounds = [a, b].into_iter().filter(|it| it.min >= 0).map(|it| it.max);
                Range::new(0, bounds.min().unwrap_or_default())
            }
            Operator::And | Operator::Or | Operator::Xor => a.hull(b).all_bits(),
            Operator::Min => a.combine(b, i128::min),
            Operator::Max => a.combine(b, i128::max),
            Operator::Abs => Range::new(a.min.max(-a.max).max(0), a.max.max(-a.min)),
            Operator::ShiftLeft => a.combine(b, |value, amount| value << amount),
            Operator::ShiftRight => a.combine(b, |value, amount| value >> amount),
            Operator::SignExtend(bits) if are_constants => {
                Range::only(a.min << (128 - bits) >> (128 - bits))
            }
            Operator::SignExtend(bits) => Sign::Signed.range(bits),
            Operator::Less | Operator::Equal => Range::new(-1, 0),
            Operator::Select => self.range(operands[1]).hull(b),
            Operator::Float(FloatOperator::ToInt, bits) => Sign::Signed.range(bits),
            Operator::Float(_, bits) => Sign::Unsigned.range(bits),
        }
    }

    fn bytes_of(&self, node: &Node) -> Option<Bytes> {
        // The eight bytes of an operand must be all of it.
        let exact = |term: Term| self.bytes(term).filter(|_| self.fits(term, Sign::Unsigned, 64));
        let of_constant = |value: i128| (value as u64).to_le_bytes();
        match node {
            &Node::Constant(value) => Some(of_constant(value).map(Byte::Constant)),
            &Node::Input { source, offset, bits } => Some(std::array::from_fn(|index| {
                if index < bits as usize / 8 {
                    Byte::Input(source, offset + index as i32)
                } else {
                    ZERO
                }
            })),
            Node::Apply(Operator::ShiftRight, operands) => {
                let amount = self.as_constant(operands[1]).filter(|amount| amount % 8 == 0)?;
                let rest = &exact(operands[0])?[amount as usize / 8..];
                Some(std::array::from_fn(|index| rest.get(index).copied().unwrap_or(ZERO)))
            }
            Node::Apply(Operator::And, operands) => {
                let mut bytes = *exact(operands[0])?;
                for (byte, mask) in
                    bytes.iter_mut().zip(of_constant(self.as_constant(operands[1])?))
                {
                    match mask {
                        0 => *byte = ZERO,
                        0xff => {}
                        _ => return None,
                    }
                }
                Some(bytes)
            }
            Node::Apply(Operator::Or, operands) => {
                overlay(*exact(operands[0])?, exact(operands[1])?, 0)
            }
            Node::Sum(sum) => {
                let mut bytes = u64::try_from(sum.constant).ok()?.to_le_bytes().map(Byte::Constant);
                for product in &sum.products {
                    let weight = u64::try_from(self.as_constant(product.weight)?).ok()?;
                    for (place, digit) in weight.to_le_bytes().into_iter().enumerate() {
                        match digit {
                            0 => {}
                            1 => bytes = overlay(bytes, exact(product.value)?, place)?,
                            _ => return None,
                        }
                    }
                }
                Some(bytes)
            }
            _ => None,
        }
    }
}

/// `bytes` with `other` laid over it from `place` on, if one of the two is zero in each byte.
fn overlay(mut bytes: Bytes, other: &Bytes, place: usize) -> Option<Bytes> {
    for (index, &byte) in other.iter().enumerate().filter(|&(_, &byte)| byte != ZERO) {
        *bytes.get_mut(place + index).filter(|slot| **slot == ZERO)? = byte;
    }
    Some(bytes)
}
