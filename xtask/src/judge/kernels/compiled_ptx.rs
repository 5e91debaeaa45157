//! A CUDA kernel gives the same bytes as LLVM IR and as the PTX that `llc` makes of that. So LLVM's
//! back end judges our meaning of PTX against our meaning of IR.

use std::path::Path;

use anyhow::{Result, ensure};

use super::launch::{Lab, written};
use crate::judge::Scope;
use crate::process::Run;
use crate::tools::LLC;
use crate::workspace::passwright;

const KERNELS: [&str; 6] = ["matmul", "reduce", "scan", "stencil", "bitonic", "shuffle_reduce"];
const PASSES: &str = "const-prop,remat<all;shared>";

fn result(lab: &Lab, module: &Path, kernel: &str) -> Result<Vec<u8>> {
    let (grid, block) =
        if matches!(kernel, "matmul" | "stencil") { ("2,2", "16,16") } else { ("2", "256") };
    let (mut run, out) = (passwright()?, lab.file("c.bin"));
    run.arg("run").arg(module).args(["--kernel", kernel, "--grid", grid, "--block", block]);
    // Sums of these are exact, so it doesn't matter what `llc` fuses.
    let values = "f32[1156]=3,41,5,9,26,53,5,8,97,9,32,38,46";
    run.args([
        "--shared",
        "1024",
        "--arg",
        values,
        "f32[1024]=2,7,1,8,28",
        "f32[1024]=zero",
        "i32=32",
    ]);
    run.arg("--dump").arg(format!("2={}", out.display())).text()?;
    Ok(std::fs::read(out)?)
}

pub fn judge(_: Scope) -> Result<()> {
    let lab = Lab::new()?;
    for level in ["-O0", "-O2"] {
        let ir = lab.compile(&written("five.cu"), &[level])?;
        let [ptx, rewritten] = ["k.ptx", "rewritten.ptx"].map(|name| lab.file(name));
        LLC.command()?
            .args([level, "-mcpu=sm_80", "-mattr=+ptx80"])
            .arg(&ir)
            .arg("-o")
            .arg(&ptx)
            .text()?;
        passwright()?.args(["opt", "-p", PASSES, "-o"]).arg(&rewritten).arg(&ptx).text()?;
        for kernel in KERNELS {
            let expected = result(&lab, &ir, kernel)?;
            ensure!(expected.iter().any(|&byte| byte != 0), "{kernel} wrote nothing");
            ensure!(result(&lab, &ptx, kernel)? == expected, "{kernel} differs as PTX at {level}");
            ensure!(
                result(&lab, &rewritten, kernel)? == expected,
                "{PASSES} breaks {kernel} at {level}"
            );
        }
    }
    println!("{} kernels give the same bytes as IR and as PTX, at -O0 and -O2", KERNELS.len());
    Ok(())
}
