//! The cycles that a loop body takes, from the execution ports that its instructions need.
//!
//! Each [`Core`] is one model. The classes are coarse enough that fewer of each is faster on most
//! other cores too.

use std::ops::{Add, AddAssign, Mul};

use passwright_core::{IntOp, IntPredicate};

use super::Unit;
use super::code::{BLOCK, Code, Operation, Permute, Step, Window};
use super::term::FloatOperator;

/// A processor whose ports are modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Core {
    IceLake,
    /// It runs 512 bits as fast as 256, and permutes the bytes of two registers in one step. So
    /// `llc`'s code for AVX-512 is much better here than on Ice Lake.
    Zen5,
    NeoverseV2,
}

/// Micro-operations, by the ports that can run them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Work {
    /// Any vector port.
    simple: u32,
    /// Two ports: multiplications, shifts and floats.
    multiplies: u32,
    /// Two ports: shuffles within a block.
    shuffles: u32,
    /// One of those two: shuffles across blocks, and packs.
    crossings: u32,
    loads: u32,
    stores: u32,
}

pub(super) const FREE: Work =
    Work { simple: 0, multiplies: 0, shuffles: 0, crossings: 0, loads: 0, stores: 0 };
pub(super) const SIMPLE: Work = Work { simple: 1, ..FREE };
pub(super) const MULTIPLY: Work = Work { multiplies: 1, ..FREE };
pub(super) const SHUFFLE: Work = Work { shuffles: 1, ..FREE };
pub(super) const CROSSING: Work = Work { crossings: 1, ..FREE };
pub(super) const LOAD: Work = Work { loads: 1, ..FREE };
pub(super) const STORE: Work = Work { stores: 1, ..FREE };

/// Hundredths of a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cycles(pub u32);

impl std::fmt::Display for Cycles {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}.{}", (self.0 + 5) / 100, (self.0 + 5) / 10 % 10)
    }
}

impl Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            simple: self.simple + other.simple,
            multiplies: self.multiplies + other.multiplies,
            shuffles: self.shuffles + other.shuffles,
            crossings: self.crossings + other.crossings,
            loads: self.loads + other.loads,
            stores: self.stores + other.stores,
        }
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<u32> for Work {
    type Output = Self;

    fn mul(self, count: u32) -> Self {
        Self {
            simple: self.simple * count,
            multiplies: self.multiplies * count,
            shuffles: self.shuffles * count,
            crossings: self.crossings * count,
            loads: self.loads * count,
            stores: self.stores * count,
        }
    }
}

impl Work {
    /// Those that need a vector port.
    pub fn operations(self) -> u32 {
        self.simple + self.multiplies + self.shuffles + self.crossings
    }

    /// Mostly the time of the busiest ports. No schedule is perfect, so all work counts a little.
    pub fn cycles(self, core: Core) -> Cycles {
        // The number of vector ports, and then the time of one operation of each class.
        let (ports, multiply, shuffle, crossing, store) = match core {
            Core::IceLake => (3, 50, 50, 100, 150),
            Core::Zen5 => (4, 25, 25, 50, 75),
            Core::NeoverseV2 => (4, 50, 50, 100, 50),
        };
        let all = 100 * (self.operations() + self.loads + self.stores) / (ports + 1);
        let bounds = [
            100 * self.operations() / ports,
            multiply * self.multiplies,
            shuffle * (self.shuffles + self.crossings),
            crossing * self.crossings,
            100 * self.loads / 2,
            store * self.stores,
        ];
        Cycles((3 * bounds.into_iter().max().unwrap_or(0) + all) / 4)
    }
}

impl Unit {
    /// The work of `operation` on one register. `is_uniform` says that a shift is by one constant.
    pub(super) fn work_of(self, operation: &Operation, bits: u32, is_uniform: bool) -> Work {
        if self.is_x86() {
            self.work_on_x86(operation, bits, is_uniform)
        } else {
            work_on_neon(operation, bits)
        }
    }

    fn work_on_x86(self, operation: &Operation, bits: u32, is_uniform: bool) -> Work {
        let has_masks = self.has_masks();
        match (operation, bits) {
            (Operation::Int(IntOp::Mul), 8) => MULTIPLY * 3 + SIMPLE * 3,
            (Operation::Int(IntOp::Mul), 32) => MULTIPLY * 2,
            (Operation::Int(IntOp::AShr), 8) => MULTIPLY + SIMPLE * 3,
            (Operation::Int(IntOp::Shl | IntOp::LShr), 8) => MULTIPLY + SIMPLE,
            (Operation::Int(IntOp::Shl | IntOp::LShr | IntOp::AShr), 16)
                if !is_uniform && !has_masks =>
            {
                MULTIPLY + SIMPLE
            }
            (Operation::Int(IntOp::Add | IntOp::Sub | IntOp::And | IntOp::Or | IntOp::Xor), _) => {
                SIMPLE
            }
            (Operation::Compare(_), _) if has_masks => CROSSING,
            (Operation::Compare(IntPredicate::Ult), _) => MULTIPLY * 2,
            (Operation::Select, _) | (Operation::Permute(Permute::Blend, _), 8) if !has_masks => {
                SIMPLE * 2
            }
            (Operation::Permute(Permute::Blend, _), 16)
            | (Operation::Permute(Permute::Pattern, _), _) => SHUFFLE,
            (Operation::Select | Operation::Permute(Permute::Blend, _), _) => SIMPLE,
            (Operation::Permute(Permute::Table, _) | Operation::Pack(_), _) => CROSSING,
            (Operation::HorizontalAdd, _) => SHUFFLE * 2 + SIMPLE,
            _ => MULTIPLY,
        }
    }

    /// The work of a load that fills a register with `windows`. One that is not a whole number of
    /// its own lengths from the original often spans two cache lines.
    fn work_of_load(self, windows: &[Window]) -> Work {
        let load =
            |start: i32, length: i32| LOAD * (1 + u32::from(self.is_x86() && start % length != 0));
        match *windows {
            [a, b] if a.is_followed_by(b) => load(a.start, 2 * a.length),
            [a, b] if a != b => load(a.start, a.length) + load(b.start, b.length) + SIMPLE,
            _ => load(windows[0].start, windows[0].length),
        }
    }

    /// The work of one iteration of `code`. Constants are in registers if it is in a loop.
    pub(super) fn work_of_code(self, code: &Code, is_in_loop: bool) -> Work {
        let constant = if is_in_loop { FREE } else { LOAD };
        let mut work = FREE;
        for reg in code.live() {
            work += match &code.steps[reg] {
                Step::Constant(_) => constant,
                _ if code.is_fixed[reg] => FREE,
                Step::Load(_, windows) => self.work_of_load(windows),
                Step::Shuffle(..) => SHUFFLE + constant,
                Step::Apply(operation, bits, _) => self.work_of(operation, *bits, true),
                Step::Invariant(..) | Step::Slice(..) => FREE,
            };
        }
        for store in &code.stores {
            // A whole block can be stored from either half.
            work += STORE + CROSSING * u32::from(store.from > 0 && store.length < BLOCK);
        }
        work
    }
}

fn work_on_neon(operation: &Operation, bits: u32) -> Work {
    match operation {
        Operation::Int(IntOp::Mul) => MULTIPLY * if bits == 32 { 2 } else { 1 },
        Operation::Int(IntOp::Shl | IntOp::LShr | IntOp::AShr) => MULTIPLY,
        Operation::Float(FloatOperator::FromInt | FloatOperator::ToInt) | Operation::Pack(_) => {
            MULTIPLY * 2
        }
        // A look-up in two registers needs them side by side, which often takes a copy.
        Operation::Permute(Permute::Blend | Permute::Table, _) => SHUFFLE * 3,
        Operation::Dot(_) => SIMPLE * 2,
        _ => SIMPLE,
    }
}

impl Window {
    /// Whether one load of two blocks gives this window and `next`.
    pub fn is_followed_by(self, next: Self) -> bool {
        self.length == BLOCK as i32 && next == Self { start: self.start + self.length, ..self }
    }
}
