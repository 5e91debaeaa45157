//! What the driver needs of the C library.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr;

/// Room for an `fenv_t` on any architecture.
type FloatEnvironment = [u64; 8];

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn fegetenv(environment: *mut FloatEnvironment) -> c_int;
    fn fesetenv(environment: *const FloatEnvironment) -> c_int;
}

pub fn user() -> u32 {
    // SAFETY: this call has no conditions.
    unsafe { libc::geteuid() }
}

/// The file that this driver was loaded from.
pub fn own_path() -> Option<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: on success `dladdr` fills `info`, whose name is a C string that the loader keeps.
    unsafe {
        let is_found = libc::dladdr(own_path as *const c_void, info.as_mut_ptr()) != 0;
        let name = is_found.then(|| info.assume_init().dli_fname).filter(|it| !it.is_null())?;
        Some(OsStr::from_bytes(CStr::from_ptr(name).to_bytes()).into())
    }
}

/// Adds `bytes` to C's standard output, where native kernels print too, and flushes that.
pub fn print(bytes: &[u8]) {
    // SAFETY: the bytes are valid, and the stream locks itself.
    unsafe {
        libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout);
        libc::fflush(stdout);
    }
}

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::atexit(handler) };
}

/// Flushes C's streams, and ends the process without running more of the application.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: a null stream stands for all.
    unsafe {
        libc::fflush(ptr::null_mut());
        libc::_exit(status)
    }
}

/// The bytes of stack below the caller. It is zero on a stack that isn't the thread's own.
pub fn stack_left() -> usize {
    thread_local! {
        static STACK: Range<usize> = own_stack().unwrap_or_default();
    }
    let marker = 0u8;
    let here = ptr::from_ref(&marker).addr();
    STACK.with(|stack| if stack.contains(&here) { here - stack.start } else { 0 })
}

fn own_stack() -> Option<Range<usize>> {
    let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are used only once they are filled, and are then destroyed.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(start.addr()..start.addr() + size)
}

/// While this lives, the thread rounds to nearest, keeps subnormal numbers and traps on nothing,
/// whatever the application or a library built with `-ffast-math` has set.
pub struct DefaultFloatEnvironment(FloatEnvironment);

impl DefaultFloatEnvironment {
    pub fn enter() -> Self {
        let (mut saved, default) =
            (FloatEnvironment::default(), ptr::without_provenance(usize::MAX));
        // SAFETY: there is room for the environment, and `FE_DFL_ENV` is -1 in glibc and in musl.
        unsafe {
            fegetenv(&mut saved);
            fesetenv(default);
        }
        Self(saved)
    }
}

impl Drop for DefaultFloatEnvironment {
    fn drop(&mut self) {
        // SAFETY: `fegetenv` filled it.
        unsafe { fesetenv(&self.0) };
    }
}
