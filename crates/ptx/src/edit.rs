//! Edits of a body. A pass plans them while its analyses borrow the function, and then applies them.

use std::fmt::{Display, Write};
use std::sync::Arc;

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use passwright_core::{Changed, Position};

use crate::function::{Inst, Register, Stmt};
use crate::isa::{Mnemonic, Space, Type};
use crate::operand::{Group, Guard, List, Local, Operand, Reg, Symbol};
use crate::variable::Variable;
use crate::{Context, Function, Instruction};

/// Changes to one function, which take effect together. Until then the function, its
/// [`Instruction`]s and its analyses stay as they are.
///
/// A mnemonic is given as anything that displays as one, such as `"shl.b32"` or a [`Mnemonic`].
/// Nothing is checked here: [`Function::verify`] does that, and so does a pipeline.
///
/// ```
/// use passwright_ptx::Edits;
/// use passwright_ptx::isa::Type;
///
/// let mut module = passwright_ptx::read(b".version 8.0 .target sm_80
///     .entry k() { .reg .b32 %r; mov.u32 %r, %tid.x; st.local.u32 [0], %r; }")?;
/// let (functions, cx) = module.functions_mut();
/// let store = functions[0].instructions().last().unwrap();
///
/// let mut edits = Edits::new(&functions[0]);
/// let doubled = edits.register(Type::B32).into();
/// edits.insert_before(store, None, "shl.b32", &[doubled, store.operands()[1], 1.into()]);
/// edits.set_operand(store, 1, doubled);
/// edits.apply(&mut functions[0], cx);
///
/// let texts: Vec<_> = functions[0].instructions().map(|it| it.to_text(cx)).collect();
/// assert_eq!(texts[1..], ["shl.b32 %re_b32_0, %r, 1", "st.local.u32 [0], %re_b32_0"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Edits {
    /// Operands to append to the pool, which had `pool_len`.
    operands: Vec<Operand>,
    pool_len: usize,
    /// The type of each register to add, after the `registers_len` that there were.
    registers: Vec<Type>,
    registers_len: usize,
    replaced_operands: Vec<(usize, Operand)>,
    guards: Vec<(u32, Option<Guard>)>,
    replaced: Vec<(u32, Arc<Mnemonic>, List)>,
    /// Each with the statement that it goes before.
    inserted: Vec<(u32, Anchor, Inst)>,
    /// Each with whether control never gets there.
    removed: Vec<(u32, bool)>,
    mnemonics: HashMap<String, Arc<Mnemonic>>,
    /// The text of the latest mnemonic, kept for its allocation.
    spelling: String,
    /// The statement before which the function starts, and the position of its name.
    entry: (u32, Position),
}

/// What an inserted instruction stays next to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Anchor {
    Previous,
    Next,
}

impl Edits {
    /// No change yet to `function`.
    pub fn new(function: &Function) -> Self {
        let is_declaration = |stmt: &&Stmt| matches!(stmt, Stmt::Declare(_));
        let may_be_hidden = function.parameters().any(|param| !function.can_name(param));
        let declarations = function.body.iter().take_while(is_declaration);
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
            spelling: String::new(),
            entry: (if may_be_hidden { 0 } else { declarations.count() as u32 }, function.position),
        }
    }

    /// Declares a new register, whose name nothing hides.
    pub fn register(&mut self, ty: Type) -> Reg {
        self.registers.push(ty);
        Reg::new(self.registers_len + self.registers.len() - 1)
    }

    /// A new operand such as `{a, b}`.
    pub fn group(&mut self, group: Group, parts: &[Operand]) -> Operand {
        Operand::Group(group, self.list(parts))
    }

    /// Changes one of the [`operands`](Instruction::operands) of `inst`.
    ///
    /// # Panics
    ///
    /// If it has none at `index`.
    pub fn set_operand(&mut self, inst: Instruction<'_>, index: usize, operand: Operand) {
        let slot = inst.inst.operands.slots().nth(index).expect("the instruction has that operand");
        self.set_slot(slot, operand);
    }

    /// Gives `inst` another guard, or none.
    pub fn set_guard(&mut self, inst: Instruction<'_>, guard: Option<Guard>) {
        self.guards.push((inst.stmt, guard));
    }

    /// Gives `inst` another mnemonic, and keeps its operands.
    pub fn set_mnemonic(&mut self, inst: Instruction<'_>, mnemonic: impl Display) {
        let mnemonic = self.mnemonic(mnemonic);
        self.replaced.push((inst.stmt, mnemonic, inst.inst.operands));
    }

    /// Gives `inst` another mnemonic and other operands. Its guard stays.
    pub fn replace(&mut self, inst: Instruction<'_>, mnemonic: impl Display, operands: &[Operand]) {
        let (mnemonic, operands) = (self.mnemonic(mnemonic), self.list(operands));
        self.replaced.push((inst.stmt, mnemonic, operands));
    }

    /// Adds an instruction that runs before `next` whichever way control comes there, and after
    /// those that were put there earlier.
    pub fn insert_before(
        &mut self,
        next: Instruction<'_>,
        guard: Option<Guard>,
        mnemonic: impl Display,
        operands: &[Operand],
    ) {
        let inst = self.inst(guard, mnemonic, operands, next.position());
        self.inserted.push((next.stmt, Anchor::Next, inst));
    }

    /// Adds an instruction after `previous` and those that were put there earlier. A branch to the
    /// next label doesn't run it.
    pub fn insert_after(
        &mut self,
        previous: Instruction<'_>,
        guard: Option<Guard>,
        mnemonic: impl Display,
        operands: &[Operand],
    ) {
        let inst = self.inst(guard, mnemonic, operands, previous.position());
        self.inserted.push((previous.stmt + 1, Anchor::Previous, inst));
    }

    /// Adds an instruction that runs once, when the function starts, after those that were put
    /// there earlier. It may name the parameters and new registers.
    pub fn insert_at_entry(
        &mut self,
        guard: Option<Guard>,
        mnemonic: impl Display,
        operands: &[Operand],
    ) {
        let inst = self.inst(guard, mnemonic, operands, self.entry.1);
        self.inserted.push((self.entry.0, Anchor::Previous, inst));
    }

    /// Removes `inst`, with any pragma that is about it alone.
    pub fn remove(&mut self, inst: Instruction<'_>) {
        self.removed.push((inst.stmt, false));
    }

    /// Removes an instruction that never runs, and the pragmas that lead up to it.
    pub(crate) fn remove_unreachable(&mut self, inst: Instruction<'_>) {
        self.removed.push((inst.stmt, true));
    }

    /// Changes the operand in a slot of the pool, which may be inside a group.
    pub(crate) fn set_slot(&mut self, slot: usize, operand: Operand) {
        self.replaced_operands.push((slot, operand));
    }

    /// Like [`insert_before`](Self::insert_before), for a copy that keeps its original's position.
    pub(crate) fn insert_copy(
        &mut self,
        next: Instruction<'_>,
        mnemonic: Arc<Mnemonic>,
        operands: &[Operand],
        position: Position,
    ) {
        let inst = Inst { mnemonic, guard: None, operands: self.list(operands), position };
        self.inserted.push((next.stmt, Anchor::Next, inst));
    }

    fn inst(
        &mut self,
        guard: Option<Guard>,
        mnemonic: impl Display,
        operands: &[Operand],
        position: Position,
    ) -> Inst {
        Inst { mnemonic: self.mnemonic(mnemonic), guard, operands: self.list(operands), position }
    }

    fn list(&mut self, operands: &[Operand]) -> List {
        let start = (self.pool_len + self.operands.len()) as u32;
        self.operands.extend_from_slice(operands);
        List { start, len: operands.len() as u32 }
    }

    fn mnemonic(&mut self, text: impl Display) -> Arc<Mnemonic> {
        self.spelling.clear();
        write!(self.spelling, "{text}").expect("a string takes any text");
        let new = || Arc::new(Mnemonic::new(&self.spelling));
        self.mnemonics.entry_ref(&self.spelling).or_insert_with(new).clone()
    }

    /// Whether applying this would change nothing.
    pub fn is_empty(&self) -> bool {
        let rewrites = self.replaced_operands.len() + self.guards.len() + self.replaced.len();
        rewrites + self.inserted.len() + self.removed.len() == 0
    }

    /// Makes the changes. `function` must be the one that they were planned for, as it was then.
    pub fn apply(mut self, function: &mut Function, cx: &Context) -> Changed {
        if self.is_empty() {
            return Changed::No;
        }
        let sizes = (function.pool.len(), function.registers.len());
        assert_eq!(
            sizes,
            (self.pool_len, self.registers_len),
            "the edits are for another function"
        );
        function.pool.append(&mut self.operands);
        // A new operand may be a group of another instruction, which must stay that one's own.
        for slot in self.pool_len..function.pool.len() {
            function.pool[slot] = function.deep_copy(function.pool[slot]);
        }
        self.replaced_operands.iter_mut().for_each(|(_, new)| *new = function.deep_copy(*new));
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
        self.inserted.sort_by_key(|&(stmt, anchor, _)| (stmt, anchor));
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
            while let Some((.., inst)) = inserted.next_if(|next| next.0 as usize == index) {
                function.body.push(Stmt::Inst(inst));
            }
            if !is_removed {
                function.body.push(stmt);
            }
        }
        function.body.extend(inserted.map(|(.., inst)| Stmt::Inst(inst)));
        Changed::Yes
    }
}

impl Function {
    /// `operand`, with new slots for the parts of a group.
    fn deep_copy(&mut self, operand: Operand) -> Operand {
        let Operand::Group(group, list) = operand else { return operand };
        let parts: Vec<_> = list.slots().map(|slot| self.deep_copy(self.pool[slot])).collect();
        Operand::Group(group, self.list(&parts))
    }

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
}
