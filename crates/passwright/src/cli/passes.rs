//! `passwright passes`

use std::process::ExitCode;

use passwright::Registry;

use super::output;
use super::report::{BOLD, Result};

pub fn run(registry: &Registry) -> Result {
    let mut text = String::new();
    for pass in registry.passes() {
        text += &format!("{BOLD}{:26}{BOLD:#}{}\n", pass.name, pass.summary);
        for option in pass.options {
            let equals = if option.value.is_empty() { "" } else { "=" };
            let usage = format!("<{}{equals}{}>", option.name, option.value);
            text += &format!("  {usage:23} {}\n", option.summary);
        }
    }
    output::print(text)?;
    Ok(ExitCode::SUCCESS)
}
