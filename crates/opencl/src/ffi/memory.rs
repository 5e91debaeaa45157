//! The entry points that make and describe buffers, images and shared memory.

use std::ffi::c_void;
use std::ptr::null;

use opencl_sys::*;

use super::arguments::*;
use super::objects::{ObjectCallback, bind};
use super::{HostPointer, calls, constructors};
use crate::context::Context;
use crate::handle::publish;
use crate::memory::{Creation, ImageDescription, Memory, supported_formats};
use crate::status::Result;

unsafe fn creation(
    context: cl_context,
    list: *const cl_mem_properties,
    flags: cl_mem_flags,
    host: *mut c_void,
) -> Result<Creation> {
    let (properties, host) = unsafe { (properties(list), HostPointer::new(host)) };
    Ok(Creation { context: find(context)?, properties, flags, host })
}

unsafe fn image(
    creation: Creation,
    format: *const cl_image_format,
    fields: Option<cl_image_desc>,
) -> Result<usize> {
    Ok(publish(&creation.image(&ImageDescription { format: unsafe { get(format) }, fields })?))
}

/// The description of an image of OpenCL 1.1.
fn plain_image(kind: cl_mem_object_type, size: [usize; 3], pitches: [usize; 2]) -> cl_image_desc {
    cl_image_desc {
        image_type: kind,
        image_width: size[0],
        image_height: size[1],
        image_depth: size[2],
        image_array_size: 0,
        image_row_pitch: pitches[0],
        image_slice_pitch: pitches[1],
        num_mip_levels: 0,
        num_samples: 0,
        buffer: pointer(0),
    }
}

constructors! {
    fn clCreateBuffer(context: cl_context, flags: cl_mem_flags, size: usize, host: *mut c_void) {
        Ok(publish(&creation(context, null(), flags, host)?.buffer(size)?))
    }

    fn clCreateBufferWithProperties(
        context: cl_context, list: *const u64, flags: cl_mem_flags, size: usize, host: *mut c_void,
    ) {
        Ok(publish(&creation(context, list, flags, host)?.buffer(size)?))
    }

    fn clCreateSubBuffer(buffer: cl_mem, flags: cl_mem_flags, how: cl_uint, region: *const c_void) {
        let region = if how == CL_BUFFER_CREATE_TYPE_REGION { get(region.cast()) } else { None };
        Ok(publish(&find::<Memory>(buffer)?.sub_buffer(flags, region)?))
    }

    fn clCreateImage(
        context: cl_context, flags: cl_mem_flags, format: *const cl_image_format,
        fields: *const cl_image_desc, host: *mut c_void,
    ) {
        image(creation(context, null(), flags, host)?, format, get(fields))
    }

    fn clCreateImageWithProperties(
        context: cl_context, list: *const u64, flags: cl_mem_flags, format: *const cl_image_format,
        fields: *const cl_image_desc, host: *mut c_void,
    ) {
        image(creation(context, list, flags, host)?, format, get(fields))
    }

    fn clCreateImage2D(
        context: cl_context, flags: cl_mem_flags, format: *const cl_image_format,
        width: usize, height: usize, row: usize, host: *mut c_void,
    ) {
        let fields = plain_image(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row, 0]);
        image(creation(context, null(), flags, host)?, format, Some(fields))
    }

    fn clCreateImage3D(
        context: cl_context, flags: cl_mem_flags, format: *const cl_image_format,
        width: usize, height: usize, depth: usize, row: usize, slice: usize, host: *mut c_void,
    ) {
        let fields = plain_image(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row, slice]);
        image(creation(context, null(), flags, host)?, format, Some(fields))
    }
}

calls! {
    fn clGetSupportedImageFormats(
        context: cl_context, flags: cl_mem_flags, kind: cl_mem_object_type,
        room: cl_uint, to: *mut cl_image_format, count: *mut cl_uint,
    ) {
        find::<Context>(context)?;
        answer_list(supported_formats(flags, kind)?, room, to, count)
    }

    fn clGetMemObjectInfo(memory: cl_mem, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize) {
        answer(find::<Memory>(memory)?.info(name)?, room, to, size)
    }

    fn clGetImageInfo(image: cl_mem, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize) {
        answer(find::<Memory>(image)?.image_info(name)?, room, to, size)
    }

    fn clSetMemObjectDestructorCallback(memory: cl_mem, callback: ObjectCallback, data: *mut c_void) {
        find::<Memory>(memory)?.destructors.add(bind(callback, memory, data)?);
        Ok(())
    }
}

pub(super) unsafe extern "C" fn allocate_shared(
    context: cl_context,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> *mut c_void {
    let allocate = |it: &Context| it.shared_memory.allocate(flags, size, alignment as usize);
    pointer(guard(|| find(context).map(|it| allocate(&it))).ok().flatten().unwrap_or(0))
}

pub(super) unsafe extern "C" fn free_shared(context: cl_context, address: *mut c_void) {
    let _ = guard(|| find::<Context>(context).map(|it| it.shared_memory.free(address.addr())));
}
