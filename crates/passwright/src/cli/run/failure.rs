//! Explains why a run stopped, in any form.

use std::fmt::Write as _;
use std::process::ExitCode;

use passwright::core::Position;
use passwright::interp::threads::{Fault, WorkItem};
use passwright::interp::{self, Limit, Stop};
use passwright::ir::{Context, Field, InstData, Metadata, Module, Node};
use passwright::ptx;

use crate::cli::input::Input;
use crate::cli::report::{BOLD, Error, YELLOW, printable, say};

/// What a shell reports for a process that aborted.
const ABORTED: u8 = 134;
/// How many calls are shown at each end of a long stack.
const SHOWN_CALLS: usize = 10;

struct Site {
    function: String,
    position: Position,
    source: Option<String>,
}

pub struct Explanation<'f> {
    stop: &'f Stop,
    is_excusable: bool,
    stack: Vec<Site>,
    work_item: Option<WorkItem>,
    fault: Option<&'f Fault>,
    other_site: Option<Site>,
    poison_source: Option<Site>,
}

impl<'f> Explanation<'f> {
    pub fn of_ir(failure: &'f interp::Failure, module: &Module) -> Self {
        let cx = module.context();
        let site = |site: interp::Site| {
            let inst = module.function(site.function).expect("a site is in a body").inst(site.inst);
            let function = format!("@{}", cx.display_global(site.function));
            Site { function, position: inst.position, source: source_line(cx, inst) }
        };
        Self {
            stop: &failure.stop,
            is_excusable: failure.is_excusable,
            stack: failure.stack.iter().copied().map(site).collect(),
            work_item: failure.work_item,
            fault: failure.fault.as_deref(),
            other_site: failure.other_site.map(site),
            poison_source: failure.poison_source.map(site),
        }
    }

    pub fn of_ptx(failure: &'f ptx::semantics::Failure) -> Self {
        let site = |site: &ptx::semantics::Site| Site {
            function: site.function.clone(),
            position: site.position,
            source: site.source.clone(),
        };
        Self {
            stop: &failure.stop,
            is_excusable: failure.is_excusable,
            stack: failure.stack.iter().map(site).collect(),
            work_item: failure.work_item,
            fault: failure.fault.as_deref(),
            other_site: failure.other_site.as_deref().map(site),
            poison_source: None,
        }
    }

    fn position(&self) -> Position {
        self.stack.first().map_or(Position::UNKNOWN, |site| site.position)
    }

    /// Shows a fault that the run goes on after.
    pub fn warn(&self, input: &Input) {
        let place = input.place(self.position());
        say(format_args!(
            "{BOLD}{}:{BOLD:#} {YELLOW}warning:{YELLOW:#} {}\n{}",
            place.label, self.stop, place.excerpt
        ));
        say(self.trace(input));
    }

    /// Shows the fault that ended the run, and gives the exit status.
    pub fn conclude(&self, input: &Input) -> ExitCode {
        let status = Error::new(self.stop).at(input.place(self.position())).print();
        say(self.trace(input));
        let help = match self.stop {
            Stop::Limit(Limit::Steps) => Some("raise it with --max-steps"),
            Stop::Limit(Limit::Memory) => Some("raise it with --max-memory"),
            Stop::Limit(Limit::Depth) => Some("raise it with --max-depth"),
            _ => self.is_excusable.then_some("--keep-going makes this a warning"),
        };
        help.into_iter().for_each(|help| say(format_args!("{BOLD}help:{BOLD:#} {help}\n")));
        match self.stop {
            Stop::Undefined(_) => ExitCode::FAILURE,
            Stop::Abort | Stop::Unwind => ExitCode::from(ABORTED),
            _ => status,
        }
    }

    /// The call stack, and the other instructions that are involved.
    fn trace(&self, input: &Input) -> String {
        let describe = |site: &Site| {
            let source = site.source.as_ref().map(|line| format!(" ({line})")).unwrap_or_default();
            printable(&format!("{} at {}{source}", site.function, input.label(site.position)))
        };
        let mut text = String::new();
        let hidden = SHOWN_CALLS..self.stack.len().saturating_sub(SHOWN_CALLS);
        for (depth, site) in self.stack.iter().enumerate() {
            let _ = match depth {
                _ if depth == hidden.start && !hidden.is_empty() => {
                    writeln!(text, "  ... {} more calls", hidden.len())
                }
                _ if hidden.contains(&depth) => Ok(()),
                0 => writeln!(text, "  in {}", describe(site)),
                _ => writeln!(text, "  called from {}", describe(site)),
            };
        }
        if let (Some(item), None) = (self.work_item, self.fault) {
            let _ = writeln!(text, "  by {item}");
        }
        let other = self.fault.and_then(|fault| fault.other);
        let other = other.map(|other| format!("{} {}", other.item, other.action));
        let poison = Some("the poison was made".to_owned());
        let notes = [other.zip(self.other_site.as_ref()), poison.zip(self.poison_source.as_ref())];
        for (what, site) in notes.into_iter().flatten() {
            let excerpt = input.place(site.position).excerpt;
            let _ = write!(text, "{BOLD}note:{BOLD:#} {what} in {}\n{excerpt}", describe(site));
        }
        text
    }
}

/// `FILE:LINE:COLUMN` in the source that an instruction was compiled from.
fn source_line(cx: &Context, inst: &InstData) -> Option<String> {
    let field = |node: Node, field| cx.node_data(node).field(field);
    let location = inst.location()?;
    let number =
        |name| field(location, name).and_then(|value| cx.metadata_integer(value)).unwrap_or(0);
    let file = field(field(location, Field::Scope)?.as_node()?, Field::File)?.as_node()?;
    let Metadata::String(name) = field(file, Field::Filename)? else { return None };
    Some(format!(
        "{}:{}:{}",
        String::from_utf8_lossy(cx.text(name)),
        number(Field::Line),
        number(Field::Column)
    ))
}
