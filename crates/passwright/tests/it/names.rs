//! Names that the user misspells, and names in the input that look like markup or commands.

use crate::support::{passwright, words};

const KERNELS: &str = r#"target triple = "spir64"
define spir_kernel void @other() { ret void }
define spir_kernel void @_Z7softmaxv() { ret void }"#;

const PTX: &str = ".version 8.0 .target sm_80 .address_size 64
.entry other() { ret; }
.entry softmax() { ret; }";

const MIR: &str = "name: softmax\nbody: |\n  bb.0:\n";

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    for (line, text, suggestion) in [
        ("analyse -", "", "'analyze'"),
        ("opt - --remakrs", "", "'--remarks'"),
        ("opt - -p sccp,mem2rg", "", "did you mean `mem2reg`?"),
        ("opt - -p osr<maxivs=3>", "", "did you mean `max-ivs`?"),
        ("analyze - --show lops", "", "value exists: 'loops'"),
        ("analyze - --show dom --function sofmax", KERNELS, "did you mean `softmax`?"),
        ("analyze - --show dom --function sofmax", PTX, "did you mean `softmax`?"),
        ("analyze - --show dom --function sofmax", MIR, "did you mean `softmax`?"),
        ("run - --kernel sofmax", KERNELS, "did you mean `softmax`?"),
        ("run - --kernel sofmax", PTX, "did you mean `softmax`?"),
        ("tune - --kernel sofmax", PTX, "did you mean `softmax`?"),
        ("opt - -p workgroup<kernel=sofmax>", KERNELS, "did you mean `softmax`?"),
        ("opt - -p specialize<kernel=sofmax>", PTX, "did you mean `softmax`?"),
    ] {
        let ran = passwright(&words(line), text);
        assert!(ran.status == 2 && ran.stderr.contains(suggestion), "{line}: {ran:?}");
    }
}

/// A name with markup, quotes, a command, a line feed, a colour code and a DEL.
const NAME: &str = "<b>&\"'\\$(echo x)\n\x1b[31m\x7f";

fn module(result: u8) -> String {
    let name: String = NAME.bytes().map(|byte| format!("\\{byte:02X}")).collect();
    format!(
        r#"define i8 @"{name}"() {{
          br label %"{name}"
        "{name}":
          %x = add i8 {result}, 0
          ret i8 %x
        }}"#
    )
}

#[test]
fn names_stay_text_in_every_format() {
    let show = |format| {
        passwright(&["analyze", "-", "--show", "dom", "--format", format], module(1)).stdout
    };
    let odd = "\u{fffd}\u{fffd}[31m\u{fffd}";
    assert!(show("text").contains(&format!("function <b>&\"'\\$(echo x){odd}\n")));
    assert!(show("dot").contains(&format!(r#"[label="<b>&amp;\"'\\$(echo x){odd}"]"#)));
    assert!(show("svg").contains(&format!(">&lt;b&gt;&amp;\"'\\$(echo x){odd}<")));
    assert!(!show("svg").contains("<b>"));
    let remarks = passwright(&["opt", "-", "-p", "sccp", "--remarks=json"], module(1)).stderr;
    for document in [show("json"), remarks] {
        let document: serde_json::Value = serde_json::from_str(&document).unwrap();
        assert_eq!(document["functions"][0]["name"], NAME);
    }
}

#[cfg(unix)]
#[test]
fn the_command_that_repeats_a_finding_has_each_name_as_one_word() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["it's $x.ll", "b; c.ll"].map(|name| folder.path().join(name));
    let [before, after] = paths.each_ref().map(|path| path.to_str().unwrap());
    std::fs::write(before, module(1)).unwrap();
    std::fs::write(after, module(2)).unwrap();
    let found = passwright(&["check", before, after, "--format", "json"], "").stdout;
    let found = &serde_json::from_str::<serde_json::Value>(&found).unwrap()["functions"][0];
    assert_eq!(found["name"], NAME);
    let repeat = found["counterexample"]["repeat"].as_str().unwrap();
    assert!(passwright(&["check", before, after], "").stdout.contains(repeat));
    let mut bash = std::process::Command::new("bash");
    let words = bash.args(["-c", &format!("printf '%s|' {repeat}")]).output().unwrap().stdout;
    let expected = format!("passwright|check|{before}|{after}|--function={NAME}|--runs|2000|");
    assert_eq!(String::from_utf8(words).unwrap(), expected + "--seed|0|");
}
