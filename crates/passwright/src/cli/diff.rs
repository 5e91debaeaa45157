//! Shows how the functions of a module changed.

use std::collections::HashMap;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use passwright::core::Form;
use rayon::prelude::*;
use similar::{ChangeTag, TextDiff};

use super::report::{BOLD, printable};

/// The shortest diff takes quadratic time. After this long on one function, a longer one will do.
const PATIENCE: Duration = Duration::from_secs(2);

/// The name and the text of each function of a module.
pub struct Texts(pub Vec<(String, String)>);

impl Texts {
    pub fn of<M: Form>(module: &M) -> Self {
        let shared = module.shared();
        let entry =
            |function| (M::function_name(function, shared), M::function_text(function, shared));
        Self(module.functions().par_iter().map(entry).collect())
    }

    /// A unified diff for each function that is different in `module` now, is gone or is new.
    pub fn diff(&self, module: &impl Form) -> String {
        let now = Self::of(module).0;
        let mut unmatched: HashMap<_, _> = now.iter().map(|(name, new)| (name, &new[..])).collect();
        let mut pairs = Vec::new();
        for (name, old) in &self.0 {
            pairs.push((name, &old[..], unmatched.remove(name).unwrap_or_default()));
        }
        let added = now.iter().filter(|(name, _)| unmatched.contains_key(name));
        pairs.extend(added.map(|(name, new)| (name, "", &new[..])));
        pairs.par_iter().map(|(name, old, new)| unified(&printable(name), old, new)).collect()
    }
}

/// A unified diff of the function `name`, or nothing if it is the same.
fn unified(name: &str, old: &str, new: &str) -> String {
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
