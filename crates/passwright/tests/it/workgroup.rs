//! The command line on `workgroup`.

use crate::support::passwright;

const PRELUDE: &str = r#"target triple = "spir64"
declare spir_func i64 @_Z12get_local_idj(i32)
declare spir_func void @_Z7barrierj(i32)
"#;

const COUNT: &str = "define spir_kernel void @k(ptr addrspace(1) %a) {
  %id = call spir_func i64 @_Z12get_local_idj(i32 0)
  %at = getelementptr i64, ptr addrspace(1) %a, i64 %id
  store i64 %id, ptr addrspace(1) %at
  ret void
}
";

#[test]
fn what_cannot_be_converted_is_refused_with_its_place() {
    let with = |text: &str| format!("{PRELUDE}{text}");
    let cases = [
        (
            "workgroup",
            COUNT.replace("call spir_func i64 @_Z12get_local_idj(i32 0)", "add i64 1, 1"),
            ":1:1",
            "--target=spir64",
        ),
        ("workgroup", with("define void @f() { ret void }"), "<stdin>", "defines no kernel"),
        ("workgroup<kernel=other>", with(COUNT), "<stdin>", "it defines `k`"),
        ("workgroup<local-size=0>", with(COUNT), "local-size=0", "1 to 1048576 work-items"),
        (
            "workgroup<local-size=8>",
            with(&COUNT.replace("%a) {", "%a) !reqd_work_group_size !{i32 4, i32 1, i32 1} {")),
            ":4:1",
            "requires groups of 4x1x1, not 8x1x1",
        ),
        (
            "workgroup",
            with(
                "define void @f() {\ncall void @g()\nret void }\ndefine void @g() {\ncall void @f()\nret void }\n\
                  define spir_kernel void @k() {\ncall void @f()\nret void }",
            ),
            ":8:1",
            "recursion can't be inlined: @f calls @g calls @f",
        ),
        (
            "inline",
            "define void @f() {\ncall void @f()\nret void }".into(),
            ":2:1",
            "recursion=keep",
        ),
        (
            "workgroup",
            with(
                "define void @f() {\ncall spir_func void @_Z7barrierj(i32 1)\nret void }\n\
                  define spir_kernel void @k(ptr %p) {\nstore ptr @f, ptr %p\nret void }",
            ),
            ":4:1",
            "is reached through a pointer",
        ),
        (
            "workgroup",
            with(
                "declare void @free(ptr)\ndefine spir_kernel void @k(i32 %n) {\n%p = alloca i8, i32 %n\ncall void @free(ptr %p)\nret void }",
            ),
            ":6:1",
            "can't allocate stack space",
        ),
        (
            "workgroup",
            with(
                "define spir_kernel void @k(ptr %p) {\n%q = getelementptr {i8, i128}, ptr %p, i32 0, i32 1\nstore i8 0, ptr %q\nret void }",
            ),
            ":5:1",
            "has another layout on",
        ),
    ];
    for (pipeline, text, place, message) in cases {
        let ran = passwright(&["opt", "-", "-p", pipeline], &text);
        assert_eq!(ran.status, 2, "{text}");
        assert!(ran.stderr.contains(place) && ran.stderr.contains(message), "{}", ran.stderr);
    }
}

#[test]
fn the_target_options_name_the_cpu() {
    let text = format!("{PRELUDE}{COUNT}");
    let ran = passwright(
        &["opt", "-", "-p", "workgroup", "--target=aarch64-linux-gnu", "--cpu=neoverse-n1"],
        &text,
    );
    for part in [
        "target triple = \"aarch64-linux-gnu\"",
        "-n32:64-S128-Fn32",
        "\"target-cpu\"=\"neoverse-n1\"",
    ] {
        assert!(ran.stdout.contains(part), "{}{}", ran.stdout, ran.stderr);
    }
    let ran = passwright(&["opt", "-", "-p", "workgroup", "--target=armv7-linux-gnueabihf"], &text);
    assert!(ran.status == 2 && ran.stderr.contains("64-bit"), "{}", ran.stderr);
}

#[test]
fn a_check_compares_the_kernel_with_its_function() {
    let text = format!("{PRELUDE}{COUNT}");
    let launch = [
        "run",
        "-",
        "--kernel",
        "k",
        "--grid",
        "1",
        "--block",
        "5",
        "--arg",
        "i64[5]=zero",
        "--check",
    ];
    let ran = passwright(&launch, &text);
    assert_eq!((ran.status, ran.stderr.matches(": 1 agree,").count()), (0, 2), "{}", ran.stderr);

    let good = passwright(&["opt", "-", "-p", "workgroup<local-size=4;lanes=1>", "--check"], &text);
    assert!(good.stderr.contains("1 agree,"), "{}", good.stderr);
    let folder = tempfile::tempdir().unwrap();
    let wrong = folder.path().join("wrong.ll");
    std::fs::write(&wrong, good.stdout.replace("store i64 %x", "store i64 1")).unwrap();
    let ran = passwright(&["check", "-", wrong.to_str().unwrap()], &text);
    assert!(
        ran.status == 1 && ran.stdout.contains("leaves 0x01 at byte 0 of argument 0"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_check_makes_up_structs_with_vectors_and_halves() {
    let parameters =
        "ptr byval({i32, <4 x float>, half, [3 x i8]}) %s, <3 x i16> %v, ptr addrspace(1) %a";
    let text =
        format!("{PRELUDE}{}", COUNT.replace("ptr addrspace(1) %a)", &format!("{parameters})")));
    let ran = passwright(&["opt", "-", "-p", "workgroup", "--check", "--runs=256"], &text);
    assert!(ran.stderr.contains("1 agree,"), "{}", ran.stderr);
}

#[test]
fn no_loop_ends_where_a_work_item_may_hold_a_lock() {
    let text = format!(
        "{PRELUDE}define spir_kernel void @k(ptr addrspace(1) %lock, i1 %waits) {{
        entry:
          br label %spin
        spin:
          %old = atomicrmw xchg ptr addrspace(1) %lock, i32 1 acquire
          %is.held = icmp ne i32 %old, 0
          br i1 %is.held, label %spin, label %locked
        locked:
          br i1 %waits, label %wait, label %leave
        wait:
          store atomic i32 0, ptr addrspace(1) %lock release, align 4
          call spir_func void @_Z7barrierj(i32 1)
          ret void
        leave:
          store atomic i32 0, ptr addrspace(1) %lock release, align 4
          ret void
        }}"
    );
    let ran =
        passwright(&["opt", "-", "-p", "workgroup", "--check", "--runs=256", "--remarks"], &text);
    assert!(
        ran.stderr.contains("1 agree,") && ran.stderr.contains("may hold a lock"),
        "{}",
        ran.stderr
    );
}

/// Fresh memory is `undef`, which a mask makes 0. The poison of an earlier turn would stay poison.
#[test]
fn no_turn_sees_the_poison_that_the_last_one_left() {
    let barrier = "call spir_func void @_Z7barrierj(i32 1)";
    let start = "call void @llvm.lifetime.start.p0(ptr %slot)";
    // Work-items take turns, then groups do, and then the lifetimes of one slot.
    for (first, between, rounds) in [("", "", 1), ("", barrier, 1), (start, "", 2)] {
        let text = format!(
            "{PRELUDE}
            define spir_kernel void @k(ptr addrspace(1) %out) {{
            entry:
              %slot = alloca [64 x i64]
              %id = call spir_func i64 @_Z12get_local_idj(i32 0)
              %none = lshr i64 %id, 20
              br label %round
            round:
              %count = phi i32 [ 1, %entry ], [ %next, %round ]
              {first}
              %at = getelementptr i64, ptr %slot, i64 %none
              %old = load i64, ptr %at
              {between}
              store i64 poison, ptr %at
              %zero = and i64 %old, %none
              %to = getelementptr i64, ptr addrspace(1) %out, i64 %id
              store i64 %zero, ptr addrspace(1) %to
              %next = add i32 %count, 1
              %again = icmp ult i32 %count, {rounds}
              br i1 %again, label %round, label %done
            done:
              ret void
            }}"
        );
        let ran = passwright(
            &["opt", "-", "-p", "workgroup<local-size=2>", "--check", "--runs=64"],
            &text,
        );
        assert!(ran.stderr.contains("1 agree,"), "{first} {between}: {}", ran.stderr);
    }
}

#[test]
fn a_second_lifetime_outside_a_loop_starts_fresh() {
    let text = format!(
        "{PRELUDE}define spir_kernel void @k(ptr addrspace(1) %out) {{
          %slot = alloca [64 x i64]
          %id = call spir_func i64 @_Z12get_local_idj(i32 0)
          %none = lshr i64 %id, 20
          %at = getelementptr i64, ptr %slot, i64 %none
          call void @llvm.lifetime.start.p0(ptr %slot)
          store i64 poison, ptr %at
          call void @llvm.lifetime.end.p0(ptr %slot)
          call void @llvm.lifetime.start.p0(ptr %slot)
          %old = load i64, ptr %at
          %zero = and i64 %old, %none
          %to = getelementptr i64, ptr addrspace(1) %out, i64 %id
          store i64 %zero, ptr addrspace(1) %to
          ret void
        }}"
    );
    let ran = passwright(&["opt", "-", "-p", "workgroup<local-size=2>", "--check"], &text);
    assert!(ran.stderr.contains("1 agree,"), "{}", ran.stderr);
}
