//! The checker has teeth: it catches most random one-instruction changes to real functions.
//!
//! Every instruction that some mutation fits is equally likely, so large functions weigh most.
//! Mutants that happen to be equivalent count as missed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Random, check, percent};
use crate::judge::Scope;
use crate::workspace::{files_under, scratch};
use crate::{corpus, parallel};

pub(super) const KINDS: [(&str, Mutation); 4] = [
    ("Flipped predicate", flip_predicate),
    ("Changed constant", change_constant),
    ("Swapped opcode", swap_opcode),
    ("Dropped store", drop_store),
];

const VECTOR_KINDS: [(&str, Mutation); 4] = [
    ("Moved access", move_access),
    ("Changed constant", change_constant),
    ("Swapped opcode", swap_opcode),
    ("Dropped store", drop_store),
];

/// Rewrites one line of text, if it fits the line.
type Mutation = fn(&str, &mut Random) -> Option<String>;

struct Mutant<'a> {
    kind: usize,
    function: &'a str,
    line: usize,
    text: String,
}

/// `cargo xtask judge mutations`
pub fn judge(scope: Scope) -> Result<()> {
    let modules =
        ["lua-O2", "zlib-O2"].map(|name| Ok(corpus::ir()?.join(name).with_extension("ll")));
    let modules = modules.into_iter().collect::<Result<Vec<_>>>()?;
    let each_kind = if scope == Scope::Sample { 15 } else { 50 };
    let caught = mutate(&modules, &KINDS, each_kind, |_| true)?;
    ensure!(caught >= 60.0, "under 60% are caught");
    Ok(())
}

/// `cargo xtask judge vector-mutations`
pub fn vector_loops(scope: Scope) -> Result<()> {
    let (modules, each_kind) = match scope {
        Scope::Sample => (vec![corpus::ir()?.join("aarch64-O3.ll")], 5),
        Scope::Whole => (files_under(&corpus::checks()?.join("vectorised"), "ll")?, 12),
    };
    let is_vector_loop = |block: &[&str]| {
        let accesses = |line: &&str| {
            line.contains(" x ")
                && (line.contains("load <") || drop_store(line, &mut Random(1)).is_some())
        };
        block.last().is_some_and(|branch| branch.contains("!llvm.loop"))
            && block.iter().any(accesses)
    };
    let caught = mutate(&modules, &VECTOR_KINDS, each_kind, is_vector_loop)?;
    // One mutant of the sample is 5% of it.
    let wanted = if scope == Scope::Sample { 75.0 } else { 90.0 };
    ensure!(caught >= wanted, "under {wanted}% are caught");
    Ok(())
}

/// Prints how many mutants of each kind are caught in the blocks that `is_wanted` takes, and gives
/// the percentage of all.
fn mutate(
    modules: &[PathBuf],
    kinds: &[(&str, Mutation); 4],
    each_kind: usize,
    is_wanted: fn(&[&str]) -> bool,
) -> Result<f64> {
    crate::bench::print_table_head(
        &[&["Module"], &kinds.map(|(name, _)| name)[..], &["All"]].concat(),
    );
    let (mut all_caught, mut all) = (0, 0);
    for module in modules {
        let text = std::fs::read_to_string(module)?;
        let lines: Vec<&str> = text.lines().collect();
        let mutants = choose(&lines, kinds, each_kind, is_wanted)?;
        let results = parallel::map(&mutants, |mutant| is_caught(module, &lines, mutant));
        let mut caught = [0; 4];
        for (mutant, result) in mutants.iter().zip(results) {
            caught[mutant.kind] += usize::from(result?);
        }
        let (cells, sum) = (
            caught.map(|caught| format!("{caught} of {each_kind}")).join(" | "),
            caught.iter().sum(),
        );
        println!("| {} | {cells} | {:.1}% |", corpus::name(module), percent(sum, mutants.len()));
        (all_caught, all) = (all_caught + sum, all + mutants.len());
    }
    println!("{:.1}% of {all} mutants are caught", percent(all_caught, all));
    Ok(percent(all_caught, all))
}

fn is_caught(module: &Path, lines: &[&str], mutant: &Mutant<'_>) -> Result<bool> {
    let (folder, mut changed) = (scratch()?, lines.to_vec());
    let after = folder.path().join("mutant.ll");
    changed[mutant.line] = &mutant.text;
    std::fs::write(&after, changed.join("\n"))?;
    let checked = check(&[module, &after], &["-j1", "--function", mutant.function])?
        .pop()
        .context("no verdict")?;
    let place = format!("{}:{}", corpus::name(module), mutant.line + 1);
    ensure!(checked.verdict != "identical", "{place} is said to be unchanged");
    if checked.verdict != "differs" && std::env::var_os("PASSWRIGHT_SHOW_MISSED").is_some() {
        println!("{place} {}\n  {}\n  {}", checked.entry, lines[mutant.line], mutant.text);
    }
    Ok(checked.verdict == "differs")
}

fn choose<'a>(
    lines: &[&'a str],
    kinds: &[(&str, Mutation); 4],
    each_kind: usize,
    is_wanted: fn(&[&str]) -> bool,
) -> Result<Vec<Mutant<'a>>> {
    let (mut function, mut instructions, mut start) = ("", Vec::new(), 0);
    let is_inside = |line: &str| line.starts_with("  ");
    for run in lines.chunk_by(|a, b| is_inside(a) == is_inside(b)) {
        if let Some(header) = run.iter().rfind(|line| line.starts_with("define ")) {
            function = header
                .split_once('@')
                .and_then(|(_, rest)| rest.split('(').next())
                .unwrap_or_default();
        } else if is_inside(run[0]) && is_wanted(run) {
            let own = (start..).zip(run).filter(|(_, line)| !line.starts_with("    "));
            instructions.extend(own.map(|(index, _)| (function, index)));
        }
        start += run.len();
    }
    ensure!(!instructions.is_empty(), "no block is of the kind to mutate");
    let (mut random, mut mutants) = (Random(0x2545_f491_4f6c_dd1d), Vec::new());
    for index in 0..each_kind * kinds.len() {
        let kind = index % kinds.len();
        let mut attempt = || {
            let &(function, line) = random.pick(&instructions);
            kinds[kind].1(lines[line], &mut random).map(|text| Mutant {
                kind,
                function,
                line,
                text,
            })
        };
        let found = std::iter::repeat_with(&mut attempt).take(1 << 20).flatten().next();
        mutants.push(found.with_context(|| format!("no instruction fits `{}`", kinds[kind].0))?);
    }
    Ok(mutants)
}

fn drop_store(line: &str, _: &mut Random) -> Option<String> {
    let is_call = |name| line.contains(" void @llvm.") && line.contains(name);
    (line.starts_with("  store ") || is_call(".store.") || is_call(".scatter.")).then(String::new)
}

/// Adds one to the constant last index of an address, or makes a variable one zero.
fn move_access(line: &str, _: &mut Random) -> Option<String> {
    let (start, index) = line.rsplit_once(" i64 ").filter(|_| line.contains("= getelementptr"))?;
    let moved = index.parse::<i64>().map_or(0, |offset| offset + 1);
    (!index.contains([' ', ')', '>'])).then(|| format!("{start} i64 {moved}"))
}

/// The words of an instruction that has a result, and the index of its opcode.
fn words(line: &str) -> (Vec<&str>, usize) {
    let words: Vec<&str> = line.split(' ').collect();
    let opcode = if words.get(3) == Some(&"=") { 4 } else { 2 };
    (words, opcode)
}

/// Negates a comparison, or adds or removes its equality.
fn flip_predicate(line: &str, random: &mut Random) -> Option<String> {
    let (mut words, opcode) = words(line);
    let at = (words[opcode] == "icmp")
        .then(|| opcode + 1 + usize::from(words[opcode + 1] == "samesign"))?;
    let (sign, relation) = words[at].split_at(words[at].len() - 2);
    let others: &[&str] = match relation {
        "eq" => &["ne"],
        "ne" => &["eq"],
        "lt" => &["ge", "le"],
        "le" => &["gt", "lt"],
        "gt" => &["le", "ge"],
        _ => &["lt", "gt"],
    };
    let flipped = format!("{sign}{}", random.pick(others));
    words[at] = &flipped;
    Some(words.join(" "))
}

const ARITHMETIC: [&str; 13] = [
    "add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "udiv", "sdiv", "urem", "srem",
];

/// Adds one to the constant of an arithmetic instruction, a comparison or a store, or of a splat in one.
fn change_constant(line: &str, _: &mut Random) -> Option<String> {
    let (mut words, opcode) = words(line);
    let at = match words[opcode] {
        "store" => opcode + 2,
        other if other == "icmp" || ARITHMETIC.contains(&other) => words.len() - 1,
        _ => return None,
    };
    let digits = words[at].trim_end_matches([',', ')']);
    let changed = format!("{}{}", digits.parse::<i128>().ok()? + 1, &words[at][digits.len()..]);
    words[at] = &changed;
    Some(words.join(" "))
}

/// Replaces an arithmetic operation by a near one, without flags, so that poison gives nothing away.
fn swap_opcode(line: &str, _: &mut Random) -> Option<String> {
    const SWAPPED: [&str; 13] = [
        "sub", "add", "add", "or", "and", "or", "lshr", "shl", "lshr", "urem", "srem", "udiv",
        "sdiv",
    ];
    let (mut words, opcode) = words(line);
    words[opcode] = SWAPPED[ARITHMETIC.iter().position(|&other| other == words[opcode])?];
    words.retain(|word| !["nuw", "nsw", "exact", "disjoint"].contains(word));
    Some(words.join(" "))
}
