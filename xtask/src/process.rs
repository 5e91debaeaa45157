//! Runs commands, with errors that show the command and what it said.

use std::io::{Read, Seek, Write};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

/// Far longer than any single step of a judge needs, so that a hang fails instead of waiting.
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Ways to run a [`Command`].
pub trait Run {
    /// Runs with our own output streams. Anything but success is an error.
    fn run(&mut self) -> Result<()>;

    /// Runs on `input`, whatever the exit status. Running past `limit` is an error.
    fn capture(&mut self, input: &[u8], limit: Duration) -> Result<Output>;

    /// What the command prints for `input`. Anything but success is an error.
    fn pipe(&mut self, input: &[u8]) -> Result<Vec<u8>>;

    /// What the command prints, as text. Anything but success is an error.
    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.pipe(b"")?).into_owned())
    }
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("can't start {self:?}"))?;
        ensure!(status.success(), "{self:?} ended with {status}");
        Ok(())
    }

    fn capture(&mut self, input: &[u8], limit: Duration) -> Result<Output> {
        // Unlike pipes, files never fill up, so no thread has to serve them.
        let [mut stdin, stdout, stderr] =
            [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
        stdin.write_all(input)?;
        stdin.rewind()?;
        self.stdin(Stdio::from(stdin)).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let mut child = self.spawn().with_context(|| format!("can't start {self:?}"))?;
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if start.elapsed() > limit {
                child.kill()?;
                child.wait()?;
                bail!("{self:?} ran for more than {limit:?}");
            }
            std::thread::sleep(
                (start.elapsed() / 16).max(Duration::from_millis(1)).min(limit / 64),
            );
        };
        Ok(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? })
    }

    fn pipe(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        let Output { status, stdout, stderr } = self.capture(input, TIME_LIMIT)?;
        ensure!(status.success(), "{self:?} ended with {status}\n{}", excerpt(&stderr));
        Ok(stdout)
    }
}

/// The start of what a program said, short enough for an error message.
pub fn excerpt(said: &[u8]) -> String {
    String::from_utf8_lossy(&said[..said.len().min(1500)]).trim_end().to_owned()
}

pub(crate) fn contents(mut file: std::fs::File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
