//! What the attributes of a function or of a call promise, in a form that needs no context.
//!
//! The function under test must keep its own contract, and a callee that is made up does all that
//! its contract allows.

use passwright_ir::{
    Attr, Attribute, AttributeList, AttributeSet, Captured, Captures, Context, Function, Inst,
    MemoryEffects,
};
use smallvec::SmallVec;

use crate::ssa::rule::Rule;

/// Ranges of offsets from a pointer: the first, and the one after the last.
pub(crate) type Offsets = SmallVec<[(i64, i64); 1]>;

/// What the attributes of a function or of a call promise.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Contract {
    /// What it may do to memory.
    pub memory: MemoryEffects,
    /// `willreturn`
    pub will_return: bool,
    /// `noreturn`
    pub never_returns: bool,
    /// `nounwind`
    pub never_throws: bool,
    /// `nofree`
    pub frees_nothing: bool,
    /// Whether a call has no undefined behaviour, whatever its arguments are.
    pub(crate) is_speculatable: bool,
    pub(crate) must_progress: bool,
    /// One for each argument.
    pub params: Vec<ParamContract>,
    /// What holds of the result.
    pub result: Rule,
    /// Whether the result is the only pointer to its object.
    pub allocates: bool,
}

/// What is promised about one argument.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ParamContract {
    /// What holds of its value.
    pub rule: Rule,
    /// Whether memory may be read through it.
    pub reads: bool,
    /// Whether memory may be written through it.
    pub writes: bool,
    captures: Captures,
    /// Whether the pointer may be used after the call, other than through the result.
    pub(crate) keeps: bool,
    /// Whether the result may be based on it.
    pub(crate) may_return: bool,
    /// Whether the result is this argument.
    pub is_returned: bool,
    /// `noalias`
    pub is_exclusive: bool,
    pub(crate) frees_nothing: bool,
    /// The bytes that are written before they are read.
    pub(crate) initialises: Offsets,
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
            must_progress: has(Attr::MustProgress),
            params: (0..count).map(|index| ParamContract::of(cx, list.param(index))).collect(),
            result: Rule::of_attributes(cx, &[list.result]),
            allocates: cx.has_attribute(list.result, Attr::NoAlias),
        }
    }

    /// The first promise about memory or progress that this makes and `other` doesn't. The rules for
    /// values, and the ways to return, are left out.
    pub fn promise_beyond(&self, other: &Self) -> Option<&'static str> {
        let own = [
            (other.memory & self.memory != other.memory, "memory"),
            (self.frees_nothing && !other.frees_nothing, "nofree"),
            (self.must_progress && !other.must_progress, "mustprogress"),
            (self.allocates && !other.allocates, "noalias"),
        ];
        let params = self.params.iter().zip(&other.params).flat_map(|(new, old)| {
            let captures_less = !new.captures.other.contains(old.captures.other)
                || !new.captures.result.contains(old.captures.result);
            [
                (old.writes && !new.writes, "readonly"),
                (old.reads && !new.reads, "writeonly"),
                (captures_less, "captures"),
                (new.is_returned && !old.is_returned, "returned"),
                (new.is_exclusive && !old.is_exclusive, "noalias"),
                (new.frees_nothing && !old.frees_nothing, "nofree"),
                (new.initialises.iter().any(|it| !old.initialises.contains(it)), "initializes"),
            ]
        });
        own.into_iter().chain(params).find_map(|(is_new, name)| is_new.then_some(name))
    }

    /// Whether it matters which argument a pointer is based on.
    pub fn restricts_pointers(&self) -> bool {
        let restricts = |param: &ParamContract| {
            !(param.reads && param.writes && param.captures == Captures::ALL)
                || param.is_exclusive
                || param.frees_nothing
        };
        self.memory != MemoryEffects::ANY
            || self.allocates
            || self.initialises()
            || self.params.iter().any(restricts)
    }

    /// Whether an argument has `initializes`.
    pub fn initialises(&self) -> bool {
        self.params.iter().any(|param| !param.initialises.is_empty())
    }

    /// The contract of the call `inst`: its attributes, those of its callee, and its metadata.
    ///
    /// # Panics
    /// If `inst` is no call.
    pub fn of_call(cx: &Context, function: &Function, inst: Inst) -> Self {
        let call = function.call(cx, inst).expect("the instruction is a call");
        let mut contract = Self::of(cx, &call.info().attributes, call.args().len());
        if let Some(callee) = call.direct_callee() {
            contract.add(&Self::of(cx, cx.function_attributes(callee), call.args().len()));
        }
        contract.result.add_metadata(cx, function.inst(inst).attachments);
        contract
    }

    /// Adds all that `other` promises.
    pub(crate) fn add(&mut self, other: &Self) {
        self.memory = self.memory & other.memory;
        self.will_return |= other.will_return;
        self.never_returns |= other.never_returns;
        self.never_throws |= other.never_throws;
        self.frees_nothing |= other.frees_nothing;
        self.is_speculatable |= other.is_speculatable;
        self.must_progress |= other.must_progress;
        self.result.add_rule(&other.result);
        self.allocates |= other.allocates;
        for (own, other) in self.params.iter_mut().zip(&other.params) {
            own.rule.add_rule(&other.rule);
            own.reads &= other.reads;
            own.writes &= other.writes;
            own.captures.other &= other.captures.other;
            own.captures.result &= other.captures.result;
            own.is_exclusive |= other.is_exclusive;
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
            captures,
            is_exclusive: has(Attr::NoAlias),
            keeps: captures.other.intersects(Captured::PROVENANCE),
            may_return: captures.result.intersects(Captured::PROVENANCE),
            is_returned: has(Attr::Returned),
            frees_nothing: has(Attr::NoFree),
            initialises,
        }
    }
}
