//! The entry points for programs and kernels.

use std::ffi::{c_char, c_void};

use opencl_sys::*;

use super::arguments::*;
use super::objects::{ObjectCallback, bind};
use super::{HostPointer, calls, constructors};
use crate::context::Context;
use crate::device;
use crate::handle::publish;
use crate::info::Info;
use crate::kernel::Kernel;
use crate::program::{Header, Program};
use crate::status::{Result, require};

/// Tells the application that a build has ended, unless it never began.
unsafe fn notify(
    outcome: Result,
    callback: ObjectCallback,
    program: cl_program,
    data: *mut c_void,
) {
    if outcome != Err(CL_INVALID_OPERATION)
        && let Ok(callback) = unsafe { bind(callback, program, data) }
    {
        callback();
    }
}

/// A null device stands for ours, in a query about a kernel.
fn validate_optional(device: cl_device_id) -> Result {
    if device.is_null() { Ok(()) } else { device::validate(device.addr()) }
}

constructors! {
    fn clCreateProgramWithSource(
        context: cl_context, count: cl_uint, strings: *mut *const c_char, lengths: *const usize,
    ) {
        let (context, lengths) = (find(context)?, list(count, lengths).unwrap_or_default());
        let mut source = Vec::new();
        for (index, string) in some(count, strings)?.into_iter().enumerate() {
            let first = HostPointer::new(string.cast()).ok_or(CL_INVALID_VALUE)?;
            let given = lengths.get(index).copied().filter(|&len| len > 0);
            let len = given.unwrap_or_else(|| text(string).unwrap_or_default().len());
            // Many programs count the terminating zero.
            source.extend(first.bytes(len).to_vec().into_iter().take_while(|&byte| byte != 0));
        }
        Ok(publish(&Program::from_source(context, source)))
    }

    fn clCreateProgramWithBinary(
        context: cl_context, count: cl_uint, first: *const cl_device_id, lengths: *const usize,
        binaries: *mut *const u8, statuses: *mut cl_int,
    ) {
        let context = find::<Context>(context)?;
        require(count > 0, CL_INVALID_VALUE).and(devices(count, first))?;
        let (len, binary) = (some(count, lengths)?[0], some(count, binaries)?[0]);
        let binary = HostPointer::new(binary.cast()).filter(|_| len > 0).ok_or(CL_INVALID_VALUE);
        let program = binary.and_then(|it| Program::from_binary(context, &it.bytes(len).to_vec()));
        let status = program.as_ref().err().copied().unwrap_or(CL_SUCCESS);
        answer_list(vec![status; count as usize], count, statuses, std::ptr::null_mut())?;
        Ok(publish(&program?))
    }

    fn clCreateKernel(program: cl_program, name: *const c_char) {
        let (program, name) = (find::<Program>(program)?, text(name).ok_or(CL_INVALID_VALUE)?);
        let kernels = program.kernels(|own| own.as_bytes() == name)?;
        kernels.first().map(publish).ok_or(CL_INVALID_KERNEL_NAME)
    }

    fn clCloneKernel(kernel: cl_kernel) {
        Ok(publish(&find::<Kernel>(kernel)?.duplicate()))
    }
}

/// After a failed link this gives both an error and a program, which holds the log.
#[allow(clippy::too_many_arguments, reason = "this is `clLinkProgram`")]
pub(super) unsafe extern "C" fn link_program(
    context: cl_context,
    device_count: cl_uint,
    first_device: *const cl_device_id,
    options: *const c_char,
    count: cl_uint,
    inputs: *const cl_program,
    callback: ObjectCallback,
    data: *mut c_void,
    status: *mut cl_int,
) -> cl_program {
    let linked = guard(|| unsafe {
        let context = find(context)?;
        devices(device_count, first_device).and(require_callback(callback, data))?;
        let options = text(options).unwrap_or_default();
        let (program, outcome) = Program::link(context, options, &objects(count, inputs)?)?;
        let handle = pointer(publish(&program));
        notify(outcome, callback, handle, data);
        Ok((handle, outcome))
    });
    let (handle, outcome) = linked.unwrap_or_else(|status| (pointer(0), Err(status)));
    unsafe { put(status, outcome.err().unwrap_or(CL_SUCCESS)) };
    handle
}

calls! {
    fn clBuildProgram(
        program: cl_program, count: cl_uint, first: *const cl_device_id, options: *const c_char,
        callback: ObjectCallback, data: *mut c_void,
    ) {
        let object = find::<Program>(program)?;
        devices(count, first).and(require_callback(callback, data))?;
        let outcome = object.build(text(options).unwrap_or_default());
        notify(outcome, callback, program, data);
        outcome
    }

    fn clCompileProgram(
        program: cl_program, count: cl_uint, first: *const cl_device_id, options: *const c_char,
        header_count: cl_uint, headers: *const cl_program, names: *mut *const c_char,
        callback: ObjectCallback, data: *mut c_void,
    ) {
        let object = find::<Program>(program)?;
        devices(count, first).and(require_callback(callback, data))?;
        let lists = list(header_count, headers).zip(list(header_count, names));
        let (headers, names) = lists.ok_or(CL_INVALID_VALUE)?;
        let programs = headers.into_iter().map(find::<Program>).collect::<Result<Vec<_>>>()?;
        let mut headers = Vec::new();
        for (program, name) in programs.iter().zip(names) {
            let name = text(name).ok_or(CL_INVALID_VALUE)?;
            headers.push(Header { name, text: program.source().ok_or(CL_INVALID_OPERATION)? });
        }
        let outcome = object.compile(text(options).unwrap_or_default(), &headers);
        notify(outcome, callback, program, data);
        outcome
    }

    fn clGetProgramInfo(program: cl_program, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize) {
        let program = find::<Program>(program)?;
        if name != CL_PROGRAM_BINARIES {
            return answer(program.info(name)?, room, to, size);
        }
        // The answer is the application's own pointer, and the binary goes where that leads.
        require(to.is_null() || room >= size_of::<usize>(), CL_INVALID_VALUE)?;
        put(size, size_of::<usize>());
        let target = get(to.cast::<*mut c_void>()).unwrap_or_default();
        answer(Info(program.binary()), usize::MAX, target, std::ptr::null_mut())
    }

    fn clGetProgramBuildInfo(
        program: cl_program, device: cl_device_id,
        name: cl_uint, room: usize, to: *mut c_void, size: *mut usize,
    ) {
        let program = find::<Program>(program)?;
        device::validate(device.addr())?;
        answer(program.build_info(name)?, room, to, size)
    }

    fn clCreateKernelsInProgram(program: cl_program, room: cl_uint, to: *mut cl_kernel, count: *mut cl_uint) {
        let kernels = find::<Program>(program)?.kernels(|_| true)?;
        require(to.is_null() || room as usize >= kernels.len(), CL_INVALID_VALUE)?;
        put(count, kernels.len() as cl_uint);
        for (index, kernel) in kernels.iter().enumerate().filter(|_| !to.is_null()) {
            put(to.add(index), pointer(publish(kernel)));
        }
        Ok(())
    }

    fn clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void) {
        find::<Kernel>(kernel)?.set_argument(index, size, HostPointer::new(value))
    }

    fn clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, value: *const c_void) {
        find::<Kernel>(kernel)?.set_address(index, value.expose_provenance())
    }

    fn clSetKernelExecInfo(kernel: cl_kernel, name: cl_uint, size: usize, value: *const c_void) {
        find::<Kernel>(kernel)?;
        match name {
            // A kernel can reach all shared memory anyway.
            CL_KERNEL_EXEC_INFO_SVM_PTRS if size.is_multiple_of(size_of::<usize>()) => {
                require(size == 0 || !value.is_null(), CL_INVALID_VALUE)
            }
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if size == size_of::<cl_bool>() => {
                let is_wanted = get(value.cast::<cl_bool>()).ok_or(CL_INVALID_VALUE)?;
                require(is_wanted == CL_FALSE, CL_INVALID_OPERATION)
            }
            _ => Err(CL_INVALID_VALUE),
        }
    }

    fn clGetKernelInfo(kernel: cl_kernel, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize) {
        answer(find::<Kernel>(kernel)?.info(name)?, room, to, size)
    }

    fn clGetKernelArgInfo(
        kernel: cl_kernel, index: cl_uint, name: cl_uint, room: usize, to: *mut c_void, size: *mut usize,
    ) {
        answer(find::<Kernel>(kernel)?.argument_info(index, name)?, room, to, size)
    }

    fn clGetKernelWorkGroupInfo(
        kernel: cl_kernel, device: cl_device_id,
        name: cl_uint, room: usize, to: *mut c_void, size: *mut usize,
    ) {
        let kernel = find::<Kernel>(kernel)?;
        validate_optional(device)?;
        answer(kernel.work_group_info(name)?, room, to, size)
    }

    fn clGetKernelSubGroupInfo(
        kernel: cl_kernel, device: cl_device_id, name: cl_uint, input_size: usize, input: *const c_void,
        room: usize, to: *mut c_void, size: *mut usize,
    ) {
        let kernel = find::<Kernel>(kernel)?;
        validate_optional(device)?;
        let count = (input_size / size_of::<usize>()).min(4) as cl_uint;
        let input = list(count, input.cast::<usize>()).unwrap_or_default();
        answer(kernel.sub_group_info(name, &input, room)?, room, to, size)
    }
}
