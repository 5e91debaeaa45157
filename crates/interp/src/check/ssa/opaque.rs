//! Calls that a check doesn't run, and the values that it makes up.

use passwright_core::{Float, FloatFormat};
use smallvec::{SmallVec, smallvec};

use super::callee::Opaque;
use super::environment::CheckState;
use super::event::{Effects, Event, EventKind, Operand, Reply, Usage, operands_of};
use super::exceptions::Exception;
use super::input::Place;
use crate::choices::mix;
use crate::memory::{Intent, Kind};
use crate::ssa::machine::{ExternalCall, Machine};
use crate::ssa::rule::{Expectation, Rule};
use crate::ssa::shape::{Class, Shape, Typed, Words, size_of_type};
use crate::ssa::value::{Lane, Role};
use crate::stop::{Step, undefined, unsupported};
use crate::word::Word;

/// The largest `byval` argument that is compared.
const LARGEST_COPY: u64 = 1 << 14;

impl<'a> Machine<'a, CheckState<'a>> {
    /// Makes a call that isn't run. It gives nothing if the callee throws.
    pub(super) fn call_opaque(
        &mut self,
        opaque: &Opaque,
        call: ExternalCall<'_>,
    ) -> Step<Option<Words>> {
        if let Some(doubt) = opaque.doubt {
            self.doubt(doubt);
        }
        if opaque.has_body && !self.env.world.run.skipped_bodies.contains(&call.callee.tag) {
            self.env.world.run.skipped_bodies.push(call.callee.tag);
        }
        if let Some(pointer) = opaque.freed.and_then(|index| call.arguments[index].words.first()) {
            // Passes add and remove calls that free nothing.
            if *pointer == Word::new(0) && call.shape.words == 0 {
                return Ok(Some(Words::new()));
            }
            self.deallocate(*pointer)?;
        }
        if opaque.is_convergent {
            self.converge(call.callee)?;
        }
        let (mut operands, words) = self.operands_of_call(opaque, call)?;
        let mut effects = self.effects_here(opaque.effects)?;
        let own_stack = self.thread.stack.get(self.frame().stack_mark.0).copied();
        effects.spares_from = own_stack.filter(|_| opaque.is_tail);
        self.confine_call(&mut operands, &mut effects)?;
        let touched =
            operands.iter().zip(&words).filter(|(it, _)| it.usage.reads || it.usage.writes);
        let intent = |usage: Usage| if usage.writes { Intent::Write } else { Intent::Read };
        let pointers: SmallVec<[_; 4]> =
            touched.map(|(it, &word)| (word, intent(it.usage))).collect();
        self.claim_for_callee(&pointers, effects);
        self.doubt_mobility(opaque, &operands, effects);
        // Each object that the callee can see is looked at.
        let objects = (self.memory.placed().len() + self.env.world.run.escaped.len()) as u64;
        self.spend(4 + objects)?;
        self.slow_actions += objects / 4;
        let reply = self.env.world.call(&mut self.memory, &operands, effects)?;
        if reply.throws {
            self.env.exception = Exception::new(reply.key, Place::Result(call.callee, reply.event));
            return Ok(None);
        }
        let given_back = reply.returns.map(|index| smallvec![words[index]]);
        self.result_of_call(opaque, call, reply, given_back).map(Some)
    }

    /// The callee and the arguments as the outside world gets them, and their words with their marks.
    fn operands_of_call(
        &mut self,
        opaque: &Opaque,
        call: ExternalCall<'_>,
    ) -> Step<(Vec<Operand>, SmallVec<[Word; 8]>)> {
        let mut operands = vec![Operand::value(call.callee, Class::Pointer, self.pointer_bits())];
        let mut words: SmallVec<[Word; 8]> = smallvec![call.callee];
        for (index, argument) in call.arguments.iter().enumerate() {
            if let Some((ty, _)) =
                call.binding.params.get(index).and_then(|parameter| parameter.copied)
            {
                self.pass_by_value(
                    argument.words[0],
                    size_of_type(self.image.cx, ty)?,
                    &mut operands,
                )?;
                words.resize(operands.len(), Word::POISON);
                continue;
            }
            // The operands of bundles come after the arguments.
            let (mut argument, param) = (argument.clone(), opaque.contract.params.get(index));
            if let Some(param) = param {
                self.enforce(&param.rule, &argument.shape, &mut argument.words, "an argument")?;
            }
            for (mut operand, &word) in operands_of(&argument).zip(&argument.words) {
                // Constants must be in memory for the outside world to know them as such.
                self.materialise(word.tag)?;
                if let Some(param) =
                    param.filter(|_| operand.class == Class::Pointer && opaque.freed != Some(index))
                {
                    (operand.usage, operand.initialises) =
                        (opaque.usages[index], param.initialises.clone());
                }
                operands.push(operand);
                words.push(word);
            }
        }
        Ok((operands, words))
    }

    /// Doubts a call that only writes through its arguments, where passes may remove or move it.
    fn doubt_mobility(&mut self, opaque: &Opaque, operands: &[Operand], effects: Effects) {
        if !effects.writes_any || !effects.is_movable() {
            return;
        }
        let (world, callee) = (&self.env.world, operands[0].word);
        let calls_it =
            |event: &Event| event.act == EventKind::Call && event.operands[0].word == callee;
        let (past, future) = world.events.split_at(world.run.events as usize);
        let mut written = operands.iter().filter(|operand| operand.usage.writes);
        let is_dead = written.all(|operand| world.is_private(operand.word.tag));
        let is_repeated = past.iter().rev().take(8).any(calls_it)
            && !(effects.reads_all || operands.iter().any(|it| it.usage.reads && it.usage.writes));
        let has_overtaken =
            future.first().is_some_and(|next| next.act == EventKind::Call && !calls_it(next))
                && future.iter().take_while(|event| event.effects.is_movable()).any(calls_it);
        if has_overtaken || (opaque.is_recounted && (is_dead || is_repeated)) {
            self.doubt("a call that only writes through its arguments may be removed or moved");
        }
    }

    fn result_of_call(
        &mut self,
        opaque: &Opaque,
        call: ExternalCall<'_>,
        reply: Reply,
        given_back: Option<Words>,
    ) -> Step<Words> {
        let (contract, shape) = (&opaque.contract, call.shape);
        let mut arguments = contract.params.iter().zip(call.arguments);
        let returned =
            arguments.find(|(param, argument)| param.is_returned && argument.shape.ty == shape.ty);
        let mut words = match (returned, given_back.filter(|words| words.len() == shape.words)) {
            (Some((_, argument)), _) => argument.words.clone(),
            (None, Some(words)) => words,
            (None, None) => {
                let place = Place::Result(call.callee, reply.event);
                let adjust = |want| Expectation { unique: contract.allocates, ..want };
                self.make_up(reply.key, shape, &contract.result, |_| place, adjust)?
            }
        };
        self.enforce(&contract.result, shape, &mut words, "the result of a call")?;
        if let (true, [pointer]) = (contract.allocates, &words[..]) {
            self.env.world.input.make_writable(pointer.tag);
        }
        if let (Some((size, count)), [pointer]) = (opaque.size, &words[..]) {
            let number = |index: usize| {
                call.arguments
                    .get(index)
                    .and_then(|argument| argument.words.first())
                    .map_or(0, |word| word.bits)
            };
            self.locate(*pointer, number(size).saturating_mul(count.map_or(1, number)))?;
        }
        Ok(words)
    }

    /// Ends the object that a deallocator is given.
    fn deallocate(&mut self, pointer: Word) -> Step {
        self.locate(pointer, 0)?;
        match self.memory.object(pointer.tag).map(|object| (object.kind, object.is_live())) {
            Some((Kind::MadeUp | Kind::Heap, true)) => {
                self.keep_free_promise(pointer.tag)?;
                self.memory.release(pointer.tag);
            }
            Some((Kind::MadeUp | Kind::Heap, false)) => return undefined("memory is freed twice"),
            _ if self.role() == Role::Original => {
                return undefined("a pointer that no allocator gave is freed");
            }
            _ => {}
        }
        Ok(())
    }

    /// Passes the bytes of a `byval` argument in place of its address.
    fn pass_by_value(&mut self, pointer: Word, size: u64, operands: &mut Vec<Operand>) -> Step {
        if size > LARGEST_COPY {
            return unsupported(format!("a `byval` argument of over {LARGEST_COPY} bytes"));
        }
        if size > 0 {
            self.permit(pointer, size, 1, Intent::Read)?;
            let bytes = self.read_bytes(pointer, size, Expectation::plain(Class::Raw, 64))?;
            operands.extend(bytes.iter().map(|byte| Operand::value(byte.word(), Class::Raw, 8)));
        }
        Ok(())
    }

    /// `realloc` of memory that came from outside, whose size isn't known.
    pub(super) fn reallocate_outside(&mut self, old: Word, size: u64) -> Step<Word> {
        let width = self.pointer_bits();
        let callee = self.env.world.symbols.intern(u64::MAX, "@realloc", width, 0, 1)?;
        let usage = Usage { reads: true, ..Usage::default() };
        let read = Operand { usage, ..Operand::value(old, Class::Pointer, width) };
        let operands = [
            Operand::value(callee, Class::Pointer, width),
            read,
            Operand::value(Word::new(size), Class::Int, width),
        ];
        let reply = self.env.world.call(
            &mut self.memory,
            &operands,
            Effects { writes_any: true, ..Effects::default() },
        )?;
        let want =
            Expectation { unique: true, align: 16, ..Expectation::plain(Class::Pointer, width) };
        let new =
            self.env.world.input.value(reply.key, Place::Result(callee, reply.event), want)?;
        self.env.world.input.make_writable(new.tag);
        self.locate(new, size).map(|()| new)
    }

    /// A value of `shape` that `rule` allows, from the sites that `key` stands for.
    pub(super) fn make_up(
        &mut self,
        key: u64,
        shape: &Shape,
        rule: &Rule,
        place: impl Fn(usize) -> Place,
        adjust: impl Fn(Expectation) -> Expectation,
    ) -> Step<Words> {
        let mut words = Words::with_capacity(shape.words);
        for lane in shape.parts.iter().flat_map(|part| std::iter::repeat_n(part.lane, part.lanes)) {
            let mut site = |index: usize, want| {
                self.env.world.input.value(mix(key, index as u64), place(index), want)
            };
            match lane.class {
                // Most bit patterns of the wide formats are not numbers.
                Class::Float(format) if lane.bits > 64 => {
                    let double = site(
                        words.len(),
                        Expectation::plain(Class::Float(FloatFormat::Double), 64),
                    )?;
                    words.extend(
                        Lane::of_float(Float::from_f64(format, f64::from_bits(double.bits)))
                            .words(),
                    );
                }
                _ => {
                    for width in lane.widths() {
                        let want = adjust(rule.want(lane, width));
                        words.push(site(
                            words.len(),
                            Expectation {
                                may_be_poison: want.may_be_poison && lane.bits <= 64,
                                ..want
                            },
                        )?);
                    }
                }
            }
        }
        Ok(words)
    }

    /// Shows a volatile access to the outside world.
    pub(super) fn volatile(&mut self, pointer: Word, size: u64, stored: Option<&Typed>) -> Step {
        if pointer.tag.is_local() {
            self.doubt("a volatile access to a local may be split or moved to another local");
        }
        let address = if pointer.tag.is_local() { Word::new(0) } else { pointer };
        let mut operands = vec![
            Operand::value(address, Class::Pointer, self.pointer_bits()),
            Operand::value(Word::new(size), Class::Int, 64),
        ];
        operands.extend(stored.into_iter().flat_map(operands_of));
        let act = if stored.is_some() { EventKind::VolatileStore } else { EventKind::VolatileLoad };
        self.env.world.event(&mut self.memory, act, &operands, Effects::default(), None).map(|_| ())
    }
}
