//! Runs a user's command through the shell, and quotes words for one.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

/// What a command did.
pub struct Ran {
    /// `None` if it was stopped at the time limit.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Ran {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// How it ended, with the first line that it wrote on standard error.
    pub fn ending(&self) -> String {
        let said = String::from_utf8_lossy(&self.stderr[..self.stderr.len().min(1000)]);
        let end = self.status.map_or("it ran too long".into(), |status| status.to_string());
        match said.lines().find(|line| !line.trim().is_empty()) {
            Some(line) => format!("{line} ({end})"),
            None => end,
        }
    }
}

/// Runs `command` on `input` for at most `limit`, with `argument` after its own.
pub fn run(
    command: &str,
    argument: Option<&Path>,
    input: &[u8],
    limit: Duration,
) -> io::Result<Ran> {
    let mut shell = Command::new("sh");
    match argument {
        Some(path) => shell.args(["-c", &format!("{} \"$1\"", command.trim_end()), "sh"]).arg(path),
        None => shell.args(["-c", command]),
    };
    // Unlike pipes, files never fill up, and a child that outlives the shell can't hold us up.
    let (mut stdin, stdout, stderr) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    let mut child =
        shell.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let start = Instant::now();
    let mut status = child.try_wait()?;
    while status.is_none() && start.elapsed() < limit {
        let (shortest, longest) = (Duration::from_micros(200), Duration::from_millis(20));
        std::thread::sleep((start.elapsed() / 16).clamp(shortest, longest));
        status = child.try_wait()?;
    }
    if status.is_none() {
        stop(&mut child)?;
    }
    Ok(Ran { status, stdout: contents(stdout)?, stderr: contents(stderr)? })
}

/// Ends the shell and, where Linux lists them, the processes under it. They stay in our process
/// group, so that Ctrl-C reaches them.
fn stop(shell: &mut std::process::Child) -> io::Result<()> {
    let (mut tree, mut next) = (vec![shell.id().to_string()], 0);
    while let Some(id) = tree.get(next) {
        let children = std::fs::read_to_string(format!("/proc/{id}/task/{id}/children"));
        tree.extend(children.unwrap_or_default().split_whitespace().map(str::to_owned));
        next += 1;
    }
    Command::new("sh").args(["-c", "kill -KILL \"$@\"", "sh"]).args(tree).output()?;
    shell.wait().map(drop)
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `word` as a shell reads it, on one line.
pub fn quoted(word: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./,=+:@".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_plain) {
        word.to_owned()
    } else if word.contains(char::is_control) {
        let spell = |byte| match is_plain(byte) {
            true => char::from(byte).to_string(),
            false => format!("\\{byte:03o}"),
        };
        format!("$'{}'", word.bytes().map(spell).collect::<String>())
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
