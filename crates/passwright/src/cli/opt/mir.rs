//! `passwright opt` on Hexagon MIR.

use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use passwright::PassReport;
use passwright::hexagon::Module;

use super::{Arguments, explain, say_times};
use crate::cli::input::Input;
use crate::cli::report::{Error, Result, printable, say};
use crate::cli::{check, diff, output};

pub fn run(arguments: &Arguments, input: &Input, start: Instant) -> Result {
    if arguments.target.is_given() {
        return Err(Error::new("the target of MIR can't be changed")
            .with_help("give the triple, the CPU and the features to `llc`"));
    }
    let pipeline = arguments.passes.clone().unwrap_or_default();
    input.require(&pipeline)?;
    let mut module = input.mir()?;
    let read = start.elapsed();

    let original = arguments.diff.then(|| module.clone());
    let mut reports: Vec<Option<Vec<PassReport>>> = vec![Some(vec![]); module.functions().len()];
    for stage in pipeline.split() {
        let before = arguments.check.then(|| module.clone());
        let ran = stage.run_mir(&mut module, arguments.run_options());
        let ran = ran.map_err(|fault| input.run_error(fault))?;
        for ((function, all), new) in module.functions().iter().zip(&mut reports).zip(ran) {
            let new = (!new.skipped).then_some(new.passes);
            *all = all.take().zip(new).map(|(all, new)| [all, new].concat());
            if arguments.print_after_all && all.is_some() {
                say(format_args!("; After {stage} on {:?}\n{function}\n", function.name()));
            }
        }
        if let Some(before) = before
            && !check::approve(&stage, &check::mir::compare(&before, &module, &arguments.effort))
        {
            return Ok(ExitCode::FAILURE);
        }
    }
    let transformed = start.elapsed();

    let passes = || reports.iter().map(|passes| passes.as_deref().unwrap_or_default());
    let names = module.functions().iter().map(|function| function.name().to_owned());
    let skipped = reports.iter().filter(|passes| passes.is_none()).count();
    explain(names.zip(passes()), skipped, input, arguments.remarks);
    if arguments.prints_module() {
        output::write(arguments.output.as_deref(), |out| write!(out, "{module}"))?;
    }
    if let Some(original) = original {
        output::print(changes(&original, &module))?;
    }
    if arguments.time_passes {
        say_times(passes().flatten(), [read, transformed - read, start.elapsed() - transformed]);
    }
    Ok(ExitCode::SUCCESS)
}

fn changes(before: &Module, after: &Module) -> String {
    let pairs = before.functions().iter().zip(after.functions());
    pairs
        .map(|(old, new)| diff::unified(&printable(old.name()), &old.to_string(), &new.to_string()))
        .collect()
}
