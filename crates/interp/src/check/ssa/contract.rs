//! What the attributes of a function or of a call promise, in a form that needs no context.
//!
//! The function under test must keep its own contract, and a callee that is made up does all that
//! its contract allows.

use passwright_ir::{
    Attr, Attribute, AttributeList, AttributeSet, Captured, Captures, Context, MemoryEffects,
};
use smallvec::SmallVec;

use crate::ssa::rule::Rule;

/// Ranges of offsets from a pointer: the first, and the one after the last.
pub(super) type Offsets = SmallVec<[(i64, i64); 1]>;

#[derive(Clone, Debug)]
pub(super) struct Contract {
    pub memory: MemoryEffects,
    pub will_return: bool,
    pub never_returns: bool,
    pub never_throws: bool,
    pub frees_nothing: bool,
    /// Whether a call has no undefined behaviour, whatever its arguments are.
    pub is_speculatable: bool,
    pub params: Vec<ParamContract>,
    pub result: Rule,
    /// Whether the result is the only pointer to its object.
    pub allocates: bool,
}

#[derive(Clone, Debug)]
pub(super) struct ParamContract {
    pub rule: Rule,
    pub reads: bool,
    pub writes: bool,
    /// Whether the pointer may be used after the call, other than through the result.
    pub keeps: bool,
    /// Whether the result may be based on it.
    pub may_return: bool,
    /// Whether the result is this argument.
    pub is_returned: bool,
    pub frees_nothing: bool,
    /// The bytes that are written before they are read.
    pub initialises: Offsets,
}

impl Contract {
    /// The contract that `list` makes for `count` arguments.
    pub fn of(cx: &Context, list: &AttributeList, count: usize) -> Self {
        let has = |kind| cx.has_attribute(list.function, kind);
        Self {
            memory: match cx.attribute(list.function, Attr::Memory) {
                Some(Attribute::Memory(effects)) => effects,
                _ => MemoryEffects::ANY,
            },
            will_return: has(Attr::WillReturn),
            never_returns: has(Attr::NoReturn),
            never_throws: has(Attr::NoUnwind),
            frees_nothing: has(Attr::NoFree),
            is_speculatable: has(Attr::Speculatable),
            params: (0..count).map(|index| ParamContract::of(cx, list.param(index))).collect(),
            result: Rule::of_attributes(cx, &[list.result]),
            allocates: cx.has_attribute(list.result, Attr::NoAlias),
        }
    }

    /// Adds all that `other` promises.
    pub fn add(&mut self, other: &Self) {
        self.memory = self.memory & other.memory;
        self.will_return |= other.will_return;
        self.never_returns |= other.never_returns;
        self.never_throws |= other.never_throws;
        self.frees_nothing |= other.frees_nothing;
        self.is_speculatable |= other.is_speculatable;
        self.result.add_rule(&other.result);
        self.allocates |= other.allocates;
        for (own, other) in self.params.iter_mut().zip(&other.params) {
            own.rule.add_rule(&other.rule);
            own.reads &= other.reads;
            own.writes &= other.writes;
            own.keeps &= other.keeps;
            own.may_return &= other.may_return;
            own.is_returned |= other.is_returned;
            own.frees_nothing |= other.frees_nothing;
            own.initialises.extend_from_slice(&other.initialises);
        }
    }
}

impl ParamContract {
    fn of(cx: &Context, set: AttributeSet) -> Self {
        let has = |kind| cx.has_attribute(set, kind);
        let captures = match cx.attribute(set, Attr::Captures) {
            Some(Attribute::Captures(captures)) => captures,
            _ => Captures::ALL,
        };
        let mut initialises = Offsets::new();
        if let Some(Attribute::Initializes(list)) = cx.attribute(set, Attr::Initializes) {
            let bound = |index| cx.as_int(cx.constant_member(list, index)?)?.to_i64();
            initialises.extend((0..).map_while(|at| Some((bound(2 * at)?, bound(2 * at + 1)?))));
        }
        Self {
            rule: Rule::of_attributes(cx, &[set]),
            reads: !has(Attr::ReadNone) && !has(Attr::WriteOnly),
            writes: !has(Attr::ReadNone) && !has(Attr::ReadOnly),
            keeps: captures.other.intersects(Captured::PROVENANCE),
            may_return: captures.result.intersects(Captured::PROVENANCE),
            is_returned: has(Attr::Returned),
            frees_nothing: has(Attr::NoFree),
            initialises,
        }
    }
}
