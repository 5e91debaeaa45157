//! Who may access a memory object, and where its bytes come from.

use opencl_sys::*;

use crate::status::{Result, require};

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const STORAGE: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// Flags that agree with each other.
#[derive(Clone, Copy)]
pub struct Flags(cl_mem_flags);

#[derive(Clone, Copy)]
pub enum HostAccess {
    Read,
    Write,
}

impl Flags {
    pub fn new(bits: cl_mem_flags) -> Result<Self> {
        let agree = bits & !(KERNEL_ACCESS | HOST_ACCESS | STORAGE) == 0
            && (bits & KERNEL_ACCESS).count_ones() <= 1
            && (bits & HOST_ACCESS).count_ones() <= 1
            && (bits & CL_MEM_USE_HOST_PTR == 0 || bits & STORAGE == CL_MEM_USE_HOST_PTR);
        require(agree, CL_INVALID_VALUE)?;
        Ok(Self(if bits == 0 { CL_MEM_READ_WRITE } else { bits }))
    }

    pub fn bits(self) -> cl_mem_flags {
        self.0
    }

    /// Whether any of `flags` is set.
    pub fn has(self, flags: cl_mem_flags) -> bool {
        self.0 & flags != 0
    }

    /// The flags of a part of this object that asks for `bits`. It inherits what it leaves unsaid,
    /// and may not allow more than this does.
    pub fn narrow(self, bits: cl_mem_flags) -> Result<Self> {
        Self::new(bits)?;
        let own = |group| if bits & group == 0 { self.0 & group } else { bits & group };
        let (kernel, host) = (own(KERNEL_ACCESS), own(HOST_ACCESS));
        let is_narrower = (self.has(kernel) || !self.has(CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY))
            && (self.has(host) || !self.has(HOST_ACCESS) || host == CL_MEM_HOST_NO_ACCESS);
        require(is_narrower && bits & STORAGE == 0, CL_INVALID_VALUE)?;
        Ok(Self(kernel | host | self.0 & STORAGE))
    }

    pub fn allow(self, access: HostAccess) -> Result {
        let other = match access {
            HostAccess::Read => CL_MEM_HOST_WRITE_ONLY,
            HostAccess::Write => CL_MEM_HOST_READ_ONLY,
        };
        require(!self.has(other | CL_MEM_HOST_NO_ACCESS), CL_INVALID_OPERATION)
    }
}
