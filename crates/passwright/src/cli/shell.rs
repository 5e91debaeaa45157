//! Runs a user's command through the shell, and quotes words for one.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// The most bytes that a filter may print.
const MOST_OUTPUT: u64 = 64 << 20;
/// How much of a command's standard error is kept.
const KEPT_ERRORS: u64 = 1000;

/// Why a command is no longer running.
#[derive(Clone, Copy)]
enum End {
    Exited(ExitStatus),
    TooSlow,
    TooMuchOutput,
}

/// What a command did.
pub struct Ran {
    end: End,
    pub stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Ran {
    pub fn succeeded(&self) -> bool {
        matches!(self.end, End::Exited(status) if status.success())
    }

    /// Whether it went past a limit, or a signal ended it.
    pub fn was_stopped(&self) -> bool {
        !matches!(self.end, End::Exited(status) if status.code().is_some())
    }

    /// How it ended, with the first line that it wrote on standard error.
    pub fn ending(&self) -> String {
        let end = match self.end {
            End::Exited(status) => status.to_string(),
            End::TooSlow => "it ran too long".into(),
            End::TooMuchOutput => format!("it printed over {} MiB", MOST_OUTPUT >> 20),
        };
        match String::from_utf8_lossy(&self.stderr).lines().find(|line| !line.trim().is_empty()) {
            Some(line) => format!("{line} ({end})"),
            None => end,
        }
    }
}

/// Runs `command` on `input` for at most `limit`, and keeps what it prints.
pub fn filter(command: &str, input: &[u8], limit: Duration) -> io::Result<Ran> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    run(Command::new("sh").args(["-c", command]).stdin(stdin), Some(tempfile::tempfile()?), limit)
}

/// Runs `command` for at most `limit`, with `path` as its last argument, and drops what it prints.
pub fn test(command: &str, path: &Path, limit: Duration) -> io::Result<Ran> {
    let script = format!("{} \"$1\"", command.trim_end());
    run(Command::new("sh").args(["-c", &script, "sh"]).arg(path).stdin(Stdio::null()), None, limit)
}

/// Runs `command` for at most `limit`, with no input. Its standard error goes to its output.
pub fn capture(command: &Command, limit: Duration) -> io::Result<Ran> {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", r#"exec "$0" "$@" 2>&1"#])
        .arg(command.get_program())
        .args(command.get_args());
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    run(shell.stdin(Stdio::null()), Some(tempfile::tempfile()?), limit)
}

fn run(shell: &mut Command, stdout: Option<File>, limit: Duration) -> io::Result<Ran> {
    // Unlike pipes, files never fill up, and a child that outlives the shell can't hold us up.
    let stderr = tempfile::tempfile()?;
    let printed = || stdout.as_ref().map_or(Ok(0), |file| file.metadata().map(|it| it.len()));
    shell.stdout(match &stdout {
        Some(file) => file.try_clone()?.into(),
        None => Stdio::null(),
    });
    let mut child = shell.stderr(stderr.try_clone()?).spawn()?;
    let start = Instant::now();
    let end = loop {
        let status = child.try_wait()?;
        if printed()? > MOST_OUTPUT {
            break End::TooMuchOutput;
        } else if let Some(status) = status {
            break End::Exited(status);
        } else if start.elapsed() >= limit {
            break End::TooSlow;
        }
        if stderr.metadata()?.len() > KEPT_ERRORS {
            stderr.set_len(KEPT_ERRORS)?;
        }
        let (shortest, longest) = (Duration::from_micros(200), Duration::from_millis(20));
        std::thread::sleep((start.elapsed() / 16).clamp(shortest, longest));
    };
    if child.try_wait()?.is_none() {
        // They stay in our process group, so that Ctrl-C reaches them.
        kill(&[vec![child.id()], descendants(child.id())].concat());
        child.wait()?;
    }
    let stdout = stdout.map_or(Ok(Vec::new()), |file| start_of(file, MOST_OUTPUT))?;
    Ok(Ran { end, stdout, stderr: start_of(stderr, KEPT_ERRORS)? })
}

fn start_of(mut file: File, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The processes under `ancestor`, parents first, where Linux lists them.
pub fn descendants(ancestor: u32) -> Vec<u32> {
    let (mut tree, mut next) = (vec![ancestor], 0);
    while let Some(id) = tree.get(next) {
        for thread in std::fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten()
        {
            let children = std::fs::read_to_string(thread.path().join("children"));
            tree.extend(
                children.unwrap_or_default().split_whitespace().flat_map(str::parse::<u32>),
            );
        }
        next += 1;
    }
    tree.split_off(1)
}

/// Ends each of `processes` that still runs.
pub fn kill(processes: &[u32]) {
    if !processes.is_empty() {
        let ids = processes.iter().map(u32::to_string);
        let _ = Command::new("sh").args(["-c", "kill -KILL \"$@\"", "sh"]).args(ids).output();
    }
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
