//! What the benchmarks share.

use std::path::{Path, PathBuf};

use passwright_flow::{
    Cycles, Dataflow, Direction, Dominators, Frontiers, Graph, Loops, PostDominators, Regions,
};
use passwright_ir::{Block, Function, Module};

/// Reads the module at `path`.
///
/// # Panics
/// If it is missing or is not LLVM IR.
pub fn read(path: impl AsRef<Path>) -> Module {
    let path = path.as_ref();
    let text = std::fs::read(path).unwrap_or_else(|why| panic!("{}: {why}", path.display()));
    passwright_llvm::read(&text).unwrap_or_else(|why| panic!("{}: {why:?}", path.display()))
}

/// A place in the corpus that `cargo xtask` builds, and names in `$PASSWRIGHT_CORPUS`.
fn in_corpus(name: &str) -> PathBuf {
    let default = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/corpus");
    let corpus = std::env::var_os("PASSWRIGHT_CORPUS").unwrap_or(default.into());
    Path::new(&corpus).join(name)
}

/// Reads `NAME.ll` from the corpus.
pub fn corpus_module(name: &str) -> Module {
    read(in_corpus(&format!("ir/{name}.ll")))
}

/// The bytes of a file of the corpus.
///
/// # Panics
/// If it is missing.
pub fn corpus_file(name: &str) -> Vec<u8> {
    std::fs::read(in_corpus(name)).unwrap_or_else(|why| panic!("{name}: {why}"))
}

/// Runs an analysis, with the cached trees that it needs, and returns the size of some result.
pub type FlowAnalysis = fn(&Function) -> usize;

/// Every flow analysis, by name.
pub const FLOW_ANALYSES: &[(&str, FlowAnalysis)] = &[
    ("dominators", |f| Dominators::new(f).preorder().len()),
    ("post-dominators", |f| PostDominators::new(f).preorder().len()),
    ("iterated frontier", |f| Frontiers::new(f, f.dominators()).search().iterated(f.nodes()).len()),
    ("control dependence", |f| {
        let dependence = Frontiers::control_dependence(f, f.post_dominators());
        let mut search = dependence.search();
        f.nodes().map(|block| search.add(block).len()).sum()
    }),
    ("loops", |f| Loops::new(f, f.dominators()).iter().len()),
    ("cycles", |f| Cycles::new(f).iter().len()),
    ("regions", |f| Regions::new(f, f.dominators(), f.post_dominators()).iter().len()),
    ("dataflow", |f| {
        let (forward, backward) = (Marks::<true>.solve(f), Marks::<false>.solve(f));
        (forward.after(f.entry()) ^ backward.before(f.entry())).into()
    }),
];

/// A gen-kill problem on eight bits.
struct Marks<const FORWARD: bool>;

impl<const FORWARD: bool> Dataflow<Block> for Marks<FORWARD> {
    type Fact = u8;
    const DIRECTION: Direction = if FORWARD { Direction::Forward } else { Direction::Backward };

    fn bottom(&self) -> u8 {
        0
    }

    fn join(&self, into: &mut u8, other: &u8) -> bool {
        std::mem::replace(into, *into | other) != *into
    }

    fn transfer(&self, block: Block, fact: &mut u8) {
        *fact = *fact & !(1 << (block.index() % 7)) | 1 << (block.index() % 8);
    }
}
