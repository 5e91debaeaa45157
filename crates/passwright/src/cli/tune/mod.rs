//! `passwright tune`

mod ptxas;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use passwright::ptx::Module;
use passwright::ptx::tune::{Report, Tuner};

use super::input::Input;
use super::lookup::{find_among, ptx_kernels};
use super::output;
use super::progress::Progress;
use super::report::{BOLD, Error, Result, say, warn};
pub use ptxas::{Ptxas, find_tool};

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
    /// Never repeat a shared load, which can break warp-synchronous code that has no barrier
    #[arg(long)]
    no_shared_reloads: bool,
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
    let kernel = options.chosen_kernel(&module)?;
    let ptxas = Ptxas {
        program: options
            .ptxas
            .clone()
            .map_or_else(|| find_tool("ptxas", std::env::var_os("PATH")), Ok)?,
        architecture: arguments.arch.clone().unwrap_or_else(|| architecture_of(&module)),
        options: arguments.ptxas_option.clone(),
    };
    let table = table(&options.tune(&mut module, kernel, &ptxas)?);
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

    /// The symbol that `--kernel` means.
    pub fn chosen_kernel(&self, module: &Module) -> Result<Option<String>> {
        let names = ptx_kernels(module);
        self.kernel
            .as_ref()
            .map(|wanted| Ok(names[find_among(&names, wanted, "kernel")?].clone()))
            .transpose()
    }

    pub fn tune(
        &self,
        module: &mut Module,
        kernel: Option<String>,
        ptxas: &Ptxas,
    ) -> Result<Vec<Report>> {
        const BAR: usize = 30;
        let mut tuner = Tuner::default();
        (tuner.max_registers, tuner.kernel) = (self.max_regs, kernel);
        (tuner.no_smem_spilling, tuner.no_shared_reloads) =
            (self.no_smem_spilling, self.no_shared_reloads);
        let (progress, count) = (Progress::new("tuning"), AtomicUsize::new(0));
        let reports = tuner.run(module, ptxas, |total| {
            let done = count.fetch_add(1, Ordering::Relaxed) + 1;
            progress.show(format_args!(
                "[{:BAR$}] {done} of {total} kernels",
                "=".repeat(BAR * done / total)
            ));
        });
        drop(progress);
        let reports = reports.map_err(|why| {
            Error::new(why)
                .with_help("`--ptxas`, `--arch` and `--ptxas-option` say how to compile this file")
        })?;
        for Report { name, input, refusal, .. } in &reports {
            if let Some(reason) = refusal {
                warn(format_args!("`{name}` stays at {} registers: {}", input.registers, reason));
            }
        }
        Ok(reports)
    }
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
