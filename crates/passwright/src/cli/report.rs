//! Errors, warnings and exit statuses. Everything here goes to standard error.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};

/// What a subcommand returns. A finding is a result, not an error: `Ok(ExitCode::from(1))`.
pub type Result<T = ExitCode> = std::result::Result<T, Error>;

pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const BOLD: Style = Style::new().bold();

const BAD_INPUT: u8 = 2;
/// The status of a Rust panic, because a broken pass is the same kind of event.
const OUR_BUG: u8 = 101;

/// Why a subcommand stopped.
#[derive(Debug)]
pub struct Error {
    status: u8,
    place: Option<Box<Place>>,
    message: String,
    help: Option<String>,
    /// Printed after this one.
    others: Vec<Error>,
}

/// A place in an input.
#[derive(Debug)]
pub struct Place {
    /// `FILE:LINE:COLUMN`, or `FILE` alone.
    pub label: String,
    /// The source line and a caret under it, each ending in a line feed, or nothing.
    pub excerpt: String,
}

impl Error {
    /// Bad input or usage.
    pub fn new(message: impl Display) -> Self {
        let message = message.to_string();
        Self { status: BAD_INPUT, place: None, message, help: None, others: Vec::new() }
    }

    /// A fault of passwright itself.
    pub fn bug(message: impl Display) -> Self {
        Self { status: OUR_BUG, ..Self::new(message) }
            .with_help("this is a bug in passwright; please report it with the input")
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(Box::new(place)), ..self }
    }

    pub fn with_help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    pub fn with_others(self, others: Vec<Self>) -> Self {
        Self { others, ..self }
    }

    /// The message and the help, on one line.
    pub fn summary(self) -> String {
        self.help.iter().fold(self.message, |message, help| format!("{message}; {help}"))
    }

    /// Prints the error, and returns the status to exit with.
    pub fn print(self) -> ExitCode {
        let (label, excerpt) =
            self.place.as_ref().map_or(("passwright", ""), |place| (&place.label, &place.excerpt));
        let help = self.help.map(|help| format!("{BOLD}help:{BOLD:#} {}\n", printable(&help)));
        let (message, help) = (printable_lines(&self.message, ""), help.unwrap_or_default());
        say(format_args!("{BOLD}{label}:{BOLD:#} {RED}error:{RED:#} {message}{excerpt}{help}"));
        for other in self.others {
            other.print();
        }
        ExitCode::from(self.status)
    }
}

pub fn warn(message: impl Display) {
    let message = printable(&message.to_string());
    say(format_args!("{BOLD}passwright:{BOLD:#} {YELLOW}warning:{YELLOW:#} {message}\n"));
}

/// Writes to standard error, in colour only on a terminal. If that fails, nobody can be told.
pub fn say(text: impl Display) {
    let _ = anstream::stderr().write_all(text.to_string().as_bytes());
}

/// Writes a document to standard error, byte for byte.
pub fn say_exactly(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Each line of `text`, made [`printable`] and ended, after `indent`.
pub fn printable_lines(text: &str, indent: &str) -> String {
    text.lines().map(|line| format!("{indent}{}\n", printable(line))).collect()
}

/// `text` as one line, without the control characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    let safe = |c: char| match c {
        '\t' => ' ',
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(safe).collect()
}
