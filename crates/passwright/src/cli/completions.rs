//! `passwright completions`

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use super::output;
use super::report::Result;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(passwright completions bash)
  passwright completions zsh > ~/.zfunc/_passwright
  passwright completions fish > ~/.config/fish/completions/passwright.fish")]
pub struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> Result {
    // The generator panics if it can't write, so it gets a buffer.
    let (mut script, mut command) = (Vec::new(), super::Arguments::command());
    clap_complete::generate(arguments.shell, &mut command, super::program_name(), &mut script);
    output::write(None, |out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
