//! `check --prove` with Z3: it proves much that is right, and nothing that is wrong.

pub mod rules;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::agreement::Transform;
use super::refinement::ADMITS_A_BUG;
use super::{Checked, Random, check, count, mutations, percent};
use crate::bench::print_table_head;
use crate::corpus;
use crate::interleave::{Fields, lowered, matrix};
use crate::judge::Scope;
use crate::parallel::{self, check_files};
use crate::process::Run;
use crate::tools::{OPT, Z3};
use crate::workspace::{passwright, scratch};

/// Leaves the verdict to the solver, so that no run can hide a false proof.
const SOLVER_ALONE: [&str; 2] = ["--runs", "0"];
const VERDICTS: [&str; 5] = ["proved", "agrees", "differs", "inconclusive", "identical"];

/// Runs `check --prove`. An input from the solver that shows no difference is an error.
/// `$PASSWRIGHT_PROVE_OPTIONS` replaces the choice of Z3, and may set limits.
fn prove(files: &[&Path], options: &[&str]) -> Result<Vec<Checked>> {
    let chosen = match std::env::var("PASSWRIGHT_PROVE_OPTIONS") {
        Ok(words) => words.split_whitespace().map(str::to_owned).collect(),
        Err(_) => vec![format!("--solver={}", Z3.path()?.display())],
    };
    let chosen: Vec<&str> = chosen.iter().map(String::as_str).collect();
    let checked = check(files, &[&["--prove"], &chosen[..], options].concat())?;
    for Checked { entry, .. } in &checked {
        ensure!(
            entry["proof"]["result"] != "not-replayed",
            "the solver and the interpreter disagree: {entry:#}"
        );
    }
    Ok(checked)
}

/// The same for two texts.
fn prove_texts(before: &str, after: &str, options: &[&str]) -> Result<Vec<Checked>> {
    let folder = scratch()?;
    let [old, new] = ["before.ll", "after.ll"].map(|name| folder.path().join(name));
    fs::write(&old, before)?;
    fs::write(&new, after)?;
    prove(&[&old, &new], options)
}

fn print_head(first: &str) {
    print_table_head(&[&[first], &VERDICTS[..]].concat());
}

fn print_row(label: &str, checked: &[Checked]) {
    println!(
        "| {label} | {} |",
        VERDICTS.map(|verdict| count(checked, verdict).to_string()).join(" | ")
    );
}

/// Prints how often each reason stood in the way of a proof.
fn print_obstacles(checked: &[Checked]) {
    let mut reasons = BTreeMap::<_, Vec<&str>>::new();
    for Checked { name, entry, .. } in checked {
        reasons.entry(entry["proof"]["reason"].as_str()).or_default().push(name);
    }
    for (reason, names) in reasons.iter().filter_map(|(reason, names)| Some(((*reason)?, names))) {
        println!("{} not proved, such as {}: {reason}", names.len(), names[0]);
    }
}

fn require_none_differs(checked: &[Checked]) -> Result<()> {
    checked.iter().try_for_each(|it| {
        ensure!(it.verdict != "differs", "said to differ: {:#}", it.entry);
        Ok(())
    })
}

/// `cargo xtask judge proofs-refinement`
pub fn refinement(scope: Scope) -> Result<()> {
    let verdict = |file: &Path, options: &[&str]| -> Result<Checked> {
        Ok(Checked {
            name: corpus::name(file).into(),
            ..prove(&[file], options)?.pop().context("no verdict")?
        })
    };
    let files = |folder| corpus::conformance(folder, "ll").map(|all| scope.thin(all, 6));
    let right = check_files(&files("refinement/refines")?, |file| {
        let checked = verdict(file, &[])?;
        ensure!(
            checked.verdict != "differs" || fs::read_to_string(file)?.contains(ADMITS_A_BUG),
            "said to differ: {:#}",
            checked.entry
        );
        Ok(checked)
    })?;
    let differs = files("refinement/differs")?;
    let wrong = check_files(&differs, |file| verdict(file, &[]))?;
    let alone = check_files(&differs, |file| verdict(file, &SOLVER_ALONE))?;

    print_head("Folder");
    print_row("refines", &right);
    print_row("differs", &wrong);
    print_row("differs, with no runs", &alone);
    print_obstacles(&right);
    for it in wrong.iter().chain(&alone) {
        ensure!(it.verdict != "proved", "{} is wrong, and is said to be proved", it.name);
    }
    let (proved, caught) = (
        percent(count(&right, "proved"), right.len()),
        percent(count(&wrong, "differs"), wrong.len()),
    );
    println!(
        "{proved:.1}% of the right transforms are proved, and {caught:.1}% of the wrong ones are caught"
    );
    // One file of the sample is 5% of it.
    let (to_prove, to_catch) = if scope == Scope::Sample { (45.0, 85.0) } else { (55.0, 96.0) };
    ensure!(proved >= to_prove && caught >= to_catch, "that should be {to_prove}% and {to_catch}%");
    Ok(())
}

/// `cargo xtask judge proofs-instcombine`
pub fn instcombine(scope: Scope) -> Result<()> {
    let (modules, step): (&[&str], _) = match scope {
        Scope::Sample => (&["zlib-O0"], 8),
        Scope::Whole => (&["zlib-O0", "zlib-O2", "lua-O0", "lua-O2"], 1),
    };
    print_head("Module");
    let mut all = Vec::new();
    for name in modules {
        let (module, folder) = (corpus::ir()?.join(name).with_extension("ll"), scratch()?);
        let (looping, mut seen) = (functions_with_loops(&module)?, 0..);
        let is_wanted =
            |name: &str| !looping.contains(name) && seen.next().is_some_and(|it| it % step == 0);
        let before = folder.path().join("before.ll");
        fs::write(&before, keep_bodies(&fs::read_to_string(&module)?, is_wanted))?;
        let after =
            Transform::Llvm("instcombine<no-verify-fixpoint>").apply(&before, folder.path())?;
        let mut checked = prove(&[&before, &after], &["--runs", "20"])?;
        checked.retain(|it| it.verdict != "identical");
        print_row(name, &checked);
        all.extend(checked);
    }
    print_obstacles(&all);
    require_none_differs(&all)?;
    let proved = percent(count(&all, "proved"), all.len());
    println!("{proved:.1}% of {} changed functions without loops are proved", all.len());
    ensure!(proved >= 50.0, "under half are proved");
    Ok(())
}

fn functions_with_loops(module: &Path) -> Result<HashSet<String>> {
    let ran = OPT
        .command()?
        .args(["-disable-output", "-passes=print<cycles>"])
        .arg(module)
        .capture(b"", super::LIMIT)?;
    ensure!(ran.status.success(), "opt can't list the loops");
    let said = String::from_utf8(ran.stderr)?;
    let functions = said.split("CycleInfo for function: ").filter_map(|it| it.split_once('\n'));
    Ok(functions
        .filter(|(_, cycles)| cycles.contains("depth="))
        .map(|(name, _)| name.to_owned())
        .collect())
}

/// The name of the function that `line` begins to define.
fn defined_name(line: &str) -> Option<&str> {
    line.strip_prefix("define ")?.split_once('@')?.1.split('(').next()
}

/// `module`, where each function that is not wanted has a body that no pass changes.
fn keep_bodies(module: &str, mut is_wanted: impl FnMut(&str) -> bool) -> String {
    let (mut kept, mut is_dropping) = (String::new(), false);
    for line in module.split_inclusive('\n') {
        is_dropping &= line.trim_end() != "}";
        if !is_dropping {
            kept += line;
        }
        // Another global may name a block of an interpreter's loop.
        if defined_name(line).is_some_and(|name| {
            !is_wanted(name) && !module.contains(&format!("blockaddress(@{name},"))
        }) {
            kept += "  unreachable\n";
            is_dropping = true;
        }
    }
    kept
}

/// `cargo xtask judge proofs-mutations`
pub fn mutations(scope: Scope) -> Result<()> {
    let (programs, real_mutants) = if scope == Scope::Sample { (24, 0) } else { (400, 100) };
    let folder = scratch()?;
    let mut fuzz = passwright()?;
    fuzz.args([
        "fuzz",
        "-p",
        "instsimplify,gvn,dse",
        "--seconds",
        "600",
        "--programs",
        &programs.to_string(),
        "--keep",
    ]);
    fuzz.arg(folder.path()).text()?;
    let mut modules: Vec<_> =
        (1..=programs).map(|it: usize| folder.path().join(it.to_string())).collect();
    modules.extend(vec![corpus::ir()?.join("zlib-O2.ll"); real_mutants]);

    let seeded: Vec<_> = modules.iter().zip(1..).collect();
    let results = parallel::map(&seeded, |&(module, seed)| {
        prove_mutant(module, Random(0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(seed)))
    });
    let told: Vec<Checked> =
        results.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
    print_head("Mutants");
    print_row(&format!("the {} that runs can tell, with no runs", told.len()), &told);
    print_obstacles(&told);
    ensure!(count(&told, "differs") > 0, "the solver refutes no mutant");
    Ok(())
}

/// What the solver alone says of a random change to `module`, if runs can tell that from it.
fn prove_mutant(module: &Path, mut random: Random) -> Result<Option<Checked>> {
    let text = fs::read_to_string(module)?;
    let mut lines: Vec<&str> = text.lines().collect();
    let is_instruction =
        |&at: &usize| lines[at].starts_with("  ") && !lines[at].starts_with("    ");
    let places: Vec<usize> = (0..lines.len()).filter(is_instruction).collect();
    let attempt = |_| {
        let (at, (_, mutation)) = (*random.pick(&places), *random.pick(&mutations::KINDS));
        Some((at, mutation(lines[at], &mut random)?))
    };
    let Some((at, changed)) = (0..1000).find_map(attempt) else { return Ok(None) };
    let function = lines[..at]
        .iter()
        .rev()
        .find_map(|&line| defined_name(line))
        .context("no function holds the line")?;
    lines[at] = &changed;
    let folder = scratch()?;
    let mutant = folder.path().join("mutant.ll");
    fs::write(&mutant, lines.join("\n"))?;

    let (files, only) = ([module, &mutant], ["-j1", "--function", function]);
    if count(&check(&files, &[&only[..], &["--runs", "100"]].concat())?, "differs") == 0 {
        return Ok(None);
    }
    let checked =
        prove(&files, &[&only[..], &SOLVER_ALONE].concat())?.pop().context("no verdict")?;
    ensure!(
        checked.verdict != "proved",
        "a run tells `{changed}` from line {} of this, yet it is proved:\n{text}",
        at + 1
    );
    Ok(Some(checked))
}

/// `cargo xtask judge proofs-networks`
pub fn networks(scope: Scope) -> Result<()> {
    print_head("Target");
    let mut all = Vec::new();
    for target in ["aarch64", "arm", "avx2", "avx512"] {
        for fields in scope.thin(vec![Fields::Whole, Fields::Half], 2) {
            let mut seen = 0..;
            let is_wanted =
                |_: &str| scope == Scope::Whole || seen.next().is_some_and(|it| it % 19 == 7);
            let before = keep_bodies(&matrix(target, fields)?, is_wanted);
            let checked = prove_texts(&before, &lowered(&before, &[])?, &SOLVER_ALONE)?;
            print_row(&format!("{target}, {fields:?}"), &checked);
            all.extend(checked.into_iter().filter(|it| it.verdict != "identical"));
        }
    }
    print_obstacles(&all);
    require_none_differs(&all)?;
    let proved = count(&all, "proved");
    ensure!(proved > 0 && proved == all.len(), "{proved} of {} networks are proved", all.len());
    Ok(())
}
