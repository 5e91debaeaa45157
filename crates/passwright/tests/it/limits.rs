//! The limits of `docs/limits.md`. On Linux, each command runs in 2 GiB of address space.

use crate::support::{Ran, words};

/// Far deeper than any stack would allow.
const DEEP: usize = 30_000;
const HUGE: &str = "[4000000000 x i64]";
const LAUNCH: &str = "run - --kernel src --grid 1 --block 1 --arg u32[4]=zero";

fn capped(line: &str, text: &str) -> Ran {
    #[cfg(target_os = "linux")]
    return crate::support::passwright_after("ulimit -v 2097152", &words(line), text);
    #[cfg(not(target_os = "linux"))]
    crate::support::passwright(&words(line), text)
}

fn assert_refused(line: &str, text: &str, limit: &str) {
    let ran = capped(line, text);
    assert!(ran.status == 2 && ran.stderr.contains(limit), "{line}, {limit}: {ran:?}");
}

/// `items`, a `main` that runs `body`, and a pair of functions with it for `check`.
fn ir(items: &str, body: &str) -> String {
    format!(
        "{items}
        define void @src() {{ {body}\n ret void }}
        define void @tgt() {{ %idle = add i8 1, 1\n {body}\n ret void }}
        define i32 @main() {{ call void @src()  ret i32 0 }}"
    )
}

/// The same for PTX, where `%out` points at a buffer.
fn ptx(items: &str, body: &str) -> String {
    let kernel = |name, more| {
        format!(
            ".entry {name}(.param .u64 p) {{ .reg .b64 %out; ld.param.u64 %out, [p];
             {more} {body} st.global.u32 [%out], 1; ret; }}"
        )
    };
    let (src, tgt) = (kernel("src", ""), kernel("tgt", "add.u64 %out, %out, 0;"));
    format!(".version 8.0 .target sm_80 .address_size 64\n{items}\n{src}\n{tgt}")
}

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), middle, &close.repeat(depth)].concat()
}

/// `link` of each number below `length` and the next.
fn chain(length: usize, link: impl Fn(usize, usize) -> String) -> String {
    (0..length).rev().map(|number| link(number, number + 1) + "\n").collect()
}

#[test]
fn every_command_names_the_limit_that_a_text_is_past() {
    let named_types = chain(600, |a, b| format!("%t{a} = type {{ %t{b} }}"));
    let offsets = nested("getelementptr (i8, ptr ", "@g", ", i64 1)", DEEP);
    let shuffle = "shufflevector <2 x i8> poison, <2 x i8> poison, <16385 x i32> zeroinitializer";
    let dimensions = nested("[1 x ", "i8", "]", DEEP);
    for (text, limit) in [
        (format!("@g = external global {dimensions}"), "limit of 256 levels"),
        (format!("@g = global ptr {offsets}"), "limit of 256 levels"),
        (format!("!0 = {}", nested("!{", "", "}", DEEP)), "limit of 256 levels"),
        (format!("{named_types} %t600 = type {{ i8 }}"), "limit of 512 levels"),
        ("@g = global i8388609 0".into(), "8388608 bits"),
        (format!("@g = global i8388608 {}", "9".repeat(100_001)), "limit of 100000 digits"),
        ("@g = external global <1048577 x i8>".into(), "1048576 lanes"),
        (ir("", shuffle), "16384"),
        (ptx("", &nested("{", "", "}", DEEP)), "over 256 deep"),
        (ptx(&format!(".global .u32 g = {};", nested("(", "1", ")", DEEP)), ""), "over 256 deep"),
        (ptx("", &format!("mov.u64 %out, {}1;", "-~".repeat(DEEP))), "over 256 deep"),
        (ptx("", ".reg .b32 %r<4294967296>;"), "32 bits"),
    ] {
        for line in ["opt -", "analyze - --show dom", "check -", "run -", "reduce - --test true"] {
            assert_refused(line, &text, limit);
        }
    }
}

/// Other systems may give the empty file all its blocks.
#[cfg(target_os = "linux")]
#[test]
fn an_input_over_the_limit_is_not_read() {
    for extension in [".ll", ".ptx", ".mir"] {
        let file = tempfile::NamedTempFile::with_suffix(extension).unwrap();
        file.as_file().set_len((1 << 30) + 1).unwrap();
        let ran = crate::support::passwright(&["opt", file.path().to_str().unwrap()], "");
        assert!(ran.status == 2 && ran.stderr.contains("over the limit of 1 GiB"), "{ran:?}");
    }
}

#[test]
fn a_run_names_the_limit_that_it_reaches() {
    let endless = ir("", "br label %l  l: br label %l  never:");
    assert_refused("run - --max-steps 100000", &endless, "raise it with --max-steps");
    let leak = "br label %l  l: call ptr @malloc(i64 999)  br label %l  never:";
    let leak = ir("declare ptr @malloc(i64)", leak);
    assert_refused("run - --max-memory 16", &leak, "raise it with --max-memory");
    let fill = "call void @llvm.memset.p0.i64(ptr @g, i8 1, i64 32000000000, i1 false)";
    assert_refused("run -", &ir(&format!("@g = global {HUGE} zeroinitializer"), fill), "on memory");
    assert_refused("run -", &ir("", "call void @src()"), "raise it with --max-depth");
    let whole = format!("%slot = alloca {HUGE}  %all = load {HUGE}, ptr %slot");
    assert_refused("run -", &ir("", &whole), "over 65536 words or 128 levels");

    assert_refused(&format!("{LAUNCH} --max-steps 999"), &ptx("", "l: bra l;"), "on steps");
    assert_refused(LAUNCH, &ptx(".func f() { call f; ret; }", "call f;"), "on call depth");
    for (declaration, limit) in [
        (".shared .b8 s[4000000000];", "limit of 2147483648 bytes"),
        (".local .b8 s[4000000000][2];", "limit of 4294967296 bytes"),
        (".global .b64 s[4000000000][4000000000][4000000000];", "limit of 17592186044416 bytes"),
    ] {
        assert_refused(LAUNCH, &ptx("", &format!("{declaration} mov.u64 %out, s;")), limit);
    }
}

#[test]
fn a_launch_names_the_limit_that_it_is_past() {
    let opencl = "target triple = \"spir64\"
        define spir_kernel void @src(ptr addrspace(1) %out) { ret void }";
    for text in [opencl, &ptx("", "")] {
        for (options, limit) in [
            ("--grid 1 --block 65537", "at most 65536 work-items"),
            ("--grid 65536,65536 --block 1", "at most 4294967295 groups"),
            ("--grid 4294967296 --block 1", "limit of 4294967295"),
            ("--grid 4000000000 --block 1 --arg u32[1]=zero --max-steps 9999", "on steps"),
            ("--grid 1 --block 1 --arg f32[4000000000]=zero", "limit of 268435456 bytes"),
            ("--grid 1 --block 1 --arg {i8=1}[200000000]", "limit of 268435456 bytes"),
            ("--grid 1 --block 1 --arg u8[200000000]=zero u8[200000000]=zero", "together"),
            ("--grid 1 --block 1 --arg u64[99999]=random --max-memory 1", "on memory"),
        ] {
            assert_refused(&format!("run - --kernel src {options}"), text, limit);
        }
        let unused = "--grid 1 --block 1 --arg u8[200000000]=zero --max-memory 16";
        let ran = capped(&format!("run - --kernel src {unused}"), text);
        assert_eq!(ran.status, 0, "{ran:?}");
    }
}

/// Runs each command that takes `text`, and expects no complaint.
fn assert_all_work(text: &str, passes: &str, run: &str) {
    let opt = format!("opt - -p {passes}");
    for line in [&opt, "analyze - --show dom", "check - --runs 8", run] {
        let ran = capped(line, text);
        // A check may find that it can't afford to run something.
        let is_fine = ran.status == 0 || ran.status == 3 && line.starts_with("check");
        assert!(is_fine, "{line} on {text:.200}: {}: {}", ran.status, ran.stderr);
    }
}

#[test]
fn something_huge_costs_only_what_is_used() {
    let touch = "%last = getelementptr i64, ptr %all, i64 3999999999  store i64 1, ptr %last";
    let global = format!("%all = getelementptr i8, ptr @g, i64 0  {touch}");
    let splats = chain(600, |n, _| format!("@v{n} = global <1048576 x i64> splat (i64 {n})"));
    let numbered = "!named = !{!2000000000}  !2000000000 = !{}  @2000000000 = global i8 0
        attributes #2000000000 = { nounwind }  %2000000000 = type { i8 }";
    let doubled = chain(100, |a, b| format!("%t{a} = type {{ %t{b}, %t{b} }}"));
    for text in [
        ir(&format!("@g = global {HUGE} zeroinitializer"), &global),
        ir(&format!("@g = global {{ i8, {HUGE} }} {{ i8 1, {HUGE} zeroinitializer }}"), &global),
        ir("", &format!("%all = alloca {HUGE}  {touch}")),
        ir(
            "declare ptr @malloc(i64)",
            &format!("%all = call ptr @malloc(i64 32000000000) {touch}"),
        ),
        ir(&splats, ""),
        ir(&chain(3000, |n, _| format!("@w{n} = global i8388608 -{n}")), ""),
        ir(numbered, "br label %2000000000  2000000000: %2000000001 = add i8 1, 1"),
        ir(&format!("{doubled} %t100 = type {{}}"), "%s = alloca %t0  %x = load %t0, ptr %s"),
    ] {
        assert_all_work(&text, "mem2reg,sccp,osr,adce,simplifycfg", "run - --max-memory 16");
        #[cfg(unix)]
        assert_eq!(capped("reduce - --test true", &text).status, 0);
    }
    for text in [
        ptx("", ".reg .b32 %r<2000000000>; mov.u32 %r1999999999, 1;"),
        ptx(".global .u64 g[4000000000] = {1};", "st.global.u64 [g+8], 1;"),
        ptx("", ".shared .u32 s[500000000]; st.shared.u32 [s+1999999996], 1;"),
        ptx("", ".local .u32 s[500000000]; st.local.u32 [s+1999999996], 1;"),
        ptx(".file 2000000000 \"k.cu\"", ".loc 2000000000 2000000000 1\n"),
    ] {
        assert_all_work(&text, "const-prop,remat", &format!("{LAUNCH} --max-memory 16"));
    }
    let function = |name| format!("---\nname: {name}\nbody: |\n  bb.0:\n  bb.2000000000:\n");
    assert_all_work(&["src", "tgt"].map(function).concat(), "gen-mux", "opt -");
}

#[test]
fn long_chains_overflow_no_stack() {
    let nodes = chain(DEEP, |a, b| format!("!{a} = !{{!{b}}}"));
    let calls = chain(DEEP, |a, b| format!("define void @f{a}() {{ call void @f{b}() ret void }}"));
    let pointers = chain(DEEP, |a, b| format!("@g{a} = constant ptr @g{b}"));
    for text in [
        ir(&format!("{nodes} !{DEEP} = !{{}}"), "%slot = alloca i8, !note !0"),
        ir(&format!("{calls} define void @f{DEEP}() {{ ret void }}"), "call void @f0()"),
        ir(&format!("{pointers} @g{DEEP} = global i8 0"), "%p = load volatile ptr, ptr @g0"),
        ir(&format!("@g = global i8{} null", "()*".repeat(DEEP)), ""),
        ir(&format!("@g = global {} zeroinitializer", nested("[1 x ", "i8", "]", 250)), ""),
    ] {
        assert_all_work(&text, "mem2reg,sccp,adce,simplifycfg", "run -");
    }
    let calls = chain(DEEP, |a, b| format!(".func f{a}() {{ call f{b}; ret; }}"));
    let table = format!(".global .u32 g{} = {};", "[1]".repeat(DEEP), nested("{", "1", "}", DEEP));
    for text in [
        ptx(&format!(".func f{DEEP}() {{ ret; }} {calls}"), "call f0;"),
        ptx(&table, "st.global.u32 [g], 1;"),
        ptx("", &nested("{", "", "}", 250)),
        ptx("", &format!("add.u64 %out, %out, {}0;", "0+".repeat(DEEP))),
    ] {
        assert_all_work(&text, "const-prop,remat", LAUNCH);
    }
    let memory = nested("(", "", ")", DEEP);
    let function = |name| {
        format!("---\nname: {name}\nbody: |\n  bb.0:\n    $r0 = L2_loadri_io $r0, 0 :: {memory}\n")
    };
    assert_all_work(&["src", "tgt"].map(function).concat(), "gen-mux", "opt -");
}

#[test]
fn a_check_makes_fewer_runs_with_a_huge_argument() {
    let function = |name, extra| {
        format!(
            "define <9000 x i8> @{name}(<9000 x i8> noundef %x) {{ {extra} ret <9000 x i8> %x }}\n"
        )
    };
    let text = function("src", "") + &function("tgt", "%y = add i8 1, 1");
    let ran = crate::support::passwright(&["check", "-", "--format=json"], &text);
    let document: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    let runs = document["functions"][0]["runs"].as_u64().unwrap();
    assert!((1..200).contains(&runs), "{document}");
}
