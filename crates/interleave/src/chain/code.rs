//! A plan for a chain: instructions on whole registers, apart from the IR.
//!
//! A register is one or two *blocks* of 16 bytes. Most of x86's shuffles work on each block alone.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use hashbrown::HashMap;
use passwright_core::{IntOp, IntPredicate};
use smallvec::SmallVec;

use super::range::Sign;
use super::term::{FloatOperator, Lanes, Source};

/// The bytes in a block.
pub(super) const BLOCK: usize = 16;

/// In a [`Step::Shuffle`], the index that gives zero.
pub(super) const ZERO_INDEX: u8 = 0x80;

/// The result of a step. None is poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Reg(u32);
entity_impl!(Reg);

/// A byte that is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Byte {
    Any,
    Constant(u8),
    /// The one at this offset.
    Input(Source, i32),
    /// The one at this index.
    Register(Reg, u8),
}

/// Bytes of memory that go to the start of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Window {
    pub start: i32,
    pub length: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    Constant(Vec<u8>),
    /// Lanes of this many bits, each a constant or a lane from before the loop.
    Invariant(u32, Lanes),
    /// A window for each block.
    Load(Source, SmallVec<[Window; 2]>),
    /// The bytes of a vector from this offset on.
    Slice(Source, i32),
    /// For each byte, an index into its own block. A later shuffle may take over the free ones.
    Shuffle(Reg, Vec<Option<u8>>),
    /// On lanes of this many bits.
    Apply(Operation, u32, SmallVec<[Reg; 3]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Int(IntOp),
    Min(Sign),
    Max(Sign),
    Abs,
    SaturatingAdd(Sign),
    SaturatingSub(Sign),
    /// Unsigned, and rounded up.
    Average,
    /// The high half of the product.
    MultiplyHigh(Sign),
    /// Gives all ones where it holds.
    Compare(IntPredicate),
    Select,
    Float(FloatOperator),
    /// Saturates signed lanes to half their width. Each block takes its low half from the first
    /// operand and its high half from the second.
    Pack(Sign),
    /// Adds neighbours, and puts the sums where a pack would.
    HorizontalAdd,
    /// Multiplies, and adds neighbours into lanes of twice the width. The first operand's bytes are
    /// unsigned and all else is signed. Sums of bytes saturate.
    MultiplyAdd,
    /// Adds neighbours into lanes of twice the width.
    PairwiseAdd(Sign),
    /// Multiplies bytes, and adds each four to a lane of the first operand.
    Dot(Sign),
    /// Picks lanes of two registers, in a way that is one instruction of this class.
    Permute(Permute, Vec<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Permute {
    /// Each lane stays in its place.
    Blend,
    /// An unpack, a zip or the like, within each block.
    Pattern,
    /// Any lanes, across blocks.
    Table,
}

/// Writes `length` bytes of `reg`, from the one at `from` on, `offset` bytes into an output.
#[derive(Clone, Copy, Debug)]
pub(super) struct Store {
    pub output: usize,
    pub offset: usize,
    pub reg: Reg,
    pub from: usize,
    pub length: usize,
    pub has_gaps: bool,
}

#[derive(Default)]
pub(super) struct Code {
    pub steps: PrimaryMap<Reg, Step>,
    pub stores: Vec<Store>,
    /// Whether a register is the same in each iteration of the loop.
    pub is_fixed: SecondaryMap<Reg, bool>,
    regs: HashMap<Step, Reg>,
    shuffles: SecondaryMap<Reg, Vec<Reg>>,
}

impl Step {
    pub fn inputs(&self) -> &[Reg] {
        match self {
            Self::Shuffle(input, _) => std::slice::from_ref(input),
            Self::Apply(_, _, inputs) => inputs,
            _ => &[],
        }
    }
}

impl Code {
    /// The register that already holds the result of `step`, or could.
    pub fn find(&self, step: &Step) -> Option<Reg> {
        let Step::Shuffle(input, wanted) = step else { return self.regs.get(step).copied() };
        let agree = |(a, b): (&Option<u8>, &Option<u8>)| a.is_none() || b.is_none() || a == b;
        self.shuffles[*input].iter().copied().find(|&reg| {
            matches!(&self.steps[reg], Step::Shuffle(_, mask) if mask.iter().zip(wanted).all(agree))
        })
    }

    pub fn add(&mut self, step: Step) -> Reg {
        if let Some(reg) = self.find(&step) {
            if let (Step::Shuffle(_, mask), Step::Shuffle(_, wanted)) = (&mut self.steps[reg], step)
            {
                mask.iter_mut().zip(wanted).for_each(|(index, other)| *index = index.or(other));
            }
            return reg;
        }
        let reg = self.steps.push(step.clone());
        self.is_fixed[reg] = !matches!(step, Step::Load(..) | Step::Slice(..))
            && step.inputs().iter().all(|&input| self.is_fixed[input]);
        match step {
            Step::Shuffle(input, _) => self.shuffles[input].push(reg),
            _ => _ = self.regs.insert(step, reg),
        }
        reg
    }

    pub fn apply(&mut self, operation: Operation, bits: u32, operands: &[Reg]) -> Reg {
        self.add(Step::Apply(operation, bits, operands.into()))
    }

    /// Whether the loop moves any lane.
    pub fn has_shuffles(&self) -> bool {
        self.live().into_iter().filter(|&reg| !self.is_fixed[reg]).any(|reg| {
            matches!(
                self.steps[reg],
                Step::Shuffle(..)
                    | Step::Apply(
                        Operation::Permute(..) | Operation::Pack(_) | Operation::HorizontalAdd,
                        ..
                    )
            )
        })
    }

    /// Whether it computes nothing.
    pub fn only_moves_bytes(&self) -> bool {
        self.live().into_iter().all(|reg| match &self.steps[reg] {
            Step::Apply(operation, ..) => matches!(operation, Operation::Permute(..)),
            _ => true,
        })
    }

    /// The registers that the stores need, in order.
    pub fn live(&self) -> Vec<Reg> {
        let mut live = SecondaryMap::new();
        self.stores.iter().for_each(|store| live[store.reg] = true);
        for (reg, step) in self.steps.iter().rev() {
            if live[reg] {
                step.inputs().iter().for_each(|&input| live[input] = true);
            }
        }
        self.steps.keys().filter(|&reg| live[reg]).collect()
    }
}
