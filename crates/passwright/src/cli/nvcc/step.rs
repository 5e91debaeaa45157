//! One step of nvcc's build, with tuned PTX in place of the PTX that it reads or writes.
//!
//! `ptxas` gets a copy that is tuned for its GPU and its options, so each GPU of a build has its
//! own. `fatbinary` embeds the copy for the PTX's own target. With `nvcc -ptx` neither runs, and
//! what `cicc` writes is tuned.

use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use passwright::ptx::tune::{self, Ptxas};

use crate::cli::output;
use crate::cli::report::{Error, Result, say, warn};
use crate::cli::stand_in::{exit_code, status_of};
use crate::cli::tune::{Options, architecture_of, table};

/// A program that nvcc runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Tool {
    Cicc,
    Ptxas,
    Fatbinary,
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cicc => "cicc",
            Self::Ptxas => "ptxas",
            Self::Fatbinary => "fatbinary",
        }
    }
}

/// A file by which the steps tell the command what happened.
#[derive(Clone, Copy, Debug)]
pub enum Trace {
    Called,
    KernelFound,
    /// It holds the reason why a file lacks the kernel of `--kernel`.
    KernelMissing,
}

impl Trace {
    pub fn read(self, folder: &Path) -> Option<String> {
        std::fs::read_to_string(folder.join(format!("{self:?}"))).ok()
    }

    fn leave(self, folder: &Path, text: &str) -> Result<()> {
        std::fs::write(folder.join(format!("{self:?}")), text).map_err(file_error)
    }
}

fn file_error(why: std::io::Error) -> Error {
    Error::new(format!("can't use a temporary file: {why}"))
}

// The options by which a script says which step it is.
#[derive(clap::Args)]
pub struct Step {
    #[arg(long = "step", hide = true, required = false, requires_all = ["program", "folder", "ptxas"])]
    tool: Tool,
    /// The real tool.
    #[arg(long, hide = true, required = false)]
    program: PathBuf,
    /// What all steps of the build share.
    #[arg(long, hide = true, required = false)]
    folder: PathBuf,
    /// Whether a table needs to say which file and GPU it is about.
    #[arg(long, hide = true)]
    titled: bool,
}

/// A PTX file, and how it is going to be compiled.
struct Source {
    path: PathBuf,
    /// The default is the file's `.target`.
    architecture: Option<String>,
    options: Vec<OsString>,
}

/// What comes before the path, and the path, if an argument of `fatbinary` names PTX.
pub fn embedded_ptx(word: &str) -> Option<(&str, &str)> {
    let (image, path) = word.split_once(",file=")?;
    let is_ptx = image.contains("=kind=ptx") || image.contains("=profile=compute_");
    (image.starts_with("--image") && is_ptx).then_some((image, path))
}

/// What a step holds while it runs.
struct Run<'a> {
    step: &'a Step,
    options: &'a Options,
    /// Why files were left as they are. If the real tool fails, it says more itself.
    warnings: Vec<String>,
}

impl Step {
    pub fn run(&self, options: &Options, words: &[OsString]) -> Result {
        Trace::Called.leave(&self.folder, "")?;
        options.start_threads()?;
        let mut run = Run { step: self, options, warnings: Vec::new() };
        let mut words = words.to_vec();
        let mut made = None;
        match self.tool {
            Tool::Ptxas => run.before_ptxas(&mut words)?,
            Tool::Fatbinary => run.before_fatbinary(&mut words)?,
            Tool::Cicc => made = run.before_cicc(&mut words),
        }
        let status = status_of(Command::new(&self.program).args(&words))?;
        if status.success() {
            if let Some((source, destination)) = made {
                let text = std::fs::read(run.tuned(source)?).map_err(file_error)?;
                output::write(Some(&destination), |out| std::io::Write::write_all(out, &text))?;
            }
            run.warnings.iter().for_each(warn);
        }
        Ok(exit_code(status))
    }
}

/// The place of the value of the last `-o`.
fn output_of(words: &[OsString]) -> Option<usize> {
    words.windows(2).rposition(|pair| pair[0] == "-o").map(|option| option + 1)
}

/// Those of the options of `ptxas` that a trial takes. One that spills is to be measured, so a
/// warning stays a warning.
fn for_trials(options: impl Iterator<Item = OsString>) -> Vec<OsString> {
    options.filter(|option| option != "-Werror" && option != "--warning-as-error").collect()
}

impl Run<'_> {
    /// The words are `-arch=GPU OPTION… INPUT -o OUTPUT`.
    fn before_ptxas(&mut self, words: &mut [OsString]) -> Result<()> {
        let architecture = words.iter().find_map(|word| word.to_str()?.strip_prefix("-arch="));
        // For a virtual architecture, `ptxas` only checks the text.
        let architecture = architecture.filter(|name| !name.starts_with("compute_"));
        let input = output_of(words).and_then(|output| output.checked_sub(2));
        let (Some(architecture), Some(input)) = (architecture, input) else { return Ok(()) };
        let flag = OsString::from(format!("-arch={architecture}"));
        let source = Source {
            path: words[input].clone().into(),
            architecture: Some(architecture.into()),
            options: for_trials(words[..input].iter().filter(|&word| *word != flag).cloned()),
        };
        words[input] = self.tuned(source)?.into();
        Ok(())
    }

    fn before_fatbinary(&mut self, words: &mut [OsString]) -> Result<()> {
        // These are the options with which the driver will compile the PTX.
        let given = words.iter().find_map(|word| word.to_str()?.strip_prefix("--cmdline="));
        let given = given.and_then(shlex::split).unwrap_or_default();
        let mut options = for_trials(given.into_iter().map(OsString::from));
        if words.iter().any(|word| word == "--device-c")
            && !options.contains(&"--compile-only".into())
        {
            options.push("--extensible-whole-program".into());
        }
        for word in words {
            let text = word.to_string_lossy().into_owned();
            let Some((image, path)) = embedded_ptx(&text) else { continue };
            if word.to_str().is_none() {
                self.warnings.push(format!("`{path}` is embedded as it is: its path is not UTF-8"));
                continue;
            }
            let source = Source { path: path.into(), architecture: None, options: options.clone() };
            let tuned = self.tuned(source)?;
            *word =
                OsString::from_iter([OsStr::new(image), OsStr::new(",file="), tuned.as_os_str()]);
        }
        Ok(())
    }

    /// Makes `cicc` write a temporary file. Gives that, and where it was meant to go.
    fn before_cicc(&mut self, words: &mut [OsString]) -> Option<(Source, PathBuf)> {
        let output = output_of(words)?;
        let name = Path::new(&words[output]).file_name().unwrap_or_default();
        let prefix = OsString::from(format!("{}-", std::process::id()));
        let path = self.step.folder.join(OsString::from_iter([&prefix[..], name]));
        let destination = std::mem::replace(&mut words[output], path.clone().into());
        let options = words.iter().filter_map(|word| match word.to_str()? {
            "--device-c" => Some("--compile-only".into()),
            "--partial-link" => Some("--extensible-whole-program".into()),
            _ => None,
        });
        Some((Source { path, architecture: None, options: options.collect() }, destination.into()))
    }

    /// The file to use for `source`: a tuned copy, or else the file itself.
    fn tuned(&mut self, Source { path, architecture, options }: Source) -> Result<PathBuf> {
        let (folder, name) = (&self.step.folder, title(&path));
        let mut leave = |why: &dyn std::fmt::Display| {
            self.warnings.push(format!("`{name}` is compiled as it is, without tuning: {why}"));
            Ok(path.clone())
        };
        let mut module = match std::fs::read(&path).map(|text| passwright::ptx::read(&text)) {
            Ok(Ok(module)) => module,
            Ok(Err(fault)) => return leave(&fault),
            Err(why) => return leave(&why),
        };
        let architecture = architecture.unwrap_or_else(|| architecture_of(&module));
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one((&path, &architecture));
        let own_folder = folder.join(format!("{key:x}"));
        let copy = own_folder.join(path.file_name().unwrap_or_default());
        if own_folder.exists() {
            // An earlier step has done the work.
            return Ok(if copy.exists() { copy } else { path });
        }
        std::fs::create_dir_all(&own_folder).map_err(file_error)?;
        if !module.functions().iter().any(|function| function.is_kernel()) {
            return Ok(path);
        }
        // Only one source of a build is expected to have the kernel that `--kernel` names.
        let tuner = match self.options.tuner(&module) {
            Ok(tuner) => tuner,
            Err(error) => {
                return Trace::KernelMissing.leave(folder, &error.summary()).map(|()| path);
            }
        };
        Trace::KernelFound.leave(folder, "")?;
        let ptxas = Ptxas::new(self.options.assembler()?, &architecture);
        let reports = match crate::cli::tune::tune(
            &tuner,
            &mut module,
            &ptxas.options(options).scratch(folder),
        ) {
            Err(refusal @ tune::Error::Refused(_)) => return leave(&refusal),
            other => other.map_err(Error::new)?,
        };
        if reports.iter().all(|report| report.changes.is_empty()) {
            return Ok(path);
        }
        let title = self.step.titled.then(|| format!("{name} for {architecture}:\n"));
        say(title.unwrap_or_default() + &table(&reports));
        std::fs::write(&copy, module.to_string()).map(|()| copy).map_err(file_error)
    }
}

/// The name of a file without the numbers that make a temporary one unique, as in
/// `tmpxft_000045b7_00000000-6_k.ptx`.
fn title(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let own = name.strip_prefix("tmpxft_").and_then(|rest| rest.splitn(3, '_').nth(2));
    crate::cli::report::printable(own.unwrap_or(&name))
}
