//! Brings bytes from memory and from other registers into the blocks where they are wanted.
//! [`route`](super::route) then moves them within those blocks.

use std::ops::Range;

use smallvec::SmallVec;

use super::code::{BLOCK, Byte, Operation, Permute, Reg, Step, Window};
use super::lift::SourceData;
use super::route::{self, lane_mask, registers_in};
use super::select::{Selected, Selector};
use super::term::Source;
use crate::refusal::Refusal;

const BLOCK_LENGTH: i32 = BLOCK as i32;

/// Where loads may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Windows {
    /// Anywhere, if that saves a load or a shuffle.
    Fewest,
    /// At multiples of their length from the original, where more fields share them.
    Aligned,
}

impl Window {
    fn holds(self, offset: i32) -> bool {
        (self.start..self.start + self.length).contains(&offset)
    }
}

impl Selector<'_> {
    /// A register that holds `wanted`.
    pub fn gather(&mut self, wanted: &[Byte]) -> Selected {
        let mut bytes = wanted.to_vec();
        let size = self.unit.bytes() as i32;
        for byte in &mut bytes {
            if let Byte::Input(source, offset) = *byte
                && let SourceData::Vector(_) = self.sources[source]
            {
                let slice = self.code.add(Step::Slice(source, offset / size * size));
                *byte = Byte::Register(slice, (offset % size) as u8);
            }
        }
        let strays = |(index, byte): (usize, &Byte)| matches!(*byte, Byte::Register(_, from) if from as usize / BLOCK != index / BLOCK);
        if bytes.iter().enumerate().any(strays) {
            if let Some(reg) = self.permute_across_blocks(&bytes) {
                return Ok(reg);
            }
            self.move_blocks(&mut bytes);
        }
        while let Some(&Byte::Input(source, _)) =
            bytes.iter().find(|it| matches!(it, Byte::Input(..)))
        {
            self.load(source, &mut bytes)?;
        }
        Ok(route::route(&mut self.code, self.unit, &bytes))
    }

    /// One instruction that gives `bytes`, if there is one.
    fn permute_across_blocks(&mut self, bytes: &[Byte]) -> Option<Reg> {
        let regs = registers_in(bytes);
        let pair = [regs[0], regs[regs.len() - 1]];
        let least = self.unit.narrowest_permute(regs.len())?;
        let (size, mask) = [8, 4, 2, 1]
            .into_iter()
            .filter(|&size| size >= least)
            .find_map(|size| Some((size, lane_mask(bytes, pair, size)?)))?;
        let mask = (0..).zip(mask).map(|(lane, index)| index.unwrap_or(lane)).collect();
        Some(self.code.apply(Operation::Permute(Permute::Table, mask), 8 * size as u32, &pair))
    }

    /// Makes registers whose blocks are those that each block of `bytes` takes bytes from.
    fn move_blocks(&mut self, bytes: &mut [Byte]) {
        let place = |byte: &Byte| match *byte {
            Byte::Register(reg, index) => Some((reg, u32::from(index) / BLOCK as u32)),
            _ => None,
        };
        let [low, high] = [&bytes[..BLOCK], &bytes[BLOCK..]].map(|block| {
            let mut places: Vec<(Reg, u32)> = Vec::new();
            for place in block.iter().filter_map(place) {
                if !places.contains(&place) {
                    places.push(place);
                }
            }
            places
        });
        let mut moved = Vec::new();
        for index in 0..low.len().max(high.len()) {
            let (a, b) = (low.get(index).copied(), high.get(index).copied());
            let (Some(a), Some(b)) = (a.or(b.map(|b| (b.0, 0))), b.or(a.map(|a| (a.0, 1)))) else {
                continue;
            };
            let class = if (a.1, b.1) == (0, 1) { Permute::Blend } else { Permute::Table };
            let mask = vec![2 * a.1, 2 * a.1 + 1, 4 + 2 * b.1, 5 + 2 * b.1];
            moved.push(match class {
                Permute::Blend if a.0 == b.0 => a.0,
                _ => self.code.apply(Operation::Permute(class, mask), 64, &[a.0, b.0]),
            });
        }
        for (index, byte) in bytes.iter_mut().enumerate() {
            let places = if index < BLOCK { &low } else { &high };
            if let Byte::Register(_, from) = *byte
                && let Some(rank) = places.iter().position(|&it| Some(it) == place(byte))
            {
                *byte = Byte::Register(
                    moved[rank],
                    (index / BLOCK * BLOCK + from as usize % BLOCK) as u8,
                );
            }
        }
    }

    /// Loads those of `bytes` that are in `source`, each into its own block.
    fn load(&mut self, source: Source, bytes: &mut [Byte]) -> Result<(), Refusal> {
        let SourceData::Memory { extents, .. } = &self.sources[source] else {
            unreachable!("vectors are in registers by now")
        };
        let offset = |byte: &Byte| match *byte {
            Byte::Input(found, offset) if found == source => Some(offset),
            _ => None,
        };
        let offsets: Vec<Option<i32>> = bytes.iter().map(offset).collect();
        let windows = match one_load(extents, &offsets, self.strategy.windows) {
            Some(windows) => windows.into_iter().map(|window| vec![window]).collect(),
            None => offsets
                .chunks(BLOCK)
                .map(|block| cover(extents, block, self.strategy.windows))
                .collect::<Result<Vec<_>, _>>()?,
        };
        for rank in 0..windows.iter().map(Vec::len).max().unwrap_or(0) {
            // A block that needs no more repeats the other's window.
            let spare = windows.iter().find_map(|block| block.get(rank));
            let chosen: SmallVec<[Window; 2]> =
                windows.iter().filter_map(|block| block.get(rank).or(spare)).copied().collect();
            let reg = self.code.add(Step::Load(source, chosen.clone()));
            for (index, byte) in bytes.iter_mut().enumerate() {
                let window = chosen[index / BLOCK];
                if let Some(offset) = offset(byte).filter(|&offset| window.holds(offset)) {
                    *byte = Byte::Register(
                        reg,
                        (index / BLOCK * BLOCK) as u8 + (offset - window.start) as u8,
                    );
                }
            }
        }
        Ok(())
    }
}

/// The bytes that the chain read around `offset`. No new load may leave them.
fn extent_around(extents: &[Range<i32>], offset: i32) -> Range<i32> {
    extents[extents.partition_point(|extent| extent.end <= offset)].clone()
}

/// The windows of one whole or broadcast load that gives each block its `offsets`, if there is one.
fn one_load(
    extents: &[Range<i32>],
    offsets: &[Option<i32>],
    windows: Windows,
) -> Option<Vec<Window>> {
    let needed = || (0..).zip(offsets).filter_map(|(index, offset)| Some((index, (*offset)?)));
    let (index, offset) = needed().next()?;
    let (extent, blocks) = (extent_around(extents, offset), (offsets.len() / BLOCK) as i32);
    [BLOCK_LENGTH, 0].into_iter().find_map(|step| {
        let starts = || needed().map(|(index, offset)| offset - index / BLOCK_LENGTH * step);
        let least = (starts().max()? + 1 - BLOCK_LENGTH).max(extent.start);
        let most = starts().min()?.min(extent.end - BLOCK_LENGTH - (blocks - 1) * step);
        // Best of all, no byte needs to move.
        let is_in_place = needed().all(|(other, found)| found - other == offset - index);
        let start = match is_in_place && (least..=most).contains(&(offset - index)) {
            true => offset - index,
            false => roundest(extent.start, least, most)?,
        };
        let is_aligned = (start - extent.start) % (BLOCK_LENGTH + (blocks - 1) * step) == 0;
        (is_aligned || windows == Windows::Fewest).then_some(())?;
        Some(
            (0..blocks)
                .map(|block| Window { start: start + block * step, length: BLOCK_LENGTH })
                .collect(),
        )
    })
}

/// The number from `least` to `most` that is most aligned from `origin`. Other gathers are the most
/// likely to choose it too.
fn roundest(origin: i32, least: i32, most: i32) -> Option<i32> {
    let round_up =
        |multiple: u32| origin + ((least - origin) as u32).next_multiple_of(multiple) as i32;
    [16, 8, 4, 2, 1].into_iter().map(round_up).find(|&start| start <= most)
}

/// Few windows that hold all of `offsets`.
fn cover(
    extents: &[Range<i32>],
    offsets: &[Option<i32>],
    windows: Windows,
) -> Result<Vec<Window>, Refusal> {
    let mut offsets: Vec<i32> = offsets.iter().flatten().copied().collect();
    offsets.sort_unstable();
    let (mut aligned, mut fewest) = (Vec::<Window>::new(), Vec::<Window>::new());
    for &offset in &offsets {
        let extent = extent_around(extents, offset);
        let length =
            [16, 8, 4].into_iter().find(|&it| it <= extent.len() as i32).ok_or(Refusal::Gaps)?;
        let last_start = extent.end - length;
        if !aligned.iter().any(|window| window.holds(offset)) {
            let start = offset - (offset - extent.start) % length;
            aligned.push(Window { start: start.min(last_start), length });
        }
        if !fewest.iter().any(|window| window.holds(offset)) {
            let most = offset.min(last_start);
            let farthest = offsets.iter().rfind(|&&other| other < most + length).unwrap_or(&offset);
            let start = roundest(extent.start, (farthest + 1 - length).max(extent.start), most);
            fewest.push(Window { start: start.unwrap_or(most), length });
        }
    }
    Ok(if windows == Windows::Aligned || aligned.len() <= fewest.len() { aligned } else { fewest })
}
