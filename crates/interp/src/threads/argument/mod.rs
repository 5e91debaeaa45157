//! The arguments of a kernel, and their place in memory.

mod parse;

use crate::memory::{Allocation, Byte, Kind, Memory};
use crate::stop::Step;
use crate::word::Word;

/// What sort of parameter an [`Argument`] suits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgumentKind {
    /// An integer, or a vector of them.
    Int,
    /// A float, or a vector of them.
    Float,
    /// A struct, an array or raw bytes, by value.
    Bytes,
    /// A pointer to a buffer.
    Buffer,
    /// A pointer to local memory.
    Local,
}

/// The value of a kernel's argument, with the buffers that it points to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    kind: ArgumentKind,
    /// Little-endian, with 8 zeros for each pointer.
    bytes: Vec<u8>,
    align: usize,
    pointers: Vec<(usize, Pointee)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Pointee {
    Buffer(Argument),
    Local(u64),
}

/// An [`Argument`] in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placed {
    /// What it is.
    pub kind: ArgumentKind,
    /// The address of its value.
    pub address: Word,
    /// The size of its value.
    pub size: u64,
    /// The buffers that it leads to, in the order of its text. Local memory is left out.
    pub buffers: Vec<Word>,
    /// The size of the local memory that it leads to.
    pub local_bytes: u64,
}

/// The alignment of a buffer. CUDA promises this much, and OpenCL half of it.
const BUFFER_ALIGN: u64 = 256;

impl Argument {
    /// A value with these little-endian bytes, for a parameter of any type of that size.
    pub fn value(bytes: Vec<u8>) -> Self {
        Self { kind: ArgumentKind::Bytes, bytes, align: 1, pointers: Vec::new() }
    }

    /// A pointer to a buffer that holds `bytes`.
    pub fn buffer(bytes: Vec<u8>) -> Self {
        Self::pointer(ArgumentKind::Buffer, Pointee::Buffer(Self::value(bytes)))
    }

    /// A pointer to `size` bytes of local memory.
    pub fn local(size: u64) -> Self {
        Self::pointer(ArgumentKind::Local, Pointee::Local(size))
    }

    fn pointer(kind: ArgumentKind, pointee: Pointee) -> Self {
        Self { kind, bytes: vec![0; 8], align: 8, pointers: vec![(0, pointee)] }
    }

    /// What a variable is set to: the contents if this is a buffer, or else the value.
    pub(crate) fn contents(&self) -> &Self {
        match (self.kind, self.pointers.first()) {
            (ArgumentKind::Buffer, Some((_, Pointee::Buffer(contents)))) => contents,
            _ => self,
        }
    }

    pub(crate) fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// The bytes of the value and of the buffers that it leads to.
    pub fn total_size(&self) -> u64 {
        let buffers = self.pointers.iter().map(|(_, pointee)| match pointee {
            Pointee::Buffer(contents) => contents.total_size(),
            Pointee::Local(_) => 0,
        });
        self.size() + buffers.sum::<u64>()
    }

    /// Puts the value in an object of its own.
    pub(crate) fn place(&self, memory: &mut Memory) -> Step<Placed> {
        // The alignment of a struct's type may be more than that of its fields.
        let align = if self.kind == ArgumentKind::Bytes { BUFFER_ALIGN } else { self.align as u64 };
        let what = Allocation { kind: Kind::Global, size: self.size(), fill: Byte::ZERO };
        let address = memory.allocate_shared(what, align)?;
        memory.write_over_zeros(address, &self.bytes)?;
        self.place_pointees(memory, address)
    }

    /// Writes the value at `address`, which has room for it.
    pub(crate) fn write_at(&self, memory: &mut Memory, address: Word) -> Step<Placed> {
        memory.write_plain(address, &self.bytes)?;
        self.place_pointees(memory, address)
    }

    /// Makes what the pointers of the value at `address` lead to, and sets them.
    fn place_pointees(&self, memory: &mut Memory, address: Word) -> Step<Placed> {
        let mut placed =
            Placed { kind: self.kind, address, size: self.size(), buffers: vec![], local_bytes: 0 };
        for (offset, pointee) in &self.pointers {
            let what = match *pointee {
                Pointee::Local(size) => Allocation { kind: Kind::Local, size, fill: Byte::UNDEF },
                Pointee::Buffer(ref contents) => {
                    Allocation { kind: Kind::Global, size: contents.size(), fill: Byte::ZERO }
                }
            };
            let pointer = memory.allocate_shared(what, BUFFER_ALIGN)?;
            memory.write(address.offset(*offset as u64), memory.scatter(pointer, 8))?;
            if let Pointee::Buffer(contents) = pointee {
                placed.buffers.push(pointer);
                memory.write_over_zeros(pointer, &contents.bytes)?;
                placed.buffers.extend(contents.place_pointees(memory, pointer)?.buffers);
            } else {
                placed.local_bytes += what.size;
            }
        }
        Ok(placed)
    }

    /// Adds a field, where C would put it.
    fn push(&mut self, field: Self) {
        let start = self.bytes.len().next_multiple_of(field.align);
        self.bytes.resize(start, 0);
        self.bytes.extend(field.bytes);
        self.align = self.align.max(field.align);
        self.pointers.extend(field.pointers.into_iter().map(|(at, pointee)| (start + at, pointee)));
    }
}
