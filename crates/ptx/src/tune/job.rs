//! The work on one kernel: its register limit, and then the search for a better variant.

use super::kernel::Surroundings;
use super::occupancy::Multiprocessor;
use super::search::Search;
use super::{Assembler, Error, Refusal, Report, Tuner, Usage};
use crate::{Function, Module};

/// The block size at which occupancy is counted for a kernel with no launch bound.
const DEFAULT_THREADS: u32 = 128;
/// The version of PTX that has the pragma `enable_smem_spilling`.
const SMEM_SPILLING_VERSION: (u32, u32) = (9, 0);

/// What a variant of one kernel has to beat.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub baseline: Usage,
    max_registers: u32,
    multiprocessor: Multiprocessor,
    threads: u32,
}

impl Goal {
    pub fn blocks(&self, usage: Usage) -> u32 {
        self.multiprocessor.resident_blocks(usage, self.threads)
    }

    fn occupancy(&self, usage: Usage) -> f32 {
        (self.blocks(usage) * self.threads.div_ceil(32)) as f32 / self.multiprocessor.warps as f32
    }

    /// A little under 10%, so that the bound also holds when the NOPs that pad a kernel count.
    pub fn is_too_long(&self, usage: Usage) -> bool {
        u64::from(usage.instructions) * 1000 > u64::from(self.baseline.instructions) * 1095
    }

    /// Whether `usage` is better in spills or in resident blocks, and worse in nothing.
    pub fn is_gain(&self, usage: Usage) -> bool {
        let (old, blocks) = (self.baseline, self.blocks(usage).cmp(&self.blocks(self.baseline)));
        let is_no_worse = usage.spill_bytes <= old.spill_bytes
            && usage.stack_bytes <= old.stack_bytes
            && blocks.is_ge();
        is_no_worse
            && usage.registers <= self.max_registers.max(old.registers)
            && !self.is_too_long(usage)
            && (usage.spill_bytes < old.spill_bytes || blocks.is_gt())
    }
}

/// What all jobs share.
pub(super) struct Setting<'a, A> {
    pub tuner: &'a Tuner,
    pub module: &'a Module,
    pub assembler: &'a A,
    pub multiprocessor: Multiprocessor,
    pub unlinked_registers: Option<u32>,
}

pub(super) struct Job {
    /// The kernel's place among the module's functions.
    pub index: usize,
    goal: Goal,
    report: Report,
    /// The kernel with `.maxnreg`, if it needs that.
    limited: Option<Function>,
    /// The best variant, and what was applied for it.
    best: Option<(Function, Vec<String>)>,
}

impl Job {
    /// Tunes the kernel at `index`, whose usage is `input`.
    pub fn run(
        setting: &Setting<'_, impl Assembler>,
        index: usize,
        input: Usage,
    ) -> Result<Self, Error> {
        let (kernel, budget) = (&setting.module.functions[index], setting.tuner.max_registers);
        let goal = Goal {
            baseline: input,
            max_registers: budget.unwrap_or(u32::MAX),
            multiprocessor: setting.multiprocessor,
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
        let mut job = Self { index, goal, report, limited: None, best: None };
        let mut registers = input.registers;
        if let (Some(_), Some(of_callees)) = (budget, setting.unlinked_registers)
            && kernel.has_call()
        {
            job.report.refusal = Surroundings::of(setting.module, index).linked_callee;
            // The linker gives a kernel as many registers as its greediest callee has.
            registers = registers.max(of_callees);
        }
        let needs_limit = registers > goal.max_registers;
        let may_gain_blocks =
            budget.is_none() && goal.blocks(Usage { registers: 0, ..input }) > goal.blocks(input);
        if job.report.refusal.is_some()
            || !needs_limit && input.spill_bytes == 0 && !may_gain_blocks
        {
            return Ok(job);
        }
        let surroundings = Surroundings::of(setting.module, index);
        if setting.module.context.is_debug() || surroundings.sets_registers {
            let refusal = match surroundings.sets_registers {
                true => Refusal::SetsRegisters,
                false => Refusal::Debug,
            };
            job.report.refusal = needs_limit.then_some(refusal);
            return Ok(job);
        }
        if needs_limit {
            job.report.refusal = job.limit(setting, &surroundings)?;
            if job.report.refusal.is_some() || job.goal.baseline.spill_bytes == 0 {
                return Ok(job);
            }
        }
        job.search(setting, &surroundings)?;
        Ok(job)
    }

    /// Gives the kernel `.maxnreg`, or says why it can't have that.
    fn limit(
        &mut self,
        setting: &Setting<'_, impl Assembler>,
        surroundings: &Surroundings,
    ) -> Result<Option<Refusal>, Error> {
        let (mut limited, budget) =
            (setting.module.functions[self.index].clone(), self.goal.max_registers);
        if !limited.limit_registers(budget) {
            return Ok(None);
        }
        let text = limited.to_text(&setting.module.context);
        let usage = match surroundings.measure(setting.assembler, &text, limited.name()) {
            Err(Error::Refused(message)) => return Ok(Some(Refusal::Assembler(message))),
            measured => measured?,
        };
        if usage.registers > budget && usage.registers >= self.report.input.registers {
            return Ok(Some(Refusal::Ignored));
        }
        (self.goal.baseline, self.report.before) = (usage, usage);
        self.report.changes.push(format!(".maxnreg {budget}"));
        self.limited = Some(limited);
        Ok(None)
    }

    fn search(
        &mut self,
        setting: &Setting<'_, impl Assembler>,
        surroundings: &Surroundings,
    ) -> Result<(), Error> {
        let cx = &setting.module.context;
        let kernel = self.limited.as_ref().unwrap_or(&setting.module.functions[self.index]);
        let search = Search {
            kernel,
            cx,
            surroundings,
            assembler: setting.assembler,
            goal: self.goal,
            may_spill_to_shared: setting.tuner.smem_spilling
                && !surroundings.has_dynamic_shared
                && cx.version >= SMEM_SPILLING_VERSION,
            compiled: Default::default(),
            error: Default::default(),
        };
        self.best = search.run()?.map(|best| {
            let mut tuned = kernel.clone();
            best.apply(&mut tuned, cx);
            let pipeline = best.variant.map(|variant| variant.to_string());
            let pragma = best.spills_to_shared.then(|| "enable_smem_spilling".into());
            (tuned, pipeline.into_iter().chain(pragma).collect())
        });
        Ok(())
    }

    pub fn kernel(&self) -> &str {
        &self.report.name
    }

    /// What is to take the kernel's place, if anything.
    pub fn result(&self) -> Option<&Function> {
        self.best.as_ref().map(|best| &best.0).or(self.limited.as_ref())
    }

    /// Whether the result holds up, now that it has `usage` in the whole module. If it doesn't, the
    /// variant is taken back.
    pub fn confirm(&mut self, usage: Option<Usage>) -> bool {
        let holds = self.best.is_none() || usage.is_some_and(|usage| self.goal.is_gain(usage));
        self.report.after = usage.filter(|_| holds).unwrap_or(self.report.before);
        self.best.take_if(|_| !holds);
        holds
    }

    pub fn into_report(self) -> Report {
        let Self { goal, mut report, best, .. } = self;
        report.changes.extend(best.into_iter().flat_map(|best| best.1));
        report.occupancy = [report.before, report.after].map(|usage| goal.occupancy(usage));
        if report.after.registers > goal.max_registers {
            report.refusal.get_or_insert(Refusal::Ignored);
        }
        report
    }
}
