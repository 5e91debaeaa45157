//! The meaning of RISC-V's segment accesses. The interpreter has NEON's accesses itself.

use passwright_interp::{IntrinsicCall, Intrinsics, Stop, Word};

use crate::group::Direction;

/// Gives the interpreter and the checker the meaning of RISC-V's segment accesses with all lanes
/// active.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Semantics;

impl Semantics {
    /// The meaning of those intrinsics of [`interleaved_access`](crate::interleaved_access) that the
    /// interpreter lacks.
    pub const fn new() -> Self {
        Self
    }
}

/// Whether the intrinsic `name` loads or stores, and its number of fields.
fn recognise(name: &str) -> Option<(Direction, usize)> {
    let (count, rest) = name.strip_prefix("llvm.riscv.seg")?.split_once('.')?;
    let direction = match rest.split_once(".mask.v")?.0 {
        "load" => Direction::Load,
        "store" => Direction::Store,
        _ => return None,
    };
    Some((direction, count.parse().ok().filter(|count| (2..=8).contains(count))?))
}

impl Intrinsics for Semantics {
    fn knows(&self, name: &str) -> bool {
        recognise(name).is_some()
    }

    /// The arguments are the fields if it stores them, the address, a mask and a length.
    fn call(&self, call: &mut IntrinsicCall<'_, '_>) -> Result<Vec<Word>, Stop> {
        let (direction, count) = recognise(call.name()).ok_or_else(|| call.misuse())?;
        let (stored, (bits, elements)) = match direction {
            Direction::Load => (0, call.result_lanes()),
            Direction::Store => {
                (count, (call.argument_lanes(0).0, count * call.argument_lanes(0).1))
            }
        };
        let (lanes, align) = (elements / count, u64::from(bits / 8));
        let is_whole = call.argument(stored + 1).iter().all(|lane| lane.bits() == Some(1))
            && call.argument(stored + 2).first().and_then(|it| it.bits()) == Some(lanes as u64);
        let fields: Vec<&[Word]> = (0..stored).map(|index| call.argument(index)).collect();
        let is_regular = bits <= 64
            && elements == lanes * count
            && fields.iter().all(|field| field.len() == lanes);
        let (&[address], true) = (call.argument(stored), is_whole && is_regular) else {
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
