//! `passwright demo`

use std::process::ExitCode;

use passwright::{Pipeline, RunOptions};

use super::input::Input;
use super::report::{BOLD, Result};
use super::{diff, output, remarks};

const SOURCE: &str = include_str!("demo.ll");
const NAME: &str = "grey.ll";
const PIPELINE: &str = "mem2reg,sccp,adce,simplifycfg,interleaved-access";

pub fn run() -> Result {
    let input = Input::new(NAME, SOURCE.into());
    let mut module = input.module()?;
    let before = diff::Texts::of(&module);

    let pipeline: Pipeline = PIPELINE.parse().expect("the demo names registered passes");
    let mut options = RunOptions::default();
    options.remarks = true;
    let reports = pipeline.run(&mut module, options).map_err(|fault| input.run_error(fault))?;

    output::print(format_args!(
        "An RGB-to-grey loop for AArch64, as a simple front end would print it, after\n\n    \
         {BOLD}passwright opt {NAME} -p {PIPELINE} --diff --remarks{BOLD:#}\n\n{}\n{}",
        before.diff(&module),
        remarks::text(remarks::named(&reports, &module), &input),
    ))?;
    Ok(ExitCode::SUCCESS)
}
