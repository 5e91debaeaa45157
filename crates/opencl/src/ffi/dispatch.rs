//! The table through which the ICD loader calls the driver, and the symbols by which it finds that.

use std::ffi::{c_char, c_void};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{cl_int, cl_platform_id, cl_uint};

use super::arguments::{pointer, text};
use super::objects::{release_object, retain_object};
use super::{absent, commands, memory, objects, programs};
use crate::context::Context;
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::platform;
use crate::program::Program;
use crate::queue::{Event, Queue};
use crate::sampler::Sampler;

// The loader exports two of these names too, and its symbols may take the place of ours. So nothing
// in the driver refers to them.

#[unsafe(no_mangle)]
unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    to: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    unsafe { objects::clGetPlatformIDs(room, to, count) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetPlatformInfo(
    platform: cl_platform_id,
    name: cl_uint,
    room: usize,
    to: *mut c_void,
    size: *mut usize,
) -> cl_int {
    unsafe { objects::clGetPlatformInfo(platform, name, room, to, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    unsafe { extension(name) }
}

unsafe extern "C" fn extension(name: *const c_char) -> *mut c_void {
    match unsafe { text(name) }.unwrap_or_default() {
        b"clIcdGetPlatformIDsKHR" => objects::clGetPlatformIDs as *mut c_void,
        b"clGetPlatformInfo" => objects::clGetPlatformInfo as *mut c_void,
        b"clGetKernelSubGroupInfoKHR" => programs::clGetKernelSubGroupInfo as *mut c_void,
        _ => pointer(0),
    }
}

unsafe extern "C" fn platform_extension(
    platform: cl_platform_id,
    name: *const c_char,
) -> *mut c_void {
    platform::validate(platform.addr()).map_or(pointer(0), |()| unsafe { extension(name) })
}

pub static DISPATCH: cl_icd_dispatch = cl_icd_dispatch {
    clGetPlatformIDs: Some(objects::clGetPlatformIDs),
    clGetPlatformInfo: Some(objects::clGetPlatformInfo),
    clGetDeviceIDs: Some(objects::clGetDeviceIDs),
    clGetDeviceInfo: Some(objects::clGetDeviceInfo),
    clCreateContext: Some(objects::clCreateContext),
    clCreateContextFromType: Some(objects::clCreateContextFromType),
    clRetainContext: Some(retain_object::<Context>),
    clReleaseContext: Some(release_object::<Context>),
    clGetContextInfo: Some(objects::clGetContextInfo),
    clCreateCommandQueue: Some(objects::clCreateCommandQueue),
    clRetainCommandQueue: Some(retain_object::<Queue>),
    clReleaseCommandQueue: Some(release_object::<Queue>),
    clGetCommandQueueInfo: Some(objects::clGetCommandQueueInfo),
    clSetCommandQueueProperty: Some(absent::clSetCommandQueueProperty),
    clCreateBuffer: Some(memory::clCreateBuffer),
    clCreateImage2D: Some(memory::clCreateImage2D),
    clCreateImage3D: Some(memory::clCreateImage3D),
    clRetainMemObject: Some(retain_object::<Memory>),
    clReleaseMemObject: Some(release_object::<Memory>),
    clGetSupportedImageFormats: Some(memory::clGetSupportedImageFormats),
    clGetMemObjectInfo: Some(memory::clGetMemObjectInfo),
    clGetImageInfo: Some(memory::clGetImageInfo),
    clCreateSampler: Some(objects::clCreateSampler),
    clRetainSampler: Some(retain_object::<Sampler>),
    clReleaseSampler: Some(release_object::<Sampler>),
    clGetSamplerInfo: Some(objects::clGetSamplerInfo),
    clCreateProgramWithSource: Some(programs::clCreateProgramWithSource),
    clCreateProgramWithBinary: Some(programs::clCreateProgramWithBinary),
    clRetainProgram: Some(retain_object::<Program>),
    clReleaseProgram: Some(release_object::<Program>),
    clBuildProgram: Some(programs::clBuildProgram),
    clUnloadCompiler: Some(objects::clUnloadCompiler),
    clGetProgramInfo: Some(programs::clGetProgramInfo),
    clGetProgramBuildInfo: Some(programs::clGetProgramBuildInfo),
    clCreateKernel: Some(programs::clCreateKernel),
    clCreateKernelsInProgram: Some(programs::clCreateKernelsInProgram),
    clRetainKernel: Some(retain_object::<Kernel>),
    clReleaseKernel: Some(release_object::<Kernel>),
    clSetKernelArg: Some(programs::clSetKernelArg),
    clGetKernelInfo: Some(programs::clGetKernelInfo),
    clGetKernelWorkGroupInfo: Some(programs::clGetKernelWorkGroupInfo),
    clWaitForEvents: Some(objects::clWaitForEvents),
    clGetEventInfo: Some(objects::clGetEventInfo),
    clRetainEvent: Some(retain_object::<Event>),
    clReleaseEvent: Some(release_object::<Event>),
    clGetEventProfilingInfo: Some(objects::clGetEventProfilingInfo),
    clFlush: Some(objects::clFlush),
    clFinish: Some(objects::clFinish),
    clEnqueueReadBuffer: Some(commands::clEnqueueReadBuffer),
    clEnqueueWriteBuffer: Some(commands::clEnqueueWriteBuffer),
    clEnqueueCopyBuffer: Some(commands::clEnqueueCopyBuffer),
    clEnqueueReadImage: Some(commands::clEnqueueReadImage),
    clEnqueueWriteImage: Some(commands::clEnqueueWriteImage),
    clEnqueueCopyImage: Some(commands::clEnqueueCopyImage),
    clEnqueueCopyImageToBuffer: Some(commands::clEnqueueCopyImageToBuffer),
    clEnqueueCopyBufferToImage: Some(commands::clEnqueueCopyBufferToImage),
    clEnqueueMapBuffer: Some(commands::clEnqueueMapBuffer),
    clEnqueueMapImage: Some(commands::clEnqueueMapImage),
    clEnqueueUnmapMemObject: Some(commands::clEnqueueUnmapMemObject),
    clEnqueueNDRangeKernel: Some(commands::clEnqueueNDRangeKernel),
    clEnqueueTask: Some(commands::clEnqueueTask),
    clEnqueueNativeKernel: Some(absent::clEnqueueNativeKernel),
    clEnqueueMarker: Some(commands::clEnqueueMarker),
    clEnqueueWaitForEvents: Some(commands::clEnqueueWaitForEvents),
    clEnqueueBarrier: Some(commands::clEnqueueBarrier),
    clGetExtensionFunctionAddress: Some(extension),
    clCreateFromGLBuffer: Some(absent::clCreateFromGLBuffer),
    clCreateFromGLTexture2D: Some(absent::clCreateFromGLTexture),
    clCreateFromGLTexture3D: Some(absent::clCreateFromGLTexture),
    clCreateFromGLRenderbuffer: Some(absent::clCreateFromGLBuffer),
    clGetGLObjectInfo: Some(absent::clGetGLObjectInfo),
    clGetGLTextureInfo: Some(absent::clGetGLTextureInfo),
    clEnqueueAcquireGLObjects: Some(absent::clEnqueueAcquireOrReleaseObjects),
    clEnqueueReleaseGLObjects: Some(absent::clEnqueueAcquireOrReleaseObjects),
    clGetGLContextInfoKHR: Some(absent::clGetGLContextInfoKHR),
    clSetEventCallback: Some(objects::clSetEventCallback),
    clCreateSubBuffer: Some(memory::clCreateSubBuffer),
    clSetMemObjectDestructorCallback: Some(memory::clSetMemObjectDestructorCallback),
    clCreateUserEvent: Some(objects::clCreateUserEvent),
    clSetUserEventStatus: Some(objects::clSetUserEventStatus),
    clEnqueueReadBufferRect: Some(commands::clEnqueueReadBufferRect),
    clEnqueueWriteBufferRect: Some(commands::clEnqueueWriteBufferRect),
    clEnqueueCopyBufferRect: Some(commands::clEnqueueCopyBufferRect),
    clCreateSubDevicesEXT: Some(absent::clCreateSubDevicesEXT),
    clRetainDeviceEXT: Some(objects::clRetainOrReleaseDevice),
    clReleaseDeviceEXT: Some(objects::clRetainOrReleaseDevice),
    clCreateEventFromGLsyncKHR: Some(absent::clCreateEventFromGLsyncKHR),
    clCreateSubDevices: Some(absent::clCreateSubDevices),
    clRetainDevice: Some(objects::clRetainOrReleaseDevice),
    clReleaseDevice: Some(objects::clRetainOrReleaseDevice),
    clCreateImage: Some(memory::clCreateImage),
    clCreateProgramWithBuiltInKernels: Some(absent::clCreateProgramWithBuiltInKernels),
    clCompileProgram: Some(programs::clCompileProgram),
    clLinkProgram: Some(programs::link_program),
    clUnloadPlatformCompiler: Some(objects::clUnloadPlatformCompiler),
    clGetKernelArgInfo: Some(programs::clGetKernelArgInfo),
    clEnqueueFillBuffer: Some(commands::clEnqueueFillBuffer),
    clEnqueueFillImage: Some(commands::clEnqueueFillImage),
    clEnqueueMigrateMemObjects: Some(commands::clEnqueueMigrateMemObjects),
    clEnqueueMarkerWithWaitList: Some(commands::clEnqueueMarkerWithWaitList),
    clEnqueueBarrierWithWaitList: Some(commands::clEnqueueBarrierWithWaitList),
    clGetExtensionFunctionAddressForPlatform: Some(platform_extension),
    clCreateFromGLTexture: Some(absent::clCreateFromGLTexture),
    clCreateFromEGLImageKHR: Some(absent::clCreateFromEGLImageKHR),
    clEnqueueAcquireEGLObjectsKHR: Some(absent::clEnqueueAcquireOrReleaseObjects),
    clEnqueueReleaseEGLObjectsKHR: Some(absent::clEnqueueAcquireOrReleaseObjects),
    clCreateEventFromEGLSyncKHR: Some(absent::clCreateEventFromEGLSyncKHR),
    clCreateCommandQueueWithProperties: Some(objects::clCreateCommandQueueWithProperties),
    clCreatePipe: Some(absent::clCreatePipe),
    clGetPipeInfo: Some(absent::clGetPipeInfo),
    clSVMAlloc: Some(memory::allocate_shared),
    clSVMFree: Some(memory::free_shared),
    clEnqueueSVMFree: Some(commands::clEnqueueSVMFree),
    clEnqueueSVMMemcpy: Some(commands::clEnqueueSVMMemcpy),
    clEnqueueSVMMemFill: Some(commands::clEnqueueSVMMemFill),
    clEnqueueSVMMap: Some(commands::clEnqueueSVMMap),
    clEnqueueSVMUnmap: Some(commands::clEnqueueSVMUnmap),
    clCreateSamplerWithProperties: Some(objects::clCreateSamplerWithProperties),
    clSetKernelArgSVMPointer: Some(programs::clSetKernelArgSVMPointer),
    clSetKernelExecInfo: Some(programs::clSetKernelExecInfo),
    clGetKernelSubGroupInfoKHR: Some(programs::clGetKernelSubGroupInfo),
    clCloneKernel: Some(programs::clCloneKernel),
    clCreateProgramWithIL: Some(absent::clCreateProgramWithIL),
    clEnqueueSVMMigrateMem: Some(commands::clEnqueueSVMMigrateMem),
    clGetDeviceAndHostTimer: Some(objects::clGetDeviceAndHostTimer),
    clGetHostTimer: Some(objects::clGetHostTimer),
    clGetKernelSubGroupInfo: Some(programs::clGetKernelSubGroupInfo),
    clSetDefaultDeviceCommandQueue: Some(absent::clSetDefaultDeviceCommandQueue),
    clSetProgramReleaseCallback: Some(absent::clSetProgramReleaseCallback),
    clSetProgramSpecializationConstant: Some(absent::clSetProgramSpecializationConstant),
    clCreateBufferWithProperties: Some(memory::clCreateBufferWithProperties),
    clCreateImageWithProperties: Some(memory::clCreateImageWithProperties),
    clSetContextDestructorCallback: Some(objects::clSetContextDestructorCallback),
    // SAFETY: each of the rest, which are for Direct3D and for later versions, may be null.
    ..unsafe { std::mem::zeroed() }
};
