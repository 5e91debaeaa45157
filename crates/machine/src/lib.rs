//! Code in register form, for any instruction set.
//!
//! A register is a set of [`Unit`]s, and two registers overlap exactly when they share one. An
//! instruction set says what each [`Instruction`] reads and writes, and the analyses follow.
//!
//! ```
//! use passwright_machine::{Accesses, Effects, FixedUnits, Instruction, Unit};
//!
//! struct Move { to: FixedUnits, from: FixedUnits }
//!
//! impl Instruction for Move {
//!     type Units = FixedUnits;
//!
//!     fn effects(&self) -> Effects<FixedUnits> {
//!         let mut effects = Effects::default();
//!         (effects.writes, effects.reads) = (self.to, self.from);
//!         effects
//!     }
//! }
//!
//! let [low, high, other] = [0, 1, 2].map(|index| FixedUnits::of(Unit(index)));
//! let mut accesses = Accesses::default();
//! accesses.record(0, &Move { to: high, from: other }.effects());
//! // Writing one half is writing the pair.
//! assert_eq!(accesses.last_write(&(low | high)), Some(0));
//! assert_eq!(accesses.last_write(&low), None);
//! ```
//!
//! Code before register allocation has any number of registers and declares no liveness. Describe
//! it in a [`Listing`], and get its reaching [`Definitions`] and its register [`Pressure`].

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod accesses;
mod block;
mod definitions;
mod effects;
mod listing;
mod liveness;
mod pressure;
mod rows;
mod units;

pub use accesses::Accesses;
pub use block::{Block, BlockId};
pub use definitions::{Definitions, Origin, User, Value};
pub use effects::{Effects, Instruction, Memory};
pub use listing::Listing;
pub use liveness::{live_out, undefined_reads};
pub use pressure::Pressure;
pub use units::{FixedUnits, Unit, UnitSet};
