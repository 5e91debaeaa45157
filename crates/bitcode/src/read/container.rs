//! What is around the module: a wrapper, the name of the producer, and the table of names.

use passwright_core::{DiagnosticKind, Position, name_foreign_file};

use crate::bitstream::{Fields, Span, Stream};
use crate::fault::{Locate, Result, fault, require, unknown};
use crate::format::MAGIC;
use crate::format::codes::{TEXT, block, identification};

/// The first bytes of the wrapper that Apple's targets use. A version, an offset and a size follow.
const WRAPPER: [u8; 4] = [0xDE, 0xC0, 0x17, 0x0B];

/// The first release whose records we know.
const OLDEST: u32 = 14;

pub(super) struct Container<'a> {
    pub stream: Stream<'a>,
    pub module: Span,
    /// The names of globals and comdats.
    pub strings: &'a [u8],
    /// The major number of the LLVM that wrote this, unless the producer goes by another name.
    pub release: Option<u32>,
}

pub(super) fn recognises(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&WRAPPER)
}

/// `bytes` up to the end of the stream, and where that starts.
fn unwrap(bytes: &[u8]) -> Result<(&[u8], usize)> {
    if !bytes.starts_with(&WRAPPER) {
        return Ok((bytes, 0));
    }
    let word = |index: usize| Some(u32::from_le_bytes(*bytes.as_chunks().0.get(index)?) as usize);
    let inside = word(2).zip(word(3)).and_then(|(start, len)| {
        Some((bytes.get(..start.checked_add(len)?)?, start)).filter(|_| start % 4 == 0)
    });
    inside.ok_or_else(|| {
        Box::new(fault("the wrapper points outside the file").with_kind(DiagnosticKind::Truncated))
    })
}

impl<'a> Container<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self> {
        let (bytes, start) = unwrap(file).at(0)?;
        if !bytes[start..].starts_with(&MAGIC) {
            let mut wrong =
                fault("this is not LLVM bitcode").with_kind(DiagnosticKind::ForeignFile);
            wrong.position = Position::at(start);
            return Err(Box::new(name_foreign_file(&bytes[start..], "").unwrap_or(wrong)));
        }
        let stream = Stream::new(bytes);
        let (mut offset, mut module, mut strings, mut release) =
            (start + MAGIC.len(), None, None, None);
        // Archivers pad their members, with less than any block takes or with zeros.
        let is_padding = |rest: &[u8]| rest.len() < 8 || rest.iter().all(|&byte| byte == 0);
        while module.is_none() || strings.is_none() || !is_padding(&bytes[offset..]) {
            let span = stream.top_level_block(offset)?;
            match span.id {
                block::IDENTIFICATION if module.is_none() => release = producer(&stream, span)?,
                block::MODULE if module.is_none() => {
                    module = Some(span);
                    if span.offset() + span.len() == bytes.len() && release.is_none() {
                        return Err(too_old("before 5")).at(offset);
                    }
                }
                block::IDENTIFICATION | block::MODULE => {
                    let several = fault("the file holds more than one module");
                    let help =
                        "`llvm-modextract` takes one out; `-fno-split-lto-unit` makes only one";
                    return Err(Box::new(several.with_help(help))).at(offset);
                }
                block::STRING_TABLE if strings.is_none() => strings = Some(blob(&stream, span)?),
                // A linker makes this again from the module.
                block::SYMBOL_TABLE => {}
                id => return Err(unknown("the top-level block", id)).at(offset),
            }
            offset = span.offset() + span.len();
        }
        let (module, strings) = module.zip(strings).expect("the loop ends when it has both");
        Ok(Self { stream, module, strings, release })
    }
}

fn too_old(release: impl std::fmt::Display) -> crate::fault::Fault {
    let old =
        fault(format!("this is bitcode of LLVM {release}, and we read that of {OLDEST} or later"));
    Box::new(old.with_help("`llvm-dis` turns it into text, which we read"))
}

fn producer(stream: &Stream<'_>, span: Span) -> Result<Option<u32>> {
    let mut release = None;
    stream.records(span, |record| {
        match record.code {
            identification::PRODUCER => {
                let name = String::from_utf8_lossy(&Fields(&record.fields).text()?).into_owned();
                let version =
                    name.strip_prefix("LLVM").unwrap_or_default().split(['.', '-']).next();
                release = version.and_then(|major| major.trim().parse().ok());
                if let Some(old @ ..OLDEST) = release {
                    return Err(too_old(old));
                }
            }
            identification::EPOCH => {
                require!(record.fields == [0], "the bitcode is of an unknown epoch")
            }
            code => return Err(unknown("the identification record", code)),
        }
        Ok(())
    })?;
    Ok(release)
}

fn blob<'a>(stream: &Stream<'a>, span: Span) -> Result<&'a [u8]> {
    let mut strings = &[][..];
    stream.records(span, |record| {
        require!(record.code == TEXT && record.fields.is_empty(), "a string table is one blob");
        strings = record.blob;
        Ok(())
    })?;
    Ok(strings)
}
