//! Decides which lane of which register computes each element that a chain stores.

use hashbrown::HashMap;

use super::code::{BLOCK, Byte, Reg, Store};
use super::find::Output;
use super::select::Selector;
use super::term::{Lanes, Term};
use crate::refusal::Refusal;

/// Which elements share a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    /// Neighbours in memory. Where each field gets the same operations, nothing is interleaved.
    InPlace,
    /// Those of one shape, in the order of memory.
    ByShape,
    /// Those of one shape, a field at a time.
    ByField,
}

/// For each block, the indices of the elements of `output` that it computes.
fn deal(output: &Output, pieces: usize, blocks: usize) -> Vec<Vec<usize>> {
    let (count, length) = (output.lanes.len(), output.lanes.len() / pieces);
    (0..blocks)
        .map(|block| (0..count).filter(|index| index / length % blocks == block).collect())
        .collect()
}

/// The items of the `register`th register, when each block takes `per_block` from its own list.
fn register_of<T: Copy>(lists: &[Vec<T>], register: usize, per_block: usize) -> Vec<Option<T>> {
    let range = register * per_block..(register + 1) * per_block;
    lists.iter().flat_map(|list| range.clone().map(|index| list.get(index).copied())).collect()
}

/// For a term of some width in some block, the register and the byte where it starts.
type Places = HashMap<(Term, u32, usize), (Reg, usize)>;

impl Selector<'_> {
    /// Computes and stores `outputs`, each of which has `records` records.
    pub fn lay_out(&mut self, outputs: &[Output], records: usize) -> Result<(), Refusal> {
        let dealt: Vec<_> =
            outputs.iter().map(|it| deal(it, self.strategy.pieces, self.unit.blocks())).collect();
        let places = self.compute_by_shape(outputs, &dealt, records)?;
        let mut contents = Vec::new();
        for (output, dealt) in outputs.iter().zip(&dealt) {
            let size = output.bits as usize / 8;
            let mut bytes = vec![Byte::Any; size * output.lanes.len()];
            for register in 0..(size * dealt[0].len()).div_ceil(BLOCK) {
                let indices = register_of(dealt, register, BLOCK / size);
                let lanes: Lanes = indices.iter().map(|index| output.lanes[(*index)?]).collect();
                let reg = match self.strategy.order {
                    Order::InPlace => self.select(&lanes)?,
                    _ => self.collect(&lanes, &places)?,
                };
                for (lane, index) in
                    indices.into_iter().enumerate().filter(|&(lane, _)| lanes[lane].is_some())
                {
                    for (byte, index) in (0..size).filter_map(|byte| Some((byte, index?))) {
                        bytes[index * size + byte] =
                            Byte::Register(reg, (lane * size + byte) as u8);
                    }
                }
            }
            contents.push(bytes);
        }
        // Storing blocks one by one saves a permutation, if there is time for twice the stores.
        let registers: usize =
            contents.iter().map(|bytes| bytes.len().div_ceil(self.unit.bytes())).sum();
        let varying = self.code.steps.keys().filter(|&reg| !self.code.is_fixed[reg]).count();
        let may_split = varying > 8 * registers;
        (0..outputs.len())
            .try_for_each(|index| self.store(index, &outputs[index], &contents[index], may_split))
    }

    /// Computes each distinct term once in each block that stores it, beside those of its shape.
    fn compute_by_shape(
        &mut self,
        outputs: &[Output],
        dealt: &[Vec<Vec<usize>>],
        records: usize,
    ) -> Result<Places, Refusal> {
        let (order, mut elements) = (self.strategy.order, Vec::new());
        for (number, (output, dealt)) in outputs.iter().zip(dealt).enumerate() {
            let factor =
                if order == Order::ByField { (output.lanes.len() / records).max(1) } else { 1 };
            for (block, indices) in dealt.iter().enumerate() {
                for (index, term) in
                    indices.iter().filter_map(|&index| Some((index, output.lanes[index]?)))
                {
                    let is_computed = match order {
                        Order::InPlace => false,
                        Order::ByShape => self.terms.bytes(term).is_none(),
                        Order::ByField => self.terms.as_constant(term).is_none(),
                    };
                    let class = (output.bits, self.terms.shape(term));
                    elements.extend(is_computed.then_some((
                        class,
                        number,
                        index % factor,
                        index,
                        block,
                        term,
                    )));
                }
            }
        }
        elements.sort_unstable();
        let mut places = Places::new();
        for class in elements.chunk_by(|a, b| a.0 == b.0) {
            let (bits, size) = (class[0].0.0, class[0].0.0 as usize / 8);
            let mut lists: Vec<Vec<Term>> = vec![Vec::new(); self.unit.blocks()];
            for &(.., block, term) in class {
                if !lists[block].contains(&term) {
                    lists[block].push(term);
                }
            }
            for register in
                0..(size * lists.iter().map(Vec::len).max().unwrap_or(0)).div_ceil(BLOCK)
            {
                let lanes = register_of(&lists, register, BLOCK / size);
                let reg = self.select(&lanes)?;
                for (lane, term) in lanes.into_iter().enumerate() {
                    places.extend(
                        term.map(|term| ((term, bits, lane * size / BLOCK), (reg, lane * size))),
                    );
                }
            }
        }
        Ok(places)
    }

    /// Gathers `lanes`, each of which is among `places` or only moves bytes.
    fn collect(&mut self, lanes: &[Option<Term>], places: &Places) -> Result<Reg, Refusal> {
        let (bits, size) = (self.bits(lanes), self.bits(lanes) as usize / 8);
        let byte = |index: usize| {
            let term = lanes[index / size]?;
            Some(match places.get(&(term, bits, index / BLOCK)) {
                Some(&(reg, start)) => Byte::Register(reg, (start + index % size) as u8),
                None => self.terms.bytes(term).expect("all others were computed")[index % size],
            })
        };
        let bytes: Vec<Byte> =
            (0..self.unit.bytes()).map(|index| byte(index).unwrap_or(Byte::Any)).collect();
        self.gather(&bytes)
    }

    /// Stores `bytes`, which are those of the output numbered `number`.
    fn store(
        &mut self,
        number: usize,
        output: &Output,
        bytes: &[Byte],
        may_split: bool,
    ) -> Result<(), Refusal> {
        let (size, mut offset) = (output.bits as usize / 8, 0);
        while offset < bytes.len() {
            let mut length = self.unit.bytes().min(1 << (bytes.len() - offset).ilog2());
            let has_gaps =
                output.is_written[offset / size..(offset + length) / size].contains(&false);
            if has_gaps && !self.unit.has_masks() {
                return Err(Refusal::Gaps);
            }
            let part = &bytes[offset..offset + length];
            let are_blocks_ready = || part.chunks(BLOCK).all(|block| ready(block).is_some());
            let lengths =
                match may_split && !has_gaps && ready(part).is_none() && are_blocks_ready() {
                    true => vec![BLOCK; length / BLOCK],
                    false => vec![length],
                };
            for part_length in lengths {
                length = part_length;
                let mut part = bytes[offset..offset + length].to_vec();
                let (reg, from) = match ready(&part) {
                    Some(place) => place,
                    None => {
                        part.resize(self.unit.bytes(), Byte::Any);
                        (self.gather(&part)?, 0)
                    }
                };
                self.code.stores.push(Store {
                    output: number,
                    offset,
                    reg,
                    from,
                    length,
                    has_gaps,
                });
                offset += length;
            }
        }
        Ok(())
    }
}

/// The register that holds `bytes` in order from the start of a block, and where that is.
fn ready(bytes: &[Byte]) -> Option<(Reg, usize)> {
    let mut starts = bytes.iter().enumerate().filter_map(|(index, byte)| match *byte {
        Byte::Register(reg, from) => Some((reg, (from as usize).wrapping_sub(index))),
        _ => None,
    });
    let first =
        starts.next().filter(|&(_, start)| start == 0 || start == BLOCK && bytes.len() <= BLOCK)?;
    starts.all(|other| other == first).then_some(first)
}
