//! `passwright reduce` and `passwright fuzz`, with `sh`, `grep` and `sed` as the outside tools.

#![cfg(unix)]

use crate::support::passwright;

const MODULE: &str = "
@table = internal constant [2 x i32] [i32 1, i32 2]
define i32 @other(i32 %x) { ret i32 %x }
define i32 @f(i32 %a, i32 %b, i1 %c) nounwind {
entry:
  %t = load i32, ptr @table
  br i1 %c, label %then, label %join
then:
  %s = add nsw i32 %a, %t
  %q = udiv exact i32 %s, %b
  br label %join
join:
  %r = phi i32 [ %q, %then ], [ 0, %entry ]
  %u = call i32 @other(i32 %r)
  ret i32 %u
}";

#[test]
fn a_module_shrinks_while_the_test_exits_0() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("small.ll");
    let arguments = ["reduce", "-", "--test", "grep -q 'udiv.*%b'", "-o", out.to_str().unwrap()];
    let ran = passwright(&arguments, MODULE);
    assert_eq!((ran.status, &ran.stderr[..]), (0, "reduced 9 instructions to 2\n"));
    assert_eq!(
        std::fs::read_to_string(out).unwrap(),
        "define void @f(i32 %b) {\nentry:\n  %q = udiv i32 0, %b\n  ret void\n}\n"
    );
}

#[test]
fn a_candidate_that_hangs_the_test_is_not_interesting() {
    let test = "t() { grep -q @f \"$1\" || sleep 1000; }; t";
    let ran = passwright(&["reduce", "-", "--test", test], "define void @f() { ret void }");
    assert_eq!((ran.status, &ran.stdout[..]), (0, "declare void @f()\n"));
}

#[test]
fn an_input_that_does_not_fail_is_refused() {
    let ran = passwright(&["reduce", "-", "--test", "grep -q sdiv"], MODULE);
    assert_eq!((ran.status, &ran.stdout[..]), (2, ""));
    assert!(ran.stderr.contains("the input is not interesting: exit status: 1"), "{ran:?}");
    let ran = passwright(&["reduce", "-", "-p", ""], MODULE);
    assert_eq!(ran.status, 2);
    assert!(ran.stderr.contains("does not fail on this module"), "{ran:?}");
    assert_eq!(passwright(&["reduce", "-"], MODULE).status, 2);
}

fn fuzz(transform: &str, more: &[&str]) -> crate::support::Ran {
    passwright(&[&["fuzz", "--seconds", "600", "--transform", transform], more].concat(), "")
}

#[test]
fn a_wrong_transform_gives_a_small_module_and_a_seed_that_repeats_it() {
    let wrong = "sed 's/ = lshr / = ashr /'";
    let ran = fuzz(wrong, &[]);
    assert_eq!(ran.status, 1, "{ran:?}");
    assert!(ran.stdout.starts_with("; the result differs:\n"), "{}", ran.stdout);
    let module = passwright::llvm::read(ran.stdout.as_bytes()).unwrap();
    assert!(module.functions()[0].all_insts().count() == 2, "{}", ran.stdout);
    assert!(module.to_string().contains("lshr"));

    let seed = ran.stderr.split_once("--seed ").unwrap().1.split_once('`').unwrap().0;
    assert_eq!(fuzz(wrong, &["--seed", seed, "--programs", "1"]).stdout, ran.stdout);
}

#[test]
fn a_crash_and_invalid_output_are_findings() {
    let ran = fuzz("sed '/ = phi /d'", &[]);
    assert!(ran.status == 1 && ran.stdout.starts_with("; the result is not valid: "), "{ran:?}");
    let ran = fuzz("awk '/switch/ { print \"boom\" > \"/dev/stderr\"; exit 3 } { print }'", &[]);
    assert!(ran.stdout.starts_with("; the transform crashed: boom (exit status: 3)\n"), "{ran:?}");
}

#[test]
fn a_right_transform_passes_and_one_that_does_nothing_is_pointed_out() {
    let ran = fuzz("sed 's/ nuw / /'", &["--programs", "30"]);
    assert_eq!((ran.status, &ran.stderr[..]), (0, ""));
    assert!(ran.stdout.starts_with("no finding in 30 programs: "), "{ran:?}");
    let ran = fuzz("cat", &["--programs", "30"]);
    assert_eq!(ran.stdout, "no finding in 30 programs: 0 agree, 0 inconclusive, 30 unchanged\n");
    assert!(ran.stderr.contains("nothing was checked"), "{ran:?}");
}

#[test]
fn a_command_that_is_no_transform_is_a_usage_error() {
    for command in ["true", "false", "echo hello"] {
        let ran = fuzz(command, &[]);
        assert_eq!((ran.status, &ran.stdout[..]), (2, ""), "{command}");
    }
}

#[test]
fn a_pass_may_refuse_what_the_generator_of_another_made() {
    let ran = passwright(&["fuzz", "-p", "tailcallelim,inline", "--programs", "40"], "");
    assert_eq!(ran.status, 0, "{ran:?}");
}
