//! Memory that the application and its kernels share with us.
//!
//! They may change it at any time, so no reference to it is ever made: it is only copied. Keeping
//! their own accesses apart from a command's is the application's duty, by OpenCL's events.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

/// An address that the application has given to a call.
#[derive(Clone, Copy)]
pub struct HostPointer(usize);

impl HostPointer {
    /// # Safety
    /// `pointer` is null, or valid for as many bytes and as long as the specification says for the
    /// call. The core asks [`bytes`](Self::bytes) for no more.
    pub(super) unsafe fn new(pointer: *const c_void) -> Option<Self> {
        (!pointer.is_null()).then(|| Self(pointer.expose_provenance()))
    }

    pub fn bytes(self, len: usize) -> Bytes {
        Bytes { address: self.0, len, owner: None }
    }
}

/// Kernels stride through large buffers, and would miss the TLB at each step with small pages.
const HUGE_PAGE: usize = 2 << 20;

/// What `calloc` gave.
struct Allocation(usize);

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `calloc` gave this address, and no `Bytes` is left that refers to it.
        unsafe { libc::free(with_exposed_provenance_mut(self.0)) };
    }
}

/// A range of memory that is valid for as long as this value lives.
#[derive(Clone)]
pub struct Bytes {
    address: usize,
    len: usize,
    owner: Option<Arc<Allocation>>,
}

impl Bytes {
    /// New zeros. Large ones cost nothing until they are touched.
    pub fn allocate(len: usize, alignment: usize) -> Option<Self> {
        // Kernels that read a little past the end work on a GPU, which pads its buffers.
        let padded = len.checked_add(alignment.checked_mul(2)?)?;
        // SAFETY: `calloc` takes any size.
        let start = unsafe { libc::calloc(padded, 1) }.expose_provenance();
        let whole_pages =
            start.next_multiple_of(HUGE_PAGE)..(start + padded) / HUGE_PAGE * HUGE_PAGE;
        if start != 0 && !whole_pages.is_empty() {
            let first = with_exposed_provenance_mut(whole_pages.start);
            // SAFETY: The range is part of the allocation, and this advice changes none of its bytes.
            unsafe { libc::madvise(first, whole_pages.len(), libc::MADV_HUGEPAGE) };
        }
        let owner = Some(Arc::new(Allocation(start)));
        (start != 0).then(|| Self { address: start.next_multiple_of(alignment), len, owner })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn slice(&self, start: usize, len: usize) -> Option<Self> {
        let fits = start.checked_add(len)? <= self.len;
        fits.then_some(Self {
            address: self.address.checked_add(start)?,
            len,
            owner: self.owner.clone(),
        })
    }

    /// The address of `len` bytes at `start`, which must lie inside.
    fn at(&self, start: usize, len: usize) -> *mut u8 {
        assert!(start <= self.len && len <= self.len - start, "an access lies inside its memory");
        with_exposed_provenance_mut(self.address + start)
    }

    pub fn copy_from(&self, start: usize, source: &Self, range: Range<usize>) {
        let len = range.len();
        // SAFETY: both ranges are valid, and they may overlap.
        unsafe { self.at(start, len).copy_from(source.at(range.start, len), len) };
    }

    pub fn write(&self, start: usize, bytes: &[u8]) {
        // SAFETY: the range is valid, and no slice refers to it.
        unsafe {
            self.at(start, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut copy = vec![0; self.len];
        // SAFETY: the range is valid, and the vector is new.
        unsafe { copy.as_mut_ptr().copy_from_nonoverlapping(self.at(0, self.len), self.len) };
        copy
    }
}
