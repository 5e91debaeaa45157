//! Says why an input could not be read, where that is more useful than the reader's own words.
//!
//! This only runs after a reader has failed, so a wrong guess never refuses a good file.

use passwright::Form;
use passwright::core::{Diagnostic, Position};

/// How much of a file's start decides what it is.
const HEAD: usize = 1 << 14;

/// What a file is, and what to do with it.
type Kind = (&'static str, &'static str);

const BITCODE: Kind =
    ("LLVM bitcode", "run `llvm-dis` on it to get text, or compile with `-S -emit-llvm`");
const GPU_BINARY: &str =
    "compile the source with `nvcc -ptx`, or try `cuobjdump -ptx`, which prints any PTX in it";
const OBJECT: Kind =
    ("compiled code", "compile the source with `clang -S -emit-llvm`, or with `nvcc -ptx`");
const COMPRESSED: Kind = ("a compressed file", "unpack it first");
const UTF_16: Kind = ("UTF-16", "save it as UTF-8, for example with `iconv -f UTF-16 -t UTF-8`");
const C: Kind = ("C or C++ source", "compile it with `clang -S -emit-llvm`");
const CUDA: Kind = ("CUDA source", "compile it with `nvcc -ptx`, or with `clang -S -emit-llvm`");
const OPENCL: Kind = ("OpenCL source", "compile it with `clang --target=spir64 -S -emit-llvm`");
const RUST: Kind = ("Rust source", "compile it with `rustc --emit llvm-ir`");

const SIGNATURES: &[(&[u8], Kind)] = &[
    (b"BC\xC0\xDE", BITCODE),
    (b"\xDE\xC0\x17\x0B", BITCODE),
    (b"\x50\xED\x55\xBA", ("a CUDA fat binary", GPU_BINARY)),
    (b"\x7FELF", OBJECT),
    (b"\xCF\xFA\xED\xFE", OBJECT),
    (b"!<arch>\n", OBJECT),
    (b"\x1F\x8B", COMPRESSED),
    (b"\x28\xB5\x2F\xFD", COMPRESSED),
    (b"\xFD7zXZ", COMPRESSED),
    (b"PK\x03\x04", COMPRESSED),
    (b"\xFF\xFE", UTF_16),
    (b"\xFE\xFF", UTF_16),
];

/// The extensions of each language, and how its lines may start.
const SOURCES: &[(Kind, &str, &[&str])] = &[
    (CUDA, "cu cuh", &["__global__", "extern \"C\" __global__", "__device__"]),
    (OPENCL, "cl", &["kernel ", "__kernel "]),
    (RUST, "rs", &["fn ", "pub ", "use "]),
    (
        C,
        "c cc cpp cxx h hpp",
        &["#include", "#define", "int ", "void ", "float ", "static ", "struct ", "typedef "],
    ),
];

/// Characters that come with text from a web page or a terminal.
const STRAYS: &[(&str, &str)] = &[
    ("\u{a0}", "a no-break space; replace it by a plain one"),
    ("\x1b[", "a terminal's colour code; make the file again without colour"),
];

const CUT_SHORT: &str = "if the file was cut short, make it again";

fn head(text: &[u8]) -> &[u8] {
    let text = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text);
    &text[..text.len().min(HEAD)]
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}

fn has_line(text: &[u8], starts: &[&str]) -> bool {
    lines(head(text)).any(|line| starts.iter().any(|start| line.starts_with(start.as_bytes())))
}

/// The form that `text` starts like, if any.
pub fn form_of(text: &[u8]) -> Option<Form> {
    let mut filled = lines(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text))
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty() && !line.starts_with(b"#"));
    if passwright::ptx::is_ptx(text) {
        Some(Form::Ptx)
    } else if filled.next().is_some_and(|it| it.starts_with(b"---") || it.starts_with(b"name:")) {
        Some(Form::Mir)
    } else {
        has_line(text, &["; ModuleID", "target ", "define ", "declare "]).then_some(Form::Llvm)
    }
}

fn binary_kind(text: &[u8]) -> Option<Kind> {
    /// `e_machine` of an ELF file for NVIDIA's GPUs.
    const EM_CUDA: [u8; 2] = [190, 0];
    let signed = SIGNATURES.iter().find(|(start, _)| text.starts_with(start));
    match (signed, text) {
        _ if text.starts_with(b"\x7FELF") && text.get(18..20) == Some(&EM_CUDA) => {
            Some(("a cubin", GPU_BINARY))
        }
        (Some(&(_, kind)), _) => Some(kind),
        (_, [1..128, 0, 1..128, 0, ..] | [0, 1..128, 0, 1..128, ..]) => Some(UTF_16),
        _ => None,
    }
}

fn source_kind(text: &[u8], extension: &str) -> Option<Kind> {
    let named = SOURCES.iter().find(|(_, all, _)| all.split(' ').any(|one| one == extension));
    let shaped = || SOURCES.iter().find(|(.., starts)| has_line(text, starts));
    named.or_else(shaped).map(|&(kind, ..)| kind)
}

/// `fault`, which the reader of `form` found in `text`, or its cause.
pub fn explain(fault: Diagnostic, text: &[u8], extension: &str, form: Form) -> Diagnostic {
    // The reader's place stays, as the guess may be wrong about a file that is only damaged.
    let place = Position::at(fault.position.offset().unwrap_or(0));
    let instead = |message, help| Diagnostic::new(place, message).with_help(help);
    let found = form_of(text);
    let source = || source_kind(text, extension).filter(|_| found.is_none());
    if let Some((what, help)) = binary_kind(text).or_else(source) {
        return instead(format!("this is {what}, which passwright can't read"), help);
    }
    if let Some(other) = found.filter(|&other| other != form) {
        let help = "the extension decides: name it `.ll`, `.ptx` or `.mir` to suit";
        return instead(format!("this is {other}, not {form}"), help);
    }
    let help = match (fault.help.clone(), is_cut_short(&fault, text)) {
        (Some(own), _) if own.contains(CUT_SHORT) => damage(text).or(Some(own)),
        (Some(own), true) => Some(format!("{own}; {CUT_SHORT}")),
        (Some(own), false) => Some(own),
        (None, is_cut) => damage(text).or(is_cut.then(|| CUT_SHORT.into())),
    };
    help.into_iter().fold(fault, Diagnostic::with_help)
}

/// Compilers end their last line, and print metadata last.
fn is_cut_short(fault: &Diagnostic, text: &[u8]) -> bool {
    let is_undefined = fault.message.ends_with("is not defined");
    let rest = fault.position.offset().and_then(|offset| text.get(offset..));
    rest.is_some_and(|rest| !rest.contains(&b'\n'))
        || is_undefined && (fault.message.starts_with("`!") || !text.ends_with(b"\n"))
}

/// What an editor, a browser or a failed step has done to `text`.
fn damage(text: &[u8]) -> Option<String> {
    if text.trim_ascii().is_empty() {
        return Some("the input is empty; did the step that makes it fail?".into());
    }
    if text.contains(&b'\r') && !text.contains(&b'\n') {
        return Some("its lines end in carriage returns; convert it with `tr '\\r' '\\n'`".into());
    }
    for (number, line) in (1..).zip(lines(text)) {
        let holds = |stray: &str| line.windows(stray.len()).any(|part| part == stray.as_bytes());
        if let Some((_, what)) = STRAYS.iter().find(|(stray, _)| holds(stray)) {
            return Some(format!("line {number} has {what}"));
        }
    }
    None
}
