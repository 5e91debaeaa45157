//! Runs NVIDIA's `ptxas`.

mod cubin;
mod report;

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use super::{Assembler, Assembly, Error};

/// The most bytes that one run may print. A kernel's report has a few hundred.
const MOST_OUTPUT: u64 = 64 << 20;

/// The CUDA tool `name`: on `PATH`, or else in the toolkit at `CUDA_HOME`, `CUDA_PATH` or
/// `/usr/local/cuda`.
pub fn find_tool(name: &str) -> Option<PathBuf> {
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os);
    let mut toolkits = toolkits.chain(["/usr/local/cuda".into()]).map(PathBuf::from);
    which::which(name)
        .ok()
        .or_else(|| toolkits.find_map(|root| which::which(root.join("bin").join(name)).ok()))
}

/// The [`Assembler`] that runs `ptxas`.
#[derive(Clone, Debug)]
pub struct Ptxas {
    program: PathBuf,
    architecture: String,
    options: Vec<OsString>,
    folder: PathBuf,
}

impl Ptxas {
    /// Runs `program`, which [`find_tool`] can find, for an architecture such as `sm_80`.
    pub fn new(program: impl Into<PathBuf>, architecture: impl Into<String>) -> Self {
        let (program, architecture) = (program.into(), architecture.into());
        Self { program, architecture, options: Vec::new(), folder: std::env::temp_dir() }
    }

    /// Adds arguments, which should be those that the real build gives.
    #[must_use]
    pub fn options(mut self, options: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.options.extend(options.into_iter().map(Into::into));
        self
    }

    /// Makes its temporary files in `folder`, and not in the system's.
    #[must_use]
    pub fn scratch(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// How the run ended, and all that it printed.
    fn run(&self, source: &Path, binary: &Path) -> io::Result<(ExitStatus, Vec<u8>)> {
        let (printed, pipe) = io::pipe()?;
        let mut child = Command::new(&self.program)
            .args(["-v", &format!("-arch={}", self.architecture)])
            .args(&self.options)
            .args([source, Path::new("-o"), binary])
            .stdin(Stdio::null())
            .stdout(pipe.try_clone()?)
            .stderr(pipe)
            .spawn()?;
        let mut log = Vec::new();
        let read = printed.take(MOST_OUTPUT).read_to_end(&mut log);
        if read.is_err() || log.len() as u64 == MOST_OUTPUT {
            child.kill()?;
        }
        let status = child.wait()?;
        read.map(|_| (status, log))
    }
}

/// Whether something else ended a run, which then says nothing about the PTX. A crash does.
fn was_killed(status: ExitStatus) -> bool {
    /// SIGHUP, SIGINT, SIGQUIT, SIGKILL and SIGTERM.
    const FROM_OUTSIDE: [i32; 5] = [1, 2, 3, 9, 15];
    #[cfg(unix)]
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    #[cfg(not(unix))]
    let signal = status.code().and(None);
    signal.is_some_and(|signal| FROM_OUTSIDE.contains(&signal))
}

impl Assembler for Ptxas {
    fn architecture(&self) -> &str {
        &self.architecture
    }

    fn assemble(&self, ptx: &str) -> Result<Assembly, Error> {
        let failed = |source| Error::Io { program: self.program.clone(), source };
        let folder = tempfile::tempdir_in(&self.folder).map_err(failed)?;
        let [source, binary] = ["in.ptx", "out.cubin"].map(|name| folder.path().join(name));
        std::fs::write(&source, ptx).map_err(failed)?;
        let (status, log) = self.run(&source, &binary).map_err(failed)?;
        if log.len() as u64 == MOST_OUTPUT {
            let limit = MOST_OUTPUT >> 20;
            return Err(Error::Unreadable(format!("it printed over the limit of {limit} MiB")));
        }
        if was_killed(status) {
            return Err(failed(io::Error::other(status.to_string())));
        }
        let log = String::from_utf8_lossy(&log);
        if !status.success() {
            let message = report::complaint(&log).map_or_else(|| status.to_string(), String::from);
            return Err(Error::Refused(message));
        }
        let binary = std::fs::read(&binary)
            .map_err(|why| Error::Unreadable(format!("there is no cubin: {why}")))?;
        let mut assembly = cubin::read(&binary)
            .map_err(|why| Error::Unreadable(format!("the cubin is damaged: {why}")))?;
        let report = report::Report::new(&log);
        for (kernel, usage) in &mut assembly.kernels {
            report.fill(kernel, usage).map_err(Error::Unreadable)?;
        }
        Ok(assembly)
    }
}
