//! Runs the two sides of a check on one machine.

use hashbrown::HashSet;
use passwright_core::{Float, IntPredicate, word};
use passwright_ir::{Attr, Attribute, ConstantKind, Function, Global, Op};

use super::fingerprint::Fingerprints;
use super::promises::Promises;
use crate::check::event::Act;
use crate::check::input::{Class, Place, Want};
use crate::check::outside::{Outside, Role};
use crate::check::search::{Cost, Pair};
use crate::check::steer::{ALL_CASES, EQUAL, EQUAL_OR_NOT, Test};
use crate::choices::mix;
use crate::ssa::code::{Action, Code};
use crate::ssa::globals::Owner;
use crate::ssa::machine::{Machine, Side};
use crate::ssa::rule::Rule;
use crate::ssa::shape::Typed;
use crate::stop::{Step, Stop, undefined, unsupported};
use crate::word::{Tag, Word};

/// What a machine has only in a check.
pub(in crate::ssa) struct Scrutiny<'a> {
    /// The side that isn't running.
    pub(super) other: Side<'a>,
    pub(super) fingerprints: [Fingerprints<'a>; 2],
    /// The names of the callees that are run, and not made up.
    pub(super) followed: HashSet<String>,
    /// The names of the callees that the two sides call a different number of times.
    pub(super) recounted: HashSet<String>,
    pub(super) promises: Promises,
    /// Why no mismatch proves anything, and why none does when arguments share objects.
    pub(super) lasting_doubt: Option<&'static str>,
    pub(super) doubt_if_aliased: Option<&'static str>,
    /// The key and the place of the sites of the exception in flight.
    pub(super) exception: (u64, Place),
    /// The rules for each side's parameters, and then for its result.
    pub(super) rules: [Vec<Rule>; 2],
}

impl Pair for Machine<'_> {
    fn outside(&mut self) -> &mut Outside {
        &mut self.outside
    }

    fn run(&mut self, steps: u64) -> (Stop, Cost) {
        self.take_side(usize::from(self.role() == Role::Replacement));
        self.memory.clear();
        self.thread.frames.clear();
        self.thread.stack.clear();
        self.fuel = steps;
        let stop = self.run_subject().expect_err("the last event ends the run");
        let (steps, events) = (steps - self.fuel, self.outside.event_count());
        (
            *stop,
            Cost {
                steps,
                work: 100 + steps + 16 * std::mem::take(&mut self.slow_actions) + 100 * events,
            },
        )
    }
}

impl<'a> Machine<'a> {
    pub(super) fn scrutiny(&mut self) -> &mut Scrutiny<'a> {
        self.scrutiny.as_mut().expect("a check is running")
    }

    pub(in crate::ssa) fn swap_sides(&mut self) {
        std::mem::swap(
            &mut self.side,
            &mut self.scrutiny.as_mut().expect("a check is running").other,
        );
    }

    fn take_side(&mut self, index: usize) {
        if self.side.index != index {
            self.swap_sides();
        }
    }

    /// Decodes the two functions, each as the first code of its side.
    pub(super) fn prepare(&mut self, subjects: [&'a Function; 2]) -> Step {
        for (index, role) in [Role::Original, Role::Replacement].into_iter().enumerate() {
            self.take_side(index);
            self.outside.role = role;
            let code = self.decode(subjects[index], true)?;
            self.collect_constants(&code);
            let (cx, attributes) =
                (self.side.cx, self.side.cx.function_attributes(subjects[index].global()));
            let sets = (0..code.params.len())
                .map(|index| attributes.param(index))
                .chain([attributes.result]);
            self.scrutiny().rules[index] =
                sets.map(|set| Rule::of_attributes(cx, &[set])).collect();
            self.add_code(code);
        }
        let dictionary = &mut self.outside.input.dictionary;
        dictionary.ints.sort_unstable();
        dictionary.ints.dedup();
        Ok(())
    }

    fn collect_constants(&mut self, code: &Code<'a>) {
        for (pc, action) in code.actions.iter().enumerate() {
            let op = code.function.op(code.details[pc].inst);
            let skipped = match (action, op) {
                (Action::Enter(_) | Action::Watch | Action::Guard(_) | Action::Refuse(_), _) => {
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
                            self.side.cx.global(global).constant_contents().is_none()
                        }
                        _ => false,
                    };
                    let dictionary = &mut self.outside.input.dictionary;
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
        let (cx, code, side) = (self.side.cx, self.side.codes[0].clone(), self.side.index);
        let (global, attributes) =
            (code.function.global(), cx.function_attributes(code.function.global()));
        let effects = if let Some(Attribute::Memory(effects)) =
            cx.attribute(attributes.function, Attr::Memory)
        {
            Some(effects)
        } else {
            None
        };
        let promises = &mut self.scrutiny().promises;
        (promises.effects, promises.frees_nothing) =
            (effects, cx.function_has(global, Attr::NoFree));
        promises.arguments.clear();
        promises.claims.clear();
        if let Some(doubt) = self.scrutiny().lasting_doubt {
            self.outside.doubt(doubt);
        }
        self.push_frame(0, None)?;
        let rules = std::mem::take(&mut self.scrutiny().rules[side]);
        let outcome = self.run_with(&code, &rules);
        self.scrutiny().rules[side] = rules;
        if let Some(doubt) = self.scrutiny().doubt_if_aliased.filter(|_| self.outside.input.aliased)
        {
            self.outside.doubt_all(doubt);
        }
        outcome
    }

    fn run_with(&mut self, code: &Code<'a>, rules: &[Rule]) -> Step {
        let (cx, global) = (self.side.cx, code.function.global());
        let attributes = cx.function_attributes(global);
        let mut returned = None;
        for (index, (param, rule)) in code.params.iter().zip(rules).enumerate() {
            let has = |kind| cx.has_attribute(attributes.param(index), kind);
            let unique = has(Attr::NoAlias) || has(Attr::ByVal);
            let adjust = |want| Want { unique, may_be_poison: !rule.no_undef, ..want };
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
                self.scrutiny().promises.arguments.push((Tag::NONE, attributes.param(index)));
            }
            for word in words.iter().filter(|word| word.tag.is_object()) {
                self.scrutiny().promises.arguments.push((word.tag, attributes.param(index)));
                let run = &mut self.outside.run;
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
            let want = Want {
                non_null: true,
                unique: true,
                align: 64,
                ..Want::plain(Class::Pointer, self.pointer_bits())
            };
            self.frame_mut().varargs =
                self.outside.input.value(mix(u64::MAX, 0), Place::Varargs, want)?;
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
        let result = Typed { words, shape }.as_operands().collect();
        self.outside.leave(&mut self.memory, Act::Return, result)
    }

    /// The objects of the arguments that have the attribute `kind`.
    pub(super) fn argument_objects(&mut self, kind: Attr) -> Vec<Tag> {
        let cx = self.side.cx;
        self.scrutiny()
            .promises
            .arguments
            .iter()
            .filter(|&&(_, set)| cx.has_attribute(set, kind))
            .map(|&(tag, _)| tag)
            .collect()
    }

    /// Tells the search about a comparison, a switch or a branch that is about to run.
    pub(in crate::ssa) fn report_test(&mut self, code: &Code<'a>, pc: usize, op: Op) {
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
            machine.outside.test(Test {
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

    pub(in crate::ssa) fn follows(&mut self, callee: Global) -> bool {
        let name = self.side.cx.display_global(callee);
        self.scrutiny().followed.contains(&name)
    }

    /// The other side's global for `global`.
    fn twin(&mut self, global: Global) -> Option<Global> {
        let cx = self.side.cx;
        super::twin(cx, global, self.scrutiny().other.cx)
    }

    pub(super) fn header_changed(&mut self, global: Global) -> bool {
        let (side, twin) = (self.side.index, self.twin(global));
        let prints = &mut self.scrutiny().fingerprints;
        twin.is_some_and(|twin| prints[side].header(global) != prints[1 - side].header(twin))
    }

    /// What makes `global` the same object as one of the other side's. It raises `align` to suit both.
    pub(in crate::ssa) fn shared_identity(&mut self, global: Global, align: &mut u64) -> Step<u64> {
        let (cx, side, twin) = (self.side.cx, self.side.index, self.twin(global));
        let (data, changed, other) =
            (cx.global(global), self.header_changed(global), self.scrutiny().other.cx);
        let prints = &mut self.scrutiny().fingerprints[side];
        // A table of labels belongs to one side.
        let is_label =
            |&member: &_| matches!(cx.constant_data(member).kind, ConstantKind::BlockAddress(..));
        let labels = data.constant_contents().is_some_and(|table| {
            is_label(&table) || cx.constant_data(table).kind.operands().iter().any(is_label)
        });
        let salt = if labels { side as u64 } else { 0 };
        if prints.is_anonymous(global) {
            *align = (*align).max(256);
            return Ok(mix(mix(prints.header(global), *align), salt));
        }
        let (name, twin) = (prints.name(global), twin.map(|twin| other.global(twin)));
        *align = (*align).max(twin.and_then(|twin| twin.align).map_or(1, |align| align.bytes()));
        match twin {
            _ if data.as_variable().is_none() => {}
            Some(twin)
                if data.constant_contents().is_some() && twin.constant_contents().is_some() =>
            {
                return Ok(mix(mix(name, prints.header(global)), salt));
            }
            Some(_) if changed => {
                return unsupported(format!(
                    "a change to the variable @{}",
                    cx.display_global(global)
                ));
            }
            None if data.constant_contents().is_none() && data.linkage.is_local() => {
                const DOUBT: &str = "an internal variable was added or removed";
                self.scrutiny().lasting_doubt = Some(DOUBT);
                self.outside.doubt_all(DOUBT);
            }
            _ => {}
        }
        Ok(mix(name, salt))
    }

    /// Whether the running function may treat subnormal numbers as zero.
    pub(in crate::ssa) fn flushes_denormals(&self) -> bool {
        let cx = self.side.cx;
        self.thread.frames.last().is_some_and(|frame| {
            let set = cx.function_attributes(frame.code.function.global()).function;
            let flushes = |key| {
                cx.string_attribute(set, key)
                    .is_some_and(|mode| mode != b"ieee" && mode != b"ieee,ieee")
            };
            flushes("denormal-fp-math") || flushes("denormal-fp-math-f32")
        })
    }
}
