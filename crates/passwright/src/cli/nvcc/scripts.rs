//! The scripts that nvcc finds in place of its own tools. Each runs a [`Step`](super::step::Step).

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::plan::Plan;
use super::step::Tool;
use crate::cli::report::{Error, Result};
use crate::cli::tune::Options;

/// Writes a script for each of `tools` under `folder`, and makes `build` find them.
pub fn install(
    build: &mut Command,
    tools: &[Tool],
    plan: &Plan,
    options: &Options,
    folder: &Path,
) -> Result<()> {
    let failed = |why: io::Error| {
        Error::new(format!("can't stand in for nvcc's tools: {why}"))
            .with_help("set `TMPDIR` to a folder in which scripts may run")
    };
    let scripts = std::path::absolute(folder.join("bin")).map_err(failed)?;
    std::fs::create_dir(&scripts).map_err(failed)?;
    let path = plan.variable("PATH").unwrap_or_default();
    let real = |tool: Tool| {
        let own = plan.variable("CICC_PATH").filter(|_| tool == Tool::Cicc);
        which::which_in(tool.name(), Some(own.as_ref().unwrap_or(&path)), ".")
            .map_err(|_| Error::new(format!("can't find nvcc's `{}`", tool.name())))
    };
    let ptxas = options.ptxas.clone().map_or_else(|| real(Tool::Ptxas), Ok)?;
    for &tool in tools {
        let program = if tool == Tool::Ptxas { ptxas.clone() } else { real(tool)? };
        let mut words = vec!["nvcc".into(), "--step".into(), tool.name().into()];
        for (option, value) in
            [("--program=", &*program), ("--ptxas=", &ptxas), ("--folder=", folder)]
        {
            words.push(OsString::from_iter([option.as_ref(), value.as_os_str()]));
        }
        words.extend(plan.has_several_parts().then(|| "--titled".into()));
        words.extend(options.words().into_iter().map(OsString::from));
        write_script(&scripts.join(tool.name()), &path, &words).map_err(failed)?;
    }
    let folders = [scripts.clone()].into_iter().chain(std::env::split_paths(&path));
    let path = std::env::join_paths::<_, PathBuf>(folders);
    build.env("PATH", path.map_err(|why| failed(io::Error::other(why)))?);
    if tools.contains(&Tool::Cicc) {
        build.env("CICC_PATH", scripts);
    }
    Ok(())
}

/// A script that runs this program with `words` and its own arguments, and with `path` as `PATH`.
#[cfg(unix)]
fn write_script(file: &Path, path: &OsString, words: &[OsString]) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    let quoted = |word: &OsString| {
        shlex::bytes::try_quote(word.as_encoded_bytes()).map(Vec::from).map_err(io::Error::other)
    };
    let mut text = [b"#!/bin/sh\nexport PATH=", &quoted(path)?[..], b"\nexec"].concat();
    for word in [&std::env::current_exe()?.into_os_string()].into_iter().chain(words) {
        text.extend([vec![b' '], quoted(word)?].concat());
    }
    text.extend(b" -- \"$@\"\n");
    std::fs::write(file, text)?;
    std::fs::set_permissions(file, std::fs::Permissions::from_mode(0o700))?;
    // On a file system that is mounted `noexec`, the shell would pass over it without a word.
    which::which(file).map(drop).map_err(|_| io::ErrorKind::PermissionDenied.into())
}

#[cfg(not(unix))]
fn write_script(_: &Path, _: &OsString, _: &[OsString]) -> io::Result<()> {
    Err(io::Error::other("that needs a Unix shell"))
}
