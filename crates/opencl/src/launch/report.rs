//! Words the findings of a check, once for each place in the source.

use std::fmt::Write;
use std::sync::{LazyLock, Mutex};

use hashbrown::HashSet;
use passwright_interp::threads::Hazard;
use passwright_interp::{Failure, Site, Stop};
use passwright_ir::{Context, Field, Metadata, Module, Node};

use super::Launch;
use crate::ffi::system;
use crate::program::SOURCE_NAME;
use crate::settings::{Mode, OnFinding, mode, say};
use crate::sync::lock;

/// The exit status of a process that has had a finding, where that was asked for.
const FAILED: i32 = 1;

#[derive(Default)]
struct Reported {
    places: HashSet<(Place, Option<Hazard>)>,
    /// The first line of each report.
    headlines: Vec<String>,
}

static REPORTED: LazyLock<Mutex<Reported>> = LazyLock::new(Mutex::default);

/// A place in the source. It is the same for all builds of that source, and for all copies of the
/// code that inlining makes.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Place {
    /// `FILE:LINE:COLUMN`, or the instruction in a binary that has no source lines.
    label: String,
    /// The numbered line, if it is at hand.
    excerpt: String,
}

struct Source<'a> {
    module: &'a Module,
    text: &'a [u8],
}

pub fn findings(launch: &Launch, module: &Module, findings: &[Failure]) {
    let source = Source { module, text: launch.code.source() };
    let hazard = |finding: &Failure| finding.fault.as_ref().map(|fault| fault.hazard);
    let sites = |finding: &Failure| [finding.stack.first().copied(), finding.other_site];
    let races = findings.iter().filter(|it| hazard(it) == Some(Hazard::Race));
    let racing: HashSet<Site> = races.flat_map(sites).flatten().collect();
    for finding in findings {
        // A read that comes before the write that it races with finds nothing there yet.
        let origin =
            finding.other_site.filter(|_| hazard(finding) == Some(Hazard::UninitialisedRead));
        if origin.is_some_and(|origin| racing.contains(&origin)) {
            continue;
        }
        let places = sites(finding).into_iter().flatten().flat_map(|it| source.places(it).take(1));
        let text = || source.describe(&launch.code.signature.name, finding);
        report(launch, places.map(|place| (place, hazard(finding))).collect(), text);
    }
    halt_if_asked();
}

pub fn unchecked(launch: &Launch, why: &str) {
    let (name, why) = (&launch.code.signature.name, why.trim_end());
    let label = format!("the kernel `{name}` can't be checked, and runs natively: {why}");
    report(launch, vec![(Place { label: label.clone(), excerpt: String::new() }, None)], || label);
    halt_if_asked();
}

/// Reports a finding, unless the first of its `places` has had a report of this kind.
fn report(launch: &Launch, places: Vec<(Place, Option<Hazard>)>, text: impl FnOnce() -> String) {
    let mut reported = lock(&REPORTED);
    if places.first().is_some_and(|place| reported.places.contains(place)) {
        return;
    }
    reported.places.extend(places);
    let text = text();
    reported.headlines.extend(text.lines().next().map(str::to_owned));
    if reported.headlines.len() == 1 && mode() == Some(Mode::Check(OnFinding::FailAtExit)) {
        system::at_exit(fail);
    }
    drop(reported);
    launch.context.report(text.trim_end());
}

fn halt_if_asked() {
    if mode() == Some(Mode::Check(OnFinding::Halt)) && !lock(&REPORTED).headlines.is_empty() {
        system::exit_now(FAILED);
    }
}

/// Repeats the findings, since a test runner may have swallowed them, and sets the exit status.
extern "C" fn fail() {
    let headlines = std::mem::take(&mut lock(&REPORTED).headlines);
    say(&format!("the check has failed:\n  {}", headlines.join("\n  ")));
    system::exit_now(FAILED);
}

impl Source<'_> {
    fn describe(&self, kernel: &str, finding: &Failure) -> String {
        let mut stack = finding.stack.iter().flat_map(|&site| self.places(site));
        let Place { label, excerpt } =
            stack.next().unwrap_or(Place { label: SOURCE_NAME.into(), excerpt: String::new() });
        let what = match &finding.stop {
            Stop::Undefined(what) => what.clone(),
            other => other.to_string(),
        };
        let mut text = format!("{label}: in the kernel `{kernel}`: {what}\n{excerpt}");
        let mut callers: Vec<Place> = stack.collect();
        // Since LLVM 21, a kernel only calls a function that has its body. The source has no such call.
        if self.module.context().find_global(format!("__clang_ocl_kern_imp_{kernel}")).is_some() {
            callers.pop();
        }
        for caller in callers {
            let _ = writeln!(text, "  called from {}", caller.label);
        }
        if let (Some(item), None) = (finding.work_item, &finding.fault) {
            let _ = writeln!(text, "  by {item}");
        }
        let other = finding.fault.as_ref().and_then(|fault| fault.other);
        let place = finding.other_site.and_then(|site| self.places(site).next());
        if let Some((other, Place { label, excerpt })) = other.zip(place) {
            let _ = write!(text, "note: {label}: {} {}\n{excerpt}", other.item, other.action);
        }
        text
    }

    /// The place of an instruction, and then those of the calls that it was inlined through.
    fn places(&self, site: Site) -> impl Iterator<Item = Place> {
        let cx = self.module.context();
        let function = self.module.function(site.function).expect("a site is in a body");
        let location = function.inst(site.inst).location();
        let unknown = location.is_none().then(|| Place {
            label: format!("in `{}`", cx.display_global(site.function)),
            excerpt: format!("      | {}\n", function.display_inst(cx, site.inst).trim()),
        });
        let locations = std::iter::successors(location, |&it| node(cx, it, Field::InlinedAt));
        locations.map(|location| self.place(location)).chain(unknown)
    }

    fn place(&self, location: Node) -> Place {
        let cx = self.module.context();
        let [line, column] = [Field::Line, Field::Column].map(|field| {
            cx.node_data(location).field(field).and_then(|it| cx.metadata_integer(it)).unwrap_or(0)
        });
        let file = node(cx, location, Field::Scope).and_then(|scope| node(cx, scope, Field::File));
        let name = match file.and_then(|file| cx.node_data(file).field(Field::Filename)) {
            Some(Metadata::String(name)) => String::from_utf8_lossy(cx.text(name)),
            _ => SOURCE_NAME.into(),
        };
        let mut lines = (1..).zip(self.text.split(|&byte| byte == b'\n'));
        let text =
            lines.find(|&(number, text)| number == line && name == SOURCE_NAME && !text.is_empty());
        let excerpt = text.map(|(_, text)| {
            let shown = String::from_utf8_lossy(text).replace(char::is_control, " ");
            format!("{line:5} | {}\n", shown.trim_end())
        });
        Place { label: format!("{name}:{line}:{column}"), excerpt: excerpt.unwrap_or_default() }
    }
}

fn node(cx: &Context, of: Node, field: Field) -> Option<Node> {
    cx.node_data(of).field(field)?.as_node()
}
