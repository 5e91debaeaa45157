//! Operands, and the names that they use.

use std::ops::Range;

use cranelift_entity::entity_impl;

use crate::isa::Special;

/// A register that a function uses. One that is only declared has no number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Reg(u32);
entity_impl!(Reg, "reg");

/// A declaration in a function: a parameter, a variable, a register or a range of registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Local(u32);
entity_impl!(Local, "local");

/// A variable of the module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Global(u32);
entity_impl!(Global, "global");

/// A function of the module, with or without a body.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Callee(u32);
entity_impl!(Callee, "callee");

/// A label in a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Label(u32);
entity_impl!(Label, "label");

/// A piece of text that a function keeps as it is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Text(u32);
entity_impl!(Text, "text");

/// Something that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Local(Local),
    Global(Global),
    Callee(Callee),
}

/// A run of operands in a function's pool. Index the function with it. No two share a slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct List {
    pub start: u32,
    pub len: u32,
}

impl List {
    /// The slots in the pool.
    pub fn slots(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// A number as it is written. The instruction's type says how it is converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Literal {
    Int(i64),
    /// The bits after `0f`.
    F32(u32),
    /// The bits after `0d`, or those of a decimal fraction.
    F64(u64),
}

/// What the offset of an address is added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Zero,
    Reg(Reg),
    Symbol(Symbol),
}

/// The punctuation around a list of operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Reg(Reg),
    /// `!p`
    Not(Reg),
    /// `v.x`, `v.y`, `v.z` or `v.w`, counted from 0.
    Element(Reg, u8),
    Literal(Literal),
    Special(Special),
    /// The address of a symbol in its own state space, plus bytes.
    Symbol(Symbol, i64),
    /// `[base+offset]`
    Address(Base, i64),
    Label(Label),
    /// `_`
    Sink,
    /// Groups nest two deep at most.
    Group(Group, List),
    /// A special register outside the table, or a piece of a [`Group::Unknown`].
    Text(Text),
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
