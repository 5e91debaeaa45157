//! Prints a module as LLVM text.
//!
//! First each function lists, in parallel, the metadata and the attribute sets that it names. Those
//! are numbered in the order of the text, so the output doesn't depend on ids. Then pieces of the
//! module are printed in parallel, and written in order.

mod attributes;
mod constants;
mod function;
mod globals;
mod inst;
mod metadata;
mod names;
mod numbering;
mod text;
mod types;

use std::fmt::{self, Display};
use std::io;

use rayon::prelude::*;

pub use names::LocalNames;
pub use text::is_name_byte;
pub use types::FLOAT_KEYWORDS;

use crate::{Context, Function, Global, GlobalKind, Inst, Module, Node, Type, Value};
use numbering::Numbering;
use text::Text;

/// Roughly how many lines one task prints.
const PIECE_LINES: usize = 1024;
/// How many pieces are held in memory at once, for each thread.
const PIECES_PER_THREAD: usize = 16;

/// The state of one task.
struct Printer<'a> {
    cx: &'a Context,
    numbering: &'a Numbering,
    out: Text,
}

enum Piece<'a> {
    Preamble,
    Globals(&'a [Global]),
    Tables,
    Nodes(&'a [Node]),
    Summary,
}

/// Globals are printed by sort, in LLVM's order.
fn section_of(cx: &Context, global: Global) -> u8 {
    match cx.global(global).kind {
        GlobalKind::Variable(_) => 0,
        GlobalKind::Alias(_) => 1,
        GlobalKind::IFunc(_) => 2,
        GlobalKind::Function(_) => 3,
    }
}

impl Module {
    /// Writes the module as LLVM text. The module must verify.
    pub fn write_to(&self, out: &mut (impl io::Write + ?Sized)) -> io::Result<()> {
        let cx = self.context();
        let mut globals: Vec<Global> = cx.globals().collect();
        globals.sort_by_key(|&global| section_of(cx, global));
        // Text may call an intrinsic by one name with several signatures, if it declares none.
        let name_of = |global: &Global| cx.global_name(*global);
        let runs = globals.chunk_by(|a, b| !name_of(a).is_empty() && name_of(a) == name_of(b));
        let globals: Vec<Global> = runs.filter(|run| run.len() == 1).flatten().copied().collect();
        let numbering = Numbering::of_module(self, &globals);

        let mut lines = 0;
        let runs_of_globals = globals.split_inclusive(move |&global| {
            lines += 4 + self.function(global).map_or(0, Function::inst_bound);
            lines >= PIECE_LINES && std::mem::take(&mut lines) > 0
        });
        let mut pieces = vec![Piece::Preamble];
        pieces.extend(runs_of_globals.map(Piece::Globals));
        pieces.push(Piece::Tables);
        pieces.extend(numbering.nodes().chunks(PIECE_LINES).map(Piece::Nodes));
        pieces.push(Piece::Summary);

        let window = PIECES_PER_THREAD * rayon::current_num_threads();
        let mut printers: Vec<_> =
            (0..window.min(pieces.len())).map(|_| Printer::new(cx, &numbering)).collect();
        let mut at_start = true;
        for pieces in pieces.chunks(window) {
            pieces
                .par_iter()
                .zip(&mut printers)
                .with_max_len(1)
                .for_each(|(piece, printer)| printer.piece(self, piece));
            for printer in &mut printers {
                // Each section opens with an empty line, which the first one doesn't need.
                let text = &printer.out.0;
                out.write_all(text.strip_prefix(b"\n").filter(|_| at_start).unwrap_or(text))?;
                at_start &= text.is_empty();
                printer.out.0.clear();
            }
        }
        Ok(())
    }
}

impl<'a> Printer<'a> {
    fn new(cx: &'a Context, numbering: &'a Numbering) -> Self {
        Self { cx, numbering, out: Text::default() }
    }

    fn piece(&mut self, module: &Module, piece: &Piece<'_>) {
        match *piece {
            Piece::Preamble => self.preamble(module),
            Piece::Globals(globals) => {
                globals.iter().for_each(|&global| self.global(global, module.function(global)))
            }
            Piece::Tables => {
                self.attribute_groups();
                self.named_metadata(module);
            }
            Piece::Nodes(nodes) => nodes.iter().for_each(|&node| self.node_definition(node)),
            Piece::Summary => {
                for &entry in module.summary() {
                    self.out.bytes(self.cx.text(entry)).char(b'\n');
                }
            }
        }
    }
}

/// The text, on lines of its own, as a test that fails should show it.
impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write_to(&mut text).map_err(|_| fmt::Error)?;
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

/// Prints something that is part of `function`, for people to read.
fn fragment(function: &Function, cx: &Context, print: impl FnOnce(&mut Printer<'_>)) -> String {
    let numbering = Numbering::of_function(function, cx);
    let mut printer = Printer::new(cx, &numbering);
    print(&mut printer);
    printer.out.into_string()
}

/// Text for people to read. Metadata and attribute groups are numbered within the function, and are
/// not printed, so the text is not a module. Each call takes time in proportion to the function.
impl Function {
    /// The whole function.
    pub fn display(&self, cx: &Context) -> String {
        fragment(self, cx, |printer| printer.function(self.global(), Some(self)))
    }

    /// One instruction.
    pub fn display_inst(&self, cx: &Context, inst: Inst) -> String {
        fragment(self, cx, |printer| printer.in_body(self, &LocalNames::new(self)).inst(inst))
    }

    /// The instructions of each block, in the order of the text.
    pub fn display_insts(&self, cx: &Context) -> Vec<(Inst, String)> {
        let (numbering, names) = (Numbering::of_function(self, cx), LocalNames::new(self));
        let line = |inst| {
            let mut printer = Printer::new(cx, &numbering);
            printer.in_body(self, &names).inst(inst);
            (inst, printer.out.into_string())
        };
        self.all_insts().map(line).collect()
    }

    /// A value as an operand, without its type. A constant costs only its own length.
    pub fn display_value(&self, cx: &Context, value: impl Into<Value>) -> String {
        let value = value.into();
        let Some(constant) = value.as_constant() else {
            return LocalNames::new(self).operand(value);
        };
        let numbering = Numbering::default();
        let mut printer = Printer::new(cx, &numbering);
        printer.constant(constant);
        printer.out.into_string()
    }
}

impl Context {
    /// `ty` as LLVM text.
    pub fn display_type(&self, ty: Type) -> &str {
        std::str::from_utf8(self.type_text(ty)).expect("names are printed with escapes")
    }

    /// The name of `global` without `@` or quotes, or the number that it is printed with.
    pub fn display_global(&self, global: Global) -> String {
        match self.global_name(global) {
            [] => numbering::unnamed_globals(self)
                .position(|other| other == global)
                .unwrap_or(0)
                .to_string(),
            name => String::from_utf8_lossy(name).into_owned(),
        }
    }
}
