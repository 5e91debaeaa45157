//! The PTX interpreter gives the bytes that hardware does, and its checker accepts our passes.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Checked, check, count, percent};
use crate::corpus::{self, name};
use crate::cuda::{Cuda, Kernel, kernels};
use crate::judge::{Scope, expected};
use crate::parallel::{check_files, map};
use crate::process::Run;
use crate::workspace::{passwright, scratch};

/// What each conformance kernel is run after.
const PIPELINES: [&str; 5] =
    ["", "const-prop", "specialize<ntid=1>", "remat-shared<all;gap=0>", "remat<all;shared;gap=0>"];

fn bytes(hex: &Value) -> Result<Vec<u8>> {
    let hex = hex.as_str().context("expected.json lacks some bytes")?;
    (0..hex.len()).step_by(2).map(|at| Ok(u8::from_str_radix(&hex[at..at + 2], 16)?)).collect()
}

/// Whether two buffers of elements of `ty` are the same, if any NaN matches a NaN.
fn are_alike(ty: &str, a: &[u8], b: &[u8]) -> bool {
    let (size, infinity): (usize, u64) = match ty {
        "f16" => (2, 0x7c00),
        "bf16" => (2, 0x7f80),
        "f32" => (4, 0x7f80_0000),
        "f64" => (8, 0x7ff << 52),
        _ => return a == b,
    };
    let is_nan = |bytes: &[u8]| {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        bits & u64::MAX >> (65 - 8 * size) > infinity
    };
    a.chunks(size).zip(b.chunks(size)).all(|(a, b)| a == b || (is_nan(a) && is_nan(b)))
}

fn transform(file: &Path, pipeline: &str, out: &Path) -> Result<()> {
    let passes = ["-p", pipeline].into_iter().filter(|_| !pipeline.is_empty());
    passwright()?.args(["opt", "-j1", "-o"]).arg(out).arg(file).args(passes).text().map(drop)
}

fn conforms(file: &Path, case: &Value, pipeline: &str) -> Result<()> {
    let (folder, expected) = (scratch()?, bytes(&case["output"])?);
    let [ptx, input, output] = ["k.ptx", "in.bin", "out.bin"].map(|name| folder.path().join(name));
    let given = bytes(&case["input"])?;
    fs::write(&input, &given)?;
    transform(file, pipeline, &ptx)?;
    let mut run = passwright()?;
    run.arg("run").arg(ptx).args(["--kernel", name(file), "--grid", "1", "--block", "1"]);
    run.args(["--shared", "1024", "--arg", &format!("u8[{}]=@{}", given.len(), input.display())]);
    run.args(["--arg", &format!("u8[{}]=zero", expected.len())]);
    run.args(["--dump", &format!("1={}", output.display())]).text()?;
    let (found, ty) = (fs::read(output)?, case["output_type"].as_str().unwrap_or_default());
    ensure!(are_alike(ty, &found, &expected), "it gives {found:02x?}, not {expected:02x?}");
    Ok(())
}

/// ZLUDA's tests, whose answers come from NVIDIA's hardware.
pub fn conformance(_: Scope) -> Result<()> {
    let files = corpus::conformance("ptx", "ptx")?;
    let cases: Value =
        serde_json::from_slice(&fs::read(files[0].with_file_name("expected.json"))?)?;
    let outcomes =
        map(&files, |file| PIPELINES.map(|passes| conforms(file, &cases[name(file)], passes)));
    let (mut as_given, mut broken) = (Vec::new(), 0);
    for (file, [plain, after_passes @ ..]) in files.iter().zip(outcomes) {
        for (outcome, passes) in after_passes.iter().zip(&PIPELINES[1..]) {
            if let (Ok(()), Err(error)) = (&plain, outcome) {
                println!("{} after `{passes}`: {error:#}", name(file));
                broken += 1;
            }
        }
        as_given.push((name(file).to_owned(), plain.err().as_ref().map(expected::reason)));
    }
    ensure!(broken == 0, "a pass broke a kernel {broken} times");
    expected::compare("ptx-conformance", &as_given)
}

/// The checker on each corpus kernel that a pass changes.
pub fn agreement(scope: Scope) -> Result<()> {
    let (files, mut failed, mut agreed) = (Cuda::new(scope)?.files, Vec::new(), 0);
    for pass in ["const-prop", "specialize", "remat-shared", "remat", "remat<all;shared>"] {
        let checked = check_files(&files, |file| {
            let (folder, text) = (scratch()?, fs::read_to_string(file)?);
            let (after, kernels) = (folder.path().join("after.ptx"), kernels(&text)?);
            let fixed = kernels.iter().map(Kernel::specialization).collect::<Vec<_>>().join(",");
            let assumes = pass == "specialize";
            transform(file, if assumes { &fixed } else { pass }, &after)?;
            let options = ["-j1", "--runs", "16", "--assume", &fixed];
            let mut checked = check(&[file, &after], &options[..if assumes { 5 } else { 3 }])?;
            checked.retain(|one| {
                one.verdict != "identical" && kernels.iter().any(|kernel| kernel.name == one.name)
            });
            Ok(checked)
        })?;
        let checked: Vec<Checked> = checked.into_iter().flatten().collect();
        let (agree, differ) = (count(&checked, "agrees"), count(&checked, "differs"));
        let share = percent(agree, checked.len().max(1));
        let covered = checked.iter().filter(|one| one.verdict == "agrees").map(|one| one.coverage);
        let coverage = 100.0 * covered.sum::<f64>() / agree.max(1) as f64;
        println!(
            "{pass}: {agree} of {} changed kernels agree ({share:.1}%), with {coverage:.0}% of their \
             blocks covered; {differ} differ",
            checked.len()
        );
        let mut reasons = BTreeMap::new();
        for one in &checked {
            if let Some(reason) = one.entry["reason"].as_str() {
                *reasons
                    .entry(reason.split(' ').take(6).collect::<Vec<_>>().join(" "))
                    .or_insert(0) += 1;
            } else if one.verdict == "differs" {
                println!("{:#}", one.entry);
            }
        }
        reasons.iter().for_each(|(reason, count)| println!("{count:6} {reason}"));
        // The few kernels of the sample make no share.
        let is_too_few = scope == Scope::Whole && (share < 70.0 || checked.is_empty());
        failed.extend((differ > 0 || is_too_few).then_some(pass));
        agreed += agree;
    }
    ensure!(agreed > 0, "no kernel agrees");
    ensure!(failed.is_empty(), "a kernel differs, or under 70% agree: {}", failed.join(", "));
    Ok(())
}
