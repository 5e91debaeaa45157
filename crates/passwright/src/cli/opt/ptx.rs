//! `passwright opt` on PTX.

use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use passwright::PassReport;
use passwright::ptx::Module;

use super::{Arguments, explain, say_times};
use crate::cli::input::Input;
use crate::cli::report::{Error, Result, say};
use crate::cli::{check, diff, output};

pub fn run(arguments: &Arguments, input: &Input, start: Instant) -> Result {
    if arguments.target.is_given() {
        return Err(Error::new("the target of PTX can't be changed")
            .with_help("give `-arch` to `nvcc` or `ptxas`"));
    }
    let pipeline = arguments.passes.clone().unwrap_or_default();
    input.require(&pipeline)?;
    let mut module = input.ptx()?;
    let read = start.elapsed();

    let original = arguments.diff.then(|| module.clone());
    let looks_between = arguments.print_after_all || arguments.verify_each || arguments.check;
    let stages = if looks_between { pipeline.split().collect() } else { vec![pipeline] };
    let mut reports: Vec<Vec<PassReport>> = vec![Vec::new(); module.functions().len()];
    for stage in stages {
        let before = arguments.check.then(|| module.clone());
        let ran = stage.run_ptx(&mut module, arguments.run_options());
        let ran = ran.map_err(|fault| input.run_error(fault))?;
        reports.iter_mut().zip(ran).for_each(|(all, new)| all.extend(new.passes));
        for function in module.functions().iter().filter(|_| arguments.print_after_all) {
            say(format_args!(
                "// After {stage} on {:?}{}\n",
                function.name(),
                function.to_text(module.context())
            ));
        }
        let compare = |before| check::ptx::compare([&before, &module], &stage, &arguments.effort);
        if before.is_some_and(|before| !check::approve(&stage, &compare(before))) {
            return Ok(ExitCode::FAILURE);
        }
    }
    let transformed = start.elapsed();

    let names = module.functions().iter().map(|function| function.name().to_owned());
    explain(names.zip(reports.iter().map(Vec::as_slice)), 0, input, arguments.remarks);
    if arguments.prints_module() {
        output::write(arguments.output.as_deref(), |out| write!(out, "{module}"))?;
    }
    if let Some(original) = original {
        output::print(changes(&original, &module))?;
    }
    if arguments.time_passes {
        say_times(
            reports.iter().flatten(),
            [read, transformed - read, start.elapsed() - transformed],
        );
    }
    // The process is about to end, which frees this faster than the allocator can.
    std::mem::forget(module);
    Ok(ExitCode::SUCCESS)
}

fn changes(before: &Module, after: &Module) -> String {
    let pairs = before.functions().iter().zip(after.functions());
    pairs
        .map(|(old, new)| {
            diff::unified(old.name(), &old.to_text(before.context()), &new.to_text(after.context()))
        })
        .collect()
}
