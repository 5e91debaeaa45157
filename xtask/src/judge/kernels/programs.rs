//! The programs of `xtask/fixtures/kernels` that use the builtins in which work-items cooperate.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::launch::{Arg, Lab, Launch, Runner, written};
use super::numbers::random;
use crate::judge::Scope;

/// Runs `kernels` of `module`, which check themselves, both ways. Gives what they printed.
pub fn self_checking(lab: &Lab, module: &Path, kernels: &[&str]) -> Result<String> {
    let (library, mut printed) = (lab.library(module, &["-O1"])?, String::new());
    for kernel in kernels {
        let launch = Launch::new(kernel, &[2, 1], &[11, 4], vec![Arg::Buffer(vec![0; 8])]);
        let native = lab.run(Runner::Native(&library), &launch)?;
        for (how, outcome) in
            [("interpreted", &lab.run(Runner::Interpreter(module), &launch)?), ("native", &native)]
        {
            let report = outcome.buffers[0].as_chunks().0;
            let [checks, line] = [0, 1].map(|index| i32::from_le_bytes(report[index]));
            ensure!(
                checks > 0 && line == 0,
                "{kernel}, {how}: line {line} fails, of {checks} checks"
            );
            ensure!(*outcome == native, "{kernel} does something else in the interpreter");
        }
        printed += &native.printed;
    }
    println!("{}: every check holds, natively and interpreted", kernels.join(", "));
    Ok(printed)
}

/// The optimisation levels of clang at which the programs are compiled.
pub fn levels(scope: Scope) -> Vec<&'static str> {
    scope.thin(vec!["-O2", "-O0"], 2)
}

pub fn opencl(scope: Scope) -> Result<()> {
    let lab = Lab::new()?;
    for level in levels(scope) {
        memory(&lab, level).context(level)?;
        let module = lab.compile(&written("collectives.cl"), &["-cl-std=CL2.0", level])?;
        self_checking(&lab, &module, &["groups", "wide", "narrow", "atomics"]).context(level)?;
        let module = lab.compile(&written("edges.cl"), &[level])?;
        self_checking(&lab, &module, &["zeros", "halves"]).context(level)?;
    }
    Ok(())
}

fn memory(lab: &Lab, level: &str) -> Result<()> {
    let source = written("memory.cl");
    let module = lab.compile(&source, &[level])?;
    let library = lab.library(&module, &["-O2"])?;
    for kernel in ["ids", "copies", "halves", "atomics", "prints"] {
        let input = random(1).take(512).flat_map(u64::to_le_bytes).collect();
        let args = vec![Arg::Buffer(input), Arg::Buffer(vec![0; 8192])];
        let launch = Launch { offset: vec![5, 7], ..Launch::new(kernel, &[2, 3], &[4, 2], args) };
        let wanted = lab.run(Runner::Oclgrind(&source), &launch)?;
        for runner in [Runner::Interpreter(&module), Runner::Native(&library)] {
            let found = lab.run(runner, &launch)?;
            ensure!(
                found.printed == wanted.printed,
                "{runner:?} prints\n{}and Oclgrind\n{}",
                found.printed,
                wanted.printed
            );
            let differs = found.buffers[1].iter().zip(&wanted.buffers[1]).position(|(a, b)| a != b);
            ensure!(differs.is_none(), "{kernel}, {runner:?}: byte {differs:?} is not Oclgrind's");
        }
    }
    println!("memory.cl gives what it does in Oclgrind, natively and interpreted");
    Ok(())
}
