//! Snapshot tests of passes, where a case is one input file.
//!
//! A case is `tests/passes/PASS/NAME.EXTENSION`, and runs the pass that its folder names. A comment
//! such as `; passes: inline,osr<max-ivs=1>` in the file names others. Its snapshot, which `insta`
//! keeps beside it, has the remarks and then the code.
//! [`assert_snapshots!`](crate::assert_snapshots) is the whole test.

use std::fmt::Write;
use std::path::Path;

use passwright_core::{
    Form, FunctionOutcome, LineIndex, ModulePass, Pass, PassSettings, Reader, Remarks,
};

/// A pass as a case names it: `name<flag;key=value>`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NamedPass<'a> {
    /// What comes before the options.
    pub name: &'a str,
    options: &'a str,
}

impl<'a> NamedPass<'a> {
    /// Each option with its value, which is empty for a flag.
    pub fn options(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.options.split_terminator(';').map(|it| it.split_once('=').unwrap_or((it, "")))
    }
}

/// Runs `pass` on each function of a module, `optnone` or not.
pub fn each_function<M: Form>(
    pass: impl Pass<M::Function, M::Shared> + 'static,
) -> Box<dyn ModulePass<M>> {
    Box::new(move |module: &mut M, _: &PassSettings<'_>| {
        let (functions, shared) = module.functions_mut();
        let run = |(place, function): (usize, &mut M::Function)| {
            let mut remarks = Remarks::enabled();
            let changed = pass.run(function, shared, &mut remarks);
            FunctionOutcome { function: M::function_id(function, place), changed, remarks }
        };
        Ok(functions.iter_mut().enumerate().map(run).collect())
    })
}

/// The glob that finds the cases for `R` under `tests/passes`.
pub fn pattern<R: Reader>() -> String {
    format!("*/*.{}", R::Module::EXTENSION)
}

/// The snapshot of the file `case`. It shows the module from the first `start` on. `build` gives
/// each pass that the case names.
///
/// # Panics
/// If the case can't be read, a pass refuses it, or it doesn't verify before and after each pass.
pub fn outcome<R: Reader>(
    case: &Path,
    start: &str,
    build: impl Fn(NamedPass<'_>) -> Box<dyn ModulePass<R::Module>>,
) -> String {
    let text = std::fs::read_to_string(case).expect("the case is a text file");
    let fail = |fault: passwright_core::Diagnostic| -> ! {
        panic!("{}", fault.describe(case.display(), text.as_bytes()))
    };
    let verify = |module: &R::Module| {
        let each = |function| R::Module::verify_function(function, module.shared());
        let verdict =
            module.verify_globals().and_then(|()| module.functions().iter().try_for_each(each));
        verdict.unwrap_or_else(|fault| fail(fault));
    };
    let mut module = R::read(text.as_bytes()).unwrap_or_else(|fault| fail(fault));
    verify(&module);
    let before = module.to_string();

    let comment = format!("{} passes: ", R::Module::COMMENT);
    let stated = text.lines().find_map(|line| line.strip_prefix(&comment));
    let folder = || case.parent()?.file_name()?.to_str();
    let mut outcomes = Vec::new();
    for pass in stated.or_else(folder).expect("the case is in a folder").split(',') {
        let (name, options) = pass.trim_end_matches('>').split_once('<').unwrap_or((pass, ""));
        let ran =
            build(NamedPass { name, options }).run_on_module(&mut module, &PassSettings::default());
        outcomes.extend(ran.unwrap_or_else(|fault| fail(fault)).into_iter().map(|it| (name, it)));
        verify(&module);
    }

    let after = module.to_string();
    let code =
        if after == before { "unchanged\n" } else { &after[after.find(start).unwrap_or(0)..] };
    format!("{}\n{code}", remarks(&module, &text, outcomes))
}

/// A line for each remark, by function and then by pass.
fn remarks<M: Form>(module: &M, text: &str, mut outcomes: Vec<(&str, FunctionOutcome)>) -> String {
    let (lines, mut all) = (LineIndex::new(text.as_bytes()), String::new());
    for (place, function) in module.functions().iter().enumerate() {
        let (id, name) =
            (M::function_id(function, place), M::function_name(function, module.shared()));
        for (pass, outcome) in outcomes.iter_mut().filter(|(_, outcome)| outcome.function == id) {
            for remark in outcome.remarks.take() {
                let at =
                    lines.locate(remark.position).map(|at| format!("{}:{}:", at.line, at.column));
                let (at, kind, message) = (at.unwrap_or_default(), remark.kind, remark.message);
                let _ = writeln!(all, "{at} {kind}: {message} [{pass} in @{name}]");
            }
        }
    }
    all
}

/// Compares the [`outcome`](crate::snapshot::outcome) of each case under `tests/passes` with its
/// snapshot. It takes a [`Reader`] and the last two arguments of that function, and needs the crate
/// `insta` with its feature `glob`.
#[macro_export]
macro_rules! assert_snapshots {
    ($reader:ty, $start:expr, $build:expr) => {
        let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes");
        let pattern = $crate::snapshot::pattern::<$reader>();
        ::insta::glob!(cases, &pattern, |case| {
            let mut settings = ::insta::Settings::clone_current();
            settings.set_snapshot_path(case.parent().unwrap());
            settings.set_prepend_module_to_snapshot(false);
            settings.set_omit_expression(true);
            settings.remove_snapshot_suffix();
            settings.remove_input_file();
            let name = case.file_stem().unwrap().to_str().unwrap();
            let outcome = $crate::snapshot::outcome::<$reader>(case, $start, $build);
            settings.bind(|| ::insta::assert_snapshot!(name, outcome));
        });
    };
}
