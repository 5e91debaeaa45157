//! Prints a module, or a part of one, as LLVM text.

mod attributes;
mod constants;
mod function;
mod globals;
mod in_order;
mod inst;
mod metadata;
mod module;
mod names;
mod numbering;
mod text;
mod types;

use std::fmt::{self, Display};

pub use in_order::in_order;
pub use names::LocalNames;
pub use text::is_name_byte;
pub use types::FLOAT_KEYWORDS;

use crate::{AttributeSet, Context, Function, Global, GlobalKind, Inst, Module, Node, Type, Value};
use numbering::Numbering;
use text::Text;

/// The state of one task.
struct Printer<'a> {
    cx: &'a Context,
    numbering: &'a Numbering,
    out: Text,
    /// If the numbers aren't known yet, where in `out` each belongs.
    holes: Option<Vec<(usize, Hole)>>,
}

/// What is numbered by its first use in the module.
#[derive(Clone, Copy)]
enum Hole {
    Node(Node),
    Group(AttributeSet),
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

impl<'a> Printer<'a> {
    fn new(cx: &'a Context, numbering: &'a Numbering) -> Self {
        Self { cx, numbering, out: Text::default(), holes: None }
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
            name => names::distinct_name(name),
        }
    }
}
