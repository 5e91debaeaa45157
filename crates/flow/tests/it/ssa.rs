use std::collections::BTreeSet;

use passwright_flow::{Definition, Dominators, Ssa, SsaBuilder};

use crate::cfg::{Cfg, for_all_graphs};

/// The nodes whose write `definition` may be, with `None` for no write.
fn writers(
    ssa: &Ssa<usize, usize>,
    definition: Definition<usize>,
    entry: usize,
) -> BTreeSet<Option<usize>> {
    let (mut found, mut seen, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![definition]);
    while let Some(definition) = pending.pop() {
        match definition {
            Definition::Undefined => _ = found.insert(None),
            Definition::Write(node) => _ = found.insert(Some(node)),
            Definition::Phi(number) if seen.insert(number) => {
                let phi = ssa.phi(number);
                pending.extend(phi.inputs.iter().map(|&(_, input)| input));
                pending.extend((phi.node == entry).then_some(Definition::Undefined));
            }
            Definition::Phi(_) => {}
        }
    }
    found
}

/// The same by a search backwards from the start of `node`.
fn reaching(cfg: &Cfg, node: usize, writes: impl Fn(usize) -> bool) -> BTreeSet<Option<usize>> {
    let (edges, mut found) = (cfg.live_edges(), BTreeSet::new());
    let (mut seen, mut pending) = (BTreeSet::from([node]), vec![node]);
    while let Some(node) = pending.pop() {
        found.extend((node == cfg.layout[0]).then_some(None));
        for &(source, _) in edges.iter().filter(|&&(_, to)| to == node) {
            if writes(source) {
                found.insert(Some(source));
            } else if seen.insert(source) {
                pending.push(source);
            }
        }
    }
    found
}

#[test]
fn each_read_sees_the_writes_that_reach_it() {
    for_all_graphs(|cfg| {
        // Each variable has its own pattern of nodes that read it and then write it.
        let reads =
            |variable: usize, node: usize| (node * 7 + variable).is_multiple_of(2 + variable % 3);
        let writes =
            |variable: usize, node: usize| (node + variable / 2).is_multiple_of(2 + variable % 4);
        let (mut builder, mut asked) = (SsaBuilder::new(), Vec::new());
        for variable in 0..8 {
            for &node in &cfg.layout {
                if reads(variable, node) {
                    asked.push((builder.read(node, variable), variable, node));
                }
                if writes(variable, node) {
                    builder.write(node, variable, node);
                }
            }
        }
        let mut with_peeks = builder.clone();
        cfg.layout.iter().for_each(|&node| _ = with_peeks.peek(node, 8));
        let dominators = Dominators::new(cfg);
        let ssa = builder.finish(cfg, &dominators);
        assert_eq!(with_peeks.finish(cfg, &dominators).phis().len(), ssa.phis().len());

        for (read, variable, node) in asked {
            if dominators.is_reachable(node) {
                let expected = reaching(cfg, node, |node| writes(variable, node));
                assert_eq!(writers(&ssa, ssa.definition(read), cfg.layout[0]), expected);
            }
        }
    });
}

#[test]
fn a_peek_makes_no_phi() {
    let cfg = Cfg::new(vec![vec![1, 2], vec![2], vec![]]);
    let mut builder = SsaBuilder::new();
    builder.write(0, 0, 'a');
    let early = builder.peek(1, 0);
    builder.write(1, 0, 'b');
    let late = builder.peek(2, 0);
    let ssa = builder.finish(&cfg, &Dominators::new(&cfg));
    assert_eq!(ssa.definition(early), Definition::Write('a'));
    assert_eq!((ssa.definition(late), ssa.phis().len()), (Definition::Undefined, 0));
}
