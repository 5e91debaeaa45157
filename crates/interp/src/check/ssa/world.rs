//! The world outside the function under test: its memory, and the callees that aren't run.

use hashbrown::{HashMap, HashSet};

use super::compare::Mismatch;
use super::event::Event;
use super::feedback::Feedback;
use super::input::{Input, Place};
use super::readers::Readings;
use super::survey::Values;
use super::unmodelled::Facts;
use crate::choices::{Choices, mix};
use crate::memory::{Allocation, Byte, Kind, Memory};
use crate::ssa::machine::Symbols;
use crate::ssa::rule::Expectation;
use crate::ssa::shape::Class;
use crate::ssa::value::{Doubt, Nondeterminism, Role};
use crate::stop::Step;
use crate::word::{Tag, Word};

#[derive(Debug, Default)]
pub(super) struct World {
    pub nondeterminism: Nondeterminism,
    pub symbols: Symbols,
    pub input: Input,
    pub feedback: Feedback,
    /// The size of a pointer in memory.
    pub pointer_bytes: u64,
    /// Whether a variable got its initial bytes.
    pub(super) initialised: bool,
    /// What the original did.
    pub(super) events: Vec<Event>,
    /// The original's calls that write nothing.
    pub(super) readings: Readings,
    /// The address and the size of the original's `!invariant.load`s.
    pub invariant: Vec<(Word, u64)>,
    /// What is said of each call, beside what the runs enforce.
    pub facts: Vec<Facts>,
    /// The variables that nothing can read.
    pub unread: HashSet<Tag>,
    /// The values of the variables that can't have just any.
    pub possible: HashMap<Tag, Values>,
    /// Whether other threads act at each atomic access, and whether a run has come to one.
    pub others_run: bool,
    pub has_atomics: bool,
    /// Whether the original tries each value of a frozen byte.
    pub enumerates_bytes: bool,
    pub run: RunState,
}

/// What the outside world knows of the current run.
#[derive(Debug, Default)]
pub(super) struct RunState {
    /// How many events there have been.
    pub(super) events: u32,
    /// The last event that overwrote all public memory.
    pub(super) epoch: u32,
    /// The last events that overwrote any public memory, and memory that the code can't reach.
    pub(super) last_public_write: u32,
    pub(super) last_hidden_write: u32,
    /// The objects that were overwritten on their own: each one's name, and the event.
    pub(super) overwritten: HashMap<Tag, (u64, u32)>,
    /// Private objects that a callee has kept a pointer to.
    pub(super) escaped: Vec<Tag>,
    /// Objects that no callee may write.
    pub unwritten: Vec<Tag>,
    /// Objects whose contents matter to the caller although they are private, and the reverse.
    pub seen_at_exit: Vec<Tag>,
    pub unseen_at_exit: Vec<Tag>,
    /// The replacement's local for each of the original's.
    pub(super) partners: HashMap<Tag, Tag>,
    /// Calls that can't write, and are known to return because they have returned before.
    pub(super) returned: HashSet<u64>,
    /// The value that the replacement has shown for each of the original's frozen ones.
    pub(super) frozen: HashMap<Tag, u64>,
    /// Some bytes that the replacement has written and the original had not, with the same value.
    pub(super) rewritten: Vec<(Tag, i64)>,
    pub(super) mismatch: Option<Mismatch>,
    /// The first promise that the replacement has broken, if it is to go on as if it had not.
    pub(super) breach: Option<Breach>,
    /// The first difference that it has shown and that can't be judged.
    pub unjudged: Option<String>,
    /// Counts the atomic accesses, at which a loop may be waiting for another thread.
    pub atomics: u64,
    /// Whether the last event is one that nothing follows.
    pub(super) finished: bool,
    /// The callees with bodies whose effects were made up.
    pub skipped_bodies: Vec<Tag>,
}

/// Undefined behaviour of the replacement, which is only reported if nothing else differs.
#[derive(Clone, Debug)]
pub(super) struct Breach {
    pub cause: String,
    pub doubt: Option<Doubt>,
    pub callee: Option<Tag>,
}

impl World {
    pub(super) fn begin(&mut self, role: Role, choices: Choices) {
        self.nondeterminism = Nondeterminism::new(role, choices);
        self.run = RunState::default();
        self.feedback.begin(role);
        self.input.is_first_visit = true;
        self.readings.rewind();
        if role == Role::Original {
            self.nondeterminism.enumerates_bytes = self.enumerates_bytes;
            self.events.clear();
            self.readings.clear();
            self.invariant.clear();
            self.has_atomics = false;
        }
    }

    pub fn breach(&mut self, cause: impl Into<String>, doubt: Option<Doubt>) {
        self.run.breach.get_or_insert_with(|| Breach { cause: cause.into(), doubt, callee: None });
    }

    /// Notes a doubt that holds for the whole run so far too.
    pub fn doubt_all(&mut self, doubt: Doubt) {
        self.nondeterminism.doubt.get_or_insert(doubt);
        self.events.iter_mut().for_each(|event| event.doubt = Some(doubt));
        self.run.mismatch.iter_mut().for_each(|mismatch| mismatch.doubt = Some(doubt));
    }

    /// A doubt, if the input gives an internal variable a value that the module never stores in it.
    pub fn doubt_about_variables(&self) -> Option<Doubt> {
        self.input.sites.iter().find_map(|site| {
            let Place::Memory(object, ..) = site.place else { return None };
            match self.possible.get(&object)? {
                values if values.numbers.contains(&site.value.bits) => None,
                Values { has_others: false, .. } => Some(Doubt::BrokenPromise),
                _ => {
                    Some(Doubt::Approximation("a pass may know the values of an internal variable"))
                }
            }
        })
    }

    pub fn event_count(&self) -> u64 {
        self.run.events.into()
    }

    /// Whether only the running code knows of this object, until it hands out a pointer.
    pub fn is_private(&self, tag: Tag) -> bool {
        tag.is_local() || tag.as_made_up().is_some_and(|index| self.input.objects[index].unique)
    }

    /// The address that offsets in an object are counted from.
    pub(super) fn origin(&self, memory: &Memory, tag: Tag) -> u64 {
        match (tag.as_made_up(), self.symbols.get(tag)) {
            (Some(index), _) => self.input.objects[index].origin,
            (_, Some((_, address))) => address.bits,
            _ => memory.object(tag).map_or(0, |object| object.base),
        }
    }

    /// The name of an object that both sides share.
    pub(super) fn shared_name(&self, tag: Tag) -> u64 {
        tag.as_made_up().map_or(tag.0.into(), |index| self.input.objects[index].name)
    }

    /// The key of an object's unwritten bytes, and the event that they date from.
    pub(super) fn region(&self, memory: &Memory, tag: Tag) -> (u64, u32) {
        let own = self.run.overwritten.get(&tag).copied();
        let (name, epoch) = own.unwrap_or_else(|| (self.shared_name(tag), 0));
        let constant = memory.object(tag).is_some_and(|object| object.kind == Kind::Constant);
        let epoch =
            if constant || self.is_private(tag) { epoch } else { epoch.max(self.run.epoch) };
        (mix(name, epoch.into()), epoch)
    }

    /// Gives a variable its initial bytes in this input.
    pub fn initialise(&mut self, global: Tag, bytes: impl Iterator<Item = Byte>) {
        self.initialised = true;
        self.input.decide(mix(self.shared_name(global), 0), 0, bytes);
    }

    /// Replaces the lazy ones among `bytes`, at most eight, which were read at `pointer`.
    pub fn supply(
        &mut self,
        memory: &Memory,
        pointer: Word,
        bytes: &mut [Byte],
        want: Expectation,
    ) -> Step {
        let pointer = pointer.unmarked();
        let (region, epoch) = self.region(memory, pointer.tag);
        let start = pointer.bits.wrapping_sub(self.origin(memory, pointer.tag)) as i64;
        let look_up = |input: &Input, bytes: &mut [Byte]| {
            for (offset, byte) in (start..).zip(bytes).filter(|(_, byte)| **byte == Byte::LAZY) {
                *byte = input.byte(region, offset);
            }
        };
        look_up(&self.input, bytes);
        if bytes.contains(&Byte::LAZY) {
            let whole = bytes.iter().all(|&byte| byte == Byte::LAZY);
            let want =
                if whole { want } else { Expectation::plain(Class::Int, 8 * bytes.len() as u32) };
            // A narrower read at the same place may have a site already.
            let key = mix(region, start as u64);
            let key = if whole { key } else { mix(key, bytes.len() as u64) };
            let value = self.input.value(key, Place::Memory(pointer.tag, start, epoch), want)?;
            self.input.decide(region, start, memory.scatter(value, bytes.len() as u64));
            look_up(&self.input, bytes);
        }
        Ok(())
    }

    /// Makes sure that a made-up object is in `memory`. For the original, it grows to hold the
    /// `size` bytes at `pointer`.
    pub fn reach(&mut self, memory: &mut Memory, pointer: Word, size: u64) -> Step {
        let Some(index) = pointer.tag.as_made_up() else { return Ok(()) };
        let object = &mut self.input.objects[index];
        let near = pointer.bits.abs_diff(object.origin) <= object.reach && size <= object.reach;
        let may_grow = near && (size > 0 || !object.has_given_bounds);
        if self.nondeterminism.role == Role::Original && may_grow {
            object.start = object.start.min(pointer.bits);
            object.end = object.end.max(pointer.bits + size);
        }
        let (start, size) = (object.start, object.end - object.start);
        if memory.object(pointer.tag).is_none() {
            let what = Allocation { kind: Kind::MadeUp, size, fill: Byte::LAZY };
            return memory.place(Word::tagged(start, pointer.tag.unmarked()), what);
        }
        memory.resize(pointer.tag, start, size);
        Ok(())
    }

    /// The made-up object that `address` is near.
    pub fn made_up_at(&self, address: u64) -> Option<Tag> {
        let mut objects = self.input.objects.iter();
        objects.position(|object| address.abs_diff(object.origin) <= object.reach).map(Tag::made_up)
    }
}
