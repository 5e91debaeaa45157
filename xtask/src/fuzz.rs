//! Builds the targets of `fuzz/` with coverage feedback on the stable toolchain, and runs them.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::corpus::{conformance, name};
use crate::process::Run;
use crate::tools::LLVM_AS;
use crate::workspace::{cargo, files_under, root, target_dir};

/// The package of the targets.
pub const PACKAGE: &str = "passwright-fuzz";

/// A counter on each edge, for libFuzzer. Only the sanitizers would need the nightly toolchain.
const COVERAGE_FLAGS: &str = "--cfg fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=3 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table";

/// The longest input, in bytes.
const INPUT_BYTES: usize = 4096;
/// The same for bitcode, of which LLVM's own tables take 1,500 bytes.
const BITCODE_BYTES: usize = 8192;
/// How long a reduction may take, and how long a fuzzer may overrun its time.
const PATIENCE: Duration = Duration::from_secs(900);

/// The options of `cargo xtask fuzz`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Run only these [default: all]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// How long each target runs
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    /// List the targets, and run nothing
    #[arg(long)]
    list: bool,
}

/// `cargo xtask fuzz`
pub fn run(&Arguments { ref targets, seconds, list }: &Arguments) -> Result<()> {
    let files = files_under(&root().join("fuzz/fuzz_targets"), "rs")?;
    let known: Vec<_> = files.iter().map(|file| name(file)).collect();
    if list {
        println!("{}", known.join("\n"));
        return Ok(());
    }
    let mut targets: Vec<&str> = targets.iter().map(String::as_str).collect();
    if let Some(unknown) = targets.iter().find(|target| !known.contains(target)) {
        bail!("`{unknown}` is none of: {}", known.join(", "));
    }
    if targets.is_empty() {
        targets = known;
    }
    let mut failed = Vec::new();
    for target in targets {
        let fuzzer = Fuzzer::build(cargo(), target, &target_dir().join("fuzz"))?;
        let folder = target_dir().join("fuzz/runs").join(target);
        println!("{target}: running for {seconds} s, with its corpus in {}", folder.display());
        let campaign = fuzzer.run(&folder, seconds, None)?;
        match campaign.finding {
            None => println!("{target}: no finding in {} executions", campaign.executions),
            Some(input) => {
                println!("{}", fuzzer.explain(&input)?);
                failed.push(target);
            }
        }
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

/// A target that has been built.
pub struct Fuzzer {
    binary: PathBuf,
    /// Whether the input is a file for a reader, and not choices for a generator.
    reads_text: bool,
}

/// What one run of a fuzzer did.
pub struct Campaign {
    /// The inputs that were tried.
    pub executions: u64,
    /// The file with the input that failed.
    pub finding: Option<PathBuf>,
    /// What the target and libFuzzer said.
    pub log: String,
}

impl Fuzzer {
    /// Builds `target` with the command `cargo`, under the folder `output`.
    pub fn build(mut cargo: Command, target: &str, output: &Path) -> Result<Self> {
        let reads_text = target.starts_with("read-");
        // With an explicit target, the flags don't reach build scripts and macros.
        let version = crate::workspace::cargo().arg("-vV").text()?;
        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let host = host.context("`cargo -vV` names no host")?;
        cargo.args(["build", "--quiet", "--profile", "fuzz", "--package", PACKAGE]);
        cargo.args(["--bin", target, "--target", host, "--target-dir"]).arg(output);
        cargo.env_remove("CARGO_ENCODED_RUSTFLAGS");
        cargo.env("RUSTFLAGS", COVERAGE_FLAGS).run()?;
        Ok(Self { binary: output.join(host).join("fuzz").join(target), reads_text })
    }

    /// A command that gives one input at most `seconds`.
    fn command(&self, seconds: u64) -> Command {
        let mut command = Command::new(&self.binary);
        command.args([format!("-timeout={seconds}"), "-rss_limit_mb=2048".into()]);
        command
    }

    /// Runs until the first finding or for `seconds`, keeping its corpus in `folder`.
    pub fn run(&self, folder: &Path, seconds: u64, seed: Option<u32>) -> Result<Campaign> {
        let corpus = folder.join("corpus");
        if !corpus.exists() {
            fs::create_dir_all(&corpus)?;
            let inputs = match name(&self.binary) {
                "read-bitcode" => small_bitcode()?,
                "read-llvm" => small_modules("ll")?,
                "read-mir" => small_modules("mir")?,
                "read-ptx" => small_modules("ptx")?,
                _ => random_inputs(),
            };
            for (index, input) in inputs.iter().enumerate() {
                fs::write(corpus.join(format!("seed-{index}")), input)?;
            }
        }
        let mut command = self.command(if self.reads_text { 10 } else { 60 });
        command.env("PASSWRIGHT_NO_REDUCE", "1");
        command.arg(&corpus).args(["-print_final_stats=1", "-verbosity=0"]);
        let longest =
            if name(&self.binary) == "read-bitcode" { BITCODE_BYTES } else { INPUT_BYTES };
        command.args([format!("-max_total_time={seconds}"), format!("-max_len={longest}")]);
        command.args(seed.map(|seed| format!("-seed={seed}")));
        command.arg(format!("-artifact_prefix={}/", folder.display()));
        let limit = Duration::from_secs(seconds) + PATIENCE;
        let Output { status, stderr, .. } = command.capture(b"", limit)?;
        let log = String::from_utf8_lossy(&stderr).into_owned();
        let after = |label| log.lines().rev().find_map(|line| Some(line.split_once(label)?.1));
        let finding = after("Test unit written to ").filter(|_| !status.success());
        ensure!(status.success() || finding.is_some(), "{command:?} ended with {status}\n{log}");
        let executions = after("stat::number_of_executed_units:").unwrap_or("0").trim().parse()?;
        Ok(Campaign { executions, finding: finding.map(PathBuf::from), log })
    }

    /// Reduces the failing `input`, and says what goes wrong and how to see it again.
    fn explain(&self, input: &Path) -> Result<String> {
        let is_crash = name(input).starts_with("crash-");
        let seconds = if is_crash { PATIENCE.as_secs() / 2 } else { 10 };
        let mut input = input.to_owned();
        if self.reads_text && is_crash {
            let reduced = input.with_extension("reduced");
            let mut minimize = self.command(10);
            minimize.args(["-minimize_crash=1", "-runs=20000"]).arg(&input);
            minimize.arg(format!("-exact_artifact_path={}", reduced.display()));
            minimize.capture(b"", PATIENCE)?;
            input = if reduced.exists() { reduced } else { input };
        }
        let Output { stdout, stderr, .. } =
            self.command(seconds).arg(&input).capture(b"", PATIENCE)?;
        let said = if stdout.is_empty() {
            String::from_utf8_lossy(&stderr).into_owned()
        } else {
            let module = input.with_extension(if stdout.starts_with(b"#") { "mir" } else { "ll" });
            fs::write(&module, &stdout)?;
            format!("{}\nThis is in {}", String::from_utf8_lossy(&stdout), module.display())
        };
        Ok(format!("{said}\nTo see it again: {} {}", self.binary.display(), input.display()))
    }
}

/// The small modules among our own tests, and among other projects' if those are at hand.
fn small_modules(extension: &str) -> Result<Vec<Vec<u8>>> {
    let mut files = files_under(&root().join("crates"), extension)?;
    files.extend(conformance("llvm", extension).unwrap_or_default());
    let mut texts = files.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
    for text in &mut texts {
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        *text =
            lines.filter(|line| !line.trim_ascii().starts_with(b";")).flatten().copied().collect();
    }
    texts.retain(|text| text.len() <= INPUT_BYTES);
    Ok(texts)
}

/// The bitcode among our own tests, and what LLVM makes of the small modules that it takes.
fn small_bitcode() -> Result<Vec<Vec<u8>>> {
    let files = files_under(&root().join("crates"), "bc")?;
    let mut inputs = files.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
    let texts = files_under(&root().join("crates/llvm/tests/texts"), "ll")?;
    let texts = texts.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
    for text in texts.into_iter().chain(small_modules("ll")?) {
        inputs.extend(LLVM_AS.command()?.pipe(&text).ok());
    }
    Ok(inputs)
}

/// Bytes enough for whole programs, which libFuzzer would take long to grow, or to vary as much.
fn random_inputs() -> Vec<Vec<u8>> {
    let byte = |key: (usize, usize)| {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        hasher.finish() as u8
    };
    (0..512).map(|input| (0..INPUT_BYTES / 2).map(|at| byte((input, at))).collect()).collect()
}
