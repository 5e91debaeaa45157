//! Control-flow analyses on any graph.
//!
//! Implement [`Graph`] for your own IR, and keep your own block type:
//!
//! ```
//! use passwright_flow::{Dominators, Graph, Loops};
//!
//! struct Cfg(Vec<Vec<usize>>);
//!
//! impl Graph for Cfg {
//!     type Node = usize;
//!     fn node_bound(&self) -> usize { self.0.len() }
//!     fn entry(&self) -> usize { 0 }
//!     fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
//!         self.0[node].iter().copied()
//!     }
//! }
//!
//! // 0 -> 1 <-> 2, and 1 -> 3
//! let cfg = Cfg(vec![vec![1], vec![2, 3], vec![1], vec![]]);
//! let dominators = Dominators::new(&cfg);
//! assert_eq!(dominators.immediate_dominator(3), Some(1));
//!
//! let loops = Loops::new(&cfg, &dominators);
//! let only = loops.innermost(2).unwrap();
//! assert_eq!((only.header(), only.preheader()), (1, Some(0)));
//! assert!(only.exit_edges().eq([(1, 3)]));
//! ```
//!
//! | To learn | Use |
//! |---|---|
//! | what must have run before a node, or will run after it | [`Dominators`], [`PostDominators`] |
//! | where phis go, or which branches decide whether a node runs | [`Frontiers`] |
//! | which write each read of a variable sees, in SSA form | [`SsaBuilder`] |
//! | the loops with one entry, or all cycles | [`Loops`], [`Cycles`] |
//! | the parts with one entry and one exit | [`Regions`] |
//! | where threads that split at a branch meet again | [`Divergence`] |
//! | facts of your own at each node | [`Dataflow`] |
//! | what it looks like, as DOT or SVG | [`draw`] |
//!
//! With the feature `petgraph`, `Rooted` makes any `petgraph` graph a [`Graph`].
//!
//! Every analysis owns its data, takes near-linear time and memory, and uses no recursion. It
//! describes the graph as it was: compute it again after an edge changes.

#![no_std]

extern crate alloc;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod adjacency;
mod cycles;
mod dataflow;
mod depth_first;
mod divergence;
mod dominators;
pub mod draw;
mod frontiers;
mod graph;
mod loop_forest;
mod loops;
mod min_tree;
mod nest;
mod post_dominators;
mod regions;
#[cfg(feature = "petgraph")]
mod rooted;
mod ssa;
mod tree;
mod union_find;

pub use cycles::Cycles;
pub use dataflow::{Dataflow, Direction, Solution};
pub use divergence::{Divergence, Spread};
pub use dominators::Dominators;
pub use frontiers::{FrontierSearch, Frontiers};
pub use graph::{Graph, Node};
pub use loop_forest::Loop;
pub use loops::Loops;
pub use post_dominators::PostDominators;
pub use regions::{Region, Regions};
#[cfg(feature = "petgraph")]
pub use rooted::Rooted;
pub use ssa::{Definition, Phi, Read, Ssa, SsaBuilder};

/// Stands for "no index" in tables of `u32`.
const NONE: u32 = u32::MAX;
