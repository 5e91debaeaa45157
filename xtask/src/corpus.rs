//! The inputs of judges and benchmarks: real modules, extreme shapes and other projects' tests.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, ensure};

use crate::judge::Scope;
use crate::process::Run;
use crate::select::skip;
use crate::tools::{BASH, CLANG, CSMITH, LLVM_LINK, PYTHON, Tool};
use crate::workspace::{IS_SAMPLE, files_under, path_from_env, root, target_dir};

/// The shapes that [`stress`] makes.
#[rustfmt::skip]
pub const STRESS_SHAPES: &[&str] = &[
    "chain", "diamonds", "nested-loops", "nested-ifs", "switch",
    "irreducible", "allocas", "constants", "addresses", "loads", "stores", "fields", "loops", "nested-type",
];

/// The modules of the sample: each language, optimisation level and target, and debug information.
#[rustfmt::skip]
const IR_SAMPLE: &[&str] = &[
    "aarch64-O3", "armv7-O3", "lua-O0", "regex-syntax-debug", "stl-O0", "stl-O2", "zlib-O0",
    "zlib-O2", "1-O0", "1-O2", "15-O0", "15-O2", "30-O0", "30-O2", "45-O0", "45-O2",
];

/// Where all that is fetched or built for judges and benchmarks goes.
pub fn folder() -> PathBuf {
    path_from_env("PASSWRIGHT_CORPUS", target_dir().join("corpus"))
}

/// Runs `xtask/corpus/NAME.sh`, which needs `tools` and does nothing when its output is up to
/// date, and returns the folder that it built.
pub fn build(name: &str, tools: &[Tool]) -> Result<PathBuf> {
    build_with(name, tools, None)
}

fn build_with(name: &str, tools: &[Tool], option: Option<&str>) -> Result<PathBuf> {
    tools.iter().try_for_each(|tool| tool.path().map(drop))?;
    let corpus = folder();
    let script = root().join(format!("xtask/corpus/{name}.sh"));
    BASH.command()?.arg(script).arg(&corpus).args(option).run()?;
    Ok(corpus.join(name))
}

/// The folder of real LLVM modules, which the first call builds.
pub fn ir() -> Result<PathBuf> {
    let option = IS_SAMPLE.load(Ordering::Relaxed).then_some("--sample");
    build_with("ir", &[CLANG, LLVM_LINK, CSMITH], option)
}

/// The folder of the modules that the checker is judged on, which the first call builds.
pub fn checks() -> Result<PathBuf> {
    build("checks", &[CLANG, LLVM_LINK])
}

/// The folder that selects PoCL 7 as `OCL_ICD_VENDORS`. The first call installs it.
pub fn pocl() -> Result<PathBuf> {
    Ok(build("pocl", &[])?.join("etc/OpenCL/vendors"))
}

/// The real LLVM modules in `scope`. A program has what it prints beside it, in `NAME.expected`.
pub fn ir_modules(scope: Scope) -> Result<Vec<PathBuf>> {
    let mut modules = files_under(&ir()?, "ll")?;
    if scope == Scope::Sample {
        modules.retain(|module| IR_SAMPLE.contains(&name(module)));
        ensure!(modules.len() == IR_SAMPLE.len(), "the corpus lacks a module of the sample");
    }
    Ok(modules)
}

/// A file's name without its folder and extension.
pub fn name(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

/// Writes the module of `stress.py SHAPE SIZE` into `folder`, and returns its path.
pub fn stress(shape: &str, size: usize, folder: &Path) -> Result<PathBuf> {
    let path = folder.join(format!("{shape}-{size}.ll"));
    let script = root().join("xtask/corpus/stress.py");
    let file = std::fs::File::create(&path).with_context(|| format!("can't create {path:?}"))?;
    PYTHON.command()?.arg(script).args([shape, &size.to_string()]).stdout(file).run()?;
    Ok(path)
}

/// The files with `extension` in one `suite` of other projects' tests, such as `llvm/valid`. They
/// are not in the repository, so without them a judge is skipped, unless their folder was named.
pub fn conformance(suite: &str, extension: &str) -> Result<Vec<PathBuf>> {
    const VARIABLE: &str = "PASSWRIGHT_CONFORMANCE";
    let suites = path_from_env(VARIABLE, "../shared/conformance");
    if !suites.exists() && std::env::var_os(VARIABLE).is_none() {
        return skip(format!("set {VARIABLE} to a folder that has `{suite}`"));
    }
    let folder = suites.join(suite);
    let files = files_under(&folder, extension)?;
    ensure!(!files.is_empty(), "{folder:?} holds no .{extension} file");
    Ok(files)
}

/// The path of `file` below the folder `suite`, which names it on any machine.
pub fn name_in(suite: &str, file: &Path) -> String {
    let path = file.to_string_lossy();
    path.rsplit(&format!("{suite}/")).next().unwrap_or_default().to_owned()
}
