//! The checker has teeth: it catches most random one-instruction changes to real functions.
//!
//! Every instruction that some mutation fits is equally likely, so large functions weigh most.
//! Mutants that happen to be equivalent count as missed.

use anyhow::{Context, Result, ensure};

use super::{Random, check, percent};
use crate::judge::Scope;
use crate::workspace::scratch;
use crate::{corpus, parallel};

const KINDS: [(&str, Mutation); 4] = [
    ("Flipped predicate", flip_predicate),
    ("Changed constant", change_constant),
    ("Swapped opcode", swap_opcode),
    ("Dropped store", |line, _| line.starts_with("  store ").then(String::new)),
];

/// Rewrites one line of text, if it fits the line.
type Mutation = fn(&str, &mut Random) -> Option<String>;

struct Mutant<'a> {
    kind: usize,
    function: &'a str,
    line: usize,
    text: String,
}

pub fn judge(scope: Scope) -> Result<()> {
    let each_kind = if scope == Scope::Sample { 15 } else { 50 };
    crate::bench::print_table_head(
        &[&["Module"], &KINDS.map(|(name, _)| name)[..], &["All"]].concat(),
    );
    let (mut all_caught, mut all) = (0, 0);
    for module in ["lua-O2", "zlib-O2"] {
        let before = corpus::ir()?.join(module).with_extension("ll");
        let text = std::fs::read_to_string(&before)?;
        let lines: Vec<&str> = text.lines().collect();
        let mutants = choose(&lines, each_kind);
        let results = parallel::map(&mutants, |mutant| {
            let (folder, mut lines) = (scratch()?, lines.clone());
            let after = folder.path().join("mutant.ll");
            lines[mutant.line] = &mutant.text;
            std::fs::write(&after, lines.join("\n"))?;
            let checked = check(&[&before, &after], &["-j1", "--function", mutant.function])?
                .pop()
                .context("no verdict")?;
            ensure!(
                checked.verdict != "identical",
                "line {} of {module} is said to be unchanged",
                mutant.line + 1
            );
            if checked.verdict != "differs" && std::env::var_os("PASSWRIGHT_SHOW_MISSED").is_some()
            {
                println!(
                    "{module}:{} {}\n  {}\n  {}",
                    mutant.line + 1,
                    checked.entry,
                    text.lines().nth(mutant.line).unwrap_or_default(),
                    mutant.text
                );
            }
            Ok(checked.verdict == "differs")
        });
        let mut caught = [0; KINDS.len()];
        for (mutant, result) in mutants.iter().zip(results) {
            caught[mutant.kind] += usize::from(result?);
        }
        let (cells, sum) = (
            caught.map(|caught| format!("{caught} of {each_kind}")).join(" | "),
            caught.iter().sum(),
        );
        println!("| {module} | {cells} | {:.1}% |", percent(sum, mutants.len()));
        (all_caught, all) = (all_caught + sum, all + mutants.len());
    }
    println!("{:.1}% of {all} mutants are caught", percent(all_caught, all));
    ensure!(percent(all_caught, all) >= 60.0, "under 60% are caught");
    Ok(())
}

fn choose<'a>(lines: &[&'a str], each_kind: usize) -> Vec<Mutant<'a>> {
    let (mut function, mut instructions) = ("", Vec::new());
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with("define ") {
            function = line
                .split_once('@')
                .and_then(|(_, rest)| rest.split('(').next())
                .unwrap_or_default();
        } else if line.starts_with("  ") && !line.starts_with("    ") {
            instructions.push((function, index));
        }
    }
    let (mut random, mut mutants) = (Random(0x2545_f491_4f6c_dd1d), Vec::new());
    for index in 0..each_kind * KINDS.len() {
        let kind = index % KINDS.len();
        let mut attempt = || {
            let &(function, line) = random.pick(&instructions);
            KINDS[kind].1(lines[line], &mut random).map(|text| Mutant {
                kind,
                function,
                line,
                text,
            })
        };
        mutants.extend(std::iter::repeat_with(&mut attempt).flatten().next());
    }
    mutants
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

/// Adds one to the constant of an arithmetic instruction, a comparison or a store.
fn change_constant(line: &str, _: &mut Random) -> Option<String> {
    let (mut words, opcode) = words(line);
    let at = match words[opcode] {
        "store" => opcode + 2,
        other if other == "icmp" || ARITHMETIC.contains(&other) => words.len() - 1,
        _ => return None,
    };
    let digits = words[at].trim_end_matches(',');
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
