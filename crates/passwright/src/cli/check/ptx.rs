//! `passwright check` on PTX.

use passwright::Pipeline;
use passwright::ptx::semantics::Checker;
use passwright::ptx::{Function, Module};

use super::{Arguments, Effort, Reports, lacks_pair};
use crate::cli::input::Input;
use crate::cli::lookup::find_name;
use crate::cli::progress::Progress;
use crate::cli::report::{Error, Result};

fn checker<'a>(effort: &Effort) -> Checker<'a> {
    Checker::default().runs(effort.runs).seed(effort.seed)
}

/// A report for each function of `before`, on the launches that `passes` are right for.
pub fn compare([before, after]: [&Module; 2], passes: &Pipeline, effort: &Effort) -> Reports {
    let names = before.functions().iter().map(|function| function.name().to_owned());
    let progress = Progress::new("checking");
    let fixed = |function: &Function| {
        progress.show(format_args!("checking {:.56}", function.name()));
        passes.fixed_params(function, before.context())
    };
    names.zip(checker(effort).assuming(&fixed).modules(before, after)).collect()
}

pub(super) fn reports(
    arguments: &Arguments,
    input: &Input,
    after: Option<&Input>,
) -> Result<Reports> {
    let (before, passes) = (input.ptx()?, arguments.assume.clone().unwrap_or_default());
    if passes.specializations().count() != passes.names().count() {
        return Err(Error::new("`--assume` takes only `specialize`"));
    }
    passes
        .specializations()
        .try_for_each(|pass| pass.validate(&before))
        .map_err(|fault| input.error(fault))?;
    let after = after.map(Input::ptx).transpose()?;
    let names: Vec<_> = before.functions().iter().map(|one| one.name().to_owned()).collect();
    let (source, target) = match (&after, &arguments.function) {
        (Some(after), None) => return Ok(compare([&before, after], &passes, &arguments.effort)),
        (Some(_), Some(wanted)) => {
            let name = &names[find_name(&names, wanted)?][..];
            (name, name)
        }
        (None, _) => ("src", "tgt"),
    };
    let pair = named(&before, source).zip(named(after.as_ref().unwrap_or(&before), target));
    let (old, new) = pair.ok_or_else(|| match after {
        Some(_) => Error::new(format!("the second module doesn't define `{target}`")),
        None => lacks_pair(input),
    })?;
    let fixed = |function: &Function| passes.fixed_params(function, before.context());
    let _progress = Progress::new("checking");
    Ok(vec![(source.into(), checker(&arguments.effort).assuming(&fixed).functions(old, new))])
}

fn named<'m>(module: &'m Module, name: &str) -> Option<(&'m Module, &'m Function)> {
    module.functions().iter().find(|function| function.name() == name).map(|one| (module, one))
}
