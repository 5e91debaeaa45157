//! Recognises files that are not LLVM text, to say what they are.

use passwright_core::{Diagnostic, Position};

const DISASSEMBLE: &str = "run `llvm-dis` on it to get text, or compile with `-S -emit-llvm`";
const RECODE: &str = "save it as UTF-8, for example with `iconv -f UTF-16 -t UTF-8`";

const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (b"BC\xC0\xDE", "LLVM bitcode", DISASSEMBLE),
    (b"\xDE\xC0\x17\x0B", "LLVM bitcode", DISASSEMBLE),
    (b"\x7FELF", "compiled code", "compile the source with `-S -emit-llvm`"),
    (b"\xFF\xFE", "UTF-16", RECODE),
    (b"\xFE\xFF", "UTF-16", RECODE),
    (b"#include", "C or C++ source", "compile it with `clang -S -emit-llvm`"),
];

pub(crate) fn refuse_other_formats(text: &[u8]) -> Result<(), Diagnostic> {
    match SIGNATURES.iter().find(|(start, ..)| text.starts_with(start)) {
        Some((_, what, help)) => {
            Err(Diagnostic::new(Position::at(0), format!("this is {what}, not LLVM IR text"))
                .with_help(*help))
        }
        None => Ok(()),
    }
}
