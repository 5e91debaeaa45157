//! The entry points that enqueue commands.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::*;

use super::arguments::*;
use super::{HostPointer, calls, constructors};
use crate::handle::publish;
use crate::kernel::Kernel;
use crate::launch::{self, Sizes};
use crate::memory::{HostAccess, Memory, Region, Shape};
use crate::queue::{Length, Queue, Request, Work};
use crate::status::{Result, require};

/// A command that is being enqueued, and where its event goes.
struct Call {
    request: Request,
    event: *mut cl_event,
}

impl Call {
    unsafe fn new(
        queue: cl_command_queue,
        kind: cl_command_type,
        (count, waits, event): (cl_uint, *const cl_event, *mut cl_event),
    ) -> Result<Self> {
        let queue = find::<Queue>(queue)?;
        let waits = unsafe { list(count, waits) }.ok_or(CL_INVALID_EVENT_WAIT_LIST)?;
        let waits = waits.into_iter().map(find).collect::<Result<_>>();
        let waits = waits.or(Err(CL_INVALID_EVENT_WAIT_LIST))?;
        Ok(Self { request: Request::new(queue, kind, waits)?, event })
    }

    fn blocking(mut self, blocks: cl_bool) -> Self {
        self.request.is_blocking = blocks != CL_FALSE;
        self
    }

    fn memory(&self, handle: cl_mem) -> Result<Arc<Memory>> {
        let memory = find::<Memory>(handle)?;
        self.request.queue.context.require_same(&memory.context).map(|()| memory)
    }

    fn host_memory(&self, handle: cl_mem, access: HostAccess) -> Result<Arc<Memory>> {
        self.memory(handle).and_then(|memory| memory.flags.allow(access).map(|()| memory))
    }

    fn submit(self, work: Work) -> Result {
        let event = self.request.submit(work)?;
        if !self.event.is_null() {
            // SAFETY: `new` was given a pointer that is valid during the call.
            unsafe { put(self.event, pointer(publish(&event))) };
        }
        Ok(())
    }

    /// Maps a `region` of `memory`, and gives its address.
    fn map(self, memory: &Memory, region: Region, flags: cl_map_flags) -> Result<usize> {
        let address = memory.map(&region, flags)?;
        self.submit(Work::holding(region)).inspect_err(|_| _ = memory.unmap(address))?;
        Ok(address)
    }
}

unsafe fn host(first: *const c_void, origin: [usize; 3], shape: Shape) -> Result<Region> {
    Region::of_host(unsafe { HostPointer::new(first) }, origin, shape)
}

/// The `dimensions` numbers at `first`, and then `rest` up to three.
unsafe fn sizes(dimensions: cl_uint, first: *const usize, rest: usize) -> Option<[usize; 3]> {
    let given = unsafe { list(dimensions, first) }?;
    Some(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(rest)))
}

/// Entry points that end in a wait list and an event. The body gets those three as one value.
macro_rules! commands {
    ($kind:ident; $(fn $name:ident($($param:ident: $ty:ty),* $(,)?; $events:ident) $body:block)*) => {
        $kind! {$(
            fn $name($($param: $ty,)* count: cl_uint, waits: *const cl_event, event: *mut cl_event) {
                let $events = (count, waits, event);
                $body
            }
        )*}
    };
}

// Buffers
commands! { calls;
    fn clEnqueueReadBuffer(
        queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool,
        offset: usize, size: usize, to: *mut c_void; events
    ) {
        let call = Call::new(queue, CL_COMMAND_READ_BUFFER, events)?.blocking(blocks);
        let from = call.host_memory(buffer, HostAccess::Read)?.span(offset, size)?;
        call.submit(host(to, [0; 3], from.shape)?.transfer_from(from))
    }

    fn clEnqueueWriteBuffer(
        queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool,
        offset: usize, size: usize, from: *const c_void; events
    ) {
        let call = Call::new(queue, CL_COMMAND_WRITE_BUFFER, events)?.blocking(blocks);
        let to = call.host_memory(buffer, HostAccess::Write)?.span(offset, size)?;
        call.submit(to.transfer_from(host(from, [0; 3], Shape::row(size))?))
    }

    fn clEnqueueCopyBuffer(
        queue: cl_command_queue, from: cl_mem, to: cl_mem,
        from_offset: usize, to_offset: usize, size: usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_COPY_BUFFER, events)?;
        let (from, to) = (call.memory(from)?, call.memory(to)?);
        call.submit(to.span(to_offset, size)?.copy_from(from.span(from_offset, size)?)?)
    }

    fn clEnqueueFillBuffer(
        queue: cl_command_queue, buffer: cl_mem, pattern: *const c_void, pattern_size: usize,
        offset: usize, size: usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_FILL_BUFFER, events)?;
        let region = call.memory(buffer)?.span(offset, size)?;
        call.submit(region.fill_with(offset, HostPointer::new(pattern), pattern_size)?)
    }

    fn clEnqueueReadBufferRect(
        queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool,
        origin: *const usize, host_origin: *const usize, size: *const usize,
        row: usize, slice: usize, host_row: usize, host_slice: usize, to: *mut c_void; events
    ) {
        let call = Call::new(queue, CL_COMMAND_READ_BUFFER_RECT, events)?.blocking(blocks);
        let (buffer, size) = (call.host_memory(buffer, HostAccess::Read)?, triple(size)?);
        let from = buffer.rectangle(triple(origin)?, Shape::of_buffer(size, [row, slice])?)?;
        let to = host(to, triple(host_origin)?, Shape::of_buffer(size, [host_row, host_slice])?)?;
        call.submit(to.transfer_from(from))
    }

    fn clEnqueueWriteBufferRect(
        queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool,
        origin: *const usize, host_origin: *const usize, size: *const usize,
        row: usize, slice: usize, host_row: usize, host_slice: usize, from: *const c_void; events
    ) {
        let call = Call::new(queue, CL_COMMAND_WRITE_BUFFER_RECT, events)?.blocking(blocks);
        let (buffer, size) = (call.host_memory(buffer, HostAccess::Write)?, triple(size)?);
        let to = buffer.rectangle(triple(origin)?, Shape::of_buffer(size, [row, slice])?)?;
        let from = host(from, triple(host_origin)?, Shape::of_buffer(size, [host_row, host_slice])?)?;
        call.submit(to.transfer_from(from))
    }

    fn clEnqueueCopyBufferRect(
        queue: cl_command_queue, from: cl_mem, to: cl_mem,
        from_origin: *const usize, to_origin: *const usize, size: *const usize,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_COPY_BUFFER_RECT, events)?;
        let (from, to, size) = (call.memory(from)?, call.memory(to)?, triple(size)?);
        let from = from.rectangle(triple(from_origin)?, Shape::of_buffer(size, [from_row, from_slice])?)?;
        let to = to.rectangle(triple(to_origin)?, Shape::of_buffer(size, [to_row, to_slice])?)?;
        call.submit(to.copy_from(from)?)
    }

    fn clEnqueueUnmapMemObject(queue: cl_command_queue, memory: cl_mem, mapped: *mut c_void; events) {
        let call = Call::new(queue, CL_COMMAND_UNMAP_MEM_OBJECT, events)?;
        let memory = call.memory(memory)?;
        memory.unmap(mapped.addr())?;
        call.submit(Work::holding(memory))
    }

    fn clEnqueueMigrateMemObjects(
        queue: cl_command_queue, number: cl_uint, first: *const cl_mem, flags: cl_bitfield; events
    ) {
        let call = Call::new(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, events)?;
        let objects = some(number, first)?.into_iter().map(|handle| call.memory(handle));
        let objects = objects.collect::<Result<Vec<_>>>()?;
        require(flags & !MIGRATION_FLAGS == 0, CL_INVALID_VALUE)?;
        call.submit(Work::holding(objects))
    }
}

const MIGRATION_FLAGS: cl_mem_migration_flags =
    CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;

// Images
commands! { calls;
    fn clEnqueueReadImage(
        queue: cl_command_queue, image: cl_mem, blocks: cl_bool,
        origin: *const usize, size: *const usize, row: usize, slice: usize, to: *mut c_void; events
    ) {
        let call = Call::new(queue, CL_COMMAND_READ_IMAGE, events)?.blocking(blocks);
        let image = call.host_memory(image, HostAccess::Read)?;
        let from = image.pixels(triple(origin)?, triple(size)?)?;
        let to = host(to, [0; 3], image.as_image()?.host_shape(&from, [row, slice])?)?;
        call.submit(to.transfer_from(from))
    }

    fn clEnqueueWriteImage(
        queue: cl_command_queue, image: cl_mem, blocks: cl_bool,
        origin: *const usize, size: *const usize, row: usize, slice: usize, from: *const c_void; events
    ) {
        let call = Call::new(queue, CL_COMMAND_WRITE_IMAGE, events)?.blocking(blocks);
        let image = call.host_memory(image, HostAccess::Write)?;
        let to = image.pixels(triple(origin)?, triple(size)?)?;
        let from = host(from, [0; 3], image.as_image()?.host_shape(&to, [row, slice])?)?;
        call.submit(to.transfer_from(from))
    }

    fn clEnqueueCopyImage(
        queue: cl_command_queue, from: cl_mem, to: cl_mem,
        from_origin: *const usize, to_origin: *const usize, size: *const usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_COPY_IMAGE, events)?;
        let from = call.memory(from)?.pixels(triple(from_origin)?, triple(size)?)?;
        let to = call.memory(to)?.pixels(triple(to_origin)?, triple(size)?)?;
        call.submit(to.copy_from(from)?)
    }

    fn clEnqueueCopyImageToBuffer(
        queue: cl_command_queue, image: cl_mem, buffer: cl_mem,
        origin: *const usize, size: *const usize, offset: usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, events)?;
        let from = call.memory(image)?.pixels(triple(origin)?, triple(size)?)?;
        let to = call.memory(buffer)?.rectangle([offset, 0, 0], from.shape.packed())?;
        call.submit(to.copy_from(from)?)
    }

    fn clEnqueueCopyBufferToImage(
        queue: cl_command_queue, buffer: cl_mem, image: cl_mem,
        offset: usize, origin: *const usize, size: *const usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, events)?;
        let to = call.memory(image)?.pixels(triple(origin)?, triple(size)?)?;
        let from = call.memory(buffer)?.rectangle([offset, 0, 0], to.shape.packed())?;
        call.submit(to.copy_from(from)?)
    }

    fn clEnqueueFillImage(
        queue: cl_command_queue, image: cl_mem, colour: *const c_void,
        origin: *const usize, size: *const usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_FILL_IMAGE, events)?;
        let image = call.memory(image)?;
        let region = image.pixels(triple(origin)?, triple(size)?)?;
        call.submit(image.fill_pixels(region, HostPointer::new(colour))?)
    }
}

commands! { constructors;
    fn clEnqueueMapBuffer(
        queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool, flags: cl_map_flags,
        offset: usize, size: usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_MAP_BUFFER, events)?.blocking(blocks);
        let buffer = call.memory(buffer)?;
        call.map(&buffer, buffer.span(offset, size)?, flags)
    }

    fn clEnqueueMapImage(
        queue: cl_command_queue, image: cl_mem, blocks: cl_bool, flags: cl_map_flags,
        origin: *const usize, size: *const usize, row: *mut usize, slice: *mut usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_MAP_IMAGE, events)?.blocking(blocks);
        let image = call.memory(image)?;
        let pitches = image.as_image()?.pitches();
        require(!row.is_null() && (!slice.is_null() || pitches[1] == 0), CL_INVALID_VALUE)?;
        put(row, pitches[0]);
        put(slice, pitches[1]);
        call.map(&image, image.pixels(triple(origin)?, triple(size)?)?, flags)
    }
}

type FreeCallback =
    Option<unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void)>;

// Shared virtual memory
commands! { calls;
    fn clEnqueueSVMFree(
        queue: cl_command_queue, number: cl_uint, first: *mut *mut c_void,
        callback: FreeCallback, data: *mut c_void; events
    ) {
        let call = Call::new(queue, CL_COMMAND_SVM_FREE, events)?;
        let mut addresses = list(number, first.cast::<usize>()).ok_or(CL_INVALID_VALUE)?;
        let context = Arc::clone(&call.request.queue.context);
        let (queue, data) = (queue.addr(), data.expose_provenance());
        let length = if callback.is_some() { Length::Long } else { Length::Short };
        call.submit(Work::new(length, move || {
            match callback {
                Some(free) => free(pointer(queue), number, addresses.as_mut_ptr().cast(), pointer(data)),
                None => addresses.into_iter().for_each(|it| context.shared_memory.free(it)),
            }
            Ok(())
        }))
    }

    fn clEnqueueSVMMemcpy(
        queue: cl_command_queue, blocks: cl_bool, to: *mut c_void, from: *const c_void, size: usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_SVM_MEMCPY, events)?.blocking(blocks);
        let shape = Shape::row(size);
        call.submit(host(to, [0; 3], shape)?.copy_from(host(from, [0; 3], shape)?)?)
    }

    fn clEnqueueSVMMemFill(
        queue: cl_command_queue, to: *mut c_void, pattern: *const c_void, pattern_size: usize,
        size: usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_SVM_MEMFILL, events)?;
        let region = host(to, [0; 3], Shape::row(size))?;
        call.submit(region.fill_with(to.addr(), HostPointer::new(pattern), pattern_size)?)
    }

    fn clEnqueueSVMMap(
        queue: cl_command_queue, blocks: cl_bool, _flags: cl_map_flags, at: *mut c_void, size: usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_SVM_MAP, events)?.blocking(blocks);
        require(!at.is_null() && size > 0, CL_INVALID_VALUE)?;
        call.submit(Work::holding(()))
    }

    fn clEnqueueSVMUnmap(queue: cl_command_queue, at: *mut c_void; events) {
        let call = Call::new(queue, CL_COMMAND_SVM_UNMAP, events)?;
        require(!at.is_null(), CL_INVALID_VALUE)?;
        call.submit(Work::holding(()))
    }

    fn clEnqueueSVMMigrateMem(
        queue: cl_command_queue, number: cl_uint, first: *mut *const c_void, _sizes: *const usize,
        flags: cl_bitfield; events
    ) {
        let call = Call::new(queue, CL_COMMAND_SVM_MIGRATE_MEM, events)?;
        let shared = &call.request.queue.context.shared_memory;
        let are_shared = some(number, first)?.iter().all(|it| shared.contains(it.addr()));
        require(are_shared && flags & !MIGRATION_FLAGS == 0, CL_INVALID_VALUE)?;
        call.submit(Work::holding(()))
    }
}

// Kernels, markers and barriers
commands! { calls;
    fn clEnqueueNDRangeKernel(
        queue: cl_command_queue, kernel: cl_kernel, dimensions: cl_uint,
        offset: *const usize, global: *const usize, local: *const usize; events
    ) {
        let call = Call::new(queue, CL_COMMAND_NDRANGE_KERNEL, events)?;
        let kernel = find::<Kernel>(kernel)?;
        require((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
        let sizes = Sizes {
            dimensions,
            offset: sizes(dimensions, offset, 0).unwrap_or_default(),
            global: sizes(dimensions, global, 1).unwrap_or_default(),
            local: sizes(dimensions, local, 1),
        };
        let work = launch::prepare(&call.request.queue.context, &kernel, &sizes)?;
        call.submit(work)
    }

    fn clEnqueueTask(queue: cl_command_queue, kernel: cl_kernel; events) {
        let call = Call::new(queue, CL_COMMAND_TASK, events)?;
        let sizes = Sizes { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        let work = launch::prepare(&call.request.queue.context, &*find(kernel)?, &sizes)?;
        call.submit(work)
    }

    fn clEnqueueMarkerWithWaitList(queue: cl_command_queue; events) {
        Call::new(queue, CL_COMMAND_MARKER, events)?.submit(Work::holding(()))
    }

    fn clEnqueueBarrierWithWaitList(queue: cl_command_queue; events) {
        Call::new(queue, CL_COMMAND_BARRIER, events)?.submit(Work::holding(()))
    }
}

calls! {
    fn clEnqueueMarker(queue: cl_command_queue, event: *mut cl_event) {
        let call = Call::new(queue, CL_COMMAND_MARKER, (0, null(), event))?;
        require(!event.is_null(), CL_INVALID_VALUE)?;
        call.submit(Work::holding(()))
    }

    fn clEnqueueBarrier(queue: cl_command_queue) {
        Call::new(queue, CL_COMMAND_BARRIER, (0, null(), null_mut()))?.submit(Work::holding(()))
    }

    fn clEnqueueWaitForEvents(queue: cl_command_queue, count: cl_uint, events: *const cl_event) {
        let request = Request::new(find(queue)?, CL_COMMAND_BARRIER, objects(count, events)?)?;
        request.submit(Work::holding(())).map(drop)
    }
}
