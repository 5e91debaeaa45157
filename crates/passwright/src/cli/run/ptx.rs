//! `passwright run --kernel` on PTX.

use std::io::Write;
use std::process::ExitCode;

use passwright::ptx::semantics::{Failure, Interpreter};

use super::Arguments;
use super::failure::Explanation;
use super::launch::Request;
use crate::cli::input::Input;
use crate::cli::lookup::{find_among, find_name};
use crate::cli::output::to_stdout;
use crate::cli::report::{Error, Result};

pub fn run(arguments: &Arguments, input: &Input) -> Result {
    let module = input.ptx()?;
    let Some(name) = &arguments.kernel else {
        return Err(Error::new("PTX has no `main`").with_help("name a kernel with --kernel"));
    };
    if arguments.check {
        return Err(Error::new("`run --check` needs LLVM IR, which `workgroup` converts")
            .with_help("to check a pass on PTX, use `opt --check`"));
    }
    let names: Vec<_> = module.functions().iter().map(|one| one.name().to_owned()).collect();
    let kernel = &module.functions()[find_name(&names, name)?];
    let Request { launch, arguments: values, mut globals } = arguments.launch.request()?;
    let variables: Vec<_> = Interpreter::globals(&module).map(str::to_owned).collect();
    for (name, _) in &mut globals {
        *name = variables[find_among(&variables, name, "variable")?].clone();
    }

    let mut warn = |failure: &Failure| Explanation::of_ptx(failure).warn(input);
    let interpreter = Interpreter::new(&module, kernel, arguments.limits());
    let mut interpreter =
        if arguments.keep_going { interpreter.keep_going(&mut warn) } else { interpreter };
    let conclude = |failure| Ok(Explanation::of_ptx(&failure).conclude(input));
    let values: std::result::Result<Vec<_>, _> =
        values.iter().map(|value| interpreter.place(value)).collect();
    let globals: std::result::Result<Vec<_>, _> =
        globals.iter().map(|(name, value)| interpreter.set_global(name, value)).collect();
    let (values, globals) = match (values, globals) {
        (Ok(values), Ok(globals)) => (values, globals),
        (Err(failure), _) | (_, Err(failure)) => return conclude(failure),
    };
    let (dumps, mut stdout) = (arguments.launch.dumps(&values, &globals)?, super::stdout());
    let outcome = interpreter.launch(&launch, &values, &mut stdout);
    to_stdout(stdout.flush())?;
    let dump = |()| dumps.write(|buffer| interpreter.read(buffer)).map(|()| ExitCode::SUCCESS);
    outcome.map_or_else(conclude, dump)
}
