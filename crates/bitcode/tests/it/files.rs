//! Whole modules: those that LLVM wrote, and ours.

use passwright_bitcode::{has_summary, read_outline, write, write_with};
use passwright_ir::LlvmVersion;

use crate::{MODERN, SAMPLES, bitcode_of, load};

#[test]
fn every_field_of_debug_information_is_where_llvm_has_it() {
    let text = include_str!("../files/nodes.ll");
    let wanted = passwright_llvm::read(text.as_bytes()).unwrap().to_string();
    assert_eq!(load(include_bytes!("../files/nodes.bc")).unwrap().to_string(), wanted);
    assert_eq!(load(&bitcode_of(text)).unwrap().to_string(), wanted);
}

#[test]
fn a_summary_shows_that_link_time_optimisation_is_to_come() {
    assert!(has_summary(include_bytes!("../files/summary.bc")));
    assert!(!has_summary(include_bytes!("../files/nodes.bc")) && !has_summary(b"no bitcode"));
}

#[test]
fn every_instruction_survives() {
    for text in [MODERN, include_str!("../files/funclets.ll")] {
        let again = load(&bitcode_of(text)).unwrap().to_string();
        // Bitcode has one order for types and for fields, and an up-to-date data layout.
        let code = |text: &str| {
            let is_code =
                |line: &&str| !line.starts_with(['!', '%']) && !line.starts_with("target d");
            text.lines().filter(is_code).collect::<Vec<_>>().join("\n")
        };
        assert_eq!(code(&again), code(text));
    }
}

#[test]
fn each_release_gets_its_own_spelling_back() {
    let spellings = [
        (22, ["captures(none)", "#dbg_value(i32 %1,", "inbounds inrange(-16, 8) ({"]),
        (16, ["nocapture", "call void @llvm.dbg.value(metadata i32 %1,", "i64 0, inrange i32 0,"]),
        (19, ["nocapture", "#dbg_value(i32 %1,", "inrange(-16, 8) ("]),
    ];
    for ((_, bytes), (version, pieces)) in SAMPLES.into_iter().zip(spellings) {
        let module = load(bytes).unwrap();
        let text = module.to_string();
        assert_eq!(module.context().llvm_version().major(), version);
        for piece in pieces.into_iter().chain(["= icmp ne ptr @hook, null", "\"r,!i"]) {
            assert!(
                text.contains(piece) || piece.contains("icmp") && version == 19,
                "{piece}\n{text}"
            );
        }
        assert_eq!(load(&write(&module).unwrap()).unwrap().to_string(), text);
    }
}

#[test]
fn bodies_one_at_a_time_give_the_same_bytes() {
    for (_, bytes) in &SAMPLES[1..] {
        let (outline, bodies) = read_outline(bytes).unwrap();
        let encoded =
            write_with(&outline, |it| bodies.lines(it), || bodies.reader(outline.context()));
        let mut streamed = Vec::new();
        encoded.unwrap().unwrap().write_to(&mut streamed).unwrap();
        assert!(streamed == write(&load(bytes).unwrap()).unwrap());
    }
}

#[test]
fn the_thread_count_does_not_change_the_bytes() {
    let function = |n| {
        format!(
            "define i{n} @f{n}(ptr %p) \"k\"=\"{n}\" {{\n  %v = load i{n}, ptr %p, !note !{{i{n} 1, !{{!\"{n}\"}}}}\n  \
             %w = call i{n} @llvm.ctpop.i{n}(i{n} %v)\n  %x = add i{n} %w, 1\n  ret i{n} %x\n}}\n"
        )
    };
    let text: String = (1..3000).map(function).collect();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| write(&load(&bitcode_of(&text)).unwrap()).unwrap())
    };
    let alone = on(1);
    assert!(on(4) == alone && on(7) == alone);
}

#[test]
fn a_long_chain_of_metadata_needs_no_stack() {
    let chain: String =
        (0..50_000).map(|n| format!("!{n} = !{{!{}}}\n", (n + 1) % 50_000)).collect();
    let text = format!("!chain = !{{!0}}\n\n{chain}");
    assert!(load(&bitcode_of(&text)).unwrap().to_string() == text);
}

#[test]
fn what_bitcode_or_the_release_lacks_is_named() {
    let cases = [
        (
            "!llvm.dbg.x = !{!0}\n!0 = !DIFile(filename: \"\", directory: \"\", line: 1)",
            22,
            "`DIFile` has no field `line`",
        ),
        ("!llvm.dbg.x = !{!0}\n!0 = !DIBasicType(encoding: DW_ATE_new)", 22, "`DW_ATE_new`"),
        ("declare void @f() sanitize_type", 19, "`sanitize_type`"),
    ];
    for (text, version, name) in cases {
        let mut module = passwright_llvm::read(text.as_bytes()).unwrap();
        module.context_mut().set_llvm_version(LlvmVersion::new(version).unwrap());
        let fault = write(&module).unwrap_err();
        assert!(fault.message.contains(name), "{fault}");
    }
}
