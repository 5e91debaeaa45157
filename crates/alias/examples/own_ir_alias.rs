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

/// Whether the first load can be repeated at each `Use`.
fn answers() -> [String; 3] {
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
    [(1, 0), (2, 1), (3, 0)].map(|(block, index)| {
        let usage = Point { block, index };
        match paths.clobber(load, usage, &location(loaded), |at| effect(instruction(at))) {
            None => format!("block {block}: the load can be repeated"),
            Some(found) => format!(
                "block {block}: {:?} is in the way: {}",
                instruction(found.at),
                found.reason
            ),
        }
    })
}

fn main() {
    println!("{}", answers().join("\n"));
}

#[test]
fn a_barrier_and_a_store_to_the_same_word_are_in_the_way() {
    let [other_words, barrier, same_word] = answers();
    assert_eq!(other_words, "block 1: the load can be repeated");
    assert!(barrier.starts_with("block 2: Barrier is in the way"), "{barrier}");
    assert!(
        same_word.starts_with("block 3: Store(Word { array: \"tile\", plus: 0 })"),
        "{same_word}"
    );
}
