use passwright_interp::threads::{Argument, Hazard, Launch};
use passwright_interp::{Limits, Verdict};

use super::{Checker, Failure, Interpreter};
use crate::Module;

/// A kernel in which `%t` is the thread's number, and `%own` the address of its word of the buffer.
fn kernel(declarations: &str, body: &str) -> Module {
    let text = format!(
        ".version 8.0\n.target sm_90\n.address_size 64
        .shared .align 16 .b32 tile[256]; {declarations}
        .entry k(.param .u64 buffer, .param .u32 n) {{
            .reg .b32 %t, %cell, %r<9>; .reg .b64 %base, %own, %d<4>; .reg .pred %p, %q; .reg .f32 %f<4>;
            ld.param.u64 %base, [buffer]; mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %base;
            mov.u32 %cell, tile; mad.lo.u32 %cell, %t, 4, %cell;
            {body}
        }}"
    );
    crate::read(text.as_bytes()).unwrap()
}

/// The buffer after one block of `threads` has run, and what it printed.
fn launch(module: &Module, threads: u32) -> Result<(Vec<u32>, String), Failure> {
    let mut limits = Limits::default();
    limits.steps = 10_000_000;
    let mut interpreter = Interpreter::new(module, module.functions.last().unwrap(), limits);
    let specs = [format!("u32[{threads}]=zero"), "u32=5".into()];
    let arguments =
        specs.map(|spec| interpreter.place(&Argument::parse(&spec, 0).unwrap()).unwrap());
    let mut printed = Vec::new();
    interpreter.launch(&Launch::new(&[1], &[threads]), &arguments, &mut printed)?;
    let bytes: Vec<u8> =
        interpreter.read(arguments[0].buffers[0]).into_iter().map(Option::unwrap).collect();
    let words = bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap()));
    Ok((words.collect(), String::from_utf8(printed).unwrap()))
}

/// Checks what each of `threads` leaves in `%r0`.
#[track_caller]
fn gives(threads: u32, body: &str, expected: impl Fn(u32) -> u32) {
    let (words, _) = launch(&kernel("", &format!("{body}; st.u32 [%own], %r0;")), threads).unwrap();
    assert_eq!(words, (0..threads).map(expected).collect::<Vec<_>>(), "{body}");
}

fn fault(threads: u32, body: &str) -> Failure {
    launch(&kernel("", body), threads).unwrap_err()
}

#[test]
fn lanes_exchange_values() {
    gives(64, "shfl.sync.down.b32 %r0, %t, 3, 31, -1", |t| if t % 32 < 29 { t + 3 } else { t });
    gives(32, "shfl.sync.up.b32 %r0, %t, 2, 0x1800, -1", |t| if t % 8 >= 2 { t - 2 } else { t });
    gives(32, "shfl.sync.idx.b32 %r0, %t, 9, 0x181f, -1", |t| t / 8 * 8 + 1);
    gives(32, "shfl.sync.bfly.b32 _|%p, %t, 16, 15, -1; selp.u32 %r0, 1, 0, %p", |t| t / 16);
    gives(40, "setp.lt.u32 %p, %t, 35; vote.sync.ballot.b32 %r0, !%p, -1", |t| t / 32 * 0xf8);
    gives(6, "shr.u32 %r1, %t, 1; match.any.sync.b32 %r0, %r1, -1", |t| 3 << (t & 6));
    gives(32, "redux.sync.add.u32 %r0, %t, -1", |_| 496);
    gives(3, "elect.sync %r1|%p, -1; selp.u32 %r0, 9, %r1, %p", |t| if t == 0 { 9 } else { 0 });
    let halves = "setp.lt.u32 %p, %t, 2; @%p activemask.b32 %r0; @!%p activemask.b32 %r0";
    gives(5, halves, |t| if t < 2 { 3 } else { 28 });
}

#[test]
fn barriers_count_and_reduce() {
    gives(70, "setp.lt.u32 %p, %t, 50; bar.red.popc.u32 %r0, 0, %p", |_| 50);
    let handover = "setp.lt.u32 %p, %t, 32; mov.u32 %r0, 0;
        @!%p st.shared.u32 [%cell+-128], %t; @!%p bar.arrive 1, 64;
        @%p bar.sync 1, 64; @%p ld.shared.u32 %r0, [%cell]";
    gives(64, handover, |t| if t < 32 { t + 32 } else { 0 });
    gives(4, "st.shared.u32 [%cell], 1; bar.sync 0; atom.shared.add.u32 %r0, [tile], 2", |t| {
        1 + 2 * t
    });
}

#[test]
fn matrices_are_spread_over_a_warp() {
    // The tile's element at row r and column c is 8r + c.
    let tile = "mad.lo.u32 %r1, %t, 0x20002, 0x10000; st.shared.u32 [%cell], %r1; bar.warp.sync -1;
        mov.u32 %r2, tile; mad.lo.u32 %r2, %t, 16, %r2;";
    let transposed = |t| (t % 4 * 16 + t / 4) * 0x10001 + (8 << 16);
    let load = |how| format!("{tile} ldmatrix.sync.aligned.m8n8.x1{how}.shared.b16 {{%r0}}, [%r2]");
    gives(32, &load(""), |t| t * 0x20002 + 0x10000);
    gives(32, &load(".trans"), transposed);
    gives(32, &format!("{tile} movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r1"), transposed);
    let store = "stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%r2], {%r1}; bar.warp.sync -1";
    gives(32, &format!("{tile} {store}; ld.shared.u32 %r0, [%cell]"), transposed);
    // Row r of A holds r + 1 four times and zeros, and column c of B is all c.
    let product = "shr.u32 %r1, %t, 2; mul.lo.u32 %r2, %r1, 0x01010101; add.u32 %r1, %r1, 1;
        mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%r3, %r0}, {%r1}, {%r2}, {0, 100}";
    gives(32, product, |t| 100 + 4 * (t / 4 + 1) * (t % 4 * 2 + 1));
}

#[test]
fn calls_recurse_and_print() {
    let functions = ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
        .global .b8 text[] = {37, 100, 33, 0};
        .func (.reg .b32 out) factorial(.reg .b32 in) {
            .local .b32 kept; .reg .b32 %v; .reg .pred %p; .reg .b64 %f;
            st.local.u32 [kept], in; mov.u32 out, 1; setp.eq.u32 %p, in, 0; @%p ret;
            sub.u32 %v, in, 1; call (out), factorial, (%v); ld.u32 %v, [kept]; mul.lo.u32 out, out, %v;
        }
        .global .u64 functions[2] = {0, factorial};";
    let body = "ld.param.u32 %r1, [n]; ld.global.u64 %d0, [functions+8];
        shape: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (%r0), %d0, (%r1), shape;
        st.u32 [%own], %r0; cvta.global.u64 %d1, text; call (%r1), vprintf, (%d1, %own);";
    assert_eq!(launch(&kernel(functions, body), 1).unwrap(), (vec![120], "120!".into()));
}

#[test]
fn faults_are_told_apart() {
    let hazard = |threads, body| fault(threads, body).fault.map(|fault| fault.hazard);
    let exchange =
        |between| format!("st.shared.u32 [%cell], 1; {between} ld.shared.u32 %r0, [tile];");
    let shuffled = exchange("shfl.sync.idx.b32 %r1, %t, 0, 31, -1;");
    assert_eq!(hazard(2, &shuffled), Some(Hazard::Race));
    assert!(launch(&kernel("", &exchange("bar.warp.sync -1;")), 32).is_ok());
    assert_eq!(
        hazard(1, "ld.shared.u32 %r0, [%cell]; st.u32 [%own], %r0;"),
        Some(Hazard::UninitialisedRead)
    );
    let apart = "setp.eq.u32 %p, %t, 0; @%p bar.sync 0; @!%p bar.sync 0;";
    assert_eq!(hazard(2, apart), Some(Hazard::DivergentBarrier));
    assert!(launch(&kernel("", &apart.replace("bar.", "barrier.")), 2).is_ok());
    for (body, phrase) in [
        ("ld.u32 %r0, [%own+4];", "out-of-bounds read of 4 bytes at offset 4 of argument 0"),
        ("st.shared.u32 [tile+-4], 0;", "write of 4 bytes at offset -4 of `tile`"),
        ("st.shared.u32 [tile+2], 0;", "misaligned"),
        ("@%q ret;", "a guard is uninitialised"),
        ("wgmma.fence.sync.aligned;", "does not support `wgmma.fence.sync.aligned`"),
        ("again: bra again;", "limit on steps"),
    ] {
        let said = fault(1, body).stop.to_string();
        assert!(said.contains(phrase), "{said}");
    }
}

fn verdict(before: &str, after: &str) -> Verdict {
    let [before, after] = [before, after].map(|body| kernel("", body));
    Checker::default().runs(30).modules(&before, &after).remove(0).verdict
}

#[test]
fn a_check_gets_past_guards_and_notices_wrong_rewrites() {
    let guarded = |code| {
        format!(
            "ld.param.u32 %r1, [n]; setp.lt.u32 %p, %r1, 200; @%p ret; ld.u32 %r0, [%own]; {code}; st.u32 [%own], %r0;"
        )
    };
    let double = guarded("add.u32 %r0, %r0, %r0");
    assert_eq!(verdict(&double, &guarded("shl.b32 %r0, %r0, 1")), Verdict::Agrees);
    assert_eq!(verdict(&double, &guarded("shl.b32 %r0, %r0, 2")).keyword(), "differs");

    // A second load gives the same on this schedule, but races with the neighbour's store.
    let reload = |early, late| {
        format!(
            "st.shared.u32 [%cell], 7; xor.b32 %r1, %cell, 4; bar.sync 0; {early} bar.sync 0;
            st.shared.u32 [%cell], 7; {late} st.u32 [%own], %r0;"
        )
    };
    let load = "ld.shared.u32 %r0, [%r1];";
    let Verdict::Differs(found) = verdict(&reload(load, ""), &reload("", load)) else { panic!() };
    assert!(found.after.contains("a data race"), "{found}");
}

#[test]
fn a_check_says_why_it_cannot_judge() {
    let reason = |before: &str, after: &str| match verdict(before, after) {
        Verdict::Inconclusive(why) => why,
        other => panic!("{other:?}"),
    };
    assert!(reason("brkpt; st.u32 [%own], 1;", "brkpt; st.u32 [%own], 2;").contains("`brkpt`"));
    let dead = |value| format!("st.u32 [%own], 1; ret; st.u32 [%own], {value};");
    assert!(reason(&dead(2), &dead(3)).contains("reached the changed code"));
    assert!(reason("st.u32 [%base], %t;", "st.u32 [%base], 0;").contains("data race"));
}

#[test]
fn a_reload_past_the_store_of_a_later_lane_does_not_agree() {
    // Each lane reads its cell, which the next lane then overwrites.
    let with = |early, late| {
        format!(
            "st.shared.u32 [%cell+4], %t; bar.sync 0; {early} st.shared.u32 [%cell], 999; {late}
            st.u32 [%own], %r0;"
        )
    };
    let load = "ld.shared.u32 %r0, [%cell+4];";
    let Verdict::Inconclusive(why) = verdict(&with(load, ""), &with("", load)) else { panic!() };
    assert!(why.starts_with("it differs, but only after a data race"), "{why}");
    assert_eq!(verdict(&with(load, ""), &with(load, "add.u32 %r0, %r0, 0;")), Verdict::Agrees);
}

#[test]
fn made_up_memory_does_not_change_when_a_dead_load_goes() {
    let with = |dead| {
        format!(
            "ld.u32 %r1, [%base+4]; ld.u64 %d0, [%base]; {dead} add.u64 %d1, %base, 8; st.u64 [%d1], %d0;"
        )
    };
    let dead = "ld.u32 %r2, [%base]; setp.eq.u32 %p, %r2, 1; @%p mov.u32 %r3, 0;";
    assert_eq!(verdict(&with(dead), &with("")), Verdict::Agrees);
}

#[test]
fn a_device_function_is_checked_by_its_results() {
    let with = |op| kernel(&format!(".func (.reg .b32 r) f(.reg .b32 a) {{ {op}; }}"), "");
    let verdict =
        |op| Checker::default().modules(&with("add.u32 r, a, a"), &with(op)).remove(0).verdict;
    assert_eq!(verdict("mul.lo.u32 r, a, 2"), Verdict::Agrees);
    assert_eq!(verdict("mul.lo.u32 r, a, a").keyword(), "differs");
}
