//! The notation of pipelines, and the options of `opt` that look at what passes do.

use passwright::Pipeline;

use crate::support::passwright;

const SUM: &str = "define i32 @f() {\n  %x = add i32 3, 4\n  ret i32 %x\n}\n";

#[test]
fn pipelines_are_spelled_as_in_llvm() {
    let parse = |text: &str| {
        text.parse::<Pipeline>().map_or_else(|why| why.to_string(), |parsed| parsed.to_string())
    };
    assert_eq!(parse(" module(function(sccp, adce),verify),mem2reg<>"), "sccp,adce,mem2reg");
    assert_eq!(parse("sccp,mem2rg"), "unknown pass `mem2rg`; did you mean `mem2reg`?");
    assert_eq!(parse("sccp<fast>"), "`sccp` has no option `fast`; it takes none");
    assert_eq!(parse("sccp<"), "`sccp<` has no closing `>`");
    assert_eq!(parse("sccp,,adce"), "a pass name is missing");
    assert_eq!(parse("function(sccp"), "a `(` has no closing `)`");
    assert_eq!(parse("sccp)"), "a `)` has no `(` before it");
    assert_eq!(passwright(&["opt", "-", "-passes=scp"], SUM).status, 2);
    assert!(passwright(&["opt", "-passes=sccp", "-S", "-"], SUM).stdout.contains("ret i32 7"));
}

#[test]
fn every_pass_is_listed_and_can_be_named() {
    let listing = passwright(&["passes"], "").stdout;
    for pass in passwright::passes() {
        assert!(
            listing.lines().any(|line| line.starts_with(pass.name) && line.ends_with(pass.summary))
        );
        assert_eq!(pass.name.parse::<Pipeline>().unwrap().to_string(), pass.name);
    }
}

#[test]
fn optnone_functions_are_skipped_with_one_warning() {
    let marked = SUM.replace("()", "() noinline optnone");
    let text = marked.clone() + &marked.replace("@f", "@g");
    let ran = passwright(&["opt", "-", "-p", "sccp,adce", "--verify-each"], &text);
    assert_eq!(ran.stdout.matches("add i32 3, 4").count(), 2);
    assert_eq!(
        (ran.stderr.lines().count(), ran.stderr.matches("--ignore-optnone").count()),
        (1, 1)
    );
    let ran = passwright(&["opt", "-", "-p", "sccp", "--ignore-optnone"], &text);
    assert_eq!((ran.stdout.matches("ret i32 7").count(), &*ran.stderr), (2, ""));
    assert_eq!(passwright(&["opt", "-"], &text).stderr, "");
}

#[test]
fn remarks_come_as_json() {
    let ran = passwright(&["opt", "-", "-p", "sccp", "--remarks=json"], SUM);
    let remark = serde_json::json!({
        "pass": "sccp", "kind": "applied", "line": 2, "column": 3, "message": "this `add` is always 7",
    });
    let expected = serde_json::json!({
        "version": 1, "functions": [{ "name": "f", "remarks": [remark] }], "warnings": [],
    });
    assert_eq!(serde_json::from_str::<serde_json::Value>(&ran.stderr).unwrap(), expected);
}

#[test]
fn a_diff_shows_only_the_functions_that_changed() {
    let text = format!("{SUM}define void @g() {{\n  ret void\n}}\n");
    let diff = "--- @f\n+++ @f\n@@ -1,4 +1,3 @@\n define i32 @f() {\n-  %x = add i32 3, 4\n-  ret i32 %x\n+  ret i32 7\n }\n";
    assert_eq!(passwright(&["opt", "-", "-p", "sccp", "--diff"], text).stdout, diff);
}

#[test]
fn looking_between_passes_leaves_the_output_alone() {
    let plain = passwright(&["opt", "-", "-p", "adce,sccp"], SUM);
    let ran =
        passwright(&["opt", "-", "-p", "adce,sccp", "--print-after-all", "--time-passes"], SUM);
    assert_eq!(ran.stdout, plain.stdout);
    let (first, second) = ran.stderr.split_once("; After sccp on \"f\"").unwrap();
    assert!(first.starts_with("; After adce") && first.contains("ret i32 %x"));
    assert!(second.contains("ret i32 7") && second.contains("%)  adce\n"));
}

#[test]
fn one_function_at_a_time_gives_what_the_whole_module_gives() {
    use passwright::testgen::ssa::{Feature, Recipe};
    let recipe = Recipe::default().with(Feature::DebugInfo, 50).with(Feature::Callees, 50);
    let (pipeline, mut streamed) = ("mem2reg,sccp,simplifycfg".parse::<Pipeline>().unwrap(), 0);
    for seed in 0..200 {
        let text = recipe.generate(&mut passwright::testgen::Dice::seeded(seed)).to_string();
        let (mut out, mut whole) = (Vec::new(), passwright::llvm::read(text.as_bytes()).unwrap());
        let outcome =
            pipeline.stream(text.as_bytes(), Default::default(), Default::default(), &mut out);
        let gave_up = outcome.unwrap().is_none();
        assert_eq!(gave_up, text.contains("blockaddress"), "seed {seed}");
        if gave_up {
            continue;
        }
        pipeline.run(&mut whole, Default::default()).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), whole.to_string(), "seed {seed}");
        streamed += 1;
    }
    assert!(streamed > 150, "{streamed}");
}

#[test]
fn a_fault_in_a_late_function_leaves_no_output() {
    let faults = ["%y = add i32 %y, 1", "%y = oops", "call void @llvm.assume(i8 0)"];
    for fault in faults {
        let text = format!("{SUM}define void @g() {{\n  {fault}\n  ret void\n}}\n");
        let ran = passwright(&["opt", "-", "-p", "sccp"], &text);
        assert_eq!((ran.status, &ran.stdout[..]), (2, ""), "{fault}");
        assert!(ran.stderr.starts_with("<stdin>:"), "{}", ran.stderr);
    }
}

#[test]
fn a_diff_pairs_functions_by_name() {
    let kernel = "target triple = \"spir64\"  define spir_kernel void @k() { ret void }";
    let arguments = ["opt", "-", "-p", "workgroup", "--target=x86_64-linux-gnu", "--diff"];
    let diff = passwright(&arguments, kernel).stdout;
    let (gone, new) = diff.split_once("--- @k_workgroups\n").unwrap();
    assert!(gone.starts_with("--- @k\n") && !gone.contains("\n+define"), "{diff}");
    assert!(new.contains("\n+define i32 @k_workgroups") && !new.contains("\n-"), "{diff}");
}
