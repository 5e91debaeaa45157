//! Reads the MIR that `llc` prints for Hexagon after register allocation, merges opposite
//! conditional transfers into muxes, and prints MIR that `llc` goes on from.
//!
//! ```
//! use passwright_hexagon::GenMux;
//!
//! let mut module = passwright_hexagon::read(b"
//! name: pick
//! body: |
//!   bb.0:
//!     $r0 = A2_tfrt $p0, $r1
//!     $r0 = C2_cmoveif $p0, 7, implicit $r0
//! ")?;
//! module.run(&GenMux::default());
//! assert!(module.to_string().contains("$r0 = C2_muxir $p0, $r1, 7"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A pass of your own reads [`Function::insts`] and [`Function::liveness`], and writes through
//! [`Function::edit_block`]. The feature `semantics` adds a `Checker`, and `testgen` a generator of
//! programs.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(feature = "semantics")]
mod check;
mod edit;
mod form;
mod function;
mod gen_mux;
mod inst;
mod kills;
mod liveness;
mod opcode;
mod print;
mod read;
mod register;
#[cfg(feature = "testgen")]
pub mod testgen;
mod verify;

#[cfg(feature = "semantics")]
pub use check::Checker;
pub use form::MirText;
pub use function::{Function, Module, Text};
pub use gen_mux::GenMux;
pub use inst::{Flags, Inst, Operand, RegisterOperand};
pub use liveness::LiveRegisters;
pub use opcode::{Meaning, Sense};
pub use passwright_machine::BlockId;
pub use read::read;
pub use register::Register;
