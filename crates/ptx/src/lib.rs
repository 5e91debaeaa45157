//! Reads and prints the PTX of nvcc, Triton and LLVM, and lowers its register pressure.
//!
//! ```
//! use passwright_ptx::ConstProp;
//!
//! let mut module = passwright_ptx::read(b"
//!     .version 8.0
//!     .target sm_80
//!     .shared .b32 tile[64];
//!     .entry k() {
//!         .reg .b32 %r<2>;
//!         mov.u32 %r0, tile;
//!         mov.u32 %r1, 7;
//!         st.shared.u32 [%r0+4], %r1;
//!     }
//! ")?;
//! module.run(&ConstProp::default());
//! assert!(module.to_string().contains("st.shared.u32 [tile+4], 7;"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The other passes are [`Specialize`] and [`Remat`]. [`Analysis`] gives blocks, aliases, uniformity
//! and pressure. The feature `semantics` adds an interpreter and a checker, and `testgen` generators of kernels.

mod analysis;
mod arith;
mod const_prop;
mod edit;
mod form;
mod function;
mod isa;
mod module;
mod operand;
mod print;
mod read;
mod remat;
#[cfg(feature = "semantics")]
pub mod semantics;
mod specialize;
#[cfg(feature = "testgen")]
pub mod testgen;
#[cfg(feature = "tune")]
pub mod tune;
mod variable;
mod verify;

pub use analysis::{Access, Analysis, LiveValue, Peak, Uniformity};
pub use const_prop::ConstProp;
pub use form::PtxText;
pub use function::Function;
pub use module::{Context, Module};
pub use read::read;
pub use remat::Remat;
pub use specialize::Specialize;
