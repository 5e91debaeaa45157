//! Compares every analysis with its definition, written as naively as possible.

mod cfg;
mod dataflow;
mod divergence;
mod dominance;
mod draw;
mod large;
mod loops;
mod regions;
mod ssa;
