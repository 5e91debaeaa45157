//! What the outside world sees of a run, and how it answers.

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::contract::Offsets;
use super::input::Place;
use super::world::World;
use crate::choices::mix;
use crate::memory::{Byte, Kind, Memory};
use crate::ssa::rule::Expectation;
use crate::ssa::shape::{Class, Typed};
use crate::ssa::value::{Doubt, Role};
use crate::stop::{Step, Stop};
use crate::word::{Tag, Word};

/// A kind of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EventKind {
    /// A call. The first operand is the callee.
    Call,
    VolatileLoad,
    VolatileStore,
    /// An atomic access, a fence or a convergent call, while other threads run.
    Synchronise,
    Trap,
    Return,
    Unwind,
    /// A loop that never ends.
    Hang,
}

/// What the receiver of a pointer may do with it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    pub reads: bool,
    pub writes: bool,
    /// Whether it may use the pointer later.
    pub keeps: bool,
    /// Whether it may give the pointer back as its result.
    pub returns: bool,
}

/// A value that leaves the function, and what its receiver may do with it.
#[derive(Clone, Debug)]
pub(super) struct Operand {
    pub word: Word,
    pub class: Class,
    pub width: u32,
    pub usage: Usage,
    /// Offsets from the pointer that the receiver writes before it reads them.
    pub initialises: Offsets,
}

impl Operand {
    pub fn value(word: Word, class: Class, width: u32) -> Self {
        let (word, usage) = (word.unmarked(), Usage::default());
        Self { word, class, width, usage, initialises: Offsets::new() }
    }
}

/// The words of a value, as the outside world gets them.
pub(super) fn operands_of(value: &Typed) -> impl Iterator<Item = Operand> {
    value.words.iter().zip(value.shape.word_kinds()).map(|(&word, (lane, width))| {
        let class = match lane.class {
            Class::Float(_) if lane.bits > 64 => Class::Raw,
            class => class,
        };
        Operand::value(word, class, width)
    })
}

/// What the receiver of an event may do, beside using its operands.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Effects {
    pub reads_all: bool,
    pub writes_all: bool,
    /// Whether it may read, and write, memory that the code can't reach.
    pub reads_hidden: bool,
    pub writes_hidden: bool,
    /// Whether its own attributes let it write anything at all.
    pub writes_any: bool,
    pub frees: bool,
    pub may_not_return: bool,
    pub never_returns: bool,
    pub may_throw: bool,
    pub is_speculatable: bool,
    /// For a `tail` call, the first of its caller's stack objects, which it leaves alone.
    pub spares_from: Option<Tag>,
    /// Whether a callee that is run makes the call. That callee's own promises are not enforced.
    pub is_nested: bool,
    pub handlers: Handlers,
    /// An index into [`World::facts`].
    pub facts: Option<usize>,
}

impl Effects {
    pub fn spares(&self, memory: &Memory, tag: Tag) -> bool {
        self.spares_from.is_some_and(|first| tag >= first)
            && memory.object(tag).is_some_and(|object| object.kind == Kind::Stack)
    }

    /// Whether a call that only writes through its arguments may pass another such call.
    pub fn is_movable(&self) -> bool {
        !(self.may_not_return || self.may_throw || self.writes_all || self.writes_hidden)
    }
}

/// The landing pads that an exception would pass.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Handlers {
    /// Whether there is any.
    pub is_caught: bool,
    /// A hash of their clauses.
    pub clauses: u64,
    /// Whether the first is entered by every exception.
    pub sees_all: bool,
}

/// The answer to a call.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reply {
    /// Where the keys of the values that are made up for its result start from.
    pub key: u64,
    pub event: Option<u32>,
    pub throws: bool,
    /// The operand that is the result.
    pub returns: Option<usize>,
}

/// A value of the original.
#[derive(Clone, Copy, Debug)]
pub(super) struct Observed {
    pub word: Word,
    pub class: Class,
    pub width: u32,
    pub local: Local,
}

/// How a value relates to the original's own objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Local {
    No,
    /// It points into one that has ended.
    Dead,
    /// It points at this offset of one, and the flag says whether the receiver remembers which.
    At(u64, bool),
}

/// The bytes that the original wrote to one object since the outside world last did.
#[derive(Clone, Debug)]
pub(super) struct View {
    pub object: Tag,
    pub live: bool,
    /// Whether the other bytes are the outside world's, and not uninitialised.
    pub lazy: bool,
    /// In order of offset.
    pub pieces: Vec<(i64, Observed)>,
    pub ignored: Offsets,
}

#[derive(Clone, Debug)]
pub(super) struct Event {
    pub act: EventKind,
    pub operands: Vec<Observed>,
    pub usages: SmallVec<[Usage; 6]>,
    pub effects: Effects,
    /// A local comes after the value that points to it.
    pub views: Vec<View>,
    /// The objects that the receiver overwrites beside public memory, with their new names.
    pub overwrites: Vec<(Tag, u64)>,
    pub reply: Reply,
    pub doubt: Option<Doubt>,
    /// Whether the run ends here.
    pub is_last: bool,
}

impl World {
    /// Ends the run with a result or an exception, after the stack has been released.
    pub fn leave(&mut self, memory: &mut Memory, act: EventKind, mut result: Vec<Operand>) -> Step {
        for operand in &mut result {
            (operand.usage.reads, operand.usage.keeps) = (true, true);
        }
        let effects = Effects { reads_all: true, never_returns: true, ..Effects::default() };
        self.event(memory, act, &result, effects, None).map(|_| ())
    }

    /// Records an event of the original, or matches one of the replacement, and applies its
    /// effects. After the last event it gives an error, to end the run.
    pub fn event(
        &mut self,
        memory: &mut Memory,
        act: EventKind,
        operands: &[Operand],
        effects: Effects,
        key: Option<u64>,
    ) -> Step<Reply> {
        if self.nondeterminism.role == Role::Original {
            let event = self.record(memory, act, operands, effects, key)?;
            self.events.push(event);
        }
        // The list is set aside so that matching can borrow it beside the rest.
        let events = std::mem::take(&mut self.events);
        let event = &events[self.run.events as usize];
        let reply = self.take_part(memory, event, act, operands, effects).map(|()| event.reply);
        self.events = events;
        reply
    }

    /// For the replacement, the event of the original that is to be matched next.
    pub fn expected(&self) -> Option<&Event> {
        self.events
            .get(self.run.events as usize)
            .filter(|_| self.nondeterminism.role == Role::Replacement)
    }

    fn take_part(
        &mut self,
        memory: &mut Memory,
        event: &Event,
        act: EventKind,
        operands: &[Operand],
        effects: Effects,
    ) -> Step {
        if self.nondeterminism.role == Role::Replacement {
            self.run.mismatch = self.compare(memory, event, act, operands)?;
            if self.run.mismatch.is_some() {
                return Err(Box::new(Stop::Abort));
            }
            if act == EventKind::Call {
                self.compare_promises(memory, event, operands, effects);
            }
        }
        self.run.events += 1;
        if event.is_last {
            self.run.finished = true;
            return Err(Box::new(Stop::Abort));
        }
        let now = self.run.events;
        if event.effects.writes_hidden {
            self.run.last_hidden_write = now;
        }
        if event.effects.writes_all
            || event.overwrites.iter().any(|&(tag, _)| !self.is_private(tag))
        {
            self.run.last_public_write = now;
        }
        if event.effects.writes_all {
            self.run.epoch = now;
            for index in 0..memory.placed().len() {
                let tag = memory.placed()[index];
                if !self.is_private(tag) {
                    memory.refill(tag, Byte::LAZY);
                }
            }
        }
        for &(tag, name) in &event.overwrites {
            let Some(tag) = self.counterpart(tag) else { continue };
            self.run.overwritten.insert(tag, (name, now));
            if memory.object(tag).is_some_and(|object| object.is_live()) {
                memory.refill(tag, Byte::LAZY);
            }
        }
        Ok(())
    }

    /// This run's object for one of the original's.
    pub(super) fn counterpart(&self, tag: Tag) -> Option<Tag> {
        let is_own = !tag.is_local() || self.nondeterminism.role == Role::Original;
        self.run.partners.get(&tag).copied().or(is_own.then_some(tag))
    }

    /// What the outside world sees of an event of the original.
    pub(super) fn record(
        &mut self,
        memory: &Memory,
        act: EventKind,
        operands: &[Operand],
        effects: Effects,
        key: Option<u64>,
    ) -> Step<Event> {
        let number = self.run.events + 1;
        let leaving = matches!(act, EventKind::Return | EventKind::Unwind);
        let remembers = effects.writes_any || leaving;
        let pointed = |wanted: fn(Usage) -> bool| {
            let objects = operands
                .iter()
                .filter(move |operand| operand.word.tag.is_object() && wanted(operand.usage));
            objects.map(|operand| operand.word.tag)
        };
        let mut written: Vec<Tag> = pointed(|usage| usage.writes).collect();
        let mut visible: Vec<Tag> = pointed(|usage| usage.reads).collect();
        let is_spared = |tag: Tag| effects.spares(memory, tag);
        let escaped = self.run.escaped.iter().copied().filter(|&tag| !is_spared(tag));
        if effects.writes_all {
            written.extend(escaped.clone());
        }
        if effects.reads_all {
            visible.extend(memory.placed().iter().filter(|&&tag| !self.is_private(tag)));
            visible.extend(escaped);
        }
        if leaving {
            visible.extend(&self.run.seen_at_exit);
        }
        let seen = operands.iter().map(|operand| {
            self.see(
                memory,
                operand.word,
                (operand.class, operand.width),
                operand.usage.keeps && remembers,
            )
        });
        let seen = seen.collect();

        let mut views: Vec<View> = Vec::new();
        let (mut next, mut viewed) = (0, HashSet::with_capacity(visible.len()));
        while let Some(&tag) = visible.get(next) {
            next += 1;
            let hidden = self.is_hidden(tag, leaving) || is_spared(tag);
            if hidden || !viewed.insert(tag) {
                continue;
            }
            let Some(mut view) = self.view(memory, tag, effects.reads_all && remembers) else {
                continue;
            };
            for operand in operands.iter().filter(|operand| operand.word.tag == tag) {
                let start = operand.word.bits.wrapping_sub(self.origin(memory, tag)) as i64;
                let moved = |&(low, high): &(i64, i64)| {
                    (start.saturating_add(low), start.saturating_add(high))
                };
                view.ignored.extend(operand.initialises.iter().map(moved));
            }
            if effects.reads_all {
                let pointers = view
                    .pieces
                    .iter()
                    .filter(|(_, seen)| !seen.word.tag.is_local() || seen.local != Local::No);
                visible.extend(
                    pointers.map(|(_, seen)| seen.word.tag).filter(|&tag| self.is_private(tag)),
                );
            }
            views.push(view);
        }

        let writable = |tag: &Tag| {
            let constant = |kind| matches!(kind, Kind::Constant | Kind::Code);
            // The replacement may keep a local alive for longer, but no callee may write a dead one.
            let is_dead =
                tag.is_local() && memory.object(*tag).is_none_or(|object| !object.is_live());
            !is_dead
                && !self.run.unwritten.contains(tag)
                && memory.object(*tag).is_none_or(|object| !constant(object.kind))
        };
        let name = |(index, tag): (usize, Tag)| {
            (
                tag,
                if tag.is_local() {
                    mix(number.into(), index as u64)
                } else {
                    self.shared_name(tag)
                },
            )
        };
        let overwrites = written.into_iter().filter(writable).enumerate().map(name).collect();
        let own_key = mix(number.into(), operands.first().map_or(0, |callee| callee.word.bits));
        let key = key.unwrap_or(own_key);
        let (chance, place) = (mix(own_key, u64::MAX), Place::Throws(number));
        let throws = match effects.handlers.is_caught {
            _ if !effects.may_throw => false,
            true => {
                let chance = self.input.value(chance, place, Expectation::plain(Class::Int, 3))?;
                chance.bits == 3 || (effects.never_returns && chance.bits != 0)
            }
            false => self.input.happens(chance, place),
        };
        let returns = (1..operands.len()).find(|&index| {
            let Operand { word, usage, .. } = operands[index];
            let place = Place::Returns(operands[0].word, index - 1);
            usage.returns
                && word.tag.is_object()
                && self.input.happens(mix(!key, index as u64), place)
        });
        let usage = |operand: &Operand| Usage {
            keeps: operand.usage.keeps && (effects.writes_any || effects.may_throw),
            ..operand.usage
        };
        Ok(Event {
            act,
            operands: seen,
            usages: operands.iter().map(usage).collect(),
            effects,
            views,
            overwrites,
            reply: Reply { key, event: Some(number), throws, returns },
            doubt: self.nondeterminism.doubt,
            is_last: effects.never_returns && !throws,
        })
    }

    /// Whether the outside world never looks at an object, or not when the function is `leaving`.
    pub(super) fn is_hidden(&self, object: Tag, leaving: bool) -> bool {
        self.unread.contains(&object) || (leaving && self.run.unseen_at_exit.contains(&object))
    }

    fn see(
        &mut self,
        memory: &Memory,
        word: Word,
        (class, width): (Class, u32),
        keeps: bool,
    ) -> Observed {
        // Only a whole frozen value can be held to one choice.
        let is_part = word.tag.is_frozen() && !self.nondeterminism.is_whole_freeze(word.tag, width);
        let word = if is_part { Word { tag: Tag::FROZEN, ..word } } else { word };
        let object = memory.object(word.tag).filter(|_| word.tag.is_local());
        let inside = object.is_none_or(|object| object.spans(word.bits, 0));
        if keeps && inside && self.is_private(word.tag) && !self.run.escaped.contains(&word.tag) {
            self.run.escaped.push(word.tag);
        }
        let local = match object {
            Some(object) if !object.is_live() => Local::Dead,
            Some(object) if inside => {
                Local::At(word.bits - object.base, self.run.escaped.contains(&word.tag))
            }
            _ => Local::No,
        };
        Observed { word, class, width, local }
    }

    fn view(&mut self, memory: &Memory, tag: Tag, keeps: bool) -> Option<View> {
        let mut view = View {
            object: tag,
            live: true,
            lazy: true,
            pieces: Vec::new(),
            ignored: SmallVec::new(),
        };
        let Some(object) = memory.object(tag) else { return Some(view) };
        if matches!(object.kind, Kind::Constant | Kind::Code)
            || (tag.is_local() && !object.is_live())
        {
            return None;
        }
        (view.live, view.lazy) = (object.is_live(), object.is_lazy());
        let origin = self.origin(memory, tag);
        // Zeros are what `calloc` fills with, and they matter as much as any other byte.
        let mut bytes =
            if object.is_zeroed() { object.differing_from(None) } else { object.written() }
                .into_iter();
        let mut following = bytes.next();
        while let Some((start, first)) = following {
            let longest = if first.tag.is_object() { self.pointer_bytes } else { 8 - start % 8 };
            let mut run: SmallVec<[Byte; 8]> = SmallVec::new();
            while let Some((address, byte)) = following
                && address == start + run.len() as u64
                && byte.tag == first.tag
                && (run.len() as u64) < longest
            {
                run.push(byte);
                following = bytes.next();
            }
            let seen =
                self.see(memory, memory.assemble(&run), (Class::Raw, 8 * run.len() as u32), keeps);
            view.pieces.push((start.wrapping_sub(origin) as i64, seen));
        }
        Some(view)
    }

    /// After the original has gone wrong, ends it at its last call that need not have returned.
    /// With such a callee the input is a good one. Gives whether there was such a call.
    pub(super) fn stop_at_last_call(&mut self) -> bool {
        let may_stop = |event: &Event| event.effects.may_not_return;
        let Some(last) = self.events.iter().rposition(may_stop) else { return false };
        self.events.truncate(last + 1);
        self.events[last].is_last = true;
        true
    }
}
