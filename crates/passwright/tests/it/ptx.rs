//! The command line on PTX.

use serde_json::{Value, json};

use crate::support::passwright;

const KERNEL: &str = r#"// A comment comes first.
.version 8.0
.target sm_80
.address_size 64
.file 1 "k.cu"
.shared .b32 a[256];
.shared .b32 b[256];
.entry k(.param .u32 n) .maxntid 128 {
    .reg .b32 %r<6>;
    .reg .pred %p;
    ld.param.u32 %r0, [n];
    .loc 1 7 0
    mov.u32 %r1, %tid.x;
    mov.u32 %r2, a;
    mad.lo.u32 %r2, %r1, 4, %r2;
    .loc 1 8 0
    mov.u32 %r3, 0;
again:
    st.shared.u32 [%r2], %r3;
    ld.shared.u16 %r4, [%r2+2];
    ld.shared.u32 %r5, [%r2+4];
    st.shared.u32 [b], %r0;
    add.u32 %r3, %r3, 1;
    setp.lt.u32 %p, %r3, %r1;
    @%p bra again;
done:
    add.u32 %r5, %r3, %r4;
}"#;

fn analysis(name: &str) -> Value {
    let ran = passwright(&["analyze", "-", "--show", name, "--format", "json"], KERNEL);
    serde_json::from_str::<Value>(&ran.stdout).unwrap()["functions"][0].take()
}

#[test]
fn the_graph_and_the_addresses_are_analysed() {
    assert_eq!(analysis("dom")["idom"], json!({ "0": null, "again": "0", "done": "again" }));
    let pairs = analysis("alias")["pairs"].take();
    let overlapping: Vec<_> =
        pairs.as_array().unwrap().iter().filter(|pair| pair[2] != "no").collect();
    assert_eq!(overlapping, [&json!([1, 2, "partial"])]);
}

#[test]
fn pressure_names_the_source_lines() {
    assert_eq!(analysis("pressure")["peak"], 5);
    let text = passwright(&["analyze", "-", "--show", "pressure"], KERNEL).stdout;
    assert!(text.contains("2  k.cu:7: %r1 %r2\n") && text.contains("1  line 11: %r0\n"), "{text}");
}

#[test]
fn a_counter_varies_only_after_the_loop_that_threads_leave_apart() {
    let found = analysis("uniformity");
    assert_eq!(found["divergent_branches"], json!(["again"]));
    let values = found["values"].as_array().unwrap();
    let variation = |name, block| {
        &values.iter().find(|value| value["name"] == name && value["block"] == block).unwrap()["variation"]
    };
    assert_eq!(
        [variation("r0", "0"), variation("r3", "again"), variation("r5", "done")],
        ["uniform", "uniform", "varying"]
    );
}

#[test]
fn bad_options_are_refused() {
    for (pipeline, message) in [
        ("specialize<kernel=g>", "no kernel called `g`"),
        ("specialize<param.1=2>", "there is no `param.1`"),
        ("specialize<param.0=4294967296>", "no value of this parameter's type"),
        ("specialize<param.0=1.5>", "no value of this parameter's type"),
        ("specialize<ntid=16x16>", "over this kernel's limit of 128 threads"),
        ("specialize<ntid=0>", "is not between"),
        ("remat-shared<all=1>", "with no value"),
        ("sccp", "`sccp` runs on LLVM IR, not on PTX"),
    ] {
        let ran = passwright(&["opt", "-", "-p", pipeline], KERNEL);
        assert!(ran.status == 2 && ran.stderr.contains(message), "{pipeline}: {ran:?}");
    }
}

#[test]
fn tune_says_when_it_cannot_run_ptxas() {
    let folder = tempfile::tempdir().unwrap();
    let ran = passwright(
        &["tune", "-", "--ptxas", folder.path().join("ptxas").to_str().unwrap()],
        KERNEL,
    );
    assert!(
        ran.status == 2 && ran.stderr.contains("can't run") && ran.stdout.is_empty(),
        "{ran:?}"
    );
}

#[test]
fn tune_refuses_an_architecture_whose_limits_it_lacks() {
    let ran = passwright(&["tune", "-", "--ptxas", "unused", "--arch", "sm_91"], KERNEL);
    assert!(ran.status == 2 && ran.stderr.contains("`sm_91` are not known"), "{ran:?}");
}

/// Writes a shell script.
#[cfg(unix)]
fn script(path: &std::path::Path, text: &str) -> String {
    // Another thread's child may inherit a file that we have open, and it then can't be run.
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0"; chmod +x "$0""#]).arg(path).arg(text);
    assert!(shell.status().unwrap().success());
    path.to_str().unwrap().into()
}

#[cfg(unix)]
#[test]
fn a_tool_that_prints_without_end_is_stopped() {
    let folder = tempfile::tempdir().unwrap();
    let endless = script(&folder.path().join("tool"), "exec yes >&2");
    for command in [&["tune", "-", "--ptxas", &endless][..], &["nvcc", "--", &endless, "k.cu"]] {
        let ran = passwright(command, KERNEL);
        assert!(ran.status == 2 && ran.stderr.contains("64 MiB"), "{ran:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_leaves_no_temporary_file() {
    use std::os::unix::process::ExitStatusExt;

    let [folder, temporary] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let tool = r#"[ "$1" = -v ] || : >"$TMPDIR/own"; kill -TERM $PPID; exec sleep 60"#;
    let tool = script(&folder.path().join("tool"), tool);
    std::fs::write(folder.path().join("k.ptx"), KERNEL).unwrap();
    for words in [&["tune", "k.ptx", "--ptxas", &tool][..], &["nvcc", "--", &tool, "k.cu"]] {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_passwright"));
        command.args(words).current_dir(&folder).env("TMPDIR", temporary.path());
        assert_eq!(command.output().unwrap().status.signal(), Some(15), "{words:?}");
        assert_eq!(temporary.path().read_dir().unwrap().count(), 0, "{words:?}");
    }
}

#[test]
fn specialize_says_which_kernels_it_fixed_unless_one_is_named() {
    let module = format!("{KERNEL}\n.entry _Z5otheri(.param .u32 n) {{ ret; }}");
    let run = |pipeline| passwright(&["opt", "-", "-p", pipeline], &module);
    let ran = run("specialize<param.0=2>");
    assert!(ran.stderr.contains("fixed 2 kernels: `k`, `_Z5otheri`"), "{ran:?}");
    assert_eq!(ran.stdout.matches("trap;").count(), 2);
    for pipeline in ["specialize<kernel=_Z5otheri;param.0=2>", "specialize<kernel=other;param.0=2>"]
    {
        let ran = run(pipeline);
        assert!(ran.stderr.is_empty() && ran.stdout.matches("trap;").count() == 1, "{ran:?}");
    }
}
