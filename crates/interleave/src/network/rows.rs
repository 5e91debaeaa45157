//! The method that treats each record as a row of a matrix, and transposes that.
//!
//! A row is padded to a power of two. A load reads on into the next record, and a store writes
//! there before the next store puts that right. Rows longer than a block are cut into strips, the
//! last of which overlaps the one before it.

use super::{Chunk, Network, Reg};

impl Network {
    /// The width of a strip, and the first field of each.
    fn strips(&self, chunk: Chunk) -> (u32, Vec<u32>) {
        let factor = self.shape.factor;
        let width = chunk.block.min(factor.next_power_of_two());
        (
            width,
            (0..factor)
                .step_by(width as usize)
                .map(|field| field.min(factor.saturating_sub(width)))
                .collect(),
        )
    }

    pub(super) fn load_rows(&mut self, chunk: Chunk) -> Vec<Reg> {
        let (factor, (width, strips)) = (self.shape.factor, self.strips(chunk));
        let mut fields = Vec::new();
        for strip in strips {
            let row = |record: u32| {
                let part = |start: u32| {
                    let loaded = self.load((chunk.first + start + record) * factor + strip, width);
                    self.slice(loaded, 0, chunk.block)
                };
                let parts: Vec<Reg> =
                    (0..chunk.lanes).step_by(chunk.block as usize).map(part).collect();
                self.concatenate(&parts)
            };
            let rows: Vec<Reg> = (0..chunk.block).map(row).collect();
            let columns = self.interleave(chunk, &rows, 1);
            fields.extend(&columns[fields.len() - strip as usize..width.min(factor) as usize]);
        }
        fields
    }

    pub(super) fn store_rows(&mut self, chunk: Chunk, fields: &[Reg]) {
        let (factor, (width, strips)) = (self.shape.factor, self.strips(chunk));
        // The padding is a field, not poison, which `llc` would take as leave to try other shuffles.
        let rows_of = |&strip: &u32| {
            let columns: Vec<Reg> = (strip..strip + width)
                .map(|field| fields[field.min(factor - 1) as usize])
                .collect();
            self.interleave(chunk, &columns, 1)
        };
        let rows: Vec<Vec<Reg>> = strips.iter().map(rows_of).collect();
        for record in 0..chunk.lanes {
            let place = record % chunk.block * width;
            let start = record / chunk.block * chunk.block + place % chunk.block;
            for (&strip, regs) in strips.iter().zip(&rows) {
                let (reg, offset) =
                    (regs[(place / chunk.block) as usize], (chunk.first + record) * factor + strip);
                // The last row has no room for padding, so it goes out as two halves that overlap.
                let pieces = if offset + width <= self.shape.elements {
                    vec![(0, width)]
                } else {
                    vec![(0, width / 2), (factor - width / 2, width / 2)]
                };
                for (skip, lanes) in pieces {
                    let value = self.slice(reg, start + skip, lanes);
                    self.store(offset + skip, value);
                }
            }
        }
    }
}
