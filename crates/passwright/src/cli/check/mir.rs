//! `passwright check` on Hexagon MIR.

use passwright::hexagon::{Checker, Module};

use super::{Arguments, Effort, Reports, lacks_pair};
use crate::cli::input::Input;
use crate::cli::lookup::find_name;
use crate::cli::progress::Progress;
use crate::cli::report::Result;

fn checker(effort: &Effort) -> Checker {
    Checker::default().runs(effort.runs).seed(effort.seed)
}

/// A report for each function of `before`.
pub fn compare(before: &Module, after: &Module, effort: &Effort) -> Reports {
    let _progress = Progress::new("checking");
    let names = before.functions().iter().map(|function| function.name().to_owned());
    names.zip(checker(effort).modules(before, after)).collect()
}

pub(super) fn reports(
    arguments: &Arguments,
    input: &Input,
    after: Option<&Input>,
) -> Result<Reports> {
    let before = input.mir()?;
    let Some(after) = after else {
        let find = |name| before.functions().iter().find(|function| function.name() == name);
        let (source, target) = find("src").zip(find("tgt")).ok_or_else(|| lacks_pair(input))?;
        return Ok(vec![("src".into(), checker(&arguments.effort).functions(source, target))]);
    };
    let mut reports = compare(&before, &after.mir()?, &arguments.effort);
    if let Some(wanted) = &arguments.function {
        let names: Vec<_> = reports.iter().map(|(name, _)| name.clone()).collect();
        reports = vec![reports.swap_remove(find_name(&names, wanted)?)];
    }
    Ok(reports)
}
