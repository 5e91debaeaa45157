//! Runs the `passwright` binary.

use std::io::{Seek, Write};
use std::process::Command;

/// What a run of the binary did.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_passwright"));
    command.env_remove("CLICOLOR_FORCE");
    command
}

/// Runs `passwright ARGUMENTS` with `stdin` as its standard input.
pub fn passwright(arguments: &[&str], stdin: impl AsRef<[u8]>) -> Ran {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(stdin.as_ref()).unwrap();
    file.rewind().unwrap();
    let output = command().args(arguments).stdin(file).output().unwrap();
    Ran {
        status: output.status.code().expect("no signal ends the process"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
