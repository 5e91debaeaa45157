//! Each rule of `instsimplify` is proved, on the instances of `xtask/fixtures/proofs/rules.txt`.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Random, print_head, print_obstacles, print_row, prove_texts, require_none_differs};
use crate::judge::Scope;
use crate::process::{Run, excerpt};
use crate::workspace::{files_under, passwright, root};

const PATTERNS: &str = "xtask/fixtures/proofs/rules.txt";
/// This rule rests on what the C library does, of which proofs know nothing.
const BEYOND_PROOF: &str = "the length of a constant string";
const PARAMETERS: &str = "$T %x, $T %y, $T noundef %u, $T noundef %v, i1 %c, i1 %d, i4 %m, i4 %n, ptr %p, float %f, <2 x $T> %w, {$T, $T} %s";

/// `cargo xtask judge proofs-rules`
pub fn judge(scope: Scope) -> Result<()> {
    let (patterns, mut random) =
        (fs::read_to_string(root().join(PATTERNS))?, Random(0x2545_f491_4f6c_dd1d));
    let each = if scope == Scope::Sample { 1 } else { 16 };
    let mut instances = BTreeSet::new();
    for pattern in patterns.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        instances.insert(instance(pattern, |_| 0)?);
        for _ in 1..each {
            instances
                .insert(instance(pattern, |choices| (random.next() >> 16) as usize % choices)?);
        }
    }
    let before: String = instances
        .iter()
        .enumerate()
        .map(|(number, it)| it.replace("@f(", &format!("@f{number}(")))
        .collect();

    let mut command = passwright()?;
    command.args(["opt", "-", "-p", "instsimplify", "--remarks=json"]);
    let ran = command.capture(before.as_bytes(), super::super::LIMIT)?;
    ensure!(ran.status.success(), "{}", excerpt(&ran.stderr));
    let remarks: Value = serde_json::from_slice(&ran.stderr)?;
    let checked = prove_texts(&before, &String::from_utf8(ran.stdout)?, &["--runs", "20"])?;
    print_head("Pass");
    print_row("instsimplify", &checked);
    print_obstacles(&checked);
    require_none_differs(&checked)?;

    let mut unproved = rule_names()?;
    println!("the pass has {} rules, and proofs don't cover `{BEYOND_PROOF}`", unproved.len());
    ensure!(unproved.remove(BEYOND_PROOF), "that rule is gone");
    for function in remarks["functions"].as_array().context("the remarks list no functions")? {
        if checked.iter().any(|it| function["name"] == it.name && it.verdict == "proved") {
            for remark in function["remarks"].as_array().into_iter().flatten() {
                unproved.remove(remark["message"].as_str().unwrap_or_default());
            }
        }
    }
    ensure!(
        unproved.is_empty(),
        "no pattern of {PATTERNS} gives a proof of these rules: {unproved:#?}"
    );
    Ok(())
}

/// The function `@f` for `pattern`, where `choose` picks a number below the one that it is given.
fn instance(pattern: &str, mut choose: impl FnMut(usize) -> usize) -> Result<String> {
    let bits = [8, 32, 64][choose(3)];
    let numbers =
        [3, 0, 1, 2, 7, 8, 100, -1, -2, -8, i64::MAX >> (64 - bits), i64::MIN >> (64 - bits)];
    let (mut text, mut first) = (String::new(), None);
    for (index, part) in pattern.split('`').enumerate() {
        let choices: Vec<&str> = part.split('|').collect();
        text += match part {
            _ if index % 2 == 0 => part,
            "=" => first.context("`=` comes before any choice")?,
            _ => {
                let chosen = choices[choose(choices.len())];
                first.get_or_insert(chosen);
                chosen
            }
        };
    }
    let (result, body) =
        text.split_once(": ").with_context(|| format!("no type of the result in `{pattern}`"))?;
    let function = format!(
        "define {result} @f({PARAMETERS}) {{\n{}\nret {result} %r\n}}\n",
        body.replace("; ", "\n")
    );
    let [c, d] = [(); 2].map(|()| numbers[choose(numbers.len())].to_string());
    Ok(function.replace("$T", &format!("i{bits}")).replace("$C", &c).replace("$D", &d))
}

/// The text of each `Rule` in the source of the pass, which is also its remark.
fn rule_names() -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for file in files_under(&root().join("crates/scalar/src/instsimplify"), "rs")? {
        let source = fs::read_to_string(file)?;
        let texts = source
            .split("Rule(")
            .filter_map(|rest| rest.trim_start().strip_prefix('"')?.split('"').next());
        names.extend(texts.map(str::to_owned));
    }
    ensure!(!names.is_empty(), "no rule was found");
    Ok(names)
}
