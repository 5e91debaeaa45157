//! The meaning of RISC-V's and SVE's segment accesses. The interpreter has the rest itself.

use passwright_interp::{IntrinsicCall, Intrinsics, Stop, Word};

use crate::group::Direction;

/// Gives the interpreter and the checker the meaning of RISC-V's segment accesses of fixed vectors,
/// and of SVE's structured accesses.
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

/// After any fields that are stored, RISC-V has an address, a mask and a length. SVE has a mask and
/// an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    RiscV,
    Sve,
}

/// Whether the intrinsic `name` loads or stores, and its number of fields.
fn recognise(name: &str) -> Option<(Family, Direction, usize)> {
    let forms = [
        ("llvm.riscv.seg", ".load.mask.v", Family::RiscV, Direction::Load),
        ("llvm.riscv.seg", ".store.mask.v", Family::RiscV, Direction::Store),
        ("llvm.aarch64.sve.ld", ".sret.nxv", Family::Sve, Direction::Load),
        ("llvm.aarch64.sve.st", ".nxv", Family::Sve, Direction::Store),
    ];
    forms.into_iter().find_map(|(before, after, family, direction)| {
        let count = name.strip_prefix(before)?.split_once(after)?.0.parse().ok()?;
        (2..=8).contains(&count).then_some((family, direction, count))
    })
}

impl Intrinsics for Semantics {
    fn knows(&self, name: &str) -> bool {
        recognise(name).is_some()
    }

    fn call(&self, call: &mut IntrinsicCall<'_, '_>) -> Result<Vec<Word>, Stop> {
        let (family, direction, count) = recognise(call.name()).ok_or_else(|| call.misuse())?;
        let (stored, (bits, elements)) = match direction {
            Direction::Load => (0, call.result_lanes()),
            Direction::Store => {
                (count, (call.argument_lanes(0).0, count * call.argument_lanes(0).1))
            }
        };
        let (lanes, size) = (elements / count, u64::from(bits / 8));
        let rest = [0, 1, 2].map(|index| call.argument(stored + index));
        let (address, mask, length, align, skipped) = match family {
            Family::RiscV => {
                (rest[0], rest[1], rest[2].first().and_then(|it| it.bits()), size, Word::POISON)
            }
            Family::Sve => (rest[1], rest[0], Some(lanes as u64), 1, Word::new(0)),
        };
        let fields: Vec<&[Word]> = (0..stored).map(|index| call.argument(index)).collect();
        let is_regular = bits <= 64
            && elements == lanes * count
            && fields.iter().chain([&mask]).all(|field| field.len() == lanes);
        let (&[address], Some(length), true) =
            (address, length.filter(|&it| it <= lanes as u64), is_regular)
        else {
            return Err(call.misuse());
        };

        let mut loaded = vec![skipped; if direction == Direction::Load { elements } else { 0 }];
        for record in 0..length as usize {
            let place = address.offset((record * count) as u64 * size);
            match (mask[record].bits().ok_or_else(|| call.misuse())?, direction) {
                (0, _) => {}
                (_, Direction::Store) => {
                    call.store(
                        place,
                        bits,
                        &fields.iter().map(|field| field[record]).collect::<Vec<_>>(),
                        align,
                    )?;
                }
                (_, Direction::Load) => {
                    for (field, word) in
                        call.load(place, bits, count, align)?.into_iter().enumerate()
                    {
                        loaded[field * lanes + record] = word;
                    }
                }
            }
        }
        Ok(loaded)
    }
}
