//! Finds the symbol that a user means by a C++ or Rust name.
//!
//! ```
//! use passwright_core::names::find;
//!
//! let symbols = ["main", "_Z4fillIiLj4EEvPT_", "_Z4fillIfLj8EEvPT_"];
//! assert_eq!(find(&symbols, "fill<int, 4>"), [1]);
//! assert_eq!(find(&symbols, "fill"), [1, 2]);
//! ```

use cpp_demangle::{DemangleOptions, Symbol};

use crate::{Diagnostic, Position, closest};

const MOST_LISTED: usize = 8;

/// The indices of the `symbols` that `wanted` names, with or without `@`.
///
/// A symbol names only itself. Failing that, `wanted` is one of the [`spellings`] of a symbol, and
/// failing that, such a spelling without its first namespaces. White space and the type of a number
/// (`4` or `4u`) don't matter.
pub fn find(symbols: &[impl AsRef<str>], wanted: &str) -> Vec<usize> {
    let wanted = wanted.strip_prefix('@').unwrap_or(wanted);
    if let Some(exact) = symbols.iter().position(|symbol| symbol.as_ref() == wanted) {
        return vec![exact];
    }
    let all: Vec<Vec<String>> = symbols
        .iter()
        .map(|symbol| spellings(symbol.as_ref()).iter().map(|text| normalise(text)).collect())
        .collect();
    let matching = |test: &dyn Fn(&String) -> bool| -> Vec<usize> {
        (0..all.len()).filter(|&index| all[index].iter().any(test)).collect()
    };
    let wanted = normalise(wanted);
    let whole = matching(&|text| *text == wanted);
    if !whole.is_empty() {
        return whole;
    }
    matching(&|text| text.strip_suffix(&wanted).is_some_and(|scope| scope.ends_with("::")))
}

/// The error for a name that [`find`] doesn't find among `symbols`, each of which is a `kind` of
/// thing, such as "kernel". It suggests a name that is near, or else lists some.
pub fn unknown(symbols: &[impl AsRef<str>], wanted: &str, kind: &str) -> Diagnostic {
    let message = format!("the input defines no {kind} called `{wanted}`");
    let error = Diagnostic::new(Position::UNKNOWN, message);
    let symbols = || symbols.iter().map(AsRef::as_ref);
    let all = symbols().flat_map(|it| [it.to_owned()].into_iter().chain(spellings(it)));
    match closest(wanted, all) {
        Some(near) => error.with_help(format!("did you mean `{near}`?")),
        None if symbols().next().is_none() => error,
        None => error.with_help(format!("it defines {}", list(symbols()))),
    }
}

/// The first few of `symbols`, demangled, for a message.
pub fn list<'a>(mut symbols: impl Iterator<Item = &'a str>) -> String {
    let shown = symbols.by_ref().take(MOST_LISTED).map(|it| format!("`{}`", demangle(it)));
    shown.collect::<Vec<_>>().join(", ") + symbols.next().map_or("", |_| ", ...")
}

/// The source spellings of a Rust or C++ symbol, the fullest first. Any other symbol has none.
///
/// C++ has `void fill<int>(int*)`, `fill<int>(int*)`, `fill<int>` and `fill`.
pub fn spellings(symbol: &str) -> Vec<String> {
    if let Ok(symbol) = rustc_demangle::try_demangle(symbol) {
        return vec![format!("{symbol}"), format!("{symbol:#}")];
    }
    let Some(symbol) = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten() else {
        return Vec::new();
    };
    let full = DemangleOptions::new();
    let styles = [full, full.no_return_type(), full.no_return_type().no_params()];
    let mut all: Vec<_> = styles.iter().filter_map(|style| symbol.demangle(style).ok()).collect();
    all.extend(all.last().and_then(|name| without_template_arguments(name)));
    all
}

/// The fullest spelling of `symbol`, or else the symbol itself.
pub fn demangle(symbol: &str) -> String {
    spellings(symbol).into_iter().next().unwrap_or_else(|| symbol.to_owned())
}

fn without_template_arguments(name: &str) -> Option<String> {
    let mut depth = 1;
    let start = name.strip_suffix('>')?.rfind(|letter| {
        depth += i32::from(letter == '>') - i32::from(letter == '<');
        depth == 0
    })?;
    Some(name[..start].to_owned())
}

/// `text` without white space, and with `4` for both `(unsigned int)4` and `4u`.
fn normalise(text: &str) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut result, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|it| !is_word(it)).unwrap_or(rest.len()).max(first.len_utf8());
        let mut token;
        (token, rest) = rest.split_at(length);
        if first.is_ascii_digit() || first == '-' {
            token = token.trim_end_matches(['u', 'U', 'l', 'L']);
            if let Some(cast) = result.rfind('(').filter(|_| result.ends_with(')')) {
                result.truncate(cast);
            }
        }
        result += token.trim();
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_leave_out_what_does_not_tell_symbols_apart() {
        let symbols = [
            "add",
            "_Z3addii",
            "_ZN3geo4areaEd",
            "_ZN4core3fmt5write17h0123456789abcdefE",
            "_Z4fillIiLj4EEvPT_",
            "_Z4fillIiLj40EEvPT_",
            "_ZN12_GLOBAL__N_14scanEPi",
            "_Z4areaf",
            "_Z5shiftILin2EEvv",
        ];
        let cases: [(&str, &[usize]); 13] = [
            ("@add", &[0]),
            ("add(int,int)", &[1]),
            ("geo::area", &[2]),
            ("area", &[7]),
            ("core::fmt::write", &[3]),
            ("fill", &[4, 5]),
            ("fill<int,4>", &[4]),
            ("void fill<int, 40u>(int*)", &[5]),
            ("fill<int, (unsigned int)4>(int *)", &[4]),
            ("scan", &[6]),
            ("shift<-2>", &[8]),
            ("can", &[]),
            ("", &[]),
        ];
        for (wanted, expected) in cases {
            assert_eq!(find(&symbols, wanted), expected, "{wanted}");
        }
    }
}
