//! The reader and the printer.

use passwright_core::LineIndex;
use passwright_ptx::read;

const SYNTAX: &str = include_str!("syntax.ptx");

#[test]
fn everything_is_kept() {
    let printed = read(SYNTAX.as_bytes()).unwrap().to_string();
    assert_eq!(read(printed.as_bytes()).unwrap().to_string(), printed);
    insta::assert_snapshot!(printed);
}

#[test]
fn a_file_as_people_have_it_reads_as_a_clean_one() {
    let crlf = SYNTAX.replace('\n', "\r\n");
    let dirty = [b"\xEF\xBB\xBF// caf\xE9\r\n", crlf.as_bytes(), b"/* \xFF */\0"].concat();
    assert_eq!(read(&dirty).unwrap().to_string(), read(SYNTAX.as_bytes()).unwrap().to_string());
}

#[test]
fn a_file_that_is_cut_short_is_read_or_refused_with_a_position() {
    for length in 0..SYNTAX.len() {
        if let Err(error) = read(&SYNTAX.as_bytes()[..length]) {
            assert!(error.position.offset().is_some_and(|offset| offset <= length), "{error}");
        }
    }
}

#[test]
fn faults_are_refused_where_they_are() {
    let deep_scopes = "{".repeat(300);
    let deep_number = format!("mov.u32 r0, {}1;", "(".repeat(300));
    let cases = [
        ("add.u32 r0, r1, r2;", 17, "`r2` is not declared"),
        ("add.u32 r0, r1;", 1, "`add.u32` takes 3 operands, not 2"),
        ("add.u32 1, r0, r1;", 1, "`add.u32` needs a register as its destination"),
        ("ld.global.u32 r0, r1;", 1, "`ld.global.u32` needs an address in brackets"),
        ("{ inner: } bra inner;", 16, "`inner` is not declared"),
        ("{ .reg .b32 t; } mov.b32 t, 0;", 26, "`t` is not declared"),
        ("a: a: ret;", 4, "the label `a` is defined twice"),
        ("@r0 ret;", 1, "`ret` has a guard that is not a predicate"),
        ("mov.u32 r0, 1 / 0;", 15, "`/` has no value for these operands"),
        ("mov.u32 r0, 0f12;", 13, "`0f12` is not a number that fits 64 bits"),
        ("mov.u32 r0, 1 ret;", 15, "expected `,` or `;`, found `ret`"),
        ("/* ret;", 1, "expected an instruction or `}`, found a comment that never ends"),
        (&deep_scopes, 257, "scopes nest over 256 deep"),
        (&deep_number, 270, "an expression nests over 256 deep"),
    ];
    for (body, column, message) in cases {
        let text = format!(".version 8.0 .target sm_80 .entry k() {{ .reg .b32 r<2>;\n{body} }}");
        let error = read(text.as_bytes()).unwrap_err();
        let place = LineIndex::new(text.as_bytes()).locate(error.position).unwrap();
        assert_eq!((place.line, place.column, &error.message[..]), (2, column, message));
    }
}

#[test]
fn a_body_may_name_a_variable_whose_initialiser_is_refused() {
    let text = ".version 8.0 .target sm_80
        .entry k() { .reg .b64 r; mov.u64 r, late; }
        .global .u64 late = unknown;";
    let error = read(text.as_bytes()).unwrap_err();
    assert_eq!(error.position.offset(), text.find("unknown"), "{error}");
}
