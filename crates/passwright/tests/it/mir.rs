//! The command line on Hexagon MIR.

use crate::support::passwright;

const PAIR: &str = include_str!("../mir/pair.mir");

#[test]
fn opt_checks_and_shows_its_changes() {
    let ran = passwright(&["opt", "-", "-p", "gen-mux", "--check", "--diff"], PAIR);
    assert_eq!(ran.stderr, "check of gen-mux: 1 agree, 0 differ, 0 inconclusive, 0 identical\n");
    assert!(ran.stdout.contains("\n+    $r6 = C2_mux $p0, killed $r1, $r2\n"), "{}", ran.stdout);
}

#[test]
fn check_finds_swapped_sources() {
    let folder = tempfile::tempdir().unwrap();
    let before = folder.path().join("before.mir");
    std::fs::write(&before, PAIR).unwrap();
    let check = |after: &str| passwright(&["check", before.to_str().unwrap(), "-"], after);
    let after = passwright(&["opt", "-", "-p", "gen-mux"], PAIR).stdout;
    assert_eq!(check(&after).status, 0);
    let ran = check(&after.replace("killed $r1, $r2", "$r2, killed $r1"));
    assert!(ran.status == 1 && ran.stdout.contains("control enters bb.0"), "{ran:?}");
    assert_eq!(check("define void @f() { ret void }").status, 2);
}

#[test]
fn optnone_functions_are_skipped() {
    let text = format!("--- |\n  define void @f() noinline optnone {{ ret void }}\n...\n{PAIR}");
    let ran = passwright(&["opt", "-", "-p", "gen-mux"], &text);
    assert!(ran.stderr.contains("--ignore-optnone") && !ran.stdout.contains("C2_mux"), "{ran:?}");
    let ran = passwright(&["opt", "-", "-p", "gen-mux", "--ignore-optnone"], &text);
    assert!(ran.stdout.contains("C2_mux"));
}

#[test]
fn the_wrong_form_is_an_error() {
    let ir = "define void @f() { ret void }";
    for (arguments, input, message) in [
        (&["opt", "-", "-p", "sccp"][..], PAIR, "`sccp` runs on LLVM IR, not on Hexagon MIR"),
        (&["opt", "-", "-p", "gen-mux"], ir, "`gen-mux` runs on Hexagon MIR, not on LLVM IR"),
        (&["reduce", "-", "-p", "gen-mux"], ir, "`gen-mux` runs on Hexagon MIR"),
        (&["fuzz", "-p", "gen-mux,sccp"], "", "`sccp` runs on LLVM IR"),
        (&["opt", "-", "--cpu", "hexagonv68"], PAIR, "the target of Hexagon MIR can't be changed"),
        (&["analyze", "-", "--show", "alias"], PAIR, "this command needs LLVM IR"),
        (&["run", "-"], PAIR, "this command needs LLVM IR"),
        (&["tune", "-"], PAIR, "this command needs PTX"),
    ] {
        let ran = passwright(arguments, input);
        assert!(ran.status == 2 && ran.stderr.contains(message), "{arguments:?}: {ran:?}");
    }
}

#[test]
fn fuzz_generates_mir_for_a_pass_on_mir() {
    let ran = passwright(&["fuzz", "-p", "gen-mux", "--programs", "50", "--seconds", "999"], "");
    assert!(
        ran.stdout.starts_with("no finding in 50 programs") && ran.stderr.is_empty(),
        "{ran:?}"
    );
}

#[test]
fn analyze_follows_listed_and_implied_edges() {
    let text = "name: f
body: |
  bb.0:
  bb.7:
    successors: %bb.7, %bb.3
    J2_jumpt $p0, %bb.7, implicit-def $pc
  bb.3:
    PS_jmpret $r31, implicit-def $pc
";
    let show = |analysis| passwright(&["analyze", "-", "--show", analysis, "--format=json"], text);
    let idom = r#""idom":{"bb.0":null,"bb.7":"bb.0","bb.3":"bb.7"}"#;
    assert!(show("dom").stdout.contains(idom), "{:?}", show("dom"));
    assert!(show("loops").stdout.contains(r#""header":"bb.7","depth":1"#), "{:?}", show("loops"));
}

#[cfg(unix)]
#[test]
fn reduce_keeps_only_what_the_test_needs() {
    let ran = passwright(&["reduce", "-", "--test", "grep -q A2_tfrt"], PAIR);
    assert!(ran.status == 0 && ran.stderr.ends_with(" instructions to 1\n"), "{ran:?}");
    assert!(ran.stdout.contains("A2_tfrt"));
}
