//! `passwright run --kernel`.

use crate::support::{Ran, passwright};

const KERNELS: &str = include_str!("../interp/kernels.ll");

/// Runs `text` with `options`, and gives the 32-bit words of the buffer called `dumped`.
pub fn launch(text: &str, options: &str, dumped: &str) -> (Ran, Vec<u32>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.bin");
    let dump = format!("{dumped}={}", path.display());
    let mut arguments: Vec<_> = ["run", "-"].into_iter().chain(options.split(' ')).collect();
    arguments.extend(["--dump", &dump].into_iter().filter(|_| !dumped.is_empty()));
    let ran = passwright(&arguments, text);
    let bytes = std::fs::read(path).unwrap_or_default();
    (ran, bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect())
}

#[track_caller]
fn gives(options: &str, dumped: &str, expected: &[u32]) {
    let (ran, words) = launch(KERNELS, options, dumped);
    assert_eq!((ran.status, &ran.stderr[..], &words[..]), (0, "", expected));
}

#[track_caller]
fn fails(text: &str, options: &str, status: i32, phrases: &[&str]) {
    let (ran, _) = launch(text, options, "");
    assert_eq!(ran.status, status, "{}", ran.stderr);
    phrases.iter().for_each(|phrase| assert!(ran.stderr.contains(phrase), "{}", ran.stderr));
}

const SWAP: &str = "--kernel swap --grid 2 --block 4 --arg i32[8]=iota";

#[test]
fn a_barrier_lets_work_items_exchange_values() {
    let swapped = [1, 0, 3, 2, 5, 4, 7, 6];
    gives(&format!("{SWAP} --arg i64=4"), "0", &swapped);
    gives("--kernel swap_dynamic --grid 2 --block 4 --shared 16 --arg i32[8]=iota", "0", &swapped);
}

#[test]
fn removing_a_needed_barrier_is_a_race_with_both_accesses() {
    let phrases = [
        "a data race on byte 4 of @tile",
        "work-item (1, 0, 0) of group (0, 0, 0) writes, and work-item (0, 0, 0)",
        "store i32 %value, ptr addrspace(3) %mine",
        "%swapped = load i32",
    ];
    fails(KERNELS, &format!("{SWAP} --arg i64=0"), 1, &phrases);
}

#[test]
fn two_writes_race_unless_they_agree() {
    let flag = "--kernel flag --grid 2 --block 2 --arg i64[1]=7 --arg";
    gives(&format!("{flag} i64=0"), "0", &[0, 0]);
    fails(KERNELS, &format!("{flag} i64=1"), 1, &["a data race on byte 0 of argument 0"]);
    gives(&format!("{flag} i64=1 --ignore-races"), "0", &[1, 0]);
}

#[test]
fn a_barrier_that_some_miss_is_divergent_unless_cuda_threads_have_returned() {
    let (half, alone) =
        (format!("{SWAP} --arg i64=2"), KERNELS.replace("xor i64 %id, 1", "xor i64 %id, 0"));
    fails(&alone, &half, 1, &["a divergent barrier", "(2, 0, 0) of group (0, 0, 0) has returned"]);
    let cuda = alone.replace("spir64", "nvptx64").replace("spir_kernel", "ptx_kernel");
    assert_eq!(launch(&cuda, &half, "0").1, [0, 1, 2, 3, 4, 5, 6, 7]);
    fails(&cuda, "--kernel two_calls --grid 1 --block 2", 1, &["waits at another"]);
}

#[test]
fn bad_accesses_name_their_object() {
    let short = "--kernel swap --grid 2 --block 4 --arg i32[7]=iota --arg i64=4";
    let phrases = ["out-of-bounds read of 4 bytes at offset 28 of argument 0", "by work-item (3,"];
    fails(KERNELS, short, 1, &phrases);
    let small = "--kernel swap_dynamic --grid 1 --block 4 --shared 12 --arg i32[4]=iota";
    fails(KERNELS, small, 1, &["out-of-bounds write", "the dynamic shared memory"]);
    let unwritten = "--kernel swap_unwritten --grid 1 --block 2 --arg i32[2]=5 --arg local[8]";
    fails(KERNELS, unwritten, 1, &["uninitialised local memory", "byte 4 of argument 1"]);
    let (ran, words) = launch(KERNELS, &format!("{unwritten} --keep-going"), "0");
    assert_eq!((ran.status, ran.stderr.matches("warning").count(), words), (0, 1, vec![0, 0]));
}

#[test]
fn a_thread_that_spins_lets_the_others_run() {
    let spin = "--kernel spin --grid 1 --block 2 --arg i32[1]=0 --arg i32[1]=0";
    gives(spin, "1", &[42]);
    fails(&KERNELS.replace("fence release", ""), spin, 1, &["a data race"]);
}

#[test]
fn lanes_are_in_step_again_after_one_has_spun() {
    let launch = "--kernel spin_then_count --grid 1 --block 2 --arg i32[1]=0 --arg i32[2]=zero";
    gives(&format!("{launch} --ignore-races"), "1", &[40, 40]);
}

#[test]
fn a_warp_barrier_gives_the_lanes_that_are_left() {
    let expected: Vec<_> = [0].into_iter().chain([!1; 31]).chain([0b11; 2]).collect();
    gives("--kernel lanes --grid 1 --block 34 --arg u32[34]=zero", "0", &expected);
}

#[test]
fn structs_vectors_and_variables_reach_the_kernel() {
    let options = "--kernel fields --grid 1 --block 1 --offset 0,5 --work-dim 3 \
        --arg {u8=1;i32[6]=zero;f16x2=9,2} --arg i32x3=7,8,3 --global table=i32[2]=0,4";
    gives(options, "0.0", &[1, 2, 3, 4, 5, 3]);
    gives(options, "table", &[0, 4]);
}

#[test]
fn a_launch_that_does_not_suit_the_kernel_is_a_usage_error() {
    for (options, phrase) in [
        (SWAP.to_owned(), "takes 2 arguments, not 1"),
        (format!("{SWAP} --arg i32=1"), "argument 1 (`waiters`) must have 8 bytes"),
        (format!("{SWAP} --arg f64=1"), "argument 1 (`waiters`) must be an integer"),
        (format!("{SWAP} --arg i64=1 --dump 1=x"), "names no buffer"),
        (format!("{SWAP} --arg i64=1 --global tabel=i32=1"), "did you mean `table`"),
        (format!("{SWAP} --arg i64=1 --global table=i32[3]=1"), "has 8 bytes, not 12"),
        ("--kernel sync --grid 1 --block 1".to_owned(), "not a kernel"),
        ("--kernel two_calls --grid 0 --block 1".to_owned(), "a size is zero"),
        ("--kernel two_calls --grid 1 --block 65537".to_owned(), "at most 65536"),
        ("--kernel two_calls --grid 1,2 --block 1 --work-dim 1".to_owned(), "dimensions"),
        ("--kernel two_calls --grid 4000000000 --block 1 --max-steps 9999".to_owned(), "steps"),
    ] {
        fails(KERNELS, &options, 2, &[phrase]);
    }
}
