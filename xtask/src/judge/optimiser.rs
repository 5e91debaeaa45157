//! `default<O1>` on programs beyond the corpus, and the examples that are built on the optimiser.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{OPTIMISE, Scope, compile_and_run, optimise};
use crate::parallel;
use crate::process::Run;
use crate::tools::{CLANG, CSMITH, GDB};
use crate::workspace::{cargo, root, scratch, target_dir};

/// Programs from seeds that the corpus doesn't use print the same checksum afterwards.
pub fn csmith(scope: Scope) -> Result<()> {
    let seeds: Vec<u32> = (1100..).take(if scope == Scope::Sample { 4 } else { 1200 }).collect();
    let include = CSMITH.path()?.with_file_name("../include/csmith");
    let compare = |seed: &u32| -> Result<bool> {
        let folder = scratch()?;
        let mut csmith = CSMITH.command()?;
        let source = csmith
            .args(["--max-funcs", "5", "--seed", &seed.to_string()])
            .current_dir(folder.path())
            .text()?;
        let front_end = [
            "-w",
            "-S",
            "-emit-llvm",
            "-O1",
            "-Xclang",
            "-disable-llvm-passes",
            "-x",
            "c",
            "-",
            "-o",
            "-",
            "-I",
        ];
        let module = CLANG.command()?.args(front_end).arg(&include).pipe(source.as_bytes())?;
        let program = folder.path().join("program");
        CLANG.command()?.args(["-w", "-x", "ir", "-", "-o"]).arg(&program).pipe(&module)?;
        // Some of Csmith's programs run for hours.
        let ran = Command::new(program).capture(b"", Duration::from_secs(1));
        let Some(before) = ran.ok().filter(|it| it.status.success()) else { return Ok(false) };
        let after = compile_and_run(&optimise(&module, OPTIMISE, &[])?)?;
        ensure!(after == before.stdout, "the program of seed {seed} prints another checksum");
        Ok(true)
    };
    let ended = parallel::map(&seeds, compare).into_iter().collect::<Result<Vec<_>>>()?;
    let ended = ended.into_iter().filter(|&it| it).count();
    println!(
        "{ended} of {} programs end within a second, and all print their checksum",
        seeds.len()
    );
    ensure!(2 * ended >= seeds.len(), "too few programs end");
    Ok(())
}

/// The small language's programs run, and gdb steps through them and shows their variables.
pub fn small_language(_: Scope) -> Result<()> {
    let (compiler, folder) = (crate::test::example("small_language")?, scratch()?);
    let (source, program) =
        (root().join("xtask/fixtures/optimiser/primes.small"), folder.path().join("primes"));
    let plain =
        ["break is_prime", "run", "next", "next", "next", "next", "print divisor", "backtrace"];
    let runs: [(&[&str], &[&str], &[&str]); 2] = [
        (&[], &plain, &["is_prime (n=25)", "divisor = divisor + 1;", "$1 = 3", "in main ()"]),
        (&["-O"], &["break primes.small:16", "run", "print n"], &["print n;", "$1 = 29"]),
    ];
    for (flags, commands, expected) in runs {
        Command::new(&compiler)
            .args(flags)
            .args([&source, &program])
            .env("CC", CLANG.path()?)
            .text()?;
        let printed = Command::new(&program).text()?;
        ensure!(printed == "29\n31\n37\n", "with {flags:?} the program prints\n{printed}");
        let commands = commands.iter().flat_map(|command| ["-ex", command]);
        let shown = GDB.command()?.args(["-nx", "-batch"]).args(commands).arg(&program).text()?;
        ensure!(expected.iter().all(|it| shown.contains(it)), "with {flags:?} gdb shows\n{shown}");
    }
    println!("gdb steps through the program, and shows its variables with and without -O");
    Ok(())
}

/// The example on Cranelift's IR passes its test, which runs Cranelift's verifier and interpreter.
pub fn cranelift(scope: Scope) -> Result<()> {
    scope.require_whole("building Cranelift")?;
    let mut test = cargo();
    test.args(["test", "--quiet", "--manifest-path"])
        .arg(root().join("examples/cranelift/Cargo.toml"));
    test.arg("--target-dir").arg(target_dir().join("cranelift")).run()
}
