//! What the branches on the way to a block say about values there.
//!
//! After `br (icmp slt %i, 4), label %body, ...`, every block that the edge to `%body` dominates knows
//! that `%i` is less than 4. A branch on poison or on an open choice of `undef` is undefined behaviour,
//! so that holds for whatever `%i` stands for.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use passwright_core::IntPredicate;
use passwright_ir::{Block, Context, Function, Inst, Op, Param, Type, Value, ValueKind};

use super::lattice::State;
use crate::interval::Interval;

/// Only this many of the nearest guards count, so that deep nesting costs linear time.
const REACH: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
struct GuardId(u32);
entity_impl!(GuardId);

struct Guard {
    value: Value,
    /// An interval, or that a pointer is not null.
    claim: State,
    outer: PackedOption<GuardId>,
}

#[derive(Default)]
pub(super) struct Guards {
    guards: PrimaryMap<GuardId, Guard>,
    innermost: SecondaryMap<Block, PackedOption<GuardId>>,
    guarded_insts: EntitySet<Inst>,
    guarded_params: EntitySet<Param>,
}

impl Guards {
    /// Finds the guards of `block`. Its dominators must have been entered.
    pub fn enter(&mut self, function: &Function, cx: &Context, block: Block) {
        let Some(dominator) = function.dominators().immediate_dominator(block) else { return };
        self.innermost[block] = self.innermost[dominator];
        let Some(edge) = function.only_use(block) else { return };
        let tested = function.operands(edge.user).first().copied();
        match (function.op(edge.user), tested) {
            (Op::Branch, Some(condition)) => {
                let holds = edge.index == 1;
                self.add(function, block, condition, || Some(State::of_truth(holds)));
                if let Some(compare) = condition.as_inst()
                    && let (Op::ICmp(predicate), &[left, right]) =
                        (function.op(compare), function.operands(compare))
                {
                    let predicate = if holds { predicate } else { predicate.inverse() };
                    self.add(function, block, left, || claim(cx, predicate, right));
                    self.add(function, block, right, || claim(cx, predicate.swapped(), left));
                }
            }
            (Op::Switch, Some(value)) if edge.index > 1 => {
                let case = function.operand(edge.user, edge.index - 1);
                self.add(function, block, value, || claim(cx, IntPredicate::Eq, case));
            }
            _ => {}
        }
    }

    fn add(
        &mut self,
        function: &Function,
        block: Block,
        value: Value,
        claim: impl FnOnce() -> Option<State>,
    ) {
        // Most values serve nothing but their test.
        if function.users(value).nth(1).is_some()
            && let Some(claim) = claim()
        {
            self.guarded_insts.extend(value.as_inst());
            self.guarded_params.extend(value.as_param());
            self.innermost[block] =
                self.guards.push(Guard { value, claim, outer: self.innermost[block] }).into();
        }
    }

    /// What is known of `value` in `block`, given that its `state` holds everywhere.
    #[inline]
    pub fn narrow(&self, value: Value, block: Block, state: State) -> State {
        let is_guarded = match value.kind() {
            ValueKind::Inst(inst) => self.guarded_insts.contains(inst),
            ValueKind::Param(param) => self.guarded_params.contains(param),
            _ => false,
        };
        if is_guarded { self.apply(value, block, state) } else { state }
    }

    fn apply(&self, value: Value, block: Block, state: State) -> State {
        let guard = |id: PackedOption<GuardId>| id.expand().map(|id| &self.guards[id]);
        let guards =
            std::iter::successors(guard(self.innermost[block]), |inner| guard(inner.outer));
        guards.take(REACH).filter(|guard| guard.value == value).fold(state, |state, guard| {
            match (state, guard.claim) {
                (State::Any, claim) => claim,
                (State::Interval(known), State::Interval(claim)) => {
                    known.intersection(claim).map_or(State::Poison, State::of_interval)
                }
                _ => state,
            }
        })
    }
}

/// What `value predicate other` says of `value`, if `other` is a constant.
fn claim(cx: &Context, predicate: IntPredicate, other: Value) -> Option<State> {
    let constant = other.as_constant()?;
    match State::of_constant(cx, constant) {
        State::Interval(number) => Interval::satisfying(predicate, number).map(State::of_interval),
        _ => {
            let is_null = cx.constant_data(constant).ty == Type::PTR && cx.is_zero(constant);
            (is_null && predicate == IntPredicate::Ne).then_some(State::NonNull)
        }
    }
}
