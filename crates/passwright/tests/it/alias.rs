//! Alias analysis of the SSA IR. Each function in `tests/alias/*.ll` states what must hold, in
//! comments that number its loads and stores from 0:
//!
//! - `; 0 1 no` is the answer for a pair, and `; 0 1 may across iterations` (or `threads`) too.
//! - `; 0 2 written by fence` names what may overwrite location 0 before access 2, by a part of its
//!   text, or says `nothing`. `touched by` counts reads too.

use passwright::alias::Query;
use passwright::alias::ssa::AliasAnalysis;
use passwright::ir::{Context, Function, Op};

#[test]
fn stated_answers_hold() {
    insta::glob!("..", "alias/*.ll", |path| {
        let text = std::fs::read_to_string(path).unwrap();
        let module = passwright::llvm::read(text.as_bytes()).unwrap();
        passwright::ir::verify(&module).unwrap();
        let mut failures = Vec::new();
        for (function, source) in module.functions().iter().zip(text.split("\ndefine ").skip(1)) {
            let claims: Vec<_> =
                source.lines().filter_map(|line| line.strip_prefix("  ; ")).collect();
            assert!(!claims.is_empty(), "no claims in {source}");
            for claim in claims {
                if let Err(found) = check(function, module.context(), claim) {
                    failures.push(format!(
                        "{}\n  {claim}, but got {found}",
                        source.lines().next().unwrap()
                    ));
                }
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    });
}

fn check(function: &Function, cx: &Context, claim: &str) -> Result<(), String> {
    let analysis = AliasAnalysis::new(function, cx);
    let is_access = |&inst: &_| matches!(function.op(inst), Op::Load(_) | Op::Store(_));
    let accesses: Vec<_> = function.all_insts().filter(is_access).collect();
    let words: Vec<_> = claim.split(' ').collect();
    let insts = [0, 1].map(|word| accesses[words[word].parse::<usize>().unwrap()]);
    let [a, b] = insts.map(|inst| analysis.location(inst).unwrap());
    let query = match words[3..] {
        [] => Query::SAME,
        ["across", "iterations"] => Query::ANY_ITERATIONS,
        ["across", "threads"] => Query::ANY_THREADS,
        ["by", expected] => {
            let find = if words[2] == "written" {
                AliasAnalysis::writer_between
            } else {
                AliasAnalysis::accessor_between
            };
            let found = find(&analysis, insts[0], insts[1], &a);
            let found =
                found.map_or("nothing".to_owned(), |found| function.display_inst(cx, found.at));
            return if found.contains(expected) { Ok(()) } else { Err(found) };
        }
        _ => panic!("bad claim: {claim}"),
    };
    let answer = analysis.alias(&a, &b, query);
    assert_eq!(answer.alias, analysis.alias(&b, &a, query).alias);
    if answer.alias.to_string() == words[2] { Ok(()) } else { Err(format!("{answer:?}")) }
}
