//! Prints modules and functions as PTX text.

use std::fmt::{self, Write};

use rayon::prelude::*;

use crate::function::{Directive, Inst, Stmt};
use crate::module::Item;
use crate::operand::{Base, Group, List, Literal, Local, Operand, Reg, Symbol};
use crate::variable::{Initial, Variable};
use crate::{Context, Function, Module};

/// So many items are printed in parallel before any is written.
const ITEMS_AT_ONCE: usize = 256;

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.context.header())?;
        for items in self.items.chunks(ITEMS_AT_ONCE) {
            let texts: Vec<String> = items.par_iter().map(|item| self.item_text(item)).collect();
            texts.iter().try_for_each(|text| f.write_str(text))?;
        }
        Ok(())
    }
}

impl Context {
    pub(crate) fn header(&self) -> String {
        let (major, minor) = self.version;
        let size =
            self.address_size.map(|bits| format!(".address_size {bits}\n")).unwrap_or_default();
        format!(".version {major}.{minor}\n.target {}\n{size}\n", self.target.join(", "))
    }
}

impl Module {
    pub(crate) fn item_text(&self, item: &Item) -> String {
        let cx = &self.context;
        match item {
            Item::Global(global) => {
                let none = Function::default();
                Printer::text(&none, cx, |printer| {
                    printer.variable(&cx.globals[*global]).put(";\n")
                })
            }
            Item::Declaration(function) => {
                Printer::text(function, cx, |printer| printer.signature().put(";\n"))
            }
            Item::Definition(index) => self.functions[*index].to_text(cx),
            Item::Text(text) => format!("{text}\n"),
        }
    }
}

impl Function {
    /// The function as it is printed in the module of `cx`.
    pub fn to_text(&self, cx: &Context) -> String {
        Printer::text(self, cx, |printer| printer.signature().body())
    }

    /// One instruction, without its semicolon.
    pub(crate) fn inst_text(&self, inst: &Inst, cx: &Context) -> String {
        Printer::text(self, cx, |printer| printer.inst(inst))
    }
}

struct Printer<'a> {
    function: &'a Function,
    cx: &'a Context,
    out: String,
}

impl<'a> Printer<'a> {
    fn text(
        function: &'a Function,
        cx: &'a Context,
        print: impl FnOnce(&mut Self) -> &mut Self,
    ) -> String {
        let mut printer = Self { function, cx, out: String::new() };
        print(&mut printer);
        printer.out
    }

    #[inline(always)]
    fn put(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        // Numbers and the names of registers are so short that a call of `memcpy` would cost more.
        self.put_short(itoa::Buffer::new().format(number))
    }

    #[inline(always)]
    fn put_short(&mut self, ascii: &str) -> &mut Self {
        ascii.bytes().for_each(|byte| self.out.push(char::from(byte & 0x7f)));
        self
    }

    fn show(&mut self, what: fmt::Arguments<'_>) -> &mut Self {
        self.out.write_fmt(what).expect("a string takes any text");
        self
    }

    fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            print(if index > 0 { self.put_short(separator) } else { self }, item);
        }
        self
    }

    fn signature(&mut self) -> &mut Self {
        let function = self.function;
        self.put("\n");
        if let Some(linkage) = function.linkage {
            self.put(".").put(linkage.keyword()).put(" ");
        }
        self.put(if function.is_kernel { ".entry " } else { ".func " });
        if let Some(attribute) = &function.attribute {
            self.put(attribute).put(" ");
        }
        if !function.results.is_empty() {
            self.put("(").locals(&function.results, ", ").put(") ");
        }
        self.put(&function.name).put("(");
        if !function.params.is_empty() {
            self.put("\n\t").locals(&function.params, ",\n\t").put("\n");
        }
        self.put(")\n");
        for directive in &function.directives {
            match directive {
                Directive::Tuning(tuning, numbers) => {
                    self.put(".").put(tuning.keyword()).put(if numbers.is_empty() {
                        ""
                    } else {
                        " "
                    });
                    self.separated(numbers, ", ", |printer, &number| printer.number(number))
                }
                Directive::Text(text) => self.put(text),
            }
            .put("\n");
        }
        self
    }

    fn locals(&mut self, locals: &[Local], separator: &str) -> &mut Self {
        let function = self.function;
        self.separated(locals, separator, |printer, &local| {
            printer.variable(&function.locals[local])
        })
    }

    fn variable(&mut self, variable: &Variable) -> &mut Self {
        if let Some(linkage) = variable.linkage {
            self.put(".").put(linkage.keyword()).put(" ");
        }
        self.put(".").put(variable.space.keyword());
        if let Some(attribute) = &variable.attribute {
            self.put(" ").put(attribute);
        }
        if let Some(align) = variable.align {
            self.put(" .align ").number(align);
        }
        if variable.lanes > 1 {
            self.put(" .v").number(variable.lanes);
        }
        self.put(" .").put(variable.ty.keyword());
        if let Some(pointer) = &variable.pointer {
            self.put(" ").put(pointer);
        }
        self.put(" ").put(&variable.name);
        if let Some(count) = variable.count {
            self.put("<").number(count).put(">");
        }
        for length in &variable.dimensions {
            self.put("[").separated(*length, "", Self::number).put("]");
        }
        self.initializer(&variable.initializer)
    }

    fn initializer(&mut self, pieces: &[Initial]) -> &mut Self {
        let mut separator = " = ";
        for piece in pieces {
            self.put(if *piece == Initial::Close { "" } else { separator });
            separator = if *piece == Initial::Open { "" } else { ", " };
            match *piece {
                Initial::Open => self.put("{"),
                Initial::Close => self.put("}"),
                Initial::Literal(literal) => self.literal(literal),
                Initial::Text(ref text) => self.put(text),
                Initial::Address { symbol, offset, is_generic, mask } => {
                    self.separated(mask, "", |printer, mask| {
                        printer.show(format_args!("0x{mask:X}("))
                    });
                    let (open, close) = if is_generic { ("generic(", ")") } else { ("", "") };
                    self.put(open).symbol(symbol).put(close).offset(offset);
                    self.put(if mask.is_some() { ")" } else { "" })
                }
            };
        }
        self
    }

    fn body(&mut self) -> &mut Self {
        let function = self.function;
        self.out.reserve(40 * function.body.len());
        self.put("{\n");
        for stmt in &function.body {
            match *stmt {
                Stmt::Inst(ref inst) => self.put("\t").inst(inst).put(";"),
                Stmt::Label(label) => self.put(&function.labels[label]).put(":"),
                Stmt::Open => self.put("\t{"),
                Stmt::Close => self.put("\t}"),
                Stmt::Declare(local) => self.put("\t").variable(&function.locals[local]).put(";"),
                Stmt::Loc(loc) => {
                    self.put("\t.loc ").separated(
                        [loc.file, loc.line, loc.column],
                        " ",
                        Self::number,
                    );
                    self.put(loc.inlined.map_or("", |text| &function.texts[text]))
                }
                Stmt::Pragma(text) => self.put("\t.pragma ").put(&function.texts[text]).put(";"),
                Stmt::Targets(label, targets) => self
                    .put(&function.labels[label])
                    .put(": .branchtargets ")
                    .operands(targets, ", ")
                    .put(";"),
                Stmt::Prototype(label, text) => {
                    self.put(&function.labels[label]).put(": ").put(&function.texts[text]).put(";")
                }
            }
            .put("\n");
        }
        self.put("}\n")
    }

    fn inst(&mut self, inst: &Inst) -> &mut Self {
        if let Some(guard) = inst.guard {
            self.put(if guard.is_negated { "@!" } else { "@" }).register(guard.predicate).put(" ");
        }
        inst.spell(|piece| self.out.push_str(piece));
        self.put(if inst.operands.len > 0 { " " } else { "" }).operands(inst.operands, ", ")
    }

    fn operands(&mut self, list: List, separator: &str) -> &mut Self {
        let function = self.function;
        self.separated(list.slots(), separator, |printer, slot| {
            printer.operand(function.pool[slot]);
            let has_no_offset =
                matches!(function.pool[slot], Operand::Address(Base::Reg(_) | Base::Symbol(_), 0));
            if has_no_offset && function.written_zeros.binary_search(&slot).is_ok() {
                printer.out.insert_str(printer.out.len() - 1, "+0");
            }
            printer
        })
    }

    fn operand(&mut self, operand: Operand) -> &mut Self {
        let function = self.function;
        match operand {
            Operand::Reg(reg) => self.register(reg),
            Operand::Not(reg) => self.put("!").register(reg),
            Operand::Element(reg, lane) => {
                self.register(reg).put([".x", ".y", ".z", ".w"][usize::from(lane)])
            }
            Operand::Literal(literal) => self.literal(literal),
            Operand::Special(special) => self.put(special.keyword()),
            Operand::Symbol(symbol, offset) => self.symbol(symbol).offset(offset),
            Operand::Address(Base::Zero, offset) => self.put("[").number(offset).put("]"),
            Operand::Address(Base::Reg(reg), offset) => {
                self.put("[").register(reg).offset(offset).put("]")
            }
            Operand::Address(Base::Symbol(symbol), offset) => {
                self.put("[").symbol(symbol).offset(offset).put("]")
            }
            Operand::Label(label) => self.put(&function.labels[label]),
            Operand::Sink => self.put("_"),
            Operand::Text(text) => self.put(&function.texts[text]),
            Operand::Group(group, list) => {
                let (open, separator, close) = match group {
                    Group::Vector => ("{", ", ", "}"),
                    Group::Tuple => ("(", ", ", ")"),
                    Group::Pair => ("", "|", ""),
                    Group::Coordinates => ("[", ", ", "]"),
                    Group::Unknown => ("", "", ""),
                };
                self.put(open).operands(list, separator).put(close)
            }
        }
    }

    fn register(&mut self, reg: Reg) -> &mut Self {
        let function = self.function;
        self.put_short(&function.declaration(reg).name).separated(
            function.registers[reg].number,
            "",
            Self::number,
        )
    }

    fn symbol(&mut self, symbol: Symbol) -> &mut Self {
        self.put(self.function.symbol_name(symbol, self.cx))
    }

    /// PTX has no subtraction here, so a negative offset follows a plus too.
    fn offset(&mut self, offset: i64) -> &mut Self {
        if offset == 0 { self } else { self.put("+").number(offset) }
    }

    fn literal(&mut self, literal: Literal) -> &mut Self {
        match literal {
            Literal::Int(value) => self.number(value),
            Literal::F32(bits) => self.show(format_args!("0f{bits:08X}")),
            Literal::F64(bits) => self.show(format_args!("0d{bits:016X}")),
        }
    }
}
