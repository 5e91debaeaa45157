//! The flow analyses on all functions of SQLite, with `petgraph`'s dominators beside ours.

use criterion::Criterion;
use passwright_benches::{FLOW_ANALYSES, corpus_module};
use passwright_flow::{Dominators, Graph, Rooted};
use passwright_ir::Function;
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

type Cfg = (DiGraph<(), ()>, NodeIndex);

fn to_petgraph(function: &Function) -> Cfg {
    let mut graph = DiGraph::new();
    let nodes: Vec<_> = (0..function.node_bound()).map(|_| graph.add_node(())).collect();
    for from in function.blocks() {
        for to in function.successors(from) {
            graph.add_edge(nodes[from.index()], nodes[to.index()], ());
        }
    }
    (graph, nodes[function.entry().index()])
}

fn ours((graph, entry): &Cfg) -> Dominators<NodeIndex> {
    Dominators::new(&Rooted::new(graph, *entry))
}

fn main() {
    let mut criterion = Criterion::default().sample_size(30).configure_from_args();
    for name in ["sqlite-O0", "sqlite-O2"] {
        let module = corpus_module(name);
        // Both sides get the same `petgraph` graphs, and must give the same trees.
        let cfgs: Vec<Cfg> = module.functions().iter().map(to_petgraph).collect();
        for cfg @ (graph, entry) in &cfgs {
            let (ours, theirs) = (ours(cfg), simple_fast(graph, *entry));
            assert!(
                graph
                    .node_indices()
                    .all(|n| ours.immediate_dominator(n) == theirs.immediate_dominator(n))
            );
        }
        let mut group = criterion.benchmark_group(format!("peers-{name}"));
        group.bench_function("passwright", |bencher| {
            bencher.iter(|| cfgs.iter().for_each(|cfg| drop(std::hint::black_box(ours(cfg)))));
        });
        group.bench_function("petgraph", |bencher| {
            bencher.iter(|| {
                cfgs.iter().for_each(|(graph, entry)| {
                    drop(std::hint::black_box(simple_fast(graph, *entry)))
                })
            });
        });
        group.finish();

        let mut group = criterion.benchmark_group(format!("flow-{name}"));
        for &(analysis, run) in FLOW_ANALYSES {
            group.bench_function(analysis, |bencher| {
                bencher.iter(|| module.functions().iter().map(run).sum::<usize>())
            });
        }
    }
    criterion.final_summary();
}
