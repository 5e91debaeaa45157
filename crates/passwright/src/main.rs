//! The `passwright` command.

// Reading and printing allocate from several threads at once, which the system allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    passwright::cli::run(&passwright::Registry::standard())
}
