//! Gives each step its rank.
//!
//! Ranks follow the [`order`] of the blocks, but the arms of a branch need more care. An optimiser
//! that knows nothing of warps copies the code after one `if` into both its arms, to skip the test of
//! the next (jump threading). The copies must still run together:
//!
//! ```text
//! if (id < 16) a = v[id + 16]          if (id < 16) { a = v[id + 16]; v[id] = a; if (id < 8) … }
//! v[id] = a                      =>    else         { v[id] = a }
//! if (id < 8) …
//! ```
//!
//! A GPU may run the arms of a branch in any order, so it is always legal to interleave them. This
//! is list scheduling, where an access waits for its likely copy in another arm and shares its rank.
//! A copy is an access of the same kind, and to the same address if there is such a one. Of several,
//! a store takes the first, and a load the one that has as many loads after it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};
use passwright_flow::Cycles;
use passwright_ir::{Context, Function, Inst, Op, Value};

use super::order;

/// How many arms are compared at once, and how far ahead in them. The optimiser copies only a few
/// instructions at a time, and these bounds keep the work near-linear.
const MOST_ARMS: usize = 16;
const FARTHEST: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The start of a block.
    Block,
    /// The start of a cycle, or the step that ends a turn of it.
    Loop,
    Load,
    Store,
}

/// A point of the function. Each has a lower index than its successors.
struct Node {
    kind: Kind,
    step: Option<Inst>,
    address: Option<Value>,
    /// The number of cycles that are running when it is reached.
    depth: usize,
    successors: Vec<usize>,
    /// The most steps, and the fewest loads, on a path from here.
    height: usize,
    loads: usize,
}

/// The instructions in `places`, in groups that share a rank, the lowest first.
pub(super) fn assign(
    function: &Function,
    cx: &Context,
    places: &EntitySet<Inst>,
) -> Vec<Vec<Inst>> {
    let nodes = graph(function, cx, places);
    let mut waits_for = vec![0; nodes.len()];
    nodes.iter().flat_map(|node| &node.successors).for_each(|&to| waits_for[to] += 1);
    let (mut ready, mut done, mut ranks) = (Vec::new(), vec![0], Vec::new());
    loop {
        while let Some(node) = done.pop() {
            for &to in &nodes[node].successors {
                waits_for[to] -= 1;
                if waits_for[to] == 0 {
                    if nodes[to].kind == Kind::Block { done.push(to) } else { ready.push(to) }
                }
            }
        }
        // The deepest go first, which finishes a cycle once it has started.
        ready.sort_by_key(|&it| (Reverse((nodes[it].depth, nodes[it].height)), it));
        let Some(&first) = ready.first() else { return ranks };
        let level =
            ready.iter().take(MOST_ARMS).take_while(|&&it| nodes[it].depth == nodes[first].depth);
        let arms: Vec<usize> = level.copied().collect();
        done.extend(arms.iter().filter(|&&node| !waits_for_copy(&nodes, &arms, node)));
        let leader = done.first().copied().unwrap_or(first);
        done.retain(|&it| {
            it != leader && nodes[it].kind == nodes[leader].kind && nodes[it].kind != Kind::Loop
        });
        done.push(leader);
        ready.retain(|node| !done.contains(node));
        let steps: Vec<Inst> = done.iter().filter_map(|&node| nodes[node].step).collect();
        ranks.extend((!steps.is_empty()).then_some(steps));
    }
}

fn graph(function: &Function, cx: &Context, places: &EntitySet<Inst>) -> Vec<Node> {
    let (cycles, mut nodes) = (Cycles::new(function), Vec::<Node>::new());
    let (blocks, mut spans) = (order::blocks(function, &cycles), SecondaryMap::new());
    let node = |kind, depth, step: Option<Inst>| {
        let address = step.and_then(|it| function.memory_access(cx, it)).map(|it| it.address);
        Node { kind, step, address, depth, successors: Vec::new(), height: 0, loads: 0 }
    };
    for &block in &blocks {
        let (first, depth) = (nodes.len(), cycles.depth(block));
        nodes.push(match order::is_header(&cycles, block) {
            true => node(Kind::Loop, depth - 1, None),
            false => node(Kind::Block, depth, None),
        });
        for step in function.insts(block).filter(|&inst| places.contains(inst)) {
            let kind = match function.op(step) {
                Op::Load(_) => Kind::Load,
                op if op.is_terminator() => Kind::Loop,
                _ => Kind::Store,
            };
            let next = nodes.len();
            nodes[next - 1].successors.push(next);
            nodes.push(node(kind, depth, Some(step)));
        }
        spans[block] = (first, nodes.len() - 1);
    }
    for &block in &blocks {
        let targets = order::forward_targets(function, &cycles, block);
        nodes[spans[block].1].successors = targets.map(|to| spans[to].0).collect();
    }
    for index in (0..nodes.len()).rev() {
        let later = nodes[index].successors.iter().map(|&to| &nodes[to]);
        let height = later.clone().map(|node| node.height).max().unwrap_or(0);
        let loads = later.map(|node| node.loads).min().unwrap_or(0);
        let node = &mut nodes[index];
        node.height = height + usize::from(node.step.is_some());
        node.loads = loads + usize::from(node.kind == Kind::Load);
    }
    nodes
}

/// Whether `own`, which is next in one of the `arms`, has a copy further on in another.
fn waits_for_copy(nodes: &[Node], arms: &[usize], own: usize) -> bool {
    let access = &nodes[own];
    let mut copies = in_other_arms(nodes, arms, own);
    copies.retain(|&it| (nodes[it].kind, nodes[it].depth) == (access.kind, access.depth));
    if copies.iter().any(|&it| nodes[it].address == access.address) {
        copies.retain(|&it| nodes[it].address == access.address);
    }
    match access.kind {
        Kind::Store => !copies.is_empty() && !copies.iter().any(|it| arms.contains(it)),
        Kind::Load => {
            copies.iter().any(|it| !arms.contains(it) && nodes[*it].loads >= access.loads)
        }
        Kind::Block | Kind::Loop => false,
    }
}

/// The nodes that `arms` lead to, and `own` doesn't.
fn in_other_arms(nodes: &[Node], arms: &[usize], own: usize) -> Vec<usize> {
    let mut follows_own: BTreeMap<usize, bool> = arms.iter().map(|&it| (it, it == own)).collect();
    let mut found = Vec::new();
    for _ in 0..FARTHEST {
        if follows_own.values().all(|&follows| follows) {
            break;
        }
        let Some((node, follows)) = follows_own.pop_first() else { break };
        found.extend((!follows).then_some(node));
        for &to in &nodes[node].successors {
            *follows_own.entry(to).or_default() |= follows;
        }
    }
    found
}
