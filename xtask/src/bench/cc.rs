//! What `passwright cc` adds to the time of a build.

use anyhow::Result;

use super::print_table_head;
use crate::libyuv::configure;
use crate::timing::compare;
use crate::workspace::scratch;

pub fn bench() -> Result<()> {
    let folder = scratch()?;
    let build = |name: &str, pipeline| configure(&folder.path().join(name), pipeline);
    let builds = [
        build("clang", None)?,
        build("empty", Some(""))?,
        build("ours", Some("interleaved-access"))?,
    ];
    let costs = compare(builds, 3)?;
    println!("libyuv's build with one job, the median of three runs.\n");
    print_table_head(&["Compiler", "Seconds", "Added"]);
    for (name, cost) in ["clang", "`cc`, no passes", "`cc -p interleaved-access`"].iter().zip(costs)
    {
        let added = 100.0 * (cost.wall_ms() / costs[0].wall_ms() - 1.0);
        println!("| {name} | {:.1} | {added:.0}% |", cost.wall_ms() / 1e3);
    }
    Ok(())
}
