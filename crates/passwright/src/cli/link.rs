//! `passwright` as rustc's linker
//!
//! With fat LTO and `-Clinker-plugin-lto`, rustc optimises the whole program and gives the linker
//! one object file of bitcode. We rewrite that, and have lld generate its code without optimising it
//! again. Cargo can name a linker but not its first arguments, so ours come among rustc's.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use passwright::bitcode::has_summary;
use passwright::core::Reader;
use passwright::{Registry, RunOptions, bitcode::Bitcode};

use super::report::{Error, Result, warn};
use super::stand_in::{Rewrite, exit_code, require_plain_ir, status_of};
use super::{scratch, threads};

const PREFIX: &str = "--passwright-";

/// A command line for a linker, with options of ours in it.
pub struct Arguments {
    ours: Vec<String>,
    theirs: Vec<OsString>,
    /// rustc moves a command line that is too long into a response file.
    was_in_file: bool,
}

impl Arguments {
    /// `words`, which lack the program's name, if they are such a command line.
    pub fn recognise(mut words: Vec<OsString>) -> Option<Self> {
        let file = words
            .first()
            .filter(|_| words.len() == 1)
            .and_then(|it| it.to_str()?.strip_prefix('@'));
        let text = file.and_then(|file| std::fs::read_to_string(file).ok());
        if let Some(text) = &text {
            words = text
                .lines()
                .map(|line| line.replace("\\ ", " ").replace("\\\\", "\\").into())
                .collect();
        }
        let own = |word: &OsString| Some(word.to_str()?.strip_prefix(PREFIX)?.to_owned());
        let ours: Vec<String> =
            words.iter().take_while(|&word| word != "--").filter_map(own).collect();
        words.retain(|word| own(word).is_none());
        (!ours.is_empty()).then_some(Self { ours, theirs: words, was_in_file: text.is_some() })
    }
}

pub fn run(Arguments { ours, mut theirs, was_in_file }: Arguments, registry: &Registry) -> Result {
    let (mut pipeline, mut linker, mut options) = (Default::default(), "cc", RunOptions::default());
    for option in &ours {
        match option.split_once('=').unwrap_or((option, "")) {
            ("passes", text) => pipeline = registry.parse(text).map_err(Error::new)?,
            ("linker", program) => linker = program,
            ("remarks", "") => options.remarks = true,
            _ => {
                return Err(Error::new(format!("`{PREFIX}{option}` is no option of ours"))
                    .with_help(format!("there are {PREFIX}passes=PIPELINE, {PREFIX}linker=PROGRAM and {PREFIX}remarks")));
            }
        }
    }
    require_plain_ir(&pipeline)?;
    let folder = scratch::folder()?;
    let failed = |why| Error::new(format!("can't write a temporary file: {why}"));

    let level = theirs
        .iter()
        .find_map(|word| word.to_str()?.strip_prefix("-Wl,-plugin-opt=O")?.chars().next());
    match (whole_program(&theirs), level) {
        (Some((index, bitcode)), Some(level)) => {
            threads::start(None, 0)?;
            let rewrite = Rewrite { pipeline: &pipeline, options };
            if let Some(changed) = rewrite.run(&theirs[index].to_string_lossy(), &bitcode)? {
                theirs[index] = folder.path().join("program.o").into();
                std::fs::write(&theirs[index], changed).map_err(failed)?;
            }
            theirs.push(format!("-Wl,--lto-O0,--lto-CGO{level}").into());
        }
        // Build scripts and procedural macros come this way too.
        (_, Some('0')) => {}
        (_, Some(_)) => {
            warn("linked without the pipeline: it needs `lto = \"fat\"` in the profile")
        }
        (_, None) => {
            return Err(Error::new("rustc gave the linker no bitcode to run the pipeline on")
                .with_help("add `-Clinker-plugin-lto` to its flags"));
        }
    }
    if was_in_file {
        let line = |word: &OsString| {
            word.to_string_lossy().replace('\\', "\\\\").replace(' ', "\\ ") + "\n"
        };
        let file = folder.path().join("arguments");
        std::fs::write(&file, theirs.iter().map(line).collect::<String>()).map_err(failed)?;
        theirs = vec![OsString::from_iter(["@".as_ref(), file.as_os_str()])];
    }
    status_of(Command::new(linker).args(theirs)).map(exit_code)
}

/// The place among `words` of the one object file that is bitcode, and its bytes, if it is optimised.
/// A file with a summary is for ThinLTO, which has most of the optimiser still to run.
fn whole_program(words: &[OsString]) -> Option<(usize, Vec<u8>)> {
    let objects = words
        .iter()
        .enumerate()
        .filter(|(_, word)| Path::new(word).extension() == Some("o".as_ref()));
    let contents = objects.filter_map(|(index, word)| Some((index, std::fs::read(word).ok()?)));
    let mut modules = contents.filter(|(_, bytes)| Bitcode::recognises(bytes));
    modules.next().filter(|(_, bytes)| !has_summary(bytes) && modules.next().is_none())
}
