//! Whole modules, from `tests/texts`. The round-trip judge shows the same files to LLVM.

use crate::reprint;

const MODERN: &str = include_str!("../texts/modern.ll");

#[test]
fn text_in_our_own_layout_is_printed_as_it_was() {
    assert_eq!(reprint(MODERN), MODERN);
    let funclets = include_str!("../texts/funclets.ll");
    assert_eq!(reprint(funclets), funclets);
}

#[test]
fn older_text_is_upgraded() {
    insta::assert_snapshot!(reprint(include_str!("../texts/older.ll")));
}

#[test]
fn layout_does_not_matter() {
    let variants = [
        MODERN.replace('\n', "\r\n"),
        MODERN.replace("\n  ", "\n"),
        MODERN.replace("\n  ", "\n\t"),
        MODERN.replace('\n', " "),
        MODERN.replace('\n', "\n "),
        MODERN.replace('\n', " ; } \" comment\n"),
        MODERN.replace('\n', " /*\n}\ndefine */\n"),
        format!("\u{feff}{}", MODERN.trim_end()),
    ];
    for (index, variant) in variants.iter().enumerate() {
        assert_eq!(reprint(variant), MODERN, "variant {index}");
    }
    assert_eq!(reprint([b"; \xff\xfe\n", MODERN.as_bytes()].concat()), MODERN);
}

#[test]
fn no_prefix_of_a_module_panics() {
    for end in 0..MODERN.len() {
        if let Err(error) = crate::load(&MODERN.as_bytes()[..end]) {
            assert!(
                error.position.offset().is_some_and(|offset| offset <= end),
                "{end}: {error:?}"
            );
        }
    }
}

#[test]
fn the_thread_count_does_not_change_the_output() {
    let function = |n| {
        format!(
            "define i{n} @f{n}(ptr %p) \"k\"=\"{n}\" {{\n  %v = load i{n}, ptr %p, !note !{{i{n} 1, !{{!\"{n}\"}}}}\n  \
         %w = call i{n} @llvm.ctpop.i{n}(i{n} %v)\n  ret i{n} %w\n}}\n"
        )
    };
    let text: String = (1..4000).map(function).collect();
    let on = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| reprint(&text))
    };
    let alone = on(1);
    assert_eq!(on(4), alone);
    assert_eq!(on(7), alone);
}

#[test]
fn huge_declarations_cost_nothing() {
    let text = "@big = global [4000000000 x i64] zeroinitializer\n@wide = global i8388608 -1\n";
    assert_eq!(reprint(text), text);
    let sparse = "define i8 @f(i8 %4000000000) {\n  ret i8 %4000000000, !a !4000000000\n}\n!4000000000 = !{}";
    assert_eq!(reprint(sparse), "define i8 @f(i8 %0) {\n  ret i8 %0, !a !0\n}\n\n!0 = !{}\n");
}

#[test]
fn a_long_chain_of_metadata_needs_no_stack() {
    let chain: String =
        (0..100_000).map(|n| format!("!{n} = !{{!{}}}\n", (n + 1) % 100_000)).collect();
    let text = format!("!chain = !{{!0}}\n\n{chain}");
    assert!(reprint(&text) == text);
}
