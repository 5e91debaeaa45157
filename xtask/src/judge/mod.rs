//! Checks that need an outside tool or a corpus. A judge is one file and one row of the table.

mod alias;
mod alias_runs;
mod bitcode;
mod cc;
mod docs;
mod expected;
mod faults;
mod flow;
mod generated;
mod hexagon;
mod inline;
mod interleave;
pub(crate) mod interp;
pub(crate) mod kernels;
mod mutants;
mod oclgrind;
mod opencl;
mod optimiser;
pub mod osr;
mod pipeline;
mod ptx;
mod round_trip;
mod workgroup;

use std::sync::atomic::Ordering;

use anyhow::Result;

pub use pipeline::{CLEAN_UP, OPTIMISE, REDUCE, compile_and_run, optimise};

use crate::select::{Entry, Selection, skip};

type Judge = Entry<fn(Scope) -> Result<()>>;

#[rustfmt::skip]
const JUDGES: &[Judge] = &[
    Judge { name: "round-trip", about: "LLVM prints the same for our reprint of real modules", run: round_trip::corpus },
    Judge { name: "conformance", about: "LLVM's own test files are kept or refused", run: round_trip::conformance },
    Judge { name: "bitcode", about: "text to bitcode and back through us is as through LLVM", run: bitcode::round_trip },
    Judge { name: "toolchains", about: "programs go back to the clang or rustc that they came from", run: bitcode::toolchains },
    Judge { name: "flow", about: "dominators, post-dominators, loops and regions equal opt's", run: flow::judge },
    Judge { name: "alias", about: "alias answers are as precise as opt's, and never contradict them", run: alias::judge },
    Judge { name: "alias-runs", about: "alias answers hold when real and generated programs run", run: alias_runs::judge },
    Judge { name: "pipeline", about: "optimised modules verify, and programs print what they did", run: pipeline::programs },
    Judge { name: "pipeline-odd-inputs", about: "LLVM's own test files verify after each pass", run: pipeline::odd_inputs },
    Judge { name: "pipeline-size", about: "at most 3% more instructions are left than by LLVM", run: pipeline::size },
    Judge { name: "pipeline-determinism", about: "debug information and threads change no code", run: pipeline::determinism },
    Judge { name: "csmith", about: "new random programs print their checksums after default<O1>", run: optimiser::csmith },
    Judge { name: "small-language", about: "the example compiler's programs run, and gdb steps through them", run: optimiser::small_language },
    Judge { name: "cranelift", about: "the example on Cranelift's IR keeps what a function computes", run: optimiser::cranelift },
    Judge { name: "faults-passes", about: "programs that a careless pass would break stay right", run: faults::passes },
    Judge { name: "inline-attributes", about: "inline is as careful with attributes as LLVM's inliner", run: inline::judge },
    Judge { name: "generated", about: "LLVM accepts the modules that we generate", run: generated::judge },
    Judge { name: "mutants", about: "a pass without one of its conditions fails its fuzz target", run: mutants::judge },
    Judge { name: "interleave", about: "interleaved-access gives the right bytes, and says what it leaves", run: interleave::judge },
    Judge { name: "pixels", about: "libyuv's functions write the same bytes with NEON and SVE", run: interleave::pixels },
    Judge { name: "cc", about: "passwright cc does what clang does, on each kind of command", run: cc::commands },
    Judge { name: "cc-projects", about: "libyuv and a program with the image crate build through us", run: cc::projects },
    Judge { name: "osr", about: "no multiplication is left in the innermost loops of plain C kernels", run: osr::judge },
    Judge { name: "arithmetic", about: "our arithmetic equals LLVM's constant folder's", run: interp::arithmetic::judge },
    Judge { name: "vectors", about: "vector intrinsics mean to us what they do to the CPU and qemu", run: interp::vectors::judge },
    Judge { name: "run", about: "the interpreter prints what native code prints", run: interp::programs::judge },
    Judge { name: "oclgrind", about: "run --kernel gives Oclgrind's bytes, and finds its races", run: oclgrind::judge },
    Judge { name: "ptx-conformance", about: "PTX kernels give hardware's bytes, before and after each pass", run: interp::ptx::conformance },
    Judge { name: "ptx-compiled", about: "CUDA kernels give the same bytes as IR and as llc's PTX", run: kernels::compiled_ptx::judge },
    Judge { name: "ptx-agreement", about: "the checker agrees with the PTX passes on real kernels", run: interp::ptx::agreement },
    Judge { name: "workgroup-generated", about: "generated kernels do the same as work-group functions, natively too", run: workgroup::generated },
    Judge { name: "refinement", about: "the checker gives the answers of Alive2's tests", run: interp::refinement::judge },
    Judge { name: "agreement", about: "the checker agrees with our pipeline and with instcombine", run: interp::agreement::judge },
    Judge { name: "llvm-passes", about: "the checker agrees with LLVM's -O2, and with eight of its passes", run: interp::agreement::llvm_passes },
    Judge { name: "faults-check", about: "check judges what LLVM's tools make, and names a pass at fault", run: faults::check },
    Judge { name: "mutations", about: "the checker catches random changes to real functions", run: interp::mutations::judge },
    Judge { name: "vector-mutations", about: "the checker catches random changes to real vector loops", run: interp::mutations::vector_loops },
    Judge { name: "faults-proofs", about: "the solver proves small right pairs, and refutes their wrong twins", run: faults::proofs },
    Judge { name: "proofs-refinement", about: "Alive2's right pairs are proved, and no wrong one is", run: interp::proofs::refinement },
    Judge { name: "proofs-instcombine", about: "instcombine is proved right on real functions without loops", run: interp::proofs::instcombine },
    Judge { name: "proofs-mutations", about: "no change that a run can tell is proved harmless", run: interp::proofs::mutations },
    Judge { name: "proofs-rules", about: "each rule of instsimplify is proved on small functions", run: interp::proofs::rules::judge },
    Judge { name: "proofs-networks", about: "each shuffle network for x86 and NEON is proved", run: interp::proofs::networks },
    Judge { name: "faults-kernels", about: "small kernels give a GPU's results, and their faults are found", run: faults::kernels },
    Judge { name: "kernel-corpus", about: "real OpenCL kernels convert, verify and link", run: kernels::corpus::convert },
    Judge { name: "kernel-results", about: "PoCL's and piglit's tests pass, natively and interpreted", run: kernels::corpus::results },
    Judge { name: "builtin-overloads", about: "every overload of OpenCL C 1.2 converts, verifies and links", run: kernels::overloads::judge },
    Judge { name: "builtin-values", about: "OpenCL's functions of numbers give what PoCL or Oclgrind gives", run: kernels::builtins::judge },
    Judge { name: "elementary", about: "exp, log, sin and their kin keep their bounds in ulps", run: kernels::elementary::bounds },
    Judge { name: "builtin-programs", about: "ids, copies, atomics, printf and collectives are right", run: kernels::programs::opencl },
    Judge { name: "cuda", about: "CUDA kernels and device functions give the right results", run: kernels::cuda::judge },
    Judge { name: "cuda-toolkit", about: "NVIDIA's half functions are right, and candle's kernels convert", run: kernels::cuda::toolkit },
    Judge { name: "host-examples", about: "the hosts in C and Rust launch a kernel on all cores", run: kernels::examples::judge },
    Judge { name: "opencl-driver", about: "the OpenCL driver builds, launches and checks as its manual says", run: opencl::driver },
    Judge { name: "opencl-images", about: "images give Oclgrind's colours, natively and interpreted", run: opencl::images },
    Judge { name: "opencl-programs", about: "unchanged OpenCL libraries are right, and checks report nothing false", run: opencl::programs },
    Judge { name: "opencl-piglit", about: "the driver passes piglit's API and program tests", run: opencl::suites::piglit },
    Judge { name: "opencl-pyopencl", about: "the driver passes PyOpenCL's tests", run: opencl::suites::pyopencl },
    Judge { name: "opencl-clblast", about: "the driver passes CLBlast's tests", run: opencl::suites::clblast },
    Judge { name: "ptx-round-trip", about: "ptxas makes the same SASS from our reprint", run: ptx::round_trip },
    Judge { name: "ptx-passes", about: "ptxas accepts the output of every pass", run: ptx::passes },
    Judge { name: "ptx-generated", about: "ptxas accepts generated kernels, before and after the passes", run: ptx::generated },
    Judge { name: "ptx-spills", about: "tune lowers spills, and makes nothing else worse", run: ptx::spills::judge },
    Judge { name: "ptx-occupancy", about: "tune's occupancy is the toolkit's, on every architecture", run: ptx::occupancy::judge },
    Judge { name: "ptx-specialize", about: "specialize makes the median kernel shorter", run: ptx::specialize::judge },
    Judge { name: "faults-ptx", about: "tune, specialize and nvcc keep small CUDA programs right", run: faults::ptx },
    Judge { name: "ptx-example", about: "the example with a PTX pass of its own lowers spills with ptxas", run: ptx::builds::example },
    Judge { name: "ptx-nvcc", about: "a program built by passwright nvcc holds the tuned kernels", run: ptx::builds::nvcc },
    Judge { name: "ptx-triton", about: "the Triton hook changes the cubin, though the cache is warm", run: ptx::builds::triton },
    Judge { name: "mir-round-trip", about: "llc makes the same object code from our reprint of MIR", run: hexagon::round_trip },
    Judge { name: "mir-semantics", about: "Hexagon's instructions mean to us what they do to qemu", run: hexagon::semantics },
    Judge { name: "mir-rewrites", about: "the checker finds no fault in LLVM's passes on MIR", run: hexagon::rewrites },
    Judge { name: "gen-mux", about: "gen-mux forms LLVM's muxes, and programs print what they did", run: hexagon::gen_mux },
    Judge { name: "gen-mux-generated", about: "llc's verifier accepts generated MIR after gen-mux", run: hexagon::generated },
    Judge { name: "gen-mux-packets", about: "gen-mux leaves fewer packets than LLVM's pass and than none", run: hexagon::packets },
    Judge { name: "docs", about: "the commands of the README and the recipes print what is shown", run: docs::judge },
];

/// How much of its input a judge covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// A fixed part that takes about a minute at most, for CI.
    Sample,
    /// Everything.
    Whole,
}

impl Scope {
    /// Skips what follows in a sample, which leaves it out since it `needs` something.
    pub fn require_whole(self, needs: &str) -> Result<()> {
        match self {
            Self::Sample => skip(format!("not in the sample, as it needs {needs}")),
            Self::Whole => Ok(()),
        }
    }

    /// All of `items`, or every `step`th of them for a sample.
    pub fn thin<T>(self, items: Vec<T>, step: usize) -> Vec<T> {
        match self {
            Self::Sample => items.into_iter().step_by(step).collect(),
            Self::Whole => items,
        }
    }
}

/// The options of `cargo xtask judge`.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Judge only the part that CI does, with the build that the tests use
    #[arg(long)]
    sample: bool,
    /// Rewrite the lists of expected failures in xtask/expected
    #[arg(long)]
    update_expected: bool,
}

/// `cargo xtask judge`
pub fn run(arguments: &Arguments) -> Result<()> {
    expected::IS_UPDATING.store(arguments.update_expected, Ordering::Relaxed);
    // A release build would take longer than the sample does.
    crate::workspace::IS_SAMPLE.store(arguments.sample, Ordering::Relaxed);
    let scope = if arguments.sample { Scope::Sample } else { Scope::Whole };
    arguments.selection.run(JUDGES, |judge| judge(scope))
}
