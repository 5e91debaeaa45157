//! Compiles `histogram.cl` and runs it on all cores. It needs `clang-22`, or a clang in `$CLANG`.
//!
//! ```text
//! cargo run -p passwright-workgroup --example launch
//! ```

#![allow(unsafe_code, reason = "a host loads native code and calls it")]

use std::error::Error;
use std::ffi::{c_int, c_void};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{ptr, thread};

use libloading::Library;
use passwright_workgroup::Workgroup;

const GROUPS: u64 = 1024;
const LOCAL_SIZE: u64 = 256;

/// `struct passwright_range` of `passwright.h`.
#[repr(C)]
struct Range {
    work_dim: u64,
    groups: [u64; 3],
    local_size: [u64; 3],
    offset: [u64; 3],
    shared: *mut c_void,
}

type Workgroups = unsafe extern "C" fn(*const *const c_void, *const Range, u64, u64) -> c_int;

fn clang(flags: &[&str], input: &Path, output: &Path) -> Result<(), Box<dyn Error>> {
    let program = std::env::var_os("CLANG").unwrap_or("clang-22".into());
    let status = Command::new(program).arg(input).args(flags).arg("-o").arg(output).status()?;
    if status.success() { Ok(()) } else { Err("clang failed".into()) }
}

/// Turns OpenCL source into a loaded library of work-group functions.
fn build(source: &Path) -> Result<Library, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let (text, library) = (folder.path().join("kernel.ll"), folder.path().join("kernel.so"));
    clang(&["--target=spir64", "-O2", "-S", "-emit-llvm"], source, &text)?;

    let mut module = passwright_llvm::read(&std::fs::read(&text)?)?;
    passwright_ir::verify(&module)?;
    Workgroup::default().local_size(LOCAL_SIZE.to_string().parse()?).run(&mut module)?;
    std::fs::write(&text, module.to_string())?;

    clang(&["-O3", "-march=native", "-shared", "-fPIC", "-lm"], &text, &library)?;
    // SAFETY: the library runs no code when it is loaded.
    Ok(unsafe { Library::new(&library) }?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let library = build(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/histogram.cl"))?;
    // SAFETY: every work-group function has this type.
    let histogram = *unsafe { library.get::<Workgroups>(b"histogram_workgroups") }?;

    let bytes: Vec<u8> = (0..GROUPS * LOCAL_SIZE * 64).map(|i| ((i * i) >> 13) as u8).collect();
    let total = [const { AtomicU32::new(0) }; 256];
    let run = |first, end| {
        let (groups, local_size) = ([GROUPS, 1, 1], [LOCAL_SIZE, 1, 1]);
        let range =
            Range { work_dim: 1, groups, local_size, offset: [0; 3], shared: ptr::null_mut() };
        // Each thread has its own local memory.
        let mut counts = [0u32; 256];
        let pointers: [*const c_void; 3] =
            [bytes.as_ptr().cast(), total.as_ptr().cast(), counts.as_mut_ptr().cast()];
        let args = pointers.each_ref().map(|pointer| ptr::from_ref(pointer).cast());
        // SAFETY: the arguments have the kernel's types, and the buffers the sizes that it needs.
        let status = unsafe { histogram(args.as_ptr(), &range, first, end) };
        assert_eq!(status, 0, "the kernel was compiled for another local size");
    };
    let cores = thread::available_parallelism()?.get() as u64;
    thread::scope(|scope| {
        (0..cores).try_for_each(|core| {
            let share = move || run(GROUPS * core / cores, GROUPS * (core + 1) / cores);
            thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, share).map(drop)
        })
    })?;

    let mut expected = [0; 256];
    bytes.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    assert_eq!(total.each_ref().map(|count| count.load(Ordering::Relaxed)), expected);
    println!("the histogram of {} bytes is right, on {cores} threads", bytes.len());
    Ok(())
}
