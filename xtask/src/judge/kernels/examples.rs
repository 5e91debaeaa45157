//! The host examples run as their comments say.

use std::process::Command;

use anyhow::{Result, ensure};

use super::launch::{Lab, include};
use crate::judge::Scope;
use crate::process::Run;
use crate::tools::CLANG;
use crate::workspace::root;

const RIGHT: &str = "the histogram of 16777216 bytes is right";

pub fn judge(_: Scope) -> Result<()> {
    let (lab, examples) = (Lab::new()?, root().join("crates/workgroup/examples"));
    let module = lab.compile(&examples.join("histogram.cl"), &["-O2"])?;
    let converted = lab.convert(&module, "workgroup<local-size=256>")?;
    let mut clang = CLANG.command()?;
    clang
        .args(["-O3", "-Wall", "-Werror", "-Wno-override-module", "-pthread", "-I"])
        .arg(include())
        .arg(examples.join("launch.c"));
    clang.arg(converted).args(["-lm", "-o"]).arg(lab.file("example")).text()?;
    let rust = Command::new(crate::test::example("launch")?);
    for mut example in [Command::new(lab.file("example")), rust] {
        let printed = example.text()?;
        ensure!(printed.starts_with(RIGHT), "{example:?} printed {printed}");
        print!("{printed}");
    }
    Ok(())
}
