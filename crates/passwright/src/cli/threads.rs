//! The `-j` option.

use std::num::NonZeroUsize;

use super::input::Input;
use super::report::{Error, Result};

/// Below this many bytes of input, starting threads costs more than they save.
const WORTH_THREADS: usize = 32 << 10;

#[derive(clap::Args)]
pub struct Threads {
    /// Use N threads [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Threads {
    /// Starts the threads that will work on `input`. The calling thread is one of them.
    pub fn start(&self, input: &Input) -> Result<()> {
        let one_per_core = 0;
        // Bitcode says as much in about a quarter of the bytes.
        let size = input.text().len() * if input.is_bitcode() { 4 } else { 1 };
        let default = if size < WORTH_THREADS { 1 } else { one_per_core };
        start(self.jobs, default)
    }

    /// The same for work that takes long even on a small input.
    pub fn start_all(&self) -> Result<()> {
        start(self.jobs, 0)
    }
}

/// Starts `jobs` threads, or else `default`, where 0 means one per core.
pub fn start(jobs: Option<NonZeroUsize>, default: usize) -> Result<()> {
    let default = if default == 0 { that_fit() } else { default };
    let count = jobs.map_or(default, |jobs| jobs.get().min(1024));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(8 << 20);
    pool.use_current_thread()
        .build_global()
        .map_err(|why| Error::new(format!("can't start threads: {why}")).with_help("try `-j 1`"))
}

/// How many threads suit a cap on the address space, or 0 for one per core. The C library reserves
/// 64 MiB for each, so those of a large machine would use up the cap.
fn that_fit() -> usize {
    #[cfg(target_os = "linux")]
    if let Some(cap) = rustix::process::getrlimit(rustix::process::Resource::As).current {
        const SPACE_PER_THREAD: u64 = 512 << 20;
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        return (cap / SPACE_PER_THREAD).clamp(1, cores as u64) as usize;
    }
    0
}
