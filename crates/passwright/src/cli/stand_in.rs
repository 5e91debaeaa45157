//! What the commands that stand in for a compiler or a linker share.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use passwright::core::Changed;
use passwright::{Pipeline, RunOptions, TextOrBitcode};

use super::input::Input;
use super::report::{Error, Result, say, warn};
use super::{output, remarks};

/// Runs `command` with our own streams.
pub fn status_of(command: &mut Command) -> Result<ExitStatus> {
    command.status().map_err(|why| unrunnable(Path::new(command.get_program()), &why))
}

pub fn unrunnable(program: &Path, why: &std::io::Error) -> Error {
    Error::new(format!("can't run `{}`: {why}", program.display()))
}

pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}

pub fn os_string(bytes: &[u8]) -> OsString {
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).to_owned();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// If the response file at `path` is a pipe, copies it to `copy` and gives `prefix` with that name.
/// A dry run would leave nothing in the pipe for the build.
pub fn without_pipe(prefix: &str, path: &str, copy: PathBuf) -> Result<Option<OsString>> {
    if !std::fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir()) {
        return Ok(None);
    }
    let input = Input::open(Path::new(path))?;
    output::write(Some(&copy), |out| out.write_all(input.text()))?;
    Ok(Some(OsString::from_iter([OsStr::new(prefix), copy.as_os_str()])))
}

/// A pipeline between a compiler's optimiser and its code generator.
pub struct Rewrite<'a> {
    pub pipeline: &'a Pipeline,
    pub options: RunOptions,
}

impl Rewrite<'_> {
    /// What the pipeline makes of `bitcode`, which messages call `name`. If nothing changes there is
    /// no result, since the compiler's own bytes give exactly the code that it would have made.
    pub fn run(&self, name: &str, bitcode: &[u8]) -> Result<Option<Vec<u8>>> {
        let input = Input::new(name, bitcode.into());
        let leave = |error: Error| {
            warn(format_args!("compiled `{name}` without the pipeline: {}", error.summary()));
            Ok(None)
        };
        let mut module = match input.read_unverified::<TextOrBitcode>() {
            Ok(module) => module,
            Err(error) => return leave(error),
        };
        let reports =
            self.pipeline.run(&mut module, self.options).map_err(|it| input.run_error(it))?;
        if self.options.remarks {
            say(remarks::text(remarks::named(&reports, &module), &input));
        }
        if reports.iter().flat_map(|it| &it.passes).all(|pass| pass.changed == Changed::No) {
            return Ok(None);
        }
        match module.fit_to_version().and_then(|_| passwright::bitcode::write(&module)) {
            Ok(bitcode) => Ok(Some(bitcode)),
            Err(fault) => leave(input.error(fault)),
        }
    }
}

/// An error unless `pipeline` takes LLVM IR and leaves it for the same target.
pub fn require_plain_ir(pipeline: &Pipeline) -> Result<()> {
    pipeline.require(passwright::Form::Llvm).map_err(Error::new)?;
    if pipeline.changes_target() {
        return Err(Error::new(
            "this pipeline changes the target, so the compiler can't go on from it",
        )
        .with_help("run it with `passwright opt`"));
    }
    Ok(())
}
