//! Loads native code, and calls it.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::path::Path;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::Bytes;
use super::arguments::pointer;

/// `passwright_workgroups` of `passwright.h`.
type Function = unsafe extern "C" fn(*const c_void, *const [u64; 11], u64, u64) -> c_int;

/// A kernel as `passwright-workgroup` converts it. A kernel can write to any address, so calling
/// it is as safe as the application's OpenCL C is.
pub struct WorkgroupFunction {
    function: Function,
    _library: Library,
}

impl WorkgroupFunction {
    /// The function `symbol` of a library that the driver has compiled.
    pub fn load(path: &Path, symbol: &str) -> Result<Self, libloading::Error> {
        // SAFETY: such a library runs no code when it is loaded, and its functions have this type.
        unsafe {
            let library = Library::open(Some(path), RTLD_NOW | RTLD_LOCAL)?;
            Ok(Self { function: *library.get(symbol.as_bytes())?, _library: library })
        }
    }

    /// Runs `groups`, and gives whether it could. `arguments` starts with the address of each.
    pub fn call(&self, arguments: &Bytes, range: &[u64; 11], groups: Range<u64>) -> bool {
        // SAFETY: the library is loaded, and the launch keeps the arguments' memory alive.
        unsafe {
            (self.function)(pointer(arguments.address()), range, groups.start, groups.end) == 0
        }
    }
}
