//! The five kernels of `benches/workgroup`, under Oclgrind and under `passwright run`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::tools::{CLANG, OCLGRIND};
use crate::workspace::{passwright, root, scratch};

/// Each kernel, and the `n` that Oclgrind is timed at.
pub const KERNELS: [(&str, u32); 5] =
    [("matmul", 64), ("reduce", 16_384), ("scan", 8192), ("stencil", 192), ("bitonic", 4096)];

/// The OpenCL source of a kernel.
pub fn source(name: &str) -> PathBuf {
    root().join(format!("benches/workgroup/{name}.cl"))
}

/// A folder with the OpenCL host, and the buffers of the last launch.
pub struct Bench(tempfile::TempDir);

impl Bench {
    /// Builds the host.
    pub fn new() -> Result<Self> {
        let bench = Self(scratch()?);
        let mut clang = CLANG.command()?;
        clang.arg("-O1").arg(root().join("benches/workgroup/host.c")).arg("-o");
        clang.arg(bench.file("host")).args(["-lOpenCL", "-ldl"]).text()?;
        Ok(bench)
    }

    /// A file in the folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// One launch under Oclgrind. It leaves the inputs in `a.bin` and `b.bin`, and the result in
    /// `c.bin`.
    pub fn oclgrind(&self, name: &str, n: u32, source: &Path) -> Result<Command> {
        let mut command = OCLGRIND.command()?;
        command.args(["--data-races", "--num-threads", "1"]).arg(self.file("host"));
        command.args([name, &n.to_string(), "1"]).arg(source).arg(self.0.path());
        Ok(command)
    }

    /// Compiles `source` at `level`, and gives our launch on the inputs that Oclgrind's left.
    pub fn ours(&self, name: &str, n: u32, source: &Path, level: &str) -> Result<Command> {
        let mut clang = CLANG.command()?;
        clang.args(["--target=spir64", level, "-S", "-emit-llvm", "-o"]).arg(self.file("k.ll"));
        clang.arg(source).text()?;
        let (grid, block) = match name {
            "matmul" | "stencil" => (format!("{0},{0}", n / 16), "16,16"),
            _ => ((n / 256).to_string(), "256"),
        };
        let floats = |file| Ok::<_, anyhow::Error>(self.file(file).metadata()?.len() / 4);
        let mut command = passwright()?;
        command.current_dir(self.0.path()).args(["run", "k.ll", "-j1", "--kernel", "k"]);
        command.args(["--grid", &grid, "--block", block]);
        for file in ["a.bin", "b.bin"] {
            command.args(["--arg", &format!("f32[{}]=@{file}", floats(file)?)]);
        }
        command.args(["--arg", &format!("f32[{}]=zero", floats("c.bin")?)]);
        command.args(["--arg", &format!("i32={n}"), "--dump", "2=ours.bin"]);
        Ok(command)
    }

    /// Whether our last result has the bytes of Oclgrind's.
    pub fn results_match(&self) -> Result<bool> {
        Ok(std::fs::read(self.file("c.bin"))? == std::fs::read(self.file("ours.bin"))?)
    }
}
