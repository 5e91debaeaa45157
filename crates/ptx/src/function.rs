//! Functions and their statements.
//!
//! A body is one flat list, as in the text. Blocks are found when an analysis needs them, so no
//! edit can leave them stale.

use std::ops::{Deref, Index};
use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap};
use hashbrown::HashSet;
use passwright_core::Position;
use smallvec::SmallVec;

use crate::Context;
use crate::isa::{Class, Mnemonic, Modifier, Opcode, Space, Type};
use crate::operand::{Group, Guard, Label, List, Local, Operand, Reg, Symbol, Text};
use crate::variable::{Linkage, Variable};

/// A kernel or a device function.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(crate) name: Box<str>,
    /// Of the name.
    pub(crate) position: Position,
    pub(crate) linkage: Option<Linkage>,
    pub(crate) is_kernel: bool,
    /// `.attribute(…)`, as text.
    pub(crate) attribute: Option<Box<str>>,
    pub(crate) results: Vec<Local>,
    pub(crate) params: Vec<Local>,
    pub(crate) directives: Vec<Directive>,
    pub(crate) body: Vec<Stmt>,
    pub(crate) locals: PrimaryMap<Local, Variable>,
    /// The registers that are used. Each parameter and result in `.reg` has one.
    pub(crate) registers: PrimaryMap<Reg, Register>,
    pub(crate) labels: PrimaryMap<Label, Box<str>>,
    pub(crate) texts: PrimaryMap<Text, Box<str>>,
    /// The operands of every [`List`].
    pub(crate) pool: Vec<Operand>,
    /// The slots of the addresses that are written with `+0`, in rising order. Without
    /// optimisation, `ptxas` makes an addition of that.
    pub(crate) written_zeros: Vec<usize>,
    /// The names of the module that the body uses, and that one of its declarations may hide.
    pub(crate) hidden: HashSet<Symbol>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Register {
    pub local: Local,
    /// The number after the name, in a range such as `%r<9>`.
    pub number: Option<u32>,
}

passwright_core::keywords! {
    /// A directive between a function's parameters and its body that takes only numbers.
    pub(crate) enum Tuning {
        MaxNReg = "maxnreg",
        MaxNTid = "maxntid",
        ReqNTid = "reqntid",
        MinNCtaPerSm = "minnctapersm",
        MaxNCtaPerSm = "maxnctapersm",
        NoReturn = "noreturn",
        ExplicitCluster = "explicitcluster",
        ReqNCtaPerCluster = "reqnctapercluster",
        MaxClusterRank = "maxclusterrank",
        BlocksAreClusters = "blocksareclusters",
        AbiPreserve = "abi_preserve",
        AbiPreserveControl = "abi_preserve_control",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Directive {
    Tuning(Tuning, SmallVec<[u32; 3]>),
    /// A `.pragma`, or a directive that is not known.
    Text(Box<str>),
}

#[derive(Clone, Debug)]
pub(crate) enum Stmt {
    Inst(Inst),
    Label(Label),
    /// `{`
    Open,
    /// `}`
    Close,
    Declare(Local),
    Loc(Loc),
    /// The strings of a `.pragma`, with their quotes.
    Pragma(Text),
    /// `label: .branchtargets …`, with a list of labels.
    Targets(Label, List),
    /// `label: .callprototype …` or `label: .calltargets …`
    Prototype(Label, Text),
}

/// A `.loc`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loc {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// `, function_name …, inlined_at …`
    pub inlined: Option<Text>,
}

/// An instruction as a body holds it. It dereferences to its mnemonic, which those that are spelled
/// alike share.
#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub mnemonic: Arc<Mnemonic>,
    pub guard: Option<Guard>,
    pub operands: List,
    pub position: Position,
}

impl Deref for Inst {
    type Target = Mnemonic;

    fn deref(&self) -> &Mnemonic {
        &self.mnemonic
    }
}

impl Stmt {
    pub fn inst(&self) -> Option<&Inst> {
        if let Self::Inst(inst) = self { Some(inst) } else { None }
    }
}

impl Index<List> for Function {
    type Output = [Operand];

    fn index(&self, list: List) -> &[Operand] {
        &self.pool[list.slots()]
    }
}

impl Index<Text> for Function {
    type Output = str;

    fn index(&self, text: Text) -> &str {
        &self.texts[text]
    }
}

impl Function {
    /// The function's symbol.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is an `.entry`.
    pub fn is_kernel(&self) -> bool {
        self.is_kernel
    }

    /// The number of instructions in the body.
    pub fn instruction_count(&self) -> usize {
        self.body.iter().filter_map(Stmt::inst).count()
    }

    /// The parameters, in order. One in `.reg` is used through the register of its name.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = Symbol> {
        self.params.iter().map(|&local| Symbol::Local(local))
    }

    /// The registers that the text used when it was read, and those that edits have added.
    pub fn registers(&self) -> impl ExactSizeIterator<Item = Reg> + use<> {
        self.registers.keys()
    }

    /// The first register that is called `name`, such as `%r7`. An inner scope may have another.
    pub fn register_named(&self, name: &str) -> Option<Reg> {
        self.registers().find(|&reg| self.register_name(reg) == name)
    }

    /// The name of a register, as in the text.
    pub fn register_name(&self, reg: Reg) -> String {
        let name = &self.declaration(reg).name;
        self.registers[reg]
            .number
            .map_or_else(|| name.to_string(), |number| format!("{name}{number}"))
    }

    /// The type with which a register is declared, or that of its elements if it is a vector.
    pub fn register_type(&self, reg: Reg) -> Type {
        self.declaration(reg).ty
    }

    /// How many 32-bit registers of the GPU `reg` fills. A predicate has a register of another
    /// kind, and fills none.
    pub fn register_width(&self, reg: Reg) -> u32 {
        match self.declaration(reg) {
            Variable { ty: Type::Pred, .. } => 0,
            Variable { ty, lanes, .. } => (ty.bits() * u32::from(*lanes)).div_ceil(32),
        }
    }

    /// The name of a label.
    pub fn label_name(&self, label: Label) -> &str {
        &self.labels[label]
    }

    /// The name of a variable or a function.
    pub fn symbol_name<'a>(&'a self, symbol: Symbol, cx: &'a Context) -> &'a str {
        match symbol {
            Symbol::Local(local) => &self.locals[local].name,
            Symbol::Global(global) => &cx.globals[global].name,
            Symbol::Callee(callee) => &cx.callees[callee].name,
        }
    }

    /// The state space of a variable. A function has none.
    pub fn symbol_space(&self, symbol: Symbol, cx: &Context) -> Option<Space> {
        self.variable(symbol, cx).map(|variable| variable.space)
    }

    /// Whether the names in `operand` mean the same in every instruction that one of its uses leads
    /// to. If they don't, an inner scope declares or hides one, and the operand must not be moved.
    pub fn is_movable(&self, operand: Operand) -> bool {
        match operand {
            Operand::Group(_, list) => self[list].iter().all(|&part| self.is_movable(part)),
            Operand::Label(_) | Operand::Text(_) => false,
            _ => {
                operand.register().is_none_or(|reg| self.declaration(reg).is_nameable)
                    && operand.symbol().is_none_or(|symbol| self.can_name(symbol))
            }
        }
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

    /// Puts `operands` into the pool.
    pub(crate) fn list(&mut self, operands: &[Operand]) -> List {
        let start = self.pool.len() as u32;
        self.pool.extend_from_slice(operands);
        List { start, len: operands.len() as u32 }
    }

    /// The numbers of a directive, if the function has it.
    pub(crate) fn tuning(&self, wanted: Tuning) -> Option<&[u32]> {
        self.directives.iter().rev().find_map(|directive| match directive {
            Directive::Tuning(tuning, numbers) if *tuning == wanted => Some(&numbers[..]),
            _ => None,
        })
    }

    pub(crate) fn declaration(&self, reg: Reg) -> &Variable {
        &self.locals[self.registers[reg].local]
    }

    /// The variable that `symbol` names, unless it names a function.
    pub(crate) fn variable<'a>(&'a self, symbol: Symbol, cx: &'a Context) -> Option<&'a Variable> {
        match symbol {
            Symbol::Local(local) => Some(&self.locals[local]),
            Symbol::Global(global) => Some(&cx.globals[global]),
            Symbol::Callee(_) => None,
        }
    }

    /// Whether the first operand of `inst` is its destination. That of an unknown one is not known.
    pub(crate) fn has_destination(&self, inst: &Inst) -> bool {
        let Some(first) = self[inst.operands].first() else { return false };
        match inst.class {
            Class::Pure | Class::Carry | Class::Load | Class::Exchange | Class::Query => true,
            Class::Store | Class::Hint | Class::Control | Class::Unknown => false,
            Class::Atomic => inst.opcode == Opcode::Atom,
            Class::Call => matches!(first, Operand::Group(Group::Tuple, _)),
            Class::Ordered => match inst.opcode {
                Opcode::Bar | Opcode::Barrier => inst.has(Modifier::Red),
                Opcode::Mbarrier => !matches!(first, Operand::Address(..)),
                Opcode::Wgmma => inst.has(Modifier::MmaAsync),
                _ => false,
            },
        }
    }

    /// Calls `visit` with the pool slot of each operand in `slots` that is not a group, at any depth.
    #[inline(always)]
    pub(crate) fn each_leaf(
        &self,
        slots: std::ops::Range<usize>,
        visit: &mut impl FnMut(usize, Operand),
    ) {
        for slot in slots {
            match self.pool[slot] {
                Operand::Group(_, list) => self.each_inner_leaf(list, visit),
                leaf => visit(slot, leaf),
            }
        }
    }

    fn each_inner_leaf(&self, list: List, visit: &mut impl FnMut(usize, Operand)) {
        self.each_leaf(list.slots(), visit);
    }
}
