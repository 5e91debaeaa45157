//! What `opt` needs from a module, in each form.

use std::io::{self, Write};

use passwright::{FunctionReport, Pipeline, RunError, hexagon, ir, ptx};
use rayon::prelude::*;

use super::Arguments;
use crate::cli::check::{self, Effort, Reports};
use crate::cli::output::Sink;

type Ran = Result<Vec<FunctionReport>, RunError>;

pub trait Subject: Clone {
    /// What starts a comment.
    const COMMENT: &str = ";";

    /// The name of each function.
    fn names(&self) -> Vec<String>;

    /// The text of each function.
    fn texts(&self) -> Vec<String>;

    fn run(&mut self, stage: &Pipeline, arguments: &Arguments) -> Ran;

    /// What a user should know of running `pipeline`.
    fn warning(&self, _pipeline: &Pipeline) -> Option<String> {
        None
    }

    /// Checks that `stage` was right to turn the first module into the second.
    fn compare(modules: [&Self; 2], stage: &Pipeline, effort: &Effort) -> Reports;

    fn write(&self, out: &mut Sink<'_>) -> io::Result<()>;
}

impl Subject for ir::Module {
    fn names(&self) -> Vec<String> {
        self.functions().iter().map(|it| self.context().display_global(it.global())).collect()
    }

    fn texts(&self) -> Vec<String> {
        self.functions().par_iter().map(|function| function.display(self.context())).collect()
    }

    fn run(&mut self, stage: &Pipeline, arguments: &Arguments) -> Ran {
        let reports = stage.run(self, arguments.run_options())?;
        if stage.changes_target() {
            arguments.target.apply(self);
        }
        Ok(reports)
    }

    fn compare(modules: [&Self; 2], _: &Pipeline, effort: &Effort) -> Reports {
        check::compare(modules, None, effort)
    }

    fn write(&self, out: &mut Sink<'_>) -> io::Result<()> {
        self.write_to(out)
    }
}

impl Subject for ptx::Module {
    const COMMENT: &str = "//";

    fn names(&self) -> Vec<String> {
        self.functions().iter().map(|function| function.name().to_owned()).collect()
    }

    fn texts(&self) -> Vec<String> {
        let text = |function: &ptx::Function| function.to_text(self.context()).trim_start().into();
        self.functions().iter().map(text).collect()
    }

    fn run(&mut self, stage: &Pipeline, arguments: &Arguments) -> Ran {
        stage.run_ptx(self, arguments.run_options())
    }

    fn warning(&self, pipeline: &Pipeline) -> Option<String> {
        let warnings = pipeline.specializations().filter_map(|pass| pass.warning(self));
        warnings.reduce(|all, next| format!("{all}; {next}"))
    }

    fn compare(modules: [&Self; 2], stage: &Pipeline, effort: &Effort) -> Reports {
        check::ptx::compare(modules, stage, effort)
    }

    fn write(&self, out: &mut Sink<'_>) -> io::Result<()> {
        write!(out, "{self}")
    }
}

impl Subject for hexagon::Module {
    fn names(&self) -> Vec<String> {
        self.functions().iter().map(|function| function.name().to_owned()).collect()
    }

    fn texts(&self) -> Vec<String> {
        self.functions().iter().map(ToString::to_string).collect()
    }

    fn run(&mut self, stage: &Pipeline, arguments: &Arguments) -> Ran {
        stage.run_mir(self, arguments.run_options())
    }

    fn compare([before, after]: [&Self; 2], _: &Pipeline, effort: &Effort) -> Reports {
        check::mir::compare(before, after, effort)
    }

    fn write(&self, out: &mut Sink<'_>) -> io::Result<()> {
        write!(out, "{self}")
    }
}
