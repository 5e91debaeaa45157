//! The command's one temporary folder, which is removed at exit and on an interrupt.

use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use super::report::{Error, Result};

/// The parent of every temporary folder, made on first use.
static ROOT: Mutex<Option<PathBuf>> = Mutex::new(None);

fn root() -> MutexGuard<'static, Option<PathBuf>> {
    ROOT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A new folder that goes when it is dropped, or when a signal ends the command.
pub fn folder() -> Result<TempDir> {
    let make = || -> io::Result<TempDir> {
        let mut root = root();
        let parent = match &mut *root {
            Some(parent) => parent,
            none => {
                #[cfg(unix)]
                remove_on_signals()?;
                none.insert(tempfile::Builder::new().prefix("passwright-").tempdir()?.keep())
            }
        };
        tempfile::Builder::new().prefix("").tempdir_in(parent)
    };
    make().map_err(|why| {
        Error::new(format!("can't make a temporary folder: {why}"))
            .with_help("set `TMPDIR` to a folder that you may write to")
    })
}

/// Removes all temporary folders when it is dropped.
pub struct Cleanup;

impl Drop for Cleanup {
    fn drop(&mut self) {
        remove(&mut root());
    }
}

fn remove(root: &mut Option<PathBuf>) {
    /// Another thread may add a file during one attempt.
    const ATTEMPTS: usize = 8;
    if let Some(path) = root.take() {
        (0..ATTEMPTS).any(|_| std::fs::remove_dir_all(&path).is_ok());
    }
}

#[cfg(unix)]
fn remove_on_signals() -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    // A signal that our parent ignores for us, as `nohup` does, must stay ignored.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter();
    let mut signals =
        signal_hook::iterator::Signals::new(fatal.filter(|it| ignored >> (it - 1) & 1 == 0))?;
    let wait = move || {
        if let Some(signal) = signals.forever().next() {
            // The lock is held to the end, so no thread makes another folder or exits first.
            let mut root = root();
            super::shell::kill(&super::shell::descendants(std::process::id()));
            remove(&mut root);
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}
