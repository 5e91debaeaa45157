//! The files that a compiler or a linker reads and writes.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A header of `clCompileProgram`.
pub struct Header<'a> {
    pub name: &'a [u8],
    pub text: &'a [u8],
}

pub struct Output {
    pub bytes: Vec<u8>,
    /// The warnings.
    pub log: String,
}

/// An error is a build log.
pub type Outcome<T = Output> = Result<T, String>;

/// A temporary folder that only this user can enter.
pub struct Scratch(TempDir);

fn scratch_error(why: std::io::Error) -> String {
    format!("error: can't use a temporary folder in {:?}: {why}\n", std::env::temp_dir())
}

impl Scratch {
    pub fn new() -> Outcome<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("passwright-").permissions(Permissions::from_mode(0o700));
        builder.tempdir().map(Self).map_err(scratch_error)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Outcome<PathBuf> {
        let path = self.0.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(scratch_error)?;
        fs::write(&path, bytes).map_err(scratch_error).map(|()| path)
    }

    /// Runs a tool on `input`, and gives the file that it writes after `-o`. It runs in the
    /// application's own folder, so that relative includes are found.
    pub fn run(&self, mut command: Command, input: &[u8]) -> Outcome {
        let [output, log] = ["output", "log"].map(|name| self.0.path().join(name));
        let (input, tool) = (self.write("input", input)?, command.get_program().to_owned());
        command.arg("-o").arg(&output).env("TMPDIR", self.0.path()).stdout(Stdio::null());
        let mut start = || command.stdin(File::open(&input)?).stderr(File::create(&log)?).spawn();
        let status = start().map_err(|why| format!("error: can't run {tool:?}: {why}\n"))?.wait();
        let log = String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned();
        // The application may have reaped the child first. A tool that fails leaves no output.
        let has_failed = status.is_ok_and(|status| !status.success());
        match fs::read(&output).and_then(|bytes| fs::remove_file(output).map(|()| bytes)) {
            Ok(bytes) if !has_failed => Ok(Output { bytes, log }),
            _ if log.is_empty() => Err(format!("error: {tool:?} has failed without a word\n")),
            _ => Err(log),
        }
    }

    /// Writes the headers, and gives the folder that their names are relative to. That lies so
    /// deep that no `..` in a name leaves the temporary folder.
    pub fn write_headers(&self, headers: &[Header<'_>]) -> Outcome<PathBuf> {
        let names = || headers.iter().map(|header| Path::new(OsStr::from_bytes(header.name)));
        if let Some(name) = names().find(|name| name.is_absolute()) {
            return Err(format!("error: the name of the header {name:?} must be relative\n"));
        }
        let climbs =
            |name: &Path| name.components().filter(|&it| it == Component::ParentDir).count();
        let folder = "include/".repeat(2 + names().map(climbs).max().unwrap_or(0));
        // Of two headers with one name, the first counts.
        for (name, header) in names().zip(headers).rev() {
            self.write(Path::new(&folder).join(name), header.text)?;
        }
        Ok(self.0.path().join(folder))
    }
}
