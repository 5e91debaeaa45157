//! Does jobs in parallel, and takes their results in order while later jobs still run.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

/// Runs the jobs from 0 up to `count` on rayon's current pool, each thread with a `worker` of its
/// own. The calling thread works too, and alone calls `take`. No job starts after an error.
pub fn in_order<T: Send, E, W: FnMut(usize) -> T>(
    count: usize,
    worker: impl Fn() -> W + Sync,
    mut take: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let next = AtomicUsize::new(0);
    let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&job| job < count);
    let (sender, results) = mpsc::channel();
    rayon::in_place_scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(count) {
            let (sender, worker, claim) = (sender.clone(), &worker, &claim);
            scope.spawn(move |_| {
                let mut work = worker();
                while claim().is_some_and(|job| sender.send((job, work(job))).is_ok()) {}
            });
        }
        drop(sender);
        let mut done: Vec<Option<T>> = std::iter::repeat_with(|| None).take(count).collect();
        let mut work = worker();
        let outcome = (0..count).try_for_each(|wanted| {
            loop {
                if let Some(result) = done[wanted].take() {
                    return take(result);
                }
                let own = || claim().map(|job| (job, work(job)));
                match results.try_recv().ok().or_else(own).or_else(|| results.recv().ok()) {
                    Some((job, result)) => done[job] = Some(result),
                    // A job has panicked, which the scope will pass on.
                    None => return Ok(()),
                }
            }
        });
        next.store(count, Ordering::Relaxed);
        outcome
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_up_to_the_first_error() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        let mut taken = Vec::new();
        let take = |square| (square < 250_000).then(|| taken.push(square)).ok_or(square);
        assert_eq!(pool.install(|| in_order(1000, || |job| job * job, take)), Err(250_000));
        assert!(taken.into_iter().eq((0..500).map(|job| job * job)));
    }
}
