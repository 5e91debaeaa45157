//! Runs the analyses on a small IR that knows nothing of passwright.

use std::collections::BTreeSet;

use passwright_flow::{
    Dataflow, Direction, Dominators, Frontiers, Graph, Loops, Node, PostDominators, Regions,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Label(usize);

/// A block reads some variables, then assigns some, then jumps.
struct Block {
    name: &'static str,
    reads: &'static str,
    assigns: &'static str,
    targets: &'static [Label],
}

struct Procedure(Vec<Block>);

impl Node for Label {
    fn index(self) -> usize {
        self.0
    }

    fn from_index(index: usize) -> Self {
        Self(index)
    }
}

impl Graph for Procedure {
    type Node = Label;

    fn node_bound(&self) -> usize {
        self.0.len()
    }

    fn entry(&self) -> Label {
        Label(0)
    }

    fn successors(&self, label: Label) -> impl Iterator<Item = Label> {
        self.0[label.0].targets.iter().copied()
    }
}

struct Liveness<'a>(&'a Procedure);

impl Dataflow<Label> for Liveness<'_> {
    type Fact = BTreeSet<char>;
    const DIRECTION: Direction = Direction::Backward;

    fn bottom(&self) -> Self::Fact {
        BTreeSet::new()
    }

    fn join(&self, into: &mut Self::Fact, other: &Self::Fact) -> bool {
        let before = into.len();
        into.extend(other);
        into.len() > before
    }

    fn transfer(&self, label: Label, live: &mut Self::Fact) {
        let block = &self.0.0[label.0];
        live.retain(|&variable| !block.assigns.contains(variable));
        live.extend(block.reads.chars());
    }
}

/// `s = 0; while n != 1 { if n is odd { n = 3n + 1 } else { n = n / 2 }; s += 1 }; return s`
fn collatz() -> Procedure {
    let block = |name, reads, assigns, targets| Block { name, reads, assigns, targets };
    Procedure(vec![
        block("start", "", "s", &[Label(1)]),
        block("test", "n", "", &[Label(2), Label(6)]),
        block("parity", "n", "", &[Label(3), Label(4)]),
        block("odd", "n", "n", &[Label(5)]),
        block("even", "n", "n", &[Label(5)]),
        block("count", "s", "s", &[Label(1)]),
        block("done", "s", "", &[]),
    ])
}

fn analyse(procedure: &Procedure) -> Vec<String> {
    let mut lines = Vec::new();
    let name = |label: Label| procedure.0[label.0].name;
    let names = |labels: &[Label]| labels.iter().map(|&l| name(l)).collect::<Vec<_>>();
    let dominators = Dominators::new(procedure);

    for found in Loops::new(procedure, &dominators).iter() {
        let (nodes, exits) = (names(found.nodes()), names(&found.exits()));
        lines.push(format!("loop {nodes:?} leaves to {exits:?}"));
    }

    let post_dominators = PostDominators::new(procedure);
    for region in Regions::new(procedure, &dominators, &post_dominators).iter() {
        let (indent, exit) = ("  ".repeat(region.depth()), region.exit().map(name));
        let (entry, exit) = (name(region.entry()), exit.unwrap_or("return"));
        lines.push(format!("{indent}region {entry} => {exit}"));
    }

    // Pruned SSA form: a phi goes where assignments meet and the variable is live.
    let live = Liveness(procedure).solve(procedure);
    let frontiers = Frontiers::new(procedure, &dominators);
    let mut search = frontiers.search();
    for variable in ['n', 's'] {
        let assigns = |label: &Label| procedure.0[label.0].assigns.contains(variable);
        let is_live = |label| live.before(label).contains(&variable);
        let phis = search.iterated_where(procedure.nodes().filter(assigns), is_live);
        lines.push(format!("{variable} needs phis in {:?}", names(phis)));
    }
    lines
}

fn main() {
    println!("{}", analyse(&collatz()).join("\n"));
}

#[test]
fn the_loop_its_regions_and_its_phis_are_found() {
    let expected = [
        r#"loop ["test", "parity", "even", "odd", "count"] leaves to ["done"]"#,
        "region start => return",
        "  region test => done",
        "    region parity => count",
        r#"n needs phis in ["count", "test"]"#,
        r#"s needs phis in ["test"]"#,
    ];
    assert_eq!(analyse(&collatz()), expected);
}
