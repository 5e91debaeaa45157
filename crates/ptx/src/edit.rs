//! Edits of a body. A pass plans them while its analyses borrow the function, and then applies them.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use passwright_core::Changed;

use crate::function::{Guard, Inst, Register, Stmt};
use crate::isa::{Mnemonic, Space, Type};
use crate::operand::{List, Local, Operand, Reg, Symbol};
use crate::variable::Variable;
use crate::{Context, Function};

/// Changes to one function. Statements are named by their place before any change.
pub(crate) struct Edits {
    /// Operands to append to the pool, which had `pool_len`.
    operands: Vec<Operand>,
    pool_len: usize,
    /// The type of each register to add, after the `registers_len` that there were.
    registers: Vec<Type>,
    registers_len: usize,
    replaced_operands: Vec<(usize, Operand)>,
    guards: Vec<(u32, Option<Guard>)>,
    replaced: Vec<(u32, Arc<Mnemonic>, List)>,
    inserted: Vec<(u32, Inst)>,
    /// Each with whether control never gets there.
    removed: Vec<(u32, bool)>,
    mnemonics: HashMap<String, Arc<Mnemonic>>,
}

impl Edits {
    pub fn new(function: &Function) -> Self {
        Self {
            operands: Vec::new(),
            pool_len: function.pool.len(),
            registers: Vec::new(),
            registers_len: function.registers.len(),
            replaced_operands: Vec::new(),
            guards: Vec::new(),
            replaced: Vec::new(),
            inserted: Vec::new(),
            removed: Vec::new(),
            mnemonics: HashMap::new(),
        }
    }

    pub fn list(&mut self, operands: &[Operand]) -> List {
        let start = (self.pool_len + self.operands.len()) as u32;
        self.operands.extend_from_slice(operands);
        List { start, len: operands.len() as u32 }
    }

    pub fn register(&mut self, ty: Type) -> Reg {
        self.registers.push(ty);
        Reg::new(self.registers_len + self.registers.len() - 1)
    }

    pub fn mnemonic(&mut self, text: &str) -> Arc<Mnemonic> {
        self.mnemonics.entry_ref(text).or_insert_with(|| Arc::new(Mnemonic::new(text))).clone()
    }

    pub fn set_operand(&mut self, slot: usize, operand: Operand) {
        self.replaced_operands.push((slot, operand));
    }

    pub fn set_guard(&mut self, stmt: u32, guard: Option<Guard>) {
        self.guards.push((stmt, guard));
    }

    /// The guard and the position stay.
    pub fn replace(&mut self, stmt: u32, mnemonic: Arc<Mnemonic>, operands: List) {
        self.replaced.push((stmt, mnemonic, operands));
    }

    /// Puts `inst` before a statement, and after what was put there earlier.
    pub fn insert(&mut self, stmt: u32, inst: Inst) {
        self.inserted.push((stmt, inst));
    }

    pub fn remove(&mut self, stmt: u32) {
        self.removed.push((stmt, false));
    }

    /// Removes an instruction that never runs, and the pragmas that lead up to it.
    pub fn remove_unreachable(&mut self, stmt: u32) {
        self.removed.push((stmt, true));
    }

    pub fn is_empty(&self) -> bool {
        let rewrites = self.replaced_operands.len() + self.guards.len() + self.replaced.len();
        rewrites + self.inserted.len() + self.removed.len() == 0
    }

    pub fn apply(mut self, function: &mut Function, cx: &Context) -> Changed {
        if self.is_empty() {
            return Changed::No;
        }
        function.pool.append(&mut self.operands);
        self.replaced_operands.iter().for_each(|&(slot, operand)| function.pool[slot] = operand);
        for (stmt, guard) in self.guards {
            function.inst_mut(stmt).guard = guard;
        }
        for (stmt, mnemonic, operands) in self.replaced {
            let inst = function.inst_mut(stmt);
            (inst.mnemonic, inst.operands) = (mnemonic, operands);
        }
        let mut is_removed = vec![false; function.body.len()];
        for (stmt, is_unreachable) in self.removed {
            is_removed[stmt as usize] = true;
            for (pragma, is_attached) in function.pragmas_before(stmt) {
                is_removed[pragma as usize] |= is_attached || is_unreachable;
            }
        }
        self.inserted.sort_by_key(|insertion| insertion.0);
        for run in self.inserted.chunk_by_mut(|a, b| a.0 == b.0) {
            let first = function.pragmas_before(run[0].0).filter(|pragma| pragma.1).last();
            run.iter_mut()
                .for_each(|insertion| insertion.0 = first.map_or(insertion.0, |pragma| pragma.0));
        }
        let declarations = function.declare(&self.registers, cx);
        if declarations.is_empty() && self.inserted.is_empty() {
            let mut is_removed = is_removed.into_iter();
            function.body.retain(|_| is_removed.next() == Some(false));
            return Changed::Yes;
        }
        let old = std::mem::take(&mut function.body);
        function.body.reserve(old.len() + self.inserted.len() + declarations.len());
        function.body.extend(declarations.into_iter().map(Stmt::Declare));
        let mut inserted = self.inserted.into_iter().peekable();
        for (index, (stmt, is_removed)) in old.into_iter().zip(is_removed).enumerate() {
            while let Some((_, inst)) = inserted.next_if(|next| next.0 as usize == index) {
                function.body.push(Stmt::Inst(inst));
            }
            if !is_removed {
                function.body.push(stmt);
            }
        }
        function.body.extend(inserted.map(|(_, inst)| Stmt::Inst(inst)));
        Changed::Yes
    }
}

impl Function {
    fn inst_mut(&mut self, stmt: u32) -> &mut Inst {
        let Stmt::Inst(inst) = &mut self.body[stmt as usize] else {
            panic!("only instructions are edited")
        };
        inst
    }

    /// The pragmas between an instruction and the label or instruction before it, last first. Each
    /// comes with whether it is about that one instruction, as a mask of the bytes of a load is.
    pub(crate) fn pragmas_before(&self, stmt: u32) -> impl Iterator<Item = (u32, bool)> {
        let before = (0..stmt).rev().map(|index| (index, &self.body[index as usize]));
        let mut is_past_label = false;
        before.take_while(|(_, stmt)| stmt.inst().is_none()).filter_map(move |(index, stmt)| {
            is_past_label |= matches!(stmt, Stmt::Label(_));
            let Stmt::Pragma(text) = *stmt else { return None };
            let is_attached = self.texts[text].contains("used_bytes_mask");
            (is_attached || !is_past_label && self.texts[text].contains("nounroll"))
                .then_some((index, is_attached))
        })
    }

    /// Adds a register of each of `types`, in ranges whose names are new.
    fn declare(&mut self, types: &[Type], cx: &Context) -> Vec<Local> {
        if types.is_empty() {
            return Vec::new();
        }
        // To hide a name of the module that the body doesn't use does no harm.
        let used = self.pool.iter().filter_map(|operand| match operand.symbol()? {
            Symbol::Local(_) => None,
            Symbol::Global(global) => Some(&cx.globals[global].name),
            Symbol::Callee(callee) => Some(&cx.callees[callee].name),
        });
        let names =
            self.locals.values().map(|local| &local.name).chain(self.labels.values()).chain(used);
        let taken = names
            .filter_map(|name| name.strip_prefix("%re"))
            .map(|rest| 1 + rest.bytes().take_while(|&byte| byte == b'_').count());
        let prefix = format!("%re{}", "_".repeat(taken.max().unwrap_or(0) + 1));
        let mut ranges: Vec<Local> = Vec::new();
        for &ty in types {
            let local =
                ranges.iter().copied().find(|&local| self.locals[local].ty == ty).unwrap_or_else(
                    || {
                        ranges.push(self.locals.push(Variable::new(
                            format!("{prefix}{ty}_"),
                            Space::Reg,
                            ty,
                        )));
                        ranges[ranges.len() - 1]
                    },
                );
            let count = self.locals[local].count.get_or_insert(0);
            self.registers.push(Register { local, number: Some(*count) });
            *count += 1;
        }
        ranges
    }

    /// Whether `symbol` can be named in any instruction that one of its uses leads to.
    pub(crate) fn can_name(&self, symbol: Symbol) -> bool {
        match symbol {
            Symbol::Local(local) => self.locals[local].is_nameable,
            _ => !self.hidden.contains(&symbol),
        }
    }

    /// Whether `symbol` is a parameter that the launch sets, and nothing writes.
    pub(crate) fn is_kernel_parameter(&self, symbol: Symbol) -> bool {
        self.is_kernel
            && matches!(symbol, Symbol::Local(local) if local.index() < self.params.len())
    }
}
