//! Real OpenCL kernels convert, verify and link, and those with expected results give them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::launch::{Arg, Lab, Launch, Runner};
use super::piglit;
use crate::corpus::{self, name};
use crate::judge::Scope;
use crate::parallel;
use crate::tools::{CLANG, PYTHON};
use crate::workspace::files_under;

const LEVELS: [&str; 2] = ["O0", "O2"];

/// What became of the kernels of some modules.
#[derive(Default)]
pub struct Tally {
    pub converted: usize,
    /// Those that are refused for their images or pipes.
    pub excluded: usize,
    /// Why each of the others failed.
    pub failures: Vec<String>,
}

impl Tally {
    /// Converts, verifies and links the kernels of `module`: all at once, or else one by one.
    pub fn of(lab: &Lab, module: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(module)?;
        let is_kernel = |line: &&str| line.starts_with("define") && line.contains("_kernel void @");
        let kernels: Vec<&str> = text
            .lines()
            .filter(is_kernel)
            .filter_map(|line| line.split(['@', '(']).nth(1))
            .collect();
        if lab.library(module, &["-O0"]).is_ok() {
            return Ok(Self { converted: kernels.len(), ..Self::default() });
        }
        let mut tally = Self::default();
        for kernel in kernels {
            let converted = lab.convert(module, &format!("workgroup<kernel={kernel}>"));
            match converted.and_then(|converted| lab.link(&converted, &["-O0"])) {
                Ok(_) => tally.converted += 1,
                Err(error) if is_excluded(&error) => tally.excluded += 1,
                Err(error) => tally.failures.push(format!("{}: {kernel}: {error:#}", name(module))),
            }
        }
        Ok(tally)
    }

    /// Prints the sum of `tallies`, of which `percent` must have converted.
    pub fn require(what: &str, tallies: Vec<Result<Self>>, percent: usize) -> Result<()> {
        let (mut converted, mut excluded, mut failed) = (0, 0, 0);
        for tally in tallies {
            let tally = tally?;
            tally.failures.iter().for_each(|failure| println!("{failure}"));
            converted += tally.converted;
            excluded += tally.excluded;
            failed += tally.failures.len();
        }
        let all = converted + failed;
        println!(
            "{what}: {converted} of {all} kernels convert, verify and link; {excluded} more use images or pipes"
        );
        ensure!(all > 0 && converted * 100 >= all * percent, "fewer than {percent}% convert");
        Ok(())
    }
}

fn is_excluded(error: &anyhow::Error) -> bool {
    let said = format!("{error:#}");
    ["images are not supported", "pipes are not supported"]
        .iter()
        .any(|reason| said.contains(reason))
}

/// The modules of one optimisation level whose names start with `prefix`. A sample has none,
/// because the packages that they come from are large.
fn modules(scope: Scope, prefix: &str, level: &str) -> Result<Vec<PathBuf>> {
    if scope == Scope::Sample {
        println!("{prefix}*.{level}.ll: not in the sample");
        return Ok(Vec::new());
    }
    let mut modules = files_under(&corpus::build("kernels", &[CLANG, PYTHON])?, "ll")?;
    modules.retain(|module| name(module).starts_with(prefix) && name(module).ends_with(level));
    ensure!(!modules.is_empty(), "the corpus has no {prefix}*.{level}.ll");
    Ok(modules)
}

pub fn convert(scope: Scope) -> Result<()> {
    for level in LEVELS {
        let modules = modules(scope, "", level)?;
        if !modules.is_empty() {
            let lab = Lab::new()?;
            Tally::require(level, parallel::map(&modules, |module| Tally::of(&lab, module)), 95)?;
        }
    }
    Ok(())
}

pub fn results(scope: Scope) -> Result<()> {
    let lab = Lab::new()?;
    let mut failed = Ok(());
    for level in LEVELS {
        for (prefix, check) in
            [("pocl-wg", pocl as fn(&Lab, &Path, &Path) -> _), ("piglit", piglit)]
        {
            let run = |module: &Path| match lab.library(module, &["-O2"]) {
                Ok(library) => check(&lab, module, &library),
                Err(error) if is_excluded(&error) => Ok(0),
                Err(error) => Err(error),
            };
            match parallel::check_files(&modules(scope, prefix, level)?, run) {
                Ok(launches) if launches.is_empty() => {}
                Ok(launches) => {
                    let programs = launches.iter().filter(|&&count| count > 0).count();
                    let launches: usize = launches.iter().sum();
                    println!(
                        "{prefix} at {level}: {launches} launches of {programs} programs are right, natively and interpreted"
                    );
                }
                Err(error) => failed = Err(error),
            }
        }
    }
    failed
}

/// The file beside `module` that has its program's name and `extension`.
fn beside(module: &Path, extension: &str) -> Result<String> {
    let path = module.with_extension("").with_extension(extension);
    std::fs::read_to_string(&path).with_context(|| format!("can't read {path:?}"))
}

/// PoCL's tests print, and its host then prints the buffer, if the kernel takes one.
fn pocl(lab: &Lab, module: &Path, library: &Path) -> Result<usize> {
    let sizes: Result<Vec<usize>, _> =
        beside(module, "launch")?.split_whitespace().map(str::parse).collect();
    let &[groups, x, y, z] = &sizes?[..] else { bail!("a launch has four numbers") };
    // Two tests count to `INT_MAX` in each work-item, which the interpreter would need minutes for.
    // Their results don't depend on the bound.
    let (text, shortened) =
        (std::fs::read_to_string(module)?, lab.file(&format!("{}.ll", name(module))));
    let shorten = |line: &str| {
        if line.contains("icmp") { line.replace("2147483647", "1000") } else { line.to_owned() }
    };
    std::fs::write(&shortened, text.split_inclusive('\n').map(shorten).collect::<String>())?;
    let takes_buffer = !text.contains("@test_kernel()");
    let buffer = Arg::Buffer(vec![0; 4 * groups * x * y * z]);
    let args = takes_buffer.then_some(buffer).into_iter().collect();
    let launch = Launch::new("test_kernel", &[groups, 1, 1], &[x, y, z], args);
    let expected = beside(module, "stdout")?;
    for runner in [Runner::Native(library), Runner::LenientInterpreter(&shortened)] {
        let outcome = lab.run(runner, &launch)?;
        let mut printed = outcome.printed;
        for (index, &bytes) in outcome.buffers.concat().as_chunks().0.iter().enumerate() {
            printed += &format!("{index}: {}\n", i32::from_le_bytes(bytes));
        }
        printed += "OK\n";
        ensure!(sorted_lines(&printed) == sorted_lines(&expected), "{runner:?} printed\n{printed}");
    }
    Ok(1)
}

/// The expected text has PoCL's order of the work-items between two barriers, and any is right.
fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    lines
}

/// Programs whose kernels go past the ends of their buffers, as the interpreter reports.
const OVERRUNS: [&str; 4] = ["bswap", "clz-optimizations", "constant-load", "pyrit-wpa-psk"];

/// Tests that must fail. One wants 4.0 / 0.0 to be NaN, and one has a group of 2^60 work-items.
const MUST_FAIL: [(&str, &str); 2] = [
    ("fdiv-modifiers-f64", "fdiv 4.0, y"),
    ("program-tester-check-local-size-test-should-skip", "This test should skip"),
];

fn piglit(lab: &Lab, module: &Path, library: &Path) -> Result<usize> {
    let program = name(Path::new(name(module))).trim_start_matches("piglit-");
    let mut right = 0;
    for mut test in piglit::tests(&beside(module, "cl")?, &std::fs::read_to_string(module)?)? {
        for arg in &mut test.launch.args {
            if let (Arg::Buffer(bytes), true) = (arg, OVERRUNS.contains(&program)) {
                bytes.extend([0; 4096]);
            }
        }
        let must_fail = MUST_FAIL.contains(&(program, &test.name));
        for runner in [Runner::Native(library), Runner::Interpreter(module)] {
            let checked = lab.run(runner, &test.launch).and_then(|outcome| test.check(&outcome));
            if must_fail {
                ensure!(checked.is_err(), "{}, {runner:?}: it should fail", test.name);
            } else {
                checked.with_context(|| format!("{}, {runner:?}", test.name))?;
            }
        }
        right += usize::from(!must_fail);
    }
    Ok(right)
}
