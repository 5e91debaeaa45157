//! Runs a check over many files at once.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};

/// `work` on each item, in the items' order, on `$PASSWRIGHT_JOBS` threads or one per core.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let asked = std::env::var("PASSWRIGHT_JOBS").ok().and_then(|jobs| jobs.parse().ok());
    let jobs = asked.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..jobs {
            scope.spawn(|| {
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    let Some(item) = items.get(index) else { break };
                    let result = work(item);
                    results.lock().expect("pushing doesn't panic").push((index, result));
                }
            });
        }
    });
    let mut results = results.into_inner().expect("pushing doesn't panic");
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// `check` on each file, in the files' order. Every failure is printed, and any is an error.
pub fn check_files<R: Send>(
    files: &[PathBuf],
    check: impl Fn(&Path) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut passed = Vec::new();
    for (file, result) in files.iter().zip(map(files, |file| check(file))) {
        match result {
            Ok(value) => passed.push(value),
            Err(error) => println!("{}: {error:#}", file.display()),
        }
    }
    let failed = files.len() - passed.len();
    ensure!(failed == 0, "{failed} of {} files failed", files.len());
    Ok(passed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_one_failure_fails_all() {
        let files: Vec<PathBuf> = (0..50).map(|number| number.to_string().into()).collect();
        assert_eq!(check_files(&files, |file| Ok(file.to_owned())).unwrap(), files);
        let error = check_files(&files, |file| {
            ensure!(file != Path::new("7"));
            Ok(())
        });
        assert_eq!(error.unwrap_err().to_string(), "1 of 50 files failed");
    }
}
