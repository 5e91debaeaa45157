//! The threads that run commands and their work-groups: one for each core, started on demand.
//!
//! Jobs start in order, and a thread runs one at a time. Work stealing would let a launch that waits
//! for its last group take on another queue's command, and delay its own event.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex};

use crate::host::HOST;
use crate::sync::{lock, wait};

/// What a work-group function may use.
const STACK_BYTES: usize = 8 << 20;

struct Pool {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    idle: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), threads: 0, idle: 0 });
static HAS_JOBS: Condvar = Condvar::new();

pub fn spawn(job: impl FnOnce() + Send + 'static) {
    let mut pool = lock(&POOL);
    pool.jobs.push_back(Box::new(job));
    if pool.jobs.len() > pool.idle && pool.threads < HOST.cores {
        start_thread("opencl-worker", serve);
        pool.threads += 1;
    } else if pool.idle > 0 {
        drop(pool);
        HAS_JOBS.notify_one();
    }
}

pub(super) fn start_thread(name: &str, body: impl FnOnce() + Send + 'static) {
    let builder = std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
    builder.spawn(body).expect("the process may start a thread");
}

fn serve() {
    let mut pool = lock(&POOL);
    loop {
        if let Some(job) = pool.jobs.pop_front() {
            drop(pool);
            let _ = catch_unwind(AssertUnwindSafe(job));
            pool = lock(&POOL);
        } else {
            pool.idle += 1;
            pool = wait(&HAS_JOBS, pool);
            pool.idle -= 1;
        }
    }
}
