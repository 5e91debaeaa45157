//! CUDA kernels give the right results, with our header and with NVIDIA's.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::corpus::convert_each;
use super::launch::{Arg, Lab, Launch, Runner, written};
use super::numbers::{EDGES, Scalar, random};
use super::programs::{levels, self_checking};
use crate::judge::{Scope, expected};
use crate::process::Run;
use crate::tools::{CLANG, PYTHON};
use crate::{corpus, five_kernels, parallel};

pub fn judge(scope: Scope) -> Result<()> {
    let lab = Lab::new()?;
    for level in levels(scope) {
        five(&lab, level).context(level)?;
        let module = lab.compile(&written("device.cu"), &[level])?;
        let printed = self_checking(&lab, &module, &["warps", "blocks", "numbers", "prints"])
            .context(level)?;
        ensure!(printed == "-1  0.50 text c 1099511627776%\n", "printf gives {printed}");
    }
    Ok(())
}

/// The inputs are whole numbers, so that the order of a sum doesn't matter.
fn five(lab: &Lab, level: &str) -> Result<()> {
    let module = lab.compile(&written("five.cu"), &[level])?;
    let library = lab.library(&module, &["-O3", "-march=native"])?;
    for kernel in ["matmul", "reduce", "scan", "stencil", "bitonic", "shuffle_reduce"] {
        let input = |seed| {
            Arg::Buffer(
                random(seed)
                    .take(2048)
                    .flat_map(|bits| ((bits % 64) as f32).to_le_bytes())
                    .collect(),
            )
        };
        let args = |n| vec![input(1), input(2), Arg::Buffer(vec![0; 4096]), Arg::int(n)];
        let launch = match kernel {
            "matmul" | "stencil" => Launch::new("k", &[2, 2], &[16, 16], args(32)),
            _ => Launch::new("k", &[4], &[256], args(1024)),
        };
        let opencl = five_kernels::source(kernel.trim_start_matches("shuffle_"));
        let wanted = lab.run(Runner::Oclgrind(&opencl), &launch)?;
        let launch = Launch { kernel: kernel.to_owned(), shared: 1024, ..launch };
        for runner in [Runner::Interpreter(&module), Runner::Native(&library)] {
            ensure!(
                lab.run(runner, &launch)? == wanted,
                "{kernel}: {runner:?} differs from Oclgrind"
            );
        }
    }
    println!("six CUDA kernels at {level} give what their OpenCL versions do in Oclgrind");
    Ok(())
}

/// NVIDIA's headers, and the sources that come with the PTX corpus.
struct Toolkit<'l> {
    lab: &'l Lab,
    corpus: PathBuf,
}

impl Toolkit<'_> {
    fn clang(&self) -> Result<Command> {
        let cuda = self.corpus.join("tools/py/nvidia/cu13");
        let mut clang = CLANG.command()?;
        clang.args(["-std=c++17", "-w", "-I"]).arg(cuda.join("include/cccl"));
        clang.arg("-I").arg(self.lab.file("")).arg("-I").arg(cuda.join("include"));
        clang.arg(format!("--cuda-path={}", cuda.display()));
        Ok(clang)
    }

    fn compile(&self, source: &Path, flags: &[&str]) -> Result<PathBuf> {
        let mut clang = self.clang()?;
        clang.args(["--cuda-device-only", "-nocudalib", "--cuda-feature=+ptx80"]).args(flags);
        self.lab.emit_ir(&mut clang, source)
    }

    /// nvcc finds the overloads that our header has, and cooperative groups convert.
    fn headers(&self) -> Result<()> {
        let overloads =
            crate::workspace::root().join("xtask/fixtures/faults/kernels/header-overloads.cu");
        let mut nvcc = Command::new(self.corpus.join("tools/bin/nvcc"));
        nvcc.args(["-arch=sm_90", "--expt-relaxed-constexpr", "-ptx", "-o"])
            .arg(self.lab.file("overloads.ptx"))
            .arg(overloads)
            .text()?;
        let module = self.compile(&written("groups.cu"), &["-O2", "--cuda-gpu-arch=sm_80"])?;
        self_checking(self.lab, &module, &["groups"])?;
        println!("our header's overloads are nvcc's, and `this_thread_block()` works");
        Ok(())
    }

    /// The inline PTX of each architecture gives what the headers' code for the host does.
    fn halves(&self) -> Result<()> {
        let (source, host) = (written("halves.cu"), self.lab.file("halves"));
        self.clang()?.args(["-x", "c++"]).arg(&source).args(["-lm", "-o"]).arg(&host).text()?;
        let edges = |name| Scalar::named(name).map(Scalar::edges).context("no such type");
        let (halves, floats) = (edges("half")?, edges("float")?);
        let word = |(index, bits): (usize, u64)| {
            let (row, column) = (index / 4, index % 4);
            let edge = if column == 1 { row / EDGES } else { row % EDGES };
            match column {
                0 | 1 if row < EDGES * EDGES => halves[edge] | floats[edge] & !0xffff,
                0 | 1 if row < 2 * EDGES * EDGES => {
                    floats[edge % EDGES] >> 16 | halves[edge % EDGES] << 16
                }
                3 if row < EDGES => floats[edge],
                _ => bits,
            }
        };
        let input: Vec<u8> = random(1)
            .take(4 * 8192)
            .enumerate()
            .flat_map(|at| (word(at) as u32).to_le_bytes())
            .collect();
        let wanted = Command::new(host).pipe(&input)?;
        let launch = Launch::new(
            "k",
            &[128],
            &[64],
            vec![Arg::Buffer(input), Arg::Buffer(vec![0; wanted.len()])],
        );
        for architecture in ["--cuda-gpu-arch=sm_80", "--cuda-gpu-arch=sm_90"] {
            let module = self.compile(&source, &["-O1", architecture])?;
            let library = self.lab.library(&module, &["-O2"])?;
            for runner in [Runner::Native(&library), Runner::Interpreter(&module)] {
                let found = self.lab.run(runner, &launch)?.buffers.remove(1);
                let differs =
                    found.chunks(4).zip(wanted.chunks(4)).enumerate().find(|(_, (a, b))| a != b);
                ensure!(
                    differs.is_none(),
                    "{architecture}, {runner:?}: (word, (ours, the host's)) is {differs:?}"
                );
            }
        }
        println!("half and bfloat16 functions give what NVIDIA's host code does, on 8,192 inputs");
        Ok(())
    }
}

pub fn toolkit(scope: Scope) -> Result<()> {
    scope.require_whole("NVIDIA's headers")?;
    let lab = &Lab::new()?;
    let toolkit = Toolkit { lab, corpus: corpus::build("ptx", &[PYTHON])?.join("..") };
    // Clang's wrapper includes this header of a library that no kernel here uses.
    std::fs::write(lab.file("curand_mtgp32_kernel.h"), "")?;
    toolkit.halves()?;
    toolkit.headers()?;
    let mut outcomes = Vec::new();
    for level in levels(scope) {
        let convert = |file: &&str| {
            let source = toolkit.corpus.join("src/candle-kernels/src").join(file);
            let module = toolkit.compile(&source, &[level, "--cuda-gpu-arch=sm_80"])?;
            convert_each(lab, &module, &format!("{file} {level}"))
        };
        for kernels in parallel::map(&["reduce.cu", "conv.cu", "sort.cu"], convert) {
            outcomes.extend(kernels?);
        }
    }
    expected::compare("cuda-toolkit", &outcomes)
}
