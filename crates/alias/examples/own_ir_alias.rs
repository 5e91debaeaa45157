//! Asks whether a load can be repeated later, in a small IR that knows nothing of passwright.

use passwright_alias::{
    Effect, Location, ModRef, Object, ObjectKind, Offset, Paths, Point, Space, Varies,
};
use passwright_flow::Graph;

/// The word `array[2 * tid + plus]` of shared memory.
#[derive(Clone, Copy, Debug)]
struct Word {
    array: &'static str,
    plus: i128,
}

#[derive(Debug)]
enum Instruction {
    Load(Word),
    Store(Word),
    Barrier,
    Use,
}

/// Each block has its instructions and its successors.
struct Kernel(Vec<(Vec<Instruction>, Vec<usize>)>);

impl Graph for Kernel {
    type Node = usize;

    fn node_bound(&self) -> usize {
        self.0.len()
    }

    fn entry(&self) -> usize {
        0
    }

    fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.0[block].1.iter().copied()
    }
}

fn location(word: Word) -> Location<&'static str> {
    let array = Object::new(word.array, ObjectKind::Global).in_space(Space::SHARED);
    let tid = Offset::variable("tid", 0..=1023, Varies::BY_THREAD);
    Location::new(array, (tid * 2 + word.plus) * 4, 4)
}

fn effect(instruction: &Instruction) -> Option<Effect<&'static str>> {
    match *instruction {
        Instruction::Load(word) => Some(Effect::Access(ModRef::Ref, location(word))),
        Instruction::Store(word) => Some(Effect::Access(ModRef::Mod, location(word))),
        Instruction::Barrier => Some(Effect::Synchronise),
        Instruction::Use => None,
    }
}

fn main() {
    use Instruction::*;
    let word = |array, plus| Word { array, plus };
    let loaded = word("tile", 0);
    let kernel = Kernel(vec![
        (vec![Load(loaded)], vec![1]),
        (vec![Use, Store(word("tile", 1)), Store(word("sums", 0))], vec![1, 2, 3]),
        (vec![Barrier, Use], vec![]),
        (vec![Use, Store(loaded)], vec![3, 4]),
        (vec![], vec![]),
    ]);
    let instruction = |point: Point<usize>| &kernel.0[point.block].0[point.index];
    let paths = Paths::new(&kernel, |block| kernel.0[block].0.len());
    let load = Point { block: 0, index: 0 };
    for (block, index) in [(1, 0), (2, 1), (3, 0)] {
        let usage = Point { block, index };
        match paths.clobber(load, usage, &location(loaded), |at| effect(instruction(at))) {
            None => println!("block {block}: the load can be repeated"),
            Some(found) => println!(
                "block {block}: {:?} is in the way: {}",
                instruction(found.at),
                found.reason
            ),
        }
    }
}
