//! Calls that a check doesn't run, and the values that it makes up.

use passwright_core::{Float, FloatFormat};
use passwright_ir::{Attr, Attribute, Captured, Global, MemoryEffects, MemoryKind, Op};

use super::environment::CheckState;
use super::event::{Effects, EventKind, Operand, operands_of};
use super::input::Place;
use crate::choices::mix;
use crate::memory::Intent;
use crate::ssa::env::library::is_library_name;
use crate::ssa::env::program::Program;
use crate::ssa::machine::{CallSite, ExternalCall, Machine};
use crate::ssa::rule::{Expectation, Rule};
use crate::ssa::shape::{Class, Shape, Typed, Words, size_of_type};
use crate::ssa::value::{Lane, Role};
use crate::stop::{Step, undefined, unsupported};
use crate::word::Word;

/// What the attributes say about a callee that isn't run.
pub(super) struct Opaque {
    effects: Effects,
    /// What it may do with each argument. The words are placeholders.
    uses: Vec<Operand>,
    /// The argument that it returns.
    returned: Option<usize>,
    /// The arguments whose product is the size of the object that it returns.
    size: Option<(usize, Option<usize>)>,
    /// Whether it returns the only pointer to an object.
    allocates: bool,
    has_body: bool,
    /// Why a difference after such a call proves nothing.
    doubt: Option<&'static str>,
}

/// The exception in flight: where the keys of its made-up value start from, and who threw it.
#[derive(Clone, Copy)]
pub(super) struct Exception {
    pub key: u64,
    pub place: Place,
}

/// The largest `byval` argument that is compared.
const LARGEST_COPY: u64 = 1 << 14;

impl<'a> Machine<'a, CheckState<'a>> {
    pub(super) fn opaque(&mut self, site: CallSite<'a>) -> Opaque {
        let (cx, CallSite { caller, inst, call, callee, attributes }) = (self.image.cx, site);
        let find = |sets: [_; 2], kind| sets.into_iter().find_map(|set| cx.attribute(set, kind));
        let of_call = |kind| find(attributes.sets(|list| list.function), kind);
        let of_argument =
            |index: usize, kind| find(attributes.sets(|list| list.param(index)), kind);
        let stated = |set| {
            if let Some(Attribute::Memory(stated_effects)) = cx.attribute(set, Attr::Memory) {
                stated_effects
            } else {
                MemoryEffects::ANY
            }
        };
        let [at_site, of_callee] = attributes.sets(|list| list.function).map(stated);
        let stated_effects = if call.info().bundles.is_empty() {
            at_site & of_callee
        } else {
            call.memory_effects()
        };
        let (other, through) =
            (stated_effects.on(MemoryKind::Other), stated_effects.on(MemoryKind::Argument));

        let usage = |index: usize| {
            let lacks = |kind| {
                of_argument(index, kind).is_none() && of_argument(index, Attr::ReadNone).is_none()
            };
            let keeps = |set| !matches!(cx.attribute(set, Attr::Captures), Some(Attribute::Captures(how)) if !how.other.contains(Captured::PROVENANCE));
            let mut usage = Operand::value(Word::POISON, Class::Int, 0);
            (usage.reads, usage.writes) = (
                through.reads() && lacks(Attr::WriteOnly),
                through.writes() && lacks(Attr::ReadOnly),
            );
            usage.keeps = attributes.sets(|list| list.param(index)).into_iter().all(keeps);
            if let Some(Attribute::Initializes(list)) = of_argument(index, Attr::Initializes) {
                let bound = |index| cx.as_int(cx.constant_member(list, index)?)?.to_i64();
                usage.initialises = (0..)
                    .map_while(|range| Some((bound(2 * range)?, bound(2 * range + 1)?)))
                    .collect();
            }
            usage
        };
        let uses: Vec<Operand> = (0..call.args().len()).map(usage).collect();
        // A callee that may only write through arguments that are all read-only writes nothing.
        let hidden = stated_effects
            .with(MemoryKind::Argument, passwright_ir::MemoryUse::None)
            .overall()
            .writes();
        let writes_argument = call.args().iter().zip(&uses).any(|(&argument, usage)| {
            usage.writes
                && cx.address_space(cx.scalar_type(caller.value_type(cx, argument))).is_some()
        });
        let effects = Effects {
            reads_all: other.reads(),
            writes_all: other.writes(),
            writes_any: hidden
                || writes_argument
                || call.inline_asm().is_some_and(|asm| asm.side_effect),
            may_not_return: of_call(Attr::WillReturn).is_none() && call.inline_asm().is_none(),
            never_returns: of_call(Attr::NoReturn).is_some(),
            may_throw: of_call(Attr::NoUnwind).is_none()
                && call.inline_asm().is_none_or(|asm| asm.unwind),
            is_caught: matches!(caller.op(inst), Op::Invoke(_)),
            must_return: false,
        };
        let allocator = of_call(Attr::AllocKind).is_some_and(
            |kind| !matches!(kind, Attribute::Text(_, text) if cx.text(text) == b"realloc"),
        );
        let doubt = match callee {
            _ if !call.info().bundles.is_empty() => {
                Some("the meaning of an operand bundle is not modelled")
            }
            _ if allocator || of_call(Attr::Builtin).is_some() => {
                Some("passes know more about an allocator than its attributes say")
            }
            _ if caller.attachment(cx, inst, passwright_ir::AttachmentKind::CALLEES).is_some() => {
                Some("`!callees` is not modelled")
            }
            Some(_) if attributes.0[1].is_none() => Some("a call's types are not its callee's"),
            Some(callee) => self.doubt_about(callee),
            None => None,
        };
        Opaque {
            effects,
            uses,
            returned: (0..call.args().len())
                .find(|&index| of_argument(index, Attr::Returned).is_some()),
            size: if let Some(Attribute::Pair(_, size, count)) = of_call(Attr::AllocSize) {
                Some((size as usize, count.map(|count| count as usize)))
            } else {
                None
            },
            allocates: find(attributes.sets(|list| list.result), Attr::NoAlias).is_some(),
            has_body: callee.is_some_and(|callee| self.image.body(callee).is_some()),
            doubt,
        }
    }

    /// Why a pass may know more about `callee` than its declaration says.
    fn doubt_about(&mut self, callee: Global) -> Option<&'static str> {
        let cx = self.image.cx;
        let name = cx.display_global(callee);
        let annotated = cx.function_has(callee, Attr::NoFree)
            || cx.function_has(callee, Attr::Memory)
            || cx.function_has(callee, Attr::NoReturn);
        let is_library =
            !cx.global(callee).linkage.is_local() && is_library_name::<Program<'_>>(&name);
        if is_library && (!annotated || self.env.recounted.contains(&name)) {
            return Some(
                "passes know the meaning of a library function that the checker doesn't model",
            );
        }
        let changed = self.image.body(callee).is_none() && self.header_changed(callee);
        changed.then_some("the declaration of a callee changed")
    }

    /// Makes a call that isn't run. It gives nothing if the callee throws.
    pub(super) fn call_opaque(
        &mut self,
        opaque: &Opaque,
        call: ExternalCall<'_>,
    ) -> Step<Option<Words>> {
        let (cx, ExternalCall { callee, binding, arguments, shape: result, .. }) =
            (self.image.cx, call);
        if let Some(doubt) = opaque.doubt {
            self.doubt(doubt);
        }
        if opaque.has_body && !self.env.world.run.skipped_bodies.contains(&callee.tag) {
            self.env.world.run.skipped_bodies.push(callee.tag);
        }
        let mut operands = vec![Operand::value(callee, Class::Pointer, self.pointer_bits())];
        for ((argument, usage), parameter) in
            arguments.iter().zip(&opaque.uses).zip(&binding.params)
        {
            if let Some((ty, _)) = parameter.copied {
                self.pass_by_value(argument.words[0], size_of_type(cx, ty)?, &mut operands)?;
                continue;
            }
            for operand in operands_of(argument) {
                let Operand { word, class, width, .. } = operand;
                // Constants must be in memory for the outside world to know them as such.
                self.materialise(word.tag)?;
                operands.push(if class == Class::Pointer {
                    Operand { word, class, width, ..usage.clone() }
                } else {
                    operand
                });
            }
            if usage.keeps && opaque.effects.writes_any && self.role() == Role::Original {
                self.keep_capture_promises(&argument.words)?;
            }
        }
        let must_return = self
            .thread
            .frames
            .iter()
            .any(|frame| cx.function_has(frame.code.function.global(), Attr::WillReturn));
        let effects = Effects { must_return, ..opaque.effects };
        if must_return
            && effects.never_returns
            && (!effects.may_throw || self.role() == Role::Original)
        {
            return undefined("a `willreturn` function calls one that never returns");
        }
        self.spend(4 + self.memory.placed().len() as u64)?;
        let reply = self.env.world.call(&mut self.memory, &operands, effects)?;
        if reply.throws {
            self.env.exception =
                Exception { key: reply.key, place: Place::Result(callee, reply.event) };
            return Ok(None);
        }
        if let Some(returned) = opaque
            .returned
            .map(|index| &arguments[index])
            .filter(|argument| argument.shape.ty == result.ty)
        {
            return Ok(Some(returned.words.clone()));
        }
        let place = Place::Result(callee, reply.event);
        let words = self.make_up(
            reply.key,
            result,
            &binding.result,
            |_| place,
            |want| Expectation { unique: opaque.allocates, ..want },
        )?;
        if let (Some((size, count)), [pointer]) = (opaque.size, &words[..]) {
            let number = |index: usize| {
                arguments
                    .get(index)
                    .and_then(|argument| argument.words.first())
                    .map_or(0, |word| word.bits)
            };
            self.locate(*pointer, number(size).saturating_mul(count.map_or(1, number)))?;
        }
        Ok(Some(words))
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
        let read = Operand { reads: true, ..Operand::value(old, Class::Pointer, width) };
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

    /// `landingpad`.
    pub(super) fn caught_exception(&mut self, shape: &Shape) -> Step<Words> {
        let Exception { key, place } = self.env.exception;
        self.make_up(
            mix(key, 1),
            shape,
            &Rule::default(),
            |_| place,
            |want| Expectation { non_null: true, ..want },
        )
    }

    /// Ends a run whose first function has thrown.
    pub(super) fn leave_by_exception(&mut self) -> Step {
        let dead = self.argument_objects(Attr::DeadOnUnwind);
        self.env.world.run.unseen_at_exit.extend(dead);
        self.env.world.leave(&mut self.memory, EventKind::Unwind, Vec::new())
    }
}
