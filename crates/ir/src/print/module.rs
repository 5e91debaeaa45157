//! Prints a whole module, in parallel.
//!
//! Runs of globals are printed with holes where they name metadata or an attribute group. The holes
//! are then filled in the order of the text, which is what numbers both by first use. So a body is
//! walked once, and can be dropped as soon as it is printed.

use std::borrow::Borrow;
use std::io;

use super::in_order::in_order;
use super::numbering::Numbering;
use super::text::Text;
use super::{Hole, Printer, section_of};
use crate::{Context, Function, Global, Module};

/// Roughly how many lines one job prints.
const PIECE_LINES: usize = 1024;

impl Module {
    /// Writes the module as text for its [version](Context::llvm_version) of LLVM. The module
    /// must verify, and [fit](Module::fit_to_version) that version.
    pub fn write_to(&self, out: &mut (impl io::Write + ?Sized)) -> io::Result<()> {
        let lines = |global| self.function(global).map_or(0, Function::inst_bound);
        self.write_with(out, lines, || |global| self.function(global))
    }

    /// Like [`Module::write_to`], with other bodies. Each thread gets a source from `bodies`, and
    /// asks it once for each function that has a body here, of about `lines` lines. No body may
    /// have a block whose address is taken. If a source gives none, the error is `Interrupted`.
    pub fn write_with<B: Borrow<Function>, S: FnMut(Global) -> Option<B>>(
        &self,
        out: &mut (impl io::Write + ?Sized),
        lines: impl Fn(Global) -> usize,
        bodies: impl Fn() -> S + Sync,
    ) -> io::Result<()> {
        let (cx, fixed) = (self.context(), Numbering::of_module(self));
        let mut writer =
            Writer { cx, out, numbering: fixed.clone(), filled: Text::default(), at_start: true };
        for &node in self.named_metadata.iter().flat_map(|(_, nodes)| nodes) {
            writer.numbering.add_node(cx, node);
        }
        writer.print(|printer| printer.preamble(self))?;

        // Making the bodies may declare intrinsics, which come last.
        for on_demand in [false, true] {
            let mut globals = globals_in_order(cx);
            globals.retain(|&global| cx.is_declared_on_demand(global) == on_demand);
            let mut total = 0;
            let is_last_of_run = |&global: &Global| {
                total += 4 + lines(global);
                total >= PIECE_LINES && std::mem::take(&mut total) > 0
            };
            let runs: Vec<&[Global]> = globals.split_inclusive(is_last_of_run).collect();
            let worker = || {
                let (mut source, runs, fixed) = (bodies(), &runs, &fixed);
                move |run: usize| self.print_run(runs[run], fixed, &mut source)
            };
            in_order(runs.len(), worker, |piece| {
                let (text, holes) = piece.ok_or(io::ErrorKind::Interrupted)?;
                writer.fill(&text, &holes)
            })?;
        }

        writer.print(|printer| {
            printer.attribute_groups();
            printer.named_metadata(self);
        })?;
        let numbering = std::mem::take(&mut writer.numbering);
        let runs: Vec<_> = numbering.nodes().chunks(PIECE_LINES).collect();
        let print_nodes = |run: usize| {
            let mut printer = Printer::new(cx, &numbering);
            printer.out.0.reserve(64 * PIECE_LINES);
            runs[run].iter().for_each(|&node| printer.node_definition(node));
            printer.out
        };
        in_order(runs.len(), || print_nodes, |text| writer.write(&text.0))?;
        self.summary().iter().try_for_each(|&entry| writer.write(&[cx.text(entry), b"\n"].concat()))
    }

    fn print_run<B: Borrow<Function>>(
        &self,
        globals: &[Global],
        fixed: &Numbering,
        source: &mut impl FnMut(Global) -> Option<B>,
    ) -> Option<(Text, Vec<(usize, Hole)>)> {
        let mut printer = Printer::new(self.context(), fixed);
        printer.holes = Some(Vec::new());
        printer.out.0.reserve(64 * PIECE_LINES);
        for &global in globals {
            match self.function(global) {
                Some(_) => printer.global(global, Some(source(global)?.borrow())),
                None => printer.global(global, None),
            }
        }
        Some((printer.out, printer.holes?))
    }
}

fn globals_in_order(cx: &Context) -> Vec<Global> {
    let mut globals: Vec<Global> =
        cx.globals().filter(|&it| !cx.is_spare_debug_intrinsic(it)).collect();
    globals.sort_by_key(|&global| section_of(cx, global));
    // Text may call an intrinsic by one name with several signatures, if it declares none.
    let name_of = |global: &Global| cx.global_name(*global);
    let runs = globals.chunk_by(|a, b| !name_of(a).is_empty() && name_of(a) == name_of(b));
    runs.filter(|run| run.len() == 1).flatten().copied().collect()
}

/// What runs in the order of the text.
struct Writer<'a, W: ?Sized> {
    cx: &'a Context,
    out: &'a mut W,
    numbering: Numbering,
    filled: Text,
    at_start: bool,
}

impl<W: io::Write + ?Sized> Writer<'_, W> {
    fn write(&mut self, text: &[u8]) -> io::Result<()> {
        // Each section opens with an empty line, which the first one doesn't need.
        self.out.write_all(text.strip_prefix(b"\n").filter(|_| self.at_start).unwrap_or(text))?;
        self.at_start &= text.is_empty();
        Ok(())
    }

    fn print(&mut self, print: impl FnOnce(&mut Printer<'_>)) -> io::Result<()> {
        let mut printer = Printer::new(self.cx, &self.numbering);
        print(&mut printer);
        let text = printer.out;
        self.write(&text.0)
    }

    fn fill(&mut self, text: &Text, holes: &[(usize, Hole)]) -> io::Result<()> {
        // Numbering first lets the misses in the cache overlap.
        for &(_, hole) in holes {
            match hole {
                Hole::Node(node) => self.numbering.add_node(self.cx, node),
                Hole::Group(set) => self.numbering.add_group(set),
            }
        }
        let (mut printer, mut copied) = (Printer::new(self.cx, &self.numbering), 0);
        printer.out = std::mem::take(&mut self.filled);
        printer.out.0.clear();
        for &(at, hole) in holes {
            printer.out.bytes(&text.0[std::mem::replace(&mut copied, at)..at]);
            match hole {
                Hole::Node(node) => _ = printer.node(node),
                Hole::Group(set) => printer.group_reference(set),
            }
        }
        printer.out.bytes(&text.0[copied..]);
        let filled = printer.out;
        self.write(&filled.0)?;
        self.filled = filled;
        Ok(())
    }
}
