//! Operands, and the names that they use.
//!
//! A name is a small number that means something only in its own function or module. [`Function`]
//! gives its text, and is indexed by a [`List`] or a [`Text`].
//!
//! [`Function`]: crate::Function

use std::ops::Range;

use cranelift_entity::entity_impl;

use crate::isa::Special;

/// A register that a function uses. One that is only declared has no number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u32);
entity_impl!(Reg, "reg");

/// A declaration in a function: a parameter, a variable, a register or a range of registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Local(u32);
entity_impl!(Local, "local");

/// A variable of the module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Global(u32);
entity_impl!(Global, "global");

/// A function of the module, with or without a body.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Callee(u32);
entity_impl!(Callee, "callee");

/// A label in a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(u32);
entity_impl!(Label, "label");

/// A piece of text that a function keeps as it is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Text(u32);
entity_impl!(Text, "text");

/// Something that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A parameter, or a variable of the function.
    Local(Local),
    /// A variable of the module.
    Global(Global),
    /// A function.
    Callee(Callee),
}

/// The operands of a group. Index the function with it.
// It is a run of the function's pool. No two share a slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct List {
    pub(crate) start: u32,
    pub(crate) len: u32,
}

impl List {
    /// The slots in the pool.
    pub(crate) fn slots(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// A number as it is written. The instruction's type says how it is converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Literal {
    /// An integer.
    Int(i64),
    /// The bits after `0f`.
    F32(u32),
    /// The bits after `0d`, or those of a decimal fraction.
    F64(u64),
}

/// What the offset of an address is added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// Nothing, so the offset is the address.
    Zero,
    /// What a register holds.
    Reg(Reg),
    /// The address of a symbol.
    Symbol(Symbol),
}

/// The punctuation around a list of operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Group {
    /// `{a, b}`
    Vector,
    /// `(a, b)`, in a call.
    Tuple,
    /// `a|p`: two results.
    Pair,
    /// `[texture, {x, y}]`
    Coordinates,
    /// Pieces side by side, such as `%r1` and `.b0`, whose meaning is not known.
    Unknown,
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operand {
    /// A whole register.
    Reg(Reg),
    /// `!p`
    Not(Reg),
    /// `v.x`, `v.y`, `v.z` or `v.w`, counted from 0.
    Element(Reg, u8),
    /// A number.
    Literal(Literal),
    /// A special register, such as `%tid.x`.
    Special(Special),
    /// The address of a symbol in its own state space, plus bytes.
    Symbol(Symbol, i64),
    /// `[base+offset]`
    Address(Base, i64),
    /// The target of a branch, or the list or the prototype that an indirect one names.
    Label(Label),
    /// `_`
    Sink,
    /// Several operands in brackets of some kind. Groups nest two deep at most.
    Group(Group, List),
    /// A special register outside the table, or a piece of a [`Group::Unknown`].
    Text(Text),
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<i64> for Operand {
    fn from(integer: i64) -> Self {
        Self::Literal(Literal::Int(integer))
    }
}

impl Operand {
    /// The register that this names, outside any group.
    pub fn register(self) -> Option<Reg> {
        match self {
            Self::Reg(reg)
            | Self::Not(reg)
            | Self::Element(reg, _)
            | Self::Address(Base::Reg(reg), _) => Some(reg),
            _ => None,
        }
    }

    /// The same operand with `reg` for its [register](Self::register).
    pub fn with_register(self, reg: Reg) -> Self {
        match self {
            Self::Reg(_) => Self::Reg(reg),
            Self::Not(_) => Self::Not(reg),
            Self::Element(_, lane) => Self::Element(reg, lane),
            Self::Address(Base::Reg(_), offset) => Self::Address(Base::Reg(reg), offset),
            other => other,
        }
    }

    /// The symbol that this names, outside any group.
    pub fn symbol(self) -> Option<Symbol> {
        match self {
            Self::Symbol(symbol, _) | Self::Address(Base::Symbol(symbol), _) => Some(symbol),
            _ => None,
        }
    }
}

/// `@p` or `@!p`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    /// The register that decides whether the instruction runs.
    pub predicate: Reg,
    /// Whether it runs when that is false.
    pub is_negated: bool,
}
