//! Work-group functions beside PoCL, and the time that it takes to make them.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::print_table_head;
use crate::corpus;
use crate::five_kernels::{Bench, source};
use crate::process::Run;
use crate::timing::{compare, geometric_mean};
use crate::tools::CLANG;
use crate::workspace::{passwright, scratch};

/// Each kernel, its `n` and its local size.
const KERNELS: [(&str, u32, &str); 5] = [
    ("matmul", 512, "16x16"),
    ("reduce", 1 << 20, "256"),
    ("scan", 1 << 20, "256"),
    ("stencil", 1024, "16x16"),
    ("bitonic", 1 << 18, "256"),
];
const ROUNDS: usize = 3;
const LAUNCHES: usize = 6;

/// The least CPU milliseconds of the launches but the first, and the result.
fn time(bench: &Bench, mut host: Command, platform: &str) -> Result<(f64, Vec<u8>)> {
    let said = host.text()?;
    ensure!(said.lines().next().is_some_and(|it| it.contains(platform)), "not {platform}: {said}");
    let seconds = said.lines().skip(2).map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let least = seconds.into_iter().reduce(f64::min).context("the host timed nothing")?;
    Ok((least * 1e3, fs::read(bench.file("c.bin"))?))
}

pub fn pocl() -> Result<()> {
    let (bench, vendors) = (Bench::new()?, corpus::pocl()?);
    println!(
        "CPU milliseconds of one launch on one thread, the least of {ROUNDS} rounds of {LAUNCHES}.\n"
    );
    print_table_head(&[
        "Kernel",
        "PoCL `loopvec`",
        "PoCL `cbs`",
        "Ours",
        "Speed-up",
        "Ours for any size",
        "Speed-up",
        "Ours from `-O0`",
    ]);
    let mut ratios = [Vec::new(), Vec::new()];
    for (name, n, size) in KERNELS {
        let (module, fixed) = (bench.file("k.ll"), format!("workgroup<local-size={size}>"));
        let libraries = ["fixed.so", "any.so", "unoptimised.so"].map(|it| bench.file(it));
        let builds = [("-O2", &*fixed), ("-O2", "workgroup"), ("-O0", &fixed)];
        for ((level, pipeline), library) in builds.into_iter().zip(&libraries) {
            let mut clang = CLANG.command()?;
            clang
                .args(["--target=spir64", level, "-S", "-emit-llvm", "-o"])
                .arg(&module)
                .arg(source(name))
                .text()?;
            let converted = passwright()?.args(["opt", "-p", pipeline]).arg(&module).pipe(b"")?;
            let mut clang = CLANG.command()?;
            clang.args(["-O3", "-march=native", "-shared", "-fPIC", "-x", "ir", "-", "-lm", "-o"]);
            clang.arg(library).pipe(&converted)?;
        }
        let host = |file| {
            let mut host = Command::new(bench.file("host"));
            host.args([name, &n.to_string(), &LAUNCHES.to_string()]).arg(file).arg(bench.file(""));
            host
        };
        let mut least = [f64::INFINITY; 5];
        for _ in 0..ROUNDS {
            let mut runs = Vec::new();
            for method in ["loopvec", "cbs"] {
                let mut host = host(source(name));
                host.env("OCL_ICD_VENDORS", &vendors).env("POCL_DEVICES", "basic");
                host.env("POCL_WORK_GROUP_METHOD", method)
                    .env("POCL_CACHE_DIR", bench.file(method));
                runs.push(time(&bench, host, "PoCL 7")?);
            }
            for library in &libraries {
                runs.push(time(&bench, host(library.clone()), "passwright")?);
            }
            ensure!(runs.iter().all(|run| run.1 == runs[0].1), "{name}: the results differ");
            least = std::array::from_fn(|at| least[at].min(runs[at].0));
        }
        let [loopvec, cbs, fixed, any, unoptimised] = least;
        let [a, b] = [fixed, any].map(|ours| loopvec.min(cbs) / ours);
        println!(
            "| {name} | {loopvec:.2} | {cbs:.2} | {fixed:.2} | {a:.1} | {any:.2} | {b:.1} | {unoptimised:.2} |"
        );
        ratios[0].push(a);
        ratios[1].push(b);
    }
    let [fixed, any] = ratios.map(|ratios| geometric_mean(&ratios));
    println!("| Geometric mean | | | | {fixed:.1} | | {any:.1} | |");
    Ok(())
}

/// A kernel with `count` barriers in a row, each under its own condition.
fn conditional_barriers(count: usize) -> Result<String> {
    let mut text = String::from(
        "kernel void k(global int *a, global const int *flags) {\n  local int s[64];\n  \
         int l = get_local_id(0), v = a[l];\n",
    );
    for number in 0..count {
        let half = number % 2 * 32;
        writeln!(
            text,
            "  if (flags[{number}]) {{ s[{half} + l] = v; barrier(CLK_LOCAL_MEM_FENCE); v += s[{half} + (l + {number}) % 32]; }}"
        )?;
    }
    Ok(text + "  a[l] = v;\n}\n")
}

pub fn barriers() -> Result<()> {
    let folder = scratch()?;
    println!("`passwright opt -j 1 -p workgroup`, from file to file. The median of 3 runs.\n");
    print_table_head(&["Barriers", "Level", "Wall ms", "Lines in", "Lines out"]);
    for (count, level) in [(100, "-O2"), (1000, "-O0"), (1000, "-O2"), (10_000, "-O0")] {
        let [input, output] = ["in.ll", "out.ll"].map(|name| folder.path().join(name));
        let mut clang = CLANG.command()?;
        clang
            .args(["--target=spir64", level, "-S", "-emit-llvm", "-x", "cl", "-", "-o"])
            .arg(&input);
        clang.pipe(conditional_barriers(count)?.as_bytes())?;
        let mut convert = passwright()?;
        convert.args(["opt", "-j1", "-p", "workgroup"]).arg(&input).arg("-o").arg(&output);
        let [cost] = compare([convert], 3)?;
        let [before, after] =
            [input, output].map(|it| fs::read_to_string(it).map(|text| text.lines().count()));
        println!("| {count} | `{level}` | {:.0} | {} | {} |", cost.wall_ms(), before?, after?);
    }
    Ok(())
}
