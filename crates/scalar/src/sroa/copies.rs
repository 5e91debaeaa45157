//! Decides which pieces become values, and which must stay in memory.
//!
//! A piece is *raw* at a point if it may hold bytes that a copy brought from other memory. Some of
//! those may be poison and others not. A load of the piece may read them straight from that memory,
//! since it would be poison either way. A copy out of the piece may not, so the piece keeps its
//! memory for that. All other contents were stored with a type, and a value holds them exactly.

use std::ops::Range;

use passwright_flow::{Definition, Read, SsaBuilder};
use passwright_ir::{Context, Function};

use super::pieces::Pieces;
use super::slots::Access;
use crate::bytes::size_of;

/// What a write puts in a piece.
#[derive(Clone, Copy)]
enum Contents {
    Typed,
    Raw,
    /// What this read of another piece finds.
    Copied(Read),
}

pub(super) struct Needs {
    /// By piece: whether its memory stays.
    pub memory: Vec<bool>,
    /// By class: whether its pieces become values.
    pub value: Vec<bool>,
    /// For each piece that a copy reads, in the order of the accesses: whether it is raw there.
    pub is_raw: Vec<bool>,
}

impl Needs {
    pub fn find(function: &Function, cx: &Context, pieces: &Pieces) -> Self {
        let (mut builder, mut value) = (SsaBuilder::new(), vec![false; pieces.all.len()]);
        // By read: the piece, and the piece that it is copied to.
        let mut moves: Vec<(Read, usize, Option<usize>)> = Vec::new();
        for &(inst, access) in &pieces.accesses {
            let block = function.block_of(inst);
            let mut write = |range: Range<usize>, contents| {
                range.for_each(|piece| builder.write(block, piece, contents))
            };
            match access {
                Access::Load(at, ty) => pieces
                    .covering(at, size_of(cx, ty))
                    .for_each(|it| value[pieces.all[it].class] = true),
                Access::Store(at, ty) => {
                    write(pieces.covering(at, size_of(cx, ty)), Contents::Typed)
                }
                Access::Fill { to, size, .. } => write(pieces.covering(to, size), Contents::Typed),
                Access::Start(slot) => write(pieces.of_slot[slot].clone(), Contents::Typed),
                Access::End(_) | Access::Copy { to: None, from: None, .. } => {}
                Access::Copy { to: Some(to), from: None, size } => {
                    write(pieces.covering(to, size), Contents::Raw)
                }
                Access::Copy { to, from: Some(from), size } => {
                    let mut targets = to.into_iter().flat_map(|to| pieces.covering(to, size));
                    for piece in pieces.covering(from, size) {
                        let (read, target) = (builder.read(block, piece), targets.next());
                        if let Some(target) = target {
                            builder.write(block, target, Contents::Copied(read));
                        }
                        moves.push((read, piece, target));
                    }
                }
            }
        }

        // The reads are the first nodes of a graph, the phis the next, and `Raw` is the last.
        let ssa = builder.finish(function, function.dominators());
        let raw = moves.len() + ssa.phis().len();
        let node = |definition| match definition {
            Definition::Write(Contents::Raw) => Some(raw),
            Definition::Write(Contents::Copied(read)) => Some(read.index()),
            Definition::Phi(number) => Some(moves.len() + number),
            Definition::Write(Contents::Typed) | Definition::Undefined => None,
        };
        let mut edges = Vec::new();
        for &(read, piece, _) in &moves {
            let is_untyped = pieces.all[piece].ty.is_none();
            let source = if is_untyped { Some(raw) } else { node(ssa.definition(read)) };
            edges.extend(source.map(|source| (source, read.index())));
        }
        for (target, phi) in (moves.len()..).zip(ssa.phis()) {
            edges.extend(phi.inputs.iter().filter_map(|&(_, input)| Some((node(input)?, target))));
        }
        let is_raw = reached(edges, raw);

        let outside = pieces.all.len();
        let raw_moves = moves.iter().filter(|(read, ..)| is_raw[read.index()]);
        let memory = reached(
            raw_moves.map(|&(_, from, to)| (to.unwrap_or(outside), from)).collect(),
            outside,
        );
        for &(read, from, to) in &moves {
            value[pieces.all[from].class] |= !is_raw[read.index()] && memory[to.unwrap_or(outside)];
        }
        Self { memory, value, is_raw }
    }
}

/// By node: whether `edges` lead there from `last`, which is the node with the highest number.
fn reached(mut edges: Vec<(usize, usize)>, last: usize) -> Vec<bool> {
    edges.sort_unstable();
    let (mut seen, mut pending) = (vec![false; last + 1], vec![last]);
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut seen[node], true) {
            let rest = &edges[edges.partition_point(|edge| edge.0 < node)..];
            pending.extend(rest.iter().take_while(|edge| edge.0 == node).map(|edge| edge.1));
        }
    }
    seen
}
