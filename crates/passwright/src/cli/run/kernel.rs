//! `passwright run --kernel` on LLVM IR.

use std::process::ExitCode;

use passwright::interp::{Failure, Interpreter};
use passwright::ir::{Global, Module};
use passwright::workgroup::{Language, Semantics, builtins, kernels};

use super::launch::{Options, Request};
use crate::cli::input::Input;
use crate::cli::lookup::{find_among, find_function};
use crate::cli::report::{Error, Result};

/// Finds the kernel called `name`, and defines the builtins that it calls.
pub fn prepare(module: &mut Module, name: &str, input: &Input) -> Result<Global> {
    let whole_file = || input.place(Default::default());
    if Language::of(module.context()).is_none() {
        return Err(Error::new("kernels must be compiled for spir64 or nvptx64")
            .at(whole_file())
            .with_help("give clang `--target=spir64` for OpenCL, `--cuda-device-only` for CUDA"));
    }
    let kernel = find_function(module, name)?.global();
    if !kernels(module).contains(&kernel) {
        let name = module.context().display_global(kernel);
        return Err(Error::new(format!("@{name} is not a kernel")).at(whole_file()));
    }
    builtins::define(module, &[kernel]).map_err(|fault| input.error(fault))?;
    Ok(kernel)
}

/// Launches `kernel`, and writes the dumps if it ends well.
pub fn run<'a>(
    interpreter: Interpreter<'a>,
    module: &'a Module,
    kernel: Global,
    options: &Options,
) -> Result<std::result::Result<ExitCode, Failure>> {
    let (cx, Request { launch, arguments, globals }) = (module.context(), options.request()?);
    let launch = Semantics::adapt(cx, kernel, launch).map_err(Error::new)?;
    let variables: Vec<_> =
        cx.globals().filter(|&global| cx.global(global).as_variable().is_some()).collect();
    let names: Vec<_> = variables.iter().map(|&global| cx.display_global(global)).collect();
    let find = |(name, _): &(String, _)| Ok(variables[find_among(&names, name, "variable")?]);
    let targets: Vec<Global> = globals.iter().map(find).collect::<Result<_>>()?;

    let mut session = interpreter.session();
    let mut place = || {
        let arguments = arguments.iter().map(|argument| session.place(argument));
        let arguments = arguments.collect::<std::result::Result<Vec<_>, _>>()?;
        let set = |(&global, (_, value)): (_, &(_, _))| session.set_global(global, value);
        Ok((
            arguments,
            targets.iter().zip(&globals).map(set).collect::<std::result::Result<Vec<_>, _>>()?,
        ))
    };
    let (arguments, globals) = match place() {
        Ok(placed) => placed,
        Err(failure) => return Ok(Err(failure)),
    };
    let dumps = options.dumps(&arguments, &globals)?;
    let function = module.function(kernel).expect("a kernel has a body");
    if let Err(failure) = session.launch(function, &launch, &arguments) {
        return Ok(Err(failure));
    }
    dumps.write(|buffer| session.read(buffer)).map(|()| Ok(ExitCode::SUCCESS))
}
