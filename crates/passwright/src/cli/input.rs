//! Loads an input, and points at places in it.

use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

use passwright::core::{Diagnostic, LineColumn, LineIndex, Position};
use passwright::ir::Module;
use passwright::{Form, RunError};

use super::report::{Error, GREEN, Place, Result, printable};

/// How many bytes of a source line are shown on each side of a position.
const EXCERPT_REACH: usize = 100;

/// The text of one input.
pub struct Input {
    name: String,
    text: Vec<u8>,
    lines: OnceLock<LineIndex>,
}

impl Input {
    /// Reads the file at `path`, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, text) = if path == Path::new("-") {
            let mut text = Vec::new();
            ("<stdin>".to_owned(), std::io::stdin().read_to_end(&mut text).map(|_| text))
        } else {
            (printable(&path.display().to_string()), std::fs::read(path))
        };
        match text {
            Ok(text) => Ok(Self::new(name, text)),
            Err(_) if path.is_dir() => {
                Err(Error::new(format!("`{name}` is a folder")).with_help("name one `.ll` file"))
            }
            Err(why) => Err(Error::new(format!("can't read `{name}`: {why}"))),
        }
    }

    /// An input that is called `name` in diagnostics.
    pub fn new(name: impl Into<String>, text: Vec<u8>) -> Self {
        Self { name: name.into(), text, lines: OnceLock::new() }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    fn extension(&self) -> Option<String> {
        self.name.rsplit_once('.').map(|(_, end)| end.to_ascii_lowercase())
    }

    /// The form that the extension names, or else the one that the text starts like.
    pub fn form(&self) -> Form {
        let mut lines = self.text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let is_yaml = |line: &[u8]| line.starts_with(b"---") || line.starts_with(b"name:");
        match self.extension().as_deref() {
            Some("mir") => Form::Mir,
            Some("ll") => Form::Llvm,
            Some("ptx") => Form::Ptx,
            _ if passwright::ptx::is_ptx(&self.text) => Form::Ptx,
            _ => match lines.find(|line| !line.is_empty() && !line.starts_with(b"#")) {
                Some(first) if is_yaml(first) => Form::Mir,
                _ => Form::Llvm,
            },
        }
    }

    /// The Hexagon MIR that the text holds, verified.
    pub fn mir(&self) -> Result<passwright::hexagon::Module> {
        passwright::hexagon::read(&self.text).map_err(|fault| self.error(fault))
    }

    /// The PTX that the text holds, verified.
    pub fn ptx(&self) -> Result<passwright::ptx::Module> {
        passwright::ptx::read(&self.text).map_err(|fault| match self.extension().as_deref() {
            Some("cu") => self.error(fault.with_help("turn CUDA into PTX with `nvcc -ptx`")),
            _ => self.error(fault),
        })
    }

    /// The module that the text holds, for a pipeline, which verifies it.
    pub fn unverified_module(&self) -> Result<Module> {
        if self.form() == Form::Mir {
            return Err(Error::new(format!(
                "`{}` is MIR, and this command needs LLVM IR",
                self.name
            ))
            .with_help("only `opt` and `check` read MIR"));
        }
        if self.form() == Form::Ptx {
            return Err(Error::new(format!(
                "`{}` is PTX, and this command needs LLVM IR",
                self.name
            )));
        }
        passwright::llvm::read(&self.text).map_err(|fault| self.unreadable(fault))
    }

    /// The module that the text holds, verified.
    pub fn module(&self) -> Result<Module> {
        let module = self.unverified_module()?;
        passwright::ir::verify(&module).map_err(|fault| self.error(fault))?;
        Ok(module)
    }

    /// An error for text that isn't LLVM IR, with the next step if it looks like something else.
    fn unreadable(&self, fault: Diagnostic) -> Error {
        let help = match self.extension().as_deref() {
            Some("c" | "cc" | "cpp" | "cxx" | "cl" | "cu" | "h") => {
                "this is source code; turn it into LLVM IR with `clang -S -emit-llvm`"
            }
            Some("rs") => "this is source code; turn it into LLVM IR with `rustc --emit llvm-ir`",
            _ => return self.error(fault),
        };
        self.error(fault.with_help(help))
    }

    /// The error that `diagnostic` describes, with its source line.
    pub fn error(&self, diagnostic: Diagnostic) -> Error {
        let error = Error::new(diagnostic.message).at(self.place(diagnostic.position));
        diagnostic.help.into_iter().fold(error, Error::with_help)
    }

    /// The error for a pipeline that stopped on this input.
    pub fn run_error(&self, fault: RunError) -> Error {
        match fault {
            RunError::InvalidInput(diagnostic) | RunError::Refused(diagnostic) => {
                self.error(diagnostic)
            }
            RunError::InvalidOutput { ref diagnostic, .. } => {
                Error::bug(&fault).at(self.place(diagnostic.position))
            }
            RunError::WrongForm { needs: Form::Mir, .. } => Error::new(fault)
                .with_help("`llc -stop-before=hexagon-gen-mux` turns LLVM IR into that MIR"),
            RunError::WrongForm { needs: Form::Ptx, .. } => {
                Error::new(fault).with_help("`nvcc -ptx` and `llc -mtriple=nvptx64` print PTX")
            }
            RunError::WrongForm { .. } => Error::new(fault).with_help("run it before `llc`"),
            _ => Error::bug(fault),
        }
    }

    pub fn locate(&self, position: Position) -> Option<LineColumn> {
        self.lines().locate(position)
    }

    /// `FILE:LINE:COLUMN`, or `FILE` for an unknown position.
    pub fn label(&self, position: Position) -> String {
        match self.locate(position) {
            Some(LineColumn { line, column }) => format!("{}:{line}:{column}", self.name),
            None => self.name.clone(),
        }
    }

    pub fn place(&self, position: Position) -> Place {
        let excerpt = self.locate(position).map(|at| self.excerpt(at)).unwrap_or_default();
        Place { label: self.label(position), excerpt }
    }

    fn lines(&self) -> &LineIndex {
        self.lines.get_or_init(|| LineIndex::new(&self.text))
    }

    fn excerpt(&self, at: LineColumn) -> String {
        let line = self.text[self.lines().line_range(at)].trim_ascii_end();
        let (before, after) = line.split_at(line.len().min(at.column - 1));
        let shown = |bytes| printable(&String::from_utf8_lossy(bytes));
        let dots = |cut: &[u8]| if cut.len() > EXCERPT_REACH { "..." } else { "" };
        let left = shown(&before[before.len().saturating_sub(EXCERPT_REACH)..]);
        let right = shown(&after[..after.len().min(EXCERPT_REACH)]);
        let indent = dots(before).len() + left.chars().count();
        format!("{}{left}{right}{}\n{:indent$}{GREEN}^{GREEN:#}\n", dots(before), dots(after), "")
    }
}
