//! The memory model that every form shares.
//!
//! Memory is a set of objects. A pointer is an address and the tag of the object that it was
//! derived from, and may only reach that object, while it lives. Each byte carries its own `undef`
//! bits and tag, so poison, padding and pointers survive being copied in pieces.
//!
//! Memory knows nothing of threads: each thread of a machine has its own registers and list of
//! stack objects, and they all use one `Memory`.

mod addresses;
mod object;
#[cfg(test)]
mod tests;

pub(crate) use addresses::Addresses;
pub(crate) use object::{Byte, Kind, Object};

use crate::choices::mix;
use crate::stop::{Limit, Step, exceeded, undefined};
use crate::word::{Tag, Word};

/// Whether an access reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    Write,
    /// Neither: the bytes only have to exist, as for a reference.
    Refer,
}

impl std::fmt::Display for Intent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Refer => "reference",
        })
    }
}

/// What a new object is like.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allocation {
    pub kind: Kind,
    pub size: u64,
    pub fill: Byte,
}

#[derive(Debug)]
pub(crate) struct Memory {
    objects: Vec<Object>,
    /// Slots of local objects that have ended, and the first that was never used.
    spare: Vec<u32>,
    unused: usize,
    /// Whether slots are reused. If not, ended objects keep their bounds.
    recycle: bool,
    /// Objects above this size are paged.
    densest: u64,
    /// The objects that `place` made, apart from constants and code.
    placed: Vec<Tag>,
    /// The objects of [`Kind::Local`].
    locals: Vec<Tag>,
    pub addresses: Addresses,
    big_endian: bool,
    used: u64,
    limit: u64,
}

/// The host's bytes for an object's header and its arrays' allocations.
const OBJECT_COST: u64 = 2 * size_of::<Object>() as u64 + 96;

impl Memory {
    /// Memory for one long run.
    pub fn for_program(big_endian: bool, limit: u64) -> Self {
        Self { recycle: true, densest: 1 << 24, ..Self::for_short_runs(big_endian, limit) }
    }

    /// Memory for kernels, whose large buffers are used in full.
    pub fn for_kernels(big_endian: bool, limit: u64) -> Self {
        Self { densest: limit / object::BYTE_COST, ..Self::for_program(big_endian, limit) }
    }

    /// Memory for many short runs, with a [`clear`](Self::clear) between them.
    pub fn for_short_runs(big_endian: bool, limit: u64) -> Self {
        Self {
            objects: Vec::new(),
            spare: Vec::new(),
            unused: 2,
            recycle: false,
            densest: 1 << 11,
            placed: Vec::new(),
            locals: Vec::new(),
            addresses: Addresses::default(),
            big_endian,
            used: 0,
            limit,
        }
    }

    /// Forgets every object that could have changed.
    pub fn clear(&mut self) {
        let placed = std::mem::take(&mut self.placed);
        for slot in (2..self.unused).step_by(2).chain(placed.iter().map(|tag| tag.slot())) {
            self.forget(Tag(slot as u32));
        }
        (self.unused, self.addresses) = (2, Addresses::default());
        self.spare.clear();
        self.locals.clear();
        // A run that reached the limit must leave nothing behind that counts against the next.
        if self.used > self.limit / 4 {
            (self.objects, self.used) = (Vec::new(), 0);
        }
    }

    /// Makes an object's slot vacant.
    pub fn forget(&mut self, tag: Tag) {
        self.end(tag.slot());
        (self.objects[tag.slot()].tag, self.objects[tag.slot()].kind) = (Tag::NONE, Kind::Vacant);
    }

    pub fn is_big_endian(&self) -> bool {
        self.big_endian
    }

    /// Counts `bytes` of the host's memory against the limit.
    pub fn charge(&mut self, bytes: u64) -> Step {
        self.used = self.used.saturating_add(bytes);
        if self.used > self.limit { exceeded(Limit::Memory) } else { Ok(()) }
    }

    /// Takes back a [`charge`](Self::charge).
    pub fn refund(&mut self, bytes: u64) {
        self.used -= bytes;
    }

    /// How much more may be charged.
    pub fn left(&self) -> u64 {
        self.limit.saturating_sub(self.used)
    }

    /// Fails at once if writing `size` bytes to a paged object could never fit the limit.
    pub fn afford(&self, size: u64) -> Step {
        let too_large = size > self.densest && size > self.limit / size_of::<Byte>() as u64;
        if too_large { exceeded(Limit::Memory) } else { Ok(()) }
    }

    /// A new stack or heap object.
    #[inline]
    pub fn allocate(&mut self, what: Allocation, pointer_bits: u32, align: u64) -> Step<Word> {
        let base = self.addresses.take(what.kind, pointer_bits, what.size, align)?;
        self.allocate_at(base, what)
    }

    /// A new object that a host gives to a launch. It lies in the heap, far from the next, and
    /// can't be freed.
    pub fn allocate_shared(&mut self, what: Allocation, align: u64) -> Step<Word> {
        let base = self.addresses.take(Kind::Heap, 64, what.size.saturating_add(1 << 32), align)?;
        self.allocate_at(base, what)
    }

    /// A new object at an address that the caller has chosen.
    #[inline]
    pub fn allocate_at(&mut self, base: u64, what: Allocation) -> Step<Word> {
        let tag = match self.spare.pop() {
            Some(slot) => self.objects[slot as usize].tag.reused(),
            None => Tag(self.unused as u32),
        };
        self.create(Word::tagged(base, tag), what)?;
        self.unused = self.unused.max(tag.slot() + 2);
        Ok(Word::tagged(base, tag))
    }

    /// Makes the object of a global or made-up tag, which starts at `start`.
    pub fn place(&mut self, start: Word, what: Allocation) -> Step {
        self.create(start, what)?;
        if what.fill == Byte::LAZY || !matches!(what.kind, Kind::Constant | Kind::Code) {
            self.placed.push(start.tag);
        }
        Ok(())
    }

    #[inline]
    fn create(&mut self, start: Word, Allocation { kind, size, fill }: Allocation) -> Step {
        let slot = start.tag.slot();
        if slot >= self.objects.len() {
            if slot >= Tag::SLOTS - 4 {
                return exceeded(Limit::Memory);
            }
            self.charge((slot + 1 - self.objects.len()) as u64 * OBJECT_COST)?;
            self.objects.resize_with(slot + 1, Object::default);
        }
        let densest = if kind == Kind::Constant { 1 << 24 } else { self.densest };
        let fits = self.used + size.min(densest) * object::BYTE_COST <= self.limit / 2;
        let dense =
            if size <= densest && fill != Byte::LAZY && (fits || size < 256) { size } else { 0 };
        if let Err(limit) = self.charge(dense * object::BYTE_COST) {
            self.used -= dense * object::BYTE_COST;
            return Err(limit);
        }
        let object = &mut self.objects[slot];
        (object.tag, object.base, object.size, object.kind) = (start.tag, start.bits, size, kind);
        object.reset(dense as usize, fill);
        self.set_live(start.tag, true);
        if kind == Kind::Local {
            self.locals.push(start.tag);
        }
        Ok(())
    }

    /// Makes local memory uninitialised for the next group, and gives the bytes that this set.
    pub fn renew_local_memory(&mut self) -> u64 {
        let count = self.locals.len();
        let renew = |index: usize| {
            self.refill(self.locals[index], Byte::UNDEF);
            self.objects[self.locals[index].slot()].bits.len() as u64
        };
        (0..count).map(renew).sum()
    }

    /// Starts or ends the lifetime of an object that keeps its storage.
    #[inline]
    pub fn set_live(&mut self, tag: Tag, live: bool) {
        let object = &mut self.objects[tag.slot()];
        object.live = live;
        object.readable = if live && !self.big_endian { object.bits.len() as u64 } else { 0 };
        object.writable = if object.kind == Kind::Constant { 0 } else { object.readable };
    }

    /// Ends an object for good.
    #[inline]
    pub fn release(&mut self, tag: Tag) {
        self.end(tag.slot());
        if self.recycle && tag.is_local() {
            self.spare.push(tag.slot() as u32);
        }
    }

    #[inline]
    fn end(&mut self, slot: usize) {
        let object = &mut self.objects[slot];
        self.used -= object.cost();
        (object.live, object.readable, object.writable) = (false, 0, 0);
        if object.bits.capacity() > 64 {
            (object.bits, object.undef, object.tags) = Default::default();
        }
        object.reset(0, Byte::UNDEF);
    }

    /// Sets every byte of an object.
    pub fn refill(&mut self, tag: Tag, fill: Byte) {
        let object = &mut self.objects[tag.slot()];
        self.used -= object.cost();
        // Little of a large object is written between one outside call and the next.
        let paged = fill == Byte::LAZY && object.size > 32;
        object.reset(if paged { 0 } else { object.bits.len() }, fill);
        self.used += object.cost();
        if paged {
            (object.readable, object.writable) = (0, 0);
        }
    }

    /// Gives a made-up object new bounds.
    pub fn resize(&mut self, tag: Tag, base: u64, size: u64) {
        let object = &mut self.objects[tag.slot()];
        (object.base, object.size) = (base, size);
    }

    /// The object with this tag, unless it isn't made yet or its slot was reused.
    #[inline(always)]
    pub fn object(&self, tag: Tag) -> Option<&Object> {
        let is_its = |object: &&Object| object.tag == tag || object.tag == tag.unmarked();
        self.objects.get(tag.slot()).filter(|object| is_its(object) && tag != Tag::NONE)
    }

    /// A hash of all that a run can change: which objects live, and what was written to them.
    pub fn digest(&self) -> u64 {
        let is_variable =
            |object: &&Object| object.live && !matches!(object.kind, Kind::Constant | Kind::Code);
        let mut hash = 0;
        for object in self.objects.iter().filter(is_variable) {
            hash = mix(hash, object.tag.0.into());
            for (address, Byte { bits, undef, tag }) in object.written() {
                let byte = u64::from(tag.0) << 16 | u64::from(undef) << 8 | u64::from(bits);
                hash = mix(mix(hash, address), byte);
            }
        }
        hash
    }

    /// The globals and made-up objects that this run has touched.
    pub fn placed(&self) -> &[Tag] {
        &self.placed
    }

    /// The live object that holds `address`, or ends there.
    pub fn find(&self, address: u64) -> Option<Tag> {
        let holds = |object: &&Object| object.live && object.spans(address, 0);
        self.objects.iter().find(holds).map(|object| object.tag)
    }

    /// How many objects [`find`](Self::find) looks through.
    pub fn slots(&self) -> usize {
        self.objects.len()
    }

    /// The common case of a load of `N` bytes: all is in order, and the bytes share one tag.
    #[inline(always)]
    pub fn try_load<const N: usize>(&self, pointer: Word, align: u64) -> Option<Word> {
        let object = self.objects.get(pointer.tag.slot())?;
        let at = object.fast_offset::<N>(pointer, align, object.readable)?;
        let tags: &[u32; N] = object.tags.get(at..)?.first_chunk()?;
        let tag = Tag(tags[0]);
        if tags.iter().fold(0, |differ, other| differ | (other ^ tag.0)) != 0 || tag == Tag::LAZY {
            return None;
        }
        let widen = |array: &[u8]| {
            let mut bytes = [0; 8];
            bytes[..N].copy_from_slice(array.get(at..at + N)?);
            Some(u64::from_le_bytes(bytes))
        };
        Some(Word { bits: widen(&object.bits)?, undef: widen(&object.undef)?, tag })
    }

    /// The common case of a store of `N` bytes.
    #[inline(always)]
    pub fn try_store<const N: usize>(
        &mut self,
        pointer: Word,
        align: u64,
        value: Word,
    ) -> Option<()> {
        let object = self.objects.get_mut(pointer.tag.slot())?;
        let at = object.fast_offset::<N>(pointer, align, object.writable)?;
        object.bits.get_mut(at..at + N)?.copy_from_slice(&value.bits.to_le_bytes()[..N]);
        object.undef.get_mut(at..at + N)?.copy_from_slice(&value.undef.to_le_bytes()[..N]);
        object.tags.get_mut(at..at + N)?.fill(value.tag.0);
        Some(())
    }

    /// Whether `size` bytes at `pointer` may be accessed, or why not.
    pub fn validate(&self, pointer: Word, size: u64, align: u64, intent: Intent) -> Step<&Object> {
        let bytes = if size == 1 { "byte" } else { "bytes" };
        let fault = |place: &str| undefined(format!("a {intent} of {size} {bytes} {place}"));
        let Some(object) = self.object(pointer.tag) else {
            return fault(match pointer {
                _ if pointer.is_poison() => "through a poison pointer",
                _ if pointer.undef != 0 => "through an uninitialised pointer",
                _ if pointer.tag.is_object() => "in an object whose lifetime has ended",
                _ if pointer.bits < 1 << 12 => "through a null pointer",
                _ => "through a pointer to no object",
            });
        };
        if !object.live {
            let freed = object.kind != Kind::Stack;
            return fault(if freed {
                "in freed memory"
            } else {
                "in a stack object outside its lifetime"
            });
        }
        if !object.spans(pointer.bits, size) {
            let offset = pointer.bits.wrapping_sub(object.base) as i64;
            return fault(&format!("at offset {offset} of an object of size {}", object.size));
        }
        if pointer.bits & (align - 1) != 0 {
            return fault(&format!("at an address that is not aligned to {align}"));
        }
        if intent == Intent::Write && object.kind == Kind::Constant {
            return fault("to a constant");
        }
        Ok(object)
    }

    /// The word that `bytes`, at most eight in order of address, stand for.
    pub fn assemble(&self, bytes: &[Byte]) -> Word {
        let last = bytes.len() - 1;
        let nth = |index: usize| bytes[if self.big_endian { last - index } else { index }].word();
        (0..=last).fold(Word::new(0), |word, index| word.joined(8 * index as u32, nth(index)))
    }

    /// The `size` bytes of `word`, in order of address.
    pub fn scatter(&self, word: Word, size: u64) -> impl Iterator<Item = Byte> + use<> {
        let big_endian = self.big_endian;
        (0..size)
            .map(move |index| Byte::of(word, if big_endian { size - 1 - index } else { index }))
    }

    /// Writes bytes at a pointer that has been validated for them.
    pub fn write(&mut self, pointer: Word, bytes: impl IntoIterator<Item = Byte>) -> Step {
        for (address, byte) in (pointer.bits..).zip(bytes) {
            let object = &mut self.objects[pointer.tag.slot()];
            let before = object.cost();
            object.set(address, byte);
            let grown = object.cost() - before;
            self.charge(grown)?;
        }
        Ok(())
    }

    /// Writes well-defined bytes at a pointer that has been validated for them.
    pub fn write_plain(&mut self, pointer: Word, bytes: &[u8]) -> Step {
        if !self.objects[pointer.tag.slot()].is_dense() {
            return self.write(pointer, bytes.iter().map(|&bits| Byte { bits, ..Byte::ZERO }));
        }
        self.fill(pointer, bytes.len() as u64, Byte::ZERO)?;
        let object = &mut self.objects[pointer.tag.slot()];
        object.bits[(pointer.bits - object.base) as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    /// Like [`write_plain`](Self::write_plain), for a new object of zeros. Runs of zeros cost
    /// nothing, and what could never fit the limit fails at once.
    pub fn write_over_zeros(&mut self, pointer: Word, bytes: &[u8]) -> Step {
        const RUN: usize = 1 << 12;
        let runs = (0..).step_by(RUN).zip(bytes.chunks(RUN));
        let runs: Vec<_> = runs.filter(|(_, run)| **run != [0; RUN][..run.len()]).collect();
        let cost = (runs.len().saturating_sub(1) * RUN) as u64 / object::PAGE * object::PAGE_COST;
        if !self.objects[pointer.tag.slot()].is_dense() && cost > self.left() {
            return exceeded(Limit::Memory);
        }
        runs.into_iter().try_for_each(|(start, run)| self.write_plain(pointer.offset(start), run))
    }

    /// The bytes of an object, with `None` for `undef` and poison.
    pub fn contents(&self, tag: Tag) -> Vec<Option<u8>> {
        let Some(object) = self.object(tag) else { return Vec::new() };
        let byte = |offset| object.get(object.base + offset).word().bits().map(|bits| bits as u8);
        (0..object.size).map(byte).collect()
    }

    /// Sets `size` bytes at a pointer that has been validated for them.
    pub fn fill(&mut self, pointer: Word, size: u64, byte: Byte) -> Step {
        let object = &mut self.objects[pointer.tag.slot()];
        if !object.is_dense() {
            return self.write(pointer, (0..size).map(|_| byte));
        }
        let start = (pointer.bits - object.base) as usize;
        let range = start..start + size as usize;
        object.bits[range.clone()].fill(byte.bits);
        object.undef[range.clone()].fill(byte.undef);
        object.tags[range].fill(byte.tag.0);
        Ok(())
    }

    /// The common case of a copy between validated pointers: two dense objects.
    pub fn try_copy(&mut self, to: Word, from: Word, size: u64) -> Option<()> {
        let [to_object, from_object] =
            self.objects.get_disjoint_mut([to.tag.slot(), from.tag.slot()]).ok()?;
        if !to_object.is_dense() || !from_object.is_dense() || from_object.is_lazy() {
            return None;
        }
        let range = |start: u64| start as usize..(start + size) as usize;
        let (to, from) = (range(to.bits - to_object.base), range(from.bits - from_object.base));
        to_object.bits[to.clone()].copy_from_slice(&from_object.bits[from.clone()]);
        to_object.undef[to.clone()].copy_from_slice(&from_object.undef[from.clone()]);
        to_object.tags[to].copy_from_slice(&from_object.tags[from]);
        Some(())
    }
}

impl Object {
    #[inline(always)]
    fn fast_offset<const N: usize>(&self, pointer: Word, align: u64, open: u64) -> Option<usize> {
        let offset = pointer.bits.wrapping_sub(self.base);
        // The arrays' own bounds checks cover the last byte.
        (self.tag == pointer.tag && offset < open && pointer.bits & (align - 1) == 0)
            .then_some(offset as usize)
    }
}
