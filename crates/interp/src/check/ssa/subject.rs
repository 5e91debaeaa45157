//! Runs either version of the function under test, on made-up arguments.

use std::rc::Rc;

use passwright_core::{Float, IntPredicate, word};
use passwright_ir::{Attr, GepStep, Inst, Op};

use super::Version;
use super::environment::CheckState;
use super::event::{EventKind, operands_of};
use super::feedback::{ALL_CASES, EQUAL, EQUAL_OR_NOT, Test};
use super::input::Place;
use super::promises::{Promises, Unwritten};
use crate::choices::mix;
use crate::ssa::code::{Action, Code, Slot};
use crate::ssa::decode::Options;
use crate::ssa::machine::{Environment, Machine, Owner};
use crate::ssa::rule::Expectation;
use crate::ssa::shape::{Class, Typed};
use crate::ssa::value::{Doubt, Role};
use crate::stop::{Step, Stop, undefined};
use crate::word::{Tag, Word};

/// What one run took.
pub(super) struct Cost {
    pub steps: u64,
    /// An estimate of the time, in units of the quickest step.
    pub work: u64,
}

impl<'a> Machine<'a, CheckState<'a>> {
    /// Runs the version that the world's role names for at most `steps`. It gives the reason why the
    /// run ended, which the world itself supplies after the last event, and what it took.
    pub(super) fn run_version(&mut self, steps: u64) -> (Stop, Cost) {
        self.take_side(usize::from(self.role() == Role::Replacement));
        self.memory.clear();
        self.thread.frames.clear();
        self.thread.stack.clear();
        self.fuel = steps;
        let stop = self.run_subject().expect_err("the last event ends the run");
        let (steps, events) = (steps - self.fuel, self.env.world.event_count());
        let work = 100 + steps + 16 * std::mem::take(&mut self.slow_actions) + 100 * events;
        (*stop, Cost { steps, work })
    }

    pub(super) fn swap_sides(&mut self) {
        std::mem::swap(&mut self.image, &mut self.env.other);
    }

    pub(super) fn take_side(&mut self, index: usize) {
        if self.image.index != index {
            self.swap_sides();
        }
    }

    /// Decodes the functions whose blocks are reported. A run starts in the first of each side.
    pub(super) fn prepare(&mut self, watched: &[[Version<'a>; 2]]) -> Step {
        for (index, role) in [Role::Original, Role::Replacement].into_iter().enumerate() {
            self.take_side(index);
            self.env.world.nondeterminism.role = role;
            for versions in watched {
                let options = Options { is_subject: true, ..self.env.decoder_options() };
                let code = self.decode(versions[index].function, options)?;
                self.collect_constants(&code);
                self.add_code(code);
            }
        }
        let dictionary = &mut self.env.world.input.dictionary;
        dictionary.ints.sort_unstable();
        dictionary.ints.dedup();
        dictionary.strides.sort_unstable();
        dictionary.strides.dedup();
        Ok(())
    }

    /// The bytes by which a `getelementptr` in a loop moves for each round, if it looks like a step.
    fn stride(&self, code: &Code<'a>, inst: Inst) -> Option<i64> {
        let (cx, function) = (self.image.cx, code.function);
        let (Op::GetElementPtr(ty), &[_, index]) = (function.op(inst), function.operands(inst))
        else {
            return None;
        };
        let GepStep::Elements { size, .. } = cx.gep_steps(ty, [index]).next()?? else {
            return None;
        };
        let stride = size
            .checked_mul(cx.as_int(index).map_or(Some(1), |count| count.to_i64())?)?
            .checked_abs()?;
        ((1..=256).contains(&stride) && function.loops().depth(function.block_of(inst)) > 0)
            .then_some(stride)
    }

    fn collect_constants(&mut self, code: &Code<'a>) {
        for (pc, action) in code.actions.iter().enumerate() {
            let op = code.function.op(code.details[pc].inst);
            let skipped = match (action, op) {
                (Action::Hook(_) | Action::Guard(_) | Action::Refuse(_), _) => {
                    continue;
                }
                (Action::Call(_), _) => 1,
                _ => 0,
            };
            let stride = self.stride(code, code.details[pc].inst);
            self.env.world.input.dictionary.strides.extend(stride);
            for slot in code
                .operands(pc)
                .iter()
                .skip(skipped)
                .filter(|slot| slot.start >= code.first_constant)
            {
                let words = &code.constants[(slot.start - code.first_constant) as usize..];
                for (&word, (lane, width)) in words.iter().zip(slot.shape.word_kinds()).take(16) {
                    let is_writable = match self.owner(word.tag) {
                        Some(Owner::Global(global)) => {
                            self.note_confinement(global, word.tag);
                            self.image.cx.global(global).constant_contents().is_none()
                        }
                        _ => false,
                    };
                    let dictionary = &mut self.env.world.input.dictionary;
                    match lane.class {
                        Class::Pointer
                            if (is_writable || matches!(op, Op::ICmp(_)))
                                && word.tag.is_object() =>
                        {
                            dictionary.globals.push(word)
                        }
                        Class::Float(format) if lane.bits <= 64 => dictionary
                            .floats
                            .push(Float::from_bits(format, word.bits.into()).to_f64()),
                        Class::Int if !matches!(op, Op::GetElementPtr(_)) => {
                            dictionary.ints.push(word::signed(width, word.bits) as u64)
                        }
                        _ => {}
                    }
                }
            }
        }
    }

    fn run_subject(&mut self) -> Step {
        let code = self.image.codes[0].clone();
        self.env.promises = Promises::new(Rc::clone(&self.env.contracts[self.image.index]));
        self.env.claims.clear();
        self.env.cycle.clear();
        if let Some(doubt) = self.env.lasting_doubt {
            self.doubt(doubt);
        }
        self.push_frame(0, None)?;
        let outcome = self.run_to_end(&code);
        if self.role() == Role::Original {
            self.review_invariance();
        }
        if let Some(doubt) = self.env.doubt_if_aliased.filter(|_| self.env.world.input.aliased) {
            self.env.world.doubt_all(Doubt::Approximation(doubt));
        }
        outcome
    }

    /// Makes up the argument of parameter `index`, and notes what is promised about it.
    fn pass_argument(&mut self, code: &Code<'a>, index: usize, param: &Slot) -> Step {
        let (cx, contract) = (self.image.cx, Rc::clone(&self.env.promises.contract));
        let (promised, set) =
            (&contract.params[index], cx.function_attributes(code.function.global()).param(index));
        let (rule, has) = (&promised.rule, |kind| cx.has_attribute(set, kind));
        let unique = has(Attr::NoAlias) || has(Attr::ByVal);
        let adjust = |want| Expectation { unique, may_be_poison: !rule.no_undef, ..want };
        let mut words = self.make_up(
            index as u64,
            &param.shape,
            rule,
            |word| Place::Argument(index, word),
            adjust,
        )?;
        // The fixed cost of a run covers ordinary arguments.
        self.slow_actions += words.len().saturating_sub(64) as u64;
        self.enforce(rule, &param.shape, &mut words, "an argument")?;
        if has(Attr::Captures) && !words[0].tag.is_object() {
            self.env.promises.arguments.push((Tag::NONE, index));
        }
        for word in words.iter_mut().filter(|word| word.tag.is_object()) {
            let CheckState { world, promises, contracts, .. } = &mut self.env;
            promises.arguments.push((word.tag, index));
            promises.copies.extend(has(Attr::ByVal).then_some(word.tag));
            for range @ &(start, end) in &promised.initialises {
                let [start, end] = [start, end].map(|offset| word.bits.wrapping_add_signed(offset));
                let is_new = !contracts[0].params[index].initialises.contains(range);
                promises.unwritten.push(Unwritten { object: word.tag, start, end, is_new });
            }
            let is_dead = has(Attr::ByVal) || has(Attr::DeadOnReturn);
            if is_dead { &mut world.run.unseen_at_exit } else { &mut world.run.seen_at_exit }
                .push(word.tag);
            world.run.unwritten.extend((unique && !promised.writes).then_some(word.tag));
            if world.nondeterminism.role == Role::Original {
                if has(Attr::ByVal) || has(Attr::Writable) || has(Attr::StructRet) {
                    world.input.make_writable(word.tag);
                }
            } else if has(Attr::NoAlias) && !world.is_private(word.tag) && self.is_data(word.tag) {
                *word = self.env.claims.make_exclusive(*word, index);
            }
        }
        self.write(param, &words);
        Ok(())
    }

    fn is_data(&self, object: Tag) -> bool {
        match self.owner(object) {
            Some(Owner::Global(global)) => self.image.cx.global(global).as_variable().is_some(),
            other => other.is_none(),
        }
    }

    fn run_to_end(&mut self, code: &Code<'a>) -> Step {
        let (cx, global) = (self.image.cx, code.function.global());
        let (contract, mut returned) = (Rc::clone(&self.env.promises.contract), None);
        for (index, param) in code.params.iter().enumerate() {
            self.pass_argument(code, index, param)?;
            if contract.params[index].is_returned {
                returned = Some(self.read(param).words);
            }
        }
        if cx.signature(global).is_variadic() {
            let want = Expectation {
                non_null: true,
                unique: true,
                align: 64,
                ..Expectation::plain(Class::Pointer, self.pointer_bits())
            };
            self.frame_mut().varargs =
                self.env.world.input.value(mix(u64::MAX, 0), Place::Varargs, want)?;
        }
        let shape = self.shape(cx.signature(global).result())?;
        let mut words = self.execute()?;
        if contract.never_returns {
            return undefined("a `noreturn` function returned");
        }
        let differs = |argument: &[Word]| {
            argument
                .iter()
                .zip(&words)
                .any(|(a, b)| a.is_defined() && b.is_defined() && a.bits != b.bits)
        };
        if returned.is_some_and(|argument| differs(&argument)) {
            return undefined("a function doesn't return its `returned` argument");
        }
        self.enforce(&contract.result, &shape, &mut words, "the result")?;
        self.keep_final_promises(&words)?;
        let result = operands_of(&Typed { words, shape }).collect();
        self.env.world.leave(&mut self.memory, EventKind::Return, result)
    }

    /// The objects of the arguments that have the attribute `kind`.
    pub(super) fn argument_objects(&mut self, kind: Attr) -> Vec<Tag> {
        let cx = self.image.cx;
        let attributes = cx.function_attributes(self.image.codes[0].function.global());
        let arguments = self.env.promises.arguments.iter();
        let wanted =
            arguments.filter(|&&(_, index)| cx.has_attribute(attributes.param(index), kind));
        wanted.map(|&(tag, _)| tag).collect()
    }

    /// Tells the search about a comparison, a switch or a branch that is about to run.
    pub(super) fn report_test(&mut self, code: &Code<'a>, pc: usize, op: Op) {
        let operands = code.operands(pc);
        let Some(lane) = operands[0].shape.small() else { return };
        let first = self.words(&operands[0])[0];
        let cases = match op {
            Op::Switch => EQUAL,
            Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) | Op::Branch => EQUAL_OR_NOT,
            _ => ALL_CASES,
        };
        let test = |machine: &mut Self, case: usize, second| {
            let point = (code.first_place + pc as u32).wrapping_mul(1021).wrapping_add(case as u32);
            machine.env.world.test(Test {
                point,
                operands: [first, second].map(Word::unmarked),
                width: lane.bits,
                cases,
            });
        };
        let condition = code.function.operand(code.details[pc].inst, 0).as_inst();
        if op == Op::Branch
            && !condition
                .is_some_and(|condition| matches!(code.function.op(condition), Op::ICmp(_)))
        {
            test(self, 0, Word::new(1));
        }
        for (case, slot) in operands[1..].iter().enumerate().take(1021) {
            test(self, case, self.words(slot)[0]);
        }
    }
}
