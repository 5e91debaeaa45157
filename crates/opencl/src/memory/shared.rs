//! Shared virtual memory, which on a CPU is plain memory that a context owns.

use std::collections::BTreeMap;
use std::sync::Mutex;

use opencl_sys::*;

use crate::device::{self, ALIGNMENT};
use crate::ffi::Bytes;
use crate::sync::lock;

/// The allocations, by address.
#[derive(Default)]
pub struct SharedMemory(Mutex<BTreeMap<usize, Bytes>>);

impl SharedMemory {
    /// The address of new bytes. An `alignment` of zero asks for the default.
    pub fn allocate(
        &self,
        flags: cl_svm_mem_flags,
        size: usize,
        alignment: usize,
    ) -> Option<usize> {
        let access = flags & !CL_MEM_SVM_FINE_GRAIN_BUFFER;
        let is_valid = [0, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY]
            .contains(&access)
            && (1..=device::max_allocation()).contains(&size)
            && alignment.count_ones() <= 1;
        let bytes = is_valid.then(|| Bytes::allocate(size, alignment.max(ALIGNMENT)))??;
        let address = bytes.address();
        lock(&self.0).insert(address, bytes);
        Some(address)
    }

    pub fn free(&self, address: usize) {
        lock(&self.0).remove(&address);
    }

    pub fn contains(&self, address: usize) -> bool {
        let allocations = lock(&self.0);
        let below = allocations.range(..=address).next_back();
        below.is_some_and(|(start, bytes)| address - start < bytes.len())
    }

    pub fn allocations(&self) -> Vec<Bytes> {
        lock(&self.0).values().cloned().collect()
    }
}
