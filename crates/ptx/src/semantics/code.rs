//! A function in the form that runs.

use std::ops::Range;
use std::rc::Rc;

use passwright_core::IntPredicate;
use passwright_interp::Stop;
use passwright_interp::threads::Bits;

use super::compute::Compute;
use super::matrix::Product;
use crate::Function;
use crate::function::Inst;
use crate::isa::Special;

/// A place for 64 bits in a frame: a register, a lane of one, a constant or a temporary.
///
/// Bits above an instruction's type mean nothing to it. So `ld` and `cvt` extend to 64 bits,
/// whatever the width of the register.
pub(super) type Slot = u32;

/// Takes the results that nobody wants.
pub(super) const SINK: Slot = 0;
pub(super) const ZERO: Slot = 1;

/// What a checker should make up for a load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Data,
    /// A size or an index: it decides an address or a branch.
    Count,
    Pointer,
}

/// An access to memory. Its first source is the base of the address.
#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    /// The start of the state space, or zero for generic and global addresses.
    pub window: u64,
    pub offset: i64,
    /// Of each element.
    pub size: u8,
    pub is_signed: bool,
    pub is_atomic: bool,
    /// Only the lanes below this take part, as in `ldmatrix`.
    pub lanes: u8,
    pub role: Role,
    /// For a load whose value may be dropped, an index into [`Code::drop_conditions`].
    pub drop_conditions: Option<u32>,
}

/// What the lanes of a warp do when they meet.
#[derive(Clone, Copy, Debug)]
pub(super) enum Exchange {
    /// `bar.warp.sync`
    Sync,
    Shuffle,
    Vote,
    Match,
    Reduce,
    Elect,
    ActiveMask,
    /// Rows of 8 by 8 matrices become fragments.
    Scatter,
    /// Fragments become rows.
    Gather,
    Transpose,
    Multiply(Product),
}

/// The kind of an operation. A number is a width in bits.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    /// A shortcut for one of the following, which gives up on anything unusual.
    Short(Shortcut, u8),
    /// One scalar from others, and maybe a predicate.
    Compute(Compute),
    Copy,
    /// Copies, packs or unpacks this many bits in all.
    Regroup(u16),
    Select,
    /// Adds the first two sources, in 64 bits.
    Offset,
    /// Gives a predicate's opposite.
    Negate,
    Carry,
    /// From a state space's address to a generic one, by the space's window.
    ToGeneric(u64),
    FromGeneric(u64),
    IsIn(u64),
    /// Reads a special register that can change.
    Sample(Special),
    Load(Access),
    Store(Access),
    Atomic(Access),
    /// `cp.async`. Its sources are two addresses and two sizes.
    Transfer,
    /// Makes a group of the copies that are in none yet.
    CommitCopies,
    /// Waits for all groups of copies but the latest few, whose number is its source.
    WaitForCopies,
    Fence,
    Barrier,
    /// Its last source is the mask of lanes, if the flag says that it has one.
    Exchange(Exchange, bool),
    Jump(u32),
    /// An index into [`Code::tables`].
    Switch(u32),
    /// An index into [`Code::calls`].
    Call(u32),
    Return,
    Exit,
    Trap,
    Nothing,
    /// An instruction that could not be decoded, by its index in [`Code::refusals`].
    Refuse(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shortcut {
    Add,
    Sub,
    Mul,
    MulAdd,
    /// `mul.wide`, and whether it is signed.
    MulWide(bool),
    And,
    Or,
    Xor,
    Shl,
    Shr(bool),
    Compare(IntPredicate),
    /// `cvt` to an integer that is no narrower.
    Extend(bool),
    SignedDot,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatMulAdd,
    FromHalf,
}

#[derive(Clone, Debug)]
pub(super) struct Op<'a> {
    pub action: Action,
    /// It runs if this predicate differs from `skips_on`.
    pub guard: Slot,
    pub skips_on: bool,
    /// The first result and the first three sources.
    pub to: Slot,
    pub from: [Slot; 3],
    /// All of them, in [`Code::slots`].
    pub results: Range<u32>,
    pub sources: Range<u32>,
    pub inst: &'a Inst,
}

/// Where a parameter, an argument or a result is kept.
#[derive(Clone, Copy, Debug)]
pub(super) enum Holder {
    /// `count` slots of `size` bytes each.
    Slots { first: Slot, count: u8, size: u8 },
    /// At the local address in a slot.
    Memory { address: Slot, size: u64 },
}

#[derive(Debug)]
pub(super) struct CallSite {
    pub callee: Slot,
    pub results: Vec<Holder>,
    pub arguments: Vec<Holder>,
}

/// A variable in a frame's local memory.
#[derive(Debug)]
pub(super) struct Private {
    /// The slot that holds its local address.
    pub slot: Slot,
    pub offset: u64,
    pub size: u64,
    pub name: Rc<str>,
}

#[derive(Debug)]
pub(super) struct Code<'a> {
    pub function: &'a Function,
    pub ops: Vec<Op<'a>>,
    pub slots: Vec<Slot>,
    /// What a new frame holds.
    pub template: Vec<Bits>,
    /// The special registers that never change, and their slots.
    pub specials: Vec<(Slot, Special)>,
    pub privates: Vec<Private>,
    /// The local addresses that a frame takes.
    pub frame_bytes: u64,
    /// The first function keeps those in `.param` elsewhere, and has `None` for them.
    pub params: Vec<Option<Holder>>,
    pub results: Vec<Holder>,
    pub tables: Vec<Vec<u32>>,
    pub calls: Vec<CallSite>,
    /// Lists of predicates, and the value that each has if a load's value is dropped.
    pub drop_conditions: Vec<Vec<(Slot, bool)>>,
    pub refusals: Vec<Stop>,
    /// The number of the first operation among those of all functions.
    pub first_place: u32,
}

impl Code<'_> {
    #[inline]
    pub fn sources(&self, op: &Op<'_>) -> &[Slot] {
        &self.slots[op.sources.start as usize..op.sources.end as usize]
    }

    #[inline]
    pub fn results(&self, op: &Op<'_>) -> &[Slot] {
        &self.slots[op.results.start as usize..op.results.end as usize]
    }
}
