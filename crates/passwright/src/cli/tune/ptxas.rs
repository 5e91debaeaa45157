//! Runs the user's `ptxas`, and reads what it made of each kernel.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use passwright::ptx::tune::{Assembler, Usage};

use crate::cli::report::{Error, Result};

pub struct Ptxas {
    pub program: PathBuf,
    pub architecture: String,
    pub options: Vec<String>,
}

/// The CUDA tool `name`, in the folders of `path` or else in the toolkit that the environment names.
pub fn find_tool(name: &str, path: Option<OsString>) -> Result<PathBuf> {
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os);
    let toolkits =
        toolkits.chain(["/usr/local/cuda".into()]).map(|root| Path::new(&root).join("bin"));
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let folders: Vec<_> = path.iter().flat_map(std::env::split_paths).chain(toolkits).collect();
    folders.iter().map(|folder| folder.join(&file)).find(|program| program.is_file()).ok_or_else(|| {
        Error::new(format!("can't find `{name}`")).with_help(format!(
            "name it with `--{name} PATH`; it comes with the CUDA toolkit, or with `pip install nvidia-cuda-nvcc`"
        ))
    })
}

impl Assembler for Ptxas {
    fn architecture(&self) -> &str {
        &self.architecture
    }

    fn assemble(&self, ptx: &str) -> std::result::Result<Vec<(String, Usage)>, String> {
        let folder =
            tempfile::tempdir().map_err(|why| format!("can't make a folder for `ptxas`: {why}"))?;
        let [source, binary] = ["in.ptx", "out.cubin"].map(|name| folder.path().join(name));
        std::fs::write(&source, ptx)
            .map_err(|why| format!("can't write a file for `ptxas`: {why}"))?;
        let mut command = Command::new(&self.program);
        command
            .arg("-v")
            .arg(format!("-arch={}", self.architecture))
            .args(&self.options)
            .arg(&source)
            .arg("-o")
            .arg(&binary);
        let ran = command
            .stdin(Stdio::null())
            .output()
            .map_err(|why| format!("can't run `{}`: {why}", self.program.display()))?;
        let log = String::from_utf8_lossy(&[ran.stderr, ran.stdout].concat())
            .replace(&*source.to_string_lossy(), "");
        if !ran.status.success() {
            let fault = log.lines().find(|line| line.contains("error") || line.contains("fatal"));
            let message = fault
                .and_then(|line| line.split_once(" : "))
                .map_or(log.trim(), |(_, message)| message);
            let message = if message.is_empty() { ran.status.to_string() } else { message.into() };
            return Err(format!("`ptxas` failed: {message}"));
        }
        let binary = std::fs::read(&binary).unwrap_or_default();
        let counts =
            instruction_counts(&binary).ok_or("`ptxas` wrote no cubin that can be read")?;
        let mut kernels = usages(&log);
        for (name, usage) in &mut kernels {
            usage.instructions = *counts
                .get(name.as_bytes())
                .ok_or_else(|| format!("the cubin has no code for `{name}`"))?;
        }
        Ok(kernels)
    }
}

/// What the log of `ptxas -v` says of each kernel. It has the kernel's own frame first, and then
/// those of its callees.
fn usages(log: &str) -> Vec<(String, Usage)> {
    let kernel = |part: &str| {
        let number = |unit: &str| {
            let before = part.split_once(unit).map_or("", |(before, _)| before);
            before.rsplit(' ').next().and_then(|digits| digits.parse::<u32>().ok()).unwrap_or(0)
        };
        let mut usage = Usage::default();
        usage.registers = number(" registers");
        usage.spill_bytes =
            number(" bytes spill stores").saturating_add(number(" bytes spill loads"));
        usage.stack_bytes =
            number(" bytes stack frame").max(number(" bytes cumulative stack size"));
        usage.shared_bytes = number(" bytes smem");
        Some((part.split_once('\'')?.0.to_owned(), usage))
    };
    log.split("Compiling entry function '").skip(1).filter_map(kernel).collect()
}

/// The instructions in each `.text.NAME` of a 64-bit ELF file, without NOPs. Since Volta each has
/// 16 bytes and starts with its opcode; for older GPUs this counts pairs.
fn instruction_counts(elf: &[u8]) -> Option<HashMap<&[u8], u32>> {
    const NOP: [u8; 2] = [0x18, 0x79];
    let field = |at: usize, size: usize| {
        Some(elf.get(at..)?.get(..size)?.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    };
    let header =
        |index: usize| field(0x28, 8)?.checked_add(64 * index).filter(|&at| at < elf.len());
    let contents =
        |header: usize| elf.get(field(header + 0x18, 8)?..)?.get(..field(header + 0x20, 8)?);
    let names = contents(header(field(0x3e, 2)?)?).filter(|_| elf.starts_with(b"\x7fELF\x02"))?;
    let mut counts = HashMap::new();
    for index in 0..field(0x3c, 2)? {
        let name = names.get(field(header(index)?, 4)?..)?.split(|&byte| byte == 0).next()?;
        if let Some(kernel) = name.strip_prefix(b".text.") {
            let insts = contents(header(index)?)?.chunks(16);
            counts.insert(kernel, insts.filter(|inst| !inst.starts_with(&NOP)).count() as u32);
        }
    }
    Some(counts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_has_its_own_spills_and_its_callees_stack() {
        let log = "ptxas info    : Compiling entry function 'k' for 'sm_80'
ptxas info    : Function properties for k
    24 bytes stack frame, 28 bytes spill stores, 30 bytes spill loads
ptxas info    : Used 64 registers, used 1 barriers, 40 bytes cumulative stack size, 1536 bytes smem
ptxas info    : Function properties for callee
    16 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads";
        let [(name, usage)] = &usages(log)[..] else { panic!("there is one kernel") };
        let found = [usage.registers, usage.spill_bytes, usage.stack_bytes, usage.shared_bytes];
        assert_eq!((&name[..], found), ("k", [64, 58, 40, 1536]));
    }
}
