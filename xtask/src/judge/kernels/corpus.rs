//! Real OpenCL kernels convert, verify and link, and those with expected results give them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::launch::{Arg, Lab, Launch, Runner};
use super::piglit;
use crate::corpus::{self, name};
use crate::judge::Scope;
use crate::judge::expected::{self, Outcomes, reason};
use crate::parallel;
use crate::tools::{CLANG, PYTHON};
use crate::workspace::files_under;

/// Converts, verifies and links the kernels of `module`: all at once, or else one by one. Each is
/// named by `label` and its symbol.
pub(in crate::judge) fn convert_each(lab: &Lab, module: &Path, label: &str) -> Result<Outcomes> {
    let text = std::fs::read_to_string(module)?;
    let is_kernel = |line: &&str| line.starts_with("define") && line.contains("_kernel void @");
    let kernels = text.lines().filter(is_kernel).filter_map(|line| line.split(['@', '(']).nth(1));
    let all_convert = lab.library(module, &["-O0"]).is_ok();
    let convert = |kernel| {
        let converted = lab.convert(module, &format!("workgroup<kernel={kernel}>"))?;
        lab.link(&converted, &["-O0"])
    };
    let fault =
        |kernel| if all_convert { None } else { convert(kernel).err().as_ref().map(reason) };
    Ok(kernels.map(|kernel| (format!("{label} {kernel}"), fault(kernel))).collect())
}

/// The modules whose names start with `prefix`, at `-O0` and `-O2`.
fn modules(scope: Scope, prefix: &str) -> Result<Vec<PathBuf>> {
    scope.require_whole("large packages")?;
    let mut modules = files_under(&corpus::build("kernels", &[CLANG, PYTHON])?, "ll")?;
    modules.retain(|module| name(module).starts_with(prefix));
    ensure!(!modules.is_empty(), "the corpus has no {prefix}*.ll");
    Ok(modules)
}

pub fn convert(scope: Scope) -> Result<()> {
    let (modules, lab) = (modules(scope, "")?, Lab::new()?);
    let kernels =
        parallel::check_files(&modules, |module| convert_each(&lab, module, name(module)))?;
    expected::compare("kernel-corpus", &kernels.concat())
}

/// A program that is refused must be on the list, and any other must give its results.
pub fn results(scope: Scope) -> Result<()> {
    let mut outcomes = Vec::new();
    for (prefix, check) in [("pocl-wg", pocl as fn(&Lab, &Path, &Path) -> _), ("piglit", piglit)] {
        let (modules, lab) = (modules(scope, prefix)?, Lab::new()?);
        let launches =
            parallel::check_files(&modules, |module| match lab.library(module, &["-O2"]) {
                Ok(_) if std::fs::read_to_string(module)?.contains("spirv.Image") => {
                    Ok(Err("this host has no images, so `opencl-piglit` runs it".to_owned()))
                }
                Ok(library) => check(&lab, module, &library).map(Ok),
                Err(error) => Ok(Err(reason(&error))),
            })?;
        let right: usize = launches.iter().flatten().sum();
        println!("{prefix}: {right} launches are right, natively and interpreted");
        let names = modules.iter().map(|module| name(module).to_owned());
        outcomes.extend(names.zip(launches.into_iter().map(Result::err)));
    }
    expected::compare("kernel-results", &outcomes)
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
