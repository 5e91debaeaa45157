//! The OpenCL driver, behind the ICD loader.

pub mod suites;

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Scope;
use crate::opencl::{self, Platform, fixture, python};
use crate::parallel;
use crate::process::Run;
use crate::tools::CLINFO;

const TIME_LIMIT: Duration = Duration::from_secs(600);

/// The jobs of the sample, which need no large download.
const SAMPLE: [&str; 3] = ["pyopencl-axpy", "pyopencl-scan", "clblast-dot"];

/// The jobs that use PyOpenCL's scan, which has a race that Oclgrind reports too. One work-item
/// reads global memory that another has written, after a barrier that fences only local memory.
const WITH_A_RACE: [&str; 2] = ["pyopencl-scan", "pyopencl-radix-sort"];
const THE_RACE: &str = "psc_interval_results[psc_GID_0] = psc_partial_scan_buffer";

pub fn driver(_: Scope) -> Result<()> {
    let ours = Platform::ours()?;
    let listing = ours.command(CLINFO.path()?).text()?;
    let is_sound = listing.contains("OpenCL 3.0 passwright") && !listing.contains(": error");
    ensure!(is_sound, "clinfo says:\n{listing}");
    ours.command(python()?).arg(fixture("driver.py")).run()
}

pub fn images(scope: Scope) -> Result<()> {
    let (python, oclgrind) = (python()?, Platform::oclgrind()?);
    let colours = oclgrind.folder().join("colours.npz");
    let step = if scope == Scope::Sample { "7" } else { "1" };
    let run = |platform: &Platform, action: &str| {
        platform.command(&python).arg(fixture("images.py")).args([action, step]).arg(&colours).run()
    };
    run(&oclgrind, "save")?;
    run(&Platform::ours()?, "compare")?;
    run(&Platform::checking()?, "compare")
}

pub fn programs(scope: Scope) -> Result<()> {
    let jobs =
        if scope == Scope::Sample { SAMPLE.map(String::from).into() } else { opencl::jobs()? };
    let (python, ours, checking) = (python()?, Platform::ours()?, Platform::checking()?);
    let run = |job: &String| -> Result<()> {
        ours.job(&python, job)?.text().with_context(|| job.clone())?;
        let checked = checking.job(&python, job)?.arg("small").capture(b"", TIME_LIMIT)?;
        let said = String::from_utf8_lossy(&checked.stderr);
        let is_as_expected = if WITH_A_RACE.contains(&job.as_str()) {
            said.matches("passwright: program.cl").count() == 1 && said.contains(THE_RACE)
        } else {
            checked.status.success()
        };
        // A job prints its times only if its result is right.
        ensure!(
            is_as_expected && !checked.stdout.is_empty(),
            "{job}, checked:
{said}"
        );
        Ok(())
    };
    let failures: Vec<_> = parallel::map(&jobs, run).into_iter().filter_map(Result::err).collect();
    failures.iter().for_each(|failure| println!("{failure:#}"));
    ensure!(failures.is_empty(), "{} of {} jobs failed", failures.len(), jobs.len());
    println!("{} jobs are right, and at small sizes their checks report nothing false", jobs.len());
    Ok(())
}
