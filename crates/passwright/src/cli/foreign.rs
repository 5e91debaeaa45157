//! Says why an input could not be read, where that is more useful than the reader's own words.
//!
//! This only runs after a reader has failed, so a wrong guess never refuses a good file.

use passwright::Form;
use passwright::core::{Diagnostic, DiagnosticKind, Position, Reader, name_foreign_file};

/// Characters that come with text from a web page, a terminal or another encoding.
const STRAYS: &[(&str, &str)] = &[
    ("\u{a0}", "a no-break space; replace it by a plain one"),
    ("\x1b[", "a terminal's colour code; make the file again without colour"),
    ("\0", "a NUL byte; if the file is UTF-16, convert it with `iconv -f UTF-16 -t UTF-8`"),
];

const CUT_SHORT: &str = "if the file was cut short, make it again";

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}

/// The form that `text` starts like, if any.
pub fn form_of(text: &[u8]) -> Option<Form> {
    fn recognises<R: Reader>(text: &[u8]) -> bool {
        R::recognises(text)
    }
    // MIR holds LLVM IR, so it is asked first.
    [Form::Ptx, Form::Mir, Form::Llvm].into_iter().find(|&form| for_form!(form, recognises(text)))
}

/// `fault`, which the reader of `form` found in `text`, or its cause.
pub fn explain(fault: Diagnostic, text: &[u8], extension: &str, form: Form) -> Diagnostic {
    let found = form_of(text);
    if let Some(foreign) = name_foreign_file(text, if found.is_none() { extension } else { "" }) {
        return foreign;
    }
    if let Some(other) = found.filter(|&other| other != form) {
        // The reader's place stays, as the file may only be damaged.
        let place = Position::at(fault.position.offset().unwrap_or(0));
        return Diagnostic::new(place, format!("this is {other}, not {form}"))
            .with_help("the extension decides: name it `.ll`, `.ptx` or `.mir` to suit");
    }
    // Compilers end their last line.
    let rest = fault.position.offset().and_then(|offset| text.get(offset..));
    let is_cut = rest.is_some_and(|rest| !rest.contains(&b'\n'));
    let help = match (fault.kind, fault.help.clone()) {
        (DiagnosticKind::UndefinedName, own) => own,
        (DiagnosticKind::Truncated, own) => damage(text).or(own),
        (_, Some(own)) if is_cut => Some(format!("{own}; {CUT_SHORT}")),
        (_, Some(own)) => Some(own),
        (_, None) => damage(text).or(is_cut.then(|| CUT_SHORT.into())),
    };
    help.into_iter().fold(fault, Diagnostic::with_help)
}

/// What an editor, a browser or a failed step has done to `text`.
fn damage(text: &[u8]) -> Option<String> {
    if text.trim_ascii().is_empty() {
        return Some("the input is empty; did the step that makes it fail?".into());
    }
    if text.contains(&b'\r') && !text.contains(&b'\n') {
        return Some("its lines end in carriage returns; convert it with `tr '\\r' '\\n'`".into());
    }
    for (number, line) in (1..).zip(lines(text.strip_suffix(b"\0").unwrap_or(text))) {
        let holds = |stray: &str| line.windows(stray.len()).any(|part| part == stray.as_bytes());
        if let Some((_, what)) = STRAYS.iter().find(|(stray, _)| holds(stray)) {
            return Some(format!("line {number} has {what}"));
        }
    }
    None
}
