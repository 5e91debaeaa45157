//! Runs either version of the function under test, on made-up arguments.

use passwright_core::{Float, IntPredicate, word};
use passwright_ir::{Attr, Attribute, Function, Op};

use super::environment::CheckState;
use super::event::{EventKind, operands_of};
use super::input::Place;
use super::steer::{ALL_CASES, EQUAL, EQUAL_OR_NOT, Test};
use crate::choices::mix;
use crate::ssa::code::{Action, Code};
use crate::ssa::decode::Options;
use crate::ssa::machine::{Environment, Machine, Owner};
use crate::ssa::rule::{Expectation, Rule};
use crate::ssa::shape::{Class, Typed};
use crate::ssa::value::Role;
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

    fn take_side(&mut self, index: usize) {
        if self.image.index != index {
            self.swap_sides();
        }
    }

    /// Decodes the two functions, each as the first code of its side.
    pub(super) fn prepare(&mut self, subjects: [&'a Function; 2]) -> Step {
        for (index, role) in [Role::Original, Role::Replacement].into_iter().enumerate() {
            self.take_side(index);
            self.env.world.nondeterminism.role = role;
            let code = self.decode(
                subjects[index],
                Options { is_subject: true, ..self.env.decoder_options() },
            )?;
            self.collect_constants(&code);
            let (cx, attributes) =
                (self.image.cx, self.image.cx.function_attributes(subjects[index].global()));
            let sets = (0..code.params.len())
                .map(|index| attributes.param(index))
                .chain([attributes.result]);
            self.env.rules[index] = sets.map(|set| Rule::of_attributes(cx, &[set])).collect();
            self.add_code(code);
        }
        let dictionary = &mut self.env.world.input.dictionary;
        dictionary.ints.sort_unstable();
        dictionary.ints.dedup();
        Ok(())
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
        let (cx, code, side) = (self.image.cx, self.image.codes[0].clone(), self.image.index);
        let (global, attributes) =
            (code.function.global(), cx.function_attributes(code.function.global()));
        let effects = if let Some(Attribute::Memory(effects)) =
            cx.attribute(attributes.function, Attr::Memory)
        {
            Some(effects)
        } else {
            None
        };
        let promises = &mut self.env.promises;
        (promises.effects, promises.frees_nothing) =
            (effects, cx.function_has(global, Attr::NoFree));
        promises.arguments.clear();
        promises.claims.clear();
        if let Some(doubt) = self.env.lasting_doubt {
            self.doubt(doubt);
        }
        self.push_frame(0, None)?;
        let rules = std::mem::take(&mut self.env.rules[side]);
        let outcome = self.run_with(&code, &rules);
        self.env.rules[side] = rules;
        if let Some(doubt) = self.env.doubt_if_aliased.filter(|_| self.env.world.input.aliased) {
            self.env.world.doubt_all(doubt);
        }
        outcome
    }

    fn run_with(&mut self, code: &Code<'a>, rules: &[Rule]) -> Step {
        let (cx, global) = (self.image.cx, code.function.global());
        let attributes = cx.function_attributes(global);
        let mut returned = None;
        for (index, (param, rule)) in code.params.iter().zip(rules).enumerate() {
            let has = |kind| cx.has_attribute(attributes.param(index), kind);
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
            self.write(param, &words);
            if has(Attr::Captures) && !words[0].tag.is_object() {
                self.env.promises.arguments.push((Tag::NONE, attributes.param(index)));
            }
            for word in words.iter().filter(|word| word.tag.is_object()) {
                self.env.promises.arguments.push((word.tag, attributes.param(index)));
                let run = &mut self.env.world.run;
                if has(Attr::ByVal) || has(Attr::DeadOnReturn) {
                    &mut run.unseen_at_exit
                } else {
                    &mut run.seen_at_exit
                }
                .push(word.tag);
                run.unwritten.extend(
                    (unique && (has(Attr::ReadOnly) || has(Attr::ReadNone))).then_some(word.tag),
                );
            }
            returned = returned.or(has(Attr::Returned).then_some(words));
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
        if cx.function_has(global, Attr::NoReturn) {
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
        self.enforce(&rules[code.params.len()], &shape, &mut words, "the result")?;
        self.keep_capture_promises(&words)?;
        let result = operands_of(&Typed { words, shape }).collect();
        self.env.world.leave(&mut self.memory, EventKind::Return, result)
    }

    /// The objects of the arguments that have the attribute `kind`.
    pub(super) fn argument_objects(&mut self, kind: Attr) -> Vec<Tag> {
        let cx = self.image.cx;
        self.env
            .promises
            .arguments
            .iter()
            .filter(|&&(_, set)| cx.has_attribute(set, kind))
            .map(|&(tag, _)| tag)
            .collect()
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
            let point = (pc as u32).wrapping_mul(1021).wrapping_add(case as u32);
            machine.env.world.test(Test {
                point,
                operands: [first, second],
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
