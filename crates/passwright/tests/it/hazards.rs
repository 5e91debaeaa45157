//! What `run --kernel` reports about barriers, copies and undefined values, and what it lets pass.

use crate::kernels::launch;

const KERNELS: &str = include_str!("../interp/hazards.ll");

/// Runs one group of four on the words 0 to 3 and `n`, which other options may follow.
fn run(text: &str, kernel: &str, n: &str) -> Result<Vec<u32>, String> {
    let options = format!("--kernel {kernel} --grid 1 --block 4 --arg u32[4]=iota --arg i32={n}");
    match launch(text, &options, "0") {
        (ran, words) if ran.status == 0 => Ok(words),
        (ran, _) if ran.status == 1 => Err(ran.stderr),
        (ran, _) => panic!("{ran:?}"),
    }
}

#[track_caller]
fn reports(outcome: Result<Vec<u32>, String>, phrases: &[&str]) {
    let said = outcome.expect_err("a finding");
    phrases.iter().for_each(|phrase| assert!(said.contains(phrase), "{said}"));
}

#[test]
fn a_barrier_must_fence_the_memory_that_is_shared() {
    assert_eq!(run(KERNELS, "swap", "2").unwrap(), [1, 0, 3, 2]);
    reports(
        run(KERNELS, "swap", "1"),
        &["race on byte 0 of argument 0 (`data`)", "CLK_GLOBAL_MEM_FENCE"],
    );
}

#[test]
fn a_copy_must_be_made_alike_and_waited_for() {
    assert_eq!(run(KERNELS, "reverse", "1").unwrap(), [3, 2, 1, 0]);
    reports(run(KERNELS, "reverse", "0"), &["has not waited for its asynchronous copy to there"]);
    let unlike = KERNELS.replace("%data, i64 4,", "%data, i64 %id,");
    reports(run(&unlike, "reverse", "1"), &["a divergent asynchronous copy", "other arguments"]);
    let unread = KERNELS.replace("%mirror = sub", "ret void\nrest:\n%mirror = sub");
    reports(run(&unread, "reverse", "0"), &["not waited for", "%event = call"]);
    let unordered =
        KERNELS.replace("%event = call", "store i32 9, ptr addrspace(1) %data\n%event = call");
    reports(run(&unordered, "reverse", "1"), &["asynchronously copies from there"]);
}

#[test]
fn a_load_counts_only_if_its_value_is_used() {
    assert_eq!(run(KERNELS, "speculate", "4").unwrap(), [7; 4]);
    let phrases = ["uninitialised local memory", "%loaded = load", "; speculated"];
    reports(run(KERNELS, "speculate", "3"), &phrases);
    let late = KERNELS
        .replace("%wanted = icmp uge i32 %short, %n", "")
        .replace("%doubled = mul", "%wanted = icmp uge i32 %short, %n\n%doubled = mul");
    assert_eq!(run(&late, "speculate", "4").unwrap(), [7; 4]);
    let written = late.replace("; speculated", "\nstore i32 5, ptr addrspace(3) @one");
    assert_eq!(run(&written, "speculate", "4").unwrap(), [7; 4]);
    reports(run(&written, "speculate", "3"), &["a data race on byte 0 of @one"]);
}

#[test]
fn a_shuffle_from_an_absent_lane_counts_only_if_its_value_is_used() {
    assert_eq!(run(KERNELS, "shift", "3").unwrap(), [11, 12, 13, 7]);
    reports(run(KERNELS, "shift", "4"), &["an undefined shuffle: work-item (3,", "%next = call"]);
    assert_eq!(run(KERNELS, "shift", "4 --keep-going").unwrap(), [11, 12, 13, 10]);
}

#[test]
fn a_compare_and_swap_writes_only_if_it_succeeds() {
    assert_eq!(run(KERNELS, "compare", "5").unwrap(), [0, 1, 2, 3]);
    reports(run(KERNELS, "compare", "0"), &["atomically writes"]);
}

#[test]
fn a_volatile_warp_races_or_runs_in_step() {
    reports(run(KERNELS, "spread", "5"), &["a data race"]);
    assert_eq!(run(KERNELS, "spread", "5 --ignore-races").unwrap(), [5, 6, 6, 7]);
}

#[test]
fn a_cast_saturates_and_an_overflow_is_not_dumped() {
    assert_eq!(run(KERNELS, "overflow", "-1").unwrap()[0], 0x8000_0001);
    reports(run(KERNELS, "overflow", "1"), &["byte 0 of a result is poison", "%next = add nsw"]);
}

#[test]
fn arguments_that_do_not_fit_show_the_signature() {
    let signature = |text: &str, options| launch(text, options, "").0.stderr;
    let said = signature(KERNELS, "--kernel swap --grid 1 --block 1 --arg i32=1 --arg i32=1");
    assert!(said.contains("`swap(ptr addrspace(1) data, i32 n)`"), "{said}");
    let said = signature(&ptx(""), "--kernel k --grid 1 --block 1");
    assert!(said.contains("`k(.u64 data, .u32 n)`"), "{said}");
}

/// A kernel in which `%own` is the thread's word of the buffer, and `%cell` its word of `tile`.
fn ptx(body: &str) -> String {
    format!(
        ".version 8.0\n.target sm_80\n.address_size 64
        .shared .align 4 .b32 tile[8];
        .entry k(.param .u64 data, .param .u32 n) {{
          .reg .b32 %t, %n, %cell, %other, %r<3>; .reg .b64 %all, %own; .reg .pred %p;
          ld.param.u64 %all, [data]; ld.param.u32 %n, [n]; mov.u32 %t, %tid.x;
          mad.wide.u32 %own, %t, 4, %all; mov.u32 %cell, tile; mad.lo.u32 %cell, %t, 4, %cell;
          xor.b32 %other, %cell, 4; setp.lt.u32 %p, %t, %n;
          {body}
        }}"
    )
}

#[test]
fn a_copy_in_ptx_must_be_waited_for_by_its_own_thread() {
    let copy = "cp.async.ca.shared.global [%cell], [%own], 4;";
    let second = "cp.async.commit_group; cp.async.ca.shared.global [%cell+16], [%own], 4;";
    let swap = |between: &str| {
        let rest =
            "ld.shared.u32 %r0, [%other]; cp.async.wait_all; bar.sync 0; st.u32 [%own], %r0;";
        run(&ptx(&format!("{copy} {between} {rest}")), "k", "0")
    };
    let with_pending =
        |count| format!("{second} cp.async.commit_group; cp.async.wait_group {count}; bar.sync 0;");
    for right in ["cp.async.wait_all; bar.sync 0;", &with_pending(1)] {
        assert_eq!(swap(right).unwrap(), [1, 0, 3, 2]);
    }
    for unawaited in ["bar.sync 0;", "cp.async.wait_group 0; bar.sync 0;", &with_pending(2)] {
        reports(swap(unawaited), &["has not waited for its asynchronous copy to there"]);
    }
    reports(swap("bar.sync 0; cp.async.wait_all;"), &["a data race on byte 4 of `tile`"]);
    reports(swap("st.u32 [%own], 9;"), &["argument 0 (`data`)", "copy from there"]);
    assert!(run(&ptx(copy), "k", "0").is_ok(), "a thread may end with a prefetch in flight");
}

#[test]
fn undefined_values_in_ptx_count_only_if_they_are_used() {
    let keep = "add.u32 %r1, %r0, 10; selp.u32 %r2, %r1, 7, %p; st.u32 [%own], %r2;";
    let load = ptx(&format!("ld.shared.u32 %r0, [tile]; {keep}"));
    assert_eq!(run(&load, "k", "0").unwrap(), [7; 4]);
    reports(run(&load, "k", "1"), &["uninitialised local memory", "and uses the value"]);
    let written = ptx(&format!("ld.shared.u32 %r0, [tile]; {keep} st.shared.u32 [tile], 5;"));
    assert_eq!(run(&written, "k", "0").unwrap(), [7; 4]);
    reports(run(&written, "k", "1"), &["a data race"]);
    let shuffle = ptx(&format!("shfl.sync.down.b32 %r0, %t, 1, 31, 15; {keep}"));
    assert_eq!(run(&shuffle, "k", "3").unwrap(), [11, 12, 13, 7]);
    reports(run(&shuffle, "k", "4"), &["an undefined shuffle: work-item (3,"]);
}

#[test]
fn a_compare_and_swap_in_ptx_writes_only_if_it_succeeds() {
    let text = ptx("ld.u32 %r0, [%all]; atom.cas.b32 %r1, [%all], %n, 9;");
    assert_eq!(run(&text, "k", "5").unwrap(), [0, 1, 2, 3]);
    reports(run(&text, "k", "0"), &["atomically writes"]);
}
