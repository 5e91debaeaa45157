//! Reads a module.
//!
//! The module's own tables are read first, on one thread but for the metadata. A body needs nothing
//! else, and its block states its length, so the bodies are then read in any order and in parallel.
//!
//! No number in the file is trusted. A count is compared with the bits that are left before it
//! sizes anything, an id is looked up and never used to grow a table, and [`Budget`](budget::Budget)
//! bounds what is shared many times.

mod attributes;
mod body;
mod budget;
mod constants;
mod container;
mod globals;
mod layout;
mod metadata;
mod module;
mod nodes;
mod types;

use passwright_core::{Diagnostic, Reader};
use passwright_ir::{Attachments, Context, Function, Global, Module};
use rayon::prelude::*;

use crate::bitstream::Span;
use crate::fault::{Locate, Result, fault};
use body::{Body, BodyReader};
use metadata::LocalMetadata;
use module::{Outline, Tables};

/// Reads a module. This checks the file's structure and every reference in it;
/// [`passwright_ir::verify`] checks the rest, and must pass before the module is rewritten or written.
///
/// The result is what `passwright-llvm` makes of the same module as text. Positions are offsets into
/// `bytes`, and the module gets the [version](Context::llvm_version) of the LLVM that wrote it. What
/// LLVM derives from the code is not kept: the symbol table, the summary for link-time optimisation
/// and the order of use lists.
pub fn read(bytes: &[u8]) -> std::result::Result<Module, Diagnostic> {
    read_whole(bytes).map_err(|fault| explain(*fault))
}

fn explain(fault: Diagnostic) -> Diagnostic {
    match fault.help {
        Some(_) => fault,
        None => fault.with_help("the file is damaged, or is not the bitcode of LLVM 14 to 22"),
    }
}

fn read_whole(bytes: &[u8]) -> Result<Module> {
    let Outline { mut module, tables, bodies, mut addressed } = Outline::read(bytes)?;
    let cx = module.context();
    let read: Vec<Result<Body>> = bodies
        .par_iter()
        .with_max_len(64)
        .map_init(
            || BodyReader::new(&tables, cx),
            |reader, &(global, span)| reader.read(global, span, None),
        )
        .collect();
    for body in read {
        let body = body?;
        addressed.extend(body.addressed);
        attach(&mut module, body.function.global(), body.attachments);
        module.set_body(body.function);
    }
    for address in addressed {
        let no_block = || fault("a `blockaddress` names no block of a defined function");
        let (function, _) =
            module.function_mut(address.function).ok_or_else(no_block).at(address.offset)?;
        let block =
            body::nth_block(function, address.block).map_err(|_| no_block()).at(address.offset)?;
        function.set_label(block, address.label);
    }
    Ok(module)
}

/// A function's own metadata is in its body's block, but belongs to its header.
fn attach(module: &mut Module, function: Global, attachments: Attachments) {
    if attachments != Attachments::NONE {
        module.context_mut().edit_global(function, |data| data.attachments = attachments);
    }
}

/// Whether `bytes` is bitcode with a summary for link-time optimisation. The compiler that wrote
/// such a module has left much of its optimiser for the linker to run.
pub fn has_summary(bytes: &[u8]) -> bool {
    module::has_summary(bytes).unwrap_or(false)
}

/// LLVM IR as bitcode.
#[derive(Clone, Copy, Debug)]
pub struct Bitcode;

impl Reader for Bitcode {
    type Module = Module;

    fn recognises(input: &[u8]) -> bool {
        container::recognises(input)
    }

    fn read(input: &[u8]) -> std::result::Result<Module, Diagnostic> {
        read(input)
    }
}

/// The bodies that a module from [`read_outline`] lacks.
pub struct Bodies<'a> {
    tables: Tables<'a>,
    /// In the order of their globals.
    spans: Vec<(Global, Span)>,
    /// For each, its metadata. This is empty unless the module has debug information.
    metadata: Vec<LocalMetadata>,
}

/// The module in `bytes`, with an empty body for each defined function, and the means to read those
/// one at a time. It is `None` if `bytes` has a fault, or needs its bodies to be read together:
/// [`read`] then gives the error or the module.
pub fn read_outline(bytes: &[u8]) -> Option<(Module, Bodies<'_>)> {
    let Outline { mut module, tables, bodies: spans, addressed } = Outline::read(bytes).ok()?;
    if !addressed.is_empty() {
        return None;
    }
    let cx = module.context();
    // Finding a function's `!dbg` means passing over its body, which is seldom of use without this.
    let has_debug_info =
        module.named_metadata.iter().any(|(name, _)| cx.text(*name) == b"llvm.dbg.cu");
    let headers =
        spans[..if has_debug_info { spans.len() } else { 0 }].par_iter().with_max_len(64).map_init(
            || BodyReader::new(&tables, cx),
            |reader, &(_, span)| reader.metadata_only(span).ok(),
        );
    let (attachments, metadata): (Vec<_>, Vec<_>) = headers.collect::<Option<_>>()?;
    for (&(global, _), attachments) in spans.iter().zip(attachments) {
        attach(&mut module, global, attachments);
    }
    spans.iter().for_each(|&(global, _)| module.set_body(Function::with_params(global, &[])));
    Some((module, Bodies { tables, spans, metadata }))
}

impl Bodies<'_> {
    fn find(&self, global: Global) -> Option<usize> {
        self.spans.binary_search_by_key(&global, |&(global, _)| global).ok()
    }

    /// About how many instructions the body of `global` has.
    pub fn lines(&self, global: Global) -> usize {
        self.find(global).map_or(0, |index| self.spans[index].1.len() / body::BYTES_PER_INST)
    }

    /// What reads bodies on one thread. `cx` is that of the outline. It gives `None` for a body
    /// that only [`read`] can read or explain.
    pub fn reader<'r>(&'r self, cx: &'r Context) -> impl FnMut(Global) -> Option<Function> + 'r {
        let mut reader = BodyReader::new(&self.tables, cx);
        move |global| {
            let index = self.find(global)?;
            let body = reader.read(global, self.spans[index].1, self.metadata.get(index)).ok()?;
            let is_alone =
                body.addressed.is_empty() && body.attachments == cx.global(global).attachments;
            is_alone.then_some(body.function)
        }
    }
}
