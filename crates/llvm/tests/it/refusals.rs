//! Bad input. Each line of `refusals.txt` is a module, a `»` where the fault is, and then ` => `
//! and part of the message. The conformance judge checks that LLVM refuses them too.

use crate::load;

fn assert_refused(marked: &str, message: &str) {
    let text = marked.replacen('»', "", 1);
    let Err(error) = load(&text) else { panic!("accepted: {marked}") };
    assert!(error.message.contains(message), "{marked}\n{error:?}");
    assert_eq!(error.position.offset(), marked.find('»'), "{marked}\n{error:?}");
}

#[test]
fn faults_are_named_and_placed() {
    for line in include_str!("refusals.txt").lines() {
        let (marked, message) = line.rsplit_once(" => ").unwrap();
        assert_refused(marked, message);
    }
}

#[test]
fn other_formats_say_what_to_do() {
    let error = load(b"BC\xc0\xde\x35\x14").err().unwrap();
    assert!(error.help.unwrap().contains("passwright-bitcode"));
    assert!(load(b"\xff\xfe;\0").err().unwrap().message.contains("UTF-16"));
}

#[test]
fn limits_are_named() {
    let deep = 100_000;
    let chain = |body: fn(usize) -> String| {
        "%t0 = type i8\n".to_owned()
            + &(1..deep).map(|n| format!("%t{n} = type {}\n", body(n - 1))).collect::<String>()
    };
    for text in [
        format!("@g = external global {}i8{}", "[1 x ".repeat(deep), "]".repeat(deep)),
        format!("@g = global ptr {}@g{}", "getelementptr (i8, ptr ".repeat(deep), ")".repeat(deep)),
        format!("!0 = {}{}", "!{".repeat(deep), "}".repeat(deep)),
        format!("@g = global i8388608 {}", "9".repeat(2 * deep)),
        "@g = external global <2000000000 x i8>".to_owned(),
        "@g = external global i8388609".to_owned(),
        chain(|inner| format!("{{ %t{inner} }}")),
        chain(|inner| format!("[1 x {{ %t{inner}, %t{inner} }}]")),
    ] {
        let error = load(&text).err().unwrap();
        assert!(error.message.contains("limit"), "{error:?}");
    }
}
