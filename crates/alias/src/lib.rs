//! Alias analysis for any IR.
//!
//! Describe each access as a [`Location`]: an [`Object`], an [`Offset`] into it, and a size. Name
//! objects and variables with your own ids.
//!
//! ```
//! use passwright_alias::{Alias, Location, Object, ObjectKind, Offset, Query, Varies};
//!
//! let array = Object::new("a", ObjectKind::Global);
//! let tid = Offset::variable("tid", 0..=1023, Varies::BY_THREAD);
//! let mine = Location::new(array, tid.clone() * 4, 4); // a[tid]
//! let next = Location::new(array, (tid + 1) * 4, 4); // a[tid + 1]
//!
//! let answer = mine.alias(&next, Query::SAME);
//! assert_eq!(answer.alias, Alias::No);
//! assert_eq!(answer.reason.to_string(), "the offsets are a constant distance apart");
//! assert_eq!(mine.alias(&next, Query::ANY_THREADS).alias, Alias::May);
//! ```
//!
//! [`Effect`] says what an instruction does to a location. [`Paths`] finds what may overwrite one
//! between two points. To ask that for every load of a function, use [`MemorySsa`] and [`Clobbers`].
//! With the feature `ir`, the module `ssa` does all of this for `passwright-ir`, and adds what
//! LLVM's attributes and metadata promise.
//!
//! # Addresses that are integers
//!
//! In an IR such as Cranelift's or WebAssembly's, nothing says which operand of an addition is the
//! pointer, and `p + (q - p)` is a valid way to reach `q`.
//!
//! - Follow only additions of constants. Make the value at which you stop the [`Object`], of the
//!   kind [`ObjectKind::Unknown`], and the constants its [`Offset`].
//! - Use [`ObjectKind::Local`] or [`ObjectKind::Global`] only for the address of a stack slot or a
//!   symbol plus a constant that stays inside it. Call a slot [`unescaped`](Object::unescaped) only
//!   if no instruction takes its address.
//! - Never say [`in_bounds`](Location::in_bounds), and give the width of the addresses with
//!   [`with_address_bits`](Location::with_address_bits).
//! - Put what the front end knows, such as "linear memory" and "the table", in a [`Class`].

mod answer;
mod effect;
mod interval;
mod location;
mod memory_ssa;
mod object;
mod offset;
mod paths;
mod query;
mod space;
#[cfg(feature = "ir")]
pub mod ssa;

pub use answer::{Alias, Answer, ModRef, ModRefAnswer, Reason};
pub use effect::Effect;
pub use location::{Class, Location, Size};
pub use memory_ssa::{Access, Clobbers, MemorySsa, Origin, State};
pub use object::{Object, ObjectKind};
pub use offset::Offset;
pub use paths::{Between, Clobber, Paths, Point};
pub use query::{Query, Varies};
pub use space::Space;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
