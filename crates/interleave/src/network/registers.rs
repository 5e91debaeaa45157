//! The shuffles and accesses that methods are made of. Shuffles work on each block of a register
//! alike.

use super::{Chunk, Network, Reach, Reg, Step};

impl Network {
    /// Lane `i` of the result is lane `mask[i]` of `left` and then `right`, which are equally long.
    pub(super) fn shuffle(
        &mut self,
        left: Reg,
        right: Reg,
        mask: impl IntoIterator<Item = Option<u32>>,
    ) -> Reg {
        let lanes = self.lanes(left);
        let source =
            |index: u32| if index < lanes { (left, index) } else { (right, index - lanes) };
        let content = |index: u32| self.contents[source(index).0][source(index).1 as usize];
        let mask: Vec<Option<u32>> =
            mask.into_iter().map(|index| index.filter(|&index| content(index).is_some())).collect();
        let contents: Vec<Option<u32>> = mask.iter().map(|index| index.and_then(content)).collect();

        let Some(only) = [left, right]
            .into_iter()
            .find(|&only| mask.iter().flatten().all(|&index| source(index).0 == only))
        else {
            return self.add(Step::Shuffle { left, right: Some(right), mask }, contents);
        };
        let mask: Vec<Option<u32>> =
            mask.into_iter().map(|index| index.map(|index| index % lanes)).collect();
        if mask.len() == lanes as usize && mask.iter().copied().eq((0..lanes).map(Some)) {
            return only;
        }
        self.add(Step::Shuffle { left: only, right: None, mask }, contents)
    }

    /// In each block, lane `i` is lane `pick(i)` of that block of `left` and then of `right`.
    pub(super) fn in_blocks(
        &mut self,
        chunk: Chunk,
        left: Reg,
        right: Reg,
        pick: impl Fn(u32) -> Option<u32>,
    ) -> Reg {
        let Chunk { lanes, block, .. } = chunk;
        let mask = (0..lanes).map(|lane| {
            pick(lane % block)
                .map(|index| index / block * lanes + lane / block * block + index % block)
        });
        self.shuffle(left, right, mask)
    }

    /// The lanes of `reg` from `start` on, with poison past its end.
    pub(super) fn slice(&mut self, reg: Reg, start: u32, lanes: u32) -> Reg {
        let end = self.lanes(reg);
        self.shuffle(reg, reg, (start..start + lanes).map(|lane| (lane < end).then_some(lane)))
    }

    /// The lanes of `parts`, none of which is longer than the one before it.
    pub(super) fn concatenate(&mut self, parts: &[Reg]) -> Reg {
        if let [only] = parts {
            return *only;
        }
        let (front, back) = parts.split_at(parts.len().div_ceil(2));
        let (front, back) = (self.concatenate(front), self.concatenate(back));
        let (long, short) = (self.lanes(front), self.lanes(back));
        let back = self.slice(back, 0, long);
        self.shuffle(front, back, (0..long + short).map(Some))
    }

    /// Takes runs of `run` lanes from each of `regs` in turn, and gives as many registers back.
    /// Their number is a power of two. With `run * regs.len()` lanes in a block, this transposes.
    pub(super) fn interleave(&mut self, chunk: Chunk, regs: &[Reg], run: u32) -> Vec<Reg> {
        if regs.len() == 1 {
            return regs.to_vec();
        }
        let (front, back) = regs.split_at(regs.len() / 2);
        let (front, back) = (self.interleave(chunk, front, run), self.interleave(chunk, back, run));
        let (block, run) = (chunk.block, run * front.len() as u32);
        let pick = move |half: u32| {
            move |lane: u32| {
                Some(
                    lane / run % 2 * block + half * block / 2 + lane / (2 * run) * run + lane % run,
                )
            }
        };
        let halves = front.into_iter().zip(back).flat_map(|pair| [(pair, 0), (pair, 1)]);
        halves.map(|((left, right), half)| self.in_blocks(chunk, left, right, pick(half))).collect()
    }

    /// Splits the lanes of `regs`, whose number is a power of two, into that many fields.
    pub(super) fn unzip(&mut self, chunk: Chunk, regs: &[Reg]) -> Vec<Reg> {
        if regs.len() == 1 {
            return regs.to_vec();
        }
        let [even, odd] = [0, 1].map(|parity| {
            let picked: Vec<Reg> = regs
                .chunks(2)
                .map(|pair| self.in_blocks(chunk, pair[0], pair[1], |lane| Some(2 * lane + parity)))
                .collect();
            self.unzip(chunk, &picked)
        });
        even.into_iter().zip(odd).flat_map(<[Reg; 2]>::from).collect()
    }

    /// The inverse of [`Network::unzip`].
    pub(super) fn zip(&mut self, chunk: Chunk, fields: &[Reg]) -> Vec<Reg> {
        if fields.len() == 1 {
            return fields.to_vec();
        }
        let [even, odd] = [0, 1].map(|parity| {
            self.zip(chunk, &fields[parity..].iter().step_by(2).copied().collect::<Vec<_>>())
        });
        even.into_iter()
            .zip(odd)
            .flat_map(|pair| self.interleave(chunk, &<[Reg; 2]>::from(pair), 1))
            .collect()
    }

    /// Orders the lanes of each block by the `key` of their element, which counts from the chunk.
    pub(super) fn sort<K: Ord>(&mut self, chunk: Chunk, reg: Reg, key: impl Fn(u32) -> K) -> Reg {
        let base = chunk.first * self.shape.factor;
        let mut order: Vec<u32> = (0..chunk.block).collect();
        order.sort_by_key(|&lane| {
            self.contents[reg][lane as usize].map(|element| key(element - base))
        });
        self.in_blocks(chunk, reg, reg, |lane| Some(order[lane as usize]))
    }

    /// `lanes` elements from `offset` on. A load that would run past the end starts early.
    pub(super) fn load(&mut self, offset: u32, lanes: u32) -> Reg {
        let elements = self.shape.elements;
        let width = lanes.min(1 << elements.ilog2());
        let start = offset.min(elements - width);
        let loaded = self.add(Step::Load { offset: start }, (start..start + width).map(Some));
        let reg = self.slice(loaded, offset - start, lanes);
        // The lanes past the end keep their places in the pattern. No field that is used has one.
        for (element, content) in
            (offset..).zip(&mut self.contents[reg]).filter(|&(element, _)| element >= elements)
        {
            *content = Some(element);
        }
        reg
    }

    pub(super) fn store(&mut self, offset: u32, value: Reg) {
        self.add(Step::Store { offset, value }, []);
    }

    /// `factor` registers, in whose blocks the records of that block follow one another.
    pub(super) fn load_registers(&mut self, chunk: Chunk) -> Vec<Reg> {
        let (factor, Chunk { first, lanes, block, reach }) = (self.shape.factor, chunk);
        let whole: Vec<Reg> =
            (0..factor).map(|index| self.load(first * factor + index * lanes, lanes)).collect();
        let blocks = lanes / block;
        let register = |index: u32| {
            let number = |part: u32| part * factor + index;
            if reach == Reach::SwappedBlocks && blocks == 2 {
                return self.pair_of_blocks(chunk, &whole, [number(0), number(1)]);
            }
            let parts: Vec<Reg> = (0..blocks)
                .map(|part| self.load(first * factor + number(part) * block, block))
                .collect();
            self.concatenate(&parts)
        };
        (0..factor).map(register).collect()
    }

    /// The inverse of [`Network::load_registers`].
    pub(super) fn store_registers(&mut self, chunk: Chunk, regs: &[Reg]) {
        let (factor, Chunk { first, lanes, block, reach }) = (self.shape.factor, chunk);
        let blocks = lanes / block;
        if reach == Reach::SwappedBlocks && blocks == 2 {
            for index in 0..factor {
                let value = self.pair_of_blocks(
                    chunk,
                    regs,
                    [2 * index, 2 * index + 1].map(|number| number % factor * 2 + number / factor),
                );
                self.store(first * factor + index * lanes, value);
            }
            return;
        }
        for number in 0..blocks * factor {
            let value =
                self.slice(regs[(number % factor) as usize], number / factor * block, block);
            self.store(first * factor + number * block, value);
        }
    }

    /// Two of the blocks of `regs`, each of which has two.
    fn pair_of_blocks(&mut self, chunk: Chunk, regs: &[Reg], [low, high]: [u32; 2]) -> Reg {
        let lanes_of = |number: u32, base: u32| {
            (0..chunk.block).map(move |lane| Some(base + number % 2 * chunk.block + lane))
        };
        self.shuffle(
            regs[low as usize / 2],
            regs[high as usize / 2],
            lanes_of(low, 0).chain(lanes_of(high, chunk.lanes)),
        )
    }
}
