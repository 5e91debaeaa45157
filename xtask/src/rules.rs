//! The rules that let users depend on one crate at a time: no item is hidden, so the crates can
//! require each other by ordinary version ranges.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace::{metadata, root, source_files};

/// Fails on each hidden item and each exact pin.
pub fn check() -> Result<()> {
    let mut faults = exact_pins(&metadata()?).context("can't read cargo's list of packages")?;
    for file in source_files(&["crates/*.rs"])? {
        // Git lists a file until its removal is staged.
        let text = fs::read_to_string(root().join(&file)).unwrap_or_default();
        let hidden = (1..).zip(text.lines()).filter(|(_, line)| hides(line));
        faults.extend(
            hidden.map(|(line, _)| format!("{file}:{line}: document this, or make it private")),
        );
    }
    ensure!(
        faults.is_empty(),
        "hidden items and exact pins are not allowed:\n{}",
        faults.join("\n")
    );
    Ok(())
}

fn hides(line: &str) -> bool {
    let code = line.split("//").next().unwrap_or_default();
    let lists = code.split("doc(").skip(1).filter_map(|rest| rest.split(')').next());
    lists.flat_map(|list| list.split(',')).any(|word| word.trim() == "hidden")
}

fn exact_pins(metadata: &Value) -> Option<Vec<String>> {
    let mut pins = Vec::new();
    for package in metadata["packages"].as_array()? {
        for dependency in package["dependencies"].as_array()? {
            let (name, range) = (dependency["name"].as_str()?, dependency["req"].as_str()?);
            if range.split(',').any(|part| part.trim().starts_with('=')) {
                pins.push(format!("{} requires {name} {range}", package["name"].as_str()?));
            }
        }
    }
    Some(pins)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn hidden_items_and_exact_pins_are_found() {
        assert!(hides("    #[doc(hidden)]") && hides("#[cfg_attr(test, doc(inline, hidden))]"));
        assert!(!hides("#[doc(inline)]") && !hides("/// Nothing is `#[doc(hidden)]`."));
        let needs = ["=0.1.0", "^0.1", ">=1, <3"].map(|range| json!({"name": "b", "req": range}));
        let metadata = json!({"packages": [{"name": "a", "dependencies": needs}]});
        assert_eq!(exact_pins(&metadata).unwrap(), ["a requires b =0.1.0"]);
    }
}
