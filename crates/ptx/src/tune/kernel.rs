//! A kernel with what it needs of its module, so that `ptxas` can compile it alone.

use hashbrown::HashSet;

use super::{Assembler, Error, Refusal, Usage};
use crate::function::{Directive, Stmt, Tuning};
use crate::isa::{Opcode, Special};
use crate::module::{CalleeData, Item};
use crate::operand::{Operand, Symbol};
use crate::variable::{Initial, Linkage, Variable};
use crate::{Function, Module};

const SMEM_SPILLING: &str = "\"enable_smem_spilling\"";
/// The functions that the driver supplies, which suit any register limit.
const SYSTEM_CALLS: &[&str] = &["vprintf", "malloc", "free", "__assertfail"];

/// The text before and after one kernel.
pub(super) struct Surroundings {
    before: String,
    after: String,
    /// Whether the kernel or a function that it calls names an `.extern .shared` array, or asks
    /// how much shared memory there is.
    pub has_dynamic_shared: bool,
    /// Whether one of them moves registers between warps, and so counts on how many there are.
    pub sets_registers: bool,
    /// A call whose target a linker may take from another file.
    pub linked_callee: Option<Refusal>,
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
        let (mut sets_registers, mut asks_size, mut calls_indirectly) = (false, false, false);
        while let Some(function) = bodies.pop().map(|index| &module.functions[index]) {
            pending.extend(function.pool.iter().filter_map(|operand| operand.symbol()));
            pending.extend(function.locals.values().flat_map(initial_symbols));
            sets_registers |= function
                .body
                .iter()
                .filter_map(Stmt::inst)
                .any(|inst| inst.opcode == Opcode::Setmaxnreg);
            asks_size |= function.pool.iter().any(|operand| {
                use Special::{AggrSmemSize, DynamicSmemSize, TotalSmemSize};
                matches!(operand, Operand::Special(AggrSmemSize | DynamicSmemSize | TotalSmemSize))
            });
            if function.body.iter().any(|stmt| matches!(stmt, Stmt::Prototype(..))) {
                calls_indirectly = true;
                // An indirect call may reach any device function.
                let callees = cx.callees.iter().filter(|(_, callee)| !callee.is_kernel);
                pending.extend(callees.map(|(callee, _)| Symbol::Callee(callee)));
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
        let is_linked = |callee: &&CalleeData| match callee.definition {
            _ if !called.contains(&callee.name[..]) => false,
            Some(index) => module.functions[index].linkage == Some(Linkage::Weak),
            None => !SYSTEM_CALLS.contains(&&callee.name[..]),
        };
        let named = cx.callees.values().find(is_linked);
        let named = named.map(|callee| Refusal::LinkedCallee(callee.name.to_string()));
        Self {
            before,
            after: text,
            has_dynamic_shared: asks_size || symbols.iter().any(is_dynamic),
            sets_registers,
            linked_callee: calls_indirectly.then_some(Refusal::IndirectCall).or(named),
        }
    }

    /// What the kernel `name` uses, with `text` in its place.
    pub fn measure(
        &self,
        assembler: &impl Assembler,
        text: &str,
        name: &str,
    ) -> Result<Usage, Error> {
        let assembly = assembler.assemble(&[&self.before, text, &self.after].concat())?;
        assembly.usage(name).ok_or_else(|| Error::Unreadable(format!("`{name}` is not in it")))
    }
}

impl Function {
    pub(super) fn has_call(&self) -> bool {
        self.body.iter().filter_map(Stmt::inst).any(|inst| inst.opcode == Opcode::Call)
    }

    /// Makes `.maxnreg registers` the only such directive, unless the one in force is as strict.
    /// Gives whether it did.
    pub(super) fn limit_registers(&mut self, registers: u32) -> bool {
        if matches!(self.tuning(Tuning::MaxNReg), Some(&[own]) if own <= registers) {
            return false;
        }
        self.remove_tuning(Tuning::MaxNReg);
        self.directives.push(Directive::Tuning(Tuning::MaxNReg, [registers].into_iter().collect()));
        true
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
