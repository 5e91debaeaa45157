//! Files as people have them: saved another way, cut short, or not what the command needs.

use std::path::Path;

use crate::support::{Ran, command, run, words};

const IR: &str = r#"; ModuleID = 'NAME.c'
source_filename = "NAME.c"
@text = constant [3 x i8] c"hi\00"
declare i32 @puts(ptr)

define i32 @main() {
  %slot = alloca i32
  store i32 7, ptr %slot, !note !0
  call i32 @puts(ptr @text)
  %status = load i32, ptr %slot
  ret i32 %status
}

!0 = !{}
"#;

const PTX: &str = r#"// Compiled from NAME.cu
.version 8.0
.target sm_80
.address_size 64
.file 1 "NAME.cu"

.visible .entry k(.param .u64 p)
{
  .reg .b64 %rd<2>;
  .reg .b32 %r<2>;
  ld.param.u64 %rd0, [p];
  mov.u32 %r0, 6;
  add.u32 %r1, %r0, 1;
  st.global.u32 [%rd0], %r1;
  ret;
}
"#;

const MIR: &str = r#"--- |
  ; ModuleID = 'NAME.ll'
  source_filename = "NAME.c"
  define void @f() {
    ret void
  }
...
---
name: f
exposesReturnsTwice: false
body: |
  bb.0:
    $r0 = A2_tfrt $p0, $r1
    $r0 = A2_tfrf $p0, $r2, implicit $r0
    PS_jmpret $r31, implicit-def $pc, implicit $r0
...
"#;

/// Each form's extension, sample, comment mark, and commands, in which `$` is the file.
const FORMS: [(&str, &str, &str, &[&str]); 3] = [
    ("ll", IR, ";", &["opt $ -p mem2reg", "opt $ -p mem2reg --verify-each", "run $"]),
    (
        "ptx",
        PTX,
        "//",
        &["opt $ -p const-prop", "run $ --kernel k --grid 1 --block 1 --arg u8[4]=0"],
    ),
    ("mir", MIR, "#", &["opt $ -p gen-mux"]),
];

/// Runs `line` in `folder`, on `text` in the file `name`.
fn on(folder: &Path, line: &str, name: &str, text: &[u8]) -> Ran {
    if name != "-" {
        std::fs::write(folder.join(name), text).unwrap();
    }
    let arguments = words(line).into_iter().map(|word| if word == "$" { name } else { word });
    run(command().current_dir(folder).args(arguments), text)
}

#[test]
fn a_file_that_was_saved_another_way_gives_the_same_result() {
    let folder = tempfile::tempdir().unwrap();
    for (extension, text, comment, own) in FORMS {
        let (clean, odd) =
            (format!("clean.{extension}"), format!("é f.{extension}").to_uppercase());
        let (check, crlf) = (format!("check {clean} $"), text.replace('\n', "\r\n"));
        let variants: [(&str, Vec<u8>); 7] = [
            ("as it is", text.into()),
            ("CRLF", crlf.clone().into()),
            ("byte order mark", format!("\u{feff}{crlf}").into()),
            ("tabs", text.replace(", ", ",\t").into()),
            ("no final newline", text.trim_end().into()),
            ("NUL", format!("{text}\0").into()),
            ("Latin-1 comment", [text.as_bytes(), comment.as_bytes(), b" caf\xE9\n"].concat()),
        ];
        for line in [own, &["analyze $ --show dom", &check]].concat() {
            let expected = on(folder.path(), line, &clean, text.as_bytes());
            assert_eq!(expected.status, if line == "run $" { 7 } else { 0 }, "{expected:?}");
            for (what, variant) in &variants {
                for name in [&odd, "-"] {
                    let ran = on(folder.path(), line, name, variant);
                    // MIR keeps its YAML comments.
                    let printed = ran.stdout.replace("# caf\\E9\n", "");
                    let found = (ran.status, &printed);
                    assert_eq!(
                        found,
                        (expected.status, &expected.stdout),
                        "{what}: {line} {ran:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_byte_in_a_string_that_is_not_utf_8_keeps_its_value() {
    let folder = tempfile::tempdir().unwrap();
    for (text, kept) in [(IR, r#""caf\E9.c""#), (PTX, r#""caf\351.cu""#), (MIR, r#""caf\E9.c""#)] {
        let parts: Vec<_> = text.split("NAME").map(str::as_bytes).collect();
        let ran = on(folder.path(), "opt $", "-", &parts.join(&b"caf\xE9"[..]));
        assert!(ran.status == 0 && ran.stdout.contains(kept), "{ran:?}");
    }
}

fn utf_16(mark: &str) -> Vec<u8> {
    format!("{mark}{IR}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn another_kind_of_file_is_named_with_the_next_step() {
    let elf = |machine| [&b"\x7FELF"[..], &[1; 14], &[machine, 0], &[0xff; 40]].concat();
    let listing = format!("\nFatbin ptx code:\n================\narch = sm_80\n\n{PTX}");
    let files: [(Vec<u8>, &str, &str); 6] = [
        (elf(190), "a cubin", "nvcc -ptx"),
        (elf(62), "compiled code", "-emit-llvm"),
        (b"\x50\xED\x55\xBA\x01\0\x10\0".into(), "a CUDA fat binary", "cuobjdump -xptx"),
        (listing.into(), "a listing by `cuobjdump`", "cuobjdump -xptx"),
        (b"\x1F\x8B\x08\0".into(), "a compressed file", "unpack"),
        (utf_16("\u{feff}"), "UTF-16", "iconv"),
    ];
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("good.ptx"), PTX).unwrap();
    let others = [
        "analyze $ --show dom",
        "check $",
        "check good.ptx $",
        "run $",
        "reduce $ -p remat",
        "tune $",
    ];
    let named = ["a.ll", "a.ptx", "a.mir", "a"].map(|name| ("opt $", name));
    for (text, cause, step) in &files {
        for (line, name) in named.into_iter().chain(others.map(|line| (line, "-"))) {
            let ran = on(folder.path(), line, name, text);
            let (error, help) = ran.stderr.split_once("\nhelp: ").unwrap_or_default();
            let is_named = error.contains(&format!("this is {cause}")) && help.contains(step);
            assert!(ran.status == 2 && is_named, "{line} on {name}, {cause}: {ran:?}");
        }
    }
}

#[test]
fn source_code_is_named_by_its_extension() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text, said) in [
        ("a.c", "int f(int x) { return x + 1; }\n", "this is C or C++ source"),
        ("a.CU", "__global__ void k() {}\n", "this is CUDA source"),
        ("a.cl", "kernel void k() {}\n", "this is OpenCL source"),
        ("a.rs", "fn main() {}\n", "this is Rust source"),
    ] {
        let ran = on(folder.path(), "opt $", name, text.as_bytes());
        assert!(ran.status == 2 && ran.stderr.contains(said), "{ran:?}");
    }
    let ran = on(folder.path(), "opt $", "a.ll", &utf_16(""));
    assert!(ran.status == 2 && ran.stderr.contains("iconv -f UTF-16"), "{ran:?}");
}

#[test]
fn an_undefined_name_is_not_blamed_on_a_cut() {
    let folder = tempfile::tempdir().unwrap();
    for body in ["call void @g() ret void", "ret void, !note !7", "br label %gone", "ret i32 %x"] {
        let ran =
            on(folder.path(), "opt $", "-", format!("define i32 @f() {{ {body} }}").as_bytes());
        assert!(ran.stderr.contains("is not defined") && !ran.stderr.contains("cut"), "{ran:?}");
    }
}

#[test]
fn a_spoilt_file_is_told_why() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text, said) in [
        ("a.ll", PTX.into(), "this is PTX, not LLVM IR"),
        ("a.ptx", IR.into(), "this is LLVM IR, not PTX"),
        ("a.ll", MIR.into(), "this is Hexagon MIR"),
        ("a.ll", "\nvoid %f() {\n}\n".into(), "a.ll:2:1: error: "),
        ("a.ptx", String::new(), "the input is empty"),
        ("a.ptx", PTX.replace('\n', "\r"), "carriage returns"),
        ("a.mir", MIR.replace('\n', "\r"), "carriage returns"),
        ("a.ll", IR.replace("i32 7", "i32\u{a0}7"), "line 8 has a no-break space"),
        ("a.mir", MIR.replace("A2_tfrt", "\x1b[1mA2_tfrt"), "line 13 has a terminal's colour code"),
    ] {
        let ran = on(folder.path(), "opt $", name, text.as_bytes());
        assert!(ran.status == 2 && ran.stderr.contains(said), "{said}: {ran:?}");
    }
    let ran = on(folder.path(), "opt $", "-", b"");
    assert!(ran.status == 0 && ran.stderr.contains("warning: `<stdin>` is empty"), "{ran:?}");
}

#[test]
fn a_file_that_ends_inside_a_function_is_said_to_be_cut_short() {
    let folder = tempfile::tempdir().unwrap();
    for (text, first, last) in
        [(IR, "@main", "}\n\n!0"), (PTX, ".entry", "  ret;"), (MIR, "  ; Module", "    ret void")]
            .into_iter()
            .chain([(MIR, "name", "implicit $r0\n...")])
    {
        for end in (text.find(first).unwrap()..text.find(last).unwrap()).step_by(5) {
            let ran = on(folder.path(), "opt $", "-", &text.as_bytes()[..end]);
            assert!(ran.status == 2 && ran.stderr.contains("cut short"), "{end}: {ran:?}");
        }
    }
}
