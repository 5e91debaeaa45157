//! Measures whole commands: wall time, CPU time and peak memory.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::process::{contents, excerpt};

/// What one run of a command cost.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// From start to exit.
    pub wall: Duration,
    /// User and system time, over all threads.
    pub cpu: Duration,
    /// The largest resident set. Linux never reports less than that of the process that measures,
    /// so a benchmark should not hold large inputs in memory.
    pub peak_bytes: u64,
}

impl Cost {
    /// The wall time in milliseconds.
    pub fn wall_ms(self) -> f64 {
        self.wall.as_secs_f64() * 1e3
    }

    /// The CPU time in milliseconds.
    pub fn cpu_ms(self) -> f64 {
        self.cpu.as_secs_f64() * 1e3
    }

    /// The peak memory in MiB.
    pub fn peak_mib(self) -> f64 {
        self.peak_bytes as f64 / f64::from(1 << 20)
    }
}

/// Runs `command` once and discards its output. Anything but success is an error.
pub fn measure(command: &mut Command) -> Result<Cost> {
    let stderr = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr.try_clone()?);
    let start = Instant::now();
    let used = command.spawn().with_context(|| format!("can't start {command:?}"))?.wait4()?;
    let wall = start.elapsed();
    let status = used.status;
    ensure!(status.success(), "{command:?} ended with {status}\n{}", excerpt(&contents(stderr)?));
    Ok(Cost { wall, cpu: used.rusage.utime + used.rusage.stime, peak_bytes: used.rusage.maxrss })
}

/// The median costs of each command over `runs` runs, after one to warm the caches. The commands
/// take turns, so that a change in the machine's load reaches them all.
pub fn compare<const N: usize>(mut commands: [Command; N], runs: usize) -> Result<[Cost; N]> {
    let mut samples: [Vec<Cost>; N] = std::array::from_fn(|_| Vec::new());
    for _ in 0..=runs {
        for (command, samples) in commands.iter_mut().zip(&mut samples) {
            samples.push(measure(command)?);
        }
    }
    Ok(samples.map(|samples| Cost {
        wall: median(samples[1..].iter().map(|cost| cost.wall)),
        cpu: median(samples[1..].iter().map(|cost| cost.cpu)),
        peak_bytes: median(samples[1..].iter().map(|cost| cost.peak_bytes)),
    }))
}

/// The middle one of some values, or the greater of the middle two.
pub fn median<T: Ord>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort();
    values.swap_remove(values.len() / 2)
}

/// The geometric mean of some ratios.
pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}
