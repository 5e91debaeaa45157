//! The entry points of features that the device lacks. The loader would call a missing one.

use std::ffi::{c_char, c_void};

use opencl_sys::*;

use super::arguments::{devices, find};
use super::{calls, constructors};
use crate::context::Context;
use crate::device;
use crate::program::Program;
use crate::queue::Queue;
use crate::status::require;

type Handle = *mut c_void;

calls! {
    fn clCreateSubDevices(device: Handle, _how: *const isize, _room: u32, _to: *mut Handle, _count: *mut u32) {
        device::validate(device.addr()).and(Err(CL_INVALID_VALUE))
    }

    fn clCreateSubDevicesEXT(device: Handle, _how: *const u64, _room: u32, _to: *mut Handle, _count: *mut u32) {
        device::validate(device.addr()).and(Err(CL_INVALID_VALUE))
    }

    fn clSetCommandQueueProperty(queue: Handle, _flags: u64, _enable: cl_bool, _old: *mut u64) {
        find::<Queue>(queue).and(Err(CL_INVALID_OPERATION))
    }

    fn clSetDefaultDeviceCommandQueue(context: Handle, _device: Handle, _queue: Handle) {
        find::<Context>(context).and(Err(CL_INVALID_OPERATION))
    }

    fn clEnqueueNativeKernel(
        queue: Handle, _function: Option<unsafe extern "C" fn(*mut c_void)>, _arguments: *mut c_void,
        _size: usize, _number: u32, _objects: *const Handle, _places: *mut *const c_void,
        _count: u32, _waits: *const Handle, _event: *mut Handle,
    ) {
        find::<Queue>(queue).and(Err(CL_INVALID_OPERATION))
    }

    fn clGetPipeInfo(_pipe: Handle, _name: u32, _room: usize, _to: *mut c_void, _size: *mut usize) {
        Err(CL_INVALID_MEM_OBJECT)
    }

    fn clSetProgramSpecializationConstant(program: Handle, _id: u32, _size: usize, _value: *const c_void) {
        find::<Program>(program).and(Err(CL_INVALID_OPERATION))
    }

    fn clSetProgramReleaseCallback(
        program: Handle, _callback: Option<unsafe extern "C" fn(Handle, *mut c_void)>, _data: *mut c_void,
    ) {
        find::<Program>(program).and(Err(CL_INVALID_OPERATION))
    }

    fn clGetGLObjectInfo(_memory: Handle, _kind: *mut u32, _name: *mut u32) {
        Err(CL_INVALID_GL_OBJECT)
    }

    fn clGetGLTextureInfo(_memory: Handle, _name: u32, _room: usize, _to: *mut c_void, _size: *mut usize) {
        Err(CL_INVALID_GL_OBJECT)
    }

    fn clGetGLContextInfoKHR(_list: *const isize, _name: u32, _room: usize, _to: *mut c_void, _size: *mut usize) {
        Err(CL_INVALID_OPERATION)
    }

    fn clEnqueueAcquireOrReleaseObjects(
        _queue: Handle, _number: u32, _objects: *const Handle,
        _count: u32, _waits: *const Handle, _event: *mut Handle,
    ) {
        Err(CL_INVALID_CONTEXT)
    }
}

constructors! {
    fn clCreateProgramWithBuiltInKernels(context: Handle, count: u32, first: *const Handle, _names: *const c_char) {
        find::<Context>(context)?;
        require(count > 0, CL_INVALID_VALUE).and(devices(count, first)).and(Err(CL_INVALID_VALUE))
    }

    fn clCreateProgramWithIL(context: Handle, _il: *const c_void, _size: usize) {
        find::<Context>(context).and(Err(CL_INVALID_OPERATION))
    }

    fn clCreatePipe(context: Handle, _flags: u64, _packet: u32, _packets: u32, _list: *const isize) {
        find::<Context>(context).and(Err(CL_INVALID_OPERATION))
    }

    fn clCreateFromGLBuffer(_context: Handle, _flags: u64, _name: u32) {
        Err(CL_INVALID_CONTEXT)
    }

    fn clCreateFromGLTexture(_context: Handle, _flags: u64, _target: u32, _level: i32, _name: u32) {
        Err(CL_INVALID_CONTEXT)
    }

    fn clCreateEventFromGLsyncKHR(_context: Handle, _sync: cl_GLsync) {
        Err(CL_INVALID_CONTEXT)
    }

    fn clCreateFromEGLImageKHR(_context: Handle, _display: Handle, _image: Handle, _flags: u64, _list: *const isize) {
        Err(CL_INVALID_CONTEXT)
    }

    fn clCreateEventFromEGLSyncKHR(_context: Handle, _sync: Handle, _display: Handle) {
        Err(CL_INVALID_CONTEXT)
    }
}
