//! Loads an input, and points at places in it.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::OnceLock;

use memmap2::{Mmap, MmapOptions};
use passwright::bitcode::Bitcode;
use passwright::core::{Diagnostic, LineColumn, LineIndex, Position, Reader};
use passwright::hexagon::MirText;
use passwright::ir::Module;
use passwright::ptx::PtxText;
use passwright::{Form, Pipeline, RunError, RunOptions, TextOrBitcode};

use super::bitcode::Listing;
use super::foreign;
use super::report::{Error, GREEN, Place, Result, printable, warn};

/// The most bytes of one input.
const LARGEST: u64 = 1 << 30;
/// Below this many bytes, a file is copied into memory.
const WORTH_MAPPING: u64 = 1 << 20;
/// How many bytes of a source line are shown on each side of a position.
const EXCERPT_REACH: usize = 100;

/// The text or the bitcode of one input.
pub struct Input {
    name: String,
    form: Form,
    text: Bytes,
    is_bitcode: bool,
    lines: OnceLock<LineIndex>,
    listing: OnceLock<Option<Listing>>,
}

enum Bytes {
    Owned(Vec<u8>),
    Mapped(Mmap, File),
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(bytes) => bytes,
            Self::Mapped(bytes, _) => bytes,
        }
    }
}

/// All of `source`, which is expected to have `size` bytes.
fn read_all(source: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let (mut text, mut source) = (Vec::new(), source.take(LARGEST));
    if size > LARGEST {
        return Err(ErrorKind::FileTooLarge.into());
    }
    text.try_reserve_exact(size as usize)?;
    source.read_to_end(&mut text)?;
    match source.limit() == 0 && source.into_inner().read(&mut [0])? > 0 {
        true => Err(ErrorKind::FileTooLarge.into()),
        false => Ok(text),
    }
}

/// All of `file`.
fn load(file: File) -> io::Result<Bytes> {
    let size = file.metadata()?.len();
    match (WORTH_MAPPING..=LARGEST)
        .contains(&size)
        .then(|| map(MmapOptions::new().populate(), &file))
    {
        Some(Ok(mapped)) => Ok(Bytes::Mapped(mapped, file)),
        _ => read_all(&file, size).map(Bytes::Owned),
    }
}

/// Copying a large file costs a tenth of the time of `opt`, all of it before other threads can start.
#[allow(unsafe_code)]
fn map(options: &MmapOptions, file: &File) -> io::Result<Mmap> {
    // SAFETY: nothing may write to the file while we run, as for LLVM's tools. We never do: an
    // output replaces its file by renaming.
    unsafe { options.map(file) }
}

fn extension(name: &str) -> String {
    name.rsplit_once('.').map(|(_, end)| end.to_ascii_lowercase()).unwrap_or_default()
}

/// `text` with `\XX` for each byte that is not UTF-8, which LLVM reads as that byte in a string.
fn escape_raw_bytes(text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        escaped.extend(chunk.valid().bytes());
        escaped.extend(chunk.invalid().iter().flat_map(|it| format!("\\{it:02X}").into_bytes()));
    }
    escaped
}

fn how_to_get(form: Form) -> &'static str {
    match form {
        Form::Mir => "`llc -stop-before=hexagon-gen-mux` turns LLVM IR into that MIR",
        Form::Ptx => "`nvcc -ptx` and `llc -mtriple=nvptx64` print PTX",
        _ => "give it what `clang -S -emit-llvm` prints, before `llc` runs",
    }
}

impl Input {
    /// Gives back the memory of a mapped file. Whatever is needed of it later is read again.
    pub fn release(&mut self) {
        if let Bytes::Mapped(bytes, file) = &mut self.text
            && let Ok(untouched) = map(MmapOptions::new().len(bytes.len()), file)
        {
            *bytes = untouched;
        }
    }

    /// Reads the file at `path`, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, text) = if path == Path::new("-") {
            ("<stdin>".to_owned(), read_all(io::stdin(), 0).map(Bytes::Owned))
        } else {
            let text = File::open(path).and_then(load);
            (printable(&path.display().to_string()), text)
        };
        let limit = format!("the limit of {} GiB on an input's size", LARGEST >> 30);
        let text = text.map_err(|why| match why.kind() {
            _ if path.is_dir() => Error::new(format!("`{name}` is a folder"))
                .with_help("name one `.ll`, `.bc`, `.ptx` or `.mir` file"),
            ErrorKind::FileTooLarge => Error::new(format!("`{name}` is over {limit}")),
            ErrorKind::OutOfMemory => {
                Error::new(format!("`{name}` doesn't fit in memory, and may be over {limit}"))
            }
            _ => Error::new(format!("can't read `{name}`: {why}")),
        })?;
        let input = Self::of_bytes(name, text);
        if input.text.is_empty() && input.form == Form::Llvm && !input.is_bitcode {
            warn(format_args!("`{}` is empty", input.name));
        }
        Ok(input)
    }

    /// An input that is called `name` in diagnostics.
    pub fn new(name: impl Into<String>, text: Vec<u8>) -> Self {
        Self::of_bytes(name.into(), Bytes::Owned(text))
    }

    fn of_bytes(name: String, text: Bytes) -> Self {
        // A `.bc` that is not text is bitcode whose first bytes are damaged.
        let is_bitcode = Bitcode::recognises(&text)
            || extension(&name) == "bc" && foreign::form_of(&text).is_none();
        let form = match &extension(&name)[..] {
            _ if is_bitcode => Form::Llvm,
            "ll" => Form::Llvm,
            "ptx" => Form::Ptx,
            "mir" => Form::Mir,
            _ => foreign::form_of(&text).unwrap_or(Form::Llvm),
        };
        // MIR is YAML, which must be UTF-8.
        let is_mir = form == Form::Mir && foreign::form_of(&text) == Some(Form::Mir);
        let text = if is_mir { Bytes::Owned(escape_raw_bytes(&text)) } else { text };
        Self { name, form, text, is_bitcode, lines: OnceLock::new(), listing: OnceLock::new() }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn is_bitcode(&self) -> bool {
        self.is_bitcode
    }

    /// The form that the extension names, or else the one that the text starts like.
    pub fn form(&self) -> Form {
        self.form
    }

    /// The Hexagon MIR that the text holds, verified.
    pub fn mir(&self) -> Result<passwright::hexagon::Module> {
        self.read::<MirText>()
    }

    /// The PTX that the text holds, verified.
    pub fn ptx(&self) -> Result<passwright::ptx::Module> {
        self.read::<PtxText>()
    }

    /// The LLVM IR that the text holds, verified.
    pub fn module(&self) -> Result<Module> {
        self.read::<TextOrBitcode>()
    }

    /// What `R` makes of the text, verified.
    pub fn read<R: Reader>(&self) -> Result<R::Module> {
        let mut module = self.read_unverified::<R>()?;
        // The other readers verify as they go.
        if Form::of::<R::Module>() == Form::Llvm {
            let verified = Pipeline::default().run(&mut module, RunOptions::default());
            verified.map_err(|fault| self.run_error(fault))?;
        }
        Ok(module)
    }

    /// What `R` makes of the text, for a pipeline, which verifies it.
    pub fn read_unverified<R: Reader>(&self) -> Result<R::Module> {
        let form = Form::of::<R::Module>();
        if self.form != form && (self.is_bitcode || foreign::form_of(&self.text) == Some(self.form))
        {
            let (name, own) = (&self.name, self.form);
            let error = Error::new(format!("`{name}` is {own}, and this command needs {form}"));
            return Err(error.with_help(how_to_get(form)));
        }
        if self.is_bitcode && !Bitcode::recognises(&self.text) {
            Bitcode::read(&self.text).map_err(|fault| self.error(fault))?;
        }
        R::read(&self.text).map_err(|fault| match self.is_bitcode {
            true => self.error(fault),
            false => self.error(foreign::explain(fault, &self.text, &extension(&self.name), form)),
        })
    }

    /// An error unless the passes of `pipeline` run on this input.
    pub fn require(&self, pipeline: &Pipeline) -> Result<()> {
        pipeline
            .require(self.form)
            .map_err(|fault| self.unreadable().unwrap_or(self.run_error(fault)))
    }

    /// Why the text is not of its form, if it isn't. That explains more than a clash of forms.
    pub fn unreadable(&self) -> Option<Error> {
        fn fault<R: Reader>(input: &Input) -> Option<Error> {
            input.read_unverified::<R>().err()
        }
        for_form!(self.form, fault(self))
    }

    /// The error that `diagnostic` describes, with its source line.
    pub fn error(&self, diagnostic: Diagnostic) -> Error {
        let error = Error::new(diagnostic.message).at(self.place(diagnostic.position));
        let others = diagnostic.others.into_iter().map(|other| self.error(other)).collect();
        diagnostic.help.into_iter().fold(error, Error::with_help).with_others(others)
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
            RunError::WrongForm { needs, .. } => Error::new(fault).with_help(how_to_get(needs)),
            _ => Error::bug(fault),
        }
    }

    /// Bitcode has no lines.
    pub fn locate(&self, position: Position) -> Option<LineColumn> {
        if self.is_bitcode { None } else { self.lines().locate(position) }
    }

    /// `FILE:LINE:COLUMN`, `FILE: offset N` in bitcode, or `FILE` for an unknown position.
    pub fn label(&self, position: Position) -> String {
        match (self.locate(position), position.offset()) {
            (Some(LineColumn { line, column }), _) => format!("{}:{line}:{column}", self.name),
            (None, Some(offset)) if self.is_bitcode => format!("{}: offset {offset}", self.name),
            _ => self.name.clone(),
        }
    }

    pub fn place(&self, position: Position) -> Place {
        let excerpt = if self.is_bitcode && position != Position::UNKNOWN {
            let listing = self.listing.get_or_init(|| Listing::of(&self.text));
            listing.as_ref().and_then(|listing| listing.excerpt(position))
        } else {
            self.locate(position).map(|at| self.excerpt(at))
        };
        Place { label: self.label(position), excerpt: excerpt.unwrap_or_default() }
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
