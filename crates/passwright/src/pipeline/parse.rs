//! Reads a pipeline in LLVM's notation: `a,function(b,c<x=1;y=2>)`.

use std::str::FromStr;

use passwright_core::closest;

use super::{PassArguments, PassInfo, Pipeline, Step};

/// Why a pipeline's text was refused, and what to write instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParsePipelineError(String);

impl FromStr for Pipeline {
    type Err = ParsePipelineError;

    /// Reads a pipeline of the [standard passes](crate::passes).
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        pipeline(text, crate::passes())
    }
}

pub(super) fn pipeline(text: &str, passes: &[PassInfo]) -> Result<Pipeline, ParsePipelineError> {
    let steps = parse_steps(text, passes).map_err(ParsePipelineError)?;
    Ok(Pipeline { steps, ..Pipeline::default() })
}

/// Whether a pipeline can name a pass that is called `name`.
pub(super) fn is_name(name: &str) -> bool {
    let is_reserved = |letter: char| letter.is_whitespace() || ",<>()".contains(letter);
    !matches!(name, "" | "verify") && !name.contains(is_reserved)
}

fn parse_steps(text: &str, passes: &[PassInfo]) -> Result<Vec<Step>, String> {
    let mut steps = Vec::new();
    let mut open_groups = 0usize;
    let mut rest = text.trim();
    while !rest.is_empty() {
        let name;
        (name, rest) = rest.split_at(rest.find([',', '<', '(', ')']).unwrap_or(rest.len()));
        let name = name.trim();
        // Every pass knows its own unit, so LLVM's adaptors only group.
        if let ("module" | "function", Some(inside)) = (name, rest.strip_prefix('(')) {
            open_groups += 1;
            rest = inside;
            continue;
        }
        let mut options = "";
        if let Some(inside) = rest.strip_prefix('<') {
            let closed = split_at_closing_bracket(inside);
            (options, rest) = closed.ok_or_else(|| format!("`{name}<` has no closing `>`"))?;
        }
        // Every pipeline verifies its result, so LLVM's `verify` needs no step.
        if (name, options) != ("verify", "") {
            steps.push(step(find_pass(name, passes)?, options)?);
        }
        while let Some(outside) = rest.trim_start().strip_prefix(')') {
            open_groups = open_groups.checked_sub(1).ok_or("a `)` has no `(` before it")?;
            rest = outside;
        }
        rest = match rest.trim_start().strip_prefix(',') {
            Some("") => return Err("a pass is missing after the last `,`".into()),
            Some(next) => next,
            None if rest.is_empty() => rest,
            None => return Err(format!("expected `,` before `{}`", rest.trim())),
        };
    }
    if open_groups > 0 { Err("a `(` has no closing `)`".into()) } else { Ok(steps) }
}

/// The text on both sides of the `>` that ends some options. A C++ name in them may have `<>` too.
fn split_at_closing_bracket(text: &str) -> Option<(&str, &str)> {
    let mut depth = 1;
    text.split_once(|letter| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        depth == 0
    })
}

fn find_pass<'a>(name: &str, passes: &'a [PassInfo]) -> Result<&'a PassInfo, String> {
    passes.iter().find(|pass| pass.name == name).ok_or_else(|| {
        let names = passes.iter().map(|pass| pass.name);
        match closest(name, names.clone()) {
            _ if name.is_empty() => "a pass name is missing".into(),
            Some(guess) => format!("unknown pass `{name}`; did you mean `{guess}`?"),
            None => format!("unknown pass `{name}`; the passes are {}", quoted(names)),
        }
    })
}

fn step(info: &PassInfo, options: &str) -> Result<Step, String> {
    let mut arguments = Vec::new();
    for option in options.split(';').map(str::trim).filter(|option| !option.is_empty()) {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let Some(known) = info.options.iter().find(|known| known.is_called(name)) else {
            let names = info.options.iter().map(|known| known.name);
            let hint = match closest(name, names.clone()) {
                Some(guess) => format!("did you mean `{guess}`?"),
                None if info.options.is_empty() => "it takes none".into(),
                None => format!("it takes {}", quoted(names)),
            };
            return Err(format!("`{}` has no option `{name}`; {hint}", info.name));
        };
        if known.value.is_empty() && option != name {
            return Err(format!("write `{}<{name}>`, with no value", info.name));
        }
        if value.is_empty() && !known.value.is_empty() {
            return Err(format!("write `{}<{name}={}>`", info.name, known.value));
        }
        arguments.push((name, value));
    }
    let pass = (info.configure)(&PassArguments(arguments));
    let pass = pass.map_err(|why| format!("bad option of `{}`: {why}", info.name))?;
    let text =
        if options.is_empty() { info.name.into() } else { format!("{}<{options}>", info.name) };
    Ok(Step { info: info.clone(), text, pass })
}

fn quoted<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
