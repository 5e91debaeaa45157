//! The method that uses the target's own interleaving loads and stores.
//!
//! An access of `count` registers splits records into `count` streams. If the factor is larger, by a
//! power of two, stream `k` still interleaves the fields `k`, `k + count`, and so on.

use super::{Chunk, Network, Reg, Step};

impl Network {
    pub(super) fn load_structured(&mut self, chunk: Chunk, count: u32) -> Vec<Reg> {
        let (factor, lanes) = (self.shape.factor, chunk.lanes);
        // Starting early keeps the load within the original's bytes, and only renumbers the fields.
        let early = ((chunk.first + lanes) * factor).saturating_sub(self.shape.elements);
        let mut streams = vec![Vec::new(); count as usize];
        for part in 0..factor / count {
            let offset = chunk.first * factor + part * count * lanes - early;
            let of = self.add(Step::LoadStructured { offset, count, lanes }, []);
            for (index, stream) in (0..).zip(&mut streams) {
                stream.push(self.add(
                    Step::Member { of, index },
                    (0..lanes).map(|lane| Some(offset + lane * count + index)),
                ));
            }
        }
        let streams: Vec<Vec<Reg>> =
            streams.iter().map(|stream| self.unzip(chunk, stream)).collect();
        let renumbered = (0..factor).map(|field| (field + early) % factor);
        renumbered
            .map(|field| streams[(field % count) as usize][(field / count) as usize])
            .collect()
    }

    pub(super) fn store_structured(&mut self, chunk: Chunk, count: u32, fields: &[Reg]) {
        let factor = self.shape.factor;
        let stream = |index: usize| {
            self.zip(
                chunk,
                &fields[index..].iter().step_by(count as usize).copied().collect::<Vec<_>>(),
            )
        };
        let streams: Vec<Vec<Reg>> = (0..count as usize).map(stream).collect();
        for part in 0..factor / count {
            let values = streams.iter().map(|stream| stream[part as usize]).collect();
            self.add(
                Step::StoreStructured {
                    offset: chunk.first * factor + part * count * chunk.lanes,
                    values,
                },
                [],
            );
        }
    }
}
