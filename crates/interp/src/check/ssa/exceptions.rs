//! How a callee that is made up may leave: what the frames around it allow, and its exceptions.

use passwright_ir::{Attr, Op};
use smallvec::SmallVec;

use super::environment::CheckState;
use super::event::{Effects, EventKind, Handlers, Operand};
use super::input::Place;
use crate::choices::mix;
use crate::ssa::machine::Machine;
use crate::ssa::rule::{Expectation, Rule};
use crate::ssa::shape::{Class, Shape, Words};
use crate::ssa::value::Role;
use crate::stop::{Step, undefined};
use crate::word::Word;

/// The exception in flight.
#[derive(Clone, Copy)]
pub(super) struct Exception {
    /// Where the keys of its made-up value start from.
    key: u64,
    place: Place,
    /// The pointer that `resume` was given for it.
    pub resumed: Option<Word>,
}

impl Exception {
    pub fn new(key: u64, place: Place) -> Self {
        Self { key: mix(key, 1), place, resumed: None }
    }
}

impl<'a> Machine<'a, CheckState<'a>> {
    /// Whether the function of the frame at `depth` promises `kind`.
    fn frame_promises(&self, depth: usize, kind: Attr) -> bool {
        let is_waived = depth == 0 && self.env.waives_promises && self.role() == Role::Original;
        !is_waived
            && self.image.cx.function_has(self.thread.frames[depth].code.function.global(), kind)
    }

    /// The `effects` of a callee, less the ways to leave that the running functions rule out.
    pub(super) fn effects_here(&mut self, mut effects: Effects) -> Step<Effects> {
        let depths = 0..self.thread.frames.len();
        let must_return = depths.clone().any(|depth| {
            self.frame_promises(depth, Attr::WillReturn)
                || (!effects.writes_any
                    && !effects.never_returns
                    && self.frame_promises(depth, Attr::MustProgress))
        });
        if must_return
            && effects.never_returns
            && (!effects.may_throw || self.role() == Role::Original)
        {
            return undefined("a `willreturn` function calls one that never returns");
        }
        effects.may_not_return &= !must_return;
        effects.is_nested = depths.len() > 1;
        if effects.may_throw {
            (effects.may_throw, effects.handlers) = self.handlers();
        }
        Ok(effects)
    }

    /// Whether an exception may leave the running call, and the landing pads that it would pass.
    fn handlers(&mut self) -> (bool, Handlers) {
        let (cx, side) = (self.image.cx, self.image.index);
        let (mut handlers, mut clauses) = (Handlers::default(), SmallVec::<[u64; 4]>::new());
        let mut catches_all = false;
        for depth in (0..self.thread.frames.len()).rev() {
            let frame = &self.thread.frames[depth];
            let (function, inst) = (frame.code.function, frame.site().inst);
            let unwinds_to = function.operands(inst).last().and_then(|block| block.as_block());
            let pad = unwinds_to.and_then(|block| function.first_non_phi(block));
            if let Some(pad) = pad.filter(|_| !catches_all) {
                for clause in function.operands(pad).iter().filter_map(|it| it.as_constant()) {
                    let hash = self.env.fingerprints[side].constant(clause);
                    clauses.extend((!catches_all && !clauses.contains(&hash)).then_some(hash));
                    catches_all |= cx.is_zero(clause);
                }
                handlers.sees_all |=
                    catches_all || function.op(pad) == Op::LandingPad { cleanup: true };
                handlers.is_caught = true;
            }
            if self.frame_promises(depth, Attr::NoUnwind)
                || frame.binding.as_ref().is_some_and(|it| it.never_throws)
            {
                if !handlers.is_caught {
                    return (false, handlers);
                }
                break;
            }
        }
        handlers.clauses = clauses.into_iter().fold(0, mix);
        (true, handlers)
    }

    /// `landingpad`.
    pub(super) fn caught_exception(&mut self, shape: &Shape) -> Step<Words> {
        let Exception { key, place, .. } = self.env.exception;
        let adjust = |want| Expectation { non_null: true, ..want };
        self.make_up(key, shape, &Rule::default(), |_| place, adjust)
    }

    /// Ends a run whose first function has thrown.
    pub(super) fn leave_by_exception(&mut self) -> Step {
        let dead = self.argument_objects(Attr::DeadOnUnwind);
        self.env.world.run.unseen_at_exit.extend(dead);
        let (Exception { key, place, resumed }, width) = (self.env.exception, self.pointer_bits());
        let want = Expectation { non_null: true, ..Expectation::plain(Class::Pointer, width) };
        let pointer = match resumed {
            Some(pointer) => pointer,
            None => self.env.world.input.value(mix(key, 0), place, want)?,
        };
        let exception = vec![Operand::value(pointer, Class::Pointer, width)];
        self.env.world.leave(&mut self.memory, EventKind::Unwind, exception)
    }
}
