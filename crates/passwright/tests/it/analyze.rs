//! `passwright analyze`

use crate::support::passwright;

const SHAPES: &str = include_str!("../analyze/shapes.ll");
const ANALYSES: [&str; 7] = ["dom", "postdom", "frontiers", "loops", "cycles", "regions", "alias"];

fn analyze(show: &str, format: &str) -> String {
    let ran = passwright(&["analyze", "-", "--show", show, "--format", format], SHAPES);
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
    ran.stdout
}

#[test]
fn text() {
    insta::assert_snapshot!(
        ANALYSES.map(|show| format!("== {show}\n{}", analyze(show, "text"))).concat()
    );
}

#[test]
fn json() {
    let all = ANALYSES.map(|show| analyze(show, "json"));
    for text in &all {
        assert_eq!(serde_json::from_str::<serde_json::Value>(text).unwrap()["version"], 1);
    }
    insta::assert_snapshot!(all.concat());
}

#[test]
fn dot() {
    insta::assert_snapshot!(analyze("loops", "dot"));
}

#[test]
fn pictures_have_a_box_for_each_block_and_loop() {
    let svg = analyze("cycles", "svg");
    let count = |text| svg.matches(text).count();
    // Two of the 14 edges share their way to `latch`.
    assert_eq!((count("class='block'"), count("rx='6'"), count("<polygon")), (10, 4, 13));
    assert!(svg.contains("in\"&lt;ner&gt;"));
    for svg in ANALYSES.map(|show| analyze(show, "svg")) {
        assert_eq!(svg.matches("<g ").count(), svg.matches("</g>").count());
        assert!(svg.ends_with("</svg>\n") && !svg.contains("NaN") && !svg.contains("inf"));
    }
}

#[test]
fn a_function_is_chosen_by_its_source_name() {
    let ran = passwright(&["analyze", "-", "--show=loops", "--function=tangled"], SHAPES);
    assert!(ran.stdout.starts_with("function _Z7tangledb\n"), "{ran:?}");
    let ran = passwright(&["analyze", "-", "--show=loops", "--function=nestde"], SHAPES);
    assert_eq!(ran.status, 2);
    assert!(ran.stderr.contains("did you mean `nested`?"), "{ran:?}");
}

#[test]
fn a_nest_too_deep_to_draw_is_refused_and_still_listed() {
    let blocks = (0..300)
        .map(|n| format!("b{n}:\n br i1 %c, label %b{}, label %b{}\n", n + 1, n.max(1) - 1));
    let text = format!(
        "define void @f(i1 %c) {{\n br label %b0\n{}b300:\n ret void\n}}",
        String::from_iter(blocks)
    );
    let ran = passwright(&["analyze", "-", "--show=loops", "--format=svg"], &text);
    assert_eq!((ran.status, ran.stdout.as_str()), (2, ""));
    assert!(
        passwright(&["analyze", "-", "--show=loops"], &text).stdout.contains("[298] loop b298")
    );
}

#[test]
fn uniformity() {
    let ran =
        passwright(&["analyze", "-", "--show=uniformity"], include_str!("../analyze/kernel.ll"));
    insta::assert_snapshot!(ran.stderr + &ran.stdout);
}
