//! Names the kinds of file that get passed in place of code that we can read.

use crate::{Diagnostic, DiagnosticKind, Position};

/// How a kind of file is recognised.
enum Sign {
    /// These bytes at this offset.
    Magic(usize, &'static [u8]),
    Extension(&'static str),
}

use Sign::{Extension, Magic};

const EXTRACT: &str =
    "compile the source with `nvcc -ptx`, or extract any PTX with `cuobjdump -xptx all`";

/// What a file is, what to do with it, and its signs. The first row that fits counts.
#[rustfmt::skip]
const KINDS: &[(&str, &str, &[Sign])] = &[
    ("a CUDA fat binary", EXTRACT, &[Magic(0, b"\x50\xED\x55\xBA")]),
    // `e_machine` of an ELF file.
    ("a cubin", EXTRACT, &[Magic(18, b"\xBE\0")]),
    ("a listing by `cuobjdump`, with a header before each module",
        "`cuobjdump -xptx all` writes each module to a `.ptx` file of its own",
        &[Magic(0, b"\nFatbin "), Magic(0, b"\r\nFatbin "), Magic(0, b"Fatbin "), Magic(0, b"\nmember ")]),
    ("compiled code", "compile the source with `clang -S -emit-llvm`, or with `nvcc -ptx`",
        &[Magic(0, b"\x7FELF"), Magic(0, b"\xCF\xFA\xED\xFE"), Magic(0, b"!<arch>\n")]),
    ("a compressed file", "unpack it first",
        &[Magic(0, b"\x1F\x8B"), Magic(0, b"\x28\xB5\x2F\xFD"), Magic(0, b"\xFD7zXZ"), Magic(0, b"PK\x03\x04")]),
    ("UTF-16", "save it as UTF-8, for example with `iconv -f UTF-16 -t UTF-8`",
        &[Magic(0, b"\xFF\xFE"), Magic(0, b"\xFE\xFF")]),
    ("CUDA source", "compile it with `nvcc -ptx`, or with `clang -S -emit-llvm`",
        &[Extension("cu"), Extension("cuh")]),
    ("OpenCL source", "compile it with `clang --target=spir64 -S -emit-llvm`", &[Extension("cl")]),
    ("Rust source", "compile it with `rustc --emit llvm-ir`", &[Extension("rs")]),
    ("C or C++ source", "compile it with `clang -S -emit-llvm`",
        &[Extension("c"), Extension("cc"), Extension("cpp"), Extension("cxx"), Extension("h"), Extension("hpp")]),
];

/// An error that says what a file is, if its first bytes or its lower-case `extension` show that it
/// is a binary, an archive, UTF-16 or source code. The extension may be empty.
///
/// ```
/// let fault = passwright_core::name_foreign_file(b"\x1F\x8B", "").unwrap();
/// assert_eq!(fault.message, "this is a compressed file, which passwright can't read");
/// ```
pub fn name_foreign_file(bytes: &[u8], extension: &str) -> Option<Diagnostic> {
    let fits = |sign: &Sign| match *sign {
        Magic(at, magic) => bytes.get(at..).is_some_and(|rest| rest.starts_with(magic)),
        Extension(known) => known == extension,
    };
    let &(what, help, _) = KINDS.iter().find(|(.., signs)| signs.iter().any(fits))?;
    let fault =
        Diagnostic::new(Position::at(0), format!("this is {what}, which passwright can't read"));
    Some(fault.with_kind(DiagnosticKind::ForeignFile).with_help(help))
}
