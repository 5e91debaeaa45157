//! The thread that runs the application's event callbacks.
//!
//! Many programs expect a callback to have run once they have waited for its event. Others wait
//! while they hold a lock that their callback takes. So whoever causes a callback waits for it, but
//! not for long.

use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel, sync_channel};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_millis(50);

type Job = Box<dyn FnOnce() + Send>;

thread_local! {
    static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) };
}

static JOBS: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (sender, jobs) = channel::<Job>();
    super::pool::start_thread("opencl-callback", move || {
        IS_CALLBACK_THREAD.set(true);
        jobs.into_iter().for_each(|job| job());
    });
    sender
});

pub fn run(callback: impl FnOnce() + Send + 'static) {
    let (done, is_done) = sync_channel(1);
    let _ = JOBS.send(Box::new(move || {
        callback();
        let _ = done.send(());
    }));
    // A callback that causes another can't wait for it.
    if !IS_CALLBACK_THREAD.get() {
        let _ = is_done.recv_timeout(PATIENCE);
    }
}
