//! `interleaved-access` makes code that gives the right bytes, and says what it leaves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Scope;
use crate::interleave::{
    Fields, TARGETS, both_versions, loops, lowered, matrix, object, quoted, runs_natively, source,
};
use crate::process::Run;
use crate::select::part;
use crate::tools::{CLANG, LLD, OPT, QEMU_AARCH64, QEMU_ARM, QEMU_RISCV64, QEMU_X86_64};
use crate::workspace::{passwright, root, scratch};
use crate::{corpus, parallel};

fn fixture(name: &str) -> PathBuf {
    root().join("xtask/fixtures/interleave").join(name)
}

pub fn judge(_: Scope) -> Result<()> {
    let folder = scratch()?;
    corpus_module(folder.path())?;
    part("LLVM's tests", conformance())?;
    byte_records()?;
    other_elements(folder.path())?;
    predicated(folder.path())?;
    let halves =
        TARGETS.iter().flat_map(|&target| [(target, Fields::Whole), (target, Fields::Half)]);
    let results = parallel::map(&halves.collect::<Vec<_>>(), |&((target, bytes), fields)| {
        cells(target, bytes, fields).with_context(|| format!("the {target} matrix, {fields:?}"))
    });
    results.into_iter().try_for_each(|said| said.map(|said| println!("{said}")))?;
    emulator("avx2", &both_versions("time_loops.c", &loops()?, folder.path())?)?
        .context("AVX2 can't run")?
        .run()?;
    println!("the ten C loops give the same results");
    Ok(())
}

fn by_llvm(module: &str, flags: &[&str]) -> Result<String> {
    Ok(String::from_utf8(
        OPT.command()?
            .args(["-S", "-passes=interleaved-access"])
            .args(flags)
            .pipe(module.as_bytes())?,
    )?)
}

/// How often `key` finds each thing in each function of `module`.
fn census(module: &str, key: fn(&str) -> Option<&str>) -> BTreeMap<(&str, &str), usize> {
    let (mut counts, mut function) = (BTreeMap::new(), "");
    for line in module.lines() {
        if line.starts_with("define") {
            function = line.split(['@', '(']).nth(1).unwrap_or_default();
        } else if let Some(key) = key(line).filter(|_| line.starts_with(' ')) {
            *counts.entry((function, key)).or_default() += 1;
        }
    }
    counts
}

fn corpus_module(folder: &Path) -> Result<()> {
    let module = std::fs::read_to_string(corpus::ir()?.join("aarch64-O3.ll"))?;
    let ours = lowered(&module, &[])?;
    ensure!(ours.contains("@llvm.aarch64.neon."), "nothing was lowered");
    let run = |text: &str| {
        let program = folder.join("kernels");
        let mut link = CLANG.command()?;
        link.args(["--target=aarch64-linux-gnu", "-O2", "-static"])
            .arg(format!("--ld-path={}", LLD.path()?.display()));
        link.arg(fixture("corpus_kernels.c"))
            .arg(object(text, folder.join("kernels.o"))?)
            .arg("-o")
            .arg(&program)
            .run()?;
        QEMU_AARCH64.command()?.arg(program).text()
    };
    ensure!(run(&module)? == run(&ours)?, "the loops of aarch64-O3.ll give other results");
    println!("the loops of aarch64-O3.ll give the same results under qemu");
    Ok(())
}

/// Fails unless our checker finds that `after` refines `before`, in every function.
fn agrees(before: &str, after: &str) -> Result<()> {
    let folder = scratch()?;
    let paths = ["before.ll", "after.ll"].map(|name| folder.path().join(name));
    paths.iter().zip([before, after]).try_for_each(|(path, text)| std::fs::write(path, text))?;
    passwright()?.arg("check").args(&paths).text().map(drop)
}

/// What clang really prints for records of bytes.
fn byte_records() -> Result<()> {
    let flags = ["--target=aarch64-linux-gnu", "-O3", "-S", "-emit-llvm", "-o", "-"];
    let module = CLANG.command()?.args(flags).arg(fixture("byte_records.c")).text()?;
    let ours = lowered(&module, &[])?;
    for slow in ["load <63 x i8>", "insertelement <16 x i8>"] {
        ensure!(
            module.contains(slow) && !ours.contains(slow),
            "`{slow}` was not there, or still is"
        );
    }
    agrees(&module, &ours)?;
    println!("clang's trimmed and scalar loads of byte records are lowered");
    Ok(())
}

/// `llc` takes the structured accesses of pointers and floats that we emit.
fn other_elements(folder: &Path) -> Result<()> {
    for (target, [word, double_word]) in
        [("aarch64", ["float", "ptr"]), ("arm", ["ptr", "double"]), ("riscv64", ["float", "ptr"])]
    {
        let retype = |line: &str| {
            // A shuffle's mask is a vector of `i32` too.
            let (operands, mask) = line.split_at(line.rfind(" x i32> <").unwrap_or(line.len()));
            let elements = [("i16", "half"), ("i32", word), ("i64", double_word)];
            elements.iter().fold(operands.to_owned(), |text, (old, new)| {
                text.replace(&format!(" x {old}>"), &format!(" x {new}>"))
            }) + mask
                + "\n"
        };
        let ours =
            lowered(&matrix(target, Fields::Whole)?.lines().map(retype).collect::<String>(), &[])?;
        ensure!(ours.contains("p0.p0"), "no access of pointers was lowered");
        object(&ours, folder.join("retyped.o"))?;
    }
    println!("llc compiles the accesses of pointers, halves and floats");
    Ok(())
}

/// Scalable and masked groups, as clang writes them, are lowered and right at two vector lengths.
fn predicated(folder: &Path) -> Result<()> {
    let sve = ["max,sve128=on", "max,sve512=on"].map(String::from);
    let rvv = [128, 512].map(|bits| format!("rv64,v=true,vlen={bits},vext_spec=v1.0"));
    let fixed = "-march=rv64gcv -mllvm -scalable-vectorization=off";
    let targets = [
        ("aarch64", "-march=armv8-a+sve", ["sve.ld2", "sve.ld4", "sve.st2"], QEMU_AARCH64, &sve),
        ("riscv64", "-march=rv64gcv", ["vlseg2", "vlseg3", "vsseg4"], QEMU_RISCV64, &rvv),
        ("riscv64", fixed, ["seg2.load", "seg3.load", "seg2.store"], QEMU_RISCV64, &rvv),
    ];
    for (arch, flags, wanted, qemu, cpus) in targets {
        let clang = || {
            let mut clang = CLANG.command()?;
            clang.arg(format!("--target={arch}-linux-gnu")).args(flags.split(' '));
            clang.args(["-O2", "-w", "-ffreestanding", "-nostdlib", "-static"]);
            clang.args((arch == "riscv64").then_some("-mno-relax"));
            anyhow::Ok(clang)
        };
        let module =
            clang()?.args(["-S", "-emit-llvm", "-o", "-"]).arg(fixture("predicated.c")).text()?;
        let (ours, program) = (lowered(&module, &[])?, folder.join("predicated"));
        ensure!(
            wanted.iter().all(|name| ours.contains(name)),
            "{flags}: not all of {wanted:?} are there"
        );
        ensure!(!ours.contains("call void @llvm.masked.store"), "{flags}: a masked group is left");
        clang()?
            .arg(format!("--ld-path={}", LLD.path()?.display()))
            .args(["-Xclang", "-disable-llvm-passes", "-x", "ir", "-", "-o"])
            .arg(&program)
            .pipe(ours.as_bytes())?;
        for cpu in cpus {
            let ran = qemu.command()?.args(["-cpu", cpu]).arg(&program).text();
            ran.with_context(|| {
                format!("{flags}: the exit status is the number of the wrong loop")
            })?;
        }
    }
    println!("scalable and masked groups are right with SVE and RISC-V, at two vector lengths");
    Ok(())
}

/// A vector load or store, as its opcode and its type.
fn vector_access(line: &str) -> Option<&str> {
    let start = line.find("load <").or_else(|| line.find("store <"))?;
    Some(&line[start..=start + line[start..].find('>')?])
}

/// Each wide access that LLVM's pass removes from its own tests, ours removes or has a remark on.
fn conformance() -> Result<()> {
    let (mut lowered_by_llvm, mut left) = (0, 0);
    for file in corpus::conformance("llvm/valid/Transforms/InterleavedAccess", "ll")? {
        let module = std::fs::read_to_string(&file)?;
        let in_scope = |line: &&str| {
            line.contains("RUN:") && !line.contains("mve") && !corpus::name(&file).contains("sve")
        };
        for run in module.lines().filter(in_scope) {
            let flags: Vec<&str> = run
                .split_whitespace()
                .filter(|word| word.starts_with("-mtriple") || word.starts_with("-mattr"))
                .collect();
            let texts = [
                OPT.command()?.arg("-S").arg(&file).text()?,
                by_llvm(&module, &flags)?,
                lowered(&module, &flags)?,
            ];
            OPT.command()?.arg("-disable-output").pipe(texts[2].as_bytes())?;
            let [before, theirs, ours] = texts.each_ref().map(|text| census(text, vector_access));
            let mut explain = passwright()?;
            explain.args(["opt", "-", "-p", "interleaved-access", "--remarks"]).args(&flags);
            let remarks = explain.capture(module.as_bytes(), Duration::from_secs(60))?.stderr;
            let remarks = String::from_utf8_lossy(&remarks);
            for (key, &count) in &before {
                let [theirs, ours] =
                    [&theirs, &ours].map(|left| left.get(key).copied().unwrap_or(0));
                let is_about = |line: &str| {
                    line.contains("missed:") && line.ends_with(&format!("@{}]", key.0))
                };
                ensure!(
                    ours <= theirs || remarks.lines().any(is_about),
                    "{}: we leave {key:?} with {flags:?}, and don't say why",
                    file.display()
                );
                left += ours.saturating_sub(theirs);
                lowered_by_llvm += count.saturating_sub(theirs);
            }
        }
    }
    ensure!(lowered_by_llvm > 0, "LLVM lowers nothing");
    println!(
        "LLVM's tests: of {lowered_by_llvm} accesses that its pass lowers we leave {left}, with reasons"
    );
    Ok(())
}

/// The command that runs `program`, if anything here can.
fn emulator(target: &str, program: &Path) -> Result<Option<Command>> {
    let (qemu, cpu) = match target {
        _ if runs_natively(target) => return Ok(Some(Command::new(program))),
        "aarch64" => (QEMU_AARCH64, "max"),
        "arm" => (QEMU_ARM, "max"),
        "riscv64" => (QEMU_RISCV64, "rv64,v=true,vlen=256,vext_spec=v1.0"),
        "avx2" => (QEMU_X86_64, "max"),
        _ => return Ok(None),
    };
    let mut command = qemu.command()?;
    command.args(["-cpu", cpu]).arg(program);
    Ok(Some(command))
}

/// Checks one matrix in our interpreter, and as machine code before and after the pass.
fn cells(target: &str, register_bytes: u32, fields: Fields) -> Result<String> {
    let (folder, module) = (scratch()?, matrix(target, fields)?);
    let (ours, program) = (lowered(&module, &[])?, folder.path().join("cells"));
    agrees(&module, &ours)?;

    let bytes = if fields == Fields::Half { register_bytes / 2 } else { register_bytes };
    let Some(mut run) = emulator(target, &program)? else {
        return Ok(format!(
            "{target}, {bytes}-byte fields: right in the interpreter; neither this CPU nor qemu runs it"
        ));
    };
    for text in [&module, &ours] {
        let mut link = CLANG.command()?;
        link.arg(format!("--target={}", quoted(&module, "target triple")?))
            .arg(format!("--ld-path={}", LLD.path()?.display()));
        link.args([
            "-O1",
            "-static",
            "-nostdlib",
            "-ffreestanding",
            &format!("-DFIELD_BYTES={bytes}"),
        ]);
        link.args((target == "riscv64").then_some("-mabi=lp64"));
        link.arg(fixture("check_cells.c"))
            .arg("-I")
            .arg(source(""))
            .arg(object(text, folder.path().join("cells.o"))?)
            .arg("-o")
            .arg(&program)
            .run()?;
        run.text().context("the exit status is the number of the wrong cell")?;
    }
    Ok(format!("{target}, {bytes}-byte fields: right in the interpreter and as machine code"))
}

/// libyuv's functions write the same bytes on AArch64.
pub fn pixels(scope: Scope) -> Result<()> {
    scope.require_whole("libyuv")?;
    crate::interleave::pixels("emulate")?.run()
}
