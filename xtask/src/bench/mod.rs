//! Measurements beside a peer, printed as Markdown. A benchmark is one file and one row of the
//! table. It fails only when it can't measure, because a busy machine is no fault of the code.

mod cc;
mod flow;
mod idioms;
mod interleave;
mod interp;
mod oclgrind;
mod opencl;
mod opt;
mod optimiser;
mod osr;
mod ptx;
mod stress;
mod workgroup;

use anyhow::Result;

use crate::select::Entry;
pub use crate::select::Selection as Arguments;

type Bench = Entry<fn() -> Result<()>>;

#[rustfmt::skip]
const BENCHES: &[Bench] = &[
    Bench { name: "o1-code", about: "instructions and code size after default<O1>, beside opt -O1", run: optimiser::code },
    Bench { name: "o1-speed", about: "default<O1> from file to file, beside opt -O1", run: optimiser::speed },
    Bench { name: "opt", about: "mem2reg, sccp, adce and simplifycfg from file to file", run: opt::end_to_end },
    Bench { name: "bitcode", about: "the same from bitcode to bitcode", run: opt::bitcode },
    Bench { name: "passes", about: "the same passes alone", run: opt::passes },
    Bench { name: "stress", about: "growth on extreme function shapes", run: stress::bench },
    Bench { name: "stages", about: "each reader, printer, analysis and pass alone, by criterion", run: flow::stages },
    Bench { name: "interleave", about: "llc's code with and without interleaved-access", run: interleave::bench },
    Bench { name: "pixels", about: "the same on libyuv's row functions", run: interleave::pixels },
    Bench { name: "cc", about: "libyuv's own build, by clang alone and through passwright cc", run: cc::bench },
    Bench { name: "dominators", about: "our dominators and petgraph's on SQLite", run: flow::dominators },
    Bench { name: "flow-scaling", about: "growth of each flow analysis from N = 10,000 to 100,000", run: flow::scaling },
    Bench { name: "osr", about: "instructions executed before and after strength reduction", run: osr::bench },
    Bench { name: "run", about: "the interpreter beside lli's", run: interp::run },
    Bench { name: "oclgrind", about: "run --kernel beside Oclgrind, both looking for races", run: oclgrind::bench },
    Bench { name: "workgroup", about: "five kernels as work-group functions, beside PoCL", run: workgroup::pocl },
    Bench { name: "idioms", about: "common forms of kernels beside plainer ones, from -O2 and -O0", run: idioms::run },
    Bench { name: "opencl", about: "unchanged OpenCL libraries on the driver, beside PoCL and Intel's runtime", run: opencl::programs },
    Bench { name: "opencl-check", about: "the same under the driver's checks, beside Oclgrind", run: opencl::check },
    Bench { name: "opencl-launches", about: "the cost of a launch, two cores and memory over time, beside PoCL", run: opencl::launches },
    Bench { name: "barriers", about: "converting a kernel with many conditional barriers", run: workgroup::barriers },
    Bench { name: "check", about: "checking all of Lua", run: interp::check_lua },
    Bench { name: "ptx", about: "const-prop and remat-shared beside ptxas", run: ptx::passes },
    Bench { name: "gpu", about: "kernels before and after tune, on an NVIDIA GPU if there is one", run: ptx::gpu },
];

/// `cargo xtask bench`
pub fn run(arguments: &Arguments) -> Result<()> {
    arguments.run(BENCHES, |bench| bench())
}

/// Prints the head of a Markdown table whose columns after the first hold numbers.
pub fn print_table_head(columns: &[&str]) {
    println!("| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}
