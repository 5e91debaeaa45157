//! Tries variants of each kernel through `ptxas`, and keeps the best for a register budget.
//!
//! Each kernel is compiled alone during the search. The choices are then confirmed on the whole
//! module, and one that doesn't hold there is taken back.

mod kernel;
mod search;
mod usage;
mod variant;

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::{Function, Module};
use kernel::Surroundings;
use search::Search;
use usage::Multiprocessor;
pub use usage::Usage;

/// The block size at which occupancy is counted for a kernel with no launch bound.
const DEFAULT_THREADS: u32 = 128;
/// The version of PTX that has the pragma `enable_smem_spilling`.
const SMEM_SPILLING_VERSION: (u32, u32) = (9, 0);

/// Runs `ptxas`, on several threads at once.
pub trait Assembler: Sync {
    /// The architecture that it compiles for, such as `sm_80`.
    fn architecture(&self) -> &str;

    /// The name and the usage of each kernel of the module `ptx`, or why it was refused.
    fn assemble(&self, ptx: &str) -> Result<Vec<(String, Usage)>, String>;
}

/// What to tune, and with which means.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tuner {
    /// The budget. Without one, each kernel keeps its own, and gains occupancy where it can.
    pub max_registers: Option<u32>,
    /// Only the kernel with this symbol.
    pub kernel: Option<String>,
    /// Never add the pragma `enable_smem_spilling`.
    pub no_smem_spilling: bool,
    /// Never repeat a load from shared memory, which can expose a data race.
    pub no_shared_reloads: bool,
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
    /// Why a kernel that is over the budget stays so.
    pub refusal: Option<String>,
}

/// What a variant of one kernel has to beat.
#[derive(Clone, Copy)]
struct Goal {
    baseline: Usage,
    max_registers: u32,
    multiprocessor: Multiprocessor,
    threads: u32,
}

impl Goal {
    fn blocks(&self, usage: Usage) -> u32 {
        self.multiprocessor.resident_blocks(usage, self.threads)
    }

    fn occupancy(&self, usage: Usage) -> f32 {
        (self.blocks(usage) * self.threads.div_ceil(32)) as f32 / self.multiprocessor.warps as f32
    }

    /// A little under 10%, so that the bound also holds when the NOPs that pad a kernel count.
    fn is_too_long(&self, usage: Usage) -> bool {
        u64::from(usage.instructions) * 1000 > u64::from(self.baseline.instructions) * 1095
    }

    /// Whether `usage` is better in spills or in resident blocks, and worse in nothing.
    fn is_gain(&self, usage: Usage) -> bool {
        let (old, blocks) = (self.baseline, self.blocks(usage).cmp(&self.blocks(self.baseline)));
        let is_no_worse = usage.spill_bytes <= old.spill_bytes
            && usage.stack_bytes <= old.stack_bytes
            && blocks.is_ge();
        is_no_worse
            && usage.registers <= self.max_registers
            && !self.is_too_long(usage)
            && (usage.spill_bytes < old.spill_bytes || blocks.is_gt())
    }
}

/// The work on one kernel.
struct Job {
    index: usize,
    goal: Goal,
    report: Report,
    /// The kernel with `.maxnreg`, if it needs that, and then as the best trial has it.
    versions: Vec<Function>,
    /// Those of the best trial, among the report's.
    trial_changes: usize,
}

fn usage_of(assembler: &impl Assembler, ptx: &str, kernel: &str) -> Result<Usage, String> {
    let found = assembler.assemble(ptx)?.into_iter().find(|(name, _)| name == kernel);
    found.map(|(_, usage)| usage).ok_or_else(|| format!("`ptxas` reported nothing on `{kernel}`"))
}

impl Tuner {
    /// Tunes `module`, and reports on its kernels in their order. `progress` is called with the
    /// number of kernels each time that one is done. The error is why the assembler refuses the
    /// module, which is then unchanged.
    pub fn run(
        &self,
        module: &mut Module,
        assembler: &impl Assembler,
        progress: impl Fn(usize) + Sync,
    ) -> Result<Vec<Report>, String> {
        let measure = |module: &Module| {
            assembler.assemble(&module.to_string()).map(HashMap::<String, Usage>::from_iter)
        };
        let inputs = measure(module)?;
        let is_chosen = |function: &Function| {
            function.is_kernel && self.kernel.as_deref().is_none_or(|name| name == function.name())
        };
        let kernels =
            module.functions.iter().enumerate().filter(|(_, function)| is_chosen(function));
        let kernels: Vec<_> = kernels
            .filter_map(|(index, function)| Some((index, *inputs.get(function.name())?)))
            .collect();
        let tune = |&(index, input): &(usize, Usage)| {
            let job = self.tune(module, index, input, assembler);
            progress(kernels.len());
            job
        };
        let mut jobs: Vec<Job> = kernels.par_iter().with_max_len(1).map(tune).collect();
        while jobs.iter().any(|job| !job.versions.is_empty()) {
            let mut tuned = module.clone();
            for job in &jobs {
                job.versions
                    .last()
                    .into_iter()
                    .for_each(|version| tuned.functions[job.index] = version.clone());
            }
            let (usages, mut is_confirmed) = (measure(&tuned), true);
            for job in &mut jobs {
                let usage =
                    usages.as_ref().ok().and_then(|usages| usages.get(&job.report.name).copied());
                job.report.after = usage.unwrap_or(job.report.before);
                if job.trial_changes > 0 && !usage.is_some_and(|usage| job.goal.is_gain(usage)) {
                    job.report.changes.truncate(
                        job.report.changes.len() - std::mem::take(&mut job.trial_changes),
                    );
                    job.report.after = job.report.before;
                    job.versions.pop();
                    is_confirmed = false;
                }
            }
            if is_confirmed {
                *module = usages.map(|_| tuned)?;
                break;
            }
        }
        let finish = |Job { goal, report, .. }| Report {
            occupancy: [report.before, report.after].map(|usage| goal.occupancy(usage)),
            ..report
        };
        Ok(jobs.into_iter().map(finish).collect())
    }

    fn tune(&self, module: &Module, index: usize, input: Usage, assembler: &impl Assembler) -> Job {
        let (kernel, cx) = (&module.functions[index], &module.context);
        let goal = Goal {
            baseline: input,
            max_registers: self.max_registers.unwrap_or(u32::MAX),
            multiprocessor: Multiprocessor::of(assembler.architecture()),
            threads: kernel.launch_bound().unwrap_or(DEFAULT_THREADS).min(1024),
        };
        let report = Report {
            name: kernel.name().into(),
            input,
            before: input,
            after: input,
            occupancy: [0.0; 2],
            changes: Vec::new(),
            refusal: None,
        };
        let mut job = Job { index, goal, report, versions: Vec::new(), trial_changes: 0 };
        let is_over = input.registers > goal.max_registers;
        let may_gain_blocks = self.max_registers.is_none()
            && goal.blocks(Usage { registers: 0, ..input }) > goal.blocks(input);
        if !is_over && input.spill_bytes == 0 && !may_gain_blocks {
            return job;
        }
        let surroundings = Surroundings::of(module, index);
        if cx.is_debug() || surroundings.sets_registers {
            let reason = if cx.is_debug() {
                "it was compiled for debugging"
            } else {
                "it uses `setmaxnreg`"
            };
            job.report.refusal = is_over.then(|| reason.into());
            return job;
        }
        if is_over {
            let mut limited = kernel.clone();
            limited.limit_registers(goal.max_registers);
            match usage_of(assembler, &surroundings.around(&limited.to_text(cx)), kernel.name()) {
                Ok(usage) => (job.goal.baseline, job.report.before) = (usage, usage),
                Err(reason) => {
                    job.report.refusal = Some(reason);
                    return job;
                }
            }
            job.report.changes.push(format!(".maxnreg {}", goal.max_registers));
            job.versions.push(limited);
            if job.goal.baseline.spill_bytes == 0 {
                return job;
            }
        }
        let kernel = job.versions.last().unwrap_or(kernel);
        let search = Search {
            kernel,
            cx,
            surroundings: &surroundings,
            assembler,
            goal: job.goal,
            may_reload_shared: !self.no_shared_reloads,
            may_spill_to_shared: !self.no_smem_spilling
                && !surroundings.has_dynamic_shared
                && cx.version >= SMEM_SPILLING_VERSION,
            compiled: Default::default(),
        };
        if let Some(best) = search.run() {
            let mut tuned = kernel.clone();
            best.apply(&mut tuned, cx);
            job.versions.push(tuned);
            let changes = best.variant.map(|variant| variant.to_string()).into_iter();
            let changes: Vec<_> = changes
                .chain(best.spills_to_shared.then(|| "enable_smem_spilling".into()))
                .collect();
            job.trial_changes = changes.len();
            job.report.changes.extend(changes);
        }
        job
    }
}
