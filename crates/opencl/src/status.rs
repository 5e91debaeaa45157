//! OpenCL's error codes as Rust's errors.

use opencl_sys::cl_int;

/// One of OpenCL's negative codes, such as `CL_INVALID_VALUE`.
pub type Status = cl_int;

pub type Result<T = ()> = std::result::Result<T, Status>;

/// Fails with `status` unless the condition `holds`.
pub fn require(holds: bool, status: Status) -> Result {
    if holds { Ok(()) } else { Err(status) }
}
