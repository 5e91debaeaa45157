//! A kernel with what it needs of its module, so that `ptxas` can compile it alone.

use hashbrown::HashSet;

use crate::function::{Directive, Stmt, Tuning};
use crate::isa::Opcode;
use crate::module::Item;
use crate::operand::Symbol;
use crate::variable::{Initial, Variable};
use crate::{Function, Module};

const SMEM_SPILLING: &str = "\"enable_smem_spilling\"";

/// The text before and after one kernel.
pub(super) struct Surroundings {
    before: String,
    after: String,
    /// Whether the kernel or a function that it calls names an `.extern .shared` array.
    pub has_dynamic_shared: bool,
    /// Whether one of them moves registers between warps, and so counts on how many there are.
    pub sets_registers: bool,
}

fn initial_symbols(variable: &Variable) -> impl Iterator<Item = Symbol> {
    variable.initializer.iter().filter_map(|piece| {
        if let Initial::Address { symbol, .. } = *piece { Some(symbol) } else { None }
    })
}

impl Surroundings {
    pub fn of(module: &Module, kernel: usize) -> Self {
        let cx = &module.context;
        let (mut symbols, mut functions) = (HashSet::new(), HashSet::<usize>::from_iter([kernel]));
        let (mut bodies, mut pending) = (vec![kernel], Vec::new());
        let mut sets_registers = false;
        while let Some(function) = bodies.pop().map(|index| &module.functions[index]) {
            pending.extend(function.pool.iter().filter_map(|operand| operand.symbol()));
            pending.extend(function.locals.values().flat_map(initial_symbols));
            sets_registers |= function
                .body
                .iter()
                .filter_map(Stmt::inst)
                .any(|inst| inst.opcode == Opcode::Setmaxnreg);
            if function.body.iter().any(|stmt| matches!(stmt, Stmt::Prototype(..))) {
                // An indirect call may reach any device function.
                let is_kernel = |definition: Option<usize>| {
                    definition.is_some_and(|index| module.functions[index].is_kernel)
                };
                pending.extend(
                    cx.callees
                        .iter()
                        .filter(|callee| !is_kernel(callee.1.definition))
                        .map(|callee| Symbol::Callee(callee.0)),
                );
            }
            while let Some(symbol) = pending.pop() {
                match symbol {
                    _ if !symbols.insert(symbol) => {}
                    Symbol::Global(global) => pending.extend(initial_symbols(&cx.globals[global])),
                    Symbol::Callee(callee) => bodies.extend(
                        cx.callees[callee].definition.filter(|&index| functions.insert(index)),
                    ),
                    Symbol::Local(_) => {}
                }
            }
        }
        let called: HashSet<&str> = symbols
            .iter()
            .filter_map(|symbol| {
                if let Symbol::Callee(callee) = *symbol {
                    Some(&cx.callees[callee].name[..])
                } else {
                    None
                }
            })
            .collect();
        let (mut before, mut text) = (String::new(), cx.header());
        for item in &module.items {
            let is_needed = match item {
                Item::Definition(index) if *index == kernel => {
                    before = std::mem::take(&mut text);
                    false
                }
                Item::Definition(index) => functions.contains(index),
                Item::Global(global) => symbols.contains(&Symbol::Global(*global)),
                Item::Declaration(function) => called.contains(function.name()),
                // The other sections name labels in every function.
                Item::Text(text) => [".file", ".pragma", ".section .debug_str"]
                    .iter()
                    .any(|start| text.starts_with(start)),
            };
            if is_needed {
                text += &module.item_text(item);
            }
        }
        let is_dynamic = |symbol: &Symbol| matches!(*symbol, Symbol::Global(global) if cx.globals[global].is_dynamic_shared());
        Self {
            before,
            after: text,
            has_dynamic_shared: symbols.iter().any(is_dynamic),
            sets_registers,
        }
    }

    /// A module with the text of a kernel in its place.
    pub fn around(&self, kernel: &str) -> String {
        [&self.before, kernel, &self.after].concat()
    }
}

impl Function {
    /// Makes `.maxnreg registers` the only such directive.
    pub(super) fn limit_registers(&mut self, registers: u32) {
        self.remove_tuning(Tuning::MaxNReg);
        self.directives.push(Directive::Tuning(Tuning::MaxNReg, [registers].into_iter().collect()));
    }

    pub(super) fn enable_smem_spilling(&mut self) {
        if !self.body.iter().any(
            |stmt| matches!(*stmt, Stmt::Pragma(text) if self.texts[text].contains(SMEM_SPILLING)),
        ) {
            let text = self.texts.push(SMEM_SPILLING.into());
            self.body.insert(0, Stmt::Pragma(text));
        }
    }
}
