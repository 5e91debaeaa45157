//! Methods that access whole registers, for any factor.
//!
//! Cut each record into units of `gcd(factor, lanes)` elements. A record then has an odd number of
//! units, unless a unit fills a register. So in that many consecutive registers, each position holds
//! each unit of a record once, and blends alone can gather like units in one register: rotate each
//! column of positions by its own distance, in logarithmically many steps. This is the decomposition
//! of Catanzaro, Keller and Garland, "A decomposition for in-place matrix transposition"
//! (PPoPP 2014). What is left is a power of two, which zips or a transposition deal with.

use super::{Chunk, Network, Reg};

#[derive(Clone, Copy)]
struct Units {
    /// The elements in a unit, which is also the number of batches of registers.
    size: u32,
    per_record: u32,
    per_block: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Gather,
    Scatter,
}

impl Network {
    fn units(&self, chunk: Chunk) -> Units {
        let size = chunk.block.min(1 << self.shape.factor.trailing_zeros());
        Units { size, per_record: self.shape.factor / size, per_block: chunk.block / size }
    }

    /// Goes between consecutive registers, and registers that each hold one unit of every record.
    fn rotate(&mut self, chunk: Chunk, regs: &[Reg], turn: Turn) -> Vec<Reg> {
        let Units { size, per_record: count, per_block } = self.units(chunk);
        let first_unit = |index: u32| (index * per_block % count) as usize;
        let mut rows = regs.to_vec();
        if turn == Turn::Gather {
            (0..count).for_each(|index| rows[first_unit(index)] = regs[index as usize]);
        }
        for step in [1, 2, 4].into_iter().filter(|&step| step < count.min(per_block)) {
            let from = |row: u32| {
                (if turn == Turn::Gather { row + count - step } else { row + step }) % count
            };
            let pick = |lane: u32| {
                Some(if (lane / size % count) & step == 0 { lane } else { chunk.block + lane })
            };
            rows = (0..count)
                .map(|row| {
                    self.in_blocks(chunk, rows[row as usize], rows[from(row) as usize], pick)
                })
                .collect();
        }
        match turn {
            Turn::Gather => rows,
            Turn::Scatter => (0..count).map(|index| rows[first_unit(index)]).collect(),
        }
    }

    /// Loads the registers of each unit, sorts their lanes by `key`, and lets `split` make fields.
    fn load_units<K: Ord>(
        &mut self,
        chunk: Chunk,
        key: impl Fn(u32) -> K,
        split: impl Fn(&mut Self, &[Reg]) -> Vec<Reg>,
    ) -> Vec<Reg> {
        let per_record = self.units(chunk).per_record as usize;
        let batches: Vec<Vec<Reg>> = self
            .load_registers(chunk)
            .chunks(per_record)
            .map(|batch| self.rotate(chunk, batch, Turn::Gather))
            .collect();
        let fields_of = |unit: usize| {
            let sorted: Vec<Reg> =
                batches.iter().map(|batch| self.sort(chunk, batch[unit], &key)).collect();
            split(self, &sorted)
        };
        (0..per_record).flat_map(fields_of).collect()
    }

    /// Lets `merge` make the registers of each unit from its fields, and stores them.
    fn store_units(
        &mut self,
        chunk: Chunk,
        fields: &[Reg],
        merge: impl Fn(&mut Self, &[Reg]) -> Vec<Reg>,
    ) {
        let size = self.units(chunk).size as usize;
        let units: Vec<Vec<Reg>> = fields.chunks(size).map(|fields| merge(self, fields)).collect();
        let registers_of = |batch: usize| {
            let placed: Vec<Reg> = units
                .iter()
                .map(|unit| self.sort(chunk, unit[batch], |element| element % chunk.block))
                .collect();
            self.rotate(chunk, &placed, Turn::Scatter)
        };
        let regs: Vec<Reg> = (0..size).flat_map(registers_of).collect();
        self.store_registers(chunk, &regs);
    }

    pub(super) fn load_by_unzips(&mut self, chunk: Chunk) -> Vec<Reg> {
        self.load_units(chunk, |element| element, |network, regs| network.unzip(chunk, regs))
    }

    pub(super) fn load_by_transposing(&mut self, chunk: Chunk) -> Vec<Reg> {
        let (factor, run) = (self.shape.factor, self.units(chunk).per_block);
        self.load_units(
            chunk,
            |element| (element % factor, element),
            |network, regs| network.interleave(chunk, regs, run),
        )
    }

    pub(super) fn store_by_zips(&mut self, chunk: Chunk, fields: &[Reg]) {
        self.store_units(chunk, fields, |network, fields| network.interleave(chunk, fields, 1));
    }

    pub(super) fn store_by_transposing(&mut self, chunk: Chunk, fields: &[Reg]) {
        let run = self.units(chunk).per_block;
        self.store_units(chunk, fields, |network, fields| network.interleave(chunk, fields, run));
    }
}
