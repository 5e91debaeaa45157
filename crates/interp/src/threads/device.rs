//! The memory model, for a form whose pointers are plain numbers.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::argument::{Argument, Placed};
use crate::memory::{Allocation, Byte, Intent, Kind, Memory};
use crate::stop::Stop;
use crate::word::{Tag, Word};

/// Up to 64 bits, some of which may be uninitialised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    /// Zero where `undef` is set.
    pub value: u64,
    /// The bits that nothing has set.
    pub undef: u64,
}

impl Bits {
    /// No bit is set.
    pub const UNDEF: Self = Self { value: 0, undef: u64::MAX };

    /// A well-defined value.
    #[inline(always)]
    pub const fn new(value: u64) -> Self {
        Self { value, undef: 0 }
    }
}

/// Who can reach an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// One thread. It starts uninitialised.
    Private,
    /// One group. It starts uninitialised in each.
    Local,
    /// Every thread. It starts as zeros.
    Global,
    /// Every thread, to read. It starts as zeros.
    Constant,
}

/// Bytes of an object that an access may touch.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pointer: Word,
    storage: Storage,
}

impl Location {
    /// Who can reach the object.
    pub fn storage(self) -> Storage {
        self.storage
    }
}

/// Objects that are found by their address. The caller leaves gaps between them, so that an access
/// that runs off one doesn't land in the next.
#[derive(Debug)]
pub struct Device {
    memory: Memory,
    objects: BTreeMap<u64, (Tag, Rc<str>)>,
    /// The objects of the last few accesses.
    recent: [Tag; 4],
    detector_bytes: u64,
}

impl Device {
    /// Empty memory that takes at most `limit` bytes of the host's.
    pub fn new(limit: u64) -> Self {
        let (memory, recent) = (Memory::for_kernels(false, limit), [Tag::NONE; 4]);
        Self { memory, objects: BTreeMap::new(), recent, detector_bytes: 0 }
    }

    /// Makes an object at an `address` below 2⁵⁶, which reports call `name`.
    pub fn allocate(
        &mut self,
        address: u64,
        size: u64,
        storage: Storage,
        name: Rc<str>,
    ) -> Result<(), Stop> {
        let (kind, fill) = match storage {
            Storage::Private => (Kind::Stack, Byte::UNDEF),
            Storage::Local => (Kind::Local, Byte::UNDEF),
            Storage::Global => (Kind::Global, Byte::ZERO),
            Storage::Constant => (Kind::Constant, Byte::ZERO),
        };
        let pointer = self
            .memory
            .allocate_at(address, Allocation { kind, size, fill })
            .map_err(|stop| *stop)?;
        self.objects.insert(address, (pointer.tag, name));
        Ok(())
    }

    /// Ends the object that starts at `address`.
    pub fn free(&mut self, address: u64) {
        if let Some((tag, _)) = self.objects.remove(&address) {
            self.memory.release(tag);
        }
    }

    /// Puts an argument's value and its buffers in memory, above 2⁵⁶.
    pub fn place(&mut self, argument: &Argument, name: &str) -> Result<Placed, Stop> {
        let placed = argument.place(&mut self.memory).map_err(|stop| *stop)?;
        self.objects.insert(placed.address.bits, (placed.address.tag, name.into()));
        self.register(&placed, name);
        Ok(placed)
    }

    /// Sets the first bytes of the object at `address` to the contents of a buffer, or to any
    /// other argument's value. The object itself is the first of the result's buffers.
    pub fn set(&mut self, address: u64, value: &Argument) -> Result<Placed, Stop> {
        let (value, name) = (value.contents(), self.describe(address, false));
        let location = self.reach(address, value.size(), Intent::Read).map_err(|_| {
            Stop::BadLaunch(format!("{name} has fewer than {} bytes", value.size()))
        })?;
        let mut placed =
            value.write_at(&mut self.memory, location.pointer).map_err(|stop| *stop)?;
        self.register(&placed, &format!("a buffer of {name}"));
        placed.buffers.insert(0, location.pointer);
        Ok(placed)
    }

    fn register(&mut self, placed: &Placed, name: &str) {
        for (nth, buffer) in placed.buffers.iter().enumerate() {
            let name = if placed.buffers.len() == 1 {
                name.into()
            } else {
                format!("buffer {nth} of {name}")
            };
            self.objects.insert(buffer.bits, (buffer.tag, name.into()));
        }
    }

    /// The bytes of one of the buffers of a [`Placed`], with `None` for uninitialised ones.
    pub fn read(&self, buffer: Word) -> Vec<Option<u8>> {
        self.memory.contents(buffer.tag)
    }

    /// Makes local memory uninitialised for the next group, and gives the bytes that this set.
    pub fn renew_local_memory(&mut self) -> u64 {
        self.memory.renew_local_memory()
    }

    /// Counts the host's memory that is held elsewhere, in all, against the limit.
    pub fn charge(&mut self, total: u64) -> Result<(), Stop> {
        self.memory.refund(std::mem::replace(&mut self.detector_bytes, total));
        self.memory.charge(total).map_err(|stop| *stop)
    }

    /// The object that holds `address`, or else the nearest if one is near.
    fn nearest(&self, address: u64) -> Option<(Tag, &str)> {
        const NEAR: u64 = 1 << 31;
        let distance = |&(&base, &(tag, _)): &(&u64, &(Tag, Rc<str>))| {
            let size = self.memory.object(tag).map_or(0, |object| object.size);
            if base > address { base - address } else { (address - base + 1).saturating_sub(size) }
        };
        let (mut below, above) = (self.objects.range(..=address), self.objects.range(address..));
        let found = below.next_back().into_iter().chain(above.take(1)).min_by_key(distance)?;
        (distance(&found) < NEAR).then_some((found.1.0, &found.1.1))
    }

    /// Names the object at `address`, and the byte in it if `with_offset`.
    pub fn describe(&self, address: u64, with_offset: bool) -> String {
        match self.nearest(address).and_then(|(tag, name)| Some((self.memory.object(tag)?, name))) {
            Some((object, name)) if with_offset => {
                format!("byte {} of {name}", address.wrapping_sub(object.base))
            }
            Some((_, name)) => name.to_owned(),
            None => format!("the address {address:#x}"),
        }
    }

    /// The `size` bytes at `address`, if they may be read.
    #[inline]
    pub fn readable(&mut self, address: u64, size: u64) -> Result<Location, Stop> {
        self.reach(address, size, Intent::Read)
    }

    /// The `size` bytes at `address`, if they may be written.
    #[inline]
    pub fn writable(&mut self, address: u64, size: u64) -> Result<Location, Stop> {
        let location = self.reach(address, size, Intent::Write)?;
        if location.storage == Storage::Constant {
            return Err(Stop::Undefined(format!("a write to {}", self.describe(address, true))));
        }
        Ok(location)
    }

    #[inline]
    fn reach(&mut self, address: u64, size: u64, intent: Intent) -> Result<Location, Stop> {
        let location = |tag| {
            let object = self.memory.object(tag)?;
            let storage = match object.kind {
                Kind::Stack => Storage::Private,
                Kind::Local => Storage::Local,
                Kind::Constant => Storage::Constant,
                _ => Storage::Global,
            };
            let pointer = Word::tagged(address, tag);
            (object.is_live() && object.spans(address, size))
                .then_some(Location { pointer, storage })
        };
        if let Some(found) = self.recent.into_iter().find_map(location) {
            return Ok(found);
        }
        let below = self.objects.range(..=address).next_back();
        let Some(found) = below.and_then(|(_, &(tag, _))| location(tag)) else {
            return Err(self.miss(address, size, intent));
        };
        self.recent.rotate_right(1);
        self.recent[0] = found.pointer.tag;
        Ok(found)
    }

    #[cold]
    fn miss(&self, address: u64, size: u64, intent: Intent) -> Stop {
        let near = self.nearest(address);
        Stop::Undefined(match near.and_then(|(tag, name)| Some((self.memory.object(tag)?, name))) {
            Some((object, name)) => object.out_of_bounds(address, size, intent, name),
            None => format!("an out-of-bounds {intent} at {address:#x}, which is in no object"),
        })
    }

    /// Loads `size` bytes, from 1 to 8, at `offset` in a location that has room for them.
    #[inline]
    pub fn load(&self, location: Location, offset: u64, size: u64) -> Bits {
        let pointer = location.pointer.offset(offset);
        let whole = match size {
            2 => self.memory.try_load::<2>(pointer, 1),
            4 => self.memory.try_load::<4>(pointer, 1),
            8 => self.memory.try_load::<8>(pointer, 1),
            _ => None,
        };
        let word = whole.unwrap_or_else(|| {
            let object = self.memory.object(pointer.tag).expect("a location is in an object");
            let byte = |index| object.get(pointer.bits + index).word();
            (0..size).fold(Word::new(0), |word, index| word.joined(8 * index as u32, byte(index)))
        });
        Bits { value: word.bits, undef: word.undef }
    }

    /// Stores `size` bytes, from 1 to 8, at `offset` in a location that has room for them.
    #[inline]
    pub fn store(
        &mut self,
        location: Location,
        offset: u64,
        size: u64,
        bits: Bits,
    ) -> Result<(), Stop> {
        let pointer = location.pointer.offset(offset);
        let word = Word { bits: bits.value, undef: bits.undef, tag: Tag::NONE };
        let stored = match size {
            2 => self.memory.try_store::<2>(pointer, 1, word),
            4 => self.memory.try_store::<4>(pointer, 1, word),
            8 => self.memory.try_store::<8>(pointer, 1, word),
            _ => None,
        };
        let slowly = || self.memory.write(pointer, self.memory.scatter(word, size));
        stored.map_or_else(slowly, Ok).map_err(|stop| *stop)
    }
}
