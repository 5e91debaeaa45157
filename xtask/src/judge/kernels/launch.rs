//! Compiles kernels, and launches them natively, in the interpreter or on an OpenCL platform.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::corpus::name;
use crate::process::Run;
use crate::tools::{CLANG, LLD, OCLGRIND, OPT, QEMU_AARCH64};
use crate::workspace::{passwright, root, scratch};

#[derive(Clone)]
pub enum Arg {
    Buffer(Vec<u8>),
    /// Its bytes, and how `passwright run` spells it.
    Value(Vec<u8>, String),
    Local(usize),
}

impl Arg {
    pub fn int(value: i32) -> Self {
        Self::Value(value.to_le_bytes().into(), format!("i32={value}"))
    }
}

#[derive(Clone)]
pub struct Launch {
    pub kernel: String,
    /// These three have a number for each dimension.
    pub groups: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
    /// The size of CUDA's dynamic shared memory.
    pub shared: usize,
    pub args: Vec<Arg>,
}

impl Launch {
    pub fn new(kernel: &str, groups: &[usize], local: &[usize], args: Vec<Arg>) -> Self {
        let (kernel, offset) = (kernel.to_owned(), vec![0; groups.len()]);
        Self { kernel, groups: groups.into(), local: local.into(), offset, shared: 0, args }
    }
}

/// What a launch printed, and the contents of each argument that is a buffer.
#[derive(PartialEq, Eq)]
pub struct Outcome {
    pub printed: String,
    pub buffers: Vec<Vec<u8>>,
}

/// What runs a kernel, and the file that it takes.
#[derive(Clone, Copy, Debug)]
pub enum Runner<'p> {
    Native(&'p Path),
    /// The same many times over. It prints the milliseconds of the fastest launch.
    Timed(&'p Path),
    /// The same for AArch64, under qemu.
    Emulated(&'p Path),
    Interpreter(&'p Path),
    /// The interpreter, for kernels that race or read uninitialised memory and don't mind.
    LenientInterpreter(&'p Path),
    Oclgrind(&'p Path),
    /// The source, and the folder with PoCL's `.icd` file.
    Pocl(&'p Path, &'p Path),
}

/// The folder of `passwright.h` and `passwright_cuda.h`.
pub fn include() -> PathBuf {
    root().join("crates/workgroup/include")
}

/// A file of `xtask/fixtures/kernels`.
pub fn written(file: &str) -> PathBuf {
    root().join("xtask/fixtures/kernels").join(file)
}

/// A scratch folder with the program that launches kernels.
pub struct Lab(tempfile::TempDir);

impl Lab {
    pub fn new() -> Result<Self> {
        let lab = Self(scratch()?);
        let mut clang = CLANG.command()?;
        clang.arg("-I").arg(include()).arg(written("launch.c")).arg("-o").arg(lab.file("launch"));
        clang.args(["-lOpenCL", "-ldl"]).text()?;
        Ok(lab)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Compiles OpenCL C, or CUDA with our header, to IR.
    pub fn compile(&self, source: &Path, flags: &[&str]) -> Result<PathBuf> {
        let mut clang = CLANG.command()?;
        if source.extension().is_some_and(|extension| extension == "cu") {
            clang.args(["--cuda-device-only", "-nocudainc", "-nocudalib", "--cuda-feature=+ptx80"]);
            clang.arg("-include").arg(include().join("passwright_cuda.h"));
        } else {
            clang.arg("--target=spir64");
        }
        self.emit_ir(clang.args(flags), source)
    }

    /// Finishes a command of clang so that it compiles `source` to IR, and runs it.
    pub fn emit_ir(&self, clang: &mut Command, source: &Path) -> Result<PathBuf> {
        let module = self.file(&format!("{}.ll", name(source)));
        clang.args(["-w", "-S", "-emit-llvm", "-o"]).arg(&module).arg(source).text()?;
        Ok(module)
    }

    /// Runs `pipeline` on `module`, and has LLVM verify the result.
    pub fn convert(&self, module: &Path, pipeline: &str) -> Result<PathBuf> {
        self.convert_for(module, pipeline, &[])
    }

    /// The same with options that name a `target`.
    pub fn convert_for(&self, module: &Path, pipeline: &str, target: &[&str]) -> Result<PathBuf> {
        let converted = self.file(&format!("{}.wg.ll", name(module)));
        passwright()?
            .args(["opt", "-j1", "-p", pipeline, "-o"])
            .arg(&converted)
            .arg(module)
            .args(target)
            .text()?;
        OPT.command()?.args(["-passes=verify", "-disable-output"]).arg(&converted).text()?;
        Ok(converted)
    }

    /// Makes a shared library, in which every symbol must be resolved.
    pub fn link(&self, converted: &Path, flags: &[&str]) -> Result<PathBuf> {
        let library = converted.with_extension("so");
        let mut clang = CLANG.command()?;
        clang.args(flags).args(["-w", "-shared", "-fPIC", "-Wl,--no-undefined"]).arg(converted);
        clang.args(["-lm", "-o"]).arg(&library).text()?;
        Ok(library)
    }

    /// Converts all kernels of `module`, and links them.
    pub fn library(&self, module: &Path, flags: &[&str]) -> Result<PathBuf> {
        self.link(&self.convert(module, "workgroup")?, flags)
    }

    pub fn run(&self, runner: Runner<'_>, launch: &Launch) -> Result<Outcome> {
        let folder = scratch()?;
        let file = |index: usize| folder.path().join(index.to_string());
        for (index, arg) in launch.args.iter().enumerate() {
            if let Arg::Buffer(bytes) | Arg::Value(bytes, _) = arg {
                std::fs::write(file(index), bytes)?;
            }
        }
        let printed = self.command(runner, launch)?.current_dir(folder.path()).text()?;
        let contents = |(index, arg): (usize, &Arg)| match arg {
            Arg::Buffer(_) => std::fs::read(file(index)),
            _ => Ok(Vec::new()),
        };
        let buffers = launch.args.iter().enumerate().map(contents).collect::<Result<_, _>>()?;
        Ok(Outcome { printed, buffers })
    }

    /// Builds the launcher for [`Runner::Emulated`], and gives clang's flags for its libraries.
    pub fn prepare_aarch64(&self) -> Result<[String; 2]> {
        let flags =
            ["--target=aarch64-linux-gnu".into(), format!("--ld-path={}", LLD.path()?.display())];
        let mut clang = CLANG.command()?;
        clang.args(&flags).args(["-DNO_OPENCL", "-I"]).arg(include()).arg(written("launch.c"));
        clang.arg("-o").arg(self.file("launch-aarch64")).text()?;
        Ok(flags)
    }

    fn command(&self, runner: Runner<'_>, launch: &Launch) -> Result<Command> {
        let mut command = Command::new(self.file("launch"));
        match runner {
            Runner::Interpreter(module) => return interpreted(module, launch, &[]),
            Runner::LenientInterpreter(module) => {
                return interpreted(module, launch, &["--ignore-races", "--keep-going"]);
            }
            Runner::Native(library) => command.arg(library),
            Runner::Timed(library) => command.env("LAUNCHES", "30").arg(library),
            Runner::Emulated(library) => {
                command = QEMU_AARCH64.command()?;
                command
                    .args(["-L", "/usr/aarch64-linux-gnu"])
                    .arg(self.file("launch-aarch64"))
                    .arg(library)
            }
            Runner::Oclgrind(source) => {
                command = OCLGRIND.command()?;
                command.args(["--num-threads", "1"]).arg(self.file("launch")).arg(source)
            }
            Runner::Pocl(source, vendors) => {
                command.env("OCL_ICD_VENDORS", vendors).env("POCL_DEVICES", "basic");
                command.env("POCL_WORK_GROUP_METHOD", "cbs").arg(source)
            }
        };
        command.args([&launch.kernel, &launch.groups.len().to_string()]);
        for (sizes, unused) in [(&launch.groups, 1), (&launch.local, 1), (&launch.offset, 0)] {
            command.args((0..3).map(|index| sizes.get(index).unwrap_or(&unused).to_string()));
        }
        command.arg(launch.shared.to_string());
        command.args(launch.args.iter().enumerate().map(|(index, arg)| match arg {
            Arg::Buffer(_) => format!("b{index}"),
            Arg::Value(..) => format!("v{index}"),
            Arg::Local(bytes) => format!("l{bytes}"),
        }));
        Ok(command)
    }
}

fn interpreted(module: &Path, launch: &Launch, flags: &[&str]) -> Result<Command> {
    let mut command = passwright()?;
    command.args(["run", "-j1"]).arg(module).args(["--kernel", &launch.kernel]).args(flags);
    let lists =
        [("--grid", &launch.groups), ("--block", &launch.local), ("--offset", &launch.offset)];
    for (option, sizes) in lists {
        command.args([option, &sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(",")]);
    }
    command.args(["--shared", &launch.shared.to_string()]);
    for (index, arg) in launch.args.iter().enumerate() {
        match arg {
            Arg::Buffer(bytes) => {
                command.args(["--dump", &format!("{index}={index}")]);
                command.args(["--arg", &format!("u8[{}]=@{index}", bytes.len())])
            }
            Arg::Value(_, spec) => command.args(["--arg", spec]),
            Arg::Local(bytes) => command.args(["--arg", &format!("local[{bytes}]")]),
        };
    }
    Ok(command)
}
