//! Remarks as text and as JSON.

use passwright::core::{Form, Remark, RemarkKind};
use passwright::{FunctionReport, PassReport};
use serde_json::json;

use super::input::Input;
use super::lookup::function_names;
use super::report::{BOLD, GREEN, YELLOW, printable};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum RemarkFormat {
    Text,
    Json,
}

/// The name of each function of `module`, with what the passes did to it.
pub fn named<'a>(
    reports: &'a [FunctionReport],
    module: &impl Form,
) -> impl Iterator<Item = (String, &'a [PassReport])> {
    function_names(module).into_iter().zip(reports.iter().map(|report| &report.passes[..]))
}

/// The remarks about one function, each with its pass.
fn remarks_of(passes: &[PassReport]) -> impl Iterator<Item = (&'static str, &Remark)> {
    passes.iter().flat_map(|run| run.remarks.iter().map(|remark| (run.pass, remark)))
}

/// One line for each remark: `FILE:LINE:COLUMN: KIND: MESSAGE [PASS in @FUNCTION]`.
pub fn text<'a>(
    reports: impl Iterator<Item = (String, &'a [PassReport])>,
    input: &Input,
) -> String {
    let mut text = String::new();
    for (name, report) in reports {
        let function = printable(&name);
        for (pass, Remark { kind, position, message, .. }) in remarks_of(report) {
            let style = if *kind == RemarkKind::Applied { GREEN } else { YELLOW };
            let (place, message) = (input.label(*position), printable(message));
            text += &format!(
                "{BOLD}{place}:{BOLD:#} {style}{kind}:{style:#} {message} [{pass} in @{function}]\n"
            );
        }
    }
    text
}

/// One JSON document, with an entry for each defined function.
pub fn json<'a>(
    reports: impl Iterator<Item = (String, &'a [PassReport])>,
    input: &Input,
    warnings: &[String],
) -> String {
    let remark = |(pass, remark): (&str, &Remark)| {
        let place = input.locate(remark.position);
        json!({
            "pass": pass,
            "kind": remark.kind.keyword(),
            "line": place.map(|place| place.line),
            "column": place.map(|place| place.column),
            "message": remark.message,
        })
    };
    let functions = reports.map(|(name, report)| {
        let remarks: Vec<_> = remarks_of(report).map(remark).collect();
        json!({ "name": name, "remarks": remarks })
    });
    let functions: Vec<_> = functions.collect();
    format!("{}\n", json!({ "version": 1, "functions": functions, "warnings": warnings }))
}
