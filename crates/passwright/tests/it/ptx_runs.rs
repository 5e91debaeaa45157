//! `run`, `check`, `reduce` and `fuzz` on PTX.

use crate::kernels::launch;
use crate::support::passwright;

const REVERSE: &str = ".version 8.0
.target sm_80
.address_size 64
.file 1 \"reverse.cu\"
.const .u32 bias;
.extern .shared .align 4 .b8 tile[];
.entry reverse(.param .u64 data, .param .u32 last) {
  .reg .b32 %r<6>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [data];
  ld.param.u32 %r0, [last];
  mov.u32 %r1, %tid.x;
  mad.wide.u32 %rd1, %r1, 4, %rd0;
  ld.global.u32 %r2, [%rd1];
  mov.u32 %r3, tile;
  mad.lo.u32 %r4, %r1, 4, %r3;
  .loc 1 7 3
  st.shared.u32 [%r4], %r2;
  bar.sync 0;
  xor.b32 %r1, %r0, %r1;
  mad.lo.u32 %r4, %r1, 4, %r3;
  .loc 1 9 5
  ld.shared.u32 %r2, [%r4];
  ld.const.u32 %r5, [bias];
  add.u32 %r2, %r2, %r5;
  st.global.u32 [%rd1], %r2;
}
";

#[test]
fn a_kernel_runs_and_a_race_shows_both_source_lines() {
    let options = "--kernel reverse --grid 1 --block 4 --shared 16 --arg u32[4]=iota u32=3 --global bias=u32=10";
    assert_eq!(launch(REVERSE, options, "0").1, [13, 12, 11, 10]);
    let (ran, _) = launch(&REVERSE.replace("bar.sync 0;", ""), options, "");
    let phrases = ["a data race", "(reverse.cu:7:3)", "(reverse.cu:9:5)"];
    assert!(ran.status == 1 && phrases.iter().all(|phrase| ran.stderr.contains(phrase)), "{ran:?}");
    let (ran, _) = launch(&REVERSE.replace("bar.sync 0", "brkpt"), options, "");
    assert!(ran.status == 2 && ran.stderr.contains("`brkpt`"), "{ran:?}");
}

#[test]
fn a_specialized_kernel_agrees_only_under_its_precondition() {
    let pass = "specialize<param.1=3;ntid=4>";
    let ran = passwright(&["opt", "-", "-p", pass, "--check"], REVERSE);
    assert!(ran.status == 0 && ran.stderr.contains("1 agree, 0 differ"), "{ran:?}");
    let folder = tempfile::tempdir().unwrap();
    let after = folder.path().join("after.ptx");
    std::fs::write(&after, ran.stdout).unwrap();
    let check = |more: &[&str]| {
        passwright(&[&["check", "-", after.to_str().unwrap()], more].concat(), REVERSE)
    };
    assert_eq!((check(&[]).status, check(&["--assume", pass]).status), (1, 0));
}

#[test]
fn a_specialized_kernel_runs_on_no_other_launch() {
    let fixed = passwright(&["opt", "-", "-p", "specialize<param.1=3;ntid=4>"], REVERSE).stdout;
    let run = |block: u32, last: u32| {
        let options = "--kernel reverse --grid 1 --shared 32 --global bias=u32=0 --arg u32[8]=iota";
        launch(&fixed, &format!("{options} u32={last} --block {block}"), "").0.status
    };
    assert_eq!([run(4, 3), run(4, 1), run(8, 3)], [0, 134, 2]);
}

#[test]
fn a_module_shrinks_to_what_the_test_needs() {
    let ran = passwright(&["reduce", "-", "--test", "grep -q ld.const"], REVERSE);
    assert!(ran.stderr.contains("reduced 15 instructions to 1"), "{ran:?}");
    assert!(ran.stdout.contains("bias") && !ran.stdout.contains("tile"), "{ran:?}");
}

#[test]
fn fuzzing_refuses_options_that_suit_no_generated_kernel() {
    let ran = passwright(&["fuzz", "-p", "specialize<param.9=1>"], "");
    assert!(ran.status == 2 && ran.stderr.contains("two pointers"), "{ran:?}");
}
