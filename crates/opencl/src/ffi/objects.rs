//! The entry points for the platform, the device, contexts, queues, events and samplers.

use std::ffi::{CString, c_char, c_void};

use opencl_sys::*;

use super::arguments::*;
use super::{calls, constructors};
use crate::context::{Context, Notify, Properties};
use crate::device::{self, DEVICE};
use crate::handle::{Object, publish, release, retain};
use crate::platform::{self, PLATFORM};
use crate::program::identify_driver;
use crate::queue::{Event, Queue, now};
use crate::sampler::Sampler;
use crate::settings;
use crate::status::{Result, require};

type ErrorCallback = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;
/// A callback that is given an object and the application's data.
pub(super) type ObjectCallback = Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>;

/// `callback` with its arguments, for a later time and any thread.
pub(super) unsafe fn bind(
    callback: ObjectCallback,
    object: *mut c_void,
    data: *mut c_void,
) -> Result<impl FnOnce() + Send + 'static> {
    let callback = callback.ok_or(CL_INVALID_VALUE)?;
    let (object, data) = (object.addr(), data.expose_provenance());
    Ok(move || unsafe { callback(pointer(object), pointer(data)) })
}

unsafe fn create_context(
    list: *const cl_context_properties,
    callback: ErrorCallback,
    data: *mut c_void,
) -> Result<usize> {
    require_callback(callback, data)?;
    let data = data.expose_provenance();
    let notify = callback.map(|callback| -> Notify {
        Box::new(move |message| {
            let message = CString::new(message).unwrap_or_default();
            unsafe { callback(message.as_ptr(), std::ptr::null(), 0, pointer(data)) };
        })
    });
    Ok(publish(&Context::new(unsafe { properties(list.cast()) }, notify)?))
}

pub(super) unsafe extern "C" fn retain_object<T: Object>(handle: *mut c_void) -> cl_int {
    guard(|| retain::<T>(handle.addr())).err().unwrap_or(CL_SUCCESS)
}

pub(super) unsafe extern "C" fn release_object<T: Object>(handle: *mut c_void) -> cl_int {
    guard(|| release::<T>(handle.addr())).err().unwrap_or(CL_SUCCESS)
}

calls! {
    fn clGetPlatformIDs(room: cl_uint, to: *mut cl_platform_id, count: *mut cl_uint) {
        require(!to.is_null() || !count.is_null(), CL_INVALID_VALUE)?;
        identify_driver();
        let platforms = Vec::from_iter(settings::mode().map(|_| pointer(PLATFORM.address())));
        let is_any = !platforms.is_empty();
        answer_list(platforms, room, to, count).and(require(is_any, CL_PLATFORM_NOT_FOUND_KHR))
    }

    fn clGetPlatformInfo(
        platform: cl_platform_id, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize,
    ) {
        platform::validate(platform.addr())?;
        answer(platform::info(name)?, room, to, size)
    }

    fn clUnloadPlatformCompiler(platform: cl_platform_id) {
        platform::validate(platform.addr())
    }

    fn clUnloadCompiler() {
        Ok(())
    }

    fn clGetDeviceIDs(
        platform: cl_platform_id, wanted: cl_device_type,
        room: cl_uint, to: *mut cl_device_id, count: *mut cl_uint,
    ) {
        platform::validate(platform.addr())?;
        require(!to.is_null() || !count.is_null(), CL_INVALID_VALUE)?;
        let found = device::match_type(wanted);
        let devices = Vec::from_iter(found.map(|()| pointer(DEVICE.address())));
        answer_list(devices, room, to, count).and(found)
    }

    fn clGetDeviceInfo(
        device: cl_device_id, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize,
    ) {
        device::validate(device.addr())?;
        answer(device::info(name)?, room, to, size)
    }

    fn clRetainOrReleaseDevice(device: cl_device_id) {
        device::validate(device.addr())
    }

    fn clGetHostTimer(device: cl_device_id, host: *mut cl_ulong) {
        device::validate(device.addr())?;
        require(!host.is_null(), CL_INVALID_VALUE).map(|()| put(host, now()))
    }

    fn clGetDeviceAndHostTimer(device: cl_device_id, own: *mut cl_ulong, host: *mut cl_ulong) {
        device::validate(device.addr())?;
        require(!own.is_null() && !host.is_null(), CL_INVALID_VALUE)?;
        let time = now();
        put(own, time);
        put(host, time);
        Ok(())
    }

    fn clGetContextInfo(
        context: cl_context, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize,
    ) {
        answer(find::<Context>(context)?.info(name)?, room, to, size)
    }

    fn clSetContextDestructorCallback(context: cl_context, callback: ObjectCallback, data: *mut c_void) {
        find::<Context>(context)?.destructors.add(bind(callback, context, data)?);
        Ok(())
    }

    fn clGetCommandQueueInfo(
        queue: cl_command_queue, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize,
    ) {
        answer(find::<Queue>(queue)?.info(name)?, room, to, size)
    }

    fn clFlush(queue: cl_command_queue) {
        find::<Queue>(queue).map(drop)
    }

    fn clFinish(queue: cl_command_queue) {
        find::<Queue>(queue)?.finish()
    }

    fn clWaitForEvents(count: cl_uint, events: *const cl_event) {
        Event::wait_for_all(&objects(count, events)?)
    }

    fn clGetEventInfo(event: cl_event, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize) {
        answer(find::<Event>(event)?.info(name)?, room, to, size)
    }

    fn clGetEventProfilingInfo(
        event: cl_event, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize,
    ) {
        answer(find::<Event>(event)?.profiling_info(name)?, room, to, size)
    }

    fn clSetUserEventStatus(event: cl_event, status: cl_int) {
        find::<Event>(event)?.set_user_status(status)
    }

    fn clSetEventCallback(
        event: cl_event, at: cl_int,
        callback: Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>, data: *mut c_void,
    ) {
        let (object, callback) = (find::<Event>(event)?, callback.ok_or(CL_INVALID_VALUE)?);
        let (event, data) = (event.addr(), data.expose_provenance());
        object.add_callback(at, Box::new(move |status| callback(pointer(event), status, pointer(data))))
    }

    fn clGetSamplerInfo(
        sampler: cl_sampler, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize,
    ) {
        answer(find::<Sampler>(sampler)?.info(name)?, room, to, size)
    }
}

constructors! {
    fn clCreateContext(
        list: *const cl_context_properties, count: cl_uint, first: *const cl_device_id,
        callback: ErrorCallback, data: *mut c_void,
    ) {
        require(count > 0, CL_INVALID_VALUE).and(devices(count, first))?;
        create_context(list, callback, data)
    }

    fn clCreateContextFromType(
        list: *const cl_context_properties, wanted: cl_device_type,
        callback: ErrorCallback, data: *mut c_void,
    ) {
        device::match_type(wanted)?;
        create_context(list, callback, data)
    }

    fn clCreateCommandQueue(context: cl_context, device: cl_device_id, flags: cl_bitfield) {
        let context = find(context)?;
        device::validate(device.addr())?;
        Ok(publish(&Queue::new(context, flags, Properties::default())?))
    }

    fn clCreateCommandQueueWithProperties(context: cl_context, device: cl_device_id, list: *const u64) {
        let context = find(context)?;
        device::validate(device.addr())?;
        Ok(publish(&Queue::with_properties(context, properties(list))?))
    }

    fn clCreateUserEvent(context: cl_context) {
        Ok(publish(&Event::of_user(find(context)?)))
    }

    fn clCreateSampler(context: cl_context, normalised: cl_bool, addressing: cl_uint, filter: cl_uint) {
        let settings = [normalised, addressing, filter];
        Ok(publish(&Sampler::new(find(context)?, settings, Properties::default())?))
    }

    fn clCreateSamplerWithProperties(context: cl_context, list: *const u64) {
        Ok(publish(&Sampler::with_properties(find(context)?, properties(list))?))
    }
}
