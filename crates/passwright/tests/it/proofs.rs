//! `--prove` with stand-ins for a solver. `cargo xtask judge` has the tests that need a real one.
#![cfg(unix)]

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{command, passwright, run, words};

/// Wrong for one value, which no run finds.
const NEEDLE: &str = "define i32 @src(i32 %x) { ret i32 %x }
    define i32 @tgt(i32 %x) {
      %d = add i32 %x, 123456789  %e = xor i32 %d, 987654321  %z = call i32 @llvm.ctlz.i32(i32 %e, i1 false)
      %b = lshr i32 %z, 5  %r = add i32 %x, %b  ret i32 %r
    }";

/// A solver that runs the shell's `script`.
fn solver(script: &str) -> String {
    format!("--solver=sh -c '{script}'")
}

#[test]
fn a_solver_that_fails_leaves_the_verdict_of_the_runs() {
    let scripts = [
        "kill -SEGV $$",
        "sleep 600; true",
        "echo hello",
        "echo unsat",
        "echo sat",
        "echo unknown",
        "exit 0",
        "yes unsat",
    ];
    for script in scripts {
        let start = Instant::now();
        let options = words("check - --prove --solver-seconds 1 --runs 20 --format json");
        let ran = passwright(&[&options[..], &[&solver(script)]].concat(), NEEDLE);
        let entry = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["functions"][0];
        assert!(
            ran.status == 0 && entry["verdict"] == "agrees" && entry["proof"]["result"] == "open",
            "{script}: {ran:?}"
        );
        assert!(start.elapsed() < Duration::from_secs(300), "{script}");
    }
}

#[test]
fn the_runs_come_first() {
    let wrong = "define i8 @src(i8 %x) { ret i8 %x } define i8 @tgt(i8 %x) { ret i8 0 }";
    let ran = passwright(&["check", "-", "--prove", &solver("echo unsat")], wrong);
    assert!(
        ran.status == 1 && ran.stdout.contains("--prove") && !ran.stdout.contains("proved"),
        "{ran:?}"
    );
}

#[test]
fn a_missing_solver_and_a_misplaced_option_are_usage_errors() {
    for (line, cause) in [
        ("check - --prove", "install"),
        ("check - --prove --solver=absent", "can't find the solver"),
        ("check - --prove --solver=", "takes a program"),
        ("check - --solver=z3", "--prove"),
        ("check - --runs 0", "--prove"),
        ("opt - --prove", "--check"),
        ("fuzz -p sccp --prove", "install"),
        ("fuzz -p gen-mux --prove", "needs LLVM IR"),
    ] {
        let ran = run(command().args(words(line)).env("PATH", ""), NEEDLE);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{line}: {ran:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_ends_the_solver() {
    let folder = tempfile::tempdir().unwrap();
    // The solver notes its id, and then signals the command that started it.
    let script = solver("echo $$ > id; kill -TERM $PPID; exec sleep 600");
    std::fs::write(folder.path().join("pair.ll"), NEEDLE).unwrap();
    let mut check = command();
    check
        .current_dir(&folder)
        .args(words("check pair.ll --prove --runs 1 --solver-seconds 600"))
        .arg(script);
    check.output().unwrap();
    let id = std::fs::read_to_string(folder.path().join("id")).unwrap();
    let has_ended = || {
        !std::fs::read_to_string(format!("/proc/{}/stat", id.trim()))
            .is_ok_and(|it| !it.contains(") Z "))
    };
    let deadline = Instant::now() + Duration::from_secs(60);
    while !has_ended() {
        assert!(Instant::now() < deadline, "the solver still runs");
        std::thread::sleep(Duration::from_millis(10));
    }
}
