//! Installs the OpenCL driver, and runs programs on it and on its peers.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::corpus;
use crate::process::Run;
use crate::tools::{OCLGRIND, PYTHON};
use crate::workspace::{built, root, scratch};

const LIBRARY: &str = "libpasswright_opencl.so";

/// The driver, which this builds.
pub fn library() -> Result<PathBuf> {
    built("PASSWRIGHT_OPENCL_LIB", "passwright-opencl", LIBRARY)
}

/// The options of `cargo xtask install-opencl`.
#[derive(clap::Args)]
pub struct InstallArguments {
    /// Where the library and its folder `vendors` go [default: ~/.local/lib/passwright]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
}

/// `cargo xtask install-opencl`
pub fn install(arguments: &InstallArguments) -> Result<()> {
    let default = || Some(std::env::home_dir()?.join(".local/lib/passwright"));
    let folder = arguments.into.clone().or_else(default).context("name a folder with --into")?;
    let (library, folder) = (library()?, std::path::absolute(folder)?);
    let copy = || -> Result<PathBuf> {
        fs::create_dir_all(&folder)?;
        // A program that is running keeps the old file.
        let new = tempfile::NamedTempFile::new_in(&folder)?;
        fs::copy(&library, &new)?;
        new.persist(folder.join(LIBRARY))?;
        write_vendors(&folder, &folder.join(LIBRARY))
    };
    let vendors = copy().with_context(|| format!("can't install into {folder:?}"))?;
    let quoted = vendors.display().to_string().replace('\'', r"'\''");
    println!("The driver is installed. Programs use it after:\nexport OCL_ICD_VENDORS='{quoted}'");
    Ok(())
}

/// Makes the folder in `parent` that shows the ICD loader only `library`.
fn write_vendors(parent: &Path, library: &Path) -> Result<PathBuf> {
    let vendors = parent.join("vendors");
    fs::create_dir_all(&vendors)?;
    let line = [library.as_os_str().as_encoded_bytes(), b"\n"].concat();
    fs::write(vendors.join("passwright.icd"), line)?;
    Ok(vendors)
}

/// An implementation of OpenCL, with caches that start empty.
pub struct Platform {
    folder: TempDir,
    vendors: PathBuf,
    /// A folder of libraries that it can't find by itself.
    libraries: Option<PathBuf>,
    variables: &'static [(&'static str, &'static str)],
}

impl Platform {
    fn of(library: &Path, variables: &'static [(&'static str, &'static str)]) -> Result<Self> {
        let folder = scratch()?;
        Ok(Self {
            vendors: write_vendors(folder.path(), library)?,
            folder,
            libraries: None,
            variables,
        })
    }

    /// Our driver.
    pub fn ours() -> Result<Self> {
        Self::of(&library()?, &[("PASSWRIGHT_OPENCL", "")])
    }

    /// Our driver under its checks, where a finding fails the program.
    pub fn checking() -> Result<Self> {
        Self::of(&library()?, &[("PASSWRIGHT_OPENCL", "check,fail")])
    }

    /// Oclgrind, looking for data races.
    pub fn oclgrind() -> Result<Self> {
        let library = OCLGRIND.path()?.with_file_name("../lib/oclgrind/liboclgrind-rt-icd.so");
        Self::of(&library, &[("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_NUM_THREADS", "1")])
    }

    /// PoCL 7. The first call installs it.
    pub fn pocl() -> Result<Self> {
        Ok(Self { folder: scratch()?, vendors: corpus::pocl()?, libraries: None, variables: &[] })
    }

    /// PoCL with its other way to make work-group functions.
    pub fn pocl_cbs() -> Result<Self> {
        Ok(Self { variables: &[("POCL_WORK_GROUP_METHOD", "cbs")], ..Self::pocl()? })
    }

    /// Intel's CPU runtime. The first call installs it.
    pub fn intel() -> Result<Self> {
        let prefix = corpus::build("intel", &[])?;
        let vendors = prefix.join("etc/OpenCL/vendors");
        Ok(Self {
            folder: scratch()?,
            vendors,
            libraries: Some(prefix.join("lib")),
            variables: &[],
        })
    }

    /// A folder that lasts as long as this does.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A command that runs `program` on this platform.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("OCL_ICD_VENDORS", &self.vendors).env("XDG_CACHE_HOME", self.folder());
        command.envs(self.libraries.iter().map(|folder| ("LD_LIBRARY_PATH", folder)));
        command.envs(self.variables.iter().copied());
        command
    }

    /// A command that runs `job` of `programs.py`, where only the platform caches kernels.
    pub fn job(&self, python: &Path, job: &str) -> Result<Command> {
        let mut command = self.command(python);
        command.arg(fixture("programs.py")).arg(job);
        command.env("OPENCV_OPENCL_CACHE_DIR", tempfile::tempdir_in(self.folder())?.keep()).envs([
            ("OPENCV_OPENCL_DEVICE", ":CPU:0"),
            ("OPENCV_OPENCL_RAISE_ERROR", "1"),
            ("OPENBLAS_NUM_THREADS", "1"),
            ("PYOPENCL_NO_CACHE", "1"),
        ]);
        Ok(command)
    }
}

/// A file of `xtask/fixtures/opencl`.
pub fn fixture(name: &str) -> PathBuf {
    root().join("xtask/fixtures/opencl").join(name)
}

/// A Python that has PyOpenCL. The first call installs it.
pub fn python() -> Result<PathBuf> {
    Ok(corpus::build("opencl", &[PYTHON])?.join("bin/python"))
}

/// The folder of other projects' test suites. This also gives [`python`] all libraries of the jobs.
pub fn suites() -> Result<PathBuf> {
    corpus::build("opencl-suites", &[PYTHON])
}

/// The names of all jobs of `programs.py`.
pub fn jobs() -> Result<Vec<String>> {
    suites()?;
    let names = Command::new(python()?).arg(fixture("programs.py")).text()?;
    Ok(names.lines().map(str::to_owned).collect())
}
