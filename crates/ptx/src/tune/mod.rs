//! Tries variants of each kernel through `ptxas`, and keeps the best for a register budget.
//!
//! ```no_run
//! use passwright_ptx::tune::{Ptxas, Tuner, find_tool};
//!
//! let mut module = passwright_ptx::read(&std::fs::read("kernels.ptx")?)?;
//! let ptxas = Ptxas::new(find_tool("ptxas").ok_or("there is no ptxas")?, "sm_80");
//! for report in Tuner::default().max_registers(64).run(&mut module, &ptxas)? {
//!     println!("{} spills {} bytes", report.name, report.after.spill_bytes);
//! }
//! std::fs::write("tuned.ptx", module.to_string())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each kernel is compiled alone during the search. The choices are then confirmed on the whole
//! module, and one that doesn't hold there is taken back.

mod assembler;
mod job;
mod kernel;
mod occupancy;
mod ptxas;
mod search;
mod variant;

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::Module;
pub use assembler::{Assembler, Assembly, Error, Usage};
use job::{Job, Setting};
use occupancy::Multiprocessor;
pub use ptxas::{Ptxas, find_tool};

/// What to tune, and with which means. By default each kernel keeps its own register limit, and
/// gains occupancy where it can.
#[derive(Clone, Debug)]
pub struct Tuner {
    max_registers: Option<u32>,
    kernel: Option<String>,
    smem_spilling: bool,
}

impl Default for Tuner {
    fn default() -> Self {
        Self { max_registers: None, kernel: None, smem_spilling: true }
    }
}

/// What became of one kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Its symbol.
    pub name: String,
    /// As it was given.
    pub input: Usage,
    /// With `.maxnreg` if it is over the budget, and no other change. The result is never worse.
    pub before: Usage,
    /// In the result.
    pub after: Usage,
    /// The share of a multiprocessor's warps that can be resident, before and after, at the launch
    /// bound or else 128 threads. Dynamic shared memory is not counted.
    pub occupancy: [f32; 2],
    /// The directive, the pipeline and the pragma that were applied.
    pub changes: Vec<String>,
    /// Why the kernel is not held to the budget.
    pub refusal: Option<Refusal>,
}

/// Why a kernel is not held to the register budget.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// `.target` says `debug`.
    #[error("it was compiled for debugging")]
    Debug,
    /// It moves registers between warps, and so counts on how many there are.
    #[error("it uses `setmaxnreg`")]
    SetsRegisters,
    /// The code is relocatable, and the linker refuses a callee that is over its caller's limit.
    #[error("it calls `{0}`, and the limit can't reach a function that the linker chooses")]
    LinkedCallee(String),
    /// The same for a callee that has no name.
    #[error("it makes an indirect call, and the limit can't reach the functions of other files")]
    IndirectCall,
    /// The assembler refuses the limit, with this message.
    #[error("`ptxas` refuses the limit: {0}")]
    Assembler(String),
    /// The assembler takes the limit, and uses more.
    #[error("`ptxas` uses more than the limit")]
    Ignored,
}

impl Tuner {
    /// Holds each kernel to so many registers for a thread.
    #[must_use]
    pub fn max_registers(self, registers: u32) -> Self {
        Self { max_registers: Some(registers), ..self }
    }

    /// Tunes only the kernel with this symbol.
    #[must_use]
    pub fn kernel(self, symbol: &str) -> Self {
        Self { kernel: Some(symbol.into()), ..self }
    }

    /// Whether the pragma `enable_smem_spilling` may be added. By default it may.
    #[must_use]
    pub fn smem_spilling(self, is_allowed: bool) -> Self {
        Self { smem_spilling: is_allowed, ..self }
    }

    /// Tunes `module`, on rayon's current pool, and reports on its kernels in their order. After an
    /// error the module is unchanged.
    pub fn run(
        &self,
        module: &mut Module,
        assembler: &impl Assembler,
    ) -> Result<Vec<Report>, Error> {
        self.run_with_progress(module, assembler, |_| {})
    }

    /// The same, and calls `progress` with the number of kernels each time that one is done.
    pub fn run_with_progress(
        &self,
        module: &mut Module,
        assembler: &impl Assembler,
        progress: impl Fn(usize) + Sync,
    ) -> Result<Vec<Report>, Error> {
        let architecture = assembler.architecture();
        let multiprocessor = Multiprocessor::of(architecture)
            .ok_or_else(|| Error::UnknownArchitecture(architecture.into()))?;
        let Assembly { kernels, unlinked_registers } = assembler.assemble(&module.to_string())?;
        let mut inputs = HashMap::<String, Usage>::from_iter(kernels);
        inputs.retain(|name, _| self.kernel.as_ref().is_none_or(|wanted| wanted == name));
        let setting =
            Setting { tuner: self, module, assembler, multiprocessor, unlinked_registers };
        let functions = module.functions.iter().enumerate();
        let kernels: Vec<_> = functions
            .filter_map(|(index, function)| Some((index, *inputs.get(function.name())?)))
            .collect();
        let tune = |&(index, input): &(usize, Usage)| {
            Job::run(&setting, index, input).inspect(|_| progress(kernels.len()))
        };
        let mut jobs: Vec<Job> =
            kernels.par_iter().with_max_len(1).map(tune).collect::<Result<_, _>>()?;
        confirm(&mut jobs, module, assembler)?;
        Ok(jobs.into_iter().map(Job::into_report).collect())
    }
}

/// Puts the results into `module`, without the variants that gain nothing when it is compiled whole.
fn confirm(jobs: &mut [Job], module: &mut Module, assembler: &impl Assembler) -> Result<(), Error> {
    while jobs.iter().any(|job| job.result().is_some()) {
        let mut tuned = module.clone();
        for job in &*jobs {
            if let Some(result) = job.result() {
                tuned.functions[job.index] = result.clone();
            }
        }
        let (usages, refusal) = match assembler.assemble(&tuned.to_string()) {
            Ok(assembly) => (HashMap::<String, Usage>::from_iter(assembly.kernels), None),
            Err(refusal @ Error::Refused(_)) => (HashMap::new(), Some(refusal)),
            Err(other) => return Err(other),
        };
        let mut is_confirmed = true;
        for job in &mut *jobs {
            is_confirmed &= job.confirm(usages.get(job.kernel()).copied());
        }
        if is_confirmed {
            *module = refusal.map_or(Ok(tuned), Err)?;
            break;
        }
    }
    Ok(())
}
