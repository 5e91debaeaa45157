//! Vector intrinsics and vectorised loops do in the interpreter what they do as machine code.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::vector_cases::cases;
use crate::interleave::runs_natively;
use crate::judge::Scope;
use crate::process::Run;
use crate::tools::{CLANG, LLD, OPT, QEMU_AARCH64, QEMU_ARM, QEMU_RISCV64, QEMU_X86_64};
use crate::workspace::{passwright, root, scratch};

/// The table of each target's cases, and clang's options for it.
const TARGETS: [(&str, [&str; 2]); 4] = [
    ("x86", ["--target=x86_64-linux-gnu", "-march=haswell"]),
    ("aarch64", ["--target=aarch64-linux-gnu", "-march=armv9-a+aes+i8mm"]),
    ("arm", ["--target=arm-linux-gnueabihf", "-march=armv8.4-a"]),
    ("portable", ["--target=riscv64-linux-gnu", "-march=rv64gcv"]),
];

pub fn judge(scope: Scope) -> Result<()> {
    let (folder, fixtures) = (scratch()?, root().join("xtask/fixtures/vectors"));
    for (table, options) in TARGETS {
        let compile = |file: &str, level: &str| {
            let mut clang = CLANG.command()?;
            clang.args(options).args([level, "-ffreestanding", "-S", "-emit-llvm", "-o", "-"]);
            clang.arg(fixtures.join(file)).text()
        };
        let text = std::fs::read_to_string(fixtures.join(table).with_extension("txt"))?;
        let cases = cases(&text, if scope == Scope::Sample { 3 } else { 128 })?;
        let driver = compile("cases.c", "-O1")?;
        let mut module: String = driver
            .lines()
            .filter(|it| !it.starts_with("@cases "))
            .flat_map(|it| [it, "\n"])
            .collect();
        let mut list = String::new();
        for (index, case) in cases.iter().enumerate() {
            // The driver's first group of attributes has the target's features.
            module += &format!(
                "define void @case{index}(ptr %in, ptr %out) #0 {{\n  {}\n  ret void\n}}\n",
                case.body
            );
            list += &format!("ptr @case{index}, ");
        }
        module += &format!("@cases = constant [{} x ptr] [{list}ptr null]\n", cases.len() + 1);
        // LLVM's reader declares the intrinsics.
        let module = OPT.command()?.arg("-S").pipe(module.as_bytes())?;
        let titles: Vec<&str> = cases.iter().map(|case| &case.title[..]).collect();
        compare(table, options, &module, &titles, folder.path())?;
        compare(table, options, compile("loops.c", "-O3")?.as_bytes(), &[], folder.path())?;
        println!("{table}: {} calls of intrinsics, and clang's vector loops, agree", cases.len());
    }
    Ok(())
}

/// Runs `module` both ways, at two lengths of scalable vectors if it has any. It prints a line for
/// each of `titles`.
fn compare(
    table: &str,
    options: [&str; 2],
    module: &[u8],
    titles: &[&str],
    folder: &Path,
) -> Result<()> {
    let (path, program) = (folder.join("vectors.ll"), folder.join("vectors"));
    std::fs::write(&path, module)?;
    CLANG
        .command()?
        .args(options)
        .args(["-w", "-O1", "-Xclang", "-disable-llvm-passes", "-static", "-nostdlib"])
        .arg(format!("--ld-path={}", LLD.path()?.display()))
        .args([&path, &root().join("xtask/fixtures/vectors/start.c")])
        .arg("-o")
        .arg(&program)
        .run()?;
    let is_scalable = String::from_utf8_lossy(module).contains("<vscale");
    for vscale in [2, 4].into_iter().take(if is_scalable { 2 } else { 1 }) {
        let theirs = machine(table, vscale, &program)?.text()?;
        let ours = passwright()?.arg("run").arg(&path).arg(format!("--vscale={vscale}")).text()?;
        let lines = ours.lines().zip(theirs.lines()).enumerate();
        let wrong = lines.filter(|(_, (ours, theirs))| ours != theirs);
        let wrong: Vec<_> = wrong
            .map(|(line, _)| format!("{line}: {}", titles.get(line).unwrap_or(&"a loop")))
            .collect();
        ensure!(ours == theirs && !ours.is_empty(), "{table} at vscale {vscale}: {wrong:#?}");
    }
    Ok(())
}

/// The command that runs `program` on this processor, or else under qemu.
fn machine(table: &str, vscale: u32, program: &Path) -> Result<Command> {
    let (qemu, cpu) = match table {
        "x86" if runs_natively("avx2") => return Ok(Command::new(program)),
        "x86" => (QEMU_X86_64, "max".into()),
        "aarch64" => (QEMU_AARCH64, format!("max,sve-default-vector-length={}", 16 * vscale)),
        "arm" => (QEMU_ARM, "max".into()),
        _ => (QEMU_RISCV64, format!("rv64,v=true,vlen={},vext_spec=v1.0", 64 * vscale)),
    };
    let mut command = qemu.command()?;
    command.args(["-cpu", &cpu]).arg(program);
    Ok(command)
}
