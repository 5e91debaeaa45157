//! `licm`: loop-invariant code motion.
//!
//! ```text
//! loop: %n = load i32, ptr %limit             entry: %n = load i32, ptr %limit
//!       %k = mul i32 %n, 3              =>           %k = mul i32 %n, 3
//!       ...                                   loop:  ...
//! ```
//!
//! An instruction moves to the preheader if its operands don't change in the loop, nor the memory
//! that it reads. It must also be safe there: either it can't trap, or it is certain to run once the
//! loop is entered ([`certain`]). A convergent call never moves.
//!
//! A variable in memory that a loop writes is kept in a register meanwhile ([`promote`]).

mod certain;
mod promote;

use passwright_alias::State;
use passwright_core::{Changed, Remarks};
use passwright_flow::Loop;
use passwright_ir::edit::terminator;
use passwright_ir::{
    AttachmentKind, Attr, Block, Context, Function, InsertPoint, Inst, Op, Type, Value,
};

use crate::facts::{code_may_move, is_tied_to_return};
use crate::loops::simplify_loops;
use crate::memory::{Memory, Precision, Span};
use crate::place::{Place, Readable, readable};
use certain::Certain;

/// One run moves an instruction out of this many loops at most, so deep nests cost linear time.
const MOST_LEVELS: usize = 8;

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("the loop has no preheader")]
    NoPreheader,
    #[error("the loop may write the memory that it reads")]
    Written,
    #[error("it may trap, and is not certain to run")]
    MayTrap,
    #[error("it is convergent")]
    Convergent,
}

/// Hoists invariant instructions out of loops, and sinks stores to invariant addresses. It runs
/// [`simplify_loops`] first.
pub fn hoist_invariants(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    if function.loops().iter().len() == 0 || !code_may_move(function, cx, remarks) {
        return Changed::No;
    }
    let changed = simplify_loops(function, cx, &mut Remarks::default());
    let mut planner = Planner {
        function,
        cx,
        memory: Memory::new(function, cx, Precision::Full),
        certain: Certain::new(function, cx),
        homes: vec![None; function.inst_bound()],
    };
    let hoists = planner.plan_hoists(remarks);
    let promotions = planner.plan_promotions(remarks);
    if hoists.is_empty() && promotions.is_empty() {
        return changed;
    }
    hoists.into_iter().for_each(|hoist| hoist.apply(function, cx, remarks));
    promote::apply(function, cx, &promotions, remarks);
    Changed::Yes
}

struct Hoist {
    inst: Inst,
    preheader: Block,
    /// Whether it may now run where it didn't.
    is_speculated: bool,
}

struct Planner<'a> {
    function: &'a Function,
    cx: &'a Context,
    memory: Memory<'a>,
    certain: Certain,
    /// By instruction: the preheader that it moves to.
    homes: Vec<Option<Block>>,
}

/// The block before `cycle` that can take new code.
fn preheader(function: &Function, cycle: Loop<'_, Block>) -> Option<Block> {
    cycle.preheader().filter(|&block| function.op(terminator(function, block)) == Op::Jump)
}

impl Planner<'_> {
    /// The block that computes `value` once the plan so far is applied.
    fn home(&self, value: Value) -> Block {
        let home =
            |inst: Inst| self.homes[inst.index()].unwrap_or_else(|| self.function.block_of(inst));
        value.as_inst().map_or(self.function.entry(), home)
    }

    fn plan_hoists(&mut self, remarks: &mut Remarks) -> Vec<Hoist> {
        let (function, mut hoists) = (self.function, Vec::new());
        for &block in function.dominators().preorder() {
            let Some(cycle) = function.loops().innermost(block) else { continue };
            for inst in function.insts(block) {
                if !self.is_invariant_in(inst, cycle) || !self.has_no_effect(inst) {
                    continue;
                }
                match self.plan_hoist(inst, cycle) {
                    Ok(hoist) => {
                        self.homes[inst.index()] = Some(hoist.preheader);
                        hoists.push(hoist);
                    }
                    Err(reason) => {
                        let data = function.inst(inst);
                        remarks.missed(
                            data.position,
                            format_args!("the `{}` stays in the loop: {reason}", data.op.keyword()),
                        );
                    }
                }
            }
        }
        hoists
    }

    fn is_invariant_in(&self, inst: Inst, cycle: Loop<'_, Block>) -> bool {
        self.function.operands(inst).iter().all(|&operand| !cycle.contains(self.home(operand)))
    }

    /// Whether `inst` only computes a value, though it may trap or read memory.
    fn has_no_effect(&self, inst: Inst) -> bool {
        let Self { function, cx, .. } = *self;
        match function.op(inst) {
            Op::Int(_) => true,
            Op::Load(access) => access.is_simple(),
            Op::Call(_) => function.call(cx, inst).is_some_and(|call| {
                !function.has_side_effects(cx, inst)
                    && ![Type::VOID, Type::TOKEN].contains(&function.inst(inst).ty)
                    && call.info().bundles.is_empty()
                    && call.inline_asm().is_none()
                    && call.result_attribute(Attr::NoAlias).is_none()
                    && !is_tied_to_return(function, cx, inst)
            }),
            _ => function.is_speculatable(cx, inst),
        }
    }

    fn plan_hoist(&mut self, inst: Inst, innermost: Loop<'_, Block>) -> Result<Hoist, Refusal> {
        let Self { function, cx, .. } = *self;
        if function.call(cx, inst).is_some_and(|call| call.has(Attr::Convergent)) {
            return Err(Refusal::Convergent);
        }
        let (clobber, can_trap) = self.dependence(inst);
        let (mut outcome, mut is_certain) =
            (Err(Refusal::NoPreheader), self.certain.runs(function, inst));
        for cycle in std::iter::successors(Some(innermost), |it| it.parent()).take(MOST_LEVELS) {
            let step =
                match preheader(function, cycle).filter(|_| self.is_invariant_in(inst, cycle)) {
                    None => Err(Refusal::NoPreheader),
                    Some(_) if cycle.contains(self.memory.ssa.block_of(clobber)) => {
                        Err(Refusal::Written)
                    }
                    Some(_) if can_trap && !is_certain => Err(Refusal::MayTrap),
                    Some(preheader) => Ok(Hoist { inst, preheader, is_speculated: !is_certain }),
                };
            let Ok(hoist) = step else { return outcome.or(step) };
            is_certain &= self.certain.runs(function, terminator(function, hoist.preheader));
            outcome = Ok(hoist);
        }
        outcome
    }

    /// The last state of memory that may change the result of `inst`, and whether it may trap.
    fn dependence(&mut self, inst: Inst) -> (State, bool) {
        let Self { function, cx, .. } = *self;
        let state = self.memory.ssa.state_before(inst).unwrap_or(State::ENTRY);
        let place_of = |pointer| Place::of(function, cx, pointer);
        let (Some(span), Some(access)) =
            (Span::of(function, cx, inst, place_of), function.memory_access(cx, inst))
        else {
            return (state, !function.is_speculatable(cx, inst));
        };
        let computed_in = self.home(span.place.base);
        let clobber = self.memory.clobber(state, &span, computed_in, place_of);
        // A clobber that metadata rules out may still free the bytes before an unneeded load.
        let is_safe = match readable(function, cx, span.pointer, span.size, access.align) {
            Some(Readable::Always) => true,
            Some(Readable::OnEntry) => {
                self.memory.clobber(state, &span.without_metadata(), computed_in, place_of)
                    == State::ENTRY
            }
            None => false,
        };
        (clobber, !is_safe)
    }
}

impl Hoist {
    fn apply(self, function: &mut Function, cx: &Context, remarks: &mut Remarks) {
        use AttachmentKind as Kind;
        let data = function.inst(self.inst);
        remarks.applied(
            data.position,
            format_args!("hoisted the `{}` out of the loop", data.op.keyword()),
        );
        function.move_inst(self.inst, InsertPoint::Before(terminator(function, self.preheader)));
        // These only make poison. The next hold wherever the instruction was certain to run.
        let keeps = |kind, _| {
            [Kind::RANGE, Kind::NONNULL, Kind::ALIGN, Kind::FPMATH].contains(&kind)
                || !self.is_speculated
                    && [Kind::TBAA, Kind::NOUNDEF, Kind::INVARIANT_LOAD].contains(&kind)
        };
        function.edit_inst(self.inst, |data| {
            data.attachments = cx.filter_attachments(data.attachments, keeps);
            // A debugger must not stop at a line that isn't running. A call needs its location, in
            // case it is inlined.
            data.set_location(data.location().filter(|_| data.op.call_site().is_some()));
        });
    }
}
