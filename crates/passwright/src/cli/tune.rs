//! `passwright tune`

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use passwright::ptx::Module;
use passwright::ptx::tune::{self, Ptxas, Report, Tuner, find_tool};

use super::input::Input;
use super::lookup::{find_among, ptx_kernels};
use super::progress::Progress;
use super::report::{BOLD, Error, Result, say, warn};
use super::{output, scratch};

/// `ptxas` raises a smaller limit to this, or to more.
const MIN_REGISTERS: i64 = 16;
const MAX_NAME_WIDTH: usize = 48;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passwright tune kernels.ptx --max-regs 64 -o tuned.ptx
  passwright tune kernels.ptx --kernel attention --no-smem-spilling -o tuned.ptx

The figures are those of ptxas. Nothing is run, so time the result yourself.")]
pub struct Arguments {
    /// The PTX to read, or `-` for standard input
    file: PathBuf,
    /// Write the PTX here and the table on standard output [default: the PTX on standard output,
    /// and the table on standard error]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// The architecture to compile for [default: the file's `.target`]
    #[arg(long, value_name = "sm_NN")]
    arch: Option<String>,
    /// One more argument for `ptxas`, as your build gives it
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    ptxas_option: Vec<String>,
}

/// What `passwright nvcc` takes too.
#[derive(clap::Args)]
pub struct Options {
    /// The most registers for a thread [default: each kernel's own limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(MIN_REGISTERS..=255))]
    max_regs: Option<u32>,
    /// Never add the pragma `enable_smem_spilling`
    #[arg(long)]
    no_smem_spilling: bool,
    /// Only this kernel, by its name or its demangled name
    #[arg(long, value_name = "K")]
    kernel: Option<String>,
    /// The assembler [default: the one on PATH, or in CUDA_HOME]
    #[arg(long, value_name = "PATH")]
    pub ptxas: Option<PathBuf>,
    /// Run N assemblers at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

pub fn run(arguments: &Arguments) -> Result {
    let (input, options) = (Input::open(&arguments.file)?, &arguments.options);
    options.start_threads()?;
    let mut module = input.ptx()?;
    let (tuner, folder) = (options.tuner(&module)?, scratch::folder()?);
    let architecture = arguments.arch.clone().unwrap_or_else(|| architecture_of(&module));
    let ptxas = Ptxas::new(options.assembler()?, architecture);
    let ptxas = ptxas.options(&arguments.ptxas_option).scratch(folder.path());
    let table = table(&tune(&tuner, &mut module, &ptxas).map_err(|why| {
        Error::new(why)
            .with_help("`--ptxas`, `--arch` and `--ptxas-option` say how to compile this file")
    })?);
    output::write(arguments.output.as_deref(), |out| write!(out, "{module}"))?;
    match &arguments.output {
        Some(path) if path.as_os_str() != "-" => output::print(table)?,
        _ => say(table),
    }
    Ok(ExitCode::SUCCESS)
}

pub fn architecture_of(module: &Module) -> String {
    module.context().architecture().replace("compute_", "sm_")
}

impl Options {
    pub fn start_threads(&self) -> Result<()> {
        super::threads::start(self.jobs, 0)
    }

    pub fn assembler(&self) -> Result<PathBuf> {
        self.ptxas.clone().map_or_else(|| require_tool("ptxas"), Ok)
    }

    /// It fails if `module` lacks the kernel of `--kernel`.
    pub fn tuner(&self, module: &Module) -> Result<Tuner> {
        let mut tuner = Tuner::default().smem_spilling(!self.no_smem_spilling);
        if let Some(registers) = self.max_regs {
            tuner = tuner.max_registers(registers);
        }
        if let Some(wanted) = &self.kernel {
            let names = ptx_kernels(module);
            tuner = tuner.kernel(&names[find_among(&names, wanted, "kernel")?]);
        }
        Ok(tuner)
    }

    /// The arguments that give these options again, but for `--ptxas`.
    pub fn words(&self) -> Vec<String> {
        let Self { max_regs, no_smem_spilling, kernel, ptxas: _, jobs } = self;
        let words = [
            max_regs.map(|registers| format!("--max-regs={registers}")),
            no_smem_spilling.then(|| "--no-smem-spilling".into()),
            kernel.as_ref().map(|kernel| format!("--kernel={kernel}")),
            jobs.map(|jobs| format!("--jobs={jobs}")),
        ];
        words.into_iter().flatten().collect()
    }
}

/// The CUDA tool `name`, which the option of that name replaces.
pub fn require_tool(name: &str) -> Result<PathBuf> {
    find_tool(name).ok_or_else(|| {
        Error::new(format!("can't find `{name}`")).with_help(format!(
            "name it with `--{name} PATH`; it comes with the CUDA toolkit, or with `pip install nvidia-cuda-nvcc`"
        ))
    })
}

/// Runs `tuner` with a progress bar, and warns of each kernel that it can't hold to the limit.
pub fn tune(
    tuner: &Tuner,
    module: &mut Module,
    ptxas: &Ptxas,
) -> std::result::Result<Vec<Report>, tune::Error> {
    const BAR: usize = 30;
    let (progress, count) = (Progress::new("tuning"), AtomicUsize::new(0));
    let reports = tuner.run_with_progress(module, ptxas, |total| {
        let done = count.fetch_add(1, Ordering::Relaxed) + 1;
        let bar = "=".repeat(BAR * done / total);
        progress.show(format_args!("[{bar:BAR$}] {done} of {total} kernels"));
    })?;
    drop(progress);
    for Report { name, after, refusal, .. } in &reports {
        if let Some(reason) = refusal {
            warn(format_args!("`{name}` stays at {} registers: {reason}", after.registers));
        }
    }
    Ok(reports)
}

/// A line for each kernel, and the totals. "Before" is with the register limit alone.
pub fn table(reports: &[Report]) -> String {
    let change = |before: String, after: String| {
        if before == after { before } else { format!("{before} -> {after}") }
    };
    let numbers = |before: u32, after: u32| change(before.to_string(), after.to_string());
    let row = |Report { name, input, before, after, occupancy, changes, .. }: &Report| {
        let [old, new] = occupancy.map(|share| format!("{:.0}%", 100.0 * share));
        [
            name.clone(),
            numbers(input.registers, after.registers),
            numbers(before.spill_bytes, after.spill_bytes),
            numbers(before.shared_bytes, after.shared_bytes),
            change(old, new),
            numbers(before.instructions, after.instructions),
            changes.join(" "),
        ]
    };
    let titles = [
        "kernel",
        "registers",
        "spill bytes",
        "shared memory",
        "occupancy",
        "instructions",
        "changes",
    ];
    let rows: Vec<_> =
        [titles.map(String::from)].into_iter().chain(reports.iter().map(row)).collect();
    let width = |column: usize| {
        rows.iter().map(|row| row[column].len()).max().unwrap_or(0).min(MAX_NAME_WIDTH)
    };
    let widths: Vec<_> = (0..titles.len()).map(width).collect();
    let line = |row: &[String; 7]| {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    let lines: String = rows[1..].iter().map(|row| line(row) + "\n").collect();
    let total = |bytes: fn(&Report) -> u32| {
        reports.iter().map(|report| u64::from(bytes(report))).sum::<u64>()
    };
    format!(
        "{BOLD}{}{BOLD:#}\n{lines}spill bytes in all: {} before tuning, {} after; these are ptxas's static figures\n",
        line(&rows[0]),
        total(|report| report.before.spill_bytes),
        total(|report| report.after.spill_bytes),
    )
}
