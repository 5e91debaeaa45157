//! LLVM judges the scalar passes: their output verifies, runs as before, and is as small as its own.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::Scope;
use crate::corpus::{self, name};
use crate::parallel::check_files;
use crate::process::{Run, excerpt};
use crate::select::part;
use crate::tools::{CLANG, OPT};
use crate::workspace::{passwright, root, scratch, source_files};

/// The passes that LLVM has too.
pub const CLEAN_UP: &str = "mem2reg,sccp,adce,simplifycfg";

/// The same, with strength reduction.
pub const REDUCE: &str = "mem2reg,sccp,osr,adce,simplifycfg";

/// The whole optimiser.
pub const OPTIMISE: &str = "default<O1>";

/// Every pipeline that must keep the corpus's programs working.
const PIPELINES: &[&str] = &[CLEAN_UP, REDUCE, OPTIMISE];

const LIMIT: Duration = Duration::from_secs(600);

/// Every module verifies after each pipeline, and every program prints what it printed before.
pub fn programs(scope: Scope) -> Result<()> {
    let modules = corpus::ir_modules(scope)?;
    for pipeline in PIPELINES {
        let ran = check_files(&modules, |module| {
            // clang marks every function of an `-O0` module `noinline`.
            let input = std::fs::read_to_string(module)?
                .replace(" noinline nounwind", " nounwind")
                .replace("{ mustprogress noinline ", "{ mustprogress ");
            let output = optimise(input.as_bytes(), pipeline, &[])?;
            verify(&output)?;
            let expected = module.with_extension("expected");
            expected.exists().then(|| prints(&output, &expected)).transpose()
        })?;
        let programs = ran.iter().flatten().count();
        println!("{pipeline}: {} modules verify, {programs} programs print their text", ran.len());
    }
    Ok(())
}

/// LLVM's own test files, with their odd instructions, and our snapshot cases still verify after
/// each pass alone and after each pipeline.
pub fn odd_inputs(scope: Scope) -> Result<()> {
    let theirs = part("LLVM's tests", corpus::conformance("llvm/valid", "ll"))?;
    let mut files = scope.thin(theirs.unwrap_or_default(), 8);
    files.extend(source_files(&["crates/*/tests/passes/*.ll"])?.iter().map(|it| root().join(it)));
    let mut pipelines: Vec<&str> = PIPELINES.iter().flat_map(|all| all.split(',')).collect();
    pipelines.extend(PIPELINES);
    pipelines.sort_unstable();
    pipelines.dedup();
    let changed = check_files(&files, |file| {
        let input = std::fs::read(file)?;
        let plain = passwright()?.args(["opt", "-"]).capture(&input, LIMIT)?;
        if plain.status.code() == Some(2) {
            // What the reader refuses is the business of the round-trip judge.
            return Ok(0);
        }
        let mut seen = vec![plain.stdout];
        for pipeline in &pipelines {
            let output = optimise(&input, pipeline, &["--ignore-optnone"])?;
            if !seen.contains(&output) {
                // Some files have faults in their debug information, of which LLVM only warns.
                let verified = verify(&output).or_else(|fault| match verify(&input) {
                    Ok(()) => Err(fault),
                    Err(_) => OPT.command()?.arg("-disable-output").pipe(&output).map(drop),
                });
                verified.map_err(|fault| fault.context(format!("after {pipeline}")))?;
                seen.push(output);
            }
        }
        Ok(seen.len() - 1)
    })?;
    let outputs: usize = changed.iter().sum();
    println!("{} files give {outputs} changed outputs, and all verify", files.len());
    ensure!(outputs > 0, "no pass changed any file");
    Ok(())
}

/// The `-O0` modules end with at most 3% more instructions than LLVM's passes leave.
pub fn size(scope: Scope) -> Result<()> {
    let mut modules = corpus::ir_modules(scope)?;
    modules.retain(|module| name(module).ends_with("-O0"));
    let counts = check_files(&modules, |module| {
        let input = std::fs::read(module)?;
        let theirs = OPT.command()?.args(["-S", "-passes", CLEAN_UP]).pipe(&input)?;
        let ours = optimise(&input, CLEAN_UP, &[])?;
        Ok([&input, &theirs, &ours].map(|text| count_instructions(text)))
    })?;
    crate::bench::print_table_head(&["Module", "Before", "`opt-22`", "passwright", "Excess"]);
    let row = |label: &str, wanted: &dyn Fn(&Path) -> bool| {
        let rows = || modules.iter().zip(&counts).filter(|(module, _)| wanted(module));
        let [before, theirs, ours] =
            [0, 1, 2].map(|i| rows().map(|(_, row)| row[i]).sum::<usize>());
        let excess = 100.0 * (ours as f64 / theirs as f64 - 1.0);
        println!("| {label} | {before} | {theirs} | {ours} | {excess:+.2}% |");
        excess
    };
    let is_csmith =
        |module: &Path| module.parent().is_some_and(|folder| folder.ends_with("csmith"));
    for module in modules.iter().filter(|module| !is_csmith(module)) {
        row(name(module), &|other| other == module);
    }
    row("Csmith", &is_csmith);
    let excess = row("All", &|_| true);
    ensure!(excess <= 3.0, "we leave {excess:.2}% more instructions than LLVM");
    Ok(())
}

/// Neither debug information nor the number of threads changes the code that the passes produce.
pub fn determinism(scope: Scope) -> Result<()> {
    let mut modules = corpus::ir_modules(scope)?;
    modules.retain(|module| name(module).ends_with("-g") || name(module).ends_with("-debug"));
    let strip = |text: &[u8]| OPT.command()?.args(["-S", "-strip-debug"]).pipe(text);
    let pipeline = PIPELINES[PIPELINES.len() - 1];
    check_files(&modules, |module| {
        let input = std::fs::read(module)?;
        let output = optimise(&input, pipeline, &["-j1"])?;
        ensure!(output == optimise(&input, pipeline, &["-j5"])?, "the thread count matters");
        let stripped_first = strip(&optimise(&strip(&input)?, pipeline, &[])?)?;
        let stripped_last = strip(&output)?;
        let [first, last] = [&stripped_first, &stripped_last].map(|text| code_lines(text));
        if let Some((without, with)) = first.iter().zip(&last).find(|(a, b)| a != b) {
            bail!("debug information turns\n{}\ninto\n{}", excerpt(without), excerpt(with));
        }
        ensure!(first.len() == last.len(), "debug information changes the amount of code");
        Ok(())
    })?;
    println!("{pipeline}: the same code for {} modules with debug information", modules.len());
    Ok(())
}

/// What `pipeline` makes of the module `text`.
pub fn optimise(text: &[u8], pipeline: &str, options: &[&str]) -> Result<Vec<u8>> {
    passwright()?.args(["opt", "-", "-p", pipeline]).args(options).pipe(text)
}

fn verify(module: &[u8]) -> Result<()> {
    let said = OPT.command()?.args(["-passes=verify", "-disable-output"]).capture(module, LIMIT)?;
    // Invalid debug information only gets a warning.
    ensure!(said.status.success() && said.stderr.is_empty(), "{}", excerpt(&said.stderr));
    Ok(())
}

fn prints(module: &[u8], expected: &Path) -> Result<()> {
    let printed = compile_and_run(module)?;
    ensure!(printed == std::fs::read(expected)?, "the program prints\n{}", excerpt(&printed));
    Ok(())
}

/// What the program in `module` prints when LLVM compiles it as it stands.
pub fn compile_and_run(module: &[u8]) -> Result<Vec<u8>> {
    let folder = scratch()?;
    let program = folder.path().join("program");
    let arguments = ["-w", "-O0", "-x", "ir", "-", "-lm", "-lstdc++", "-o"];
    CLANG.command()?.args(arguments).arg(&program).pipe(module)?;
    let ran = std::process::Command::new(program).capture(b"", LIMIT)?;
    ensure!(ran.status.success(), "the program ended with {}", ran.status);
    Ok(ran.stdout)
}

fn count_instructions(module: &[u8]) -> usize {
    code_lines(module).len()
}

/// The first line of each instruction, up to its metadata. Both printers indent these by two.
fn code_lines(module: &[u8]) -> Vec<&[u8]> {
    let lines = module.split(|&byte| byte == b'\n');
    let code = lines.filter(|line| matches!(line, [b' ', b' ', b'%' | b'a'..=b'z', ..]));
    code.map(|line| &line[..line.windows(3).position(|w| w == b", !").unwrap_or(line.len())])
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_instructions_are_counted() {
        let text = b"define void @f() {\nb:\n  %x = add i8 1, 2\n    #dbg_value(i8 %x)\n  switch i8 %x, label %b [\n    i8 1, label %b\n  ]\n}\n";
        assert_eq!(super::count_instructions(text), 2);
    }
}
