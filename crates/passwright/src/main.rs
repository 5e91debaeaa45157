//! The `passwright` command.

// Reading and printing allocate from several threads at once, which the system allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay` of `mimalloc.h`: the milliseconds for which freed pages are kept.
const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;

/// By default they stay for a second, which adds a fifth to the peak memory of `default<O1>`.
#[allow(unsafe_code)]
fn return_memory_soon() {
    // SAFETY: only setting an option from several threads at once is unsafe, and there is one.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, 10) }
}

fn main() -> std::process::ExitCode {
    return_memory_soon();
    passwright::cli::run(&passwright::Registry::standard())
}
