//! Writes a module.
//!
//! A record names types, constants and metadata by their places in the module's tables, and the tables
//! come first in the file. But what is in them is only known when the last body has been seen. So
//! writing has three steps:
//!
//! 1. Each body becomes a [`Draft`]: its records, with the IR's own ids where those places belong.
//!    This is parallel, and the body can be dropped afterwards.
//! 2. Meanwhile one thread takes the drafts in order, and gives each thing a place at its first use.
//!    That is why the bytes are the same at any thread count.
//! 3. The drafts and the metadata are turned into bits, in parallel.
//!
//! Unlike LLVM, we keep all constants and all nodes in the module's tables, and none in a body's.

mod attributes;
mod body;
mod constants;
mod draft;
mod globals;
mod metadata;
mod numbering;
mod styles;
mod types;

use std::borrow::Borrow;
use std::io;

use passwright_core::Diagnostic;
use passwright_ir::syntax::in_order;
use passwright_ir::{Function, Global, Module};
use rayon::prelude::*;

use crate::bitstream::BitWriter;
use crate::fault::{Fault, Result};
use crate::format::MAGIC;
use crate::format::codes::{self, identification};
use body::BodyDrafter;
use draft::{Draft, Drafter};
use numbering::Numbering;

/// Roughly how many instructions one job drafts.
const JOB_LINES: usize = 2048;

/// The bitcode of `module`, for its [version](passwright_ir::Context::llvm_version) of LLVM. The module
/// must verify.
///
/// # Errors
/// If the module doesn't [fit](Module::fit_to_version) that version, or has debug information that
/// bitcode has no place for, such as a field that its kind of node lacks.
pub fn write(module: &Module) -> std::result::Result<Vec<u8>, Diagnostic> {
    module.check_version()?;
    let lines = |global| module.function(global).map_or(0, Function::inst_bound);
    let encoded = write_with(module, lines, || |global| module.function(global))?;
    Ok(encoded.expect("every body is at hand").pieces.concat())
}

/// A file of bitcode, in the pieces that the threads made.
pub struct Encoded {
    pieces: Vec<Vec<u8>>,
}

impl Encoded {
    /// Writes the file.
    pub fn write_to(&self, out: &mut (impl io::Write + ?Sized)) -> io::Result<()> {
        self.pieces.iter().try_for_each(|piece| out.write_all(piece))
    }
}

/// Like [`write()`], with other bodies, of which few are in memory at once. Each thread gets a source
/// from `bodies`, and asks it once for each function that has a body in `module`, of about `lines`
/// instructions. If a source gives none, so does this.
///
/// Only a body that is in `module` may have a block whose address is taken. Checking that all
/// [fits the version](Module::check_version) is left to the caller.
pub fn write_with<B: Borrow<Function>, S: FnMut(Global) -> Option<B>>(
    module: &Module,
    lines: impl Fn(Global) -> usize,
    bodies: impl Fn() -> S + Sync,
) -> std::result::Result<Option<Encoded>, Diagnostic> {
    let cx = module.context();
    let defined: Vec<Global> = cx.globals().filter(|&it| module.function(it).is_some()).collect();
    let mut total = 0;
    let is_last_of_job = |&global: &Global| {
        total += 8 + lines(global);
        total >= JOB_LINES && std::mem::take(&mut total) > 0
    };
    let jobs: Vec<&[Global]> = defined.split_inclusive(is_last_of_job).collect();
    let address_users = constants::block_address_users(module);
    let worker = || {
        let (mut source, mut drafter, jobs) =
            (bodies(), BodyDrafter::new(cx, &address_users), &jobs);
        move |job: usize| -> std::result::Result<Draft, Option<Fault>> {
            for &global in jobs[job] {
                drafter.body(source(global).ok_or(None)?.borrow())?;
            }
            Ok(drafter.take())
        }
    };
    let (mut numbering, mut drafts) = (Numbering::new(cx), Vec::new());
    let drafted = in_order(jobs.len(), worker, |draft| {
        draft.map(|mut draft| {
            numbering.add_uses(&mut draft.uses);
            drafts.push(draft);
        })
    });
    match drafted {
        Ok(()) => assemble(module, numbering, &drafts).map(Some).map_err(|fault| *fault),
        Err(fault) => fault.map_or(Ok(None), |fault| Err(*fault)),
    }
}

/// The file around the `bodies`.
fn assemble(module: &Module, mut numbering: Numbering<'_>, bodies: &[Draft]) -> Result<Encoded> {
    let headers = globals::Headers::draft(module, &mut numbering)?;
    let constants = constants::draft(module, &mut numbering);
    let attributes = attributes::draft(&mut numbering);
    numbering.finish(&headers.globals);
    let numbering = &numbering;

    let head = || {
        let mut out = BitWriter::new();
        MAGIC.iter().for_each(|&byte| out.fixed(byte.into(), 8));
        let block = out.enter(&styles::IDENTIFICATION);
        let producer = format!("LLVM{}-passwright", module.context().llvm_version());
        out.text_record(identification::PRODUCER, &[], producer.as_bytes());
        out.record(identification::EPOCH, &[0]);
        out.exit(block);

        let module_block = out.enter(&styles::MODULE);
        out.record(codes::module::VERSION, &[codes::module::PRESENT_VERSION]);
        out.block_info(&[&styles::FUNCTION, &styles::NAMES, &styles::ATTACHMENTS]);
        types::write(numbering, &mut out);
        for draft in [&attributes, &headers.records, &constants] {
            draft.write(numbering, &mut out);
        }
        write_names(numbering, &mut out);
        metadata::write(numbering, &headers.metadata, &mut out).map(|()| (out, module_block))
    };
    let body = |draft: &Draft| {
        let mut out = BitWriter::inside(&styles::MODULE, draft.size());
        draft.write(numbering, &mut out);
        out.into_bytes()
    };
    let (head, bodies): (_, Vec<_>) =
        rayon::join(head, || bodies.par_iter().with_max_len(1).map(body).collect());
    let (mut head, module_block) = head?;

    let mut end = BitWriter::inside(&styles::MODULE, 4);
    end.end_block();
    let mut pieces = [vec![Vec::new()], bodies]
        .into_iter()
        .flatten()
        .chain([end.into_bytes()])
        .collect::<Vec<_>>();
    head.set_length(module_block, pieces.iter().map(Vec::len).sum());
    pieces[0] = head.into_bytes();

    let mut strings = BitWriter::new();
    let block = strings.enter(&styles::STRING_TABLE);
    strings.text_record(codes::TEXT, &[], &headers.strings);
    strings.exit(block);
    pieces.push(strings.into_bytes());
    Ok(Encoded { pieces })
}

/// The kinds of attachment, the tags of bundles and the synchronisation scopes.
fn write_names(numbering: &Numbering<'_>, out: &mut BitWriter) {
    let block = out.enter(&styles::ATTACHMENT_KINDS);
    for (id, &name) in (0..).zip(numbering.kinds.items()) {
        out.text_record(codes::metadata::KIND, &[id], numbering.cx.text(name));
    }
    out.exit(block);
    for (style, names) in
        [(&styles::BUNDLE_TAGS, &numbering.tags), (&styles::SYNC_SCOPES, &numbering.scopes)]
    {
        let block = out.enter(style);
        names
            .items()
            .iter()
            .for_each(|&name| out.text_record(codes::TEXT, &[], numbering.cx.text(name)));
        out.exit(block);
    }
}

/// Drafts one of the module's own tables, and numbers what that uses.
fn draft_table<T>(
    numbering: &mut Numbering<'_>,
    fill: impl FnOnce(&mut Drafter, &mut Numbering<'_>) -> T,
) -> (Draft, T) {
    let mut drafter = Drafter::default();
    let result = fill(&mut drafter, numbering);
    let mut draft = drafter.take();
    numbering.add_uses(&mut draft.uses);
    (draft, result)
}
