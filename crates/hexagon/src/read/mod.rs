//! Reads MIR: YAML documents, of which we parse each function's `body` and keep the rest as text.

mod body;
mod inst;
mod optnone;
mod scan;

use passwright_core::{Diagnostic, Position};

pub(crate) use self::inst::refine;
use self::scan::Span;
use crate::function::{Function, Module};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Reads and verifies the MIR that `llc` prints for Hexagon after register allocation.
///
/// A byte order mark, carriage returns and NULs at the end make no difference.
/// A tail call gets the `implicit-def $pc` that `llc` leaves off and then demands.
pub fn read(text: &[u8]) -> Result<Module> {
    // Offsets in a function's strings have 32 bits.
    if text.len() > 1 << 31 {
        return Err(Diagnostic::new(Position::UNKNOWN, "the input is larger than 2 GiB"));
    }
    let text = std::str::from_utf8(text).map_err(|fault| {
        Diagnostic::new(Position::at(fault.valid_up_to()), "MIR must be UTF-8 text")
    })?;
    let text = text.trim_end_matches('\0');
    let whole = Span::whole(text);
    let whole = whole.strip_prefix("\u{feff}").unwrap_or(whole);
    let mut module = Module { functions: Vec::new(), surroundings: Vec::new() };
    let (mut kept_from, mut optnone) = (whole.offset, Vec::new());
    let documents = documents(whole);
    let last = documents.last().ok_or_else(|| whole.error("expected a MIR document"))?;
    if last.offset + last.len() == text.len() && needs_end_marker(*last) {
        let fault = last.error("the file ends before the `...` that closes this");
        let fault = fault.with_kind(passwright_core::DiagnosticKind::Truncated);
        return Err(fault.with_help("if the file was cut short, make it again; else add that line"));
    }
    for document in documents {
        if is_embedded_ir(document) {
            check_embedded_ir(document)?;
            optnone = optnone::functions(&document);
        } else if let Some((mut function, body)) = read_function(document)? {
            function.is_optnone = optnone.binary_search(&function.name).is_ok();
            module.functions.push(function);
            module.surroundings.push(kept(&text[kept_from..body.offset]));
            kept_from = body.offset + body.len();
        }
    }
    module.surroundings.push(kept(&text[kept_from..]));
    Ok(module)
}

/// Lines that are kept as text, each with a plain line feed.
fn kept(text: &str) -> String {
    text.lines().flat_map(|line| [line.trim_end_matches('\r'), "\n"]).collect()
}

fn is_embedded_ir(document: Span<'_>) -> bool {
    document.strip_prefix("---").is_some_and(|rest| rest.trim().starts_with('|'))
}

/// YAML lets the last document end with the file, and people write MIR so. But `llc` closes each,
/// so one of its own that is open, or one with no code, has lost its end.
fn needs_end_marker(document: Span<'_>) -> bool {
    let has = |key| document.lines().any(|line| line.starts_with(key));
    document.starts_with("---") && (has("exposesReturnsTwice:") || !has("body"))
}

/// Whether YAML gives `line` no meaning.
fn is_blank(line: Span<'_>) -> bool {
    line.trim().is_empty() || line.trim().starts_with('#')
}

fn is_marker(line: Span<'_>, marker: &str) -> bool {
    line.strip_prefix(marker)
        .is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace))
}

/// The documents that hold something, each from its `---` up to its `...`.
fn documents(text: Span<'_>) -> Vec<Span<'_>> {
    let (mut documents, mut start, mut is_filled) = (Vec::new(), 0, false);
    for line in text.lines() {
        let (opens, closes) = (is_marker(line, "---"), is_marker(line, "..."));
        if opens || closes {
            let here = line.offset - text.offset;
            documents.extend(is_filled.then(|| text.slice(start..here)));
            start = here + if closes { line.len() } else { 0 };
            is_filled = opens && !is_blank(line.slice(3..));
        } else {
            is_filled |= !is_blank(line);
        }
    }
    documents.extend(is_filled.then(|| text.slice(start..)));
    documents
}

fn check_embedded_ir(document: Span<'_>) -> Result<()> {
    for line in document.lines().skip(1) {
        if !is_blank(line) && !line.starts_with(' ') {
            return Err(line.error("expected `...` or `---` after the LLVM IR"));
        }
        if let Some(triple) = line.trim().strip_prefix("target triple = \"")
            && !triple.starts_with("hexagon")
        {
            return Err(triple.error("only Hexagon's MIR can be read"));
        }
    }
    Ok(())
}

/// The keys at the margin of `document`, each with the text from the key to the next one.
fn entries(document: Span<'_>) -> Result<Vec<(&str, Span<'_>)>> {
    let mut starts: Vec<(&str, usize)> = Vec::new();
    let mut open_key = None;
    for line in document.lines() {
        let is_start = is_marker(line, "---") && is_blank(line.slice(3..));
        // A comment at the margin ends a body, and is kept with the YAML.
        if line.starts_with('#') {
            starts.push(("#", line.offset - document.offset));
            open_key = open_key.filter(|&key| key != "body");
        }
        if is_start || is_blank(line) {
            continue;
        }
        let goes_on = match open_key {
            Some("body") => line.starts_with(' '),
            Some(_) => line.starts_with([' ', '-']),
            None => false,
        };
        if !goes_on {
            let (key, rest) =
                line.take_while(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
            if key.is_empty() || !rest.trim().starts_with(':') {
                let help = "MIR is what `llc -stop-before=hexagon-gen-mux` prints";
                return Err(line
                    .error("expected a key such as `name:` or `body:`")
                    .with_help(help));
            }
            starts.push((key.text, line.offset - document.offset));
            open_key = Some(key.text);
        }
    }
    let ends = starts.iter().skip(1).map(|&(_, start)| start).chain([document.len()]);
    Ok(starts
        .iter()
        .zip(ends)
        .map(|(&(key, start), end)| (key, document.slice(start..end)))
        .collect())
}

/// The function of `document`, if it has a body, and the text of the entry `body`.
fn read_function(document: Span<'_>) -> Result<Option<(Function, Span<'_>)>> {
    let (mut function, mut name, mut body) = (Function::default(), None, None);
    for (key, entry) in entries(document)? {
        let value = entry.split_once(":").map_or(entry, |(_, value)| value);
        let word = value.split_once(" #").map_or(value, |(word, _)| word).trim();
        #[cfg(feature = "semantics")]
        if key != "body" && key != "#" {
            function.header.push((key.into(), value.text.into()));
        }
        match key {
            "name" => name = Some(unquote(word.text)),
            "tracksRegLiveness" => function.tracks_liveness = word.text == "true",
            "callSites" | "calledGlobals" => function.has_call_sites |= word.contains("offset"),
            "body" if body.is_some() => return Err(entry.error("a function has only one `body`")),
            "body" => body = Some((entry, value)),
            _ => {}
        }
    }
    function.name = name.ok_or_else(|| document.error("this function has no `name`"))?;
    let Some((entry, value)) = body else { return Ok(None) };
    let (style, lines) = value.take_while(|letter| letter != '\n');
    let is_literal = style.trim().strip_prefix("|").is_some_and(|rest| {
        is_blank(rest.take_while(|letter| matches!(letter, '+' | '-' | '1'..='9')).1)
    });
    if !is_literal {
        return Err(style.trim().error("expected `|`, and the blocks on the lines below"));
    }
    body::read(lines, &mut function)?;
    function.verify()?;
    Ok(Some((function, entry)))
}

/// A YAML scalar without its quotes.
fn unquote(scalar: &str) -> String {
    let inside = |quote| scalar.strip_prefix(quote)?.strip_suffix(quote);
    match inside('\'') {
        Some(inside) => inside.replace("''", "'"),
        None => inside('"').unwrap_or(scalar).to_owned(),
    }
}
