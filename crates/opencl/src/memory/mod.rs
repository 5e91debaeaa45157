//! Buffers and images. The device shares the host's memory, so mapping one copies nothing.

mod flags;
mod image;
mod region;
mod shared;

use std::sync::{Arc, Mutex};

use opencl_sys::*;

pub use self::flags::{Flags, HostAccess};
use self::image::Image;
pub use self::image::{ImageDescription, supported_formats};
pub use self::region::{Region, Shape};
pub use self::shared::SharedMemory;
use crate::context::{Context, Properties};
use crate::device::{self, ALIGNMENT};
use crate::ffi::{Bytes, HostPointer};
use crate::handle::{Destructors, Handle, Object};
use crate::info::Info;
use crate::status::{Result, Status, require};
use crate::sync::lock;

pub struct Memory {
    /// This comes first, so that they run before the bytes are freed and the parent is released.
    pub destructors: Destructors,
    handle: Handle,
    pub context: Arc<Context>,
    pub flags: Flags,
    pub bytes: Bytes,
    pub image: Option<Image>,
    /// The buffer that a sub-buffer or an image is a part of.
    parent: Option<Arc<Memory>>,
    properties: Properties,
    /// The address of each mapping that hasn't been undone.
    mappings: Mutex<Vec<usize>>,
}

/// What the calls that make a memory object have in common.
pub struct Creation {
    pub context: Arc<Context>,
    pub properties: Properties,
    pub flags: cl_mem_flags,
    pub host: Option<HostPointer>,
}

impl Object for Memory {
    const INVALID: Status = CL_INVALID_MEM_OBJECT;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Creation {
    fn validate(&self) -> Result<Flags> {
        self.properties.values([]).ok_or(CL_INVALID_PROPERTY)?;
        let flags = Flags::new(self.flags)?;
        let needs_pointer = flags.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
        require(needs_pointer == self.host.is_some(), CL_INVALID_HOST_PTR)?;
        Ok(flags)
    }

    /// The application's own bytes if it asks for that, and else new ones.
    fn storage(&self, size: usize) -> Result<Bytes> {
        match self.host {
            Some(host) if self.flags & CL_MEM_USE_HOST_PTR != 0 => Ok(host.bytes(size)),
            _ => Bytes::allocate(size, ALIGNMENT).ok_or(CL_MEM_OBJECT_ALLOCATION_FAILURE),
        }
    }

    fn finish(self, flags: Flags, bytes: Bytes) -> Memory {
        Memory {
            destructors: Destructors::default(),
            handle: Handle::default(),
            context: self.context,
            flags,
            bytes,
            image: None,
            parent: None,
            properties: self.properties,
            mappings: Mutex::default(),
        }
    }

    pub fn buffer(self, size: usize) -> Result<Arc<Memory>> {
        let flags = self.validate()?;
        require((1..=device::max_allocation()).contains(&size), CL_INVALID_BUFFER_SIZE)?;
        let bytes = self.storage(size)?;
        if let Some(host) = self.host.filter(|_| flags.has(CL_MEM_COPY_HOST_PTR)) {
            bytes.copy_from(0, &host.bytes(size), 0..size);
        }
        Ok(Arc::new(self.finish(flags, bytes)))
    }
}

impl Memory {
    pub fn sub_buffer(
        self: Arc<Self>,
        flags: cl_mem_flags,
        region: Option<cl_buffer_region>,
    ) -> Result<Arc<Self>> {
        require(self.image.is_none() && self.parent.is_none(), CL_INVALID_MEM_OBJECT)?;
        let own = self.flags.narrow(flags)?;
        let cl_buffer_region { origin, size } = region.ok_or(CL_INVALID_VALUE)?;
        require(size > 0, CL_INVALID_BUFFER_SIZE)?;
        let bytes = self.bytes.slice(origin, size).ok_or(CL_INVALID_VALUE)?;
        require(origin.is_multiple_of(ALIGNMENT), CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
        let (context, properties) = (Arc::clone(&self.context), Properties::default());
        let creation = Creation { context, properties, flags, host: None };
        Ok(Arc::new(Self { parent: Some(self), ..creation.finish(own, bytes) }))
    }

    pub fn kind(&self) -> cl_mem_object_type {
        self.image.as_ref().map_or(CL_MEM_OBJECT_BUFFER, |image| image.kind)
    }

    /// `size` bytes of a buffer, from `offset` on.
    pub fn span(self: &Arc<Self>, offset: usize, size: usize) -> Result<Region> {
        self.rectangle([offset, 0, 0], Shape::row(size))
    }

    /// A box of a buffer.
    pub fn rectangle(self: &Arc<Self>, origin: [usize; 3], shape: Shape) -> Result<Region> {
        require(self.image.is_none(), CL_INVALID_MEM_OBJECT)?;
        Region::of_memory(self, origin, shape)
    }

    /// Notes a mapping of `region`, which is a part of this object, and gives its address.
    pub fn map(&self, region: &Region, flags: cl_map_flags) -> Result<usize> {
        let plain = CL_MAP_READ | CL_MAP_WRITE;
        require(flags & !plain == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION, CL_INVALID_VALUE)?;
        require(!region.is_empty(), CL_INVALID_VALUE)?;
        if flags & CL_MAP_READ != 0 {
            self.flags.allow(HostAccess::Read)?;
        }
        if flags & !CL_MAP_READ != 0 {
            self.flags.allow(HostAccess::Write)?;
        }
        lock(&self.mappings).push(region.address());
        Ok(region.address())
    }

    pub fn unmap(&self, address: usize) -> Result {
        let mut mappings = lock(&self.mappings);
        let index = mappings.iter().rposition(|&it| it == address).ok_or(CL_INVALID_VALUE)?;
        mappings.swap_remove(index);
        Ok(())
    }

    pub fn info(&self, name: cl_mem_info) -> Result<Info> {
        let (address, parent) = (self.bytes.address(), self.parent.as_ref());
        let is_hosts = self.flags.has(CL_MEM_USE_HOST_PTR);
        Ok(match name {
            CL_MEM_TYPE => Info::uint(self.kind()),
            CL_MEM_FLAGS => Info::ulong(self.flags.bits()),
            CL_MEM_SIZE => Info::size(self.bytes.len()),
            CL_MEM_HOST_PTR => Info::size(if is_hosts { address } else { 0 }),
            CL_MEM_MAP_COUNT => Info::uint(lock(&self.mappings).len() as u32),
            CL_MEM_REFERENCE_COUNT => Info::uint(self.handle.references()),
            CL_MEM_CONTEXT => Info::size(self.context.handle().address()),
            CL_MEM_ASSOCIATED_MEMOBJECT => Info::size(parent.map_or(0, |it| it.handle.address())),
            CL_MEM_OFFSET => Info::size(parent.map_or(0, |it| address - it.bytes.address())),
            CL_MEM_USES_SVM_POINTER => {
                Info::bool(is_hosts && self.context.shared_memory.contains(address))
            }
            CL_MEM_PROPERTIES => self.properties.info(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
