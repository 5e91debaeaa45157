//! Reads the application's arguments, and writes answers.
//!
//! Every pointer here must be null, or valid for the count that comes with it.

use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use opencl_sys::*;

use crate::context::Properties;
use crate::device;
use crate::handle::{self, Object};
use crate::info::Info;
use crate::status::{Result, require};

/// Turns a panic, which is always our bug, into an error.
pub fn guard<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(CL_OUT_OF_RESOURCES))
}

pub fn find<T: Object>(handle: *mut c_void) -> Result<Arc<T>> {
    handle::find(handle.addr())
}

pub fn pointer(address: usize) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address)
}

pub unsafe fn get<T>(from: *const T) -> Option<T> {
    (!from.is_null()).then(|| unsafe { from.read_unaligned() })
}

pub unsafe fn put<T>(to: *mut T, value: T) {
    if !to.is_null() {
        unsafe { to.write_unaligned(value) };
    }
}

/// A list, unless it has a count and no pointer, or a pointer and no count.
pub unsafe fn list<T>(count: cl_uint, first: *const T) -> Option<Vec<T>> {
    let item = |index| unsafe { first.add(index).read_unaligned() };
    (first.is_null() == (count == 0)).then(|| (0..count as usize).map(item).collect())
}

/// A list that must not be empty.
pub unsafe fn some<T>(count: cl_uint, first: *const T) -> Result<Vec<T>> {
    unsafe { list(count, first) }.filter(|list| !list.is_empty()).ok_or(CL_INVALID_VALUE)
}

pub unsafe fn objects<T: Object>(count: cl_uint, first: *const *mut c_void) -> Result<Vec<Arc<T>>> {
    unsafe { some(count, first) }?.into_iter().map(find).collect()
}

/// Fails unless a list of devices is empty, or names only ours.
pub unsafe fn devices(count: cl_uint, first: *const cl_device_id) -> Result {
    let devices = unsafe { list(count, first) }.ok_or(CL_INVALID_VALUE)?;
    devices.into_iter().try_for_each(|device| device::validate(device.addr()))
}

pub unsafe fn triple(first: *const usize) -> Result<[usize; 3]> {
    unsafe { get(first.cast()) }.ok_or(CL_INVALID_VALUE)
}

/// A C string, which must stay as it is for `'a`.
pub unsafe fn text<'a>(first: *const c_char) -> Option<&'a [u8]> {
    (!first.is_null()).then(|| unsafe { CStr::from_ptr(first) }.to_bytes())
}

pub unsafe fn properties(mut next: *const u64) -> Properties {
    let mut words = Vec::new();
    while let Some(name) = unsafe { get(next) } {
        words.push(name);
        if name == 0 {
            break;
        }
        words.extend(unsafe { get(next.add(1)) });
        next = next.wrapping_add(2);
    }
    Properties(words)
}

/// Gives the answer of a `clGet*Info` call, which has `room` bytes at `to`.
pub unsafe fn answer(info: Info, room: usize, to: *mut c_void, size: *mut usize) -> Result {
    if !to.is_null() {
        require(room >= info.0.len(), CL_INVALID_VALUE)?;
        unsafe { to.cast::<u8>().copy_from_nonoverlapping(info.0.as_ptr(), info.0.len()) };
    }
    unsafe { put(size, info.0.len()) };
    Ok(())
}

/// Gives as many of `items` as there is `room` for, and their number.
pub unsafe fn answer_list<T>(
    items: Vec<T>,
    room: cl_uint,
    to: *mut T,
    count: *mut cl_uint,
) -> Result {
    require(to.is_null() || room > 0, CL_INVALID_VALUE)?;
    unsafe { put(count, items.len() as cl_uint) };
    let room = if to.is_null() { 0 } else { room as usize };
    items
        .into_iter()
        .take(room)
        .enumerate()
        .for_each(|(at, item)| unsafe { put(to.add(at), item) });
    Ok(())
}

/// Fails if the application gives data for a callback, and no callback.
pub fn require_callback<F>(callback: Option<F>, data: *mut c_void) -> Result {
    require(callback.is_some() || data.is_null(), CL_INVALID_VALUE)
}
