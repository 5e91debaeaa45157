//! The interpreter beside LLVM's, and the time that a check takes.

use anyhow::Result;

use super::print_table_head;
use crate::corpus;
use crate::judge::interp::agreement::TRANSFORMS;
use crate::judge::interp::check;
use crate::timing::compare;
use crate::tools::LLI;
use crate::workspace::{passwright, scratch};

const RUNS: usize = 3;

/// zlib at `-O0`, from file to exit.
pub fn run() -> Result<()> {
    let module = corpus::ir()?.join("zlib-O0.ll");
    let (mut theirs, mut ours) = (LLI.command()?, passwright()?);
    theirs.arg("-force-interpreter").arg(&module);
    // zlib branches on uninitialised memory once. This only makes that report a warning.
    ours.args(["run", "--keep-going", "-j1"]).arg(&module);
    let [theirs, ours] = compare([theirs, ours], RUNS)?.map(|cost| cost.wall_ms());
    println!("Wall time on one thread with every check on, the median of {RUNS} runs.\n");
    print_table_head(&[
        "Module",
        "`lli-22 -force-interpreter` ms",
        "`passwright run` ms",
        "Speed-up",
    ]);
    println!("| zlib-O0 | {theirs:.0} | {ours:.0} | {:.1} |", theirs / ours);
    Ok(())
}

/// `passwright check` with its defaults on all of Lua.
pub fn check_lua() -> Result<()> {
    println!("Wall time of one run on {} cores.\n", std::thread::available_parallelism()?);
    print_table_head(&["Transform", "Module", "Changed functions", "Seconds"]);
    for (transform, module) in
        TRANSFORMS.into_iter().flat_map(|transform| [(transform, "lua-O0"), (transform, "lua-O2")])
    {
        let (before, folder) = (corpus::ir()?.join(module).with_extension("ll"), scratch()?);
        let after = transform.apply(&before, folder.path())?;
        passwright()?;
        let start = std::time::Instant::now();
        let changed = check(&[&before, &after], &[])?
            .iter()
            .filter(|function| function.verdict != "identical")
            .count();
        println!(
            "| {} | {module} | {changed} | {:.1} |",
            transform.label(),
            start.elapsed().as_secs_f64()
        );
    }
    Ok(())
}
