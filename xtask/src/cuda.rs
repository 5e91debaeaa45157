//! NVIDIA's tools and the PTX corpus. What they print is read here, apart from the product's own
//! reading of it, so that a judge doesn't share its mistakes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::corpus;
use crate::judge::Scope;
use crate::process::{Run, excerpt};
use crate::tools::BASH;
use crate::workspace::{files_under, passwright, path_from_env, root, scratch, target_dir};

/// Tuning the largest file takes minutes on one core.
const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// The pinned tools, and the files of a scope.
pub struct Cuda {
    /// The folder that `xtask/corpus/ptx.sh` fills.
    pub folder: PathBuf,
    /// The corpus, or for a sample the PTX of `xtask/fixtures/ptx/crowded.cu`.
    pub files: Vec<PathBuf>,
}

/// What `ptxas -v` says of a kernel, and its SASS if that was asked for.
#[derive(Clone, Debug, Default)]
pub struct Compiled {
    /// For each thread.
    pub registers: u32,
    /// Stores and loads.
    pub spill_bytes: u32,
    /// The frame.
    pub stack_bytes: u32,
    /// The static part.
    pub shared_bytes: u32,
    /// Each instruction but the NOPs.
    pub sass: Vec<String>,
}

/// The text of one kernel in a module.
pub struct Kernel<'a> {
    /// Its symbol.
    pub name: &'a str,
    /// From its name up to its body.
    pub head: &'a str,
    /// From there to the next kernel.
    pub body: &'a str,
}

impl Cuda {
    /// Installs and builds what `scope` needs, unless that is there.
    pub fn new(scope: Scope) -> Result<Self> {
        let folder = path_from_env("PASSWRIGHT_CORPUS", target_dir().join("corpus"));
        if scope == Scope::Whole {
            return Ok(Self { files: files_under(&corpus::build("ptx", &[])?, "ptx")?, folder });
        }
        BASH.command()?
            .arg(root().join("xtask/corpus/ptx.sh"))
            .arg(&folder)
            .arg("--tools")
            .run()?;
        let sample = target_dir().join("crowded.sm_80.ptx");
        let cuda = Self { folder, files: vec![sample.clone()] };
        let flags = ["-ptx", "-arch=sm_80", "-lineinfo", "-o"];
        Command::new(cuda.tool("nvcc"))
            .args(flags)
            .arg(sample)
            .arg(root().join("xtask/fixtures/ptx/crowded.cu"))
            .run()?;
        Ok(cuda)
    }

    /// One of NVIDIA's programs. `$PASSWRIGHT_PTXAS` replaces `ptxas`.
    pub fn tool(&self, name: &str) -> PathBuf {
        let pinned = self.folder.join("tools/bin").join(name);
        if name == "ptxas" { path_from_env("PASSWRIGHT_PTXAS", pinned) } else { pinned }
    }

    /// Writes the cubin of `ptx`, for its own target unless one is given, and returns the log.
    pub fn assemble(&self, ptx: &str, architecture: Option<&str>, cubin: &Path) -> Result<String> {
        let source = cubin.with_extension("ptx");
        std::fs::write(&source, ptx)?;
        let mut ptxas = Command::new(self.tool("ptxas"));
        ptxas.arg("-v").arg(format!("-arch={}", architecture.unwrap_or(target(ptx))));
        let ran = ptxas.arg(source).arg("-o").arg(cubin).capture(b"", TIME_LIMIT)?;
        ensure!(ran.status.success(), "ptxas refuses it:\n{}", excerpt(&ran.stderr));
        Ok(String::from_utf8(ran.stderr)?)
    }

    /// Each kernel of `ptx`, without its SASS.
    pub fn usages(&self, ptx: &str) -> Result<BTreeMap<String, Compiled>> {
        Ok(read_log(&self.assemble(ptx, None, &scratch()?.path().join("a.cubin"))?))
    }

    /// Each kernel of `ptx`.
    pub fn compile(&self, ptx: &str) -> Result<BTreeMap<String, Compiled>> {
        let folder = scratch()?;
        let cubin = folder.path().join("a.cubin");
        let mut kernels = read_log(&self.assemble(ptx, None, &cubin)?);
        for part in self.dump("-sass", &cubin)?.split("Function : ").skip(1) {
            let Some(kernel) = part.lines().next().and_then(|name| kernels.get_mut(name.trim()))
            else {
                continue;
            };
            let insts = part
                .lines()
                .filter_map(|line| Some(line.split_once("*/")?.1.split_once(';')?.0.trim()));
            kernel.sass = insts.filter(|&inst| inst != "NOP").map(String::from).collect();
        }
        ensure!(kernels.values().all(|kernel| !kernel.sass.is_empty()), "a kernel has no SASS");
        Ok(kernels)
    }

    /// What `cuobjdump` prints.
    pub fn dump(&self, option: &str, binary: &Path) -> Result<String> {
        let mut cuobjdump = Command::new(self.tool("cuobjdump"));
        cuobjdump.env("NVDISASM_PATH", self.folder.join("tools/bin")).arg(option).arg(binary).text()
    }

    /// What `passwright tune` makes of `file`.
    pub fn tune(&self, file: &Path, options: &[&str]) -> Result<String> {
        let mut tune = passwright()?;
        tune.arg("tune").arg(file).args(options).arg("--ptxas").arg(self.tool("ptxas"));
        let ran = tune.args(["-j", "1"]).capture(b"", TIME_LIMIT)?;
        ensure!(ran.status.success(), "{tune:?} failed:\n{}", excerpt(&ran.stderr));
        Ok(String::from_utf8(ran.stdout)?)
    }
}

fn read_log(log: &str) -> BTreeMap<String, Compiled> {
    let kernel = |part: &str| {
        let words: Vec<_> = part.split([' ', ',', '\n']).filter(|&word| word != "bytes").collect();
        let number = |unit: &[&str]| {
            let found = words.windows(unit.len() + 1).find(|window| window[1..] == *unit);
            found.and_then(|window| window[0].parse().ok()).unwrap_or(0)
        };
        let compiled = Compiled {
            registers: number(&["registers"]),
            spill_bytes: number(&["spill", "stores"]) + number(&["spill", "loads"]),
            stack_bytes: number(&["stack", "frame"]),
            shared_bytes: number(&["smem"]),
            sass: Vec::new(),
        };
        (part.split('\'').next().unwrap_or_default().to_owned(), compiled)
    };
    log.split("entry function '").skip(1).map(kernel).collect()
}

/// The architecture that `.target` names.
pub fn target(ptx: &str) -> &str {
    let rest = ptx.split_once(".target ").unwrap_or_default().1;
    rest.split([',', '\n']).next().unwrap_or_default().trim()
}

/// The kernels of a module as compilers print it.
pub fn kernels(ptx: &str) -> Result<Vec<Kernel<'_>>> {
    let mut kernels = Vec::new();
    for part in ptx.split(".entry ").skip(1) {
        let (head, body) = part.split_at(part.find("\n{").context("a kernel has no body")?);
        kernels.push(Kernel { name: head.split('(').next().unwrap_or_default(), head, body });
    }
    Ok(kernels)
}

impl Kernel<'_> {
    /// The number and the name of each `.u32` parameter.
    pub fn words(&self) -> impl Iterator<Item = (usize, &str)> {
        let params = self.head.lines().filter_map(|line| line.trim().strip_prefix(".param "));
        params.enumerate().filter_map(|(index, param)| {
            Some((index, param.strip_prefix(".u32 ")?.trim_end_matches(',')))
        })
    }

    /// The pass that fixes each of those at 1024, and the block size at its bound or else at 256.
    pub fn specialization(&self) -> String {
        let sizes: Vec<_> =
            self.launch_bound().unwrap_or(vec![256]).iter().map(u32::to_string).collect();
        let fixed: String = self.words().map(|(index, _)| format!("param.{index}=1024;")).collect();
        format!("specialize<kernel={};{fixed}ntid={}>", self.name, sizes.join("x"))
    }

    /// The sizes of `.reqntid` or `.maxntid`.
    pub fn launch_bound(&self) -> Option<Vec<u32>> {
        let sizes = self
            .head
            .lines()
            .find_map(|line| line.strip_prefix(".reqntid").or(line.strip_prefix(".maxntid")))?;
        sizes.split(',').map(|size| size.trim().parse().ok()).collect()
    }
}

/// `ptx` with `.maxnreg registers` on each kernel that `is_limited` names.
pub fn limit(ptx: &str, registers: u32, is_limited: impl Fn(&str) -> bool) -> Result<String> {
    let mut text = ptx.split(".entry ").next().unwrap_or_default().to_owned();
    for Kernel { name, head, body } in kernels(ptx)? {
        let directive =
            if is_limited(name) { format!("\n.maxnreg {registers}") } else { String::new() };
        text.extend([".entry ", head, &directive, body]);
    }
    Ok(text)
}
