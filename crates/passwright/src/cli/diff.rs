//! Shows how the functions of a module changed.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use passwright::ir::Module;
use rayon::prelude::*;
use similar::{ChangeTag, TextDiff};

use super::report::{BOLD, printable};

/// The shortest diff takes quadratic time. After this long on one function, a longer one will do.
const PATIENCE: Duration = Duration::from_secs(2);

/// The text of each function of a module.
pub struct Texts(Vec<String>);

impl Texts {
    pub fn of(module: &Module) -> Self {
        Self(module.functions().par_iter().map(|body| body.display(module.context())).collect())
    }

    /// A unified diff for each function that is different in `module` now.
    pub fn diff(&self, module: &Module) -> String {
        let cx = module.context();
        let pairs = self.0.par_iter().zip(module.functions());
        let diffs = pairs.map(|(old, body)| {
            unified(&printable(&cx.display_global(body.global())), old, &body.display(cx))
        });
        diffs.collect()
    }
}

/// A unified diff of the function `name`, or nothing if it is the same.
pub fn unified(name: &str, old: &str, new: &str) -> String {
    if old == new {
        return String::new();
    }
    let mut text = format!("{BOLD}--- @{name}{BOLD:#}\n{BOLD}+++ @{name}{BOLD:#}\n");
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    for hunk in diff.unified_diff().iter_hunks() {
        let cyan = AnsiColor::Cyan.on_default();
        text += &format!("{cyan}{}{cyan:#}\n", hunk.header());
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Delete => AnsiColor::Red.on_default(),
                ChangeTag::Insert => AnsiColor::Green.on_default(),
                ChangeTag::Equal => Style::new(),
            };
            text += &format!("{style}{}{}{style:#}\n", change.tag(), change.value().trim_end());
        }
    }
    text
}
