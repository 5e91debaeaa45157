//! A function in the form that runs.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use passwright_core::{Flags, FloatOp, FloatPredicate, IntPredicate};
use passwright_ir::{Block, Function, Inst, Intrinsic, Type};

use super::primitive::{Primitive, Query};
use super::rule::Rule;
use super::shape::Shape;
use super::value::vector::VectorOp;
use crate::stop::Stop;
use crate::word::{Tag, Word};

/// A register, counted from the start of its frame.
pub(crate) type Register = u32;

/// The registers that hold one value.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub start: Register,
    pub shape: Rc<Shape>,
}

/// The operands of a shortcut for integers of up to 64 bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binary {
    pub to: Register,
    pub a: Register,
    pub b: Register,
    pub width: u8,
    pub flags: Flags,
}

/// The operands of a shortcut for a load or a store.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub value: Register,
    pub pointer: Register,
    pub align: u32,
}

/// One step. Most are shortcuts, which give up on anything unusual: then the instruction's
/// [`Detail`] is run in full.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    Add(Binary),
    Sub(Binary),
    Mul(Binary),
    UDiv(Binary),
    SDiv(Binary),
    URem(Binary),
    SRem(Binary),
    Shl(Binary),
    LShr(Binary),
    AShr(Binary),
    And(Binary),
    Or(Binary),
    Xor(Binary),
    Compare(IntPredicate, Binary),
    Single(FloatOp, Binary),
    Double(FloatOp, Binary),
    CompareSingle(FloatPredicate, Binary),
    /// `llvm.fmuladd` in single precision, with two roundings.
    MulAddSingle {
        to: Register,
        operands: [Register; 3],
    },
    /// In the casts, `b` is the width of the result.
    Trunc(Binary),
    ZExt(Binary),
    SExt(Binary),
    /// An operation that leaves a well-defined word as it is.
    Keep {
        to: Register,
        from: Register,
    },
    Select {
        to: Register,
        condition: Register,
        a: Register,
        b: Register,
    },
    /// A `getelementptr` that moves one way, by a constant.
    Offset {
        to: Register,
        base: Register,
        bytes: i32,
    },
    /// A `getelementptr` with one variable index, which is followed by a constant step up.
    Index {
        to: Register,
        base: Register,
        index: Register,
        width: u8,
        unsigned: bool,
        scale: u32,
        then: u32,
    },
    Load1(Transfer),
    Load2(Transfer),
    Load4(Transfer),
    Load8(Transfer),
    Store1(Transfer),
    Store2(Transfer),
    Store4(Transfer),
    Store8(Transfer),
    Alloca {
        to: Register,
        size: u32,
        align: u32,
        pointer_bits: u8,
        starts_dead: bool,
    },
    /// These name edges: a terminator's are consecutive, in the order of its operands.
    Jump(u32),
    Branch {
        condition: Register,
        edge: u32,
    },
    Switch {
        value: Register,
        table: u32,
    },
    /// An index into [`Code::calls`].
    Call(u32),
    Query {
        to: Register,
        query: Query,
        axis: u8,
    },
    Hook(Hook),
    General,
    /// Applies a rule to the result of the instruction before.
    Guard(u32),
    /// An instruction that could not be decoded, by its index in [`Code::refusals`].
    Refuse(u32),
}

/// An action that the environment asked for, and runs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Hook {
    /// Reports the start of a block, by its number in reverse postorder.
    Enter(u32),
    /// Reports the instruction that follows.
    Watch,
    Primitive(Primitive),
    /// Waits for the other lanes of the warp.
    Converge(Convergence),
    /// A load in a launch that may have been [speculated](super::decode).
    SpeculatedLoad,
    /// Comes before a consumer of such a load, which consumes it if the condition has the value.
    Consume {
        load: Inst,
        condition: Option<(Register, bool)>,
    },
}

/// Why the lanes of a warp that runs in step meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Convergence {
    /// Before or after a volatile access.
    Access,
    /// At the header of a loop, so that none gets an iteration ahead.
    Iteration,
    /// Where branches join, so that none gets ahead of those that took the longer way.
    Join,
}

/// An instruction in full.
#[derive(Debug)]
pub(crate) struct Detail {
    pub inst: Inst,
    /// Where its operands are in [`Code::slots`], without blocks. The result comes after them.
    pub operands: Range<u32>,
    /// Its first edge, if it is a terminator.
    pub edge: u32,
}

#[derive(Debug)]
pub(crate) struct Edge {
    pub block: Block,
    pub target: u32,
    /// The steps that the target block takes.
    pub cost: u32,
    /// Where the copies that its phis need are in [`Code::moves`].
    pub moves: Range<u32>,
}

#[derive(Debug)]
pub(crate) struct SwitchTable {
    /// Each case and its edge, in order of value.
    pub cases: Vec<(u64, u32)>,
    pub default: u32,
}

/// What one call means when it reaches one callee.
pub(crate) struct Binding {
    /// The callee's tag, or none for a pointer that the environment made up.
    pub callee: Tag,
    pub target: Target,
    pub params: Vec<Parameter>,
    pub result: Rule,
    pub never_returns: bool,
    pub never_throws: bool,
}

pub(crate) struct Parameter {
    pub rule: Rule,
    /// The type and the alignment of the copy, if the argument is `byval`.
    pub copied: Option<(Type, u64)>,
}

pub(crate) enum Target {
    /// An index into the image's codes.
    Body(usize),
    Intrinsic(Intrinsic),
    Vector(VectorOp),
    /// A vector intrinsic that touches memory, by its row in the machine's tables.
    VectorAccess(usize),
    /// An index into the extensions, and the callee's name.
    Extension(usize, String),
    /// The environment's number for a callee that it supplies.
    External(usize),
}

pub(crate) struct Code<'a> {
    pub function: &'a Function,
    pub actions: Vec<Action>,
    /// One for each action.
    pub details: Vec<Detail>,
    pub slots: Vec<Slot>,
    pub edges: Vec<Edge>,
    /// Pairs of a destination and a source, which are copied in order.
    pub moves: Vec<(Register, Register)>,
    pub switches: Vec<SwitchTable>,
    /// For each call, what it has been found to mean for each callee.
    pub calls: Vec<RefCell<Vec<Rc<Binding>>>>,
    pub rules: Vec<Rule>,
    /// The first action of each block.
    pub block_starts: SecondaryMap<Block, u32>,
    pub refusals: Vec<Stop>,
    pub params: Vec<Slot>,
    /// The registers after the parameters and the results, which hold constants.
    pub constants: Vec<Word>,
    pub first_constant: Register,
    pub entry_cost: u32,
    /// Whether this is the function under test.
    pub is_subject: bool,
    /// Whether the function may treat subnormal numbers as zero.
    pub flushes_denormals: bool,
    /// The number of the first action among those of all the image's functions.
    pub first_place: u32,
}

impl Code<'_> {
    pub fn operands(&self, pc: usize) -> &[Slot] {
        let range = &self.details[pc].operands;
        &self.slots[range.start as usize..range.end as usize]
    }

    pub fn result(&self, pc: usize) -> &Slot {
        &self.slots[self.details[pc].operands.end as usize]
    }

    /// The rule that guards the result of the action at `pc`.
    pub fn rule_after(&self, pc: usize) -> Option<&Rule> {
        if let Some(&Action::Guard(rule)) = self.actions.get(pc + 1) {
            Some(&self.rules[rule as usize])
        } else {
            None
        }
    }

    pub fn frame_size(&self) -> usize {
        self.first_constant as usize + self.constants.len()
    }
}
