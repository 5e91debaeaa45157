//! The meaning of the structured accesses that the pass emits, for the interpreter.

use passwright_interp::{IntrinsicCall, Intrinsics, Stop, Word};

use crate::group::Direction;

/// Gives the interpreter and the checker the meaning of NEON's `ldN` and `stN`, and of RISC-V's
/// segment accesses with all lanes active.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Semantics;

impl Semantics {
    /// The meaning of every intrinsic that [`interleaved_access`](crate::interleaved_access) emits.
    pub const fn new() -> Self {
        Self
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    AArch64,
    /// The pointer comes first, and its alignment last.
    Arm,
    /// A mask and a length come last.
    RiscV,
}

/// The text before and after the number of registers in each name.
const NAMES: &[(&str, &str, Family, Direction)] = &[
    ("llvm.aarch64.neon.ld", ".v", Family::AArch64, Direction::Load),
    ("llvm.aarch64.neon.st", ".v", Family::AArch64, Direction::Store),
    ("llvm.arm.neon.vld", ".v", Family::Arm, Direction::Load),
    ("llvm.arm.neon.vst", ".p", Family::Arm, Direction::Store),
    ("llvm.riscv.seg", ".load.mask.v", Family::RiscV, Direction::Load),
    ("llvm.riscv.seg", ".store.mask.v", Family::RiscV, Direction::Store),
];

fn recognise(name: &str) -> Option<(Family, Direction, usize)> {
    NAMES.iter().find_map(|&(before, after, family, direction)| {
        let (count, rest) = name.strip_prefix(before)?.split_at_checked(1)?;
        Some((
            family,
            direction,
            count.parse().ok().filter(|&count| count > 1 && rest.starts_with(after))?,
        ))
    })
}

impl Intrinsics for Semantics {
    fn knows(&self, name: &str) -> bool {
        recognise(name).is_some()
    }

    fn call(&self, call: &mut IntrinsicCall<'_, '_>) -> Result<Vec<Word>, Stop> {
        let (family, direction, count) = recognise(call.name()).ok_or_else(|| call.misuse())?;
        let stored = if direction == Direction::Store { count } else { 0 };
        let (first_value, pointer) = if family == Family::Arm { (1, 0) } else { (0, stored) };
        let (bits, elements) = match direction {
            Direction::Load => call.result_lanes(),
            Direction::Store => {
                (call.argument_lanes(first_value).0, count * call.argument_lanes(first_value).1)
            }
        };
        let number = |index: usize| call.argument(index).first().and_then(|word| word.bits());
        let lanes = elements / count;
        let is_whole = || {
            call.argument(stored + 1).iter().all(|lane| lane.bits() == Some(1))
                && number(stored + 2) == Some(lanes as u64)
        };
        let align = match family {
            Family::AArch64 => Some(1),
            Family::Arm => number(stored + 1),
            Family::RiscV => is_whole().then_some(u64::from(bits / 8)),
        };
        let fields: Vec<&[Word]> =
            (first_value..first_value + stored).map(|index| call.argument(index)).collect();
        let is_regular = bits <= 64
            && elements == lanes * count
            && fields.iter().all(|field| field.len() == lanes);
        let (Some(align), &[address], true) = (align, call.argument(pointer), is_regular) else {
            return Err(call.misuse());
        };

        if direction == Direction::Store {
            let words: Vec<Word> =
                (0..elements).map(|index| fields[index % count][index / count]).collect();
            return call.store(address, bits, &words, align).map(|()| Vec::new());
        }
        let words = call.load(address, bits, elements, align)?;
        Ok((0..elements).map(|index| words[index % lanes * count + index / lanes]).collect())
    }
}
