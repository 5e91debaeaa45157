//! Boxes of bytes. Every read, write, copy and fill is of one: a plain span is a box of one row.

use std::sync::Arc;

use opencl_sys::*;

use super::Memory;
use crate::ffi::{Bytes, HostPointer};
use crate::queue::{Length, Work};
use crate::status::{Result, require};

/// Moving this many bytes takes about as long as waking a thread.
const SHORT_BYTES: usize = 64 << 10;

/// The size of a box in bytes, rows and slices, and the distances between its rows and its slices.
/// No offset in it overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    size: [usize; 3],
    pitches: [usize; 2],
}

impl Shape {
    pub fn row(bytes: usize) -> Self {
        Self { size: [bytes, 1, 1], pitches: [bytes; 2] }
    }

    /// A box that isn't empty. A pitch of zero leaves no gap.
    pub fn new(size: [usize; 3], [row, slice]: [usize; 2]) -> Result<Self> {
        let row = if row == 0 { size[0] } else { row };
        let rows = row.checked_mul(size[1]).ok_or(CL_INVALID_VALUE)?;
        let slice = if slice == 0 { rows } else { slice };
        let fits = row >= size[0] && slice >= rows && slice.checked_mul(size[2]).is_some();
        require(fits && !size.contains(&0), CL_INVALID_VALUE)?;
        Ok(Self { size, pitches: [row, slice] })
    }

    /// The same for a box of a buffer, whose slices must be whole rows.
    pub fn of_buffer(size: [usize; 3], pitches: [usize; 2]) -> Result<Self> {
        let shape = Self::new(size, pitches)?;
        require(shape.pitches[1].is_multiple_of(shape.pitches[0]), CL_INVALID_VALUE)?;
        Ok(shape)
    }

    pub fn size(self) -> [usize; 3] {
        self.size
    }

    pub fn pitches(self) -> [usize; 2] {
        self.pitches
    }

    /// The same box without gaps.
    pub fn packed(self) -> Self {
        let [bytes, rows, _] = self.size;
        Self { pitches: [bytes, bytes * rows], ..self }
    }

    /// The bytes of all slices, with the gap after the last.
    pub fn padded_bytes(self) -> usize {
        self.pitches[1] * self.size[2]
    }

    /// Where the box starts if its corner is at `origin`, and the bytes from there to its end.
    fn place(self, [x, y, z]: [usize; 3]) -> Option<(usize, usize)> {
        let ([row, slice], [bytes, rows, slices]) = (self.pitches, self.size);
        let start = x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?)?;
        Some((start, bytes + (rows - 1) * row + (slices - 1) * slice))
    }

    /// The offset of each row, in rising order.
    fn rows(self) -> impl Iterator<Item = usize> {
        let ([row, slice], [_, rows, slices]) = (self.pitches, self.size);
        (0..slices).flat_map(move |z| (0..rows).map(move |y| z * slice + y * row))
    }
}

/// A box in a memory object, which it keeps alive, or in the application's memory.
pub struct Region {
    /// From its first byte to its last.
    bytes: Bytes,
    pub shape: Shape,
    memory: Option<Arc<Memory>>,
}

impl Region {
    pub(super) fn of_memory(
        memory: &Arc<Memory>,
        origin: [usize; 3],
        shape: Shape,
    ) -> Result<Self> {
        let bytes = shape.place(origin).and_then(|(start, len)| memory.bytes.slice(start, len));
        Ok(Self { bytes: bytes.ok_or(CL_INVALID_VALUE)?, shape, memory: Some(Arc::clone(memory)) })
    }

    pub fn of_host(pointer: Option<HostPointer>, origin: [usize; 3], shape: Shape) -> Result<Self> {
        let (pointer, (start, len)) = pointer.zip(shape.place(origin)).ok_or(CL_INVALID_VALUE)?;
        let bytes = start.checked_add(len).and_then(|end| pointer.bytes(end).slice(start, len));
        Ok(Self { bytes: bytes.ok_or(CL_INVALID_VALUE)?, shape, memory: None })
    }

    pub fn address(&self) -> usize {
        self.bytes.address()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.len() == 0
    }

    fn length(&self) -> Length {
        if self.bytes.len() <= SHORT_BYTES { Length::Short } else { Length::Long }
    }

    /// Copies `source`, which has the same size, into this region now.
    pub(super) fn copy_now(&self, source: &Self) {
        let bytes = self.shape.size[0];
        for (to, from) in self.shape.rows().zip(source.shape.rows()) {
            self.bytes.copy_from(to, &source.bytes, from..from + bytes);
        }
    }

    /// A read or a write, with the application's memory on one side.
    pub fn transfer_from(self, source: Self) -> Work {
        Work::new(self.length(), move || {
            self.copy_now(&source);
            Ok(())
        })
    }

    /// A copy, whose two sides must lie apart.
    pub fn copy_from(self, source: Self) -> Result<Work> {
        if let (Some(to), Some(from)) = (&self.memory, &source.memory) {
            let formats = [to, from].map(|memory| memory.image.as_ref().map(|image| image.format));
            if let [Some(to), Some(from)] = formats {
                require(to == from, CL_IMAGE_FORMAT_MISMATCH)?;
            }
            let [own, other] = [self.shape.pitches, source.shape.pitches];
            let shares_a_pitch = own[0] == other[0] || own[1] == other[1];
            require(shares_a_pitch || !Arc::ptr_eq(to, from), CL_INVALID_VALUE)?;
        }
        require(!self.overlaps(&source), CL_MEM_COPY_OVERLAP)?;
        Ok(self.transfer_from(source))
    }

    /// Whether two regions of the same size share a byte. The rows of one may lie between the other's.
    fn overlaps(&self, other: &Self) -> bool {
        let starts = |region: &Self| {
            let base = region.address();
            region.shape.rows().map(move |offset| base + offset).peekable()
        };
        let (mut own, mut others) = (starts(self), starts(other));
        while let (Some(&a), Some(&b)) = (own.peek(), others.peek()) {
            if a.abs_diff(b) < self.shape.size[0] {
                return true;
            }
            if a < b { &mut own } else { &mut others }.next();
        }
        false
    }

    /// A fill of a span that starts at `offset`, with `size` bytes at `pattern`.
    pub fn fill_with(
        self,
        offset: usize,
        pattern: Option<HostPointer>,
        size: usize,
    ) -> Result<Work> {
        let fits = size.is_power_of_two()
            && size <= 128
            && offset.is_multiple_of(size)
            && self.bytes.len().is_multiple_of(size);
        let pattern = pattern.filter(|_| fits).ok_or(CL_INVALID_VALUE)?;
        Ok(self.fill(pattern.bytes(size).to_vec()))
    }

    /// A fill with a `pattern` whose size divides that of a row.
    pub(super) fn fill(self, pattern: Vec<u8>) -> Work {
        Work::new(self.length(), move || {
            let Self { bytes, shape, .. } = &self;
            let run = pattern.repeat(shape.size[0].min(4096) / pattern.len());
            for row in shape.rows() {
                for start in (0..shape.size[0]).step_by(run.len().max(1)) {
                    bytes.write(row + start, &run[..run.len().min(shape.size[0] - start)]);
                }
            }
            // This makes the work own the memory object too.
            drop(self);
            Ok(())
        })
    }
}
