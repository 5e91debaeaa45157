//! Other projects' tests of OpenCL, unchanged.
//!
//! A test that is skipped counts as failing. Each that fails is also run on PoCL, and its line in
//! the expected list says how it does there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::judge::Scope;
use crate::judge::expected::{self, Outcomes};
use crate::opencl::{self, Platform, python};
use crate::parallel;
use crate::process::Run;
use crate::workspace::files_under;

const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// Runs some tests, or all if none are named.
type Suite<'a> = &'a dyn Fn(&Platform, Option<&[&str]>) -> Result<Outcomes>;

fn judge(name: &str, suite: Suite<'_>) -> Result<()> {
    let mut outcomes = suite(&Platform::ours()?, None)?;
    let failing: Vec<&str> = outcomes.iter().filter(|it| it.1.is_some()).map(|it| &*it.0).collect();
    let on_pocl: BTreeMap<_, _> = match &failing[..] {
        [] => BTreeMap::new(),
        failing => suite(&Platform::pocl()?, Some(failing))?.into_iter().collect(),
    };
    for (case, why) in &mut outcomes {
        let peer = if on_pocl.get(case) == Some(&None) { "passes" } else { "doesn't pass" };
        why.iter_mut().for_each(|why| *why += &format!(" (PoCL {peer} it)"));
    }
    let behind = on_pocl.values().filter(|why| why.is_none()).count();
    println!("{name}: PoCL passes {behind} of the {} cases that don't pass", on_pocl.len());
    expected::compare(name, &outcomes)
}

fn folder(scope: Scope, suite: &str) -> Result<PathBuf> {
    scope.require_whole("large packages and many minutes")?;
    Ok(opencl::suites()?.join(suite))
}

/// Whether `command` succeeds, and all that it prints.
fn transcript(command: &mut Command) -> (bool, String) {
    match command.capture(b"", TIME_LIMIT) {
        Ok(output) => {
            let said = [output.stdout, output.stderr].concat();
            (
                output.status.success(),
                format!("{}\n{}", String::from_utf8_lossy(&said), output.status),
            )
        }
        Err(_) => (false, "it doesn't end".into()),
    }
}

/// The programs of `folder/bin` whose names start with one of `prefixes`.
fn programs(folder: &Path, prefixes: &[&str]) -> Result<Vec<String>> {
    let entries = folder.join("bin").read_dir()?.flatten();
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let mut names: Vec<_> =
        names.filter(|it| prefixes.iter().any(|start| it.starts_with(start))).collect();
    names.sort();
    Ok(names)
}

/// `run` on each of `cases`, or on those that are `named`.
fn each(
    cases: &[String],
    named: Option<&[&str]>,
    run: impl Fn(&str) -> Option<String> + Sync,
) -> Outcomes {
    let is_named = |case: &&String| named.is_none_or(|named| named.contains(&case.as_str()));
    let cases: Vec<_> = cases.iter().filter(is_named).collect();
    parallel::map(&cases, |&case| (case.clone(), run(case)))
}

pub fn piglit(scope: Scope) -> Result<()> {
    let folder = folder(scope, "piglit")?;
    let mut cases = programs(&folder, &["cl-api-", "cl-custom-", "cl-program-"])?;
    cases.retain(|case| case != "cl-program-tester");
    for tests in ["tests/cl/program", "generated_tests/cl"] {
        for extension in ["cl", "program_test"] {
            for file in files_under(&folder.join(tests), extension)? {
                cases.push(file.strip_prefix(&folder)?.display().to_string());
            }
        }
    }
    let run = |platform: &Platform, case: &str| {
        let (program, file) =
            if case.contains('/') { ("cl-program-tester", Some(case)) } else { (case, None) };
        let mut command = platform.command(folder.join("bin").join(program));
        command.args(file).current_dir(&folder).env("LD_LIBRARY_PATH", folder.join("lib"));
        let (_, said) = transcript(command.env("PIGLIT_SOURCE_DIR", &folder));
        if said.contains(r#"PIGLIT: {"result": "pass" }"#) {
            return None;
        }
        let marks = ["error:", "Failed", "Could not", "Error at", "Skipping", "skip", "signal:"];
        let line = marks.iter().find_map(|mark| said.lines().find(|line| line.contains(mark)));
        Some(line.unwrap_or("it fails").trim().replace(&*folder.to_string_lossy(), ""))
    };
    judge("opencl-piglit", &|platform, named| Ok(each(&cases, named, |case| run(platform, case))))
}

pub fn clblast(scope: Scope) -> Result<()> {
    let folder = folder(scope, "clblast")?;
    let cases = programs(&folder, &["clblast_test_"])?;
    let run = |platform: &Platform, case: &str| {
        let mut command = platform.command(folder.join("bin").join(case));
        let (passes, said) = transcript(command.env("LD_LIBRARY_PATH", folder.join("lib")));
        // A kernel that doesn't compile only counts as skipped. Its mark is in each legend too.
        if said.lines().any(|line| line.contains('\\') && !line.contains("->")) {
            return Some("a kernel doesn't compile".to_owned());
        }
        let counts = said.lines().filter_map(|line| line.split_once(" test(s) failed"));
        let counts: Vec<_> = counts.filter_map(|(count, _)| count.rsplit(' ').next()).collect();
        let ending = said.lines().last().unwrap_or_default();
        (!passes)
            .then(|| format!("{ending}, with these failures by precision: {}", counts.join(" ")))
    };
    judge("opencl-clblast", &|platform, named| Ok(each(&cases, named, |case| run(platform, case))))
}

pub fn pyopencl(scope: Scope) -> Result<()> {
    let (folder, python) = (folder(scope, "pyopencl")?, python()?);
    judge("opencl-pyopencl", &|platform, named| {
        // Each case is named after the device, so the peer runs all cases of a failing function.
        let functions = named.iter().copied().flatten().filter_map(|case| case.split('[').next());
        let mut command = platform.command(&python);
        command
            .current_dir(&folder)
            .env("PYTHONPATH", opencl::fixture(""))
            .env("PYTHONDONTWRITEBYTECODE", "1");
        command.args(["-m", "pytest", "-q", "-p", "pytest_outcomes", "-p", "no:cacheprovider"]);
        let file = platform.folder().join("outcomes");
        let (_, said) = transcript(command.args(functions).env("OUTCOMES", &file));
        let lines = std::fs::read_to_string(file).with_context(|| said.clone())?;
        ensure!(lines.ends_with("end\n"), "pytest has stopped early:\n{said}");
        let pairs = lines.lines().filter_map(|line| line.split_once('\t'));
        let pairs = pairs.filter(|(case, _)| named.is_none_or(|named| named.contains(case)));
        Ok(pairs.map(|(case, why)| (case.into(), (!why.is_empty()).then(|| why.into()))).collect())
    })
}
