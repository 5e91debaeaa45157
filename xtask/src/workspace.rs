//! Places in the workspace, and the binary that it builds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::Run;
use crate::tools::{GIT, RUSTC, RUSTUP};

/// The repository's root.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// The path in the environment variable `name`, made absolute, or else `default` under the root.
pub fn path_from_env(name: &str, default: impl AsRef<Path>) -> PathBuf {
    let given = std::env::var_os(name).and_then(|path| std::path::absolute(path).ok());
    given.unwrap_or_else(|| root().join(default))
}

/// Cargo's output folder.
pub fn target_dir() -> PathBuf {
    path_from_env("CARGO_TARGET_DIR", "target")
}

/// A `cargo` command in the root.
pub fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root());
    command
}

/// The same, with the oldest Rust that the crates say they build with.
pub fn oldest_cargo() -> Result<Command> {
    const OLDEST: &str = env!("CARGO_PKG_RUST_VERSION");
    if RUSTC.command()?.arg("--version").text()?.starts_with(&format!("rustc {OLDEST}.")) {
        return Ok(cargo());
    }
    let mut command = RUSTUP.command()?;
    command.current_dir(root()).args(["run", "--install", &format!("{OLDEST}.0"), "cargo"]);
    Ok(command)
}

/// A crate that is meant for a registry.
pub struct Package {
    /// Its name, such as `passwright-flow`.
    pub name: String,
    /// Its version.
    pub version: String,
    /// Whether some feature is on by default.
    pub has_default_features: bool,
    /// Its features, without `default`.
    pub features: BTreeSet<String>,
}

/// What cargo says of the workspace's own packages.
pub fn metadata() -> Result<Value> {
    let text = cargo().args(["metadata", "--format-version=1", "--no-deps"]).text()?;
    Ok(serde_json::from_str(&text)?)
}

/// The crates without `publish = false`.
pub fn published() -> Result<Vec<Package>> {
    let metadata = metadata()?;
    let packages = metadata["packages"].as_array().context("cargo listed no packages")?;
    let package = |json: &Value| {
        let text = |key: &str| json[key].as_str().map(str::to_owned);
        let features = json["features"].as_object()?.keys().filter(|name| *name != "default");
        Some(Package {
            name: text("name")?,
            version: text("version")?,
            has_default_features: json["features"]["default"].is_array(),
            features: BTreeSet::from_iter(features.cloned()),
        })
    };
    let published = packages.iter().filter(|json| json["publish"].is_null());
    published.map(package).collect::<Option<_>>().context("can't read cargo's list of packages")
}

/// A command that runs `$PASSWRIGHT_BIN`, or else a build that the first call makes.
pub fn passwright() -> Result<Command> {
    static BINARY: OnceLock<Result<PathBuf, String>> = OnceLock::new();
    let binary = BINARY.get_or_init(|| binary().map_err(|error| format!("{error:#}")));
    binary.as_ref().map(Command::new).map_err(|message| anyhow::anyhow!("{message}"))
}

fn binary() -> Result<PathBuf> {
    built("PASSWRIGHT_BIN", "passwright", "passwright")
}

/// Whether the judges run their sample. [`built`] then takes what the tests have built, which is
/// slower and has every internal check on.
pub static IS_SAMPLE: AtomicBool = AtomicBool::new(false);

/// The file that `variable` names, or else the `file` that a release build of `package` makes.
pub fn built(variable: &str, package: &str, file: &str) -> Result<PathBuf> {
    if let Some(path) = std::env::var_os(variable) {
        return std::fs::canonicalize(&path).with_context(|| format!("{variable}={path:?}"));
    }
    if IS_SAMPLE.load(Ordering::Relaxed) {
        return crate::test::product(file);
    }
    cargo().args(["build", "--release", "--package", package]).run()?;
    Ok(target_dir().join("release").join(file))
}

/// A new folder that is removed when it is dropped.
pub fn scratch() -> Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("passwright-").tempdir().context("can't make a scratch folder")
}

/// The files under `folder`, at any depth, whose extension is `extension`, in sorted order.
pub fn files_under(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().with_context(|| format!("can't list {folder:?}"))? {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|found| found == extension) {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

/// The files that match one of `patterns` and that git doesn't ignore.
pub fn source_files(patterns: &[&str]) -> Result<Vec<String>> {
    let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"];
    let names = GIT.command()?.current_dir(root()).args(list).args(patterns).text()?;
    Ok(names.split_terminator('\0').map(str::to_owned).collect())
}
