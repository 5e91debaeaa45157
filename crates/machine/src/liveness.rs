//! Liveness in code that declares what is live into each block.

use crate::{Block, BlockId, Instruction, UnitSet};

/// The units that the successors of `block` need.
pub fn live_out<I: Instruction, Label>(blocks: &[Block<I, Label>], block: BlockId) -> I::Units {
    let mut live = I::Units::default();
    for successor in &blocks[block.index()].successors {
        live.insert_all(&blocks[successor.index()].live_in);
    }
    live
}

/// The units that `block` reads, or hands to a successor, at a point where they hold no value:
/// nothing has written them, or an instruction has [ended](crate::Effects::ends) them.
pub fn undefined_reads<I: Instruction, Label>(
    blocks: &[Block<I, Label>],
    block: BlockId,
) -> I::Units {
    let (mut defined, mut undefined) = (blocks[block.index()].live_in.clone(), I::Units::default());
    let mut need = |mut units: I::Units, defined: &I::Units| {
        units.remove_all(defined);
        undefined.insert_all(&units);
    };
    for effects in blocks[block.index()].insts.iter().map(I::effects) {
        need(effects.reads.clone(), &defined);
        effects.step_forward(&mut defined);
    }
    need(live_out(blocks, block), &defined);
    undefined
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Effects, FixedUnits, Unit};

    impl Instruction for Effects<FixedUnits> {
        type Units = FixedUnits;

        fn effects(&self) -> Self {
            self.clone()
        }
    }

    #[test]
    fn a_unit_is_undefined_before_its_write_and_after_its_end() {
        let [a, b, c, d] = [0, 1, 2, 3].map(|index| FixedUnits::of(Unit(index)));
        let mut blocks = [Block::new(()), Block::new(())];
        blocks[0].live_in = a | d;
        blocks[0].insts = vec![Effects { reads: a | b, writes: c, ends: a, ..Effects::default() }];
        blocks[0].successors = vec![BlockId(1)];
        blocks[1].live_in = a | c | d;
        assert_eq!(undefined_reads(&blocks, BlockId(0)), a | b);

        let mut live = live_out(&blocks, BlockId(0));
        blocks[0].insts[0].step_back(&mut live);
        assert_eq!(live, a | b | d);
    }
}
