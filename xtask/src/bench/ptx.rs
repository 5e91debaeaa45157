//! The PTX passes beside `ptxas`, and tuned kernels on a GPU.

use std::fs::read_to_string;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::print_table_head;
use crate::cuda::{Cuda, limit, target};
use crate::judge::Scope;
use crate::process::{Run, excerpt};
use crate::select::skip;
use crate::timing::{compare, measure};
use crate::tools::PYTHON;
use crate::workspace::{passwright, root, scratch};

/// `cargo xtask bench ptx`
pub fn passes() -> Result<()> {
    let (cuda, folder) = (Cuda::new(Scope::Whole)?, scratch()?);
    let mut seconds = [[0.0; 2]; 2];
    for file in &cuda.files {
        let (mut ours, mut ptxas) = (passwright()?, Command::new(cuda.tool("ptxas")));
        ours.arg("opt")
            .arg(file)
            .args(["-p", "const-prop,remat-shared", "-o"])
            .arg(folder.path().join("out.ptx"));
        ptxas
            .arg(format!("-arch={}", target(&read_to_string(file)?)))
            .arg(file)
            .arg("-o")
            .arg(folder.path().join("out.cubin"));
        for (sum, cost) in seconds.iter_mut().zip([compare([ours], 3)?[0], measure(&mut ptxas)?]) {
            *sum = [sum[0] + cost.wall.as_secs_f64(), sum[1] + cost.cpu.as_secs_f64()];
        }
    }
    println!("Seconds for all {} files of the PTX corpus, from file to file.\n", cuda.files.len());
    print_table_head(&["Time", "`opt -p const-prop,remat-shared`", "`ptxas`", "Share"]);
    for (index, title) in ["Wall", "CPU"].iter().enumerate() {
        let [ours, theirs] = seconds.map(|sums| sums[index]);
        println!("| {title} | {ours:.2} | {theirs:.1} | {:.2}% |", 100.0 * ours / theirs);
    }
    Ok(())
}

/// The status of `launch.py` on a machine with no driver or no GPU.
const NO_GPU: i32 = 3;
const MATRIX_VECTOR: &str = "buffer,buffer,buffer,4096,4096,4096,4096";
const MATRIX_MATRIX: &str = "buffer,buffer,buffer,2048,2048,2048,null,null";

/// A file of the corpus, and then the kernel and its launch as `launch.py` takes them.
#[rustfmt::skip]
const LAUNCHES: &[(&str, [&str; 5])] = &[
    ("candle-quantized.sm_80", ["mul_mat_vec_q4_0_q8_1_cuda4", "2048,1,1", "32,4,1", "0", MATRIX_VECTOR]),
    ("candle-quantized.sm_80", ["mul_mat_vec_q3_K_q8_1_cuda2", "2048,1,1", "32,4,1", "0", MATRIX_VECTOR]),
    ("candle-quantized.sm_80", ["mul_mat_vec_q4_K_q8_1_cuda8", "2048,1,1", "32,2,1", "0", MATRIX_VECTOR]),
    ("triton-matmul-fp32-64x64x32.sm_80", ["matmul", "32,32,1", "128,1,1", "49152", MATRIX_MATRIX]),
    ("triton-matmul-fp32-128x64x32.sm_80", ["matmul", "16,32,1", "128,1,1", "73728", MATRIX_MATRIX]),
];

/// `cargo xtask bench gpu`
pub fn gpu() -> Result<()> {
    let launcher = || {
        let mut python = PYTHON.command()?;
        python.arg(root().join("benches/gpu/launch.py"));
        anyhow::Ok(python)
    };
    let probe = launcher()?.capture(b"", Duration::from_secs(60))?;
    let said = excerpt(&probe.stdout);
    if probe.status.code() == Some(NO_GPU) {
        return skip(format!("there is no NVIDIA GPU to use ({said})"));
    }
    ensure!(probe.status.success(), "launch.py failed:\n{}", excerpt(&probe.stderr));
    let (architecture, name) = said.split_once(' ').context("launch.py named no GPU")?;
    if architecture.trim_start_matches("sm_").parse::<u32>()? < 80 {
        return skip(format!("the kernels need sm_80, and the {name} is {architecture}"));
    }
    let (cuda, folder) = (Cuda::new(Scope::Whole)?, scratch()?);
    println!("Median milliseconds for one launch on the {name} ({architecture}).\n");
    print_table_head(&["Kernel", "As given", "`.maxnreg 64`", "`tune --max-regs 64`", "Outputs"]);
    let mut differing = 0;
    for &(file, launch @ [kernel, ..]) in LAUNCHES {
        let path = cuda.folder.join(format!("ptx/{file}.ptx"));
        let given = read_to_string(&path)?;
        let tuned =
            cuda.tune(&path, &["--max-regs", "64", "--kernel", kernel, "--arch", architecture])?;
        let mut command = launcher()?;
        command.args(launch);
        for (index, ptx) in
            [&given, &limit(&given, 64, |name| name == kernel)?, &tuned].iter().enumerate()
        {
            let cubin = folder.path().join(format!("{index}.cubin"));
            cuda.assemble(ptx, Some(architecture), &cubin)?;
            command.arg(cubin);
        }
        let report = command.text()?;
        let (hashes, times): (Vec<_>, Vec<_>) =
            report.lines().filter_map(|line| line.split_once(' ')).unzip();
        let times = times
            .iter()
            .map(|time| Ok(format!("{:.4}", time.parse::<f64>()?)))
            .collect::<Result<Vec<_>>>()?;
        ensure!(times.len() == 3, "launch.py printed {report:?}");
        let is_same = hashes.iter().all(|hash| *hash == hashes[0]);
        differing += usize::from(!is_same);
        println!(
            "| `{kernel}` of {file} | {} | {} |",
            times.join(" | "),
            if is_same { "same" } else { "DIFFER" }
        );
    }
    ensure!(differing == 0, "the outputs of {differing} kernels differ");
    Ok(())
}
