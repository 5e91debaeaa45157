//! `passwright run --kernel` on LLVM IR.

use std::process::ExitCode;

use passwright::interp::{Failure, Interpreter, Limits};
use passwright::ir::{Global, Module};
use passwright::workgroup::{
    Conversion, Language, LaunchInput, LocalSize, Semantics, Workgroup, define_builtins, kernels,
};

use super::launch::{Options, Request};
use crate::cli::input::Input;
use crate::cli::lookup::{self, find_among};
use crate::cli::progress::Progress;
use crate::cli::report::{Error, Result};

/// Finds the kernel called `name`, and defines the builtins that it calls.
pub fn prepare(module: &mut Module, name: &str, input: &Input) -> Result<Global> {
    let whole_file = || input.place(Default::default());
    if Language::of(module.context()).is_none() {
        return Err(Error::new("kernels must be compiled for spir64 or nvptx64")
            .at(whole_file())
            .with_help("give clang `--target=spir64` for OpenCL, `--cuda-device-only` for CUDA"));
    }
    let index = find_among(&lookup::kernels(module), name, "kernel").map_err(|unknown| {
        match lookup::find_function(module, name) {
            Ok(_) => Error::new(format!("`{name}` is not a kernel")).at(whole_file()),
            Err(_) => unknown,
        }
    })?;
    let kernel = kernels(module)[index];
    define_builtins(module, &[kernel]).map_err(|fault| input.error(fault))?;
    Ok(kernel)
}

fn find_variables<T>(module: &Module, named: &[(String, T)]) -> Result<Vec<Global>> {
    let cx = module.context();
    let variables: Vec<_> =
        cx.globals().filter(|&global| cx.global(global).as_variable().is_some()).collect();
    let names: Vec<_> = variables.iter().map(|&global| cx.display_global(global)).collect();
    named.iter().map(|(name, _)| Ok(variables[find_among(&names, name, "variable")?])).collect()
}

/// Compares `kernel` with its work-group functions for any size and for this one.
pub fn check(
    module: &Module,
    kernel: Global,
    options: &Options,
    limits: Limits,
    input: &Input,
) -> Result {
    let (cx, Request { launch, arguments, globals }) = (module.context(), options.request()?);
    let names =
        find_variables(module, &globals)?.into_iter().map(|global| cx.display_global(global));
    let mut given = LaunchInput::new(launch, arguments);
    (given.globals, given.limits) =
        (names.zip(globals).map(|(name, (_, value))| (name, value)).collect(), limits);
    let name = cx.display_global(kernel);
    let any = Workgroup::default().kernel(&name);
    let fixed = LocalSize::new(launch.group_size)
        .map(|size| (format!("workgroup<local-size={size}>"), any.clone().local_size(size)));
    let mut status = 0;
    for (label, pass) in [("workgroup".to_owned(), any)].into_iter().chain(fixed) {
        let mut converted = module.clone();
        pass.run(&mut converted).map_err(|refusal| input.error(refusal))?;
        passwright::ir::verify(&converted).map_err(Error::bug)?;
        let progress = Progress::new(format_args!("checking {label}"));
        let report = Conversion::new(module, &converted).check_on(kernel, given.clone());
        drop(progress);
        let verdict = crate::cli::check::announce(&label, &[(name.clone(), report)]);
        status = status.max(verdict);
        if verdict == 1 {
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::from(status))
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
    let targets = find_variables(module, &globals)?;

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
    if let Err(failure) = dumps.buffers().try_for_each(|buffer| session.require_no_poison(buffer)) {
        return Ok(Err(failure));
    }
    dumps.write(|buffer| session.read(buffer)).map(|()| Ok(ExitCode::SUCCESS))
}
