//! The options of a pass: those that it takes, and those that a pipeline gives it.

use std::fmt::Display;
use std::str::FromStr;

/// An option of a pass, spelled `name=VALUE`.
#[derive(Debug)]
#[non_exhaustive]
pub struct PassOption {
    /// The name before `=`. One that ends in `.N` stands for that name with any number.
    pub name: &'static str,
    /// What stands for the value in help text, such as `N`. A flag takes no value, and has
    /// an empty one here.
    pub value: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
}

impl PassOption {
    /// An option with these fields.
    pub const fn new(name: &'static str, value: &'static str, summary: &'static str) -> Self {
        Self { name, value, summary }
    }

    pub(super) fn is_called(&self, name: &str) -> bool {
        match self.name.strip_suffix(".N") {
            Some(stem) => name.split_once('.').is_some_and(|(start, _)| start == stem),
            None => self.name == name,
        }
    }
}

/// The options that a pipeline gives to one pass. Each is one that the pass takes, and has a value
/// unless it is a flag.
#[derive(Debug)]
pub struct PassArguments<'a>(pub(super) Vec<(&'a str, &'a str)>);

impl<'a> PassArguments<'a> {
    /// The last value given for `option`, or a message that says what is wrong with it.
    pub fn get<T: FromStr<Err: Display>>(&self, option: &PassOption) -> Result<Option<T>, String> {
        let parse = |(name, text): (&str, &str)| {
            text.parse().map_err(|why| format!("`{name}={text}`: {why}"))
        };
        self.all(option).next_back().map(parse).transpose()
    }

    /// Whether `option` is given.
    pub fn has(&self, option: &PassOption) -> bool {
        self.all(option).next().is_some()
    }

    /// The name and the value of each use of `option`, in order.
    pub fn all(&self, option: &PassOption) -> impl DoubleEndedIterator<Item = (&'a str, &'a str)> {
        self.0.iter().copied().filter(|(name, _)| option.is_called(name))
    }
}
