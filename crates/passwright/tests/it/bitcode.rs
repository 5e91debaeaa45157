//! Bitcode in and out of the commands, and `--llvm-version`.

use std::path::Path;

use crate::support::{Ran, command, run, words};

const PROGRAM: &str = "\
define i32 @main() {
  %slot = alloca i32, align 4
  store i32 0, ptr %slot, align 4
  %zero = load i32, ptr %slot, align 4
  %small = zext nneg i8 7 to i32
  %bad = sdiv i32 %small, %zero
  ret i32 %bad
}
";

fn in_folder(folder: &Path, line: &str) -> Ran {
    run(command().current_dir(folder).args(words(line)), "")
}

/// A folder that has the program as `in.ll` and as `in.bc`.
fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.ll"), PROGRAM).unwrap();
    assert_eq!(in_folder(folder.path(), "opt in.ll -o in.bc").status, 0);
    folder
}

#[test]
fn every_command_gives_for_bitcode_what_it_gives_for_text() {
    let folder = folder();
    for line in
        ["opt $", "opt $ -p mem2reg", "opt $ -p inline", "analyze $ --show dom", "check $ in.ll"]
    {
        let [text, bitcode] =
            ["in.ll", "in.bc"].map(|file| in_folder(folder.path(), &line.replace('$', file)));
        assert!(text.status != 2 && !text.stdout.is_empty(), "{line}: {text:?}");
        assert_eq!((bitcode.status, bitcode.stdout), (text.status, text.stdout), "{line}");
    }
    let bytes = std::fs::read(folder.path().join("in.bc")).unwrap();
    assert_eq!(run(command().args(["opt", "-"]), bytes).stdout, PROGRAM);
}

#[test]
fn streaming_and_the_whole_module_give_the_same_bytes() {
    let folder = folder();
    let written = |options| {
        assert_eq!(
            in_folder(folder.path(), &format!("opt in.bc -p mem2reg -o out.bc {options}")).status,
            0
        );
        std::fs::read(folder.path().join("out.bc")).unwrap()
    };
    assert!(written("").starts_with(b"BC\xC0\xDE") && written("") == written("--verify-each"));
}

#[test]
fn a_diagnostic_has_the_offset_the_function_and_the_instruction() {
    let ran = in_folder(folder().path(), "run in.bc");
    assert!(ran.status == 1 && ran.stderr.starts_with("in.bc: offset "), "{ran:?}");
    assert!(ran.stderr.contains("\n  in @main: %bad = sdiv i32 %small, %zero\n"), "{ran:?}");
}

#[test]
fn a_damaged_file_is_refused_without_showing_its_bytes() {
    let folder = folder();
    let whole = std::fs::read(folder.path().join("in.bc")).unwrap();
    for (bytes, cause) in [
        (&whole[..60], "the file ends"),
        (&whole[1..], "not LLVM bitcode"),
        (&[], "not LLVM bitcode"),
    ] {
        std::fs::write(folder.path().join("bad.bc"), bytes).unwrap();
        let ran = in_folder(folder.path(), "opt bad.bc -o out.bc");
        assert!(
            ran.status == 2
                && ran.stderr.starts_with("bad.bc: offset ")
                && ran.stderr.contains(cause),
            "{ran:?}"
        );
        assert!(ran.stderr.is_ascii() && !folder.path().join("out.bc").exists());
    }
}

#[cfg(unix)]
#[test]
fn reduce_keeps_the_encoding() {
    let folder = folder();
    let test = ["--test", "grep -q ^BC"];
    let ran = run(
        command().current_dir(folder.path()).args(words("reduce in.bc -o out.bc")).args(test),
        "",
    );
    assert!(ran.status == 0 && ran.stderr.contains("reduced 6 instructions"), "{ran:?}");
    assert!(std::fs::read(folder.path().join("out.bc")).unwrap().starts_with(b"BC"));
}

#[test]
fn only_llvm_ir_has_bitcode() {
    let folder = folder();
    let ran = in_folder(folder.path(), "fuzz -p remat --programs 1 -o out.bc");
    assert!(ran.status == 2 && ran.stderr.contains("PTX can't be written as bitcode"), "{ran:?}");
    let ran = in_folder(folder.path(), "tune in.bc");
    assert!(
        ran.status == 2 && ran.stderr.contains("is LLVM IR, and this command needs PTX"),
        "{ran:?}"
    );
}

#[test]
fn a_chosen_release_says_what_it_leaves_out_and_what_it_lacks() {
    let folder = folder();
    let ran = in_folder(folder.path(), "opt in.bc --llvm-version 17");
    assert_eq!(ran.stdout, PROGRAM.replace(" nneg", ""));
    assert!(ran.stderr.contains("left out hints that LLVM 17 lacks: `zext nneg`"), "{ran:?}");

    let ran =
        run(command().args(words("opt - --llvm-version 19")), "declare void @f() sanitize_type");
    assert!(
        ran.status == 2 && ran.stdout.is_empty() && ran.stderr.contains("`sanitize_type`"),
        "{ran:?}"
    );
    assert!(
        in_folder(folder.path(), "opt in.ll --llvm-version 14").stderr.contains("from 15 to 22")
    );
}

/// Only a body shows the age of these, which streaming reads last.
#[test]
fn the_version_is_the_same_with_and_without_streaming() {
    let old = "declare void @g(ptr)\ndefine void @f(ptr %p) {\n  call void @g(ptr nocapture %p)\n  ret void\n}\n";
    let newer = format!("!llvm.ident = !{{!0}}\n!0 = !{{!\"clang version 16.0.0\"}}\n{PROGRAM}");
    for (text, kept) in [(old, "nocapture"), (&newer, "nneg")] {
        let [streamed, whole] = ["opt -", "opt - --verify-each"]
            .map(|line| run(command().args(words(line)), text).stdout);
        assert!(streamed == whole && whole.contains(kept), "{streamed}\n{whole}");
    }
}
