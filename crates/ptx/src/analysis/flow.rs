//! The blocks of a function, and the value that each instruction reads from each register.

use std::sync::{Arc, LazyLock};

use cranelift_entity::{EntityRef, SecondaryMap};
use passwright_core::Position;
use passwright_machine::{BlockId, Definitions, Listing, Origin, Pressure, Unit, Value};

use crate::function::{Inst, Stmt};
use crate::isa::{Class, Mnemonic, Modifier, Opcode, Space};
use crate::operand::{Label, List, Operand, Reg};
use crate::{Function, Instruction};

/// What happens where control runs off the end of a body.
static LAST_RETURN: LazyLock<Inst> = LazyLock::new(|| Inst {
    mnemonic: Arc::new(Mnemonic::new("ret")),
    guard: None,
    operands: List::default(),
    position: Position::UNKNOWN,
});

/// Instructions are numbered from 0 in the order of the text. Each register is a unit, and one
/// more unit stands for shared memory: whatever may change that reads and writes it.
pub(crate) struct Flow<'f> {
    pub function: &'f Function,
    pub insts: Vec<&'f Inst>,
    /// By instruction: its place in the body. A return that is not written lies past the end.
    pub stmts: Vec<u32>,
    pub defs: Definitions,
    /// The block that each label starts, if a branch names it.
    pub targets: SecondaryMap<Label, Option<BlockId>>,
    /// The labels of each `.branchtargets`.
    pub tables: SecondaryMap<Label, List>,
    /// By block: the label that starts it.
    pub labels: Vec<Option<Label>>,
}

pub(crate) fn unit(reg: Reg) -> Unit {
    Unit(reg.as_u32())
}

impl Inst {
    /// Whether the instruction may write shared memory, or let another thread do so.
    pub(crate) fn may_change_shared(&self) -> bool {
        match self.class {
            Class::Pure | Class::Carry | Class::Query | Class::Hint | Class::Control => false,
            Class::Load => self.has_any(&[Modifier::Acquire, Modifier::Mmio]),
            Class::Store => {
                self.is_strong()
                    || !matches!(self.space, Some(Space::Global | Space::Local | Space::Param))
            }
            Class::Atomic | Class::Exchange | Class::Ordered | Class::Call | Class::Unknown => true,
        }
    }

    /// Whether the instruction may go on using its registers after the next has started.
    pub(crate) fn pins_registers(&self) -> bool {
        self.class == Class::Unknown || self.opcode == Opcode::Wgmma
    }
}

impl<'f> Flow<'f> {
    pub fn new(function: &'f Function) -> Self {
        let mut outline = Outline::new(function);
        outline.find_blocks();
        let listing = outline.listing();
        let Outline { insts, stmts, targets, tables, labels, .. } = outline;
        Self { function, insts, stmts, defs: Definitions::new(listing), targets, tables, labels }
    }

    /// The unit that stands for shared memory.
    pub fn memory(&self) -> Unit {
        Unit(self.function.registers.len() as u32)
    }

    /// The register that holds `value`, unless it is a state of memory.
    pub fn register(&self, value: Value) -> Option<Reg> {
        let unit = self.defs.unit(value);
        (unit != self.memory()).then(|| Reg::from_u32(unit.0))
    }

    /// The value that `inst` reads from `reg`.
    pub fn read(&self, inst: usize, reg: Reg) -> Value {
        // Looking among a few reads is quicker than asking what the register holds.
        let mut reads = self.defs.reads(inst).iter().copied().take(4);
        let value = reads.find(|&value| self.defs.unit(value) == unit(reg));
        value
            .or_else(|| self.defs.before(inst, unit(reg)))
            .expect("a register that is read has a value")
    }

    /// The instruction that makes `value`.
    pub fn writer(&self, value: Value) -> Option<usize> {
        if let Origin::Write(inst) = self.defs.origin(value) { Some(inst as usize) } else { None }
    }

    pub fn instruction(&self, number: usize) -> Instruction<'f> {
        Instruction {
            function: self.function,
            inst: self.insts[number],
            number,
            stmt: self.stmts[number],
        }
    }

    pub fn operands(&self, inst: usize) -> &'f [Operand] {
        &self.function[self.insts[inst].operands]
    }

    pub fn block(&self, inst: usize) -> BlockId {
        self.defs.listing().block(inst)
    }

    /// The reachable instructions, each after those that dominate it.
    pub fn in_time_order(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.defs.dominators().preorder().iter().flat_map(|&block| self.defs.listing().insts(block))
    }

    /// How many 32-bit registers `value` fills.
    pub fn width(&self, value: Value) -> u32 {
        self.register(value).map_or(0, |reg| self.function.register_width(reg))
    }

    /// The register that `value` needs. One that nothing has written holds nothing, unless it is a
    /// parameter.
    pub fn holder(&self, value: Value) -> Option<Reg> {
        let Function { results, params, registers, .. } = self.function;
        let signature = results.len()..results.len() + params.len();
        self.register(value).filter(|&reg| {
            self.defs.origin(value) != Origin::Entry
                || signature.contains(&registers[reg].local.index())
        })
    }

    pub fn pressure(&self) -> Pressure {
        let width = |reg| self.function.register_width(reg);
        Pressure::new(&self.defs, |value| self.holder(value).map_or(0, width))
    }
}

struct Outline<'f> {
    function: &'f Function,
    insts: Vec<&'f Inst>,
    stmts: Vec<u32>,
    targets: SecondaryMap<Label, Option<BlockId>>,
    tables: SecondaryMap<Label, List>,
    labels: Vec<Option<Label>>,
    /// By block: its first instruction.
    starts: Vec<usize>,
}

impl<'f> Outline<'f> {
    fn new(function: &'f Function) -> Self {
        let mut outline = Self {
            function,
            insts: Vec::with_capacity(function.body.len()),
            stmts: Vec::with_capacity(function.body.len()),
            targets: SecondaryMap::new(),
            tables: SecondaryMap::new(),
            labels: vec![None],
            starts: vec![0],
        };
        for stmt in &function.body {
            if let Stmt::Targets(label, list) = *stmt {
                outline.tables[label] = list;
            }
        }
        outline
    }

    /// The labels that `inst` may branch to. An unknown instruction may branch to any that it names.
    fn each_target(&self, inst: &Inst, mut visit: impl FnMut(Label)) {
        if matches!(inst.class, Class::Control | Class::Unknown) {
            self.function.each_leaf(inst.operands.slots(), &mut |_, leaf| {
                let Operand::Label(label) = leaf else { return };
                visit(label);
                for &target in &self.function[self.tables[label]] {
                    if let Operand::Label(target) = target {
                        visit(target);
                    }
                }
            });
        }
    }

    /// A label that only debug information names starts no block.
    fn find_blocks(&mut self) {
        let mut is_named = SecondaryMap::<Label, bool>::new();
        for inst in self.function.body.iter().filter_map(Stmt::inst) {
            self.each_target(inst, |label| is_named[label] = true);
        }
        let mut has_ended = false;
        for (index, stmt) in self.function.body.iter().enumerate() {
            match *stmt {
                Stmt::Label(label) => {
                    let is_empty = self.starts.last() == Some(&self.insts.len());
                    let is_target = |label| self.targets[label].is_some();
                    let is_taken = self.starts.len() == 1
                        || self.labels.last().is_some_and(|label| label.is_some_and(is_target));
                    if std::mem::take(&mut has_ended)
                        || is_named[label] && (!is_empty || is_taken && self.starts.len() == 1)
                    {
                        self.start_block();
                    }
                    let block = self.starts.len() - 1;
                    if self.starts[block] == self.insts.len()
                        && (self.labels[block].is_none() || is_named[label] && !is_taken)
                    {
                        self.labels[block] = Some(label);
                    }
                    self.targets[label] = is_named[label].then_some(BlockId(block as u32));
                }
                Stmt::Inst(ref inst) => {
                    if std::mem::take(&mut has_ended) {
                        self.start_block();
                    }
                    self.insts.push(inst);
                    self.stmts.push(index as u32);
                    has_ended = inst.class == Class::Control;
                    self.each_target(inst, |_| has_ended = true);
                }
                _ => {}
            }
        }
        // Labels after the last return that no branch names mark no code.
        let last = self.starts.len() - 1;
        let is_target = self.labels[last].is_some_and(|label| self.targets[label].is_some());
        let ends_well = self.insts.last().is_some_and(|last| !falls_through(last));
        if ends_well && self.starts[last] == self.insts.len() && !is_target {
            self.starts.pop();
            self.labels.pop();
        } else if !ends_well || self.starts[last] == self.insts.len() {
            if has_ended {
                self.start_block();
            }
            self.insts.push(&LAST_RETURN);
            self.stmts.push(self.function.body.len() as u32);
        }
    }

    fn start_block(&mut self) {
        self.starts.push(self.insts.len());
        self.labels.push(None);
    }

    fn listing(&self) -> Listing {
        let function = self.function;
        let memory = Unit(function.registers.len() as u32);
        // Parameters and results are declared first, and so are their registers.
        let is_result = |&reg: &Reg| function.registers[reg].local.index() < function.results.len();
        let results: Vec<_> = function.registers.keys().take_while(is_result).map(unit).collect();
        let mut listing = Listing::new(function.registers.len() + 1);
        listing.reserve(self.insts.len());
        let (mut reads, mut writes, mut successors) = (Vec::new(), Vec::new(), Vec::new());
        for (block, &start) in self.starts.iter().enumerate() {
            let insts =
                &self.insts[start..self.starts.get(block + 1).copied().unwrap_or(self.insts.len())];
            for inst in insts {
                reads.clear();
                writes.clear();
                function.accesses(inst, &mut reads, &mut writes);
                if inst.opcode == Opcode::Ret {
                    reads.extend(&results);
                }
                if inst.may_change_shared() {
                    reads.push(memory);
                    writes.push(memory);
                }
                listing.push(&reads, &writes);
            }
            successors.clear();
            if let Some(last) = insts.last() {
                self.each_target(last, |label| successors.extend(self.targets[label]));
            }
            successors.extend(
                insts
                    .last()
                    .is_none_or(|last| falls_through(last))
                    .then_some(BlockId(block as u32 + 1)),
            );
            listing.end_block(&successors);
        }
        listing
    }
}

fn falls_through(inst: &Inst) -> bool {
    inst.class != Class::Control || inst.guard.is_some()
}

impl Function {
    /// Adds the registers that `inst` reads and writes. One that may keep some of its old bits is
    /// read too. The writes are in the order of the operands.
    fn accesses(&self, inst: &Inst, reads: &mut Vec<Unit>, writes: &mut Vec<Unit>) {
        reads.extend(inst.guard.map(|guard| unit(guard.predicate)));
        let slots = inst.operands.slots();
        let sources = if inst.class == Class::Unknown {
            slots.end
        } else {
            slots.start + usize::from(self.has_destination(inst))
        };
        let is_partial = inst.guard.is_some() || inst.pins_registers();
        self.each_leaf(slots.start..sources, &mut |_, leaf| {
            let Some(unit) = leaf.register().map(unit) else { return };
            writes.push(unit);
            reads.extend((is_partial || !matches!(leaf, Operand::Reg(_))).then_some(unit));
        });
        self.each_leaf(sources..slots.end, &mut |_, leaf| reads.extend(leaf.register().map(unit)));
    }
}
