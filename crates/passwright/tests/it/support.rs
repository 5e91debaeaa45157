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
    run(command().args(arguments), stdin)
}

/// Runs `passwright ARGUMENTS` after the shell command `setup`, such as a `ulimit`.
#[cfg(unix)]
pub fn passwright_after(setup: &str, arguments: &[&str], stdin: impl AsRef<[u8]>) -> Ran {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{setup} && exec \"$@\""), "sh"]).arg(command().get_program());
    run(shell.args(arguments).env_remove("CLICOLOR_FORCE"), stdin)
}

/// The words of a command line that has no quotes.
pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

pub fn run(command: &mut Command, stdin: impl AsRef<[u8]>) -> Ran {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(stdin.as_ref()).unwrap();
    file.rewind().unwrap();
    let output = command.stdin(file).output().unwrap();
    Ran {
        status: output.status.code().expect("no signal ends the process"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
