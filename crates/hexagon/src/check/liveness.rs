//! Checks the replacement's `killed` and `dead` flags and its live-ins.

use passwright_interp::Counterexample;
use passwright_machine::{
    Block, Effects, FixedUnits as Units, Instruction, UnitSet, undefined_reads,
};

use crate::function::Function;
use crate::inst::{Flags, Inst};
use crate::register::{PC, Register, reserved};

/// A register that only the replacement needs where its own flags and live-ins say that it is dead.
/// Later passes would be free to overwrite it.
pub(super) fn lost_liveness([before, after]: [&Function; 2]) -> Option<Counterexample> {
    let [old, new] = [before, after].map(lost_units);
    let excused = old.into_iter().fold(reserved(), |all, units| all | units);
    after.block_ids().find_map(|id| {
        let register = Register::of_unit((*new.get(id.index())? - excused).units().next()?);
        Some(Counterexample::new(
            vec![format!("control enters bb.{}", after.block_number(id))],
            format!("keeps {register} live wherever it needs it"),
            format!("needs {register} where it is killed, dead or not live in"),
        ))
    })
}

/// Why the versions can't agree, if the replacement marks more sources `undef` that hold a value.
pub(super) fn new_undef_read(sides: [&Function; 2]) -> Option<String> {
    let count = |function: &Function| {
        let mut count = 0;
        for block in &function.blocks {
            let mut defined = if function.tracks_liveness { block.live_in } else { Units::ALL };
            for inst in &block.insts {
                let sources = inst.working_parts().flat_map(Inst::registers);
                let marked = sources.filter(|it| {
                    it.flags & (Flags::UNDEF | Flags::DEF | Flags::IMPLICIT) == Flags::UNDEF
                });
                count += marked.filter(|it| it.units().overlaps(defined)).count();
                inst.effects().step_forward(&mut defined);
            }
        }
        count
    };
    (count(sides[1]) > count(sides[0]))
        .then(|| "a source that holds a value is now marked `undef`".into())
}

/// For each block, the units that it needs where they hold no value.
fn lost_units(function: &Function) -> Vec<Units> {
    if !function.tracks_liveness {
        return Vec::new();
    }
    let summarise = |block: &crate::function::Block| {
        let mut summary = Block::new(());
        summary.insts = block.insts.iter().map(Packet::new).collect();
        summary.successors = block.successors.clone();
        summary
    };
    let mut blocks: Vec<Block<Packet, ()>> = function.blocks.iter().map(summarise).collect();
    // A list of live-ins may name a whole register for a part of it, so find what is really needed.
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for index in (0..blocks.len()).rev() {
            let successors = blocks[index].successors.iter();
            let mut live = successors.fold(Units::NONE, |all, it| all | blocks[it.index()].live_in);
            blocks[index].insts.iter().rev().for_each(|packet| packet.0.step_back(&mut live));
            has_grown |= std::mem::replace(&mut blocks[index].live_in, live) != live;
        }
    }
    for (block, listed) in blocks.iter_mut().zip(&function.blocks) {
        block.live_in = block.live_in & listed.live_in;
    }
    function.block_ids().map(|id| undefined_reads(&blocks, id)).collect()
}

/// The effects of an instruction or a bundle.
struct Packet(Effects<Units>);

impl Packet {
    /// A call or a return sees what the rest of its packet writes. LLVM doesn't mark a pair as
    /// `internal` if that is only half of it.
    fn new(inst: &Inst) -> Self {
        let mut effects = inst.effects();
        let (leaving, others): (Vec<_>, Vec<_>) =
            inst.bundled.iter().map(Inst::effects).partition(|it| it.writes.overlaps(PC));
        if !leaving.is_empty() {
            let written = others.iter().fold(Units::NONE, |all, it| all | it.writes);
            effects.reads = others.iter().fold(effects.reads - written, |all, it| all | it.reads);
        }
        Self(effects)
    }
}

impl Instruction for Packet {
    type Units = Units;

    fn effects(&self) -> Effects<Units> {
        self.0.clone()
    }
}
