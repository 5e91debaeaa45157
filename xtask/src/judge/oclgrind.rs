//! `run --kernel` gives Oclgrind's bytes, and its verdict on races when each barrier is removed.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Scope;
use crate::five_kernels::{Bench, KERNELS, source};
use crate::process::{Run, excerpt};

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";
const LIMIT: Duration = Duration::from_secs(300);

pub fn judge(scope: Scope) -> Result<()> {
    let (bench, mut races, mut clean) = (Bench::new()?, 0, 0);
    for (name, _) in scope.thin(KERNELS.to_vec(), 2) {
        let text = std::fs::read_to_string(source(name))?;
        let without = |(at, _)| [&text[..at], &text[at + BARRIER.len()..]].join(";");
        let n = if matches!(name, "matmul" | "stencil") { 32 } else { 512 };
        for variant in [text.clone()].into_iter().chain(text.match_indices(BARRIER).map(without)) {
            let path = bench.file("k.cl");
            std::fs::write(&path, &variant)?;
            let theirs = bench.oclgrind(name, n, &path)?.capture(b"", LIMIT)?;
            ensure!(theirs.status.success(), "{name}: {}", excerpt(&theirs.stderr));
            let has_race = String::from_utf8_lossy(&theirs.stderr).contains("data race");
            for level in ["-O0", "-O2"] {
                let ours = bench.ours(name, n, &path, level)?.capture(b"", LIMIT)?;
                let said = excerpt(&ours.stderr);
                let agrees = match ours.status.code() {
                    Some(0) => !has_race && bench.results_match()?,
                    Some(1) => has_race && said.contains("a data race"),
                    _ => false,
                };
                let verdict = if has_race { "a race" } else { "no race" };
                ensure!(
                    agrees,
                    "Oclgrind finds {verdict} in\n{variant}\nAt {level} we say: {said}"
                );
            }
            *(if has_race { &mut races } else { &mut clean }) += 1;
        }
    }
    println!("at -O0 and -O2: {clean} kernels give Oclgrind's bytes, and {races} have its races");
    ensure!(races > 0 && clean > 0, "one of the verdicts never occurred");
    Ok(())
}
